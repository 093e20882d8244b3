//! One buffer's folder: made on first need, private, and locked against other processes.

use std::fs::{self, DirBuilder, File, TryLockError};
use std::io::{self, ErrorKind};
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::thread;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use tracing::warn;
use uuid::Uuid;

use super::Extent;
use crate::Home;
use crate::error::{BufferError, Result};

const SEGMENT: &str = "segment-";
const KEPT: &str = "prepared-";
const TEMPORARY: &str = "temporary-";
/// Long enough for a killed process to be gone.
const LOCK_WAIT: Duration = Duration::from_secs(3);
const LOCK_RETRY: Duration = Duration::from_millis(20);

#[derive(Debug)]
pub(crate) struct Folder {
    path: PathBuf,
    /// `None` for a temporary one.
    owner: Option<String>,
    epoch: u64,
    log_id: OnceLock<Uuid>,
    lock: Mutex<Lock>,
}

#[derive(Debug)]
enum Lock {
    /// Nothing in the folder is read or changed.
    NotHeld,
    /// The folder itself, open and locked.
    Held(File),
    /// Nor will it be again.
    Closed,
}

impl Folder {
    /// Locks the folder if it exists.
    pub(crate) fn open(home: &Home) -> Result<Self> {
        let (path, owner, epoch) = match home {
            Home::Lasting { path, owner, epoch } => (path.clone(), Some(owner.clone()), *epoch),
            Home::Temporary(parent) => (parent.join(format!("{TEMPORARY}{}", Uuid::new_v4())), None, 0),
        };
        let deadline = Instant::now() + LOCK_WAIT;
        let lock = loop {
            match path.is_dir().then(|| lock(&path)) {
                None => break Lock::NotHeld,
                Some(Ok(file)) => break Lock::Held(file),
                Some(Err(BufferError::Locked(_))) if Instant::now() < deadline => thread::sleep(LOCK_RETRY),
                Some(Err(error @ BufferError::Locked(_))) => return Err(error),
                Some(Err(error)) => {
                    warn!("{error}");
                    break Lock::NotHeld;
                }
            }
        };
        Ok(Self { path, owner, epoch, log_id: OnceLock::new(), lock: Mutex::new(lock) })
    }

    pub(crate) fn path(&self) -> &Path {
        &self.path
    }

    pub(super) fn owner(&self) -> &str {
        self.owner.as_deref().unwrap_or_default()
    }

    pub(super) fn epoch(&self) -> u64 {
        self.epoch
    }

    /// What tells this log's segments from those of an earlier one, whose addresses mean other places.
    pub(super) fn log_id(&self) -> Uuid {
        *self.log_id.get_or_init(Uuid::new_v4)
    }

    /// Goes on with an earlier log. To be called before anything is written.
    pub(super) fn adopt(&self, log_id: Uuid) {
        self.log_id.get_or_init(|| log_id);
    }

    /// Makes and locks the folder, unless that has been done and it is still there.
    pub(super) fn make(&self) -> Result<()> {
        let mut held = self.lock.lock();
        match &*held {
            Lock::Closed => return Err(BufferError::Closed),
            Lock::Held(file) if is_at(file, &self.path) => return Ok(()),
            Lock::Held(_) => warn!("{:?} has been removed; its changes will be fetched from the server", self.path),
            Lock::NotHeld => {}
        }
        *held = Lock::NotHeld;
        let parent = self.path.parent().unwrap_or(&self.path);
        if self.owner.is_none() {
            remove_abandoned(parent);
        }
        DirBuilder::new().recursive(true).mode(0o700).create(&self.path).map_err(unwritable(&self.path))?;
        *held = Lock::Held(lock(&self.path)?);
        // A failure here matters only if the power is cut before the folder's entry is on disk.
        let _ = File::open(parent).and_then(|parent| parent.sync_all());
        Ok(())
    }

    /// Lets go of the folder for good, and removes it if it is temporary.
    pub(crate) fn close(&self) {
        if let (Lock::Held(_lock), None) = (std::mem::replace(&mut *self.lock.lock(), Lock::Closed), &self.owner) {
            self.report(&self.path, fs::remove_dir_all(&self.path));
        }
    }

    /// The path of the segment that starts at the address `at`. Names sort as addresses do.
    pub(crate) fn segment(&self, at: u64) -> PathBuf {
        self.path.join(format!("{SEGMENT}{at:020}"))
    }

    pub(super) fn segments(&self) -> Vec<PathBuf> {
        if self.is_held() { segments_in(&self.path).unwrap_or_default() } else { Vec::new() }
    }

    pub(crate) fn kept(&self, key: &str) -> PathBuf {
        self.path.join(format!("{KEPT}{key}"))
    }

    pub(crate) fn kept_keys(&self) -> Vec<String> {
        if self.is_held() { endings(&self.path, KEPT).unwrap_or_default() } else { Vec::new() }
    }

    pub(crate) fn discard_kept(&self, key: &str) {
        if self.is_held() {
            self.remove(&self.kept(key));
        }
    }

    /// A file that stays only takes room: no log leads to it.
    pub(crate) fn remove(&self, path: &Path) {
        self.report(path, fs::remove_file(path));
    }

    /// Cuts a segment to `extent`, or removes it if that is empty.
    pub(crate) fn truncate(&self, extent: &Extent) -> Result<()> {
        let path = self.segment(extent.start);
        let outcome = if extent.end == extent.start {
            fs::remove_file(&path)
        } else {
            File::options().write(true).open(&path).and_then(|file| file.set_len(extent.bytes()))
        };
        unless_missing(outcome).map_err(unwritable(&path))
    }

    /// Makes a file and its name outlast a power cut.
    pub(crate) fn sync_file(&self, path: &Path) -> Result<()> {
        File::open(path).and_then(|file| file.sync_data()).map_err(unwritable(path))?;
        self.sync()
    }

    pub(crate) fn sync(&self) -> Result<()> {
        File::open(&self.path).and_then(|folder| folder.sync_all()).map_err(unwritable(&self.path))
    }

    fn is_held(&self) -> bool {
        matches!(*self.lock.lock(), Lock::Held(_))
    }

    fn report(&self, path: &Path, removed: io::Result<()>) {
        if let Err(cause) = unless_missing(removed) {
            warn!("cannot remove {path:?}, which is no longer needed: {cause}");
        }
    }
}

pub(super) fn segments_in(folder: &Path) -> io::Result<Vec<PathBuf>> {
    Ok(endings(folder, SEGMENT)?.iter().map(|rest| folder.join(format!("{SEGMENT}{rest}"))).collect())
}

pub(super) fn unwritable(path: &Path) -> impl Fn(io::Error) -> BufferError {
    move |cause| BufferError::Unwritable { path: path.to_owned(), cause }
}

/// What follows `prefix` in the names that we give, in order. That leaves out copies such as `segment-1.bak`.
fn endings(folder: &Path, prefix: &str) -> io::Result<Vec<String>> {
    let mut endings = Vec::new();
    for entry in fs::read_dir(folder)? {
        let name = entry?.file_name();
        let ending = name.to_str().and_then(|name| name.strip_prefix(prefix));
        let is_ours = |ending: &&str| ending.bytes().all(|byte| byte.is_ascii_hexdigit() || byte == b'-');
        endings.extend(ending.filter(is_ours).map(str::to_owned));
    }
    endings.sort_unstable();
    Ok(endings)
}

fn lock(path: &Path) -> Result<File> {
    let folder = File::open(path).map_err(unwritable(path))?;
    match folder.try_lock() {
        Ok(()) => Ok(folder),
        Err(TryLockError::WouldBlock) => Err(BufferError::Locked(path.to_owned())),
        Err(TryLockError::Error(cause)) => Err(unwritable(path)(cause)),
    }
}

fn is_at(file: &File, path: &Path) -> bool {
    let identity = |found: io::Result<fs::Metadata>| found.ok().map(|found| (found.dev(), found.ino()));
    identity(file.metadata()) == identity(fs::metadata(path))
}

/// Removes the temporary folders of processes that were killed.
fn remove_abandoned(parent: &Path) {
    for id in endings(parent, TEMPORARY).unwrap_or_default().iter().filter(|id| Uuid::try_parse(id).is_ok()) {
        let path = parent.join(format!("{TEMPORARY}{id}"));
        // An empty one may be about to be locked. Another user's cannot be removed, and is none of our business.
        if fs::read_dir(&path).is_ok_and(|mut entries| entries.next().is_some()) {
            let _ = lock(&path).map(|_lock| fs::remove_dir_all(&path));
        }
    }
}

fn unless_missing(outcome: io::Result<()>) -> io::Result<()> {
    outcome.or_else(|cause| if cause.kind() == ErrorKind::NotFound { Ok(()) } else { Err(cause) })
}
