//! The tables' side: reads and counts each, and spells its rows as the stream would.

use std::slice;
use std::time::{Duration, Instant};

use rowtide_binlog::{Image, Operation, RowBuffer};
use rowtide_change::{EncodeError, RowReader, TableFilter, TablePlan};
use rowtide_engine::bootstrap::{LockWatch, Pace};
use rowtide_mysql::{
    Connection, Images, KeyReader, PendingWatermark, Selection, TableShape, capture_tables, quote_name,
};

use super::columns::Data;
use super::digest::{Digest, Digester};
use super::marks::Marks;
use super::record::{Content, Record};
use super::request_key::RequestKeyReader;
use super::respell::{Respeller, RowsFrom};
use super::sink::Sink;
use super::sorter::Sorter;
use super::target::Target;
use super::{ProgressReporter, Result, Run, VerifyError, VerifyStage, support};

/// Rows are taken in pieces that the socket can hold, so that the server goes on while they are worked on.
const PIECE_BYTES: usize = 64 << 10;
/// Marks are at least this far apart, and take at most a twentieth of the time.
const MARK_INTERVAL: Duration = Duration::from_secs(1);
const MARK_SHARE: u32 = 20;
/// MySQL without GTIDs may never show a moment between commits. Those of a moment are then taken to end within this.
const COMMIT_TIME: Duration = Duration::from_secs(10);
const WATERMARK_POLL: Duration = Duration::from_millis(5);
/// How long the server may look for a row in which a column has its default.
const DEFAULT_SEARCH_TIME: Duration = Duration::from_secs(2);
const GAVE_WAY: &str = "its read has given way to a statement that waited for the table. Try again";

pub(super) struct Selector<'a> {
    run: &'a Run<'a>,
    connection: Connection,
    sink: &'a mut Sink,
    marks: &'a mut Marks,
    sorter: &'a mut Sorter,
    digester: &'a mut Digester,
    /// The latest mark before which SELECT sees everything.
    mark: u32,
    /// A later one, with the watermark that it waits for and since when.
    next_mark: Option<(u32, PendingWatermark, Instant)>,
    next_mark_due: Instant,
}

/// Makes keys and digests of one table's rows.
struct RowEncoder {
    respeller: Respeller,
    reader: RowReader,
    /// The table's plan with the filter's rules on values, if it has any.
    filtering: Option<TablePlan>,
    buffer: RowBuffer,
    data: Data,
    /// If a repair may need sealed keys.
    request_keys: Option<RequestKeyReader>,
}

impl<'a> Selector<'a> {
    /// Takes the first mark.
    pub(super) fn new(
        run: &'a Run<'a>,
        connection: Connection,
        sink: &'a mut Sink,
        marks: &'a mut Marks,
        sorter: &'a mut Sorter,
        digester: &'a mut Digester,
    ) -> Result<Self> {
        let mark = 0;
        let next_mark = None;
        let next_mark_due = Instant::now();
        let mut selector = Self { run, connection, sink, marks, sorter, digester, mark, next_mark, next_mark_due };
        while !selector.advance_mark()? {
            run.pause(WATERMARK_POLL)?;
        }
        Ok(selector)
    }

    /// A table that cannot be read is made void, and the others go on.
    pub(super) fn read(&mut self, slot: u32, target: &mut Target, watch: &mut ProgressReporter<'_>) -> Result<()> {
        if self.run.source.info.full_row_image {
            let default = |place| Some((place, self.default_of(place, target)?));
            target.defaults = target.columns.added().filter_map(default).collect();
        }
        self.advance_mark()?;
        target.first_mark = self.mark;
        if let Err(reason) = self.read_and_count(slot, target, watch)? {
            self.connection = self.run.connect()?;
            target.give_up(&reason);
        }
        Ok(())
    }

    /// The default of the column at `place`, unless that is NULL or no constant. It is taken from a row that has it, so
    /// that it is spelled as any other value.
    fn default_of(&mut self, place: usize, target: &Target) -> Option<Digest> {
        let name = quote_name(target.columns.name(place));
        let condition = format!("CAST({name} AS BINARY) = CAST(DEFAULT({name}) AS BINARY)");
        let condition = Some(&*condition);
        let limit = Some(1);
        let time_limit = Some(DEFAULT_SEARCH_TIME);
        let selection = Selection { condition, limit, time_limit, ..Selection::default() };
        let mut images = Images::default();
        self.connection.select_rows(&target.shape, &selection).ok()?.fill(&mut images, usize::MAX, usize::MAX).ok()?;
        let mut default = None;
        let keep = |data: &Data, _, _: &[u8]| {
            default = Some(data.digests[place]);
            Ok(())
        };
        RowEncoder::new(self.run, target).ok()?.spell(&images, target, self.digester, keep).ok()?.ok()?;
        default
    }

    /// Takes a mark if one is due, and says whether one has come into force.
    fn advance_mark(&mut self) -> Result<bool> {
        let now = Instant::now();
        if self.next_mark.is_none() && now >= self.next_mark_due && !self.marks.is_full() {
            let mark = self.marks.add(self.sink.lanes()?);
            self.next_mark = Some((mark, self.connection.begin_watermark(self.run.config.gtid_mode)?, Instant::now()));
            self.next_mark_due = now + MARK_INTERVAL.max(now.elapsed() * MARK_SHARE);
        }
        let Some((mark, watermark, since)) = &mut self.next_mark else { return Ok(false) };
        let is_seen = watermark.poll(&mut self.connection)?.is_some() || since.elapsed() > COMMIT_TIME;
        if is_seen {
            self.mark = *mark;
            self.next_mark = None;
        }
        Ok(is_seen)
    }

    /// The inner error concerns only this table.
    fn read_and_count(
        &mut self,
        slot: u32,
        target: &mut Target,
        watch: &mut ProgressReporter<'_>,
    ) -> Result<Result<(), String>> {
        let shape = &target.shape;
        let name = &target.shape.table.name;
        let is_walked = shape.walkable_key().is_some();
        // The sink tells nothing of rows that the filter holds back, so those that are added meanwhile must not count.
        let is_filtered =
            matches!(self.run.config.filter.for_table(&name.database, &name.table), TableFilter::ByValue(_));
        let mut counted = u64::MAX;
        if is_walked && is_filtered {
            match self.count(shape, watch)? {
                Ok(count) => counted = count,
                Err(reason) => return Ok(Err(reason)),
            }
        }
        let read = match self.walk(slot, target, watch)? {
            Ok(read) => read,
            Err(reason) => return Ok(Err(reason)),
        };
        if is_walked {
            match self.count(shape, watch)? {
                Ok(count) => target.unread_rows = count.min(counted).saturating_sub(read),
                Err(reason) => return Ok(Err(reason)),
            }
        }
        self.check_definition(target)
    }

    fn count(&mut self, shape: &TableShape, watch: &mut ProgressReporter<'_>) -> Result<Result<u64, String>> {
        let run = self.run;
        let name = shape.table.name.to_string();
        let mut locks = LockWatch::new(shape, || run.connect());
        let total = self.connection.estimate_rows(shape, None, Duration::ZERO)?;
        let counted = self.connection.count_rows(shape, |done| {
            if done % ProgressReporter::STRIDE != 0 {
                return Ok(());
            }
            watch.note(VerifyStage::Table(&name), done, total)?;
            if locks.is_in_the_way()? { Err(VerifyError::Failed(GAVE_WAY.to_owned())) } else { Ok(()) }
        });
        match counted {
            Err(VerifyError::Failed(reason)) => Ok(Err(reason)),
            counted => counted.map(Ok),
        }
    }

    /// Returns the number of rows. A table whose key cannot be walked is one chunk, which never waits for the rate.
    fn walk(&mut self, slot: u32, target: &Target, watch: &mut ProgressReporter<'_>) -> Result<Result<u64, String>> {
        let shape = &target.shape;
        let name = target.shape.table.name.to_string();
        let key = shape
            .key
            .as_ref()
            .and_then(|key| Some((key, KeyReader::new(&key.columns(), &shape.table, &shape.layout)?)));
        let Some((key, keys)) = key else { return Ok(Err("it has no key".to_owned())) };
        let total = self.connection.estimate_rows(shape, None, Duration::ZERO)?;
        let mut pace = Pace::new(self.run.config.bootstrap.max_rows_per_second);
        let mut row_encoder = RowEncoder::new(self.run, target)?;
        let mut images = Images::default();
        let mut after = None;
        let mut done = 0;
        let run = self.run;
        let is_walked = shape.walkable_key().is_some();
        loop {
            pace.wait(self.run.stop).map_err(|_| VerifyError::Stopped)?;
            self.advance_mark()?;
            let limit = pace.rows();
            let began = Instant::now();
            let beyond = key.between(after.as_deref(), None);
            let selection =
                Selection { keys: beyond.as_deref(), limit: is_walked.then_some(limit), ..Selection::default() };
            let mut locks = LockWatch::new(shape, || run.connect());
            let mut rows = match self.connection.select_rows(shape, &selection) {
                Ok(rows) => rows,
                Err(error) => return Ok(Err(error.to_string())),
            };
            let mut count = 0;
            let mut bytes = 0;
            let mut last = String::new();
            let mut has_ended = false;
            while !has_ended {
                images.clear(2 * PIECE_BYTES);
                has_ended = match rows.fill(&mut images, usize::MAX, PIECE_BYTES) {
                    Ok(has_ended) => has_ended,
                    Err(error) => return Ok(Err(error.to_string())),
                };
                if images.is_empty() {
                    continue;
                }
                let spelled = row_encoder.spell(&images, target, self.digester, |data, is_filtered, sealed_key| {
                    let what = Content::Row { mark: self.mark, is_filtered, sealed_key };
                    let record = Record { slot, key: &data.key, what };
                    self.sorter.push(|out| record.write(&data.digests, out))
                })?;
                if let Err(reason) = spelled.and_then(|()| row_encoder.read_last_key(&images, &keys, &mut last)) {
                    return Ok(Err(reason));
                }
                count += images.len();
                bytes += images.size();
                watch.note(VerifyStage::Table(&name), done + count as u64, total)?;
                if !has_ended && locks.is_in_the_way()? {
                    return Ok(Err(GAVE_WAY.to_owned()));
                }
            }
            if count < limit || !is_walked {
                return Ok(Ok(done + count as u64));
            }
            if after.as_ref() == Some(&last) {
                return Ok(Err(format!("the server does not keep to the order of {}", key.signature())));
            }
            pace.learn(count, bytes, began.elapsed());
            pace.spend(count);
            after = Some(last);
            done += count as u64;
        }
    }

    fn check_definition(&mut self, target: &Target) -> Result<Result<(), String>> {
        // The session that reads rows does not convert text, which a capture relies on.
        let mut connection = Connection::open(&self.run.config.replication)?;
        let present = capture_tables(&mut connection, slice::from_ref(&target.shape.table.name))?.pop();
        let is_same = present.is_some_and(|present| {
            let read = &target.described;
            (&present.columns, &present.primary_key) == (&read.columns, &read.primary_key)
        });
        Ok(if is_same { Ok(()) } else { Err("DDL has changed it while it was read. Try again".to_owned()) })
    }
}

impl RowEncoder {
    fn new(run: &Run<'_>, target: &Target) -> Result<Self> {
        let options = &run.config.output;
        let table = &target.followed;
        let layout = &target.shape.layout;
        let filter = run.config.filter.for_table(&table.name.database, &table.name.table);
        let filtering = filter.value_rules().map(|rules| options.table_plan(table, layout, Some(rules), run.catalog));
        let respeller = Respeller::new(options, RowsFrom::Select, table, layout, None, run.catalog)
            .ok_or_else(|| VerifyError::Failed(support::UNREADABLE_FORMAT.to_owned()))?;
        let buffer = RowBuffer::new(&layout.types);
        let columns = Some(&target.request_columns).filter(|columns| columns.is_sealed && run.command.repairs);
        let request_keys = columns.and_then(|columns| columns.reader(run, table, layout));
        Ok(Self { respeller, request_keys, reader: RowReader::default(), filtering, buffer, data: Data::default() })
    }

    /// Shows `keep` each row, whether the filter holds it back, and any sealed key. The inner error is about a row.
    fn spell(
        &mut self,
        images: &Images,
        target: &Target,
        digester: &mut Digester,
        mut keep: impl FnMut(&Data, bool, &[u8]) -> Result<()>,
    ) -> Result<Result<(), String>> {
        let Self { respeller, reader, filtering, buffer, data, request_keys } = self;
        let mut rows = images.all().rows(buffer)?;
        while let Some(row) = rows.next_row()? {
            let mut has_key = false;
            let mut write = || -> Result<bool, EncodeError> {
                respeller.respell(Operation::Insert, &row, &mut |change| {
                    let parts = target.columns.read(change.data, digester, data);
                    has_key = target.columns.join(&parts, &mut data.key).is_some();
                })?;
                let Some(filtering) = filtering else { return Ok(false) };
                Ok(filtering.select(Operation::Insert, &row, reader)?.is_none())
            };
            let is_filtered = match write() {
                Ok(is_filtered) => is_filtered,
                Err(error) => return Ok(Err(error.to_string())),
            };
            if !has_key {
                return Ok(Err("the message of one of its rows would not tell its key".to_owned()));
            }
            let sealed_key = request_keys.as_mut().and_then(|keys| keys.read(Operation::Insert, &row)?.pop());
            keep(data, is_filtered, sealed_key.unwrap_or_default().as_bytes())?;
        }
        Ok(Ok(()))
    }

    fn read_last_key(&mut self, images: &Images, keys: &KeyReader, text: &mut String) -> Result<(), String> {
        let mut read = || {
            let mut rows = images.last().rows(&mut self.buffer).ok()?;
            keys.read(rows.next_row().ok()??.after, Image::default(), text)
        };
        read().ok_or_else(|| "a value of its key cannot be read".to_owned())
    }
}
