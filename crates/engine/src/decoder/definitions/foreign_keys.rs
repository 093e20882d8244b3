//! Keeps the cascades into a table that a statement has left unknown.
//!
//! Any other table can wait for its next row. A cascade logs none, so a table that has such a key is looked up at once. If
//! later DDL has changed it too, the same is tried after each of those statements.

use std::mem;
use std::sync::Arc;

use rowtide_binlog::Position;
use rowtide_schema::{Applied, Edit, ForeignKey, Statement, Table, TableName};
use tracing::{info, warn};

use super::Definitions;
use crate::error::Result;

/// The most tables that are looked up after a statement which does not name them.
const MAX_UNNAMED: usize = 200;

impl Definitions {
    pub(super) fn note_unknown(&mut self, statement: &Statement, applied: &Applied) {
        let named = statement.scope().tables.into_iter().chain(statement.altered_table().cloned());
        let unnamed = applied.unknown.iter().take(MAX_UNNAMED).map(|(name, _)| name.clone());
        let unknown = named.chain(unnamed).filter(|name| self.catalog.is_unknown(name));
        self.unknown.extend(unknown.map(|name| self.catalog.stored_name(&name)));
    }

    /// Whether [`check_drift`](Self::check_drift) has to be called before the next transaction.
    #[inline]
    pub(in crate::decoder) fn has_new_unknown(&self) -> bool {
        !self.unknown.is_empty()
    }

    /// Looks up the noted tables that have cascading keys. `position` lies between two transactions.
    #[cold]
    pub(super) fn restore_foreign_keys(&mut self, position: &Position) {
        for name in mem::take(&mut self.unknown) {
            let table = name.to_string();
            match self.cascading_definition(&name, position) {
                Ok(None) => {}
                Ok(Some(Ok(found))) => {
                    info!("table {table:?} takes the server's definition from {position} on, for its foreign keys");
                    self.drift.uses.ask_for_details(&found);
                    self.edit(Edit::PutTable(Arc::new(found)));
                }
                Ok(Some(Err(doubt))) => warn!(
                    "cascades into table {table:?} may be missed until it is known again, since {doubt}. Then run \
                     `rowtide verify --repair` on it"
                ),
                Err(error) => warn!("cannot ask whether the unknown table {table:?} has foreign keys: {error}"),
            }
        }
    }

    /// `None` if no cascade reaches the table at present. Otherwise its definition at `position`, or the reason for doubt.
    fn cascading_definition(&self, name: &TableName, position: &Position) -> Result<Option<Result<Table, String>>> {
        let Some(server) = self.lookup.server_tables().filter(|_| self.catalog.is_unknown(name)) else {
            return Ok(None);
        };
        let present = server.present_definition(name)?;
        let cascades = present.is_some_and(|table| table.foreign_keys.iter().any(ForeignKey::changes_children));
        cascades.then(|| self.lookup.latest_definition(name, position)).transpose()
    }
}
