//! What the decoder does for a consumer in place of writing JSON: records of rows, and news of tables.

use std::sync::Arc;

use rowtide_format::OutputOptions;
use rowtide_format::typed::{Ddl, RecordPlan, RecordWriter, SchemaTracker};
use rowtide_schema::{Catalog, Layout, Table};

use super::Outbox;
use super::routes::Selection;
use crate::error::Result;

pub(super) struct Recorder {
    pub(super) writer: RecordWriter,
    tracker: SchemaTracker,
}

impl Recorder {
    pub(super) fn new(options: &OutputOptions, keep_binary: bool) -> Self {
        Self { writer: RecordWriter::new(options, keep_binary), tracker: SchemaTracker::new(options) }
    }

    /// Sends the tables that exist at the start.
    pub(super) fn introduce(&mut self, catalog: &Catalog, selection: &Selection, outbox: &mut Outbox) -> Result<()> {
        catalog.tables().filter(|table| selection.follows(&table.name)).for_each(|table| self.tracker.note(table));
        outbox.announce(self.tracker.take_news())?;
        outbox.send()
    }

    /// The plan for rows that are about to be written. Their definition goes first, if it is news to the consumer.
    pub(super) fn plan(&mut self, table: &Arc<Table>, layout: &Layout, outbox: &mut Outbox) -> Result<RecordPlan> {
        self.tracker.note(table);
        outbox.announce(self.tracker.take_news())?;
        Ok(self.writer.plan(table, layout))
    }

    /// Tells what a statement has done, and returns whether it has emptied a table.
    pub(super) fn statement(&mut self, ddl: &Ddl<'_>, selection: &Selection, outbox: &mut Outbox) -> Result<bool> {
        self.tracker.follow(ddl, |name| selection.follows(name));
        let truncated: Vec<_> = ddl.applied.truncated.iter().filter(|gone| selection.follows(&gone.table)).collect();
        let known = truncated.iter().filter_map(|gone| ddl.catalog.table(&gone.table.database, &gone.table.table));
        known.for_each(|table| self.tracker.note(table));
        outbox.announce(self.tracker.take_news())?;
        for gone in &truncated {
            let table = self.tracker.table(&gone.table);
            self.writer.write_truncation(table, &gone.partitions, &ddl.origin, &mut outbox.batch);
        }
        Ok(!truncated.is_empty())
    }
}
