//! The directory store after crashes and damage.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use rowtide_state::{State, Update};

use crate::site::{Directory, Site, assert_refused};
use crate::values::*;

fn saved() -> Directory {
    let site = Directory::new();
    site.open().save(&full_update()).unwrap();
    site
}

fn names(site: &Directory) -> Vec<String> {
    site.contents().into_iter().map(|(name, _)| name).collect()
}

/// The files that hold something.
fn state_files(site: &Directory) -> Vec<(String, Vec<u8>)> {
    site.contents().into_iter().filter(|(name, _)| name != "lock").collect()
}

#[test]
fn files_are_private_and_the_position_is_legible() {
    let site = saved();
    assert_eq!(names(&site), ["history-1", "lock", "position", "prepared-0000000000000001"]);
    let mode = |name: &str| fs::metadata(site.folder().join(name)).unwrap().permissions().mode() & 0o777;
    assert!(mode("") == 0o700 && names(&site).iter().all(|name| mode(name) == 0o600));
    let text = fs::read_to_string(site.folder().join("position")).unwrap();
    assert!(text.contains("\"file\": \"binlog.000002\",\n") && text.contains("\"offset\": 200\n"), "{text}");
}

#[test]
fn one_more_entry_is_only_appended() {
    let site = saved();
    let history = || fs::read(site.folder().join("history-1")).unwrap();
    let before = history();
    site.open().save(&update(at(300), [create(3, at(300))])).unwrap();
    assert!(history().strip_prefix(before.as_slice()).is_some_and(|added| added.len() < 400));
}

/// Before the rename, any part of the new files may be there; after it, all of the old ones.
#[test]
fn a_crash_leaves_the_old_state_or_the_new() {
    let appending = update(at(300), [full_update().history, vec![create(3, at(300))]].concat());
    let replacing = update(at(300), [snapshot(1, at(300))]);
    for (next, forget) in [(appending, false), (replacing, true)] {
        let next = Update { prepared: vec![prepared(2, 50)], resolved: vec![prepared(1, 0).key], ..next };
        let save = |mut state: State| {
            if forget {
                state.forget_history_after(None).unwrap();
            }
            state.save(&next).unwrap();
        };
        let site = saved();
        let old = site.contents();
        save(site.open());
        let (new, new_names) = (site.contents(), names(&site));

        for unwritten in [0, 1, 40, 1000] {
            let crashed = Directory::new();
            crashed.put(&old);
            for (name, bytes) in &new {
                let name = name.replace("position", "position.new");
                let committed = old.iter().find(|(old, _)| *old == name).map_or(0, |(_, bytes)| bytes.len());
                crashed.put(&[(name, bytes[..bytes.len().saturating_sub(unwritten).max(committed)].to_vec())]);
            }
            assert_holds(&mut crashed.open(), &full_update());
            save(crashed.open());
            assert_holds(&mut crashed.open(), &next);
            assert_eq!(names(&crashed), new_names);
        }
        site.put(&[old, new].concat());
        assert_holds(&mut site.open(), &next);
    }
}

#[test]
fn a_failed_save_leaves_the_old_state_and_may_be_repeated() {
    let site = saved();
    let next = Update { prepared: full_update().prepared, ..update(at(300), [snapshot(3, at(300))]) };
    let obstacle = site.folder().join("position.new");
    fs::create_dir(&obstacle).unwrap();
    let mut state = site.open();
    assert_refused(state.save(&next), &["position.new", "--state_dir"]);
    assert_holds(&mut state, &full_update());
    fs::remove_dir(&obstacle).unwrap();
    state.save(&next).unwrap();
    drop(state);
    assert_holds(&mut site.open(), &next);
}

#[test]
fn no_changed_byte_gives_another_state() {
    let site = saved();
    for (name, bytes) in state_files(&site) {
        for index in 0..bytes.len() {
            let mut changed = bytes.clone();
            changed[index] ^= 1 << (index % 8);
            site.put(&[(name.clone(), changed)]);
            match site.read_all() {
                // A few bits of a compressed frame make no difference.
                Ok(()) => assert_holds(&mut site.open(), &full_update()),
                refused => assert_refused(refused, &[&name]),
            }
        }
        site.put(&[(name, bytes)]);
    }
}

#[test]
fn a_cut_or_missing_file_is_named() {
    let site = saved();
    for (name, bytes) in state_files(&site) {
        let words = ["damaged", &name, "backup", "--init_position"];
        for length in 0..bytes.len() {
            site.put(&[(name.clone(), bytes[..length].to_vec())]);
            assert_refused(site.read_all(), &words);
        }
        fs::remove_file(site.folder().join(&name)).unwrap();
        assert_refused(site.read_all(), &words);
        site.put(&[(name, bytes)]);
    }
}

#[test]
fn a_newer_format_is_refused_untouched() {
    let site = saved();
    for (name, bytes) in state_files(&site) {
        let kind = name.split('-').next().unwrap();
        site.put(&[(name.clone(), format!("rowtide {kind} 99\nanything").into_bytes())]);
        let before = site.contents();
        assert_refused(site.read_all(), &[&name, "format 99", "newer release"]);
        assert_eq!(site.contents(), before);
        site.put(&[(name, bytes)]);
    }
}

#[test]
fn other_files_are_left_alone() {
    let site = saved();
    site.put(&[("history-1.bak".to_owned(), vec![])]);
    site.open().save(&Update { resolved: vec![prepared(1, 0).key], ..update(at(300), []) }).unwrap();
    assert_eq!(names(&site), ["history-1", "history-1.bak", "lock", "position"]);
}
