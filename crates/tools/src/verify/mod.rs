//! `rowtide verify`: compares what a sink holds with the tables, while both go on changing.
//!
//! ```text
//! SELECT ─► as messages ─► digests ─┐
//!                                   ├─► sorter, on disk ─► compare, key by key ─► report, repairs
//! sink ───── messages ───► digests ─┘
//! ```
//!
//! **What must hold.** If the stream has delivered every change, no row is reported, however often it changes and however
//! far the stream is behind. A row that has been wrong in the sink throughout the run is reported.
//!
//! **Why it does.** Messages need not tell their place in the binlog, so a read is tied to the sink's own offsets.
//!
//! - Before a read, a *mark* notes where the sink ends, and then a watermark is awaited. Every message before the mark is
//!   *settled*: it is of a change that the read sees.
//! - After the last read, the binlog's end is noted, the stream's checkpoint is awaited until no change to the tables
//!   lies between the two, and only then is the sink read. So the sink has every change that any read has seen.
//!
//! What SELECT gave for a key, a row or none, is therefore the key's last settled version, or one of those after it. That
//! holds through a crash too, whose repeats end with the newest version again. A key matches if it is so.
//!
//! Rows that a cascade has changed are read again and sent later, so those are awaited too. The version that SELECT gave may
//! then never be sent, and a row of such a table also matches if a whole message has replaced it since.
//!
//! A truncation, or the fall-back of a cascade, makes one more version of each row that it concerns in its lane.
//!
//! The tables are read along their keys, as a load reads them, so a row that such a walk cannot find would be in neither.
//! Each is therefore also counted, with no key and in no order. The count may exceed the rows that were read only by keys
//! that the sink has got since.
//!
//! Rows are spelled by the writer of all messages, and both sides go through the same reader, so the output options
//! need no second interpretation. Of each version only the key and a hash for each column are kept.
//!
//! Nothing is written to the server, the sink or the state, except the requests of a repair. The module
//! `bootstrap::repair` argues why those are safe, and `ownership` which keys they may delete.

mod bulk;
mod changes;
mod columns;
mod comparison;
mod copied_row;
mod digest;
mod fold;
mod history;
mod key;
mod lag;
mod marks;
mod messages;
mod moves;
mod options;
mod ownership;
mod record;
mod repairs;
mod report;
mod request_key;
mod respell;
mod select;
mod sink;
mod sorter;
mod support;
mod target;

use std::path::PathBuf;
use std::time::Duration;

use rowtide_change::MessageReader;
use rowtide_engine::source::Source;
use rowtide_engine::stop::Stop;
use rowtide_engine::{Config, bootstrap};
use rowtide_mysql::{Connection, capture_tables};
use rowtide_schema::{Catalog, Table, TableName};
use rowtide_state::{State, StoreOptions};

pub use options::{COMMAND, read};
pub use report::{Counts, Difference, Sample, TableReport, VerifyReport, VerifyResult};

use crate::tables::TableChoice;
use changes::ChangeReader;
use comparison::Comparison;
use digest::Digester;
use history::TableHistories;
use marks::Marks;
use repairs::Repairs;
use select::Selector;
use sink::Sink;
use sorter::Sorter;
use target::Target;

const OWED_ROWS: &str = "the stream has yet to send rows that a cascade or DDL has changed. See that an instance runs \
    and keeps up, or raise --wait";
const NO_TABLE: &str = "there is no such table, or the account lacks SELECT on it, or its definition is not understood";

/// What `rowtide verify` is to compare, and for which stream.
#[derive(Debug, Clone)]
pub struct Verify {
    config: Config,
    tables: TableChoice,
    repairs: bool,
    /// Whether no other stream's messages can be taken for this one's: the operator has said so, or they name their source.
    is_sole_writer: bool,
    /// How long the instance is waited for.
    wait: Duration,
    spill_dir: PathBuf,
    /// Whether the report is wanted as JSON.
    pub json: bool,
}

/// How far a comparison has got.
#[derive(Debug, Clone, Copy)]
pub struct VerifyStatus<'a> {
    /// What it is doing.
    pub stage: VerifyStage<'a>,
    /// How much of that is done.
    pub done: u64,
    /// About how much there is.
    pub total: u64,
}

/// The stages of a comparison, in their order.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum VerifyStage<'a> {
    /// Reading the rows of this table.
    Table(&'a str),
    /// Reading the bytes of a file.
    File,
    /// Reading the messages of a broker.
    Broker,
    /// Comparing the rows and their versions.
    Comparison,
}

/// Why the comparison ends early.
#[derive(Debug)]
enum VerifyError {
    Stopped,
    /// Nothing can be judged, for this reason.
    Failed(String),
}

impl<E: std::error::Error> From<E> for VerifyError {
    fn from(error: E) -> Self {
        Self::Failed(error.to_string())
    }
}

type Result<T, E = VerifyError> = std::result::Result<T, E>;

/// What all stages share.
struct Run<'a> {
    command: &'a Verify,
    config: &'a Config,
    stop: &'a Stop,
    source: Source,
    /// The stream's, once its history has been read.
    catalog: &'a Catalog,
}

/// Shows progress, and looks for a stop.
struct ProgressReporter<'a> {
    stop: &'a Stop,
    show: &'a mut dyn FnMut(&VerifyStatus<'_>),
}

impl ProgressReporter<'_> {
    /// How many messages or records pass between two calls of [`note`](Self::note).
    const STRIDE: u64 = 1 << 13;

    fn note(&mut self, stage: VerifyStage<'_>, done: u64, total: u64) -> Result<()> {
        (self.show)(&VerifyStatus { stage, done, total });
        if self.stop.is_requested() { Err(VerifyError::Stopped) } else { Ok(()) }
    }
}

impl Verify {
    /// Compares, repairs if that is asked for, and shows `watch` the progress. Whatever goes wrong is in the report.
    /// There is none after a stop through `stop`.
    pub fn run(
        &self,
        control: &rowtide_engine::Control,
        mut watch: impl FnMut(&VerifyStatus<'_>),
    ) -> Option<VerifyReport> {
        let stop = &control.stop;
        let compared = support::check_stream(&self.config).map_err(VerifyError::Failed).and_then(|()| {
            let source = Source::open(&self.config, stop)?;
            let catalog = &Catalog::new(source.info.name_case);
            let run = Run { command: self, config: &self.config, stop, source, catalog };
            run.compare(&mut ProgressReporter { stop, show: &mut watch })
        });
        match compared {
            Ok(tables) => Some(VerifyReport::of(tables)),
            Err(VerifyError::Failed(reason)) if !stop.is_requested() => Some(VerifyReport::failed(reason)),
            Err(_) => None,
        }
    }
}

impl Run<'_> {
    fn compare(&self, watch: &mut ProgressReporter<'_>) -> Result<Vec<TableReport>> {
        let sorter = Sorter::new(&self.command.spill_dir)?;
        let names = self.command.tables.resolve(self.config, |name, case| {
            self.config.follows(name, case) && !self.config.output.is_outbox(name)
        })?;
        if let Some(name) = names.iter().find(|name| self.config.output.is_outbox(name)) {
            let why = format!(
                "{:?} is an outbox, whose events are no copy of its rows. Name another table",
                name.to_string()
            );
            return Err(rowtide_engine::error::Error::new(rowtide_engine::error::ErrorKind::Invalid, why).into());
        }
        let tables = capture_tables(&mut Connection::open(&self.config.replication)?, &names)?;
        let is_captured =
            |name: &&TableName| tables.iter().any(|it| self.source.info.name_case.same_table(&it.name, name));
        let unknown = names.iter().filter(|name| !is_captured(name));
        let mut reports: Vec<_> = unknown.map(|name| TableReport::refused(name, NO_TABLE.to_owned())).collect();
        // The history must have the DDL that has led to these definitions.
        lag::await_stream(self, &tables)?;
        let mut state = self.state()?;
        let history = state.history()?;
        // Which columns are excluded can depend on the other tables that the stream knows.
        let mut catalog = Catalog::new(self.source.info.name_case);
        history.iter().flatten().for_each(|edit| catalog.replay(edit));
        let mut config = self.config.clone();
        config.output = config.output_on(&catalog);
        let run = Run { config: &config, source: self.source.clone(), catalog: &catalog, ..*self };
        reports.extend(run.compare_tables(tables, &TableHistories::trace(&history), state, sorter, watch)?);
        reports.sort_by(|one, other| one.table.cmp(&other.table));
        Ok(reports)
    }

    fn compare_tables(
        &self,
        tables: Vec<Table>,
        histories: &TableHistories,
        state: State,
        mut sorter: Sorter,
        watch: &mut ProgressReporter<'_>,
    ) -> Result<Vec<TableReport>> {
        let mut connection = self.connect()?;
        let digester = &mut Digester::default();
        let mut targets = Vec::new();
        let mut reports = Vec::new();
        let pending = bootstrap::requests(self.config).pending()?;
        for table in tables {
            let name = table.name.clone();
            match Target::new(self, table, histories, &pending, &mut connection)? {
                Ok(target) => targets.push(target),
                Err(reason) => reports.push(TableReport::refused(&name, reason)),
            }
        }
        if !targets.is_empty() {
            self.await_rereads(&mut targets)?;
            let mut sink = Sink::open(self, state, &mut targets)?;
            let mut marks = Marks::default();
            let mut selector = Selector::new(self, connection, &mut sink, &mut marks, &mut sorter, digester)?;
            for (slot, target) in (0..).zip(&mut targets).filter(|(_, target)| !target.is_void) {
                selector.read(slot, target, watch)?;
            }
            lag::await_stream(self, &Vec::from_iter(targets.iter().map(|target| target.shape.table.clone())))?;
            self.await_rereads(&mut targets)?;
            let changes = ChangeReader::new(&self.config.output, &mut targets, &mut sorter, digester);
            let has_gaps = messages::read(&mut sink, self.reader()?, &marks, changes, watch)?;
            let slack_ms = sink.clock_slack_ms();
            let sorter = moves::follow(sorter, &mut targets, slack_ms, watch)?;

            let mut repairs = self.command.repairs.then(|| Repairs::new(self, digester));
            Comparison::new(self, slack_ms, has_gaps, repairs.as_mut()).run(sorter, &mut targets, watch)?;
            repairs.map_or(Ok(()), |repairs| repairs.finish(&mut targets))?;
            reports.extend(targets.into_iter().map(Target::into_report));
        }
        Ok(reports)
    }

    fn await_rereads(&self, targets: &mut [Target]) -> Result<()> {
        let name = |target: &Target| target.shape.table.name.clone();
        let owed = lag::await_rereads(self, targets.iter().filter(|target| !target.is_void).map(name).collect())?;
        targets.iter_mut().filter(|target| owed.contains(&name(target))).for_each(|target| target.give_up(OWED_ROWS));
        Ok(())
    }

    fn reader(&self) -> Result<Box<dyn MessageReader>> {
        self.config.output.reader().ok_or_else(|| VerifyError::Failed(support::UNREADABLE_FORMAT.to_owned()))
    }

    /// The state as it is now, without its lock.
    fn state(&self) -> Result<State> {
        Ok(State::open(StoreOptions { read_only: true, ..self.config.store_options(self.source.info.server_id) })?)
    }

    /// A session for reading rows, on the server whose binlog is followed.
    fn connect(&self) -> Result<Connection> {
        let mut connection = Connection::open(&self.config.replication)?;
        connection.set_up_for_reading()?;
        Ok(connection)
    }

    fn pause(&self, time: Duration) -> Result<()> {
        if self.stop.pause(time) { Ok(()) } else { Err(VerifyError::Stopped) }
    }
}
