//! Where a run begins, and with which catalog.
//!
//! Only a stream that has never stored a position starts from the present. Any other goes on from its position or
//! stops, since a jump would lose changes without a sign.

use parking_lot::Mutex;
use rowtide_binlog::{Inflater, Position};
use rowtide_schema::{Catalog, Edit};
use rowtide_state::{Checkpoint, HistoryEntry, PreparedTransaction, State, Stored, Update};
use tracing::{info, warn};

use crate::decoder::{is_prepared_before, prepared_id};
use crate::error::{Cause, Result, if_readable};
use crate::lookup::Lookup;
use crate::progress::Start;
use crate::skips::Skips;
use crate::source::Source;
use crate::threads::keeping_lock;
use crate::{Config, Predecessor, recovery};

/// Finds the start, and what must be stored before anything is sent if that is not how the last run ended.
pub fn find(
    config: &Config,
    source: &Source,
    predecessor: &dyn Predecessor,
    state: &Mutex<State>,
) -> Result<(Start, Option<Update>)> {
    // A capture or a scan may take minutes, and the state's server frees the lock of a session that idles for seconds.
    let found = keeping_lock(state, || {
        let mut stored = state.lock().stored()?;
        predecessor.adopt_position(config, source, state, &mut stored)?;
        let inherited = &|position: &Position| predecessor.catalog_at(config, source, position);
        let (start, update) = match recovery::recover(config, source, predecessor, &stored, state)? {
            Some((start, update)) => (start, Some(update)),
            None => Search { config, server: source, state, stored, inherited }.run()?,
        };
        predecessor.keep_way_back(config, source, state, &start.catalog)?;
        Ok((start, update))
    })?;
    *source.evidence.lock() = state.lock().source_evidence().log.clone();
    Ok(found)
}

/// What a start asks of the server, besides its log.
pub(crate) trait Server: Lookup {
    fn server_id(&self) -> u32;

    /// The start of the transaction that `wanted` lies in, with its GTIDs if the stream goes by those.
    fn locate(&self, wanted: &Position) -> Result<Position>;

    /// The tables as they are now, with the position that they hold at.
    fn capture_present(&self) -> Result<(Position, Catalog)>;

    /// The tables at `position`. Those that DDL has named since come from `fallback`, or are unknown.
    fn capture_past(&self, position: &Position, fallback: Option<&Catalog>) -> Result<Catalog>;

    /// The edits that give `catalog`, which is true at `position`, the details that it lacks.
    fn missing_details(&self, _catalog: &Catalog, _position: &Position) -> Result<Vec<Edit>> {
        Ok(Vec::new())
    }
}

impl Server for Source {
    fn server_id(&self) -> u32 {
        self.info.server_id
    }

    fn locate(&self, wanted: &Position) -> Result<Position> {
        self.locate(wanted)
    }

    fn capture_present(&self) -> Result<(Position, Catalog)> {
        self.capture_present()
    }

    fn capture_past(&self, position: &Position, fallback: Option<&Catalog>) -> Result<Catalog> {
        self.capture_past(position, fallback)
    }

    fn missing_details(&self, catalog: &Catalog, position: &Position) -> Result<Vec<Edit>> {
        self.missing_details(catalog, position)
    }
}

/// The catalog at a position with its `schema_id`, if the history of the tool that ran before has one.
type Inherited<'a> = &'a dyn Fn(&Position) -> Result<Option<(u64, Catalog)>>;

/// The search for a start in the log that the stored position points into.
pub(crate) struct Search<'a> {
    pub(crate) config: &'a Config,
    pub(crate) server: &'a dyn Server,
    pub(crate) state: &'a Mutex<State>,
    pub(crate) stored: Stored,
    pub(crate) inherited: Inherited<'a>,
}

struct Schema {
    catalog: Catalog,
    /// The last entry of the stored history that is in force at the start.
    last_entry: Option<u64>,
    /// The id of the snapshot that has to be stored, unless history up to that entry gives `catalog`.
    snapshot_id: Option<u64>,
}

impl Schema {
    fn unstored(catalog: Catalog, last_entry: Option<u64>) -> Self {
        Self { catalog, last_entry, snapshot_id: Some(last_entry.unwrap_or(0) + 1) }
    }
}

impl Search<'_> {
    pub(crate) fn run(&self) -> Result<(Start, Option<Update>)> {
        let Self { config, server, state, stored, .. } = self;
        let wanted = self.wanted_checkpoint()?;
        let is_moved = stored.followed_to.as_ref() != wanted.as_ref().map(|wanted| &wanted.position);
        let is_chosen = config.init_position.is_some() || is_moved;
        if is_chosen {
            state.lock().begin_epoch();
        }
        let resumes = !is_chosen && stored.followed_server_id == Some(config.position_key(server.server_id()));
        let (checkpoint, schema) = match wanted {
            Some(wanted) => {
                let position = self.complete(wanted.position, resumes)?;
                let schema = self.with_details(self.schema_at(&position)?, &position)?;
                (Checkpoint { position, ..wanted }, schema)
            }
            None => {
                let (position, catalog) = server.capture_present()?;
                info!("first start: captured {} tables", catalog.tables().count());
                (Checkpoint::new(position, 0), Schema::unstored(catalog, None))
            }
        };

        let Schema { catalog, last_entry, snapshot_id } = schema;
        state.lock().forget_history_after(last_entry)?;
        let mut update = Update::from(checkpoint.clone());
        if let Some(id) = snapshot_id {
            let position = checkpoint.position.clone();
            update.history.push(HistoryEntry { id, position, edits: catalog.snapshot().collect() });
        }
        let mut prepared = state.lock().prepared()?;
        if !resumes && !prepared.is_empty() {
            // Only a position that the history reaches is known to be in the same log.
            let from = stored.followed_to.as_ref().filter(|_| last_entry.is_some());
            update.resolved = drop_doubtful(&mut prepared, from, &checkpoint.position, *server)?;
        }
        let bootstrap = state.lock().bootstrap()?;
        let skips = Skips::read(&mut state.lock(), &checkpoint.position)?;
        let schema_id = snapshot_id.or(last_entry).unwrap_or(0);
        let start = Start { checkpoint, catalog, schema_id, prepared, bootstrap, skips };
        let is_stored = resumes && snapshot_id.is_none();
        Ok((start, (!is_stored).then_some(update)))
    }

    fn wanted_checkpoint(&self) -> Result<Option<Checkpoint>> {
        let Self { config, stored, .. } = self;
        if let Some(init) = &config.init_position {
            return Ok(Some(Checkpoint::new(init.position.clone(), init.heartbeat)));
        }
        // Turning `gtid_mode` on keeps the place in this server's log.
        let server_id = self.server.server_id();
        let in_this_log = stored.elsewhere.iter().find(|other| other.server_id == server_id);
        if let Some(checkpoint) = stored.checkpoint.as_ref().or(in_this_log.map(|other| &other.checkpoint)) {
            return Ok(Some(checkpoint.clone()));
        }
        let Some(other) = stored.elsewhere.first() else { return Ok(None) };
        let describe =
            |key: u32| if key == 0 { "under --gtid_mode".to_owned() } else { format!("for server_id {key}") };
        Err(Cause::PositionElsewhere {
            client_id: config.client_id.clone(),
            wanted: describe(config.position_key(server_id)),
            stored: describe(other.server_id),
            position: other.checkpoint.position.clone(),
        }
        .into())
    }

    /// Adds to `position` what someone who has chosen it could not know.
    fn complete(&self, mut position: Position, resumes: bool) -> Result<Position> {
        if !resumes && position.gtids.is_none() {
            position = self.server.locate(&position)?;
        }
        // History is keyed by positions that have the retired domains, of which the server no longer tells.
        if let Some(gtids) = &mut position.gtids {
            gtids.add_all(&self.state.lock().source_evidence().log.retired_domains.domains_not_in(gtids));
        }
        Ok(position)
    }

    /// Completes history that an earlier release or another tool has written.
    fn with_details(&self, mut schema: Schema, position: &Position) -> Result<Schema> {
        // If the log cannot be read from there, the stream says so in its own words.
        let edits = if_readable(self.server.missing_details(&schema.catalog, position))?.unwrap_or_default();
        edits.iter().for_each(|edit| schema.catalog.replay(edit));
        let is_stored = edits.is_empty() || schema.snapshot_id.is_some();
        Ok(if is_stored { schema } else { Schema::unstored(schema.catalog, schema.last_entry) })
    }

    fn schema_at(&self, position: &Position) -> Result<Schema> {
        let (last_entry, mut known) = self.state.lock().catalog_at(position)?.unzip();
        if last_entry.is_none()
            && let Some((id, catalog)) = (self.inherited)(position)?
        {
            return Ok(Schema { catalog, last_entry, snapshot_id: Some(id) });
        }
        let jumped_from = self.stored.followed_to.as_ref().filter(|followed_to| !followed_to.covers(position));
        if let Some(from) = jumped_from {
            warn!("passing over all changes from {from} to {position}");
            if let Some(catalog) = known {
                known = if_readable(self.server.roll_forward(catalog, from, position))?;
            }
        }
        match known {
            Some(catalog) if !self.config.recapture_schema && jumped_from.is_none() => {
                Ok(Schema { catalog, last_entry, snapshot_id: None })
            }
            Some(catalog) if !self.config.recapture_schema => Ok(Schema::unstored(catalog, last_entry)),
            _ => {
                info!(
                    "capturing the schema, and checking the binlog from {position} on for DDL that has changed it since"
                );
                Ok(Schema::unstored(self.server.capture_past(position, known.as_ref())?, last_entry))
            }
        }
    }
}

/// Keeps of the transactions that were prepared at `from` those that the log shows to be so still at `to`, and returns
/// the keys of the others. Any that commits later is looked up then, but its rows may have been purged.
pub(crate) fn drop_doubtful(
    prepared: &mut Vec<PreparedTransaction>,
    from: Option<&Position>,
    to: &Position,
    log: &dyn Lookup,
) -> Result<Vec<String>> {
    let settled = match from.filter(|from| to.covers(from)) {
        Some(from) => if_readable(log.settled_between(from, to))?,
        None => None,
    };
    // One that is prepared at a later place has been so ever since its own GTID.
    let goes_back = to.gtids.is_some() && from.is_some_and(|from| from.gtids.is_some() && from.covers(to));
    let mut inflater = Inflater::default();
    let is_doubtful = |transaction: &mut PreparedTransaction| {
        if goes_back && is_prepared_before(transaction, to) {
            return prepared_id(transaction, &mut inflater).is_none();
        }
        prepared_id(transaction, &mut inflater).zip(settled.as_ref()).is_none_or(|(id, settled)| settled.contains(&id))
    };
    Ok(prepared.extract_if(.., is_doubtful).map(|transaction| transaction.key).collect())
}
