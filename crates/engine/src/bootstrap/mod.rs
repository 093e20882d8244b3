//! Loads the rows that a table already has, in step with the stream.
//!
//! ```text
//! requests ─► poller ─► loader ─► mailbox ─► decoder (its merger) ─► sink
//!               ▲      SELECT                    │ progress
//!               └──────── state store ◄──────────┘
//! ```
//!
//! **What must hold.** A bootstrapped row is never older than a change that has been delivered for its key, and once a
//! load is complete, every row of the table has been delivered whole, by the load or by a change since its start.
//!
//! **Why it does.** The table is read along its key in chunks, each between two watermarks: SELECT sees all that lies
//! before the *low* one, and nothing beyond the *high* one. The decoder sends a chunk between two transactions, at or
//! past the high mark, and leaves out each row whose key has changed since the low mark. Any other row is the same from
//! the low mark to where it is sent, so it is the truth at that very place of the stream. A row that is left out has been
//! deleted, or a change has carried it. So has a row that was put behind the chunks, by an insert or by a new key.
//!
//! The decoder notes changed keys from the moment that it opens the load, and the loader takes its first low mark no
//! earlier. So it does not matter whether the decoder is ahead of a chunk's marks, or hours behind them.
//!
//! Four things need more:
//!
//! - **Partial row images** do not carry a row. The key of such a change is *owed*, if its row was left out or has moved,
//!   and the load is complete only once each owed key has been read again.
//! - **A script** may suppress, redirect or thin out a change, and a topic may depend on its type. Then no change carries
//!   a row. The row that the last change has left is kept with its key, and sent in place of the one that is left out: it
//!   too is the truth at that place. A row that has moved is owed, as it is after a transaction that is skipped.
//! - **DDL** on the table ends the *attempt*: whatever has been read and not sent is dropped, and the loader looks at the
//!   table again. So does all else that is in doubt, such as more changed keys than can be noted. An error of the server's
//!   waits for its high mark like a chunk, and fails the load only if no DDL explains it. The next attempt goes on after
//!   the last key that was sent, unless the table has been replaced or has another key.
//! - **A table without a key** is read in one snapshot, which is sent at its own place in the stream: the decoder *holds*
//!   before the first later change to that table until all of it is through. The module `snapshot` finds that place.
//!
//! A *repair* is a load of some keys only. The module `repair` has what that adds to the argument.
//!
//! The stream may ask for a load itself. That request is a part of [`Progress`], and goes before those in the state.
//!
//! A **cascade** changes rows that the log does not show, so the decoder notes its foreign key's old values instead, and a row
//! that was read with those is owed. The cascades have loads of their own too, which are called *jobs*.
//!
//! **What a crash leaves.** Only the decoder changes [`Progress`], which travels with the batch that earns it and is
//! stored with that batch's position, by an exactly-once sink too. A restart therefore finds the progress of a place in
//! the stream, and repeats what came after it. A request is marked complete only from progress that has been stored.

mod chunk_reader;
mod job;
mod loader;
mod lock_watch;
mod mailbox;
mod pace;
mod repair;
mod request_poller;
mod secrets;
mod session;
mod snapshot;

use std::sync::{Arc, Weak};
use std::thread;

use parking_lot::Mutex;
use rowtide_formats::OutputOptions;
use rowtide_schema::{Catalog, TableName};
use rowtide_state::{Request, Requests, State};
use tracing::info;

pub(crate) use job::Job;
pub use lock_watch::LockWatch;
pub(crate) use mailbox::{Action, Mailbox, Part, Step, Updates};
pub use pace::Pace;
pub use repair::key_alone;
pub(crate) use repair::{RepairKeys, keys_of};
pub(crate) use rowtide_state::loads::{Load, Progress, Walk};
pub(crate) use secrets::holds_values;
pub use secrets::seal_condition;

use crate::Config;
use crate::config::Bootstrapper;
use crate::error::{Cause, Result};
use crate::source::Source;
use crate::stop::Stop;
use loader::Loader;
use request_poller::RequestPoller;

/// A decoder's ways to its loaders.
pub(crate) struct Mailboxes {
    pub(crate) loads: Arc<Mailbox>,
    /// Only a stream that may keep indexes for its cascades has [jobs](Job).
    pub(crate) jobs: Option<Arc<Mailbox>>,
}

/// Starts the threads that serve requests and jobs. They end soon after `stop` is requested, and nothing
/// waits for them, since they change neither the stream nor its state.
pub(crate) fn serve(
    config: &Config,
    source: Source,
    Mailboxes { loads: mailbox, jobs }: &Mailboxes,
    state: &Weak<Mutex<State>>,
    stop: &Stop,
) -> Result<()> {
    if let Some(jobs) = jobs {
        let loader = Loader::new(config, source.clone(), Arc::clone(jobs), state.clone(), stop.clone());
        thread::Builder::new().name("cascade-reader".to_owned()).spawn(|| loader.run()).map_err(Cause::Thread)?;
    }
    if !is_served(config) {
        return Ok(());
    }
    let poller = RequestPoller::new(requests(config), Arc::clone(mailbox), state.clone(), stop.clone());
    let loader = Loader::new(config, source, Arc::clone(mailbox), state.clone(), stop.clone());
    thread::Builder::new().name("bootstrap-poll".to_owned()).spawn(|| poller.run()).map_err(Cause::Thread)?;
    thread::Builder::new().name("bootstrap".to_owned()).spawn(|| loader.run()).map_err(Cause::Thread)?;
    Ok(())
}

/// Under `bootstrap_on_start`, requests every followed table of `catalog`. To be called before a stream's first position
/// is stored, so that a crash in between leads here again.
pub(crate) fn request_at_first_start(config: &Config, catalog: &Catalog) -> Result<()> {
    if !(is_served(config) && config.bootstrap.on_start) {
        return Ok(());
    }
    let mut requests = requests(config);
    let pending = requests.pending()?;
    let mut count = 0;
    for table in config.copied_tables(catalog) {
        let request = Request { table: table.name.clone(), condition: None, comment: None, repair: None };
        if !pending.iter().any(|(_, earlier)| *earlier == request) {
            requests.add(&request)?;
        }
        count += 1;
    }
    info!("first start: requested a bootstrap of {count} tables");
    Ok(())
}

/// Whether a row's change reaches all who would get that row from a load, and with the same values.
pub(crate) fn changes_carry_rows(output: &OutputOptions) -> bool {
    !output.may_drop_changes() && !has_topics_by_type(output)
}

/// Whether a message's topic depends on its `type`.
pub fn has_topics_by_type(output: &OutputOptions) -> bool {
    let topic = |kind| output.addressing.as_ref().map(|it| it.topic.render(&TableName::new("d", "t"), kind));
    topic("insert") != topic("delete")
}

/// A replay could not store what it has done.
pub fn is_served(config: &Config) -> bool {
    config.bootstrap.mode != Bootstrapper::None && !config.replay
}

/// The stream's requests, in its state.
pub fn requests(config: &Config) -> Box<dyn Requests> {
    rowtide_state::requests(&config.state_location(), &config.client_id)
}
