//! `kcat`, the plainest client of librdkafka.

use std::process::Command;

use anyhow::{Context, Result};

use crate::cache;
use crate::programs::{UNPACKED_LIBRARIES, from_debian};

/// From `PATH`, or else from Debian's package, which is unpacked into the cache.
///
/// # Errors
/// If it is not to be had. The error says what to install.
pub fn kcat() -> Result<Command> {
    if Command::new("kcat").arg("-V").output().is_ok() {
        return Ok(Command::new("kcat"));
    }
    let root = cache::entry("kcat", |root| from_debian(root, &["kcat"]));
    let prefix =
        root.context("no kcat is to be had: put it on PATH, or use a system with Debian's packages")?.join("usr");
    let mut kcat = Command::new(prefix.join("bin/kcat"));
    kcat.env("LD_LIBRARY_PATH", prefix.join(UNPACKED_LIBRARIES));
    Ok(kcat)
}
