//! The catalog at the decoder's position, and what is done when it cannot be trusted.
//!
//! A definition is used only if it fits the table map. One that does not fit, or is missing, is replaced by one that is
//! *known* to be right, never by a likely one: the map's own if the server logs full metadata, or the server's present
//! one if it fits the map and no DDL has named the table since. With neither, the stream stops.
//!
//! A definition may also be wrong although it fits. The module `drift` finds those, and `renames` notes where MariaDB's
//! log leaves that open.

mod foreign_keys;

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::mem;
use std::sync::Arc;
use std::time::Duration;

use rowtide_binlog::{ColumnType, MappedColumn, MappedTable, Position, ServerVersion};
use rowtide_charset::Charset;
use rowtide_monitor::{Incident, Metrics};
use rowtide_schema::{Applied, Catalog, DataType, Edit, HIDDEN_ROW_ID, Labels, Layout, Statement, Table, TableName};
use tracing::{info, warn};

use super::Failure;
use super::drift::{DecoderView, DriftCheck, FirstRowCheck};
use super::renames::{Former, Renames};
use crate::error::Fault;
use crate::lookup::Lookup;
use crate::retry::retry;
use crate::stop::Stop;

pub(super) struct Definitions {
    catalog: Catalog,
    /// The last entry of the history.
    id: u64,
    /// What the transaction at hand has changed, which becomes the next entry.
    edits: Vec<Edit>,
    /// Counts changes, so that whatever is made from a definition can tell that it may be stale.
    generation: u64,
    /// Where the transaction at hand starts in its file.
    transaction_offset: u64,
    /// Its time in the log.
    transaction_time: u32,
    drift: DriftCheck,
    first_rows: FirstRowCheck,
    ignores_gaps: bool,
    renames: Renames,
    /// The tables that the last transaction has left unknown.
    unknown: BTreeSet<TableName>,
    /// What the server has said, once it has been asked.
    hides_row_ids: Option<bool>,
    lookup: Arc<dyn Lookup>,
    stop: Stop,
    metrics: Arc<Metrics>,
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
    pub(super) known_wrong: Option<String>,
}

impl Definitions {
    pub(super) fn new(
        catalog: Catalog,
        id: u64,
        lookup: Arc<dyn Lookup>,
        stop: Stop,
        metrics: Arc<Metrics>,
        ignores_gaps: bool,
    ) -> Self {
        Self {
            drift: DriftCheck::new(Arc::clone(&lookup), &catalog),
            first_rows: FirstRowCheck::new(Arc::clone(&lookup)),
            ignores_gaps,
            catalog,
            id,
            edits: Vec::new(),
            generation: 0,
            transaction_offset: 0,
            transaction_time: 0,
            renames: Renames::default(),
            unknown: BTreeSet::new(),
            hides_row_ids: None,
            lookup,
            stop,
            metrics,
            lost: 0,
            replaced: 0,
        }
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

    /// What has changed since the last entry of the history.
    pub(super) fn pending_edits(&self) -> &[Edit] {
        &self.edits
    }

    /// The next entry of the history, if anything has changed.
    #[inline]
    pub(super) fn take_entry(&mut self) -> Option<(u64, Vec<Edit>)> {
        self.id = self.schema_id();
        (!self.edits.is_empty()).then(|| (self.id, mem::take(&mut self.edits)))
    }

    #[inline]
    pub(super) fn begin_transaction(&mut self, offset: u64, time: u32) {
        self.transaction_offset = offset;
        self.transaction_time = time;
    }

    /// Forgets what a restart of the server has ended: its sessions' temporary tables, and its table ids.
    pub(super) fn note_restart(&mut self) {
        if self.catalog.has_temporary_tables() {
            self.edit(Edit::ForgetTemporaryTables);
        }
        self.drift.uses.forget_ids();
        self.renames.forget_ids();
        self.generation += 1;
    }

    /// Follows the statement that starts `at`.
    pub(super) fn apply(&mut self, statement: &Statement, at: &Position) -> Applied {
        for name in statement.ambiguous_renames() {
            let table = self.catalog.table(&name.database, &name.table).cloned();
            let former = table.zip(self.drift.uses.table_id(name)).map(|(table, table_id)| Former { table, table_id });
            self.renames.note(self.catalog.name_case().table_key(name), former);
        }
        let applied = self.catalog.apply(statement);
        self.drift.follow(statement, &applied, &self.catalog, self.transaction_time);
        self.generation += u64::from(!applied.edits.is_empty());
        self.edits.extend_from_slice(&applied.edits);
        self.note_unknown(statement, &applied);
        for (table, why) in &applied.unknown {
            self.lost += 1;
            self.metrics.count(Incident::UnknownTable);
            let table = table.to_string();
            let count = self.lost;
            warn!(count, "the statement at {at} leaves table {table:?} unknown until its next row: {why}");
        }
        applied
    }

    fn edit(&mut self, edit: Edit) {
        if let Edit::PutTable(table) = &edit
            && let Some(lineage) = self.catalog.lineage_of_replacement(table)
        {
            self.edit(lineage);
        }
        self.catalog.replay(&edit);
        self.edits.push(edit);
        self.generation += 1;
    }

    /// Moves the comparison with the server on, and makes its corrections. To be called between transactions.
    pub(super) fn check_drift(&mut self, here: &DecoderView<'_>) {
        if self.has_new_unknown() {
            self.restore_foreign_keys(here.position);
        }
        for mut shown in self.drift.step(&self.catalog, here) {
            let name = shown.name.to_string();
            let position = here.position;
            let followed = self.catalog.table(&shown.name.database, &shown.name.table);
            match followed.and_then(|followed| followed.difference_from(&shown)) {
                Some(difference) => {
                    let doubt = self.drift.uses.take_doubt(&shown.name, position);
                    self.metrics.count(Incident::DriftedDefinition);
                    warn!(
                        "table {name:?} was changed in a way that the binlog does not show ({difference}); using the \
                         server's definition from {position} on. {doubt}"
                    );
                }
                None => match followed.and_then(|it| Some((it, it.other_detail(&shown, self.catalog.name_case())?))) {
                    Some((followed, detail)) => {
                        info!("table {name:?} takes its {detail} from the server, from {position} on");
                        shown = followed.with_details_of(&shown);
                    }
                    None => info!("the server has shown what the '?' in labels of table {name:?} stand for"),
                },
            }
            self.edit(Edit::PutTable(Arc::new(shown)));
        }
    }

    /// How long an idle decoder may wait before it has to call [`check_drift`](Self::check_drift).
    pub(super) fn max_idle_wait(&self) -> Option<Duration> {
        self.drift.max_idle_wait()
    }

    /// The catalog's definition, if it fits.
    pub(super) fn known(&self, wanted: &Wanted<'_>) -> Result<(Arc<Table>, Layout), String> {
        let table = self.followed(wanted).ok_or("no DDL that was followed defines it")?;
        let layout = fit(table, wanted, self.hides_row_ids)?;
        wanted.known_wrong.clone().map_or(Ok((Arc::clone(table), layout)), Err)
    }

    /// The catalog's definition, or else one that takes its place.
    pub(super) fn resolve(&mut self, wanted: &Wanted<'_>) -> Result<(Arc<Table>, Layout), Failure> {
        self.ask_about_row_ids(wanted)?;
        self.review_renames(wanted)?;
        self.compare_under_new_id(wanted)?;
        let found = self.known(wanted).or_else(|why| self.look_up(wanted, &why))?;
        let start = self.transaction_start(wanted);
        self.drift.uses.note(wanted.name, wanted.mapped.table_id, &start);
        Ok(found)
    }

    fn followed(&self, wanted: &Wanted<'_>) -> Option<&Arc<Table>> {
        self.catalog.table(&wanted.name.database, &wanted.name.table)
    }

    fn transaction_start(&self, wanted: &Wanted<'_>) -> Position {
        Position::in_file(Arc::clone(&wanted.end.file), self.transaction_offset)
    }

    /// On any other server, one more column is a sign of DDL that was not logged.
    fn ask_about_row_ids(&mut self, wanted: &Wanted<'_>) -> Result<(), Failure> {
        if self.hides_row_ids.is_none()
            && let Some(server) = self.lookup.server_tables()
            && may_end_in_row_id(self.followed(wanted).map(Arc::as_ref), wanted)
        {
            self.hides_row_ids = Some(retry(&self.stop, || server.hides_row_ids())?);
        }
        Ok(())
    }

    /// Undoes the effect on this table of each `RENAME TABLE` since its last rows, if they have meant temporary tables.
    fn review_renames(&mut self, wanted: &Wanted<'_>) -> Result<(), Failure> {
        let Some(former) = self.renames.take(&self.catalog.name_case().table_key(wanted.name)) else { return Ok(()) };
        let real = match former.filter(|former| former.table_id == wanted.mapped.table_id) {
            Some(former) => Some((Table::clone(&former.table), "its former")),
            None if self.differs_at_present(wanted) => {
                self.latest(wanted)?.ok().map(|(table, _)| (table, "its latest"))
            }
            None => None,
        };
        let is_news = |real: &Table| self.followed(wanted).is_none_or(|table| table.difference_from(real).is_some());
        if let Some((table, origin)) = real.filter(|(table, _)| is_news(table)) {
            self.replace(table, wanted, "a RENAME TABLE may have meant a temporary table of its name", origin);
        }
        Ok(())
    }

    /// Keeps rows from going out under the names that their table had before DDL which was not logged.
    ///
    /// Such DDL gives the table a new id. So the server's definition is taken where the id changes for the last time. At
    /// the first rows after a start, the id before is not known.
    fn compare_under_new_id(&mut self, wanted: &Wanted<'_>) -> Result<(), Failure> {
        let former_id = self.drift.uses.table_id(wanted.name);
        let has_names = wanted.mapped.columns.iter().all(|column| column.name.is_some());
        if has_names || former_id == Some(wanted.mapped.table_id) {
            return Ok(());
        }
        let Ok((followed, _)) = self.known(wanted) else { return Ok(()) };
        if self.drift.take_fresh_definition(wanted.name, self.transaction_time) {
            self.first_rows.accept(followed, wanted.end, self.catalog.name_case());
            return Ok(());
        }
        let hides_row_ids = self.hides_row_ids;
        let matters = |shown: &Table| !only_gains_labels(&followed, shown) && fit(shown, wanted, hides_row_ids).is_ok();
        let Some(change) = self.first_rows.run(&followed, wanted, &self.catalog, matters) else { return Ok(()) };
        let Some(difference) = followed.difference_from(&change.shown) else { return Ok(()) };
        let table = wanted.name.to_string();
        let start = self.transaction_start(wanted);
        if former_id.is_some() && change.fits_no_other_rows {
            self.metrics.count(Incident::DriftedDefinition);
            warn!(
                "table {table:?} was changed in a way that the binlog does not show ({difference}); using the server's \
                 definition from {start} on, where its table id changes"
            );
            self.edit(Edit::PutTable(Arc::new(change.shown)));
        } else if self.ignores_gaps {
            warn!(
                "table {table:?} differs from the server's ({difference}); its rows at {start} keep the stored names"
            );
        } else {
            return Err(Fault::UnloggedDdl { table, difference }.into());
        }
        Ok(())
    }

    /// A server that does not answer holds nothing up. It is asked again by the next comparison.
    fn differs_at_present(&self, wanted: &Wanted<'_>) -> bool {
        let Some((followed, server)) = self.followed(wanted).zip(self.lookup.server_tables()) else { return false };
        let present = server.present_definition(wanted.name).ok().flatten();
        present.is_some_and(|present| followed.difference_from(&present).is_some())
    }

    /// A definition in place of the catalog's, which cannot be used because of `why`.
    fn look_up(&mut self, wanted: &Wanted<'_>, why: &str) -> Result<(Arc<Table>, Layout), Failure> {
        let from_map = self.made_from_map(wanted).map(|found| (found, "the binlog's own"));
        let ((table, layout), origin) = match from_map {
            // MariaDB's maps do not show its JSON, UUID, INET and period columns for what they are.
            Some(found) if !wanted.version.is_mariadb() => found,
            from_map => match self.latest(wanted)? {
                Ok(found) => (found, "its latest"),
                Err(doubt) => from_map.ok_or_else(|| Fault::UnknownTable {
                    table: wanted.name.clone(),
                    why: why.to_owned(),
                    doubt,
                })?,
            },
        };
        let followed = self.followed(wanted);
        if followed.is_some_and(|old| old.doubtful_label_count() > 0 && old.difference_from(&table).is_none()) {
            // Only doubtful labels have been looked for, so nothing was wrong.
            let table = Arc::new(table);
            self.edit(Edit::PutTable(Arc::clone(&table)));
            return Ok((table, layout));
        }
        // A value has shown what the map did not, so earlier rows under the same map may have been misread.
        if wanted.known_wrong.is_some() && followed.is_some_and(|old| !only_gains_labels(old, &table)) {
            let doubt = self.drift.uses.take_doubt(wanted.name, wanted.end);
            self.metrics.count(Incident::DriftedDefinition);
            warn!("table {:?} was changed in a way that the binlog does not show. {doubt}", wanted.name.to_string());
        }
        Ok((self.replace(table, wanted, why, origin), layout))
    }

    fn replace(&mut self, table: Table, wanted: &Wanted<'_>, why: &str, origin: &str) -> Arc<Table> {
        self.replaced += 1;
        self.metrics.count(Incident::ReplacedDefinition);
        let name = wanted.name.to_string();
        let count = self.replaced;
        warn!(
            count,
            "table {name:?} is not as it was followed ({why}); using {origin} definition from {} on", wanted.end
        );
        let table = Arc::new(table);
        self.drift.uses.ask_for_details(&table);
        self.edit(Edit::PutTable(Arc::clone(&table)));
        table
    }

    fn made_from_map(&self, &Wanted { name, mapped, version, .. }: &Wanted<'_>) -> Option<(Table, Layout)> {
        let previous = self.catalog.table(&name.database, &name.table).map(Arc::as_ref);
        // A wrong default cannot go unnoticed, since full metadata gives the charset of every later column too.
        let charset = self.catalog.database_charset(&name.database).unwrap_or(Charset::UTF8MB4);
        let mut table = Table::from_map(name.clone(), mapped, version, previous, charset)?;
        // A map has no foreign keys. These stand in until the server has been asked.
        if let Some(previous) = previous {
            table.take_foreign_keys_of(previous);
        }
        table.fit(mapped, version).ok().map(|layout| (table, layout))
    }

    fn latest(&self, wanted: &Wanted<'_>) -> Result<Result<(Table, Layout), String>, Failure> {
        let present = retry(&self.stop, || self.lookup.latest_definition(wanted.name, wanted.end))?;
        Ok(present.and_then(|mut table| {
            if let Some(known) = self.followed(wanted) {
                table.learn_labels(known);
            }
            let layout = fit(&table, wanted, self.hides_row_ids)?;
            Ok((table, layout))
        }))
    }
}

fn fit(table: &Table, wanted: &Wanted<'_>, hides_row_ids: Option<bool>) -> Result<Layout, String> {
    let mut mapped = Cow::Borrowed(wanted.mapped);
    if hides_row_ids == Some(true) && may_end_in_row_id(Some(table), wanted) {
        mapped.to_mut().columns[table.columns.len()].name = Some(HIDDEN_ROW_ID.to_owned());
    }
    table.fit(&mapped, wanted.version).map_err(|mismatch| mismatch.to_string())
}

/// Whether the rows have one nameless `BIGINT` more than `table`, which has no primary key, or may have if that is unknown.
fn may_end_in_row_id(table: Option<&Table>, &Wanted { mapped, version, .. }: &Wanted<'_>) -> bool {
    let is_bigint = |column: &MappedColumn| column.name.is_none() && column.stored == ColumnType::Int { bytes: 8 };
    !version.is_mariadb()
        && mapped.columns.last().is_some_and(is_bigint)
        && table.is_none_or(|table| table.primary_key.is_empty() && table.columns.len() + 1 == mapped.columns.len())
}

/// Whether `new` is `old` with labels added at the ends of its lists, so that each value of `old` has kept its meaning.
fn only_gains_labels(old: &Table, new: &Table) -> bool {
    let mut shortened = new.clone();
    for (column, was) in shortened.columns.iter_mut().zip(&old.columns) {
        if let DataType::Enum { labels, charset } | DataType::Set { labels, charset } = &mut column.data_type {
            let count = was.data_type.labels().map_or(0, |labels| labels.len());
            *labels = Labels::described(labels.iter().take(count).cloned(), *charset);
        }
    }
    old.difference_from(&shortened).is_none()
}

#[cfg(test)]
mod tests;
