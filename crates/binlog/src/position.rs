//! A place in a server's binlog.

use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::{Gtid, GtidSet};

/// A place between two transactions: everything before it has been seen, and nothing after it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Position {
    /// The binlog file. Empty if only the GTIDs are known.
    pub file: Arc<str>,
    /// The offset of the next event in that file.
    pub offset: u64,
    /// The transactions seen, if the stream is followed by GTID. They then take precedence over the file and offset.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub gtids: Option<GtidSet>,
}

impl Position {
    /// The offset of a file's first event, behind its magic number.
    pub const FIRST_OFFSET: u64 = 4;

    /// A position without GTIDs.
    pub fn in_file(file: impl Into<Arc<str>>, offset: u64) -> Self {
        Self { file: file.into(), offset, gtids: None }
    }

    /// A position of which only the GTIDs are known.
    pub fn after(gtids: GtidSet) -> Self {
        Self { file: "".into(), offset: 0, gtids: Some(gtids) }
    }

    /// The same place by its file and offset alone.
    pub fn without_gtids(&self) -> Self {
        Self::in_file(Arc::clone(&self.file), self.offset)
    }

    /// Whether this is at or past `other`: by GTIDs if both have them, else by file and offset.
    pub fn covers(&self, other: &Self) -> bool {
        match (&self.gtids, &other.gtids) {
            (Some(own), Some(others)) => own.covers(others),
            _ => (self.file_number(), self.offset) >= (other.file_number(), other.offset),
        }
    }

    /// The earliest position that covers both. By GTIDs it keeps this file and offset: `other` may be another server's.
    pub fn joined(&self, other: &Self) -> Self {
        let mut joined = self.clone();
        match (&mut joined.gtids, &other.gtids) {
            (Some(own), Some(others)) => own.add_all(others),
            _ if self.covers(other) => {}
            _ => joined.clone_from(other),
        }
        joined
    }

    /// Moves past a group that ends at `offset` of the same file.
    #[inline]
    pub fn pass(&mut self, offset: u64, gtid: Option<&Gtid>) {
        self.offset = offset;
        if let (Some(gtids), Some(gtid)) = (&mut self.gtids, gtid) {
            gtids.add(gtid);
        }
    }

    /// The number in the file's name. Names stop sorting as text once it has outgrown its six digits.
    pub fn file_number(&self) -> u64 {
        self.file.rsplit('.').next().and_then(|suffix| suffix.parse().ok()).unwrap_or(0)
    }
}

impl fmt::Display for Position {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.gtids {
            None => write!(f, "{}:{}", self.file, self.offset),
            Some(gtids) if self.file.is_empty() => write!(f, "GTID set \"{gtids}\""),
            Some(gtids) => write!(f, "{}:{} (GTID set \"{gtids}\")", self.file, self.offset),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn files_are_ordered_by_number() {
        let (early, late) = (Position::in_file("a.b.999999", 900), Position::in_file("a.b.1000000", 4));
        assert!(late.covers(&early) && late.covers(&late) && !early.covers(&late));
    }

    #[test]
    fn gtids_take_precedence_when_both_have_them() {
        let at = |file, gtids| Position { gtids: GtidSet::parse(gtids).ok(), ..Position::in_file(file, 4) };
        let (old_server, new_server) = (at("old.000090", "0-1-50"), at("new.000001", "0-2-51"));
        assert!(new_server.covers(&old_server) && !old_server.covers(&new_server));
    }
}
