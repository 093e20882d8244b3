//! Samples of what is stored beside a stream's position and history. They too are never written again.

use std::fs;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use rowtide_schema::TableName;
use rowtide_state::{
    Fleet, Lease, Profile, Repair, Report, Request, ServerCheckpoint, SourceEvidence, Stage, StoredNote, requests,
};
use serde_json::json;

use crate::samples::sample;
use crate::site::{CLIENT, Database, Directory, Site, files_in, on_each_server};
use crate::values::*;

on_each_server!(format_1_opens_in_a_database);

/// The time of the samples' entry in the fleet, which would not be shown after a week.
const REFRESHED_AT: &str = "1600000000000";

fn made_recent(text: &str) -> String {
    text.replace(REFRESHED_AT, &SystemTime::UNIX_EPOCH.elapsed().unwrap().as_millis().to_string())
}

fn format_1_opens_in_a_database(site: &Database) {
    let script = made_recent(&fs::read_to_string(sample("format-1-records.sql")).unwrap());
    site.server.script(format!("CREATE DATABASE {0}; USE {0};\n{script}", site.name));
    assert_holds_the_records(site);
    let mut lease = Lease::new(&site.server.options(), &site.name, CLIENT, Duration::from_secs(10));
    assert_eq!(lease.try_take().unwrap().unwrap().term, 2);
}

#[test]
fn format_1_opens_in_files() {
    let (site, folder) = (Directory::new(), sample("format-1-records"));
    let refreshed = |(name, bytes): (String, Vec<u8>)| match name.starts_with("instance-") {
        true => (name, made_recent(str::from_utf8(&bytes).unwrap()).into_bytes()),
        false => (name, bytes),
    };
    site.put(&Vec::from_iter(files_in(&folder.join("stream")).into_iter().map(refreshed)));
    fs::create_dir(site.folder().join("bootstrap")).unwrap();
    for (name, bytes) in files_in(&folder.join("bootstrap")) {
        fs::write(site.folder().join("bootstrap").join(name), bytes).unwrap();
    }
    assert_holds_the_records(&site);
}

fn assert_holds_the_records(site: &impl Site) {
    let mut state = site.open();
    assert_eq!((state.epoch(), state.source_evidence()), (1_798_725_643, &source_evidence()));
    assert_eq!(state.note("sink").unwrap(), Some(note()));
    assert_eq!(json!(state.bootstrap().unwrap()), json!({"format": 1, "revision": 4, "load": null, "ended": []}));

    let mut requests = requests(&site.location(), CLIENT);
    for (id, load) in (1..).zip(loads()) {
        assert_eq!(requests.find(id).unwrap(), Some(load));
    }
    let pending: Vec<_> = requests.pending().unwrap().into_iter().map(|(_, request)| request).collect();
    assert_eq!(pending, [repair(), loads()[2].0.clone()]);

    let Fleet { instances, unreadable, .. } = Fleet::read(&site.location()).unwrap();
    let seen: Vec<_> = instances.iter().map(|it| (it.profile.clone(), it.activity.position.as_deref())).collect();
    assert_eq!((seen, unreadable), (vec![(profile(), Some("binlog.000002:200"))], vec![]));
}

fn source_evidence() -> SourceEvidence {
    let heartbeat = Some(ServerCheckpoint { server_id: 1, checkpoint: checkpoint(at(150)) });
    SourceEvidence { server_uuid: Some(SOURCE.into()), heartbeat, disputed: Some(at(900)), ..SourceEvidence::default() }
}

fn note() -> StoredNote {
    StoredNote { format: 3, content: json!({"queues": [1, 2]}) }
}

fn loads() -> [(Request, Report); 3] {
    let load = |table, stage, total| {
        let (condition, comment) = (Some("id > 1".to_owned()), Some("why".to_owned()));
        (
            Request { table: TableName::new("shop", table), condition, comment, repair: None },
            Report { stage, rows: 5, total },
        )
    };
    [load("a", Stage::Complete, 5), load("b", Stage::Failed("it is gone".into()), 9), load("c", Stage::Loading, 9)]
}

fn repair() -> Request {
    let repair = Repair {
        columns: vec!["id".into()],
        wanted: vec![vec!["4".into()]],
        extra: vec![vec!["7".into()]],
        is_sealed: false,
    };
    Request { table: TableName::new("shop", "a"), condition: None, comment: None, repair: Some(Arc::new(repair)) }
}

fn profile() -> Profile {
    let [client_id, host, version, role, sink] = [CLIENT, "db1", "0.1.0", "leader", "kafka"].map(String::from);
    Profile { client_id, host, pid: 7, version, role, sink }
}
