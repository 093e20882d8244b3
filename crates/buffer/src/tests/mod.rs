//! The buffer against a model, and against damage. The events are made up, in MariaDB's layout.

mod damage;
mod model;
mod server;

use std::path::Path;
use std::time::Duration;

use rowtide_binlog::{Group, Position};

use crate::{BufferError, Cursor, Home, Next, Options, Patience};
use server::Written;

const SMALL_RING: u64 = 16 << 10;

/// Options under which all goes to disk at once.
fn eager(folder: &Path) -> Options {
    let patience = Patience { waiting: Duration::ZERO, caught_up: Duration::ZERO, ..Patience::default() };
    let home = Home::Lasting { path: folder.to_owned(), owner: "test".to_owned(), epoch: 1 };
    Options { memory_bytes: SMALL_RING, disk_bytes: 128 << 10, home, patience: Some(patience) }
}

/// Follows a cursor as the decoder does.
struct Follower {
    cursor: Cursor,
    position: Position,
}

/// A place between groups, and the group before it unless the log has only moved to another file.
#[derive(Debug)]
struct Step {
    group: Option<Written>,
    is_elided: bool,
    position: Position,
    mark: crate::Mark,
}

impl Follower {
    /// The places in what comes next. `None` at the log's end.
    fn advance(&mut self) -> Result<Option<Vec<Step>>, BufferError> {
        let (position, mut steps) = (&mut self.position, Vec::new());
        let mut pass = |file: &std::sync::Arc<str>, offset, group: Option<(Group<'_>, Vec<u8>)>, mark| {
            if position.file != *file {
                (position.file, position.offset) = (file.clone(), offset);
            }
            let is_elided = group.as_ref().is_some_and(|(_, bytes)| bytes.is_empty());
            let group = group.map(|(group, bytes)| {
                position.pass(group.end_offset, group.gtid.as_ref());
                Written { file: file.clone(), offset: group.offset, bytes, end: position.clone() }
            });
            steps.push(Step { group, is_elided, position: position.clone(), mark });
        };
        match self.cursor.advance()? {
            Next::End => return Ok(None),
            Next::Idle => self.cursor.wait(Some(Duration::from_millis(1)))?,
            Next::Groups(groups) => {
                let (mut rest, mut offset) = (groups.events, groups.offset);
                pass(groups.file, offset, None, groups.mark_before(rest));
                while !rest.is_empty() {
                    let group = Group::split_off(&mut rest, offset, groups.description).unwrap();
                    offset = group.end_offset;
                    pass(groups.file, offset, Some((group, group.bytes.to_vec())), groups.mark_before(rest));
                }
            }
            Next::Long(long) => {
                let mut bytes = Vec::new();
                if !long.is_elided() {
                    self.cursor.read_parts(&long, |offset, events| {
                        assert_eq!(offset, long.offset() + bytes.len() as u64);
                        bytes.extend(events);
                        Ok::<(), BufferError>(())
                    })?;
                }
                pass(long.file(), long.offset(), Some((long.head().unwrap(), bytes)), long.end());
            }
        }
        Ok(Some(steps))
    }

    /// The groups up to the log's end or a failure, and that failure.
    fn rest(&mut self) -> (Vec<Written>, Option<BufferError>) {
        let mut groups = Vec::new();
        loop {
            match self.advance() {
                Ok(Some(steps)) => groups.extend(steps.into_iter().filter_map(|step| step.group)),
                outcome => return (groups, outcome.err()),
            }
        }
    }
}
