//! Binlog events, positions, GTID sets, row images and values, as borrowed views of bytes.

mod column;
mod cursor;
mod error;
mod event;
mod file;
mod fingerprint;
mod framer;
mod group;
mod gtid;
mod inflate;
mod position;
mod reader;
#[cfg(test)]
mod tests;
pub mod value;
mod version;
mod zlib;

pub use column::{ColumnType, TemporalKind, Width};
pub use error::EventError;
pub use event::{
    Cell, Description, Event, EventKind, Image, ImageBuffer, MappedColumn, MappedTable, Operation, QueryEvent,
    QuerySession, Row, RowBuffer, Rows, RowsEvent, TableMap, XaId, XaOutcome, XaPrepare,
};
pub use file::{ENCRYPTED_FILE_MAGIC, FILE_MAGIC};
pub use fingerprint::{FileSample, Fingerprint, Sampler, TransactionSample};
pub use framer::Role;
pub use group::{ExcerptAction, Group, PlainTransaction};
pub use gtid::{Gtid, GtidSet, HeldGtids, InvalidGtid, InvalidGtidSet, MissingGtids};
pub use inflate::Inflater;
pub use position::Position;
pub use reader::LogReader;
pub use version::{Flavor, ServerVersion};
