//! What the decoder does at the two phases of an XA transaction. `prepared` has how it is kept in between.

use std::sync::Arc;

use rowtide_binlog::{Group, XaId, XaOutcome};
use rowtide_buffer::BufferError;
use rowtide_change::Encoder;
use rowtide_schema::TableName;
use rowtide_state::PreparedTransaction;
use tracing::{info, warn};

use super::body::{self, Body, Visit};
use super::gaps::Disposition;
use super::outbox::Effects;
use super::outline::Outline;
use super::prepared::{self, Unpacked};
use super::transaction::Transaction;
use super::{DecodeLoop, DecodeState, Failure};
use crate::error::{Gap, if_readable};
use crate::retry::retry;

/// Copies the group at hand to the buffer's folder, under a key.
pub(super) type Keep<'a> = &'a dyn Fn(&str) -> Result<(), BufferError>;

impl<E: Encoder> DecodeLoop<E> {
    /// Holds on to a transaction that is being prepared. `keep` is there if it is a long group.
    pub(super) fn prepare(
        &mut self,
        id: &XaId,
        body: &Body<'_>,
        file: &Arc<str>,
        keep: Option<Keep<'_>>,
    ) -> Result<Effects, Failure> {
        let transaction = match keep.filter(|_| prepared::is_large(body)) {
            None => {
                let state = &self.state;
                let rules = &state.routes.options().column_rules;
                prepared::pack(
                    file,
                    body,
                    |name| state.needs_rows_of(name),
                    |name| state.follows(name) && (rules.is_empty() || state.is_clear(name)),
                    rules,
                    &mut self.inflater,
                )?
            }
            Some(keep) => {
                let transaction = prepared::pack_head(id, file, body);
                match keep(&transaction.key) {
                    Err(error @ (BufferError::Unwritable { .. } | BufferError::NoRoom(_) | BufferError::Locked(_))) => {
                        warn!("the server has to keep {file} until the large XA transaction {id} is settled: {error}");
                    }
                    outcome => outcome?,
                }
                transaction
            }
        };
        let resolved = self.prepared.hold(id.clone(), transaction.clone());
        Ok(Effects { prepared: Some(transaction), resolved, ..Effects::default() })
    }

    /// Delivers or drops a prepared transaction, at the group that says which.
    pub(super) fn settle(
        &mut self,
        outcome: &XaOutcome,
        commit: &Group<'_>,
        file: &str,
        disposition: Disposition,
    ) -> Result<Effects, Failure> {
        let held = self.prepared.take(&outcome.id);
        let resolved = held.as_ref().map(|transaction| transaction.key.clone());
        // The indexes of foreign keys need its rows even if the sink does not.
        if !outcome.commits || disposition != Disposition::Deliver && !self.state.cascades.has_indexes() {
            return Ok(Effects { resolved, ..Effects::default() });
        }
        let mut effects = held.map_or(Ok(None), |held| self.deliver_held(&held, commit, disposition))?;
        if effects.is_none() {
            let lookup = Arc::clone(&self.lookup);
            let stop = self.stop.clone();
            let search = || {
                let moved = commit.gtid.map_or(Ok(None), |gtid| {
                    if_readable(lookup.relocate(self.state.writer.outbox.position(), &gtid)).map(Option::flatten)
                })?;
                let (file, offset) = moved.as_ref().map_or((file, commit.offset), |moved| (&moved.file, moved.offset));
                prepared::search(&*lookup, &outcome.id, file, offset)
            };
            match retry(&stop, search)? {
                Some(found) => {
                    let Unpacked { file, group, .. } = prepared::unpack(&found)?;
                    let parts = |visit: Visit<'_>| body::fetch(&*lookup, &file, &group, &stop, visit);
                    effects =
                        Some(self.deliver_prepared(&Body::in_parts(&group, &parts), &file, commit, disposition)?);
                }
                None => {
                    if disposition == Disposition::Deliver {
                        let gap = Gap::UnknownXa(outcome.id.clone());
                        self.state.gaps.pass(gap, file, commit.offset, &mut self.state.writer.outbox.tally)?;
                    }
                    self.state.cascades.distrust_all("the rows of an XA transaction are not known");
                }
            }
        }
        Ok(Effects { resolved, ..effects.unwrap_or_default() })
    }

    /// Returns `None` for a large one whose copy cannot be used, and for one that lacks a table which is now followed.
    fn deliver_held(
        &mut self,
        held: &PreparedTransaction,
        commit: &Group<'_>,
        disposition: Disposition,
    ) -> Result<Option<Effects>, Failure> {
        let unsealed = prepared::unseal(held, self.state.routes.options().column_rules.key());
        let Unpacked { file, group, large, left_out, .. } = prepared::unpack(unsealed.as_ref().unwrap_or(held))?;
        if let Some(table) = left_out.iter().find(|name| self.state.needs_rows_of(name)) {
            info!("a prepared XA transaction lacks the rows of {:?}, which were excluded or masked", table.to_string());
            return Ok(None);
        }
        if large.is_none() {
            return self.deliver_prepared(&Body::whole(&group), &file, commit, disposition).map(Some);
        }
        let buffer = self.state.writer.outbox.buffer().clone();
        let parts = |visit: Visit<'_>| body::read_kept(&buffer, &held.key, visit);
        match parts(&mut |_, _| Ok(())) {
            Ok(()) => self.deliver_prepared(&Body::in_parts(&group, &parts), &file, commit, disposition).map(Some),
            Err(Failure::Other(error)) if error.is_loss() => {
                warn!("{error}");
                Ok(None)
            }
            Err(failure) => Err(failure),
        }
    }

    fn deliver_prepared(
        &mut self,
        rows: &Body<'_>,
        logged_in: &str,
        commit: &Group<'_>,
        disposition: Disposition,
    ) -> Result<Effects, Failure> {
        let mut outline = Outline::of(rows, &mut self.inflater)?;
        outline.info.gtid = commit.gtid;
        Transaction::new(&mut self.state, &mut self.merger, logged_in, commit, disposition).deliver(
            rows,
            &outline,
            &mut self.inflater,
        )
    }
}

impl<E: Encoder> DecodeState<E> {
    /// For a name as a table map or a statement spells it.
    fn follows(&self, name: &TableName) -> bool {
        self.routes.selection().follows(&self.definitions.catalog().stored_name(name))
    }

    /// A cascade may pass through a table that is not followed.
    fn needs_rows_of(&self, name: &TableName) -> bool {
        self.follows(name) || self.cascades.concerns(name)
    }

    /// Whether the table is known to have no column that is masked or left out.
    fn is_clear(&self, name: &TableName) -> bool {
        let catalog = self.definitions.catalog();
        let rules = &self.routes.options().column_rules;
        catalog.table(&name.database, &name.table).is_some_and(|table| !rules.affects(table, catalog))
    }
}
