//! Rows that DDL has removed, brought or changed without logging them: which truncations are sent, and what is loaded.
//!
//! What must hold: a consumer that applies the truncations, and then the loads, has the tables. So where the rows that are
//! gone cannot be named, the whole table is truncated and loaded again. That is done only if the load can be served, since
//! it would otherwise cost the consumer rows that are right. A load that cannot be served is reported instead.

use std::collections::BTreeSet;

use rowtide_formats::OutputOptions;
use rowtide_schema::{Applied, Bounds, Catalog, Change, Refill, Reload, ReloadCause, TableName, Truncation};
use tracing::{info, warn};

use crate::Config;
use crate::bootstrap::is_served;

/// What the configuration allows.
#[derive(Clone, Copy)]
pub(in crate::decoder) struct ReloadPolicy {
    can_load: bool,
    on_alter: bool,
    truncates_on_drop: bool,
}

/// What a statement calls for.
#[derive(Default)]
pub(super) struct Consequences {
    pub(super) truncations: Vec<Truncation>,
    /// Each table whose copy is wrong, with the bounds of the rows that it lacks. It is loaded if that can be done.
    pub(super) loads: Vec<(TableName, Option<Bounds>)>,
}

impl ReloadPolicy {
    pub(in crate::decoder) fn of(config: &Config) -> Self {
        let options = &config.bootstrap;
        Self { can_load: is_served(config), on_alter: options.on_alter, truncates_on_drop: options.truncates_on_drop }
    }

    pub(super) fn can_load(self) -> bool {
        self.can_load
    }

    /// For a stream that `follows` some tables. `applied` lacks the bounds by columns that consumers do not get.
    pub(super) fn consequences(
        self,
        applied: &Applied,
        catalog: &Catalog,
        options: &OutputOptions,
        follows: impl Fn(&TableName) -> bool,
    ) -> Consequences {
        let mut outcome = Consequences::default();
        let mut unsure = Vec::new();
        for gone in applied.truncated.iter().filter(|gone| follows(&gone.table)) {
            unsure.extend((gone.bounds.is_none() && !gone.partitions.is_empty()).then_some(&gone.table));
            outcome.truncations.push(gone.clone());
        }
        if self.truncates_on_drop {
            let free: BTreeSet<_> =
                applied.vacated.iter().filter(|name| follows(name) && !catalog.has_name(name)).collect();
            outcome.truncations.extend(free.into_iter().cloned().map(Truncation::whole));
        }
        for Reload { table, cause } in applied.reloads.iter().filter(|reload| follows(&reload.table)) {
            match cause {
                // Consumers empty their copy of a table without a key when its load starts.
                ReloadCause::Arrived(Some(_)) if is_keyless(table, catalog) => {
                    unsure.push(table);
                    outcome.load(table, None);
                }
                ReloadCause::Arrived(bounds) => outcome.load(table, bounds.clone()),
                ReloadCause::Renamed(origin) if self.truncates_on_drop || !follows(origin) => {
                    outcome.empty(table);
                    outcome.load(table, None);
                }
                ReloadCause::Renamed(origin) if !options.ddl && !origin.is_shadow() => warn!(
                    "table {:?} is now {:?}, and its rows have been delivered under the old name. A consumer that needs \
                     them under the new one has to get them from `rowtide bootstrap`. With `truncate_on_drop`, they are \
                     sent unasked",
                    origin.to_string(),
                    table.to_string()
                ),
                ReloadCause::RowsLost => unsure.push(table),
                ReloadCause::ValuesChanged { in_key } if self.on_alter => {
                    unsure.extend(in_key.then_some(table));
                    outcome.load(table, None);
                }
                ReloadCause::Renamed(_) | ReloadCause::ValuesChanged { .. } => {}
            }
        }
        for change in &applied.with_swaps_as_alters(|_| true).changes {
            if let Change::TableAlter { old, new } = change
                && old.name == new.name
                && follows(&new.name)
                && options.abandons_keys(old, new)
            {
                let table = new.name.to_string();
                info!(
                    "the messages of {table:?} have another key now, and compaction would keep its rows under the old"
                );
                unsure.extend(catalog.table(&new.name.database, &new.name.table).map(|table| &table.name));
            }
        }
        // A load takes no row out of a copy, so it is of no use for these without the truncation.
        for table in unsure.into_iter().filter(|_| options.truncate) {
            if self.can_load {
                outcome.empty(table);
            }
            outcome.load(table, None);
        }
        for truncation in &mut outcome.truncations {
            let lacks_rows = outcome.loads.iter().any(|(table, _)| *table == truncation.table);
            truncation.refill = lacks_rows.then_some(if self.can_load { Refill::Follows } else { Refill::Needed });
        }
        outcome
    }
}

impl Consequences {
    fn empty(&mut self, table: &TableName) {
        self.truncations.retain(|truncation| truncation.table != *table);
        self.truncations.push(Truncation::whole(table.clone()));
    }

    /// Two loads of one table become one of all its rows.
    fn load(&mut self, table: &TableName, bounds: Option<Bounds>) {
        match self.loads.iter_mut().find(|(other, _)| other == table) {
            Some((_, earlier)) => *earlier = None,
            None => self.loads.push((table.clone(), bounds)),
        }
    }
}

fn is_keyless(name: &TableName, catalog: &Catalog) -> bool {
    catalog.table(&name.database, &name.table).is_none_or(|table| table.primary_key.is_empty())
}
