//! The programs in `examples/`, run as a user would.

use std::{env, fs};

use rowtide_testkit::Rowtide;

use crate::stream::SHARED;

/// Starts an example, and changes a row of a new table `items` in the database of its name.
fn run(name: &str) -> Rowtide<'static> {
    let program = env::current_exe().unwrap().ancestors().nth(2).unwrap().join("examples").join(name);
    assert!(program.exists(), "`cargo test` builds the examples, but with `--test` it does not");
    let mut example = Rowtide::new(program, &SHARED).with_state_dir();
    example.set("filter", format!("exclude: *.*, include: {name}.*")).unset("producer").unset("output_file");
    example.launch().wait_until_following();
    SHARED.script(format!(
        "CREATE DATABASE {name}; USE {name};
         CREATE TABLE items (id INT PRIMARY KEY, name TEXT);
         INSERT INTO items VALUES (1, 'tea');
         UPDATE items SET id = 2;
         TRUNCATE items"
    ));
    example
}

#[test]
fn print_shows_each_change() {
    let expected = [
        r#"Insert print.items {"id": Int(1), "name": Text("tea")}"#,
        r#"Update print.items {"id": Int(2), "name": Text("tea")}"#,
        "Truncate print.items {}",
    ];
    assert_eq!(run("print").wait_until("three lines", |example| example.lines().len() >= 3).lines(), expected);
}

#[test]
fn cache_keys_names_both_keys_of_a_row_that_moves() {
    let expected = ["1", "1", "2", "*"].map(|key| format!("cache_keys.items:{key}"));
    assert_eq!(run("cache_keys").wait_until("four lines", |example| example.lines().len() >= 4).lines(), expected);
}

#[test]
fn audit_log_is_flushed_and_its_metric_and_diagnostic_appear_with_rowtides() {
    let mut example = run("audit_log");
    let path = example.folder().join("audit.log");
    let expected = " audit_log.items.id: Some(Int(1)) -> Int(2)\n";
    example.wait_until("the line", |_| fs::read_to_string(&path).unwrap().ends_with(expected));
    let report = example.stop().lines().join("\n");
    let check = r#"name: "audit-log", success: true"#;
    for part in ["\nrowtide_consumer_lines_total 1", "\nrowtide_lag_bytes ", "binlog-connector", check] {
        assert!(report.contains(part), "{part} is not in {report}");
    }
}
