//! Typed records for a program's own consumer, which is also told the definition of each table before its rows.

use rowtide_binlog::Operation;
use rowtide_change::typed::{ChangeKind, RecordPlan, RecordWriter, SchemaChange, SchemaTracker};
use rowtide_change::{
    Batch, BootstrapKind, Cascade, Ddl, EncodeError, Encoder, Origin, RowChange, TablePlan, TransactionInfo,
    TransactionMarker, Version,
};
use rowtide_schema::{Catalog, Change, TableName, Truncation};

use crate::OutputOptions;

/// What a consumer chooses.
#[derive(Debug, Clone, Copy)]
pub struct Options {
    /// Whether cells are kept as they are logged, and decoded only when they are read.
    pub keep_binary: bool,
}

/// Fills a batch's records.
#[derive(Debug)]
pub struct TypedEncoder {
    keep_binary: bool,
    writer: RecordWriter,
    tracker: SchemaTracker,
    /// The kind of the latest run of a bootstrap's messages.
    bootstrap: BootstrapKind,
}

/// How to record the rows of one table.
#[derive(Debug)]
pub struct Plan {
    records: RecordPlan,
    /// The tracker's revision at which the consumer was known to have the table. A bootstrap may tell it another definition.
    known_at: Option<usize>,
}

impl TypedEncoder {
    /// For a consumer that knows no table yet.
    pub fn new(output: &OutputOptions, options: &Options) -> Self {
        Self {
            keep_binary: options.keep_binary,
            writer: RecordWriter::default(),
            tracker: SchemaTracker::new(output.column_rules.clone(), output.routing.clone()),
            bootstrap: BootstrapKind::Insert,
        }
    }

    /// Has the definition go before the rows, unless the consumer has it.
    #[inline]
    fn introduce(&mut self, plan: &mut Plan) {
        if plan.known_at != Some(self.tracker.revision()) {
            self.tracker.note(plan.records.table());
            plan.known_at = Some(self.tracker.revision());
        }
    }
}

impl Encoder for TypedEncoder {
    type Plan = Plan;

    const REPAIR_REFUSAL: Option<&str> = Some("the stream goes to a program's own consumer, which takes no repairs");

    fn plan(&self, table: &TablePlan) -> Plan {
        Plan { records: RecordPlan::new(table, self.keep_binary), known_at: None }
    }

    #[inline]
    fn begin(&mut self, transaction: TransactionInfo) {
        self.writer.begin(transaction);
    }

    #[inline]
    fn set_version(&mut self, version: Version) {
        self.writer.set_version(version);
    }

    fn set_transaction_id(&mut self, _: &str) {}

    /// A consumer gets all changes of a transaction in order, with a mark on the last.
    fn write_marker(&mut self, _: &TransactionMarker<'_>, _: &mut Batch) {}

    #[inline]
    fn begin_rows(&mut self, plan: &mut Plan, _: Operation, origin: &Origin<'_>) {
        self.introduce(plan);
        self.writer.begin_rows(&plan.records, origin);
    }

    #[inline]
    fn write_row(&mut self, plan: &Plan, row: &RowChange<'_>, batch: &mut Batch) -> Result<bool, EncodeError> {
        self.writer.write_row(&plan.records, row, batch)?;
        Ok(true)
    }

    /// A consumer gets schema changes instead.
    fn write_ddl(&mut self, _: &Change, _: &Ddl<'_>, _: &mut Batch) -> Result<bool, EncodeError> {
        Ok(false)
    }

    fn write_truncation(
        &mut self,
        truncation: &Truncation,
        origin: &Origin<'_>,
        batch: &mut Batch,
    ) -> Result<bool, EncodeError> {
        self.writer.write_truncation(self.tracker.table(&truncation.table), truncation, origin, batch);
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
        self.writer.write_cascade(&plan.records, cascade, batch)?;
        Ok(true)
    }

    #[inline]
    fn commit(&mut self, batch: &mut Batch) {
        self.writer.commit(batch);
    }

    fn begin_bootstrap(&mut self, kind: BootstrapKind, plan: &mut Plan, origin: &Origin<'_>, _: Option<&str>) {
        self.bootstrap = kind;
        self.introduce(plan);
        self.writer.begin_bootstrap(&plan.records, origin);
    }

    #[inline]
    fn write_bootstrap(&mut self, plan: &Plan, row: &RowChange<'_>, batch: &mut Batch) -> Result<bool, EncodeError> {
        match self.bootstrap {
            BootstrapKind::Start => self.writer.write_rowless(ChangeKind::BootstrapStart, batch),
            BootstrapKind::Insert => self.writer.write_row(&plan.records, row, batch)?,
            BootstrapKind::Complete => self.writer.write_rowless(ChangeKind::BootstrapComplete, batch),
        }
        Ok(true)
    }

    fn note_catalog(&mut self, catalog: &Catalog, follows: impl Fn(&TableName) -> bool) {
        for table in catalog.tables().filter(|table| follows(&table.name)) {
            self.tracker.note_definition(table, catalog);
        }
    }

    fn note_ddl(&mut self, ddl: &Ddl<'_>, follows: impl Fn(&TableName) -> bool) {
        self.tracker.follow(ddl, &follows);
        for Truncation { table: name, .. } in &ddl.applied.truncated {
            if let Some(table) = ddl.catalog.table(&name.database, &name.table).filter(|_| follows(name)) {
                self.tracker.note_definition(table, ddl.catalog);
            }
        }
    }

    #[inline]
    fn take_schema_changes(&mut self) -> Vec<SchemaChange> {
        self.tracker.take_changes()
    }
}
