//! The process of a throw-away server, which a test can stop, kill or freeze.

use std::thread;

use parking_lot::Mutex;
use rustix::process::Signal;

use crate::process::Process;

/// Empty until the server has answered, and again once it has been ended.
#[derive(Debug, Default)]
pub(crate) struct Daemon(Mutex<Option<Process>>);

impl Daemon {
    /// Takes charge of a server that answers.
    pub(crate) fn adopt(&self, process: Process) {
        *self.0.lock() = Some(process);
    }

    /// Shuts it down cleanly, if it runs.
    pub(crate) fn stop(&self) {
        self.end(Signal::TERM);
    }

    /// Ends it as a crash would, if it runs.
    pub(crate) fn kill(&self) {
        self.end(Signal::KILL);
    }

    #[track_caller]
    pub(crate) fn freeze(&self) {
        self.signal(Signal::STOP);
    }

    #[track_caller]
    pub(crate) fn thaw(&self) {
        self.signal(Signal::CONT);
    }

    /// Whether the test is failing and the server has ended unasked, so that its log may say why.
    pub(crate) fn explains_failure(&self) -> bool {
        thread::panicking() && self.0.lock().as_mut().and_then(Process::status).is_some()
    }

    #[track_caller]
    fn signal(&self, signal: Signal) {
        self.0.lock().as_mut().expect("the server runs").signal(signal);
    }

    fn end(&self, signal: Signal) {
        if let Some(mut process) = self.0.lock().take() {
            process.signal(signal);
            // It may be frozen.
            process.signal(Signal::CONT);
            process.wait();
        }
    }
}
