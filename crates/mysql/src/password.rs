//! A password that may be rotated while rowtide runs.
//!
//! The file and the server never change at the same moment. If the file goes first, the password that last worked
//! still does. If the server goes first, its refusals count as passing for a while, so that the stream waits for the
//! file. Until a login has worked there is no rotation to wait for, and a refusal is final.

use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use crate::Secret;
use crate::code;
use crate::error::Cause;
use crate::server_error::ServerError;

/// Kubernetes may take a minute or two to bring a changed secret to a pod.
const GRACE: Duration = Duration::from_secs(5 * 60);

/// A file that is read for each login. Its clones share what they know of the logins so far.
#[derive(Clone)]
pub struct PasswordFile(Arc<Shared>);

struct Shared {
    path: PathBuf,
    read: fn(&Path) -> Option<Secret>,
    history: Mutex<History>,
}

#[derive(Default)]
struct History {
    accepted: Option<Secret>,
    /// The first refusal since the last login.
    refused_at: Option<Instant>,
}

impl PasswordFile {
    /// `read` gives `None` for a file that holds no password, as it may while it is being replaced.
    pub fn new(path: PathBuf, read: fn(&Path) -> Option<Secret>) -> Self {
        let path = std::path::absolute(&path).unwrap_or(path);
        Self(Arc::new(Shared { path, read, history: Mutex::default() }))
    }

    /// Calls `log_in` with the file's password, and if that is denied, with the last that worked. `first` is what the
    /// file held at the start.
    pub(crate) fn try_each<T>(&self, first: &Secret, log_in: impl Fn(&Secret) -> Result<T, Cause>) -> Result<T, Cause> {
        let accepted = self.history().accepted.clone();
        let mut password = (self.0.read)(&self.0.path).or_else(|| accepted.clone()).unwrap_or_else(|| first.clone());
        let mut outcome = log_in(&password);
        if let Some(earlier) = accepted.filter(|earlier| *earlier != password && is_denied(&outcome)) {
            outcome = log_in(&earlier);
            password = earlier;
        }
        let mut history = self.history();
        if outcome.is_ok() {
            *history = History { accepted: Some(password), refused_at: None };
        }
        let may_pass = is_denied(&outcome) && history.may_be_rotating(Instant::now());
        outcome.map_err(|cause| match cause {
            Cause::Server(ServerError { code, message }) if may_pass => {
                let message = format!("{message}; waiting up to {GRACE:?} for a new password in the password file");
                Cause::Passing(ServerError { code, message })
            }
            cause => cause,
        })
    }

    fn history(&self) -> MutexGuard<'_, History> {
        self.0.history.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl History {
    /// To be asked at each refusal.
    fn may_be_rotating(&mut self, now: Instant) -> bool {
        self.accepted.is_some() && now.duration_since(*self.refused_at.get_or_insert(now)) < GRACE
    }
}

fn is_denied<T>(outcome: &Result<T, Cause>) -> bool {
    matches!(outcome, Err(Cause::Server(error)) if error.code == code::ACCESS_DENIED)
}

impl PartialEq for PasswordFile {
    fn eq(&self, other: &Self) -> bool {
        self.0.path == other.0.path
    }
}

impl Eq for PasswordFile {}

impl fmt::Debug for PasswordFile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("PasswordFile").finish_non_exhaustive()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn refusals_pass_only_after_a_login_and_only_for_a_while() {
        let start = Instant::now();
        assert!(!History::default().may_be_rotating(start));
        let mut history = History { accepted: Some(Secret::new("old")), refused_at: None };
        let verdicts = [Duration::ZERO, GRACE / 2, GRACE].map(|later| history.may_be_rotating(start + later));
        assert_eq!(verdicts, [true, true, false]);
    }
}
