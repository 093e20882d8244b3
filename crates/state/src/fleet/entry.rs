//! An instance's entry, as it is stored and as it is shown. Fields may be added to the stored form, but never changed.

use serde::{Deserialize, Serialize};

use super::Presence;

/// An instance refreshes its entry every 10 s, so it may miss two turns.
const ALIVE_MS: u64 = 35_000;
const DAY_MS: u64 = 24 * 60 * 60 * 1000;
pub(crate) const KEPT_MS: u64 = 7 * DAY_MS;

/// Who an instance is.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Profile {
    /// The stream that the instance runs.
    pub client_id: String,
    /// The name of its machine.
    pub host: String,
    /// The instance's process on that host.
    pub pid: u32,
    /// The release of rowtide.
    pub version: String,
    /// `single`, `leader` or `standby`.
    pub role: String,
    /// Its `producer`, or `consumer` for a program's own.
    pub sink: String,
}

/// What an instance is doing. A standby has none of these, and a dead instance only its last position.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Activity {
    /// The mode of its buffer: `live` or `archive`.
    pub mode: Option<String>,
    /// How far delivery has got, as `file:offset`.
    pub position: Option<String>,
    /// How long the oldest undelivered change has waited.
    pub lag_seconds: Option<f64>,
    /// Rows delivered a second, since the refresh before.
    pub rows_per_second: Option<f64>,
    /// The memory that its buffer uses.
    pub buffer_used_bytes: Option<u64>,
    /// The memory that it may use.
    pub buffer_size_bytes: Option<u64>,
    /// The size of its segments.
    pub buffer_disk_bytes: Option<u64>,
}

/// One instance of the fleet. It serializes as an element of `rowtide fleet --json`.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Instance {
    /// Who it is.
    #[serde(flatten)]
    pub profile: Profile,
    /// Whether it has refreshed its entry in the last 35 s, and has not stopped.
    pub alive: bool,
    /// Whether it has said that it ends. One that has crashed or is cut off has not.
    pub stopped: bool,
    /// The age of its entry.
    pub seen_seconds_ago: u64,
    /// What it was doing then.
    #[serde(flatten)]
    pub activity: Activity,
    /// The rows that it and its predecessors have delivered since midnight UTC.
    pub rows_today: u64,
    /// The same for the day before.
    pub rows_yesterday: u64,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) struct Entry {
    pub(super) profile: Profile,
    activity: Activity,
    stopped: bool,
    /// How many of the process's rows have gone into `rows`.
    counted: u64,
    rows: Days,
}

/// An entry, with what a store keeps beside it.
#[derive(Debug, Clone)]
pub(crate) struct StoredEntry {
    pub(crate) id: String,
    /// Milliseconds since the epoch.
    pub(crate) refreshed: u64,
    pub(crate) entry: Entry,
}

#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
struct Days {
    /// The day, counted from 1970.
    day: u64,
    on_day: u64,
    on_day_before: u64,
}

impl Days {
    /// A clock that is set back leaves the counts where they are.
    fn as_of(self, day: u64) -> Self {
        match day.saturating_sub(self.day) {
            0 => self,
            1 => Self { day, on_day: 0, on_day_before: self.on_day },
            _ => Self { day, ..Self::default() },
        }
    }
}

impl Entry {
    /// An empty one, for a process whose first `counted` rows are in another.
    pub(super) fn after(counted: u64) -> Self {
        Self { counted, ..Self::default() }
    }

    pub(super) fn continued(&self, presence: &Presence, now: u64) -> Self {
        let mut rows = self.rows.as_of(now / DAY_MS);
        rows.on_day = rows.on_day.saturating_add(presence.rows.saturating_sub(self.counted));
        let Presence { profile, activity, rows: counted, is_stopping, .. } = presence.clone();
        Self { profile, activity, stopped: is_stopping, counted, rows }
    }

    pub(super) fn inherit(&mut self, predecessor: &Self) {
        let theirs = predecessor.rows.as_of(self.rows.day);
        self.rows.on_day = self.rows.on_day.saturating_add(theirs.on_day);
        self.rows.on_day_before = self.rows.on_day_before.saturating_add(theirs.on_day_before);
    }
}

impl StoredEntry {
    pub(super) fn is_alive(&self, now: u64) -> bool {
        !self.entry.stopped && now.saturating_sub(self.refreshed) < ALIVE_MS
    }

    /// `None` once it has expired.
    pub(super) fn into_instance(self, now: u64) -> Option<Instance> {
        let alive = self.is_alive(now);
        let age = now.saturating_sub(self.refreshed);
        let Entry { profile, activity, stopped, rows, .. } = self.entry;
        let Days { on_day, on_day_before, .. } = rows.as_of(now / DAY_MS);
        (age <= KEPT_MS).then(|| Instance {
            profile,
            alive,
            stopped,
            seen_seconds_ago: age / 1000,
            activity: if alive { activity } else { Activity { position: activity.position, ..Activity::default() } },
            rows_today: on_day,
            rows_yesterday: on_day_before,
        })
    }
}
