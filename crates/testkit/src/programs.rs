//! Finding a server's programs, and installing them into the cache when the machine has none that fit.

use std::env;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::OnceLock;

use anyhow::{Context, Result, anyhow};

use crate::process::run;
use crate::{Kind, cache};

/// An installation of one kind of server.
#[derive(Debug)]
pub struct Programs {
    kind: Kind,
    /// The folder that holds `bin` and, perhaps, `sbin`.
    prefix: PathBuf,
    version: String,
}

impl Programs {
    /// The programs of `kind`: from `PATH` if the version fits, else from the cache, where they are installed first.
    ///
    /// # Errors
    /// If there are none to be had. The error says what to install.
    pub fn obtain(kind: Kind) -> Result<&'static Self> {
        static OBTAINED: [OnceLock<Result<Programs>>; Kind::ALL.len()] = [const { OnceLock::new() }; _];
        let obtained =
            OBTAINED[kind as usize].get_or_init(|| Self::present(kind).map_or_else(|| Self::install(kind), Ok));
        obtained.as_ref().map_err(|error| anyhow!("{error:#}"))
    }

    /// The programs of `kind`, if they need not be installed.
    pub fn present(kind: Kind) -> Option<Self> {
        let prefixes = search_path().into_iter().filter_map(|folder| {
            let daemon = folder.join(daemon_name(kind)).canonicalize().ok()?;
            Some(daemon.parent()?.parent()?.to_owned())
        });
        let cached = cache::existing(kind.name()).map(|entry| prefix_in(kind, &entry));
        prefixes.chain(cached).find_map(|prefix| Self::at(kind, prefix).ok())
    }

    fn install(kind: Kind) -> Result<Self> {
        let entry = cache::entry(kind.name(), |entry| {
            eprintln!("installing {kind} into {}", entry.display());
            match kind {
                Kind::MySql57 => from_conda(entry, &["mysql=5.7.20"]),
                Kind::MySql80 => from_conda(entry, &["mysql-server=8.0.33", "mysql-client=8.0.33"]),
                Kind::MySql84 => from_conda(entry, &["mysql-server=8.4.2", "mysql-client=8.4.2"]),
                Kind::MySql96 => from_conda(entry, &["mysql-server=9.6.0", "mysql-client=9.6.0"]),
                Kind::MariaDb => from_debian(
                    entry,
                    &["mariadb-server", "mariadb-server-core", "mariadb-client", "mariadb-client-core"],
                ),
            }
        });
        let remedy = match kind {
            Kind::MariaDb => "install MariaDB 10.11 or later, so that `mariadbd` is on PATH",
            _ => "install micromamba, which fetches it from conda-forge, or put that version's `mysqld` on PATH",
        };
        let programs = entry.and_then(|entry| Self::at(kind, prefix_in(kind, &entry)));
        programs.with_context(|| format!("no {kind} server is to be had: {remedy}"))
    }

    fn at(kind: Kind, prefix: PathBuf) -> Result<Self> {
        let mut programs = Self { kind, prefix, version: String::new() };
        let banner = run(programs.daemon().args(["--no-defaults", "--version"]))?;
        let version = banner.split_whitespace().skip_while(|word| *word != "Ver").nth(1);
        let version = version.filter(|_| Kind::from_banner(&banner) == Some(kind));
        programs.version = version.with_context(|| format!("another version was found: {banner}"))?.to_owned();
        Ok(programs)
    }

    /// The server's exact version.
    pub fn version(&self) -> &str {
        &self.version
    }

    pub(crate) fn kind(&self) -> Kind {
        self.kind
    }

    pub(crate) fn prefix(&self) -> &Path {
        &self.prefix
    }

    pub(crate) fn daemon(&self) -> Command {
        self.command(daemon_name(self.kind))
    }

    /// A command that runs the installation's program `name`, such as `mysqlbinlog`, or else the one on `PATH`.
    pub fn command(&self, name: &str) -> Command {
        let places = ["bin", "sbin", "scripts"].map(|folder| self.prefix.join(folder).join(name));
        let mut command = Command::new(places.into_iter().find(|path| path.exists()).unwrap_or_else(|| name.into()));
        let libraries = self.prefix.join(UNPACKED_LIBRARIES);
        if libraries.exists() {
            command.env("LD_LIBRARY_PATH", libraries);
        }
        command
    }
}

/// Under the prefix of unpacked Debian packages: links to the shared libraries that the system lacks.
pub(crate) const UNPACKED_LIBRARIES: &str = "unpacked-libraries";

fn daemon_name(kind: Kind) -> &'static str {
    if kind == Kind::MariaDb { "mariadbd" } else { "mysqld" }
}

fn prefix_in(kind: Kind, entry: &Path) -> PathBuf {
    if kind == Kind::MariaDb { entry.join("usr") } else { entry.to_owned() }
}

/// `PATH`, and the folder in which distributions keep servers, which only root has on it.
pub(crate) fn search_path() -> Vec<PathBuf> {
    env::split_paths(&env::var_os("PATH").unwrap_or_default()).chain(["/usr/sbin".into()]).collect()
}

pub(crate) fn from_conda(prefix: &Path, packages: &[&str]) -> Result<()> {
    let mut micromamba = Command::new("micromamba");
    micromamba
        .args(["create", "--yes", "--quiet", "--override-channels", "--channel", "conda-forge", "--prefix"])
        .arg(prefix);
    run(micromamba.args(packages)).map(drop)
}

/// Unpacks `packages`, and whatever they need that the system lacks, under `root`. This takes no privileges, and unlike
/// an installation it starts no service.
pub(crate) fn from_debian(root: &Path, packages: &[&str]) -> Result<()> {
    let work = root.join("apt");
    for folder in ["lists/partial", "archives/partial"] {
        fs::create_dir_all(work.join(folder))?;
    }
    let apt = || {
        let mut apt = Command::new("apt-get");
        apt.args(["--quiet", "--yes", "-o", "Debug::NoLocking=1"]);
        apt.arg("-o").arg(format!("Dir::State::Lists={}/lists", work.display()));
        apt.arg("-o").arg(format!("Dir::Cache={}", work.display()));
        apt
    };
    run(apt().arg("update"))?;
    run(apt().args(["install", "--download-only", "--reinstall", "--no-install-recommends"]).args(packages))?;
    for archive in fs::read_dir(work.join("archives"))? {
        let archive = archive?.path();
        if archive.extension().is_some_and(|extension| extension == "deb") {
            run(Command::new("dpkg-deb").arg("--extract").arg(archive).arg(root))?;
        }
    }
    fs::remove_dir_all(work)?;

    let libraries = root.join("usr").join(UNPACKED_LIBRARIES);
    fs::create_dir_all(&libraries)?;
    for folder in ["lib", "usr/lib"].map(|lib| root.join(lib).join(format!("{}-linux-gnu", env::consts::ARCH))) {
        for library in fs::read_dir(folder).into_iter().flatten() {
            let library = library?;
            std::os::unix::fs::symlink(library.path(), libraries.join(library.file_name()))?;
        }
    }
    Ok(())
}
