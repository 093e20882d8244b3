//! Taking over from Maxwell, Debezium and Canal, and leaving the way back to Maxwell open.

#[cfg(feature = "kafka")]
mod debezium;
mod left_behind;
mod offsets;
mod positions;
mod repairs;
mod round_trip;
mod way_back;

use rowtide_testkit::{Kind, Server};

/// These need no Maxwell, and so also run on the servers that the one at hand cannot follow.
fn from_stored_rows(kind: Kind) {
    let server = Server::builder(kind).gtids().start();
    for gtid_mode in [false, true] {
        positions::a_transaction_counts_once_its_last_message_is_out(&server, gtid_mode);
        positions::a_suppressed_row_hides_no_others(&server, gtid_mode);
        way_back::each_position_finds_its_schema(&server, gtid_mode);
        way_back::a_crash_after_a_delta_does_not_repeat_it(&server, gtid_mode);
    }
    way_back::the_history_stays_of_use_to_maxwell(&server);
    positions::other_starts_find_maxwell_too(&server);
    positions::an_edit_is_not_taken_for_maxwells(&server);
    repairs::what_the_server_shows_is_repaired(&server);
    repairs::what_it_refutes_is_not_guessed(&server);
    if kind == Kind::MariaDb {
        positions::servers_of_a_domain_come_in_any_order(&server);
        repairs::what_only_mariadb_has_is_found(&server);
    }
}

#[test]
fn from_stored_rows_on_mysql() {
    from_stored_rows(Kind::MySql84);
}

#[test]
fn from_stored_rows_on_mariadb() {
    from_stored_rows(Kind::MariaDb);
}

#[test]
fn from_offsets_on_mysql() {
    offsets::run(&Server::builder(Kind::MySql84).gtids().start());
}

#[test]
fn from_offsets_on_mariadb() {
    offsets::run(&Server::start(Kind::MariaDb));
}
