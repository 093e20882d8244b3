//! `rowtide position skip`, at transactions that cannot be decoded.

use rowtide_testkit::{Kind, Rowtide, Server};
use serde_json::json;

use super::{Checks, assert_refuses, assert_says, position};
use crate::steps::{ids, insert, log_end};
use crate::{create_items, rowtide};

fn only_the_blocking_transaction_is_left_out(server: &Server, rowtide: Rowtide<'_>) {
    create_items(server);
    let mut rowtide = rowtide.started();
    assert_refuses(rowtide.stop(), &["position", "skip"], &["has not stopped at a transaction"]);
    let start = log_end(server);
    let unlogged_rows =
        |id| ["SET binlog_format = STATEMENT".to_owned(), insert(id), "SET binlog_format = ROW".to_owned()];
    server.sql(insert(1));
    server.sql_all(unlogged_rows(2));
    server.sql_all([&insert(3), "SET binlog_format = STATEMENT", "XA START 'a'", &insert(4), "XA END 'a'"]);
    server.sql_all(["XA PREPARE 'a'", "XA COMMIT 'a'", "SET binlog_format = ROW", &insert(5)]);

    rowtide.launch().assert_fails_naming(&["as a statement", "`rowtide position skip`"]);
    assert_says(&rowtide, &["position", "show"], &["Blocked by", "as a statement"]);
    assert!(Checks::of(&rowtide).text("last-stop").contains("rowtide position skip"));
    assert_says(&rowtide, &["position", "skip", "--dry_run"], &[r#"DML on "shop.items""#, "Nothing has been changed"]);
    let (before, report) = (position(&rowtide, &["show"]), position(&rowtide, &["skip"]));
    let after = position(&rowtide, &["show"]);
    assert_eq!((&after["position"], &after["skips"]), (&before["position"], &json!([report["transaction"]])));
    assert_refuses(&rowtide, &["position", "skip"], &["has not stopped at a transaction"]);

    rowtide.launch().assert_fails_naming(&["leaving out the transaction", "as a statement"]);
    assert_says(&rowtide, &["position", "skip"], &["XA COMMIT X'61'"]);
    assert_eq!(ids(rowtide.start().stop()), [1, 3, 5]);
    let status = position(&rowtide, &["show"]);
    assert_eq!((&status["blocker"], &status["skips"]), (&json!(null), &json!([])));

    // After a rewind it is tried again, since its cause may have been dealt with.
    position(&rowtide, &["set", &start]);
    assert_refuses(&rowtide, &["position", "skip"], &["has not stopped at a transaction"]);
    rowtide.launch().assert_fails_naming(&["as a statement"]);
}

#[test]
fn by_file_with_the_state_in_the_database() {
    let server = Server::start(Kind::MySql57);
    only_the_blocking_transaction_is_left_out(&server, rowtide(&server));
}

#[test]
fn by_gtid_with_the_state_in_a_directory() {
    let server = Server::start(Kind::MariaDb);
    only_the_blocking_transaction_is_left_out(&server, rowtide(&server).with_state_dir().with("gtid_mode", true));
}
