//! `rowtide fleet`, and the entries that instances keep for it.

use std::io::{self, BufRead, BufReader};

use rowtide_testkit::{Kind, Rowtide, Server, USER, wait_for, wait_until};
use serde_json::{Value, json};

use crate::{create_items, rowtide};

/// The lines that a command prints, which must end well.
#[track_caller]
fn printed<const N: usize>(command: Rowtide<'_>, words: [&str; N]) -> Vec<String> {
    let mut command = command.with_words(words);
    assert!(command.launch().wait_for_exit().success());
    command.lines().to_vec()
}

#[track_caller]
fn entries(command: Rowtide<'_>) -> Vec<Value> {
    serde_json::from_str(&printed(command, ["fleet", "--json"]).concat()).unwrap()
}

/// For each entry, its `client_id`, whether it is alive, and its rows. A test may run across midnight.
fn outline(entries: &[Value]) -> Value {
    let rows = |entry: &Value| ["rows_today", "rows_yesterday"].map(|day| entry[day].as_u64().unwrap());
    entries.iter().map(|entry| json!([entry["client_id"], entry["alive"], rows(entry).iter().sum::<u64>()])).collect()
}

fn insert_50(server: &Server) {
    server.sql("INSERT INTO shop.items (id) SELECT seq FROM shop.seq_1_to_50");
}

#[test]
fn instances_are_listed_with_their_figures_and_a_failing_refresh_disturbs_nothing() {
    let server = Server::start(Kind::MariaDb);
    create_items(&server);
    server.sql(format!("GRANT ALL ON other.* TO {USER}"));
    let instance = |name, id: u32| rowtide(&server).with("client_id", name).with("replica_server_id", id);
    let list = || entries(rowtide(&server));
    rowtide(&server).with_words(["fleet"]).launch().assert_fails_naming(&["no list", "--schema_database"]);

    // It sees the rows of the others' state, and cannot refresh its own entry.
    let mut outsider = instance("outsider", 3).with("schema_database", "other").started();
    server.sql("DROP TABLE other.rowtide_instances");
    let mut first = instance("a", 4).with("filter", "exclude: other.*").started();
    let mut second = instance("b\x1b[2J", 5).with("filter", "exclude: other.*").started();
    insert_50(&server);
    // Each has the marks of `started` since its own start too.
    let counted = json!([["a", true, 52], ["b\x1b[2J", true, 51]]);
    let mut entry = wait_for("a refresh", || Some(list()).filter(|list| outline(list) == counted)).remove(0);
    let figures = ["pid", "lag_seconds", "rows_per_second", "buffer_used_bytes", "seen_seconds_ago"];
    assert!(figures.iter().all(|name| entry[name].is_number()), "{entry}");
    let texts = ["role", "mode", "sink", "version"].map(|name| entry[name].take());
    assert_eq!(texts, ["single", "live", "file", env!("CARGO_PKG_VERSION")]);
    assert!(entry["position"].as_str().unwrap().starts_with("binlog.000001:") && entry["host"] != "", "{entry}");

    second.kill();
    server.sql("UPDATE maxwell.rowtide_instances SET refreshed_at = refreshed_at - 35000 WHERE client_id <> 'a'");
    first.stop();
    assert_eq!(
        Value::from_iter(list().iter().map(|it| json!([it["alive"], it["stopped"]]))),
        json!([[false, true], [false, false]])
    );
    second.start().stop();
    assert_eq!(outline(&list()), json!([["a", false, 52], ["b\x1b[2J", false, 52]]));

    let cells = |lines: Vec<String>| Vec::from_iter(lines.iter().map(|line| line.split_whitespace().count()));
    assert_eq!(cells(printed(rowtide(&server), ["fleet"])), [13; 3]);
    let table = printed(rowtide(&server), ["fleet", "-m"]);
    assert!(table[0].ends_with("ROWS_TODAY  ROWS_YESTERDAY") && table[2].starts_with("b?[2J "), "{table:?}");
    assert_eq!(cells(table), [15; 3]);

    outsider.wait_until("the warning", |outsider| outsider.log().contains("cannot refresh")).catch_up().stop();
    assert_eq!(outsider.messages("shop").len(), 50);
    assert!(outsider.lines().iter().all(|line| !line.contains("rowtide_instances")));

    // A state without the table gets it at its next start.
    outsider.start().stop();
    assert_eq!(entries(rowtide(&server).with("schema_database", "other"))[0]["client_id"], "outsider");
}

#[test]
fn a_state_directory_has_a_fleet_too_and_a_replay_joins_none() {
    let server = Server::start(Kind::MariaDb);
    create_items(&server);
    let mut daemon = rowtide(&server).with_state_dir().started();
    let state = daemon.folder().join("state");
    let command = || rowtide(&server).with("state_dir", state.display());
    insert_50(&server);
    daemon.catch_up().stop().start().stop();
    daemon.set("replay", true).start();
    assert_eq!(outline(&entries(command())), json!([["maxwell", false, 53]]));

    let (reader, writer) = io::pipe().unwrap();
    let mut watch = command().with_words(["fleet", "-i", "1", "--json"]);
    watch.launch_with_stdout(writer);
    assert_eq!(
        BufReader::new(reader).lines().take(2).filter(|line| line.as_ref().unwrap().starts_with("[{")).count(),
        2
    );
    assert!(watch.wait_for_exit().success(), "a reader that has seen enough is no failure");
}

#[test]
fn a_standby_has_an_entry_of_its_own_that_follows_its_role() {
    let server = Server::start(Kind::MariaDb);
    let wait_for_roles = |expected: Value| {
        wait_until("the roles", || {
            let list = entries(rowtide(&server));
            Value::from_iter(list.iter().map(|it| json!([it["role"], it["alive"], it["mode"]]))) == expected
        });
    };
    let candidate = || rowtide(&server).with("ha", true).with("ha_lease_seconds", 60);
    let (mut leader, mut standby) = (candidate().started(), candidate());
    standby.launch();
    wait_for_roles(json!([["leader", true, "live"], ["standby", true, null]]));
    leader.stop();
    wait_for_roles(json!([["leader", true, "live"], ["leader", false, null]]));
}
