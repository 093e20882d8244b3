//! Finds definitions that have drifted from the server's, as after DDL that was not logged, while the stream goes on.
//!
//! Such DDL need not change a table's map, but it does give the table a new id. So a table is compared soon after rows
//! have come under a new id, and all tables are after a start and now and then. A *round* of comparisons runs on a thread
//! of its own, one at a time. The module `first_rows` makes one more comparison before such rows are delivered.
//!
//! **What must hold.** A correction is the server's definition at the very place in the log where it takes effect.
//!
//! **Why it does.** A round begins at the decoder's position, and reads each table that differs while it holds a lock
//! that DDL has to wait for. So the definition has the effect of all DDL before that position, and of none that is not
//! logged before the *end*, which is read afterwards. The decoder makes the correction once it has reached the end, and
//! only if no statement since the round began has named the table. Otherwise the table is compared again.
//!
//! A correction also brings the details that a definition lacks or has wrong, such as foreign keys. No row is in doubt then.
//!
//! **Migrations are left alone.** Reading a table's definition takes a lock for a moment, at which DDL with `NOWAIT` would
//! fail. So rounds wait for a pause in logged DDL, and rows that closely follow their table's own DDL are not compared first.
//!
//! **What a crash leaves.** A correction is an entry of the history, stored with its position. One that is lost is found
//! again after the next start.

mod first_rows;
mod uses;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, TryRecvError};
use std::thread;
use std::time::{Duration, Instant};

use rowtide_binlog::Position;
use rowtide_buffer::Handle;
use rowtide_schema::{Applied, Catalog, Statement, Table, TableKind, TableName};
use tracing::{debug, warn};

use super::routes::Selection;
use crate::error::{Cause, Error, Result};
use crate::lookup::{Comparison, Lookup};
use crate::wording::quoted;
pub(super) use first_rows::FirstRowCheck;
use uses::Uses;

/// The most tables of a round that does not take all.
const ROUND_TABLES: usize = 200;
/// The pause after a round is this many times as long as it took, within these bounds.
const PAUSE_FACTOR: u32 = 20;
const SHORTEST_PAUSE: Duration = Duration::from_secs(1);
const LONGEST_PAUSE: Duration = Duration::from_secs(60);
/// The least pause after a round that has left something open.
const RETRY_PAUSE: Duration = Duration::from_secs(10);
/// DDL that follows other DDL within this time is taken to be of the same migration.
const MIGRATION_PAUSE: Duration = Duration::from_secs(2);
const LONGEST_POSTPONEMENT: Duration = Duration::from_secs(10);
/// How often an idle decoder looks whether only events of no transaction lie before a round's end.
const END_POLL: Duration = Duration::from_millis(100);

pub(super) struct DriftCheck {
    lookup: Arc<dyn Lookup>,
    pub(super) uses: Uses,
    round: Option<Round>,
    /// No round begins before this.
    paused_until: Instant,
    /// When the first and the last DDL since the latest round began were followed.
    migration: Option<(Instant, Instant)>,
    /// The last table of the latest round that did not take all.
    last_taken: Option<TableName>,
    has_warned: bool,
}

struct Round {
    /// The definitions that are compared, by their keys, less those that a statement has named since.
    tables: BTreeMap<TableName, Arc<Table>>,
    /// The keys of the tables that a statement may have renamed since, or whose columns it may have.
    renamed: BTreeSet<TableName>,
    began: Instant,
    is_full: bool,
    answer: Receiver<Result<Comparison>>,
    /// The answer, while it waits for the decoder to reach its end.
    found: Option<Comparison>,
}

/// Where the decoder stands, between two transactions.
pub(super) struct DecoderView<'a> {
    pub(super) position: &'a Position,
    pub(super) has_reached: &'a dyn Fn(&Position) -> bool,
    pub(super) selection: &'a Selection,
    /// Wakes the decoder.
    pub(super) buffer: &'a Handle,
}

impl DriftCheck {
    pub(super) fn new(lookup: Arc<dyn Lookup>, catalog: &Catalog) -> Self {
        let uses = Uses::new(catalog.name_case());
        Self {
            lookup,
            uses,
            round: None,
            paused_until: Instant::now(),
            migration: None,
            last_taken: None,
            has_warned: false,
        }
    }

    /// Whether these rows of `name`, logged at `time`, are the first since DDL has defined it a moment before.
    pub(super) fn take_fresh_definition(&mut self, name: &TableName, time: u32) -> bool {
        let age = self.uses.take_definition_time(name).map(|defined| u64::from(time.abs_diff(defined)));
        age.is_some_and(|seconds| seconds <= MIGRATION_PAUSE.as_secs())
    }

    /// Notes a statement that `catalog` has just followed, and that was logged at `time`.
    pub(super) fn follow(&mut self, statement: &Statement, applied: &Applied, catalog: &Catalog, time: u32) {
        self.uses.follow(applied, catalog);
        let scope = statement.scope();
        // A statement that happens to leave the columns as they were gives the table a new id too.
        for name in scope.tables.iter().filter(|name| catalog.has_name(name)) {
            self.uses.note_definition(name, time);
            let now = Instant::now();
            self.migration.get_or_insert((now, now)).1 = now;
        }
        let Some(round) = &mut self.round else { return };
        let case = catalog.name_case();
        let named: Vec<_> = if scope.everything || !scope.databases.is_empty() {
            round.tables.keys().filter(|name| scope.contains(name, case)).cloned().collect()
        } else {
            scope.tables.iter().chain(statement.altered_table()).map(|name| case.table_key(name)).collect()
        };
        round.renamed.extend(statement.foreign_key_scope().tables.iter().map(|name| case.table_key(name)));
        for name in named {
            if round.tables.remove(&name).is_some() && catalog.has_name(&name) {
                self.uses.make_due(&name);
            }
        }
    }

    /// How long an idle decoder may wait before it has to take the next [`step`](Self::step).
    pub(super) fn max_idle_wait(&self) -> Option<Duration> {
        match &self.round {
            Some(round) => round.found.as_ref().map(|_| END_POLL),
            None => Some(self.next_round()?.saturating_duration_since(Instant::now())),
        }
    }

    /// Begins or ends a round if that is due. Returns the definitions that are to replace the catalog's from here on.
    pub(super) fn step(&mut self, catalog: &Catalog, here: &DecoderView<'_>) -> Vec<Table> {
        let Some(mut round) = self.round.take() else {
            if self.next_round().is_some_and(|time| time <= Instant::now()) {
                self.begin_round(catalog, here);
            }
            return Vec::new();
        };
        if round.found.is_none() {
            match round.answer.try_recv() {
                Ok(Ok(found)) => round.found = Some(self.take_answer(&round, found)),
                Ok(Err(error)) => return self.give_up(round, &error),
                Err(TryRecvError::Disconnected) => return self.give_up(round, &Cause::Crashed("schema-check").into()),
                Err(TryRecvError::Empty) => {}
            }
        }
        match round.found.take_if(|found| found.end.as_ref().is_none_or(here.has_reached)) {
            Some(found) => self.end_round(round, found, catalog),
            None => {
                self.round = Some(round);
                Vec::new()
            }
        }
    }

    fn next_round(&self) -> Option<Instant> {
        let next_full = self.lookup.server_tables()?.next_full_comparison();
        let due = if self.uses.is_any_due() { self.paused_until } else { self.paused_until.max(next_full) };
        let Some((first, last)) = self.migration else { return Some(due) };
        // DDL that never pauses must not put rounds off for good.
        Some(due.max((last + MIGRATION_PAUSE).min(due.max(first) + LONGEST_POSTPONEMENT)))
    }

    #[cold]
    fn begin_round(&mut self, catalog: &Catalog, here: &DecoderView<'_>) {
        let began = Instant::now();
        self.migration = None;
        let is_full = self.lookup.server_tables().is_some_and(|server| server.next_full_comparison() <= began);
        let due = self.uses.take_due(if is_full { usize::MAX } else { ROUND_TABLES }, self.last_taken.as_ref());
        self.last_taken = due.last().cloned();
        let mut tables: Vec<_> = match is_full {
            true => catalog.tables().cloned().collect(),
            false => due.iter().filter_map(|name| catalog.table(&name.database, &name.table)).cloned().collect(),
        };
        // A cascade may pass through a table that is not followed.
        let is_wanted = |table: &Table| here.selection.follows(&table.name) || !is_full && table.lacks_details();
        tables.retain(|table| table.kind != TableKind::Sequence && is_wanted(table));
        tables.iter().for_each(|table| self.uses.ask(&table.name));

        let (sender, answer) = mpsc::channel();
        let by_key = tables.iter().map(|table| (catalog.name_case().table_key(&table.name), Arc::clone(table)));
        let round = Round { tables: by_key.collect(), renamed: BTreeSet::new(), began, is_full, answer, found: None };
        let lookup = Arc::clone(&self.lookup);
        let position = here.position.clone();
        let buffer = here.buffer.clone();
        let selection = here.selection.clone();
        let compare = move || {
            if let Some(server) = lookup.server_tables() {
                if is_full {
                    server.watch_binlog_filters(&|name| selection.follows(name));
                }
                // Nobody listens once the decoder has ended.
                let _ = sender.send(server.compare(&tables, &position, is_full));
            }
            buffer.wake();
        };
        match thread::Builder::new().name("schema-check".to_owned()).spawn(compare) {
            Ok(_) => self.round = Some(round),
            Err(cause) => drop(self.give_up(round, &Cause::Thread(cause).into())),
        }
    }

    /// Sets the pause that follows `round`. The server spaces full rounds by itself, so their time does not count.
    fn take_answer(&mut self, round: &Round, found: Comparison) -> Comparison {
        let took = if round.is_full { Duration::ZERO } else { round.began.elapsed() };
        let shortest = if found.undecided.is_empty() { SHORTEST_PAUSE } else { RETRY_PAUSE };
        self.paused_until = Instant::now() + (took * PAUSE_FACTOR).clamp(shortest, LONGEST_PAUSE);
        found
    }

    #[cold]
    fn give_up(&mut self, round: Round, error: &Error) -> Vec<Table> {
        // The stream itself reports a server that is down.
        if error.is_transient() || error.is_stop_request() || std::mem::replace(&mut self.has_warned, true) {
            debug!("the stored schema cannot be compared with the server's: {error}");
        } else {
            warn!(
                "the stored schema cannot be compared with the server's, so DDL that is not logged may go unnoticed: {error}"
            );
        }
        round.tables.keys().for_each(|name| self.uses.make_due(name));
        self.paused_until = Instant::now() + RETRY_PAUSE;
        Vec::new()
    }

    #[cold]
    fn end_round(&mut self, mut round: Round, found: Comparison, catalog: &Catalog) -> Vec<Table> {
        let case = catalog.name_case();
        let mut corrections = Vec::new();
        for name in &found.undecided {
            round.tables.remove(&case.table_key(name));
            self.uses.make_due(name);
        }
        for shown in found.corrections {
            let Some(compared) = round.tables.remove(&case.table_key(&shown.name)) else { continue };
            let names_old_parent =
                shown.foreign_keys.iter().any(|key| round.renamed.contains(&case.table_key(&key.parent)));
            // A statement on its parent may have changed its foreign keys, or a row may have had it replaced.
            match catalog.table(&shown.name.database, &shown.name.table) {
                Some(present) if Arc::ptr_eq(present, &compared) && !names_old_parent => corrections.push(shown),
                _ => self.uses.make_due(&shown.name),
            }
        }
        round.tables.keys().for_each(|name| self.uses.confirm(name));
        debug!("a comparison has confirmed these tables: {}", quoted(round.tables.keys()));
        corrections
    }
}
