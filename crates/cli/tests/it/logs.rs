//! `--log_file` and `--log_format`.

use std::fs::{self, File};
use std::io::Read;
use std::time::{Duration, SystemTime};

use rowtide_testkit::{Detached, Kind, Server, wait_until};
use serde_json::{Value, json};

use crate::{create_items, rowtide};

const DAY: Duration = Duration::from_secs(24 * 60 * 60);

#[test]
fn a_daemon_logs_json_to_a_file_and_tidies_the_days_of_its_downtime() {
    let server = Server::start(Kind::MariaDb);
    let mut rowtide = rowtide(&server).with("daemon", true).with("log_format", "json");
    rowtide.set("log_file", "log/cdc.log").set("log_days", 7);
    let (folder, announcement) = (rowtide.folder().join("log"), rowtide.folder().join("stdout"));
    let (log, last_run) = (folder.join("cdc.log"), SystemTime::now() - 3 * DAY);
    fs::create_dir(&folder).unwrap();
    fs::write(folder.join("cdc.log.2001-01-01.gz"), "").unwrap();
    fs::write(&log, "last run\n").unwrap();
    File::open(&log).unwrap().set_modified(last_run).unwrap();

    assert!(rowtide.launch_with_stdout(File::create(&announcement).unwrap()).wait_for_exit().success());
    let daemon = Detached::announced_in(&fs::read_to_string(announcement).unwrap());
    let rolled = folder.join(format!("cdc.log.{:.10}.gz", humantime::format_rfc3339(last_run).to_string()));
    wait_until("the stream to start", || fs::read_to_string(&log).unwrap().contains("following"));
    wait_until("the folder to be tidy", || rolled.exists() && !folder.join("cdc.log.2001-01-01.gz").exists());
    daemon.stop();

    let mut earlier = String::new();
    flate2::read::GzDecoder::new(File::open(rolled).unwrap()).read_to_string(&mut earlier).unwrap();
    assert_eq!(earlier, "last run\n");
    let lines: Vec<Value> = fs::read_to_string(log).unwrap().lines().map(|line| line.parse().unwrap()).collect();
    let last = lines.iter().find(|line| line["message"].as_str().unwrap().starts_with("stopping at")).unwrap();
    assert!(last["timestamp"].is_string() && last["level"] == "INFO" && last["missed_changes"] == 0, "{last}");
    assert_eq!(fs::read_to_string(rowtide.folder().join("logs/RowtideDaemon.out")).unwrap(), "");
}

#[test]
fn a_full_log_stops_nothing_and_a_wrong_path_or_a_last_error_shows_on_stderr() {
    let server = Server::start(Kind::MariaDb);
    create_items(&server);
    let mut rowtide = rowtide(&server).with("log_file", "cdc.log");
    let log = rowtide.folder().join("cdc.log");
    std::os::unix::fs::symlink("/dev/full", &log).unwrap();
    rowtide.start().wait_until("the warning", |rowtide| rowtide.log().contains("the log goes to stderr"));
    server.sql("INSERT INTO shop.items VALUES (1, 'tea')");
    assert_eq!(rowtide.catch_up().rows("shop"), json!([{"id": 1, "name": "tea"}]));

    fs::remove_file(&log).unwrap();
    rowtide.wait_until("the log to be back", |rowtide| {
        rowtide.signal(rowtide_testkit::Signal::HUP);
        fs::read_to_string(&log).is_ok_and(|text| text.contains("lines went to stderr instead"))
    });

    rowtide.stop().set("user", "nobody").launch().assert_fails_naming(&["nobody"]);
    assert!(fs::read_to_string(&log).unwrap().contains("nobody"));
    rowtide.set("log_file", "cdc.log/inside").launch().assert_fails_naming(&["--log_file", "cdc.log/inside"]);
}
