//! The output for `recorded/shop.sql` is, byte for byte, what Maxwell 1.45.0 wrote for it on MySQL 8.4.

pub(crate) mod exclusion;
pub(crate) mod outbox;

use regex::Regex;
use rowtide_testkit::{Kind, Server};

use crate::rowtide;

/// What differs from run to run, and what stands for it in a recording.
const VARYING: [(&str, &str); 3] = [
    (r#""(xid|thread_id|schema_id|push_ts)":[0-9.]+"#, r#""$1":0"#),
    (r#""position":"binlog\.[0-9]{6}:[0-9]+""#, r#""position":"FILE:OFFSET""#),
    ("[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}", "UUID"),
];

#[track_caller]
fn assert_as_recorded(recording: &str, options: &[(&str, &str)]) {
    let server = Server::start(Kind::MySql84);
    let mut rowtide =
        options.iter().fold(rowtide(&server), |rowtide, (name, value)| rowtide.with(name, value)).started();
    server.script(include_str!("recorded/shop.sql"));
    assert_matches_recording(rowtide.catch_up().lines().iter().cloned(), recording);
}

/// Compares those of `lines` that are about the database `shop`.
#[track_caller]
pub(crate) fn assert_matches_recording(lines: impl Iterator<Item = String>, recording: &str) {
    let lines = lines.filter(|line| line.contains(r#""database":"shop""#));
    let mut output: String = lines.map(|line| format!("{line}\n")).collect();
    for (pattern, fixed) in VARYING {
        output = Regex::new(pattern).unwrap().replace_all(&output, fixed).into_owned();
    }
    for (written, recorded) in output.lines().zip(recording.lines()) {
        assert!(written == recorded, "\n written: {written}\nrecorded: {recorded}");
    }
    assert_eq!(output, recording);
}

#[test]
fn by_default() {
    assert_as_recorded(include_str!("recorded/default.txt"), &[]);
}

#[test]
fn with_every_field() {
    let options = [
        ("output_binlog_position", "true"),
        ("output_server_id", "true"),
        ("output_thread_id", "true"),
        ("output_schema_id", "true"),
        ("output_row_query", "true"),
        ("output_primary_keys", "true"),
        ("output_primary_key_columns", "true"),
        ("output_push_timestamp", "true"),
        ("row_query_max_length", "40"),
    ];
    assert_as_recorded(include_str!("recorded/every_field.txt"), &options);
}

#[test]
fn without_commit_info_nulls_or_zero_dates() {
    let options = [("output_commit_info", "false"), ("output_nulls", "false"), ("output_null_zerodates", "true")];
    assert_as_recorded(include_str!("recorded/lean.txt"), &options);
}

#[test]
fn in_camel_case() {
    let options = [
        ("output_naming_strategy", "underscore_to_camelcase"),
        ("output_server_id", "true"),
        ("output_xoffset", "false"),
    ];
    assert_as_recorded(include_str!("recorded/renamed.txt"), &options);
}

#[test]
fn with_excluded_columns() {
    assert_as_recorded(include_str!("recorded/excluded_columns.txt"), &[("exclude_columns", "card_number,/^place.*/")]);
}

#[test]
fn with_a_filter() {
    let filter = "exclude: shop.*, include: shop./^[Oo]rder/, exclude: shop.orders.state=sent";
    assert_as_recorded(include_str!("recorded/filtered.txt"), &[("filter", filter)]);
}

#[test]
fn with_ddl() {
    assert_as_recorded(include_str!("recorded/ddl.txt"), &[("output_ddl", "true")]);
}
