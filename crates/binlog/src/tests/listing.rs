//! Groups, positions and GTIDs come out as `SHOW BINLOG EVENTS` gave them.

use super::*;

struct Listed {
    start: u64,
    kind: &'static str,
    end: u64,
    info: &'static str,
}

/// The server's lines for each group: from one GTID event up to the next, or to the closing rotation.
fn listed_groups(recording: &Recording) -> Vec<Vec<Listed>> {
    let mut groups = Vec::new();
    for line in recording.listing.lines() {
        let [_file, start, kind, _server, end, info] = line.split('\t').collect::<Vec<_>>()[..] else {
            panic!("not a line of a listing: {line}")
        };
        if kind.starts_with("Gtid") && kind != "Gtid_list" {
            groups.push(Vec::new());
        }
        if let Some(group) = groups.last_mut().filter(|_| kind != "Rotate") {
            group.push(Listed { start: start.parse().unwrap(), kind, end: end.parse().unwrap(), info });
        }
    }
    groups
}

#[test]
fn groups_have_the_servers_bounds_and_gtids() {
    for recording in RECORDINGS {
        let (seen, listed) = (recording.groups(), listed_groups(&recording));
        assert_eq!(seen.len(), listed.len());
        for (seen, listed) in seen.iter().zip(&listed) {
            let (opening, gtid) = (&listed[0], seen.gtid.unwrap().to_string());
            assert_eq!((seen.start, seen.end), (opening.start, listed.last().unwrap().end));
            assert!(opening.info.split([' ', '\'']).any(|word| word == gtid), "{gtid} for {}", opening.info);
            assert_eq!(seen.is_tentative, opening.info.ends_with("START ALTER"), "{}", opening.info);
        }
    }
}

#[test]
fn events_have_the_servers_offsets_and_contents() {
    for recording in RECORDINGS {
        for (seen, mut listed) in recording.groups().into_iter().zip(listed_groups(&recording)) {
            // The server lists the events of a compressed transaction at its end. Ours are at its start.
            if listed[1].kind == "Transaction_payload" {
                let payload = listed.remove(1);
                listed[1..].iter_mut().for_each(|inner| inner.start = payload.start);
            }
            assert_eq!(seen.events.len(), listed.len());
            for ((offset, summary), Listed { start, kind, info, .. }) in seen.events.into_iter().zip(listed) {
                assert_eq!(offset, start, "{info}");
                assert!(info.contains(&summary), "{summary} for {info}");
                assert_eq!(summary.is_empty(), kind.starts_with("Gtid") || kind == "User var", "{info}");
            }
        }
    }
}

#[test]
fn the_last_position_is_in_the_next_file_and_has_every_gtid() {
    let cases = [
        (MYSQL57, "d1a2dd24-006f-11f2-ae86-02fc00000001:1-6"),
        (MYSQL84, "d37f7c09-006f-11f2-83e8-02fc00000001:1-6:nightly:1"),
        (MARIADB, "0-1-3,5-1-4"),
    ];
    for (recording, gtids) in cases {
        let expected = Position { gtids: GtidSet::parse(gtids).ok(), ..Position::in_file("binlog.000002", 4) };
        assert_eq!(Follower::default().read(recording.bytes()).unwrap().reader.position(), &expected);
    }
}
