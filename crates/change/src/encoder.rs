//! The trait that a format implements, and what it is told.

use std::collections::BTreeMap;
use std::time::Duration;

use rowtide_binlog::{Event, Gtid, Operation};
use rowtide_schema::{Applied, Catalog, Change, TableName, Truncation};

use crate::typed::SchemaChange;
use crate::{Batch, Cascade, ConvertedEvent, EditError, Editor, Host, Route, RowChange, RowError, TablePlan, Version};

/// Turns changes into the messages of one format.
///
/// The decoder is generic over it, so no call here is dynamic. A call may add any number of messages to its batch, and
/// one that fails leaves the batch as it was. Between two calls the batch may be sent and replaced; its
/// [open message](Batch) then moves to the new one.
pub trait Encoder: Send + 'static {
    /// What it works out once for each table map.
    type Plan: Send;

    /// Whether the inserts into the stream's own `bootstrap` table are messages, as they are in Maxwell.
    const SENDS_BOOTSTRAP_REQUESTS: bool = false;
    /// Why a repair is refused, if it is.
    const REPAIR_REFUSAL: Option<&str> = None;

    /// Has `editor` see what is encoded from now on. A format that cannot must refuse, since a script may hide values.
    fn edit_with(&mut self, _editor: Box<dyn Editor>) -> Result<(), EditError> {
        Err(EditError("this format takes no script; remove `javascript`".to_owned()))
    }

    /// Is given its stream, before anything is encoded.
    fn work_for(&mut self, _host: Box<dyn Host>) {}

    /// The plan for a table's logged rows.
    fn plan(&self, table: &TablePlan) -> Self::Plan;

    /// Starts a transaction.
    fn begin(&mut self, transaction: TransactionInfo);

    /// Is shown the events that open it, which were logged in `file`: its GTID, and then its BEGIN.
    #[inline]
    fn note_opening(&mut self, _event: &Event<'_>, _file: &str) {}

    /// Sets the version of the next call's messages. It is called before each only if versions are wanted.
    fn set_version(&mut self, version: Version);

    /// Names the transaction that has just begun, if a [marker](Self::write_marker) is to follow it.
    fn set_transaction_id(&mut self, id: &str);

    /// Sets the statement that the following rows come from.
    fn set_query(&mut self, _query: Query<'_>) {}

    /// Starts the rows of one event, which are `logged` so.
    fn begin_rows(&mut self, plan: &mut Self::Plan, logged: Operation, origin: &Origin<'_>);

    /// Sets the next row's place in that event, in which rows that the filter holds back count too.
    #[inline]
    fn set_row_index(&mut self, _index: usize) {}

    /// Adds a row of that event, and says whether it did. An editor may suppress it.
    fn write_row(&mut self, plan: &Self::Plan, row: &RowChange<'_>, batch: &mut Batch) -> Result<bool, EncodeError>;

    /// Fills `event` with the key and the value of an outbox's `row` for `topic`, unless those are sent as they are stored.
    /// Says whether it did.
    fn convert_event(
        &mut self,
        _plan: &Self::Plan,
        _row: &RowChange<'_>,
        _topic: &str,
        _event: &mut ConvertedEvent,
    ) -> Result<bool, EncodeError> {
        Ok(false)
    }

    /// Adds the message of a `change` that `ddl` has made, and says whether it did.
    fn write_ddl(&mut self, change: &Change, ddl: &Ddl<'_>, batch: &mut Batch) -> Result<bool, EncodeError>;

    /// Adds the message of `ddl` that alters `table` without such a change, as `CREATE INDEX` does, and says whether it did.
    fn write_statement(&mut self, _table: &TableName, _ddl: &Ddl<'_>, _batch: &mut Batch) -> Result<bool, EncodeError> {
        Ok(false)
    }

    /// Adds the message of a `truncation`, and says whether it did.
    fn write_truncation(
        &mut self,
        truncation: &Truncation,
        origin: &Origin<'_>,
        batch: &mut Batch,
    ) -> Result<bool, EncodeError>;

    /// Adds a message that stands for the unknown rows of a `cascade`, in the place of rows that have been
    /// [begun](Self::begin_rows), and says whether it did. It has to reach all who have rows of the table.
    fn write_cascade(
        &mut self,
        table: &TablePlan,
        plan: &Self::Plan,
        cascade: &Cascade<'_>,
        origin: &Origin<'_>,
        batch: &mut Batch,
    ) -> Result<bool, EncodeError>;

    /// Is told of the stream's own heartbeat.
    fn pass_heartbeat(&mut self, _heartbeat: u64, _origin: &Origin<'_>) -> Result<(), EditError> {
        Ok(())
    }

    /// Ends a transaction, or a run of a bootstrap's messages.
    fn commit(&mut self, batch: &mut Batch);

    /// Adds the marker of the transaction that has just been committed.
    fn write_marker(&mut self, marker: &TransactionMarker<'_>, batch: &mut Batch);

    /// Adds what is sent by the clock and is due, between two transactions. Returns how soon more will be.
    #[inline]
    fn write_when_due(&mut self, _batch: &mut Batch) -> Result<Option<Duration>, EncodeError> {
        Ok(None)
    }

    /// The plan for a bootstrap's messages of one `kind`.
    fn plan_bootstrap(&self, _kind: BootstrapKind, table: &TablePlan) -> Self::Plan {
        self.plan(table)
    }

    /// Starts a run of such messages, between two transactions.
    fn begin_bootstrap(
        &mut self,
        kind: BootstrapKind,
        plan: &mut Self::Plan,
        origin: &Origin<'_>,
        comment: Option<&str>,
    );

    /// Adds one of that run, and says whether it did. The first and the last message have an [empty](RowChange::empty) row.
    fn write_bootstrap(
        &mut self,
        plan: &Self::Plan,
        row: &RowChange<'_>,
        batch: &mut Batch,
    ) -> Result<bool, EncodeError>;

    /// Is shown the catalog at the start, with which of its tables the stream `follows`.
    fn note_catalog(&mut self, _catalog: &Catalog, _follows: impl Fn(&TableName) -> bool) {}

    /// Is shown each statement, before its messages are written.
    fn note_ddl(&mut self, _ddl: &Ddl<'_>, _follows: impl Fn(&TableName) -> bool) {}

    /// The definitions that a consumer has to get before anything more. It is asked after each `note_` and `begin_` call.
    #[inline]
    fn take_schema_changes(&mut self) -> Vec<SchemaChange> {
        Vec::new()
    }
}

/// Why a row has no message.
#[derive(Debug, thiserror::Error)]
pub enum EncodeError {
    /// One of its values cannot be written.
    #[error(transparent)]
    Row(#[from] RowError),
    /// The editor has failed.
    #[error(transparent)]
    Edit(#[from] EditError),
    /// The format cannot express it. The text names the remedy.
    #[error("{0}")]
    Unfit(String),
    /// The stream has been asked to stop while the encoder was waiting.
    #[error("the stream has stopped")]
    Stopped,
}

/// What is known of a transaction before its first row is written.
#[derive(Debug, Clone, Copy, Default)]
pub struct TransactionInfo {
    /// The number in its XID event.
    pub xid: Option<u64>,
    /// Its global id.
    pub gtid: Option<Gtid>,
    /// The server that first logged it.
    pub server_id: u32,
    /// The connection that ran it, which MariaDB does not log.
    pub thread_id: Option<u32>,
}

/// The statement that rows come from, unless it may hold values which must not be sent. The default is none.
#[derive(Debug, Clone, Copy, Default)]
pub struct Query<'a> {
    text: &'a str,
    pub(crate) for_editor: &'a str,
}

impl<'a> Query<'a> {
    /// One that may be sent.
    pub fn new(text: &'a str) -> Self {
        Self { text, for_editor: text }
    }

    /// One that only a script may see.
    pub fn for_editor_only(text: &'a str) -> Self {
        Self { text: "", for_editor: text }
    }

    /// Its text, if there is one to send.
    pub fn text(&self) -> Option<&'a str> {
        Some(self.text).filter(|text| !text.is_empty())
    }
}

/// What a consumer needs to know that it has all of a transaction.
#[derive(Debug, Clone, Copy)]
pub struct TransactionMarker<'a> {
    /// Its GTID, or else the file and the offset of its commit.
    pub id: &'a str,
    /// The time of its commit, in seconds since 1970.
    pub timestamp: u32,
    /// How many changes it has for each table. A split update counts twice, and a tombstone not at all.
    pub counts: &'a BTreeMap<Route, u64>,
}

/// The event that a message comes from.
#[derive(Debug, Clone, Copy, Default)]
pub struct Origin<'a> {
    /// Its time, in seconds since 1970.
    pub timestamp: u32,
    /// Its binlog file.
    pub file: &'a str,
    /// Its offset there.
    pub offset: u64,
    /// The entry of the schema history that is in force.
    pub schema_id: u64,
}

/// A statement that has been applied to a catalog.
#[derive(Debug, Clone, Copy)]
pub struct Ddl<'a> {
    /// Its text, without the values of masked columns.
    pub sql: &'a str,
    /// Its event.
    pub origin: Origin<'a>,
    /// Its global id.
    pub gtid: Option<Gtid>,
    /// What it did. The definitions in its changes lack those values too.
    pub applied: &'a Applied,
    /// The catalog that it left.
    pub catalog: &'a Catalog,
}

/// The kinds of a bootstrap's messages.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum BootstrapKind {
    /// The first, before all rows.
    Start,
    /// A row.
    Insert,
    /// The last, after all rows.
    Complete,
}
