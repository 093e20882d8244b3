//! What each of the loader's steps does to the stream and to the progress.

use std::collections::BTreeSet;
use std::sync::Arc;

use rowtide_binlog::Image;
use rowtide_change::{BootstrapKind, Encoder, Filter, TableFilter, ValueRules};
use rowtide_mysql::{Images, KeyReader, TableShape};
use rowtide_schema::TableName;
use rowtide_state::Request;
use tracing::info;

use super::deletions::Deletions;
use super::load_writer::{LoadWriter, MergeContext};
use super::window::{Coverage, Window};
use super::{Attempt, Hold, Merger, OpenTable};
use crate::bootstrap::{Action, Part, RepairKeys, Walk};
use crate::error::Result;
use crate::selection::is_request_table;

const HOLDS_STATE: &str = "it holds a stream's state";

/// The outer error stops the stream. The inner one fails the load, and says why.
pub(super) type Outcome = Result<Result<(), String>>;

impl<E: Encoder> Merger<E> {
    /// Leaves no attempt if that has to end.
    pub(super) fn apply_action(&mut self, attempt: u64, action: &Action, context: &mut MergeContext<'_, E>) -> Outcome {
        if self.serves_jobs {
            return self.apply_to_job(attempt, action, context);
        }
        match action {
            Action::Begin(id, request) => Ok(self.begin(attempt, *id, request, context)),
            Action::Open { shape, in_chunks, total, repair } => {
                self.open(shape, *in_chunks, *total, repair.as_ref(), context)
            }
            Action::Hold(holds) => {
                if !self.is_sync {
                    self.hold = if *holds { Hold::Table } else { Hold::None };
                }
                // What is read next is as new as all that the window has.
                if let Some(Attempt { open: Some(open), .. }) = &mut self.attempt {
                    open.window = Window::default();
                }
                Ok(Ok(()))
            }
            Action::Snapshot { .. } => {
                self.hold = if self.is_sync { Hold::All } else { Hold::Table };
                self.write_marker(BootstrapKind::Start, context)
            }
            Action::Rows(images, part) => self.merge(images, part, context),
            Action::Fail(why) => Ok(Err(why.clone())),
        }
    }

    fn begin(&mut self, number: u64, id: u64, request: &Request, context: &MergeContext<'_, E>) -> Result<(), String> {
        self.progress.begin(id, request);
        self.attempt = Some(Attempt { number, filter: Arc::clone(context.selection.filter()), open: None });
        if request.repair.is_some()
            && let Some(refusal) = E::REPAIR_REFUSAL
        {
            return Err(refusal.to_owned());
        }
        let name = context.definitions.catalog().stored_name(&request.table);
        if context.options.is_outbox(&name) && (request.repair.is_some() || rowtide_state::loads::is_own(id)) {
            return Err("it is an outbox, whose events are sent again only by `rowtide bootstrap`".to_owned());
        }
        self.rules_for(&name, context).map(drop)
    }

    /// The filter's rules on the table's values, unless it may not be loaded.
    fn rules_for(&self, name: &TableName, context: &MergeContext<'_, E>) -> Result<Option<ValueRules>, String> {
        match context.selection.rows_of(name) {
            TableFilter::Include => Ok(None),
            TableFilter::ByValue(rules) => Ok(Some(rules)),
            TableFilter::Exclude if context.selection.is_private(name) => Err(HOLDS_STATE.to_owned()),
            TableFilter::Exclude if Filter::is_system_database(&name.database) => {
                Err(format!("it is the server's own. Name it in the filter, as in `include: {}.*`", name.database))
            }
            TableFilter::Exclude if self.loads_excluded => Ok(None),
            TableFilter::Exclude => {
                Err("the filter excludes it. Include it, or run rowtide with --bootstrap_excluded_tables".to_owned())
            }
        }
    }

    fn open(
        &mut self,
        shape: &Arc<TableShape>,
        in_chunks: bool,
        total: u64,
        repair: Option<&RepairKeys>,
        context: &mut MergeContext<'_, E>,
    ) -> Outcome {
        // Its conditions may quote any other stream's rows.
        if is_request_table(&shape.table) {
            return Ok(Err(HOLDS_STATE.to_owned()));
        }
        let rules = match self.rules_for(&shape.table.name, context) {
            Ok(rules) => rules,
            Err(why) => return Ok(Err(why)),
        };
        let (Some(attempt), Some(load)) = (&mut self.attempt, &mut self.progress.load) else { return Ok(Ok(())) };
        let key = shape.key.as_ref().filter(|_| in_chunks);
        let fresh = key.map(|key| Walk { columns: key.columns(), signature: key.signature(), ..Walk::default() });
        let fresh = repair.map(|repair| repair.walk.clone()).or(fresh);
        let output = LoadWriter::new(shape, rules.as_ref(), load.request.comment.clone(), context);
        let deletions = repair.map(|it| Deletions::new(output.table(), &it.walk.columns, &it.extra, context));
        if let Some(None) = deletions {
            return Ok(Err("its key is not the one that the stream has followed".to_owned()));
        }
        if repair.is_some_and(|it| !it.extra.is_empty()) {
            context.cascades.note_extra_rows(&shape.table.name);
        }
        attempt.open = Some(OpenTable {
            shape: Arc::clone(shape),
            ancestors: context.cascades.ancestors(&shape.table.name, context.definitions.catalog()),
            output: Some(output),
            deletions: deletions.flatten(),
            keys: fresh.as_ref().and_then(|walk| KeyReader::new(&walk.columns, &shape.table, &shape.layout)),
            window: Window::default(),
        });
        self.hold = match (in_chunks, self.is_sync && repair.is_none()) {
            (true, false) => Hold::None,
            (true, true) => Hold::All,
            (false, _) => Hold::Table,
        };
        if load.walk.as_ref().zip(fresh.as_ref()).is_some_and(|(walk, fresh)| walk.signature == fresh.signature) {
            return Ok(Ok(()));
        }
        load.rows = 0;
        load.total = total;
        load.walk = fresh;
        if in_chunks { self.write_marker(BootstrapKind::Start, context) } else { Ok(Ok(())) }
    }

    /// The walk once it has passed a chunk, and the keys of that chunk's rows whose last changes have not carried them. It is
    /// `None` if the attempt has to end.
    pub(super) fn walk_past(
        &mut self,
        images: &Images,
        part: &Part,
        context: &mut MergeContext<'_, E>,
    ) -> Option<(Option<Walk>, BTreeSet<String>)> {
        let open = self.attempt.as_mut()?.open.as_mut()?;
        let mut walk = self.progress.load.as_ref()?.walk.clone();
        let mut partial = BTreeSet::new();
        open.note_touched(images, context.cascades);
        if let Some(walk) = walk.as_mut().filter(|_| open.keys.is_some()) {
            let window = &open.window;
            if window.has_partial_row() {
                partial =
                    open.keys_of(images, |it| matches!(window.get(it), Some(Coverage::Partial | Coverage::Kept(_))));
            }
            if matches!(part, Part::Keys(_)) && self.hold == Hold::Table {
                // A held read may be ahead of the stream, so a row that it lacks may yet move away.
                let found = open.keys_of(images, |_| true);
                walk.owed.retain(|key| !found.contains(key));
            } else {
                advance(walk, part, &partial, window);
            }
            // A smaller chunk may do.
            if walk.owes_too_much() {
                self.attempt = None;
                return None;
            }
        }
        self.spoiled_chunks = 0;
        Some((walk, partial))
    }

    fn merge(&mut self, images: &Images, part: &Part, context: &mut MergeContext<'_, E>) -> Outcome {
        let Some((walk, partial)) = self.walk_past(images, part, context) else { return Ok(Ok(())) };
        let (Some(Attempt { open: Some(open), .. }), Some(load)) = (&mut self.attempt, &mut self.progress.load) else {
            return Ok(Ok(()));
        };
        let OpenTable { shape, output: Some(output), keys, window, deletions, .. } = open else { return Ok(Ok(())) };
        let [key, _] = &mut self.keys;
        if let (Some(deletions), Some(keys), Part::Keys(asked)) = (deletions, &*keys, part) {
            let found = output.passing_keys(images, keys);
            let is_gone =
                |key: &str| asked.iter().any(|it| it == key) && !found.contains(key) && window.get(key).is_none();
            if let Err(why) = deletions.write(is_gone, &mut load.rows, context) {
                return Ok(Err(why));
            }
        }
        let mut is_unchanged = |image: Image<'_>| window.is_unchanged(image, keys.as_ref(), key);
        // Any other read may be ahead of the stream.
        if self.hold == Hold::None || !self.is_sync && matches!(part, Part::Snapshot { .. }) {
            context.cascades.check_loaded(shape, images, &mut is_unchanged);
        }
        if let Err(why) = output.write_rows(images, is_unchanged, &mut load.rows, context)? {
            return Ok(Err(why));
        }
        if let Some(layout) = window.layout().filter(|_| !partial.is_empty()) {
            let mut output = output.for_changes(layout, context);
            for coverage in partial.iter().filter_map(|key| window.get(key)) {
                if let Coverage::Kept(row) = coverage
                    && let Err(why) = output.write_rows(row, |_| true, &mut load.rows, context)?
                {
                    return Ok(Err(why));
                }
            }
        }
        let is_complete = is_complete(walk.as_ref(), part);
        load.walk = walk;
        if is_complete { self.write_marker(BootstrapKind::Complete, context) } else { Ok(Ok(())) }
    }

    /// Writes the first or the last message, which a repair goes without. The last ends the load.
    fn write_marker(&mut self, kind: BootstrapKind, context: &mut MergeContext<'_, E>) -> Outcome {
        let (Some(Attempt { open: Some(OpenTable { output: Some(output), .. }), .. }), Some(load)) =
            (&self.attempt, &self.progress.load)
        else {
            return Ok(Ok(()));
        };
        let title = load.title();
        if load.request.repair.is_some() {
            if kind == BootstrapKind::Complete {
                info!("{title} has sent {} messages for {} keys", load.rows, load.total);
                self.progress.end(None);
            }
            return Ok(Ok(()));
        }
        let written = output.write_marker(kind, context)?;
        if kind == BootstrapKind::Start {
            info!("{title} starts at {}", context.writer.outbox.position());
        } else if written.is_ok() {
            info!("{title} is complete, with {} rows", load.rows);
            self.progress.end(None);
        }
        Ok(written)
    }
}

/// Whether a load has all its rows, once its `walk` has passed this `part`.
pub(super) fn is_complete(walk: Option<&Walk>, part: &Part) -> bool {
    match walk {
        Some(walk) => walk.is_through && walk.owed.is_empty(),
        None => matches!(part, Part::Snapshot { is_last: true }),
    }
}

/// Moves `walk` past a chunk. `partial` are the keys of its rows whose last changes have not carried them.
fn advance(walk: &mut Walk, part: &Part, partial: &BTreeSet<String>, window: &Window) {
    match part {
        Part::Until(Some(key)) => walk.after = Some(key.clone()),
        Part::Until(None) => walk.is_through = true,
        Part::Keys(asked) => {
            for key in asked {
                // A key that the read has missed stays owed after such a change, as its row may have come since.
                if partial.contains(key) || matches!(window.get(key), None | Some(Coverage::Whole)) {
                    walk.owed.remove(key);
                }
            }
        }
        Part::Snapshot { .. } => {}
    }
    walk.owed.extend(partial.iter().filter(|key| matches!(window.get(key), Some(Coverage::Partial))).cloned());
}
