//! Judges a bootstrap of the cases' final tables: against SELECT, and byte for byte against the stream.

use std::collections::HashSet;

use anyhow::{Context, Result, ensure};
use regex::Regex;

use super::Failure;
use super::case::{Case, Mode};
use super::session::Step;
use crate::Rowtide;
use crate::oracle::{self, Images, Message, Snapshot};

/// Waits until an instance that was started with `bootstrap_on_start` has ended all its loads.
pub(super) fn wait_for_loads(rowtide: &mut Rowtide<'_>) -> Result<()> {
    let requested = Regex::new(r"requested a bootstrap of (\d+) tables")?;
    let count: usize = requested.captures(&rowtide.log()).context("nothing was requested")?[1].parse()?;
    rowtide.try_wait_until("the loads to end", |rowtide| {
        let log = rowtide.log();
        log.matches(" is complete, with ").count() + log.matches(" has failed: ").count() >= count
    })?;
    ensure!(!rowtide.log().contains(" has failed: "), "a load has failed:\n{}", rowtide.log());
    rowtide.try_catch_up()
}

/// Returns the first fault of each case. `streamed` has the messages of the closing updates.
pub(super) fn judge(runs: &[(&Case, Vec<Step<'_>>)], loaded: &[String], streamed: &[String]) -> Result<Vec<Failure>> {
    let rows = loaded.iter().filter(|line| line.contains(r#","type":"bootstrap-insert","#));
    let mut rows = rows.map(|line| Message::parse(line)).collect::<Result<Vec<_>>>()?;
    let streamed: HashSet<_> = streamed.iter().filter_map(|line| Some(Message::parse(line).ok()?.spelling())).collect();
    let mut failures = Vec::new();
    for (case, steps) in runs.iter().filter(|(case, _)| !case.is_exempt(Mode::Bootstrapped)) {
        let tables = &steps.last().context("a case has no statements")?.after;
        let own: Vec<_> = rows.extract_if(.., |row| tables.has_database(row.database())).collect();
        let verdict = oracle::check(&Snapshot::default(), &own, tables, Images::Whole).and_then(|()| {
            let odd = own.iter().find(|row| case.images == Images::Whole && !streamed.contains(&row.spelling()));
            odd.map_or(Ok(()), |row| anyhow::bail!("the stream has not spelled this row so: {row}"))
        });
        failures.extend(verdict.err().map(|error| (format!("{} ({})", case.name, Mode::Bootstrapped), error)));
    }
    Ok(failures)
}
