//! A file as one lane, whose offsets are those of its bytes.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Seek};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use crate::{Kept, Lane, Readback, ReadbackError, Visit};

const BUFFER_BYTES: usize = 256 << 10;

/// Reads what the sink has written.
#[derive(Debug)]
pub(super) struct FileReadback {
    path: PathBuf,
    file: File,
}

impl FileReadback {
    /// Opens the file at `path`, which must be a regular one.
    pub(super) fn open(path: &Path) -> Result<Self, ReadbackError> {
        // Opening a pipe would wait for its writer, and reading it would take the messages away.
        if !fs::metadata(path).map_err(failed(path))?.is_file() {
            return Err(ReadbackError(format!("--output_file {path:?} is no regular file, so it keeps no messages")));
        }
        Ok(Self { path: path.to_owned(), file: File::open(path).map_err(failed(path))? })
    }
}

impl Readback for FileReadback {
    fn lanes(&mut self, _: &[String]) -> Result<Vec<Lane>, ReadbackError> {
        let path = &self.path;
        let opened = self.file.metadata().map_err(failed(&self.path))?;
        if !fs::metadata(path).is_ok_and(|named| (named.dev(), named.ino()) == (opened.dev(), opened.ino())) {
            return Err(ReadbackError(format!("--output_file {path:?} has been moved away meanwhile")));
        }
        Ok(vec![Lane { topic: String::new(), broker: String::new(), number: 0, offsets: 0..opened.len() }])
    }

    fn read(&mut self, lanes: &[Lane], visit: &mut Visit<'_>) -> Result<(), ReadbackError> {
        self.file.rewind().map_err(failed(&self.path))?;
        let mut lines = BufReader::with_capacity(BUFFER_BYTES, &self.file);
        let mut line = Vec::new();
        let mut offset = 0;
        while lanes.iter().any(|lane| offset < lane.offsets.end) {
            line.clear();
            lines.read_until(b'\n', &mut line).map_err(failed(&self.path))?;
            // A line without its end is being written or torn, and has not been acknowledged.
            let Some(body) = line.strip_suffix(b"\n") else { break };
            if visit(Kept { lane: 0, offset, time_ms: 0, key: b"", body }).is_break() {
                break;
            }
            offset += line.len() as u64;
        }
        Ok(())
    }

    fn clock_slack_ms(&self) -> u64 {
        0
    }
}

fn failed(path: &Path) -> impl Fn(io::Error) -> ReadbackError {
    move |cause| ReadbackError(format!("cannot read --output_file {path:?}: {cause}. Run this where the instance runs"))
}
