//! Places in the binlog that are tied to what SELECT sees.
//!
//! A server logs a transaction before it commits it, so the end of the binlog leads what a query sees: by microseconds
//! as a rule, and by seconds while a commit waits for a disk or a replica. A *watermark* has no such gap. All that any
//! query could see when it was asked for lies before it, and all that lies before it can be seen once it has been given.
//!
//! So the end of the log is noted, and is a watermark as soon as the commits that were under way then have ended:
//!
//! | Server | How that shows |
//! |---|---|
//! | MariaDB | `binlog_snapshot_position` has reached it |
//! | MySQL with GTIDs | The GTIDs that sessions owned then have left `gtid_owned` |
//! | MySQL without | `Ongoing_anonymous_transaction_count` has been 0. Under a flood of commits it may never be |

use rowtide_binlog::Position;

use crate::connection::Connection;
use crate::error::Result;
use crate::row::Row;

/// The end of the log at some moment, which becomes a watermark once the commits of that moment have ended.
#[derive(Debug)]
pub struct PendingWatermark {
    logged: Position,
    with_gtids: bool,
    /// Each as `NUMBER#SESSION`. `None` until the server has been asked.
    owned: Option<Vec<String>>,
    has_anonymous: bool,
}

impl Connection {
    /// Notes the end of the log. The watermark will have GTIDs if `with_gtids`.
    pub fn begin_watermark(&mut self, with_gtids: bool) -> Result<PendingWatermark> {
        let is_mariadb = self.version().is_mariadb();
        // MariaDB's come first, so that the offset is past them.
        let gtids = (with_gtids && is_mariadb).then(|| self.logged_gtids()).transpose()?.map(|(gtids, _)| gtids);
        let logged = Position { gtids, ..self.binlog_end()? };
        Ok(PendingWatermark { logged, with_gtids, owned: None, has_anonymous: !is_mariadb && !with_gtids })
    }

    /// How far MariaDB has committed or, in a transaction with a consistent snapshot, the place of that snapshot.
    pub(crate) fn snapshot_position(&mut self) -> Result<Position> {
        let rows = self.query("SHOW STATUS LIKE 'binlog_snapshot_%'")?;
        let named = |name: &str| rows.iter().find(|row| row.text(0).is_some_and(|it| it.eq_ignore_ascii_case(name)));
        let file = named("binlog_snapshot_file").and_then(|row| row.text(1));
        let offset = named("binlog_snapshot_position").and_then(|row| row.parse(1));
        let (file, offset) = file.zip(offset).ok_or_else(|| self.unreadable("snapshot position"))?;
        Ok(Position::in_file(file, offset))
    }
}

impl PendingWatermark {
    /// The watermark, if it is one by now. On MariaDB the connection must not be in a snapshot.
    pub fn poll(&mut self, connection: &mut Connection) -> Result<Option<Position>> {
        if connection.version().is_mariadb() {
            return Ok(connection.snapshot_position()?.covers(&self.logged).then(|| self.logged.clone()));
        }
        if self.has_anonymous {
            let count = connection.query("SHOW GLOBAL STATUS LIKE 'Ongoing_anonymous_transaction_count'")?;
            self.has_anonymous = count.first().and_then(|row| row.text(1)) != Some("0");
        }
        // Columns are evaluated in order, and a GTID leaves the owned ones in the step that makes it executed.
        let executed = if self.with_gtids { "@@global.gtid_executed" } else { "''" };
        let row = connection.query_row(&format!("SELECT @@global.gtid_owned, {executed}"))?;
        let owned = self.owned.get_or_insert_with(|| owners(&row).map(str::to_owned).collect());
        owned.retain(|earlier| owners(&row).any(|still| still == earlier));
        if self.has_anonymous || !owned.is_empty() {
            return Ok(None);
        }
        let gtids = self.with_gtids.then(|| connection.gtid_set(&row, 1)).transpose()?;
        Ok(Some(Position { gtids, ..self.logged.clone() }))
    }

    /// Whether only anonymous commits are awaited, on a server that commits in the order of its log. The end of one
    /// more transaction then makes a watermark of [`logged`](Self::logged).
    pub fn yields_to_a_commit(&self, connection: &mut Connection) -> Result<bool> {
        let query = "SELECT @@global.binlog_order_commits AND @@global.gtid_mode <> 'ON'";
        Ok(self.has_anonymous && connection.query_row(query)?.text(0) == Some("1"))
    }

    /// The end of the log as it was noted, which nothing that could be seen then lies beyond. `None` for MySQL's GTIDs.
    pub fn logged(&self) -> Option<&Position> {
        Some(&self.logged).filter(|logged| logged.gtids.is_some() == self.with_gtids)
    }
}

/// `gtid_owned` is spelled `UUID:NUMBER#SESSION:NUMBER#SESSION,UUID:…`.
fn owners(row: &Row) -> impl Iterator<Item = &str> {
    row.text(0).unwrap_or_default().split([':', ',']).filter(|part| part.contains('#'))
}
