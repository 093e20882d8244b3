//! Whether a server has all the transactions that a stream has seen elsewhere.
//!
//! A dump does not tell. MySQL sends what follows a set without a word about the part of it that it has never seen.

use rowtide_binlog::{GtidSet, Holdings, Shortfall};

use crate::connection::Connection;
use crate::dump::is_of_family;
use crate::error::Result;

impl Connection {
    /// What the server lacks of `seen`. The GTIDs of the other family of servers are left for a dump to refuse.
    pub fn shortfall(&mut self, seen: &GtidSet) -> Result<Option<Shortfall>> {
        let is_mariadb = self.version().is_mariadb();
        if !is_of_family(seen, is_mariadb) {
            return Ok(None);
        }
        let holdings = if is_mariadb {
            let row = self.query_row("SELECT @@global.gtid_binlog_state, @@global.gtid_slave_pos")?;
            Holdings::parse(row.text(0).unwrap_or_default(), row.text(1).unwrap_or_default())
        } else {
            // A transaction is dumped before it counts as executed, and is owned until then.
            let row = self.query_row("SELECT @@global.gtid_owned, @@global.gtid_executed")?;
            let [owned, executed] = [0, 1].map(|column| row.text(column).unwrap_or_default());
            Holdings::parse(&format!("{},{executed}", without_owners(owned)), "")
        };
        Ok(holdings.map_err(|_| self.unreadable("GTID set"))?.shortfall(seen))
    }
}

/// `gtid_owned` has `#SESSION` behind each number.
fn without_owners(owned: &str) -> String {
    let mut pieces = owned.split('#');
    let first = pieces.next().into_iter();
    first.chain(pieces.map(|piece| piece.trim_start_matches(|letter: char| letter.is_ascii_digit()))).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn owned_gtids_become_a_set() {
        assert_eq!(without_owners("3e:5#12:7#9,3f:1#10"), "3e:5:7,3f:1");
    }
}
