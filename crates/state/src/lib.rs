//! What a stream remembers: its position, schema history and prepared transactions.
//!
//! A [`State`] lives either in a database, beside Maxwell's tables, or in a local directory. Both keep the same
//! promises: one instance at a time, every [`Update`] stored whole or not at all, and an error rather than a fresh
//! start when something is damaged or was written by a newer release. `docs/state.md` describes the formats.
//!
//! ```no_run
//! use rowtide_state::{Location, State, StoreOptions};
//!
//! let mut state = State::open(StoreOptions {
//!     location: Location::Directory("/var/lib/rowtide".into()),
//!     client_id: "search".into(),
//!     server_id: 1,
//!     read_only: false,
//!     max_schemas: None,
//! })?;
//! if let Some(checkpoint) = state.stored()?.checkpoint {
//!     let catalog = state.catalog_at(&checkpoint.position)?;
//! }
//! # Ok::<(), rowtide_state::StateError>(())
//! ```

mod database;
mod directory;
mod error;
mod fleet;
mod history;
pub mod loads;
mod names;
mod note;
mod payload;
mod probe;
mod requests;
#[cfg(feature = "simulation")]
pub mod simulated;
mod state;
mod store;
mod types;
mod way_back;

pub use database::{Lease, PositionRow, Tenure, all_positions};
pub use error::StateError;
pub use fleet::{Activity, Fleet, Instance, Presence, Profile, Registration};
pub use names::stored_client_id;
pub use note::{Note, StoredNote, UnreadableNote};
pub use requests::{Repair, Report, Request, Requests, Stage, requests};
pub use state::State;
pub use types::{
    Checkpoint, HistoryEntry, Location, LogEvidence, PreparedTransaction, ServerCheckpoint, SourceEvidence,
    StoreOptions, Stored, Update, VersionClock,
};
pub use way_back::{OpenWayBack, WayBack};
