//! `rowtide position set`: stores what a start with `--init_position` would, and delivers nothing.
//!
//! That begins a new epoch, so a position that an exactly-once sink holds no longer counts.

use std::fmt;

use parking_lot::Mutex;
use rowtide_binlog::Position;
use rowtide_engine::config::InitPosition;
use rowtide_engine::error::{Result, if_readable};
use rowtide_engine::progress::Start;
use rowtide_engine::source::Source;
use rowtide_engine::start;
use rowtide_engine::threads::keeping_lock;
use rowtide_engine::wording::{self, MAX_LISTED, counted, quoted};
use rowtide_engine::{Config, Predecessor};
use rowtide_schema::Edit;
use rowtide_state::{State, StoreOptions, Stored};
use rowtide_takeover::Configured;
use serde::Serialize;
use tracing::subscriber::{NoSubscriber, with_default};

use super::summary::Summary;
use super::{Body, Confirm, PositionCommand, PositionReport, Target, field, latest, next_transaction, open_source};

#[derive(Debug, Serialize)]
pub(super) struct Move {
    from: Option<Position>,
    to: Position,
    /// The time of the transaction that follows `to`.
    next_transaction_at: Option<String>,
    /// Neither is known without a position in the same log.
    repeated: Option<Summary>,
    left_out: Option<Summary>,
    schema: Schema,
}

#[derive(Debug, Serialize)]
struct Schema {
    id: u64,
    /// Whether the stored history has it as it is.
    from_history: bool,
    /// How many followed tables have no definition, and the first of them.
    unknown_table_count: usize,
    unknown_tables: Vec<String>,
}

pub(super) fn run(command: &PositionCommand, target: &Target, confirm: Confirm<'_>) -> Result<PositionReport> {
    let mut source = open_source(&command.config)?;
    let state = command.claim(source.info.server_id)?;
    source.use_segments(&command.config.buffer.directory, state.lock().stream_id());
    let position = keeping_lock(&state, || target.resolve(&command.config, &source))?;
    let mut config = command.config.clone();
    config.init_position = Some(InitPosition { position, heartbeat: 0 });

    let stored = keeping_lock(&state, || origin(&command.config, &source))?;
    // Its log would say that changes are passed over, before anyone has agreed to that.
    let (start, update) = with_default(NoSubscriber::new(), || start::find(&config, &source, &Configured, &state))?;
    let to = &start.checkpoint.position;
    let change = keeping_lock(&state, || {
        let next = next_transaction(&source, to)?;
        let from = stored.checkpoint.as_ref().map(|checkpoint| &checkpoint.position);
        let (repeated, left_out) = from.map_or(Ok(None), |from| compare(&config, &source, from, to))?.unzip();
        Ok(Move {
            from: latest(&stored).cloned(),
            to: to.clone(),
            next_transaction_at: next.map(|opening| wording::time(opening.timestamp)),
            repeated,
            left_out,
            schema: Schema::of(&start, update.as_ref().is_none_or(|update| update.history.is_empty()), &config),
        })
    })?;
    command
        .propose(Body::Move(change), &state, confirm, |state| Ok(update.map_or(Ok(()), |update| state.save(&update))?))
}

/// What a start would go on from. A position of Maxwell's lies inside a transaction, and perhaps in another state.
fn origin(config: &Config, source: &Source) -> Result<Stored> {
    // Of its own, since a takeover forgets history.
    let options = StoreOptions { read_only: true, ..config.store_options(source.info.server_id) };
    let state = Mutex::new(State::open(options)?);
    let mut stored = state.lock().stored()?;
    let adopt = || Configured.adopt_position(config, source, &state, &mut stored);
    // That it has been purged may be the reason for the move.
    if_readable(with_default(NoSubscriber::new(), adopt))?;
    Ok(stored)
}

/// What a move repeats, and what it leaves out. Between two sets of GTIDs it may do both.
fn compare(config: &Config, source: &Source, from: &Position, to: &Position) -> Result<Option<(Summary, Summary)>> {
    let (from, to) = match (from.gtids.is_some() && to.gtids.is_some(), from.file.is_empty() || to.file.is_empty()) {
        (true, _) => (from.clone(), to.clone()),
        (false, false) => (from.without_gtids(), to.without_gtids()),
        (false, true) => return Ok(None),
    };
    Ok(Some((Summary::of(config, source, &to, &from)?, Summary::of(config, source, &from, &to)?)))
}

impl Schema {
    fn of(start: &Start, from_history: bool, config: &Config) -> Self {
        let unknown = start.catalog.snapshot().filter_map(|edit| match edit {
            Edit::MarkUnknown(name) if config.follows(&name, start.catalog.name_case()) => Some(name.to_string()),
            _ => None,
        });
        let mut unknown_tables: Vec<_> = unknown.collect();
        let unknown_table_count = unknown_tables.len();
        unknown_tables.truncate(MAX_LISTED);
        Self { id: start.schema_id, from_history, unknown_table_count, unknown_tables }
    }
}

impl fmt::Display for Move {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        field(f, "From", self.from.as_ref().map_or("nowhere: this is a new stream".to_owned(), Position::to_string))?;
        match &self.next_transaction_at {
            Some(time) => field(f, "To", format_args!("{}, before a transaction of {time}", self.to))?,
            None => field(f, "To", format_args!("{}, where the binlog ends", self.to))?,
        }
        if let Some((repeated, left_out)) = self.repeated.as_ref().zip(self.left_out.as_ref()) {
            field(f, "Repeated", repeated)?;
            field(f, "Left out", left_out)?;
        } else if self.from.is_some() {
            field(f, "Changes", "may be repeated or left out: the two positions cannot be compared")?;
        }
        let Schema { id, from_history, unknown_table_count, unknown_tables } = &self.schema;
        match from_history {
            true => field(f, "Schema", format_args!("as it was there: entry {id} of the history"))?,
            false => field(f, "Schema", format_args!("worked out for that point, as entry {id} of the history"))?,
        }
        if *unknown_table_count > 0 {
            let count = counted(*unknown_table_count, "table");
            let names = quoted(unknown_tables);
            let outlook = "The stream may stop at a row of these, unless the server logs binlog_row_metadata=FULL";
            field(f, "Unknown", format_args!("{count} without a definition there, such as {names}\n{outlook}"))?;
        }
        Ok(())
    }
}
