//! Works out the rows that foreign keys change, where the server does not log them.
//!
//! **What must hold.** For each row of a followed table that a cascade deletes or changes, a consumer gets that row's own
//! message, or else a message that covers it. A derived `delete` is never of a row that still exists under that key.
//!
//! **Why it does.** InnoDB carries a cascade out when it changes the parent's row, and the log has those rows in that order.
//! A complete index has exactly the child rows of the decoder's position: it takes in each logged row (`logged`), and each
//! derived one (`derived`), whether or not their messages are sent. So the entries under the parent's old value are the rows
//! that the server has found. An index is complete from the birth of its table, or once a load has filled it (`tasks`).
//!
//! - A **deleted** child is sent in the parent's transaction, with the columns that its address is made of.
//! - A **changed** child is *owed*: it is read again between two watermarks, and sent whole. If its address has changed, the
//!   old one is deleted at once, before another row can take it.
//! - Where an index is not complete, a **message** names the foreign key's values (`untold`). The rows below those are not
//!   known either. Their indexes are emptied, or marked stale where an entry that outlives its row can do no harm.
//!
//! **What a crash leaves.** The indexes and the owed rows go back to the checkpoint, as `cascade::store` explains. The
//! checkpoint itself names the tables that owe rows, so that those are loaded again if the store is lost.

mod checks;
mod definitions;
mod derived;
mod logged;
mod tasks;
mod untold;

use std::borrow::Cow;
use std::collections::{BTreeSet, HashSet};
use std::sync::Arc;
use std::time::{Duration, Instant};

use foldhash::HashMap;
use rowtide_binlog::Position;
use rowtide_change::Encoder;
use rowtide_formats::OutputOptions;
use rowtide_monitor::{Metrics, TableLabel};
use rowtide_schema::{Catalog, NameCase, TableName};

pub(super) use derived::Pass;

use super::Outbox;
use super::definitions::Definitions;
use super::routes::Selection;
use super::writer::Plans;
use crate::cascade::{Graph, Indexes, Node, Point, Resources};
use crate::config::options::{CascadeMode, CascadeOptions};
use logged::Mapped;
use tasks::Schedule;
use untold::Step;

/// How often an idle decoder looks for work that has had to wait.
const IDLE_CHECK: Duration = Duration::from_millis(50);
const FIGURES_INTERVAL: Duration = Duration::from_millis(200);

pub(super) struct Cascades<E: Encoder> {
    mode: CascadeMode,
    /// Whether the server is taken to log them, so that no index is kept. The first event that says otherwise ends that.
    are_logged: bool,
    graph: Graph,
    indexes: Indexes,
    selection: Selection,
    options: OutputOptions,
    name_case: NameCase,
    /// That of the definitions which the graph has.
    generation: u64,
    /// Counts the graph's updates.
    revision: u64,
    /// The tables that have had no row since they were created.
    empty: HashSet<TableName>,
    /// The table maps of the tables that matter.
    maps: HashMap<u64, Mapped>,
    outputs: HashMap<TableName, Output<E>>,
    /// The messages without values that have to follow the event at hand.
    unnamed: Vec<Step>,
    /// The tables of whose messages the log has told.
    warned: HashSet<TableName>,
    schedule: Schedule,
    metrics: Arc<Metrics>,
    /// The rows and the messages that the metrics have yet to be given, and when they were last given any figure.
    rows: u64,
    messages: u64,
    reported: Option<Instant>,
}

/// How to write a table's derived rows.
struct Output<E: Encoder> {
    plans: Plans<E>,
    label: TableLabel,
}

/// What a decoder's cascades begin with.
pub(super) struct CascadeSetup<'a> {
    pub(super) config: &'a CascadeOptions,
    pub(super) resources: Option<&'a Resources>,
    pub(super) position: &'a Position,
    /// That of the progress of loads there.
    pub(super) revision: u64,
    /// The tables that owe rows there.
    pub(super) owing: BTreeSet<TableName>,
}

impl<E: Encoder> Cascades<E> {
    pub(super) fn new(
        CascadeSetup { config, resources, position, revision, owing }: CascadeSetup<'_>,
        definitions: &Definitions,
        selection: &Selection,
        options: &OutputOptions,
        metrics: Arc<Metrics>,
    ) -> Self {
        let catalog = definitions.catalog();
        let mut cascades = Self {
            mode: config.mode,
            are_logged: resources.is_some_and(|it| it.are_logged),
            graph: Graph::default(),
            indexes: Indexes::new(resources, config.index_bytes, owing),
            selection: selection.clone(),
            options: options.clone(),
            name_case: catalog.name_case(),
            generation: definitions.generation(),
            revision: 0,
            empty: HashSet::new(),
            maps: HashMap::default(),
            outputs: HashMap::default(),
            unnamed: Vec::new(),
            warned: HashSet::new(),
            schedule: Schedule::default(),
            metrics,
            rows: 0,
            messages: 0,
            reported: None,
        };
        cascades.resume(Point { position, revision }, catalog);
        cascades
    }

    /// Whether anything is to be done between transactions.
    #[inline]
    pub(super) fn is_active(&self) -> bool {
        !self.graph.is_empty() || self.indexes.is_open() || !self.indexes.lost.is_empty()
    }

    pub(super) fn has_indexes(&self) -> bool {
        self.indexes.is_open()
    }

    #[inline]
    pub(super) fn has_unnamed(&self) -> bool {
        !self.unnamed.is_empty()
    }

    /// Whether the rows of `table` matter, even if it is not followed.
    pub(super) fn concerns(&self, table: &TableName) -> bool {
        !self.are_logged && self.graph.concerns(&self.name_case.table_key(table))
    }

    /// A followed table that a change of `table` can reach through foreign keys.
    pub(super) fn followed_descendant(&self, table: &TableName) -> Option<&TableName> {
        let names = self.graph.with_descendants([self.name_case.table_key(table)].into());
        names.iter().filter_map(|name| self.graph.node(name)).find(|it| it.is_followed()).map(|it| &it.table.name)
    }

    /// The tables whose changes can reach `table` unlogged, with itself.
    pub(super) fn ancestors(&self, table: &TableName, catalog: &Catalog) -> BTreeSet<TableName> {
        self.graph.with_ancestors([self.name_case.table_key(table)].into(), catalog)
    }

    /// The tables that owe rows, and those that have to be loaded because nothing tells any more which rows they owe.
    /// Unless the caller `may_load` them now, the latter count among the former.
    #[inline]
    pub(super) fn take_debts(&mut self, may_load: bool) -> (Cow<'_, BTreeSet<TableName>>, Vec<TableName>) {
        let Indexes { owing, lost, .. } = &mut self.indexes;
        if may_load || lost.is_empty() {
            (Cow::Borrowed(owing), std::mem::take(lost))
        } else {
            (Cow::Owned(owing.iter().chain(&*lost).cloned().collect()), Vec::new())
        }
    }

    /// Has the batch at hand carry the state of the indexes. To be called only between transactions.
    #[inline]
    pub(super) fn mark(&self, outbox: &mut Outbox) {
        outbox.note_index(self.indexes.count());
    }

    /// Does a little of the work that no event brings on, and says whether more of it is due at once.
    pub(super) fn maintain(&mut self, catalog: &Catalog) -> bool {
        if self.indexes.take_retry() {
            self.update(self.graph.names(), catalog);
        }
        if self.reported.is_none_or(|at| at.elapsed() >= FIGURES_INTERVAL) {
            self.report();
        }
        self.indexes.sweep()
    }

    /// How long an idle decoder may wait before it has to call [`maintain`](Self::maintain).
    pub(super) fn max_idle_wait(&self) -> Option<Duration> {
        let has_news = self.reported.is_none() || self.rows + self.messages > 0;
        (self.is_active() && (self.indexes.has_work() || has_news)).then_some(IDLE_CHECK)
    }

    fn report(&mut self) {
        self.indexes.check_limit();
        self.metrics.note_cascades(self.indexes.figures(), self.rows, self.messages);
        self.rows = 0;
        self.messages = 0;
        self.reported = Some(Instant::now());
    }

    fn output(&mut self, node: &Node, encoder: &E, catalog: &Catalog) -> &mut Output<E> {
        let Self { outputs, options, metrics, .. } = self;
        outputs.entry(node.name.clone()).or_insert_with(|| {
            let plan = options.table_plan(&node.table, &node.layout, node.filter.value_rules(), catalog);
            let TableName { database, table } = &node.table.name;
            Output {
                plans: Plans { encoding: encoder.plan(&plan), table: plan },
                label: metrics.label(database, table),
            }
        })
    }
}
