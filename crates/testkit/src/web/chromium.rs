//! Finding Chromium, or unpacking Debian's into the cache.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use anyhow::{Context, Result};

use crate::cache;
use crate::programs::{UNPACKED_LIBRARIES, from_debian};

/// The last five keep it from asking any other machine for anything.
const FLAGS: [&str; 11] = [
    "--headless",
    "--disable-gpu",
    "--disable-dev-shm-usage",
    "--no-first-run",
    "--remote-debugging-pipe",
    "--no-proxy-server",
    "--disable-quic",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
];

/// An installation of Chromium.
#[derive(Debug)]
pub struct Chromium {
    /// `None` for the one on `PATH`.
    unpacked: Option<PathBuf>,
}

impl Chromium {
    /// From `PATH`, or else from Debian's package, which is unpacked into the cache.
    ///
    /// # Errors
    /// If it is not to be had. The error says what to install.
    pub fn obtain() -> Result<Self> {
        if Command::new("chromium").arg("--version").output().is_ok_and(|output| output.status.success()) {
            return Ok(Self { unpacked: None });
        }
        let root = cache::entry("chromium", |root| {
            eprintln!("installing Chromium into {}", root.display());
            from_debian(root, &["chromium", "chromium-common", "fonts-inter"])?;
            // Without a font it lays out no text, and a machine without a browser may have none.
            let fonts = format!(
                "<fontconfig><dir>{0}/usr/share/fonts</dir><cachedir>{0}/font-cache</cachedir></fontconfig>",
                root.display()
            );
            Ok(fs::write(root.join("fonts.conf"), fonts)?)
        });
        let root =
            root.context("no Chromium is to be had: put `chromium` on PATH, or use a system with Debian's packages")?;
        Ok(Self { unpacked: Some(root) })
    }

    /// It keeps all its files in `home`, takes DevTools' messages on standard input, and answers on standard output.
    pub(super) fn command(&self, home: &Path) -> Command {
        let mut command = Command::new("sh");
        // Chromium expects those two as descriptors 3 and 4.
        command.args(["-c", r#"exec "$@" 3<&0 4>&1 </dev/null >&2"#, "sh"]);
        match &self.unpacked {
            None => command.arg("chromium"),
            Some(root) => {
                let audio = root.join(format!("usr/lib/{}-linux-gnu/pulseaudio", env::consts::ARCH));
                let libraries = env::join_paths([root.join("usr").join(UNPACKED_LIBRARIES), audio]);
                command.env("LD_LIBRARY_PATH", libraries.expect("the cache's path has no colon"));
                command.env("FONTCONFIG_FILE", root.join("fonts.conf")).arg(root.join("usr/lib/chromium/chromium"))
            }
        };
        command.args(FLAGS).arg(format!("--user-data-dir={}", home.join("profile").display()));
        // It does not start as root otherwise.
        command.args(rustix::process::geteuid().is_root().then_some("--no-sandbox"));
        command.env("HOME", home).env("TMPDIR", home);
        command
    }
}
