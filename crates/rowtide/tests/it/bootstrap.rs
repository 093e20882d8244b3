//! Bootstrapped rows, as a consumer gets them.

use rowtide::consumer::Change;

use crate::stream::{SHARED, Scribe, Stream};

#[test]
fn loaded_rows_are_inserts_between_a_start_and_an_end() {
    let mut stream = Stream::of_database("loaded").with("bootstrap_on_start", true);
    SHARED.sql("INSERT INTO loaded.items VALUES (1, 'one'), (2, NULL)");
    let describe = |change: Change<'_>| {
        let name = change.after().map(|row| row.get::<Option<&str>>("name").unwrap());
        format!("{:?} {name:?} {} {}", change.kind(), change.is_bootstrap(), change.is_commit())
    };
    let notes = stream.start(Scribe { describe, ..Scribe::new() });
    stream.wait_for(&notes, "BootstrapComplete None true true");
    SHARED.sql("INSERT INTO loaded.items VALUES (3, 'three')");
    stream.wait_for(&notes, r#"Insert Some(Some("three")) false true"#);
    let expected = [
        "start",
        "Known items(id,name)",
        "BootstrapStart None true true",
        r#"Insert Some(Some("one")) true false"#,
        "Insert Some(None) true true",
        "BootstrapComplete None true true",
    ];
    assert_eq!(notes.all()[..expected.len()], expected);
    stream.stop();
}
