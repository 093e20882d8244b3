//! The fields that all messages have. Canal writes them in alphabetical order, so they come in two runs.

use std::io::Write;
use std::time::{SystemTime, UNIX_EPOCH};

use rowtide_binlog::Gtid;
use rowtide_change::Route;
use rowtide_change::json::{write_plain_string, write_unsigned};

/// The `id` of a load's messages. Transactions count from 1.
pub(super) const ID_OF_LOADS: u64 = 0;
/// More than the labels, numbers and GTID of a message take.
const MOST_UNNAMED_BYTES: usize = 384;

/// When and in which transaction a message's changes were made.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Occasion {
    pub(super) timestamp: u32,
    pub(super) gtid: Option<Gtid>,
    pub(super) id: u64,
}

/// The envelope of one table's messages.
#[derive(Debug, Default)]
pub(super) struct Envelope {
    /// `,"database":…,"es":`
    database: Vec<u8>,
    /// `,"table":…,"ts":`
    table: Vec<u8>,
    /// The fields that tell its rows from others under the same name.
    qualifiers: Vec<u8>,
}

impl Envelope {
    pub(super) fn new(route: &Route) -> Self {
        let field = |name: &str, value: &str| {
            let mut field = format!(",\"{name}\":").into_bytes();
            write_plain_string(&mut field, value);
            field
        };
        Self {
            database: [&field("database", &route.name.database)[..], b",\"es\":"].concat(),
            table: [&field("table", &route.name.table)[..], b",\"ts\":"].concat(),
            qualifiers: route.qualifiers().flat_map(|(name, value)| field(name, &value)).collect(),
        }
    }

    /// The most that it adds to a message.
    pub(super) fn size(&self) -> usize {
        self.database.len() + self.table.len() + self.qualifiers.len() + MOST_UNNAMED_BYTES
    }

    /// Appends the fields from `database` to `id`.
    #[inline]
    pub(super) fn write_start(&self, occasion: &Occasion, out: &mut Vec<u8>) {
        out.extend_from_slice(&self.database);
        write_unsigned(out, u64::from(occasion.timestamp) * 1000);
        out.extend_from_slice(b",\"gtid\":\"");
        if let Some(gtid) = &occasion.gtid {
            // Writing to memory cannot fail.
            let _ = write!(out, "{gtid}");
        }
        out.extend_from_slice(b"\",\"id\":");
        write_unsigned(out, occasion.id);
    }

    /// Appends the fields from `table` on, without the closing brace.
    #[inline]
    pub(super) fn write_end(&self, now_ms: u64, kind: &str, out: &mut Vec<u8>) {
        out.extend_from_slice(&self.table);
        write_unsigned(out, now_ms);
        out.extend_from_slice(b",\"type\":\"");
        out.extend_from_slice(kind.as_bytes());
        out.push(b'"');
        out.extend_from_slice(&self.qualifiers);
    }
}

pub(super) fn now_ms() -> u64 {
    SystemTime::now().duration_since(UNIX_EPOCH).map_or(0, |time| time.as_millis() as u64)
}

/// `,"name":`
pub(super) fn label(name: &str) -> Vec<u8> {
    let mut label = vec![b','];
    write_plain_string(&mut label, name);
    label.push(b':');
    label
}
