//! What both stores must do alike.

use rowtide_binlog::{GtidSet, Position};
use rowtide_state::{HistoryEntry, ServerCheckpoint, State, StoreOptions, Stored, StoredNote, Update};
use rowtide_testkit::Kind;

use crate::site::{CLIENT, Database, Directory, Site, assert_refused, on_each_store};
use crate::values::*;

on_each_store!(
    a_restart_finds_what_was_saved,
    a_save_may_be_repeated,
    a_note_is_stored_at_once_and_outlasts_checkpoints,
    large_payloads_are_kept,
    large_positions_are_kept,
    resolved_transactions_are_dropped,
    history_is_chosen_by_position,
    forgotten_history_stays_until_the_next_save,
    history_outlasts_a_failover_and_a_change_of_mode,
    another_server_id_shows_the_position_elsewhere,
    any_text_is_a_client_id_of_its_own,
    read_only_changes_nothing_and_needs_no_lock,
    read_only_follows_a_compaction,
    broken_updates_are_refused_whole,
);

fn a_restart_finds_what_was_saved(site: &impl Site) {
    let mut state = site.open();
    assert_eq!(state.stored().unwrap(), Stored::default());
    assert_eq!(id_at(&mut state, &at(200)), None);
    let stream_id = state.stream_id();
    drop(state);

    let mut state = site.open();
    state.save(&full_update()).unwrap();
    state.heartbeat().unwrap();
    state.keep_alive().unwrap();
    assert_holds(&mut state, &full_update());
    drop(state);

    let mut state = site.open();
    assert_holds(&mut state, &full_update());
    assert_eq!(state.stream_id(), stream_id);
}

fn a_save_may_be_repeated(site: &impl Site) {
    let mut update = full_update();
    update.history.extend([create(3, at(200)), create(4, at(200))]);
    for _ in 0..2 {
        let mut state = site.open_with(|options| options.max_schemas = Some(2));
        state.save(&update).unwrap();
        state.save(&update).unwrap();
        assert_holds(&mut state, &update);
    }
}

fn a_note_is_stored_at_once_and_outlasts_checkpoints(site: &impl Site) {
    let note = |format, text: &str| StoredNote { format, content: text.into() };
    site.open().save_note("sink", &note(7, "it's \\ 杭州")).unwrap();
    site.open().save(&full_update()).unwrap();
    site.open_with(|options| options.read_only = true).save_note("sink", &note(1, "replayed")).unwrap();

    let mut state = site.open();
    assert_refused(state.save_note("sink", &note(1, &"x".repeat(1 << 20))), &["note of sink"]);
    state.save_note("other", &note(1, "")).unwrap();
    drop(state);
    let mut state = site.open();
    assert_eq!((state.note("sink").unwrap(), state.note("third").unwrap()), (Some(note(7, "it's \\ 杭州")), None));
    assert_holds(&mut state, &full_update());
}

fn large_payloads_are_kept(site: &impl Site) {
    let mut update = full_update();
    update.history[0].edits.extend((0..1000).map(|index| put_table(&format!("wide{index}"), 20)));
    update.prepared = vec![prepared(1, 0), prepared(2, 1 << 20), prepared(3, 9_000_000)];
    site.open().save(&update).unwrap();
    assert_holds(&mut site.open(), &update);
}

fn large_positions_are_kept(site: &impl Site) {
    let gaps: String = (1..2000).map(|index| format!(":{}", 2 * index)).collect();
    let position = Position { gtids: Some(GtidSet::parse(&format!("{SOURCE}{gaps}")).unwrap()), ..at(5 << 30) };
    let update = update(position.clone(), [snapshot(u64::MAX, position)]);
    let open = || site.open_with(|options| options.server_id = 0);
    open().save(&update).unwrap();
    assert_holds(&mut open(), &update);
}

fn resolved_transactions_are_dropped(site: &impl Site) {
    let [old, kept, brief, unknown] = [1, 2, 3, 4].map(|number| prepared(number, 10));
    let mut state = site.open();
    state.save(&Update { prepared: vec![old.clone(), kept.clone()], ..update(at(100), []) }).unwrap();
    let resolved = vec![old.key, brief.key.clone(), unknown.key];
    state.save(&Update { prepared: vec![brief], resolved, ..update(at(200), []) }).unwrap();
    drop(state);
    assert_eq!(site.open().prepared().unwrap(), [kept]);
}

fn history_is_chosen_by_position(site: &impl Site) {
    let history =
        [snapshot(1, at(100)), create(2, at(200)), create(5, at(200)), snapshot(6, at(300)), create(7, at(400))];
    site.open().save(&update(at(250), history.clone())).unwrap();
    let mut state = site.open();
    for (offset, in_force) in [(99, 0), (100, 1), (199, 1), (200, 3), (299, 3), (300, 4), (900, 5)] {
        assert_eq!(state.catalog_at(&at(offset)).unwrap(), replayed(&history[..in_force]), "at {offset}");
    }
    assert_eq!(id_at(&mut state, &Position::in_file("binlog.000001", 900)), None);
}

fn forgotten_history_stays_until_the_next_save(site: &impl Site) {
    let mut state = site.open();
    state.save(&full_update()).unwrap();
    state.forget_history_after(Some(1)).unwrap();
    state.heartbeat().unwrap();
    assert_eq!(id_at(&mut state, &at(200)), Some(1));
    drop(state);

    let mut state = site.open();
    assert_holds(&mut state, &full_update());
    state.forget_history_after(None).unwrap();
    let anew = update(at(50), [snapshot(0, at(40)), create(1, at(50))]);
    state.save(&anew).unwrap();
    drop(state);
    assert_eq!(site.open().catalog_at(&at(900)).unwrap(), replayed(&anew.history));
}

/// The new server's files have lower numbers, so only the GTIDs show that its positions are the later ones.
fn history_outlasts_a_failover_and_a_change_of_mode(site: &impl Site) {
    let history = [snapshot(1, after(5, "", 4)), create(2, after(7, "old.000090", 500))];
    let mut state = site.open_with(|options| options.server_id = 0);
    state.save(&update(after(8, "old.000090", 700), history.clone())).unwrap();
    state.save(&update(after(9, "new.000001", 300), [])).unwrap();
    assert_eq!([4, 6, 7].map(|count| id_at(&mut state, &after(count, "", 4))), [None, Some(1), Some(2)]);
    drop(state);

    let on_new = |offset| Position::in_file("new.000001", offset);
    let mut state = site.open();
    assert_eq!(state.catalog_at(&on_new(300)).unwrap(), replayed(&history));
    assert_eq!(id_at(&mut state, &on_new(299)), None);
    state.save(&update(on_new(400), [create(3, on_new(500))])).unwrap();
    drop(state);
    assert_eq!([400, 500].map(|offset| id_at(&mut site.open(), &on_new(offset))), [Some(2), Some(3)]);
}

fn another_server_id_shows_the_position_elsewhere(site: &impl Site) {
    site.open().save(&full_update()).unwrap();
    let elsewhere = |server_id, offset| Stored {
        checkpoint: None,
        followed_to: Some(at(offset)),
        followed_server_id: Some(server_id),
        elsewhere: vec![ServerCheckpoint { server_id, checkpoint: checkpoint(at(offset)) }],
    };
    let mut state = site.open_with(|options| options.server_id = 2);
    assert_eq!(state.stored().unwrap(), elsewhere(1, 200));
    // Offsets in another server's log mean nothing, but the saved position itself is known.
    assert_eq!([200, 900].map(|offset| id_at(&mut state, &at(offset))), [Some(2), None]);
    state.save(&update(at(10), [])).unwrap();
    assert_eq!(id_at(&mut state, &at(10)), Some(2));
    drop(state);
    assert_eq!(site.open().stored().unwrap(), elsewhere(2, 10));
}

fn any_text_is_a_client_id_of_its_own(site: &impl Site) {
    let long = "x".repeat(300);
    let ids = [
        "",
        ".",
        "../up",
        "a'; DROP TABLE positions; -- ",
        "a\\",
        "a\0\n`b",
        "caf\u{e9}",
        "\u{641c}",
        "\u{7d22}",
        "\u{1f600}",
    ];
    let ids = [&ids[..], &[&long[..255], &long[..256], &long]].concat();
    let open = |id: &str| site.open_with(|options| options.client_id = id.to_owned());
    let own_update = |id: &str, number: u64| {
        let position = Position::in_file(format!("it's\\\"{}.000001", id.len()), number);
        let edits = [snapshot(1, at(0)).edits, vec![put_table(id, 1)]].concat();
        Update {
            prepared: vec![prepared(1, id.len())],
            ..update(position.clone(), [HistoryEntry { id: number, position, edits }])
        }
    };
    let mut all_locked: Vec<State> = ids.iter().map(|id| open(id)).collect();
    for ((state, id), number) in all_locked.iter_mut().zip(&ids).zip(1..) {
        state.save(&own_update(id, number)).unwrap();
        state.heartbeat().unwrap();
    }
    drop(all_locked);
    for (id, number) in ids.iter().zip(1..) {
        assert_holds(&mut open(id), &own_update(id, number));
    }
}

fn read_only_changes_nothing_and_needs_no_lock(site: &impl Site) {
    let try_to_write = || {
        let before = site.contents();
        let mut state = site.open_with(|options| options.read_only = true);
        state.forget_history_after(None).unwrap();
        state.save(&update(at(900), [snapshot(9, at(900))])).unwrap();
        state.heartbeat().unwrap();
        state.keep_alive().unwrap();
        assert_eq!(site.contents(), before);
        state
    };
    let mut empty = try_to_write();
    assert_eq!((empty.stored().unwrap(), empty.prepared().unwrap()), (Stored::default(), vec![]));

    let mut running = site.open();
    running.save(&full_update()).unwrap();
    try_to_write();
    assert_holds(&mut site.open_with(|options| options.read_only = true), &full_update());
}

fn read_only_follows_a_compaction(site: &impl Site) {
    let mut running = site.open_with(|options| options.max_schemas = Some(2));
    running.save(&full_update()).unwrap();
    let mut reader = site.open_with(|options| options.read_only = true);
    running.save(&update(at(400), [create(3, at(300)), create(4, at(400))])).unwrap();
    assert_eq!(reader.catalog_at(&at(400)).unwrap(), running.catalog_at(&at(400)).unwrap());
}

fn broken_updates_are_refused_whole(site: &impl Site) {
    let mut state = site.open();
    assert_refused(state.save(&update(at(100), [create(1, at(100))])), &["snapshot"]);
    state.save(&full_update()).unwrap();
    assert_refused(state.save(&update(at(300), [create(2, at(300))])), &["another position"]);
    assert_refused(state.save(&update(at(300), [create(4, at(300)), create(3, at(300))])), &["ascend"]);
    let mut bad_key = full_update();
    bad_key.prepared[0].key = "../../0123456789abcdef".to_owned();
    assert_refused(state.save(&bad_key), &["key"]);
    assert_holds(&mut state, &full_update());
}

fn a_second_instance_is_refused(site: &impl Site, client_id: &str) {
    let mut first = site.open();
    std::thread::scope(|scope| {
        let options = StoreOptions { client_id: client_id.to_owned(), server_id: 0, ..site.options() };
        let second = scope.spawn(|| State::open(options));
        rowtide_testkit::wait_until("the second instance to give up", || {
            first.keep_alive().unwrap();
            second.is_finished()
        });
        assert_refused(second.join().unwrap(), &["another instance", client_id, "--client_id"]);
    });
    first.save(&full_update()).unwrap();
}

#[test]
fn a_second_instance_is_refused_in_files() {
    a_second_instance_is_refused(&Directory::new(), CLIENT);
}

/// To Maxwell's tables, this spelling is the same client.
#[test]
fn a_second_instance_is_refused_on_mysql84() {
    a_second_instance_is_refused(&Database::new(Kind::MySql84), "S\u{c9}ARCH ");
}
