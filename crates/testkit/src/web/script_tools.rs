//! ESLint and TypeScript's checker, from npm into the cache.

use std::env;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};

use crate::cache;
use crate::process::run;
use crate::programs::from_conda;

const PACKAGES: [&str; 3] = ["eslint@10.17.0", "@eslint/js@10.0.1", "typescript@7.1.2"];
/// The oldest release that those run on.
const OLDEST_NODE: [u32; 2] = [20, 19];

/// The programs that judge JavaScript.
#[derive(Debug)]
pub struct ScriptTools {
    modules: PathBuf,
    /// A `PATH` with a Node.js that fits.
    path: OsString,
}

impl ScriptTools {
    /// Installs them with the Node.js on `PATH`, or else with conda-forge's.
    ///
    /// # Errors
    /// If they are not to be had. The error says what to install.
    pub fn obtain() -> Result<Self> {
        Self::install().context(
            "no ESLint or TypeScript is to be had: put Node.js 20.19 or later and npm on PATH, or install micromamba",
        )
    }

    fn install() -> Result<Self> {
        let path = path_with_node()?;
        let entry = cache::entry(&PACKAGES.join("+").replace('/', "-"), |entry| {
            eprintln!("installing ESLint and TypeScript into {}", entry.display());
            let mut npm = Command::new("npm");
            npm.args(["install", "--ignore-scripts", "--no-audit", "--no-fund", "--no-package-lock", "--prefix"]);
            run(npm.arg(entry).args(PACKAGES).env("PATH", &path)).map(drop)
        })?;
        Ok(Self { modules: entry.join("node_modules"), path })
    }

    /// A command that runs `eslint` or `tsc` in `folder`, which has their settings.
    pub fn command(&self, name: &str, folder: &Path) -> Command {
        let mut command = Command::new(self.modules.join(".bin").join(name));
        command.current_dir(folder).env("PATH", &self.path).env("NODE_PATH", &self.modules);
        command
    }
}

fn path_with_node() -> Result<OsString> {
    let path = env::var_os("PATH").unwrap_or_default();
    let version = run(Command::new("node").arg("--version")).unwrap_or_default();
    let numbers = version.trim_start_matches('v').split('.').map_while(|number| number.parse::<u32>().ok());
    if numbers.ge(OLDEST_NODE) && run(Command::new("npm").arg("--version")).is_ok() {
        return Ok(path);
    }
    let prefix = cache::entry("node", |prefix| from_conda(prefix, &["nodejs=22"]))?;
    Ok(env::join_paths([prefix.join("bin")].into_iter().chain(env::split_paths(&path)))?)
}
