//! What released formats look like. Every later release must open these samples, so they are never written again.

use std::fs;
use std::path::{Path, PathBuf};

use rowtide_charset::Charset;
use rowtide_schema::{
    Column, DataType, Edit, GeometryKind, IntSize, NameCase, Table, TableKind, TableName, TextSize, UniqueKey,
};
use rowtide_state::{HistoryEntry, PreparedTransaction, Update};

use crate::site::{Database, Directory, Site, files_in, on_each_server};
use crate::values::*;

on_each_server!(format_1_opens_in_a_database);

pub(crate) fn sample(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/samples").join(name)
}

fn format_1_opens_in_a_database(site: &Database) {
    let script = fs::read_to_string(sample("format-1.sql")).unwrap();
    site.server.script(format!("CREATE DATABASE {0}; USE {0};\n{script}", site.name));
    assert_opens_and_goes_on(site);
}

#[test]
fn format_1_opens_in_files() {
    let site = Directory::new();
    site.put(&files_in(&sample("format-1")));
    assert_opens_and_goes_on(&site);
}

fn assert_opens_and_goes_on(site: &impl Site) {
    let open = || site.open_with(|options| options.server_id = 0);
    let mut update = format_1();
    assert_holds(&mut open(), &update);
    update.checkpoint.position = after(10, "binlog.000002", 400);
    update.history.push(create(3, update.checkpoint.position.clone()));
    open().save(&update).unwrap();
    assert_holds(&mut open(), &update);
}

/// What the samples of format 1 hold: every kind of edit and of column.
fn format_1() -> Update {
    let (charset, size) = (Charset::LATIN1, TextSize::Medium);
    let labels = rowtide_schema::Labels::from_iter(["s".to_owned(), "\u{e9}".to_owned()]);
    let types = [
        DataType::Int { size: IntSize::Big, unsigned: true },
        DataType::Float,
        DataType::Double,
        DataType::Decimal,
        DataType::Bit,
        DataType::Year,
        DataType::Date,
        DataType::Time { fraction: 1 },
        DataType::DateTime { fraction: 3 },
        DataType::Timestamp { fraction: 6 },
        DataType::Char { charset: Charset::BINARY },
        DataType::VarChar { charset },
        DataType::Text { size, charset },
        DataType::Enum { labels: labels.clone(), charset },
        DataType::Set { labels, charset },
        DataType::Json,
        DataType::JsonText { size, charset },
        DataType::Geometry(GeometryKind::MultiPoint),
        DataType::Vector,
        DataType::Uuid,
        DataType::Inet4,
        DataType::Inet6,
    ];
    let name = |table| TableName::new("shop", table);
    let columns = types.into_iter().enumerate().map(|(index, kind)| Column::new(&format!("c{index}"), kind)).collect();
    let mut table = Table::new(name("All"), charset, columns, vec![0, 6]);
    table.columns[11].length = Some(20);
    table.kind = TableKind::Versioned { row_end: Some(9) };
    table.unique_keys.push(UniqueKey {
        name: Some("long".into()),
        columns: vec![12],
        using_hash: true,
        ..UniqueKey::default()
    });

    let database = |name: &str| Edit::PutDatabase { name: name.into(), charset, collation: None };
    let first = vec![
        Edit::Reset { name_case: NameCase::Insensitive },
        database("shop"),
        database("gone"),
        Edit::PutTable(table.into()),
        put_table("gone", 1),
    ];
    let second = vec![
        Edit::DropDatabase { name: "gone".into() },
        Edit::MarkDatabaseUnknown { name: "unknown".into() },
        Edit::DropTable(name("gone")),
        Edit::MarkUnknown(name("unknown")),
        Edit::ForgetTemporaryTables,
        Edit::PutTemporaryTable { thread_id: 7, name: name("draft") },
        Edit::DropTemporaryTable { thread_id: 8, name: name("draft") },
    ];
    let history = [
        HistoryEntry { id: 1, position: after(5, "", 4), edits: first },
        HistoryEntry { id: 2, position: after(7, "binlog.000002", 200), edits: second },
    ];
    let prepared = vec![PreparedTransaction { key: "0123456789abcdef".into(), bytes: b"events"[..].into() }];
    Update { prepared, ..update(after(9, "binlog.000002", 300), history) }
}
