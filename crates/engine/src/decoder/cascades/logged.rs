//! Takes the logged rows of the tables in the graph into their indexes, and starts their cascades.

use std::sync::Arc;

use rowtide_binlog::{
    Cell, ColumnType, Event, EventError, ImageBuffer, Operation, Position, Row, RowBuffer, RowsEvent, ServerVersion,
    TableMap,
};
use rowtide_change::{Encoder, TablePlan};
use rowtide_schema::{Column, DefaultValue, Layout, TableName};
use tracing::warn;

use super::{Cascades, Pass};
use crate::cascade::{Entries, Field, Lapse, Node, State, record};
use crate::decoder::Failure;
use crate::decoder::definitions::Wanted;
use crate::decoder::gaps::Disposition;
use crate::decoder::observer::{ObservedRows, Observer};
use crate::decoder::routes::name_of;

pub(super) struct Mapped {
    name: TableName,
    definition: Box<[u8]>,
    /// The revision of the graph that `source` was made for.
    revision: Option<u64>,
    /// `None` if its rows cannot be read.
    source: Option<Box<Source>>,
}

/// What it takes to read the rows of one table map.
struct Source {
    node: Arc<Node>,
    layout: Layout,
    plan: TablePlan,
    buffer: RowBuffer,
    /// `None` if the table has no index.
    records: Option<Records>,
}

/// The records of the row at hand, before and after its change.
struct Records {
    reader: record::Reader,
    /// The cell of each field where an insert leaves it out, if that is known.
    defaults: Vec<Option<Option<Vec<u8>>>>,
    identity: usize,
    /// How many columns the table has.
    width: usize,
    /// Whether a row that the index lacks has moved to another key, in an image that does not tell its record.
    has_moved_unknown_row: bool,
    old: Vec<u8>,
    new: Vec<u8>,
}

impl<E: Encoder> Cascades<E> {
    /// Whether any table that has been mapped matters.
    #[inline]
    pub(in crate::decoder) fn has_maps(&self) -> bool {
        !self.maps.is_empty()
    }

    /// To be called when the decoder has forgotten its own.
    #[inline]
    pub(in crate::decoder) fn forget_maps(&mut self) {
        self.maps.clear();
    }

    /// Notes a map that is new to the decoder.
    #[cold]
    pub(in crate::decoder) fn note_map(&mut self, map: &TableMap<'_>) {
        let name = self.name_case.table_key(&name_of(map));
        self.empty.remove(&name);
        self.maps.remove(&map.table_id);
        if self.graph.concerns(&name) {
            self.maps
                .insert(map.table_id, Mapped { name, definition: map.definition.into(), revision: None, source: None });
        }
    }
}

impl<E: Encoder, O: Observer> Pass<'_, E, O> {
    /// Follows a rows `event`, and writes the rows that it has changed through foreign keys.
    pub(in crate::decoder) fn follow(&mut self, event: &Event<'_>, version: ServerVersion) -> Result<(), Failure> {
        let rows = RowsEvent::parse(event)?;
        let Some(mapped) = self.cascades.maps.get_mut(&rows.table_id) else { return Ok(()) };
        let hides_cascades = RowsEvent::hides_cascades(event, version)?;
        if self.cascades.are_logged && !hides_cascades {
            return Ok(());
        }
        // Derived rows count as an event of their own, so the versions of logged ones do not depend on what an index knows.
        self.writer.begin_event();
        let kept = mapped.source.take();
        let is_current = mapped.revision == Some(self.cascades.revision) && !self.cascades.are_logged;
        let source = if is_current { kept } else { self.resolve(rows.table_id, version)? };
        let may_cascade = hides_cascades && rows.operation != Operation::Insert;
        let Some(mut source) = source else { return self.pass_unreadable(&rows, may_cascade) };
        let outcome = self.follow_rows(&mut source, &rows, may_cascade);
        if source.records.as_mut().is_some_and(|records| std::mem::take(&mut records.has_moved_unknown_row)) {
            self.cascades.forget_walk(&source.node.name);
        }
        if let Some(mapped) = self.cascades.maps.get_mut(&rows.table_id) {
            mapped.source = Some(source);
        }
        self.cascades.indexes.keep_to_limit();
        outcome
    }

    #[cold]
    fn resolve(&mut self, table_id: u64, version: ServerVersion) -> Result<Option<Box<Source>>, Failure> {
        if std::mem::take(&mut self.cascades.are_logged) {
            self.cascades.update(self.cascades.graph.names(), self.definitions.catalog());
        }
        let Some(Mapped { name: key, definition, .. }) = self.cascades.maps.get(&table_id) else { return Ok(None) };
        let key = key.clone();
        let map = TableMap::from_definition(table_id, definition)?;
        let name = &name_of(&map);
        let mut end: Position = self.writer.outbox.position().clone();
        end.pass(self.commit.end_offset, self.commit.gtid.as_ref());
        let resolved = map.describe(version).map_err(Failure::from).and_then(|mapped| {
            self.definitions.resolve(&Wanted { name, mapped: &mapped, version, end: &end, known_wrong: None })
        });
        self.cascades.follow_edits(self.definitions);
        if let Some(mapped) = self.cascades.maps.get_mut(&table_id) {
            mapped.revision = Some(self.cascades.revision);
        }
        let (table, layout) = match resolved {
            Ok(resolved) => resolved,
            // The rows of a followed table stop the stream in their own turn.
            Err(Failure::Fault(fault)) => {
                warn!("the cascades of {:?} cannot be worked out: {fault}", name.to_string());
                return Ok(None);
            }
            Err(failure) => return Err(failure),
        };
        let Some(node) = self.cascades.graph.node(&key).cloned() else { return Ok(None) };
        let records = node.shape.as_ref().ok().and_then(|shape| {
            let default = |field: &Field| default_cell(&table.columns[field.column], field);
            Some(Records {
                reader: record::Reader::new(&shape.fields, &layout.types, Some)?,
                defaults: shape.fields.iter().map(default).collect(),
                identity: if shape.identity == 0 { shape.fields.len() } else { shape.identity },
                width: table.columns.len(),
                has_moved_unknown_row: false,
                old: Vec::new(),
                new: Vec::new(),
            })
        });
        let plan = self.cascades.options.table_plan(&table, &layout, None, self.definitions.catalog());
        Ok(Some(Box::new(Source { node, plan, buffer: RowBuffer::new(&layout.types), layout, records })))
    }

    #[cold]
    fn pass_unreadable(&mut self, rows: &RowsEvent<'_>, may_cascade: bool) -> Result<(), Failure> {
        let mapped = self.cascades.maps.get(&rows.table_id);
        let Some(node) = mapped.and_then(|mapped| self.cascades.graph.node(&mapped.name)).cloned() else {
            return Ok(());
        };
        self.cascades.indexes.distrust(&node.name, "its rows cannot be read");
        if may_cascade { self.pass_on_unknown_rows(&node, rows.operation == Operation::Delete) } else { Ok(()) }
    }

    fn follow_rows(&mut self, source: &mut Source, event: &RowsEvent<'_>, may_cascade: bool) -> Result<(), Failure> {
        let Source { node, layout, plan, buffer, records } = source;
        if self.jobs.watches(&node.name) {
            let rows = ObservedRows { event, plan, layout, buffer, commit: self.place(), is_xa: self.is_xa };
            self.jobs.note_rows(rows, &mut self.writer.outbox)?;
        }
        if records.is_none() {
            self.cascades.indexes.give_up(&node.name, "one of its columns is compressed, or in an old format of times");
        }
        let is_sent = self.disposition != Disposition::Skipped && !self.cascades.options.may_drop_changes();
        let mut rows = event.rows(buffer)?;
        if !may_cascade || node.links.is_empty() {
            let Some(records) = records else { return Ok(()) };
            let read = self.cascades.indexes.with(node, |entries| {
                loop {
                    let row = match rows.next_row() {
                        Ok(Some(row)) => row,
                        ended => return Ok(ended.map(drop)),
                    };
                    if let Some(operation) = plan.effect(event.operation, &row) {
                        records.follow(entries, operation, &row, is_sent)?;
                    }
                }
            });
            return Ok(read.unwrap_or(Ok::<(), EventError>(()))?);
        }

        while let Some(row) = rows.next_row()? {
            let Some(operation) = plan.effect(event.operation, &row) else { continue };
            let is_update = operation == Operation::Update;
            let is_completed = records.as_mut().is_some_and(|records| {
                self.cascades.indexes.with(node, |entries| records.follow(entries, operation, &row, is_sent))
                    == Some(true)
            });
            match records.as_ref().zip(node.shape.as_ref().ok()).filter(|_| is_completed) {
                Some((records, shape)) => {
                    let [before, after] = [&records.old, &records.new].map(|cells| {
                        let mut image = ImageBuffer::default();
                        record::to_image(cells, &shape.fields, records.width, &mut image);
                        image
                    });
                    self.pass_on(node, before.image(), is_update.then(|| after.image()), &node.layout.types, 0)?;
                }
                None => self.pass_on(node, row.before, is_update.then_some(row.after), &layout.types, 0)?,
            }
        }
        Ok(())
    }
}

impl Records {
    /// Takes in one row, whose message `is_sent` for certain. Says whether the index has completed a partial image of it.
    #[inline]
    fn follow(
        &mut self,
        entries: &mut Entries<'_>,
        operation: Operation,
        row: &Row<'_>,
        is_sent: bool,
    ) -> Result<bool, Lapse> {
        let Self { reader, defaults, identity, has_moved_unknown_row, old, new, .. } = self;
        let all = defaults.len();
        let state = entries.state();
        let mut is_completed = false;
        let mut old_cells = 0;
        if operation != Operation::Insert {
            old_cells = reader.read(row.before, |_| None, old);
            if old_cells < *identity {
                return Err(Lapse::Table("a partial image lacks its key".to_owned()));
            }
            let is_needed = operation == Operation::Delete || reader.has_any(row.after);
            if old_cells < all && state != State::Off && is_needed {
                is_completed = entries.find(old)?.inspect(|known| known[..].clone_into(old)).is_some();
                if !is_completed && state == State::Complete {
                    return Err(Lapse::Table("it lacks a row that has changed".to_owned()));
                }
                old_cells = if is_completed { all } else { old_cells };
            }
        }
        let new_cells = match operation {
            Operation::Insert => reader.read(row.after, |nth| defaults[nth].as_ref().map(Option::as_deref), new),
            Operation::Update => reader.read(row.after, |nth| record::cells(old).nth(nth), new),
            Operation::Delete => 0,
        };
        // A row that the index has yet to get is read by the load that fills it.
        let is_known = operation == Operation::Insert || operation == Operation::Update && old_cells == all;
        if is_known && new_cells < all && state != State::Off {
            return Err(Lapse::Table("a partial image leaves out a value that it needs".to_owned()));
        }
        if operation == Operation::Update && new_cells < all {
            *has_moved_unknown_row |= record::first(old, *identity) != record::first(new, *identity);
        }

        let change = [(old_cells, &**old), (new_cells, &**new)].map(|(cells, record)| (cells == all).then_some(record));
        // That load leaves out a row which a change has carried.
        if state == State::Filling || state == State::Complete && change[0] != change[1] {
            entries.change(change[0], change[1], 1)?;
        }
        if operation != Operation::Insert && entries.owes() {
            self.follow_owed(entries, row, new_cells >= self.identity, is_sent)?;
        }
        Ok(is_completed)
    }

    /// A row stays owed, under its present identity, until it is gone or a message has carried all of it.
    #[cold]
    fn follow_owed(&self, entries: &mut Entries<'_>, row: &Row<'_>, exists: bool, is_sent: bool) -> Result<(), Lapse> {
        let is_absent = |column| row.after.cell(column) == Cell::Absent && row.before.cell(column) == Cell::Absent;
        let is_carried = is_sent && !(0..self.width).any(is_absent);
        match entries.take_owed(&self.old)? {
            Some(owed) if exists && !is_carried => entries.put_owed(&self.new, &owed),
            _ => Ok(()),
        }
    }
}

/// What `column` has where an insert's partial image leaves it out, if that is plain to see.
fn default_cell(column: &Column, field: &Field) -> Option<Option<Vec<u8>>> {
    if column.generated.is_some() || column.auto_increment {
        return None;
    }
    let is_utf8 = column.data_type.charset().is_some_and(|charset| charset.is_utf8());
    match (column.default.as_deref(), field.stored) {
        (None, _) => (column.nullable == Some(true)).then_some(None),
        (Some(DefaultValue::Literal(text)), ColumnType::Int { bytes }) => {
            Some(Some(text.parse::<i128>().ok()?.to_le_bytes()[..bytes.into()].to_vec()))
        }
        (Some(DefaultValue::Literal(text)), ColumnType::VarChar { .. }) if is_utf8 => {
            Some(Some(text.as_bytes().to_vec()))
        }
        _ => None,
    }
}
