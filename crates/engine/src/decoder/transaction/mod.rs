//! The second pass over a group: its rows and statements become messages.

mod cascades;
mod statement;
mod unlogged;

use rowtide_binlog::{
    Event, EventError, EventKind, Group, Inflater, Operation, QueryEvent, RowsEvent, ServerVersion, TableMap,
};
use rowtide_change::{EditError, EncodeError, Encoder, Origin};
use rowtide_schema::TableName;

use super::body::Body;
use super::gaps::Disposition;
use super::observer::{Commit, ObservedRows, Observer};
use super::outbox::Effects;
use super::outline::Outline;
use super::routes::{Delivery, Purpose, Route, RouteContext, name_of};
use super::{DecodeState, Failure};
use crate::error::{Cause, Error, Fault, Gap, ScriptFailure};
pub(super) use unlogged::ReloadPolicy;

pub(super) struct Transaction<'a, E: Encoder, O> {
    state: &'a mut DecodeState<E>,
    observer: &'a mut O,
    disposition: Disposition,
    /// The file that its events were logged in.
    file: &'a str,
    /// The group that commits it. Only for an XA transaction is that not the one with its rows.
    commit: &'a Group<'a>,
    was_prepared: bool,
    effects: Effects,
}

impl<'a, E: Encoder, O: Observer> Transaction<'a, E, O> {
    #[inline]
    pub(super) fn new(
        state: &'a mut DecodeState<E>,
        observer: &'a mut O,
        file: &'a str,
        commit: &'a Group<'a>,
        disposition: Disposition,
    ) -> Self {
        Self { state, observer, disposition, file, commit, was_prepared: false, effects: Effects::default() }
    }

    #[inline]
    pub(super) fn deliver(
        mut self,
        group: &Body<'_>,
        outline: &Outline,
        inflater: &mut Inflater,
    ) -> Result<Effects, Failure> {
        self.state.routes.trim(&self.state.definitions);
        if self.state.routes.is_empty() {
            self.state.cascades.forget_maps();
        }
        self.state.definitions.begin_transaction(self.commit.offset, self.commit.timestamp());
        self.was_prepared = !std::ptr::eq(&**group, self.commit);
        self.state.writer.begin_transaction(outline.info, self.commit);
        let version = group.description.version;
        let is_delivered = self.disposition == Disposition::Deliver;
        let mut index = 0;
        group.walk(inflater, |event| {
            match event.kind {
                EventKind::TableMap if outline.is_in_doubt(index) => self.doubtful_map(event)?,
                EventKind::TableMap => self.note_map(&TableMap::parse(event)?),
                EventKind::Rows if outline.is_undone(index) => {}
                EventKind::Rows if self.state.cascades.has_maps() => self.rows_with_cascades(event, version)?,
                EventKind::Rows if is_delivered => self.rows(event, version)?,
                EventKind::RowsQuery => self.state.routes.note_query(event.rows_query()),
                EventKind::Gtid => self.state.writer.encoder.note_opening(event, self.file),
                EventKind::Query if event.is_begin() => self.state.writer.encoder.note_opening(event, self.file),
                EventKind::Query => {
                    let query = QueryEvent::parse(event)?;
                    if !query.is_transaction_control() {
                        self.state.writer.begin_event();
                        self.statement(event, &query, version, outline.mixes_rows)?;
                    }
                }
                EventKind::Incident => {
                    let gap = Gap::Incident(String::from_utf8_lossy(event.incident()).into_owned());
                    self.pass_gap(gap, event)?;
                    self.state.cascades.distrust_all("the log lacks changes");
                }
                _ => {}
            }
            index += 1;
            Ok::<(), Failure>(())
        })?;
        self.state.writer.commit_transaction(self.commit);
        Ok(self.effects)
    }

    /// A gap does not count in a transaction that is not to be delivered.
    fn pass_gap(&mut self, gap: Gap, event: &Event<'_>) -> Result<(), Failure> {
        if self.disposition != Disposition::Deliver {
            return Ok(());
        }
        self.state.gaps.pass(gap, self.file, event.offset, &mut self.state.writer.outbox.tally)
    }

    #[inline]
    fn note_map(&mut self, map: &TableMap<'_>) {
        if self.state.routes.note(map) {
            self.state.cascades.note_map(map);
        }
    }

    /// Notes the map of rows that may have been rolled back.
    #[cold]
    fn doubtful_map(&mut self, event: &Event<'_>) -> Result<(), Failure> {
        let map = TableMap::parse(event)?;
        self.note_map(&map);
        let name = name_of(&map);
        if self.state.routes.selection().follows(&name) {
            self.pass_gap(Gap::Savepoint(name.to_string()), event)?;
        }
        Ok(())
    }

    #[inline]
    fn rows(&mut self, event: &Event<'_>, version: ServerVersion) -> Result<(), Failure> {
        let rows = RowsEvent::parse(event)?;
        self.state.writer.begin_event();
        let mut written = 0;
        match self.write_rows(event, &rows, version, &mut written, None) {
            // DDL that adds a label leaves the table map as it is, so if it was not logged, only a value can show it.
            // A doubtful label, too, is looked up only once a value uses it.
            Err(Failure::Fault(fault)) if matches!(&*fault, Fault::Row { error, .. } if error.is_unknown_label()) => {
                self.write_rows(event, &rows, version, &mut written, Some(fault.to_string()))
            }
            outcome => outcome,
        }
    }

    /// Writes the rows of `event` that come after the first `written`, and counts them there.
    #[inline]
    fn write_rows(
        &mut self,
        event: &Event<'_>,
        rows: &RowsEvent<'_>,
        version: ServerVersion,
        written: &mut usize,
        known_wrong: Option<String>,
    ) -> Result<(), Failure> {
        let DecodeState { definitions, routes, writer, metrics, .. } = &mut *self.state;
        let end = || {
            let mut position = writer.outbox.position().clone();
            position.pass(self.commit.end_offset, self.commit.gtid.as_ref());
            position
        };
        let context = RouteContext { encoder: &mut writer.encoder, definitions, version, end, known_wrong };
        let delivery = match routes.route(rows.table_id, context)? {
            Some(Route::Deliver(delivery)) => delivery,
            Some(Route::Heartbeats(heartbeats)) => {
                if let Some(heartbeat) = heartbeats.latest(rows)? {
                    self.effects.heartbeat = Some(heartbeat);
                    metrics.read_heartbeat(heartbeat);
                    let origin = origin(event, self.file, definitions.schema_id());
                    writer
                        .encoder
                        .pass_heartbeat(heartbeat, &origin)
                        .map_err(|error| script_fault("the heartbeat", &origin, error))?;
                }
                return Ok(());
            }
            None if !rows.is_empty() => return Err(EventError::Malformed("rows of a table that was not mapped").into()),
            Some(Route::Skip) | None => return Ok(()),
        };
        match delivery.purpose {
            Purpose::Data => self.effects.is_urgent = true,
            Purpose::ForeignState => {}
            Purpose::BootstrapRequests if rows.operation != Operation::Insert => return Ok(()),
            Purpose::BootstrapRequests => {
                self.observer.note_request();
                if !E::SENDS_BOOTSTRAP_REQUESTS {
                    return Ok(());
                }
            }
        }
        let Delivery { layout, plans, rows: buffer, label, .. } = &mut **delivery;
        if self.observer.watches(&plans.table.table().name) {
            let commit = Commit::of(self.commit, &writer.outbox.position().file);
            let observed =
                ObservedRows { event: rows, plan: &plans.table, layout, buffer, commit, is_xa: self.was_prepared };
            self.observer.note_rows(observed, &mut writer.outbox)?;
        }

        self.effects.began.get_or_insert(event.timestamp);
        let origin = origin(event, self.file, definitions.schema_id());
        let logged = rows.operation;
        let mut rows = rows.rows(buffer)?;
        writer.encoder.begin_rows(&mut plans.encoding, logged, &origin);
        writer.announce_schema_changes()?;
        for _ in 0..*written {
            rows.next_row()?;
        }
        while let Some(row) = rows.next_row()? {
            writer.encoder.set_row_index(*written);
            if let Err(error) = writer.write_row(plans, logged, &row, *label) {
                return Err(row_fault(&plans.table.table().name, *written, &origin, error));
            }
            *written += 1;
            writer.outbox.split_if_full()?;
        }
        Ok(())
    }
}

/// `earlier` rows of the event come before the one that has no message.
#[cold]
pub(super) fn row_fault(table: &TableName, earlier: usize, origin: &Origin<'_>, error: EncodeError) -> Failure {
    let table = table.to_string();
    match error {
        EncodeError::Row(error) => Fault::Row { table, error }.into(),
        other => encode_fault(&format!("row {} of {table:?} in the event", earlier + 1), origin, other),
    }
}

/// `what` has no message.
#[cold]
fn encode_fault(what: &str, origin: &Origin<'_>, error: EncodeError) -> Failure {
    match error {
        EncodeError::Edit(error) => script_fault(what, origin, error).into(),
        EncodeError::Stopped => Error::from(Cause::Stopped).into(),
        EncodeError::Row(_) | EncodeError::Unfit(_) => Fault::Unfit(error.to_string()).into(),
    }
}

#[cold]
fn script_fault(what: &str, origin: &Origin<'_>, error: EditError) -> Fault {
    Fault::Script(ScriptFailure { occasion: format!("{what} at {}:{}", origin.file, origin.offset), error })
}

#[inline]
fn origin<'a>(event: &Event<'_>, file: &'a str, schema_id: u64) -> Origin<'a> {
    Origin { timestamp: event.timestamp, file, offset: event.offset, schema_id }
}
