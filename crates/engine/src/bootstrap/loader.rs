//! The loader's thread: takes up one request after another, in as many attempts as each needs.

use std::convert::Infallible;
use std::slice;
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use rowtide_formats::OutputOptions;
use rowtide_mysql::{TableShape, capture_tables};
use rowtide_schema::{Table, TableKind};
use rowtide_state::{Request, State};
use tracing::warn;

use super::chunk_reader::ChunkReader;
use super::job::MAX_SNAPSHOT_ROWS;
use super::pace::Pace;
use super::secrets;
use super::session::{AttemptEnd, LoaderContext, Session};
use super::snapshot::{Snapshot, SnapshotTries};
use super::{Action, Job, Mailbox, RepairKeys, changes_carry_rows};
use crate::Config;
use crate::config::Bootstrapper;
use crate::retry::Retries;
use crate::source::Source;
use crate::stop::Stop;

const IDLE_CHECK: Duration = Duration::from_secs(1);
const BETWEEN_ATTEMPTS: Duration = Duration::from_millis(10);
/// How long the rows that meet a condition are counted.
const COUNT_TIME: Duration = Duration::from_secs(1);

pub(super) struct Loader {
    context: LoaderContext,
    is_sync: bool,
    /// Whether each change carries its row.
    has_whole_changes: bool,
    output: OutputOptions,
    pace: Pace,
    /// The request of the last attempt.
    last: Option<u64>,
    snapshots: SnapshotTries,
}

impl Loader {
    pub(super) fn new(
        config: &Config,
        source: Source,
        mailbox: Arc<Mailbox>,
        state: Weak<Mutex<State>>,
        stop: Stop,
    ) -> Self {
        let has_heartbeats = config.state_dir.is_none() && config.main.address() == source.address();
        let has_whole_changes = source.info.full_row_image && changes_carry_rows(&config.output);
        Self {
            context: LoaderContext { source, mailbox, state, stop, by_gtid: config.gtid_mode, has_heartbeats },
            is_sync: config.bootstrap.mode == Bootstrapper::Sync,
            has_whole_changes,
            output: config.output.clone(),
            pace: Pace::new(config.bootstrap.max_rows_per_second),
            last: None,
            snapshots: SnapshotTries::default(),
        }
    }

    pub(super) fn run(mut self) {
        let mut backoff = Retries::new();
        while !self.context.stop.is_requested() {
            let Some((attempt, id, request)) = self.context.mailbox.next_request(IDLE_CHECK) else { continue };
            if self.last == Some(id) {
                self.context.stop.pause(BETWEEN_ATTEMPTS);
            } else {
                self.last = Some(id);
                self.snapshots = SnapshotTries::default();
                backoff = Retries::new();
            }
            let began = Instant::now();
            let Err(end) = self.attempt(attempt, id, &request);
            self.context.mailbox.end_attempt(attempt);
            if let AttemptEnd::Retry(why) | AttemptEnd::Failed(why) = end
                && !self.context.stop.is_requested()
            {
                let title =
                    self.context.mailbox.job().map_or_else(|| request.title(id), |job| job.title(&request.table));
                warn!("{title} is held up: {why}; trying again");
                backoff.note_try_since(began);
                // A stop ends the loop.
                let _ = backoff.wait(&self.context.stop);
            }
        }
    }

    /// It is always the decoder that ends a load, so even a good attempt ends with [`AttemptEnd::Ended`].
    fn attempt(&mut self, attempt: u64, id: u64, request: &Request) -> Result<Infallible, AttemptEnd> {
        let mut session = Session::open(&self.context, attempt)?;
        session.send(Action::Begin(id, request.clone()))?;
        session.catch_up()?;
        self.pace.start_over();
        let load = Attempt { session: &mut session, request, pace: &mut self.pace, snapshots: &mut self.snapshots };
        let Err(end) = match self.context.mailbox.job() {
            Some(job) => load.run_job(&job),
            None => load.run(self.is_sync, self.has_whole_changes, &self.output),
        };
        let AttemptEnd::Failed(why) = end else { return Err(end) };
        let why = if self.output.column_rules.has_masks() { secrets::without_quotations(why) } else { why };
        // The request may be run again.
        self.snapshots = SnapshotTries::default();
        session.reconnect()?;
        session.send(Action::Fail(why))?;
        session.catch_up()?;
        Err(AttemptEnd::Ended)
    }
}

/// An attempt that the decoder has begun.
struct Attempt<'a, 's> {
    session: &'a mut Session<'s>,
    request: &'a Request,
    pace: &'a mut Pace,
    snapshots: &'a mut SnapshotTries,
}

impl Attempt<'_, '_> {
    fn run(mut self, is_sync: bool, has_whole_changes: bool, output: &OutputOptions) -> Result<Infallible, AttemptEnd> {
        let mask_key = output.column_rules.key();
        let shape = Arc::new(self.describe()?);
        let opened = self.request.condition.as_deref().map(|stored| secrets::open_condition(stored, mask_key));
        let opened = opened.transpose().map_err(AttemptEnd::Failed)?;
        let condition = opened.as_deref();
        let connection = &mut self.session.connection;
        let context = self.session.sender.context;
        if let Some(condition) = condition {
            connection.check_condition(&shape, condition).map_err(|error| match AttemptEnd::from(error) {
                AttemptEnd::Failed(why) => {
                    AttemptEnd::Failed(format!("its `where` is not a condition on this table: {why}"))
                }
                end => end,
            })?;
        }
        let repair =
            self.request.repair.as_ref().map(|it| RepairKeys::read(it, &shape, output, connection)).transpose()?;
        let key = match repair {
            Some(_) => shape.key.as_ref(),
            // While the stream is held, a row that moves behind the chunks would be missed unless its change carries it.
            None => shape.walkable_key().filter(|_| !is_sync || has_whole_changes),
        };
        let total = context.mailbox.progress(|progress| progress.walk().and(progress.load.as_ref()).map(|it| it.total));
        let total = total.or(repair.as_ref().map(|repair| repair.walk.owed.len() as u64));
        let total = total.map_or_else(|| connection.estimate_rows(&shape, condition, COUNT_TIME), Ok)?;
        self.session.send(Action::Open { shape: Arc::clone(&shape), in_chunks: key.is_some(), total, repair })?;
        self.session.catch_up()?;
        match key {
            Some(key) => ChunkReader::new(self.session, &shape, key, condition, self.pace)?.run(),
            None => {
                // Under `sync`, changes may be older than the rows, and those to a key lead to the same end.
                let allows_overlap = is_sync && shape.key.is_some();
                Snapshot {
                    shape: &shape,
                    condition,
                    allows_overlap,
                    may_lock: true,
                    pace: self.pace,
                    history: self.snapshots,
                }
                .read(self.session)
            }
        }
    }

    /// Nobody has asked for it, so it takes no lock, and holds up changes only for a small table without a key.
    fn run_job(self, job: &Job) -> Result<Infallible, AttemptEnd> {
        let table = self.capture()?;
        let connection = &mut self.session.connection;
        let shape = Arc::new(job.shape(table, connection)?);
        let key = if matches!(job, Job::Fill { .. }) { shape.walkable_key() } else { shape.key.as_ref() };
        if key.is_none() && connection.estimate_rows(&shape, None, COUNT_TIME)? > MAX_SNAPSHOT_ROWS {
            return Err(AttemptEnd::Failed("it is large, and has no key to be read along. Give it one".to_owned()));
        }
        self.session.send(Action::Open {
            shape: Arc::clone(&shape),
            in_chunks: key.is_some(),
            total: 0,
            repair: None,
        })?;
        self.session.catch_up()?;
        let Self { session, pace, snapshots: history, .. } = self;
        match key {
            Some(key) => ChunkReader::new(session, &shape, key, None, pace)?.run(),
            None => Snapshot { shape: &shape, condition: None, allows_overlap: false, may_lock: false, pace, history }
                .read(session),
        }
    }

    fn describe(&mut self) -> Result<TableShape, AttemptEnd> {
        let table = self.capture()?;
        let key = self.request.repair.as_ref().map_or(&[][..], |repair| &repair.columns);
        Ok(self.session.connection.table_shape_along(table, key)?)
    }

    fn capture(&self) -> Result<Table, AttemptEnd> {
        // The session that reads rows does not convert text, which a capture relies on.
        let mut catalog = self.session.sender.context.connect_for_catalog()?;
        match capture_tables(&mut catalog, slice::from_ref(&self.request.table))?.pop() {
            Some(table) if table.kind != TableKind::Sequence => Ok(table),
            Some(_) => Err(AttemptEnd::Failed("it is a sequence, whose rows are never delivered".to_owned())),
            None => Err(AttemptEnd::Failed(
                "there is no such table, or the account lacks SELECT on it. A view cannot be loaded".to_owned(),
            )),
        }
    }
}
