//! The encoder: which messages each change gives.

use std::collections::HashMap;
use std::fmt::Write;
use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime};

use rowtide_binlog::{Event, Gtid, Operation};
use rowtide_change::{
    Batch, BootstrapKind, Cascade, ConvertedEvent, Ddl, EncodeError, Encoder, FanOut, Host, Origin, Query, RowChange,
    RowImage, SharedHeaders, Subject, TablePlan, TransactionInfo, TransactionMarker, Version,
};
use rowtide_schema::{Change, TableName, Truncation};
use tracing::warn;

use super::avro::Registrar;
use super::bulk::{self, BulkChange};
use super::definition::{self, TableChange};
use super::metadata::{EventFacts, Facts, RowFacts};
use super::notice::Notices;
use super::options::{Converter, Options};
use super::plan::{Plan, ValuePlan};
use super::record::{Columns, Missing};
use super::route::subject;
use super::rows::{MessageWriter, RowMessage};
use super::transaction::Transactions;
use crate::OutputOptions;

const NANOS_PER_SECOND: i64 = 1_000_000_000;
const NANOS_PER_MILLI: i64 = 1_000_000;
const TRUNCATE: &str = "truncate";
/// The converter of the key in `__debezium.newkey` and `__debezium.oldkey`.
const IN_HEADERS: Converter = Converter::Json { has_schemas: false, has_numeric_decimals: true, keeps_defaults: true };

/// Writes the messages of one transaction after another.
#[derive(Debug)]
pub struct DebeziumEncoder {
    output: OutputOptions,
    options: Arc<Options>,
    writer: MessageWriter,
    transaction: TransactionInfo,
    /// When it was committed on its first server, in microseconds, if its GTID event tells.
    commit_micros: Option<u64>,
    event: EventFacts,
    row: RowFacts,
    /// A row's key before and after an update.
    keys: [Vec<u8>; 2],
    transactions: Option<Box<Transactions>>,
    schema_changes: Notices,
    bulk_changes: Notices,
    /// With the time at which the next is due.
    heartbeats: Option<(Notices, Instant)>,
    /// The envelopes of the tables that the statement at hand has emptied, if their own topics are told.
    truncated: HashMap<TableName, ValuePlan>,
    bootstrap: BootstrapKind,
}

impl DebeziumEncoder {
    /// For messages shaped by both.
    pub fn new(output: &OutputOptions, options: &Arc<Options>) -> Self {
        let addressing = output.addressing.as_ref();
        let registrar = Registrar::new(options.registry.clone());
        Self {
            output: output.clone(),
            options: Arc::clone(options),
            writer: MessageWriter {
                registrar,
                headers: SharedHeaders::new(&output.headers),
                ..MessageWriter::default()
            },
            transaction: TransactionInfo::default(),
            commit_micros: None,
            event: EventFacts::default(),
            row: RowFacts::default(),
            keys: Default::default(),
            transactions: options.transactions.then(|| Box::new(Transactions::new(options, addressing))),
            schema_changes: definition::notices(options, addressing),
            bulk_changes: bulk::notices(options, addressing),
            heartbeats: options.heartbeat.map(|_| (Notices::heartbeats(options, addressing), Instant::now())),
            truncated: HashMap::new(),
            bootstrap: BootstrapKind::Insert,
        }
    }

    /// Notes the event that the next messages come from.
    #[inline]
    fn locate(&mut self, origin: &Origin<'_>) {
        let event = &mut self.event;
        let micros = self.commit_micros.and_then(|micros| i64::try_from(micros).ok()?.checked_mul(1000));
        event.logged_nanos = micros.unwrap_or(i64::from(origin.timestamp) * NANOS_PER_SECOND);
        event.now_nanos = now_nanos();
        event.thread = self.transaction.thread_id;
        event.position = origin.offset;
        origin.file.clone_into(&mut event.file);
    }

    /// The same for a statement, which Debezium gives no thread or query.
    fn locate_statement(&mut self, origin: &Origin<'_>) {
        self.locate(origin);
        self.event.thread = None;
        self.event.query.clear();
        self.row = RowFacts { version: self.row.version, ..RowFacts::default() };
    }

    /// Adds a row's `messages`, each with its operation, unless that is skipped. A failure leaves the batch as it was.
    #[inline]
    fn write_messages(
        &mut self,
        plan: &Plan,
        messages: &[(&'static str, RowMessage<'_>)],
        batch: &mut Batch,
    ) -> Result<bool, EncodeError> {
        let Self { options, writer, event, row, transactions, .. } = self;
        let mut transactions = transactions.as_deref_mut().filter(|_| !event.transaction_id.is_empty());
        let count = batch.len();
        let mut written = 0;
        for &(operation, message) in messages.iter().filter(|(operation, _)| !options.skips(operation)) {
            let mut facts = Facts::new(options, &plan.name, event, RowFacts { operation, ..*row });
            let mut begun = Ok(());
            if let Some(transactions) = &transactions {
                let (total, of_table) = transactions.counts();
                facts.row.orders = Some((total + written + 1, of_table + written + 1));
                if written == 0 {
                    begun =
                        transactions.begin(&event.transaction_id, event.logged_nanos / NANOS_PER_MILLI, writer, batch);
                }
            }
            begun.and_then(|()| writer.write(plan, message, &facts, batch)).inspect_err(|_| batch.truncate(count))?;
            written += 1;
        }
        transactions.iter_mut().for_each(|transactions| transactions.count(written));
        Ok(written > 0)
    }

    /// Adds an update that has logged other bytes for a column of its key. If those are another key, the row is deleted
    /// under the old one, so that no partition and no compacted topic keeps it.
    #[inline(never)]
    fn write_moved(
        &mut self,
        plan: &Plan,
        [before, after]: [RowImage<'_>; 2],
        batch: &mut Batch,
    ) -> Result<bool, EncodeError> {
        let mut keys = std::mem::take(&mut self.keys);
        for ((text, image), key) in keys.iter_mut().zip([before, after]).zip(plan.key.iter().cycle()) {
            text.clear();
            self.writer.write_plain(&key.columns, &image, IN_HEADERS, Missing::Stop, text)?;
        }
        let [old, new] = &keys;
        let update = RowMessage { before: Some(before), after: Some(after), other_key: None };
        let delete = RowMessage { after: None, other_key: Some(("__debezium.newkey", new)), ..update };
        let insert = RowMessage { before: None, other_key: Some(("__debezium.oldkey", old)), ..update };
        let is_written = match old == new {
            true => self.write_messages(plan, &[("u", update)], batch),
            false => self.write_messages(plan, &[("d", delete), ("c", insert)], batch),
        };
        self.keys = keys;
        is_written
    }

    fn write_schema_change(
        &mut self,
        name: (&str, Option<&str>),
        sql: &str,
        change: &TableChange<'_>,
        origin: &Origin<'_>,
        batch: &mut Batch,
    ) -> Result<bool, EncodeError> {
        if self.output.ddl {
            self.locate_statement(origin);
            let facts =
                Facts { options: &self.options, database: name.0, table: name.1, event: &self.event, row: self.row };
            definition::write(&self.schema_changes, sql, change, &facts, &mut self.writer, batch)?;
        }
        Ok(self.output.ddl)
    }

    /// Adds `op:t`, of which each partition of the table's topic gets a copy.
    fn write_truncate(&mut self, name: &TableName, plan: &ValuePlan, batch: &mut Batch) -> Result<(), EncodeError> {
        let facts = Facts::new(&self.options, name, &self.event, RowFacts { operation: "t", ..self.row });
        plan.trailer.spell(&facts, &mut self.writer.trailer);
        let count = batch.len();
        self.writer
            .write_value(plan, RowMessage::default(), &facts, batch.bodies())
            .inspect_err(|_| batch.truncate(count))?;
        if let Some(addressing) = &self.output.addressing {
            let subject = subject(addressing, name, TRUNCATE, self.options.topic_of(name, "insert", addressing));
            let fan_out = addressing.has_partitions.then(FanOut::in_header);
            let no_key = batch.keys().len()..batch.keys().len();
            self.writer.set_address(
                &Arc::new(Subject { fan_out, ..Arc::unwrap_or_clone(subject) }),
                no_key,
                None,
                batch,
            );
        }
        batch.end_message();
        Ok(())
    }

    fn write_bulk(&mut self, name: &TableName, change: &BulkChange<'_>, batch: &mut Batch) -> Result<(), EncodeError> {
        let facts = Facts::new(&self.options, name, &self.event, self.row);
        change.write(&self.bulk_changes, &facts, &mut self.writer, batch)
    }
}

impl Encoder for DebeziumEncoder {
    type Plan = Plan;

    fn work_for(&mut self, host: Box<dyn Host>) {
        self.writer.registrar.host = Some(host);
    }

    fn plan(&self, table: &TablePlan) -> Plan {
        Plan::new(&self.output, &self.options, table, ["insert", "update", "delete"])
    }

    #[inline]
    fn begin(&mut self, transaction: TransactionInfo) {
        let EventFacts { is_load, server_id, gtid, query, transaction_id, .. } = &mut self.event;
        *is_load = false;
        *server_id = transaction.server_id;
        [&mut *gtid, query, transaction_id].into_iter().for_each(String::clear);
        // Writing to a string cannot fail.
        transaction.gtid.iter().for_each(|own: &Gtid| _ = write!(gtid, "{own}"));
        self.transaction = transaction;
        self.commit_micros = None;
        self.row = RowFacts::default();
        self.transactions.iter_mut().for_each(|transactions| transactions.reset());
    }

    #[inline]
    fn note_opening(&mut self, event: &Event<'_>, file: &str) {
        self.commit_micros = self.commit_micros.or_else(|| event.original_commit_micros());
        if self.transactions.is_some() {
            let EventFacts { gtid, transaction_id, .. } = &mut self.event;
            transaction_id.clone_from(gtid);
            if gtid.is_empty() {
                let _ = write!(transaction_id, "file={file},pos={}", event.offset);
            }
        }
    }

    fn set_version(&mut self, version: Version) {
        self.row.version = Some(version);
    }

    /// `transaction_topic` does not go with this format, which has markers of its own.
    fn set_transaction_id(&mut self, _: &str) {}

    fn write_marker(&mut self, _: &TransactionMarker<'_>, _: &mut Batch) {}

    fn set_query(&mut self, query: Query<'_>) {
        if self.output.row_query {
            query.text().unwrap_or_default().clone_into(&mut self.event.query);
        }
    }

    #[inline]
    fn begin_rows(&mut self, plan: &mut Plan, _: Operation, origin: &Origin<'_>) {
        self.locate(origin);
        self.row.index = 0;
        self.transactions.iter_mut().for_each(|transactions| transactions.enter(&plan.collection));
        plan.value
            .trailer
            .spell(&Facts::new(&self.options, &plan.name, &self.event, self.row), &mut self.writer.trailer);
    }

    #[inline]
    fn set_row_index(&mut self, index: usize) {
        self.row.index = index;
    }

    #[inline]
    fn write_row(&mut self, plan: &Plan, row: &RowChange<'_>, batch: &mut Batch) -> Result<bool, EncodeError> {
        let message = RowMessage { before: row.before(), after: row.after(), other_key: None };
        let operation = match (message.before, message.after) {
            (None, _) => "c",
            (_, None) => "d",
            (Some(before), Some(after)) => {
                if plan.key.iter().flat_map(|key| key.columns.readers()).any(|column| row.changes(column)) {
                    return self.write_moved(plan, [before, after], batch);
                }
                let is_unchanged = |column| before.has(column) && !row.changes(column);
                if self.options.skips_unchanged && plan.value.row.readers().iter().all(is_unchanged) {
                    return Ok(false);
                }
                "u"
            }
        };
        self.write_messages(plan, &[(operation, message)], batch)
    }

    fn convert_event(
        &mut self,
        plan: &Plan,
        row: &RowChange<'_>,
        topic: &str,
        event: &mut ConvertedEvent,
    ) -> Result<bool, EncodeError> {
        let (Some(events), Some(image)) = (plan.events.as_deref(), row.after()) else { return Ok(false) };
        let events = events.as_ref().map_err(|problem| EncodeError::Unfit(problem.clone()))?;
        events.convert(&self.options, (&image, topic), &mut self.writer, event).map(|()| true)
    }

    fn note_ddl(&mut self, ddl: &Ddl<'_>, follows: impl Fn(&TableName) -> bool) {
        self.truncated.clear();
        let reloaded = ddl.applied.reloads.iter().map(|reload| &reload.table);
        let names = ddl.applied.truncated.iter().map(|truncation| &truncation.table).chain(reloaded);
        for name in names.filter(|name| !self.options.skips("t") && follows(name)) {
            let route = self.options.route(name, "insert", self.output.addressing.as_ref());
            let Some(table) = ddl.catalog.table(&name.database, &name.table).filter(|_| route.unwrap.is_none()) else {
                continue;
            };
            let columns = Columns { table, rules: &self.output.column_rules.of_table(table, ddl.catalog), stored: &[] };
            self.truncated.insert(name.clone(), ValuePlan::new(&self.output, &self.options, columns, None, &route));
        }
    }

    fn write_ddl(&mut self, change: &Change, ddl: &Ddl<'_>, batch: &mut Batch) -> Result<bool, EncodeError> {
        let define = |kind, table| {
            TableChange::Define(
                kind,
                table,
                self.output.routing.own_key(table),
                self.output.column_rules.of_table(table, ddl.catalog),
            )
        };
        let (name, of_table) = match change {
            Change::TableCreate(table) => (table.name.clone(), define("CREATE", table)),
            Change::TableAlter { new, .. } => (new.name.clone(), define("ALTER", new)),
            Change::TableDrop(name) => (name.clone(), TableChange::Drop(name)),
            _ => (change.name(), TableChange::None),
        };
        let table = Some(&*name.table).filter(|table| !table.is_empty());
        let sql = definition::statement_for(change, ddl.sql);
        self.write_schema_change((&name.database, table), &sql, &of_table, &ddl.origin, batch)
    }

    fn write_statement(&mut self, table: &TableName, ddl: &Ddl<'_>, batch: &mut Batch) -> Result<bool, EncodeError> {
        self.write_schema_change((&table.database, Some("")), ddl.sql, &TableChange::None, &ddl.origin, batch)
    }

    fn write_truncation(
        &mut self,
        truncation: &Truncation,
        origin: &Origin<'_>,
        batch: &mut Batch,
    ) -> Result<bool, EncodeError> {
        if !self.output.truncate {
            return Ok(false);
        }
        let name = &truncation.table;
        self.locate_statement(origin);
        // `op:t` would take away the rows of the other partitions too.
        if let Some(plan) = self.truncated.remove(name).filter(|_| truncation.partitions.is_empty()) {
            return self.write_truncate(name, &plan, batch).map(|()| true);
        }
        let rows = truncation.bounds.as_ref().map(bulk::describe_bounds);
        self.write_bulk(
            name,
            &BulkChange { kind: TRUNCATE, partitions: &truncation.partitions, rows, values: None },
            batch,
        )?;
        warn!(
            "{:?} was truncated at {}:{}. That went to the topic {:?}, so copies that read only the table's own topic keep the \
             rows. `rowtide verify --repair` deletes those",
            name.to_string(),
            origin.file,
            origin.offset,
            self.options.renamed(&self.options.topics.bulk),
        );
        Ok(true)
    }

    fn write_cascade(
        &mut self,
        _: &TablePlan,
        plan: &Plan,
        cascade: &Cascade<'_>,
        _: &Origin<'_>,
        batch: &mut Batch,
    ) -> Result<bool, EncodeError> {
        let mut describe = |image: RowImage<'_>| {
            let mut json = Vec::new();
            self.writer.write_plain(&plan.value.row, &image, IN_HEADERS, Missing::Omit, &mut json).map(|()| json)
        };
        let (rows, values) = match cascade {
            Cascade::Named(row) => {
                (row.before().map(&mut describe).transpose()?, row.after().map(describe).transpose()?)
            }
            Cascade::Unnamed { references, .. } => (Some(bulk::describe(references)), None),
        };
        let kind = if cascade.is_delete() { "cascade-delete" } else { "cascade-update" };
        self.write_bulk(&plan.name, &BulkChange { kind, rows, values, ..BulkChange::default() }, batch).map(|()| true)
    }

    #[inline]
    fn commit(&mut self, batch: &mut Batch) {
        if let Some(transactions) = &mut self.transactions {
            transactions.end(
                &self.event.transaction_id,
                self.event.logged_nanos / NANOS_PER_MILLI,
                &mut self.writer,
                batch,
            );
        }
    }

    fn write_when_due(&mut self, batch: &mut Batch) -> Result<Option<Duration>, EncodeError> {
        let (Some((notices, due)), Some(interval)) = (&mut self.heartbeats, self.options.heartbeat) else {
            return Ok(None);
        };
        let now = Instant::now();
        if now >= *due {
            let millis = now_nanos() / NANOS_PER_MILLI;
            notices.write(&[self.options.prefix.as_str().into()], &[millis.into()], &mut self.writer, batch)?;
            *due = now + interval;
        }
        Ok(Some(*due - now))
    }

    fn plan_bootstrap(&self, _: BootstrapKind, table: &TablePlan) -> Plan {
        Plan::new(&self.output, &self.options, table, ["bootstrap-insert"; 3])
    }

    fn begin_bootstrap(&mut self, kind: BootstrapKind, plan: &mut Plan, origin: &Origin<'_>, _: Option<&str>) {
        self.bootstrap = kind;
        self.begin(TransactionInfo::default());
        self.event.is_load = true;
        self.begin_rows(plan, Operation::Insert, origin);
    }

    /// Debezium has no message for the start or the end of a load.
    #[inline]
    fn write_bootstrap(&mut self, plan: &Plan, row: &RowChange<'_>, batch: &mut Batch) -> Result<bool, EncodeError> {
        if self.bootstrap != BootstrapKind::Insert {
            return Ok(false);
        }
        self.write_messages(plan, &[("r", RowMessage { after: row.after(), ..RowMessage::default() })], batch)
    }
}

#[inline]
fn now_nanos() -> i64 {
    SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_nanos().try_into().unwrap_or(i64::MAX)
}
