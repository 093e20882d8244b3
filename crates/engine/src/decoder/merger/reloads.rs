//! The loads that the stream asks of itself.
//!
//! Such a request travels with the batch at hand, like all progress. So it is stored no later than the position behind
//! the transaction that has made it, and a transaction that is repeated finds it there or makes it again.

use rowtide_change::Encoder;
use rowtide_schema::{Applied, Change, TableName};
use rowtide_state::Request;
use rowtide_state::loads::is_own;
use tracing::warn;

use super::{Hold, Merger};
use crate::decoder::Outbox;

impl<E: Encoder> Merger<E> {
    pub(super) fn reload(&mut self, table: &TableName, outbox: &mut Outbox) {
        if !self.is_served {
            let table = table.to_string();
            warn!("{table:?} has rows that the binlog lacks, and this instance loads no tables. Bootstrap it");
            return;
        }
        let request = Request { table: table.clone(), condition: None, comment: None, repair: None };
        if self.progress.load.as_ref().is_some_and(|load| is_own(load.id) && load.request == request) {
            return self.start_over("its rows have changed again", outbox);
        }
        self.progress.enqueue(request);
        self.save(outbox);
        self.mailbox.publish(&self.progress, outbox.position(), None);
    }

    /// A table that is renamed still lacks its rows, under the new name.
    pub(super) fn follow_renames(&mut self, applied: &Applied, outbox: &mut Outbox) {
        let mut is_renamed = false;
        for change in &applied.changes {
            let Change::TableAlter { old, new } = change else { continue };
            for table in self.progress.own_tables().filter(|table| **table == old.name && old.name != new.name) {
                *table = new.name.clone();
                is_renamed = true;
            }
        }
        if is_renamed {
            self.save(outbox);
            // The loader may have taken up a request under its old name, which the decoder is yet to hear of.
            self.attempt = None;
            self.waiting = None;
            self.hold = Hold::None;
            self.mailbox.publish(&self.progress, outbox.position(), Some(self.mailbox.attempt()));
        }
    }
}
