//! One run of statements on an empty server, with every check.

use std::collections::BTreeMap;
use std::panic::{self, AssertUnwindSafe};

use anyhow::{Context, Result, anyhow};
use fastrand::Rng;
use rowtide_mysql::quote_name;
use rowtide_schema::TableName;
use rowtide_testkit::oracle::{self, Images, Message, Snapshot};
use rowtide_testkit::{Kind, Rowtide, Server, wait_until};

use super::follower::{Follower, Logged};
use super::generator::Language;
use super::observed::{Observed, ObservedTable};
use super::session::Session;

/// Parts of the reasons for which a table may be left unknown.
const EXCUSES: [&str; 13] = [
    // The log does not tell what happened.
    "for a character of a label",
    "what DEFAULT converts it to",
    "can be read in more than one way",
    "the log omits the character set",
    "temporary table",
    "failed after it had changed something",
    // The server keeps labels that are no text, or columns that no definition shows.
    "garbles the labels",
    "is not text in its character set",
    "period columns were hidden",
    "period in its primary key",
    "a hidden hash column",
    // The catalog keeps no display widths, visibility or engines.
    "the size of a converted text column",
    "my_row_id stays in front",
];

#[derive(Clone)]
pub(super) struct Step {
    pub(super) sql: Vec<u8>,
    /// The table whose rows it is meant to change.
    rows_of: Option<TableName>,
    pub(super) accepted: bool,
}

impl Step {
    fn says(&self, word: &str) -> bool {
        self.accepted && String::from_utf8_lossy(&self.sql).to_uppercase().contains(word)
    }
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Check {
    Panic,
    Log,
    Unknown,
    Catalog,
    TableMap,
    Values,
}

pub(super) struct Fault {
    pub(super) check: Check,
    pub(super) error: anyhow::Error,
    /// The last is the one that shows it.
    pub(super) steps: Vec<Step>,
}

/// How often each thing happened.
pub(super) type Tally = BTreeMap<String, usize>;

/// A change of rows, which is judged once its messages are there.
struct Change {
    steps: usize,
    before: Snapshot,
    after: Snapshot,
    mark: String,
}

pub(super) struct Episode<'a> {
    server: &'a Server,
    session: Session<'a>,
    follower: Follower,
    rowtide: Option<Rowtide<'a>>,
    observed: Observed,
    steps: Vec<Step>,
    changes: Vec<Change>,
    /// The table that the latest step has defined or altered.
    changed: Option<TableName>,
    /// Tables that are unknown with an excuse.
    excused: Vec<TableName>,
    /// rowtide may stop here with reason, or the server has crashed.
    is_over: bool,
    tally: Tally,
}

impl<'a> Episode<'a> {
    /// Runs the statements of `seed` until the server has accepted `count`.
    pub(super) fn generate(server: &'a Server, language: &Language, seed: u64, count: usize) -> Result<Tally, Fault> {
        let (mut episode, mut rng) = (Self::start(server, true), Rng::with_seed(seed));
        while !episode.is_over && episode.tally.get("accepted").is_none_or(|accepted| *accepted < count) {
            let settings = episode.session.settings();
            let (sql, rows_of) = language.statement(&mut rng, &episode.observed, &settings, episode.changed.as_ref());
            episode.check(Step { sql: episode.session.encode(sql, &settings), rows_of, accepted: false })?;
        }
        episode.finish()
    }

    /// Runs `steps`, and checks only the last.
    pub(super) fn replay(server: &'a Server, steps: &[Step], check: Check) -> Result<Tally, Fault> {
        let mut episode = Self::start(server, check == Check::Values);
        let (last, earlier) = steps.split_last().expect("a step");
        for step in earlier {
            episode.steps.push(step.clone());
            episode.session.run(&step.sql);
            let logged = episode.follower.advance().map_err(|error| episode.fault(Check::Log, error))?;
            episode.excused.extend(logged.unknown.into_iter().map(|(name, _)| name));
            episode.drop_excused();
        }
        episode.observed = Observed::read(server);
        let has_table = |name| episode.observed.tables.get(name).is_some_and(ObservedTable::holds_rows);
        let applies = last.rows_of.as_ref().is_none_or(has_table);
        if applies && episode.follower.check_catalog(&Observed::default(), &episode.observed).is_ok() {
            episode.note_change(Snapshot::default(), None);
            episode.check(last.clone())?;
        }
        episode.finish()
    }

    fn start(server: &'a Server, with_rowtide: bool) -> Self {
        server.drop_databases_except(&["maxwell"]);
        let follower = Follower::start(server);
        Self {
            // A load would take locks, and so make the outcome of `NOWAIT` a matter of chance.
            rowtide: with_rowtide
                .then(|| crate::rowtide(server).with_state_dir().with("bootstrapper", "none").started()),
            session: Session::open(server),
            server,
            follower,
            observed: Observed::default(),
            steps: Vec::new(),
            changes: Vec::new(),
            changed: None,
            excused: Vec::new(),
            is_over: false,
            tally: Tally::new(),
        }
    }

    fn check(&mut self, step: Step) -> Result<(), Fault> {
        let steps = self.steps.len();
        panic::catch_unwind(AssertUnwindSafe(|| self.run_and_check(step.clone()))).unwrap_or_else(|_| {
            self.steps.truncate(steps);
            self.steps.push(step);
            // It may have crashed.
            self.server.restart();
            Err(self.fault(Check::Panic, anyhow!("see above")))
        })
    }

    fn run_and_check(&mut self, step: Step) -> Result<(), Fault> {
        if step.rows_of.as_ref().is_some_and(|name| self.follower.is_unopenable(name)) {
            return self.end("the server cannot read its own partitioning");
        }
        let before = Snapshot::of_tables(self.server, step.rows_of.iter().map(parts));
        let Some(accepted) = self.session.run(&step.sql) else {
            self.count(format!("server crashes, at {}", String::from_utf8_lossy(&step.sql)));
            self.is_over = true;
            self.server.restart();
            return Ok(());
        };
        self.steps.push(Step { accepted, ..step.clone() });
        self.count(if accepted { "accepted" } else { "rejected" });
        self.changed = None;

        let logged = self.follower.advance().map_err(|error| self.fault(Check::Log, error))?;
        let fault = |this: &Self, check, error: anyhow::Error| {
            this.fault(check, error.context(format!("accepted: {accepted}, logged as {:?}", logged.statements)))
        };
        if let Err(error) = self.excuse_unknown(&logged) {
            let quirk = self.temporary_quirk().ok_or_else(|| fault(self, Check::Unknown, error))?;
            return self.end(quirk);
        }
        self.is_over = self.excused.iter().any(|name| logged.maps.contains_key(name));
        if self.is_over {
            return Ok(());
        }
        if step.rows_of.as_ref().is_some_and(|meant| logged.maps.keys().any(|name| name != meant)) {
            return self.end("the client's character set made one name of another");
        }
        let failed_rename = !accepted && String::from_utf8_lossy(&step.sql).to_uppercase().contains("RENAME");
        if failed_rename && logged.statements.is_empty() && Observed::read(self.server).tables != self.observed.tables {
            return self.end("a rename that failed has changed a table");
        }
        self.drop_excused();
        if (accepted && step.rows_of.is_none()) || !logged.statements.is_empty() {
            let now = Observed::read(self.server);
            if let Err(error) = self.follower.check_catalog(&self.observed, &now) {
                let quirk = self.quirk(&now).ok_or_else(|| fault(self, Check::Catalog, error))?;
                return self.end(quirk);
            }
            if now.tables.values().any(ObservedTable::is_cut_off) {
                return self.end("the server cut a description off");
            }
            let is_changed = |name: &&TableName| self.observed.tables.get(name) != now.tables.get(name);
            self.changed = now.tables.keys().find(is_changed).cloned();
            self.observed = now;
        }
        self.follower.check_maps(&logged).map_err(|error| fault(self, Check::TableMap, error))?;

        // CREATE … SELECT fills a table that starts empty.
        let filled = logged.maps.keys().find(|name| self.observed.tables[name].holds_rows());
        if let Some(table) = step.rows_of.as_ref().or(filled).cloned() {
            self.note_change(before, Some(&table));
        }
        Ok(())
    }

    fn excuse_unknown(&mut self, logged: &Logged) -> Result<()> {
        for (name, why) in &logged.unknown {
            let excuse = EXCUSES.iter().find(|excuse| why.contains(*excuse));
            self.count(format!("unknown ({})", excuse.with_context(|| format!("{name} is left unknown: {why}"))?));
            self.excused.push(name.clone());
        }
        Ok(())
    }

    /// Why the latest step has done something else than its event seems to say, if that is a known quirk.
    fn quirk(&self, now: &Observed) -> Option<&'static str> {
        let last = self.steps.last()?;
        if self.server.kind() != Kind::MariaDb {
            // The key had been made visible, or had left InnoDB. The table map would show the difference.
            let has_key_later = |table: &ObservedTable| table.columns.iter().skip(1).any(|c| c.name == "my_row_id");
            (last.says("FIRST") && now.tables.values().any(has_key_later)).then_some("my_row_id gave way")
        } else if last.says("RENAME") && last.says("ALTER") {
            // MariaDB 10.11.19 does this when it copies a table whose name is not that of its file.
            (now.tables.len() > self.observed.tables.len()).then_some("a renamed table stayed behind")
        } else {
            self.temporary_quirk()
        }
    }

    /// MariaDB logs the renaming of a temporary table, without a flag, although it did not log its making.
    fn temporary_quirk(&self) -> Option<&'static str> {
        let renames = self.server.kind() == Kind::MariaDb && self.steps.last()?.says("RENAME");
        (renames && self.steps.iter().any(|step| step.says("TEMPORARY"))).then_some("a temporary table was renamed")
    }

    fn drop_excused(&mut self) {
        for name in self.excused.drain(..) {
            let name = format!("{}.{}", quote_name(&name.database), quote_name(&name.table));
            let mut connection = self.server.connect();
            connection.execute("SET foreign_key_checks = 0").unwrap();
            // It may be a view, or in no database.
            let _ = connection.execute(&format!("DROP TABLE IF EXISTS {name}"));
            self.follower.advance().expect("the log is readable");
        }
    }

    fn note_change(&mut self, before: Snapshot, table: Option<&TableName>) {
        let after = Snapshot::of_tables(self.server, table.map(parts));
        self.changes.push(Change { steps: self.steps.len(), before, after, mark: self.server.set_mark() });
    }

    /// Judges the messages.
    fn finish(mut self) -> Result<Tally, Fault> {
        let (Some(mut rowtide), Some(last)) = (self.rowtide.take(), self.changes.last()) else { return Ok(self.tally) };
        wait_until("the last mark", || {
            !rowtide.is_running() || rowtide.lines().iter().rev().any(|line| line.contains(&last.mark))
        });
        let log = rowtide.log();
        let mut lines = rowtide.lines();
        for change in &self.changes {
            let verdict = match lines.iter().position(|line| line.contains(&change.mark)) {
                Some(end) => change.judge(lines.split_off(..end).expect("in range")),
                None => Err(anyhow!("rowtide stopped:\n{log}")),
            };
            let steps = || self.steps[..change.steps].to_vec();
            let rows = verdict.map_err(|error| Fault { check: Check::Values, error, steps: steps() })?;
            *self.tally.entry("messages".into()).or_default() += rows;
        }
        Ok(self.tally)
    }

    fn end(&mut self, why: &str) -> Result<(), Fault> {
        self.count(format!("ended ({why})"));
        self.is_over = true;
        Ok(())
    }

    fn count(&mut self, what: impl Into<String>) {
        *self.tally.entry(what.into()).or_default() += 1;
    }

    fn fault(&self, check: Check, error: anyhow::Error) -> Fault {
        Fault { check, error, steps: self.steps.clone() }
    }
}

impl Change {
    /// Returns the number of messages.
    fn judge(&self, lines: &[String]) -> Result<usize> {
        if self.after.has_shape_of(&Snapshot::default()) {
            return Ok(0);
        }
        let mut messages = Message::parse_logged(lines)?;
        messages.retain(|message| !matches!(message.database(), "probe" | "mysql"));
        oracle::check(&self.before, &messages, &self.after, Images::Whole).map(|()| messages.len())
    }
}

fn parts(name: &TableName) -> (&str, &str) {
    (&name.database, &name.table)
}
