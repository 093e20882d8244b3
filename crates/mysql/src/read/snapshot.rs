//! Reading a whole table at one moment, and the locks that this takes.

use rowtide_binlog::Position;

use super::TableShape;
use crate::connection::Connection;
use crate::error::{Result, if_allowed};
use crate::quote::quote_text;

/// The shortest wait that all servers take.
const SHORT_WAIT: &str = "SET lock_wait_timeout = 1";

impl Connection {
    /// Whether the table's engine has snapshots. In any other, a query keeps writers out until its end.
    pub fn has_snapshots(&mut self, shape: &TableShape) -> Result<bool> {
        let engines = "SELECT ENGINE FROM information_schema.ENGINES WHERE TRANSACTIONS = 'YES'";
        Ok(!self.query(&format!("{} AND ENGINE IN ({engines})", shape.status_query("1")))?.is_empty())
    }

    /// Begins a transaction that sees the table as it is now, and that DDL on it has to wait for. Returns the place of
    /// that snapshot in the binlog, where the server tells it.
    pub fn begin_snapshot(&mut self, shape: &TableShape) -> Result<Option<Position>> {
        self.execute("START TRANSACTION WITH CONSISTENT SNAPSHOT")?;
        self.open_table(shape)?;
        self.version().is_mariadb().then(|| self.snapshot_position()).transpose()
    }

    /// Adds its GTIDs to a place in MariaDB's binlog, if the server tells them. It reads the file up to there.
    pub fn with_gtids(&mut self, place: Position) -> Result<Option<Position>> {
        let query = format!("SELECT BINLOG_GTID_POS({}, {})", quote_text(&place.file), place.offset);
        let row = if_allowed(self.query_row(&query))?.filter(|row| row.bytes(0).is_some());
        row.map(|row| Ok(Position { gtids: Some(self.gtid_set(&row, 0)?), ..place })).transpose()
    }

    /// Waits up to a second for the table's writers, and keeps them out until [`release`](Self::release). Returns
    /// `false` if the account may not.
    pub fn lock_table(&mut self, shape: &TableShape) -> Result<bool> {
        self.execute(SHORT_WAIT)?;
        Ok(if_allowed(self.execute(&format!("LOCK TABLES {} READ", shape.name)))?.is_some())
    }

    /// Ends the session's snapshot, and its lock.
    pub fn release(&mut self) -> Result<()> {
        self.execute("ROLLBACK AND NO CHAIN NO RELEASE")?;
        self.execute("UNLOCK TABLES").map(drop)
    }

    /// Whether a statement waits to have the table to itself, so that all others queue behind it. It takes a second to
    /// say so.
    pub fn is_table_awaited(&mut self, shape: &TableShape) -> Result<bool> {
        self.execute(SHORT_WAIT)?;
        match self.open_table(shape) {
            Err(error) if error.code() == Some(crate::code::LOCK_WAIT_TIMEOUT) => Ok(true),
            opened => opened.map(|()| false),
        }
    }

    /// Counts the table's rows with no condition and in no order, and shows `watch` the count as it grows.
    pub fn count_rows<E: From<crate::Error>>(
        &mut self,
        shape: &TableShape,
        mut watch: impl FnMut(u64) -> Result<(), E>,
    ) -> Result<u64, E> {
        if !self.has_snapshots(shape)? {
            // Such an engine keeps the count.
            let row = self.query_row(&format!("SELECT COUNT(*) FROM {}", shape.name))?;
            return Ok(row.parse(0).ok_or_else(|| self.unreadable("count"))?);
        }
        // Unlike `COUNT(*)`, this ends, and frees the table, as soon as the client hangs up.
        let mut count = 0;
        self.query_each(&self.select(shape, "1", &super::Selection::default()), |_| {
            count += 1;
            watch(count)
        })?;
        Ok(count)
    }

    fn open_table(&mut self, shape: &TableShape) -> Result<()> {
        self.execute(&format!("SELECT 1 FROM {} LIMIT 0", shape.name)).map(drop)
    }
}
