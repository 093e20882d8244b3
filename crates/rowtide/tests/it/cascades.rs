//! Cascades whose rows are not known, as a consumer gets them.

use rowtide::consumer::{Change, Row};

use crate::stream::{SHARED, Scribe, Stream};

#[test]
fn they_name_the_values_or_else_the_parent() {
    let mut stream = Stream::of_database("linked").with("cascades", "messages");
    SHARED.sql_all([
        "CREATE TABLE linked.parts (id INT PRIMARY KEY, item INT,
           FOREIGN KEY (item) REFERENCES linked.items (id) ON DELETE CASCADE ON UPDATE CASCADE)",
        "CREATE TABLE linked.screws (part INT, FOREIGN KEY (part) REFERENCES linked.parts (id) ON DELETE SET NULL)",
        "INSERT INTO linked.items VALUES (1, 'one')",
    ]);
    let describe = |change: Change<'_>| {
        let item = |row: Row<'_>| row.get::<i64>("item").ok();
        let parents: Vec<_> = change.references().iter().map(|it| (&it.column, &it.parent_table)).collect();
        format!(
            "{:?} {:?} {:?} {parents:?}",
            change.kind(),
            change.before().and_then(item),
            change.after().and_then(item)
        )
    };
    let notes = stream.start(Scribe { describe, ..Scribe::new() });
    SHARED.sql_all(["UPDATE linked.items SET id = 2", "DELETE FROM linked.items"]);
    let expected = [
        "CascadeUpdate Some(1) Some(2) []",
        "Update None None []",
        "CascadeDelete Some(2) None []",
        "Delete None None []",
        r#"OrphansUpdated None None [("part", "parts")]"#,
    ];
    stream.wait_for(&notes, expected[4]);
    let is_change = |note: &String| note.ends_with(']');
    assert_eq!(Vec::from_iter(notes.all().into_iter().filter(is_change)), expected);
    stream.stop();
}
