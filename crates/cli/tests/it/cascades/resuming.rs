//! Indexes across kills, loads and skipped transactions.

use std::fs;

use rowtide_testkit::{Kind, Server};
use serde_json::json;

use super::{FAMILY, assert_copied, create, outline, run, settle, watched};
use crate::operate::position;
use crate::rowtide;
use crate::scripts::set_script;

const PARENTS: u32 = 60;

#[test]
fn an_index_outlasts_kills_and_a_lost_one_is_made_up_for() {
    let server = Server::start(Kind::MySql84);
    let (rowtide, http) = watched(&server);
    let mut rowtide = rowtide.started();
    create(&server, "shop", FAMILY);
    let mut random = fastrand::Rng::with_seed(1);
    for round in 1..=PARENTS {
        let id = 100 + round;
        let other = 100 + random.u32(1..=round);
        run(
            &server,
            "shop",
            &format!(
                "INSERT INTO customers VALUES ({id}, 'n'); INSERT INTO orders VALUES ({id}, {id}, 'o');
                 INSERT INTO items VALUES ({id}, 1, 'i'), ({id}, 2, 'j'); INSERT INTO reviews VALUES ({id}, {id}, 1);
                 UPDATE orders SET customer = {id} WHERE customer = {other}; UPDATE orders SET id = id + 1000 WHERE id = {other};
                 DELETE FROM customers WHERE id = {};",
                100 + random.u32(1..=round)
            ),
        );
        if round % 12 == 0 {
            rowtide.catch_up().kill().start();
        }
    }
    settle(&mut rowtide, &http);
    assert_copied(&server, &mut rowtide, "shop", &[]);

    // The rows are owed when the instance stops, since it cannot read them.
    rowtide.stop();
    server.sql("UPDATE shop.customers SET id = 8 WHERE id = 3");
    let mut writer = server.connect();
    writer.execute("LOCK TABLES shop.reviews WRITE").unwrap();
    rowtide.start().catch_up().stop();
    drop(writer);
    fs::remove_dir_all(rowtide.folder().join("state/rowtide-buffer")).unwrap();
    rowtide.start().wait_until_logged("a reload of \"shop.reviews\" is complete");
    let owed = rowtide.log().matches("nothing tells any more").count();
    rowtide.wait_until("the reloads", |it| it.log().matches("is complete, with").count() == owed);
    settle(&mut rowtide, &http);
    assert_copied(&server, &mut rowtide, "shop", &[]);
}

#[test]
fn a_bootstrap_brings_back_no_row_that_a_cascade_has_changed() {
    let server = Server::start(Kind::MariaDb);
    create(
        &server,
        "shop",
        &format!(
            "{FAMILY} INSERT INTO customers SELECT seq, 'n' FROM seq_100_to_399;
             INSERT INTO orders SELECT seq, 100 + seq % 300, 'o' FROM seq_100_to_2999;
             INSERT INTO items SELECT seq, 1, 'i' FROM seq_100_to_2999;
             INSERT INTO reviews SELECT seq, 100 + seq % 300, 1 FROM seq_100_to_2999;"
        ),
    );
    let (rowtide, http) = watched(&server);
    let rowtide = rowtide.with("bootstrap_on_start", true).with("bootstrap_max_rows_per_second", 10_000);
    let mut rowtide = rowtide.started();
    http.wait_for_figure("rowtide_cascade_tables{state=\"complete\"}", |count| count == 3.0);
    let mut ids = 100..400;
    rowtide.wait_until("the loads", |it| {
        for id in ids.by_ref().take(4) {
            server.sql(match id % 3 {
                0 => format!("DELETE FROM shop.customers WHERE id = {id}"),
                1 => format!("UPDATE shop.customers SET id = -id WHERE id = {id}"),
                _ => format!("UPDATE shop.orders SET id = -id WHERE customer = {id}"),
            });
        }
        it.messages("shop").iter().filter(|message| message["type"] == "bootstrap-complete").count() == 4
    });
    settle(&mut rowtide, &http);
    assert_copied(&server, &mut rowtide, "shop", &[]);
}

#[test]
fn a_transaction_that_is_skipped_still_changes_the_index() {
    let server = Server::start(Kind::MariaDb);
    let mut rowtide = rowtide(&server).with_state_dir();
    set_script(&mut rowtide, "function process_row(row) { if (row.data && row.data.name == 'bad') throw 'refused'; }")
        .start();
    create(&server, "shop", FAMILY);
    let first = rowtide.catch_up().messages("shop").len();
    run(
        &server,
        "shop",
        "BEGIN; DELETE FROM customers WHERE id = 1; INSERT INTO customers VALUES (1, 'bad');
         INSERT INTO orders VALUES (12, 1, 'n'); UPDATE customers SET name = 'good' WHERE id = 1; COMMIT;
         DELETE FROM customers WHERE id = 1;",
    );
    rowtide.assert_fails_naming(&["refused"]);
    position(&rowtide, &["skip"]);
    let expected = json!([
        ["delete", "orders", {"id": 12, "customer": 1}],
        ["delete", "customers", {"id": 1, "name": "good"}],
    ]);
    assert_eq!(outline(rowtide.start().catch_up(), "shop", first), expected);
}
