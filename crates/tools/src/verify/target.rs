//! A table that is compared, and all that is learnt of it on the way.

use std::collections::BTreeSet;
use std::sync::Arc;

use rowtide_change::Route;
use rowtide_engine::as_followed;
use rowtide_mysql::{Connection, TableShape};
use rowtide_schema::{ForeignKey, ReferentialAction, Table, TableName};
use rowtide_state::Request;

use super::bulk::BulkChanges;
use super::columns::Columns;
use super::digest::Digest;
use super::history::TableHistories;
use super::record::Stamp;
use super::report::TableReport;
use super::request_key::RequestColumns;
use super::{Result, Run, support};

const UNREAD_ROWS: &str = "a count finds more rows than a read along its key, which a bootstrap may miss too. Unless rows \
    were being added that are not logged or not followed, the key's index is damaged: run CHECK TABLE. Else run this again";

pub(super) struct Target {
    /// Its definition as the server showed it. That of `shape` may know more of its labels.
    pub(super) described: Table,
    pub(super) shape: TableShape,
    /// The definition by which the stream writes its rows.
    pub(super) followed: Arc<Table>,
    pub(super) columns: Columns,
    /// The places of added columns, each with its default, as far as those are known.
    pub(super) defaults: Vec<(usize, Digest)>,
    pub(super) request_columns: RequestColumns,
    /// The names under which the stream has known it, its present one first.
    pub(super) names: Vec<TableName>,
    /// What messages have for each of those.
    pub(super) routes: Vec<Route>,
    /// Those under which its rows may have been logged, newest first.
    pub(super) definitions: Vec<Arc<Table>>,
    /// Those of its rows.
    pub(super) topics: Vec<String>,
    /// The mark that was in force when its read began.
    pub(super) first_mark: u32,
    /// Whether a row can have values that no message tells, because a later message is sent in their place.
    pub(super) skips_versions: bool,
    /// Whether its read has failed, so that its records mean nothing.
    pub(super) is_void: bool,
    /// How many more rows it was counted to have than were read, and the sink does not explain.
    pub(super) unread_rows: u64,
    /// The extra keys that a repair has not deleted, since the binlog does not tell enough of them.
    pub(super) spared_keys: u64,
    /// Why a row that the sink lacks need not have been lost.
    pub(super) unknown_because: Option<String>,
    pub(super) bulk: BulkChanges,
    /// Whether the fall-back of a cascade has named no values.
    pub(super) has_unnamed_cascades: bool,
    /// How many messages are about its rows, and how many of those have no key.
    pub(super) messages: u64,
    pub(super) keyless_messages: u64,
    /// The latest message that is about its rows, and why that cannot be read, if so.
    pub(super) latest: Option<(Stamp, Option<&'static str>)>,
    /// The places of the columns that no message has told of some row.
    pub(super) absent: BTreeSet<usize>,
    pub(super) report: TableReport,
}

impl Target {
    /// The inner error says why this table cannot be judged. `pending` are the stream's requests.
    pub(super) fn new(
        run: &Run<'_>,
        table: Table,
        histories: &TableHistories,
        pending: &[(u64, Request)],
        connection: &mut Connection,
    ) -> Result<Result<Self, String>> {
        let routing = &run.config.output.routing;
        let message_key = Vec::from_iter(routing.key(&table).into_iter().map(|it| table.columns[it].name.to_string()));
        let shape = match connection.table_shape_along(table.clone(), &message_key) {
            Err(error) if !error.is_transient() => return Ok(Err(error.to_string())),
            shape => shape?,
        };
        let name = &shape.table.name;
        let history = histories.of(&shape.table.name);
        let key = match support::check_table(run, &shape) {
            Ok(key) => key,
            Err(reason) => return Ok(Err(reason)),
        };
        let is_its_load = |(_, request): &&(u64, Request)| {
            request.repair.is_none() && run.source.info.name_case.same_table(&request.table, name)
        };
        let followed = as_followed(&shape.table, history.map(|it| &it.table));
        let names = histories.names_of(name);
        let former = names.iter().flat_map(|name| histories.definitions_of(name));
        let info = &run.source.info;
        let updates_rows = |key: &ForeignKey| {
            key.on_update != ReferentialAction::Restrict || key.on_delete == ReferentialAction::SetNull
        };
        Ok(Ok(Self {
            skips_versions: !info.logs_cascades && info.full_row_image && table.foreign_keys.iter().any(updates_rows),
            definitions: [&followed].into_iter().chain(former).cloned().collect(),
            followed,
            columns: Columns::new(&shape.table, &key, history, &run.config.output, run.catalog, &*run.reader()?),
            request_columns: RequestColumns::new(run, &shape.table, key),
            routes: names.iter().map(|name| routing.route(name)).collect(),
            names,
            defaults: Vec::new(),
            topics: Vec::new(),
            latest: None,
            first_mark: 0,
            is_void: false,
            unread_rows: 0,
            spared_keys: 0,
            unknown_because: pending.iter().find(is_its_load).map(|(id, _)| format!("bootstrap {id} has not ended")),
            bulk: BulkChanges::default(),
            has_unnamed_cascades: false,
            messages: 0,
            keyless_messages: 0,
            absent: BTreeSet::new(),
            report: TableReport::new(name),
            described: table,
            shape,
        }))
    }

    /// The values of `key`, which is spelled as in messages, as a request has them.
    pub(super) fn request_values(&self, run: &Run<'_>, key: &[u8]) -> Vec<String> {
        let reader = run.config.output.reader();
        let convert = |(name, text): (&String, String)| {
            reader.as_ref()?.key_text(&self.followed.columns[self.followed.column_index(name)?], text)
        };
        self.request_columns
            .key
            .iter()
            .zip(super::key::texts(key))
            .map(convert)
            .map(Option::unwrap_or_default)
            .collect()
    }

    /// Notes a message about its rows, with any reason why that cannot be read.
    #[inline]
    pub(super) fn note_message(&mut self, stamp: Stamp, flaw: Option<&'static str>) {
        self.latest = self.latest.max(Some((stamp, flaw)));
    }

    /// Makes it void.
    pub(super) fn give_up(&mut self, reason: &str) {
        self.is_void = true;
        self.report.leave_unjudged(0, reason);
    }

    pub(super) fn into_report(self) -> TableReport {
        let Self { mut report, columns, names, messages, keyless_messages, .. } = self;
        // Older messages may have had other options. If the latest has, the fold is not what a consumer sees.
        if let Some((_, Some(flaw))) = self.latest {
            report.leave_unjudged(0, flaw);
        }
        if self.unread_rows > 0 {
            report.leave_unjudged(self.unread_rows, UNREAD_ROWS);
        }
        if self.spared_keys > 0 && !self.request_columns.are_in_messages() {
            report.fail_repair(&format!(
                "{} extra keys were not deleted. A mask or key_columns keeps messages from telling all that a delete \
                 needs, and the server's binlog does not show those rows as this stream's. If no other stream sends a \
                 table of this name to the sink, add --sole_writer. Remove any that still stay from the copy itself",
                self.spared_keys
            ));
        } else if self.spared_keys > 0 {
            report.fail_repair(&format!(
                "{} extra keys were not deleted, since the server's binlog does not show that they are this stream's. If \
                 no other stream sends a table of this name to the sink, add --sole_writer",
                self.spared_keys
            ));
        }
        let counts = report.counts;
        let notes = &mut report.notes;
        notes.extend(
            names.iter().skip(1).map(|name| format!("messages under its former name {:?} count too", name.to_string())),
        );
        if !self.absent.is_empty() {
            let absent: Vec<_> = self.absent.iter().map(|place| columns.name(*place)).collect();
            notes.push(format!("some rows were last sent without some of {absent:?}"));
        }
        if counts.filtered > 0 {
            notes.push(format!("{} rows do not pass the filter, and were not compared", counts.filtered));
        }
        if counts.dead_letters > 0 {
            notes.push(format!("{} of the differences are changes that became dead letters", counts.dead_letters));
        }
        if self.has_unnamed_cascades && counts.extra + counts.different + counts.missing > 0 {
            notes.push(
                "some cascade messages name no values, and the rows that they stand for are differences".to_owned(),
            );
        }
        if keyless_messages > 0 {
            notes.push(format!("{keyless_messages} messages lack its present key, and were passed over"));
        }
        if messages == 0 && counts.missing > 0 {
            notes.push("the sink has no message about it. `rowtide bootstrap` loads a table".to_owned());
        }
        report
    }
}
