//! Changes as typed values, for a program that embeds rowtide.
//!
//! Implement [`Consumer`], and pass it to [`consume`]:
//!
//! ```no_run
//! use rowtide::consumer::{Changes, Commit, Consumer, Failure};
//!
//! struct Print;
//!
//! impl Consumer for Print {
//!     fn on_changes(&mut self, changes: Changes<'_>) -> Result<Commit, Failure> {
//!         for change in changes {
//!             let id: u64 = change.row().get("id")?;
//!             println!("{:?} of row {id} in {}", change.kind(), change.table());
//!         }
//!         Ok(Commit::Now)
//!     }
//! }
//!
//! let (config, _notes) = rowtide::Config::from_pairs([("host", "db.example.com"), ("user", "cdc")])?;
//! rowtide::consume(config, &rowtide::Control::default(), Print)?;
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

pub use rowtide_binlog::InvalidGtid;
pub use rowtide_change::typed::{
    BoundValue, Bounds, Change, ChangeKind, Changes, Column, ColumnDefault, Date, DateTime, Decimal, Field, FieldError,
    FieldErrorKind, FromValue, Geometry, Gtid, Position, Reference, Refill, Row, SchemaChange, SchemaChangeKind, Set,
    Table, Time, Value, ValueRange, Vector,
};
pub use rowtide_engine::consumer::{Commit, Consumer, Context, Failure};
pub use rowtide_monitor::{Counter, Gauge, Timer};

use crate::{Config, Control, Error};

/// Follows the server and gives its changes to `consumer`, until `control` stops it or a failure does.
///
/// This is [`run`](crate::run) with `consumer` in the place of the configured producer. `filter`, `exclude_columns` and
/// `output_null_zerodates` apply, and the other options that shape messages do not. `javascript` and `encrypt` are
/// refused.
///
/// The consumer has been dropped when this returns, so one that never returns from a call holds it up for good.
pub fn consume(config: Config, control: &Control, consumer: impl Consumer + Send + 'static) -> Result<(), Error> {
    rowtide_engine::consume(config.0, &control.0, &rowtide_takeover::Configured, consumer).map_err(Error)
}
