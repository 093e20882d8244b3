//! Child processes that cannot outlive the test.

use std::fs;
use std::path::Path;
use std::process::{Child, Command, ExitStatus, Stdio};

use anyhow::{Context, Result, ensure};
use rustix::process::{Pid, Signal, kill_process, test_kill_process};

use crate::Folder;
use crate::wait::{wait_for, wait_until};
use crate::warden::Warden;

/// A running command, killed on drop.
#[derive(Debug)]
pub(crate) struct Process {
    child: Child,
    _warden: Warden,
}

impl Process {
    pub(crate) fn spawn(command: &mut Command) -> Result<Self> {
        let warden = Warden::over(command)?;
        let child = command.spawn().with_context(|| format!("cannot run {}", command.get_program().display()))?;
        Ok(Self { child, _warden: warden })
    }

    pub(crate) fn id(&self) -> u32 {
        self.child.id()
    }

    /// `None` while it runs.
    pub(crate) fn status(&mut self) -> Option<ExitStatus> {
        self.child.try_wait().expect("the status of a child")
    }

    /// Does nothing once it has ended, as its id may then be another's.
    pub(crate) fn signal(&mut self, signal: Signal) {
        if self.status().is_none() {
            kill_process(Pid::from_child(&self.child), signal).expect("a child takes signals");
        }
    }

    #[cfg_attr(not(target_os = "linux"), expect(unused_variables, reason = "only Linux limits another process"))]
    pub(crate) fn limit_file_size(&mut self, bytes: Option<u64>) {
        #[cfg(target_os = "linux")]
        if self.status().is_none() {
            use rustix::process::{Resource, Rlimit, getrlimit, prlimit};
            let limit = Rlimit { current: bytes, ..getrlimit(Resource::Fsize) };
            prlimit(Some(Pid::from_child(&self.child)), Resource::Fsize, limit).expect("a child takes limits");
        }
    }

    #[track_caller]
    pub(crate) fn wait(&mut self) -> ExitStatus {
        wait_for("a process to exit", || self.status())
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

/// A command that runs until it is stopped or dropped.
#[derive(Debug)]
pub struct Running {
    process: Process,
    folder: Folder,
}

impl Running {
    const OUTPUT: &str = "output";

    /// Starts `command`.
    #[track_caller]
    pub fn start(command: &mut Command) -> Self {
        let folder = Folder::create();
        let append = || fs::File::options().create(true).append(true).open(folder.join(Self::OUTPUT)).expect("a file");
        command.stdin(Stdio::null()).stdout(append()).stderr(append());
        Self { process: Process::spawn(command).expect("the command starts"), folder }
    }

    /// What it has written so far, to both outputs.
    pub fn output(&self) -> String {
        read_log(&self.folder.join(Self::OUTPUT))
    }

    /// The id of its process.
    pub fn id(&self) -> u32 {
        self.process.id()
    }

    /// Waits until `condition` holds, and fails at once if the command ends first.
    #[track_caller]
    pub fn wait_until(&mut self, what: &str, mut condition: impl FnMut() -> bool) {
        wait_until(what, || {
            assert!(self.process.status().is_none(), "waiting for {what}, it ended:\n{}", self.output());
            condition()
        });
    }

    /// Sends SIGTERM and waits until it has ended.
    #[track_caller]
    pub fn stop(mut self) -> ExitStatus {
        self.process.signal(Signal::TERM);
        self.process.wait()
    }
}

/// A daemon that a test has started, and that is no child of the test's. It is killed on drop or with this process.
#[derive(Debug)]
pub struct Detached {
    id: Pid,
    warden: Warden,
}

impl Detached {
    /// Takes charge of the process whose id is the first number in `announcement`.
    pub fn announced_in(announcement: &str) -> Self {
        let id = announcement.split([' ', ';']).find_map(|word| word.parse().ok()).expect("a pid");
        Self { id: Pid::from_raw(id).expect("a process id"), warden: Warden::over_id(id).expect("a shell") }
    }

    /// Sends SIGTERM and waits until it has ended.
    #[track_caller]
    pub fn stop(self) {
        kill_process(self.id, Signal::TERM).expect("the daemon runs");
        // In a container nobody may reap it, so it can stay on as a zombie.
        let is_zombie = || read_log(format!("/proc/{}/stat", self.id).as_ref()).contains(") Z ");
        wait_until("the daemon to end", || test_kill_process(self.id).is_err() || is_zombie());
        self.warden.dismiss();
    }
}

/// Runs `command` to its end and returns its standard output. The error of a failure quotes what it printed.
pub(crate) fn run(command: &mut Command) -> Result<String> {
    let _warden = Warden::over(command)?;
    let output = command.stdin(Stdio::null()).output();
    let output = output.with_context(|| format!("cannot run {}", command.get_program().display()))?;
    let (stdout, stderr) = (String::from_utf8_lossy(&output.stdout), String::from_utf8_lossy(&output.stderr));
    ensure!(output.status.success(), "{command:?} ended with {}:\n{stdout}{stderr}", output.status);
    Ok(stdout.into_owned())
}

/// The text of a log, which is empty until it exists.
pub(crate) fn read_log(path: &Path) -> String {
    String::from_utf8_lossy(&fs::read(path).unwrap_or_default()).into_owned()
}
