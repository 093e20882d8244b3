//! The steps of the loads that work for the cascades. These have a merger of their own, whose progress is stored nowhere.

use std::sync::Arc;

use rowtide_binlog::Image;
use rowtide_change::Encoder;
use rowtide_mysql::{Images, KeyReader, TableShape};
use rowtide_schema::{Catalog, TableName};

use super::load_writer::MergeContext;
use super::steps::{Outcome, is_complete};
use super::window::Window;
use super::{Attempt, Hold, Merger, OpenTable};
use crate::Config;
use crate::bootstrap::{Action, Job, Mailbox, Part, Progress, Walk};
use crate::decoder::Outbox;

const NO_KEYS: &str = "it has no key that its rows can be found by";

impl<E: Encoder> Merger<E> {
    pub(in crate::decoder) fn for_jobs(config: &Config, catalog: &Catalog, outbox: &mut Outbox) -> Self {
        Self {
            mailbox: Mailbox::for_jobs(outbox.buffer().clone()),
            serves_jobs: true,
            is_sync: false,
            keeps_rows: false,
            ..Self::new(config, Progress::default(), catalog, outbox)
        }
    }

    pub(in crate::decoder) fn has_job(&self) -> bool {
        self.progress.load.is_some()
    }

    /// A job that has paused goes on with its `walk`.
    pub(in crate::decoder) fn begin_job(&mut self, table: TableName, job: Job, walk: Option<Walk>, outbox: &Outbox) {
        self.progress.begin_own(table);
        if let Some(load) = &mut self.progress.load {
            load.walk = walk;
        }
        self.mailbox.set_job(job);
        self.mailbox.publish(&self.progress, outbox.position(), None);
    }

    /// Drops a job that is no longer wanted.
    pub(in crate::decoder) fn cancel_job(&mut self, outbox: &Outbox) {
        self.progress.end(None);
        self.end_any_attempt(outbox);
    }

    pub(super) fn apply_to_job(&mut self, number: u64, action: &Action, context: &mut MergeContext<'_, E>) -> Outcome {
        let outcome = match action {
            _ if !context.cascades.has_task() => Ok(true),
            Action::Begin(..) => {
                self.attempt = Some(Attempt { number, filter: Arc::clone(context.selection.filter()), open: None });
                Ok(false)
            }
            Action::Open { shape, in_chunks, .. } => self.open_job(shape, *in_chunks, context),
            Action::Snapshot { .. } => {
                context.cascades.begin_snapshot();
                Ok(false)
            }
            Action::Rows(images, part) if self.is_refresh() => self.merge_owed(images, part, context)?,
            Action::Rows(images, part) => self.merge_into_index(images, part, context),
            // Their loader never asks for one.
            Action::Hold(_) => Ok(false),
            Action::Fail(why) => Err(why.clone()),
        };
        if outcome != Ok(false) {
            self.progress.end(None);
            context.cascades.end_task(outcome.err(), context.definitions.catalog());
        } else if let (Action::Rows(_, Part::Until(_)), Some(walk)) = (action, self.progress.walk())
            && context.cascades.pause_fill(walk, context.definitions.catalog())
        {
            self.progress.end(None);
        }
        context.cascades.mark(&mut context.writer.outbox);
        Ok(Ok(()))
    }

    fn is_refresh(&self) -> bool {
        matches!(self.mailbox.job(), Some(Job::Refresh { .. }))
    }

    /// Like those below, it says whether the job is done, or why it has failed.
    fn open_job(
        &mut self,
        shape: &Arc<TableShape>,
        in_chunks: bool,
        context: &mut MergeContext<'_, E>,
    ) -> Result<bool, String> {
        let is_refresh = self.is_refresh();
        let (Some(attempt), Some(load)) = (&mut self.attempt, &mut self.progress.load) else { return Ok(false) };
        let key = shape.key.as_ref().filter(|_| in_chunks);
        let mut fresh = key.map(|key| Walk { columns: key.columns(), signature: key.signature(), ..Walk::default() });
        if is_refresh {
            let walk = fresh.as_mut().ok_or(NO_KEYS)?;
            walk.owed = context.cascades.next_owed(&walk.columns, true).ok_or(NO_KEYS)?;
            walk.is_through = true;
            if walk.owed.is_empty() {
                return Ok(true);
            }
        }
        attempt.open = Some(OpenTable {
            shape: Arc::clone(shape),
            ancestors: context.cascades.ancestors(&shape.table.name, context.definitions.catalog()),
            output: None,
            deletions: None,
            keys: fresh.as_ref().and_then(|walk| KeyReader::new(&walk.columns, &shape.table, &shape.layout)),
            window: Window::default(),
        });
        self.hold = if in_chunks { Hold::None } else { Hold::Table };
        if is_refresh
            || load.walk.as_ref().zip(fresh.as_ref()).is_none_or(|(walk, fresh)| walk.signature != fresh.signature)
        {
            load.walk = fresh;
        }
        Ok(false)
    }

    fn merge_into_index(
        &mut self,
        images: &Images,
        part: &Part,
        context: &mut MergeContext<'_, E>,
    ) -> Result<bool, String> {
        let Some((walk, _)) = self.walk_past(images, part, context) else { return Ok(false) };
        let (Some(Attempt { open: Some(open), .. }), Some(load)) = (&self.attempt, &mut self.progress.load) else {
            return Ok(false);
        };
        let [key, _] = &mut self.keys;
        context.cascades.fill(&open.shape, images, |image| open.window.is_unchanged(image, open.keys.as_ref(), key))?;
        load.walk = walk;
        Ok(is_complete(load.walk.as_ref(), part))
    }

    /// A row that is left out stays owed in the index, and is asked for again by the next job.
    fn merge_owed(
        &mut self,
        images: &Images,
        part: &Part,
        context: &mut MergeContext<'_, E>,
    ) -> crate::error::Result<Result<bool, String>> {
        let walk = self.progress.load.as_mut().and_then(|load| load.walk.as_mut());
        let (Some(Attempt { open: Some(open), .. }), Some(walk), Part::Keys(asked)) = (&mut self.attempt, walk, part)
        else {
            return Ok(Ok(false));
        };
        open.note_touched(images, context.cascades);
        let position = context.writer.outbox.position().clone();
        let origin = context.origin_now(&position);
        let [key, _] = &mut self.keys;
        let wanted = |image: Image<'_>| open.window.is_unchanged(image, open.keys.as_ref(), key);
        let catalog = context.definitions.catalog();
        if let Err(why) = context.cascades.send_owed((&open.shape, images), wanted, context.writer, catalog, &origin)? {
            return Ok(Err(why));
        }
        let found = open.keys_of(images, |_| true);
        // A cascade may have brought an unknown row to any key.
        let is_gone =
            |key: &&String| !found.contains(*key) && open.window.get(key).is_none() && !open.window.has_cascade();
        if let Err(why) =
            context.cascades.settle_gone(asked.iter().filter(is_gone), context.writer, catalog, &origin)?
        {
            return Ok(Err(why));
        }
        asked.iter().for_each(|key| _ = walk.owed.remove(key));
        if walk.owed.is_empty() {
            let Some(owed) = context.cascades.next_owed(&walk.columns, false) else {
                return Ok(Err(NO_KEYS.to_owned()));
            };
            walk.owed = owed;
        }
        self.spoiled_chunks = 0;
        Ok(Ok(walk.owed.is_empty()))
    }
}
