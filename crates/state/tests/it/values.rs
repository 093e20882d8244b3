//! Short ways to write positions, entries and updates.

use std::sync::Arc;

use rowtide_binlog::{GtidSet, Position};
use rowtide_charset::Charset;
use rowtide_schema::{Catalog, Column, DataType, Edit, NameCase, Table, TableName};
use rowtide_state::{Checkpoint, HistoryEntry, PreparedTransaction, State, Update};

pub(crate) const SOURCE: &str = "3e11fa47-71ca-11e1-9e33-c80aa9429562";

pub(crate) fn at(offset: u64) -> Position {
    Position::in_file("binlog.000002", offset)
}

/// The position after the first `count` transactions of [`SOURCE`].
pub(crate) fn after(count: u64, file: &str, offset: u64) -> Position {
    let gtids = Some(GtidSet::parse(&format!("{SOURCE}:1-{count}")).unwrap());
    Position { gtids, ..Position::in_file(file, offset) }
}

pub(crate) fn checkpoint(position: Position) -> Checkpoint {
    Checkpoint::new(position, 1_700_000_000_000)
}

pub(crate) fn update(position: Position, history: impl Into<Vec<HistoryEntry>>) -> Update {
    Update { history: history.into(), ..checkpoint(position).into() }
}

/// An update with one of everything, at offset 200.
pub(crate) fn full_update() -> Update {
    Update { prepared: vec![prepared(1, 100)], ..update(at(200), [snapshot(1, at(100)), create(2, at(200))]) }
}

pub(crate) fn put_table(name: &str, columns: usize) -> Edit {
    let column = |index| Column::new(&format!("{name}_{index}"), DataType::VarChar { charset: Charset::UTF8MB4 });
    let columns = (0..columns).map(column).collect();
    Edit::PutTable(Arc::new(Table::new(TableName::new("shop", name), Charset::UTF8MB4, columns, vec![0])))
}

pub(crate) fn snapshot(id: u64, position: Position) -> HistoryEntry {
    let reset = Edit::Reset { name_case: NameCase::Sensitive };
    let shop = Edit::PutDatabase { name: "shop".into(), charset: Charset::UTF8MB4, collation: None };
    HistoryEntry { id, position, edits: vec![reset, shop, put_table(&format!("t{id}"), 2)] }
}

pub(crate) fn create(id: u64, position: Position) -> HistoryEntry {
    HistoryEntry { id, position, edits: vec![put_table(&format!("t{id}"), 2)] }
}

/// A transaction whose bytes cannot be compressed.
pub(crate) fn prepared(number: u64, length: usize) -> PreparedTransaction {
    let mut bytes = vec![0; length];
    fastrand::Rng::with_seed(number).fill(&mut bytes);
    PreparedTransaction { key: format!("{number:016x}"), bytes: bytes.into() }
}

/// What `catalog_at` gives when exactly `entries` are in force.
pub(crate) fn replayed(entries: &[HistoryEntry]) -> Option<(u64, Catalog)> {
    let mut catalog = Catalog::new(NameCase::Sensitive);
    entries.iter().flat_map(|entry| &entry.edits).for_each(|edit| catalog.replay(edit));
    Some((entries.last()?.id, catalog))
}

#[track_caller]
pub(crate) fn id_at(state: &mut State, position: &Position) -> Option<u64> {
    state.catalog_at(position).unwrap().map(|(id, _)| id)
}

/// Asserts that the state is what `update` makes of an empty one.
#[track_caller]
pub(crate) fn assert_holds(state: &mut State, update: &Update) {
    let stored = state.stored().unwrap();
    assert_eq!(stored.checkpoint.as_ref(), Some(&update.checkpoint));
    assert_eq!(stored.followed_to.as_ref(), Some(&update.checkpoint.position));
    assert!(state.catalog_at(&update.checkpoint.position).unwrap() == replayed(&update.history), "another catalog");
    assert!(state.prepared().unwrap() == update.prepared, "other prepared transactions");
}
