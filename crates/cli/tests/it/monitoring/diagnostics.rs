//! `/diagnostic`.

use std::thread;
use std::time::Instant;

use regex::Regex;
use rowtide_testkit::{Kafka, Kind, Ledger, Server};
use serde_json::Value;

use super::monitored;

#[track_caller]
fn assert_passed((status, check): (u16, Value), resource: &str, message: &str) {
    assert_eq!((status, &check["mandatory"], &check["resource"]), (200, &true.into(), &resource.into()), "{check}");
    let pattern = Regex::new(&format!(r"^{message} lag is \d+ms$")).unwrap();
    assert!(pattern.is_match(check["message"].as_str().unwrap()), "{check}");
}

fn heartbeats_written(server: &Server) -> usize {
    let events = server.sql("SHOW BINLOG EVENTS");
    events.iter().filter(|event| event.text(5).is_some_and(|info| info.ends_with(".heartbeats)"))).count()
}

#[test]
fn a_heartbeat_makes_the_round_trip_and_many_requests_share_it() {
    let server = Server::start(Kind::MariaDb);
    let (rowtide, http) = monitored(&server);
    let _rowtide = rowtide.started();
    let (address, before, began) =
        (format!("127.0.0.1:{}", server.port()), heartbeats_written(&server), Instant::now());
    thread::scope(|scope| {
        for _ in 0..40 {
            scope.spawn(|| {
                (0..2).for_each(|_| assert_passed(http.check("binlog-connector"), &address, "Binlog replication"))
            });
        }
    });
    // One a second, and the stream's own.
    let (written, seconds) = (heartbeats_written(&server) - before, began.elapsed().as_secs() as usize);
    assert!((1..=seconds + seconds / 10 + 2).contains(&written), "{written} in {seconds} s");
}

#[test]
fn nothing_is_written_where_no_heartbeat_would_come_back() {
    let (server, elsewhere) = (Server::start(Kind::MariaDb), Server::start(Kind::MariaDb));
    let source = server.options();
    crate::rowtide(&server).started().stop();
    let (local, replaying, apart) = (monitored(&server), monitored(&server), monitored(&server));
    let separate = apart.0.with("port", elsewhere.port()).with("client_id", "apart");
    let separate = separate.with("replication_host", source.host).with("replication_port", server.port());
    let separate =
        separate.with("replication_user", source.user).with("replication_password", source.password.expose());

    for (rowtide, http) in
        [(local.0.with_state_dir(), local.1), (replaying.0.with("replay", true), replaying.1), (separate, apart.1)]
    {
        let _rowtide = rowtide.started();
        let end = server.position();
        let (status, check) = http.check("binlog-connector");
        assert_eq!((status, &check["info"]["method"], server.position()), (200, &"position".into(), end), "{check}");
    }
}

#[test]
fn a_hung_server_fails_the_check_in_time() {
    let server = Server::start(Kind::MySql84);
    let (rowtide, http) = monitored(&server);
    let _rowtide = rowtide.with("http_diagnostic_timeout", 1000).started();
    server.freeze();
    let results = [(); 2].map(|()| http.check("binlog-connector"));
    server.thaw();
    assert_eq!(results.map(|(status, check)| (status, check["success"] == true)), [(503, false); 2]);
    http.wait_for_status("/diagnostic", 200);
}

#[test]
fn a_hung_broker_fails_its_own_check_and_holds_messages_in_flight() {
    let (server, kafka) = (Server::start(Kind::MariaDb), Kafka::start());
    let (ledger, (rowtide, http)) = (Ledger::create(&server), monitored(&server));
    let rowtide = rowtide.with_kafka(&kafka, &[&kafka.new_topic(3)]).with("http_diagnostic_timeout", 3000);
    let mut rowtide = rowtide.with("metrics_age_slo", 1).with("metrics_stall_timeout", 2).started();
    http.wait_for_status("/diagnostic", 200);
    assert_passed(http.check("kafka-producer"), &kafka.address(), "Kafka producer acknowledgement");
    let late = http.figure("MaxwellMetrics_message_publish_age_slo_violation");

    kafka.freeze();
    ledger.touch_all();
    let (status, binlog) = http.check("binlog-connector");
    assert_eq!((status, &binlog["success"]), (503, &true.into()), "{binlog}");
    assert!(http.wait_for_stall().contains("sink"));
    assert_eq!(http.figure("MaxwellMetrics_inflightmessages_count"), 200.0);

    kafka.thaw();
    let delivered = rowtide.catch_up().lines().len() as f64;
    http.wait_for_figure("MaxwellMetrics_messages_succeeded", |count| count == delivered);
    assert!(http.figure("MaxwellMetrics_message_publish_age_slo_violation") > late);
    http.wait_for_status("/healthcheck", 200);
    http.wait_for_status("/diagnostic", 200);
}
