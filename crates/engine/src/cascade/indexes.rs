//! The indexes of all tables: how far each can be trusted, and what becomes of one that cannot be kept up.
//!
//! Each index describes itself in the store's first space, so it goes back to a checkpoint together with its entries.
//! Nothing here fails. An index that lapses is emptied and filled again, and meanwhile its table's cascades are messages.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::io::{self, ErrorKind};
use std::sync::Arc;
use std::time::{Duration, Instant};

use foldhash::HashMap;
use rowtide_monitor::CascadeFigures;
use rowtide_schema::{Statement, Table, TableName};
use rowtide_sinks::NoteStore;
use serde::{Deserialize, Serialize};
use tracing::{info, warn};

use super::collation::Collator;
use super::entries::{Scratch, write_values};
use super::seal::Seal;
use super::shape::Signature;
use super::store::{Point, Store, StoreHandle};
use super::{Entries, Field, Lapse, Node, Resources, Shape};

/// The space of the descriptions.
const DESCRIPTIONS: [u8; 4] = [0; 4];
/// A store with a description of another format is emptied.
const FORMAT: u32 = 1;
/// How many entries of a dropped index are removed at a time.
const SWEPT_ENTRIES: usize = 8192;
/// The limit is checked after this many changes, and when the stream is idle.
const CHECKED_CHANGES: u64 = 16_384;
const PAUSE_AFTER_LAPSE: Duration = Duration::from_secs(5);
const PAUSE_AFTER_FAILURE: Duration = Duration::from_secs(60);
const TOO_LARGE: &str = "its index does not fit into cascade_index_limit. Raise that, and restart";

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum State {
    /// All its entries are true, and some rows may have none.
    Filling,
    Complete,
    /// It has no entries, and gets none.
    Off,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct Index {
    format: u32,
    signature: Signature,
    /// The fingerprint of the secret that it is sealed under.
    seal: Option<String>,
    pub(super) space: u32,
    pub(super) owed_space: u32,
    pub(super) state: State,
    /// Whether each row has an entry by its identity alone.
    pub(super) by_key: bool,
    pub(super) is_stale: bool,
    /// The limit that it has been given up under.
    #[serde(default)]
    exceeded_limit: Option<u64>,
}

pub(crate) struct Indexes {
    store: Option<StoreHandle>,
    is_open: bool,
    /// When to open a store again that has failed.
    reopens_at: Option<Instant>,
    limit: u64,
    notes: Option<Arc<dyn NoteStore>>,
    seal: Option<Seal>,
    collator: Collator,
    scratch: Scratch,
    all: HashMap<TableName, Index>,
    next_space: u32,
    /// The spaces of indexes that have been dropped, each with how far it has been swept.
    garbage: Vec<(u32, Option<super::Slice>)>,
    /// The tables that need an index and have none, with the reason.
    lacking: BTreeMap<TableName, String>,
    /// The tables to fill, each with when if it has to wait.
    pub(crate) unfilled: BTreeMap<TableName, Option<Instant>>,
    /// The tables that have been read for long, each with when it may be filled again.
    resting: HashMap<TableName, Instant>,
    /// The tables that may owe rows. The checkpoint has these, in case the store is lost.
    pub(crate) owing: BTreeSet<TableName>,
    /// The tables that have owed rows, of which nothing is known any more.
    pub(crate) lost: Vec<TableName>,
    /// The store's count of changes, and that at the last check of the limit.
    count: u64,
    checked: u64,
}

impl Indexes {
    pub(crate) fn new(resources: Option<&Resources>, limit: u64, owing: BTreeSet<TableName>) -> Self {
        Self {
            store: resources.and_then(|it| it.store.as_ref()).map(|store| store.attach()),
            is_open: false,
            reopens_at: None,
            limit,
            notes: resources.map(|it| Arc::clone(&it.notes)),
            seal: None,
            collator: Collator::new(resources.map(|it| it.server.clone())),
            scratch: Scratch::default(),
            all: HashMap::default(),
            next_space: 1,
            garbage: Vec::new(),
            lacking: BTreeMap::new(),
            unfilled: BTreeMap::new(),
            resting: HashMap::default(),
            owing,
            lost: Vec::new(),
            count: 0,
            checked: 0,
        }
    }

    /// Takes up the indexes as they were at the checkpoint `point` if any `is_needed`, and returns their tables.
    pub(crate) fn resume(&mut self, point: Point<'_>, is_needed: bool) -> BTreeSet<TableName> {
        if is_needed {
            self.open(Some(point));
        } else if let Some(store) = &self.store {
            super::SharedStore::remove(store.folder());
        }
        self.lost.extend(self.owing.extract_if(.., |name| !self.all.contains_key(name)));
        let names: BTreeSet<_> = self.all.keys().cloned().collect();
        // An exactly-once sink may be ahead of the checkpoint, and have got all that was owed there.
        for name in names.difference(&self.owing.clone()) {
            self.forget_owed(name);
        }
        names
    }

    #[inline]
    pub(crate) fn is_open(&self) -> bool {
        self.is_open
    }

    /// How many changes the store has had.
    #[inline]
    pub(crate) fn count(&self) -> u64 {
        self.count
    }

    pub(crate) fn state(&self, name: &TableName) -> State {
        self.all.get(name).map_or(State::Off, |index| index.state)
    }

    /// What changes whenever the table's entries or its owed rows are given up.
    pub(crate) fn spaces(&self, name: &TableName) -> Option<(u32, u32)> {
        self.all.get(name).map(|index| (index.space, index.owed_space))
    }

    /// Why the table's index cannot name its rows.
    pub(crate) fn reason(&self, name: &TableName) -> &str {
        match (self.lacking.get(name), self.state(name)) {
            (Some(reason), _) => reason,
            (None, State::Filling) => "its index is not yet filled",
            (None, State::Complete) => "the rows of its parent are not known",
            (None, State::Off) => "it has no index",
        }
    }

    /// Works on a table's entries, if it has an index and that lasts.
    #[inline]
    pub(crate) fn with<T>(
        &mut self,
        node: &Node,
        work: impl FnOnce(&mut Entries<'_>) -> Result<T, Lapse>,
    ) -> Option<T> {
        let shape = node.shape.as_ref().ok()?;
        let index = self.all.get_mut(&node.name)?;
        let before = (index.by_key, index.is_stale);
        let outcome = self.store.as_ref()?.lock().map_err(Lapse::Store).and_then(|mut store| {
            let seal = self.seal.as_mut().filter(|_| shape.is_sealed);
            let (collator, scratch) = (&mut self.collator, &mut self.scratch);
            let done = work(&mut Entries { store: &mut store, index, shape, seal, collator, scratch });
            if before != (index.by_key, index.is_stale) {
                describe(&mut store, &node.name, Some(index))?;
            }
            self.count = store.count();
            done
        });
        match outcome {
            Ok(done) => return Some(done),
            Err(Lapse::Store(error)) => self.fail(&error),
            Err(Lapse::Table(why)) => self.distrust(&node.name, &why),
        }
        None
    }

    /// Replaces `out` with bytes that are equal where a foreign key takes these `values` for equal, unless one is NULL.
    pub(crate) fn compare_as<'a, 'c>(
        &mut self,
        values: impl Iterator<Item = (&'a Field, Option<&'c [u8]>)>,
        out: &mut Vec<u8>,
    ) -> Result<bool, String> {
        write_values(values, &mut self.collator, out)
    }

    /// Gives the table `name` the index that its `node` asks for. One that `is_empty` need not be filled.
    pub(crate) fn reconcile(&mut self, name: &TableName, node: Option<&Node>, is_empty: bool) {
        let Some(node) = node.filter(|node| node.needs_index || self.owing.contains(name)) else {
            return self.remove(name, true);
        };
        match node.shape.as_ref().map_err(|why| (*why).to_owned()).and_then(|shape| Ok((shape, self.prepare(shape)?))) {
            Ok((shape, seal)) => self.reshape(node, shape, seal, is_empty),
            Err(why) => {
                let known = self.lacking.remove(name);
                self.remove(name, true);
                if known.as_ref() != Some(&why) && self.store.is_some() && self.reopens_at.is_none() {
                    warn_of_messages(name, &why);
                }
                self.lacking.insert(name.clone(), why);
            }
        }
    }

    /// Opens what an index of this `shape` needs, and returns the fingerprint of its seal.
    fn prepare(&mut self, shape: &Shape) -> Result<Option<String>, String> {
        if !self.is_open && self.reopens_at.is_none() {
            self.open(None);
        }
        let Some(notes) = self.notes.as_ref().filter(|_| self.is_open) else {
            return Err(
                if self.store.is_some() { "its index cannot be written" } else { "no index is kept" }.to_owned()
            );
        };
        if shape.is_sealed && self.seal.is_none() {
            let seal = Seal::from_state(&**notes);
            self.reopens_at = seal.is_err().then(|| Instant::now() + PAUSE_AFTER_LAPSE);
            self.seal = Some(seal?);
        }
        Ok(self.seal.as_ref().filter(|_| shape.is_sealed).map(|seal| seal.fingerprint.clone()))
    }

    fn reshape(&mut self, node: &Node, shape: &Shape, seal: Option<String>, is_empty: bool) {
        let name = &node.name;
        let signature = &shape.signature;
        let earlier = self.all.get(name).filter(|earlier| earlier.seal == seal).cloned();
        let is_given_up = self.lacking.contains_key(name) && !is_empty;
        let stays = |earlier: &Index| {
            earlier.signature == *signature && (earlier.state == State::Off) == (!node.needs_index || is_given_up)
        };
        if earlier.as_ref().is_some_and(stays) {
            return;
        }
        let owed_space = match earlier.as_ref().filter(|earlier| signature.has_identity_of(&earlier.signature)) {
            Some(earlier) => earlier.owed_space,
            None => {
                self.remove(name, true);
                self.new_space()
            }
        };
        let source = earlier.as_ref().filter(|it| it.state == State::Complete && !it.is_stale && node.needs_index);
        let source = source.and_then(|earlier| Some((earlier.space, signature.places_in(&earlier.signature)?)));
        let state = if node.needs_index { State::Filling } else { State::Off };
        let space = self.new_space();
        let signature = signature.clone();
        let index = Index {
            format: FORMAT,
            signature,
            seal,
            space,
            owed_space,
            state,
            by_key: false,
            is_stale: false,
            exceeded_limit: None,
        };
        self.lacking.remove(name);
        self.put(name, index);
        let is_copied = source.and_then(|(space, places)| self.with(node, |entries| entries.copy_from(space, &places)));
        if node.needs_index && (is_empty || is_copied.is_some()) {
            self.complete(name);
        }
    }

    pub(crate) fn complete(&mut self, name: &TableName) {
        self.edit(name, |index| index.state = State::Complete);
    }

    /// Drops a table's entries, and has them filled again.
    pub(crate) fn distrust(&mut self, name: &TableName, why: &str) {
        let state = self.state(name);
        if state == State::Complete {
            warn!(
                "the index of {:?} is filled again, and until then its cascades are messages: {why}",
                name.to_string()
            );
        }
        if state != State::Off {
            self.clear(name, State::Filling);
        }
        if state == State::Filling {
            self.postpone(name, PAUSE_AFTER_LAPSE);
        }
    }

    /// Drops a table's entries, until its shape changes or it is tried again at a start.
    pub(crate) fn give_up(&mut self, name: &TableName, why: &str) {
        if self.state(name) != State::Off {
            warn_of_messages(name, why);
            self.clear(name, State::Off);
            self.lacking.insert(name.clone(), why.to_owned());
        }
    }

    /// Drops a table's entries, and leaves it in this `state`.
    pub(crate) fn clear(&mut self, name: &TableName, state: State) {
        let space = self.new_space();
        self.edit(name, |index| *index = Index { space, state, by_key: false, is_stale: false, ..index.clone() });
    }

    /// Has a table wait for its next filling.
    pub(crate) fn postpone(&mut self, name: &TableName, pause: Duration) {
        if let Some(due) = self.unfilled.get_mut(name) {
            *due = (*due).max(Some(Instant::now() + pause));
        }
    }

    /// The same for a table that may need one only later.
    pub(crate) fn rest(&mut self, name: &TableName, pause: Duration) {
        let now = Instant::now();
        self.resting.retain(|_, until| *until > now);
        self.resting.insert(name.clone(), now + pause);
        self.postpone(name, pause);
    }

    /// What the table `old` owes, or has to be loaded for, now goes by the name `new`.
    pub(crate) fn rename_debts(&mut self, old: &TableName, new: &TableName) {
        if self.owing.remove(old) {
            self.owing.insert(new.clone());
        }
        self.lost.iter_mut().filter(|name| *name == old).for_each(|name| name.clone_from(new));
    }

    /// Drops what a table owes.
    pub(crate) fn forget_owed(&mut self, name: &TableName) {
        if self.owes(name) {
            let space = self.new_space();
            self.edit(name, |index| index.owed_space = space);
        }
    }

    /// The same for rows that are still to be sent.
    pub(crate) fn lose_owed(&mut self, name: &TableName) {
        self.forget_owed(name);
        self.lost.extend(self.owing.take(name));
    }

    pub(crate) fn owes(&self, name: &TableName) -> bool {
        let store = self.store.as_ref().and_then(|store| store.lock().ok());
        self.all.get(name).zip(store).is_some_and(|(index, store)| store.size_of(index.owed_space) > 0)
    }

    /// Drops a table's index. What it owes is lost if the table still `has_rows`.
    pub(crate) fn remove(&mut self, name: &TableName, has_rows: bool) {
        self.lacking.remove(name);
        self.unfilled.remove(name);
        if has_rows {
            self.lost.extend(self.owing.take(name));
        }
        if let Some(Index { space, owed_space, .. }) = self.all.remove(name) {
            self.garbage.extend([(space, None), (owed_space, None)]);
            self.write(|store| describe(store, name, None));
        }
    }

    /// Follows a statement that has made the table `old` into `table`, which is called `new`.
    pub(crate) fn follow_alter(&mut self, old: &TableName, new: &TableName, table: &Table, statement: &Statement) {
        if old != new {
            self.remove(new, false);
        }
        let Some(mut index) = self.all.remove(old) else { return };
        index.signature.rename_columns(|name| statement.new_column_name(name), table);
        if old != new {
            self.unfilled.remove(old);
            self.write(|store| describe(store, old, None));
            let reason = self.lacking.remove(old);
            self.lacking.extend(reason.map(|reason| (new.clone(), reason)));
        }
        self.put(new, index);
    }

    /// Whether the tables that lack an index are to be tried again.
    pub(crate) fn take_retry(&mut self) -> bool {
        self.reopens_at.take_if(|at| *at <= Instant::now()).is_some()
    }

    /// Whether it has work that no event will bring on.
    pub(crate) fn has_work(&self) -> bool {
        !self.unfilled.is_empty() || !self.owing.is_empty() || self.reopens_at.is_some() || self.checked != self.count
    }

    /// Removes some entries of dropped indexes, and says whether there were any to remove.
    pub(crate) fn sweep(&mut self) -> bool {
        let Some((space, after)) = self.garbage.pop() else { return false };
        let next = self.write(|store| {
            let page = store.page(&space.to_be_bytes(), after.as_deref(), SWEPT_ENTRIES)?;
            page.entries.iter().try_for_each(|(key, value)| store.replace(key, Some(value), None))?;
            if page.is_last {
                store.note_empty(space);
            }
            Ok(page.next())
        });
        self.garbage.extend(next.flatten().map(|next| (space, Some(next))));
        true
    }

    /// Checks the limit, if many changes have come since that was last done.
    #[inline]
    pub(crate) fn keep_to_limit(&mut self) {
        if self.count.abs_diff(self.checked) >= CHECKED_CHANGES {
            self.check_limit();
        }
    }

    /// Gives up the largest index for as long as all together are over the limit.
    #[cold]
    pub(crate) fn check_limit(&mut self) {
        loop {
            self.checked = self.count;
            let sizes = self.sizes();
            let is_over = sizes.iter().map(|(entries, owed, _)| entries + owed).sum::<u64>() > self.limit;
            let largest = sizes.into_iter().max_by_key(|(entries, owed, _)| *entries.max(owed));
            let Some((entries, owed, name)) = largest.filter(|_| is_over) else { return };
            let name = name.clone();
            if owed > entries {
                self.lose_owed(&name);
                continue;
            }
            self.give_up(&name, TOO_LARGE);
            let limit = self.limit;
            self.edit(&name, |index| index.exceeded_limit = Some(limit));
        }
    }

    /// Gives up an index that is being filled once its disk lacks the room to compact it. The position and the segments may
    /// need that disk, and so may the server.
    pub(crate) fn keep_to_disk(&mut self, name: &TableName) {
        let (Some(handle), Some(index)) = (&self.store, self.all.get(name)) else { return };
        let bytes = handle.lock().map_or(0, |store| store.size_of(index.space));
        let room = File::open(handle.folder()).and_then(|folder| rowtide_buffer::check_room(&folder, bytes));
        if room.is_err_and(|error| error.kind() == ErrorKind::StorageFull) {
            self.give_up(name, "its index does not fit onto the disk. Make room in buffer_dir, and restart");
        }
    }

    pub(crate) fn figures(&self) -> CascadeFigures {
        CascadeFigures {
            complete: self.all.values().filter(|index| index.state == State::Complete).count() as u64,
            filling: self.unfilled.len() as u64,
            unindexed: self.lacking.len() as u64,
            owing: self.owing.len() as u64,
            bytes: self.sizes().iter().map(|(entries, owed, _)| entries + owed).sum(),
            limit_bytes: self.limit,
        }
    }

    /// The bytes of each table's entries, and of what it owes.
    fn sizes(&self) -> Vec<(u64, u64, &TableName)> {
        let Some(store) = self.store.as_ref().and_then(|store| store.lock().ok()) else { return Vec::new() };
        self.all.iter().map(|(name, it)| (store.size_of(it.space), store.size_of(it.owed_space), name)).collect()
    }

    fn open(&mut self, point: Option<Point<'_>>) {
        let Some(handle) = &self.store else { return };
        let read = |point| {
            handle.open(point)?;
            let store = handle.lock()?;
            io::Result::Ok((read_descriptions(&store)?, store.spaces().collect::<BTreeSet<_>>(), store.count()))
        };
        match read(point).or_else(|error| if point.is_some() { read(None) } else { Err(error) }) {
            Ok((all, mut spaces, count)) => {
                let used = || all.values().flat_map(|index| [index.space, index.owed_space]);
                self.next_space = used().chain(spaces.iter().copied()).max().unwrap_or(0).max(self.next_space) + 1;
                used().chain([0]).for_each(|space| _ = spaces.remove(&space));
                self.garbage = spaces.into_iter().map(|space| (space, None)).collect();
                let unfilled = all.iter().filter(|(_, index)| index.state == State::Filling);
                self.unfilled = unfilled.map(|(name, _)| (name.clone(), None)).collect();
                // It would be read up to the limit at each start, only to be given up again.
                for (name, _) in all.iter().filter(|(_, index)| index.exceeded_limit >= Some(self.limit)) {
                    warn_of_messages(name, TOO_LARGE);
                    self.lacking.insert(name.clone(), TOO_LARGE.to_owned());
                }
                if !all.is_empty() {
                    info!("resuming the indexes of {} tables with foreign keys", all.len());
                }
                self.all = all;
                self.count = count;
                self.is_open = true;
            }
            Err(error) => self.fail(&error),
        }
    }

    #[cold]
    fn fail(&mut self, error: &io::Error) {
        if let Some(store) = &self.store {
            warn!(
                "cannot use the index of foreign keys in {:?}: {error}. Cascades are sent as messages until it has been \
                 filled again; check buffer_dir",
                store.folder()
            );
            store.discard();
        }
        self.is_open = false;
        self.reopens_at = Some(Instant::now() + PAUSE_AFTER_FAILURE);
        self.lacking.extend(self.all.drain().map(|(name, _)| (name, "its index cannot be written".to_owned())));
        self.garbage.clear();
        self.unfilled.clear();
        self.lost.extend(std::mem::take(&mut self.owing));
    }

    fn new_space(&mut self) -> u32 {
        self.next_space += 1;
        self.next_space - 1
    }

    fn edit(&mut self, name: &TableName, change: impl FnOnce(&mut Index)) {
        if let Some(mut index) = self.all.get(name).cloned() {
            change(&mut index);
            self.put(name, index);
        }
    }

    fn put(&mut self, name: &TableName, index: Index) {
        if self.write(|store| describe(store, name, Some(&index))).is_none() {
            return;
        }
        if index.state == State::Filling {
            let rests_until = self.resting.get(name).copied().filter(|until| *until > Instant::now());
            self.unfilled.entry(name.clone()).or_insert(rests_until);
        } else {
            self.unfilled.remove(name);
        }
        let kept = [index.space, index.owed_space];
        if let Some(Index { space, owed_space, .. }) = self.all.insert(name.clone(), index) {
            self.garbage.extend([space, owed_space].into_iter().filter(|it| !kept.contains(it)).map(|it| (it, None)));
        }
    }

    fn write<T>(&mut self, work: impl FnOnce(&mut Store) -> io::Result<T>) -> Option<T> {
        let outcome = self.store.as_ref().filter(|_| self.is_open)?.lock().and_then(|mut store| {
            let done = work(&mut store);
            self.count = store.count();
            done
        });
        outcome.inspect_err(|error| self.fail(error)).ok()
    }
}

fn warn_of_messages(name: &TableName, why: &str) {
    warn!("cascades to {:?} are sent as messages, and not as rows: {why}", name.to_string());
}

fn describe(store: &mut Store, name: &TableName, index: Option<&Index>) -> io::Result<()> {
    let key = [&DESCRIPTIONS[..], &serde_json::to_vec(name)?].concat();
    store.set(&key, index.map(serde_json::to_vec).transpose()?.as_deref())
}

fn read_descriptions(store: &Store) -> io::Result<HashMap<TableName, Index>> {
    let mut all = HashMap::default();
    let mut after = None;
    loop {
        let page = store.page(&DESCRIPTIONS, after.as_deref(), usize::MAX)?;
        for (key, value) in &page.entries {
            let index: Index = serde_json::from_slice(value)?;
            if index.format != FORMAT {
                return Err(io::Error::other("it is of another release"));
            }
            all.insert(serde_json::from_slice(&key[DESCRIPTIONS.len()..])?, index);
        }
        after = page.next();
        if after.is_none() {
            return Ok(all);
        }
    }
}
