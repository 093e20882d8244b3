//! The loads that the stream asks of itself.
//!
//! Such a request travels with the batch at hand, like all progress. So it is stored no later than the position behind
//! the transaction that has made it, and a transaction that is repeated finds it there or makes it again.

use rowtide_change::Encoder;
use rowtide_schema::{Applied, Change, TableName};
use rowtide_state::Request;
use rowtide_state::loads::is_own;
use tracing::warn;

use super::Merger;
use crate::decoder::Outbox;

impl<E: Encoder> Merger<E> {
    pub(super) fn reload(&mut self, table: &TableName, condition: Option<String>, outbox: &mut Outbox) {
        if !self.is_served {
            let table = table.to_string();
            warn!(
                "{table:?} has changed in a way that the binlog does not show, and this instance loads no tables. Empty its \
                 copy and bootstrap it, or run `rowtide verify --repair`, with an instance that does"
            );
            return;
        }
        let request = Request { table: table.clone(), condition, comment: None, repair: None };
        if self.progress.load.as_ref().is_some_and(|load| is_own(load.id) && load.request == request) {
            return self.start_over("its rows have changed again", outbox);
        }
        self.progress.enqueue(request);
        self.save(outbox);
        self.mailbox.publish(&self.progress, outbox.position(), None);
    }

    /// A table that is renamed still lacks its rows, under the new name. One that a tool swaps leaves that to its copy.
    pub(super) fn follow_renames(&mut self, applied: &Applied, outbox: &mut Outbox) {
        let mut is_renamed = false;
        for change in &applied.changes {
            let Change::TableAlter { old, new } = change else { continue };
            if new.name.is_shadow_of(&old.name) {
                continue;
            }
            for table in self.progress.own_tables().filter(|table| **table == old.name && old.name != new.name) {
                *table = new.name.clone();
                is_renamed = true;
            }
        }
        if is_renamed {
            self.save(outbox);
            // The loader may have taken up a request under its old name, which the decoder is yet to hear of.
            self.end_any_attempt(outbox);
        }
    }
}
