//! From an outbox's row to its event.

use std::collections::HashMap;
use std::sync::Arc;

use rowtide_binlog::{Cell, Operation};

use super::topic::{Part, append_cleaned};
use super::{EventPart, OutboxRules, murmur2};
use crate::json::{enclose, write_string};
use crate::row::RowFault;
use crate::typed::Value;
use crate::{
    Addressing, Batch, ColumnReader, EncodeError, KeyValues, RowChange, RowError, RowReader, Subject, TablePlan,
    TopicTemplate, ValueReader, ValueUse,
};

/// The most topics that are remembered. With more, all are forgotten and made again as they are needed.
const MAX_SUBJECTS: usize = 1024;
/// Carries the key on a broker that has no keys.
const KEY_HEADER: &str = "key";

/// How the events of one table are written.
#[derive(Debug)]
pub(crate) struct EventPlan {
    rules: Arc<OutboxRules>,
    addressing: Option<Addressing>,
    /// Says what a name may hold.
    broker: TopicTemplate,
    /// The headers that every message has.
    fixed_headers: Vec<(String, String)>,
    /// Or the column that is needed and cannot be read.
    columns: Result<Columns, (String, EventPart)>,
}

#[derive(Debug)]
struct Columns {
    topic: Vec<ColumnReader>,
    key: ColumnReader,
    payload: ColumnReader,
    /// Each with its header's name. A column that a rule leaves out has none.
    headers: Vec<(String, ColumnReader)>,
    /// The `data` of a dead letter, if there are any of those.
    row_key: Box<[ColumnReader]>,
    /// Those of all these that are not known to be NULL where a partial image lacks them.
    needed: Vec<usize>,
}

impl TablePlan {
    /// Makes the table an outbox, if `rules` name it. Its events have `fixed_headers` beside their own.
    pub fn apply_outbox(
        &mut self,
        rules: &Arc<OutboxRules>,
        addressing: Option<&Addressing>,
        fixed_headers: &[(String, String)],
    ) {
        if !rules.tables.contains(&self.table().name) {
            return;
        }
        let has_dead_letters = addressing.is_some_and(|addressing| addressing.dead_letter_topic.is_some());
        self.events = Some(Box::new(EventPlan {
            rules: Arc::clone(rules),
            addressing: addressing.cloned(),
            broker: addressing.map_or_else(|| TopicTemplate::new(""), |addressing| addressing.topic.clone()),
            fixed_headers: fixed_headers.to_vec(),
            columns: Columns::new(self, rules, has_dead_letters),
        }));
    }

    /// Whether its rows are for an [`EventWriter`], and not for the encoder.
    #[inline]
    pub fn is_outbox(&self) -> bool {
        self.events.is_some()
    }
}

impl Columns {
    fn new(plan: &TablePlan, rules: &OutboxRules, has_dead_letters: bool) -> Result<Self, (String, EventPart)> {
        let table = plan.table();
        if let Some((name, part)) = rules.lacked_columns(table).next() {
            return Err((name.to_owned(), part));
        }
        let reader = |name: &str, usage| plan.readers(table.column_index(name), usage, |_| Vec::new()).into_vec().pop();
        let required = |name: &str, usage, part| reader(name, usage).ok_or_else(|| (name.to_owned(), part));
        let header = |(name, column): &(String, String)| Some((name.clone(), reader(column, ValueUse::Body)?));
        let label = |name: &str| {
            let mut label = vec![b','];
            write_string(&mut label, name);
            label.push(b':');
            label
        };
        let defaults_to_null = |index: usize| {
            let column = &table.columns[index];
            column.nullable == Some(true) && column.default.is_none()
        };
        let topic = rules.topic.columns().map(|name| required(name, ValueUse::Body, EventPart::Topic));
        let indexes = rules.columns().filter_map(|(name, _)| table.column_index(name));
        Ok(Self {
            topic: topic.collect::<Result<_, _>>()?,
            // As in a row's key, any rule that hides the value leaves its hash, which still tells aggregates apart.
            key: required(&rules.key, ValueUse::PrimaryKey, EventPart::Key)?,
            payload: required(&rules.payload, ValueUse::Body, EventPart::Payload)?,
            headers: rules.headers.iter().filter_map(header).collect(),
            row_key: plan.readers(plan.key().iter().copied().filter(|_| has_dead_letters), ValueUse::PrimaryKey, label),
            needed: indexes.filter(|&index| !defaults_to_null(index)).collect(),
        })
    }
}

/// Writes events. Once it has seen a topic, an event to that causes no allocation.
#[derive(Debug, Default)]
pub struct EventWriter {
    reader: RowReader,
    payloads: ValueReader,
    event: Event,
    converted: ConvertedEvent,
    /// By the table's name and the topic.
    subjects: HashMap<String, Arc<Subject>>,
    lookup: String,
}

/// An event's key and value, as a format's converters have made them.
#[derive(Debug, Default)]
pub struct ConvertedEvent {
    /// It is empty if there is none.
    pub key: Vec<u8>,
    /// The value, if `has_body`.
    pub body: Vec<u8>,
    /// Whether it is no tombstone.
    pub has_body: bool,
}

/// The texts of the event at hand. All are read before any is added to the batch, which a failure so leaves as it was.
#[derive(Debug, Default)]
struct Event {
    topic: String,
    key: String,
    has_key: bool,
    /// For each header column, whether it has a value, and that.
    headers: Vec<(bool, String)>,
    row_key: Vec<u8>,
    text: String,
}

impl EventWriter {
    /// Adds the event of `row`, if that is an insert into an outbox, and says whether it did.
    ///
    /// `convert` is given the event's topic, and says whether it has made the key and the value.
    pub fn write(
        &mut self,
        table: &TablePlan,
        row: &RowChange<'_>,
        batch: &mut Batch,
        convert: impl FnOnce(&str, &mut ConvertedEvent) -> Result<bool, EncodeError>,
    ) -> Result<bool, EncodeError> {
        let Some(plan) = table.events.as_deref().filter(|_| row.operation() == Operation::Insert) else {
            return Ok(false);
        };
        let columns = plan
            .columns
            .as_ref()
            .map_err(|(name, part)| RowError::new(name, RowFault::NoEventColumn(part.option())))?;
        if let Some(&index) = columns.needed.iter().find(|&&index| row.current.cell(index) == Cell::Absent) {
            return Err(RowError::new(&table.table().columns[index].name, RowFault::EventNotLogged).into());
        }
        self.event.read(table, plan, columns, row, &mut self.reader.key_values(row, None))?;

        let start = batch.bodies().len();
        let has_headers = plan.addressing.as_ref().is_some_and(|addressing| addressing.has_headers);
        self.converted.key.clear();
        self.converted.body.clear();
        let is_converted = has_headers && convert(&self.event.topic, &mut self.converted)?;
        let has_body = match has_headers {
            true if is_converted => {
                batch.bodies().extend_from_slice(&self.converted.body);
                Ok(self.converted.has_body)
            }
            true => self.write_payload(&columns.payload, row, batch.bodies()),
            false => self.write_line(table, plan, columns, row, batch.bodies()).map(|()| true),
        };
        let has_body = has_body.inspect_err(|_| batch.bodies().truncate(start))?;
        if let Some(addressing) = &plan.addressing {
            let subject = self.subject(table, addressing);
            let key = if is_converted { &self.converted.key } else { self.event.key.as_bytes() };
            self.event.address((&subject, key), plan, columns, addressing.has_partitions, batch);
        }
        batch.end_event(has_body);
        Ok(true)
    }

    /// Writes the value as the application has stored it. Returns whether there is one.
    fn write_payload(
        &mut self,
        column: &ColumnReader,
        row: &RowChange<'_>,
        out: &mut Vec<u8>,
    ) -> Result<bool, RowError> {
        let Some(image) = row.after() else { return Ok(false) };
        match self.payloads.read(column, &image)? {
            None | Some(Value::Null) => return Ok(false),
            Some(Value::Json(text) | Value::Text(text)) => out.extend_from_slice(text.as_bytes()),
            Some(Value::Bytes(bytes)) => out.extend_from_slice(bytes),
            Some(_) => {
                read_text(column, row, &mut self.reader.key_values(row, None), &mut self.event.text)?;
                out.extend_from_slice(self.event.text.as_bytes());
            }
        }
        Ok(true)
    }

    /// Writes the whole event as one line of JSON, for a sink that has no headers.
    fn write_line(
        &mut self,
        table: &TablePlan,
        plan: &EventPlan,
        columns: &Columns,
        row: &RowChange<'_>,
        out: &mut Vec<u8>,
    ) -> Result<(), RowError> {
        let Event { topic, key, has_key, .. } = &self.event;
        let fields = [
            ("{\"database\":", Some(&*table.name().database)),
            (",\"table\":", Some(&*table.name().table)),
            (",\"type\":", Some(Subject::EVENT)),
            (",\"topic\":", Some(&**topic)),
            (",\"key\":", has_key.then_some(&**key)),
        ];
        for (label, text) in fields {
            out.extend_from_slice(label.as_bytes());
            match text {
                Some(text) => write_string(out, text),
                None => out.extend_from_slice(b"null"),
            }
        }
        out.extend_from_slice(b",\"headers\":");
        let start = out.len();
        for (name, value) in self.event.headers(plan, columns) {
            out.push(b',');
            write_string(out, name);
            out.push(b':');
            write_string(out, value);
        }
        enclose(out, start, *b"{}");
        out.extend_from_slice(b",\"payload\":");
        self.reader.key_values(row, None).write(&columns.payload, out)?;
        out.push(b'}');
        Ok(())
    }

    fn subject(&mut self, table: &TablePlan, addressing: &Addressing) -> Arc<Subject> {
        let name = table.name();
        self.lookup.clear();
        self.lookup.extend([&*name.database, "\0", &name.table, "\0", &self.event.topic]);
        if let Some(known) = self.subjects.get(&self.lookup) {
            return Arc::clone(known);
        }
        if self.subjects.len() == MAX_SUBJECTS {
            self.subjects.clear();
        }
        let of_table = Arc::unwrap_or_clone(addressing.subject(name, Subject::EVENT));
        let subject = Arc::new(Subject { topic: self.event.topic.clone(), ..of_table });
        self.subjects.insert(self.lookup.clone(), Arc::clone(&subject));
        subject
    }
}

impl Event {
    fn read(
        &mut self,
        table: &TablePlan,
        plan: &EventPlan,
        columns: &Columns,
        row: &RowChange<'_>,
        values: &mut KeyValues<'_>,
    ) -> Result<(), RowError> {
        self.topic.clear();
        let mut topic_columns = columns.topic.iter();
        for part in &plan.rules.topic.parts {
            match part {
                Part::Literal(text) => self.topic.push_str(text),
                Part::Database => append_cleaned(&mut self.topic, &table.name().database, &plan.broker),
                Part::Table => append_cleaned(&mut self.topic, &table.name().table, &plan.broker),
                Part::Column(_) => {
                    if let Some(column) = topic_columns.next() {
                        read_text(column, row, values, &mut self.text)?;
                        append_cleaned(&mut self.topic, &self.text, &plan.broker);
                    }
                }
            }
        }
        plan.rules.topic.finish(&mut self.topic);

        self.has_key = read_text(&columns.key, row, values, &mut self.key)?;
        self.headers.resize_with(columns.headers.len(), Default::default);
        for ((_, column), (has_value, text)) in columns.headers.iter().zip(&mut self.headers) {
            *has_value = read_text(column, row, values, text)?;
        }
        self.row_key.clear();
        for column in &columns.row_key {
            column.write_label(&mut self.row_key);
            values.write(column, &mut self.row_key)?;
        }
        if !self.row_key.is_empty() {
            enclose(&mut self.row_key, 0, *b"{}");
        }
        Ok(())
    }

    fn headers<'a>(&'a self, plan: &'a EventPlan, columns: &'a Columns) -> impl Iterator<Item = (&'a str, &'a str)> {
        let own = columns.headers.iter().zip(&self.headers).filter(|(_, (has_value, _))| *has_value);
        let fixed = plan.fixed_headers.iter().map(|(name, value)| (&**name, &**value));
        own.map(|((name, _), (_, value))| (&**name, &**value)).chain(fixed)
    }

    fn address(
        &self,
        (subject, key): (&Arc<Subject>, &[u8]),
        plan: &EventPlan,
        columns: &Columns,
        has_keys: bool,
        batch: &mut Batch,
    ) {
        let keys = batch.keys();
        let start = keys.len();
        keys.extend_from_slice(key);
        keys.extend_from_slice(&self.row_key);
        batch.address(subject, start..start + key.len(), murmur2::hash(key));
        if self.has_key && !has_keys && self.headers(plan, columns).all(|(name, _)| name != KEY_HEADER) {
            batch.add_header(KEY_HEADER, self.key.as_bytes());
        }
        for (name, value) in self.headers(plan, columns) {
            batch.add_header(name, value.as_bytes());
        }
    }
}

/// Replaces `text` with a column's value, and says whether that is not NULL.
fn read_text(
    column: &ColumnReader,
    row: &RowChange<'_>,
    values: &mut KeyValues<'_>,
    text: &mut String,
) -> Result<bool, RowError> {
    text.clear();
    values.append_text(column, text)?;
    Ok(!column.is_null(row.current.cell(column.index)))
}
