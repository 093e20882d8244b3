//! What goes into a message, and how its fields are named.

use std::sync::Arc;

use rowtide_change::{
    Addressing, ColumnRules, OutboxRules, Routing, TablePlan, TakenTopics, TopicCollision, ValueRules,
};
use rowtide_schema::{Catalog, Layout, Table, TableName};

use crate::Format;
use crate::maxwell::{Encryption, Naming};

/// The choices that shape a message. The default is Maxwell's.
#[derive(Debug, Clone)]
pub struct OutputOptions {
    /// Which encoder writes them.
    pub format: Format,
    /// Write `xid`, and `commit` on the last row of a transaction.
    pub commit_info: bool,
    /// Write `xoffset`, the row's place in its transaction. Needs `commit_info`.
    pub xoffset: bool,
    /// Write columns whose value is NULL.
    pub nulls: bool,
    /// Write `position`.
    pub binlog_position: bool,
    /// Write `gtid`.
    pub gtid_position: bool,
    /// Write `server_id`.
    pub server_id: bool,
    /// Write `thread_id`.
    pub thread_id: bool,
    /// Write `schema_id`.
    pub schema_id: bool,
    /// Write `query`, the statement that changed the row, where the server logs it.
    pub row_query: bool,
    /// Write `primary_key`, the values of the key.
    pub primary_keys: bool,
    /// Write `primary_key_columns`, the names in the key.
    pub primary_key_columns: bool,
    /// Write `push_ts`, the time at which the message was made.
    pub push_timestamp: bool,
    /// Send a message for each change of a database or table definition.
    pub ddl: bool,
    /// `output_ddl_details`.
    pub ddl_details: bool,
    /// Treat zero dates as NULL.
    pub null_zerodates: bool,
    /// Send a message when a table or partition is emptied.
    pub truncate: bool,
    /// Whether the tables of online schema changes are left out, whatever the filter says.
    pub ignore_shadow_tables: bool,
    /// The most UTF-16 units of `query` to write; 0 is no limit.
    pub row_query_max_length: usize,
    /// How fields and columns are named.
    pub naming: Naming,
    /// Which columns are masked or left out.
    pub column_rules: ColumnRules,
    /// How to give each message a topic, key and partition, for a sink that needs them.
    pub addressing: Option<Addressing>,
    /// The rules for tables' names and keys.
    pub routing: Routing,
    /// Give each message a version.
    pub version: bool,
    /// Follow each delete with a message that has its key and no body.
    pub tombstones: bool,
    /// The names and values of the headers that every message has.
    pub headers: Vec<(String, String)>,
    /// The topic for a marker after each transaction, if those are wanted.
    pub transaction_topic: Option<String>,
    /// Which tables are outboxes, if any is.
    pub outbox: Option<Arc<OutboxRules>>,
    /// Have the encoder's [`Editor`](rowtide_change::Editor) see each row.
    pub edits_rows: bool,
    /// Send a row to the topic that an editor names.
    pub editable_topics: bool,
    /// How to encrypt the messages of rows.
    pub encryption: Option<Encryption>,
}

impl Default for OutputOptions {
    fn default() -> Self {
        Self {
            format: Format::Maxwell(()),
            commit_info: true,
            xoffset: true,
            nulls: true,
            binlog_position: false,
            gtid_position: false,
            server_id: false,
            thread_id: false,
            schema_id: false,
            row_query: false,
            primary_keys: false,
            primary_key_columns: false,
            push_timestamp: false,
            ddl: false,
            null_zerodates: false,
            ddl_details: false,
            truncate: true,
            ignore_shadow_tables: false,
            row_query_max_length: 0,
            naming: Naming::AsIs,
            column_rules: ColumnRules::default(),
            addressing: None,
            routing: Routing::default(),
            version: false,
            tombstones: false,
            headers: Vec::new(),
            transaction_topic: None,
            outbox: None,
            edits_rows: false,
            editable_topics: false,
            encryption: None,
        }
    }
}

impl OutputOptions {
    /// For rows of `table` that are laid out as [`Table::fit`] found, and of which `filter` chooses. `catalog`
    /// is the stream's, and has the former names of tables and columns.
    pub fn table_plan(
        &self,
        table: &Arc<Table>,
        layout: &Layout,
        filter: Option<&ValueRules>,
        catalog: &Catalog,
    ) -> TablePlan {
        let mut plan = TablePlan::new(table, layout, filter, &self.column_rules, catalog, self.null_zerodates);
        plan.route_by(&self.routing);
        if let Some(rules) = &self.outbox {
            plan.apply_outbox(rules, self.addressing.as_ref(), &self.headers);
        }
        if !plan.is_outbox() {
            self.choose_splitting(&mut plan);
        }
        plan
    }

    /// Whether an insert or an update that has passed the filter may give no message, or one with other values.
    pub fn may_drop_changes(&self) -> bool {
        self.edits_rows
            || match &self.format {
                Format::Debezium(options) => options.may_drop_changes(),
                Format::Canal(options) => options.may_drop_changes(),
                Format::Maxwell(()) | Format::Typed(_) => false,
            }
    }

    /// Whether the inserts into the table `name` are events.
    pub fn is_outbox(&self, name: &TableName) -> bool {
        self.outbox.as_ref().is_some_and(|rules| rules.tables.contains(name))
    }

    /// Adds the topics of `tables` to `taken`, unless one collides with another.
    pub fn take_topics<'a>(
        &self,
        taken: &mut TakenTopics,
        tables: impl IntoIterator<Item = &'a TableName>,
    ) -> Result<(), TopicCollision> {
        let Some(addressing) = self.addressing.as_ref().filter(|it| it.topic.literal().is_none()) else {
            return Ok(());
        };
        tables.into_iter().try_for_each(|table| taken.take(&addressing.topic, table, &self.routing.route(table).name))
    }
}
