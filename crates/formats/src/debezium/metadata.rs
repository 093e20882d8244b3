//! What a message says beside its row: `source`, the transaction, the operation and the time.
//!
//! Each is spelled as rarely as it changes: once for a table map, once for an event, or for each row.

use rowtide_change::Version;
use rowtide_schema::TableName;

use super::options::Options;
use super::schema::{DefaultText, Field, Schema, Type};
use super::types::ENUM;
use super::wire::{Datum, Wire};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Meta {
    Version,
    Connector,
    Name,
    /// The time of the change, in units of so many nanoseconds.
    Logged(i64),
    Snapshot,
    Database,
    Sequence,
    Table,
    ServerId,
    Gtid,
    File,
    Position,
    Row,
    Thread,
    Query,
    /// The struct of the next three.
    Transaction,
    TransactionId,
    TotalOrder,
    TableOrder,
    Operation,
    /// The present time, in such units.
    Now(i64),
    Deleted,
}

const MILLI: i64 = 1_000_000;
const MICRO: i64 = 1_000;

const SOURCE: [(&str, Meta); 17] = [
    ("version", Meta::Version),
    ("connector", Meta::Connector),
    ("name", Meta::Name),
    ("ts_ms", Meta::Logged(MILLI)),
    ("snapshot", Meta::Snapshot),
    ("db", Meta::Database),
    ("sequence", Meta::Sequence),
    ("ts_us", Meta::Logged(MICRO)),
    ("ts_ns", Meta::Logged(1)),
    ("table", Meta::Table),
    ("server_id", Meta::ServerId),
    ("gtid", Meta::Gtid),
    ("file", Meta::File),
    ("pos", Meta::Position),
    ("row", Meta::Row),
    ("thread", Meta::Thread),
    ("query", Meta::Query),
];
const TRANSACTION: [(&str, Meta); 3] =
    [("id", Meta::TransactionId), ("total_order", Meta::TotalOrder), ("data_collection_order", Meta::TableOrder)];
/// The fields that follow `source`.
const ENVELOPE: [(&str, Meta); 5] = [
    ("transaction", Meta::Transaction),
    ("op", Meta::Operation),
    ("ts_ms", Meta::Now(MILLI)),
    ("ts_us", Meta::Now(MICRO)),
    ("ts_ns", Meta::Now(1)),
];

/// What the rows of one event share. Text that is empty stands for null.
#[derive(Debug, Default)]
pub(super) struct EventFacts {
    pub(super) logged_nanos: i64,
    pub(super) now_nanos: i64,
    pub(super) is_load: bool,
    pub(super) server_id: u32,
    pub(super) gtid: String,
    pub(super) file: String,
    pub(super) position: u64,
    pub(super) thread: Option<u32>,
    pub(super) query: String,
    /// It is set only if transactions are numbered.
    pub(super) transaction_id: String,
}

/// What differs from one message to the next.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct RowFacts {
    pub(super) operation: &'static str,
    pub(super) index: usize,
    pub(super) version: Option<Version>,
    /// Its place in its transaction, and among that table's changes there.
    pub(super) orders: Option<(i64, i64)>,
}

/// All that the values come from.
#[derive(Clone, Copy)]
pub(super) struct Facts<'a> {
    pub(super) options: &'a Options,
    pub(super) database: &'a str,
    pub(super) table: Option<&'a str>,
    pub(super) event: &'a EventFacts,
    pub(super) row: RowFacts,
}

impl Meta {
    /// The field that `path` names in an envelope. One without a dot is looked for at each level.
    pub(super) fn at(path: &str) -> Option<Self> {
        let (lists, name): (&[&[_]], _) = match path.split_once('.') {
            Some(("source", name)) => (&[&SOURCE], name),
            Some(("transaction", name)) => (&[&TRANSACTION], name),
            Some(_) => return None,
            None => (&[&ENVELOPE[1..], &TRANSACTION, &SOURCE], path),
        };
        lists.iter().copied().flatten().find(|(known, _)| *known == name).map(|(_, meta)| *meta)
    }

    pub(super) fn schema(self) -> Schema {
        match self {
            Self::Version
            | Self::Connector
            | Self::Name
            | Self::Database
            | Self::File
            | Self::TransactionId
            | Self::Operation => Type::String.required(),
            Self::Sequence | Self::Table | Self::Gtid | Self::Query | Self::Deleted => Type::String.optional(),
            Self::Logged(MILLI) | Self::ServerId | Self::Position | Self::TotalOrder | Self::TableOrder => {
                Type::Int64.required()
            }
            Self::Logged(_) | Self::Thread | Self::Now(_) => Type::Int64.optional(),
            Self::Row => Type::Int32.required(),
            Self::Snapshot => {
                let allowed = "true,first,first_in_data_collection,last_in_data_collection,last,false,incremental";
                let default = Some(DefaultText { connect: b"\"false\"".into(), avro: b"\"false\"".into() });
                Schema { default, ..Type::String.optional().logical(ENUM).with("allowed", allowed) }
            }
            Self::Transaction => {
                Type::of_fields(TRANSACTION.map(|(name, meta)| (name, meta.schema()))).optional().logical("event.block")
            }
        }
    }

    /// Calls `visit` with its value.
    #[inline]
    pub(super) fn with_value<T>(self, facts: &Facts<'_>, visit: impl FnOnce(Datum<'_>) -> T) -> T {
        fn unless_empty(text: &str) -> Datum<'_> {
            Some(text).filter(|text| !text.is_empty()).into()
        }
        let Facts { options, database, table, event, row } = *facts;
        let digits;
        let block;
        visit(match self {
            Self::Version => Datum::Text(&options.release.name),
            Self::Connector => Datum::Text(options.connector()),
            Self::Name => Datum::Text(&options.prefix),
            Self::Logged(unit) => Datum::Int(in_units(event.logged_nanos, unit)),
            Self::Snapshot => Datum::Text(if event.is_load { "incremental" } else { "false" }),
            Self::Database => Datum::Text(database),
            Self::Sequence => {
                digits = row.version.map(Version::digits);
                digits.as_ref().and_then(|digits| str::from_utf8(digits).ok()).into()
            }
            Self::Table => table.into(),
            Self::ServerId => Datum::Int(event.server_id.into()),
            Self::Gtid => unless_empty(&event.gtid),
            Self::File => Datum::Text(&event.file),
            Self::Position => Datum::Int(event.position.cast_signed()),
            Self::Row => Datum::Int(row.index as i64),
            Self::Thread => event.thread.map(i64::from).into(),
            Self::Query => unless_empty(&event.query),
            Self::Transaction => {
                block = row.orders.map(|(total, own)| [Datum::Text(&event.transaction_id), total.into(), own.into()]);
                block.as_ref().map_or(Datum::Null, |block| Datum::List(block))
            }
            Self::TransactionId => row.orders.map(|_| &*event.transaction_id).into(),
            Self::TotalOrder => row.orders.map(|(total, _)| total).into(),
            Self::TableOrder => row.orders.map(|(_, own)| own).into(),
            Self::Operation => Datum::Text(row.operation),
            Self::Now(unit) => Datum::Int(in_units(event.now_nanos, unit)),
            Self::Deleted => Datum::Text(if row.operation == "d" { "true" } else { "false" }),
        })
    }

    #[inline(never)]
    fn write(self, schema: &Schema, facts: &Facts<'_>, wire: Wire, out: &mut Vec<u8>) {
        self.with_value(facts, |value| wire.write(schema, value, out));
    }
}

/// Divides by constants, which is several times as fast.
#[inline]
fn in_units(nanos: i64, unit: i64) -> i64 {
    match unit {
        MILLI => nanos / MILLI,
        MICRO => nanos / MICRO,
        _ => nanos,
    }
}

impl Options {
    pub(super) fn connector(&self) -> &'static str {
        if self.is_mariadb { "mariadb" } else { "mysql" }
    }

    /// Whether the times are given in microseconds and nanoseconds too.
    pub(super) fn has_fine_times(&self) -> bool {
        self.release.series > (2, 5)
    }

    fn of_release(&self, fields: &'static [(&'static str, Meta)]) -> impl Iterator<Item = (&'static str, Meta)> {
        let is_fine = |meta| matches!(meta, Meta::Logged(MICRO | 1) | Meta::Now(MICRO | 1));
        fields.iter().copied().filter(move |(_, meta)| self.has_fine_times() || !is_fine(*meta))
    }

    pub(super) fn source_schema(&self) -> Schema {
        let fields = self.of_release(&SOURCE).map(|(name, meta)| (name, meta.schema()));
        Type::of_fields(fields).required().logical(format!("io.debezium.connector.{}.Source", self.connector()))
    }
}

/// The fields of a message that stand behind its rows.
#[derive(Debug, Default)]
pub(super) struct Trailer {
    pub(super) fields: Vec<Field>,
    /// Each value that may change, behind the text before it.
    slots: Vec<Slot>,
    end: Vec<u8>,
}

#[derive(Debug)]
struct Slot {
    before: Vec<u8>,
    meta: Meta,
    schema: Schema,
    is_of_row: bool,
}

/// A [`Trailer`] with the values of one event.
#[derive(Debug, Default)]
pub(super) struct EventTrailer {
    text: Vec<u8>,
    /// Where a row's own values go, each with the index of its slot.
    gaps: Vec<(usize, usize)>,
}

/// Makes the [`Trailer`] of one table's messages.
pub(super) struct TrailerBuilder<'a> {
    facts: Facts<'a>,
    wire: Wire,
    has_versions: bool,
    trailer: Trailer,
}

impl<'a> TrailerBuilder<'a> {
    pub(super) fn new(options: &'a Options, name: &'a TableName, event: &'a EventFacts, has_versions: bool) -> Self {
        let facts = Facts::new(options, name, event, RowFacts::default());
        Self { facts, wire: options.value.wire().of_fields(), has_versions, trailer: Trailer::default() }
    }

    fn source(mut self) -> Self {
        let options = self.facts.options;
        self.trailer.fields.push(Field::new("source", options.source_schema()));
        self.trailer.end.extend(self.wire.label("source"));
        let is_json = self.wire != Wire::Avro;
        for (index, (name, meta)) in options.of_release(&SOURCE).enumerate() {
            let mut label = self.wire.label(name);
            if index == 0 && is_json {
                label[0] = b'{';
            }
            self.add(&label, meta, meta.schema());
        }
        self.trailer.end.extend(is_json.then_some(b'}'));
        self
    }

    /// Adds all that follows the rows of an envelope.
    pub(super) fn envelope(self) -> Self {
        let fields = self.facts.options.of_release(&ENVELOPE);
        fields.fold(self.source(), |builder, (name, meta)| builder.field(name, meta, meta.schema()))
    }

    pub(super) fn field(mut self, name: &str, meta: Meta, schema: Schema) -> Self {
        self.trailer.fields.push(Field::new(name, schema.clone()));
        self.add(&self.wire.label(name), meta, schema);
        self
    }

    pub(super) fn build(self) -> Trailer {
        self.trailer
    }

    fn add(&mut self, label: &[u8], meta: Meta, schema: Schema) {
        let Trailer { slots, end, .. } = &mut self.trailer;
        end.extend_from_slice(label);
        let is_numbered = self.facts.options.transactions;
        let is_of_row = match meta {
            Meta::Row | Meta::Operation | Meta::Deleted => true,
            Meta::Sequence if self.has_versions => true,
            Meta::Transaction | Meta::TransactionId | Meta::TotalOrder | Meta::TableOrder if is_numbered => true,
            Meta::Logged(_) | Meta::Now(_) | Meta::Snapshot | Meta::ServerId | Meta::Gtid => false,
            Meta::File | Meta::Position | Meta::Thread | Meta::Query => false,
            _ => return meta.write(&schema, &self.facts, self.wire, end),
        };
        slots.push(Slot { before: std::mem::take(end), meta, schema, is_of_row });
    }
}

impl Trailer {
    /// Fills `spelled` with all that the rows of an event share.
    pub(super) fn spell(&self, facts: &Facts<'_>, spelled: &mut EventTrailer) {
        let EventTrailer { text, gaps } = spelled;
        let wire = facts.options.value.wire().of_fields();
        text.clear();
        gaps.clear();
        for (index, Slot { before, meta, schema, is_of_row }) in self.slots.iter().enumerate() {
            text.extend_from_slice(before);
            if *is_of_row { gaps.push((text.len(), index)) } else { meta.write(schema, facts, wire, text) }
        }
        text.extend_from_slice(&self.end);
    }

    /// Appends it for one row of the event that has been `spelled`.
    #[inline]
    pub(super) fn write(&self, spelled: &EventTrailer, facts: &Facts<'_>, out: &mut Vec<u8>) {
        let wire = facts.options.value.wire().of_fields();
        let mut copied = 0;
        for &(gap, index) in &spelled.gaps {
            out.extend_from_slice(&spelled.text[copied..gap]);
            let Slot { meta, schema, .. } = &self.slots[index];
            meta.write(schema, facts, wire, out);
            copied = gap;
        }
        out.extend_from_slice(&spelled.text[copied..]);
    }
}

impl<'a> Facts<'a> {
    #[inline]
    pub(super) fn new(options: &'a Options, name: &'a TableName, event: &'a EventFacts, row: RowFacts) -> Self {
        Self { options, database: &name.database, table: Some(&name.table), event, row }
    }

    /// The value of `source`, for a message that is too rare to have a [`Trailer`].
    pub(super) fn source(&self) -> Vec<u8> {
        let mut spelled = Vec::new();
        let wire = self.options.value.wire().of_fields();
        for (name, meta) in self.options.of_release(&SOURCE) {
            spelled.extend(wire.label(name));
            meta.write(&meta.schema(), self, wire, &mut spelled);
        }
        wire.close(&mut spelled, 0);
        spelled
    }

    pub(super) fn now_millis(&self) -> Datum<'static> {
        Datum::Int(self.event.now_nanos / MILLI)
    }
}
