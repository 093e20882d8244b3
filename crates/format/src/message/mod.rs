//! Row messages.
//!
//! Work is done as rarely as it can be: names and readers once per table map ([`TablePlan`]), the envelope once per
//! event, and only the values once per row. Nothing on the way of a row allocates.

mod address;
mod bootstrap;
mod envelope;
mod plan;
mod row;

use rowtide_binlog::{Operation, Row};
use rowtide_schema::{Change, Truncation};

pub use bootstrap::BootstrapKind;
pub use envelope::{Origin, TransactionInfo};
pub use plan::TablePlan;
pub use row::{RowError, RowFault};

use crate::block::enclose;
use crate::ddl::write_ddl;
use crate::escape::write_string;
use crate::{Batch, DdlContext, OutputOptions};
use address::Addresser;
use envelope::Envelope;
use row::{Images, RowWriter};

/// Writes the messages of one transaction after another.
#[derive(Debug)]
pub struct MessageWriter {
    envelope: Envelope,
    rows: RowWriter,
    addresser: Option<Addresser>,
    /// The value that a rule of the filter is testing.
    text: String,
    /// What the event at hand does to its rows.
    operation: Operation,
}

impl MessageWriter {
    /// For messages shaped by `options`, which must be those of every plan that it is given.
    pub fn new(options: &OutputOptions) -> Self {
        Self {
            envelope: Envelope::new(options),
            rows: RowWriter::new(options),
            addresser: options.addressing.as_ref().map(Addresser::new),
            text: String::new(),
            operation: Operation::Insert,
        }
    }

    /// Starts a transaction.
    #[inline]
    pub fn begin(&mut self, transaction: TransactionInfo) {
        self.envelope.begin(transaction);
    }

    /// Sets the statement that the following rows come from.
    pub fn set_query(&mut self, text: &[u8]) {
        self.envelope.set_query(text);
    }

    /// Starts the rows of one event.
    #[inline]
    pub fn begin_rows(&mut self, plan: &TablePlan, operation: Operation, origin: &Origin<'_>) {
        self.operation = operation;
        self.envelope.prepare(&plan.head, type_name(operation), origin);
    }

    /// Adds a row of that event to `batch`, unless it is filtered out, and returns its message's type.
    ///
    /// After an error the batch is as it was.
    #[inline]
    pub fn write_row(
        &mut self,
        plan: &TablePlan,
        row: &Row<'_>,
        batch: &mut Batch,
    ) -> Result<Option<Operation>, RowError> {
        let Some(operation) = plan.effect(self.operation, row) else { return Ok(None) };
        let images = Images::of(row, operation);
        if !self.rows.passes(plan, &images, &mut self.text)? {
            return Ok(None);
        }
        let start = batch.bytes.len();
        let marker = self.envelope.write(&mut batch.bytes, (operation != self.operation).then(|| type_name(operation)));
        self.rows.write(plan, &images, &mut batch.bytes).inspect_err(|_| batch.bytes.truncate(start))?;
        if let (Some(addresser), Some(plan)) = (&mut self.addresser, &plan.address) {
            let addressed = addresser.address_row(plan, &images, &self.envelope.transaction, &mut self.rows, batch);
            addressed.inspect_err(|_| batch.bytes.truncate(start))?;
        }
        self.envelope.count_message();
        batch.end_row(start, marker);
        Ok(Some(operation))
    }

    /// The type that [`write_row`](Self::write_row) would give a row that is `logged` so, unless it is filtered out.
    #[inline]
    pub fn select(
        &mut self,
        plan: &TablePlan,
        logged: Operation,
        row: &Row<'_>,
    ) -> Result<Option<Operation>, RowError> {
        let Some(operation) = plan.effect(logged, row) else { return Ok(None) };
        Ok(self.rows.passes(plan, &Images::of(row, operation), &mut self.text)?.then_some(operation))
    }

    /// Adds a DDL message to `batch`.
    pub fn write_change(&mut self, change: &Change, context: &DdlContext<'_>, batch: &mut Batch) {
        write_ddl(&mut batch.bytes, change, context, &self.envelope.options);
        if let Some(addresser) = &mut self.addresser {
            addresser.address_ddl(&change.name(), batch);
        }
        batch.end_message();
    }

    /// Adds a `truncate` message to `batch`.
    pub fn write_truncation(&mut self, truncation: &Truncation, origin: &Origin<'_>, batch: &mut Batch) {
        self.envelope.prepare(&envelope::table_head(&truncation.table), "truncate", origin);
        let (start, out) = (batch.bytes.len(), &mut batch.bytes);
        let marker = self.envelope.write(out, None);
        if !truncation.partitions.is_empty() {
            out.extend_from_slice(b",\"partitions\":");
            write_names(out, truncation.partitions.iter().map(String::as_str));
        }
        out.extend_from_slice(b",\"data\":{}}");
        if let Some(addresser) = &mut self.addresser {
            addresser.address_truncation(&truncation.table, &self.envelope.transaction, batch);
        }
        self.envelope.count_message();
        batch.end_row(start, marker);
    }

    /// Ends the transaction: its last message, which must be in `batch`, becomes the commit row.
    #[inline]
    pub fn commit(&mut self, batch: &mut Batch) {
        batch.close_row(self.envelope.commit_marker());
    }
}

fn type_name(operation: Operation) -> &'static str {
    match operation {
        Operation::Insert => "insert",
        Operation::Update => "update",
        Operation::Delete => "delete",
    }
}

/// An array of strings.
fn write_names<'a>(out: &mut Vec<u8>, names: impl Iterator<Item = &'a str>) {
    let start = out.len();
    for name in names {
        out.push(b',');
        write_string(out, name);
    }
    enclose(out, start, *b"[]");
}
