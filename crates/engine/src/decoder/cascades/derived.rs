//! Follows a parent's change through the indexes of its children, level by level, and writes their rows.

use std::sync::Arc;

use rowtide_binlog::{Cell, ColumnType, Group, Image, ImageBuffer, Operation, Row};
use rowtide_change::{Encoder, Origin};

use super::Cascades;
use super::untold::{Effect, Step};
use crate::cascade::{Entries, Field, Found, Lapse, Node, Shape, Slice, State, record};
use crate::decoder::Failure;
use crate::decoder::definitions::Definitions;
use crate::decoder::gaps::Disposition;
use crate::decoder::merger::Merger;
use crate::decoder::observer::{Commit, Observer, Touch};
use crate::decoder::transaction::row_fault;
use crate::decoder::writer::Writer;

/// InnoDB refuses a statement whose cascades go deeper than 15 levels.
const MAX_DEPTH: usize = 32;

/// The cascades of one event, with all that they act on.
pub(in crate::decoder) struct Pass<'a, E: Encoder, O> {
    pub(in crate::decoder) cascades: &'a mut Cascades<E>,
    pub(in crate::decoder) definitions: &'a mut Definitions,
    pub(in crate::decoder) writer: &'a mut Writer<E>,
    /// The load that sends rows, and the one that works for the indexes.
    pub(in crate::decoder) observer: &'a mut O,
    pub(in crate::decoder) jobs: &'a mut Merger<E>,
    pub(in crate::decoder) disposition: Disposition,
    /// The group that commits the transaction.
    pub(in crate::decoder) commit: &'a Group<'a>,
    pub(in crate::decoder) is_xa: bool,
    pub(in crate::decoder) origin: Origin<'a>,
    /// Whether anything has been written.
    pub(in crate::decoder) has_written: bool,
}

/// The values of a foreign key before and after a cascade, as rows of the child that have no other column.
pub(super) struct Values {
    /// The columns of `old`.
    pub(super) columns: Vec<usize>,
    pub(super) old: ImageBuffer,
    /// Has only the columns that change.
    pub(super) new: ImageBuffer,
}

/// Rows of an index that a cascade has changed.
#[derive(Default)]
struct Page {
    rows: Vec<Changed>,
    /// Whether their records say all that their updates have to.
    is_whole: bool,
    is_owed: bool,
    next: Option<Slice>,
}

struct Changed {
    old: Slice,
    new: Option<Vec<u8>>,
    count: u32,
    is_moved: bool,
}

impl Values {
    /// For a parent's row whose images have these `types`. It lacks each column that the image `before` cannot give.
    pub(super) fn of(step: &Step, before: Image<'_>, after: Image<'_>, types: &[ColumnType]) -> Self {
        let mut values = Self { columns: Vec::new(), old: ImageBuffer::default(), new: ImageBuffer::default() };
        let table = &step.child.table;
        values.old.reset(table.columns.len());
        values.new.reset(table.columns.len());
        let mut converted = Vec::new();
        for (&column, &source) in step.link().columns.iter().zip(&step.link().parent_columns) {
            let from = types[source];
            let field = Field::of(table, column).filter(|field| record::fits(from, field.stored));
            let (Some(field), Some(old)) = (field, before.value(source)) else { continue };
            values.columns.push(column);
            values.old.set(column, Some(record::convert(old, from, &field, &mut converted)));
            match (step.effect, after.cell(source)) {
                (Effect::SetNull, _) | (Effect::Update, Cell::Null) => values.new.set(column, None),
                (Effect::Update, Cell::Value(new)) if new != old => {
                    values.new.set(column, Some(record::convert(new, from, &field, &mut converted)));
                }
                _ => {}
            }
        }
        values
    }
}

impl<E: Encoder, O: Observer> Pass<'_, E, O> {
    pub(super) fn place(&self) -> Commit {
        Commit::of(self.commit, &self.writer.outbox.position().file)
    }

    /// Carries out what the change of one of `parent`'s rows does to its children. A deleted row has no image `after`.
    pub(super) fn pass_on(
        &mut self,
        parent: &Arc<Node>,
        before: Image<'_>,
        after: Option<Image<'_>>,
        types: &[ColumnType],
        depth: usize,
    ) -> Result<(), Failure> {
        // The server compares bytes here, so a change of case cascades too.
        let is_changed = |&column: &usize| {
            after.is_none_or(|after| after.cell(column) != Cell::Absent && after.cell(column) != before.cell(column))
        };
        for (nth, link) in parent.links.iter().enumerate() {
            let columns = || link.parent_columns.iter();
            if !columns().any(is_changed) || columns().any(|&column| before.is_null(column)) || depth > MAX_DEPTH {
                continue;
            }
            let Some(step) = Step::of(parent, nth, after.is_none(), &self.cascades.graph) else { continue };
            let values = Values::of(&step, before, after.unwrap_or_default(), types);
            if values.columns.len() == link.columns.len() {
                self.cascade(&step, &values, depth)?;
            } else {
                self.pass_on_untold(&step, None, &mut Vec::new())?;
            }
        }
        Ok(())
    }

    fn cascade(&mut self, step: &Step, values: &Values, depth: usize) -> Result<(), Failure> {
        let child = &step.child;
        self.touch_values(step, values);
        let spaces = self.cascades.indexes.spaces(&child.name);
        let mut after = None;
        while let Some(page) = self.change_page(step, values, after.as_deref()) {
            self.pass_on_page(child, &page, depth)?;
            self.write_page(child, &page)?;
            self.cascades.indexes.keep_to_limit();
            let Some(next) = page.next else { break };
            after = Some(next);
        }
        let indexes = &self.cascades.indexes;
        let is_told = indexes.state(&child.name) == State::Complete && indexes.spaces(&child.name) == spaces;
        if is_told { Ok(()) } else { self.fall_back(step, values) }
    }

    /// Tells each load of the child's table which of the rows that it has read may be out of date.
    fn touch_values(&mut self, step: &Step, values: &Values) {
        let name = &step.child.name;
        let watchers = [self.observer.watches(name), self.jobs.watches(name)];
        if watchers.contains(&true) {
            let cells = values.columns.iter().map(|&column| values.old.image().value(column));
            let text = self.cascades.text_of_values(&step.child, &values.columns, cells);
            let touch = text.as_deref().map_or(Touch::Any, Touch::Values);
            if watchers[0] {
                self.observer.note_cascade(touch, self.place(), self.is_xa, &mut self.writer.outbox);
            }
            if watchers[1] {
                self.jobs.note_cascade(touch, self.place(), self.is_xa, &mut self.writer.outbox);
            }
        }
    }

    /// All rows of a page change before any of their children is looked for, so that a circle of keys ends.
    fn change_page(&mut self, step: &Step, values: &Values, after: Option<&[u8]>) -> Option<Page> {
        let child = &step.child;
        let indexes = &mut self.cascades.indexes;
        let shape = child.shape.as_ref().ok().filter(|_| indexes.state(&child.name) != State::Off)?;
        let key = child.keys.iter().position(|columns| *columns == step.link().columns)?;
        let may_owe = child.is_followed()
            && match self.disposition {
                Disposition::Deliver => true,
                Disposition::AlreadyDelivered => indexes.owing.contains(&child.name),
                Disposition::Skipped => false,
            };
        let new = (step.effect != Effect::Delete).then(|| values.new.image());
        let page = indexes.with(child, |entries| {
            let found = entries.children(key, values.old.image(), after)?;
            change_rows(entries, shape, found, new, may_owe)
        })?;
        if page.is_owed && indexes.owing.insert(child.name.clone()) {
            self.cascades.reported = None;
        }
        Some(page)
    }

    fn pass_on_page(&mut self, node: &Arc<Node>, page: &Page, depth: usize) -> Result<(), Failure> {
        let Some(shape) = node.shape.as_ref().ok().filter(|_| !node.links.is_empty()) else { return Ok(()) };
        let mut images = Images::default();
        for changed in &page.rows {
            let Row { before, after } = images.of(node, shape, changed);
            self.pass_on(node, before, changed.new.as_ref().map(|_| after), &node.layout.types, depth + 1)?;
        }
        Ok(())
    }

    fn write_page(&mut self, node: &Node, page: &Page) -> Result<(), Failure> {
        let Some(shape) = node.shape.as_ref().ok().filter(|_| self.sends(node)) else { return Ok(()) };
        let mut rows = page.rows.iter().filter(|row| row.new.is_none() || page.is_whole || row.is_moved).peekable();
        let Some(first) = rows.peek() else { return Ok(()) };
        let operation = if first.new.is_some() && page.is_whole { Operation::Update } else { Operation::Delete };
        let output = self.cascades.output(node, &self.writer.encoder, self.definitions.catalog());
        self.writer.encoder.begin_rows(&mut output.plans.encoding, operation, &self.origin);
        self.writer.announce_schema_changes()?;
        self.has_written = true;
        let mut images = Images::default();
        let mut written = 0;
        for changed in rows {
            let mut row = images.of(node, shape, changed);
            if operation == Operation::Delete {
                row.after = Image::default();
            }
            for _ in 0..changed.count {
                self.writer.encoder.set_row_index(written);
                self.writer
                    .write_row(&output.plans, operation, &row, output.label)
                    .map_err(|error| row_fault(&node.table.name, written, &self.origin, error))?;
                written += 1;
                self.writer.outbox.split_if_full()?;
            }
        }
        self.cascades.rows += written as u64;
        Ok(())
    }

    pub(super) fn sends(&self, node: &Node) -> bool {
        self.disposition == Disposition::Deliver && node.is_followed()
    }
}

/// Deletes the rows that are `found`, or gives them the values in `new`.
fn change_rows(
    entries: &mut Entries<'_>,
    shape: &Shape,
    found: Found,
    new: Option<Image<'_>>,
    may_owe: bool,
) -> Result<Page, Lapse> {
    // The update of a stale entry would bring its row back.
    let is_whole = shape.is_whole && !entries.is_stale();
    let mut page = Page { rows: Vec::with_capacity(found.rows.len()), is_whole, is_owed: false, next: found.next };
    for (old, count) in found.rows {
        let new = new.map(|values| with_values(&old, &shape.fields, values));
        if new.as_deref() == Some(&old) {
            continue;
        }
        entries.change(Some(&old), new.as_deref(), count)?;
        let differs = |new: &Vec<u8>, place| record::cells(&old).nth(place) != record::cells(new).nth(place);
        let is_moved = new.as_ref().is_some_and(|new| shape.address.iter().any(|&place| differs(new, place)));
        match &new {
            Some(new) if may_owe && !is_whole => {
                entries.owe(&old, new, is_moved)?;
                page.is_owed = true;
            }
            Some(_) => {}
            None => _ = entries.take_owed(&old)?,
        }
        page.rows.push(Changed { old, new, count, is_moved });
    }
    Ok(page)
}

fn with_values(old: &[u8], fields: &[Field], values: Image<'_>) -> Vec<u8> {
    let mut new = Vec::with_capacity(old.len());
    for (field, cell) in fields.iter().zip(record::cells(old)) {
        let is_kept = values.cell(field.column) == Cell::Absent;
        record::push(&mut new, if is_kept { cell } else { values.value(field.column) });
    }
    new
}

/// Room for the images of one changed row after another.
#[derive(Default)]
struct Images {
    before: ImageBuffer,
    after: ImageBuffer,
}

impl Images {
    #[inline]
    fn of(&mut self, node: &Node, shape: &Shape, changed: &Changed) -> Row<'_> {
        let width = node.table.columns.len();
        record::to_image(&changed.old, &shape.fields, width, &mut self.before);
        if let Some(new) = &changed.new {
            record::to_image(new, &shape.fields, width, &mut self.after);
        }
        Row { before: self.before.image(), after: self.after.image() }
    }
}
