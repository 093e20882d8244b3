//! The client session in which one case runs.

use std::io::{self, BufRead, BufReader, PipeWriter, Write};
use std::rc::Rc;
use std::sync::mpsc::{self, Receiver};
use std::thread;

use anyhow::{Result, bail};

use super::case::Statement;
use crate::oracle::Snapshot;
use crate::process::Process;
use crate::{PATIENCE, Server};

/// What the client is made to print after each statement.
const DONE: &str = "424242424242";

/// A statement that has run.
pub(super) struct Step<'a> {
    pub(super) statement: &'a Statement,
    pub(super) before: Rc<Snapshot>,
    pub(super) after: Rc<Snapshot>,
    /// Set after the statement.
    pub(super) mark: String,
}

/// The server's own command-line client, so that a case means what it means when piped into that by hand.
pub(super) struct Session<'s> {
    server: &'s Server,
    input: PipeWriter,
    output: Receiver<String>,
    /// Those that appeared while this session's statements ran.
    databases: Vec<String>,
    tables: Rc<Snapshot>,
    _client: Process,
}

impl<'s> Session<'s> {
    pub(super) fn open(server: &'s Server) -> Result<Self> {
        let ((stdin, input), (printed, stdout)) = (io::pipe()?, io::pipe()?);
        let mut client = server.client();
        client.args(["--unbuffered", "--skip-column-names"]).stdin(stdin).stdout(stdout.try_clone()?).stderr(stdout);
        let client = Process::spawn(&mut client)?;
        let (sender, output) = mpsc::channel();
        thread::spawn(move || {
            let mut lines = BufReader::new(printed).split(b'\n').map_while(Result::ok);
            lines.try_for_each(|line| sender.send(String::from_utf8_lossy(&line).into_owned()))
        });
        Ok(Self { server, input, output, databases: Vec::new(), tables: Rc::default(), _client: client })
    }

    pub(super) fn run<'a>(&mut self, statements: &'a [Statement]) -> Result<Vec<Step<'a>>> {
        let mut foreign = self.server.column("SHOW DATABASES");
        foreign.retain(|name| !self.databases.contains(name));
        let mut steps = Vec::new();
        for statement in statements {
            self.execute(statement)?;
            self.databases = self.server.column("SHOW DATABASES");
            self.databases.retain(|name| !foreign.contains(name));
            let after = Rc::new(Snapshot::take(self.server, &self.databases));
            let before = std::mem::replace(&mut self.tables, Rc::clone(&after));
            steps.push(Step { statement, before, after, mark: self.server.set_mark() });
        }
        Ok(steps)
    }

    fn execute(&mut self, statement: &Statement) -> Result<()> {
        // If the client has quit, what it printed says why.
        let _ = self.input.write_all(&statement.0).and_then(|()| writeln!(self.input, "SELECT {DONE};"));
        let mut printed = Vec::new();
        while let Ok(line) = self.output.recv_timeout(PATIENCE) {
            if line == DONE {
                return Ok(());
            }
            printed.push(line);
        }
        bail!("the case itself did not run: `{statement}`\n{}", printed.join("\n"))
    }
}
