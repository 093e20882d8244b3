//! `rowtide cluster list` and `rowtide cluster export`, while all is well. `outages` has the rest.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use regex::{Captures, Regex};
use rowtide_testkit::{Browser, PASSWORD, Port, Promtool, RocketBroker, Running, wait_for, wait_until};
use serde_json::{Value, json};

use super::{Site, V4, V5, cluster_command, outcome, shop};
use crate::monitoring::Http;

/// A slave of the master at the site of 5.x.
static SLAVE: LazyLock<RocketBroker> = LazyLock::new(|| V5.rocket.broker("west", "broker-a").slave().acl().start());

on_both_releases!(the_exporter_has_every_series_and_promtool_reads_them);

fn list(site: &Site, flags: &[&str]) -> String {
    let (code, text, said) = outcome(cluster_command(&["list"]).args(flags).env("NAMESRV_ADDR", site.rocket.address()));
    assert_eq!((code, &*said), (0, ""));
    text
}

/// Figures change from one look to the next, so each gives way to its padded width and its count of decimals.
pub(super) fn shape(table: &str) -> Vec<String> {
    let figure = Regex::new(r" *\d+\.?(\d*) *").unwrap();
    let outline = |found: &Captures<'_>| format!("<{}:{}>", found[0].len(), found[1].len());
    let row = |row: &str| {
        let (names, figures) = row.split_at(if row.len() > 120 { 95 } else { 50 });
        format!("{names}{}", figure.replace_all(figures, outline))
    };
    table.lines().map(row).collect()
}

#[test]
fn both_tables_are_those_of_mqadmin() {
    LazyLock::force(&SLAVE);
    for flags in [&[][..], &["-m", "-c", "west"]] {
        let mqadmin = || V5.rocket.mqadmin(&[&["clusterList"], flags].concat());
        let theirs = wait_for("answers in time", || Some(mqadmin()).filter(|table| !table.contains("(,ms)")));
        assert_eq!((shape(&list(&V5, flags)), theirs.lines().count()), (shape(&theirs), 3));
    }
    assert_eq!(list(&V5, &["-c", "nowhere"]).lines().count(), 1);
}

#[test]
fn json_has_typed_figures() {
    let brokers: Value = serde_json::from_str(&list(&V4, &["--json"])).unwrap();
    let [broker] = &brokers.as_array().unwrap()[..] else { panic!("{brokers}") };
    let known = ["cluster", "name", "id", "address", "up", "error", "version", "timer"].map(|name| &broker[name]);
    assert_eq!(json!(known), json!(["west", "broker-a", 0, V4.broker.address(), true, null, "V4_9_7", null]));
    assert!(broker["out_tps"][2].is_f64() && broker["disk_ratio"].is_f64(), "{broker}");
    assert!(broker["in_today"].is_u64() && broker["send_queue"]["size"].is_u64(), "{broker}");
}

#[test]
fn without_a_name_server_there_is_one_line() {
    let ports = [Port::reserve(), Port::reserve()];
    let addresses = ports.each_ref().map(|port| format!("127.0.0.1:{}", port.number()));
    let (code, table, said) = outcome(&mut cluster_command(&["list", "-n", &addresses.join(";")]));
    assert_eq!((code, &*table, said.lines().count()), (1, "", 1));
    assert!(addresses.iter().all(|address| said.contains(address)), "{said}");
}

/// `rowtide cluster export`, once it listens.
pub(super) fn exporter(name_servers: &str) -> (Running, Http) {
    let http = Http::new();
    let words =
        ["export", "-n", name_servers, "--http_bind_address", "127.0.0.1", "--http_port", &http.port().to_string()];
    let exporter = Running::start(&mut cluster_command(&words));
    wait_until("the exporter to listen", || exporter.output().contains("serving"));
    (exporter, http)
}

/// The value of the first series of `name` that has `label`.
pub(super) fn value(text: &str, name: &str, label: &str) -> Option<f64> {
    let series =
        text.lines().find(|line| line.starts_with(&format!("{name}{{")) && line.contains(&format!("\"{label}\"")))?;
    series.rsplit(' ').next()?.parse().ok()
}

fn the_exporter_has_every_series_and_promtool_reads_them(site: &Site) {
    const STORED: &str = "rocketmq_brokeruntime_msg_put_total_today_now";
    let (server, address, dead) = (shop(), site.broker.address(), Port::reserve());
    let dead = format!("127.0.0.1:{}", dead.number());
    let (exporter, http) = exporter(&format!("{dead};{}", site.rocket.address()));
    let before = wait_for("figures", || value(&http.get("/metrics").1, STORED, &address));

    let own_port = Http::new();
    let rowtide = own_port.serve(site.producer(&server, &site.new_topic(1))).with("rocketmq_metrics", true).started();
    server.sql("INSERT INTO shop.items (id) SELECT seq FROM shop.seq_1_to_50");
    let has_counted = |text: &String| value(text, STORED, &address) > Some(before + 50.0);
    let text = wait_for("the count to rise", || Some(http.get("/metrics").1).filter(has_counted));
    let own = wait_for("the daemon's count to rise", || Some(own_port.get("/prometheus").1).filter(has_counted));
    assert!(own.contains("rowtide_rows_total"));
    drop(rowtide);

    let up = [("nameserver", &dead), ("nameserver", &site.rocket.address()), ("broker", &address)];
    assert_eq!(
        up.map(|(kind, address)| value(&text, &format!("rocketmq_{kind}_up"), address)),
        [0.0, 1.0, 1.0].map(Some)
    );
    let labels = format!(
        r#"^rocketmq_brokeruntime_(\w+)\{{cluster="west",brokerIP="{address}",brokerHost="",des="V\d_\d_\d",boottime="\d+",broker_version="\d+"\}} "#
    );
    let labels = Regex::new(&labels).unwrap();
    let names: BTreeSet<_> = text.lines().filter_map(|line| Some(labels.captures(line)?[1].to_owned())).collect();
    assert_eq!(names.len(), 63, "{names:?}");

    // Dashboards need rocketmq-exporter's names and labels, though those are not in Prometheus' style.
    let is_inherited = |objection: &String| {
        objection.starts_with("rocketmq_brokeruntime_")
            && ["'snake_case'", "\"_total\" suffix"].iter().any(|lapse| objection.contains(lapse))
    };
    let objections = Promtool::obtain().unwrap().objections(&text);
    assert_eq!(Vec::from_iter(objections.into_iter().filter(|objection| !is_inherited(objection))), [""; 0]);
    assert!(exporter.stop().success());
}

#[test]
fn slaves_have_series_of_their_own_unless_mixed_in() {
    const NAMES: [&str; 2] =
        ["rocketmq_brokeruntime_slave_commitlog_maxoffset", "rocketmq_brokeruntime_commitlog_maxoffset"];
    let (slave, (_exporter, http)) = (SLAVE.address(), exporter(&V5.rocket.address()));
    let names_of_slave = |http: &Http, path| {
        let is_up = |text: &String| value(text, "rocketmq_broker_up", &slave) == Some(1.0);
        let text = wait_for("the slave's figures", || Some(http.get(path).1).filter(is_up));
        NAMES.map(|name| value(&text, name, &slave).is_some())
    };
    assert_eq!(names_of_slave(&http, "/metrics"), [true, false]);

    let (server, http) = (shop(), Http::new());
    let rowtide = http.serve(V5.producer(&server, &V5.new_topic(1))).with("rocketmq_metrics", true);
    let _rowtide = rowtide.with("rocketmq_metrics_mix_slaves", true).started();
    assert_eq!(names_of_slave(&http, "/prometheus"), [false, true]);
}

#[test]
fn the_dashboard_shows_the_brokers_of_its_sink() {
    let (server, http, mut page) = (shop(), Http::new(), Browser::start());
    let _rowtide = http.serve(V5.producer(&server, &V5.new_topic(1))).started();
    page.open(&format!("http://127.0.0.1:{}/", http.port()));
    page.wait_for_text("#rocketmq", &["1 of 1 name server up", "broker-a", &V5.broker.address(), "Up", "V5_3_3"]);
    page.wait_for_text("#diagnostics", &["rocketmq-producer"]);
    assert_eq!(page.complaints(), [""; 0]);
    assert!(!http.get("/dashboard/state").1.contains(PASSWORD));
}
