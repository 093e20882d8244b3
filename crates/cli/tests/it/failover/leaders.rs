//! `--ha`. An instance that must not lose its lease to a loaded machine has a long one.

use rowtide_testkit::{Audit, Forwarder, Kind, Ledger, PASSWORD, Rowtide, Server, Signal, USER};

use crate::monitoring::Http;
use crate::operate::assert_refuses;
use crate::steps::{ids, insert, log_end};
use crate::{create_items, rowtide};

const SHORT: u32 = 2;
const LONG: u32 = 3600;

fn member(server: &Server, lease: u32) -> Rowtide<'_> {
    rowtide(server).with("ha", true).with("ha_lease_seconds", lease)
}

#[track_caller]
fn wait_for_role(http: &Http, role: &str) {
    http.wait_for_figure(&format!("rowtide_role{{role=\"{role}\"}}"), |figure| figure == 1.0);
}

#[test]
fn a_standby_opens_nothing_and_takes_over_at_once_after_a_stop() {
    let (server, http) = (Server::start(Kind::MariaDb), Http::new());
    let ledger = Ledger::create(&server);
    let mut leader = member(&server, LONG).started();
    let mut standby = http.serve(member(&server, LONG)).with("output_file", "opened");
    standby.launch().wait_until_logged("standing by");

    let (status, health) = http.json("/healthcheck");
    assert_eq!((status, &health["MaxwellHealth"]["role"]), (200, &"standby".into()));
    assert_eq!((http.check("binlog-connector").0, http.figure("rowtide_lag_seconds")), (200, 0.0));
    assert_eq!(server.value("SELECT COUNT(*) FROM information_schema.processlist WHERE command = 'Binlog Dump'"), "1");
    assert!(!standby.folder().join("opened").exists() && !standby.folder().join("rowtide-buffer").exists());

    assert_refuses(&standby, &["position", "set", "now"], &["an instance is running", "standby"]);
    let mut rewinding = member(&server, SHORT).with("init_position", log_end(&server));
    rewinding.launch();
    standby.stop().unset("producer").unset("output_file").launch().wait_until_logged("standing by");
    rewinding.assert_fails_naming(&["--init_position", "another instance is leading"]);

    ledger.under_load(|| {
        ledger.wait_for_commits(20);
        leader.stop();
        standby.wait_until_following();
        ledger.wait_for_commits(20);
    });
    assert_eq!(ledger.audit(&[leader.lines(), standby.catch_up().lines()].concat()), Audit::default());
    assert_eq!(http.json("/healthcheck").1["MaxwellHealth"]["role"], "leader");
}

#[test]
fn a_frozen_leader_takes_up_nothing_more_and_leads_again_after_its_successor_is_killed() {
    let (server, http) = (Server::start(Kind::MySql84), Http::new());
    server.sql_all(["CREATE DATABASE shop", "CREATE TABLE shop.items (id INT PRIMARY KEY, body MEDIUMTEXT)"]);
    let mut first = http.serve(member(&server, 2 * SHORT)).with("buffer_size", "64KiB").started();
    // This takes it to disk, so it holds the folder that both have.
    server
        .sql("INSERT INTO shop.items VALUES (1, REPEAT('x', 50000)), (2, REPEAT('x', 50000)), (3, REPEAT('x', 50000))");
    first.catch_up().signal(Signal::STOP);

    let mut second = member(&server, LONG).with("buffer_dir", first.folder().join("rowtide-buffer").display());
    server.sql(insert(4));
    assert!(second.start().log().contains("an earlier leader still holds"));
    server.sql_all(["ALTER TABLE shop.items DROP body", &insert(5)]);
    first.signal(Signal::CONT).wait_until_logged("standing by");
    wait_for_role(&http, "standby");
    assert_eq!(http.get("/healthcheck").0, 200);
    assert!(ids(second.catch_up()).ends_with(&[4, 5]) && !second.log().contains("again"));
    assert!(ids(&mut first).iter().all(|id| *id <= 3));

    second.kill();
    // In the place of the hour that the lease would last.
    server.sql_all(["UPDATE maxwell.rowtide_leases SET expires_at = UTC_TIMESTAMP(6)", &insert(6)]);
    assert_eq!(first.catch_up().messages("shop").pop().unwrap()["data"], serde_json::json!({"id": 6}));
}

#[test]
fn a_leader_that_is_cut_off_from_the_state_stops_delivering_until_it_is_back() {
    let (server, http) = (Server::start(Kind::MariaDb), Http::new());
    create_items(&server);
    let path = Forwarder::to(server.port());
    let mut leader = http.serve(member(&server, SHORT)).with("port", path.port()).with("replication_host", "127.0.0.1");
    leader.set("replication_port", server.port()).set("replication_user", USER);
    leader.set("replication_password", PASSWORD).start();

    path.point_at(None);
    wait_for_role(&http, "standby");
    server.sql(insert(1));
    assert!(ids(leader.wait_until_logged("standing by until")).is_empty());
    path.point_at(Some(server.port()));
    // On a loaded machine the lease may run out again, which repeats the row.
    let mut delivered = ids(leader.catch_up());
    delivered.dedup();
    assert_eq!(delivered, [1]);
}
