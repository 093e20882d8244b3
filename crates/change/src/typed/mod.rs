//! Changes as typed values, for a program that embeds rowtide. No JSON is written for them.
//!
//! The typed encoder fills a batch's [`Records`] through a [`RecordWriter`], and tells of tables through a
//! [`SchemaTracker`]. All other types here are views of that, which the crate `rowtide` makes its API: none of their
//! public methods may name a type of another crate.

mod change;
mod convert;
mod decimal;
mod records;
mod row;
mod schema_change;
#[cfg(feature = "serde")]
mod serialize;
mod table;
mod temporal;
#[cfg(test)]
mod tests;
mod tracker;
mod value;
mod writer;

pub use crate::Reference;
pub use change::{Change, ChangeKind, Changes, Gtid, Position};
pub use convert::FromValue;
pub use decimal::Decimal;
pub use records::{Part, Records};
pub use row::{Field, FieldError, FieldErrorKind, Row};
pub use rowtide_schema::{BoundValue, Bounds, Refill, ValueRange};
pub use schema_change::{SchemaChange, SchemaChangeKind};
pub use table::{Column, ColumnDefault, Table};
pub use temporal::{Date, DateTime, Time};
pub use tracker::SchemaTracker;
pub use value::{Geometry, Set, Value, Vector};
pub use writer::{RecordPlan, RecordWriter};
