//! Tests on the binlogs of real servers.
//!
//! In `recorded/`, each `.binlog` is what a new server logged for the `.sql` beside it, up to `FLUSH BINARY LOGS`. The
//! `.events` file is its `SHOW BINLOG EVENTS`, as `mysql --batch --skip-column-names` prints it. The `_unchecked` logs
//! hold one `CREATE DATABASE d`, under `binlog_checksum=NONE`.

mod damage;
mod framing;
mod listing;

use std::iter;

use crate::event::{CHECKSUM_BYTES, SIZE_AT, split_event};
use crate::{
    Event, EventError, EventKind, Group, Gtid, GtidSet, Inflater, LogReader, Position, QueryEvent, Role, RowBuffer,
    RowsEvent, ServerVersion, TableMap, XaOutcome, XaPrepare,
};

const FILE: &str = "binlog.000001";
/// Where an event's header gives the offset of its end.
const END_AT: usize = 13;

struct Recording {
    binlog: &'static [u8],
    listing: &'static str,
}

macro_rules! recording {
    ($name:literal) => {
        Recording {
            binlog: include_bytes!(concat!("recorded/", $name, ".binlog")),
            listing: include_str!(concat!("recorded/", $name, ".events")),
        }
    };
}

const MYSQL57: Recording = recording!("mysql57");
const MYSQL84: Recording = recording!("mysql84");
const MARIADB: Recording = recording!("mariadb");
const RECORDINGS: [Recording; 3] = [MYSQL57, MYSQL84, MARIADB];

impl Recording {
    /// All behind the magic number.
    fn bytes(&self) -> &'static [u8] {
        &self.binlog[Position::FIRST_OFFSET as usize..]
    }

    fn events(&self) -> Vec<Vec<u8>> {
        let mut rest = self.bytes();
        iter::from_fn(|| (!rest.is_empty()).then(|| split_event(&mut rest).unwrap().to_vec())).collect()
    }

    fn groups(&self) -> Vec<Seen> {
        Follower::default().read(self.bytes()).unwrap().groups.clone()
    }
}

/// A group as it was read.
#[derive(Debug, Clone, PartialEq, Eq)]
struct Seen {
    start: u64,
    end: u64,
    gtid: Option<Gtid>,
    is_tentative: bool,
    /// The offset of each event, and a summary of its body.
    events: Vec<(u64, String)>,
}

/// Reads as rowtide does: each event as it comes, and each whole group again from memory.
struct Follower {
    reader: LogReader,
    open: Vec<u8>,
    open_offset: u64,
    groups: Vec<Seen>,
}

impl Default for Follower {
    fn default() -> Self {
        Self::at(Position { gtids: Some(GtidSet::default()), ..Position::in_file(FILE, Position::FIRST_OFFSET) })
    }
}

impl Follower {
    fn at(start: Position) -> Self {
        Self { reader: LogReader::new(start, true), open: Vec::new(), open_offset: 0, groups: Vec::new() }
    }

    fn read(&mut self, mut bytes: &[u8]) -> Result<&mut Self, EventError> {
        while !bytes.is_empty() {
            self.take(split_event(&mut bytes)?)?;
        }
        Ok(self)
    }

    fn take(&mut self, raw: &[u8]) -> Result<(), EventError> {
        if self.open.is_empty() {
            self.open_offset = self.reader.offset();
        }
        match self.reader.read(raw)?.1 {
            Role::Aside => {}
            Role::OpensFile => self.open.clear(),
            Role::Inside => self.open.extend(raw),
            Role::Ends => {
                self.open.extend(raw);
                self.end_group()?;
            }
        }
        Ok(())
    }

    fn end_group(&mut self) -> Result<(), EventError> {
        let (bytes, description) = (std::mem::take(&mut self.open), self.reader.description().unwrap());
        let group = Group::split_off(&mut &bytes[..], self.open_offset, description)?;
        assert_eq!((group.bytes, group.end_offset), (&bytes[..], self.reader.position().offset));
        assert_eq!((group.gtid.as_ref(), group.is_tentative), (self.reader.gtid(), self.reader.is_tentative()));

        let (mut events, mut buffer) = (Vec::new(), RowBuffer::new(&[]));
        group.walk(&mut Inflater::default(), |event| {
            summary(event, description.version, &mut buffer).map(|summary| events.push((event.offset, summary)))
        })?;
        let Group { offset: start, end_offset: end, gtid, is_tentative, .. } = group;
        self.groups.push(Seen { start, end, gtid, is_tentative, events });
        Ok(())
    }
}

/// Reads all of an event's body, and words it as part of the server's `Info` column.
fn summary(event: &Event<'_>, version: ServerVersion, buffer: &mut RowBuffer) -> Result<String, EventError> {
    let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
    Ok(match event.kind {
        EventKind::Query => {
            let query = QueryEvent::parse(event)?;
            query.session();
            match XaOutcome::parse(&query)? {
                Some(XaOutcome { id, commits: true }) => format!("XA COMMIT {id}"),
                _ => text(&query.text),
            }
        }
        EventKind::RowsQuery => text(event.rows_query()),
        EventKind::TableMap => {
            let map = TableMap::parse(event)?;
            let types: Vec<_> = map.describe(version)?.columns.iter().map(|column| column.stored).collect();
            *buffer = RowBuffer::new(&types);
            format!("table_id: {} ({}.{})", map.table_id, text(map.database), text(map.table))
        }
        EventKind::Rows => {
            let event = RowsEvent::parse(event)?;
            let mut rows = event.rows(buffer)?;
            while rows.next_row()?.is_some() {}
            format!("table_id: {} flags", event.table_id)
        }
        EventKind::Xid => format!("COMMIT /* xid={} */", event.xid()?),
        EventKind::XaPrepare => match XaPrepare::parse(event)? {
            XaPrepare { id, one_phase: true } => format!("XA COMMIT {id} ONE PHASE"),
            XaPrepare { id, one_phase: false } => format!("XA PREPARE {id}"),
        },
        _ => String::new(),
    })
}

/// Sets a field of an event's header.
fn set_field(event: &mut [u8], at: usize, value: u32) {
    event[at..at + 4].copy_from_slice(&value.to_le_bytes());
}

/// Gives an event that was changed the right size and checksum again.
fn seal(event: &mut [u8]) {
    let covered = event.len() - CHECKSUM_BYTES;
    set_field(event, SIZE_AT, event.len() as u32);
    set_field(event, covered, crc32fast::hash(&event[..covered]));
}
