//! Checks that make a real round trip on request.

mod runner;

use std::collections::BTreeMap;
use std::time::Instant;

use serde::Serialize;

pub use runner::Diagnostics;

/// One check of something that the stream depends on.
pub trait Diagnostic: Send + Sync {
    /// What it is called in a [`Diagnosis`], such as `binlog-connector`.
    fn name(&self) -> &str;

    /// Whether the stream cannot work while this check fails.
    fn is_mandatory(&self) -> bool;

    /// What it talks to, such as a server's address.
    fn resource(&self) -> String;

    /// Makes the round trip, and says what it found or what went wrong.
    ///
    /// It has a thread to itself and should return by `deadline`. It is not called again until it has returned.
    fn check(&self, deadline: Instant) -> Result<String, String>;

    /// Further facts to show beside the outcome. This must not block.
    fn info(&self) -> BTreeMap<String, String> {
        BTreeMap::new()
    }
}

/// The results of all checks. It serializes as the body of `/diagnostic`.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Diagnosis {
    /// Whether every check passed.
    pub success: bool,
    /// Whether a mandatory one did not.
    pub mandatory_failed: bool,
    /// The checks' results, in the order in which the checks were added.
    pub checks: Vec<CheckResult>,
}

/// The result of one [`Diagnostic`].
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct CheckResult {
    /// See [`Diagnostic::name`].
    pub name: String,
    /// Whether it passed.
    pub success: bool,
    /// See [`Diagnostic::is_mandatory`].
    pub mandatory: bool,
    /// See [`Diagnostic::resource`].
    pub resource: String,
    /// What it said.
    #[serde(flatten)]
    pub outcome: Outcome,
    /// See [`Diagnostic::info`].
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub info: BTreeMap<String, String>,
}

/// What a check said.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Outcome {
    /// What it found, or that it did not return in time.
    Message(String),
    /// What went wrong.
    Error(String),
}

impl FromIterator<CheckResult> for Diagnosis {
    fn from_iter<I: IntoIterator<Item = CheckResult>>(checks: I) -> Self {
        let checks: Vec<_> = checks.into_iter().collect();
        Self {
            success: checks.iter().all(|check| check.success),
            mandatory_failed: checks.iter().any(|check| check.mandatory && !check.success),
            checks,
        }
    }
}
