//! Debezium's messages, as JSON with or without schemas, or as Avro.
//!
//! Columns become fields with Kafka Connect's types in `types`, and `wire` spells those types for each converter. Schemas and
//! names are spelled once for a table map, `source` once for an event, and only the values for each row. Nothing on the way
//! of a row allocates or reads a clock.

mod avro;
mod bulk;
mod conversion;
mod decimal;
mod definition;
mod encoder;
mod event;
mod frame;
mod metadata;
mod notice;
mod options;
mod plan;
mod reader;
mod record;
mod route;
mod rows;
mod schema;
mod transaction;
mod types;
mod wire;

pub use encoder::DebeziumEncoder;
pub(crate) use options::{GROUP, SPEC};
pub use options::{Options, Treatment, treatment};
pub use plan::Plan;
pub(crate) use reader::reader;
