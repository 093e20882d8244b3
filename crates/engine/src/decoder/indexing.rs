//! What the decoder does for its cascades between transactions.

use std::sync::Arc;

use rowtide_change::Encoder;
use tracing::warn;

use super::body::Body;
use super::observer::{Commit, Observer};
use super::{DecodeLoop, DecodeState, Failure};
use crate::error::Result;

impl<E: Encoder> DecodeLoop<E> {
    /// Takes a step of the job at hand or begins the next, and says whether there is more to do at once.
    #[inline(never)]
    pub(super) fn serve_cascades(&mut self) -> Result<bool> {
        self.state.use_filter(&self.filter);
        let (jobs, mut context) = self.state.with_jobs();
        let has_swept = context.cascades.maintain(context.definitions.catalog());
        if jobs.has_job() && !context.cascades.has_task() {
            jobs.cancel_job(&context.writer.outbox);
        }
        let has_merged = jobs.is_wanted() && jobs.serve(&mut context)?;
        if !jobs.has_job()
            && let Some((table, job, walk)) = context.cascades.next_job(context.definitions.catalog())
        {
            jobs.begin_job(table, job, walk, &context.writer.outbox);
        }
        self.settle_cascades();
        Ok(has_swept || has_merged)
    }

    /// Lets the snapshot of a job go first, if it has to come before `group`.
    #[cold]
    pub(super) fn merge_job_before(&mut self, group: &Body<'_>, file: &Arc<str>) -> Result<(), Failure> {
        let (jobs, mut context) = self.state.with_jobs();
        let may_change_table = jobs.may_change_table(group, &mut self.inflater)?;
        Ok(jobs.merge_before(&Commit::of(group, file), may_change_table, &mut context, &self.stop)?)
    }

    /// Has the batch at hand carry all that a checkpoint needs of the cascades.
    #[inline]
    pub(super) fn settle_cascades(&mut self) {
        let DecodeState { cascades, writer, definitions, routes, .. } = &mut self.state;
        // The names are those at the sink's position. Before it, their tables may be yet to be created or renamed.
        let (owing, lost) = cascades.take_debts(!writer.outbox.is_behind_sink());
        self.merger.note_owing(&owing, &mut writer.outbox);
        for name in lost {
            let table = definitions.catalog().table(&name.database, &name.table);
            if let Some(table) = table.filter(|table| routes.selection().is_copied(&table.name)) {
                warn!("nothing tells any more which rows of {:?} cascades have changed", name.to_string());
                self.merger.request_load(&table.name, None, &mut writer.outbox);
            }
        }
        cascades.mark(&mut writer.outbox);
    }
}
