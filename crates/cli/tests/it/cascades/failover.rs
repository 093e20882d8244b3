//! Indexes across a change of the primary, and of the leader.

use std::fs;

use rowtide_testkit::{Kind, Server};

use super::{FAMILY, assert_copied, create, run, settle};
use crate::failover::Pair;
use crate::monitoring::Http;
use crate::rowtide;

fn fail_over(kind: Kind) {
    let pair = Pair::start(kind, true);
    let http = Http::new();
    let mut rowtide = http.serve(pair.instance().with_state_dir().with("gtid_mode", true)).started();
    create(&pair.primary, "shop", &format!("{FAMILY} DELETE FROM customers WHERE id = 1;"));
    settle(&mut rowtide, &http);
    pair.stop_replication();
    pair.promote();
    run(&pair.replica, "shop", "DELETE FROM customers WHERE id = 2; UPDATE orders SET id = 31 WHERE id = 30;");
    settle(rowtide.set_server(&pair.replica), &http);

    // An index that had to be filled would come too late for this.
    rowtide.kill();
    run(&pair.replica, "shop", "DELETE FROM customers WHERE id = 3;");
    settle(rowtide.start(), &http);
    assert_copied(&pair.replica, &mut rowtide, "shop", &[]);
}

#[test]
fn an_index_outlasts_a_failover_of_mariadb() {
    fail_over(Kind::MariaDb);
}

#[test]
fn an_index_outlasts_a_failover_of_mysql() {
    fail_over(Kind::MySql84);
}

#[test]
fn a_new_leader_fills_an_index_that_it_lacks_or_has_from_an_earlier_term() {
    let server = Server::start(Kind::MariaDb);
    let member = |http: &Http| http.serve(rowtide(&server).with("ha", true).with("ha_lease_seconds", 3600));
    let (first_http, second_http) = (Http::new(), Http::new());
    let mut first = member(&first_http).started();
    let mut second = member(&second_http);
    fs::hard_link(first.output_file(), second.output_file()).unwrap();
    second.launch().wait_until_logged("standing by");
    create(&server, "shop", FAMILY);
    first.catch_up().stop();
    settle(second.wait_until_following(), &second_http);
    run(&server, "shop", "DELETE FROM customers WHERE id = 1; UPDATE orders SET customer = 4 WHERE id = 20;");
    settle(&mut second, &second_http);
    first.launch().wait_until_logged("standing by");
    second.stop();

    // Its own index has that order under its earlier customer.
    settle(first.wait_until_following(), &first_http);
    run(&server, "shop", "DELETE FROM customers WHERE id IN (2, 3);");
    settle(&mut first, &first_http);
    assert_copied(&server, &mut first, "shop", &[]);
}
