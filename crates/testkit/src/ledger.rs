//! A write load whose stream can be audited: each row counts its own versions, so a gap or a swap shows.

use std::collections::BTreeSet;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::thread;
use std::time::Duration;

use rowtide_mysql::Connection;

use crate::{Server, wait_until};

const ROWS: usize = 200;

/// Keeps the load to about two thousand changes a second.
const PAUSE_PER_ROW: Duration = Duration::from_micros(500);

/// The table `bank.ledger`.
pub struct Ledger<'s> {
    server: &'s Server,
    commits: AtomicU64,
}

/// How a stream differs from what was committed, in row changes. The default is a faultless stream.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Audit {
    /// Committed, and not delivered.
    pub lost: usize,
    /// Delivered, and not committed.
    pub invented: usize,
    /// First delivered after a later change of the same row.
    pub reordered: usize,
    /// Delivered again.
    pub repeated: usize,
}

impl<'s> Ledger<'s> {
    /// Creates and fills the table.
    pub fn create(server: &'s Server) -> Self {
        let rows: Vec<_> = (0..ROWS).map(|id| format!("({id}, 0, REPEAT('x', 100))")).collect();
        server
            .sql_all(["CREATE DATABASE bank", "CREATE TABLE bank.ledger (id INT PRIMARY KEY, version INT, pad TEXT)"]);
        server.sql(format!("INSERT INTO bank.ledger VALUES {}", rows.join(", ")));
        Self::on(server)
    }

    /// The table as `server` has it already, such as by replication.
    pub fn on(server: &'s Server) -> Self {
        Self { server, commits: AtomicU64::new(0) }
    }

    /// Runs `scene` while a thread commits updates of 1 to 60 rows. The thread outlasts restarts of the server.
    pub fn under_load<T>(&self, scene: impl FnOnce() -> T) -> T {
        struct RaiseOnDrop<'a>(&'a AtomicBool);
        impl Drop for RaiseOnDrop<'_> {
            fn drop(&mut self) {
                self.0.store(true, Ordering::Relaxed);
            }
        }
        let over = AtomicBool::new(false);
        thread::scope(|scope| {
            let _even_on_panic = RaiseOnDrop(&over);
            scope.spawn(|| self.write_until(&over));
            scene()
        })
    }

    /// Waits until the load has committed `count` more transactions.
    #[track_caller]
    pub fn wait_for_commits(&self, count: u64) {
        let goal = self.commits.load(Ordering::Relaxed) + count;
        wait_until("the ledger to be written", || self.commits.load(Ordering::Relaxed) >= goal);
    }

    /// Updates every row, in one transaction.
    pub fn touch_all(&self) {
        self.server.sql("UPDATE bank.ledger SET version = version + 1");
    }

    /// Compares `lines` with the table. Only updates count, so the stream may begin before or after the rows were made.
    #[track_caller]
    pub fn audit(&self, lines: &[String]) -> Audit {
        let mut audit = Audit::default();
        let mut delivered = vec![BTreeSet::new(); ROWS];
        for line in
            lines.iter().filter(|line| line.starts_with(r#"{"database":"bank","table":"ledger","type":"update""#))
        {
            let message: serde_json::Value = serde_json::from_str(line).unwrap_or_else(|_| panic!("not JSON: {line}"));
            let [id, version] =
                ["id", "version"].map(|column| message["data"][column].as_u64().expect("a number") as usize);
            if !delivered[id].insert(version) {
                audit.repeated += 1;
            } else if delivered[id].last() != Some(&version) {
                audit.reordered += 1;
            }
        }
        let mut changes = 0;
        for (versions, row) in delivered.iter().zip(self.server.sql("SELECT version FROM bank.ledger ORDER BY id")) {
            let committed: usize = row.parse(0).expect("a number");
            let found = versions.iter().filter(|version| (1..=committed).contains(version)).count();
            audit.lost += committed - found;
            audit.invented += versions.len() - found;
            changes += committed;
        }
        assert!(changes > 0, "nothing was written, so there is nothing to audit");
        audit
    }

    fn write_until(&self, over: &AtomicBool) {
        let mut chance = fastrand::Rng::with_seed(1);
        let mut connection: Option<Connection> = None;
        while !over.load(Ordering::Relaxed) {
            let count = [1, 3, 20, 60][chance.usize(..4)];
            let first = chance.usize(..=ROWS - count);
            let update =
                format!("UPDATE bank.ledger SET version = version + 1 WHERE id >= {first} AND id < {}", first + count);
            if connection.as_mut().is_some_and(|connection| connection.execute(&update).is_ok()) {
                self.commits.fetch_add(1, Ordering::Relaxed);
            } else {
                connection = Connection::open(&self.server.root_options()).ok();
            }
            thread::sleep(PAUSE_PER_ROW * count as u32);
        }
    }
}
