//! A made-up binlog, and dumps of it.

use std::fmt;
use std::sync::Arc;

use rowtide_binlog::{GtidSet, LogReader, Position};

use crate::{Appender, BufferError};

const ROTATE: u8 = 4;
const FORMAT_DESCRIPTION: u8 = 15;
const XID: u8 = 16;
const WRITE_ROWS: u8 = 23;
const GTID: u8 = 162;
/// Where a file's first group starts.
const FIRST_GROUP: u64 = 256;

/// A group in the log.
#[derive(Clone, PartialEq, Eq)]
pub(super) struct Written {
    pub(super) file: Arc<str>,
    pub(super) offset: u64,
    pub(super) bytes: Vec<u8>,
    pub(super) end: Position,
}

impl fmt::Debug for Written {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} to {} with CRC {}", self.offset, self.end, crc32fast::hash(&self.bytes))
    }
}

pub(super) struct Server {
    pub(super) start: Position,
    pub(super) groups: Vec<Written>,
    checksums: bool,
}

impl Server {
    /// `count` groups, each with the rows events whose sizes `sizes` gives, in several files.
    pub(super) fn new(seed: u64, count: u64, mut sizes: impl FnMut(&mut fastrand::Rng) -> Vec<usize>) -> Self {
        let (mut chance, gtids) = (fastrand::Rng::with_seed(seed), (seed & 1 == 1).then(GtidSet::default));
        let start = Position { gtids, ..Position::in_file(file_name(1), FIRST_GROUP) };
        let (mut server, mut end) =
            (Self { start: start.clone(), groups: Vec::new(), checksums: seed & 2 == 0 }, start);
        for number in 1..=count {
            if chance.u8(..40) == 0 {
                (end.file, end.offset) = (file_name(end.file_number() + chance.u64(1..=2)), FIRST_GROUP);
            }
            let mut bodies = vec![(GTID, [&number.to_le_bytes()[..], &[0; 11]].concat())];
            bodies.extend(sizes(&mut chance).into_iter().map(|size| (WRITE_ROWS, vec![chance.u8(..); size])));
            bodies.push((XID, number.to_le_bytes().to_vec()));
            let (offset, mut bytes) = (end.offset, Vec::new());
            for (code, body) in bodies {
                bytes.extend(event(code, &body, Some(offset + bytes.len() as u64), server.checksums));
            }
            end.offset += bytes.len() as u64;
            end.gtids = end.gtids.map(|_| GtidSet::parse(&format!("0-1-{number}")).unwrap());
            server.groups.push(Written { file: Arc::clone(&end.file), offset, bytes, end: end.clone() });
        }
        server
    }

    /// How many groups lie before `position`.
    pub(super) fn count_before(&self, position: &Position) -> usize {
        self.groups.partition_point(|group| position.covers(&group.end))
    }

    /// Appends what follows the appender's position, while `goes_on`, which is asked before each event of a group.
    pub(super) fn dump(
        &self,
        appender: &mut Appender,
        mut goes_on: impl FnMut(&mut Appender) -> bool,
    ) -> Result<(), BufferError> {
        let from = appender.position().clone();
        let mut log = LogReader::new(from.clone(), self.checksums);
        let mut send = |appender: &mut Appender, raw: &[u8]| {
            let (event, role) = log.read(raw).unwrap();
            appender.append(raw, &event, role, &log)
        };
        let mut file = from.file_number() - 1;
        for group in &self.groups[self.count_before(&from)..] {
            while file < group.end.file_number() {
                file += 1;
                let rotation = [&Position::FIRST_OFFSET.to_le_bytes(), file_name(file).as_bytes()].concat();
                send(appender, &event(ROTATE, &rotation, None, self.checksums))?;
                send(appender, &self.format_event())?;
            }
            let mut rest = &group.bytes[..];
            while !rest.is_empty() {
                if !goes_on(appender) {
                    appender.drop_open_group();
                    return appender.flush();
                }
                send(appender, rest.split_off(..rowtide_binlog::Event::first_of(rest).len()).unwrap())?;
            }
        }
        appender.flush()
    }

    fn format_event(&self) -> Vec<u8> {
        const OWN_LENGTH: u8 = 2 + 50 + 4 + 1 + FORMAT_DESCRIPTION;
        let mut body = [&4_u16.to_le_bytes()[..], b"10.11.6-MariaDB"].concat();
        body.resize(2 + 50 + 4, 0);
        body.push(19);
        body.resize(usize::from(OWN_LENGTH), OWN_LENGTH);
        body.push(u8::from(self.checksums));
        event(FORMAT_DESCRIPTION, &body, None, true)
    }
}

fn file_name(number: u64) -> Arc<str> {
    format!("binlog.{number:06}").into()
}

/// `offset` is `None` for one that a dump makes up.
fn event(code: u8, body: &[u8], offset: Option<u64>, has_checksum: bool) -> Vec<u8> {
    let size = 19 + body.len() as u32 + if has_checksum { 4 } else { 0 };
    let end = offset.map_or(0, |offset| offset as u32 + size);
    let mut raw =
        [&[0, 0, 0, 0, code, 1, 0, 0, 0][..], &size.to_le_bytes(), &end.to_le_bytes(), &[0, 0], body].concat();
    if has_checksum {
        raw.extend(crc32fast::hash(&raw).to_le_bytes());
    }
    raw
}
