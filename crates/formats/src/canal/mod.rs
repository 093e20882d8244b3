//! Canal's flat messages.
//!
//! A message holds the rows of one event that share a partition. An encoder is not told where an event ends, so its rows
//! wait until the next event's first row, a statement or the commit.

mod address;
mod ddl;
mod envelope;
mod options;
mod plan;
mod reader;
mod rows;
mod rules;
mod types;
mod values;

use std::sync::Arc;

use rowtide_binlog::Operation;
use rowtide_change::json::write_plain_string;
use rowtide_change::{
    Batch, BootstrapKind, Cascade, Ddl, EncodeError, Encoder, FanOut, Origin, Route, RowChange, SharedHeaders, Subject,
    TablePlan, TransactionInfo, TransactionMarker, Version,
};
use rowtide_schema::{BoundValue, Bounds, Change, DataType, TableName, Truncation};
use tracing::warn;

pub(crate) use options::SPEC;
pub use options::{CANAL_GROUP, Options};
pub use plan::Plan;
pub(crate) use reader::reader;

use crate::OutputOptions;
use crate::maxwell::{Naming, write_bounds};
use envelope::{Envelope, ID_OF_LOADS, Occasion, now_ms};
use plan::{LOGGED_KINDS, place_of};
use rows::Rows;
use values::{Values, to_zone};

const CASCADE_DELETE: &str = "CASCADE_DELETE";
const CASCADE_UPDATE: &str = "CASCADE_UPDATE";
/// A consumer that took it for a `TRUNCATE` would remove the rows of all shards.
const SHARD_TRUNCATE: &str = "SHARD_TRUNCATE";

/// Where a message about a whole table goes, if the table's rows are in several partitions or in another than the first.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Reach {
    /// To the first partition.
    First,
    /// To the rows' partition if they have just one, and else to the first.
    SoleOrFirst,
    /// To each partition that can hold its rows.
    All,
}

/// Writes the messages of one transaction after another.
#[derive(Debug)]
pub struct CanalEncoder {
    output: OutputOptions,
    options: Options,
    rows: Rows,
    occasion: Occasion,
    transactions: u64,
    /// Whether the next row is the first of its event.
    is_event_new: bool,
    /// The text of the statement at hand.
    sql: String,
    /// The tables whose `ALTER` waits for the truncation that it has caused.
    awaited: Vec<TableName>,
    /// The tables of that statement whose emptied partitions are bounded by a TIMESTAMP.
    bounded_by_timestamp: Vec<TableName>,
    /// The kind of the latest run of a bootstrap's messages.
    bootstrap: BootstrapKind,
}

impl Encoder for CanalEncoder {
    type Plan = Plan;

    fn plan(&self, table: &TablePlan) -> Plan {
        Plan::new(table, LOGGED_KINDS, &self.output, &self.options)
    }

    #[inline]
    fn begin(&mut self, transaction: TransactionInfo) {
        self.transactions += 1;
        self.occasion = Occasion { timestamp: 0, gtid: transaction.gtid, id: self.transactions };
    }

    /// Versions and markers are refused with this format.
    fn set_version(&mut self, _: Version) {}

    fn set_transaction_id(&mut self, _: &str) {}

    fn write_marker(&mut self, _: &TransactionMarker<'_>, _: &mut Batch) {}

    #[inline]
    fn begin_rows(&mut self, _: &mut Plan, _: Operation, origin: &Origin<'_>) {
        self.occasion.timestamp = origin.timestamp;
        self.is_event_new = true;
    }

    #[inline]
    fn write_row(&mut self, plan: &Plan, row: &RowChange<'_>, batch: &mut Batch) -> Result<bool, EncodeError> {
        Ok(self.options.sends_rows[place_of(row.operation())] && self.add_row(plan, row, batch)?)
    }

    fn write_cascade(
        &mut self,
        table: &TablePlan,
        plan: &Plan,
        cascade: &Cascade<'_>,
        origin: &Origin<'_>,
        batch: &mut Batch,
    ) -> Result<bool, EncodeError> {
        self.occasion.timestamp = origin.timestamp;
        self.is_event_new = true;
        let (type_name, kind) =
            if cascade.is_delete() { (CASCADE_DELETE, "cascade-delete") } else { (CASCADE_UPDATE, "cascade-update") };
        match cascade {
            Cascade::Named(row) => self.rows.write_alone(plan, self.occasion, row, batch)?,
            Cascade::Unnamed { .. } => self.write_rowless(&plan.0.envelope, false, "", batch),
        }
        plan.0.envelope.write_end(now_ms(), type_name, batch.bodies());
        self.end_message(table.name(), kind, Reach::All, batch);
        Ok(true)
    }

    fn note_ddl(&mut self, ddl: &Ddl<'_>, _: impl Fn(&TableName) -> bool) {
        ddl.sql.clone_into(&mut self.sql);
        self.occasion.timestamp = ddl.origin.timestamp;
        self.awaited.clear();
        let if_by_timestamp = |Truncation { table: name, bounds, .. }: &Truncation| {
            let table = ddl.catalog.table(&name.database, &name.table)?;
            let column = &table.columns[table.column_index(&bounds.as_ref()?.column)?];
            matches!(column.data_type, DataType::Timestamp { .. }).then(|| name.clone())
        };
        self.bounded_by_timestamp = ddl.applied.truncated.iter().filter_map(if_by_timestamp).collect();
    }

    fn write_ddl(&mut self, change: &Change, ddl: &Ddl<'_>, batch: &mut Batch) -> Result<bool, EncodeError> {
        let name = match change {
            Change::TableAlter { new, .. } => new.name.clone(),
            _ => change.name(),
        };
        Ok(self.write_definition(&name, ddl::type_of(change, ddl.sql), ddl, batch))
    }

    fn write_statement(&mut self, table: &TableName, ddl: &Ddl<'_>, batch: &mut Batch) -> Result<bool, EncodeError> {
        Ok(self.write_definition(table, ddl::type_of_alteration(ddl.sql), ddl, batch))
    }

    fn write_truncation(
        &mut self,
        truncation: &Truncation,
        origin: &Origin<'_>,
        batch: &mut Batch,
    ) -> Result<bool, EncodeError> {
        self.occasion.timestamp = origin.timestamp;
        let route = self.output.routing.route(&truncation.table);
        let is_whole = truncation.partitions.is_empty();
        let sql = match is_whole && !ddl::starts_with(&self.sql, ddl::TRUNCATE) {
            true => format!("TRUNCATE TABLE `{}`", truncation.table.table.replace('`', "``")),
            false => self.sql.clone(),
        };
        let type_name = match (is_whole, &route.shard) {
            (true, None) => ddl::TRUNCATE,
            (true, Some(_)) => SHARD_TRUNCATE,
            (false, _) => ddl::ALTER,
        };
        let is_awaited = self.awaited.extract_if(.., |name| *name == truncation.table).count() > 0;
        // The whole table is emptied and loaded again where the partitions' rows are not known.
        if is_awaited && is_whole {
            self.write_sql(&route, ddl::ALTER, &self.sql.clone(), batch);
            self.end_message(&route.name, Subject::DDL, Reach::First, batch);
        }
        self.write_sql(&route, type_name, &sql, batch);
        if let Some(bounds) = &truncation.bounds {
            self.write_bounds(&truncation.table, bounds.clone(), batch.bodies());
        }
        let reach = if self.options.truncates_all_partitions { Reach::All } else { Reach::SoleOrFirst };
        if !self.end_message(&route.name, "truncate", reach, batch) {
            warn!(
                "rows of {:?} have been removed by a statement, whose message goes only to the first partition, as in \
                 Canal. To have it reach all that hold the table's rows, set canal.truncate_partitions=all",
                truncation.table.to_string()
            );
        }
        Ok(true)
    }

    #[inline]
    fn commit(&mut self, batch: &mut Batch) {
        self.rows.send(batch);
    }

    fn plan_bootstrap(&self, _: BootstrapKind, table: &TablePlan) -> Plan {
        Plan::new(table, ["bootstrap-insert"; 3], &self.output, &self.options)
    }

    fn begin_bootstrap(&mut self, kind: BootstrapKind, _: &mut Plan, origin: &Origin<'_>, _: Option<&str>) {
        self.bootstrap = kind;
        self.occasion = Occasion { timestamp: origin.timestamp, gtid: None, id: ID_OF_LOADS };
        self.is_event_new = true;
    }

    /// Canal has no message for the start or the end of a load.
    #[inline]
    fn write_bootstrap(&mut self, plan: &Plan, row: &RowChange<'_>, batch: &mut Batch) -> Result<bool, EncodeError> {
        Ok(self.bootstrap == BootstrapKind::Insert && self.add_row(plan, row, batch)?)
    }
}

impl CanalEncoder {
    /// For messages shaped by the common options `output`, and by Canal's own.
    pub fn new(output: &OutputOptions, options: &Options) -> Self {
        Self {
            rows: Rows::new(Values::new(options.time_zone.clone()), SharedHeaders::new(&output.headers)),
            output: output.clone(),
            options: options.clone(),
            occasion: Occasion::default(),
            transactions: 0,
            is_event_new: true,
            sql: String::new(),
            awaited: Vec::new(),
            bounded_by_timestamp: Vec::new(),
            bootstrap: BootstrapKind::Insert,
        }
    }

    #[inline]
    fn add_row(&mut self, plan: &Plan, row: &RowChange<'_>, batch: &mut Batch) -> Result<bool, EncodeError> {
        if std::mem::take(&mut self.is_event_new) || !self.rows.has_begun(plan) {
            self.rows.begin_event(plan, self.occasion, batch);
        }
        self.rows.add(&plan.0, row, batch)?;
        Ok(true)
    }

    /// Adds the message of DDL on the table `name`, and says whether it did.
    fn write_definition(&mut self, name: &TableName, type_name: &str, ddl: &Ddl<'_>, batch: &mut Batch) -> bool {
        let is_sent_anyway = |gone: &Truncation| gone.table == *name && !gone.partitions.is_empty();
        let removes_rows = type_name == ddl::DROP || (name.table.is_empty() && ddl::starts_with(ddl.sql, "DROP"));
        if !(self.options.sends_ddl || removes_rows) {
            return false;
        }
        if ddl.applied.truncated.iter().any(is_sent_anyway) {
            self.awaited.push(name.clone());
            return false;
        }
        let route = self.output.routing.route(name);
        self.write_sql(&route, type_name, ddl.sql, batch);
        self.end_message(&route.name, Subject::DDL, Reach::First, batch);
        true
    }

    /// Writes a statement's message, without its closing brace.
    fn write_sql(&mut self, route: &Route, type_name: &str, sql: &str, batch: &mut Batch) {
        let envelope = Envelope::new(route);
        self.write_rowless(&envelope, true, sql, batch);
        envelope.write_end(now_ms(), type_name, batch.bodies());
    }

    /// Writes the fields from `data` to `sqlType`, behind the messages of the rows that wait.
    fn write_rowless(&mut self, envelope: &Envelope, is_ddl: bool, sql: &str, batch: &mut Batch) {
        self.rows.send(batch);
        let out = batch.bodies();
        out.extend_from_slice(br#"{"data":null"#);
        envelope.write_start(&self.occasion, out);
        out.extend(format!(r#","isDdl":{is_ddl},"mysqlType":null,"old":null,"pkNames":null,"sql":"#).bytes());
        write_plain_string(out, sql);
        out.extend_from_slice(br#","sqlType":null"#);
    }

    /// Appends the field that says which rows of the table `name` are gone, spelled as those rows' values are.
    fn write_bounds(&self, name: &TableName, mut bounds: Bounds, out: &mut Vec<u8>) {
        if let Some(zone) = self.options.time_zone.as_ref().filter(|_| self.bounded_by_timestamp.contains(name)) {
            let ends = bounds.ranges.iter_mut().flat_map(|range| range.from.iter_mut().chain(&mut range.below));
            for value in ends.chain(&mut bounds.values) {
                if let BoundValue::Time(time) = value {
                    let mut text = std::mem::take(time).into_bytes();
                    to_zone(&mut text, zone);
                    *time = String::from_utf8_lossy(&text).into_owned();
                }
            }
        }
        out.extend_from_slice(br#","bounds":"#);
        write_bounds(out, &bounds, Naming::AsIs);
    }

    /// Ends a message about all of the table `name`, and says whether it is sure to be in order with the table's rows.
    fn end_message(&mut self, name: &TableName, kind: &'static str, reach: Reach, batch: &mut Batch) -> bool {
        batch.bodies().push(b'}');
        let mut is_in_order = true;
        if let Some(addressing) = &self.output.addressing {
            let mut subject = self.options.subject(addressing, name, kind);
            let mut partition = self.options.first_partition();
            match (reach, self.options.sole_partition(name, &subject.topic)) {
                _ if !addressing.has_partitions => {}
                (Reach::SoleOrFirst | Reach::All, Some(sole)) => partition = sole,
                (Reach::All, None) => {
                    Arc::make_mut(&mut subject).fan_out = Some(FanOut { other_topics: Vec::new(), has_header: false });
                }
                (Reach::First | Reach::SoleOrFirst, _) => is_in_order = false,
            }
            let start = batch.keys().len();
            self.rows.address(&subject, start, partition, batch);
        }
        batch.end_message();
        is_in_order
    }
}
