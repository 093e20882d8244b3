//! The producers for Redis, NATS and RabbitMQ, against real servers.

mod nats;
mod rabbitmq;
mod redis;

use std::collections::BTreeSet;
use std::ops::RangeInclusive;
use std::sync::LazyLock;

use rowtide_testkit::{Audit, BrokerNode, Certificates, Forwarder, Inbox, Kind, Ledger, Rowtide, Server};
use serde_json::{Value, json};

use crate::monitoring::Http;
use crate::operate::{Checks, position};

static CERTIFICATES: LazyLock<Certificates> = LazyLock::new(Certificates::generate);

/// A server with `shop.items (id, name)`.
fn shop() -> Server {
    let server = Server::start(Kind::MariaDb);
    server.sql_all(["CREATE DATABASE shop", "CREATE TABLE shop.items (id INT PRIMARY KEY, name LONGTEXT)"]);
    server
}

/// One transaction, in which the rows `large` have `bytes` each and the others few.
fn insert(server: &Server, ids: RangeInclusive<u64>, (large, bytes): (&[u64], usize)) {
    let large: String = large.iter().map(|id| format!(", {id}")).collect();
    let (name, (first, last)) = (format!("REPEAT('x', IF(seq IN (0{large}), {bytes}, 1))"), ids.into_inner());
    server.sql(format!("INSERT INTO shop.items SELECT seq, {name} FROM shop.seq_{first}_to_{last}"));
}

const ALL_SMALL: (&[u64], usize) = (&[], 0);

/// The ids of the items in `inbox`, as they have come. Dead letters are left out.
fn ids(inbox: &Inbox) -> Vec<u64> {
    let messages = inbox.bodies().into_iter().map(|body| serde_json::from_str::<Value>(&body).unwrap());
    let items = messages.filter(|message| message["table"] == "items" && message["reason"].is_null());
    items.filter_map(|message| message["data"]["id"].as_u64()).collect()
}

fn first_copies(ids: impl IntoIterator<Item = u64>) -> Vec<u64> {
    let mut seen = BTreeSet::new();
    ids.into_iter().filter(|id| seen.insert(*id)).collect()
}

fn last_copies(ids: Vec<u64>) -> Vec<u64> {
    first_copies(ids.into_iter().rev()).into_iter().rev().collect()
}

/// The places in `inbox` of the messages about the database `shop`.
fn places(inbox: &Inbox) -> Vec<String> {
    inbox.read().into_iter().filter(|it| it.body.contains(r#""database":"shop""#)).map(|it| it.place).collect()
}

/// Requires `events` to be the two [awkward ones](crate::messages::outbox::send_awkward_events), the first with these `headers`.
#[track_caller]
fn assert_has_headers(events: &[rowtide_testkit::Delivery], headers: [(&str, &str); 3]) {
    assert_eq!(Vec::from_iter(events.iter().map(|event| &*event.body)), ["text", ""]);
    for (name, value) in headers.into_iter().chain([("id", "e1"), ("key", "42")]) {
        assert_eq!(events[0].headers.get(name).map(String::as_str), Some(value), "{events:?}");
    }
    assert!(["key", "type"].iter().all(|name| !events[1].headers.contains_key(*name)), "{events:?}");
}

/// Takes an instance that is yet to start, and whose `inbox` gets all that is sent under `cdc.`.
#[track_caller]
fn assert_follows_rules_and_sends_markers(server: &Server, rowtide: Rowtide<'_>, inbox: &Inbox) {
    let rowtide = rowtide.with("source_name", "eu1").with("topic_by_table", "shop.items=cdc.%{source}.stock");
    let mut rowtide = rowtide.with("transaction_topic", "cdc.commits").started();
    insert(server, 901..=902, ALL_SMALL);
    rowtide.catch_up().stop();
    assert_eq!(places(inbox), ["cdc.eu1.stock", "cdc.eu1.stock", "cdc.commits"]);
}

/// Takes an instance that is yet to start, whose `inbox` gets all that is sent under `cdc.`.
#[track_caller]
fn assert_carries_debeziums_messages(server: &Server, rowtide: Rowtide<'_>, inbox: &Inbox) {
    let rowtide = rowtide.with("format", "debezium").with("topic_prefix", "cdc");
    let mut rowtide = rowtide.with("debezium.schemas.enable", false).started();
    insert(server, 911..=911, ALL_SMALL);
    server.sql_all(["UPDATE shop.items SET id = 912 WHERE id = 911", "TRUNCATE shop.items"]);
    server.sql("ALTER TABLE shop.items COMMENT 'stock'");
    rowtide.catch_up().stop();
    let has = |text| inbox.bodies().iter().any(|body| body.contains(text));
    assert!(has(r#"{"type":"truncate","source""#) && has("COMMENT 'stock'"));
    let outline = |it: rowtide_testkit::Delivery| {
        let message: Value = serde_json::from_str(&it.body).unwrap();
        let parts = json!([it.place, message["op"], message["before"]["id"], message["after"]["id"]]);
        (message["op"].is_string() && message["source"]["table"] == "items").then_some(parts)
    };
    let place = "cdc.shop.items";
    let expected = json!([[place, "c", null, 911], [place, "d", 911, null], [place, "c", null, 912]]);
    assert_eq!(inbox.read().into_iter().filter_map(outline).collect::<Value>(), expected);
}

fn with_tls<'s>(rowtide: Rowtide<'s>, broker: &str) -> Rowtide<'s> {
    let Certificates { ca, client, .. } = &*CERTIFICATES;
    let files = [("ca", ca), ("cert", &client.cert), ("key", &client.key)];
    files
        .into_iter()
        .fold(rowtide, |rowtide, (name, path)| rowtide.with(&format!("{broker}_tls_{name}"), path.display()))
}

/// Takes an instance that would work with TLS, and leaves it unfit.
#[track_caller]
fn assert_verifies_tls(rowtide: &mut Rowtide<'_>, broker: &str) {
    let ca = format!("{broker}_tls_ca");
    rowtide.set(&ca, CERTIFICATES.stranger_ca.display()).launch().assert_fails_naming(&["fails TLS", &ca]);
}

/// Runs it until a message has waited too long, for the reason that `words` give, and leaves it ready to go on.
#[track_caller]
fn assert_waits_because(rowtide: &mut Rowtide<'_>, words: &[&str]) {
    // On a loaded machine the time may be up before the broker has answered at all.
    for timeout in [300, 2_000, 20_000] {
        rowtide.set("producer_ack_timeout", timeout).launch().wait_for_exit();
        if words.iter().all(|word| rowtide.log().contains(word)) {
            break;
        }
    }
    rowtide.assert_fails_naming(&[words, &["producer_ack_timeout"]].concat());
    rowtide.unset("producer_ack_timeout");
}

/// Takes an instance that is yet to start, and whose marks have a receiver, in `marks`. Items have none until `subscribe`.
#[track_caller]
fn assert_waits_for_a_receiver(
    (server, rowtide, marks): (&Server, Rowtide<'_>, &Inbox),
    (option, complaint): (&str, &str),
    subscribe: impl FnOnce() -> Inbox,
) {
    let http = Http::new();
    let mut rowtide = http.serve(rowtide).with("metrics_stall_timeout", 1).with(option, "drop").started();
    insert(server, 1..=20, ALL_SMALL);
    rowtide.catch_up().stop().unset(option).start();

    // Groups have grown by the time that they reach the items, and the mark behind those has a receiver.
    server.sql("BEGIN");
    (0..20).for_each(|_| drop(server.set_mark()));
    insert(server, 21..=40, ALL_SMALL);
    let behind = server.set_mark();
    server.sql("COMMIT");
    rowtide.wait_until_logged(complaint).wait_until_logged(&format!("{option}=drop"));
    assert_eq!(http.get("/healthcheck").0, 500);
    assert!(!marks.bodies().iter().any(|body| body.contains(&behind)), "a message has overtaken one that waits");

    let items = subscribe();
    rowtide.catch_up().wait_until("the items", |_| ids(&items).contains(&40)).stop();
    assert_eq!(ids(&items), Vec::from_iter(21..=40));
    let all = marks.bodies();
    assert_eq!(BTreeSet::from_iter(&all).len(), all.len(), "waiting has repeated a message");
}

/// Takes a running instance that reaches its broker through `path`, where the item `id` stalls. `meanwhile` runs then.
#[track_caller]
fn assert_fences_a_stalled_connection(
    (server, rowtide, inbox): (&Server, &mut Rowtide<'_>, &Inbox),
    (path, id): (&Forwarder, u64),
    meanwhile: impl FnOnce(&mut Rowtide<'_>),
) {
    insert(server, id - 1..=id - 1, ALL_SMALL);
    rowtide.catch_up();
    path.delay(&format!(r#""id":{id},"#));
    insert(server, id..=id, ALL_SMALL);
    rowtide.wait_until("the item to stall", |_| path.is_delaying());
    meanwhile(rowtide);
    insert(server, id + 1..=id + 1, ALL_SMALL);
    rowtide.wait_until("the next item, or a wait for the old connection", |rowtide| {
        ids(inbox).contains(&(id + 1)) || rowtide.log().contains("still has an earlier connection")
    });
    path.release();
    rowtide.catch_up();
    let arrived = Vec::from_iter(ids(inbox).into_iter().filter(|other| other.abs_diff(id) <= 1));
    assert_eq!([first_copies(arrived.clone()), last_copies(arrived)], [[id - 1, id, id + 1]; 2]);
}

/// Takes a running instance whose broker refuses messages of `bytes`, naming `limit`. `dead_letters` are at `topic`.
#[track_caller]
fn assert_refused_messages_have_their_fates(
    (server, rowtide, inbox): (&Server, &mut Rowtide<'_>, &Inbox),
    (bytes, limit): (usize, &str),
    (topic, dead_letters): (&str, &Inbox),
) {
    assert!(Checks::of(rowtide).producer().contains("acknowledgement lag"));
    insert(server, 1001..=1040, (&[1020, 1022], bytes));
    rowtide.assert_fails_naming(&["shop.items", "bytes", limit, "dead_letter_topic", "ignore_producer_error"]);
    assert_eq!(position(rowtide, &["skip", "--dry_run"])["content"]["rows"], 40);
    rowtide.set("dead_letter_topic", topic).start().stop();
    insert(server, 1041..=1080, (&[1060], bytes));
    rowtide.unset("dead_letter_topic").set("ignore_producer_error", true).start().stop();
    assert_eq!(rowtide.log().matches("It is skipped").count(), 1);

    let expected = Vec::from_iter((1001..=1080).filter(|id| ![1020, 1022, 1060].contains(id)));
    assert_eq!(first_copies(ids(inbox).into_iter().filter(|id| (1001..=1080).contains(id))), expected);
    let letters = dead_letters.read().into_iter().filter(|it| it.place == topic);
    let letter = |id| json!({"database": "shop", "table": "items", "type": "insert", "reason": "RecordTooLargeException", "data": {"id": id}});
    assert_eq!(
        Vec::from_iter(letters.map(|it| serde_json::from_str::<Value>(&it.body).unwrap())),
        [1020, 1022].map(letter)
    );
}

/// The broker hangs before it dies, so that some messages are sure to be sent and never stored. `meanwhile` runs while it
/// hangs.
#[track_caller]
fn assert_outlasts_a_crash(
    server: &Server,
    rowtide: Rowtide<'_>,
    node: &BrokerNode,
    check: &str,
    meanwhile: fn(&Http),
) {
    let (ledger, http) = (Ledger::create(server), Http::new());
    let mut rowtide = http.serve(rowtide).with("http_diagnostic_timeout", 1000).started();
    rowtide.wait_until("the check to pass", |_| http.check(check).1["success"] == true);
    ledger.under_load(|| {
        ledger.wait_for_commits(10);
        node.freeze();
        ledger.wait_for_commits(10);
    });
    assert_eq!(http.check(check).1["success"], false);
    meanwhile(&http);
    node.restart();
    ledger.under_load(|| ledger.wait_for_commits(10));
    assert_whole(&ledger, rowtide.catch_up().lines());
    rowtide.wait_until("the check to pass again", |_| http.check(check).1["success"] == true);
    assert_eq!(http.figure("MaxwellMetrics_messages_failed"), 0.0);
    rowtide.stop();
}

#[track_caller]
fn assert_whole(ledger: &Ledger<'_>, lines: &[String]) {
    assert_eq!(Audit { repeated: 0, ..ledger.audit(lines) }, Audit::default());
}
