//! A new primary without GTIDs.

use std::collections::BTreeSet;
use std::fs;

use rowtide_testkit::{Audit, Kind, Ledger, Rowtide};

use super::Pair;
use crate::create_items;
use crate::steps::{ids, insert};
use crate::xa::prepare;

const SWAP: &str = "ALTER TABLE shop.pairs CHANGE a b INT, CHANGE b a INT";

/// The rows of `shop` that have been delivered, each once.
fn distinct_rows(rowtide: &mut Rowtide<'_>) -> BTreeSet<String> {
    let messages = rowtide.messages("shop").into_iter().filter(|message| message["type"] == "insert");
    messages
        .map(|message| format!("{} {} {}", message["data"]["a"], message["data"]["b"], message["data"]["id"]))
        .collect()
}

/// DDL that keeps the types lies on both sides of the stored position, so a catalog of any other point gives wrong names.
#[test]
fn a_restart_finds_the_heartbeat_with_the_schema_and_the_prepared_rows_of_that_point() {
    let pair = Pair::start(Kind::MySql84, false);
    let (primary, replica) = (&pair.primary, &pair.replica);
    create_items(primary);
    primary.sql("CREATE TABLE shop.pairs (a INT, b INT)");
    let mut rowtide = pair.instance().with("bootstrap_on_start", true).started();
    rowtide.wait_until("the loads", |_| primary.value("SELECT MIN(is_complete) FROM maxwell.bootstrap") == "1");
    prepare(primary, "'kept'", 7);
    rowtide.catch_up().stop().start();
    primary.sql_all(["INSERT INTO shop.pairs VALUES (1, 2)", SWAP, "INSERT INTO shop.pairs VALUES (3, 4)"]);
    rowtide.catch_up().stop();
    pair.stop_replication();
    pair.promote();
    replica.sql_all(["FLUSH LOGS", "XA COMMIT 'kept'", SWAP, "INSERT INTO shop.pairs VALUES (5, 6)", SWAP]);
    let requests = replica.value("SELECT COUNT(*) FROM maxwell.bootstrap");

    rowtide.set_server(replica).launch().assert_fails_naming(&["--master_recovery", "--gtid_mode", "--init_position"]);
    rowtide.set("master_recovery", true).start().stop();
    assert!(!rowtide.log().contains("looking for them in the binlog"));
    let mut expected = BTreeSet::from(["1 2 null", "4 3 null", "5 6 null", "null null 7"].map(str::to_owned));
    assert_eq!(distinct_rows(&mut rowtide), expected);
    assert_eq!(replica.column("SELECT server_id FROM maxwell.positions"), ["2"]);
    assert_eq!(replica.value("SELECT COUNT(*) FROM maxwell.bootstrap"), requests, "it is no first start");

    // A server that is rebuilt keeps its id.
    replica.stop();
    fs::remove_file(replica.data_dir().join("auto.cnf")).unwrap();
    replica.restart();
    replica.sql_all(["INSERT INTO shop.pairs VALUES (7, 8)", SWAP]);
    rowtide.unset("master_recovery").launch().assert_fails_naming(&["server_uuid", "--master_recovery"]);
    expected.insert("8 7 null".to_owned());
    assert_eq!(distinct_rows(rowtide.set("master_recovery", true).start()), expected);
}

#[test]
fn a_running_instance_recovers_or_names_both_options() {
    let pair = Pair::start(Kind::MariaDb, false);
    let ledger = Ledger::create(&pair.primary);
    let mut recovering = pair.instance().with("master_recovery", true).started();
    let mut unprepared = pair.instance().with_state_dir().started();
    ledger.under_load(|| {
        ledger.wait_for_commits(20);
        pair.address.point_at(None);
        ledger.wait_for_commits(20);
    });
    pair.stop_replication();
    pair.promote();
    let ledger = Ledger::on(&pair.replica);
    ledger.touch_all();

    unprepared.assert_fails_naming(&["server_id 2", "--master_recovery", "--gtid_mode"]);
    let audit = ledger.audit(recovering.set_server(&pair.replica).catch_up().lines());
    assert_eq!(Audit { repeated: 0, ..audit }, Audit::default());
}

#[test]
fn a_server_that_lacks_the_heartbeat_is_a_stop_until_that_is_accepted() {
    let pair = Pair::start(Kind::MariaDb, false);
    create_items(&pair.primary);
    let mut rowtide = pair.instance().with("master_recovery", true).started();
    pair.stop_replication();
    pair.primary.sql(insert(1));
    rowtide.stop().start();
    pair.promote();
    pair.replica.sql(insert(2));

    rowtide.assert_fails_naming(&["lacks the heartbeat", "--accept_lost_transactions"]);
    assert_eq!(ids(rowtide.set_server(&pair.replica).set("accept_lost_transactions", true).start()), [1, 2]);
}
