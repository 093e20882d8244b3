//! Maxwell's JSON.
//!
//! Names are spelled once per table map, the envelope once per event, and only the values once per row. Nothing on the
//! way of a row allocates, unless an editor does.

mod address;
mod cascade;
mod ddl;
mod encryption;
mod envelope;
mod marker;
mod naming;
mod object;
mod plan;
mod reader;
mod truncation;

use std::ops::Range;
use std::sync::Arc;

use rowtide_binlog::Operation;
use rowtide_change::json::{enclose, write_string};
use rowtide_change::{
    Batch, BootstrapKind, Cascade, Ddl, DraftColumns, DraftKind, EditError, Editing, Editor, EncodeError, Encoder,
    Origin, Query, RowChange, RowError, RowReader, TablePlan, TransactionInfo, TransactionMarker, Version,
};
use rowtide_schema::{Change, TableName, Truncation};

pub use encryption::{Encryption, EncryptionScope};
pub use naming::Naming;
pub use plan::Plan;
pub(crate) use reader::bounds::read as read_bounds;
pub(crate) use reader::reader;
pub(crate) use truncation::write_bounds;

use crate::OutputOptions;
use address::{AddressPlan, Addresser};
use ddl::DdlContext;
use encryption::Encryptor;
use envelope::Envelope;

const TRUNCATE: &str = "truncate";
/// A consumer that knows nothing of shards must not empty all of them.
const SHARD_TRUNCATE: &str = "shard-truncate";
const DATA: &[u8] = b",\"data\":";
const OLD: &[u8] = b",\"old\":";

/// Writes the messages of one transaction after another.
#[derive(Debug)]
pub struct MaxwellEncoder {
    envelope: Envelope,
    reader: RowReader,
    addresser: Option<Addresser>,
    /// How the rows of the event at hand are logged.
    logged: Operation,
    editing: Option<Box<Editing>>,
    encryptor: Option<Box<Encryptor>>,
}

/// Where the parts of a row's message are, in the batch that it has just been written to.
struct Parts {
    start: usize,
    /// `xoffset`.
    marker: Range<usize>,
    /// The comma before `data`.
    data: usize,
}

impl Encoder for MaxwellEncoder {
    type Plan = Plan;

    const SENDS_BOOTSTRAP_REQUESTS: bool = true;

    fn edit_with(&mut self, editor: Box<dyn Editor>) -> Result<(), EditError> {
        let options = &self.envelope.options;
        self.editing = Some(Box::new(Editing::new(editor, options.column_rules.clone(), options.editable_topics)));
        Ok(())
    }

    fn plan(&self, table: &TablePlan) -> Plan {
        Plan::new(table, table.key(), &self.envelope.options)
    }

    #[inline]
    fn begin(&mut self, transaction: TransactionInfo) {
        self.envelope.begin(transaction);
        if let Some(editing) = &mut self.editing {
            editing.set_query(Query::default());
        }
    }

    #[inline]
    fn set_version(&mut self, version: Version) {
        self.envelope.version = Some(version);
    }

    fn set_transaction_id(&mut self, id: &str) {
        self.envelope.set_transaction_id(id);
    }

    fn set_query(&mut self, query: Query<'_>) {
        self.envelope.set_query(query);
        if let Some(editing) = &mut self.editing {
            editing.set_query(query);
        }
    }

    #[inline]
    fn begin_rows(&mut self, plan: &mut Plan, logged: Operation, origin: &Origin<'_>) {
        self.logged = logged;
        self.envelope.prepare(&plan.head, type_name(logged), origin);
        self.editing_at(origin);
    }

    #[inline]
    fn write_row(&mut self, plan: &Plan, row: &RowChange<'_>, batch: &mut Batch) -> Result<bool, EncodeError> {
        let kind = type_name(row.operation());
        let other_kind = (row.operation() != self.logged).then_some(kind);
        let envelope = |envelope: &Envelope, out: &mut Vec<u8>| envelope.write(out, other_kind);
        let Some(parts) = self.write_message(plan, row, kind, envelope, batch)? else { return Ok(false) };
        self.end_row(parts, batch);
        if self.envelope.options.tombstones
            && row.operation() == Operation::Delete
            && plan.address.as_ref().is_some_and(AddressPlan::has_key)
        {
            batch.add_tombstone();
        }
        Ok(true)
    }

    /// As in Maxwell, an editor sees the change even if DDL messages are not wanted.
    fn write_ddl(&mut self, change: &Change, ddl: &Ddl<'_>, batch: &mut Batch) -> Result<bool, EncodeError> {
        if let Some(editing) = self.editing_at(&ddl.origin) {
            let kind = DraftKind::Ddl { sql: ddl.sql.to_owned(), change: ddl::describe(change) };
            if !editing.edit_rowless(kind, change.name())? {
                return Ok(false);
            }
        }
        let options = &self.envelope.options;
        if !options.ddl {
            return Ok(false);
        }
        let Origin { timestamp, file, offset, schema_id } = ddl.origin;
        let gtid = ddl.gtid.map(|gtid| gtid.to_string());
        let timestamp_ms = u64::from(timestamp) * 1000;
        let context = DdlContext { sql: ddl.sql, timestamp_ms, file, offset, gtid: gtid.as_deref(), schema_id };
        let editing = self.editing.as_deref();
        let route = options.routing.route(&change.name());
        ddl::write_ddl(batch.bodies(), &options.routing.renamed(change), &context, options, |out| {
            out.extend(envelope::qualifiers(&route));
            envelope::write_version(out, self.envelope.version);
            if let Some(editing) = editing {
                editing.write_extra(out);
            }
        });
        if let Some(addresser) = &mut self.addresser {
            addresser.address_ddl(&route, editing, batch);
        }
        batch.end_message();
        Ok(true)
    }

    fn write_truncation(
        &mut self,
        truncation: &Truncation,
        origin: &Origin<'_>,
        batch: &mut Batch,
    ) -> Result<bool, EncodeError> {
        if !self.envelope.options.truncate {
            return Ok(false);
        }
        if let Some(editing) = self.editing_at(origin)
            && !editing.edit_rowless(DraftKind::Row(TRUNCATE), truncation.table.clone())?
        {
            self.envelope.count_message();
            return Ok(false);
        }
        let route = self.envelope.options.routing.route(&truncation.table);
        let head = envelope::table_head(&route);
        self.envelope.prepare(&head, if route.shard.is_some() { SHARD_TRUNCATE } else { TRUNCATE }, origin);
        let editing = self.editing.as_deref();
        let out = batch.bodies();
        let start = out.len();
        let mut marker = self.envelope.write(out, None);
        if let Some(editing) = editing {
            marker = self.envelope.amend(editing, start + head.len(), marker, out);
        }
        truncation::write_fields(out, truncation, self.envelope.options.naming);
        let data = out.len();
        match editing {
            Some(editing) => write_draft(editing, &self.envelope.options, out),
            None => out.extend_from_slice(b",\"data\":{}}"),
        }
        if let Some(addresser) = &mut self.addresser {
            addresser.address_all_rows(&route, TRUNCATE, &self.envelope.transaction, editing, batch);
        }
        self.end_row(Parts { start, marker, data }, batch);
        Ok(true)
    }

    fn write_cascade(
        &mut self,
        table: &TablePlan,
        plan: &Plan,
        cascade: &Cascade<'_>,
        origin: &Origin<'_>,
        batch: &mut Batch,
    ) -> Result<bool, EncodeError> {
        self.write_cascade_message(table, plan, cascade, origin, batch)
    }

    fn pass_heartbeat(&mut self, heartbeat: u64, origin: &Origin<'_>) -> Result<(), EditError> {
        let Some(editing) = self.editing_at(origin) else { return Ok(()) };
        editing.edit_rowless(DraftKind::Heartbeat(heartbeat), TableName::new("", "")).map(drop)
    }

    /// The transaction's last message, which is still open in `batch`, becomes the commit row.
    #[inline]
    fn commit(&mut self, batch: &mut Batch) {
        let marker = self.envelope.commit_marker();
        batch.close_row(self.encryptor.as_mut().map_or(marker, |encryptor| encryptor.commit(marker)));
    }

    fn write_marker(&mut self, marker: &TransactionMarker<'_>, batch: &mut Batch) {
        let source = self.envelope.options.routing.source.as_deref();
        marker::write_id(batch.bodies(), marker.id, source);
        marker::write_counts(batch.bodies(), marker, self.envelope.version);
        if let Some(addresser) = &mut self.addresser {
            addresser.address_marker(marker.id, source, batch);
        }
        batch.end_message();
    }

    fn plan_bootstrap(&self, kind: BootstrapKind, table: &TablePlan) -> Plan {
        let options = &self.envelope.options;
        // As in Maxwell, the first message has a key of NULLs, and the last has none.
        let key = if kind == BootstrapKind::Complete { &[][..] } else { table.key() };
        let mut plan = Plan::new(table, key, options);
        if kind != BootstrapKind::Insert {
            plan.edited = None;
        }
        if let (Some(address), Some(addressing)) = (&mut plan.address, &options.addressing) {
            address.subjects.fill(addressing.subject(table.name(), bootstrap_type_name(kind)));
        }
        plan
    }

    fn begin_bootstrap(&mut self, kind: BootstrapKind, plan: &mut Plan, origin: &Origin<'_>, comment: Option<&str>) {
        self.begin(TransactionInfo::default());
        if let Some(editing) = &mut self.editing {
            editing.locate(&Origin { file: "", offset: 0, ..*origin }, None);
        }
        let schema_id = (kind == BootstrapKind::Insert).then_some(origin.schema_id);
        self.envelope.prepare_bootstrap(&plan.head, bootstrap_type_name(kind), origin.timestamp, schema_id, comment);
    }

    fn write_bootstrap(&mut self, plan: &Plan, row: &RowChange<'_>, batch: &mut Batch) -> Result<bool, EncodeError> {
        let kind = bootstrap_type_name(BootstrapKind::Insert);
        let Some(parts) = self.write_message(plan, row, kind, Envelope::write_bootstrap, batch)? else {
            return Ok(false);
        };
        self.encrypt(parts, batch);
        batch.end_message();
        Ok(true)
    }
}

impl MaxwellEncoder {
    /// For messages shaped by `options`.
    pub fn new(options: &OutputOptions) -> Self {
        Self {
            envelope: Envelope::new(options),
            reader: RowReader::default(),
            addresser: options.addressing.as_ref().map(|addressing| Addresser::new(addressing, options)),
            logged: Operation::Insert,
            editing: None,
            encryptor: options.encryption.as_ref().map(|encryption| Box::new(Encryptor::new(encryption))),
        }
    }

    /// Writes and addresses a row's message, unless it is suppressed, and does not end it. `write_envelope` returns where
    /// `xoffset` is.
    #[inline(always)]
    fn write_message(
        &mut self,
        plan: &Plan,
        row: &RowChange<'_>,
        kind: &'static str,
        write_envelope: impl FnOnce(&Envelope, &mut Vec<u8>) -> Range<usize>,
        batch: &mut Batch,
    ) -> Result<Option<Parts>, EncodeError> {
        if let Some(columns) = &plan.edited {
            return self.write_edited(plan, columns, row, kind, write_envelope, batch);
        }
        let start = batch.bodies().len();
        let marker = write_envelope(&self.envelope, batch.bodies());
        let data = self.write_values(plan, row, batch).inspect_err(|_| batch.bodies().truncate(start))?;
        Ok(Some(Parts { start, marker, data }))
    }

    /// Writes all that follows the envelope, and the address. Returns where `data` begins.
    #[inline(always)]
    fn write_values(&mut self, plan: &Plan, row: &RowChange<'_>, batch: &mut Batch) -> Result<usize, RowError> {
        let Self { envelope, reader, addresser, .. } = self;
        let out = batch.bodies();
        plan.write_keys(&mut reader.key_values(row, None), out)?;
        let data = out.len();
        out.extend_from_slice(DATA);
        reader.write_data(&plan.shown, row, envelope.options.nulls, out)?;
        reader.write_old(OLD, &plan.shown, row, envelope.options.nulls, out)?;
        out.push(b'}');
        if let (Some(addresser), Some(address)) = (addresser, &plan.address) {
            let values = &mut reader.key_values(row, None);
            addresser.address_row(address, row.operation(), values, &envelope.transaction, None, batch)?;
        }
        Ok(data)
    }

    /// Like [`write_message`](Self::write_message), for a row as its editor leaves it.
    #[inline(never)]
    fn write_edited(
        &mut self,
        plan: &Plan,
        columns: &Arc<DraftColumns>,
        row: &RowChange<'_>,
        kind: &'static str,
        write_envelope: impl FnOnce(&Envelope, &mut Vec<u8>) -> Range<usize>,
        batch: &mut Batch,
    ) -> Result<Option<Parts>, EncodeError> {
        let Self { envelope, reader, addresser, editing, .. } = self;
        let Some(editing) = editing else { return Err(EditError("its editor has not been started".into()).into()) };
        if !editing.edit_row(kind, columns, row, reader)? {
            // It keeps its place, so that another row's `xoffset` does not depend on an editor's state.
            envelope.count_message();
            return Ok(None);
        }
        let out = batch.bodies();
        let start = out.len();
        let marker = write_envelope(envelope, out);
        let marker = envelope.amend(editing, start + plan.head.len(), marker, out);
        let values = &mut reader.key_values(row, Some(editing));
        plan.write_keys(values, out).inspect_err(|_| out.truncate(start))?;
        let data = out.len();
        write_draft(editing, &envelope.options, out);
        if let (Some(addresser), Some(address)) = (addresser, &plan.address) {
            addresser
                .address_row(address, row.operation(), values, &envelope.transaction, Some(editing), batch)
                .inspect_err(|_| batch.bodies().truncate(start))?;
        }
        Ok(Some(Parts { start, marker, data }))
    }

    #[inline(always)]
    fn end_row(&mut self, parts: Parts, batch: &mut Batch) {
        let start = parts.start;
        let marker = self.encrypt(parts, batch);
        self.envelope.count_message();
        batch.end_row(start, marker);
    }

    /// Encrypts the message, if that is wanted. Returns what has to be replaced to make it the commit row.
    #[inline(always)]
    fn encrypt(&mut self, parts: Parts, batch: &mut Batch) -> Range<usize> {
        match &mut self.encryptor {
            None => parts.marker,
            Some(encryptor) => encryptor.encrypt_message(batch.bodies(), parts),
        }
    }

    /// The editor, if there is one, made ready for messages from `origin`.
    #[inline]
    fn editing_at(&mut self, origin: &Origin<'_>) -> Option<&mut Editing> {
        let editing = self.editing.as_deref_mut()?;
        editing.locate(origin, Some(self.envelope.transaction));
        Some(editing)
    }
}

/// Writes `data` and `old` as the editor has left them, and the message's closing brace.
fn write_draft(editing: &Editing, options: &OutputOptions, out: &mut Vec<u8>) {
    let write_label = |out: &mut Vec<u8>, name: &str| options.naming.write_label(out, name);
    out.extend_from_slice(DATA);
    let start = out.len();
    editing.write_data(options.nulls, write_label, out);
    enclose(out, start, *b"{}");
    let field = out.len();
    out.extend_from_slice(OLD);
    if editing.write_old(options.nulls, write_label, out) {
        enclose(out, field + OLD.len(), *b"{}");
    } else {
        out.truncate(field);
    }
    out.push(b'}');
}

#[inline]
fn type_name(operation: Operation) -> &'static str {
    match operation {
        Operation::Insert => "insert",
        Operation::Update => "update",
        Operation::Delete => "delete",
    }
}

fn bootstrap_type_name(kind: BootstrapKind) -> &'static str {
    match kind {
        BootstrapKind::Start => "bootstrap-start",
        BootstrapKind::Insert => "bootstrap-insert",
        BootstrapKind::Complete => "bootstrap-complete",
    }
}

/// An array of strings.
fn write_names<'a>(out: &mut Vec<u8>, names: impl Iterator<Item = &'a str>) {
    let start = out.len();
    for name in names {
        out.push(b',');
        write_string(out, name);
    }
    enclose(out, start, *b"[]");
}
