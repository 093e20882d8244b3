//! Cleaning up after a test process, however it ends.
//!
//! Destructors run neither for statics nor after a kill, and Linux's parent-death signal fires when the spawning
//! *thread* ends. So each clean-up is left with a warden: a shell that blocks reading a pipe whose other end only this
//! process holds. The kernel closes that end when the process goes, and a destructor closes it sooner. A warden leads
//! its own process group, out of reach of Ctrl-C and of a kill of the test's group.

use std::ffi::OsStr;
use std::io;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

#[derive(Debug)]
pub(crate) struct Warden(Child);

impl Warden {
    /// Makes `command` start in a process group that is killed when the warden is dropped or this process ends.
    pub(crate) fn over(command: &mut Command) -> io::Result<Self> {
        let warden = Self::spawn("kill -KILL 0", OsStr::new(""))?;
        command.process_group(warden.0.id().cast_signed());
        Ok(warden)
    }

    /// Kills the process `id` when the warden is dropped or this process ends.
    pub(crate) fn over_id(id: i32) -> io::Result<Self> {
        Self::spawn(r#"kill -KILL "$1""#, id.to_string().as_ref())
    }

    /// Lets the warden go with its duty undone.
    pub(crate) fn dismiss(mut self) {
        let _ = self.0.kill();
    }

    fn spawn(duty: &str, argument: &OsStr) -> io::Result<Self> {
        // A group that is orphaned with a frozen member is sent SIGHUP.
        let script = format!("trap '' HUP INT TERM; read -r _; {duty}");
        let mut shell = Command::new("sh");
        shell.args(["-c", &script, "rowtide-warden"]).arg(argument).process_group(0);
        shell.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn().map(Self)
    }
}

impl Drop for Warden {
    fn drop(&mut self) {
        // Waiting closes the pipe first.
        let _ = self.0.wait();
    }
}

/// A temporary folder that is removed on drop, or when this process ends in any way.
#[derive(Debug)]
pub struct Folder {
    path: PathBuf,
    _warden: Warden,
}

impl Folder {
    /// Creates an empty folder.
    pub fn create() -> Self {
        let path = tempfile::Builder::new().prefix("rowtide-").tempdir().expect("a temporary folder").keep();
        // The first attempt can race with a server that another warden has yet to kill.
        let duty = r#"rm -rf -- "$1" || { sleep 2; rm -rf -- "$1"; }"#;
        Self { _warden: Warden::spawn(duty, path.as_os_str()).expect("a shell"), path }
    }

    /// Where it is.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// The path of `name` inside it.
    pub fn join(&self, name: impl AsRef<Path>) -> PathBuf {
        self.path.join(name)
    }
}
