use rowtide_binlog::Flavor;

use super::*;
use crate::{TableName, UniqueKey};

const MYSQL: ServerVersion = ServerVersion { flavor: Flavor::MySql, number: 80402 };
const MARIADB: ServerVersion = ServerVersion { flavor: Flavor::MariaDb, number: 101106 };
const INT: ColumnType = ColumnType::Int { bytes: 4 };
const BIGINT: ColumnType = ColumnType::Int { bytes: 8 };
const VARCHAR: ColumnType = ColumnType::VarChar { max_bytes: 9, compressed: false };
const PERIOD: ColumnType = ColumnType::Temporal { kind: TemporalKind::Timestamp, fraction: 6, legacy: false };
const LATIN1: u32 = 8;

fn table() -> Table {
    let id = Column::new("id", DataType::Int { size: IntSize::Normal, unsigned: false });
    let name = Column::new("name", DataType::VarChar { charset: Charset::LATIN1 });
    Table::new(TableName::new("d", "t"), Charset::LATIN1, vec![id, name], vec![0])
}

fn map(types: &[ColumnType]) -> MappedTable {
    let bare = |&stored| MappedColumn {
        stored,
        name: None,
        unsigned: None,
        collation: None,
        labels: None,
        geometry_type: None,
    };
    MappedTable { table_id: 1, columns: types.iter().map(bare).collect(), key: vec![0] }
}

fn full_map(columns: &[(&str, ColumnType)]) -> MappedTable {
    let mut mapped = map(&columns.iter().map(|column| column.1).collect::<Vec<_>>());
    for (column, (name, _)) in mapped.columns.iter_mut().zip(columns) {
        (column.name, column.unsigned, column.collation) = (Some(name.to_string()), Some(false), Some(LATIN1));
    }
    mapped
}

#[test]
fn each_thing_that_a_map_says_is_compared() {
    let difference = |change: fn(&mut [MappedColumn])| {
        let mut mapped = full_map(&[("id", INT), ("name", VARCHAR)]);
        change(&mut mapped.columns);
        match table().fit(&mapped, MYSQL) {
            Err(Mismatch::Column { what, .. }) => what,
            other => panic!("{other:?}"),
        }
    };
    assert_eq!(difference(|columns| columns[0].stored = BIGINT), "type");
    assert_eq!(difference(|columns| columns[0].unsigned = Some(true)), "sign");
    assert_eq!(difference(|columns| columns[1].name = Some("city".into())), "name");
    assert_eq!(difference(|columns| columns[1].collation = Some(255)), "character set");
    assert_eq!(table().fit(&map(&[INT]), MYSQL), Err(Mismatch::Count { logged: 1, defined: 2 }));
}

#[test]
fn a_trailing_bigint_is_a_hash_only_where_mariadb_may_have_made_one() {
    let (mut hashed, mapped) = (table(), map(&[INT, VARCHAR, BIGINT]));
    hashed.unique_keys.push(UniqueKey { name: None, columns: vec![1], using_hash: true, ..UniqueKey::default() });
    assert!(hashed.fit(&mapped, MARIADB).is_ok());
    assert!(hashed.fit(&mapped, MYSQL).is_err() && table().fit(&mapped, MARIADB).is_err());
    assert!(hashed.fit(&map(&[INT, VARCHAR, BIGINT, BIGINT]), MARIADB).is_err());
}

#[test]
fn old_temporal_columns_take_their_fraction_from_the_definition() {
    let old = |fraction| ColumnType::Temporal { kind: TemporalKind::Time, fraction, legacy: true };
    let mut table = table();
    table.columns[1].data_type = DataType::Time { fraction: 3 };
    assert_eq!(table.fit(&map(&[INT, old(0)]), MARIADB).unwrap().types, [INT, old(3)]);
}

#[test]
fn a_full_map_gives_a_definition_without_hidden_columns() {
    let columns =
        [("id", INT), ("name", VARCHAR), ("row_start", PERIOD), ("row_end", PERIOD), ("DB_ROW_HASH_1", BIGINT)];
    let derive = |mapped| Table::from_map(table().name, mapped, MARIADB, None, Charset::LATIN1);
    let (full, bare) = (full_map(&columns), map(&[INT, VARCHAR]));
    let derived = derive(&full).unwrap();
    assert_eq!(derived, Table { kind: TableKind::Versioned { row_end: None }, ..table() });
    assert_eq!(derived.fit(&full, MARIADB).unwrap().row_end, Some(3));
    assert_eq!(derive(&bare), None);
}

#[test]
fn alibabas_row_id_is_hidden_and_no_other_column_is() {
    let mapped = full_map(&[("id", INT), ("name", VARCHAR), (HIDDEN_ROW_ID, BIGINT)]);
    assert_eq!(table().fit(&mapped, MYSQL).unwrap().types.len(), 3);
    let derived = Table::from_map(table().name, &MappedTable { key: vec![2], ..mapped }, MYSQL, None, Charset::LATIN1);
    assert_eq!(derived.map(|table| (table.columns.len(), table.primary_key)), Some((2, Vec::new())));

    assert!(table().fit(&full_map(&[("id", INT), ("name", VARCHAR), ("added", BIGINT)]), MYSQL).is_err());
    assert!(table().fit(&map(&[INT, VARCHAR, BIGINT]), MYSQL).is_err());
}

#[test]
fn a_sequence_may_have_any_integer_type() {
    let mut sequence = Table { kind: TableKind::Sequence, ..table() };
    sequence.columns.truncate(1);
    assert!(sequence.fit(&map(&[BIGINT]), MARIADB).is_ok());
    assert!(sequence.fit(&map(&[VARCHAR]), MARIADB).is_err());
}
