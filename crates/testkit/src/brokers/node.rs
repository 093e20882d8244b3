//! One broker's process.

use std::fs::File;
use std::process::{Command, Stdio};

use parking_lot::Mutex;

use crate::daemon::Daemon;
use crate::process::{Process, read_log};
use crate::wait::poll;
use crate::{Folder, Port};

const LOG_FILE: &str = "server.log";

/// A server of Redis, NATS or RabbitMQ. It and its files go on drop or with this process.
pub struct BrokerNode {
    daemon: Daemon,
    command: Mutex<Command>,
    /// What its log says once it serves clients.
    greeting: &'static str,
    port: Port,
    pub(super) folder: Folder,
}

impl BrokerNode {
    /// Runs `command` in `folder`.
    #[track_caller]
    pub(super) fn start(command: Command, greeting: &'static str, port: Port, folder: Folder) -> Self {
        let node = Self { daemon: Daemon::default(), command: Mutex::new(command), greeting, port, folder };
        node.restart();
        node
    }

    /// Its port on 127.0.0.1.
    pub fn port(&self) -> u16 {
        self.port.number()
    }

    /// Where it listens, as `host:port`.
    pub fn address(&self) -> String {
        format!("127.0.0.1:{}", self.port())
    }

    /// Ends it as a crash would.
    pub fn kill(&self) {
        self.daemon.kill();
    }

    /// Starts it again on the same ports and data, after killing it if it still runs.
    #[track_caller]
    pub fn restart(&self) {
        self.kill();
        let (path, mut command) = (self.folder.join(LOG_FILE), self.command.lock());
        let log = File::create(&path).expect("the folder is writable");
        command.current_dir(self.folder.path()).stdin(Stdio::null());
        command.stdout(log.try_clone().expect("a file")).stderr(log);
        let mut process = Process::spawn(&mut command).expect("the broker launches");
        let is_up =
            poll(|| read_log(&path).contains(self.greeting).then_some(true).or(process.status().map(|_| false)));
        assert!(is_up == Some(true), "{} did not start:\n{}", command.get_program().display(), read_log(&path));
        self.daemon.adopt(process);
    }

    /// Suspends it: its connections stay open, and silent.
    pub fn freeze(&self) {
        self.daemon.freeze();
    }

    /// Undoes [`freeze`](Self::freeze).
    pub fn thaw(&self) {
        self.daemon.thaw();
    }
}
