//! NATS: core and JetStream, on one server and in a cluster.

use std::fs;

use rowtide_testkit::{Forwarder, Inbox, Ledger, Nats, NatsOperator, PASSWORD, Port, Rowtide, Server, wait_for};
use serde_json::{Value, json};

use super::{
    ALL_SMALL, CERTIFICATES, assert_fences_a_stalled_connection, assert_outlasts_a_crash,
    assert_refused_messages_have_their_fates, assert_verifies_tls, assert_waits_because, assert_waits_for_a_receiver,
    assert_whole, first_copies, ids, insert, shop, with_tls,
};
use crate::monitoring::Http;
use crate::rowtide;

fn producer<'s>(server: &'s Server, nats: &Nats, inbox: &Inbox) -> Rowtide<'s> {
    let rowtide = rowtide(server).with_state_dir().with_inbox("nats", inbox);
    rowtide.with("nats_url", nats.url()).with("nats_subject", "cdc.%{database}.%{table}")
}

/// Creates or updates the stream `changes`, which refuses messages when it is full.
fn define_stream(nats: &Nats, verb: &str, mut settings: Value) {
    (settings["name"], settings["subjects"], settings["discard"]) = (json!("changes"), json!(["cdc.>"]), json!("new"));
    nats.manage(&format!("STREAM.{verb}.changes"), &settings);
}

/// Takes a stopped instance. The stream has room for the small rows behind the large one.
fn assert_none_overtakes_a_refused_message(server: &Server, nats: &Nats, rowtide: &mut Rowtide<'_>, replicas: u32) {
    define_stream(nats, "UPDATE", json!({"max_bytes": 100_000, "num_replicas": replicas}));
    insert(server, 1..=100, (&[50], 200_000));
    assert_waits_because(rowtide, &["maximum bytes"]);
    assert_eq!(first_copies(ids(&nats.stream("changes"))), Vec::from_iter(1..50));
    define_stream(nats, "UPDATE", json!({"num_replicas": replicas}));
    rowtide.start();
    assert_eq!(first_copies(ids(&nats.stream("changes"))), Vec::from_iter(1..=100));
}

/// Takes a running instance of a stream `changes`, and leaves it stopped.
fn assert_a_late_copy_is_dropped(server: &Server, nats: &Nats, rowtide: &mut Rowtide<'_>) {
    let path = Forwarder::to(nats.port());
    rowtide.stop().set("nats_url", nats.url().replace(&nats.address(), &format!("127.0.0.1:{}", path.port()))).start();
    assert_fences_a_stalled_connection((server, rowtide, &nats.stream("changes")), (&path, 5000), |_| ());
    rowtide.stop();
}

#[test]
fn a_message_waits_for_a_subscriber() {
    let (server, nats) = (shop(), Nats::start("", None));
    let marks = nats.subjects("cdc.probe.>");
    let words = ("nats_unroutable", r#"no subscriber for the subject "cdc.shop.items""#);
    assert_waits_for_a_receiver((&server, producer(&server, &nats, &marks), &marks), words, || {
        nats.subjects("cdc.shop.>")
    });

    // A server that knows no subscriber does not keep rowtide from one that does.
    let cut_off = Nats::start("", None);
    producer(&server, &nats, &marks).with("nats_url", [cut_off.url(), nats.url()].join(",")).start().stop();

    // A subscriber may answer, at any length.
    nats.answer("cdc.>", Vec::leak(vec!["", String::leak("x".repeat(500_000))]));
    let mut rowtide = producer(&server, &nats, &marks).started();
    assert!(!rowtide.catch_up().catch_up().stop().log().contains("keeps trying"));
    rowtide.set("nats_url", format!("nats://writer:{PASSWORD}@{}", nats.address()));
    rowtide.launch().assert_fails_naming(&["permissions violation", "_INBOX.>"]);
    rowtide.set("nats_unroutable", "drop").start();
}

#[test]
fn a_stream_drops_a_late_copy_and_a_duplicate_is_not_taken_for_stored() {
    let (server, nats) = (shop(), Nats::start("", None));
    define_stream(&nats, "CREATE", json!({}));
    let (inbox, path, nobody) = (nats.stream("changes"), Forwarder::to(nats.port()), Port::reserve());
    let mut rowtide = producer(&server, &nats, &inbox).with("nats_jetstream", true).started();
    assert_a_late_copy_is_dropped(&server, &nats, &mut rowtide);

    // The late copy comes first, and the stream is too full for it.
    rowtide.set("nats_url", nats.url().replace(&nats.address(), &format!("127.0.0.1:{}", path.port()))).start();
    define_stream(&nats, "UPDATE", json!({"max_bytes": 10_000}));
    path.divert(nobody.number());
    path.delay(r#""id":1,"#);
    insert(&server, 1..=1, (&[1], 10_000));
    rowtide.wait_until("the item to stall", |_| path.is_delaying());
    path.release();
    define_stream(&nats, "UPDATE", json!({}));
    path.divert(nats.port());
    rowtide.catch_up();
    assert_eq!(first_copies(ids(&inbox)), [4999, 5000, 5001, 1]);
}

#[test]
fn core_subjects_limits_logins_and_tls() {
    let (server, nats, nobody) = (shop(), Nats::start("max_payload: 100000", Some(&CERTIFICATES)), Port::reserve());
    let (inbox, tls_url) = (nats.subjects("cdc.>"), nats.url().replace("nats://", "tls://"));
    let rowtide = with_tls(producer(&server, &nats, &inbox), "nats").with("output_ddl", true);
    let mut rowtide = rowtide.with("nats_url", format!("127.0.0.1:{},{tls_url}", nobody.number())).started();
    server.sql_all(["CREATE TABLE shop.`a.b *c` (id INT)", "ALTER DATABASE shop CHARACTER SET utf8mb4"]);
    insert(&server, 1..=1000, ALL_SMALL);
    rowtide.catch_up();
    assert_eq!(ids(&inbox), Vec::from_iter(1..=1000));
    let subjects = Vec::from_iter(inbox.read().into_iter().skip(1).take(3).map(|it| it.place));
    assert_eq!(subjects, ["cdc.shop.a_b__c", "cdc.shop._", "cdc.shop.items"]);
    let limit = (100_000, "max_payload");
    assert_refused_messages_have_their_fates((&server, &mut rowtide, &inbox), limit, ("cdc.dead", &inbox));

    insert(&server, 3000..=3000, ALL_SMALL);
    rowtide.set("nats_url", format!("tls://reader:{PASSWORD}@{}", nats.address()));
    rowtide.launch().assert_fails_naming(&["permissions violation", "nats_subject"]);
    rowtide.set("nats_url", format!("tls://{PASSWORD}@{}", nats.address()));
    rowtide.launch().assert_fails_naming(&["authorization violation", "nats_url"]);
    assert_verifies_tls(&mut rowtide, "nats");
}

#[test]
fn jetstream_waits_for_its_stream_and_keeps_order_through_refusals_and_a_crash() {
    let (server, nats, http) = (shop(), Nats::start("", None), Http::new());
    let inbox = nats.stream("changes");
    let mut rowtide = http.serve(producer(&server, &nats, &inbox)).with("nats_jetstream", true);
    rowtide.launch().wait_until_following();
    let mark = server.set_mark();
    let complaint = r#"no stream for the subject "cdc.*.*""#;
    rowtide.wait_until("the check to fail", |_| {
        http.check("nats-producer").1["error"].as_str().is_some_and(|it| it.contains(complaint))
    });
    assert_waits_because(rowtide.kill(), &[r#"no stream for the subject "cdc.probe.marks""#]);
    define_stream(&nats, "CREATE", json!({}));
    // A server that cannot reach the stream does not keep rowtide from one that can.
    let cut_off = Nats::start("", None);
    rowtide.set("nats_url", [cut_off.url(), nats.url()].join(","));
    rowtide.start().wait_until("the check to pass", |_| http.check("nats-producer").1["success"] == true);
    assert!(rowtide.stop().lines()[0].contains(&mark));

    // What another subscriber answers is neither an acknowledgement nor a refusal.
    cut_off.answer("cdc.>", &["", "+ACK", r#"{"seq":1}"#]);
    let requests = cut_off.subjects("cdc.>");
    server.set_mark();
    rowtide.set("nats_url", cut_off.url()).launch().wait_until("a request", |_| !requests.read().is_empty());
    assert_waits_because(rowtide.kill(), &[]);
    assert!(!rowtide.log().contains("has no stream"), "{}", rowtide.log());
    rowtide.set("nats_url", nats.url());

    assert_none_overtakes_a_refused_message(&server, &nats, &mut rowtide, 1);
    // Another publisher breaks chains, and a second stream has its own.
    nats.manage("STREAM.CREATE.others", &json!({"name": "others", "subjects": ["dead"]}));
    std::thread::scope(|scope| {
        let writing = scope.spawn(|| (2..10).for_each(|n| insert(&server, n * 100..=n * 100 + 99, ALL_SMALL)));
        while !writing.is_finished() || !ids(&inbox).contains(&999) {
            (0..20).for_each(|_| nats.publish("cdc.stranger", "hello"));
        }
    });
    rowtide.catch_up();
    assert_eq!(Vec::from_iter(ids(&inbox).into_iter().filter(|id| *id >= 200)), Vec::from_iter(200..1000));

    define_stream(&nats, "UPDATE", json!({"max_msg_size": 100_000}));
    let dead_letters = ("dead", &nats.stream("others"));
    assert_refused_messages_have_their_fates((&server, &mut rowtide, &inbox), (100_000, "max_msg_size"), dead_letters);
    assert_outlasts_a_crash(&server, rowtide, &nats, "nats-producer", |_| ());
}

#[test]
fn a_replicated_stream_keeps_order_through_a_refusal_and_the_death_of_its_leader() {
    let (cluster, server) = (Nats::cluster(), shop());
    define_stream(&cluster[0], "CREATE", json!({"num_replicas": 3}));
    let leader = wait_for("a leader", || {
        let info = cluster[0].manage("STREAM.INFO.changes", &json!({}));
        cluster.iter().position(|nats| info["cluster"]["leader"].as_str() == Some(&nats.port().to_string()))
    });
    let [leader, other, third] = [0, 1, 2].map(|step| &cluster[(leader + step) % 3]);
    let rowtide = producer(&server, other, &other.stream("changes")).with("nats_jetstream", true);
    let mut rowtide = rowtide.with("nats_url", [leader, other, third].map(Nats::url).join(",")).started();
    assert_none_overtakes_a_refused_message(&server, other, rowtide.stop(), 3);

    let ledger = Ledger::create(&server);
    ledger.under_load(|| {
        ledger.wait_for_commits(10);
        leader.kill();
        ledger.wait_for_commits(10);
    });
    assert_whole(&ledger, rowtide.catch_up().lines());
    other.publish("cdc.stranger", "hello");
    rowtide.catch_up().wait_until("a warning", |rowtide| rowtide.log().contains("another publisher"));
    assert_a_late_copy_is_dropped(&server, other, &mut rowtide);
}

#[test]
fn an_nkey_or_a_credentials_file_logs_in_and_no_seed_is_shown() {
    let (server, nats) = (shop(), Nats::start("", None));
    let mut rowtide = producer(&server, &nats, &nats.subjects("cdc.>")).with("nats_url", nats.address());
    let file = rowtide.folder().join("secret");
    fs::write(&file, Nats::seed() + "\n").unwrap();
    rowtide.set("nats_nkey_file", file.display()).start().stop().unset("nats_nkey_file");
    let damaged = Nats::seed()[..50].to_owned();
    for (seed, complaint) in [(Nats::unknown_seed(), "authorization violation"), (damaged, "must be the seed")] {
        rowtide.set("nats_nkey", &seed).launch().assert_fails_naming(&[complaint, "nats_nkey"]);
        assert!(!rowtide.log().contains(&seed));
    }

    let operator = NatsOperator::generate();
    let nats = Nats::with_operator(&operator);
    let mut rowtide = producer(&server, &nats, &nats.subjects("cdc.>")).with("nats_url", nats.address());
    rowtide.set("nats_credentials", file.display()).launch().assert_fails_naming(&["nats_credentials", "JWT"]);
    assert!(!rowtide.log().contains(&Nats::seed()));
    fs::write(&file, operator.credentials()).unwrap();
    rowtide.start();
    // The file is read anew for the next connection.
    fs::write(&file, NatsOperator::generate().credentials()).unwrap();
    nats.restart();
    rowtide.assert_fails_naming(&["authorization violation", "nats_credentials"]);
}

#[test]
fn tls_comes_first_for_a_server_that_wants_it() {
    let (server, [nats, neighbour]) = (shop(), Nats::with_handshake_first(&CERTIFICATES));
    let mut rowtide = with_tls(producer(&server, &nats, &neighbour.subjects("cdc.>")), "nats");
    rowtide.set("nats_tls_handshake_first", true).start().stop();
    rowtide.set("nats_url", neighbour.url()).launch().assert_fails_naming(&["fails TLS", "nats_tls_handshake_first"]);
    rowtide.set("nats_url", nats.url().replace("nats://", "tls://")).unset("nats_tls_handshake_first");
    rowtide.launch().wait_until_logged("set nats_tls_handshake_first").kill();
    assert_verifies_tls(rowtide.set("nats_tls_handshake_first", true), "nats");
}

/// The second half is why rowtide has a client of its own. If it fails, see whether the crate can replace that.
#[test]
fn what_the_system_holds_of_an_ended_connection_is_dropped_whereas_async_nats_has_it_arrive_late() {
    // That is more than the forwarder's system takes in, and less than the sender's holds.
    const BYTES: usize = 600_000;
    let (server, nats) = (shop(), Nats::start("", None));
    define_stream(&nats, "CREATE", json!({}));
    let (inbox, path) = (nats.stream("changes"), Forwarder::to(nats.port()));
    let mut rowtide = producer(&server, &nats, &inbox).with("nats_jetstream", true);
    rowtide.set("nats_url", nats.url().replace(&nats.address(), &format!("127.0.0.1:{}", path.port()))).start();
    path.stall(r#""id":1,"#);
    insert(&server, 1..=2, (&[1], BYTES));
    rowtide.wait_until("the item to stall", |_| path.is_delaying()).kill().start();
    path.release();
    assert_eq!(ids(&inbox), [1, 2]);

    // Its flush succeeds, though the server has nothing.
    path.stall(r#""id":3"#);
    let late = format!(r#"{{"table":"items","data":{{"id":3,"name":"{}"}}}}"#, "x".repeat(BYTES));
    Nats::publish_with_async_nats(path.port(), "cdc.shop.items", late);
    insert(&server, 4..=4, ALL_SMALL);
    rowtide.catch_up().wait_until("the item to stall", |_| path.is_delaying());
    path.release();
    rowtide.wait_until("the late item", |_| ids(&inbox).contains(&3));
    assert_eq!(ids(&inbox), [1, 2, 4, 3]);
}

#[test]
fn events_have_headers_that_the_server_does_not_act_on() {
    let (server, nats) = (shop(), Nats::start("", None));
    define_stream(&nats, "CREATE", json!({}));
    let inbox = nats.stream("changes");
    let events = crate::messages::outbox::send_awkward_events(
        &server,
        producer(&server, &nats, &inbox).with("nats_jetstream", true),
        &inbox,
    );
    super::assert_has_headers(&events, [("type", "x__y: z"), ("Nats_Msg-Id", "e1"), ("CC", "e1")]);
}

#[test]
fn rules_choose_subjects_and_markers_have_their_own() {
    let (server, nats) = (shop(), Nats::start("", None));
    define_stream(&nats, "CREATE", json!({}));
    let inbox = nats.stream("changes");
    let rowtide = producer(&server, &nats, &inbox).with("nats_jetstream", true);
    super::assert_follows_rules_and_sends_markers(&server, rowtide, &inbox);
    let rowtide = producer(&server, &nats, &inbox).with("nats_jetstream", true);
    super::assert_carries_debeziums_messages(&server, rowtide, &inbox);
}
