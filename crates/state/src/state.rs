//! The logic above both stores.
//!
//! What must hold: whatever checkpoint is stored, the history and prepared transactions that it needs are stored too.
//! It does because a store changes only by whole commits, and each leaves such a state: a save carries the checkpoint
//! with all that it needs, history is forgotten only together with a new checkpoint, and a fold replaces entries that
//! the stored checkpoint has passed with their sum.
//!
//! A commit that fails may still have been stored. So the copy of the contents in memory is dropped on any failure,
//! and a retry is planned against what the store really holds. That is what makes a save idempotent.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::{SystemTime, UNIX_EPOCH};

use rowtide_binlog::Position;
use rowtide_schema::{Catalog, Edit};
use uuid::Uuid;

use crate::database::{DatabaseStore, Tenure};
use crate::directory::DirectoryStore;
use crate::error::{Result, StateError};
use crate::history::{self, ServerPosition};
use crate::loads;
use crate::note::StoredNote;
use crate::store::{Commit, Contents, EntryHeader, Notes, Payloads, StateStore};
use crate::types::{
    Checkpoint, HistoryEntry, Location, LogEvidence, PreparedTransaction, ServerCheckpoint, SourceEvidence,
    StoreOptions, Stored, Update, VersionClock,
};
use crate::way_back::OpenWayBack;
use crate::{names, payload};

/// Leaves room for the rest of the record within the 4 MiB that the oldest servers take in a statement.
const MAX_NOTE_BYTES: usize = 1 << 20;

/// One client's state, locked against other instances until it is dropped.
///
/// After a [transient](StateError::is_transient) error, any call may be made again; it reconnects as needed.
pub struct State {
    store: Box<dyn StateStore>,
    options: StoreOptions,
    stream_id: Uuid,
    epoch: u64,
    /// `None` when it has to be read again.
    contents: Option<Contents>,
    /// Entries with this id or a higher one are forgotten, and go with the next save.
    forgotten_from: Option<u64>,
    /// As they go with the next save.
    source_evidence: SourceEvidence,
    /// The notes of a state that was undone, until it has been saved anew.
    salvaged: Option<Notes>,
}

impl State {
    /// Takes the lock, refuses a newer format, and creates what is missing.
    pub fn open(options: StoreOptions) -> Result<Self> {
        Self::open_under(options, None)
    }

    /// Like [`open`](Self::open). With a `tenure`, the database refuses every write once that has ended.
    pub fn open_under(options: StoreOptions, tenure: Option<Tenure>) -> Result<Self> {
        let store: Box<dyn StateStore> = match &options.location {
            Location::Database { server, database } => {
                Box::new(DatabaseStore::open(server, database, &options, tenure)?)
            }
            Location::Directory(root) => Box::new(DirectoryStore::open(root, &options)?),
        };
        Self::over(store, options)
    }

    pub(crate) fn over(mut store: Box<dyn StateStore>, options: StoreOptions) -> Result<Self> {
        let contents = load(store.as_mut(), None)?;
        Ok(Self {
            store,
            options,
            stream_id: contents.stream.id,
            epoch: contents.stream.epoch,
            source_evidence: contents.stream.source_evidence.clone(),
            contents: Some(contents),
            forgotten_from: None,
            salvaged: None,
        })
    }

    /// The random id made at the first start. A read-only state that does not exist has a new one each time.
    pub fn stream_id(&self) -> Uuid {
        self.stream_id
    }

    /// Tells apart the stretches between an operator's moves of the position. A position that is kept elsewhere counts
    /// only if it is not from an earlier one.
    pub fn epoch(&self) -> u64 {
        self.epoch
    }

    /// Begins a new epoch, which is stored with the next [`save`](Self::save).
    pub fn begin_epoch(&mut self) {
        // The time, so that it is also later than any that a state restored from a backup has forgotten.
        let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_secs();
        self.epoch = now.max(self.epoch.saturating_add(1));
        // Whoever sets the position has settled which server it is for, and what that one lacks.
        self.source_evidence.server_uuid = None;
        self.source_evidence.disputed = None;
        self.source_evidence.log.fingerprint = None;
    }

    /// Those that were stored, with any that have been noted since.
    pub fn source_evidence(&self) -> &SourceEvidence {
        &self.source_evidence
    }

    /// Notes the `server_uuid` of the server that is followed, for the next [`save`](Self::save).
    pub fn note_server_uuid(&mut self, uuid: Option<String>) {
        self.source_evidence.server_uuid = uuid;
    }

    /// Notes the checkpoint right behind a heartbeat, for the next [`save`](Self::save).
    pub fn note_heartbeat(&mut self, checkpoint: Checkpoint) {
        self.source_evidence.heartbeat = Some(ServerCheckpoint { server_id: self.options.server_id, checkpoint });
    }

    /// Notes what is known of the log, for the next [`save`](Self::save).
    pub fn note_log(&mut self, evidence: LogEvidence) {
        self.source_evidence.log = evidence;
    }

    /// Stores what has been [noted](Self::note_log) of the log, unless a save has. Does nothing if read-only.
    pub fn save_log(&mut self) -> Result<()> {
        let evidence = self.source_evidence.log.clone();
        self.amend_evidence(|source_evidence| source_evidence.log = evidence)
    }

    /// Replaces [`SourceEvidence::disputed`], at once and apart from any checkpoint. Does nothing if read-only.
    pub fn save_disputed(&mut self, position: Option<Position>) -> Result<()> {
        self.amend_evidence(|source_evidence| source_evidence.disputed.clone_from(&position))?;
        self.source_evidence.disputed = position;
        Ok(())
    }

    fn amend_evidence(&mut self, change: impl FnOnce(&mut SourceEvidence)) -> Result<()> {
        if self.options.read_only {
            return Ok(());
        }
        let mut contents = self.take_contents()?;
        let stored = contents.stream.source_evidence.clone();
        change(&mut contents.stream.source_evidence);
        if contents.stream.source_evidence != stored {
            self.store.commit(&Commit::new(contents.stream.clone()))?;
        }
        self.contents = Some(contents);
        Ok(())
    }

    /// Where this client has got to, under this server id and any other.
    pub fn stored(&mut self) -> Result<Stored> {
        let (saved, mut elsewhere) =
            self.read(|store, contents| Ok((contents.stream.saved.clone(), store.checkpoints()?)))?;
        let own = elsewhere.iter().position(|stored| stored.server_id == self.options.server_id);
        let checkpoint = own.map(|index| elsewhere.remove(index).checkpoint);
        elsewhere.sort_by_key(|stored| std::cmp::Reverse(stored.checkpoint.last_heartbeat_read));
        let (followed_server_id, followed_to) = saved.map(|saved| (saved.server_id, saved.checkpoint.position)).unzip();
        Ok(Stored { checkpoint, followed_to, followed_server_id, elsewhere })
    }

    /// The catalog at `position` with the id of its last entry, or `None` if history does not reach back that far.
    ///
    /// Past [`Stored::followed_to`], it lacks whatever DDL lies in between.
    pub fn catalog_at(&mut self, position: &Position) -> Result<Option<(u64, Catalog)>> {
        self.catalog_in(self.options.server_id, position)
    }

    /// Like [`catalog_at`](Self::catalog_at), for a position in the log of the server `server_id`.
    pub fn catalog_in(&mut self, server_id: u32, position: &Position) -> Result<Option<(u64, Catalog)>> {
        let place = ServerPosition { server_id, position };
        self.read(|store, contents| {
            let entries = history::entries_at(contents, place);
            entries.last().map(|last| Ok((last.id, payload::read_catalog(store, entries)?))).transpose()
        })
    }

    /// The edits of each entry of the history, oldest first.
    pub fn history(&mut self) -> Result<Vec<Vec<Edit>>> {
        self.read(|store, contents| {
            let mut edits = Vec::new();
            payload::read_edits(store, &contents.history, &mut |edit| edits.push(edit))?;
            let mut edits = edits.into_iter();
            Ok(contents.history.iter().map(|entry| edits.by_ref().take(entry.edits).collect()).collect())
        })
    }

    /// The earliest position under this server id for which history has a catalog.
    pub fn history_start(&mut self) -> Result<Option<Position>> {
        let server_id = self.options.server_id;
        self.read(|_, contents| {
            Ok(contents.history.iter().find(|entry| entry.server_id == server_id).map(|entry| entry.position.clone()))
        })
    }

    /// Forgets the entries after `id`, or all of them, so that their ids can be used again.
    ///
    /// They leave the store with the next [`save`](Self::save), since until then the stored checkpoint needs them.
    pub fn forget_history_after(&mut self, id: Option<u64>) -> Result<()> {
        let mut contents = self.take_contents()?;
        let kept = history::up_to(&contents.history, id).len();
        if let Some(first_forgotten) = contents.history.get(kept) {
            self.forgotten_from = Some(first_forgotten.id);
            contents.history.truncate(kept);
        }
        self.contents = Some(contents);
        Ok(())
    }

    /// Whether Maxwell has run under this client's name since rowtide last moved its position.
    pub fn has_maxwell_run(&mut self) -> Result<bool> {
        self.store.has_maxwell_run()
    }

    /// Forgets history, which lacks the DDL that Maxwell has followed, and the progress of bootstraps, which Maxwell
    /// begins anew. They leave the store with the next [`save`](Self::save).
    pub fn forget_before_maxwell(&mut self) -> Result<()> {
        self.forget_history_after(None)?;
        if let Some(contents) = &mut self.contents {
            contents.stream.bootstrap = None;
        }
        Ok(())
    }

    /// Has each [`save`](Self::save) first prepare the way back that `open` finds. Does nothing for a directory, or if
    /// read-only.
    pub fn keep_way_back(&mut self, open: OpenWayBack<'_>) -> Result<()> {
        if self.options.read_only { Ok(()) } else { self.store.keep_way_back(open) }
    }

    /// The transactions that were prepared and not resolved, in the order of their keys.
    pub fn prepared(&mut self) -> Result<Vec<PreparedTransaction>> {
        self.read(|store, contents| {
            let keys = contents.stream.prepared.iter();
            keys.map(|key| Ok(PreparedTransaction { key: key.clone(), bytes: payload::read_prepared(store, key)? }))
                .collect()
        })
    }

    /// Stores all of `update` or none of it, then compacts history if that is due. Does nothing if read-only.
    ///
    /// After an error, call it again with the same update, or with a later one that includes it.
    pub fn save(&mut self, update: &Update) -> Result<()> {
        if self.options.read_only {
            return Ok(());
        }
        if self.salvaged.is_some() {
            return Err(StateError::Undone);
        }
        let contents = self.take_contents()?;
        self.save_over(contents, update)
    }

    /// After [`StateError::Undone`], replaces all history and prepared transactions with those of `whole`.
    ///
    /// Until that has succeeded the store keeps its earlier state, and [`save`](Self::save) does not build on it.
    pub fn save_anew(&mut self, whole: &Update) -> Result<()> {
        self.contents = None;
        let known = self.store.accept_loss();
        let notes = self.salvaged.get_or_insert(known).clone();
        let mut contents = load(self.store.as_mut(), Some(0))?;
        contents.stream.notes.extend(notes);
        let needed: BTreeSet<_> = whole.prepared.iter().map(|transaction| &transaction.key).collect();
        let resolved = contents.stream.prepared.iter().filter(|key| !needed.contains(key)).cloned().collect();

        self.forgotten_from = Some(0);
        let outcome = self.save_over(contents, &Update { resolved, ..whole.clone() });
        self.forgotten_from = None;
        outcome.map(|()| self.salvaged = None)
    }

    fn save_over(&mut self, mut contents: Contents, update: &Update) -> Result<()> {
        let commit = self.plan(&contents, update)?;
        self.store.prepare_way_back(update)?;
        self.store.commit(&commit)?;
        self.forgotten_from = None;
        contents.stream = commit.stream;
        contents.history.extend(commit.history.into_iter().map(|(header, _)| header));
        self.compact(&mut contents)?;
        self.contents = Some(contents);
        Ok(())
    }

    /// The last [`Checkpoint::version_clock`] that has been stored.
    pub fn version_clock(&mut self) -> Result<Option<VersionClock>> {
        self.read(|_, contents| Ok(contents.stream.version_clock()))
    }

    /// The last [`Update::bootstrap`] that has been stored.
    pub fn bootstrap(&mut self) -> Result<Option<Arc<loads::Progress>>> {
        self.read(|_, contents| Ok(contents.stream.bootstrap.clone()))
    }

    /// The [note](crate::Note) that is kept under `name`, if any.
    pub fn note(&mut self, name: &str) -> Result<Option<StoredNote>> {
        self.read(|_, contents| Ok(contents.stream.notes.get(name).cloned()))
    }

    /// Replaces that note, at once and apart from any checkpoint. Does nothing if read-only.
    pub fn save_note(&mut self, name: &str, note: &StoredNote) -> Result<()> {
        if self.options.read_only {
            return Ok(());
        }
        if note.content.to_string().len() > MAX_NOTE_BYTES {
            return Err(StateError::InvalidUpdate(format!("the note of {name} has more than {MAX_NOTE_BYTES} bytes")));
        }
        let mut contents = self.take_contents()?;
        contents.stream.notes.insert(name.to_owned(), note.clone());
        self.store.commit(&Commit::new(contents.stream.clone()))?;
        if let Some(notes) = &mut self.salvaged {
            notes.remove(name);
        }
        self.contents = Some(contents);
        Ok(())
    }

    /// Writes the time to Maxwell's `heartbeats` table, and returns it. Does nothing for a directory, or if read-only.
    pub fn heartbeat(&mut self) -> Result<Option<u64>> {
        if self.options.read_only { Ok(None) } else { self.store.heartbeat() }
    }

    /// Keeps the lock, or takes it again. To be called every second.
    pub fn keep_alive(&mut self) -> Result<()> {
        if self.options.read_only { Ok(()) } else { self.store.keep_alive() }
    }

    fn take_contents(&mut self) -> Result<Contents> {
        self.contents.take().map_or_else(|| load(self.store.as_mut(), self.forgotten_from), Ok)
    }

    fn read<T>(&mut self, read: impl Fn(&mut dyn StateStore, &Contents) -> Result<T>) -> Result<T> {
        let attempt = |state: &mut Self| {
            let contents = state.take_contents()?;
            let value = read(state.store.as_mut(), &contents)?;
            state.contents = Some(contents);
            Ok(value)
        };
        match attempt(self) {
            // Without the lock, what is missing may just have been dropped by the running instance.
            Err(StateError::Damaged { .. }) if self.options.read_only => attempt(self),
            outcome => outcome,
        }
    }

    /// The part of `update` that is not stored yet.
    fn plan<'a>(&self, contents: &Contents, update: &'a Update) -> Result<Commit<'a>> {
        let server_id = self.options.server_id;
        let mut commit = Commit::new(contents.stream.clone());
        commit.dropped_history = self.forgotten_from.map(|id| id..=u64::MAX);
        for entry in unsaved(&contents.history, &update.history)? {
            let header = EntryHeader::new(entry.id, server_id, entry.position.clone(), &entry.edits);
            commit.history.push((header, &entry.edits));
        }

        let stream = &mut commit.stream;
        stream.epoch = self.epoch;
        stream.source_evidence = self.source_evidence.clone();
        stream.bootstrap = update.bootstrap.clone().or(stream.bootstrap.take());
        let resolved: BTreeSet<&str> = update.resolved.iter().map(String::as_str).collect();
        for transaction in update.prepared.iter().filter(|transaction| !resolved.contains(transaction.key.as_str())) {
            if !names::is_prepared_key(&transaction.key) {
                return Err(StateError::InvalidUpdate(format!("{:?} is not a transaction's key", transaction.key)));
            }
            if stream.prepared.insert(transaction.key.clone()) {
                commit.prepared.push(transaction);
            }
        }
        commit.resolved.extend(resolved.into_iter().filter(|key| stream.prepared.remove(*key)));

        let added = commit.history.iter().map(|(header, _)| header);
        let place = ServerPosition { server_id, position: &update.checkpoint.position };
        stream.schema_id = history::id_at_checkpoint(contents, added, place);
        stream.history_entries = contents.history.len() + commit.history.len();
        let mut checkpoint = update.checkpoint.clone();
        checkpoint.version_clock = checkpoint.version_clock.or(stream.version_clock());
        stream.saved = Some(ServerCheckpoint { server_id, checkpoint });
        Ok(commit)
    }

    fn compact(&mut self, contents: &mut Contents) -> Result<()> {
        let Some(older @ [.., last]) = self.options.max_schemas.and_then(|max| history::foldable(contents, max)) else {
            return Ok(());
        };
        let catalog = payload::read_catalog(self.store.as_mut(), history::from_snapshot(older))?;
        let edits: Vec<Edit> = catalog.snapshot().collect();
        let snapshot = EntryHeader::new(last.id, last.server_id, last.position.clone(), &edits);
        let folded = older.len();

        let mut commit = Commit::new(contents.stream.clone());
        commit.stream.history_entries -= folded - 1;
        commit.dropped_history = Some(0..=snapshot.id);
        commit.history.push((snapshot.clone(), &edits));
        self.store.commit(&commit)?;
        tracing::info!(entries = folded, schema_id = snapshot.id, "folded old schema history into a snapshot");
        contents.stream = commit.stream;
        contents.history.splice(..folded, [snapshot]);
        Ok(())
    }
}

fn load(store: &mut dyn StateStore, forgotten_from: Option<u64>) -> Result<Contents> {
    let mut contents = store.load()?;
    let found = contents.history.len();
    let expected = contents.stream.history_entries;
    if found != expected {
        let why = format!("it has {found} entries instead of {expected}");
        return Err(store.damaged(&Payloads::History(0..=u64::MAX), why));
    }
    contents.history.retain(|entry| forgotten_from.is_none_or(|id| entry.id < id));
    Ok(contents)
}

/// The entries of an update that an earlier attempt has not stored.
fn unsaved<'a>(stored: &[EntryHeader], entries: &'a [HistoryEntry]) -> Result<&'a [HistoryEntry]> {
    let invalid = |why: String| Err(StateError::InvalidUpdate(why));
    if !entries.is_sorted_by(|a, b| a.id < b.id) {
        return invalid("the ids of its history do not ascend".to_owned());
    }
    let last_id = stored.last().map(|entry| entry.id);
    let (repeated, new) = entries.split_at(entries.partition_point(|entry| Some(entry.id) <= last_id));
    for entry in repeated {
        // An entry before the first one has been folded into it.
        let same = |found: &EntryHeader| found.id == entry.id && found.position == entry.position;
        if !history::up_to(stored, Some(entry.id)).last().is_none_or(same) {
            return invalid(format!("history already has an entry {} at another position", entry.id));
        }
    }
    match new.first() {
        Some(first) if stored.is_empty() && !matches!(first.edits.first(), Some(Edit::Reset { .. })) => {
            invalid("history does not start with a snapshot".to_owned())
        }
        _ => Ok(new),
    }
}
