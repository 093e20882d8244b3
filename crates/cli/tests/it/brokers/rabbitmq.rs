//! RabbitMQ. It is slow to start, so one test goes through everything.

use rowtide_testkit::{Forwarder, Inbox, PASSWORD, RabbitMq, Rowtide, Server, USER};

use super::{
    ALL_SMALL, CERTIFICATES, assert_fences_a_stalled_connection, assert_outlasts_a_crash,
    assert_refused_messages_have_their_fates, assert_verifies_tls, assert_waits_because, assert_waits_for_a_receiver,
    first_copies, ids, insert, last_copies, places, shop, with_tls,
};
use crate::operate::Checks;
use crate::rowtide;

const MAX_MESSAGE_BYTES: usize = 400_000;

fn producer<'s>(server: &'s Server, rabbit: &RabbitMq, exchange: &str, inbox: &Inbox) -> Rowtide<'s> {
    server.sql("TRUNCATE shop.items");
    let rowtide = rowtide(server).with_state_dir().with_inbox("rabbitmq", inbox).with("rabbitmq_uri", rabbit.uri());
    rowtide.with("rabbitmq_exchange", exchange).with("rabbitmq_exchange_type", "topic")
}

#[test]
fn messages_refusals_and_outages() {
    let (server, rabbit) = (shop(), RabbitMq::start(&format!("max_message_size = {MAX_MESSAGE_BYTES}"), &CERTIFICATES));
    routes_over_tls_and_stops_for_what_cannot_work(&server, &rabbit);
    drops_or_holds_what_no_queue_is_bound_for(&server, &rabbit);
    outlasts_a_full_queue_and_a_memory_alarm(&server, &rabbit);
    creates_a_durable_exchange_and_takes_a_transient_one(&server, &rabbit);
    waits_until_a_stalled_connection_has_ended(&server, &rabbit);
    gives_events_their_headers(&server, &rabbit);
    routes_canals_messages_by_their_topic(&server, &rabbit);
    let inbox = rabbit.queue("markers", "#", None);
    super::assert_follows_rules_and_sends_markers(&server, producer(&server, &rabbit, "markers", &inbox), &inbox);
    let inbox = rabbit.queue("debezium", "cdc.#", None);
    let rowtide = producer(&server, &rabbit, "debezium", &inbox);
    super::assert_carries_debeziums_messages(&server, rowtide, &inbox);

    let inbox = rabbit.queue("crash", "#", None);
    let mut rowtide = producer(&server, &rabbit, "crash", &inbox).started();
    // The broker closes the channel while such a message is still being written.
    let limit = (10 * MAX_MESSAGE_BYTES, "max_message_size");
    assert_refused_messages_have_their_fates((&server, &mut rowtide, &inbox), limit, ("dead", &inbox));
    assert_outlasts_a_crash(&server, rowtide, &rabbit, "rabbitmq-producer", |_| ());
    assert!(inbox.read().iter().all(|delivery| delivery.is_persistent));
}

fn routes_over_tls_and_stops_for_what_cannot_work(server: &Server, rabbit: &RabbitMq) {
    let inbox = rabbit.queue("plain", "#", None);
    let mut rowtide = with_tls(producer(server, rabbit, "plain", &inbox), "rabbitmq").with("rabbitmq_use_ssl", true);
    rowtide.unset("rabbitmq_uri").set("rabbitmq_host", "127.0.0.1").set("rabbitmq_port", rabbit.tls_port());
    rowtide.set("rabbitmq_user", USER).set("rabbitmq_pass", PASSWORD).set("rabbitmq_message_persistent", false);
    rowtide.set("rabbitmq_routing_key_template", "cdc.%db%.%table%").start();
    // The large row takes three frames.
    insert(server, 1..=300, (&[100], 300_000));
    rowtide.catch_up().stop();
    assert_eq!((ids(&inbox), places(&inbox)), (Vec::from_iter(1..=300), vec!["cdc.shop.items".to_owned(); 300]));
    assert!(inbox.read().iter().all(|delivery| !delivery.is_persistent));

    let clash = ["inequivalent arg 'durable'", "rabbitmq_exchange_durable", "rabbitmq_declare_exchange"];
    rowtide.set("rabbitmq_exchange_durable", false).launch().assert_fails_naming(&clash);
    // Both names may be empty. The default exchange routes to the queue that the key names.
    rowtide.set("rabbitmq_declare_exchange", false).set("rabbitmq_routing_key_template", "");
    insert(server, 301..=301, ALL_SMALL);
    rowtide.start().stop().set("rabbitmq_exchange", "").set("rabbitmq_routing_key_template", "plain");
    insert(server, 302..=302, ALL_SMALL);
    rowtide.start().stop();
    assert_eq!(places(&inbox)[300..], ["", "plain"]);
    server.set_mark();
    assert_waits_because(rowtide.set("rabbitmq_exchange", "missing"), &["no exchange 'missing'"]);
    rowtide.set("rabbitmq_virtual_host", "nowhere").launch().assert_fails_naming(&["rabbitmq_virtual_host"]);
    rowtide.set("rabbitmq_pass", "wrong").launch().assert_fails_naming(&["ACCESS_REFUSED", "rabbitmq_pass"]);
    assert_verifies_tls(&mut rowtide, "rabbitmq");
}

fn routes_canals_messages_by_their_topic(server: &Server, rabbit: &RabbitMq) {
    let inbox = rabbit.queue("canal", "#", None);
    let mut rowtide = producer(server, rabbit, "canal", &inbox).with("format", "canal");
    rowtide.set("canal.mq.topic", "example").set("canal.mq.dynamicTopic", r"shop\..*").start();
    insert(server, 1..=3, ALL_SMALL);
    rowtide.catch_up().stop();
    let keys = Vec::from_iter(inbox.read().into_iter().map(|delivery| delivery.place));
    assert!(keys.iter().any(|key| key == "shop_items") && keys.last().unwrap() == "example", "{keys:?}");
}

fn drops_or_holds_what_no_queue_is_bound_for(server: &Server, rabbit: &RabbitMq) {
    let inbox = rabbit.queue("choosy", "probe.*", None);
    let mut rowtide = producer(server, rabbit, "choosy", &inbox).with("rabbitmq_unroutable", "drop").started();
    insert(server, 1..=20, ALL_SMALL);
    assert_eq!(rowtide.catch_up().stop().log().matches(r#"for the routing key "shop.items""#).count(), 1);
    assert!(!rowtide.log().contains("returned us a message"), "the client's own log is shown");

    let words = ("rabbitmq_unroutable", r#"no queue bound to the exchange "choosy" for the routing key "shop.items""#);
    assert_waits_for_a_receiver((server, producer(server, rabbit, "choosy", &inbox), &inbox), words, || {
        rabbit.queue("choosy", "shop.*", None);
        inbox.clone()
    });
}

fn creates_a_durable_exchange_and_takes_a_transient_one(server: &Server, rabbit: &RabbitMq) {
    let mut rowtide =
        producer(server, rabbit, "new", &rabbit.queue("unused", "#", None)).with("rabbitmq_unroutable", "drop");
    // The warning shows that the exchange has taken a message.
    let publish = |rowtide: &mut Rowtide<'_>| {
        rowtide.launch().wait_until_following();
        server.set_mark();
        rowtide.wait_until_logged("drops such messages").stop();
    };
    publish(&mut rowtide);
    rowtide.set("rabbitmq_exchange_durable", false).launch().assert_fails_naming(&["inequivalent arg 'durable'"]);

    publish(rowtide.set("rabbitmq_exchange", "transient"));
    rowtide.set("rabbitmq_exchange_durable", true).launch().assert_fails_naming(&["inequivalent arg 'durable'"]);
    publish(rowtide.unset("rabbitmq_exchange_durable"));
    assert!(Checks::of(&rowtide).producer().contains("acknowledgement lag"));
    rowtide.set("rabbitmq_exchange_type", "direct").launch().assert_fails_naming(&["inequivalent arg 'type'"]);
}

fn waits_until_a_stalled_connection_has_ended(server: &Server, rabbit: &RabbitMq) {
    let (inbox, path) = (rabbit.queue("late", "#", None), Forwarder::to(rabbit.port()));
    let mut rowtide = producer(server, rabbit, "late", &inbox).with("rabbitmq_port", path.port()).started();
    assert_fences_a_stalled_connection((server, &mut rowtide, &inbox), (&path, 10), |_| ());

    rabbit.allow_configuring("^late$");
    assert!(rowtide.stop().start().stop().log().contains("Let the user configure the queue"));
    rabbit.allow_configuring(".*");
}

fn outlasts_a_full_queue_and_a_memory_alarm(server: &Server, rabbit: &RabbitMq) {
    let inbox = rabbit.queue("short", "#", Some(20));
    let mut rowtide = producer(server, rabbit, "short", &inbox).started();
    insert(server, 1..=100, ALL_SMALL);
    rowtide.wait_until("a nack", |rowtide| rowtide.log().contains("one at a time")).catch_up().stop();
    assert_eq!(last_copies(ids(&inbox)), Vec::from_iter(1..=100));

    // Alone, no message can be overtaken, or needs to be repeated.
    insert(server, 101..=200, ALL_SMALL);
    rowtide.set("producer_max_in_flight", 1).start().stop();
    assert_eq!(Vec::from_iter(ids(&inbox).into_iter().filter(|id| *id > 100)), Vec::from_iter(101..=200));

    rabbit.set_memory_alarm(true);
    insert(server, 201..=210, ALL_SMALL);
    assert_waits_because(&mut rowtide, &["blocks its publishers", "low on memory"]);
    rowtide.launch().wait_until_following();
    rabbit.set_memory_alarm(false);
    rowtide.catch_up();
    assert_eq!(first_copies(ids(&inbox).into_iter().filter(|id| *id > 200)), Vec::from_iter(201..=210));
}

fn gives_events_their_headers(server: &Server, rabbit: &RabbitMq) {
    let inbox = rabbit.queue("events", "#", None);
    let events =
        crate::messages::outbox::send_awkward_events(server, producer(server, rabbit, "events", &inbox), &inbox);
    super::assert_has_headers(&events, [("type", "x\r\ny: z"), ("_CC", "e1"), ("message", "e1")]);

    let mut rowtide = producer(server, rabbit, "events", &inbox).with("outbox_table", "shop.outbox").started();
    server.sql("INSERT INTO shop.outbox (id, type) VALUES ('e3', REPEAT('x', 200000))");
    rowtide.assert_fails_naming(&["frame_max", "dead_letter_topic"]);
}
