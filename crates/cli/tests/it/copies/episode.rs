//! Runs a script in a database of its own, and judges the copy at each check.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;
use std::thread;
use std::time::{Duration, Instant};

use regex::Regex;
use rowtide_testkit::copy::tables::Tables;
use rowtide_testkit::copy::{self, Contents};
use rowtide_testkit::{Kind, Rowtide, Server, Signal};
use serde_json::Value;

use super::schema::{CASELESS, HIDDEN};
use super::script::Step;
use crate::rowtide;

const POLL: Duration = Duration::from_millis(10);
const SESSION: &str = "SET NAMES utf8mb4, sql_mode = 'STRICT_ALL_TABLES'";

/// What a rename adds to a name. The judge drops it, and so follows renames.
static RENAMED: LazyLock<Regex> = LazyLock::new(|| Regex::new("__[0-9]+").unwrap());

/// How often each type of message has come, and statements were accepted or refused.
pub(super) type Tally = BTreeMap<String, u64>;

/// An instance that outlasts the episodes which it passes.
pub(super) struct Follower<'s> {
    server: &'s Server,
    daemon: Option<Rowtide<'s>>,
    episodes: u32,
}

struct Episode<'a, 's> {
    server: &'s Server,
    daemon: &'a mut Rowtide<'s>,
    database: String,
    tally: &'a mut Tally,
    copy: Tables,
    /// How many of the instance's lines the copy has had.
    applied: usize,
    /// The tables of which a cascade has named no values. Orphans that were made without checks keep the copy from telling.
    excused: BTreeSet<String>,
    /// Whether DDL or a restart may have left an index incomplete.
    may_fall_back: bool,
    was_killed: bool,
}

impl<'s> Follower<'s> {
    pub(super) fn new(server: &'s Server) -> Self {
        Self { server, daemon: None, episodes: 0 }
    }

    /// On a fault, leaves in `steps` only those that have led up to it.
    pub(super) fn run(&mut self, steps: &mut Vec<Step>, patience: Duration, tally: &mut Tally) -> Result<(), String> {
        let server = self.server;
        let daemon = self.daemon.get_or_insert_with(|| {
            let daemon = rowtide(server).with_state_dir().with("filter", format!("exclude: *./^{HIDDEN}/"));
            daemon.with("output_version", true).with("output_primary_key_columns", true).started()
        });
        self.episodes += 1;
        let database = format!("copy{}", self.episodes);
        server.sql(format!("CREATE DATABASE {database} CHARACTER SET utf8mb4"));
        let mut episode = Episode {
            server,
            applied: daemon.lines().len(),
            daemon,
            database,
            tally,
            copy: Tables::new(collation_key),
            excused: BTreeSet::new(),
            may_fall_back: false,
            was_killed: false,
        };
        let outcome = episode.run(steps, patience);
        let drop = format!("DROP DATABASE {}", episode.database);
        server.sql_all(["SET foreign_key_checks = 0", &drop]);
        if !self.daemon.as_mut().is_some_and(Rowtide::is_running) {
            self.daemon = None;
        }
        outcome
    }
}

impl Episode<'_, '_> {
    fn run(&mut self, steps: &mut Vec<Step>, patience: Duration) -> Result<(), String> {
        let mut session = self.server.connect();
        session.execute(SESSION).and_then(|_| session.execute(&format!("USE {}", self.database))).unwrap();
        let mut taken = Vec::new();
        let mut is_up = true;
        for step in steps.clone() {
            match &step {
                Step::Sql(sql) => {
                    let is_accepted = session.execute(sql).is_ok();
                    *self.tally.entry(if is_accepted { "accepted" } else { "refused" }.to_owned()).or_default() += 1;
                    self.may_fall_back |= ["ALTER", "RENAME", "DROP"].iter().any(|word| sql.starts_with(word));
                }
                Step::Pause | Step::Stop | Step::Kill if !is_up => continue,
                Step::Pause => _ = self.daemon.signal(Signal::STOP),
                Step::Stop => _ = self.daemon.stop(),
                Step::Kill => _ = self.daemon.kill(),
                Step::Check => {
                    session.execute("COMMIT").unwrap();
                    self.revive(is_up);
                }
            }
            self.was_killed |= matches!(step, Step::Kill);
            is_up = matches!(step, Step::Check) || is_up && matches!(step, Step::Sql(_));
            taken.push(step);
            if matches!(taken.last(), Some(Step::Check)) {
                self.check(patience).inspect_err(|_| steps.clone_from(&taken))?;
            }
        }
        Ok(())
    }

    fn revive(&mut self, is_up: bool) {
        if self.daemon.is_running() {
            self.daemon.signal(Signal::CONT);
        } else if !is_up {
            self.daemon.launch();
        }
    }

    /// Changed children and tables that are loaded again come some time after their cause.
    fn check(&mut self, patience: Duration) -> Result<(), String> {
        let selected = self.select();
        let mark = self.server.set_mark();
        let mut caught_up = None;
        let began = Instant::now();
        loop {
            if !self.daemon.is_running() {
                return Err(format!("rowtide has ended: {}", self.daemon.log().lines().last().unwrap_or_default()));
            }
            let fresh = self.daemon.lines()[self.applied..].to_vec();
            for line in fresh {
                self.applied += 1;
                caught_up = caught_up.or(line.contains(&mark).then(Instant::now));
                self.apply(&RENAMED.replace_all(&line, ""))?;
            }
            let judged = Contents::from_iter(selected.clone().into_iter().filter(|it| !self.excused.contains(&it.0)));
            let found = copy::differences(&judged, &self.copy, |_| true);
            match caught_up {
                Some(_) if found.is_empty() => return Ok(()),
                Some(since) if since.elapsed() > patience => return Err(found[..found.len().min(6)].join("\n")),
                None if began.elapsed() > rowtide_testkit::PATIENCE => {
                    return Err("rowtide has not caught up".to_owned());
                }
                _ => thread::sleep(POLL),
            }
        }
    }

    fn select(&self) -> Contents {
        let plain = |name: &str| RENAMED.replace(name, "").into_owned();
        let rename = |row: BTreeMap<String, String>| row.into_iter().map(|(name, text)| (plain(&name), text)).collect();
        let tables = copy::select(self.server, &self.database).into_iter().filter(|it| !it.0.starts_with(HIDDEN));
        tables.map(|(table, rows)| (plain(&table), rows.into_iter().map(rename).collect())).collect()
    }

    fn apply(&mut self, line: &str) -> Result<(), String> {
        let message: Value = serde_json::from_str(line).unwrap();
        let text = |field: &str| message[field].as_str().unwrap_or_default();
        if text("database") != self.database {
            return Ok(());
        }
        *self.tally.entry(text("type").to_owned()).or_default() += 1;
        let logs_cascades = self.server.kind() == Kind::MySql96;
        let is_fall_back = text("type").starts_with("cascade-");
        let data = message["data"].as_object().unwrap();
        let is_derived = matches!(text("type"), "insert" | "update" | "delete")
            && (message["xid"].is_null() || !data.contains_key("n"));
        if text("table").starts_with(HIDDEN) {
            return Err(format!("the filter excludes {line}"));
        } else if logs_cascades && (is_fall_back || is_derived) {
            return Err(format!("the server has logged the rows of {line}"));
        } else if is_fall_back && !self.may_fall_back && !self.was_killed {
            return Err(format!("nothing has kept the index from knowing the rows of {line}"));
        }
        if is_fall_back && data.values().any(Value::is_object) && self.excused.insert(text("table").to_owned()) {
            *self.tally.entry("excused tables".to_owned()).or_default() += 1;
        }
        self.copy.apply("", b"", line.as_bytes()).map_err(|error| format!("{error} in {line}"))
    }
}

/// As far as the made-up values go.
fn collation_key(column: &str, text: &str) -> String {
    let text = text.trim_end();
    if column.contains(CASELESS) { text.to_lowercase().replace('é', "e") } else { text.to_owned() }
}
