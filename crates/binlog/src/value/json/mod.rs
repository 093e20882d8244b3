//! MySQL's binary JSON, and the differences that partial updates log.

mod diff;
mod document;
mod path;

pub use diff::{JsonDiff, JsonEdit};
pub use document::{Json, JsonArray, JsonObject, JsonSql, SqlValue};
pub use path::{JsonKey, JsonPath, JsonStep};

/// The deepest nesting of arrays and objects that is read. MySQL allows 100, and MariaDB 32.
pub const MAX_JSON_DEPTH: u8 = 128;
