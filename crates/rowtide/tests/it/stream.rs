//! A stream in this process, and a consumer that writes down what it is told.

use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Arc, LazyLock};
use std::thread::{self, JoinHandle};

use parking_lot::Mutex;
use rowtide::consumer::{Change, Changes, Commit, Consumer, Context, Failure, SchemaChange, Table};
use rowtide::{Config, Control, Error};
use rowtide_testkit::{Folder, Kind, PASSWORD, Server, USER, wait_until};

/// For tests that each keep to a database of their own.
pub(crate) static SHARED: LazyLock<Server> = LazyLock::new(|| Server::start(Kind::MariaDb));

/// A stream with its state. It can be run again once it has ended.
pub(crate) struct Stream {
    options: Vec<(String, String)>,
    pub(crate) control: Control,
    running: Option<JoinHandle<Result<(), Error>>>,
    pub(crate) folder: Folder,
}

impl Stream {
    pub(crate) fn new(server: &Server) -> Self {
        static REPLICAS: AtomicU32 = AtomicU32::new(100);
        let (folder, replica) = (Folder::create(), REPLICAS.fetch_add(1, Ordering::Relaxed));
        let state = folder.join("state");
        let stream = Self { options: Vec::new(), control: Control::default(), running: None, folder };
        let stream = stream.with("host", "127.0.0.1").with("port", server.port());
        let stream = stream.with("user", USER).with("password", PASSWORD);
        stream.with("state_dir", state.display()).with("replica_server_id", replica)
    }

    pub(crate) fn of_database(database: &str) -> Self {
        Self::of_database_on(&SHARED, database)
    }

    /// Follows only `database`, which it creates with a table `items (id, name)`.
    pub(crate) fn of_database_on(server: &Server, database: &str) -> Self {
        server.script(format!(
            "CREATE DATABASE {database}; CREATE TABLE {database}.items (id INT PRIMARY KEY, name TEXT)"
        ));
        // Other tests' changes must not fill the buffer, which would bring a flush forward.
        Self::new(server).with("filter", format!("exclude: *.*, include: {database}.*")).with("buffer_size", "1GiB")
    }

    pub(crate) fn with(mut self, name: &str, value: impl ToString) -> Self {
        self.options.retain(|(other, _)| other != name);
        self.options.push((name.to_owned(), value.to_string()));
        self
    }

    pub(crate) fn config(&self) -> Config {
        Config::from_pairs(self.options.clone()).unwrap().0
    }

    pub(crate) fn spawn(&mut self, run: impl FnOnce(Config, &Control) -> Result<(), Error> + Send + 'static) {
        let (config, control) = (self.config(), self.control.clone());
        self.running = Some(thread::spawn(move || run(config, &control)));
    }

    /// Runs `scribe`, and waits until it has been started.
    pub(crate) fn start(&mut self, scribe: Scribe) -> Notes {
        let notes = scribe.notes.clone();
        self.spawn(move |config, control| rowtide::consume(config, control, scribe));
        self.wait_for(&notes, "start");
        notes
    }

    /// Waits for a note, and fails if the stream ends first.
    #[track_caller]
    pub(crate) fn wait_for(&mut self, notes: &Notes, note: &str) {
        self.wait_until(note, || notes.count(note) > 0);
    }

    #[track_caller]
    pub(crate) fn wait_until(&mut self, what: &str, mut condition: impl FnMut() -> bool) {
        wait_until(what, || {
            let has_ended = self.running.as_ref().unwrap().is_finished();
            let holds = condition();
            assert!(holds || !has_ended, "waiting for {what}, the stream ended with {:?}", self.outcome());
            holds
        });
    }

    /// Waits until it ends by itself.
    pub(crate) fn outcome(&mut self) -> Result<(), Error> {
        let running = self.running.take().unwrap();
        wait_until("the stream to end", || running.is_finished());
        self.control = Control::default();
        running.join().unwrap()
    }

    #[track_caller]
    pub(crate) fn stop(&mut self) {
        self.control.stop();
        self.outcome().unwrap();
    }
}

impl Drop for Stream {
    fn drop(&mut self) {
        self.control.stop();
    }
}

/// One line for each call and each change.
#[derive(Clone, Default)]
pub(crate) struct Notes(Arc<Mutex<Vec<String>>>);

impl Notes {
    pub(crate) fn all(&self) -> Vec<String> {
        self.0.lock().clone()
    }

    pub(crate) fn count(&self, note: &str) -> usize {
        self.0.lock().iter().filter(|other| *other == note).count()
    }

    pub(crate) fn add(&self, note: impl Into<String>) {
        self.0.lock().push(note.into());
    }
}

type Decide = Box<dyn FnMut(Changes<'_>, &Notes) -> Result<Commit, Failure> + Send>;
type Check = Box<dyn FnMut(&str) -> Result<(), Failure> + Send>;

/// Writes each call down, and then does as the test says.
pub(crate) struct Scribe {
    pub(crate) notes: Notes,
    pub(crate) keep_binary: bool,
    pub(crate) describe: fn(Change<'_>) -> String,
    pub(crate) decide: Decide,
    /// Gets the note of each call other than `on_changes` and `stop`.
    pub(crate) check: Check,
}

impl Scribe {
    /// Commits every batch.
    pub(crate) fn new() -> Self {
        Self::deciding(|_, _| Ok(Commit::Now))
    }

    pub(crate) fn deciding(
        decide: impl FnMut(Changes<'_>, &Notes) -> Result<Commit, Failure> + Send + 'static,
    ) -> Self {
        let describe = |change: Change<'_>| match change.row().field("id") {
            Some(id) => format!("{:?} {}", change.kind(), id.value().unwrap()),
            None => format!("{:?} {}", change.kind(), change.table().name()),
        };
        let (decide, check) = (Box::new(decide), Box::new(|_: &str| Ok(())));
        Self { notes: Notes::default(), keep_binary: false, describe, decide, check }
    }

    fn call(&mut self, note: &str) -> Result<(), Failure> {
        self.notes.add(note);
        (self.check)(note)
    }
}

impl Consumer for Scribe {
    fn keep_binary(&self) -> bool {
        self.keep_binary
    }

    fn start(&mut self, _: &Context) -> Result<(), Failure> {
        self.call("start")
    }

    fn on_schema_change(&mut self, change: &SchemaChange) -> Result<(), Failure> {
        let describe = |table: &Table| {
            format!("{}({})", table.name(), table.columns().map(|column| column.name()).collect::<Vec<_>>().join(","))
        };
        let previous = change.previous().map(|table| format!("{} to ", describe(table))).unwrap_or_default();
        self.call(&format!("{:?} {previous}{}", change.kind(), describe(change.table())))
    }

    fn on_changes(&mut self, changes: Changes<'_>) -> Result<Commit, Failure> {
        changes.clone().for_each(|change| self.notes.add((self.describe)(change)));
        (self.decide)(changes, &self.notes)
    }

    fn flush(&mut self) -> Result<(), Failure> {
        self.call("flush")
    }

    fn stop(&mut self) {
        self.notes.add("stop");
    }
}

/// Commits a row to `items`.
pub(crate) fn insert(database: &str, id: u32) {
    SHARED.sql(format!("INSERT INTO {database}.items VALUES ({id}, 'tea')"));
}
