//! Reads a table's rows with SELECT, and gives them as the binlog would have logged their insertion.
//!
//! Whatever is made of row images therefore cannot differ between a row that was read and one that was streamed.

mod cells;
mod json;
mod key;
mod labels;
mod numbers;
mod shape;
mod snapshot;
mod spelled;

use std::time::Duration;

use rowtide_binlog::{Cell, Row, RowsEvent, Width};
use rowtide_schema::Layout;

use self::cells::{RowPacker, push_prefixed};
pub use self::key::{Key, KeyReader};
pub use self::shape::{TableShape, stored_as};
use crate::connection::Connection;
use crate::error::{Cause, Result};
use crate::prepared::BinaryRows;

/// Values come in their columns' own bytes, and a key may hold any date that a table can. The server bears with a
/// reader that its sink holds up, and a query that waits for DDL soon gives way.
///
/// A sort looks only at the first `max_sort_length` bytes of a string's weights, and rows that it leaves out of order
/// would be skipped or repeated. The longest key's weights fit into this length, and 15 of them into the buffer.
const SESSION: &str = "SET character_set_results = binary, sql_mode = 'ALLOW_INVALID_DATES', \
    max_sort_length = 65536, sort_buffer_size = 2097152, \
    net_write_timeout = 3600, lock_wait_timeout = 5 /*!80003 , information_schema_stats_expiry = 0 */";
/// A query with a condition may search for long between two rows. TCP keepalive still notices a dead server.
const PATIENCE: Duration = Duration::from_secs(24 * 60 * 60);

/// Which rows to read.
#[derive(Debug, Clone, Copy, Default)]
pub struct Selection<'a> {
    /// A user's condition, which has passed [`Connection::check_condition`].
    pub condition: Option<&'a str>,
    /// A condition made by the table's [`Key`].
    pub keys: Option<&'a str>,
    /// How many rows to pass over, in the order of the key.
    pub skip: usize,
    /// The most rows to give, in the order of the key. Without a limit, they come in any order.
    pub limit: Option<usize>,
    /// Whether the server may choose an index that suits `condition`, rather than walk along the key.
    pub any_index: bool,
    /// How long the server may work on it: see [`Error::is_time_limit`](crate::Error::is_time_limit).
    pub time_limit: Option<Duration>,
}

/// Rows as the images of a rows event, laid out as their [`TableShape`] says.
#[derive(Debug, Default)]
pub struct Images {
    bytes: Vec<u8>,
    columns: usize,
    rows: usize,
    /// Where the last one starts.
    last: usize,
}

impl Images {
    /// The row that a change of this `layout` leaves, if it has every value.
    pub fn after_change(row: &Row<'_>, layout: &Layout) -> Option<Self> {
        let columns = layout.types.len();
        let mut bytes = vec![0; columns.div_ceil(8)];
        for (index, stored) in layout.types.iter().enumerate() {
            let image = if row.after.cell(index) == Cell::Absent { row.before } else { row.after };
            match (image.cell(index), stored.width()) {
                (Cell::Null, _) => bytes[index / 8] |= 1 << (index % 8),
                (Cell::Value(value), Width::Fixed(_)) => bytes.extend_from_slice(value),
                (Cell::Value(value), Width::Prefixed(prefix)) => push_prefixed(&mut bytes, value, prefix.into())?,
                (Cell::Absent | Cell::JsonDiffs(_), _) => return None,
            }
        }
        Some(Self { bytes, columns, rows: 1, last: 0 })
    }

    /// The number of rows.
    pub fn len(&self) -> usize {
        self.rows
    }

    /// Whether there is no row.
    pub fn is_empty(&self) -> bool {
        self.rows == 0
    }

    /// The bytes of all rows.
    pub fn size(&self) -> usize {
        self.bytes.len()
    }

    /// An event that inserts them all.
    pub fn all(&self) -> RowsEvent<'_> {
        RowsEvent::inserting(self.columns, &self.bytes)
    }

    /// An event that inserts the last of them, if there is any.
    pub fn last(&self) -> RowsEvent<'_> {
        RowsEvent::inserting(self.columns, &self.bytes[self.last..])
    }

    /// Drops the rows, and keeps at most `kept_bytes` of memory.
    pub fn clear(&mut self, kept_bytes: usize) {
        self.rows = 0;
        self.last = 0;
        self.bytes.clear();
        self.bytes.shrink_to(kept_bytes);
    }
}

/// The rows of a query, on their way. If they are dropped before their end, the connection cannot be used again.
pub struct TableRows<'a> {
    rows: BinaryRows<'a>,
    packer: RowPacker,
    has_ended: bool,
}

impl TableRows<'_> {
    /// Adds rows to `images` until that has `max_rows` or `max_bytes`. Returns whether the query has ended.
    ///
    /// After an error, `images` has the whole rows that came before it.
    pub fn fill(&mut self, images: &mut Images, max_rows: usize, max_bytes: usize) -> Result<bool> {
        images.columns = self.rows.fields.len();
        while !self.has_ended && images.rows < max_rows && images.bytes.len() < max_bytes {
            let start = images.bytes.len();
            let read = self.rows.next_row(|packet| self.packer.pack(packet, &mut images.bytes));
            self.has_ended = !matches!(read, Ok(true));
            if read.inspect_err(|_| images.bytes.truncate(start))? {
                images.rows += 1;
                images.last = start;
            }
        }
        Ok(self.has_ended)
    }
}

impl Connection {
    /// Makes this a session for [`select_rows`](Self::select_rows), which cannot write.
    pub fn set_up_for_reading(&mut self) -> Result<()> {
        self.execute(SESSION)?;
        self.execute("SET SESSION TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY").map(drop)
    }

    /// Fails unless `condition` is one expression over the table's columns, and nothing more.
    ///
    /// The server's own parser decides. Text that it takes both bare and in brackets has neither a bracket that closes
    /// ours nor anything that would end a statement.
    pub fn check_condition(&mut self, shape: &TableShape, condition: &str) -> Result<()> {
        self.check_statement(&format!("SELECT 1 FROM {} WHERE {condition}\nLIMIT 0", shape.name))?;
        self.check_statement(&format!("SELECT 1 FROM {} WHERE ({condition}\n) LIMIT 0", shape.name))
    }

    /// Starts a query for the rows of `selection`.
    pub fn select_rows(&mut self, shape: &TableShape, selection: &Selection<'_>) -> Result<TableRows<'_>> {
        let sql = self.select(shape, &shape.columns, selection);
        let changed = "the table's columns have changed, by a statement that is not in the binlog";
        let changed = self.error(Cause::Unfit(changed.to_owned()));
        let rows = self.query_binary(&sql)?;
        let packer = RowPacker::new(&rows.fields, shape).ok_or(changed)?;
        Ok(TableRows { rows, packer, has_ended: false })
    }

    /// Runs `read`, during which the server may be silent for a day.
    pub fn patiently<T, E: From<crate::Error>>(
        &mut self,
        read: impl FnOnce(&mut Self) -> Result<T, E>,
    ) -> Result<T, E> {
        self.with_patience(PATIENCE, read)
    }

    /// About how many rows meet `condition`. It is 0 if the server cannot tell within `time_limit`.
    pub fn estimate_rows(&mut self, shape: &TableShape, condition: Option<&str>, time_limit: Duration) -> Result<u64> {
        let counted = Selection { condition, time_limit: Some(time_limit), ..Selection::default() };
        let query = if condition.is_some() {
            self.select(shape, "COUNT(*)", &counted)
        } else {
            shape.status_query("TABLE_ROWS")
        };
        match self.query(&query) {
            Err(error) if error.is_time_limit() => Ok(0),
            rows => Ok(rows?.first().and_then(|row| row.parse(0)).unwrap_or(0)),
        }
    }

    fn select(&self, shape: &TableShape, columns: &str, selection: &Selection<'_>) -> String {
        let version = self.version();
        let mut sql = match selection.time_limit {
            Some(time) if version.is_mariadb() => {
                format!("SET STATEMENT max_statement_time = {} FOR SELECT", time.as_secs_f32())
            }
            Some(time) => format!("SELECT /*+ MAX_EXECUTION_TIME({}) */", time.as_millis()),
            None => "SELECT".to_owned(),
        };
        let cache = if version.is_mysql_since(80000) { "" } else { " SQL_NO_CACHE" };
        sql += &format!("{cache} {columns} FROM {}", shape.name);
        let order = shape.key.as_ref().zip(selection.limit);
        if let Some((key, _)) = order.filter(|_| !selection.any_index) {
            sql += &format!(" FORCE INDEX ({})", key.index);
        }
        // The newline ends a comment at the end of a user's condition.
        let conditions = [selection.keys, selection.condition].into_iter().flatten();
        for (word, condition) in ["WHERE", "AND"].into_iter().zip(conditions) {
            sql += &format!(" {word} ({condition}\n)");
        }
        if let Some((key, limit)) = order {
            sql += &format!(" ORDER BY {} LIMIT {}, {limit}", key.order(), selection.skip);
        }
        sql
    }
}
