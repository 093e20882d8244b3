//! The fleet: an entry for each instance that uses a state database or directory.
//!
//! Each process writes an entry of its own, under a random id and without a lock, since standbys hold none. All times
//! are the store's, so no two clocks are compared. A process that succeeds another removes that one's entry and takes
//! over its counts in one step, which is how the counts outlast a restart and why restarts leave no trail.

mod entry;

use std::cmp::Reverse;

use uuid::Uuid;

pub use self::entry::{Activity, Instance, Profile};
pub(crate) use self::entry::{Entry, KEPT_MS, StoredEntry};
use crate::database::InstanceTable;
use crate::directory::InstanceFiles;
use crate::error::{Result, StateError};
use crate::types::Location;

/// The most entries that are read at once.
pub(crate) const MAX_ENTRIES: usize = 1000;
/// The most dead entries that one `client_id` keeps.
const MAX_DEAD: usize = 8;

/// Where entries are kept. After an error, any call may be made again.
pub(crate) trait FleetStore: Send {
    /// The entries of one client or of all.
    fn read(&mut self, is_of_all: bool) -> Result<FleetContents>;

    /// Stores `own` in place of `retired`. If one of those has changed since it was read, nothing is done.
    fn put(&mut self, own: &StoredEntry, retired: &[StoredEntry]) -> Result<bool>;

    /// Removes what has not been refreshed since `time`.
    fn expire(&mut self, time: u64) -> Result<()>;
}

/// What a [`FleetStore`] holds at one moment.
pub(crate) struct FleetContents {
    /// The time of the read by the store's clock, in milliseconds since 1970.
    pub(crate) now: u64,
    pub(crate) entries: Vec<Result<StoredEntry>>,
}

fn store(location: &Location, client_id: &str) -> Box<dyn FleetStore> {
    match location {
        Location::Database { server, database } => Box::new(InstanceTable::new(server, database, client_id)),
        Location::Directory(root) => Box::new(InstanceFiles::new(root, client_id)),
    }
}

/// The instances that have used a state database or directory in the last seven days.
#[derive(Debug)]
#[non_exhaustive]
pub struct Fleet {
    /// By `client_id`, and within one the living first. There are at most a thousand.
    pub instances: Vec<Instance>,
    /// Why each entry that is left out could not be read.
    pub unreadable: Vec<String>,
}

impl Fleet {
    /// Reads the entries at `location`. It writes nothing and takes no lock.
    pub fn read(location: &Location) -> Result<Self> {
        let FleetContents { now, entries } = store(location, "").read(true)?;
        let mut fleet = Self { instances: Vec::new(), unreadable: Vec::new() };
        for entry in entries {
            match entry {
                Ok(stored) => fleet.instances.extend(stored.into_instance(now)),
                Err(error) => fleet.unreadable.push(error.to_string()),
            }
        }
        let rank = |Instance { profile, alive, .. }: &Instance| {
            (profile.client_id.clone(), !alive, profile.role.clone(), profile.host.clone(), profile.pid)
        };
        fleet.instances.sort_by_cached_key(rank);
        Ok(fleet)
    }
}

/// What an instance has to say at a refresh.
#[derive(Debug, Clone, Default)]
pub struct Presence {
    /// Who it is.
    pub profile: Profile,
    /// What it is doing.
    pub activity: Activity,
    /// The rows that it has delivered since its [`Registration`] was made.
    pub rows: u64,
    /// Whether it holds the stream and has no standbys, so that it succeeds the instances of any host.
    pub is_alone: bool,
    /// Whether this is its last word.
    pub is_stopping: bool,
}

/// One process's entry.
pub struct Registration {
    store: Box<dyn FleetStore>,
    id: String,
    /// When it first read the store. An entry that has not been refreshed since may be that of a predecessor.
    joined: Option<u64>,
    /// The rows that it knows to have been counted, in case its entry is taken for dead and removed.
    counted: u64,
    next_expiry: u64,
}

impl Registration {
    /// Nothing is opened before the first refresh.
    pub fn new(location: &Location, client_id: &str) -> Self {
        let id = Uuid::new_v4().simple().to_string();
        Self { store: store(location, client_id), id, joined: None, counted: 0, next_expiry: 0 }
    }

    /// Writes the entry. After an error it may be called again, and no row is then counted twice.
    pub fn refresh(&mut self, presence: &Presence) -> Result<(), StateError> {
        const EXPIRY_INTERVAL_MS: u64 = 60 * 60 * 1000;
        let FleetContents { now, entries } = self.store.read(false)?;
        // What a newer release has written is left alone.
        let (mut own, others): (Vec<_>, Vec<_>) =
            entries.into_iter().flatten().partition(|stored| stored.id == self.id);
        let before = own.pop().map_or_else(|| Entry::after(self.counted), |stored| stored.entry);
        let alone = StoredEntry { id: self.id.clone(), refreshed: now, entry: before.continued(presence, now) };

        let retired = predecessors(others, presence, *self.joined.get_or_insert(now), now);
        let mut heir = alone.clone();
        retired.iter().for_each(|stored| heir.entry.inherit(&stored.entry));
        if !self.store.put(&heir, &retired)? {
            self.store.put(&alone, &[])?;
        }
        self.counted = presence.rows;
        if now >= self.next_expiry {
            self.next_expiry = now + EXPIRY_INTERVAL_MS;
            self.store.expire(now.saturating_sub(KEPT_MS))?;
        }
        Ok(())
    }
}

/// Those among the `others` of its `client_id` that an instance takes the place of.
///
/// Beside standbys, a death is news that should stay on show until that host has an instance again.
fn predecessors(mut others: Vec<StoredEntry>, own: &Presence, joined: u64, now: u64) -> Vec<StoredEntry> {
    others.sort_by_key(|other| Reverse(other.refreshed));
    let mut dead = 0;
    others.retain(|other| {
        let is_earlier = other.refreshed <= joined;
        let is_dead = !other.is_alive(now);
        let is_succeeded = match own.is_alone {
            true => is_earlier || is_dead,
            false => is_earlier && is_dead && other.entry.profile.host == own.profile.host,
        };
        dead += usize::from(is_dead && !is_succeeded);
        !own.is_stopping && (is_succeeded || is_dead && dead > MAX_DEAD)
    });
    others
}
