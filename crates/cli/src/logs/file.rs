//! `--log_file`: today's lines.
//!
//! The file is opened anew for each line, of which there are few. So it may be moved or deleted at any time, and
//! several processes may share it. A line that cannot be written goes to stderr instead, and stops nothing.

use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::fs::{FileExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::thread;
use std::time::{Duration, SystemTime};

use tracing::warn;

use super::days::{self, Days};
use crate::progress::Stderr;

/// How often the keeper looks for a new day, or a change in the file's health.
const ROUND: Duration = Duration::from_secs(1);
/// Leftovers of a failed sweep wait this many rounds.
const ROUNDS_BETWEEN_SWEEPS: u32 = 3600;

#[derive(Clone)]
pub(super) struct LogFile(Arc<Shared>);

struct Shared {
    path: PathBuf,
    days: Days,
    /// Lines that have gone to stderr instead, since the file last took one.
    diverted: AtomicU64,
}

/// Takes whole lines.
pub(super) struct Writer {
    file: LogFile,
    copies_to_stderr: bool,
}

impl LogFile {
    /// Fails if the file can never be written. A full disk may pass.
    pub(super) fn open(path: &Path) -> io::Result<Self> {
        let path = std::path::absolute(path)?;
        let file = Self(Arc::new(Shared { days: Days::of(&path)?, path, diverted: AtomicU64::new(0) }));
        match file.append(b"") {
            Err(cause) if !matches!(cause.kind(), io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded) => {
                Err(cause)
            }
            _ => Ok(file),
        }
    }

    pub(super) fn writer(&self, copies_to_stderr: bool) -> impl Fn() -> Writer + use<> {
        let file = self.clone();
        move || Writer { file: file.clone(), copies_to_stderr }
    }

    /// Starts the thread that compresses and deletes earlier days, and reports on lines that the file did not take.
    pub(super) fn keep(self, days_kept: Option<u32>) -> io::Result<()> {
        let keep = move || {
            let mut swept_on = String::new();
            let mut missed = 0;
            for round in (0..ROUNDS_BETWEEN_SWEEPS).cycle() {
                let now = SystemTime::now();
                if round == 0 || days::date(now) != swept_on {
                    swept_on = days::date(now);
                    if let Err(cause) = self.0.days.roll(now).and(self.0.days.sweep(now, days_kept)) {
                        warn!("cannot roll, compress or delete earlier days of {:?}: {cause}", self.0.path);
                    }
                }
                missed = self.report(missed);
                thread::sleep(ROUND);
            }
        };
        thread::Builder::new().name("log".to_owned()).spawn(keep).map(drop)
    }

    /// Says when the file stops taking lines, and when it takes them again. Returns the `missed` for the next call.
    fn report(&self, missed: u64) -> u64 {
        let path = &self.0.path;
        let diverted = self.0.diverted.load(Ordering::Relaxed);
        match (missed, diverted) {
            (0, 1..) => {
                warn!("cannot write to {path:?}, so the log goes to stderr; check the file, and its disk for space")
            }
            (1.., 0) => warn!("{path:?} is written again; at least {missed} lines went to stderr instead"),
            _ => {}
        }
        diverted
    }

    fn append(&self, line: &[u8]) -> io::Result<()> {
        let Shared { path, days, .. } = &*self.0;
        // The keeper reports a failure, and meanwhile two days share the file.
        let _ = days.roll(SystemTime::now());
        let open = || File::options().read(true).append(true).create(true).mode(days::MODE).open(path);
        let mut file = open().or_else(|_| path.parent().map_or(Ok(()), fs::create_dir_all).and_then(|()| open()))?;
        if ends_inside_line(&file) {
            file.write_all(b"\n")?;
        }
        file.write_all(line)
    }
}

/// Whether the file ends inside a line, as it may after a full disk or a power cut.
fn ends_inside_line(file: &File) -> bool {
    let end = file.metadata().ok().and_then(|metadata| metadata.len().checked_sub(1));
    let mut last = [0];
    end.is_some_and(|end| file.read_exact_at(&mut last, end).is_ok() && last != *b"\n")
}

impl Write for Writer {
    fn write(&mut self, line: &[u8]) -> io::Result<usize> {
        let is_written = self.file.append(line).is_ok();
        let diverted = &self.file.0.diverted;
        if is_written {
            diverted.store(0, Ordering::Relaxed);
        } else {
            diverted.fetch_add(1, Ordering::Relaxed);
        }
        if is_written && !self.copies_to_stderr { Ok(line.len()) } else { Stderr.write(line) }
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_torn_line_is_ended_and_a_deleted_folder_made_again() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("logs/rowtide.log");
        let file = LogFile::open(&path).unwrap();
        fs::remove_dir_all(folder.path().join("logs")).unwrap();
        file.append(b"to").unwrap();
        file.append(b"whole\n").unwrap();
        assert_eq!(fs::read_to_string(&path).unwrap(), "to\nwhole\n");
    }
}
