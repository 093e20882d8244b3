//! What all formats share: filters, rules for columns, values, batches and the trait of an encoder.
//!
//! Work is done as rarely as it can be. A [`TablePlan`] is made once for each table map, and decides which rows pass and
//! what becomes of each column. An [`Encoder`] gets each row that passes as a [`RowChange`], whose cells it can read
//! only through the plan's [`ColumnReader`]s. So no format can reach a value that a [`ColumnRule`] keeps from it.

mod address;
mod batch;
mod block;
mod cascade;
mod edit;
mod encoder;
mod escape;
mod filter;
mod host;
mod image;
mod mask_key;
mod outbox;
mod plan;
mod read_back;
mod routing;
mod row;
mod rule;
mod salted_hash;
pub mod typed;
mod value;
mod version;

pub use address::{
    Addressing, Compaction, FanOut, Headers, KeyFormat, Message, PartitionBy, PartitionHash, Share, SharedHeaders,
    SizeLimit, Subject, TakenTopics, Template, TopicCollision, TopicRules, TopicTemplate,
};
pub use batch::Batch;
pub use cascade::{Cascade, Reference};
pub use edit::{Datum, Draft, DraftColumns, DraftKind, DraftMetadata, EditError, Editing, Editor, Fields};
pub use encoder::{BootstrapKind, Ddl, EncodeError, Encoder, Origin, Query, TransactionInfo, TransactionMarker};
pub use filter::{
    ColumnRules, ColumnRulesError, Coverage, Filter, FilterError, IdleRule, ListEffect, NameList, NameRegex,
    NameRegexError, TableFilter, TableLists, ValueRule, ValueRules,
};
pub use host::{Host, RegistryCall, Setback};
pub use image::{RowImage, ValueReader};
pub use mask_key::MaskKey;
pub use outbox::{ConvertedEvent, EventPart, EventTopic, EventWriter, OutboxRules, OutboxTables, murmur2};
pub use plan::{ColumnReader, TablePlan};
pub use read_back::{MessageReader, ReadChange, ReadKind, ReadValues, Unreadable};
pub use routing::{KeyChanges, KeyColumns, ListedKeys, NumberStrings, Renames, Route, Routing, RuleError};
pub use row::{KeyValues, RowChange, RowError, RowReader};
pub use rule::{ColumnRule, Exposure, Mask, PathRule, ValueUse};
pub use salted_hash::SaltedHash;
pub use version::Version;

/// Appending JSON to a buffer.
pub mod json {
    pub use crate::block::enclose;
    pub use crate::escape::{write_plain_string, write_string};
    pub use crate::value::{write_base64, write_double_as_java17, write_float_as_java17, write_signed, write_unsigned};
}
