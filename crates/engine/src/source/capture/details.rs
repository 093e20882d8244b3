//! Takes the details of definitions from the server, for an earlier position: foreign keys, collations, defaults and so on.
//!
//! What must hold: no detail is taken that DDL has changed since that position, because rows are deleted by foreign keys
//! and by the bounds of partitions. So a table gets all details only if no later statement names it, and its foreign keys
//! alone if none of those statements can have changed them. The decoder's module `drift` supplies the rest, once the stream
//! has passed those statements.

use std::ops::ControlFlow::Continue;
use std::sync::Arc;

use rowtide_binlog::Position;
use rowtide_mysql::{Connection, capture_catalog, capture_tables};
use rowtide_schema::{Catalog, Edit, ForeignKey, NameCase, Scope, Statement, Table, TableName};
use tracing::{info, warn};

use super::Touched;
use crate::error::Result;
use crate::lookup::Lookup;
use crate::source::Source;
use crate::wording::quoted;

/// Up to this many tables are first read one by one, to see whether a whole capture has anything to give.
const MAX_TRIED_TABLES: usize = 20;

/// What the statements after a position may have changed.
pub(super) struct LaterDdl {
    case: NameCase,
    /// How rows are read.
    pub(super) redefined: Touched,
    /// Any detail.
    altered: Touched,
    /// A table's foreign keys, or the names by which others refer to it.
    related: Touched,
}

impl LaterDdl {
    pub(super) fn new(case: NameCase) -> Self {
        let [redefined, altered, related] = Default::default();
        Self { case, redefined, altered, related }
    }

    pub(super) fn read(source: &Source, position: &Position) -> Result<Self> {
        let mut later = Self::new(source.info.name_case);
        source.scan_statements(position, None, &mut |statement, _| {
            later.add(statement);
            Continue(())
        })?;
        Ok(later)
    }

    pub(super) fn add(&mut self, statement: &Statement) {
        let case = self.case;
        let by_key =
            |scope: Scope| Scope { tables: scope.tables.iter().map(|it| case.table_key(it)).collect(), ..scope };
        let mut scope = statement.scope();
        self.redefined.add(scope.clone());
        scope.tables.extend(statement.altered_table().cloned());
        self.altered.add(by_key(scope));
        self.related.add(by_key(statement.foreign_key_scope()));
    }

    /// `shown`, which is the server's present table, with only the details that hold at the position.
    pub(super) fn without_later_details(&self, shown: &Table) -> Table {
        let mut table = shown.clone();
        if !self.keeps_details(shown) {
            table.forget_constraints();
            if self.keeps_foreign_keys(shown) {
                table.take_foreign_keys_of(shown);
            }
        }
        table
    }

    /// Whether the foreign keys of `shown`, which is the server's present table, are those of the position.
    fn keeps_foreign_keys(&self, shown: &Table) -> bool {
        let parents = shown.foreign_keys.iter().map(|key| &key.parent);
        parents.chain([&shown.name]).all(|name| !self.related.contains(name, self.case))
    }

    fn keeps_details(&self, shown: &Table) -> bool {
        !self.altered.contains(&shown.name, self.case) && self.keeps_foreign_keys(shown)
    }

    /// Leaves in `present` only the details that hold at the position, or else those that `fallback` has.
    pub(super) fn withdraw_details_from(&self, present: &mut Catalog, fallback: Option<&Catalog>) {
        for shown in present.tables().filter(|shown| !self.keeps_details(shown)).cloned().collect::<Vec<_>>() {
            let known = fallback.and_then(|fallback| namesake(fallback, &shown));
            let known = known.filter(|known| known.difference_from(&shown).is_none()).cloned();
            let table = known.unwrap_or_else(|| Arc::new(self.without_later_details(&shown)));
            present.replay(&Edit::PutTable(table));
        }
    }
}

impl Source {
    /// The edits that give `catalog`, which is true at `position`, the details that it lacks.
    pub(crate) fn missing_details(&self, catalog: &Catalog, position: &Position) -> Result<Vec<Edit>> {
        let lacking: Vec<_> = catalog.tables().filter(|table| !table.is_detailed).collect();
        if lacking.is_empty() {
            return Ok(Vec::new());
        }
        let mut schema = Connection::open(&self.schema)?;
        // A table that the server no longer shows lacks its details at every start.
        let names: Vec<TableName> = lacking.iter().map(|table| table.name.clone()).collect();
        if names.len() <= MAX_TRIED_TABLES && capture_tables(&mut schema, &names)?.is_empty() {
            return Ok(Vec::new());
        }
        info!("asking the server for the keys, collations and defaults of {} tables", lacking.len());
        let present = capture_catalog(&mut schema)?;
        let later = LaterDdl::read(self, position)?;

        let mut edits = database_collations(catalog, &present, &later);
        let mut postponed = Vec::new();
        for known in lacking {
            let Some(shown) = namesake(&present, known) else { continue };
            let mut table = Table::clone(known);
            if later.keeps_details(shown) && known.difference_from(shown).is_none() {
                table = known.with_details_of(shown);
            } else if later.keeps_foreign_keys(shown) {
                table.take_foreign_keys_of(shown);
            } else if shown.foreign_keys.iter().any(ForeignKey::changes_children) {
                postponed.push(&known.name);
            }
            edits.extend((table != **known).then(|| Edit::PutTable(Arc::new(table))));
        }
        if !postponed.is_empty() {
            warn!(
                "DDL after {position} may have changed the foreign keys of {}, so their cascades are followed only once \
                 the stream has caught up. Then run `rowtide verify --repair` on those tables",
                quoted(postponed)
            );
        }
        Ok(edits)
    }
}

fn database_collations(catalog: &Catalog, present: &Catalog, later: &LaterDdl) -> Vec<Edit> {
    let Touched { databases, database_defaults, everything, .. } = &later.redefined;
    let is_changed =
        |name: &str| *everything || databases.iter().chain(database_defaults).any(|it| later.case.same(it, name));
    let complete = |edit| {
        let Edit::PutDatabase { name, charset, collation: None } = edit else { return None };
        let shown = present.database_collation(&name).filter(|shown| shown.charset().same_encoding(charset))?;
        (!is_changed(&name)).then_some(Edit::PutDatabase { name, charset, collation: Some(shown) })
    };
    catalog.snapshot().filter_map(complete).collect()
}

fn namesake<'a>(catalog: &'a Catalog, table: &Table) -> Option<&'a Arc<Table>> {
    catalog.table(&table.name.database, &table.name.table)
}
