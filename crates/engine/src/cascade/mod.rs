//! What it takes to work out the rows that foreign keys change, where the server does not log them.
//!
//! ```text
//! catalog ─► graph ─► shape ─► indexes ─► entries ─► store ─► tree and journal
//! ```
//!
//! The [`Graph`] has the tables that cascades pass through. For each child table, an *index* leads from the values of its
//! foreign keys to a *record* of each row: the few columns that its messages are addressed by, and that its own children
//! refer to. The module `decoder::cascades` keeps the indexes up, and argues why its messages are right.

mod collation;
mod entries;
mod graph;
mod indexes;
mod owed;
pub(crate) mod record;
mod seal;
mod shape;
mod store;

use std::collections::BTreeSet;
use std::sync::Arc;

use rowtide_change::TableFilter;
use rowtide_mysql::{ConnectOptions, ServerInfo};
use rowtide_schema::{Catalog, TableName};
use rowtide_sinks::NoteStore;
use uuid::Uuid;

pub(crate) use entries::{Entries, Found, Lapse};
pub(crate) use graph::{Graph, Link, Node, Surroundings};
pub(crate) use indexes::{Indexes, State};
pub(crate) use owed::Owed;
pub(crate) use shape::{Field, Shape};
pub(crate) use store::{Point, SharedStore, Slice};

use crate::Config;
use crate::config::options::CascadeMode;

/// What a stream that follows a server has for its cascades. A replay of files has none of it.
#[derive(Clone)]
pub(crate) struct Resources {
    /// `None` if the stream keeps no index.
    pub(crate) store: Option<Arc<SharedStore>>,
    /// The server, which is asked how its collations compare text.
    pub(crate) server: ConnectOptions,
    /// Whether that server logs the rows of cascades itself.
    pub(crate) are_logged: bool,
    /// Has the key that hidden values are encrypted under.
    pub(crate) notes: Arc<dyn NoteStore>,
}

impl Resources {
    /// For the stream with this id and epoch, which follows `server`. Its indexes lie beside its segments.
    pub(crate) fn new(
        config: &Config,
        server: &ServerInfo,
        (id, epoch): (Uuid, u64),
        notes: Arc<dyn NoteStore>,
    ) -> Self {
        let folder = config.buffer.directory.join(id.to_string()).join("cascades");
        let store = match config.cascades.mode {
            // It shares the real stream's id, and must leave that stream's indexes alone.
            _ if config.replay => None,
            CascadeMode::Rows => Some(SharedStore::new(folder, epoch)),
            CascadeMode::Messages | CascadeMode::Off => {
                SharedStore::remove(&folder);
                None
            }
        };
        Self { store, server: config.replication.clone(), are_logged: server.logs_cascades, notes }
    }
}

/// The tables of `catalog` that would need an index under `config` and can have none, each with the reason.
pub fn index_obstacles(config: &Config, catalog: &Catalog) -> Vec<(TableName, &'static str)> {
    let copied: BTreeSet<_> = config.copied_tables(catalog).map(|table| &table.name).collect();
    let filter = &|name: &TableName| match copied.contains(name) {
        true => config.filter.for_table(&name.database, &name.table),
        false => TableFilter::Exclude,
    };
    let around = Surroundings { catalog, options: &config.output_on(catalog), filter, pinned: &BTreeSet::new() };
    let mut graph = Graph::default();
    let names = graph.update(Graph::children_in(catalog), &around);
    let nodes = names.iter().filter_map(|name| graph.node(name)).filter(|node| node.needs_index);
    nodes.filter_map(|node| Some((node.table.name.clone(), *node.shape.as_ref().err()?))).collect()
}
