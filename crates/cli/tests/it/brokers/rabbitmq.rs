//! RabbitMQ. It is slow to start, so one test goes through everything.

use rowtide_testkit::{Inbox, PASSWORD, RabbitMq, Rowtide, Server, USER};

use super::{
    ALL_SMALL, CERTIFICATES, assert_outlasts_a_crash, assert_refused_messages_have_their_fates, assert_verifies_tls,
    assert_waits_because, first_copies, ids, insert, places, shop, with_tls,
};
use crate::rowtide;

const MAX_MESSAGE_BYTES: usize = 400_000;

fn producer<'s>(server: &'s Server, rabbit: &RabbitMq, exchange: &str, inbox: &Inbox) -> Rowtide<'s> {
    server.sql("TRUNCATE shop.items");
    let rowtide = rowtide(server).with_state_dir().with_inbox("rabbitmq", inbox).with("rabbitmq_uri", rabbit.uri());
    let rowtide = rowtide.with("rabbitmq_exchange", exchange).with("rabbitmq_exchange_type", "topic");
    rowtide.with("rabbitmq_exchange_durable", true).with("rabbitmq_message_persistent", true)
}

#[test]
fn messages_refusals_and_outages() {
    let (server, rabbit) = (shop(), RabbitMq::start(&format!("max_message_size = {MAX_MESSAGE_BYTES}"), &CERTIFICATES));
    routes_over_tls_and_stops_for_what_cannot_work(&server, &rabbit);
    drops_or_holds_what_no_queue_is_bound_for(&server, &rabbit);
    outlasts_a_full_queue_and_a_blockade(&server, &rabbit);

    let inbox = rabbit.queue("crash", "#", None);
    let mut rowtide = producer(&server, &rabbit, "crash", &inbox).started();
    let limit = (MAX_MESSAGE_BYTES, "max_message_size");
    assert_refused_messages_have_their_fates((&server, &mut rowtide, &inbox), limit, ("dead", &inbox));
    assert_outlasts_a_crash(&server, rowtide, &rabbit, "rabbitmq-producer", |_| ());
    assert!(inbox.read().iter().all(|delivery| delivery.is_persistent));
}

fn routes_over_tls_and_stops_for_what_cannot_work(server: &Server, rabbit: &RabbitMq) {
    let inbox = rabbit.queue("plain", "#", None);
    let mut rowtide = with_tls(producer(server, rabbit, "plain", &inbox), "rabbitmq").with("rabbitmq_use_ssl", true);
    rowtide.unset("rabbitmq_uri").set("rabbitmq_host", "127.0.0.1").set("rabbitmq_port", rabbit.tls_port());
    rowtide.set("rabbitmq_user", USER).set("rabbitmq_pass", PASSWORD).unset("rabbitmq_message_persistent");
    rowtide.set("rabbitmq_routing_key_template", "cdc.%db%.%table%").start();
    // The large row takes three frames.
    insert(server, 1..=300, (&[100], 300_000));
    rowtide.catch_up().stop();
    assert_eq!((ids(&inbox), places(&inbox)), (Vec::from_iter(1..=300), vec!["cdc.shop.items".to_owned(); 300]));
    assert!(inbox.read().iter().all(|delivery| !delivery.is_persistent));

    let clash = ["inequivalent arg 'durable'", "rabbitmq_exchange_durable", "rabbitmq_declare_exchange"];
    rowtide.unset("rabbitmq_exchange_durable").launch().assert_fails_naming(&clash);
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

fn drops_or_holds_what_no_queue_is_bound_for(server: &Server, rabbit: &RabbitMq) {
    let inbox = rabbit.queue("choosy", "probe.*", None);
    let mut rowtide = producer(server, rabbit, "choosy", &inbox).started();
    insert(server, 1..=20, ALL_SMALL);
    assert_eq!(rowtide.catch_up().stop().log().matches(r#"for the routing key "shop.items""#).count(), 1);

    insert(server, 21..=40, ALL_SMALL);
    assert_waits_because(rowtide.set("rabbitmq_unroutable", "wait"), &["no queue bound", "shop.items"]);
    rowtide.launch().wait_until_following();
    rabbit.queue("choosy", "shop.*", None);
    rowtide.catch_up();
    assert_eq!(ids(&inbox), Vec::from_iter(21..=40));
}

fn outlasts_a_full_queue_and_a_blockade(server: &Server, rabbit: &RabbitMq) {
    let inbox = rabbit.queue("short", "#", Some(20));
    let mut rowtide = producer(server, rabbit, "short", &inbox).started();
    insert(server, 1..=100, ALL_SMALL);
    rowtide.wait_until("a nack", |rowtide| rowtide.log().contains("one at a time")).catch_up().stop();
    assert_eq!(first_copies(ids(&inbox).into_iter().rev()), Vec::from_iter((1..=100).rev()));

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
