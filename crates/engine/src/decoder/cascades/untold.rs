//! The fall-back: messages that stand for child rows which no index can tell, and for the rows below them.

use std::sync::Arc;

use rowtide_binlog::{Cell, Operation, Row};
use rowtide_change::{Cascade, Encoder, Reference, RowReader};
use rowtide_schema::ReferentialAction;
use tracing::warn;

use super::Pass;
use super::derived::Values;
use crate::cascade::{Graph, Link, Node, State};
use crate::config::options::CascadeMode;
use crate::decoder::Failure;
use crate::decoder::gaps::Disposition;
use crate::decoder::observer::{Observer, Touch};
use crate::decoder::transaction::row_fault;

/// What a cascade does to child rows.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Effect {
    Delete,
    SetNull,
    /// They get their parent's new values.
    Update,
}

/// One level of a cascade.
#[derive(Clone)]
pub(super) struct Step {
    parent: Arc<Node>,
    /// Which of the parent's links it follows.
    nth: usize,
    pub(super) child: Arc<Node>,
    pub(super) effect: Effect,
}

impl Step {
    /// `None` if that link does nothing when its parent `is_deleted`, or else changed.
    #[inline]
    pub(super) fn of(parent: &Arc<Node>, nth: usize, is_deleted: bool, graph: &Graph) -> Option<Self> {
        let link = &parent.links[nth];
        let effect = match if is_deleted { link.on_delete } else { link.on_update } {
            ReferentialAction::Restrict => return None,
            ReferentialAction::SetNull => Effect::SetNull,
            ReferentialAction::Cascade if is_deleted => Effect::Delete,
            ReferentialAction::Cascade => Effect::Update,
        };
        Some(Self { child: Arc::clone(graph.node(&link.child)?), parent: Arc::clone(parent), nth, effect })
    }

    #[inline]
    pub(super) fn link(&self) -> &Link {
        &self.parent.links[self.nth]
    }

    fn is_like(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.parent, &other.parent) && self.nth == other.nth && self.effect == other.effect
    }

    fn operation(&self) -> Operation {
        if self.effect == Effect::Delete { Operation::Delete } else { Operation::Update }
    }

    /// Whether the rules let a message show its values.
    fn may_name(&self) -> bool {
        let Link { columns, parent_columns, .. } = self.link();
        columns.iter().all(|&it| self.child.is_clear[it]) && parent_columns.iter().all(|&it| self.parent.is_clear[it])
    }

    /// The columns that it may change.
    fn changed_columns(&self, values: Option<&Values>) -> Vec<usize> {
        let is_changed = |column: &usize| values.is_none_or(|it| it.new.image().cell(*column) != Cell::Absent);
        self.link().columns.iter().copied().filter(is_changed).filter(|_| self.effect != Effect::Delete).collect()
    }

    /// The values that pick this step's rows, given those that pick its parent's, if they pick no more and no fewer.
    fn values_under(&self, above: &Values) -> Option<Values> {
        let values = Values::of(self, above.old.image(), above.new.image(), &self.parent.layout.types);
        // A row with a NULL in its key has no parent.
        let is_never_null = |column: usize| self.child.table.columns[column].nullable == Some(false);
        let is_covered = |column: &usize| {
            values.columns.contains(column) || self.effect != Effect::SetNull && is_never_null(*column)
        };
        (values.columns.len() == above.columns.len() && self.link().columns.iter().all(is_covered)).then_some(values)
    }
}

impl<E: Encoder, O: Observer> Pass<'_, E, O> {
    /// Tells of the rows with these `values` that the child's index lacks. Those that it has have been changed.
    #[cold]
    pub(super) fn fall_back(&mut self, step: &Step, values: &Values) -> Result<(), Failure> {
        self.tell(step, Some(values))?;
        self.pass_below(step, Some(values), &mut Vec::new())
    }

    /// The same for all children of rows of `parent` that cannot be read.
    pub(super) fn pass_on_unknown_rows(&mut self, parent: &Arc<Node>, are_deleted: bool) -> Result<(), Failure> {
        for nth in 0..parent.links.len() {
            if let Some(step) = Step::of(parent, nth, are_deleted, &self.cascades.graph) {
                self.pass_on_untold(&step, None, &mut Vec::new())?;
            }
        }
        Ok(())
    }

    /// Tells of a step whose rows no index can find. `seen` has the steps that have led to it, and those beside them.
    #[cold]
    pub(super) fn pass_on_untold(
        &mut self,
        step: &Step,
        values: Option<&Values>,
        seen: &mut Vec<Step>,
    ) -> Result<(), Failure> {
        if seen.iter().any(|earlier| earlier.is_like(step)) {
            return Ok(());
        }
        seen.push(step.clone());
        self.tell(step, values)?;
        let child = &step.child;
        if self.observer.watches(&child.name) {
            self.observer.note_cascade(Touch::Any, self.place(), self.is_xa, &mut self.writer.outbox);
        }
        if self.cascades.is_refreshing(&child.name) {
            self.jobs.note_cascade(Touch::Any, self.place(), self.is_xa, &mut self.writer.outbox);
        }

        // An entry that still has its old parent is harmless, unless that parent's successor can delete it.
        let is_harmless = step.effect == Effect::Delete
            || step.effect == Effect::SetNull && step.link().on_delete != ReferentialAction::Cascade;
        let indexes = &mut self.cascades.indexes;
        if !is_harmless || !child.bears_stale_entries() {
            indexes.distrust(&child.name, "a cascade has changed rows of it that are not known");
        } else if indexes.state(&child.name) != State::Off {
            indexes.with(child, |entries| entries.allow_stale());
        }
        self.pass_below(step, values, seen)
    }

    fn pass_below(&mut self, above: &Step, values: Option<&Values>, seen: &mut Vec<Step>) -> Result<(), Failure> {
        let is_deleted = above.effect == Effect::Delete;
        let changed = above.changed_columns(values);
        for (nth, link) in above.child.links.iter().enumerate() {
            let is_reached = is_deleted || link.parent_columns.iter().any(|column| changed.contains(column));
            if let Some(step) = Step::of(&above.child, nth, is_deleted, &self.cascades.graph).filter(|_| is_reached) {
                let values = values.filter(|_| above.may_name()).and_then(|above| step.values_under(above));
                self.pass_on_untold(&step, values.as_ref(), seen)?;
            }
        }
        Ok(())
    }

    fn tell(&mut self, step: &Step, values: Option<&Values>) -> Result<(), Failure> {
        let child = &step.child;
        let changed = step.changed_columns(values);
        if !changed.is_empty() {
            self.note_untold_changes(child, &changed);
        }
        if !self.sends(child) {
            return Ok(());
        }
        let Some(values) = values.filter(|_| step.may_name()) else {
            // A consumer finds these by their lack of a parent, so the message has to follow the parent's own.
            self.cascades.unnamed.retain(|earlier| !earlier.is_like(step));
            self.cascades.unnamed.push(step.clone());
            return Ok(());
        };
        let row = Row { before: values.old.image(), after: values.new.image() };
        let plan = &self.cascades.output(child, &self.writer.encoder, self.definitions.catalog()).plans.table;
        let is_held_back = |operation| matches!(plan.select(operation, &row, &mut RowReader::default()), Ok(None));
        let is_decided = plan.tested_columns().all(|column| values.columns.contains(&column));
        if is_decided && is_held_back(Operation::Delete) && is_held_back(step.operation()) {
            return Ok(());
        }
        self.write_message(child, &Cascade::named(step.operation(), &row))
    }

    /// A load along a key misses the rows that move behind it, and nothing tells which rows the earlier run has owed.
    fn note_untold_changes(&mut self, node: &Node, changed: &[usize]) {
        if self.observer.watches(&node.name) {
            let names: Vec<&str> = changed.iter().map(|&column| &*node.table.columns[column].name).collect();
            self.observer.note_cascade(Touch::Changed(&names), self.place(), self.is_xa, &mut self.writer.outbox);
        }
        let identity = node.shape.iter().flat_map(|shape| &shape.fields[..shape.identity]);
        if identity.map(|field| field.column).any(|column| changed.contains(&column)) {
            self.cascades.restart_fill(&node.name);
        }
        if self.disposition == Disposition::AlreadyDelivered {
            self.cascades.indexes.lose_owed(&node.name);
        }
    }

    /// Writes the messages without values. To be called after the rows of the event that has caused them.
    #[cold]
    pub(in crate::decoder) fn write_unnamed(&mut self) -> Result<(), Failure> {
        for step in std::mem::take(&mut self.cascades.unnamed) {
            let parent = &step.parent.table;
            let name = self.cascades.options.routing.route(&parent.name).name;
            let reference = |(&column, &referenced): (&usize, &usize)| {
                let column = &step.child.table.columns[column].name;
                Reference::new(column, [&name.database, &name.table, &parent.columns[referenced].name])
            };
            let references: Vec<_> =
                step.link().columns.iter().zip(&step.link().parent_columns).map(reference).collect();
            self.write_message(
                &step.child,
                &Cascade::Unnamed { operation: step.operation(), references: &references },
            )?;
        }
        Ok(())
    }

    fn write_message(&mut self, node: &Node, cascade: &Cascade<'_>) -> Result<(), Failure> {
        let cascades = &mut *self.cascades;
        cascades.messages += 1;
        if cascades.mode == CascadeMode::Rows && cascades.warned.insert(node.name.clone()) {
            let reason = cascades.indexes.reason(&node.name);
            warn!("a cascade to {:?} is sent as a message, and not as rows: {reason}", node.table.name.to_string());
        }
        let plans = &mut cascades.output(node, &self.writer.encoder, self.definitions.catalog()).plans;
        let operation = if cascade.is_delete() { Operation::Delete } else { Operation::Update };
        self.writer.encoder.begin_rows(&mut plans.encoding, operation, &self.origin);
        self.writer.announce_schema_changes()?;
        let written = self.writer.write(Some(plans.table.route()), |encoder, batch| {
            encoder.write_cascade(&plans.table, &plans.encoding, cascade, &self.origin, batch)
        });
        self.has_written |= written.map_err(|error| row_fault(&node.table.name, 0, &self.origin, error))?;
        Ok(self.writer.outbox.split_if_full()?)
    }
}
