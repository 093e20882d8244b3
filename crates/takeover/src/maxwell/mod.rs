//! Going on where Maxwell has stopped, and letting Maxwell go on where rowtide stops.
//!
//! A position is Maxwell's if rowtide has never stored one, or if it has moved and Maxwell has written heartbeats since
//! rowtide last ran. An operator's edit leaves no heartbeat. The start then proceeds as for any position that rowtide
//! did not store, which begins a new epoch, but with the tables of Maxwell's history in place of its own.

mod history;
mod position;

use std::ops::ControlFlow::Break;

use parking_lot::Mutex;
use rowtide_binlog::Position;
use rowtide_engine::error::{Error, ErrorKind, Result, if_readable};
use rowtide_engine::lookup::Lookup;
use rowtide_engine::source::Source;
use rowtide_engine::{Config, Predecessor};
use rowtide_mysql::Connection;
use rowtide_schema::Catalog;
use rowtide_state::{Checkpoint, PositionRow, ServerCheckpoint, State, StateError, Stored, all_positions};
use tracing::{info, warn};

use history::{Followed, History, HistoryError, HistoryWriter, MaxwellSchema};

/// Maxwell, whose state is in the database that rowtide's would be in.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Maxwell;

impl Predecessor for Maxwell {
    fn adopt_position(
        &self,
        config: &Config,
        source: &Source,
        state: &Mutex<State>,
        stored: &mut Stored,
    ) -> Result<()> {
        let has_moved =
            stored.followed_to.as_ref() != stored.checkpoint.as_ref().map(|checkpoint| &checkpoint.position);
        let may_be_maxwells = stored.followed_to.is_none() || (has_moved && state.lock().has_maxwell_run()?);
        if config.init_position.is_some() || !may_be_maxwells {
            return Ok(());
        }
        let Some(mut maxwell) = open(config)? else { return Ok(()) };
        let positions = positions(&mut maxwell, config)?;
        let Some(row) = anchor(&positions, config, source) else {
            // The start recovers from these, or refuses them.
            let mut own: Vec<_> = positions.into_iter().filter(|row| row.is_own).map(|row| row.stored).collect();
            own.retain(|row| {
                ![config.position_key(source.info.server_id), source.info.server_id].contains(&row.server_id)
            });
            if !own.is_empty() {
                state.lock().forget_before_maxwell()?;
                *stored = Stored { elsewhere: own, ..Stored::default() };
            }
            return Ok(());
        };

        let left = &row.stored.checkpoint;
        let position = if row.is_own {
            info!("taking over from Maxwell, which has stopped at {}", left.position);
            position::after_delivered(config, source, row)?
        } else if let Some(position) = borrowed(config, source, row)? {
            info!("this client has no position, so it starts at another's, as in Maxwell: {}", left.position);
            position
        } else {
            warn!("this client has no position, and another's, {}, is not in this server's binlog", left.position);
            return Ok(());
        };
        state.lock().forget_before_maxwell()?;
        *stored = Stored { checkpoint: Some(Checkpoint { position, ..left.clone() }), ..Stored::default() };
        Ok(())
    }

    fn catalog_at(&self, config: &Config, source: &Source, start: &Position) -> Result<Option<(u64, Catalog)>> {
        let Some(mut maxwell) = open(config)? else { return Ok(None) };
        let positions = positions(&mut maxwell, config)?;
        let Some(row) = anchor(&positions, config, source) else { return Ok(None) };

        // Maxwell's history is complete only as far as it has read.
        let is_beyond = config.init_position.is_some() && !row.stored.checkpoint.position.covers(start);
        let left = is_beyond.then(|| if_readable(position::after_delivered(config, source, row))).transpose()?;
        let Some(known_at) = left.unwrap_or_else(|| Some(start.clone())) else { return Ok(None) };
        let place = Checkpoint {
            version_clock: None,
            position: if row.stored.server_id == 0 { known_at.clone() } else { known_at.without_gtids() },
            last_heartbeat_read: row.stored.checkpoint.last_heartbeat_read,
        };
        let Some(schema) = read(&mut maxwell, source.info.server_id, place, source)? else { return Ok(None) };
        let carried = if_readable(source.roll_forward(schema.catalog.clone(), &known_at, start))?;
        carried.map(|tracked| checked(schema, &tracked, start, config, source)).transpose()
    }

    fn catalog_behind_heartbeat(
        &self,
        config: &Config,
        source: &Source,
        start: &Checkpoint,
        old: &ServerCheckpoint,
    ) -> Result<Option<(u64, Catalog)>> {
        let Some(mut maxwell) = open(config)? else { return Ok(None) };
        // The rows of DDL that came before the heartbeat name an earlier one.
        let last_heartbeat_read = start.last_heartbeat_read.saturating_sub(1);
        let place = Checkpoint::new(old.checkpoint.position.without_gtids(), last_heartbeat_read);
        let Some(schema) = read(&mut maxwell, old.server_id, place, source)? else { return Ok(None) };
        let tracked = schema.catalog.clone();
        checked(schema, &tracked, &start.position, config, source).map(Some)
    }

    fn keep_way_back(&self, config: &Config, source: &Source, state: &Mutex<State>, catalog: &Catalog) -> Result<()> {
        let case = catalog.name_case();
        let own_config = config.clone();
        let stream = Followed {
            server_id: source.info.server_id,
            is_mariadb: source.info.version.is_mariadb(),
            catalog: catalog.clone(),
            delivers: Box::new(move |name| own_config.follows(name, case)),
        };
        let open = |connection: &mut Connection, max_row_bytes| {
            HistoryWriter::open(connection, &config.schema_database, stream, max_row_bytes)
        };
        Ok(state.lock().keep_way_back(Box::new(open))?)
    }
}

fn positions(maxwell: &mut History, config: &Config) -> Result<Vec<PositionRow>> {
    Ok(all_positions(&mut maxwell.connection, &config.main, &config.schema_database, &config.client_id)?)
}

fn open(config: &Config) -> Result<Option<History>> {
    let opened =
        Connection::open(&config.main).and_then(|connection| History::open(connection, &config.schema_database));
    opened.map_err(StateError::Server).map_err(|error| {
        let is_only_use = config.state_dir.is_some() && config.main.address() != config.replication.address();
        if !is_only_use {
            return error.into();
        }
        let problem = format!(
            "cannot look for a position of Maxwell's on --host: {error}. If there is none to take over, leave out --host, \
             which --state_dir has no other use for"
        );
        Error::new(ErrorKind::State, problem)
    })
}

fn read(
    maxwell: &mut History,
    server_id: u32,
    checkpoint: Checkpoint,
    source: &Source,
) -> Result<Option<MaxwellSchema>> {
    match maxwell.schema_at(&ServerCheckpoint { server_id, checkpoint }, &source.info) {
        Err(error @ HistoryError::Unusable(_)) => {
            warn!("{error}; the tables are read from the server instead");
            Ok(None)
        }
        Err(HistoryError::Server(error)) => Err(StateError::Server(error).into()),
        Ok(found) => Ok(found),
    }
}

/// `tracked` is what `schema` comes to at `start`.
fn checked(
    schema: MaxwellSchema,
    tracked: &Catalog,
    start: &Position,
    config: &Config,
    source: &Source,
) -> Result<(u64, Catalog)> {
    let count = tracked.tables().count();
    let id = schema.id;
    info!("read {count} tables from Maxwell's schema {id}; checking them against the server");
    let catalog = crate::repair::repaired("Maxwell", tracked, start, config, source)?;
    Ok((schema.id_of(&catalog), catalog))
}

/// The row that Maxwell would start at: this client's, or if that has none for any server, the latest of another.
fn anchor<'a>(positions: &'a [PositionRow], config: &Config, source: &Source) -> Option<&'a PositionRow> {
    let has_own = positions.iter().any(|row| row.is_own);
    let under = |key| positions.iter().find(|row| row.is_own == has_own && row.stored.server_id == key);
    // Turning `gtid_mode` on keeps the place in this server's log.
    let row = under(config.position_key(source.info.server_id)).or_else(|| under(source.info.server_id))?;
    // It may be from an earlier time at which this server was the primary.
    let heartbeat = |row: &PositionRow| row.stored.checkpoint.last_heartbeat_read;
    let is_later = |other: &PositionRow| other.is_own && (1..heartbeat(other)).contains(&heartbeat(row));
    (!(config.failover.master_recovery && positions.iter().any(is_later))).then_some(row)
}

/// The start at another client's `row`, unless that is purged or belongs to another source.
fn borrowed(config: &Config, source: &Source, row: &PositionRow) -> Result<Option<Position>> {
    let present = Connection::open(&config.replication)?.current_position(config.gtid_mode)?;
    let is_at_hand = |position: Position| {
        source.scan(&position, &mut |_| Ok(Break(())))?;
        Ok(position)
    };
    let found = if_readable(position::after_delivered(config, source, row).and_then(is_at_hand))?;
    Ok(found.filter(|position| present.covers(position)))
}
