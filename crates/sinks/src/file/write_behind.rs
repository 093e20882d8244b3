//! Keeps a file that is being appended to out of the page cache.
//!
//! A backlog comes at about a gigabyte a second and is not read back. Left alone it would evict the pages of the
//! database or whatever else runs here, and every page would have to be found anew, which in a virtual machine can cost
//! ten times the write. So all but the file's end is sent to the disk early and then dropped. That is only advice to the
//! system: no byte is at stake, and a slow disk delays this thread alone.

use std::fs::File;
use std::num::NonZero;
use std::sync::Arc;
use std::sync::mpsc::{SyncSender, sync_channel};
use std::thread;

/// How many bytes are written between two pieces of advice.
const STEP_BYTES: u64 = 8 << 20;
/// The end of the file that stays cached, for programs that follow it.
const KEPT_BYTES: u64 = 16 << 20;
/// How far back advice reaches. A page is written after the first, and dropped after a later one.
const REACH_BYTES: u64 = 256 << 20;

pub(super) struct WriteBehind {
    requests: SyncSender<Arc<File>>,
    unadvised: u64,
}

impl WriteBehind {
    /// Its thread ends when it is dropped.
    pub(super) fn start() -> Self {
        let (requests, files) = sync_channel::<Arc<File>>(1);
        // Without the thread, the system's own policy applies.
        let _ = thread::Builder::new().name("write-behind".to_owned()).spawn(|| files.into_iter().for_each(advise));
        Self { requests, unadvised: 0 }
    }

    /// Notes that `bytes` have been appended to `file`.
    pub(super) fn wrote(&mut self, file: &Arc<File>, bytes: usize) {
        self.unadvised += bytes as u64;
        if self.unadvised >= STEP_BYTES && self.requests.try_send(Arc::clone(file)).is_ok() {
            self.unadvised = 0;
        }
    }
}

fn advise(file: Arc<File>) {
    let end = file.metadata().map_or(0, |metadata| metadata.len().saturating_sub(KEPT_BYTES));
    if let Some(length) = NonZero::new(end.min(REACH_BYTES)) {
        forget(&file, end - length.get(), length);
    }
}

#[cfg(target_os = "linux")]
fn forget(file: &File, start: u64, length: NonZero<u64>) {
    let _ = rustix::fs::fadvise(file, start, Some(length), rustix::fs::Advice::DontNeed);
}

#[cfg(not(target_os = "linux"))]
fn forget(_: &File, _: u64, _: NonZero<u64>) {}
