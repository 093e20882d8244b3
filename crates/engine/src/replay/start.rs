//! Where a replay begins, and what it knows there.

use rowtide_binlog::Position;
use rowtide_state::{Checkpoint, PreparedTransaction, State};
use tracing::{info, warn};

use super::Bound;
use super::archive::{Archive, BoundLocation};
use super::definitions::{self, Snapshot};
use super::error::ReplayError;
use crate::error::{Error, Result};
use crate::progress::Start;
use crate::skips::Skips;
use crate::start::drop_doubtful;
use crate::{Config, Replay};

/// The id of a stream's first capture.
const FIRST_SCHEMA_ID: u64 = 1;

/// Also gives the state of the stream that the files are from, if there is one. It is read-only.
pub(super) fn find(replay: &Replay, archive: &mut Archive) -> Result<(Start, Option<State>)> {
    let mut position = locate(replay, archive)?;
    position.gtids = position.gtids.filter(|_| replay.config.gtid_mode);
    let (version, server_id) = archive.server_at(&position);
    let remembered = match replay.has_state.then(|| Remembered::read(&replay.config, server_id, &position, archive)) {
        // The options may be those of a stream whose server is gone.
        Some(Err(error)) if error.is_transient() => {
            warn!("going on without the state store: {error}");
            None
        }
        outcome => outcome.transpose()?.flatten(),
    };
    let (mut snapshot, schema_id, prepared, state) = match remembered {
        Some(Remembered { snapshot, schema_id, prepared, state }) => (Some(snapshot), schema_id, prepared, Some(state)),
        None => (None, FIRST_SCHEMA_ID, Vec::new(), None),
    };
    let name_case = snapshot.as_ref().map_or(replay.name_case, |snapshot| snapshot.catalog.name_case());
    if let Some(path) = &replay.schema_file {
        snapshot = Some(Snapshot::of_schema_file(path, version, name_case, archive.start())?);
    }
    let catalog = definitions::catalog_at(&position, snapshot, name_case, archive)?;
    Ok((
        Start {
            checkpoint: Checkpoint::new(position, 0),
            catalog,
            schema_id,
            prepared,
            bootstrap: None,
            skips: Skips::default(),
        },
        state,
    ))
}

/// Finds the start, and refuses bounds that cannot be met.
fn locate(replay: &Replay, archive: &Archive) -> Result<Position> {
    let first = archive.start().without_gtids();
    let outside =
        |option, bound: &Bound, extent| Err(ReplayError::Outside { option, bound: bound.clone(), extent }.into());
    for (option, bound) in [("start", &replay.start), ("stop", &replay.stop)] {
        if let Some(bound) = bound.as_ref().filter(|bound| !archive.is_log_of(bound)) {
            return outside(option, bound, format!("have names such as {}", first.file));
        }
    }
    archive.check_joins(replay.stop.as_ref())?;
    let bound = replay.start.clone().unwrap_or_else(|| Bound::At(first.clone()));
    let start = match archive.place(&bound)? {
        BoundLocation::Within(start) => start,
        BoundLocation::Before => return outside("start", &bound, format!("begin later, at {first}")),
        BoundLocation::After(end) => {
            return outside("start", &bound, format!("end before that, at {}", end.without_gtids()));
        }
    };
    let is_first = || Ok::<_, Error>(archive.place(&Bound::At(first))? == BoundLocation::Within(start.clone()));
    if matches!(bound, Bound::Time(_)) && is_first()? {
        warn!("the files have no transaction from before --start; earlier ones may be missing");
    }
    match &replay.stop {
        Some(stop) if stop.precedes(&bound) => Err(ReplayError::Backwards { start: bound, stop: stop.clone() }.into()),
        _ => Ok(start),
    }
}

/// What a stream's state has to say of the start.
struct Remembered {
    snapshot: Snapshot,
    schema_id: u64,
    prepared: Vec<PreparedTransaction>,
    state: State,
}

impl Remembered {
    /// Takes no lock and writes nothing, so the stream may be running.
    fn read(config: &Config, server_id: u32, start: &Position, archive: &Archive) -> Result<Option<Self>> {
        let options = config.store_options(server_id);
        let key = options.server_id;
        let mut state = State::open(options)?;
        let stored = state.stored()?;
        let Some(followed_to) = stored.followed_to.filter(|_| stored.followed_server_id == Some(key)) else {
            let (client_id, gtid_mode) = (&config.client_id, config.gtid_mode);
            warn!(
                "the state store has nothing of client {client_id:?} for server_id {server_id} and gtid_mode={gtid_mode}"
            );
            return Ok(None);
        };
        // History is complete from its beginning to `followed_to`. This is the point of it that is nearest to the start.
        let nearest = match state.history_start()? {
            Some(beginning) if !start.covers(&beginning) => Some(beginning),
            _ => (!followed_to.covers(start)).then(|| followed_to.clone()),
        };
        let Some((schema_id, catalog)) = state.catalog_at(nearest.as_ref().unwrap_or(start))? else { return Ok(None) };
        info!("read {} tables from the state store", catalog.tables().count());

        let mut prepared = state.prepared()?;
        if !prepared.is_empty() {
            let held_at = match archive.try_place(&followed_to.into())? {
                Some(BoundLocation::Within(at)) => Some(at.without_gtids()),
                _ => None,
            };
            drop_doubtful(&mut prepared, held_at.as_ref(), &start.without_gtids(), archive)?;
        }
        Ok(Some(Self {
            snapshot: Snapshot { catalog, position: nearest, is_vouched_for: false },
            schema_id,
            prepared,
            state,
        }))
    }
}
