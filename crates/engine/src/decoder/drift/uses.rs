//! Which rows have been read with a definition that has not been compared with the server's since.

use std::collections::BTreeSet;

use foldhash::HashMap;
use rowtide_binlog::Position;
use rowtide_schema::{Applied, Catalog, Change, Edit, NameCase, Table, TableName};

/// It has at most one entry for each table of the catalog. Names are keys, as [`NameCase::table_key`] gives them.
pub(in crate::decoder) struct Uses {
    case: NameCase,
    tables: HashMap<TableName, Use>,
    /// The tables to be compared next.
    due: BTreeSet<TableName>,
}

#[derive(Default)]
struct Use {
    /// That of its latest rows, if it is from the server's present run.
    table_id: Option<u64>,
    /// The first transaction with rows under a new id that a comparison has begun to look into, without an answer.
    asked_since: Option<Position>,
    /// The first one under a new id since the last comparison began.
    new_since: Option<Position>,
    /// Whether any comparison has had an answer.
    is_confirmed: bool,
    /// The time in the log of a statement that has defined it, if no rows have come since.
    defined_at: Option<u32>,
}

impl Uses {
    pub(super) fn new(case: NameCase) -> Self {
        Self { case, tables: HashMap::default(), due: BTreeSet::new() }
    }

    /// Notes that the transaction at `start` has rows of `name` under `table_id`.
    pub(in crate::decoder) fn note(&mut self, name: &TableName, table_id: u64, start: &Position) {
        let key = self.case.table_key(name);
        let used = self.tables.entry(key.clone()).or_default();
        if used.table_id.replace(table_id) != Some(table_id) {
            used.new_since.get_or_insert_with(|| start.clone());
            self.due.insert(key);
        }
    }

    /// The id under which the latest rows of `name` came.
    pub(in crate::decoder) fn table_id(&self, name: &TableName) -> Option<u64> {
        self.tables.get(&self.case.table_key(name))?.table_id
    }

    /// A server that has restarted gives its ids out again.
    pub(in crate::decoder) fn forget_ids(&mut self) {
        self.tables.values_mut().for_each(|used| used.table_id = None);
    }

    /// Notes that DDL which was logged at `time` has named a table of the catalog.
    pub(super) fn note_definition(&mut self, name: &TableName, time: u32) {
        self.tables.entry(self.case.table_key(name)).or_default().defined_at = Some(time);
    }

    /// When a statement has defined `name`, if these are its first rows since.
    pub(super) fn take_definition_time(&mut self, name: &TableName) -> Option<u32> {
        self.tables.get_mut(&self.case.table_key(name))?.defined_at.take()
    }

    /// Goes with the tables that a statement has renamed, and forgets those that it has removed from `catalog`.
    pub(super) fn follow(&mut self, applied: &Applied, catalog: &Catalog) {
        for change in &applied.changes {
            if let Change::TableAlter { old, new } = change
                && old.name != new.name
                && let Some(used) = self.remove(&old.name)
            {
                self.tables.insert(self.case.table_key(&new.name), used);
                self.make_due(&new.name);
            }
        }
        for edit in &applied.edits {
            match edit {
                Edit::DropTable(name) if !catalog.has_name(name) => drop(self.remove(name)),
                Edit::DropDatabase { .. } => {
                    self.tables.retain(|name, _| catalog.has_name(name));
                    self.due.retain(|name| catalog.has_name(name));
                }
                Edit::PutTable(table) => self.ask_for_details(table),
                _ => {}
            }
        }
    }

    /// Has a table compared soon if it lacks details that the server may know.
    pub(in crate::decoder) fn ask_for_details(&mut self, table: &Table) {
        if table.lacks_details() {
            self.make_due(&table.name);
        }
    }

    fn remove(&mut self, name: &TableName) -> Option<Use> {
        let key = self.case.table_key(name);
        self.due.remove(&key);
        self.tables.remove(&key)
    }

    pub(super) fn is_any_due(&self) -> bool {
        !self.due.is_empty()
    }

    pub(super) fn make_due(&mut self, name: &TableName) {
        self.due.insert(self.case.table_key(name));
    }

    /// Takes at most `count` of the tables that are due. It begins at `after`, so that each gets its turn.
    pub(super) fn take_due(&mut self, count: usize, after: Option<&TableName>) -> Vec<TableName> {
        let mut later = after.map(|name| self.due.split_off(name)).unwrap_or_default();
        let taken = std::iter::from_fn(|| later.pop_first().or_else(|| self.due.pop_first())).take(count).collect();
        self.due.append(&mut later);
        taken
    }

    /// Notes that a comparison of `name` begins.
    pub(super) fn ask(&mut self, name: &TableName) {
        let key = self.case.table_key(name);
        self.due.remove(&key);
        if let Some(used) = self.tables.get_mut(&key) {
            used.asked_since = used.asked_since.take().or(used.new_since.take());
            used.new_since = None;
        }
    }

    /// Notes that the definition of `name` was right for all rows before the last comparison began.
    pub(super) fn confirm(&mut self, name: &TableName) {
        if let Some(used) = self.tables.get_mut(&self.case.table_key(name)) {
            used.asked_since = None;
            used.is_confirmed = true;
        }
    }

    /// Says which rows of `name` may be wrong, given that its definition was until `now`, and what to do about them.
    /// They are not told of again.
    pub(in crate::decoder) fn take_doubt(&mut self, name: &TableName, now: &Position) -> String {
        let mut unused = Use::default();
        let used = self.tables.get_mut(&self.case.table_key(name)).unwrap_or(&mut unused);
        let since_new = used.new_since.as_mut().map(|since| std::mem::replace(since, now.without_gtids()));
        let since = used.asked_since.take().or(since_new);
        let was_confirmed = std::mem::replace(&mut used.is_confirmed, true);
        let remedy = format!(
            "Values in those may be under the wrong names or labels: load the table again with `rowtide bootstrap`, or \
             mend them with `rowtide verify --repair`, each with --database={:?} --table={:?}. With \
             binlog_row_metadata=FULL on the server, rows carry their own names",
            name.database, name.table
        );
        let now = now.without_gtids();
        let earlier = "any that were delivered between the change and this start";
        match (since, was_confirmed) {
            (Some(since), true) => format!("Its rows from {since} to {now} are in doubt. {remedy}"),
            (Some(since), false) => format!("Its rows from {since} to {now} are in doubt, as are {earlier}. {remedy}"),
            (None, true) => "No row of it has been delivered since the change".to_owned(),
            (None, false) => format!("It has had no rows since this start, so only {earlier} are in doubt. {remedy}"),
        }
    }
}
