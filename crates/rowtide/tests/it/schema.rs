//! News of tables comes in stream order, ahead of the rows that need it.

use rowtide::Monitor;

use crate::stream::{SHARED, Scribe, Stream, insert};

#[test]
fn a_tables_life_is_told_between_its_rows() {
    let filter = "exclude: *.*, include: life.*, exclude: life./^_/";
    let mut stream = Stream::of_database("life").with("filter", filter).with("exclude_columns", "secret");
    stream = stream.with("bootstrapper", "none");
    stream.start(Scribe::new());
    stream.stop();
    SHARED.script(
        "USE life;
         INSERT INTO items VALUES (1, 'tea');
         ALTER TABLE items ADD price INT, ADD secret INT;
         DELETE FROM items;
         CREATE TABLE copy SELECT 2 AS id;
         RENAME TABLE copy TO spare;
         TRUNCATE spare;
         CREATE OR REPLACE TABLE spare (id INT, size INT);
         CREATE TABLE _new (id INT);
         INSERT INTO _new VALUES (3);
         RENAME TABLE items TO _old, _new TO items;
         UPDATE items SET id = 4;
         CREATE SEQUENCE numbers;
         CREATE VIEW all_items AS SELECT * FROM items;
         DROP TABLE spare, _old;
         DROP DATABASE life;",
    );
    let notes = stream.start(Scribe::new());
    stream.wait_for(&notes, "Dropped items(id)");
    let expected = [
        "start",
        "Known items(id,name)",
        "Insert 1",
        "Altered items(id,name) to items(id,name,price)",
        "Delete 1",
        "Created copy(id)",
        "Insert 2",
        "Renamed copy(id) to spare(id)",
        "Truncate spare",
        "Dropped spare(id)",
        "Created spare(id,size)",
        "Truncate spare",
        "Dropped items(id,name,price)",
        "Known items(id)",
        "Truncate items",
        "Update 4",
        "Dropped spare(id,size)",
        "Dropped items(id)",
    ];
    assert_eq!(notes.all(), expected);
}

#[test]
fn ddl_that_was_not_logged_is_told_before_the_row_that_shows_it() {
    for (database, keep_binary) in [("unlogged", false), ("unlogged_binary", true)] {
        let mut stream = Stream::of_database(database);
        let describe = |change: rowtide::consumer::Change<'_>| format!("{:?} {}", change.row(), change.is_commit());
        let notes = stream.start(Scribe { keep_binary, describe, ..Scribe::new() });
        // The lock keeps a comparison with the server from finding the change before the rows do.
        let unlogged = |ddl, rows| {
            SHARED.script(format!(
                "USE {database}; LOCK TABLES items WRITE; SET sql_log_bin = 0; {ddl}; SET sql_log_bin = 1;
                 INSERT INTO items VALUES {rows}"
            ));
        };
        unlogged("ALTER TABLE items DROP name, ADD size ENUM('s')", "(1, 's')");
        stream.wait_until("the first row", || notes.all().len() == 4);
        unlogged("ALTER TABLE items MODIFY size ENUM('s', 'm')", "(2, 's'), (3, 'm')");
        stream.wait_until("the last row", || notes.all().len() == 7);
        let expected = [
            "Altered items(id,name) to items(id,size)",
            r#"{"id": Int(1), "size": Enum("s")} true"#,
            r#"{"id": Int(2), "size": Enum("s")} false"#,
            "Altered items(id,size) to items(id,size)",
            r#"{"id": Int(3), "size": Enum("m")} true"#,
        ];
        assert_eq!(notes.all()[2..], expected);
    }
}

#[test]
fn a_table_that_a_new_filter_lets_in_is_told_before_its_first_row() {
    let mut stream = Stream::of_database("late").with("filter", "exclude: *.*");
    let monitor = Monitor::new(&stream.config(), &stream.control);
    let notes = stream.start(Scribe::new());
    monitor.set_filter("exclude: *.*, include: late.*").unwrap();
    insert("late", 1);
    stream.wait_for(&notes, "Insert 1");
    assert_eq!(notes.all(), ["start", "Known items(id,name)", "Insert 1"]);
}
