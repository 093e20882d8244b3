//! The catalog at the decoder's position, and what is done when it cannot be trusted.
//!
//! A definition is used only if it fits the table map. One that does not fit, or is missing, is replaced by one that is
//! *known* to be right, never by a likely one: the map's own if the server logs full metadata, or the server's present
//! one if it fits the map and no DDL has named the table since. With neither, the stream stops.

use std::mem;
use std::sync::Arc;

use rowtide_binlog::{MappedTable, Position, ServerVersion};
use rowtide_charset::Charset;
use rowtide_monitor::Incident;
use rowtide_schema::{Applied, Catalog, Edit, Layout, Statement, Table, TableName};
use tracing::warn;

use super::Failure;
use crate::Control;
use crate::error::Fault;
use crate::lookup::Lookup;
use crate::retry::retry;

pub(super) struct Definitions {
    catalog: Catalog,
    /// The last entry of the history.
    id: u64,
    /// What the transaction at hand has changed, which becomes the next entry.
    edits: Vec<Edit>,
    /// Counts changes, so that whatever is made from a definition can tell that it may be stale.
    generation: u64,
    lookup: Arc<dyn Lookup>,
    control: Control,
    /// How often a statement has left a table unknown, and how often a definition has been replaced.
    pub(super) lost: u64,
    pub(super) replaced: u64,
}

/// The rows that a definition is wanted for.
pub(super) struct Wanted<'a> {
    pub(super) name: &'a TableName,
    pub(super) mapped: &'a MappedTable,
    pub(super) version: ServerVersion,
    /// The end of their transaction.
    pub(super) end: &'a Position,
    /// Why the catalog's definition is wrong even if it fits the map.
    pub(super) distrust: Option<String>,
}

impl Definitions {
    pub(super) fn new(catalog: Catalog, id: u64, lookup: Arc<dyn Lookup>, control: Control) -> Self {
        Self { catalog, id, edits: Vec::new(), generation: 0, lookup, control, lost: 0, replaced: 0 }
    }

    pub(super) fn catalog(&self) -> &Catalog {
        &self.catalog
    }

    pub(super) fn generation(&self) -> u64 {
        self.generation
    }

    /// The id that the catalog has in the history, or will have at the transaction's end.
    #[inline]
    pub(super) fn schema_id(&self) -> u64 {
        self.id + u64::from(!self.edits.is_empty())
    }

    /// The next entry of the history, if anything has changed.
    #[inline]
    pub(super) fn take_entry(&mut self) -> Option<(u64, Vec<Edit>)> {
        self.id = self.schema_id();
        (!self.edits.is_empty()).then(|| (self.id, mem::take(&mut self.edits)))
    }

    /// Follows the statement that starts `at`.
    pub(super) fn apply(&mut self, statement: &Statement, at: &Position) -> Applied {
        let applied = self.catalog.apply(statement);
        self.generation += u64::from(!applied.edits.is_empty());
        self.edits.extend_from_slice(&applied.edits);
        for (table, why) in &applied.unknown {
            self.lost += 1;
            self.control.metrics().count(Incident::UnknownTable);
            let (table, count) = (table.to_string(), self.lost);
            warn!(count, "the statement at {at} leaves table {table:?} unknown until its next row: {why}");
        }
        applied
    }

    pub(super) fn edit(&mut self, edit: Edit) {
        self.catalog.replay(&edit);
        self.edits.push(edit);
        self.generation += 1;
    }

    /// The catalog's definition, if it fits.
    pub(super) fn known(&self, wanted: &Wanted<'_>) -> Result<(Arc<Table>, Layout), String> {
        let table = self
            .catalog
            .table(&wanted.name.database, &wanted.name.table)
            .ok_or("no DDL that was followed defines it")?;
        let layout = table.fit(wanted.mapped, wanted.version).map_err(|mismatch| mismatch.to_string())?;
        wanted.distrust.clone().map_or(Ok((Arc::clone(table), layout)), Err)
    }

    /// The catalog's definition, or else one that takes its place.
    pub(super) fn resolve(&mut self, wanted: &Wanted<'_>) -> Result<(Arc<Table>, Layout), Failure> {
        let why = match self.known(wanted) {
            Ok(found) => return Ok(found),
            Err(why) => why,
        };
        let from_map = self.made_from_map(wanted).map(|found| (found, "the binlog's own"));
        let ((table, layout), origin) = match from_map {
            // MariaDB's maps do not show its JSON, UUID, INET and period columns for what they are.
            Some(found) if !wanted.version.is_mariadb() => found,
            from_map => match self.latest(wanted)? {
                Ok(found) => (found, "its latest"),
                Err(doubt) => from_map.ok_or_else(|| Fault::UnknownTable {
                    table: wanted.name.clone(),
                    why: why.clone(),
                    doubt,
                })?,
            },
        };
        self.replaced += 1;
        self.control.metrics().count(Incident::ReplacedDefinition);
        let (name, count) = (wanted.name.to_string(), self.replaced);
        warn!(
            count,
            "table {name:?} is not as it was followed ({why}); using {origin} definition from {} on", wanted.end
        );
        let table = Arc::new(table);
        self.edit(Edit::PutTable(Arc::clone(&table)));
        Ok((table, layout))
    }

    fn made_from_map(&self, &Wanted { name, mapped, version, .. }: &Wanted<'_>) -> Option<(Table, Layout)> {
        let previous = self.catalog.table(&name.database, &name.table).map(Arc::as_ref);
        // A wrong default cannot go unnoticed, since full metadata gives the charset of every later column too.
        let charset = self.catalog.database_charset(&name.database).unwrap_or(Charset::UTF8MB4);
        let table = Table::from_map(name.clone(), mapped, version, previous, charset)?;
        table.fit(mapped, version).ok().map(|layout| (table, layout))
    }

    fn latest(&self, wanted: &Wanted<'_>) -> Result<Result<(Table, Layout), String>, Failure> {
        let present = retry(&self.control, || self.lookup.latest_definition(wanted.name, wanted.end))?;
        Ok(present.and_then(|table| {
            let layout = table.fit(wanted.mapped, wanted.version).map_err(|mismatch| mismatch.to_string())?;
            Ok((table, layout))
        }))
    }
}
