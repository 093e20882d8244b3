//! A new primary under `--gtid_mode`.

use std::fs;
use std::path::PathBuf;

use rowtide_testkit::{Audit, Kind, Ledger, Rowtide, Server, Signal, wait_until};
use serde_json::json;

use super::{Pair, last_gtid};
use crate::bootstrap::loaded_ids;
use crate::create_items;
use crate::monitoring::{Http, launch_clogged};
use crate::operate::assert_says;
use crate::scripts::{on_items, set_script};
use crate::steps::{ids, insert};
use crate::xa::prepare;

const STOCK: u64 = 1000;

/// The replica has every change, but not the saves of the state that came after the last.
fn goes_on_and_repeats_nothing(kind: Kind) {
    let (pair, http) = (Pair::start(kind, true), Http::new());
    let (primary, replica, ledger) = (&pair.primary, &pair.replica, Ledger::create(&pair.primary));
    create_items(primary);
    let stock: Vec<_> = (1..=STOCK).map(|id| format!("({id})")).collect();
    primary.sql_all(["CREATE DATABASE depot", "CREATE TABLE depot.stock (id INT PRIMARY KEY)"]);
    primary.sql(format!("INSERT INTO depot.stock VALUES {}", stock.join(",")));
    let rowtide = pair.instance().with("gtid_mode", true).with("bootstrap_max_rows_per_second", STOCK / 4);
    let mut rowtide = http.serve(rowtide).started();
    ledger.under_load(|| ledger.wait_for_commits(20));
    primary.sql("INSERT INTO maxwell.bootstrap (database_name, table_name) VALUES ('depot', 'stock')");
    rowtide.wait_until("the load to begin", |it| !loaded_ids(&it.messages("depot")).is_empty()).signal(Signal::STOP);

    primary.sql_all(["ALTER TABLE shop.items CHANGE name title TEXT", &insert(1)]);
    prepare(primary, "'kept'", 2);
    pair.stop_replication();
    let entries = |server: &Server| server.value("SELECT COUNT(*) FROM maxwell.rowtide_history");
    rowtide.signal(Signal::CONT).wait_until("the history to be saved", |_| entries(primary) != entries(replica));
    let (_, saved) = primary.position();
    http.wait_for_figure("rowtide_last_collected_segment_offset", |read| read >= saved as f64);
    pair.promote();

    replica.sql_all(["XA COMMIT 'kept'", "ALTER TABLE shop.items CHANGE title label TEXT", &insert(3)]);
    let ledger = Ledger::on(replica);
    ledger.under_load(|| ledger.wait_for_commits(20));
    rowtide.set_server(replica).wait_until_logged("is complete").catch_up();
    for words in ["only wrote to the state database", "storing the position and the schema anew"] {
        assert!(rowtide.log().contains(words), "{words}");
    }
    assert!(!rowtide.log().contains("looking for them in the binlog") && !rowtide.log().contains("capturing"));

    rowtide.stop();
    replica.sql_all([&insert(4), "DROP TABLE shop.items"]);
    assert_eq!(ledger.audit(rowtide.start().lines()), Audit::default());
    assert_eq!(loaded_ids(&rowtide.messages("depot")), Vec::from_iter(1..=STOCK));
    let expected =
        json!([{"id": 1, "title": null}, {"id": 2, "title": null}, {"id": 3, "label": null}, {"id": 4, "label": null}]);
    assert_eq!(rowtide.rows("shop"), expected);
}

#[test]
fn mysql_goes_on_and_repeats_nothing() {
    goes_on_and_repeats_nothing(Kind::MySql84);
}

#[test]
fn mariadb_goes_on_and_repeats_nothing() {
    goes_on_and_repeats_nothing(Kind::MariaDb);
}

/// The lost DDL keeps the types, so only the history can give the right names afterwards.
fn stops_at_lost_changes_until_told_to_go_on(kind: Kind) {
    let pair = Pair::start(kind, true);
    let (primary, replica) = (&pair.primary, &pair.replica);
    create_items(primary);
    let mut rowtide = pair.instance().with("gtid_mode", true).started();
    pair.stop_replication();
    primary.sql_all(["ALTER TABLE shop.items CHANGE name lost VARCHAR(20)", &insert(1)]);
    rowtide.catch_up();
    let first_lost = match kind {
        Kind::MariaDb => format!("0-1-{} to ", last_gtid(replica)[4..].parse::<u64>().unwrap() + 1),
        _ => {
            let executed = replica.value("SELECT @@gtid_executed");
            let (uuid, last) = executed.split_once(":1-").unwrap();
            format!("{uuid}:{}-", last.parse::<u64>().unwrap() + 1)
        }
    };
    // On MariaDB these take the numbers of the lost ones.
    replica.sql_all((2..=9).map(insert));
    replica.sql("ALTER TABLE shop.items CHANGE name title VARCHAR(20)");
    pair.promote();

    rowtide.assert_fails_naming(&[&first_lost, "--accept_lost_transactions"]);
    assert_eq!(ids(&mut rowtide), [1]);
    if kind == Kind::MariaDb {
        rowtide.launch().assert_fails_naming(&[&first_lost]);
    }
    rowtide.set_server(replica).set("accept_lost_transactions", true).start().stop();
    assert!(rowtide.log().contains(&format!("going on without {first_lost}")));
    replica.sql(insert(10));
    let rows = rowtide.unset("accept_lost_transactions").start().rows("shop");
    assert_eq!(ids(&mut rowtide), Vec::from_iter(1..=10));
    assert_eq!([&rows[1], &rows[9]], [&json!({"id": 2, "name": null}), &json!({"id": 10, "title": null})]);
}

#[test]
fn mysql_stops_at_lost_changes_until_told_to_go_on() {
    stops_at_lost_changes_until_told_to_go_on(Kind::MySql84);
}

#[test]
fn mariadb_stops_at_lost_changes_until_told_to_go_on() {
    stops_at_lost_changes_until_told_to_go_on(Kind::MariaDb);
}

/// Only the dump loses the old server, so the lag's connection could stay with that one.
#[test]
fn a_replica_that_is_behind_is_waited_for_and_the_lag_is_then_that_behind_it() {
    let (pair, http) = (Pair::start(Kind::MariaDb, true), Http::new());
    create_items(&pair.primary);
    let mut rowtide = http.serve(pair.instance()).with_state_dir().with("gtid_mode", true).started();
    http.wait_for_no_lag();
    pair.stop_replication();
    pair.replica.sql("SET GLOBAL read_only = ON");
    pair.primary.sql(insert(1));
    rowtide.catch_up();
    pair.address.divert(pair.replica.port());
    let dump = "SELECT id FROM information_schema.processlist WHERE command = 'Binlog Dump' AND user <> 'root'";
    pair.primary.sql(format!("KILL {}", pair.primary.value(dump)));
    rowtide.wait_until_logged("waiting for it to catch up");
    pair.primary.sql(insert(2));
    pair.replica.sql("START REPLICA");
    assert_eq!(ids(rowtide.catch_up()), [1, 2]);
    http.wait_for_figure("rowtide_lag_bytes", |bytes| bytes == 0.0);
}

/// Kills an instance once its segments have all that is committed, and makes its next launch write to its file.
fn kill_when_archived(rowtide: &mut Rowtide<'_>, server: &Server) {
    let (mark, buffer) = (server.set_mark(), rowtide.folder().join("state/rowtide-buffer"));
    let entries = |folder: PathBuf| fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path());
    let has_mark = |path| fs::read(path).is_ok_and(|bytes| bytes.windows(mark.len()).any(|it| it == mark.as_bytes()));
    wait_until("the segments to have all", || entries(buffer.clone()).flat_map(entries).any(has_mark));
    rowtide.kill();
}

#[test]
fn segments_of_the_old_primary_are_delivered_unless_the_new_one_lacks_them() {
    let pair = Pair::start(Kind::MariaDb, true);
    let (primary, replica) = (&pair.primary, &pair.replica);
    primary.sql_all(["CREATE DATABASE shop", "CREATE TABLE shop.items (id INT PRIMARY KEY, body MEDIUMTEXT)"]);
    let instance = || pair.instance().with_state_dir().with("gtid_mode", true).with("buffer_size", "64KiB");
    let [mut whole, mut ahead] = [instance().started(), instance().started()];
    whole.catch_up();
    let _clogs = [&mut whole, &mut ahead].map(|rowtide| launch_clogged(rowtide.stop()));
    primary.sql("INSERT INTO shop.items SELECT seq, REPEAT('x', 20000) FROM shop.seq_1_to_10");
    pair.sync();
    replica.sql("FLUSH LOGS");
    wait_until("the replica's purge", || {
        primary.set_mark();
        replica.sql(format!("PURGE BINARY LOGS TO '{}'", replica.position().0));
        replica.sql("SHOW BINARY LOGS").len() == 1
    });
    kill_when_archived(&mut whole, primary);
    pair.stop_replication();
    primary.sql(insert(11));
    kill_when_archived(&mut ahead, primary);
    let lost = last_gtid(primary);
    pair.promote();
    replica.sql(insert(12));

    assert_eq!(ids(whole.set_server(replica).start()), Vec::from_iter((1..=10).chain([12])));
    ahead.set_server(replica).launch().assert_fails_naming(&[&lost, "--accept_lost_transactions"]);
    assert!(ids(&mut ahead).is_empty());
    assert_eq!(ids(ahead.set("accept_lost_transactions", true).start()), Vec::from_iter(1..=12));
}

/// The commit's file and offset are those of the old primary, and the search is on the new one.
#[test]
fn rows_that_were_prepared_before_the_first_start_are_found_for_a_commit_in_the_segments() {
    let pair = Pair::start(Kind::MariaDb, true);
    pair.primary.sql_all(["CREATE DATABASE shop", "CREATE TABLE shop.items (id INT PRIMARY KEY, body MEDIUMTEXT)"]);
    prepare(&pair.primary, "'early'", 11);
    let mut rowtide = pair.instance().with_state_dir().with("gtid_mode", true).with("buffer_size", "64KiB").started();
    let _clog = launch_clogged(rowtide.stop());
    pair.primary.sql("INSERT INTO shop.items SELECT seq, REPEAT('x', 20000) FROM shop.seq_1_to_10");
    pair.primary.sql("XA COMMIT 'early'");
    kill_when_archived(&mut rowtide, &pair.primary);
    pair.stop_replication();
    pair.promote();
    assert_eq!(ids(rowtide.set_server(&pair.replica).start()), Vec::from_iter(1..=11));
}

/// Its state is as the replica had it, so only its memory tells what it has delivered.
#[test]
fn a_leader_whose_lease_ran_out_in_the_failover_still_notices_lost_changes() {
    let pair = Pair::start(Kind::MariaDb, true);
    create_items(&pair.primary);
    let mut leader = pair.instance().with("gtid_mode", true).with("ha", true).with("ha_lease_seconds", 2).started();
    pair.stop_replication();
    pair.primary.sql(insert(1));
    leader.catch_up();
    pair.address.point_at(None);
    leader.wait_until_logged("standing by until");
    pair.promote();
    leader.assert_fails_naming(&["lacks transactions", "--accept_lost_transactions"]);
    let mut standby = pair.instance().with("gtid_mode", true).with("ha", true);
    standby.set_server(&pair.replica).launch().assert_fails_naming(&["lacks transactions"]);
    standby.set("accept_lost_transactions", true).start().stop().unset("accept_lost_transactions").start();
}

fn a_skip_holds_on_the_new_primary(kind: Kind) {
    let pair = Pair::start(kind, true);
    create_items(&pair.primary);
    let mut rowtide = pair.instance().with("gtid_mode", true);
    set_script(&mut rowtide, &on_items("if (row.data.id == 2) throw 'never';")).start();
    pair.primary.sql_all((1..=3).map(insert));
    rowtide.assert_fails_naming(&["never"]);
    assert_says(&rowtide, &["position", "skip"], &["1 insert"]);
    pair.stop_replication();
    pair.promote();
    assert_eq!(ids(rowtide.set_server(&pair.replica).start()), [1, 3]);
}

#[test]
fn mariadb_a_skip_holds_on_the_new_primary() {
    a_skip_holds_on_the_new_primary(Kind::MariaDb);
}

#[test]
fn mysql_a_skip_holds_on_the_new_primary() {
    a_skip_holds_on_the_new_primary(Kind::MySql84);
}
