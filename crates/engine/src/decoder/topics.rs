//! Refuses a table whose topic collides with another's.

use rowtide_change::{TakenTopics, TopicCollision};
use rowtide_formats::OutputOptions;
use rowtide_schema::{Catalog, TableKind, TableName};

/// Topics of tables that are gone are forgotten once there are this many more than twice those in use.
const SLACK: usize = 1000;

/// The topics of the followed tables, and perhaps of some that are gone.
#[derive(Default)]
pub(super) struct Topics {
    taken: TakenTopics,
    /// How many there were when none was that of a table that is gone.
    in_use: usize,
}

impl Topics {
    /// Takes the topic of the table `name`, which is in `catalog`. `has_topic` says which tables send rows to theirs.
    pub(super) fn admit(
        &mut self,
        name: &TableName,
        options: &OutputOptions,
        catalog: &Catalog,
        has_topic: impl Fn(&TableName) -> bool,
    ) -> Result<(), TopicCollision> {
        if !has_topic(name) {
            return Ok(());
        }
        if options.take_topics(&mut self.taken, [name]).is_ok() && self.taken.count() <= 2 * self.in_use + SLACK {
            return Ok(());
        }
        // The other table may be gone by now.
        self.take_all(options, catalog, has_topic)
    }

    /// Starts over with the tables in `catalog`.
    pub(super) fn take_all(
        &mut self,
        options: &OutputOptions,
        catalog: &Catalog,
        has_topic: impl Fn(&TableName) -> bool,
    ) -> Result<(), TopicCollision> {
        let tables = catalog.tables().filter(|table| table.kind != TableKind::Sequence);
        self.taken = TakenTopics::default();
        options.take_topics(&mut self.taken, tables.map(|table| &table.name).filter(|name| has_topic(name)))?;
        self.in_use = self.taken.count();
        Ok(())
    }
}
