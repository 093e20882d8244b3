//! What becomes of each table's rows. It is decided once per table map, at its first row.

use std::mem;
use std::sync::Arc;

use foldhash::HashMap;
use rowtide_binlog::{Position, RowBuffer, ServerVersion, TableMap};
use rowtide_change::{Encoder, Filter, KeyColumns, OutboxRules, Routing, TableFilter, TopicCollision, ValueRules};
use rowtide_formats::OutputOptions;
use rowtide_monitor::{Metrics, TableLabel};
use rowtide_schema::{Catalog, Change, Layout, NameCase, Table, TableKind, TableName};
use rowtide_state::stored_client_id;

use super::definitions::{Definitions, Wanted};
use super::query_guard::QueryGuard;
use super::topics::Topics;
use super::transaction::ReloadPolicy;
use super::writer::Plans;
use super::{Failure, invalid};
use crate::Config;
use crate::error::Fault;
use crate::heartbeats::Heartbeats;
use crate::selection::{is_private, is_request_table, is_state_table};

/// The most table maps that are kept from one transaction to the next. A server gives a table a new id whenever it
/// opens it again.
const MAX_MAPS: usize = 4096;
/// The most columns of their plans, each of which takes some 300 bytes.
const MAX_COLUMNS: usize = 100_000;

pub(super) enum Route<E: Encoder> {
    Skip,
    Heartbeats(Heartbeats),
    Deliver(Box<Delivery<E>>),
}

pub(super) struct Delivery<E: Encoder> {
    pub(super) layout: Layout,
    pub(super) plans: Plans<E>,
    pub(super) rows: RowBuffer,
    pub(super) purpose: Purpose,
    pub(super) label: TableLabel,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Purpose {
    Data,
    /// The state of an instance that keeps it in another database.
    ForeignState,
    /// Our own `bootstrap` table. As in Maxwell, no script sees its inserts.
    BootstrapRequests,
}

/// Which tables are followed.
#[derive(Clone)]
pub(super) struct Selection {
    filter: Arc<Filter>,
    state_database: String,
    name_case: NameCase,
    outbox: Option<Arc<OutboxRules>>,
    ignores_shadows: bool,
    pub(super) reloads: ReloadPolicy,
}

impl Selection {
    /// Whether a DDL message is sent for `change`.
    pub(super) fn announces(&self, change: &Change) -> bool {
        let name = change.name();
        !self.is_private(&name) && !self.is_ignored_shadow(&name) && self.filter.includes_change(change)
    }

    pub(super) fn is_ignored_shadow(&self, name: &TableName) -> bool {
        self.ignores_shadows && name.is_shadow()
    }

    pub(super) fn is_private(&self, name: &TableName) -> bool {
        is_private(name, &self.state_database, self.name_case)
    }

    pub(super) fn filter(&self) -> &Arc<Filter> {
        &self.filter
    }

    fn is_state_database(&self, database: &str) -> bool {
        self.name_case.same(database, &self.state_database)
    }

    /// Whether any row of the table can be delivered.
    pub(super) fn follows(&self, name: &TableName) -> bool {
        !matches!(self.rows_of(name), TableFilter::Exclude)
    }

    /// Whether consumers can keep a copy of the table, and so have to learn of all that becomes of its rows.
    pub(super) fn is_copied(&self, name: &TableName) -> bool {
        self.follows(name) && !self.outbox.as_ref().is_some_and(|rules| rules.tables.contains(name))
    }

    pub(super) fn rows_of(&self, name: &TableName) -> TableFilter {
        if self.is_private(name) || self.is_ignored_shadow(name) {
            return TableFilter::Exclude;
        }
        self.filter.for_table(&name.database, &name.table)
    }
}

pub(super) struct Routes<E: Encoder> {
    maps: HashMap<u64, Mapped<E>>,
    /// How many columns all plans have that were made since `maps` was empty.
    columns: usize,
    /// The generation of the definitions when the last transaction began.
    generation: u64,
    builder: RouteBuilder,
    topics: Topics,
    query_guard: Option<Box<QueryGuard>>,
}

struct Mapped<E: Encoder> {
    definition: Box<[u8]>,
    route: Route<E>,
    /// The generation of the definitions which `route` was made from; `None` until it has been made.
    generation: Option<u64>,
}

/// What it takes to make a route.
pub(super) struct RouteContext<'a, E, F> {
    /// It is told the statement of the rows.
    pub(super) encoder: &'a mut E,
    pub(super) definitions: &'a mut Definitions,
    pub(super) version: ServerVersion,
    /// Gives the end of the transaction, which is too costly to work out for every event.
    pub(super) end: F,
    /// See [`Wanted::known_wrong`].
    pub(super) known_wrong: Option<String>,
}

impl<E: Encoder> Routes<E> {
    pub(super) fn new(
        config: &Config,
        options: &OutputOptions,
        filter: Arc<Filter>,
        metrics: Arc<Metrics>,
        name_case: NameCase,
    ) -> Self {
        let state_database = config.schema_database.clone();
        let query_guard = QueryGuard::new(options, &filter);
        let builder = RouteBuilder {
            selection: Selection {
                filter,
                state_database,
                name_case,
                ignores_shadows: options.ignore_shadow_tables,
                reloads: ReloadPolicy::of(config),
                outbox: options.outbox.clone(),
            },
            options: options.clone(),
            client_id: stored_client_id(&config.client_id),
            metrics,
        };
        Self { maps: HashMap::default(), columns: 0, generation: 0, builder, topics: Topics::default(), query_guard }
    }

    pub(super) fn selection(&self) -> &Selection {
        &self.builder.selection
    }

    pub(super) fn options(&self) -> &OutputOptions {
        &self.builder.options
    }

    /// Refuses the tables in `catalog` if their topics collide.
    pub(super) fn check_topics(&mut self, catalog: &Catalog) -> Result<(), TopicCollision> {
        let RouteBuilder { selection, options, .. } = &self.builder;
        self.topics.take_all(options, catalog, |name| selection.is_copied(name))
    }

    /// Refuses the table `name`, which DDL has brought, if its topic or its name in messages is another's.
    pub(super) fn admit(&mut self, name: &TableName, catalog: &Catalog) -> Result<(), Failure> {
        self.builder.require_own_name(name, catalog)?;
        let RouteBuilder { selection, options, .. } = &self.builder;
        Ok(self.topics.admit(name, options, catalog, |name| selection.is_copied(name)).map_err(invalid)?)
    }

    /// To be called between transactions. Routes that were made under another filter are dropped.
    pub(super) fn use_filter(&mut self, filter: Arc<Filter>) {
        if !Arc::ptr_eq(&filter, &self.builder.selection.filter) {
            self.query_guard = QueryGuard::new(&self.builder.options, &filter);
            self.builder.selection.filter = filter;
            self.clear();
        }
    }

    /// To be called between transactions, each of which maps its tables anew. No route outlasts a change of `definitions`,
    /// so those of tables that are gone take no memory.
    #[inline]
    pub(super) fn trim(&mut self, definitions: &Definitions) {
        let is_stale = mem::replace(&mut self.generation, definitions.generation()) != definitions.generation();
        if is_stale || self.maps.len() > MAX_MAPS || self.columns > MAX_COLUMNS {
            self.clear();
        }
        if let Some(guard) = &mut self.query_guard {
            guard.begin_transaction();
        }
    }

    #[cold]
    fn clear(&mut self) {
        self.maps.clear();
        self.columns = 0;
        if let Some(guard) = &mut self.query_guard {
            guard.forget_tables();
        }
    }

    #[inline]
    pub(super) fn note_query(&mut self, text: &[u8]) {
        if let Some(guard) = &mut self.query_guard {
            guard.note_query(text);
        }
    }

    /// Tells `encoder` the statement at hand, for rows that have no route.
    #[inline]
    pub(super) fn tell_query(&mut self, encoder: &mut E, catalog: &Catalog) {
        if let Some(guard) = &mut self.query_guard {
            guard.check(catalog, &self.builder.selection);
            guard.take_news().into_iter().for_each(|query| encoder.set_query(query));
        }
    }

    #[inline]
    pub(super) fn is_empty(&self) -> bool {
        self.maps.is_empty()
    }

    /// Says whether the map is new.
    #[inline]
    pub(super) fn note(&mut self, map: &TableMap<'_>) -> bool {
        if let Some(guard) = &mut self.query_guard {
            guard.note(map);
        }
        let is_new = self.maps.get(&map.table_id).is_none_or(|known| *known.definition != *map.definition);
        if is_new {
            self.maps.insert(
                map.table_id,
                Mapped { definition: map.definition.into(), route: Route::Skip, generation: None },
            );
        }
        is_new
    }

    /// The route of the table that was mapped to `table_id`, if one was.
    #[inline]
    pub(super) fn route(
        &mut self,
        table_id: u64,
        context: RouteContext<'_, E, impl FnOnce() -> Position>,
    ) -> Result<Option<&mut Route<E>>, Failure> {
        let Some(mapped) = self.maps.get_mut(&table_id) else { return Ok(None) };
        let RouteContext { encoder, definitions, version, end, known_wrong } = context;
        if mapped.generation != Some(definitions.generation()) || known_wrong.is_some() {
            let map = TableMap::from_definition(table_id, &mapped.definition)?;
            mapped.route = self.builder.make(&map, &*encoder, definitions, version, &end(), known_wrong)?;
            mapped.generation = Some(definitions.generation());
            if let Route::Deliver(delivery) = &mapped.route {
                self.columns += delivery.layout.types.len();
                // A new filter may have brought the table.
                let RouteBuilder { selection, options, .. } = &self.builder;
                let name = &delivery.plans.table.table().name;
                let admitted =
                    self.topics.admit(name, options, definitions.catalog(), |name| selection.is_copied(name));
                admitted.map_err(invalid)?;
            }
        }
        if let Some(guard) = &mut self.query_guard {
            guard.check(definitions.catalog(), &self.builder.selection);
            // One statement may make requests of several clients.
            if matches!(&mapped.route, Route::Deliver(delivery) if delivery.purpose == Purpose::BootstrapRequests) {
                guard.withhold();
            }
            guard.take_news().into_iter().for_each(|query| encoder.set_query(query));
        }
        Ok(Some(&mut mapped.route))
    }
}

struct RouteBuilder {
    selection: Selection,
    options: OutputOptions,
    client_id: String,
    metrics: Arc<Metrics>,
}

impl RouteBuilder {
    #[cold]
    fn make<E: Encoder>(
        &self,
        map: &TableMap<'_>,
        encoder: &E,
        definitions: &mut Definitions,
        version: ServerVersion,
        end: &Position,
        known_wrong: Option<String>,
    ) -> Result<Route<E>, Failure> {
        let name = &name_of(map);
        if self.selection.is_state_database(&name.database) {
            // Our own tables are never worth a stop.
            let known = |mapped| definitions.known(&Wanted { name, mapped: &mapped, version, end, known_wrong }).ok();
            let route = map
                .describe(version)
                .ok()
                .and_then(known)
                .and_then(|(table, layout)| self.own_table(encoder, &table, &layout, definitions.catalog()));
            return Ok(route.unwrap_or(Route::Skip));
        }
        let rules = match self.selection.rows_of(name) {
            TableFilter::Exclude => return Ok(Route::Skip),
            TableFilter::Include => None,
            TableFilter::ByValue(rules) => Some(rules),
        };
        let mapped = &map.describe(version).map_err(|error| Fault::TableMap { table: name.to_string(), error })?;
        let (table, layout) = definitions.resolve(&Wanted { name, mapped, version, end, known_wrong })?;
        self.require_own_name(&table.name, definitions.catalog())?;
        let purpose = if is_state_table(&table) { Purpose::ForeignState } else { Purpose::Data };
        Ok(if table.kind == TableKind::Sequence || is_request_table(&table) {
            Route::Skip
        } else {
            self.deliver(encoder, &table, &layout, rules.as_ref(), purpose, definitions.catalog())
        })
    }

    /// Stops at a table whose name in messages is that of another, as one has been created or let in since the start.
    fn require_own_name(&self, name: &TableName, catalog: &Catalog) -> Result<(), Fault> {
        let routing = &self.options.routing;
        let is_followed =
            |name: &TableName| catalog.table(&name.database, &name.table).is_some() && self.selection.follows(name);
        if !routing.has_rules() || !is_followed(name) {
            return Ok(());
        }
        routing.renames.check_table(name, is_followed).map_err(Fault::Rename)
    }

    fn own_table<E: Encoder>(
        &self,
        encoder: &E,
        table: &Arc<Table>,
        layout: &Layout,
        catalog: &Catalog,
    ) -> Option<Route<E>> {
        match table.name.table.as_str() {
            "bootstrap" => {
                let own = self.selection.filter.for_table(&table.name.database, &table.name.table);
                let own = own.requiring("client_id", &self.client_id);
                Some(self.deliver(encoder, table, layout, Some(&own), Purpose::BootstrapRequests, catalog))
            }
            "heartbeats" => Heartbeats::new(table, layout, &self.client_id).map(Route::Heartbeats),
            _ => None,
        }
    }

    fn deliver<E: Encoder>(
        &self,
        encoder: &E,
        table: &Arc<Table>,
        layout: &Layout,
        rules: Option<&ValueRules>,
        purpose: Purpose,
        catalog: &Catalog,
    ) -> Route<E> {
        let mut plan = self.options.table_plan(table, layout, rules, catalog);
        if purpose == Purpose::BootstrapRequests {
            plan.forbid_editing();
            plan.route_by(&Routing { key_columns: KeyColumns::default(), ..self.options.routing.clone() });
            // A condition may quote values of a table, row or column that is excluded.
            if !self.selection.filter.is_empty() || !self.options.column_rules.is_empty() {
                plan.exclude("where_clause");
            }
        }
        Route::Deliver(Box::new(Delivery {
            layout: layout.clone(),
            plans: Plans { encoding: encoder.plan(&plan), table: plan },
            rows: RowBuffer::new(&layout.types),
            purpose,
            label: self.metrics.label(&table.name.database, &table.name.table),
        }))
    }
}

pub(super) fn name_of(map: &TableMap<'_>) -> TableName {
    TableName::new(String::from_utf8_lossy(map.database), String::from_utf8_lossy(map.table))
}
