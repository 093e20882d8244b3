//! The loads that the stream asks of itself.
//!
//! Such a request travels with the batch at hand, like all progress. So it is stored no later than the position behind
//! the transaction that has made it, and a transaction that is repeated finds it there or makes it again.

use rowtide_change::Encoder;
use rowtide_schema::{Applied, Change, Column, TableName};
use rowtide_state::Request;
use rowtide_state::loads::is_own;
use tracing::{info, warn};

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
        if self.progress.load.take_if(|load| is_own(load.id) && load.request == request).is_some() {
            // It goes to the end of the queue, or a table that changes faster than it loads would hold up all others.
            info!("a reload of {:?} starts over, as its rows have changed again", table.to_string());
            self.progress.enqueue(request);
            self.save(outbox);
            return self.end_any_attempt(outbox);
        }
        self.progress.enqueue(request);
        self.save(outbox);
        self.mailbox.publish(&self.progress, outbox.position(), None);
    }

    /// A table that is renamed still lacks its rows, under the new name. One that a tool swaps leaves that to its copy.
    /// Where a condition may name a column that is gone, the whole table is loaded.
    pub(super) fn follow_renames(&mut self, applied: &Applied, outbox: &mut Outbox) {
        let mut is_changed = false;
        for change in &applied.changes {
            let Change::TableAlter { old, new } = change else { continue };
            let is_retired = new.name.is_shadow_of(&old.name);
            let is_in_place = |(was, is): (&Column, &Column)| was.name == is.name;
            let keeps_columns = !is_retired
                && old.columns.len() <= new.columns.len()
                && old.columns.iter().zip(&new.columns).all(is_in_place);
            for request in self.progress.own_requests().filter(|request| request.table == old.name) {
                is_changed |= request.condition.take_if(|_| !keeps_columns).is_some();
                if !is_retired && old.name != new.name {
                    request.table = new.name.clone();
                    is_changed = true;
                }
            }
        }
        if is_changed {
            self.save(outbox);
            // The loader may have taken up a request in its old form, which the decoder is yet to hear of.
            self.end_any_attempt(outbox);
        }
    }
}
