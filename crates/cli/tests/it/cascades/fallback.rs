//! The messages that stand for rows which no index can tell.

use std::fs;

use rowtide_testkit::{Kind, Server};
use serde_json::json;

use super::{FAMILY, create, outline, run, settle, watched};

#[test]
fn each_level_is_told_as_far_as_it_can_be() {
    let server = Server::start(Kind::MySql84);
    let instance = |name, value| {
        let (rowtide, http) = watched(&server);
        (rowtide.with(name, value).started(), http)
    };
    let (mut lost, http) = instance("cascades", "rows");
    let (mut asked, _port) = instance("cascades", "messages");
    let (mut limited, limited_http) = instance("cascade_index_limit", "1");
    let (mut off, _port) = instance("cascades", "off");
    let wraps = "CREATE TABLE wraps (id INT PRIMARY KEY, order_id INT NOT NULL, line INT NOT NULL,
        FOREIGN KEY (order_id, line) REFERENCES items (order_id, line) ON UPDATE CASCADE ON DELETE CASCADE);
        INSERT INTO wraps VALUES (1, 30, 1), (2, 40, 1);";
    create(&server, "shop", &format!("{FAMILY} {wraps}"));
    let first = lost.catch_up().stop().messages("shop").len();
    limited_http.wait_for_figure("rowtide_cascade_tables{state=\"unindexed\"}", |count| count == 4.0);
    fs::remove_dir_all(lost.folder().join("state/rowtide-buffer")).unwrap();
    run(&server, "shop", "DELETE FROM customers WHERE id = 1; UPDATE orders SET id = 31 WHERE id = 30;");
    lost.start();

    let reference = |table, column| json!({"database": "shop", "table": table, "column": column});
    let expected = json!([
        ["cascade-delete", "orders", {"customer": 1}],
        ["cascade-update", "reviews", {"customer": null}, {"customer": 1}],
        ["delete", "customers", {"id": 1, "name": "a"}],
        ["cascade-delete", "items", {"order_id": reference("orders", "id")}],
        ["cascade-delete", "wraps", {"order_id": reference("items", "order_id"), "line": reference("items", "line")}],
        ["cascade-update", "items", {"order_id": 31}, {"order_id": 30}],
        ["cascade-update", "wraps", {"order_id": 31}, {"order_id": 30}],
        ["update", "orders", {"id": 31, "customer": 3, "note": "w"}, {"id": 30}],
    ]);
    for rowtide in [&mut lost, &mut asked, &mut limited] {
        assert_eq!(outline(rowtide.catch_up(), "shop", first), expected);
    }
    assert_eq!(outline(off.catch_up(), "shop", first), json!([expected[2], expected[7]]));
    assert!(lost.log().contains("not yet filled") && limited.log().contains("cascade_index_limit"));

    settle(&mut lost, &http);
    assert_eq!(http.figure("rowtide_cascade_messages_total"), 6.0);
    server.sql("DELETE FROM shop.customers WHERE id = 4");
    let expected = json!([
        ["delete", "wraps", {"id": 2, "order_id": 40, "line": 1}],
        ["delete", "items", {"order_id": 40, "line": 1}],
        ["delete", "orders", {"id": 40, "customer": 4}],
        ["delete", "customers", {"id": 4, "name": "d"}],
    ]);
    assert_eq!(outline(lost.catch_up(), "shop", first + 8), expected);

    // Under the same limit, no table is read again.
    limited.stop();
    let mut writer = server.connect();
    writer.execute("LOCK TABLES shop.orders WRITE, shop.items WRITE, shop.reviews WRITE, shop.wraps WRITE").unwrap();
    assert_eq!(limited.start().catch_up().log().matches("does not fit into cascade_index_limit").count(), 4);
    drop(writer);
    settle(limited.stop().set("cascade_index_limit", 1 << 20).start(), &limited_http);
    assert_eq!(limited_http.figure("rowtide_cascade_tables{state=\"complete\"}"), 4.0);
}

#[test]
fn rows_that_are_owed_when_an_index_lapses_still_reach_the_copy() {
    let server = Server::start(Kind::MariaDb);
    let (rowtide, http) = watched(&server);
    let mut rowtide = rowtide.with("filter", "exclude: shop.customers").with("ignore_missed_changes", true).started();
    create(&server, "shop", FAMILY);
    let first = rowtide.catch_up().stop().messages("shop").len();
    // No row is read again before the stream has passed all of this.
    run(
        &server,
        "shop",
        "DELETE FROM items WHERE order_id <> 40; DELETE FROM reviews;
         UPDATE customers SET id = 8 WHERE id = 3; UPDATE orders SET id = 41 WHERE id = 40;
         SET binlog_format = STATEMENT; UPDATE customers SET name = 'z'; SET binlog_format = ROW;
         DELETE FROM customers WHERE id = 8; UPDATE orders SET id = 42 WHERE id = 41;",
    );
    rowtide.start().wait_until_logged("a reload of \"shop.items\" is complete");
    http.wait_for_figure("rowtide_cascade_tables{state=\"owing\"}", |count| count == 0.0);
    let messages = outline(rowtide.catch_up(), "shop", first);
    // The messages name values that the consumer's rows do not yet have.
    for expected in [
        json!(["cascade-delete", "orders", {"customer": 8}]),
        json!(["delete", "orders", {"id": 30, "customer": 8}]),
        json!(["delete", "items", {"order_id": 40, "line": 1}]),
        json!(["bootstrap-insert", "items", {"order_id": 42, "line": 1, "sku": "mug"}]),
    ] {
        assert!(messages.as_array().unwrap().contains(&expected), "{expected} is not in {messages}");
    }
}
