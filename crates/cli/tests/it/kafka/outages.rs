//! Brokers that die or hang.

use rowtide_testkit::{Audit, Kafka, Kind, Ledger, Rowtide, Server};

use super::{by_key, ids};
use crate::replay::{replaying, rotate};
use crate::{create_items, rowtide};

const WAITING: &str = "waiting for Kafka";

fn wait_for_warning(rowtide: &mut Rowtide<'_>) {
    rowtide.wait_until("a warning", |rowtide| rowtide.log().contains(WAITING));
}

#[test]
fn a_broker_that_dies_costs_nothing_and_one_that_is_down_is_waited_for() {
    let (server, kafka) = (Server::start(Kind::MariaDb), Kafka::start());
    let ledger = Ledger::create(&server);
    let mut instances = [false, true].map(|exactly_once| {
        by_key(&server, &kafka, &kafka.new_topic(12))
            .with_state_dir()
            .with("kafka_exactly_once", exactly_once)
            .started()
    });
    // One of these is stopped while it waits, and then started while the broker is still down.
    let mut restarted = [false, true].map(|exactly_once| {
        by_key(&server, &kafka, &kafka.new_topic(3)).with_state_dir().with("kafka_exactly_once", exactly_once).started()
    });
    let replay_topic = kafka.new_topic(3);

    ledger.under_load(|| {
        ledger.wait_for_commits(30);
        kafka.kill();
        ledger.wait_for_commits(30);
    });
    instances.iter_mut().chain(&mut restarted).for_each(wait_for_warning);
    restarted.iter_mut().for_each(|rowtide| _ = rowtide.stop().launch());
    restarted.iter_mut().for_each(wait_for_warning);
    restarted[1].stop().launch();
    let mut replay = replaying(rowtide(&server), &[&rotate(&server)]).with("filter", "exclude: probe.*");
    replay = replay.with("producer", "kafka").with("kafka.bootstrap.servers", kafka.address());
    wait_for_warning(replay.set("kafka_topic", &replay_topic).set("kafka_exactly_once", true).launch());
    kafka.restart();
    assert!(replay.wait_for_exit().success() && kafka.reader(&[&replay_topic]).read_to_end().len() > 200);
    ledger.under_load(|| ledger.wait_for_commits(30));

    for rowtide in &mut instances {
        assert_eq!(ledger.audit(settled(rowtide)), Audit::default());
        assert!(rowtide.log().contains("Kafka answers again"));
    }
    let [at_least_once, exactly_once] = restarted.each_mut().map(|rowtide| ledger.audit(settled(rowtide)));
    assert_eq!((Audit { repeated: 0, ..at_least_once }, exactly_once), Default::default());
}

/// All messages, of which a mark in one partition says nothing until the others have been acknowledged too.
fn settled<'a>(rowtide: &'a mut Rowtide<'_>) -> &'a [String] {
    rowtide.catch_up().stop().settle().lines()
}

#[test]
fn a_hung_broker_among_two_holds_the_position_back_and_trips_the_timeout() {
    let one = Kafka::start();
    let two = Kafka::builder().joining(&one).start();
    one.create_topic("marks", 1, &[]);
    one.create_topic("items", 1, &[]);
    two.create_topic("slow", 1, &[]);
    let server = Server::start(Kind::MariaDb);
    create_items(&server);
    server.sql("CREATE TABLE shop.slow LIKE shop.items");
    let mut rowtide =
        rowtide(&server).with_kafka(&one, &["marks", "items", "slow"]).with("kafka_topic", "%{table}").started();
    // A partition's second row shows that the first has been acknowledged, so that no later one waits for it.
    server.sql_all(["INSERT INTO shop.slow (id) VALUES (1), (2)", "INSERT INTO shop.items (id) VALUES (1), (2)"]);
    rowtide.wait_until("the rows", |rowtide| ids(rowtide).len() == 4);

    // The commit row arrives, and the row before it does not.
    two.freeze();
    server.sql_all([
        "BEGIN",
        "INSERT INTO shop.slow (id) VALUES (3)",
        "INSERT INTO shop.items (id) VALUES (4)",
        "COMMIT",
    ]);
    rowtide.wait_until("the commit row", |rowtide| ids(rowtide).contains(&4));
    wait_for_warning(&mut rowtide);
    assert_eq!(rowtide.kill().log().matches(WAITING).count(), 1);

    // The same row is overdue again.
    rowtide.set("producer_ack_timeout", 500).launch().assert_fails_naming(&["producer_ack_timeout", "500 ms"]);

    two.kill();
    two.restart();
    rowtide.unset("producer_ack_timeout").launch().wait_until("the first row", |rowtide| ids(rowtide).contains(&3));
}
