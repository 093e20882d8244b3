//! Whether a server has the transactions of the one before it in the same order.

use rowtide_binlog::Position;

use super::{Source, identity};
use crate::error::Result;

const APPLIER: &str = "SHOW GLOBAL VARIABLES WHERE Variable_name IN ('slave_parallel_workers', \
    'replica_parallel_workers', 'slave_preserve_commit_order', 'replica_preserve_commit_order')";

impl Source {
    /// Whether what follows `position` comes in the order of the log that has last been read.
    ///
    /// A replica keeps the order of one source or domain, unless MySQL's workers may commit as they finish. It does not
    /// keep the order between several.
    pub(crate) fn keeps_order_after(&self, position: &Position) -> Result<bool> {
        let is_same = self.evidence.lock().fingerprint.as_ref().is_none_or(|last| last.server == identity(&self.info));
        let Some(passed) = position.gtids.as_ref().filter(|_| !is_same) else { return Ok(true) };
        let mut connection = self.connect_for(position)?;
        let logged = connection.current_position(true)?.gtids.unwrap_or_default();
        let is_own = |gtid: &str| self.info.uuid.as_ref().is_some_and(|uuid| gtid.starts_with(uuid));
        let sources = logged.latest().filter(|gtid| !passed.contains(gtid) && !is_own(&gtid.to_string())).count();
        let applier = connection.query(APPLIER)?;
        let values = || applier.iter().filter_map(|row| row.text(1));
        let is_parallel = values().any(|value| value.parse().is_ok_and(|workers: u32| workers > 1));
        Ok(sources <= 1 && !(is_parallel && values().any(|value| value == "OFF")))
    }
}
