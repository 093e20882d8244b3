//! What a script leaves alone is what it would be without the script.

use rowtide_testkit::{Kind, Rowtide, Server};

use super::set_script;
use crate::messages::assert_matches_recording;
use crate::rowtide;

/// Reads each value, and puts it back.
const PUT_BACK: &str = "function process_row(row) {
    for (var map of [row.data, row.old_data]) for (var name in map) map[name] = map[name];
    row.query = row.query;
}";

const PARTIAL_IMAGES: &str = r#"USE shop;
    CREATE TABLE odd (k BINARY(4) PRIMARY KEY, doc JSON, tags SET('🍵', 'b'), e ENUM('a'), f FLOAT, d DOUBLE, n DECIMAL(65, 30));
    SET sql_mode = '', binlog_row_value_options = PARTIAL_JSON;
    INSERT INTO odd VALUES ('a', JSON_OBJECT('pad', REPEAT('x', 200), 'n', 1), 3, 'none', 1e-45, -0e0, 1 / 3);
    UPDATE odd SET doc = JSON_REPLACE(doc, '$.n', 18446744073709551615), d = 9007199254740992;
    UPDATE odd SET doc = 'null';
    UPDATE odd SET doc = NULL, f = 3e9;
    SET binlog_row_image = MINIMAL;
    UPDATE odd SET n = 2;
    UPDATE odd SET k = 'b';
    DELETE FROM odd;
    TRUNCATE odd;"#;

const OPTIONS: [&str; 3] = [
    "output_ddl=true output_truncate=true output_primary_keys=true output_row_query=true output_binlog_position=true",
    "output_nulls=false output_null_zerodates=true exclude_columns=card_number,/^place.*/,id output_primary_keys=true",
    "output_naming_strategy=underscore_to_camelcase output_primary_key_columns=true output_server_id=true",
];

#[test]
fn maxwells_recording_and_values_that_are_put_back() {
    let server = Server::start(Kind::MySql84);
    let start = |options: &str, script: Option<&str>| {
        let pairs = options.split(' ').filter_map(|option| option.split_once('='));
        let mut instance = pairs.fold(rowtide(&server).with_state_dir(), |it, (name, value)| it.with(name, value));
        script.into_iter().for_each(|script| _ = set_script(&mut instance, script));
        instance.started()
    };
    let mut tidy = start(
        "filter=exclude:shop.samples,exclude:shop.odd output_commit_info=false",
        Some(include_str!("../recorded/tidy.js")),
    );
    let instances = OPTIONS
        .map(|options| [None, Some("function process_row() {}"), Some(PUT_BACK)].map(|script| start(options, script)));
    server.script(include_str!("../recorded/shop.sql"));
    server.script(PARTIAL_IMAGES);

    assert_matches_recording(tidy.catch_up().lines().iter().cloned(), include_str!("../recorded/scripted.txt"));
    let of_shop = |mut instance: Rowtide<'_>| {
        Vec::from_iter(instance.catch_up().lines().iter().filter(|line| line.contains(r#""database":"shop""#)).cloned())
    };
    for [plain, idle, put_back] in instances.map(|instances| instances.map(of_shop)) {
        assert!(plain.len() > 20);
        assert_eq!(idle, plain);
        assert_eq!(put_back, plain);
    }
}
