//! Typed views of cells: what the bytes of one value mean, with no I/O and no allocation.
//!
//! Every reader takes a cell as [`ColumnType::width`](crate::ColumnType::width) cuts it. Any bytes are safe to pass:
//! what no server writes gives a [`CellError`], and reading takes time in proportion to the cell's size. Only
//! [`ColumnInflater`] owns memory.

mod compressed;
mod decimal;
mod fixed;
mod geometry;
mod json;
mod temporal;

pub use compressed::ColumnInflater;
pub use decimal::{Decimal, ShortDecimal, ShortDecimalFormat};
pub use fixed::{bits, double, float, padded, signed, unsigned, vector, year};
pub use geometry::{Geometry, GroupKind, Point, Points, Rings, Shape};
pub use json::{
    Json, JsonArray, JsonDiff, JsonEdit, JsonKey, JsonObject, JsonPath, JsonSql, JsonStep, MAX_JSON_DEPTH, SqlValue,
};
pub use temporal::{Date, DateTime, TemporalFormat, Time};

/// Why a cell cannot be read.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
pub enum CellError {
    /// The bytes are not a value of the named type.
    #[error("the stored bytes are not a valid {0}")]
    Malformed(&'static str),
    /// A JSON value or path nests deeper than [`MAX_JSON_DEPTH`].
    #[error("the JSON value nests more than {MAX_JSON_DEPTH} levels deep")]
    TooDeep,
}
