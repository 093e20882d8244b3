//! The statements that run during a storm.
//!
//! The table `storm.stock` makes its own stream checkable. An `id` is used once, each update raises `version` by one,
//! `pad` follows from the two, and a column named `cN` always holds N.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::Duration;

use fastrand::Rng;
use rowtide_mysql::Connection;

use super::family::Family;
use crate::Server;

/// The rows are about this many.
const ROWS: u64 = 2000;
/// Updating all rows takes more than the buffer's memory.
pub(super) const PAD_BYTES: usize = 300;
const MOST_COLUMNS: usize = 4;
const PAUSE: Duration = Duration::from_millis(20);

pub(super) fn create_table(server: &Server) {
    server.sql("CREATE DATABASE storm");
    server.sql("CREATE TABLE storm.stock (id BIGINT PRIMARY KEY, version INT NOT NULL, pad TEXT NOT NULL)");
}

pub(super) fn fill_table(server: &Server) {
    server.sql(insert(0..ROWS));
}

/// The version of each row.
pub(super) fn read_table(server: &Server) -> BTreeMap<u64, u64> {
    let rows = server.sql("SELECT id, version FROM storm.stock");
    rows.iter().map(|row| (row.parse(0).expect("an id"), row.parse(1).expect("a version"))).collect()
}

/// The letter that fills `pad`.
pub(super) fn letter(id: u64, version: u64) -> char {
    char::from(b'a' + ((id + version) % 26) as u8)
}

/// Runs `scene` while a thread writes. The thread outlasts restarts of the server.
pub(super) fn under_load(server: &Server, seed: u64, requests_loads: bool, scene: impl FnOnce()) {
    struct EndOnDrop<'a>(&'a AtomicBool, &'a Server);
    impl Drop for EndOnDrop<'_> {
        fn drop(&mut self) {
            self.0.store(true, Ordering::Relaxed);
            // After a failure, the writer may be waiting for a frozen server.
            if thread::panicking() {
                self.1.kill();
            }
        }
    }
    let over = AtomicBool::new(false);
    let mut writer = Writer {
        chance: Rng::with_seed(seed),
        next_id: ROWS,
        columns: Vec::new(),
        requests_loads,
        family: Family::default(),
    };
    thread::scope(|scope| {
        let _even_on_panic = EndOnDrop(&over, server);
        scope.spawn(|| {
            let mut connection: Option<Connection> = None;
            while !over.load(Ordering::Relaxed) {
                let mut write =
                    |open: &mut Connection| writer.next_statements().iter().all(|sql| open.execute(sql).is_ok());
                if !connection.as_mut().is_some_and(&mut write) {
                    // Closing the old one rolls back what has been begun.
                    connection = Connection::open(&server.root_options()).ok();
                }
                thread::sleep(PAUSE);
            }
        });
        scene();
    });
}

struct Writer {
    chance: Rng,
    next_id: u64,
    /// Those that may exist: a statement's outcome is unknown when the server dies.
    columns: Vec<u32>,
    requests_loads: bool,
    family: Family,
}

impl Writer {
    fn next_statements(&mut self) -> Vec<String> {
        let first = self.next_id - self.chance.u64(1..=ROWS);
        let some = format!("id BETWEEN {first} AND {}", first + self.chance.u64(..8));
        match self.chance.u32(..1000) {
            0..3 => vec![update("TRUE")],
            3..13 => vec![self.alter()],
            13..16 if self.requests_loads => vec![request(self.chance.u64(..))],
            16..40 => vec!["BEGIN".into(), update(&some), "ROLLBACK".into()],
            40..300 => {
                let fresh = self.next_id..self.next_id + self.chance.u64(1..5);
                self.next_id = fresh.end;
                let delete = format!("DELETE FROM storm.stock WHERE id < {} OR id = {first}", self.next_id - ROWS);
                vec!["BEGIN".into(), insert(fresh), update(&some), delete, "COMMIT".into()]
            }
            300..600 => self.family.next_statements(&mut self.chance),
            _ => vec![update(&some)],
        }
    }

    /// A new column shifts all others.
    fn alter(&mut self) -> String {
        if self.columns.len() == MOST_COLUMNS {
            let column = self.columns.swap_remove(self.chance.usize(..MOST_COLUMNS));
            return format!("ALTER TABLE storm.stock DROP c{column}");
        }
        let column = self.chance.u32(..1_000_000_000);
        self.columns.push(column);
        format!("ALTER TABLE storm.stock ADD c{column} INT NOT NULL DEFAULT {column} FIRST")
    }
}

fn insert(ids: impl Iterator<Item = u64>) -> String {
    let rows: Vec<_> = ids.map(|id| format!("({id}, 0, REPEAT('{}', {PAD_BYTES}))", letter(id, 0))).collect();
    format!("INSERT INTO storm.stock (id, version, pad) VALUES {}", rows.join(", "))
}

/// The second assignment sees the first.
fn update(condition: &str) -> String {
    let pad = format!("REPEAT(CHAR(97 + (id + version) % 26), {PAD_BYTES})");
    format!("UPDATE storm.stock SET version = version + 1, pad = {pad} WHERE {condition}")
}

/// Asks for a load unless one is open. Its comment tells its messages from those of others.
fn request(name: u64) -> String {
    format!(
        "INSERT INTO maxwell.bootstrap (database_name, table_name, comment) SELECT 'storm', 'stock', '{name}' \
         FROM (SELECT COUNT(*) AS n FROM maxwell.bootstrap WHERE is_complete = 0) AS waiting WHERE n = 0"
    )
}
