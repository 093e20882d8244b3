//! What a new buffer takes over from the segments that an earlier one has left.
//!
//! A segment counts only if it has this owner, and if following its events from its header's position leads to the very
//! position that is wanted: the same file, offset and GTIDs. From there the log goes on through the segments that were
//! written right after each other, up to the last whole group. So nothing stale is read, and no gap is passed over.
//!
//! Only the first and the last segment are read here. The cursor checks the others when it comes to them.

use std::ops::ControlFlow::{self, Break, Continue};
use std::path::PathBuf;
use std::sync::Arc;

use rowtide_binlog::{Event, Group, Position};
use tracing::{info, warn};

use super::format::Header;
use super::{Extent, Folder, SegmentFile};
use crate::chunk::{Kind, Mark};
use crate::error::Result;

pub(crate) struct Recovered {
    pub(crate) segments: Vec<Extent>,
    pub(crate) start: Mark,
    /// The address and the position at which the last whole group ends.
    pub(crate) end: u64,
    pub(crate) end_position: Position,
    pub(crate) leftovers: Leftovers,
}

/// What is on disk and not in the log.
#[derive(Debug)]
pub(crate) struct Leftovers {
    files: Vec<PathBuf>,
    /// The log's last segment, whose file may go on.
    last: Option<Extent>,
}

struct Found {
    path: PathBuf,
    header: Header,
    extent: Extent,
}

impl Recovered {
    pub(crate) fn nothing(folder: &Folder, start: &Position) -> Self {
        let leftovers = Leftovers { files: folder.segments(), last: None };
        Self { segments: Vec::new(), start: Mark::default(), end: 0, end_position: start.clone(), leftovers }
    }

    pub(crate) fn from(folder: &Folder, wanted: &Position) -> Result<Self> {
        let mut recovered = Self::nothing(folder, wanted);
        let found = read_headers(&recovered.leftovers.files, folder.owner())?;
        if let Some((first, start)) = locate(&found, wanted) {
            let chain = chain_from(&found[first..]);
            let (end, end_position) = find_end(&chain, start, wanted);
            folder.adopt(found[first].header.log);
            let needed = chain.iter().filter(|segment| segment.extent.start < end && start.at < end);
            let segments: Vec<_> =
                needed.map(|segment| Extent { end: segment.extent.end.min(end), ..segment.extent.clone() }).collect();
            let is_needed = |path: &PathBuf| chain[..segments.len()].binary_search_by_key(&path, |it| &it.path).is_ok();
            recovered.leftovers.files.retain(|path| !is_needed(path));
            recovered.leftovers.last = segments.last().cloned();
            recovered = Self { segments, start, end, end_position, ..recovered };
        }
        let reached = &recovered.end_position;
        if let Some(later) = found.iter().find(|segment| !reached.covers(&segment.header.start)) {
            warn!(
                "the segments in {:?} have a gap from {reached} to {}, so the rest is fetched from the server. If it has \
                 purged that, the later segments stay there for `rowtide replay`",
                folder.path(),
                later.header.start
            );
        }
        Ok(recovered)
    }
}

impl Leftovers {
    pub(crate) fn remove(self, folder: &Folder) {
        if !self.files.is_empty() {
            info!("removing {} segments that are no longer needed from {:?}", self.files.len(), folder.path());
        }
        self.files.iter().for_each(|path| folder.remove(path));
        if let Some(Err(error)) = self.last.map(|last| folder.truncate(&last)) {
            warn!("{error}");
        }
    }
}

fn read_headers(paths: &[PathBuf], owner: &str) -> Result<Vec<Found>> {
    let mut found = Vec::new();
    for path in paths {
        match SegmentFile::open(path) {
            Ok(Some((file, header))) if header.owner == owner => {
                found.push(Found { path: path.clone(), header, extent: file.extent });
            }
            Ok(_) => {}
            Err(error) if error.is_loss() => warn!("{error}"),
            Err(error) => return Err(error),
        }
    }
    Ok(found)
}

/// The segment that has the position `wanted`, and the place of that.
fn locate(found: &[Found], wanted: &Position) -> Option<(usize, Mark)> {
    for (index, Found { header, .. }) in found.iter().enumerate().rev() {
        if header.continues_group || !wanted.covers(&header.start) {
            continue;
        }
        let mut place = None;
        walk(&chain_from(&found[index..]), |mark, position| {
            place = (position == wanted).then_some(mark);
            if place.is_none() && wanted.covers(position) { Continue(()) } else { Break(()) }
        });
        if let Some(mark) = place {
            return Some((index, mark));
        }
        // Several segments begin with the same GTIDs if the server has only moved on to other files.
        if !header.start.covers(wanted) {
            break;
        }
    }
    None
}

/// The first of `found`, and those that follow on from it.
fn chain_from(found: &[Found]) -> Vec<&Found> {
    let mut chain: Vec<&Found> = Vec::new();
    for segment in found {
        let follows = |last: &&Found| (last.header.log, last.extent.end) == (segment.header.log, segment.extent.start);
        if chain.last().is_none_or(follows) {
            chain.push(segment);
        }
    }
    chain
}

/// The end of the last whole chunk that leaves no group open, if that is after `start`.
fn find_end(chain: &[&Found], start: Mark, start_position: &Position) -> (u64, Position) {
    let last = chain.iter().rposition(|segment| !segment.header.continues_group).unwrap_or(0);
    let mut end = (start.at, start_position.clone());
    walk(&chain[last..], |mark, position| {
        if mark.skip == 0 && mark.at > start.at {
            end = (mark.at, position.clone());
        }
        Continue(())
    });
    end
}

/// Shows `visit` each place between groups with its position, as the decoder would have it, as far as `chain` is sound.
fn walk(chain: &[&Found], mut visit: impl FnMut(Mark, &Position) -> ControlFlow<()>) -> Option<()> {
    let first = chain.first()?;
    let (mut position, mut long_gtid) = (first.header.start.clone(), None);
    visit(Mark::before(first.extent.start), &position).continue_value()?;
    for Found { path, extent, .. } in chain {
        let (mut file, mut at, origin) = (SegmentFile::open(path).ok()??.0, extent.start, &extent.origin);
        while at < extent.end {
            let frame = file.frame(at, extent.end).ok()?;
            if !frame.kind.continues_group() {
                file.read(at, extent.end).ok()?;
            }
            if origin.file != position.file {
                (position.file, position.offset) = (Arc::clone(&origin.file), frame.offset);
            }
            let (mut rest, mut offset) = (file.events(), frame.offset);
            match frame.kind {
                Kind::Groups => {
                    while !rest.is_empty() {
                        let group = Group::split_off(&mut rest, offset, origin.description).ok()?;
                        offset = group.end_offset;
                        position.pass(offset, group.gtid.as_ref());
                        if !rest.is_empty() {
                            visit(Mark { at, skip: frame.length as usize - rest.len() }, &position).continue_value()?;
                        }
                    }
                }
                Kind::First => long_gtid = Group::head(Event::first_of(rest), 0..0, origin.description).ok()?.gtid,
                Kind::Last => position.pass(frame.end_offset, long_gtid.as_ref()),
                Kind::Middle | Kind::Elided => {}
            }
            at = frame.end();
            if !frame.kind.leaves_group_open() {
                visit(Mark::before(at), &position).continue_value()?;
            }
        }
    }
    Some(())
}
