//! One client's folder: private files, synced writes, and errors that name the file.

use std::fmt::Display;
use std::fs::{self, DirBuilder, File, OpenOptions, TryLockError};
use std::io::{self, BufRead, ErrorKind, Write};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::thread;
use std::time::{Duration, Instant};

use crate::error::{Result, StateError};
use crate::store::{FORMAT, check_format};

// The kinds of file. A name starts with its kind, and the content with the title `rowtide KIND FORMAT`.
pub(super) const POSITION: &str = "position";
pub(super) const HISTORY: &str = "history";
pub(super) const PREPARED: &str = "prepared";
const MAX_TITLE_BYTES: u64 = 64;

const LOCK: &str = "lock";
/// Long enough for a killed process to be gone.
const LOCK_WAIT: Duration = Duration::from_secs(3);
const LOCK_RETRY: Duration = Duration::from_millis(20);

pub(super) struct Folder {
    path: PathBuf,
}

impl Folder {
    pub(super) fn new(path: PathBuf) -> Self {
        Self { path }
    }

    /// The lock lasts as long as the returned file is open.
    pub(super) fn create_and_lock(&self, client_id: &str) -> Result<File> {
        create_synced(&self.path).map_err(|cause| self.failed("", cause))?;
        let file = writable().create(true).open(self.path.join(LOCK)).map_err(|cause| self.failed(LOCK, cause))?;
        let deadline = Instant::now() + LOCK_WAIT;
        loop {
            match file.try_lock() {
                Ok(()) => return Ok(file),
                Err(TryLockError::Error(cause)) => return Err(self.failed(LOCK, cause)),
                Err(TryLockError::WouldBlock) if Instant::now() < deadline => thread::sleep(LOCK_RETRY),
                Err(TryLockError::WouldBlock) => {
                    let place = format!("{:?}", self.path);
                    return Err(StateError::AlreadyRunning { client_id: client_id.to_owned(), place });
                }
            }
        }
    }

    /// Whether an instance holds the lock. One that is just starting waits out the moment that this takes.
    pub(super) fn is_locked(&self) -> Result<bool> {
        match self.open_if_there(LOCK)?.map(|file| file.try_lock_shared()) {
            None | Some(Ok(())) => Ok(false),
            Some(Err(TryLockError::WouldBlock)) => Ok(true),
            Some(Err(TryLockError::Error(cause))) => Err(self.failed(LOCK, cause)),
        }
    }

    /// Whether there never was a state here. `position` is written first, so other files without it show a loss.
    pub(super) fn is_unused(&self) -> Result<bool> {
        let has_position = fs::exists(self.path.join(POSITION)).map_err(|cause| self.failed(POSITION, cause))?;
        Ok(!has_position && self.payload_files()?.is_empty())
    }

    /// The names of all its files.
    pub(super) fn names(&self) -> Result<Vec<String>> {
        let entries = match fs::read_dir(&self.path).and_then(Iterator::collect::<io::Result<Vec<_>>>) {
            Err(cause) if cause.kind() == ErrorKind::NotFound => Vec::new(),
            entries => entries.map_err(|cause| self.failed("", cause))?,
        };
        Ok(entries.iter().filter_map(|entry| entry.file_name().into_string().ok()).collect())
    }

    /// The names of history files and prepared transactions, which leaves out copies such as `history-1.bak`.
    pub(super) fn payload_files(&self) -> Result<Vec<String>> {
        let is_payload = |name: &String| matches!(name.split_once('-'), Some((HISTORY | PREPARED, id)) if id.bytes().all(|b| b.is_ascii_hexdigit()));
        Ok(self.names()?.into_iter().filter(is_payload).collect())
    }

    /// Opens a file that must exist.
    pub(super) fn open(&self, name: &str) -> Result<File> {
        File::open(self.path.join(name)).map_err(|cause| self.unreadable(name, cause))
    }

    pub(super) fn open_if_there(&self, name: &str) -> Result<Option<File>> {
        match File::open(self.path.join(name)) {
            Err(cause) if cause.kind() == ErrorKind::NotFound => Ok(None),
            opened => opened.map(Some).map_err(|cause| self.failed(name, cause)),
        }
    }

    /// Reads the first line of a file, and refuses a newer format.
    pub(super) fn read_title(&self, name: &str, kind: &str, file: impl BufRead) -> Result<()> {
        let mut line = Vec::new();
        file.take(MAX_TITLE_BYTES).read_until(b'\n', &mut line).map_err(|cause| self.unreadable(name, cause))?;
        let line = String::from_utf8_lossy(&line);
        let number = line.strip_prefix(&format!("rowtide {kind} ")).and_then(|rest| rest.strip_suffix('\n'));
        match number.and_then(|number| number.parse().ok()) {
            None | Some(0) => Err(self.damaged(name, format!("it does not start as a {kind} file does"))),
            Some(found) => check_format(found, || self.describe(name)),
        }
    }

    /// Copies a payload to its decoder, whose errors mean damage.
    pub(super) fn copy(&self, name: &str, mut file: impl BufRead, out: &mut dyn Write) -> Result<()> {
        loop {
            let chunk = file.fill_buf().map_err(|cause| self.unreadable(name, cause))?;
            let length = chunk.len();
            if length == 0 {
                return Ok(());
            }
            out.write_all(chunk).map_err(|why| self.damaged(name, why))?;
            file.consume(length);
        }
    }

    /// Writes a file from its title on, and syncs it. Its name is durable only after [`sync`](Self::sync).
    pub(super) fn write(&self, name: &str, kind: &str, fill: impl FnOnce(&mut File) -> io::Result<()>) -> Result<()> {
        self.change(name, writable().create(true).truncate(true), |file| {
            file.write_all(format!("rowtide {kind} {FORMAT}\n").as_bytes())?;
            fill(file)
        })
    }

    /// Changes a file that exists, and syncs it.
    pub(super) fn update(&self, name: &str, change: impl FnOnce(&mut File) -> io::Result<()>) -> Result<()> {
        self.change(name, &writable(), change)
    }

    pub(super) fn rename(&self, from: &str, to: &str) -> Result<()> {
        fs::rename(self.path.join(from), self.path.join(to)).map_err(|cause| self.failed(to, cause))
    }

    pub(super) fn remove(&self, name: &str) -> Result<()> {
        fs::remove_file(self.path.join(name)).map_err(|cause| self.failed(name, cause))
    }

    /// Makes new names and renames durable.
    pub(super) fn sync(&self) -> Result<()> {
        sync_folder(&self.path).map_err(|cause| self.failed("", cause))
    }

    pub(super) fn damaged(&self, name: &str, why: impl Display) -> StateError {
        let remedy = format!(
            "Restore the folder {:?} from a backup, or move it away and start with --init_position, for instance at \
             the checkpoint in its file `{POSITION}`",
            self.path
        );
        StateError::Damaged { what: self.describe(name), why: why.to_string(), remedy }
    }

    /// The error for a failed read, which is damage if the file or its end is missing.
    pub(super) fn unreadable(&self, name: &str, cause: io::Error) -> StateError {
        match cause.kind() {
            ErrorKind::NotFound => self.damaged(name, "it is missing"),
            ErrorKind::UnexpectedEof => self.damaged(name, "it is cut short"),
            ErrorKind::InvalidData => self.damaged(name, cause),
            _ => self.failed(name, cause),
        }
    }

    fn change(&self, name: &str, how: &OpenOptions, change: impl FnOnce(&mut File) -> io::Result<()>) -> Result<()> {
        let outcome = how.open(self.path.join(name)).and_then(|mut file| {
            change(&mut file)?;
            file.sync_data()
        });
        outcome.map_err(|cause| self.failed(name, cause))
    }

    pub(super) fn never_started(&self, client_id: &str) -> StateError {
        StateError::NeverStarted { client_id: client_id.to_owned(), place: format!("{:?}", self.path) }
    }

    pub(super) fn failed(&self, name: &str, cause: io::Error) -> StateError {
        StateError::File { path: self.path.join(name), cause }
    }

    fn describe(&self, name: &str) -> String {
        format!("the state file {:?}", self.path.join(name))
    }
}

fn writable() -> OpenOptions {
    let mut options = OpenOptions::new();
    options.write(true).mode(0o600);
    options
}

fn sync_folder(path: &Path) -> io::Result<()> {
    File::open(path)?.sync_all()
}

/// Creates a folder and its parents so that they outlast a power loss.
fn create_synced(path: &Path) -> io::Result<()> {
    let path = std::path::absolute(path)?;
    let missing = path.ancestors().take_while(|folder| !folder.exists()).count();
    DirBuilder::new().recursive(true).mode(0o700).create(&path)?;
    path.ancestors().skip(1).take(missing).try_for_each(sync_folder)
}
