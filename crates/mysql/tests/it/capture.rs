//! Schema capture, by an account with no more than the documented grants.

use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;

use rowtide_binlog::{EventKind, LogReader, TableMap};
use rowtide_charset::Charset;
use rowtide_mysql::{Connection, DumpMode, capture_catalog, capture_tables, tables_under_ddl};
use rowtide_schema::{DataType, IntSize, NameCase, Table, TableKind, TableName};
use rowtide_testkit::{Kind, Server, wait_for};

use crate::{connect, on, on_every_server, options_of};

/// Captures `shop.name` both ways.
#[track_caller]
fn captured(server: &Server, name: &str) -> Table {
    let catalog = capture_catalog(&mut connect(server)).unwrap();
    let table = Table::clone(catalog.table("shop", name).expect("the table is known"));
    assert_eq!(
        capture_tables(&mut connect(server), &[TableName::new("shop", name)]).unwrap(),
        std::slice::from_ref(&table)
    );
    table
}

fn open_shop(server: &Server, statements: &[&str]) {
    server.sql_all(["CREATE DATABASE shop CHARSET latin1", "USE shop"].iter().chain(statements));
}

fn names(table: &Table) -> Vec<&str> {
    table.columns.iter().map(|column| &*column.name).collect()
}

fn types(table: &Table) -> Vec<&str> {
    table.columns.iter().map(|column| column.data_type.name()).collect()
}

fn labels(table: &Table, index: usize) -> &[String] {
    match &table.columns[index].data_type {
        DataType::Enum { labels, .. } | DataType::Set { labels, .. } => labels,
        other => panic!("{other:?} has no labels"),
    }
}

#[test]
fn columns_and_keys_come_in_order() {
    on_every_server(|server| {
        open_shop(
            server,
            &[
                "CREATE TABLE `it's` (a MEDIUMINT ZEROFILL, `b ü` VARCHAR(20) CHARSET utf8mb4, c BINARY(3), \
                 d DATETIME(3), e INT AS (c IS NULL), f JSON, g POINT, h TEXT, \
                 PRIMARY KEY (d, a), UNIQUE pair (c, `b ü`(5)), KEY (c))",
                "CREATE TABLE keyless (a INT NOT NULL UNIQUE)",
                "CREATE VIEW seen AS SELECT 1 AS one",
            ],
        );
        let table = captured(server, "it's");
        assert_eq!(names(&table), ["a", "b ü", "c", "d", "e", "f", "g", "h"]);
        assert_eq!(types(&table), ["mediumint", "varchar", "binary", "datetime", "int", "json", "point", "text"]);
        assert_eq!(table.columns[0].data_type, DataType::Int { size: IntSize::Medium, unsigned: true });
        assert_eq!((table.columns[1].data_type.charset(), table.columns[1].length), (Some(Charset::UTF8MB4), Some(20)));
        assert_eq!(table.columns[3].data_type, DataType::DateTime { fraction: 3 });
        assert_eq!((table.charset, table.kind, &*table.primary_key), (Charset::LATIN1, TableKind::Base, &[3, 0][..]));
        let keys: Vec<_> = table.unique_keys.iter().map(|key| (key.name.as_deref(), &*key.columns)).collect();
        assert_eq!(keys, [(Some("pair"), &[2, 1][..])]);
        assert!(captured(server, "keyless").primary_key.is_empty());

        let catalog = capture_catalog(&mut connect(server)).unwrap();
        assert_eq!(catalog.database_charset("shop"), Some(Charset::LATIN1));
        assert!(catalog.table("shop", "seen").is_none() && catalog.database_charset("performance_schema").is_none());
        let listed = server.value(
            "SELECT COUNT(*) FROM information_schema.TABLES \
             WHERE TABLE_TYPE = 'BASE TABLE' AND TABLE_SCHEMA <> 'performance_schema'",
        );
        assert_eq!(catalog.tables().count().to_string(), listed, "the server's own tables are all understood");

        let mut absent = vec![TableName::new("shop", "seen"), TableName::new("nowhere", "\\")];
        assert_eq!(capture_tables(&mut connect(server), &absent).unwrap(), []);
        absent.extend((0..300).map(|n| TableName::new("shop", n.to_string())).chain([table.name.clone()]));
        assert_eq!(capture_tables(&mut connect(server), &absent).unwrap(), [table]);
    });
}

#[test]
fn names_that_differ_in_case_or_accent_stay_apart() {
    on_every_server(|server| {
        open_shop(server, &["CREATE DATABASE SHOP", "CREATE TABLE SHOP.e (other INT PRIMARY KEY)"]);
        let tables = [("e", "plain"), ("E", "capital"), ("é", "accented")];
        server.sql_all(tables.map(|(table, column)| format!("CREATE TABLE {table} ({column} INT PRIMARY KEY)")));
        for (table, column) in tables {
            assert_eq!(names(&captured(server, table)), [column]);
        }
    });
}

#[test]
fn lowered_names_are_found_in_any_case() {
    for kind in [Kind::MySql84, Kind::MariaDb] {
        let server = Server::builder(kind).flag("--lower-case-table-names=1").start();
        open_shop(&server, &["CREATE TABLE Orders (Id INT)"]);
        assert_eq!(connect(&server).server_info().unwrap().name_case, NameCase::Lowered);
        let table = captured(&server, "ORDERS");
        assert_eq!((&*table.name.table, names(&table)), ("orders", vec!["Id"]));
    }
}

#[test]
fn labels_are_the_servers_own() {
    on_every_server(|server| {
        open_shop(
            server,
            &[r"CREATE TABLE t (a ENUM('it''s', 'a\\b', 'c,d', 'e\nf\r', '\0', '', ' é)', 'why?', '\\n'),
                  b SET('x', '\''))"],
        );
        let table = captured(server, "t");
        server.sql_all((1..=9).map(|number| format!("INSERT INTO t (a) VALUES ({number})")));
        assert_eq!(labels(&table, 0), server.column("SELECT a FROM t ORDER BY a"));
        assert_eq!(labels(&table, 1), ["x", "'"]);
    });
}

#[test]
fn labels_above_u_ffff_are_recovered() {
    on_every_server(|server| {
        open_shop(
            server,
            &[
                "CREATE DATABASE maxwell",
                "CREATE TABLE t (n ENUM('a', '😀', 'why?', '🙁!') NOT NULL, label SET('🐟s', 'b', 'c🦀')) \
                 CHARSET utf8mb4 COLLATE utf8mb4_bin",
            ],
        );
        let before = server.position();
        let table = captured(server, "t");
        assert_eq!(server.position(), before, "nothing is logged");
        if server.kind() != Kind::MySql57 {
            assert_eq!(labels(&table, 0), ["a", "😀", "why?", "🙁!"]);
            assert_eq!(labels(&table, 1), ["🐟s", "b", "c🦀"]);
        }

        server.sql_all(["CREATE USER reader", "GRANT SELECT ON *.* TO reader"]);
        let mut reader = Connection::open(&options_of(server, "reader", "")).unwrap();
        let table = capture_tables(&mut reader, &[table.name]).unwrap().remove(0);
        assert_eq!(labels(&table, 0)[1], if server.kind() == Kind::MariaDb { "😀" } else { "?" });
    });
}

#[test]
fn a_key_expression_may_leave_a_gap_among_the_columns() {
    on(Kind::MySql80, |server| {
        open_shop(
            server,
            &["CREATE TABLE t (a INT, KEY ((a IS NULL)))", "ALTER TABLE t ADD b INT, RENAME KEY functional_index TO k"],
        );
        let table = captured(server, "t");
        assert_eq!((names(&table), table.unique_keys.len()), (vec!["a", "b"], 0));
    });
}

#[test]
fn mysql_shows_what_it_would_hide() {
    for kind in [Kind::MySql80, Kind::MySql84, Kind::MySql96] {
        on(kind, |server| {
            open_shop(
                server,
                &[
                    "SET sql_generate_invisible_primary_key = ON",
                    "CREATE TABLE t (a INT, b INT INVISIBLE, UNIQUE (a, (a + b)))",
                    "SET sql_generate_invisible_primary_key = OFF",
                    "ALTER TABLE t ADD c INT",
                    "SET GLOBAL show_gipk_in_create_table_and_information_schema = OFF",
                ],
            );
            let table = captured(server, "t");
            assert_eq!(names(&table), ["my_row_id", "a", "b", "c"]);
            assert_eq!((&*table.primary_key, &*table.unique_keys[0].columns), (&[0][..], &[1][..]));
        });
    }
}

#[test]
fn mariadbs_own_kinds_are_told_apart() {
    on(Kind::MariaDb, |server| {
        open_shop(
            server,
            &[
                "CREATE SEQUENCE numbers",
                "CREATE TABLE implicit (id INT PRIMARY KEY, a INT INVISIBLE UNIQUE) WITH SYSTEM VERSIONING",
                "CREATE TABLE explicit (s TIMESTAMP(6) AS ROW START, e TIMESTAMP(6) AS ROW END INVISIBLE, \
                 id INT PRIMARY KEY, PERIOD FOR SYSTEM_TIME (s, e)) WITH SYSTEM VERSIONING",
                "CREATE TABLE hashed (a TEXT UNIQUE, b INT, c INT UNIQUE, UNIQUE (b) USING HASH)",
                "CREATE TABLE checked (`a``b` JSON, old JSON COMPRESSED, c TEXT CHECK (json_valid(c)), d LONGTEXT, \
                 e LONGTEXT CHECK (json_valid(e) OR e = ''), f UUID, g INET6, CHECK (json_valid(d)))",
                "ALTER TABLE checked RENAME COLUMN old TO new",
                "SET GLOBAL mysql56_temporal_format = OFF",
                "CREATE TABLE aged (a TIME(2), b DATETIME)",
                "SET GLOBAL mysql56_temporal_format = ON",
            ],
        );
        assert_eq!(captured(server, "numbers").kind, TableKind::Sequence);
        let table = captured(server, "implicit");
        assert_eq!((table.kind, names(&table)), (TableKind::Versioned { row_end: None }, vec!["id", "a"]));
        let table = captured(server, "explicit");
        assert_eq!((table.kind, table.primary_key), (TableKind::Versioned { row_end: Some(1) }, vec![2]));
        let table = captured(server, "hashed");
        assert_eq!((names(&table), table.max_hash_columns()), (vec!["a", "b", "c"], 2));
        assert_eq!(
            types(&captured(server, "checked")),
            ["json", "json", "json", "longtext", "longtext", "uuid", "inet6"]
        );
        assert_eq!(captured(server, "aged").columns[0].data_type, DataType::Time { fraction: 2 });
    });
}

#[test]
fn a_table_that_cannot_be_opened_spoils_no_other() {
    for kind in [Kind::MySql57, Kind::MariaDb] {
        on(kind, |server| {
            open_shop(server, &["CREATE TABLE sound (a INT)"]);
            let file = server.data_dir().join("shop/broken.frm");
            std::fs::write(&file, [0xfe; 200]).unwrap();
            let catalog = capture_catalog(&mut connect(server));
            std::fs::remove_file(file).unwrap();
            let catalog = catalog.unwrap();
            assert!(catalog.table("shop", "sound").is_some() && catalog.table("shop", "broken").is_none());
        });
    }
}

#[test]
fn tables_may_come_and_go_meanwhile() {
    on_every_server(|server| {
        open_shop(server, &["CREATE TABLE steady (a INT)"]);
        let done = AtomicBool::new(false);
        let catalogs: Vec<_> = thread::scope(|scope| {
            scope.spawn(|| {
                while !done.load(Ordering::Relaxed) {
                    server.sql_all([
                        "CREATE DATABASE brief",
                        "CREATE TABLE brief.t (a INT PRIMARY KEY, b ENUM('?') CHARSET utf8mb4)",
                        "ALTER TABLE brief.t CHANGE a c INT",
                        "DROP DATABASE brief",
                    ]);
                }
            });
            let catalogs = (0..5).map(|_| capture_catalog(&mut connect(server))).collect();
            done.store(true, Ordering::Relaxed);
            catalogs
        });
        assert!(catalogs.into_iter().all(|catalog| catalog.unwrap().table("shop", "steady").is_some()));
    });
}

#[test]
fn ddl_under_way_is_seen_on_mysql_8() {
    on(Kind::MariaDb, |server| assert_eq!(tables_under_ddl(&mut connect(server)).unwrap(), []));
    on(Kind::MySql84, |server| {
        // The statement takes its locks in the order of the names, and so holds the first while it waits.
        open_shop(server, &["CREATE TABLE a (n INT)", "CREATE TABLE b (n INT)", "LOCK TABLE b READ"]);
        let mut session = server.connect();
        let dropping = thread::spawn(move || session.execute("DROP TABLE shop.a, shop.b"));
        let mut watcher = connect(server);
        let held = wait_for("the lock", || tables_under_ddl(&mut watcher).unwrap().pop());
        server.sql("UNLOCK TABLES");
        dropping.join().unwrap().unwrap();
        assert_eq!(held, TableName::new("shop", "a"));
    });
}

#[test]
fn a_versioned_table_has_the_same_key_by_its_map() {
    on(Kind::MariaDb, |server| {
        let create = "CREATE TABLE t (id INT PRIMARY KEY, since TIMESTAMP(6) AS ROW START, \
                      until TIMESTAMP(6) AS ROW END, PERIOD FOR SYSTEM_TIME (since, until)) WITH SYSTEM VERSIONING";
        open_shop(server, &[create]);
        let (table, from) = (captured(server, "t"), connect(server).current_position(false).unwrap());
        server.sql_all([
            "SET GLOBAL binlog_row_metadata = FULL",
            "INSERT INTO shop.t (id) VALUES (1)",
            "SET GLOBAL binlog_row_metadata = DEFAULT",
        ]);
        let mut dump = connect(server).dump(&from, DumpMode::ToEnd).unwrap();
        let (mut reader, version) = (LogReader::new(from, dump.checksums()), connect(server).version());
        let mapped = loop {
            let (event, _) = reader.read(dump.next_event().unwrap().unwrap()).unwrap();
            if event.kind == EventKind::TableMap {
                break TableMap::parse(&event).unwrap().describe(version).unwrap();
            }
        };
        assert_eq!((&mapped.key[..], &table.primary_key[..]), (&[0, 2][..], &[0][..]));
        let derived = Table::from_map(table.name.clone(), &mapped, version, Some(&table), table.charset).unwrap();
        assert_eq!((&derived.primary_key, derived.kind), (&table.primary_key, table.kind));
        // A map has no defaults or collations, so those come from the server.
        assert_eq!(derived.with_details_of(&table), table);
    });
}

/// The server only claims that version, but the capture goes by it.
#[test]
fn json_is_told_from_text_on_a_mariadb_whose_checks_have_no_level() {
    let server = Server::builder(Kind::MariaDb).flag("--version=10.4.34-MariaDB").start();
    open_shop(
        &server,
        &[
            "CREATE TABLE t (a JSON, b JSON, c LONGTEXT, d LONGTEXT, CHECK (json_valid(c)), CONSTRAINT d CHECK (json_valid(d)))",
            "ALTER TABLE t RENAME COLUMN b TO renamed",
        ],
    );
    assert_eq!(connect(&server).version().number, 100_434);
    assert_eq!(types(&captured(&server, "t")), ["json", "json", "longtext", "longtext"]);
}
