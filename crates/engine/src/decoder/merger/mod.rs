//! The decoder's part in a bootstrap: it takes the loader's steps between two transactions, and keeps the progress.
//!
//! The module `bootstrap` says why that is right. While no load runs, this costs one test for each transaction and each event.

mod changes;
mod deletions;
mod jobs;
mod load_writer;
mod reloads;
mod skipped;
mod steps;
mod touched;
mod window;

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use rowtide_change::{ColumnRules, Encoder, Filter, MaskKey};
use rowtide_monitor::Decoding;
use rowtide_mysql::{KeyReader, TableShape};
use rowtide_schema::{Catalog, NameCase, TableName};
use rowtide_state::loads::is_own;
use tracing::{info, warn};

pub(super) use load_writer::MergeContext;
pub use load_writer::as_followed;

use super::Outbox;
use super::observer::Commit;
use crate::Config;
use crate::bootstrap::{Action, Mailbox, Progress, Step, Updates, changes_carry_rows, holds_values, is_served};
use crate::config::Bootstrapper;
use crate::error::{Cause, Result};
use crate::stop::Stop;
use deletions::Deletions;
use load_writer::LoadWriter;
use window::Window;

/// How often a decoder that holds looks for a stop.
const STOP_CHECK: Duration = Duration::from_millis(100);

pub(super) struct Merger<E: Encoder> {
    mailbox: Arc<Mailbox>,
    progress: Progress,
    /// The key to store the progress under, while that may hold masked values.
    sealing_key: Option<MaskKey>,
    /// The step that waits for its high mark, with the number of its attempt.
    waiting: Option<(u64, Step)>,
    attempt: Option<Attempt<E>>,
    hold: Hold,
    name_case: NameCase,
    is_served: bool,
    /// Whether its loads are the jobs of the cascades.
    serves_jobs: bool,
    /// How many attempts in a row have been ended by cascades of unknown rows.
    spoiled_chunks: u32,
    is_sync: bool,
    loads_excluded: bool,
    /// Whether a row that is left out of its chunk is sent as its last change has left it.
    keeps_rows: bool,
    /// Buffers for the text of a row's old and new key.
    keys: [String; 2],
}

struct Attempt<E: Encoder> {
    number: u64,
    /// The filter that has let the table through.
    filter: Arc<Filter>,
    open: Option<OpenTable<E>>,
}

/// An attempt whose table is known.
struct OpenTable<E: Encoder> {
    shape: Arc<TableShape>,
    /// The tables whose changes may change it.
    ancestors: BTreeSet<TableName>,
    /// A job has none.
    output: Option<LoadWriter<E>>,
    /// Reads the keys of a chunk's rows. A snapshot has none.
    keys: Option<KeyReader>,
    window: Window,
    /// Only a repair has any.
    deletions: Option<Deletions<E>>,
}

/// Which transactions have to wait for the loader.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Hold {
    None,
    /// Those that may change the table.
    Table,
    All,
}

impl<E: Encoder> Merger<E> {
    pub(super) fn new(config: &Config, mut progress: Progress, catalog: &Catalog, outbox: &mut Outbox) -> Self {
        let rules = &config.output.column_rules;
        if !progress.unseal(|sealed| rules.key().unseal(sealed)) {
            warn!("a load starts over, since its progress is encrypted under another key. Keep one in mask_key_file");
        }
        let mut merger = Self {
            mailbox: Mailbox::new(progress.clone(), outbox.buffer().clone()),
            progress,
            sealing_key: None,
            waiting: None,
            attempt: None,
            hold: Hold::None,
            name_case: catalog.name_case(),
            is_served: is_served(config),
            serves_jobs: false,
            spoiled_chunks: 0,
            is_sync: config.bootstrap.mode == Bootstrapper::Sync,
            loads_excluded: config.bootstrap.excluded_tables,
            keeps_rows: !changes_carry_rows(&config.output),
            keys: Default::default(),
        };
        // What an exactly-once sink has may be ahead of the state store, and its next resume point must not be without.
        if merger.progress.has_begun() {
            merger.note_values(rules, catalog);
            merger.save(outbox);
        }
        merger
    }

    pub(super) fn mailbox(&self) -> &Arc<Mailbox> {
        &self.mailbox
    }

    /// Whether [`serve`](Self::serve) may have anything to do.
    #[inline]
    pub(super) fn is_wanted(&self) -> bool {
        self.waiting.is_some() || self.mailbox.has_updates()
    }

    /// Whether [`merge_before`](Self::merge_before) has to be called before a transaction.
    #[inline]
    pub(super) fn is_holding(&self) -> bool {
        self.hold != Hold::None
    }

    /// Takes the next step if it is due, and says whether it was.
    pub(super) fn serve(&mut self, context: &mut MergeContext<'_, E>) -> Result<bool> {
        self.receive(context, Duration::ZERO);
        let is_held = |step: &Step| self.hold != Hold::None && matches!(step.action, Action::Rows(..));
        let mut awaits_index = |step: &Step| match (&step.action, &self.progress.load) {
            (Action::Begin(_, request), None) => {
                request.repair.is_none() && context.cascades.awaits_index(&request.table)
            }
            _ => false,
        };
        let mut is_due = |step: &Step| context.writer.outbox.has_reached(&step.high) && !awaits_index(step);
        let due = self.waiting.take_if(|(_, step)| is_held(step) || is_due(step));
        let Some((attempt, step)) = due else { return Ok(false) };
        self.take(attempt, step, context)?;
        Ok(true)
    }

    /// Takes all steps that have to come before `commit`, and waits for them.
    pub(super) fn merge_before(
        &mut self,
        commit: &Commit,
        may_change_table: bool,
        context: &mut MergeContext<'_, E>,
        stop: &Stop,
    ) -> Result<()> {
        while self.hold == Hold::All || self.hold == Hold::Table && may_change_table {
            if stop.is_requested() {
                return Err(Cause::Stopped.into());
            }
            context.writer.outbox.send()?;
            self.receive(context, if self.waiting.is_some() { Duration::ZERO } else { STOP_CHECK });
            let Some((attempt, step)) = self.waiting.take() else { continue };
            match step.action {
                // Whether it counts shows only further on.
                Action::Fail(_) => {
                    self.hold = Hold::None;
                    self.waiting = Some((attempt, step));
                }
                Action::Snapshot { .. } if commit.is_before(&step.low) => {
                    self.waiting = Some((attempt, step));
                    break;
                }
                Action::Snapshot { allows_overlap: false } if commit.is_before(&step.high) => {
                    self.end_attempt(&context.writer.outbox)
                }
                _ => self.take(attempt, step, context)?,
            }
        }
        Ok(())
    }

    /// Acts on all updates but a step, which it only keeps until that is due.
    fn receive(&mut self, context: &mut MergeContext<'_, E>, timeout: Duration) {
        let Updates { attempt, step, withdrawn, reported } = self.mailbox.take_updates(self.waiting.is_none(), timeout);
        self.waiting = self.waiting.take().filter(|(of, _)| *of == attempt).or(step.map(|step| (attempt, step)));
        if self
            .attempt
            .as_ref()
            .is_some_and(|it| it.number != attempt || !Arc::ptr_eq(&it.filter, context.selection.filter()))
        {
            self.end_attempt(&context.writer.outbox);
        }
        let given_up = self.progress.load.take_if(|load| Some(load.id) == withdrawn);
        if self.progress.forget_ended_before(reported) || given_up.is_some() {
            self.save(&mut context.writer.outbox);
            self.mailbox.publish(&self.progress, context.writer.outbox.position(), given_up.as_ref().map(|_| attempt));
        }
        if let Some(load) = given_up {
            info!("{} is aborted after {} rows", load.title(), load.rows);
            self.attempt = None;
            self.waiting = None;
            self.hold = Hold::None;
        }
        if let (Some((_, step)), Some(Attempt { open: Some(open), .. })) = (&self.waiting, &mut self.attempt) {
            open.window.move_to(&step.low, step.since);
        }
    }

    fn take(&mut self, attempt: u64, step: Step, context: &mut MergeContext<'_, E>) -> Result<()> {
        context.metrics.set_decoding(Decoding::Working);
        if let Err(why) = self.apply_action(attempt, &step.action, context)? {
            if let Some(load) = &self.progress.load {
                let table = &load.request.table;
                let is_followed = context.definitions.catalog().has_name(table) && context.selection.follows(table);
                if is_own(load.id) && !is_followed {
                    info!("{} is not needed, as that table is gone or no longer followed", load.title());
                } else {
                    warn!("{} has failed: {why}", load.title());
                }
            }
            self.progress.end(Some(why));
        }
        self.note_values(&context.options.column_rules, context.definitions.catalog());
        self.save(&mut context.writer.outbox);
        context.writer.outbox.end_step()?;
        let is_over = self.progress.load.is_none() || self.attempt.is_none();
        if is_over {
            self.attempt = None;
            self.hold = Hold::None;
        }
        self.mailbox.publish(&self.progress, context.writer.outbox.position(), is_over.then_some(attempt));
        self.mailbox.finish_step(attempt, step.action);
        Ok(())
    }

    /// Drops what the loader has read and is reading. It starts again from the progress as it is now.
    fn end_attempt(&mut self, outbox: &Outbox) {
        let ended = self.attempt.take().map(|attempt| attempt.number);
        self.waiting.take_if(|(of, _)| Some(*of) == ended);
        self.hold = Hold::None;
        self.mailbox.publish(&self.progress, outbox.position(), ended);
    }

    /// The same, even for an attempt of which the decoder is yet to hear.
    fn end_any_attempt(&mut self, outbox: &Outbox) {
        self.attempt = None;
        self.waiting = None;
        self.hold = Hold::None;
        self.mailbox.publish(&self.progress, outbox.position(), Some(self.mailbox.attempt()));
    }

    /// Has the checkpoint name the tables that owe rows.
    #[inline]
    pub(super) fn note_owing(&mut self, tables: &BTreeSet<TableName>, outbox: &mut Outbox) {
        if self.progress.owing != *tables {
            self.progress.owing.clone_from(tables);
            self.save(outbox);
        }
    }

    fn save(&mut self, outbox: &mut Outbox) {
        if self.serves_jobs {
            return outbox.hasten_checkpoint();
        }
        let revised = self.progress.revise();
        outbox.note_bootstrap(match &self.sealing_key {
            Some(key) => Arc::new(revised.sealed(|clear| key.seal(clear))),
            None => revised,
        });
    }

    /// To be called when the progress may have got keys or a condition of another table.
    fn note_values(&mut self, rules: &ColumnRules, catalog: &Catalog) {
        self.sealing_key = holds_values(&self.progress, rules, catalog).then(|| rules.key().clone());
    }
}
