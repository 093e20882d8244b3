//! Which updates of a table are split into a delete and an insert.

use rowtide_change::{Addressing, KeyChanges, PartitionBy, TablePlan};

use crate::OutputOptions;

impl OutputOptions {
    /// A message hides the earlier ones of its row only if it has their key and their partition. Where a consumer or a
    /// broker depends on that, a row that moves must be deleted where it was.
    pub(crate) fn choose_splitting(&self, plan: &mut TablePlan) {
        let addressing = self.addressing.as_ref();
        let partition_columns = addressing.map_or_else(Vec::new, |it| it.partition_by.columns_in(plan.table()));
        match (self.routing.key_changes, addressing) {
            (KeyChanges::Split, _) => plan.split_updates(partition_columns),
            (KeyChanges::Auto, Some(addressing)) if !plan.key().is_empty() => {
                let follows_key = *addressing.partition_by.last_fallback() == PartitionBy::PrimaryKey
                    || partition_columns.iter().any(|column| plan.key().contains(column));
                // The broker is asked only where its answer matters.
                let is_decided = follows_key && partition_columns.is_empty();
                if self.tombstones || !is_decided && is_compacted(addressing, plan) {
                    plan.split_updates(partition_columns);
                } else if follows_key {
                    plan.split_updates([]);
                }
            }
            (KeyChanges::Auto | KeyChanges::Update, _) => {}
        }
    }
}

fn is_compacted(addressing: &Addressing, plan: &TablePlan) -> bool {
    addressing.compaction.applies_to(&addressing.topic.render(plan.name(), "insert"))
}
