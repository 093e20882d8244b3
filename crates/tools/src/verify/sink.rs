//! The sink, and the topics in it that may have messages about the tables.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use rowtide_change::Route;
use rowtide_engine::notes::StateNoteStore;
use rowtide_schema::TableName;
use rowtide_sinks::{Lane, Patience, Readback, Visit};
use rowtide_state::State;

use super::target::Target;
use super::{Result, Run, VerifyError, VerifyStage};

/// How long a broker may fail or be silent.
const PATIENCE: Duration = Duration::from_secs(30);

pub(super) struct Sink {
    reader: Box<dyn Readback>,
    topics: Vec<String>,
    /// For each topic, its table, unless several have it.
    tables: HashMap<String, Option<TableName>>,
    pub(super) stage: VerifyStage<'static>,
}

impl Sink {
    /// Tells each of `targets` the topics of its rows.
    pub(super) fn open(run: &Run<'_>, state: State, targets: &mut [Target]) -> Result<Self> {
        let stop = run.stop.clone();
        let output = &run.config.output;
        let patience = Patience { time: PATIENCE, is_stopping: Arc::new(move || stop.is_requested()) };
        let producer = &run.config.producer;
        let readback =
            producer.readback().ok_or_else(|| VerifyError::Failed("this producer cannot be read back".to_owned()))?;
        let state = Arc::new(Mutex::new(state));
        let reader = readback.open_readback(&*StateNoteStore::of(&state), patience)?;
        let stage = if producer.addressing().is_some() { VerifyStage::Broker } else { VerifyStage::File };
        let mut topics = BTreeSet::new();
        if let Some(addressing) = &output.addressing {
            for target in targets {
                for Route { name, .. } in &target.routes {
                    target.topics.push(reader.topic_named(&output.topic_of(addressing, name, "insert")));
                    let dead_letters = addressing.dead_letter_topic.iter().map(|topic| topic.render(name, ""));
                    let dropped = [name.clone(), TableName::new(&name.database, "")].into_iter().filter(|_| output.ddl);
                    let others = dead_letters.chain(dropped.map(|name| output.topic_of(addressing, &name, "ddl")));
                    topics.extend(others.map(|topic| reader.topic_named(&topic)));
                }
                topics.extend(target.topics.iter().cloned());
            }
        }
        let tables = sole_tables(run).into_iter().map(|(topic, table)| (reader.topic_named(&topic), table)).collect();
        Ok(Self { reader, topics: Vec::from_iter(topics), tables, stage })
    }

    /// The one table whose rows go to the topic of `lane`, if there is just one.
    pub(super) fn table_of(&self, lane: &Lane) -> Option<TableName> {
        self.tables.get(&lane.topic).cloned().flatten()
    }

    pub(super) fn lanes(&mut self) -> Result<Vec<Lane>> {
        Ok(self.reader.lanes(&self.topics)?)
    }

    pub(super) fn read(&mut self, lanes: &[Lane], visit: &mut Visit<'_>) -> Result<()> {
        Ok(self.reader.read(lanes, visit)?)
    }

    pub(super) fn clock_slack_ms(&self) -> u64 {
        self.reader.clock_slack_ms()
    }
}

/// The topic of each followed table, with that table as messages name it, unless several have the topic.
pub(super) fn sole_tables(run: &Run<'_>) -> HashMap<String, Option<TableName>> {
    let output = &run.config.output;
    let mut tables = HashMap::new();
    for (table, addressing) in run.config.copied_tables(run.catalog).zip(output.addressing.iter().cycle()) {
        let name = output.routing.route(&table.name).name;
        tables
            .entry(output.topic_of(addressing, &name, "insert"))
            .and_modify(|sole| *sole = None)
            .or_insert(Some(name));
    }
    tables
}
