//! Which binlog files the server has, and where the last one ends.
//!
//! No statement within a replication account's rights reads the offset and the GTIDs in one step. They are known to
//! belong together if the offset was the same before and after the GTIDs were read, with no commit under way.

use rowtide_binlog::{GtidSet, Position};

use crate::code;
use crate::connection::Connection;
use crate::error::{Cause, Result};
use crate::quote::quote_text;
use crate::row::Row;
use crate::server_info::BINLOG_IS_OFF;

/// How often to look for a moment between two commits.
const ATTEMPTS: usize = 20;

impl Connection {
    /// Where the binlog ends, with the GTIDs up to there if `with_gtids`.
    ///
    /// A MySQL server that is never between commits has no exact answer. The GTIDs, by which such a position is
    /// followed, are then right, and the offset may also be past transactions that were still committing.
    pub fn current_position(&mut self, with_gtids: bool) -> Result<Position> {
        let mut end = self.binlog_end()?;
        if !with_gtids {
            return Ok(end);
        }
        for _ in 0..ATTEMPTS {
            let (gtids, committing) = self.logged_gtids()?;
            let before = std::mem::replace(&mut end, self.binlog_end()?);
            if end == before && !committing {
                return Ok(Position { gtids: Some(gtids), ..end });
            }
        }
        if self.version().is_mariadb() {
            // Exact, but it reads the file up to the offset.
            let row = self.query_row(&format!("SELECT BINLOG_GTID_POS({}, {})", quote_text(&end.file), end.offset))?;
            return Ok(Position { gtids: Some(self.gtid_set(&row, 0)?), ..end });
        }
        let (gtids, _) = self.logged_gtids()?;
        Ok(Position { gtids: Some(gtids), ..self.binlog_end()? })
    }

    /// The names and sizes of the binlog files, oldest first.
    pub fn binlog_files(&mut self) -> Result<Vec<(String, u64)>> {
        let rows = self.show("SHOW BINARY LOGS")?;
        rows.iter()
            .map(|row| row.parse(0).zip(row.parse(1)).ok_or_else(|| self.unreadable("list of binlogs")))
            .collect()
    }

    /// The server's `binlog-do-db` and `binlog-ignore-db`: names with commas between them, or empty.
    pub fn binlog_filters(&mut self) -> Result<[String; 2]> {
        let row = self.binlog_status()?;
        Ok([2, 3].map(|column| row.parse(column).unwrap_or_default()))
    }

    /// The transactions that MySQL counts as executed and has in no binlog file. MariaDB keeps no such set.
    pub fn purged_gtids(&mut self) -> Result<GtidSet> {
        if self.version().is_mariadb() {
            return Ok(GtidSet::default());
        }
        let row = self.query_row("SELECT @@global.gtid_purged")?;
        self.gtid_set(&row, 0)
    }

    /// The server's time as it would log it, in seconds since the epoch.
    pub fn clock(&mut self) -> Result<u32> {
        self.query_row("SELECT UNIX_TIMESTAMP()")?.parse(0).ok_or_else(|| self.unreadable("time"))
    }

    fn binlog_status(&mut self) -> Result<Row> {
        let renamed = self.version().is_mysql_since(80200);
        let mut rows = self.show(if renamed { "SHOW BINARY LOG STATUS" } else { "SHOW MASTER STATUS" })?;
        rows.pop().ok_or_else(|| self.error(Cause::Unfit(BINLOG_IS_OFF.to_owned())))
    }

    pub(crate) fn binlog_end(&mut self) -> Result<Position> {
        let row = self.binlog_status()?;
        let (file, offset) = row.text(0).zip(row.parse(1)).ok_or_else(|| self.unreadable("binlog position"))?;
        Ok(Position::in_file(file, offset))
    }

    /// The GTIDs, and whether the binlog may hold more: MySQL counts a transaction only once it has committed.
    pub(crate) fn logged_gtids(&mut self) -> Result<(GtidSet, bool)> {
        let row = self.query_row(if self.version().is_mariadb() {
            "SELECT @@global.gtid_binlog_pos, FALSE"
        } else {
            // Columns are evaluated in order, and a GTID leaves the owned ones in the step that makes it executed.
            "SELECT @@global.gtid_executed, @@global.gtid_owned <> '', @@global.gtid_executed"
        })?;
        let committing = row.text(1) != Some("0") || row.bytes(2).is_some_and(|again| Some(again) != row.bytes(0));
        Ok((self.gtid_set(&row, 0)?, committing))
    }

    pub(crate) fn gtid_set(&self, row: &Row, column: usize) -> Result<GtidSet> {
        row.text(column).and_then(|text| GtidSet::parse(text).ok()).ok_or_else(|| self.unreadable("GTID set"))
    }

    fn show(&mut self, statement: &str) -> Result<Vec<Row>> {
        self.query(statement).map_err(|error| {
            error.explained(|error| match error.code {
                code::NO_BINARY_LOGGING => error.with_remedy(BINLOG_IS_OFF),
                _ => error.needing("REPLICATION CLIENT", &self.account),
            })
        })
    }
}
