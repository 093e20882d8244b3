//! Redis: each type, logins and TLS, refusals, outages, Sentinel and Cluster.

use rowtide_testkit::{Forwarder, Inbox, Ledger, PASSWORD, Redis, Rowtide, Server, wait_for, wait_until};

use super::{
    ALL_SMALL, CERTIFICATES, assert_fences_a_stalled_connection, assert_outlasts_a_crash,
    assert_refused_messages_have_their_fates, assert_verifies_tls, assert_waits_because, assert_waits_for_a_receiver,
    assert_whole, first_copies, ids, insert, places, shop, with_tls,
};
use crate::operate::Checks;
use crate::rowtide;

fn producer<'s>(server: &'s Server, redis: &Redis, kind: &str, inbox: &Inbox) -> Rowtide<'s> {
    let rowtide = rowtide(server).with_state_dir().with_inbox("redis", inbox).with("redis_type", kind);
    rowtide.with("redis_host", "127.0.0.1").with("redis_port", redis.port()).with("redis_auth", PASSWORD)
}

#[test]
fn each_type_arrives_in_order_and_a_wrong_login_is_a_stop() {
    let (server, redis) = (shop(), Redis::start("", Some(&CERTIFICATES)));
    redis.tell("ACL SETUSER lists on >other ~left +lpush +multi +exec +ping +select");
    let inboxes = [
        redis.channels("*"),
        redis.list(3, "RPOP", "left"),
        redis.list(0, "LPOP", "maxwell"),
        redis.stream("s", "row"),
    ];
    let publisher = producer(&server, &redis, "pubsub", &inboxes[0]).with("redis_key", "cdc:%{table}:%{type}");
    let left = producer(&server, &redis, "lpush", &inboxes[1]).with("redis_key", "left").with("redis_database", 3);
    let right = with_tls(producer(&server, &redis, "rpush", &inboxes[2]), "redis").with("redis_tls", true);
    let script = publisher.folder().join("script.js");
    std::fs::write(&script, "function process_row(row) { row.kafka_topic = 'for Kafka only' }").unwrap();
    let mut all = [
        publisher.with("output_ddl", true).with("javascript", script.display()),
        left.with("redis_user", "lists").with("redis_auth", "other"),
        right.with("redis_port", redis.tls_port()),
        producer(&server, &redis, "xadd", &inboxes[3]).with("redis_key", "s").with("redis_stream_json_key", "row"),
    ]
    .map(Rowtide::started);
    server.sql_all(["CREATE TABLE shop.`a b$\r\n!` (id INT)", "INSERT INTO shop.`a b$\r\n!` VALUES (1)"]);
    insert(&server, 1..=2000, (&[700, 701], 3 << 20));
    for (rowtide, inbox) in all.iter_mut().zip(&inboxes) {
        rowtide.catch_up().stop();
        assert_eq!(ids(inbox), Vec::from_iter(1..=2000));
    }
    assert_eq!(places(&inboxes[0])[..3], ["cdc:a b$\r\n!:ddl", "cdc:a b$\r\n!:insert", "cdc:items:insert"]);

    let [publisher, left, right, stream] = &mut all;
    assert_eq!([&left, &right].map(|rowtide| rowtide.log().contains("Allow the user CLIENT LIST")), [true, false]);
    publisher.set("redis_auth", "wrong").launch().assert_fails_naming(&["WRONGPASS", "redis_auth"]);
    publisher.unset("redis_auth").launch().assert_fails_naming(&["NOAUTH", "redis_auth"]);
    stream.set("redis_database", 16).launch().assert_fails_naming(&["redis_database"]);
    insert(&server, 3000..=3000, ALL_SMALL);
    redis.tell("ACL SETUSER lists -multi -exec");
    left.launch().assert_fails_naming(&["NOPERM", "producer_max_in_flight=1"]);
    left.set("producer_max_in_flight", 1).start().stop();
    assert_eq!(ids(&inboxes[1])[2000..], [3000]);
    insert(&server, 3001..=3001, ALL_SMALL);
    left.set("redis_key", "elsewhere").launch().assert_fails_naming(&["NOPERM", "Allow the user"]);
    right.unset("redis_tls_cert").unset("redis_tls_key").launch().assert_fails_naming(&["redis_tls_cert"]);
    assert_verifies_tls(right, "redis");
}

#[test]
fn a_message_that_is_too_large_or_meets_another_type_is_given_up_alone() {
    let (server, redis) = (shop(), Redis::start("proto-max-bulk-len 1mb", None));
    let [inbox, dead_letters] = ["maxwell", "dead"].map(|key| redis.list(0, "LPOP", key));
    let mut rowtide = producer(&server, &redis, "rpush", &inbox).started();
    let limit = (1 << 20, "proto-max-bulk-len");
    assert_refused_messages_have_their_fates((&server, &mut rowtide, &inbox), limit, ("dead", &dead_letters));

    redis.tell("SET shop taken");
    let marks = redis.list(0, "LPOP", "probe");
    let mut rowtide = producer(&server, &redis, "rpush", &marks).with("redis_key", "%{database}").started();
    server.sql("BEGIN");
    for id in 1..=20 {
        insert(&server, id..=id, ALL_SMALL);
        server.set_mark();
    }
    server.sql("COMMIT");
    rowtide.assert_fails_naming(&["shop.items", "another type", "redis_key"]);
    let before = marks.read().len();
    // Dead letters come behind the marks of their round, and a stop waits for them.
    rowtide.set("dead_letter_topic", "dead").start().stop();
    let letters = &dead_letters.bodies()[2..];
    let is_letter =
        |(id, letter): (u32, &String)| letter.ends_with(&format!(r#"TopicException","data":{{"id":{id}}}}}"#));
    assert!(letters.len() == 20 && (1..).zip(letters).all(is_letter), "{letters:?}");
    assert_eq!(marks.read().len() - before, 21);
}

#[test]
fn no_message_overtakes_one_that_finds_no_memory_or_a_replica() {
    let (server, redis) = (shop(), Redis::start("", None));
    let inbox = redis.stream("maxwell", "message");
    let mut rowtide = producer(&server, &redis, "xadd", &inbox).started();
    rowtide.stop();
    // The large row passes the limit only while it is being read, so that those behind it would find room again.
    let used = redis.ask::<String>("INFO memory").unwrap();
    let used: usize = used.split_once("used_memory:").unwrap().1.lines().next().unwrap().parse().unwrap();
    redis.tell(&format!("CONFIG SET maxmemory {}", used + 300_000));
    insert(&server, 1..=100, (&[50], 450_000));
    assert_waits_because(&mut rowtide, &["OOM"]);
    assert_eq!(ids(&inbox), Vec::from_iter(1..50));

    redis.tell("CONFIG SET maxmemory 0");
    let nobody = rowtide_testkit::Port::reserve();
    redis.tell(&format!("REPLICAOF 127.0.0.1 {}", nobody.number()));
    rowtide.launch().wait_until("a warning", |rowtide| rowtide.log().contains("READONLY"));
    redis.tell("REPLICAOF NO ONE");
    rowtide.catch_up().stop();
    assert_eq!(first_copies(ids(&inbox)), Vec::from_iter(1..=100));

    insert(&server, 101..=101, ALL_SMALL);
    assert_waits_because(rowtide.set("redis_wait_replicas", 1), &["0 of 1 replicas"]);
}

#[test]
fn a_message_waits_for_a_subscriber() {
    let (server, redis) = (shop(), Redis::start("", None));
    let marks = redis.channels("probe");
    let rowtide = producer(&server, &redis, "pubsub", &marks).with("redis_key", "%{database}");
    let words = ("redis_unroutable", r#"no subscriber for the channel "shop""#);
    assert_waits_for_a_receiver((&server, rowtide, &marks), words, || redis.channels("shop"));
}

#[test]
fn a_stalled_connection_is_fenced_by_the_next_and_by_the_next_run() {
    let (server, redis, nobody) = (shop(), Redis::start("", None), rowtide_testkit::Port::reserve());
    let (path, inbox) = (Forwarder::to(redis.port()), redis.stream("maxwell", "message"));
    let mut rowtide = producer(&server, &redis, "xadd", &inbox).with("redis_port", path.port()).started();
    assert_fences_a_stalled_connection((&server, &mut rowtide, &inbox), (&path, 10), |_| ());

    // An instance that stores nothing may run beside it, and neither takes the other for an old connection.
    let mut beside = producer(&server, &redis, "xadd", &redis.stream("beside", "message")).with("redis_key", "beside");
    beside.set("state_dir", rowtide.folder().join("state").display()).set("replay", true).start().stop();
    assert!(!beside.log().contains("keeps trying"));
    assert_eq!(rowtide.catch_up().log().matches("keeps trying").count(), 1);

    rowtide.stop().set("producer_max_in_flight", 1).start();
    path.divert(nobody.number());
    assert_fences_a_stalled_connection((&server, &mut rowtide, &inbox), (&path, 20), |rowtide| {
        rowtide.kill();
        path.divert(redis.port());
        rowtide.launch();
    });
}

#[test]
fn a_replica_that_is_not_announced_is_waited_for() {
    let (server, master) = (shop(), Redis::start("", None));
    let replica = Redis::start(&format!("replicaof 127.0.0.1 {}\nreplica-announced no", master.port()), None);
    let sentinel = Redis::sentinel("cdc", &master);
    wait_until("the sentinel to hide the replica", || {
        let cache = sentinel.ask::<(String, Vec<Vec<Option<String>>>)>("SENTINEL INFO-CACHE cdc");
        format!("{cache:?}").contains("replica_announced:0")
    });
    let mut rowtide = producer(&server, &master, "xadd", &replica.stream("maxwell", "message"));
    rowtide.unset("redis_host").unset("redis_port").set("redis_sentinel_auth", PASSWORD);
    rowtide.set("redis_sentinels", sentinel.address()).set("redis_sentinel_master_name", "cdc").start();

    replica.freeze();
    server.set_mark();
    rowtide.wait_until_logged("0 of 1 replicas");
    replica.thaw();
    rowtide.catch_up().stop();
}

#[test]
fn a_crash_loses_nothing_and_the_buffer_takes_the_stream_meanwhile() {
    let (server, redis) = (shop(), Redis::start("", None));
    let rowtide = producer(&server, &redis, "xadd", &redis.stream("maxwell", "message"));
    assert_outlasts_a_crash(&server, rowtide, &redis, "redis-producer", |http| {
        wait_until("archive mode", || http.figure(r#"rowtide_cdc_mode{mode="archive"}"#) == 1.0);
    });
}

#[test]
fn a_failover_loses_nothing_whether_the_master_lives_on_or_hangs() {
    let (server, first) = (shop(), Redis::start("", None));
    let second = Redis::start(&format!("replicaof 127.0.0.1 {}", first.port()), None);
    let (sentinel, ledger) = (Redis::sentinel("cdc", &first), Ledger::create(&server));
    let master = || {
        let (_, port): (String, u16) = sentinel.ask("SENTINEL GET-MASTER-ADDR-BY-NAME cdc").unwrap();
        if port == first.port() { (&first, &second) } else { (&second, &first) }
    };
    let is_following = |replica: &Redis| replica.ask::<String>("INFO replication").unwrap().contains("link_status:up");
    let wait_for_replica = || {
        let is_listed =
            || format!("{:?}", sentinel.ask::<Vec<Vec<String>>>("SENTINEL REPLICAS cdc")).contains(r#""ok""#);
        wait_until("a replica", || is_listed() && is_following(master().1));
    };
    wait_for_replica();
    let nobody = rowtide_testkit::Port::reserve();
    let mut rowtide = producer(&server, &first, "xadd", &first.stream("maxwell", "message"));
    rowtide.unset("redis_host").unset("redis_port").set("redis_sentinel_auth", PASSWORD);
    rowtide.set("redis_sentinels", sentinel.address()).set("redis_sentinel_master_name", "other");
    rowtide.launch().assert_fails_naming(&["redis_sentinel_master_name"]);
    rowtide.set("redis_sentinels", format!("127.0.0.1:{},{}", nobody.number(), sentinel.address()));
    rowtide.set("redis_sentinel_master_name", "cdc").launch().wait_until_following();

    // The old master goes on taking writes until the sentinel tells it, and then throws them away.
    ledger.under_load(|| {
        ledger.wait_for_commits(10);
        let (old, _) = master();
        wait_for("a failover", || sentinel.ask::<()>("SENTINEL FAILOVER cdc").ok());
        wait_until("another master", || master().0.port() != old.port());
        ledger.wait_for_commits(10);
    });
    wait_for_replica();
    let (old, promoted) = master();
    ledger.under_load(|| {
        ledger.wait_for_commits(10);
        old.freeze();
        ledger.wait_for_commits(10);
    });
    let (inbox, mark) = (promoted.stream("maxwell", "message"), server.set_mark());
    rowtide.wait_until("the last mark", |_| inbox.bodies().last().is_some_and(|body| body.contains(&mark)));
    assert_whole(&ledger, &inbox.bodies());
}

#[test]
fn a_cluster_keeps_each_key_in_order_while_its_slot_moves_and_through_a_failover() {
    let (server, [first, second, replica]) = (shop(), Redis::cluster());
    server.sql("CREATE TABLE shop.others (id INT)");
    let mut rowtide = producer(&server, &second, "xadd", &first.stream("{probe}marks", "message"));
    rowtide.set("redis_key", "{%{database}}%{table}").launch().wait_until_following();
    server.set_mark();
    rowtide.assert_fails_naming(&["MOVED", "redis_cluster"]);
    // The only node that is given is the one that dies.
    rowtide.unset("redis_host").unset("redis_port").set("redis_cluster", second.address()).start();

    // Each transaction has two keys of one slot, and one of another.
    let write = |first_id: u64| {
        server.sql("BEGIN");
        for id in (first_id..first_id + 50).step_by(10) {
            insert(&server, id..=id + 9, ALL_SMALL);
            server.sql("INSERT INTO shop.others VALUES (1)");
            server.set_mark();
        }
        server.sql("COMMIT");
    };
    // A mark has another slot, and so may overtake the items of its group. A later one cannot.
    let deliver = |rowtide: &mut Rowtide<'_>, first_id: u64| {
        write(first_id);
        rowtide.catch_up().catch_up();
    };
    deliver(&mut rowtide, 1);
    let slot: u16 = first.ask("CLUSTER KEYSLOT shop").unwrap();
    second.tell(&format!("CLUSTER SETSLOT {slot} IMPORTING {}", first.id()));
    first.tell(&format!("CLUSTER SETSLOT {slot} MIGRATING {}", second.id()));
    for (key, first_id) in [("{shop}items", 51), ("{shop}others", 101)] {
        first.tell(&format!("MIGRATE 127.0.0.1 {} {key} 0 60000 AUTH {PASSWORD}", second.port()));
        deliver(&mut rowtide, first_id);
    }
    for master in [&second, &first] {
        master.tell(&format!("CLUSTER SETSLOT {slot} NODE {}", second.id()));
    }
    deliver(&mut rowtide, 151);
    let errors = [&first, &second].map(|master| master.ask::<String>("INFO errorstats").unwrap()).concat();
    assert!(["TRYAGAIN", "ASK", "MOVED"].iter().all(|error| errors.contains(error)), "{errors}");
    assert_eq!(ids(&second.stream("{shop}items", "message")), Vec::from_iter(1..=200));

    // The master takes messages that its replica does not get, and dies.
    wait_until("the replica to know the slot", || {
        replica.ask::<()>("TYPE shop").is_err_and(|error| error.to_string().contains(&second.address()))
    });
    replica.tell("CONFIG SET masterauth wrong");
    second.tell("CLIENT KILL TYPE replica");
    write(201);
    rowtide.wait_until_logged("0 of 1 replicas");
    second.kill();
    replica.tell("CLUSTER FAILOVER TAKEOVER");
    rowtide.catch_up().catch_up().stop();
    assert_eq!(ids(&replica.stream("{shop}items", "message")), Vec::from_iter(1..=250));

    let channel = first.shard_channel("probe");
    let mut publisher = producer(&server, &first, "pubsub", &channel).with("redis_key", "%{database}");
    publisher.set("redis_cluster", first.address()).start();
    assert!(Checks::of(&publisher).producer().contains("acknowledgement lag"));
    insert(&server, 300..=300, ALL_SMALL);
    assert_waits_because(publisher.kill(), &[r#"no subscriber for the channel "shop""#, "SSUBSCRIBE"]);
}

#[test]
fn an_events_headers_are_fields_of_a_stream_and_part_of_a_lists_line() {
    let (server, redis) = (shop(), Redis::start("", None));
    let stream = producer(&server, &redis, "xadd", &redis.stream("maxwell", "message"));
    let events = crate::messages::outbox::send_awkward_events(&server, stream, &redis.stream("cdc.e.a_b", "message"));
    super::assert_has_headers(&events, [("type", "x\r\ny: z"), ("_message", "e1"), ("CC", "e1")]);

    redis.tell("FLUSHALL");
    let list = producer(&server, &redis, "rpush", &redis.list(0, "LPOP", "maxwell"));
    let events = crate::messages::outbox::send_awkward_events(&server, list, &redis.list(0, "LPOP", "cdc.e.a_b"));
    let line: serde_json::Value = serde_json::from_str(&events[0].body).unwrap();
    assert_eq!([&line["key"], &line["headers"]["id"], &line["payload"]], ["42", "e1", "text"]);
}

#[test]
fn rules_choose_keys_and_markers_have_their_own() {
    let (server, redis) = (shop(), Redis::start("", None));
    let inbox = redis.channels("*");
    super::assert_follows_rules_and_sends_markers(&server, producer(&server, &redis, "pubsub", &inbox), &inbox);
    let rowtide = producer(&server, &redis, "pubsub", &inbox);
    super::assert_carries_debeziums_messages(&server, rowtide, &inbox);
}
