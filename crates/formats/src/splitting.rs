//! What it takes so that a row which moves leaves nothing behind.

use rowtide_change::{Addressing, KeyChanges, PartitionBy, TablePlan};
use rowtide_schema::Table;

use crate::{Format, OutputOptions};

impl OutputOptions {
    /// A message hides the earlier ones of its row only if it has their key and their partition. Where a consumer or a
    /// broker depends on that, a row that moves must be deleted where it was. One that leaves the filter must be anywhere.
    pub(crate) fn choose_splitting(&self, plan: &mut TablePlan) {
        let addressing = self.addressing.as_ref();
        let partition_columns = addressing.map_or_else(Vec::new, |it| it.partition_by.columns_in(plan.table()));
        match (self.routing.key_changes, addressing) {
            _ if self.leaves_rows_behind() => {}
            (KeyChanges::Split, _) => plan.split_updates(partition_columns),
            (KeyChanges::Auto, Some(addressing)) if !plan.key().is_empty() => {
                let follows_key = *addressing.partition_by.last_fallback() == PartitionBy::PrimaryKey
                    || partition_columns.iter().any(|column| plan.key().contains(column));
                // The broker is asked only where its answer matters.
                let is_decided = follows_key && partition_columns.is_empty();
                if self.tombstones || !is_decided && addressing.compacts(plan.name()) {
                    plan.split_updates(partition_columns);
                } else if follows_key {
                    plan.split_updates([]);
                } else {
                    plan.split_at_filter();
                }
            }
            (KeyChanges::Auto | KeyChanges::Update, _) => plan.split_at_filter(),
        }
    }

    /// Whether DDL that makes the table `old` into `new` leaves its rows for good under keys that no later message has.
    pub fn abandons_keys(&self, old: &Table, new: &Table) -> bool {
        let keeps_by_key = |it: &Addressing| self.tombstones || it.compacts(&self.routing.route(&new.name).name);
        !self.leaves_rows_behind()
            && self.routing.has_other_key(old, new)
            && self.addressing.as_ref().is_some_and(keeps_by_key)
    }

    /// Whether Maxwell's way is asked for. Debezium's encoder takes updates whole only because it splits them itself.
    fn leaves_rows_behind(&self) -> bool {
        self.routing.key_changes == KeyChanges::Update && !matches!(self.format, Format::Debezium(_))
    }
}
