//! Writing one segment.

use std::fs::File;
use std::io::{self, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rowtide_binlog::Position;

use super::folder::unwritable;
use super::format::{Header, encode_frame};
use super::{Extent, Folder, wall_clock};
use crate::chunk::{Chunk, Frame, Origin};
use crate::error::Result;

/// What segments leave free of their disk, or an eighth of a small one. The position, the output and the log may be there too.
const RESERVE_BYTES: u64 = 64 << 20;

#[derive(Debug)]
pub(crate) struct SegmentWriter {
    file: File,
    path: PathBuf,
    /// What has been written whole.
    pub(crate) extent: Extent,
    /// Whether it began inside a group. It then ends with that group, so that every later place can be found from a
    /// header's position without the group's beginning.
    continues_group: bool,
}

impl SegmentWriter {
    /// Begins a segment for the chunk of `first`, which follows the position `start`.
    pub(crate) fn create(
        folder: &Folder,
        path: &Path,
        first: &Frame,
        origin: &Arc<Origin>,
        start: &Position,
    ) -> Result<Self> {
        folder.make()?;
        let created = wall_clock().as_secs();
        let continues_group = first.kind.continues_group();
        let header = Header {
            owner: folder.owner().to_owned(),
            epoch: folder.epoch(),
            log: folder.log_id(),
            at: first.at,
            start: start.clone(),
            continues_group,
            file: origin.file.to_string(),
            description: origin.description,
            format_crc: 0,
            created,
        };
        let head = header.encode(origin);
        let begin = || -> io::Result<File> {
            // Private, since it holds the rows of filtered tables too.
            let mut file = File::options().write(true).create(true).truncate(true).mode(0o600).open(path)?;
            file.write_all(&head).inspect_err(|_| folder.remove(path))?;
            Ok(file)
        };
        let file = begin().map_err(unwritable(path))?;
        let head_bytes = head.len() as u64;
        let origin = Arc::clone(origin);
        let extent = Extent { start: first.at, end: first.at, head_bytes, created, origin };
        Ok(Self { file, path: path.to_owned(), extent, continues_group })
    }

    /// Whether `chunk` belongs in this segment, if that is to have at most `limit` bytes.
    pub(crate) fn takes(&self, Chunk { frame, origin, .. }: &Chunk, limit: u64) -> bool {
        frame.at == self.extent.end
            && *origin == self.extent.origin
            && self.extent.place_of(frame.end()) <= limit
            && (frame.kind.continues_group() || !self.continues_group)
    }

    /// After an error, the file may hold a part of the chunk.
    pub(crate) fn append(&mut self, frame: &Frame, events: &[u8]) -> Result<()> {
        check_room(&self.file, events.len() as u64).map_err(unwritable(&self.path))?;
        let written = self.file.write_all(&encode_frame(frame, events)).and_then(|()| self.file.write_all(events));
        written.map_err(unwritable(&self.path))?;
        self.extent.end = frame.end();
        Ok(())
    }

    pub(crate) fn sync(&self) -> Result<()> {
        self.file.sync_data().map_err(unwritable(&self.path))
    }
}

/// Fails as a full disk does if `bytes` more on the disk of `file` would go into the reserve that is left to others.
pub fn check_room(file: &File, bytes: u64) -> io::Result<()> {
    let disk = rustix::fs::fstatvfs(file)?;
    let [size, free] = [disk.f_blocks, disk.f_bavail].map(|blocks| blocks.saturating_mul(disk.f_frsize));
    let reserve = RESERVE_BYTES.min(size / 8);
    // Some network and FUSE file systems state no size.
    if size > 0 && free < reserve + bytes {
        let problem = format!("the disk is full, but for the {reserve} bytes that segments leave to others");
        return Err(io::Error::new(io::ErrorKind::StorageFull, problem));
    }
    Ok(())
}
