//! `--daemon`: the same command again, in the background.
//!
//! The program is started afresh rather than forked, so the new process inherits no state but its arguments, its
//! environment and its working directory.

use std::fs::{self, File};
use std::os::unix::fs::OpenOptionsExt;
use std::os::unix::process::CommandExt;
use std::path::{self, PathBuf};
use std::process::{Command, Stdio};
use std::{env, io};

use crate::names;

const LOG_DIRECTORY: &str = "logs";

/// Tells the new process that its `--daemon` is done. The underscore keeps it from under any `env_config_prefix`.
const DETACHED: &str = "_ROWTIDE_DETACHED";

/// A process that now runs in the background.
pub(crate) struct Started {
    pub(crate) pid: u32,
    pub(crate) log: PathBuf,
}

#[derive(Debug, thiserror::Error)]
pub(crate) enum Error {
    #[error("cannot append to {LOG_DIRECTORY}/{log}: {0}; start --daemon in a directory that may be written to", log = log_name())]
    Log(io::Error),
    #[error("cannot start the background process: {0}")]
    Spawn(io::Error),
}

/// Whether this process is the one in the background.
pub(crate) fn is_detached() -> bool {
    env::var_os(DETACHED).is_some()
}

/// Starts this command again, with no terminal, and with both outputs appended to the log file.
pub(crate) fn start() -> Result<Started, Error> {
    let (log, file) = open_log().map_err(Error::Log)?;
    Ok(Started { pid: spawn(file).map_err(Error::Spawn)?, log })
}

fn log_name() -> &'static str {
    if names::is_maxwell() { "MaxwellDaemon.out" } else { "RowtideDaemon.out" }
}

fn open_log() -> io::Result<(PathBuf, File)> {
    fs::create_dir_all(LOG_DIRECTORY)?;
    let path = path::absolute(LOG_DIRECTORY)?.join(log_name());
    // Private, since the stdout producer writes rows to it.
    let file = File::options().append(true).create(true).mode(0o600).open(&path)?;
    Ok((path, file))
}

fn spawn(log: File) -> io::Result<u32> {
    let mut command = Command::new(env::current_exe()?);
    let mut words = env::args_os();
    command.arg0(words.next().unwrap_or_default());
    command.args(words).env(DETACHED, "1").stdin(Stdio::null()).stdout(log.try_clone()?).stderr(log);
    #[expect(unsafe_code, reason = "only before exec can the child leave the session before the terminal may close")]
    // SAFETY: the closure makes one system call that is async-signal-safe, and neither allocates nor locks.
    unsafe {
        command.pre_exec(|| Ok(rustix::process::setsid().map(drop)?));
    }
    Ok(command.spawn()?.id())
}
