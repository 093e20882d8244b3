//! The lease, and what it lets a state write.

use std::time::Duration;

use rowtide_mysql::ConnectOptions;
use rowtide_state::{Lease, State, StateError};
use rowtide_testkit::Forwarder;

use crate::site::{CLIENT, Database, Site, assert_refused, is_transient, on_each_server};
use crate::values::*;

on_each_server!(
    terms_follow_each_other,
    nothing_is_written_in_a_term_that_has_ended,
    a_lease_is_not_taken_right_after_a_lost_connection,
);

const LENGTH: Duration = Duration::from_secs(3600);
const EXPIRE: &str = "UPDATE $db.rowtide_leases SET expires_at = UTC_TIMESTAMP(6)";

fn lease(site: &Database) -> Lease {
    Lease::new(&site.server.options(), &site.name, CLIENT, LENGTH)
}

fn terms_follow_each_other(site: &Database) {
    let (mut one, mut other) = (lease(site), lease(site));
    let first = one.try_take().unwrap().unwrap();
    assert!(other.try_take().unwrap().is_none() && one.renew(first).unwrap());
    let second = one.try_take().unwrap().unwrap();
    assert!(second.follows_own && !one.renew(first).unwrap());

    site.sql(EXPIRE);
    let third = other.try_take().unwrap().unwrap();
    one.release(second).unwrap();
    assert!(!third.follows_own && !one.renew(second).unwrap() && one.try_take().unwrap().is_none());
    other.release(third).unwrap();
    assert_eq!([first.term, second.term, third.term, one.try_take().unwrap().unwrap().term], [1, 2, 3, 4]);

    site.sql("UPDATE $db.rowtide_leases SET format = 99");
    assert_refused(other.try_take(), &["rowtide_leases", "format 99"]);
}

fn nothing_is_written_in_a_term_that_has_ended(site: &Database) {
    let tenure = lease(site).try_take().unwrap();
    let mut state = State::open_under(site.options(), tenure).unwrap();
    state.save(&update(at(100), [snapshot(1, at(100))])).unwrap();
    site.sql(EXPIRE);
    let before = site.contents();
    // The first is refused in its transaction, and the others before they take the lock again.
    assert!(matches!(state.save(&full_update()), Err(StateError::Deposed)));
    assert!(matches!(state.heartbeat(), Err(StateError::Deposed)));
    assert!(matches!(State::open_under(site.options(), tenure), Err(StateError::Deposed)));
    assert_eq!(site.contents(), before);
}

fn a_lease_is_not_taken_right_after_a_lost_connection(site: &Database) {
    let path = Forwarder::to(site.server.port());
    let server = ConnectOptions { port: path.port(), ..site.server.options() };
    let (mut holder, mut standby) = (lease(site), Lease::new(&server, &site.name, CLIENT, LENGTH));
    let tenure = holder.try_take().unwrap().unwrap();
    assert!(standby.try_take().unwrap().is_none());
    path.cut();
    site.sql(EXPIRE);
    assert!(is_transient(&standby.try_take()) && standby.try_take().unwrap().is_none());
    holder.release(tenure).unwrap();
    assert!(standby.try_take().unwrap().is_some());
}
