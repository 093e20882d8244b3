//! `rowtide doctor` and `rowtide position`. What they do with brokers is tested beside those.

mod doctor;
mod position;
mod skip;

use std::collections::BTreeMap;

use rowtide_testkit::{PASSWORD, Rowtide};
use serde_json::Value;

/// Runs a subcommand with the flags of `rowtide`, and returns whether it has succeeded, its stdout and its stderr.
#[track_caller]
pub(crate) fn run(rowtide: &Rowtide<'_>, words: &[&str]) -> (bool, String, String) {
    let output = rowtide.command_line(words).output().unwrap();
    let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    assert!(matches!(output.status.code(), Some(0 | 1)), "{words:?} ended with {}: {stderr}", output.status);
    assert!(!stdout.contains(PASSWORD) && !stderr.contains(PASSWORD), "{words:?} gives the password away");
    (output.status.success(), stdout, stderr)
}

#[track_caller]
fn assert_has(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "no {part:?} in:\n{text}");
    }
}

/// Requires a subcommand to succeed, and to print each of `parts`.
#[track_caller]
pub(crate) fn assert_says(rowtide: &Rowtide<'_>, words: &[&str], parts: &[&str]) {
    let (success, stdout, stderr) = run(rowtide, words);
    assert!(success, "{words:?} has failed:\n{stdout}{stderr}");
    assert_has(&stdout, parts);
}

#[track_caller]
pub(crate) fn assert_refuses(rowtide: &Rowtide<'_>, words: &[&str], parts: &[&str]) {
    let (success, stdout, stderr) = run(rowtide, words);
    assert!(!success, "{words:?} has succeeded:\n{stdout}");
    assert_has(&stderr, parts);
}

/// The report of `rowtide position`, which has to succeed.
#[track_caller]
pub(crate) fn position(rowtide: &Rowtide<'_>, words: &[&str]) -> Value {
    let (success, stdout, stderr) = run(rowtide, &[&["position"], words, &["--json"]].concat());
    assert!(success, "{words:?} has failed:\n{stderr}");
    serde_json::from_str(&stdout).unwrap()
}

/// The checks of `rowtide doctor`, by their names.
#[derive(Debug)]
pub(crate) struct Checks(BTreeMap<String, Value>);

impl Checks {
    #[track_caller]
    pub(crate) fn of(rowtide: &Rowtide<'_>) -> Self {
        let (success, stdout, _) = run(rowtide, &["doctor", "--json"]);
        let report: Value = serde_json::from_str(&stdout).unwrap();
        assert_eq!(report["mandatoryFailed"], !success, "{report:#}");
        let named = |check: &Value| (check["name"].as_str().unwrap().to_owned(), check.clone());
        Self(report["checks"].as_array().unwrap().iter().map(named).collect())
    }

    /// Requires these checks to find a problem, with all of these words, and no other check to find any.
    #[track_caller]
    pub(crate) fn assert_problems(&self, expected: &[(&str, &[&str])]) -> &Self {
        // Whether there is room for the buffer depends on the machine.
        let is_full = |check: &Value| check["error"].as_str().is_some_and(|error| error.contains("would fill up"));
        let is_problem = |check: &Value| check["success"] == false && check["info"].is_null() && !is_full(check);
        let found: Vec<_> = self.0.iter().filter(|(_, check)| is_problem(check)).map(|(name, _)| &**name).collect();
        let mut names: Vec<_> = expected.iter().map(|(name, _)| *name).collect();
        names.sort_unstable();
        assert_eq!(found, names, "{self:#?}");
        expected.iter().for_each(|(name, parts)| assert_has(self.text(name), parts));
        self
    }

    #[track_caller]
    pub(crate) fn text(&self, name: &str) -> &str {
        self.0[name]["message"].as_str().or(self.0[name]["error"].as_str()).unwrap()
    }

    /// What the sink's own diagnostic says.
    #[cfg(all(feature = "nats", feature = "rabbitmq", feature = "redis"))]
    pub(crate) fn producer(&self) -> &str {
        self.text(self.0.keys().find(|name| name.ends_with("-producer")).unwrap())
    }

    /// The check that has kept this one from running.
    pub(crate) fn needs(&self, name: &str) -> Option<&str> {
        self.0[name]["info"]["needs"].as_str()
    }
}
