//! Reads a table in chunks along its key, and reads again the keys that are owed.

use std::convert::Infallible;
use std::time::{Duration, Instant};

use rowtide_binlog::{Image, RowBuffer};
use rowtide_mysql::{Images, Key, KeyReader, Selection, TableShape};

use super::pace::{MAX_CHUNK_BYTES, Pace};
use super::session::{AttemptEnd, Session};
use super::{Action, Part};

/// How long the server may search for one chunk's rows in its own way.
const SEARCH_TIME: Duration = Duration::from_secs(1);
/// Owed keys are read this many at a time: as soon as there are so many, and at the end.
const OWED_KEYS: usize = 200;
/// After this many reads that leave no fewer owed, the table's changes are made to wait for one.
const FREE_TRIES: u32 = 5;
/// A repair or a job makes nothing wait, and fails after this many.
const REPAIR_TRIES: u32 = 200;

pub(super) struct ChunkReader<'a, 's> {
    session: &'a mut Session<'s>,
    shape: &'a TableShape,
    key: &'a Key,
    keys: KeyReader,
    condition: Option<&'a str>,
    pace: &'a mut Pace,
    /// How far chunks have been read, which is ahead of how far they have been sent.
    after: Option<String>,
    is_through: bool,
    /// Whether the server is left to find the rows that meet the condition. Once that has taken too long or too much
    /// memory, the table is searched in stretches of a chunk's length.
    is_searching: bool,
    stalled_reads: u32,
    may_hold: bool,
}

impl<'a, 's> ChunkReader<'a, 's> {
    /// Goes on from the decoder's progress, after [`Session::catch_up`].
    pub(super) fn new(
        session: &'a mut Session<'s>,
        shape: &'a TableShape,
        key: &'a Key,
        condition: Option<&'a str>,
        pace: &'a mut Pace,
    ) -> Result<Self, AttemptEnd> {
        let load =
            session.sender.context.mailbox.progress(|progress| progress.load.clone()).ok_or(AttemptEnd::Ended)?;
        let walk = load.walk.ok_or(AttemptEnd::Ended)?;
        let keys = KeyReader::new(&walk.columns, &shape.table, &shape.layout).ok_or(AttemptEnd::Ended)?;
        let may_hold = load.request.repair.is_none() && session.sender.context.mailbox.job().is_none();
        Ok(Self {
            session,
            shape,
            key,
            keys,
            condition,
            pace,
            after: walk.after,
            is_through: walk.is_through,
            is_searching: condition.is_some(),
            stalled_reads: 0,
            may_hold,
        })
    }

    pub(super) fn run(mut self) -> Result<Infallible, AttemptEnd> {
        loop {
            if self.is_through || self.owed(OWED_KEYS).len() == OWED_KEYS {
                self.read_owed()?;
            } else {
                self.read_next()?;
            }
        }
    }

    fn read_next(&mut self) -> Result<(), AttemptEnd> {
        self.pace.wait(&self.session.sender.context.stop)?;
        if self.is_searching && !self.key.sorts_as_it_compares() {
            return self.search_unsorted();
        }
        let rows = self.pace.rows();
        let began = Instant::now();
        let bound = if self.condition.is_some() && !self.is_searching { self.key_ahead(rows)? } else { None };
        let keys = self.key.between(self.after.as_deref(), bound.as_deref());
        let any_index = self.is_searching;
        let time_limit = self.is_searching.then_some(SEARCH_TIME);
        let selection =
            Selection { condition: self.condition, keys: keys.as_deref(), any_index, time_limit, ..limit(rows) };
        let Some((images, is_whole)) = self.read(&selection)? else {
            self.is_searching = false;
            return Ok(());
        };
        // A search takes as long for few rows as for many.
        self.pace.learn(images.len(), images.size(), if self.is_searching { Duration::ZERO } else { began.elapsed() });
        self.pace.spend(if bound.is_some() { rows } else { images.len() });
        let until = if is_whole && images.len() < rows { bound } else { self.last_key(&images)? };
        self.send_chunk(images, until)
    }

    /// Searches where the order of a sort cannot be trusted. A sort only suggests where the chunk ends, and comparisons
    /// alone choose its rows.
    fn search_unsorted(&mut self) -> Result<(), AttemptEnd> {
        let rows = self.pace.rows();
        let rest = self.key.between(self.after.as_deref(), None);
        let search =
            Selection { condition: self.condition, any_index: true, time_limit: Some(SEARCH_TIME), ..limit(1) };
        if let Some((last, _)) = self.read(&Selection { keys: rest.as_deref(), skip: rows - 1, ..search })? {
            let until = self.last_key(&last)?;
            let keys = self.key.between(self.after.as_deref(), until.as_deref());
            let most = 2 * rows;
            let found = self.read(&Selection { keys: keys.as_deref(), limit: Some(most), ..search })?;
            if let Some((images, true)) = found.filter(|(images, _)| images.len() < most) {
                self.pace.learn(images.len(), images.size(), Duration::ZERO);
                self.pace.spend(images.len());
                return self.send_chunk(images, until);
            }
        }
        self.is_searching = false;
        Ok(())
    }

    /// `until` is the chunk's last key, unless it has reached the table's end.
    fn send_chunk(&mut self, images: Images, until: Option<String>) -> Result<(), AttemptEnd> {
        if until.is_some() && until == self.after {
            return Err(AttemptEnd::Failed(format!(
                "the server does not keep to the order of {}",
                self.key.signature()
            )));
        }
        self.is_through = until.is_none();
        self.after = until.clone();
        self.session.send(Action::Rows(images, Part::Until(until)))
    }

    /// The key that lies `rows` ahead, unless the table ends before.
    fn key_ahead(&mut self, rows: usize) -> Result<Option<String>, AttemptEnd> {
        let keys = self.key.between(self.after.as_deref(), None);
        let found = self.read(&Selection { keys: keys.as_deref(), skip: rows - 1, ..limit(1) })?;
        found.map_or(Ok(None), |(images, _)| self.last_key(&images))
    }

    fn read_owed(&mut self) -> Result<(), AttemptEnd> {
        self.session.catch_up()?;
        self.pace.wait(&self.session.sender.context.stop)?;
        if self.stalled_reads >= REPAIR_TRIES {
            return Err(AttemptEnd::Failed(
                "some rows never stop changing in partial images. Set binlog_row_image=FULL".to_owned(),
            ));
        }
        let holds = self.stalled_reads >= FREE_TRIES && self.may_hold;
        if holds {
            self.session.send(Action::Hold(true))?;
            self.session.catch_up()?;
        }
        let asked = self.owed(OWED_KEYS.min(self.pace.rows()));
        let began = Instant::now();
        let keys = self.key.one_of(asked.iter().map(String::as_str));
        let selection = Selection { condition: self.condition, keys: Some(&keys), ..limit(asked.len()) };
        if let Some((images, is_whole)) = self.read(&selection)? {
            self.pace.learn(images.len(), images.size(), began.elapsed());
            self.pace.spend(images.len());
            // One that was cut off is read again, with fewer keys.
            if is_whole {
                self.session.send(Action::Rows(images, Part::Keys(asked.clone())))?;
            }
        }
        if holds {
            self.session.send(Action::Hold(false))?;
        }
        self.session.catch_up()?;
        let is_stalled =
            !holds && self.owed(asked.len()).iter().filter(|key| asked.contains(key)).count() * 2 > asked.len();
        self.stalled_reads = if is_stalled { self.stalled_reads + 1 } else { 0 };
        Ok(())
    }

    /// The first keys that are owed.
    fn owed(&self, most: usize) -> Vec<String> {
        let mailbox = &self.session.sender.context.mailbox;
        mailbox.progress(|progress| progress.walk().iter().flat_map(|walk| &walk.owed).take(most).cloned().collect())
    }

    /// The rows, and whether they are all of the selection. `None` if the server has given up a search.
    fn read(&mut self, selection: &Selection<'_>) -> Result<Option<(Images, bool)>, AttemptEnd> {
        self.session.refresh_low_mark()?;
        let mut images = self.session.sender.context.mailbox.spare_images();
        let filled = self.session.connection.select_rows(self.shape, selection).and_then(|mut rows| {
            let has_ended = rows.fill(&mut images, usize::MAX, MAX_CHUNK_BYTES)?;
            Ok(has_ended || Some(images.len()) == selection.limit && rows.fill(&mut images, usize::MAX, usize::MAX)?)
        });
        match filled {
            Err(error) if error.is_time_limit() && selection.time_limit.is_some() => Ok(None),
            // MySQL sorts whole rows, JSON included. A walk along the key needs no sort.
            Err(error) if error.is_out_of_sort_memory() && selection.any_index => Ok(None),
            Err(error) => Err(error.into()),
            Ok(true) => Ok(Some((images, true))),
            // The rest may be gigabytes, and only hanging up stops it.
            Ok(false) => self.session.reconnect().map(|()| Some((images, false))),
        }
    }

    fn last_key(&self, images: &Images) -> Result<Option<String>, AttemptEnd> {
        let mut buffer = RowBuffer::new(&self.shape.layout.types);
        let mut text = String::new();
        let mut read = || {
            let mut rows = images.last().rows(&mut buffer).ok()?;
            self.keys.read(rows.next_row().ok()??.after, Image::default(), &mut text)
        };
        match images.is_empty() {
            true => Ok(None),
            false if read().is_some() => Ok(Some(text)),
            false => Err(AttemptEnd::Failed(format!("a value of the key {} cannot be read", self.key.signature()))),
        }
    }
}

fn limit(rows: usize) -> Selection<'static> {
    Selection { limit: Some(rows), ..Selection::default() }
}
