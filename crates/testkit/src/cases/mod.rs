//! Runs the SQL cases on one kind of server, and judges each statement's messages against SELECT.
//!
//! The SQL runs once, with a snapshot and a mark after each statement, while an instance of rowtide for each mode
//! starts and stops around it. Each case has databases and a session of its own, so all share those instances:
//!
//! | | bodies | closing updates | databases dropped |
//! |---|---|---|---|
//! | `followed` | stopped | stopped, then reads it all | |
//! | `captured` | | first starts here, and follows | |
//! | `restored` | follows | stopped | reads the updates |
//! | `bootstrapped` | | first starts after them, and loads every table | |
//!
//! If an instance dies, the cases are run again in halves until the one that kills it stands alone.

mod bootstrapped;
mod case;
mod session;

use std::env;
use std::fs;
use std::io::{self, Write};
use std::path::Path;

use anyhow::{Context, Result, bail};

use self::case::{Case, Mode};
use self::session::{Session, Step};
use crate::oracle::{self, Images, Message};
use crate::{Kind, Rowtide, Server};

/// Runs every case in `folder` that names `kind`, with the rowtide binary `program`. Panics with a report of each failure.
///
/// `ROWTIDE_CASES` and `ROWTIDE_SERVERS`, if set, list parts of the names of the cases and servers to run, with commas.
pub fn run(program: &Path, folder: &Path, kind: Kind) {
    let mut cases = Case::read_all(folder).expect("the cases are readable");
    cases.retain(|case| is_selected("ROWTIDE_CASES", &case.name));
    assert!(!cases.is_empty(), "no case in {} is selected", folder.display());
    assert!(Kind::EVERY.iter().any(|kind| is_selected("ROWTIDE_SERVERS", kind.name())), "no server is selected");
    cases.retain(|case| {
        case.servers.iter().any(|&wanted| kind.fits(wanted)) && is_selected("ROWTIDE_SERVERS", kind.name())
    });
    cases.retain(|case| {
        let unfit = case.unfit_servers.iter().find(|(unfit, _)| *unfit == kind);
        unfit.inspect(|(_, reason)| tell(&format!("{kind}: {} is not run: {reason}", case.name))).is_none()
    });
    if cases.is_empty() {
        return tell(&format!("{kind}: no case is selected"));
    }
    for case in &cases {
        for (mode, reason) in &case.exemptions {
            tell(&format!("{kind}: {} is not judged when {mode}: {reason}", case.name));
        }
    }

    let server = Server::builder(kind).flags(["--max-connections=1000", "--table-definition-cache=2000"]).start();
    let mut failures = Vec::new();
    for &settings in log_settings(kind) {
        let modes: &[Mode] = if settings.is_empty() { &Mode::ALL } else { &[Mode::Followed] };
        if !settings.is_empty() {
            server.sql(format!("SET GLOBAL {}", settings.replace(", ", ", GLOBAL ")));
        }
        let found = Batch { program, server: &server, cases: &cases, modes }.failures();
        failures.extend(found.iter().map(|(what, error)| format!("FAILED {what} on {kind} {settings}\n{error:#}\n")));
    }
    assert!(failures.is_empty(), "{} failures:\n\n{}", failures.len(), failures.join("\n"));
    tell(&format!("{kind}: {} cases passed", cases.len()));
}

/// The text of each case in `folder` that can run on `kind`.
pub fn scripts(folder: &Path, kind: Kind) -> Vec<Vec<u8>> {
    named_scripts(folder, kind).into_iter().map(|(_, script)| script).collect()
}

/// The same, each after its name.
pub fn named_scripts(folder: &Path, kind: Kind) -> Vec<(String, Vec<u8>)> {
    let mut cases = Case::read_all(folder).expect("the cases are readable");
    cases.retain(|case| case.servers.iter().any(|&wanted| kind.fits(wanted)));
    cases.retain(|case| case.unfit_servers.iter().all(|(unfit, _)| *unfit != kind));
    let read = |name: &str| fs::read(folder.join(format!("{name}.sql"))).expect("it has been read");
    cases.iter().map(|case| (case.name.clone(), read(&case.name))).collect()
}

/// The settings under which the cases run, one after the other. The first is the server's default.
fn log_settings(kind: Kind) -> &'static [&'static str] {
    const FULL: &str = "binlog_row_metadata = FULL";
    const COMPRESSED: &str = "binlog_row_metadata = DEFAULT, log_bin_compress = ON, log_bin_compress_min_len = 10";
    match kind {
        Kind::MySql57 => &[""],
        Kind::MariaDb => &["", FULL, COMPRESSED],
        _ => &["", FULL],
    }
}

/// Whether `variable` is unset, or lists a part of `name`.
pub fn is_selected(variable: &str, name: &str) -> bool {
    env::var(variable).map_or(true, |parts| parts.split(',').any(|part| name.contains(part.trim())))
}

/// Unlike `eprintln!`, this shows when the test passes too.
pub fn tell(line: &str) {
    let _ = writeln!(io::stderr(), "{line}");
}

/// What failed, and why.
type Failure = (String, anyhow::Error);

/// Cases that share instances of rowtide.
#[derive(Clone, Copy)]
struct Batch<'a> {
    program: &'a Path,
    server: &'a Server,
    cases: &'a [Case],
    modes: &'a [Mode],
}

/// One case under way.
struct Run<'a> {
    case: &'a Case,
    session: Session<'a>,
    steps: Vec<Step<'a>>,
}

impl<'a> Batch<'a> {
    fn failures(self) -> Vec<Failure> {
        let outcome = self.play();
        self.server.drop_databases();
        match (outcome, self.cases) {
            (Ok(failures), _) => failures,
            (Err(error), [case]) => vec![(case.name.clone(), error)],
            (Err(error), cases) => {
                tell(&format!("{}: running {} cases again in halves, as: {error:#}", self.server.kind(), cases.len()));
                let halves = cases.chunks(cases.len().div_ceil(2));
                let mut failures: Vec<_> = halves.flat_map(|cases| Self { cases, ..self }.failures()).collect();
                if failures.is_empty() {
                    failures.push((format!("{} cases together, from {}", cases.len(), cases[0].name), error));
                }
                failures
            }
        }
    }

    /// An error means that the judging could not be finished.
    fn play(self) -> Result<Vec<Failure>> {
        let mut followed = self.start(Mode::Followed)?;
        if let Some(rowtide) = &mut followed {
            rowtide.stop();
        }
        let mut restored = self.start(Mode::Restored)?;

        let mut runs = Vec::new();
        for case in self.cases {
            let mut session = Session::open(self.server)?;
            let steps = session.run(&case.body)?;
            runs.push(Run { case, session, steps });
        }
        if let Some(rowtide) = &mut restored {
            rowtide.try_catch_up().and_then(|()| check_no_drift(rowtide)).context(Mode::Restored)?;
            rowtide.stop();
        }
        let captured = self.start(Mode::Captured)?;
        for run in &mut runs {
            run.steps.extend(run.session.run(&run.case.closing)?);
        }

        let mut loaded = self.start(Mode::Bootstrapped)?;
        loaded.as_mut().map_or(Ok(()), bootstrapped::wait_for_loads).context(Mode::Bootstrapped)?;

        let mut failures = Vec::new();
        let steps: Vec<_> = runs.into_iter().map(|run| (run.case, run.steps)).collect();
        for (mode, rowtide) in [(Mode::Captured, captured), (Mode::Followed, followed), (Mode::Restored, restored)] {
            let Some(mut rowtide) = rowtide else { continue };
            if mode == Mode::Restored {
                self.server.drop_databases_except(&["maxwell"]);
            }
            if mode != Mode::Captured {
                rowtide.launch().try_wait_until_following().context(mode)?;
            }
            rowtide.try_catch_up().and_then(|()| check_no_drift(&rowtide)).context(mode)?;
            failures.extend(judge(mode, &steps, rowtide.lines()).context(mode)?);
            if let (Mode::Followed, Some(loaded)) = (mode, &mut loaded) {
                failures.extend(bootstrapped::judge(&steps, loaded.stop().lines(), rowtide.lines())?);
            }
        }
        Ok(failures)
    }

    fn start(self, mode: Mode) -> Result<Option<Rowtide<'a>>> {
        if !self.modes.contains(&mode) {
            return Ok(None);
        }
        // One mode keeps its state in the server and the others in files, so that history passes through both stores.
        let mut rowtide = Rowtide::new(self.program, self.server);
        if mode != Mode::Restored {
            rowtide = rowtide.with_state_dir();
        }
        rowtide.set("bootstrap_on_start", mode == Mode::Bootstrapped);
        let exempt = self.cases.iter().filter(|case| case.is_exempt(mode));
        let rules: Vec<_> = exempt.map(|case| format!("exclude: {}.*", case.name)).collect();
        if !rules.is_empty() {
            rowtide.set("filter", rules.join(", "));
        }
        rowtide.launch().try_wait_until_following().and_then(|()| rowtide.try_catch_up()).context(mode)?;
        Ok(Some(rowtide))
    }
}

/// All DDL of the cases is logged. A correction would hide a fault of the parser, or be one of the comparison.
fn check_no_drift(rowtide: &Rowtide<'_>) -> Result<()> {
    match rowtide.log().lines().find(|line| line.contains("in a way that the binlog does not show")) {
        Some(line) => bail!("a definition was corrected: {line}"),
        None => Ok(()),
    }
}

/// Hands out `lines` among the steps in the order in which they ran, and returns the first fault of each case.
fn judge(mode: Mode, runs: &[(&Case, Vec<Step<'_>>)], lines: &[String]) -> Result<Vec<Failure>> {
    let bodies = runs.iter().map(|(case, steps)| (*case, &steps[..case.body.len()]));
    let closings = runs.iter().map(|(case, steps)| (*case, &steps[case.body.len()..]));
    let mut lines = lines;
    let mut failures: Vec<Failure> = Vec::new();
    for (case, steps) in bodies.filter(|_| mode != Mode::Captured).chain(closings) {
        let name = format!("{} ({mode})", case.name);
        for step in steps {
            let is_mark = |line: &String| line.starts_with(r#"{"database":"probe""#) && line.contains(&step.mark);
            let Some(end) = lines.iter().position(is_mark) else {
                bail!("the mark after `{}` was not delivered in its turn", step.statement)
            };
            let own;
            (own, lines) = lines.split_at(end);
            if !case.is_exempt(mode) && failures.iter().all(|(failed, _)| *failed != name) {
                let verdict = judge_step(step, own, case.images).with_context(|| format!("after `{}`", step.statement));
                failures.extend(verdict.err().map(|error| (name.clone(), error)));
            }
        }
    }
    Ok(failures)
}

fn judge_step(step: &Step<'_>, lines: &[String], images: Images) -> Result<()> {
    let mut messages = Message::parse_logged(lines)?;
    messages.retain(|message| !matches!(message.database(), "probe" | "mysql"));
    // DDL moves rows without row events, so no message is expected of it, except that CREATE … SELECT fills its table.
    if step.statement.is_create_select() {
        oracle::check(&step.after.unchanged_since(&step.before), &messages, &step.after, images)
    } else if step.statement.is_ddl() || !step.after.has_shape_of(&step.before) {
        oracle::check(&step.after, &messages, &step.after, images)
    } else {
        oracle::check(&step.before, &messages, &step.after, images)
    }
}
