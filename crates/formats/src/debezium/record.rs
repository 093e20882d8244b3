//! The columns of a key or a row, and the loop that writes them.
//!
//! What must hold: a value fits the schema that its message declares, and no consumer reads it as another. A JSON message
//! carries its own schema or none, so a field that cannot hold a value is given a wider type, or made optional, in that one
//! message. It also loses its default where it is null, since Connect's converter would read the default. Avro's schema is
//! the same for all rows, so there such a value is a stop.

use std::cell::{Cell, OnceCell};

use rowtide_binlog::ColumnType;
use rowtide_change::typed::Value;
use rowtide_change::{
    ColumnReader, ColumnRule, EncodeError, Exposure, Mask, NameList, RowImage, TablePlan, ValueReader, ValueUse,
};
use rowtide_schema::{Column, Table};
use tracing::warn;

use super::conversion::{Conversion, Misfit, Unit};
use super::options::{Converter, Options, ZeroDates};
use super::schema::{Field, Schema};
use super::types::{EPOCH, Exposed, FieldType, default_value, epoch_for, literal};
use super::wire::Wire;

/// Some columns of a table, as the fields of a struct.
#[derive(Debug)]
pub(super) struct Record {
    /// The table's name, for errors.
    table: String,
    fields: Box<[ColumnField]>,
    /// One for each field, unless the record is only for its schema.
    readers: Box<[ColumnReader]>,
}

#[derive(Debug)]
struct ColumnField {
    name: String,
    of: FieldType,
    /// The most bytes of a binary value.
    max_bytes: usize,
    /// A mask that takes the place of NULL too.
    asterisks: Option<Box<str>>,
    /// What stands for a text or a blob that the binlog leaves out.
    placeholder: Option<Box<str>>,
    /// The column, if its default or else 1970 takes the place of a zero date.
    fallback: Option<Box<Column>>,
    has_warned: Cell<bool>,
    /// Its text in a schema under each [`Fit`] but the first.
    respelled: [OnceCell<Box<[u8]>>; 2],
}

/// The form that a field has in one message.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Fit {
    Declared,
    /// Optional, and without a default.
    Nullable,
    /// That, and of its wider type.
    Wider,
}

/// What to do about a column that the binlog leaves out.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Missing {
    /// Stop, since a consumer would take anything for its value.
    Stop,
    /// Write null, or the emptiest value of its type.
    Fill,
    /// Leave its field out.
    Omit,
}

/// A table's definition with what the rules say of it.
#[derive(Clone, Copy)]
pub(super) struct Columns<'a> {
    pub(super) table: &'a Table,
    pub(super) rules: &'a [ColumnRule],
    /// It is empty if no rows are at hand.
    pub(super) stored: &'a [ColumnType],
}

impl<'a> Columns<'a> {
    pub(super) fn of(plan: &'a TablePlan) -> Self {
        Self { table: plan.table(), rules: plan.rules(), stored: plan.types() }
    }
}

impl Record {
    /// Those of the columns at `indexes` that `usage` may have. Without a `plan` it has a schema, and can write no row.
    pub(super) fn new(
        options: &Options,
        columns: Columns<'_>,
        indexes: impl Iterator<Item = usize> + Clone,
        usage: ValueUse,
        plan: Option<&TablePlan>,
    ) -> Self {
        let Columns { table, rules, stored } = columns;
        let exposed = |index: usize| Exposed {
            table: &table.name,
            column: &table.columns[index],
            stored: stored.get(index).copied(),
            exposure: rules[index].exposure(usage),
            is_in_primary_key: table.primary_key.contains(&index),
        };
        let shown = indexes.clone().map(exposed).filter(|it| it.exposure != Exposure::Omitted);
        let label = |name: &str| Wire::Json.label(&options.field_names.of_field(name));
        Self {
            table: table.name.to_string(),
            fields: shown.map(|exposed| ColumnField::new(options, exposed, usage)).collect(),
            readers: plan.map(|plan| plan.readers(indexes, usage, label)).unwrap_or_default(),
        }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.fields.is_empty()
    }

    pub(super) fn readers(&self) -> &[ColumnReader] {
        &self.readers
    }

    pub(super) fn fields(&self) -> impl Iterator<Item = Field> {
        let field = |(index, field): (usize, &ColumnField)| Field {
            name: field.name.clone(),
            schema: field.of.schema.clone(),
            column: Some(index),
        };
        self.fields.iter().enumerate().map(field)
    }

    /// The text that field `index` has in a schema under `fit`, unless that is the declared one.
    pub(super) fn respelled(&self, index: usize, fit: Fit) -> Option<&[u8]> {
        let field = &self.fields[index];
        let spell = || {
            let wider = field.of.wider.as_ref().filter(|_| fit == Fit::Wider).map(|wider| &wider.schema);
            let schema = Schema { default: None, ..wider.unwrap_or(&field.of.schema).clone().optional() };
            let mut text = Vec::new();
            schema.write(Some(&field.name), &mut text, &mut Vec::new());
            text.into()
        };
        Some(field.respelled.get((fit as usize).checked_sub(1)?)?.get_or_init(spell))
    }

    #[cold]
    fn unfit(&self, index: usize, problem: &str) -> EncodeError {
        EncodeError::Unfit(format!("column {:?} of {:?} {problem}", self.readers[index].name(), self.table))
    }
}

impl ColumnField {
    fn new(options: &Options, exposed: Exposed<'_>, usage: ValueUse) -> Self {
        let Exposed { table, column, exposure, .. } = exposed;
        let mut of = options.field_type(exposed);
        let is_binary = matches!(of.conversion, Conversion::Binary(_));
        let is_body = usage == ValueUse::Body;
        let is_cut = |(list, _): &&(NameList, _)| list.matches(&format!("{table}.{}", column.name), true);
        let max_bytes =
            options.truncations.iter().filter(|_| is_binary && is_body).filter(is_cut).map(|(_, it)| *it).min();
        of.schema.parameters.extend(max_bytes.map(|length| ("truncateLength", length.to_string())));
        let falls_back = options.modes.zero_dates == ZeroDates::Fallback && !of.schema.is_optional;
        let has_placeholder = is_body && (is_binary || of.conversion == Conversion::Text);
        Self {
            name: options.field_names.of_field(&column.name),
            max_bytes: max_bytes.unwrap_or(usize::MAX),
            asterisks: match exposure {
                Exposure::Masked(Mask::Text(text)) if text.bytes().all(|byte| byte == b'*') => Some((**text).into()),
                _ => None,
            },
            placeholder: options.placeholder.as_deref().filter(|_| has_placeholder).map(Box::from),
            fallback: falls_back.then(|| Box::new(column.clone())),
            has_warned: Cell::new(false),
            respelled: Default::default(),
            of,
        }
    }
}

/// The working space for writing records, which is reused from one row to the next.
#[derive(Debug, Default)]
pub(super) struct RecordWriter {
    values: ValueReader,
    text: String,
    pub(super) fits: Fits,
}

/// The fields of the message at hand that do not have their declared forms.
#[derive(Debug, Default)]
pub(super) struct Fits {
    /// One for each field, or none if all are as declared.
    pub(super) of_fields: Vec<Fit>,
    /// Whether one has changed since the message's schema was written.
    pub(super) has_changed: bool,
}

impl Fits {
    #[inline]
    pub(super) fn reset(&mut self) {
        self.of_fields.clear();
        self.has_changed = false;
    }

    fn raise(&mut self, record: &Record, index: usize, fit: Fit) {
        self.of_fields.resize(record.fields.len(), Fit::Declared);
        self.has_changed |= self.of_fields[index] < fit;
        self.of_fields[index] = self.of_fields[index].max(fit);
    }
}

impl RecordWriter {
    /// Appends each field behind its label, and says whether the image had them all. An error may leave a part behind.
    #[inline]
    pub(super) fn write_fields(
        &mut self,
        record: &Record,
        image: &RowImage<'_>,
        converter: Converter,
        missing: Missing,
        out: &mut Vec<u8>,
    ) -> Result<bool, EncodeError> {
        let wire = converter.wire().of_fields();
        let mut is_whole = true;
        for (index, reader) in record.readers.iter().enumerate() {
            let label = out.len();
            if wire != Wire::Avro {
                reader.write_label(out);
            }
            if !self.write_value(record, index, image, converter, wire, missing, out)? {
                is_whole = false;
                if missing == Missing::Omit {
                    out.truncate(label);
                }
            }
        }
        Ok(is_whole)
    }

    /// Appends the value of field `index`, and says whether the image had it.
    #[inline(always)]
    #[expect(clippy::too_many_arguments, reason = "it is the body of the loop above, and an outbox calls it alone")]
    pub(super) fn write_value(
        &mut self,
        record: &Record,
        index: usize,
        image: &RowImage<'_>,
        converter: Converter,
        wire: Wire,
        missing: Missing,
        out: &mut Vec<u8>,
    ) -> Result<bool, EncodeError> {
        let Self { values, text, fits } = self;
        let field = &record.fields[index];
        let FieldType { schema, conversion, .. } = &field.of;
        let start = out.len();
        let value = values.read(&record.readers[index], image)?;
        let mut misfit = None;
        match value {
            Some(Value::Null) if schema.is_optional && schema.default.is_none() && field.asterisks.is_none() => {
                wire.null(schema, out);
                return Ok(true);
            }
            Some(Value::Null | Value::Bytes(_)) | None => {}
            Some(_) if fits.of_fields.get(index) == Some(&Fit::Wider) => {}
            Some(value) => {
                wire.begin_value(schema, out);
                misfit = conversion.write(value, wire, schema, text, out).err();
                if misfit.is_none() {
                    return Ok(true);
                }
                out.truncate(start);
            }
        }
        Unusual { record, index, converter, wire, text, fits, out }.write(value, misfit, missing)
    }
}

/// One field of one image, whose value takes more than its conversion.
struct Unusual<'a> {
    record: &'a Record,
    index: usize,
    converter: Converter,
    wire: Wire,
    text: &'a mut String,
    fits: &'a mut Fits,
    out: &'a mut Vec<u8>,
}

impl Unusual<'_> {
    #[inline(never)]
    fn write(
        mut self,
        value: Option<Value<'_>>,
        misfit: Option<Misfit>,
        missing: Missing,
    ) -> Result<bool, EncodeError> {
        let field = &self.record.fields[self.index];
        let value = match (value, &field.placeholder) {
            (Some(Value::Null), _) => field.asterisks.as_deref().map_or(Value::Null, Value::Text),
            (Some(Value::Bytes(bytes)), _) => Value::Bytes(&bytes[..bytes.len().min(field.max_bytes)]),
            (Some(value), _) => value,
            (None, Some(text)) if field.of.conversion == Conversion::Text => Value::Text(text),
            (None, Some(text)) => Value::Bytes(text.as_bytes()),
            (None, None) => return self.write_missing(missing).map(|()| false),
        };
        let is_wider = self.has_schema() && self.fits.of_fields.get(self.index) == Some(&Fit::Wider);
        let misfit = match value {
            Value::Null => {
                return self.write_null("is NULL, though it is declared NOT NULL. Start once with --recapture_schema");
            }
            _ if is_wider => Some(Misfit::Range),
            _ => misfit.or_else(|| self.convert(field.of.conversion, value).err()),
        };
        match misfit {
            None => Ok(true),
            Some(Misfit::Range) => self.write_wider(value),
            Some(Misfit::NoSuchDate) => self.write_zero_date(),
        }
    }

    fn has_schema(&self) -> bool {
        matches!(self.converter, Converter::Json { has_schemas: true, .. })
    }

    /// A failure leaves nothing behind.
    fn convert(&mut self, conversion: Conversion, value: Value<'_>) -> Result<(), Misfit> {
        let schema = &self.record.fields[self.index].of.schema;
        let start = self.out.len();
        self.wire.begin_value(schema, self.out);
        conversion.write(value, self.wire, schema, self.text, self.out).inspect_err(|_| self.out.truncate(start))
    }

    fn write_missing(&mut self, missing: Missing) -> Result<(), EncodeError> {
        let FieldType { schema, conversion, .. } = &self.record.fields[self.index].of;
        if missing == Missing::Stop {
            let problem = "is not in the binlog, and Debezium's messages have whole rows. Set binlog_row_image=FULL on the \
                 server. For rows that are logged already: under NOBLOB set `debezium.unavailable.value.placeholder`; or else \
                 go past them with `rowtide position skip`, and then run `rowtide verify --repair`";
            return Err(self.record.unfit(self.index, problem));
        }
        // Some types have no value that is empty, and their consumers would fail on one.
        let emptiest = match conversion {
            Conversion::Decimal(_) => Some(Value::UInt(0)),
            Conversion::Iso(_) => epoch_for(schema),
            _ => None,
        };
        if emptiest.filter(|_| !schema.is_optional).is_none_or(|value| self.convert(*conversion, value).is_err()) {
            self.wire.placeholder(schema, self.out);
        }
        Ok(())
    }

    /// `problem` is what to say if the field cannot be null.
    fn write_null(&mut self, problem: &str) -> Result<bool, EncodeError> {
        let schema = &self.record.fields[self.index].of.schema;
        match self.converter {
            Converter::Avro { .. } if !schema.is_optional => return Err(self.record.unfit(self.index, problem)),
            Converter::Json { has_schemas: true, keeps_defaults, .. }
                if !schema.is_optional || schema.default.is_some() && !keeps_defaults =>
            {
                self.fits.raise(self.record, self.index, Fit::Nullable);
            }
            _ => {}
        }
        self.wire.null(schema, self.out);
        Ok(true)
    }

    fn write_zero_date(&mut self) -> Result<bool, EncodeError> {
        let field = &self.record.fields[self.index];
        if let Some(column) = &field.fallback {
            let mut values = [default_value(column), literal(&column.data_type, EPOCH)].into_iter().flatten();
            if values.any(|value| self.convert(field.of.conversion, value).is_ok()) {
                return Ok(true);
            }
        }
        self.write_null(
            "holds a zero date, or another that no calendar has, and its Avro field cannot be null. Set \
             `output_null_zerodates` to make the fields of dates optional, or `debezium.zero.date.fallback` for Debezium's values",
        )?;
        if !field.has_warned.replace(true) {
            let Record { table, readers, .. } = self.record;
            let column = readers[self.index].name();
            warn!(
                "column {column:?} of {table:?} holds a zero date, or another that no calendar has. Those are sent as null"
            );
        }
        Ok(true)
    }

    fn write_wider(&mut self, value: Value<'_>) -> Result<bool, EncodeError> {
        let FieldType { conversion, wider, .. } = &self.record.fields[self.index].of;
        let Some(wider) = wider else {
            let problem = "holds a value that is not of its declared type. Start once with --recapture_schema";
            return Err(self.record.unfit(self.index, problem));
        };
        if self.converter.is_avro() {
            let problem = format!("holds a value that its Avro type cannot. Set `{}`, whose type can", wider.mode);
            return Err(self.record.unfit(self.index, &problem));
        }
        if self.has_schema() {
            self.fits.raise(self.record, self.index, Fit::Wider);
        }
        // Without a schema nothing could say that the unit has changed, and JSON's numbers have no limit.
        let (conversion, zeros) = match conversion {
            Conversion::TimeOfDay if !self.has_schema() => (Conversion::Ticks(Unit::Milli), ""),
            Conversion::Ticks(Unit::Nano) if !self.has_schema() => (wider.conversion, "000"),
            _ => (wider.conversion, ""),
        };
        if self.convert(conversion, value).is_err() {
            return self.write_zero_date();
        }
        self.out.extend_from_slice(zeros.as_bytes());
        Ok(true)
    }
}
