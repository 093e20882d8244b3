//! Binlog events, positions, GTID sets, row images and values, as borrowed views of bytes.

mod column;
mod version;

pub use column::{ColumnType, TemporalKind, Width};
pub use version::{Flavor, ServerVersion};
