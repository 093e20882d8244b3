//! Writes a load's messages, with the writer of all other rows.

use std::collections::BTreeSet;
use std::mem::discriminant;
use std::sync::Arc;
use std::time::SystemTime;

use rowtide_binlog::{Image, Operation, Position, RowBuffer};
use rowtide_change::{BootstrapKind, EncodeError, Encoder, Origin, RowChange, RowReader, ValueRules};
use rowtide_formats::OutputOptions;
use rowtide_monitor::{Metrics, RowKind, TableLabel};
use rowtide_mysql::{Images, KeyReader, TableShape};
use rowtide_schema::{Column, DataType, Layout, Table};

use crate::bootstrap::keys_of;
use crate::decoder::cascades::Cascades;
use crate::decoder::definitions::Definitions;
use crate::decoder::host::outside_transaction;
use crate::decoder::routes::Selection;
use crate::decoder::writer::{Plans, Writer};
use crate::error::{Cause, Result, ScriptFailure};

/// What the merger has of the decoder, between two transactions.
pub(in crate::decoder) struct MergeContext<'a, E: Encoder> {
    pub(in crate::decoder) writer: &'a mut Writer<E>,
    pub(in crate::decoder) definitions: &'a Definitions,
    pub(in crate::decoder) selection: &'a Selection,
    pub(in crate::decoder) options: &'a OutputOptions,
    pub(in crate::decoder) cascades: &'a mut Cascades<E>,
    pub(in crate::decoder) metrics: &'a Metrics,
}

impl<E: Encoder> MergeContext<'_, E> {
    /// A load's messages have the present time, and the stream's `position`.
    pub(super) fn origin_now<'p>(&self, position: &'p Position) -> Origin<'p> {
        let timestamp = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs().try_into().unwrap_or(u32::MAX);
        Origin { timestamp, file: &position.file, offset: position.offset, schema_id: self.definitions.schema_id() }
    }
}

/// How to write what is read of one table.
pub(super) struct LoadWriter<E: Encoder> {
    table: Arc<Table>,
    layout: Layout,
    rules: Option<ValueRules>,
    plans: Plans<E>,
    buffer: RowBuffer,
    label: TableLabel,
    comment: Option<String>,
}

impl<E: Encoder> LoadWriter<E> {
    pub(super) fn new(
        shape: &TableShape,
        rules: Option<&ValueRules>,
        comment: Option<String>,
        context: &MergeContext<'_, E>,
    ) -> Self {
        let name = &shape.table.name;
        let table = as_followed(&shape.table, context.definitions.catalog().table(&name.database, &name.table));
        Self::of(table, shape.layout.clone(), rules.cloned(), comment, context)
    }

    /// The same for rows that come from the stream's own changes, which have this `layout`.
    pub(super) fn for_changes(&self, layout: &Layout, context: &MergeContext<'_, E>) -> Self {
        Self::of(Arc::clone(&self.table), layout.clone(), self.rules.clone(), self.comment.clone(), context)
    }

    fn of(
        table: Arc<Table>,
        layout: Layout,
        rules: Option<ValueRules>,
        comment: Option<String>,
        context: &MergeContext<'_, E>,
    ) -> Self {
        let plan = context.options.table_plan(&table, &layout, rules.as_ref(), context.definitions.catalog());
        Self {
            plans: Plans { encoding: context.writer.encoder.plan_bootstrap(BootstrapKind::Insert, &plan), table: plan },
            buffer: RowBuffer::new(&layout.types),
            label: context.metrics.label(&table.name.database, &table.name.table),
            table,
            layout,
            rules,
            comment,
        }
    }

    /// The table as its rows are written.
    pub(super) fn table(&self) -> (&Table, &Layout) {
        (&self.table, &self.layout)
    }

    /// The keys of `images`, but for those of rows that the filter holds back.
    pub(super) fn passing_keys(&mut self, images: &Images, keys: &KeyReader) -> BTreeSet<String> {
        let mut reader = RowReader::default();
        let plan = &self.plans.table;
        keys_of(images, &mut self.buffer, keys, |_, row| {
            !matches!(plan.select(Operation::Insert, row, &mut reader), Ok(None))
        })
    }

    /// Writes the load's first or last message, and returns what is wrong with it, if anything.
    pub(super) fn write_marker(
        &self,
        kind: BootstrapKind,
        context: &mut MergeContext<'_, E>,
    ) -> Result<Result<(), String>> {
        if self.plans.table.is_outbox() {
            return Ok(Ok(()));
        }
        let mut plan = context.writer.encoder.plan_bootstrap(kind, &self.plans.table);
        begin(kind, &mut plan, self.comment.as_deref(), context)?;
        let written =
            context.writer.write(None, |encoder, batch| encoder.write_bootstrap(&plan, &RowChange::empty(), batch));
        context.writer.commit();
        Ok(written.map(drop).map_err(|error| error.to_string()))
    }

    /// Writes those of `images` that are `wanted`, and adds their number to `sent`. Stops at a row that cannot be
    /// written, and returns why.
    pub(super) fn write_rows(
        &mut self,
        images: &Images,
        mut wanted: impl FnMut(Image<'_>) -> bool,
        sent: &mut u64,
        context: &mut MergeContext<'_, E>,
    ) -> Result<Result<(), String>> {
        begin(BootstrapKind::Insert, &mut self.plans.encoding, self.comment.as_deref(), context)?;
        let writer = &mut *context.writer;
        let mut rows = match images.all().rows(&mut self.buffer) {
            Ok(rows) => rows,
            Err(error) => return Ok(Err(error.to_string())),
        };
        let outcome = loop {
            let row = match rows.next_row() {
                Ok(Some(row)) if wanted(row.after) => row,
                Ok(Some(_)) => continue,
                ended => break ended.map(drop).map_err(|error| error.to_string()),
            };
            match writer.write_loaded_row(&self.plans, &row) {
                Ok(true) => {
                    *sent += 1;
                    writer.outbox.tally.count_row(self.label, RowKind::Bootstrap);
                    writer.outbox.split_if_full()?;
                }
                Ok(false) => {}
                // That is no fault of the load, which goes on once the script has been corrected.
                Err(EncodeError::Edit(error)) => {
                    let occasion = format!("a row in the bootstrap of {:?}", self.table.name.to_string());
                    return Err(Cause::Script(ScriptFailure { occasion, error }).into());
                }
                // Nor are these.
                Err(error @ (EncodeError::Unfit(_) | EncodeError::Stopped)) => return Err(outside_transaction(error)),
                Err(error) => break Err(error.to_string()),
            }
        };
        writer.commit();
        Ok(outcome)
    }
}

/// Starts a run of messages of one `kind`.
fn begin<E: Encoder>(
    kind: BootstrapKind,
    plan: &mut E::Plan,
    comment: Option<&str>,
    context: &mut MergeContext<'_, E>,
) -> Result<()> {
    let position = context.writer.outbox.position().clone();
    let origin = context.origin_now(&position);
    context.writer.encoder.begin_bootstrap(kind, plan, &origin, comment);
    context.writer.announce_schema_changes()
}

/// The definition by which to write rows that were read as those of `present`. DDL that was followed may have told more
/// than the server shows, such as a label's emoji.
pub fn as_followed(present: &Table, followed: Option<&Arc<Table>>) -> Arc<Table> {
    let mut table = followed.filter(|it| is_alike(it, present)).cloned().unwrap_or_else(|| present.clone().into());
    if table.doubtful_label_count() > 0 {
        // The rows may have shown what a `?` stands for.
        Arc::make_mut(&mut table).learn_labels(present);
    }
    table
}

/// Whether rows that were read as those of `present` can be written as those of `followed`.
fn is_alike(followed: &Table, present: &Table) -> bool {
    use DataType::{Enum, JsonText, Set, Text};
    let is_same = |(a, b): (&Column, &Column)| {
        let (x, y) = (&a.data_type, &b.data_type);
        let is_same_type = match (x, y) {
            (Enum { labels: x, .. }, Enum { labels: y, .. }) | (Set { labels: x, .. }, Set { labels: y, .. }) => {
                x.len() == y.len()
            }
            (Text { .. } | JsonText { .. }, Text { .. } | JsonText { .. }) => true,
            _ => x == y || x.charset().is_some() && discriminant(x) == discriminant(y),
        };
        a.name == b.name && is_same_type && x.charset().zip(y.charset()).is_none_or(|(x, y)| x.same_encoding(y))
    };
    followed.columns.len() == present.columns.len() && followed.columns.iter().zip(&present.columns).all(is_same)
}
