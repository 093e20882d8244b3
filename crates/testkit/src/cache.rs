//! The folder that keeps installed servers and empty data directories between runs.

use std::env;
use std::fs::{self, File};
use std::path::{self, Path, PathBuf};

use anyhow::{Context, Result};

/// `$ROWTIDE_CACHE`, or else `~/.cache/rowtide`.
fn root() -> Result<PathBuf> {
    let chosen = env::var_os("ROWTIDE_CACHE").map(PathBuf::from);
    let root = chosen.or_else(|| Some(env::home_dir()?.join(".cache/rowtide")));
    Ok(path::absolute(root.context("there is no home folder: set ROWTIDE_CACHE")?)?)
}

/// The cache's entry `name`, if it is complete.
pub(crate) fn existing(name: &str) -> Option<PathBuf> {
    let root = root().ok()?;
    root.join(format!("{name}.done")).exists().then(|| root.join(name)).filter(|entry| entry.exists())
}

/// The cache's entry `name`, which `make` creates the first time. Other threads and processes wait for that.
///
/// An entry counts only once its marker is written, so what an interrupted `make` leaves is thrown away.
pub(crate) fn entry(name: &str, make: impl FnOnce(&Path) -> Result<()>) -> Result<PathBuf> {
    let root = root()?;
    fs::create_dir_all(&root).with_context(|| format!("cannot create {}: set ROWTIDE_CACHE", root.display()))?;
    let lock = File::create(root.join(format!("{name}.lock")))?;
    lock.lock()?;
    let (entry, marker) = (root.join(name), root.join(format!("{name}.done")));
    if existing(name).is_none() {
        if marker.exists() {
            fs::remove_file(&marker)?;
        }
        if entry.exists() {
            fs::remove_dir_all(&entry)?;
        }
        make(&entry)?;
        File::create(marker)?;
    }
    Ok(entry)
}
