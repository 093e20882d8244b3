//! The reads that the indexes need: one fills an index, and another fetches the rows that a table owes.
//!
//! They are loads like any other, between watermarks, and have a loader of their own so that they never wait for a bootstrap.
//! A cascade does not show its rows to a load. It gives the foreign key's old values, and a row that was read with those is
//! read again. Only the indexes keep what these loads have done, so one that is interrupted begins anew.
//!
//! A filling can take hours, so it *pauses* between two chunks for a task that is more urgent. Meanwhile the stream keeps up the
//! rows behind its walk. If a row that the index lacks moves to another key, it may now lie there, and the walk is dropped.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Bound::{Excluded, Unbounded};
use std::sync::Arc;
use std::time::{Duration, Instant};

use rowtide_binlog::{Image, ImageBuffer, Operation, Row, RowBuffer};
use rowtide_change::{EncodeError, Encoder, Origin, TransactionInfo};
use rowtide_mysql::{Images, KeyReader, TableShape};
use rowtide_schema::{Catalog, TableName};
use tracing::{info, warn};

use super::Cascades;
use crate::bootstrap::{Job, Walk};
use crate::cascade::{Field, Node, Owed, Shape, Slice, State, record};
use crate::decoder::host::outside_transaction;
use crate::decoder::merger::as_followed;
use crate::decoder::writer::{Plans, Writer};
use crate::error::{Cause, Result, ScriptFailure};

/// As many as the loader reads at once.
const OWED_ROWS: usize = 200;
/// Each load opens connections, so owed rows are gathered for this long.
const PAUSE_AFTER_REFRESH: Duration = Duration::from_millis(100);
const PAUSE_AFTER_FAILURE: Duration = Duration::from_secs(600);
/// A filling goes on for at least this long before it pauses.
const FILL_TURN: Duration = Duration::from_secs(1);
/// After a filling that has taken longer, its table rests for a multiple of the excess. So a large table whose index keeps
/// lapsing is not read all the time.
const SHORT_FILL: Duration = Duration::from_secs(20);
const REST_FACTOR: u32 = 2;
/// Tables whose keys form a circle are filled in any order.
const MAX_LEVELS: usize = 16;
const UNFIT: &str = "the server's table is not as it was followed";

#[derive(Default)]
pub(super) struct Schedule {
    task: Option<Task>,
    /// The table whose rows were last fetched, and when the next may be.
    refreshed: Option<(TableName, Instant)>,
    /// The two kinds take turns.
    was_refresh: bool,
    paused: BTreeMap<TableName, PausedFill>,
    /// The table whose index a bootstrap has last waited for.
    awaited: Option<TableName>,
}

struct PausedFill {
    spaces: Option<(u32, u32)>,
    walk: Walk,
    spent: Duration,
}

struct Task {
    name: TableName,
    /// It is void once the index has others.
    spaces: Option<(u32, u32)>,
    began: Instant,
    /// How long its earlier turns have taken.
    spent: Duration,
    /// `None` for one that fills.
    sweep: Option<Sweep>,
}

impl Task {
    fn duration(&self) -> Duration {
        self.spent + self.began.elapsed()
    }
}

/// One pass over the rows that a table owes.
#[derive(Default)]
struct Sweep {
    after: Option<Slice>,
    is_through: bool,
    /// The identity of each row that is being read, by the text of its key.
    asked: BTreeMap<String, Vec<u8>>,
    /// The store's count of changes before they were read.
    count: u64,
}

impl<E: Encoder> Cascades<E> {
    /// Takes up the next task that is due, and returns what the loader is to do for it, and where a paused walk has got to.
    pub(in crate::decoder) fn next_job(&mut self, catalog: &Catalog) -> Option<(TableName, Job, Option<Walk>)> {
        self.take_task();
        let fill = || self.next_fill(catalog).map(|name| (name, None));
        let refresh = || self.next_refresh().map(|name| (name, Some(Sweep::default())));
        let (name, sweep) = if self.schedule.was_refresh { fill().or_else(refresh) } else { refresh().or_else(fill) }?;
        self.schedule.was_refresh = sweep.is_some();
        let Some((node, shape)) = self.graph.node(&name).and_then(|node| Some((node, node.shape.as_ref().ok()?)))
        else {
            self.indexes.remove(&name, true);
            return None;
        };
        let names = |fields: &[Field]| fields.iter().map(|it| node.table.columns[it.column].name.to_string()).collect();
        let job = match sweep {
            Some(_) => Job::Refresh { key: names(&shape.fields[..shape.identity]) },
            None => Job::Fill { columns: names(&shape.fields) },
        };
        let spaces = self.indexes.spaces(&name);
        let paused = if sweep.is_none() { self.schedule.paused.remove(&name) } else { None };
        let (walk, spent) = paused.filter(|it| it.spaces == spaces).map(|it| (it.walk, it.spent)).unzip();
        let spent = spent.unwrap_or_default();
        self.schedule.task = Some(Task { spaces, name, began: Instant::now(), spent, sweep });
        Some((node.table.name.clone(), job, walk))
    }

    /// Takes away the task at hand, however it has ended.
    fn take_task(&mut self) -> Option<Task> {
        let task = self.schedule.task.take()?;
        if task.sweep.is_none() && task.duration() > SHORT_FILL {
            self.indexes.rest(&task.name, (task.duration() - SHORT_FILL) * REST_FACTOR);
        }
        Some(task)
    }

    /// Pauses the filling at hand, which has got as far as `walk`, if another task is to go first. Says whether it has.
    pub(in crate::decoder) fn pause_fill(&mut self, walk: &Walk, catalog: &Catalog) -> bool {
        let Some((task, node)) = self.schedule.task.as_ref().zip(self.task_node()) else { return false };
        let has_rival = || self.next_refresh().is_some() || self.next_fill(catalog).as_ref() != Some(&task.name);
        // Only the moves of an identity are noticed in a pause.
        let identity = node.shape.as_ref().map_or(&[][..], |shape| &shape.fields[..shape.identity]);
        let is_identity = |name: &String| identity.iter().any(|it| node.table.column_index(name) == Some(it.column));
        let pauses = task.began.elapsed() >= FILL_TURN && walk.columns.iter().all(is_identity) && has_rival();
        if let Some(task) = self.schedule.task.take_if(|_| pauses) {
            let paused = PausedFill { spaces: task.spaces, walk: walk.clone(), spent: task.duration() };
            self.schedule.paused.insert(task.name, paused);
        }
        pauses
    }

    /// Has a paused filling of `name` begin anew.
    pub(super) fn forget_walk(&mut self, name: &TableName) {
        self.schedule.paused.remove(name);
    }

    /// A parent comes first, since a cascade that passes through its unknown rows makes its children's index stale.
    fn next_fill(&self, catalog: &Catalog) -> Option<TableName> {
        let unfilled = &self.indexes.unfilled;
        let is_due = |name: &TableName| unfilled.get(name).is_some_and(|at| at.is_none_or(|at| at <= Instant::now()));
        let first = self.schedule.awaited.iter().chain(unfilled.keys()).find(|name| is_due(name))?.clone();
        let parent = |name: &TableName| self.graph.parents(name, catalog).find(|it| it != name && is_due(it));
        std::iter::successors(Some(first), parent).take(MAX_LEVELS).last()
    }

    fn next_refresh(&self) -> Option<TableName> {
        let owing = &self.indexes.owing;
        match &self.schedule.refreshed {
            Some((_, due)) if *due > Instant::now() => None,
            Some((last, _)) => owing.range((Excluded(last), Unbounded)).next().or(owing.first()).cloned(),
            None => owing.first().cloned(),
        }
    }

    /// Whether the task at hand is still the one to do. Owed rows outlast their table's entries.
    pub(in crate::decoder) fn has_task(&self) -> bool {
        let Some(task) = &self.schedule.task else { return false };
        let spaces = task.spaces.zip(self.indexes.spaces(&task.name));
        spaces.is_some_and(|((entries, owed), now)| owed == now.1 && (task.sweep.is_some() || entries == now.0))
    }

    pub(super) fn is_refreshing(&self, name: &TableName) -> bool {
        self.schedule.task.as_ref().is_some_and(|task| task.name == *name && task.sweep.is_some())
    }

    /// Gives up the filling of `name`, if it is under way, and keeps its entries.
    pub(super) fn restart_fill(&mut self, name: &TableName) {
        self.forget_walk(name);
        if let Some(task) = self.schedule.task.take_if(|task| task.name == *name && task.sweep.is_none()) {
            self.indexes.postpone(name, task.duration());
        }
    }

    /// Whether a bootstrap of `table` is to wait. Its rows then come after the point from which their cascades are rows too.
    /// That index is then filled before others.
    pub(in crate::decoder) fn awaits_index(&mut self, table: &TableName) -> bool {
        let name = self.name_case.table_key(table);
        self.schedule.awaited = (self.indexes.unfilled.get(&name) == Some(&None)).then_some(name);
        self.schedule.awaited.is_some()
    }

    /// Says that all rows of the table will follow, as they are at this very place.
    pub(in crate::decoder) fn begin_snapshot(&mut self) {
        if let Some(task) = &mut self.schedule.task {
            self.indexes.clear(&task.name, State::Filling);
            task.spaces = self.indexes.spaces(&task.name);
        }
    }

    /// Ends the task at hand, which is done unless it has a `failure`.
    pub(in crate::decoder) fn end_task(&mut self, failure: Option<String>, catalog: &Catalog) {
        let is_current = self.has_task();
        let Some(Task { name, sweep, .. }) = self.take_task().filter(|_| is_current) else { return };
        let table = name.to_string();
        match (&sweep, failure) {
            (None, None) => {
                self.indexes.complete(&name);
                self.warned.remove(&name);
                info!("the index of {table:?} is complete");
            }
            (None, Some(why)) => {
                warn!("the index of {table:?} cannot be filled, so its cascades are sent as messages: {why}");
                self.indexes.postpone(&name, PAUSE_AFTER_FAILURE);
            }
            (Some(_), None) if self.indexes.owes(&name) => {}
            (Some(_), None) => _ = self.indexes.owing.remove(&name),
            (Some(_), Some(why)) => {
                warn!("the rows of {table:?} that cascades have changed cannot be read by their keys: {why}");
                self.indexes.lose_owed(&name);
            }
        }
        self.reported = None;
        if sweep.is_some() {
            // It may have been in the graph only for what it owed.
            if self.graph.node(&name).is_some_and(|node| !node.needs_index) {
                self.update([name.clone()].into(), catalog);
            }
            self.schedule.refreshed = Some((name, Instant::now() + PAUSE_AFTER_REFRESH));
        }
    }

    fn task_node(&self) -> Option<Arc<Node>> {
        self.graph.node(&self.schedule.task.as_ref()?.name).cloned()
    }

    /// The keys of the next rows to fetch, as the text of these `columns`. There are none once the sweep is through.
    pub(in crate::decoder) fn next_owed(&mut self, columns: &[String], is_first: bool) -> Option<BTreeSet<String>> {
        let node = self.task_node()?;
        let shape = node.shape.as_ref().ok()?;
        let keys = KeyReader::new(columns, &node.table, &node.layout)?;
        let sweep = self.schedule.task.as_mut()?.sweep.as_mut()?;
        if is_first {
            *sweep = Sweep::default();
        }
        sweep.asked.clear();
        if !sweep.is_through {
            let (rows, next) =
                self.indexes.with(&node, |entries| entries.next_owed(sweep.after.as_deref(), OWED_ROWS))?;
            let mut image = ImageBuffer::default();
            for identity in rows.iter().map(|owed| owed.identity(shape)) {
                let mut text = String::new();
                record::to_image(identity, &shape.fields, node.table.columns.len(), &mut image);
                keys.read(image.image(), Image::default(), &mut text)?;
                sweep.asked.insert(text, identity.to_vec());
            }
            sweep.is_through = next.is_none();
            sweep.after = next;
            sweep.count = self.indexes.count();
        }
        Some(sweep.asked.keys().cloned().collect())
    }

    /// Settles the owed rows whose keys a read has shown to be `gone`, unless they have been owed anew since. The inner error
    /// fails the task.
    ///
    /// Only a cascade of unknown rows can have taken such a row, and its message has missed it: a consumer has the row with
    /// earlier values, or not at all. So the first is deleted now. The second may live on under any key, which takes a load.
    pub(in crate::decoder) fn settle_gone<'a>(
        &mut self,
        gone: impl Iterator<Item = &'a String>,
        writer: &mut Writer<E>,
        catalog: &Catalog,
        origin: &Origin<'_>,
    ) -> Result<Result<(), String>> {
        let node = self.task_node();
        let shape = node.as_ref().and_then(|node| node.shape.as_ref().ok());
        let (Some(node), Some(shape), Some(Task { sweep: Some(sweep), .. })) = (&node, shape, &self.schedule.task)
        else {
            return Ok(Ok(()));
        };
        let taken = self.indexes.with(node, |entries| {
            let identities = gone.filter_map(|key| sweep.asked.get(key));
            identities.filter_map(|identity| entries.take_owed_before(identity, sweep.count).transpose()).collect()
        });
        let (moved, changed): (Vec<Owed>, _) = Vec::into_iter(taken.unwrap_or_default()).partition(|owed| owed.is_new);
        if !moved.is_empty() {
            self.indexes.lost.push(node.name.clone());
        }
        let records: Vec<_> = changed.iter().filter_map(|owed| owed.record(shape)).collect();
        if records.len() < changed.len() {
            let table = node.table.name.to_string();
            warn!("copies of {table:?} may keep rows that cascades have deleted. Run `rowtide verify --repair`");
        }
        if records.is_empty() {
            return Ok(Ok(()));
        }
        self.rows += records.len() as u64;
        let output = self.output(node, &writer.encoder, catalog);
        writer.encoder.begin(TransactionInfo::default());
        writer.encoder.begin_rows(&mut output.plans.encoding, Operation::Delete, origin);
        writer.announce_schema_changes()?;
        let mut image = ImageBuffer::default();
        let written = records.into_iter().try_for_each(|cells| {
            record::to_image(cells, &shape.fields, node.table.columns.len(), &mut image);
            let row = Row { before: image.image(), after: Image::default() };
            writer.write_row(&output.plans, Operation::Delete, &row, output.label)
        });
        let failure = written.err().map(|error| task_failure(error, &node.table.name)).transpose()?;
        writer.commit();
        Ok(failure.map_or(Ok(()), Err))
    }

    /// Adds those of the `images` that are `wanted` to the index.
    pub(in crate::decoder) fn fill(
        &mut self,
        read: &TableShape,
        images: &Images,
        mut wanted: impl FnMut(Image<'_>) -> bool,
    ) -> Result<(), String> {
        let node = self.task_node().ok_or(UNFIT)?;
        let mut reader = reader_of(&node, &node.shape.as_ref().map_err(|why| *why)?.fields, read).ok_or(UNFIT)?;
        let mut buffer = RowBuffer::new(&read.layout.types);
        let mut rows = images.all().rows(&mut buffer).map_err(|error| error.to_string())?;
        let mut cells = Vec::new();
        let filled = self.indexes.with(&node, |entries| {
            loop {
                match rows.next_row() {
                    Ok(Some(row)) if wanted(row.after) => {
                        reader.read(row.after, |_| None, &mut cells);
                        entries.change(None, Some(&cells), 1)?;
                    }
                    Ok(Some(_)) => {}
                    ended => return Ok(ended.map(drop).map_err(|error| error.to_string())),
                }
            }
        });
        self.indexes.keep_to_limit();
        self.indexes.keep_to_disk(&node.name);
        filled.unwrap_or(Ok(()))
    }

    /// Sends those of the `images` that are `wanted` and owed, as a transaction of their own. The inner error fails the task.
    pub(in crate::decoder) fn send_owed(
        &mut self,
        (read, images): (&TableShape, &Images),
        mut wanted: impl FnMut(Image<'_>) -> bool,
        writer: &mut Writer<E>,
        catalog: &Catalog,
        origin: &Origin<'_>,
    ) -> Result<Result<(), String>> {
        let Some(node) = self.task_node() else { return Ok(Err(UNFIT.to_owned())) };
        let identity =
            node.shape.as_ref().ok().and_then(|it| Some((it, reader_of(&node, &it.fields[..it.identity], read)?)));
        let mut buffer = RowBuffer::new(&read.layout.types);
        let (Some((shape, mut reader)), Ok(mut rows)) = (identity, images.all().rows(&mut buffer)) else {
            return Ok(Err(UNFIT.to_owned()));
        };
        let table = as_followed(&read.table, Some(&node.table));
        let plan = self.options.table_plan(&table, &read.layout, node.filter.value_rules(), catalog);
        let mut plans = Plans { encoding: writer.encoder.plan(&plan), table: plan };
        let label = self.metrics.label(&table.name.database, &table.name.table);
        let mut cells = Vec::new();
        let mut before = ImageBuffer::default();
        let mut begun = None;
        writer.encoder.begin(TransactionInfo::default());
        let outcome = loop {
            let after = match rows.next_row() {
                Ok(Some(row)) if wanted(row.after) => row.after,
                Ok(Some(_)) => continue,
                ended => break ended.map(drop).map_err(|error| error.to_string()),
            };
            reader.read(after, |_| None, &mut cells);
            let Some(owed) = self.indexes.with(&node, |entries| entries.take_owed(&cells)).flatten() else { continue };
            let operation = if owed.is_new { Operation::Insert } else { Operation::Update };
            if begun.replace(operation) != Some(operation) {
                writer.encoder.begin_rows(&mut plans.encoding, operation, origin);
                writer.announce_schema_changes()?;
            }
            let before = if owed.is_new {
                Image::default()
            } else {
                earlier_image(&owed, (&node, shape), (read, after), &mut before)
            };
            match writer.write_row(&plans, operation, &Row { before, after }, label) {
                Ok(()) => self.rows += 1,
                Err(error) => break Err(task_failure(error, &table.name)?),
            }
            writer.outbox.split_if_full()?;
        };
        writer.commit();
        Ok(outcome)
    }

    /// What stands for these `cells` of a foreign key's `columns` in a load's window. No row's key has such a text.
    pub(super) fn text_of_values<'c>(
        &mut self,
        node: &Node,
        columns: &[usize],
        cells: impl Iterator<Item = Option<&'c [u8]>>,
    ) -> Option<String> {
        let fields = fields_of(node, columns)?;
        let mut values = Vec::new();
        let has_values = self.indexes.compare_as(fields.iter().zip(cells), &mut values).ok()?;
        Some(if has_values { format!("\0{columns:?}{}", hex::encode(values)) } else { String::new() })
    }

    /// Shows `visit` each of the `images` that may have been read before a cascade, whose values `is_noted`.
    pub(in crate::decoder) fn find_touched(
        &mut self,
        read: &TableShape,
        images: &Images,
        is_noted: impl Fn(&str) -> bool,
        mut visit: impl FnMut(Image<'_>),
    ) {
        let Some(node) = self.graph.node(&self.name_case.table_key(&read.table.name)).cloned() else { return };
        let mut buffer = RowBuffer::new(&read.layout.types);
        let mut cells = Vec::new();
        for columns in &node.keys {
            let reader = fields_of(&node, columns).and_then(|fields| reader_of(&node, &fields, read));
            let (Some(mut reader), Ok(mut rows)) = (reader, images.all().rows(&mut buffer)) else { continue };
            while let Ok(Some(row)) = rows.next_row() {
                reader.read(row.after, |_| None, &mut cells);
                if self.text_of_values(&node, columns, record::cells(&cells)).is_none_or(|text| is_noted(&text)) {
                    visit(row.after);
                }
            }
        }
    }
}

/// Why a row of `table` that has no message fails its task, unless it stops the stream.
fn task_failure(error: EncodeError, table: &TableName) -> Result<String> {
    match error {
        EncodeError::Edit(error) => {
            let occasion = format!("a row of {:?} that a cascade has changed", table.to_string());
            Err(Cause::Script(ScriptFailure { occasion, error }).into())
        }
        EncodeError::Unfit(_) | EncodeError::Stopped => Err(outside_transaction(error)),
        EncodeError::Row(_) => Ok(error.to_string()),
    }
}

/// `None` unless each can be compared.
fn fields_of(node: &Node, columns: &[usize]) -> Option<Vec<Field>> {
    let comparable = |field: &Field| !field.is_text || field.collation.is_some();
    columns.iter().map(|&column| Field::of(&node.table, column).filter(comparable)).collect()
}

fn place_in(read: &TableShape, node: &Node, column: usize) -> Option<usize> {
    read.table.column_index(&node.table.columns[column].name)
}

pub(super) fn reader_of(node: &Node, fields: &[Field], read: &TableShape) -> Option<record::Reader> {
    record::Reader::new(fields, &read.layout.types, |column| place_in(read, node, column))
}

/// The row that has been `read` as `now`, with the values that it had before the cascades.
fn earlier_image<'a>(
    owed: &Owed,
    (node, shape): (&Node, &Shape),
    (read, now): (&TableShape, Image<'_>),
    image: &'a mut ImageBuffer,
) -> Image<'a> {
    let types = &read.layout.types;
    image.reset(types.len());
    (0..types.len()).for_each(|column| image.set(column, now.value(column)));
    let mut converted = Vec::new();
    for (field, cell) in owed.earlier(shape) {
        if let Some(place) = place_in(read, node, field.column).filter(|&it| record::fits(field.stored, types[it])) {
            let as_read = Field { stored: types[place], ..*field };
            image.set(place, cell.map(|cell| record::convert(cell, field.stored, &as_read, &mut converted)));
        }
    }
    image.image()
}
