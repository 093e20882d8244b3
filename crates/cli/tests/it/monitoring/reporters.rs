//! The log and Datadog, with listeners on loopback in the place of the agent and the API.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, UdpSocket};

use rowtide_testkit::{Kind, PATIENCE, Rowtide, Server, wait_for};
use serde_json::{Value, json};

use crate::rowtide;

fn reporting(server: &Server) -> Rowtide<'_> {
    let rowtide = rowtide(server).with("metrics_type", "datadog").with("metrics_datadog_interval", 1);
    rowtide.with("metrics_datadog_tags", "env:test, a:b").with_env("NO_PROXY", "*").with_env("no_proxy", "*")
}

#[test]
fn the_log_and_the_agent_get_maxwells_names() {
    let (server, agent) = (Server::start(Kind::MariaDb), UdpSocket::bind("127.0.0.1:0").unwrap());
    agent.set_read_timeout(Some(PATIENCE)).unwrap();
    let rowtide = reporting(&server).with("metrics_type", "slf4j,datadog").with("metrics_slf4j_interval", 1);
    let rowtide = rowtide.with("metrics_datadog_host", "127.0.0.1");
    let mut rowtide = rowtide.with("metrics_datadog_port", agent.local_addr().unwrap().port()).started();

    let mut wanted = vec![
        "MaxwellMetrics.messages.succeeded:1|g|#env:test,a:b",
        "MaxwellMetrics.messages.failed.meter.1MinuteRate:0|g|#env:test,a:b",
        "MaxwellMetrics.transaction.row_count.median:1|g|#env:test,a:b",
        "rowtide_reconnects_total:0|g|#env:test,a:b,stage:source",
    ];
    wait_for("every line", || {
        let mut datagram = [0; 1432];
        let length = agent.recv(&mut datagram).unwrap();
        let text = str::from_utf8(&datagram[..length]).unwrap();
        assert!(text.ends_with('\n') && !text.contains("table:"), "{text}");
        wanted.retain(|line| !text.lines().any(|found| found == *line));
        wanted.is_empty().then_some(())
    });
    let lines = [
        "type=COUNTER, name=MaxwellMetrics.messages.succeeded, count=1\n",
        "type=HISTOGRAM, name=MaxwellMetrics.transaction.row_count, count=1, min=1, max=1, mean=1, stddev=0, p50=1,",
    ];
    rowtide.wait_until("a report in the log", |rowtide| lines.iter().all(|line| rowtide.log().contains(line)));
}

/// Answers one request with `status`, and returns its head and body.
fn answer(api: &TcpListener, status: &str) -> (String, Value) {
    let socket = wait_for("a report", || api.accept().ok()).0;
    socket.set_nonblocking(false).unwrap();
    let (mut reader, mut head) = (BufReader::new(&socket), String::new());
    while reader.read_line(&mut head).unwrap() > 2 {}
    let length = head.lines().find_map(|line| line.strip_prefix("content-length: ")).unwrap().parse().unwrap();
    let body = serde_json::from_reader(reader.take(length)).unwrap();
    write!(&socket, "HTTP/1.1 {status}\r\nContent-Length: 0\r\n\r\n").unwrap();
    (head, body)
}

#[test]
fn the_api_gets_the_key_and_the_log_does_not() {
    let (server, api) = (Server::start(Kind::MariaDb), TcpListener::bind("127.0.0.1:0").unwrap());
    api.set_nonblocking(true).unwrap();
    let rowtide = reporting(&server).with("metrics_datadog_type", "http").with("metrics_datadog_apikey", "hunter2");
    let mut rowtide = rowtide.with("metrics_datadog_url", format!("http://{}", api.local_addr().unwrap()));
    rowtide.set("log_level", "trace").launch();

    let (head, body) = answer(&api, "307 Temporary Redirect\r\nLocation: /elsewhere");
    assert!(head.starts_with("POST /api/v1/series HTTP/1.1") && head.contains("dd-api-key: hunter2\r\n"), "{head}");
    let first = &body["series"][0];
    assert_eq!(first["metric"], "MaxwellMetrics.inflightmessages.count");
    assert_eq!(
        [&first["type"], &first["tags"], &first["points"][0][1]],
        [&json!("gauge"), &json!(["env:test", "a:b"]), &json!(0)]
    );

    // An API that is not answering holds nothing up.
    rowtide.wait_until_following().catch_up();
    rowtide.wait_until("reports to arrive again", |rowtide| {
        assert!(answer(&api, "202 Accepted").0.starts_with("POST /api/v1/series"));
        rowtide.log().contains("reach Datadog again")
    });
    let log = rowtide.stop().log();
    assert!(log.contains("307") && !log.contains("hunter2"), "{log}");
}
