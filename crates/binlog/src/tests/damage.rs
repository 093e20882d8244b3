//! Cut and damaged logs give an error, never a panic or a group that the server did not write.

use super::*;
use crate::event::{FLAGS_AT, HEADER_BYTES};

#[test]
fn a_log_cut_anywhere_gives_only_its_whole_groups() {
    for recording in RECORDINGS {
        let (bytes, events, groups) = (recording.bytes(), recording.events(), recording.groups());
        let starts: Vec<_> = (0..events.len()).map(|count| events[..count].concat().len()).collect();
        for length in 0..bytes.len() {
            let mut follower = Follower::default();
            let error = follower.read(&bytes[..length]).err();
            assert_eq!(error, (!starts.contains(&length)).then_some(EventError::Truncated), "cut at {length}");
            let whole = &groups[..groups.partition_point(|group| group.end <= Position::FIRST_OFFSET + length as u64)];
            assert_eq!(follower.groups, whole);
            assert_eq!(follower.reader.position().offset, whole.last().map_or(Position::FIRST_OFFSET, |last| last.end));
        }
    }
}

#[test]
fn an_event_that_arrives_short_is_refused() {
    for recording in RECORDINGS {
        let mut reader = Follower::default().reader;
        for event in recording.events() {
            (0..event.len()).for_each(|length| assert!(reader.clone().read(&event[..length]).is_err()));
            reader.read(&event).unwrap();
        }
    }
}

#[test]
fn every_flipped_bit_and_byte_is_refused() {
    for recording in RECORDINGS {
        let (mut reader, mut rest) = (Follower::default().reader, recording.bytes());
        for (index, event) in recording.events().into_iter().enumerate() {
            for (at, mask) in (0..event.len()).flat_map(|at| [1, 2, 4, 8, 16, 32, 64, 128, 255].map(|mask| (at, mask)))
            {
                let mut damaged = rest.to_vec();
                damaged[at] ^= mask;
                let outcome = split_event(&mut &damaged[..]).and_then(|raw| reader.clone().read(raw));
                // No checksum covers the flag that says that the file is in use.
                let is_harmless = (index, at, mask) == (0, FLAGS_AT, 1);
                assert_eq!(outcome.is_ok(), is_harmless, "event {index}, byte {at}, mask {mask:#04x}");
            }
            reader.read(split_event(&mut rest).unwrap()).unwrap();
        }
    }
}

#[test]
fn a_file_without_checksums_is_read_as_such() {
    for binlog in
        [&include_bytes!("recorded/mysql84_unchecked.binlog")[..], include_bytes!("recorded/mariadb_unchecked.binlog")]
    {
        let groups = Recording { binlog, listing: "" }.groups();
        assert_eq!(groups[0].events[1].1, "CREATE DATABASE d");
    }
}

/// As on a server with `binlog_checksum=NONE`, where damage reaches the readers of the bodies and may go unnoticed.
#[test]
fn damage_under_a_right_checksum_never_panics() {
    for recording in RECORDINGS {
        let events = recording.events();
        for (index, event) in events.iter().enumerate() {
            // From the group's GTID event to the next one's, behind the format description.
            let opens = |event: &Vec<u8>| Event::parse(event, true, 0).unwrap().kind == EventKind::Gtid;
            let first = events[..=index].iter().rposition(opens).unwrap_or(0);
            let after: Vec<_> = events[index + 1..].iter().take_while(|event| !opens(event)).cloned().collect();
            let (before, after) = ([&events[..1], &events[first..index]].concat().concat(), after.concat());

            let cut = (HEADER_BYTES + CHECKSUM_BYTES..event.len()).map(|length| event[..length].to_vec());
            let flipped = (0..event.len()).map(|at| [&event[..at], &[!event[at]], &event[at + 1..]].concat());
            for mut damaged in cut.chain(flipped) {
                seal(&mut damaged);
                _ = Follower::default().read(&[&before[..], &damaged, &after].concat());
            }
        }
    }
}
