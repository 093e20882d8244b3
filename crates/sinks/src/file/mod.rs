//! `--producer=file`.
//!
//! A message is acknowledged once it is written, and synced before a checkpoint passes it. A crash can therefore leave
//! half a line only past the stored position. That line is cut at the next start, and its message is sent again.

mod write_behind;

use std::fs::{File, OpenOptions};
use std::io::{self, Write};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::mpsc::Receiver;

use parking_lot::Mutex;
use tracing::warn;

use crate::sink::write_each;
use crate::{Parcel, Sink, SinkError};
use write_behind::WriteBehind;

/// Appends one message a line to a file.
#[derive(Debug)]
pub struct FileSink {
    path: PathBuf,
    /// Locked while a parcel is written, so that reopening never parts a line.
    file: Mutex<Arc<File>>,
}

impl FileSink {
    /// Opens or creates the file at `path`, and cuts a torn last line.
    pub fn open(path: &Path) -> Result<Self, SinkError> {
        let file = open_for_append(path).map_err(failed("open", path))?;
        Ok(Self { path: path.to_owned(), file: Mutex::new(Arc::new(file)) })
    }
}

impl Sink for FileSink {
    fn deliver(&self, parcels: &Receiver<Parcel>) -> Result<(), SinkError> {
        let mut write_behind = WriteBehind::start();
        write_each(parcels, |lines| {
            let file = self.file.lock();
            (&**file).write_all(lines).map_err(failed("write to", &self.path))?;
            write_behind.wrote(&file, lines.len());
            Ok(())
        })
    }

    fn sync(&self) -> Result<(), SinkError> {
        // Without the lock, or the disk would set the rate.
        let file = Arc::clone(&self.file.lock());
        sync_if_regular(&file).map_err(failed("sync", &self.path))
    }

    fn reopen(&self) -> Result<(), SinkError> {
        let mut file = self.file.lock();
        sync_if_regular(&file).map_err(failed("sync", &self.path))?;
        *file = Arc::new(open_for_append(&self.path).map_err(failed("reopen", &self.path))?);
        Ok(())
    }
}

/// Pipes and devices have nothing to sync, and say so with an error.
pub(crate) fn sync_if_regular(file: &File) -> io::Result<()> {
    if file.metadata()?.is_file() { file.sync_data() } else { Ok(()) }
}

fn failed(action: &'static str, path: &Path) -> impl Fn(io::Error) -> SinkError {
    move |source| SinkError::Io { action, target: format!("--output_file {path:?}"), source }
}

fn open_for_append(path: &Path) -> io::Result<File> {
    let mut file = OpenOptions::new().append(true).create(true).open(path)?;
    let metadata = file.metadata()?;
    if metadata.is_file() && metadata.len() > 0 {
        end_last_line(&mut file, path, metadata.len())?;
    } else if metadata.is_file() {
        // A new file outlasts a power cut only once its folder does.
        File::open(path.canonicalize()?.parent().unwrap_or(path))?.sync_all()?;
    }
    Ok(file)
}

fn end_last_line(file: &mut File, path: &Path, length: u64) -> io::Result<()> {
    let reader = File::open(path)?;
    let start = last_line_start(&reader, length)?;
    if start == length {
        return Ok(());
    }
    let mut first = [0];
    reader.read_exact_at(&mut first, start)?;
    // A power cut can leave zeros in place of bytes. Text that starts otherwise is not ours to cut.
    if matches!(first, [b'{' | 0]) {
        warn!("cutting a torn last line of {} bytes from {path:?}", length - start);
        file.set_len(start)
    } else {
        file.write_all(b"\n")
    }
}

fn last_line_start(file: &File, mut end: u64) -> io::Result<u64> {
    const BLOCK_BYTES: u64 = 64 << 10;
    let mut block = vec![0; BLOCK_BYTES as usize];
    while end > 0 {
        let start = end.saturating_sub(BLOCK_BYTES);
        let block = &mut block[..(end - start) as usize];
        file.read_exact_at(block, start)?;
        if let Some(newline) = memchr::memrchr(b'\n', block) {
            return Ok(start + newline as u64 + 1);
        }
        end = start;
    }
    Ok(0)
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    #[test]
    fn only_a_torn_message_is_cut() {
        let long_tail = format!("{{}}\n{{{}", "x".repeat(200_000));
        let cases = [
            ("", ""),
            ("{}\n", "{}\n"),
            ("{\"a", ""),
            ("{}\n{}\n{\"a\":1}", "{}\n{}\n"),
            ("{}\n\0\0\0", "{}\n"),
            (&long_tail, "{}\n"),
            ("someone's notes", "someone's notes\n"),
        ];
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("out");
        for (before, after) in cases {
            fs::write(&path, before).unwrap();
            FileSink::open(&path).unwrap();
            assert_eq!(fs::read_to_string(&path).unwrap(), after);
        }
    }

    #[test]
    fn a_missing_folder_is_named_with_its_option() {
        let folder = tempfile::tempdir().unwrap();
        let error = FileSink::open(&folder.path().join("absent/out")).unwrap_err().to_string();
        assert!(error.contains("--output_file") && error.contains("absent/out"), "{error}");
    }

    #[test]
    fn a_device_needs_no_sync() {
        FileSink::open(Path::new("/dev/null")).unwrap().sync().unwrap();
    }
}
