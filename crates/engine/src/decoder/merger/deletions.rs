//! Writes the deletes of a repair. Each has only the key in its `data`, and is a transaction of its own, without `xid`.

use std::sync::Arc;

use rowtide_binlog::{Image, ImageBuffer, Operation, Row, RowBuffer};
use rowtide_change::{Encoder, TransactionInfo};
use rowtide_monitor::TableLabel;
use rowtide_mysql::{Images, KeyReader};
use rowtide_schema::{Layout, Table};

use super::load_writer::MergeContext;
use crate::bootstrap::key_alone;
use crate::decoder::writer::Plans;

pub(super) struct Deletions<E: Encoder> {
    /// The keys that may be deleted.
    extra: Arc<Images>,
    keys: KeyReader,
    plans: Plans<E>,
    buffer: RowBuffer,
    /// The place in the table of each of a key's columns.
    places: Vec<usize>,
    label: TableLabel,
}

impl<E: Encoder> Deletions<E> {
    /// For the keys `extra`, which have these `columns` of `table`.
    pub(super) fn new(
        (table, layout): (&Table, &Layout),
        columns: &[String],
        extra: &Arc<Images>,
        context: &MergeContext<'_, E>,
    ) -> Option<Self> {
        let (key, key_layout) = key_alone(table, layout, columns, Some(&context.options.routing))?;
        // The plan is the whole table's, since a format's schema must not change. The sink has these rows, whatever the
        // filter's rules on values would say of them.
        let plan = context.options.table_plan(&Arc::new(table.clone()), layout, None, context.definitions.catalog());
        Some(Self {
            extra: Arc::clone(extra),
            keys: KeyReader::new(columns, &key, &key_layout)?,
            plans: Plans { encoding: context.writer.encoder.plan(&plan), table: plan },
            buffer: RowBuffer::new(&key_layout.types),
            places: key.columns.iter().map(|column| table.column_index(&column.name)).collect::<Option<_>>()?,
            label: context.metrics.label(&table.name.database, &table.name.table),
        })
    }

    /// Deletes each key that `is_gone`, and adds their number to `sent`. Stops at one that cannot be written.
    pub(super) fn write(
        &mut self,
        is_gone: impl Fn(&str) -> bool,
        sent: &mut u64,
        context: &mut MergeContext<'_, E>,
    ) -> Result<(), String> {
        let position = context.writer.outbox.position().clone();
        let origin = context.origin_now(&position);
        let writer = &mut *context.writer;
        let mut rows = self.extra.all().rows(&mut self.buffer).map_err(|error| error.to_string())?;
        let mut key = String::new();
        let mut partial = ImageBuffer::default();
        while let Some(Row { after: image, .. }) = rows.next_row().map_err(|error| error.to_string())? {
            if self.keys.read(image, Image::default(), &mut key).is_some() && is_gone(&key) {
                writer.encoder.begin(TransactionInfo::default());
                writer.encoder.begin_rows(&mut self.plans.encoding, Operation::Delete, &origin);
                partial.reset(self.plans.table.types().len());
                self.places.iter().enumerate().for_each(|(index, &place)| partial.set(place, image.value(index)));
                let row = Row { before: partial.image(), after: Image::default() };
                writer
                    .write_row(&self.plans, Operation::Delete, &row, self.label)
                    .map_err(|error| error.to_string())?;
                writer.commit();
                *sent += 1;
            }
        }
        Ok(())
    }
}
