//! The licences of the crates that go into the `rowtide` binary.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Stdio;

use anyhow::{Context, Result, ensure};
use serde_json::Value;
use spdx::{Expression, ParseMode};

use crate::cargo;

/// Those that ask for no more than a notice.
const ALLOWED: [&str; 13] = [
    "0BSD",
    "Apache-2.0",
    "BSD-2-Clause",
    "BSD-3-Clause",
    "BSL-1.0",
    "CC0-1.0",
    "CDLA-Permissive-2.0",
    "ISC",
    "MIT",
    "MIT-0",
    "Unicode-3.0",
    "Unlicense",
    "Zlib",
];
/// How far below a crate's folder notices are looked for, since some crates carry a C library with its own.
const NOTICE_DEPTH: usize = 3;

/// What the binary is built from, with all features, on this platform.
pub(crate) struct Dependencies {
    workspace: PathBuf,
    /// By name and version.
    crates: BTreeMap<String, Crate>,
}

struct Crate {
    licence: String,
    folder: PathBuf,
}

impl Dependencies {
    pub(crate) fn find() -> Result<Self> {
        let ask = |arguments: &str| {
            let output = cargo::command(arguments).stderr(Stdio::inherit()).output().context("cannot run cargo")?;
            ensure!(output.status.success(), "`cargo {arguments}` failed");
            Ok(String::from_utf8(output.stdout)?)
        };
        let tree = ask("tree --package rowtide-cli --all-features --edges no-dev --prefix none --locked")?;
        let used: BTreeSet<_> = tree.lines().map(|line| line.split(" (").next().unwrap_or(line)).collect();
        let metadata = ask("metadata --format-version 1 --all-features --filter-platform host-tuple --locked")?;
        let metadata: Value = serde_json::from_str(&metadata)?;
        let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
        let foreign = metadata["packages"].as_array().into_iter().flatten().filter(|it| !it["source"].is_null());
        let crates = foreign.map(|package| {
            let folder = PathBuf::from(text(&package["manifest_path"])).with_file_name("");
            let name = format!("{} v{}", text(&package["name"]), text(&package["version"]));
            (name, Crate { licence: text(&package["license"]), folder })
        });
        let crates: BTreeMap<_, _> = crates.filter(|(name, _)| used.contains(name.as_str())).collect();
        ensure!(!crates.is_empty(), "cargo has listed no dependency");
        Ok(Self { workspace: text(&metadata["workspace_root"]).into(), crates })
    }

    pub(crate) fn workspace(&self) -> &Path {
        &self.workspace
    }

    /// Fails, naming each crate whose licence would bind those who ship rowtide to more than a notice.
    pub(crate) fn check(&self) -> Result<()> {
        let refused = self.crates.iter().filter(|(_, it)| !is_allowed(&it.licence));
        let refused: Vec<_> = refused.map(|(name, it)| format!("{name} ({})", it.licence)).collect();
        ensure!(refused.is_empty(), "not under an allowed licence: {}", refused.join(", "));
        Ok(())
    }

    /// Each crate's licence, and each text that they carry, once.
    pub(crate) fn notices(&self) -> Result<String> {
        let mut texts = BTreeMap::<String, BTreeSet<&str>>::new();
        let mut notices = "rowtide is built from these crates.\n\n".to_owned();
        for (name, Crate { licence, folder }) in &self.crates {
            notices += &format!("{name}: {licence}\n");
            for path in notice_files(folder, NOTICE_DEPTH)? {
                texts.entry(String::from_utf8_lossy(&fs::read(path)?).into_owned()).or_default().insert(name);
            }
        }
        for (text, names) in texts {
            notices += &format!("\n{}\n{}\n\n{text}\n", "=".repeat(80), Vec::from_iter(names).join(", "));
        }
        Ok(notices)
    }
}

fn is_allowed(licence: &str) -> bool {
    Expression::parse_mode(licence, ParseMode::LAX).is_ok_and(|expression| {
        expression.evaluate(|required| required.license.id().is_some_and(|id| ALLOWED.contains(&id.name)))
    })
}

fn notice_files(folder: &Path, depth: usize) -> Result<Vec<PathBuf>> {
    let mut found = Vec::new();
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        let name = entry.file_name().to_string_lossy().to_uppercase();
        if entry.file_type()?.is_dir() {
            found.extend(if depth > 1 { notice_files(&entry.path(), depth - 1)? } else { Vec::new() });
        } else if ["LICENSE", "LICENCE", "COPYING", "NOTICE"].iter().any(|start| name.starts_with(start)) {
            found.push(entry.path());
        }
    }
    Ok(found)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_licence_is_allowed_if_some_choice_asks_for_notices_only() {
        assert!(["MIT", "MIT/Apache-2.0", "GPL-2.0 OR MIT", "Apache-2.0 AND ISC"].into_iter().all(is_allowed));
        assert!(!["", "GPL-3.0-only", "MIT AND MPL-2.0", "see the file"].into_iter().any(is_allowed));
    }

    #[test]
    fn every_dependency_has_an_allowed_licence() {
        Dependencies::find().unwrap().check().unwrap();
    }
}
