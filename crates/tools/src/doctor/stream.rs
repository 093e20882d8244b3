//! The stream's state, and whether a start could go on from it.

use parking_lot::Mutex;
use rowtide_engine::Predecessor;
use rowtide_engine::progress::Start;
use rowtide_engine::skips::Blocker;
use rowtide_engine::source::Source;
use rowtide_engine::start;
use rowtide_engine::stop::Stop;
use rowtide_state::{State, StoreOptions};
use rowtide_takeover::Configured;
use uuid::Uuid;

use super::check::{CheckResult, Failure, Prerequisite, pass_unless};
use super::context::{BINLOG, Context, GRANTS, GTID, POSITION, STATE};
use super::{access, binlog, disk};
use crate::position::next_transaction;

pub(super) struct Store {
    /// Read-only.
    pub(super) state: Mutex<State>,
    pub(super) stream_id: Uuid,
    is_in_use: bool,
}

/// What a start would begin with.
pub(super) struct Resumption {
    pub(super) source: Source,
    pub(super) start: Start,
    /// The time of the first transaction that it would read.
    pub(super) next_timestamp: Option<u32>,
}

fn options(context: &Context) -> CheckResult<StoreOptions> {
    if context.config().state_dir.is_none() {
        context.state_login().server()?;
    }
    // Without the source no position is checked, and any id will do.
    let server_id = context.source.server().map_or(0, |server| server.info.server_id);
    Ok(StoreOptions { read_only: true, ..context.config().store_options(server_id) })
}

pub(super) fn store(context: &Context) -> CheckResult<&Store> {
    context.store.get(|| {
        let options = options(context)?;
        let is_in_use = options.is_in_use()?;
        let mut state = State::open(options)?;
        state.stored()?;
        Ok(Store { stream_id: state.stream_id(), state: Mutex::new(state), is_in_use })
    })
}

pub(super) fn state(context: &Context) -> CheckResult {
    let config = context.config();
    if !config.replay {
        options(context)?.check_grants()?;
        if let Some((path, Err(cause))) = config.state_dir.as_ref().map(|path| (path, disk::free_bytes(path))) {
            return Err(format!(
                "cannot write to {path:?}: {cause}. Check its permissions, or choose another --state_dir"
            )
            .into());
        }
    }
    let use_of_it = if store(context)?.is_in_use { "an instance is running" } else { "no instance is running" };
    let access = if config.replay { "read" } else { "written" };
    Ok(format!("can be {access}; {use_of_it} with client_id {:?}", config.client_id))
}

/// `None` for a stream that would begin at the present.
pub(super) fn resumption(context: &Context) -> CheckResult<&Option<Resumption>> {
    context.resumption.get(|| {
        let (config, Store { state, stream_id, .. }) = (context.config(), store(context).found_by(STATE)?);
        binlog::settings(context).found_by(BINLOG)?;
        binlog::gtid(context).found_by(GTID)?;
        access::grants(context).found_by(GRANTS)?;
        context.schema_login().server()?;

        let mut source = Source::open(config, &Stop::default())?;
        source.use_segments(&config.buffer.directory, *stream_id);
        let mut stored = state.lock().stored()?;
        Configured.adopt_position(config, &source, state, &mut stored)?;
        // The capture of a first start may make DDL wait.
        if stored.checkpoint.is_none() && stored.elsewhere.is_empty() && config.init_position.is_none() {
            return Ok(None);
        }
        let (start, _) = start::find(config, &source, &Configured, state)?;
        let position = &start.checkpoint.position;
        let common = source.confirm(position)?;
        let next_timestamp =
            next_transaction(&source, common.as_ref().unwrap_or(position))?.map(|opening| opening.timestamp);
        Ok(Some(Resumption { source, start, next_timestamp }))
    })
}

pub(super) fn position(context: &Context) -> CheckResult {
    Ok(match resumption(context)? {
        Some(Resumption { start, .. }) => format!("a start goes on from {}", start.checkpoint.position),
        None => "none is stored, so the first start begins where the binlog ends".to_owned(),
    })
}

pub(super) fn last_stop(context: &Context) -> CheckResult {
    let read = |resumption: &Resumption| {
        let mut state = store(context)?.state.lock();
        Ok::<_, Failure>(Blocker::read(&mut state, &resumption.start.checkpoint.position)?)
    };
    let blocker = resumption(context).found_by(POSITION)?.as_ref().map(read).transpose()?.flatten();
    let problem = blocker.map(|Blocker { transaction, stopped_at, reason }| {
        format!(
            "at {stopped_at} the stream stopped at the transaction at {transaction}: {reason}. Or give that \
             transaction up with `rowtide position skip`"
        )
    });
    pass_unless(problem, "no transaction is known to block the stream")
}
