//! The database store when connections break, servers restart, and others write.

use std::thread;
use std::time::Duration;

use rowtide_mysql::{ConnectOptions, quote_text};
use rowtide_state::{Location, State, StateError, StoreOptions, StoredNote, Update};
use rowtide_testkit::{Forwarder, Kind, Server, wait_until};

use crate::relay::Relay;
use crate::site::{CLIENT, Database, Site, assert_refused, is_transient, on_each_server, retry};
use crate::values::*;

on_each_server!(
    a_save_survives_the_loss_of_any_reply,
    a_heartbeat_survives_the_loss_of_any_reply,
    a_save_by_another_instance_is_definite,
    undone_checkpoints_are_written_again_but_undone_history_is_not_built_on,
    a_dropped_state_is_not_made_anew,
    a_running_maxwell_is_refused,
    a_maxwell_that_starts_later_is_noticed,
);

/// The save forgets, adds, resolves and compacts, so that every kind of statement is lost once.
fn a_save_survives_the_loss_of_any_reply(site: &Database) {
    let relay = Relay::to(site.server.port());
    let mut state = site.open_through(relay.port, Some(2));
    state.save(&full_update()).unwrap();
    for nth in 1.. {
        let (id, offset) = (10 * nth, 1000 * nth);
        let history = [snapshot(id, at(offset)), create(id + 1, at(offset)), create(id + 2, at(offset))];
        let resolved = vec![prepared(nth, 0).key];
        let next = Update { prepared: vec![prepared(nth + 1, 10)], resolved, ..update(at(offset), history) };
        state.forget_history_after(None).unwrap();
        relay.lose_reply(nth as usize);
        let outcome = state.save(&next);
        if outcome.is_ok() {
            assert!(nth > 15, "only {nth} requests");
            break;
        }
        assert!(is_transient(&outcome), "{outcome:?}");
        let mut reader = site.open_with(|options| options.read_only = true);
        let position = reader.stored().unwrap().checkpoint.unwrap().position;
        assert!(id_at(&mut reader, &position).is_some() && reader.prepared().unwrap().len() == 1, "stored in part");
        state.save(&next).unwrap();
        assert_holds(&mut site.open_with(|options| options.read_only = true), &next);
    }
}

fn a_heartbeat_survives_the_loss_of_any_reply(site: &Database) {
    let relay = Relay::to(site.server.port());
    let mut state = site.open_through(relay.port, None);
    let before = relay.requests();
    state.heartbeat().unwrap();
    for nth in 1..=relay.requests() - before {
        relay.lose_reply(nth);
        assert!(is_transient(&state.heartbeat()));
        state.heartbeat().unwrap();
    }
}

fn a_save_by_another_instance_is_definite(site: &Database) {
    let path = Forwarder::to(site.server.port());
    let mut first = site.open_through(path.port(), None);
    first.save(&update(at(100), [snapshot(1, at(100))])).unwrap();
    path.cut();
    site.open().save(&full_update()).unwrap();
    assert_refused(retry(|| first.keep_alive()), &["took over", CLIENT]);
    assert_refused(first.save(&update(at(150), [])), &["took over"]);
    assert_holds(&mut site.open(), &full_update());
}

#[test]
fn losing_the_lock_is_definite_on_mariadb() {
    let site = Database::new(Kind::MariaDb);
    let path = Forwarder::to(site.server.port());
    let mut first = site.open_through(path.port(), None);
    path.cut();
    let mut second = site.open();
    thread::scope(|scope| {
        let first = scope.spawn(|| retry(|| first.keep_alive()));
        wait_until("the first instance to give up", || {
            second.keep_alive().unwrap();
            first.is_finished()
        });
        assert_refused(first.join().unwrap(), &["took over", CLIENT]);
    });
}

/// The server never hears that the first connection has gone.
#[test]
fn a_dead_connection_of_our_own_is_waited_out_on_mysql57() {
    let site = Database::new(Kind::MySql57);
    let path = Forwarder::to(site.server.port());
    let server = ConnectOptions { port: path.port(), read_timeout: Duration::from_secs(3), ..site.server.options() };
    let options =
        StoreOptions { location: Location::Database { server, database: site.name.clone() }, ..site.options() };
    let mut state = retry(|| State::open(options.clone())).unwrap();
    path.go_silent();
    assert!(is_transient(&state.keep_alive()));
    retry(|| state.save(&full_update())).unwrap();
}

/// A holder that lost power looks the same to the server as one that is idle.
#[test]
fn an_idle_holder_loses_the_lock_and_may_take_it_again_on_mysql84() {
    let site = Database::new(Kind::MySql84);
    let mut idle = site.open();
    drop(site.open());
    idle.save(&full_update()).unwrap();
}

fn undone_checkpoints_are_written_again_but_undone_history_is_not_built_on(site: &Database) {
    let mut state = site.open();
    state.save(&full_update()).unwrap();
    let earlier = quote_text(&site.sql("SELECT record FROM $db.rowtide_streams")[0]);
    let undo = || site.sql(&format!("UPDATE $db.rowtide_streams SET record = {earlier}"));

    state.save(&update(at(300), [])).unwrap();
    undo();
    state.save(&update(at(400), [create(3, at(400))])).unwrap();
    let note = StoredNote { format: 1, content: "kept".into() };
    state.save_note("sink", &note).unwrap();
    undo();
    site.sql("DELETE FROM $db.rowtide_history WHERE id = 3");
    for _ in 0..2 {
        assert!(matches!(state.save(&update(at(500), [])), Err(StateError::Undone)));
    }

    let whole = Update { prepared: vec![prepared(9, 10)], ..update(at(500), [snapshot(3, at(400))]) };
    state.save_anew(&whole).unwrap();
    state.save(&update(at(500), [])).unwrap();
    drop(state);
    let mut state = site.open();
    assert_holds(&mut state, &whole);
    assert_eq!((id_at(&mut state, &at(300)), state.note("sink").unwrap()), (None, Some(note)));
}

fn a_dropped_state_is_not_made_anew(site: &Database) {
    let mut state = site.open();
    site.sql("DROP DATABASE $db");
    assert_refused(state.save(&full_update()), &["has lost state", "--init_position"]);
    assert_refused(state.keep_alive(), &["has lost state"]);
    assert_eq!(site.contents(), []);
}

fn beat_as_maxwell(site: &Database, server_id: u32) {
    site.sql(&format!(
        "INSERT INTO $db.heartbeats VALUES ({server_id}, '{CLIENT}', UNIX_TIMESTAMP(NOW(3)) * 1000) \
         ON DUPLICATE KEY UPDATE heartbeat = GREATEST(heartbeat + 1, VALUES(heartbeat))"
    ));
}

fn a_running_maxwell_is_refused(site: &Database) {
    site.open().heartbeat().unwrap();
    beat_as_maxwell(site, 0);
    let options = site.options();
    let starting = thread::spawn(|| State::open(options));
    wait_until("the refusal", || {
        beat_as_maxwell(site, 0);
        starting.is_finished()
    });
    assert_refused(starting.join().unwrap(), &["Maxwell", CLIENT, "--client_id"]);
}

fn a_maxwell_that_starts_later_is_noticed(site: &Database) {
    let mut state = site.open();
    state.heartbeat().unwrap();
    beat_as_maxwell(site, 1);
    let before = site.contents();
    assert_refused(state.heartbeat(), &["Maxwell", CLIENT]);
    assert_refused(state.save(&full_update()), &["Maxwell"]);
    assert_eq!(site.contents(), before);
}

#[test]
fn a_restart_of_the_server_and_a_read_only_spell_pass() {
    let server = Server::start(Kind::MySql57);
    let site = Database::on(&server);
    let mut state = site.open();
    state.save(&update(at(100), [snapshot(1, at(100))])).unwrap();
    server.kill();
    assert!(is_transient(&state.save(&full_update())) && is_transient(&state.keep_alive()));
    server.restart();
    retry(|| state.save(&full_update())).unwrap();

    server.sql("SET GLOBAL read_only = ON");
    // The first is refused on the old connection, the second on connecting.
    for _ in 0..2 {
        assert!(matches!(state.heartbeat(), Err(error @ StateError::BecameReadOnly { .. }) if error.is_transient()));
    }
    assert_refused(State::open(site.options()), &["read-only", "--state_dir"]);
    assert_holds(&mut site.open_with(|options| options.read_only = true), &full_update());
    server.sql("SET GLOBAL read_only = OFF");
    state.heartbeat().unwrap();
}
