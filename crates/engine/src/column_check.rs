//! Refuses a rule for columns that matches nothing, since a slip in a name would let values through.

use std::ops::ControlFlow::{Break, Continue};

use rowtide_change::{ColumnRules, IdleRule};
use rowtide_schema::{Catalog, Edit};
use tracing::warn;

use crate::Config;
use crate::error::{Error, ErrorKind, Result, if_readable};
use crate::lookup::Lookup;
use crate::progress::Start;

/// Fails if a rule is refused, and warns of lesser doubts. `history` gives the edits that have led to `start`.
pub(crate) fn at_start(
    config: &Config,
    start: &Start,
    log: &dyn Lookup,
    history: impl FnOnce() -> Result<Vec<Vec<Edit>>>,
) -> Result<()> {
    if config.output.column_rules.is_empty() {
        return Ok(());
    }
    let idle = idle_rules(&config.output_on(&start.catalog).column_rules, start, log, history)?;
    // A replay may start with no table at all, and meet each in its files.
    idle.tolerated.iter().filter(|_| start.catalog.tables().next().is_some()).for_each(|rule| warn!("{rule}"));
    doubts(config, &start.catalog).iter().for_each(|doubt| warn!("{doubt}"));
    idle.refusal()
        .or_else(|| lacked_key(config, &start.catalog))
        .map_or(Ok(()), |refusal| Err(Error::new(ErrorKind::Invalid, refusal)))
}

/// The ways in which a value that a rule keeps back may still get out of the followed tables of `catalog`.
pub fn doubts(config: &Config, catalog: &Catalog) -> Vec<String> {
    let output = config.output_on(catalog);
    let followed: Vec<_> = config.user_tables(catalog).map(|table| &**table).collect();
    output.column_rules.doubts(&followed, catalog, sends_keys(config))
}

/// Why the keys of a followed table of `catalog` cannot be written, if so. A stream would stop at its first row.
pub fn lacked_key(config: &Config, catalog: &Catalog) -> Option<String> {
    let output = config.output_on(catalog);
    let mut keyed = config.copied_tables(catalog).filter(|_| sends_keys(config));
    keyed.find_map(|table| output.column_rules.lacked_key(table, &output.routing.key(table), catalog))
}

fn sends_keys(config: &Config) -> bool {
    config.output.primary_keys || config.output.addressing.is_some()
}

/// The rules that match no column at a stream's position.
#[derive(Debug, Default)]
pub struct IdleRules {
    /// Those that keep it from starting.
    pub refused: Vec<IdleRule>,
    /// The others.
    pub tolerated: Vec<IdleRule>,
}

impl IdleRules {
    /// For a stream that begins with `catalog`, and has neither a past nor a backlog.
    pub fn of(rules: &ColumnRules, catalog: &Catalog) -> Self {
        let (refused, tolerated) = rules.idle(catalog).into_iter().partition(IdleRule::is_refused);
        Self { refused, tolerated }
    }

    /// Why the stream does not start, if so.
    pub fn refusal(&self) -> Option<String> {
        let problems: Vec<_> = self.refused.iter().map(IdleRule::to_string).collect();
        (!problems.is_empty()).then(|| {
            format!(
                "{}. Name each column as it is called at the stream's position, since a rule follows later renames. For \
                 one that is yet to be made, write a part of the rule as `*` or a /pattern/",
                problems.join(". ")
            )
        })
    }
}

/// A rule is not refused if its column has been dropped, or is made by DDL that the stream has yet to read.
pub fn idle_rules(
    rules: &ColumnRules,
    start: &Start,
    log: &dyn Lookup,
    history: impl FnOnce() -> Result<Vec<Vec<Edit>>>,
) -> Result<IdleRules> {
    let IdleRules { mut refused, mut tolerated } = IdleRules::of(rules, &start.catalog);
    if !refused.is_empty() {
        let history = history()?;
        tolerated.extend(refused.extract_if(.., |rule| rule.was_dropped_in(history.iter().flatten())));
    }
    if !refused.is_empty() {
        let mut before = start.catalog.clone();
        let mut after = start.catalog.clone();
        if_readable(log.scan_statements(&start.checkpoint.position, None, &mut |statement, _| {
            let applied = after.apply(statement);
            refused.retain(|rule| !applied.changes.iter().any(|it| rule.is_met_by(it, statement, rules, &before)));
            applied.edits.iter().for_each(|edit| before.replay(edit));
            if refused.is_empty() { Break(()) } else { Continue(()) }
        }))?;
    }
    Ok(IdleRules { refused, tolerated })
}
