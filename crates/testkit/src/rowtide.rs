//! The `rowtide` binary, driven only through its command line, its signals and its output.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus, Stdio};
use std::thread;
use std::time::Duration;

use anyhow::{Result, anyhow};
use rustix::process::Signal;

use crate::output::{FileOutput, Output};
use crate::process::{Process, read_log};
use crate::wait::{PATIENCE, poll};
use crate::{Folder, PASSWORD, Server, USER};

const OUTPUT_FILE: &str = "messages.jsonl";

/// An instance that follows a server into a file or a broker. It can be started again after it has stopped, with other options too.
///
/// It runs in a folder of its own, and is killed on drop. Its log is printed if the test fails.
pub struct Rowtide<'s> {
    program: PathBuf,
    server: &'s Server,
    /// What comes before the flags.
    words: Vec<String>,
    options: BTreeMap<String, String>,
    environment: Vec<(String, String)>,
    process: Option<Process>,
    /// Where the latest launch begins in the log.
    log_start: usize,
    lines: Vec<String>,
    output: Box<dyn Output>,
    folder: Folder,
}

impl<'s> Rowtide<'s> {
    /// Prepares `program` to log in to `server` as [`USER`].
    pub fn new(program: impl Into<PathBuf>, server: &'s Server) -> Self {
        let folder = Folder::create();
        let rowtide = Self {
            program: program.into(),
            server,
            words: Vec::new(),
            options: BTreeMap::new(),
            environment: Vec::new(),
            process: None,
            log_start: 0,
            lines: Vec::new(),
            output: Box::new(FileOutput::new(folder.join(OUTPUT_FILE))),
            folder,
        };
        let output = rowtide.output_file();
        let rowtide = rowtide.with("host", "127.0.0.1").with("port", server.port());
        rowtide
            .with("user", USER)
            .with("password", PASSWORD)
            .with("producer", "file")
            .with("output_file", output.display())
    }

    /// Adds the flag `--name=value`.
    #[must_use]
    pub fn with(mut self, name: &str, value: impl Display) -> Self {
        self.set(name, value);
        self
    }

    /// Keeps the state in a directory of its own, which lets any number of instances share a server.
    #[must_use]
    pub fn with_state_dir(self) -> Self {
        let (directory, id) = (self.folder.join("state"), uuid::Uuid::new_v4().as_fields().0.max(1 << 16) >> 1);
        self.with("state_dir", directory.display()).with("replica_server_id", id)
    }

    /// Makes it deliver to the first of `topics`, and takes its [`lines`](Self::lines) from all of them.
    ///
    /// The topics must exist, and one of them must get the messages of `probe.marks`. Lines of different partitions
    /// come in no fixed order.
    #[cfg(feature = "kafka")]
    #[must_use]
    #[track_caller]
    pub fn with_kafka(mut self, kafka: &crate::Kafka, topics: &[&str]) -> Self {
        self.output = Box::new(kafka.reader(topics));
        self.unset("output_file").set("producer", "kafka").set("kafka.bootstrap.servers", kafka.address());
        self.with("kafka_topic", topics.first().expect("a topic"))
    }

    /// Makes it deliver to `topic`, and takes its [`lines`](Self::lines) from there, those of different queues in no
    /// fixed order.
    #[must_use]
    pub fn with_rocketmq(mut self, rocket: &crate::RocketMq, topic: &str) -> Self {
        self.output = Box::new(rocket.reader(topic));
        self.unset("output_file").set("producer", "rocketmq").set("rocketmq_namesrv_addr", rocket.address());
        self.with("rocketmq_topic", topic)
    }

    /// Makes it deliver through `producer`, and takes its [`lines`](Self::lines) from `inbox`. The caller says where the
    /// broker is.
    #[cfg(feature = "brokers")]
    #[must_use]
    pub fn with_inbox(mut self, producer: &str, inbox: &crate::Inbox) -> Self {
        self.output = Box::new(inbox.clone());
        self.unset("output_file").set("producer", producer);
        self
    }

    /// Adds a variable to its environment.
    #[must_use]
    pub fn with_env(mut self, name: &str, value: &str) -> Self {
        self.environment.push((name.into(), value.into()));
        self
    }

    /// Makes it run a subcommand, which `words` give with its arguments.
    #[must_use]
    pub fn with_words(mut self, words: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.set_words(words);
        self
    }

    /// Sets the subcommand and its arguments for the next launch. Without any, it follows the server.
    pub fn set_words(&mut self, words: impl IntoIterator<Item = impl Into<String>>) -> &mut Self {
        self.words = words.into_iter().map(Into::into).collect();
        self
    }

    /// Sets a flag for the next launch.
    pub fn set(&mut self, name: &str, value: impl Display) -> &mut Self {
        self.options.insert(name.into(), value.to_string());
        self
    }

    /// Removes a flag for the next launch.
    pub fn unset(&mut self, name: &str) -> &mut Self {
        self.options.remove(name);
        self
    }

    /// Has [`catch_up`](Self::catch_up) set its marks on `server`, as after a failover. No flag changes.
    pub fn set_server(&mut self, server: &'s Server) -> &mut Self {
        self.server = server;
        self
    }

    /// Waits until its [`log`](Self::log) has `words`.
    #[track_caller]
    pub fn wait_until_logged(&mut self, words: &str) -> &mut Self {
        self.wait_until(words, |this| this.log().contains(words))
    }

    /// The flags of its next launch.
    pub fn flags(&self) -> impl Iterator<Item = String> {
        self.options.iter().map(|(name, value)| format!("--{name}={value}"))
    }

    /// Its working directory.
    pub fn folder(&self) -> &Path {
        self.folder.path()
    }

    /// The file that takes its messages, and its standard output too.
    pub fn output_file(&self) -> PathBuf {
        self.folder.join(OUTPUT_FILE)
    }

    /// What it has written to standard error since its latest launch.
    pub fn log(&self) -> String {
        read_log(&self.log_file()).split_off(self.log_start)
    }

    /// Launches it and waits until it has [caught up](Self::catch_up).
    #[must_use]
    #[track_caller]
    pub fn started(mut self) -> Self {
        self.start();
        self
    }

    /// Like [`started`](Self::started).
    #[track_caller]
    pub fn start(&mut self) -> &mut Self {
        self.launch().wait_until_following().catch_up()
    }

    /// Launches it and waits for nothing.
    #[track_caller]
    pub fn launch(&mut self) -> &mut Self {
        self.launch_with_stdout(append_to(&self.output_file()))
    }

    /// Like [`launch`](Self::launch), with standard output going elsewhere.
    #[track_caller]
    pub fn launch_with_stdout(&mut self, stdout: impl Into<Stdio>) -> &mut Self {
        self.launch_command(Command::new(&self.program), stdout)
    }

    #[track_caller]
    pub(crate) fn launch_command(&mut self, mut command: Command, stdout: impl Into<Stdio>) -> &mut Self {
        assert!(!self.is_running(), "rowtide is running already");
        self.log_start = read_log(&self.log_file()).len();
        self.prepare(&mut command, &self.words).stdout(stdout).stderr(self.open_log());
        self.process = Some(Process::spawn(&mut command).expect("rowtide launches"));
        self
    }

    /// The command that has `words` before this instance's flags, in its folder. It may run beside the instance.
    pub fn command_line(&self, words: &[impl AsRef<str>]) -> Command {
        let mut command = Command::new(&self.program);
        self.prepare(&mut command, words);
        command
    }

    fn prepare<'c>(&self, command: &'c mut Command, words: &[impl AsRef<str>]) -> &'c mut Command {
        command.args(words.iter().map(AsRef::as_ref)).args(self.flags());
        command.envs(self.environment.iter().cloned()).current_dir(self.folder()).stdin(Stdio::null())
    }

    /// Waits until it has settled where to start, so that whatever is committed from now on is delivered.
    #[track_caller]
    pub fn wait_until_following(&mut self) -> &mut Self {
        self.try_wait_until_following().expect("rowtide follows");
        self
    }

    /// Waits until everything committed so far has been delivered, by setting a mark and looking for it.
    #[track_caller]
    pub fn catch_up(&mut self) -> &mut Self {
        self.try_catch_up().expect("rowtide catches up");
        self
    }

    /// Waits until [`lines`](Self::lines) has all that the destination has by now.
    pub fn settle(&mut self) -> &mut Self {
        self.output.settle();
        self
    }

    /// Waits until `condition` holds, and fails at once if rowtide exits first.
    #[track_caller]
    pub fn wait_until(&mut self, what: &str, condition: impl FnMut(&mut Self) -> bool) -> &mut Self {
        self.try_wait_until(what, condition).expect("the wait ends well");
        self
    }

    pub(crate) fn try_wait_until_following(&mut self) -> Result<()> {
        self.try_wait_until("the stream to start", |this| this.log().contains("following"))
    }

    pub(crate) fn try_catch_up(&mut self) -> Result<()> {
        let (mut searched, mark) = (self.lines().len(), self.server.set_mark());
        self.try_wait_until("the stream to catch up", |this| {
            let fresh = &this.lines()[searched..];
            searched += fresh.len();
            fresh.iter().rev().any(|line| line.contains(&mark))
        })?;
        self.output.settle();
        Ok(())
    }

    pub(crate) fn try_wait_until(&mut self, what: &str, mut condition: impl FnMut(&mut Self) -> bool) -> Result<()> {
        let outcome = poll(|| {
            let status = self.process().status();
            if condition(self) { Some(Ok(())) } else { status.map(Err) }
        });
        match outcome {
            Some(Ok(())) => Ok(()),
            Some(Err(status)) => Err(anyhow!("waiting for {what}, rowtide ended with {status}:\n{}", self.log())),
            None => Err(anyhow!("waited {PATIENCE:?} for {what}:\n{}", self.log())),
        }
    }

    /// Every whole message delivered so far, over all launches.
    pub fn lines(&mut self) -> &[String] {
        self.output.read_into(&mut self.lines);
        &self.lines
    }

    /// The messages about `database`, parsed.
    #[track_caller]
    pub fn messages(&mut self, database: &str) -> Vec<serde_json::Value> {
        let parse = |line: &String| {
            serde_json::from_str::<serde_json::Value>(line).unwrap_or_else(|_| panic!("not JSON: {line}"))
        };
        self.lines().iter().map(parse).filter(|message| message["database"] == database).collect()
    }

    /// The `data` of each message about `database`, as one JSON array.
    #[track_caller]
    pub fn rows(&mut self, database: &str) -> serde_json::Value {
        self.messages(database).iter_mut().map(|message| message["data"].take()).collect()
    }

    /// Whether it has been launched and has not ended.
    pub fn is_running(&mut self) -> bool {
        self.process.as_mut().is_some_and(|process| process.status().is_none())
    }

    /// Sends it a signal, such as `HUP`, or `STOP` and `CONT` to hold it still.
    pub fn signal(&mut self, signal: Signal) -> &mut Self {
        self.process().signal(signal);
        self
    }

    /// Waits until it ends.
    #[track_caller]
    pub fn wait_for_exit(&mut self) -> ExitStatus {
        self.process().wait()
    }

    /// Sends SIGTERM, and requires it to end with status 0.
    #[track_caller]
    pub fn stop(&mut self) -> &mut Self {
        let status = self.signal(Signal::TERM).wait_for_exit();
        assert!(status.success(), "on SIGTERM rowtide ended with {status}");
        self
    }

    /// Ends it as `kill -9` does.
    pub fn kill(&mut self) -> &mut Self {
        self.signal(Signal::KILL).wait_for_exit();
        self
    }

    /// Requires it to end by itself with an error: one that has each of `words` in any case, no panic and no password.
    #[track_caller]
    pub fn assert_fails_naming(&mut self, words: &[&str]) {
        let status = self.wait_for_exit();
        let said = self.log();
        assert!(!matches!(status.code(), None | Some(0 | 101)) && !said.contains("panicked"), "it ended with {status}");
        for word in words {
            assert!(said.to_lowercase().contains(&word.to_lowercase()), "the error does not name `{word}`");
        }
        let given = self.options.iter().filter(|(name, _)| name.ends_with("password")).map(|(_, value)| value.as_str());
        for secret in given.chain([PASSWORD]) {
            assert!(!said.contains(secret), "the log gives a password away");
        }
    }

    /// The id of its latest process.
    pub fn id(&mut self) -> u32 {
        self.process().id()
    }

    /// The most memory that the running process has had resident, in bytes. Linux only.
    pub fn peak_memory(&mut self) -> u64 {
        peak_memory(self.id()).expect("rowtide runs")
    }

    /// The processor time that the running process has used, to a hundredth of a second. Linux only.
    pub fn cpu_time(&mut self) -> Duration {
        cpu_time(self.id()).expect("rowtide runs")
    }

    /// Makes its writes fail beyond this size of a file, as on a full disk, or lifts that. Does nothing but on Linux.
    pub fn limit_file_size(&mut self, bytes: Option<u64>) {
        self.process().limit_file_size(bytes);
    }

    fn process(&mut self) -> &mut Process {
        self.process.as_mut().expect("rowtide has been launched")
    }

    pub(crate) fn open_log(&self) -> File {
        append_to(&self.log_file())
    }

    fn log_file(&self) -> PathBuf {
        self.folder.join("rowtide.log")
    }
}

impl Drop for Rowtide<'_> {
    fn drop(&mut self) {
        if thread::panicking() {
            eprintln!("rowtide's log, following {}:\n{}", self.server.kind(), read_log(&self.log_file()));
        }
    }
}

/// The most memory that the process `id` has had resident, in bytes, unless it has ended. Linux only.
pub fn peak_memory(id: u32) -> Option<u64> {
    let status = fs::read_to_string(format!("/proc/{id}/status")).ok()?;
    let kibibytes = status.split_whitespace().skip_while(|word| *word != "VmHWM:").nth(1)?;
    Some(kibibytes.parse::<u64>().ok()? * 1024)
}

/// The processor time that the process `id` has used, to a hundredth of a second, unless it has ended. Linux only.
pub fn cpu_time(id: u32) -> Option<Duration> {
    let stat = fs::read_to_string(format!("/proc/{id}/stat")).ok()?;
    // The user's and the system's share are the 12th and 13th fields behind the name, which may have spaces.
    let fields = stat.rsplit_once(')')?.1.split_whitespace();
    Some(Duration::from_millis(10 * fields.skip(11).take(2).flat_map(str::parse::<u64>).sum::<u64>()))
}

fn append_to(path: &Path) -> File {
    File::options().create(true).append(true).open(path).expect("the folder is writable")
}
