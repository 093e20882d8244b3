//! Outbox tables, on a file. The brokers' modules have their topics, keys and headers.

use rowtide_testkit::{Kind, Rowtide, Server};
use serde_json::{Value, json};

use crate::operate::Checks;
use crate::{create_items, rowtide};

/// Creates `shop.outbox`, with the usual columns.
pub(crate) fn create(server: &Server, payload: &str) {
    server.sql(format!(
        "CREATE TABLE shop.outbox (id VARCHAR(9) PRIMARY KEY, aggregatetype TEXT, aggregateid VARCHAR(40), type MEDIUMTEXT,
         payload {payload})"
    ));
}

/// Has the instance that `start` makes send one event with awkward headers and one of NULLs, to `cdc.e.a_b`.
#[cfg(all(feature = "nats", feature = "rabbitmq", feature = "redis"))]
pub(crate) fn send_awkward_events(
    server: &Server,
    rowtide: Rowtide<'_>,
    inbox: &rowtide_testkit::Inbox,
) -> Vec<rowtide_testkit::Delivery> {
    server.sql("DROP TABLE IF EXISTS shop.outbox");
    create(server, "TEXT");
    let rowtide = rowtide.with("outbox_table", "shop.outbox").with("outbox_topic", "cdc.e.%{aggregatetype}");
    let mut rowtide = rowtide.with("outbox_headers", "id, type, CC=id, Nats-Msg-Id=id, message=id").started();
    server.sql(
        r"INSERT INTO shop.outbox VALUES ('e1', 'a\nb', '42', 'x\r\ny: z', 'text'), ('e2', 'a\nb', NULL, NULL, NULL)",
    );
    let events = || Vec::from_iter(inbox.read().into_iter().filter(|it| it.place == "cdc.e.a_b"));
    rowtide.wait_until("the events", |_| events().len() >= 2).stop();
    events()
}

fn events(rowtide: &mut Rowtide<'_>) -> Vec<Value> {
    rowtide.catch_up().messages("shop").into_iter().filter(|message| message["table"] != "items").collect()
}

#[test]
fn inserts_are_events_and_nothing_else_is() {
    let server = Server::start(Kind::MySql84);
    create_items(&server);
    create(&server, "JSON");
    server.sql("INSERT INTO shop.outbox VALUES ('old', 'Order', '1', 'placed', '{}')");
    let rowtide = rowtide(&server).with("outbox_table", "shop.outbox, shop.out_*").with("bootstrap_on_start", true);
    let mut rowtide = rowtide
        .with("mask", "shop.outbox.type=first(2), shop.outbox.payload->$.card=drop")
        .with("output_truncate", true);
    assert!(Checks::of(&rowtide).text("outbox").contains("1 outbox table"));
    rowtide.start();
    server.sql_all([
        "BEGIN",
        "INSERT INTO shop.items VALUES (1, 'tea')",
        r#"INSERT INTO shop.outbox VALUES ('e1', 'Purchase Order', '42', 'placed', '{"total": 5, "card": "4111"}')"#,
        "UPDATE shop.outbox SET id = 'moved' WHERE id = 'e1'",
        "DELETE FROM shop.outbox WHERE id = 'moved'",
        "COMMIT",
        "CREATE TABLE shop.out_2 (id INT, aggregatetype TEXT, aggregateid INT, type TEXT, payload BLOB)",
        "INSERT INTO shop.out_2 VALUES (2, NULL, NULL, NULL, X'00FF')",
        "TRUNCATE shop.out_2",
    ]);
    let event = |table: &str, topic: &str, key: Value, headers: Value, payload: Value| {
        let topic = format!("outbox.event.{topic}");
        json!({"database": "shop", "table": table, "type": "event", "topic": topic, "key": key, "headers": headers, "payload": payload})
    };
    let mut expected = vec![
        event("outbox", "Purchase_Order", json!("42"), json!({"id": "e1", "type": "pl"}), json!({"total": 5})),
        event("out_2", "_", Value::Null, json!({"id": "2"}), json!("AP8=")),
    ];
    assert_eq!(events(&mut rowtide), expected);
    assert!(rowtide.messages("shop").iter().any(|message| message["type"] == "insert" && message["commit"] == true));

    server.sql("INSERT INTO maxwell.bootstrap (database_name, table_name) VALUES ('shop', 'outbox')");
    expected.push(event("outbox", "Order", json!("1"), json!({"id": "old", "type": "pl"}), json!({})));
    rowtide.wait_until("the load", |rowtide| rowtide.lines().iter().any(|line| line.contains(r#""id":"old""#)));
    assert_eq!(events(&mut rowtide), expected);
    let refusal = rowtide.command_line(&["verify", "--database=shop", "--table=outbox"]).output().unwrap();
    assert!(
        !refusal.status.success() && String::from_utf8_lossy(&refusal.stdout).contains("is an outbox"),
        "{refusal:?}"
    );

    server.sql_all(["SET binlog_row_image = MINIMAL", "ALTER TABLE shop.out_2 MODIFY aggregateid INT DEFAULT 7"]);
    server.sql("INSERT INTO shop.out_2 (id) VALUES (3)");
    rowtide.assert_fails_naming(&["shop.out_2", "aggregateid", "binlog_row_image=FULL"]);
}

#[test]
fn an_outbox_that_could_give_no_events_is_refused() {
    let server = Server::start(Kind::MariaDb);
    create_items(&server);
    create(&server, "JSON");
    let instance = || rowtide(&server).with_state_dir().with("outbox_table", "shop.outbox");
    let cases: [(_, _, &[_]); 4] = [
        ("outbox_table", "shop.outbx", &["shop.outbx", "spelling"]),
        ("outbox_key_column", "aggregate_id", &["aggregate_id", "outbox_key_column"]),
        ("filter", "exclude: shop.outbox", &["is excluded"]),
        ("exclude_columns", "payload", &["payload", "exclude_columns"]),
    ];
    for (option, value, words) in cases {
        let mut rowtide = instance().with(option, value);
        assert!(words.iter().all(|word| Checks::of(&rowtide).text("outbox").contains(word)), "{option}");
        rowtide.launch().assert_fails_naming(words);
    }

    // The stored catalog lacks the column, which is there before any event is.
    let mut rowtide = instance();
    rowtide.start().stop();
    server
        .sql_all(["ALTER TABLE shop.outbox ADD trace TEXT", "INSERT INTO shop.outbox (id, trace) VALUES ('e1', 't')"]);
    assert_eq!(
        events(rowtide.set("outbox_headers", "traceparent=trace").start())[0]["headers"],
        json!({"traceparent": "t"})
    );
    server.sql_all(["ALTER TABLE shop.outbox DROP trace", "INSERT INTO shop.outbox (id) VALUES ('e2')"]);
    rowtide.assert_fails_naming(&["shop.outbox", "trace", "outbox_headers"]);
}
