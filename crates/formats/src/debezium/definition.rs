//! Schema changes: a statement's text, with the table's new definition as Debezium's parser describes it.

use rowtide_change::{Addressing, Batch, ColumnRule, EncodeError, Subject};
use rowtide_charset::Charset;
use rowtide_schema::{Change, Column, DataType, DefaultValue, IntSize, Table, TableName};

use super::metadata::Facts;
use super::notice::Notices;
use super::options::Options;
use super::rows::MessageWriter;
use super::schema::Type;
use super::types::EPOCH;
use super::wire::Datum;

/// A column's type in the terms of JDBC.
pub(super) struct SqlType {
    pub(super) name: String,
    /// As in `java.sql.Types`.
    code: i64,
    pub(super) length: Option<i64>,
    pub(super) scale: Option<i64>,
}

impl SqlType {
    pub(super) fn of(column: &Column) -> Self {
        let is_binary = column.data_type.charset() == Some(Charset::BINARY);
        let synonym = column.synonym();
        let precision = column.precision.map(i64::from);
        let digits = |fraction: u8| Some(i64::from(fraction)).filter(|digits| *digits > 0);
        let characters = column.length.map(i64::from);
        let (code, length) = match &column.data_type {
            _ if synonym.is_some_and(|synonym| synonym.starts_with("BOOL")) => (16, None),
            DataType::Int { size, .. } => {
                let code = match size {
                    IntSize::Tiny => -6,
                    IntSize::Small => 5,
                    IntSize::Medium | IntSize::Normal => 4,
                    IntSize::Big => -5,
                };
                (code, column.display_width.map(i64::from))
            }
            DataType::Float => (6, precision),
            DataType::Double => (8, precision),
            DataType::Decimal => (if synonym.is_some() { 2 } else { 3 }, precision),
            DataType::Bit => (-7, precision),
            DataType::Year => (4, None),
            DataType::Date => (91, None),
            DataType::Time { fraction } => (92, digits(*fraction)),
            DataType::DateTime { fraction } => (93, digits(*fraction)),
            DataType::Timestamp { fraction } => (2014, digits(*fraction)),
            DataType::Char { .. } => (if is_binary { -2 } else { 1 }, characters),
            DataType::VarChar { .. } => (if is_binary { -3 } else { 12 }, characters),
            DataType::Text { .. } => (if is_binary { 2004 } else { 12 }, None),
            DataType::Enum { .. } => (1, Some(1)),
            DataType::Set { labels, .. } => (1, Some((2 * labels.len() as i64 - 1).max(0))),
            DataType::Vector => (1111, precision),
            DataType::Json | DataType::JsonText { .. } | DataType::Geometry(_) => (1111, None),
            DataType::Uuid | DataType::Inet4 | DataType::Inet6 => (1111, None),
        };
        let is_unsigned = column.unsigned || matches!(column.data_type, DataType::Int { unsigned: true, .. });
        let mut name = synonym.map_or_else(|| column.data_type.name().to_uppercase(), str::to_owned);
        name.extend(is_unsigned.then_some(" UNSIGNED"));
        name.extend(column.zerofill.then_some(" ZEROFILL"));
        Self { name, code, length, scale: column.scale.map(i64::from) }
    }
}

pub(super) fn notices(options: &Options, addressing: Option<&Addressing>) -> Notices {
    let (text, number, truth) = (Type::String.optional(), Type::Int32.optional(), Type::Boolean.optional());
    let texts = Type::array(Type::String.required()).optional();
    let column = Type::of_fields([
        ("name", Type::String.required()),
        ("jdbcType", Type::Int32.required()),
        ("nativeType", number.clone()),
        ("typeName", Type::String.required()),
        ("typeExpression", text.clone()),
        ("charsetName", text.clone()),
        ("length", number.clone()),
        ("scale", number),
        ("position", Type::Int32.required()),
        ("optional", truth.clone()),
        ("autoIncremented", truth.clone()),
        ("generated", truth),
        ("comment", text.clone()),
        ("defaultValueExpression", text.clone()),
        ("enumValues", texts.clone()),
    ]);
    let table = Type::of_fields([
        ("defaultCharsetName", text.clone()),
        ("primaryKeyColumnNames", texts),
        ("columns", Type::array(column.required().logical("io.debezium.connector.schema.Column")).required()),
        ("comment", text.clone()),
    ]);
    let change = Type::of_fields([
        ("type", Type::String.required()),
        ("id", Type::String.required()),
        ("table", table.optional().logical("io.debezium.connector.schema.Table")),
    ]);
    let value = Type::of_fields([
        ("source", options.source_schema()),
        ("ts_ms", Type::Int64.required()),
        ("databaseName", text.clone()),
        ("schemaName", text.clone()),
        ("ddl", text),
        ("tableChanges", Type::array(change.required().logical("io.debezium.connector.schema.Change")).required()),
    ]);
    let key = Type::of_fields([("databaseName", Type::String.required())]);
    let name = |ending| format!("io.debezium.connector.{}.SchemaChange{ending}", options.connector());
    let schemas = [key.required().logical(name("Key")), value.required().logical(name("Value"))];
    Notices::new(options, addressing, (Subject::DDL, &options.topics.schema_changes), schemas)
}

/// What a message says of one table.
pub(super) enum TableChange<'a> {
    /// The statement is about a database or an index.
    None,
    Drop(&'a TableName),
    /// The kind of change, the new definition, its key, and its columns' rules.
    Define(&'static str, &'a Table, Vec<usize>, Box<[ColumnRule]>),
}

/// The text of the statement `sql` for one of its changes. Each table that is dropped gets a statement of its own.
pub(super) fn statement_for(change: &Change, sql: &str) -> String {
    let Change::TableDrop(TableName { database, table }) = change else { return sql.to_owned() };
    let condition = if sql.starts_with("DROP TABLE IF EXISTS") { "IF EXISTS " } else { "" };
    format!("DROP TABLE {condition}`{}`.`{}`", database.replace('`', "``"), table.replace('`', "``"))
}

pub(super) fn write(
    notices: &Notices,
    sql: &str,
    change: &TableChange<'_>,
    facts: &Facts<'_>,
    writer: &mut MessageWriter,
    batch: &mut Batch,
) -> Result<(), EncodeError> {
    let source = facts.source();
    let mut send = |change: Option<(&str, &TableName, Datum<'_>)>| {
        let id = change.map(|(_, name, _)| format!("\"{}\".\"{}\"", name.database, name.table)).unwrap_or_default();
        let fields = change.map(|(kind, _, table)| [kind.into(), Datum::Text(&id), table]);
        let changes = fields.as_ref().map(|fields| Datum::List(fields));
        let database = Datum::Text(facts.database);
        let value = [
            Datum::Spelled(&source),
            facts.now_millis(),
            database,
            Datum::Null,
            sql.into(),
            Datum::List(changes.as_slice()),
        ];
        notices.write(&[database], &value, writer, batch)
    };
    match change {
        TableChange::None => send(None),
        TableChange::Drop(name) => send(Some(("DROP", name, Datum::Null))),
        TableChange::Define(kind, table, key, rules) => {
            let texts =
                Vec::from_iter(table.columns.iter().zip(rules).map(|(column, rule)| ColumnTexts::of(column, rule)));
            let labels =
                Vec::from_iter(texts.iter().map(|it| Vec::from_iter(it.labels.iter().map(|label| Datum::Text(label)))));
            let columns =
                (0..texts.len()).map(|index| texts[index].fields(&table.columns[index], index, &labels[index]));
            let columns = Vec::from_iter(columns);
            let columns = Vec::from_iter(columns.iter().map(|fields| Datum::List(fields)));
            let key = Vec::from_iter(key.iter().map(|&index| Datum::Text(&table.columns[index].name)));
            let fields = [table.charset.name().into(), Datum::List(&key), Datum::List(&columns), Datum::Null];
            send(Some((kind, &table.name, Datum::List(&fields))))
        }
    }
}

/// The parts of a column's description that have to be spelled.
struct ColumnTexts<'a> {
    sql_type: SqlType,
    default: Option<&'a str>,
    labels: Vec<String>,
}

impl<'a> ColumnTexts<'a> {
    fn of(column: &'a Column, rule: &ColumnRule) -> Self {
        let default = match column.default.as_deref().filter(|_| *rule == ColumnRule::Keep) {
            Some(DefaultValue::Literal(shown)) => {
                Some(&**column.spelling.as_ref().and_then(|it| it.default.as_ref()).unwrap_or(shown))
            }
            Some(DefaultValue::Bytes(bytes)) => str::from_utf8(bytes).ok(),
            Some(DefaultValue::CurrentTimestamp) => Some(EPOCH),
            Some(DefaultValue::Expression(_) | DefaultValue::Unknown) | None => None,
        };
        let labels = column.data_type.labels().into_iter().flat_map(|labels| labels.iter());
        let labels = labels.map(|label| format!("'{}'", label.replace('\'', "''")));
        Self { sql_type: SqlType::of(column), default, labels: labels.collect() }
    }

    fn fields<'d>(&'d self, column: &'d Column, index: usize, labels: &'d [Datum<'d>]) -> [Datum<'d>; 15] {
        let SqlType { name, code, length, scale } = &self.sql_type;
        [
            Datum::Text(&column.name),
            Datum::Int(*code),
            Datum::Null,
            Datum::Text(name),
            Datum::Text(name),
            column.data_type.charset().filter(|_| column.holds_text()).map(Charset::name).into(),
            (*length).into(),
            (*scale).into(),
            Datum::Int(index as i64 + 1),
            column.nullable.unwrap_or(true).into(),
            column.auto_increment.into(),
            column.auto_increment.into(),
            Datum::Null,
            self.default.into(),
            if labels.is_empty() { Datum::Null } else { Datum::List(labels) },
        ]
    }
}
