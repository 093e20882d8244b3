//! From the position that Debezium or Canal has stored to the first transaction that it may not have delivered.
//!
//! Both store a file and an offset, and with GTIDs a set as well. The offset is the more exact: Debezium's set may lack
//! what came before its first start, or hold the transaction that it was sending. But an offset means something only in
//! the log that it was read from. So it is used if an event of this server's log starts there, and if the set, where
//! there is one, has the transaction before. Otherwise only the set can tell.

use std::fmt;
use std::ops::ControlFlow::{Break, Continue};

use rowtide_binlog::{GtidSet, Position, Role};
use rowtide_engine::Config;
use rowtide_engine::error::{Error, ErrorKind, Result, if_readable};
use rowtide_engine::lookup::{Lookup, Seen};
use rowtide_engine::source::Source;
use tracing::warn;

/// A position as another tool has stored it. It may lie inside a transaction.
#[derive(Debug, PartialEq, Eq)]
pub(crate) struct LastPosition(Position);

impl LastPosition {
    /// The error says what is wrong with the parts. Empty `gtids` are none.
    pub(crate) fn new(file: &str, offset: u64, gtids: &str) -> Result<Self, String> {
        let gtids = GtidSet::parse(gtids).map_err(|error| error.to_string())?;
        let gtids = Some(gtids).filter(|gtids| !gtids.is_empty());
        if file.is_empty() && gtids.is_none() {
            return Err("its position has neither a binlog file nor GTIDs".to_owned());
        }
        Ok(Self(Position { gtids, ..Position::in_file(file, offset.max(Position::FIRST_OFFSET)) }))
    }

    /// Whether a statement that was logged at this position has taken effect at `start`.
    pub(crate) fn is_before(&self, start: &Position) -> bool {
        match start.file.is_empty() {
            // Its set lacks the statement's own GTID.
            true => start.covers(&self.0) && !self.0.covers(start),
            false => start.without_gtids().covers(&self.0),
        }
    }

    /// Where a stream has to start so that nothing is missing after what `tool` has delivered.
    pub(crate) fn resolve(&self, tool: &str, config: &Config, source: &Source) -> Result<Position> {
        let gtids = self.0.gtids.clone();
        let can_use_gtids = config.gtid_mode && gtids.is_some();
        let is_in_log = match self.is_in_log(source) {
            outcome if gtids.is_some() => if_readable(outcome)?.unwrap_or(false),
            outcome => outcome?,
        };
        if is_in_log {
            return source.locate(&self.0.without_gtids());
        }
        if let Some(gtids) = gtids.filter(|_| can_use_gtids) {
            warn!("{tool}'s file and offset are not in this server's binlog, so the stream starts after its GTIDs");
            return Ok(Position::after(gtids));
        }
        let by_gtid = if self.0.gtids.is_some() { "set --gtid_mode to go by its GTIDs, " } else { "" };
        let problem = format!(
            "{tool} has stopped at {self}, which is no place in this server's binlog. Follow the server that it has \
             followed, {by_gtid}or name a place to start with `rowtide position set`"
        );
        Err(Error::new(ErrorKind::OtherLog, problem))
    }

    fn is_in_log(&self, source: &Source) -> Result<bool> {
        let Position { file, offset, gtids } = &self.0;
        if file.is_empty() {
            return Ok(false);
        }
        let mut is_boundary = *offset == Position::FIRST_OFFSET;
        let mut has_earlier = true;
        source.scan(
            &Position::in_file(file.clone(), Position::FIRST_OFFSET),
            &mut |Seen { event, role, log, .. }| {
                if log.position().file != *file || (role != Role::OpensFile && event.offset > *offset) {
                    return Ok(Break(()));
                }
                is_boundary |= [event.offset, log.offset(), log.aside_end()].contains(offset);
                if let Some(gtids) = gtids {
                    if let Some(earlier) = event.previous_gtids()? {
                        has_earlier = earlier.is_empty() || earlier.latest().any(|gtid| gtids.contains(&gtid));
                    }
                    // The set may lack the transaction that ends right there.
                    if role == Role::Ends && log.offset() < *offset {
                        has_earlier = log.gtid().is_none_or(|gtid| gtids.contains(gtid));
                    }
                }
                Ok(Continue(()))
            },
        )?;
        Ok(is_boundary && has_earlier)
    }
}

impl fmt::Display for LastPosition {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}
