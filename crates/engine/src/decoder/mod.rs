//! The decoder's thread: from whole groups of events to batches of messages.
//!
//! Each group gets its [`Outline`] first, and then its messages. Only at its end does the position
//! move, so a stop at any point leaves a checkpoint between two transactions.
//!
//! A [`Transaction`] knows nothing of bootstraps, skips or exactly-once delivery. It is given a [`Disposition`], which says
//! whether its changes are to be sent, and an [`Observer`](observer::Observer), which the bootstrap's [`Merger`] is. Between two
//! transactions the merger writes through a [`MergeContext`], which lets it read the definitions and change only the output.

mod body;
mod cascades;
mod definitions;
mod drift;
mod gaps;
mod host;
mod housekeeping;
mod indexing;
mod merger;
mod observer;
mod outbox;
mod outline;
mod prepared;
mod query_guard;
mod renames;
mod routes;
mod savepoints;
mod schema_notes;
mod topics;
mod transaction;
mod writer;
mod xa;

use std::cell::RefCell;
use std::sync::Arc;
use std::time::Duration;

use rowtide_binlog::{Description, EventError, Group, Inflater};
use rowtide_buffer::{BufferError, Cursor, Groups, LongGroup, Mark, Next};
use rowtide_change::Encoder;
use rowtide_formats::{OutputOptions, WithEncoder};
use rowtide_monitor::{Decoding, Metrics};
use rowtide_schema::{Catalog, Table};
use rowtide_script::Script;
use tracing::info;

pub use merger::as_followed;
pub(crate) use outbox::{Channel, Fence, Outbox};
pub(crate) use prepared::{id_of as prepared_id, is_before as is_prepared_before};

use crate::Config;
use crate::bootstrap::{Mailboxes, Progress};
use crate::cascade::Resources;
use crate::error::{Cause, Error, ErrorKind, Fault, Result, ScriptFailure};
use crate::lookup::Lookup;
use crate::progress::Start;
use crate::selection::LiveFilter;
use crate::skips::Skips;
use crate::stop::Stop;
use body::{Body, Visit};
use cascades::{CascadeSetup, Cascades};
use definitions::Definitions;
use drift::DecoderView;
use gaps::{Disposition, Gaps};
use host::{StreamHost, outside_transaction};
use merger::{MergeContext, Merger};
use observer::Commit;
use outbox::Effects;
use outline::{Ending, Outline};
use prepared::Prepared;
use routes::Routes;
use transaction::Transaction;
use writer::Writer;
use xa::Keep;

/// Within a long group, the decoder shows that it moves after this much.
const REPORT_BYTES: usize = 1 << 20;

/// What a decoder shares with the rest of its stream.
pub(crate) struct Context {
    pub(crate) stop: Stop,
    pub(crate) filter: LiveFilter,
    pub(crate) cascades: Option<Resources>,
    pub(crate) metrics: Arc<Metrics>,
}

/// A decoder with the encoder that its configuration has chosen.
pub(crate) struct Decoder {
    mailboxes: Mailboxes,
    pub(crate) steps: Box<dyn Steps>,
}

/// A decoder's work, in steps of about a chunk of the buffer.
pub(crate) trait Steps: Send {
    fn begin(&mut self) -> Result<()>;

    fn step(&mut self, cursor: &mut Cursor) -> Result<Step>;

    /// Sends the messages of all whole transactions.
    fn finish(&mut self) -> Result<()>;
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Step {
    Worked,
    /// All has been sent. The next step is due when there is more, or after this long.
    Idle(Option<Duration>),
    /// The stream stops, or the buffer's log has ended.
    Ended,
}

/// All that a decoder is made of, but its encoder.
struct Setup<'a> {
    config: &'a Config,
    options: &'a OutputOptions,
    lookup: Arc<dyn Lookup>,
    start: Start,
    loads: Progress,
    outbox: Outbox,
    context: Context,
}

/// The decoder's loop, which is compiled once for each encoder.
struct DecodeLoop<E: Encoder> {
    state: DecodeState<E>,
    merger: Merger<E>,
    inflater: Inflater,
    prepared: Prepared,
    script: Option<Script>,
    skips: Skips,
    lookup: Arc<dyn Lookup>,
    filter: LiveFilter,
    stop: Stop,
}

/// All that the events of a transaction act on.
struct DecodeState<E: Encoder> {
    definitions: Definitions,
    routes: Routes<E>,
    writer: Writer<E>,
    cascades: Cascades<E>,
    /// Merges the loads that the cascades need.
    jobs: Merger<E>,
    gaps: Gaps,
    metrics: Arc<Metrics>,
}

/// A fault of the transaction at hand, which is yet to be given its position, or any other error.
enum Failure {
    Fault(Box<Fault>),
    Other(Error),
}

impl From<Fault> for Failure {
    fn from(fault: Fault) -> Self {
        Self::Fault(Box::new(fault))
    }
}

impl From<EventError> for Failure {
    fn from(error: EventError) -> Self {
        Fault::Event(error).into()
    }
}

impl From<BufferError> for Failure {
    fn from(error: BufferError) -> Self {
        Self::Other(error.into())
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self::Other(error)
    }
}

impl Decoder {
    pub(crate) fn new(
        config: &Config,
        lookup: Arc<dyn Lookup>,
        start: Start,
        loads: Progress,
        outbox: Outbox,
        context: Context,
    ) -> Result<Self> {
        check_outboxes(config, &start.catalog, &*lookup)?;
        let options = &config.output_on(&start.catalog);
        options.with_encoder(Setup { config, options, lookup, start, loads, outbox, context })
    }

    pub(crate) fn mailboxes(&self) -> &Mailboxes {
        &self.mailboxes
    }

    /// Decodes until the stream stops, the buffer's log ends, or a transaction cannot be delivered. In each case
    /// all whole transactions are sent.
    pub(crate) fn run(mut self, mut cursor: Cursor) -> Result<()> {
        let outcome = self.drain(&mut cursor);
        outcome.and(self.steps.finish())
    }

    fn drain(&mut self, cursor: &mut Cursor) -> Result<()> {
        self.steps.begin()?;
        loop {
            match self.steps.step(cursor)? {
                Step::Worked => {}
                Step::Idle(timeout) => cursor.wait(timeout)?,
                Step::Ended => return Ok(()),
            }
        }
    }
}

/// Refuses outboxes that could give no events. `catalog` may be older than the DDL that has prepared one, so the server's
/// present table has the last word. A replay's files need not have the table at all.
fn check_outboxes(config: &Config, catalog: &Catalog, lookup: &dyn Lookup) -> Result<()> {
    let Some(server) = lookup.server_tables() else { return Ok(()) };
    for (name, fault) in config.outbox_faults(catalog) {
        let is_it = |table: &Table| table.name == name && config.follows(&name, catalog.name_case());
        let present = server.present_definition(&name)?.filter(is_it);
        if let Some(fault) = present.map_or(Some(fault), |table| config.outbox_fault(&table, catalog)) {
            return Err(invalid(fault));
        }
    }
    Ok(())
}

/// For a configuration that does not fit the tables.
fn invalid(fault: impl Into<Box<dyn std::error::Error + Send + Sync>>) -> Error {
    Error::new(ErrorKind::Invalid, fault)
}

impl WithEncoder for Setup<'_> {
    type Output = Result<Decoder>;

    fn call<E: Encoder>(self, mut encoder: E) -> Result<Decoder> {
        let Self { config, options, lookup, start, loads, mut outbox, context } = self;
        let Context { stop, filter, cascades: resources, metrics } = context;
        encoder.work_for(Box::new(StreamHost { stop: stop.clone(), metrics: Arc::clone(&metrics) }));
        let mut inflater = Inflater::default();
        let prepared = Prepared::restore(start.prepared, &mut inflater)?;
        let name_case = start.catalog.name_case();
        let owing = loads.owing.clone();
        let revision = loads.revision();
        let merger = Merger::new(config, loads, &start.catalog, &mut outbox);
        let jobs = Merger::for_jobs(config, &start.catalog, &mut outbox);
        let mailboxes = Mailboxes {
            loads: Arc::clone(merger.mailbox()),
            jobs: resources.as_ref().and_then(|it| it.store.as_ref()).map(|_| Arc::clone(jobs.mailbox())),
        };
        let routes = Routes::new(config, options, filter.get(), Arc::clone(&metrics), name_case);
        let definitions = Definitions::new(
            start.catalog,
            start.schema_id,
            Arc::clone(&lookup),
            stop.clone(),
            Arc::clone(&metrics),
            config.ignore_missed_changes,
        );
        let setup = CascadeSetup {
            config: &config.cascades,
            resources: resources.as_ref(),
            position: outbox.position(),
            revision,
            owing,
        };
        let cascades = Cascades::new(setup, &definitions, routes.selection(), options, Arc::clone(&metrics));
        cascades.mark(&mut outbox);
        let writer = Writer::new(encoder, outbox, options);
        let gaps = Gaps::new(config.ignore_missed_changes);
        let state = DecodeState { definitions, routes, writer, cascades, jobs, gaps, metrics };
        let script = config.script.clone();
        let decoder =
            DecodeLoop { state, merger, inflater, prepared, script, skips: start.skips, lookup, filter, stop };
        Ok(Decoder { mailboxes, steps: Box::new(decoder) })
    }
}

impl<E: Encoder> Steps for DecodeLoop<E> {
    /// Each decoder runs the script afresh. It may see rows again, and a `state` that knew them could have it suppress
    /// what was never delivered.
    fn begin(&mut self) -> Result<()> {
        if let Some(script) = &self.script {
            let started = script.start().and_then(|editor| self.state.writer.encoder.edit_with(editor));
            started.map_err(|error| Cause::Script(ScriptFailure { occasion: "its start".to_owned(), error }))?;
        }
        self.state.routes.check_topics(self.state.definitions.catalog()).map_err(invalid)?;
        self.state.introduce_tables()
    }

    fn step(&mut self, cursor: &mut Cursor) -> Result<Step> {
        self.state.writer.outbox.wait_for_store(&self.stop, &self.state.metrics)?;
        if self.stop.is_requested() {
            return Ok(Step::Ended);
        }
        self.state.check_drift();
        let next_due = self.state.write_when_due()?;
        let has_indexed = (self.state.cascades.is_active() || self.state.jobs.has_job()) && self.serve_cascades()?;
        let has_merged = self.merger.is_wanted() && self.merge()?;
        match cursor.advance()? {
            Next::Groups(groups) => self.decode_groups(&groups)?,
            Next::Long(long) => self.decode_long(&long, cursor)?,
            Next::Idle if has_merged || has_indexed => {}
            Next::Idle => {
                self.state.writer.outbox.send()?;
                self.state.metrics.set_decoding(Decoding::Idle);
                let waits = [self.state.definitions.max_idle_wait(), self.state.cascades.max_idle_wait(), next_due];
                return Ok(Step::Idle(waits.into_iter().flatten().min()));
            }
            Next::End => return Ok(Step::Ended),
        }
        Ok(Step::Worked)
    }

    fn finish(&mut self) -> Result<()> {
        let DecodeState { writer: Writer { outbox, .. }, definitions, gaps, .. } = &mut self.state;
        info!(
            unknown_tables = definitions.lost,
            replaced_definitions = definitions.replaced,
            missed_changes = gaps.count(),
            "stopping at {}",
            outbox.position()
        );
        outbox.finish()
    }
}

impl<E: Encoder> DecodeLoop<E> {
    /// Takes a step of a bootstrap if one is due, and says whether one was.
    #[cold]
    fn merge(&mut self) -> Result<bool> {
        self.state.use_filter(&self.filter);
        self.merger.serve(&mut self.state.merge_context())
    }

    /// Lets all of a bootstrap go first that has to come before `group`.
    #[cold]
    fn merge_before(&mut self, group: &Body<'_>, file: &Arc<str>) -> Result<(), Failure> {
        let may_change_table = self.merger.may_change_table(group, &mut self.inflater)?;
        Ok(self.merger.merge_before(
            &Commit::of(group, file),
            may_change_table,
            &mut self.state.merge_context(),
            &self.stop,
        )?)
    }

    /// To be called before each run of groups, with where it begins.
    fn enter_run(&mut self, file: &Arc<str>, offset: u64, description: Description) {
        self.state.metrics.set_decoding(Decoding::Working);
        self.state.use_filter(&self.filter);
        if *file != self.state.writer.outbox.position().file {
            self.state.writer.outbox.enter_file(file, offset);
            if description.after_restart {
                self.state.definitions.note_restart();
                self.state.record_edits();
            }
        }
    }

    fn decode_groups(&mut self, groups: &Groups<'_>) -> Result<()> {
        let Groups { file, events: mut rest, mut offset, .. } = *groups;
        self.enter_run(file, offset, groups.description);
        self.state.writer.outbox.reach(groups.mark_before(rest));
        while !rest.is_empty() && !self.stop.is_requested() {
            let group = Group::split_off(&mut rest, offset, groups.description).map_err(|error| Cause::Unreadable {
                file: file.to_string(),
                offset,
                error,
            })?;
            self.pass(&Body::whole(&group), file, None, groups.mark_before(rest))?;
            offset = group.end_offset;
        }
        Ok(())
    }

    #[cold]
    fn decode_long(&mut self, long: &LongGroup, cursor: &mut Cursor) -> Result<()> {
        let file = long.file();
        let offset = long.offset();
        self.enter_run(file, offset, long.description());
        let head = long.head().map_err(|error| Cause::Unreadable { file: file.to_string(), offset, error })?;
        let cursor = RefCell::new(cursor);
        let lookup = Arc::clone(&self.lookup);
        let stop = self.stop.clone();
        let metrics = Arc::clone(&self.state.metrics);
        let parts = |visit: Visit<'_>| {
            let mut unreported = 0;
            let mut visit = |offset, events: &[u8]| {
                // A pass that sends nothing gives no other sign of progress.
                unreported += events.len();
                if unreported >= REPORT_BYTES {
                    unreported = 0;
                    metrics.set_decoding(Decoding::Working);
                }
                visit(offset, events)
            };
            if long.is_elided() {
                body::fetch(&*lookup, file, &head, &stop, &mut visit)
            } else {
                cursor.borrow_mut().read_parts(long, visit)
            }
        };
        let keep = |key: &str| cursor.borrow_mut().keep(long, key);
        self.pass(&Body::in_parts(&head, &parts), file, Some(&keep), long.end())
    }

    /// Decodes `group`, and moves to its end, which is at `mark` in the buffer.
    #[inline]
    fn pass(&mut self, group: &Body<'_>, file: &Arc<str>, keep: Option<Keep<'_>>, mark: Mark) -> Result<()> {
        let decoded = if group.is_tentative {
            Ok(Effects::default())
        } else if self.skips.take(group, file) {
            self.skip_group(group, file, keep)
        } else {
            self.decode_group(group, file, keep, false)
        };
        let effects = decoded.map_err(|failure| match failure {
            Failure::Other(error) => error,
            Failure::Fault(fault) => Cause::Undeliverable {
                file: file.to_string(),
                offset: group.offset,
                end_offset: group.end_offset,
                gtid: group.gtid,
                timestamp: group.timestamp(),
                fault: *fault,
            }
            .into(),
        })?;
        if self.state.cascades.is_active() {
            self.settle_cascades();
        }
        self.state.writer.outbox.end_transaction(group, effects);
        self.state.writer.outbox.reach(mark);
        self.state.record_edits();
        if self.state.definitions.has_new_unknown() {
            self.state.check_drift();
        }
        self.state.writer.outbox.send_if_full()
    }

    #[cold]
    fn skip_group(&mut self, group: &Body<'_>, file: &Arc<str>, keep: Option<Keep<'_>>) -> Result<Effects, Failure> {
        let decoded = self.decode_group(group, file, keep, true);
        if decoded.is_err() {
            self.state.cascades.distrust_all("a transaction that is left out cannot be read");
        }
        self.state.gaps.end_skipped(decoded, file, group.offset, &mut self.state.writer.outbox.tally)
    }

    #[inline]
    fn decode_group(
        &mut self,
        group: &Body<'_>,
        file: &Arc<str>,
        keep: Option<Keep<'_>>,
        is_skipped: bool,
    ) -> Result<Effects, Failure> {
        if self.merger.is_holding() {
            self.merge_before(group, file)?;
        }
        if self.state.jobs.is_holding() {
            self.merge_job_before(group, file)?;
        }
        let outbox = &mut self.state.writer.outbox;
        let disposition = if is_skipped {
            self.merger.note_skipped(group, self.state.definitions.catalog(), &mut self.inflater, outbox)?;
            Disposition::Skipped
        } else if outbox.is_delivered(group, file) {
            Disposition::AlreadyDelivered
        } else {
            Disposition::Deliver
        };
        outbox.begin_transaction(group, file);
        let outline = Outline::of(group, &mut self.inflater)?;
        match &outline.ending {
            Ending::Final => Transaction::new(&mut self.state, &mut self.merger, file, group, disposition).deliver(
                group,
                &outline,
                &mut self.inflater,
            ),
            Ending::Prepares(id) => self.prepare(id, group, file, keep),
            Ending::Settles(outcome) => self.settle(outcome, group, file, disposition),
        }
    }
}

impl<E: Encoder> DecodeState<E> {
    fn merge_context(&mut self) -> MergeContext<'_, E> {
        self.with_jobs().1
    }

    fn with_jobs(&mut self) -> (&mut Merger<E>, MergeContext<'_, E>) {
        let Self { writer, definitions, routes, cascades, jobs, metrics, .. } = self;
        let selection = routes.selection();
        (jobs, MergeContext { writer, definitions, selection, options: routes.options(), cascades, metrics })
    }

    /// To be called between transactions.
    #[inline]
    fn use_filter(&mut self, filter: &LiveFilter) {
        self.routes.use_filter(filter.get());
        self.cascades.use_filter(self.routes.selection(), self.definitions.catalog());
    }

    /// Sends the definitions of the tables that exist at the start, if the encoder tells any.
    fn introduce_tables(&mut self) -> Result<()> {
        self.writer.encoder.note_catalog(self.definitions.catalog(), |name| self.routes.selection().follows(name));
        let changes = self.writer.encoder.take_schema_changes();
        if changes.is_empty() {
            return Ok(());
        }
        self.writer.outbox.announce(changes)?;
        self.writer.outbox.send()
    }

    /// Sends what the encoder writes by the clock, between transactions. Returns how soon more is due.
    fn write_when_due(&mut self) -> Result<Option<Duration>> {
        let Writer { encoder, outbox, .. } = &mut self.writer;
        let count = outbox.batch.len();
        let next_due = encoder.write_when_due(&mut outbox.batch).map_err(outside_transaction)?;
        if outbox.batch.len() > count {
            outbox.send_in_place()?;
        }
        Ok(next_due)
    }

    /// To be called between transactions.
    fn check_drift(&mut self) {
        let Self { definitions, writer: Writer { outbox, .. }, routes, .. } = self;
        definitions.check_drift(&DecoderView {
            position: outbox.position(),
            has_reached: &|mark| outbox.has_reached(mark),
            selection: routes.selection(),
            buffer: outbox.buffer(),
        });
        self.record_edits();
    }

    #[inline]
    fn record_edits(&mut self) {
        self.cascades.follow_edits(&self.definitions);
        if let Some((id, edits)) = self.definitions.take_entry() {
            self.writer.outbox.record(id, edits);
        }
    }
}
