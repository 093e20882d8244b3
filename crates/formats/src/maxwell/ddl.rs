//! The messages that announce a change to a database or a table.
//!
//! The order of fields is Maxwell's. Of the output options only those for the position, GTID and schema id apply.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use rowtide_change::json::write_plain_string;
use rowtide_charset::Charset;
use rowtide_schema::{Change, Column, DataType, DefaultValue, Table, TableName};

use super::object::{Object, write_array, write_object};
use crate::OutputOptions;

/// The statement behind a [`Change`], and its place in the binlog.
#[derive(Debug, Clone, Copy)]
pub(super) struct DdlContext<'a> {
    /// The whole statement, as logged.
    pub(super) sql: &'a str,
    /// When it ran, in milliseconds since 1970.
    pub(super) timestamp_ms: u64,
    /// The binlog file.
    pub(super) file: &'a str,
    /// Where its event starts.
    pub(super) offset: u64,
    /// Its GTID, if there is one.
    pub(super) gtid: Option<&'a str>,
    /// The id of the schema after the change.
    pub(super) schema_id: u64,
}

/// Appends the message for `change`: one JSON object, without a newline. `write_extra` may add fields, each behind a comma.
pub(super) fn write_ddl(
    out: &mut Vec<u8>,
    change: &Change,
    context: &DdlContext<'_>,
    options: &OutputOptions,
    write_extra: impl FnOnce(&mut Vec<u8>),
) {
    write_object(out, |message| {
        write_change(message, change, options.ddl_details);
        message.number("ts", context.timestamp_ms);
        message.text("sql", context.sql);
        write_extra(message.out);
        if options.binlog_position {
            message.text("position", &format!("{}:{}", context.file, context.offset));
        }
        if options.gtid_position {
            message.text_or_null("gtid", context.gtid);
        }
        if options.schema_id {
            message.number("schema_id", context.schema_id);
        }
    });
}

/// The fields of its message that describe `change` itself, as a JSON object.
pub(super) fn describe(change: &Change) -> String {
    let mut json = Vec::new();
    write_object(&mut json, |object| write_change(object, change, false));
    String::from_utf8_lossy(&json).into_owned()
}

fn write_change(message: &mut Object<'_>, change: &Change, has_details: bool) {
    match change {
        Change::DatabaseCreate { database, charset } => {
            write_database_heading(message, "database-create", database);
            message.text("charset", charset.name());
        }
        Change::DatabaseAlter { database, charset } => {
            write_database_heading(message, "database-alter", database);
            message.text_or_null("charset", charset.map(Charset::name));
        }
        Change::DatabaseDrop { database } => write_database_heading(message, "database-drop", database),
        Change::TableCreate(table) => {
            write_table_heading(message, "table-create", &table.name);
            write_table(message.key("def"), table, has_details);
        }
        Change::TableAlter { old, new } => {
            write_table_heading(message, "table-alter", &old.name);
            write_table(message.key("old"), old, has_details);
            write_table(message.key("def"), new, has_details);
        }
        Change::TableDrop(name) => write_table_heading(message, "table-drop", name),
    }
}

fn write_database_heading(message: &mut Object<'_>, kind: &str, database: &str) {
    message.text("type", kind);
    message.text("database", database);
}

fn write_table_heading(message: &mut Object<'_>, kind: &str, name: &TableName) {
    write_database_heading(message, kind, &name.database);
    message.text("table", &name.table);
}

fn write_table(out: &mut Vec<u8>, table: &Table, has_details: bool) {
    write_object(out, |object| {
        object.text("database", &table.name.database);
        object.text("charset", table.charset.name());
        object.text("table", &table.name.table);
        let write_key = |out: &mut Vec<u8>, key: &[usize]| {
            write_array(
                out,
                key.iter().filter_map(|&index| Some(&*table.columns.get(index)?.name)),
                write_plain_string,
            );
        };
        write_key(object.key("primary-key"), &table.primary_key);
        if has_details {
            write_array(object.key("unique-keys"), table.candidate_keys(), write_key);
        }
        write_array(object.key("columns"), &table.columns, |out, column| write_column(out, column, has_details));
    });
}

fn write_column(out: &mut Vec<u8>, column: &Column, has_details: bool) {
    write_object(out, |object| {
        object.text("type", column.data_type.name());
        object.text("name", &column.name);
        match &column.data_type {
            DataType::Int { unsigned, .. } => object.boolean("signed", !unsigned),
            DataType::Char { charset } | DataType::VarChar { charset } | DataType::Text { charset, .. } => {
                object.text("charset", charset.name());
            }
            DataType::Enum { labels, .. } | DataType::Set { labels, .. } => {
                let doubtful = column.data_type.doubtful_labels();
                write_array(object.key("enum-values"), labels.iter().enumerate(), |out, (index, label)| match doubtful
                    .binary_search(&index)
                {
                    Ok(_) => out.extend_from_slice(b"null"),
                    Err(_) => write_plain_string(out, label),
                });
            }
            DataType::Time { fraction } | DataType::DateTime { fraction } | DataType::Timestamp { fraction } => {
                object.number("column-length", u64::from(*fraction));
            }
            _ => {}
        }
        if has_details {
            write_details(object, column);
        }
    });
}

/// A detail that is not known is left out.
fn write_details(object: &mut Object<'_>, column: &Column) {
    const NOW: &str = "CURRENT_TIMESTAMP";
    for (name, size) in
        [("length", column.length), ("precision", column.precision), ("scale", column.scale.map(u16::from))]
    {
        if let Some(size) = size {
            object.number(name, size.into());
        }
    }
    if column.unsigned {
        object.boolean("signed", false);
    }
    if let Some(collation) = column.collation {
        object.text("collation", collation.name());
    }
    if let Some(nullable) = column.nullable {
        object.boolean("nullable", nullable);
    }
    match column.default.as_deref() {
        Some(DefaultValue::Literal(text)) => object.text("default", text),
        Some(DefaultValue::Bytes(bytes)) => object.text("default", &STANDARD.encode(bytes)),
        Some(DefaultValue::CurrentTimestamp) => object.text("default-expression", NOW),
        Some(DefaultValue::Expression(expression)) => object.text("default-expression", expression.sql()),
        Some(DefaultValue::Unknown) | None => {}
    }
    if column.on_update_now {
        object.text("on-update", NOW);
    }
    if column.auto_increment {
        object.boolean("auto-increment", true);
    }
    if let Some(generated) = &column.generated {
        object.text("generated", generated.expression.sql());
        object.boolean("stored", generated.stored);
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use rowtide_schema::{IntSize, Labels, TextSize};

    use super::*;
    use crate::maxwell::Naming;

    const CONTEXT: DdlContext<'static> =
        DdlContext { sql: "…", timestamp_ms: 1000, file: "binlog.000002", offset: 4, gtid: None, schema_id: 7 };

    fn message(change: &Change, context: &DdlContext<'_>, options: &OutputOptions) -> String {
        let mut out = Vec::new();
        write_ddl(&mut out, change, context, options, |_| ());
        String::from_utf8(out).unwrap()
    }

    #[track_caller]
    fn assert_fields(change: Change, fields: &[&str]) {
        let expected = format!(r#"{{{},"ts":1000,"sql":"…"}}"#, fields.concat());
        assert_eq!(message(&change, &CONTEXT, &OutputOptions::default()), expected);
    }

    fn table(name: &str, columns: Vec<Column>, primary_key: Vec<usize>) -> Arc<Table> {
        let name = TableName { database: "shop".into(), table: name.into() };
        Arc::new(Table::new(name, Charset::UTF8, columns, primary_key))
    }

    #[test]
    fn databases() {
        assert_fields(
            Change::DatabaseCreate { database: "shop".into(), charset: Charset::UTF8MB4 },
            &[r#""type":"database-create","database":"shop","charset":"utf8mb4""#],
        );
        assert_fields(
            Change::DatabaseAlter { database: "shop".into(), charset: None },
            &[r#""type":"database-alter","database":"shop","charset":null"#],
        );
        assert_fields(
            Change::DatabaseDrop { database: "a\"b".into() },
            &[r#""type":"database-drop","database":"a\"b""#],
        );
    }

    #[test]
    fn a_definition_has_at_most_one_detail_per_column() {
        let columns = vec![
            Column::new("id", DataType::Int { size: IntSize::Big, unsigned: true }),
            Column::new("sku", DataType::VarChar { charset: Charset::LATIN1 }),
            Column::new("raw", DataType::Text { size: TextSize::Normal, charset: Charset::BINARY }),
            Column::new("at", DataType::DateTime { fraction: 3 }),
            Column::new(
                "tags",
                DataType::Set { labels: Labels::from_iter(["a".into(), "🍵".into()]), charset: Charset::UTF8MB4 },
            ),
            Column::new("doc", DataType::JsonText { size: TextSize::Long, charset: Charset::UTF8MB4 }),
        ];
        assert_fields(
            Change::TableCreate(table("t", columns, vec![1, 0])),
            &[
                r#""type":"table-create","database":"shop","table":"t","#,
                r#""def":{"database":"shop","charset":"utf8","table":"t","primary-key":["sku","id"],"columns":["#,
                r#"{"type":"bigint","name":"id","signed":false},"#,
                r#"{"type":"varchar","name":"sku","charset":"latin1"},"#,
                r#"{"type":"blob","name":"raw","charset":"binary"},"#,
                r#"{"type":"datetime","name":"at","column-length":3},"#,
                r#"{"type":"set","name":"tags","enum-values":["a","🍵"]},"#,
                r#"{"type":"json","name":"doc"}]}"#,
            ],
        );
    }

    #[test]
    fn a_rename_goes_by_the_old_name() {
        let [old, new] = ["a", "b"].map(|name| table(name, vec![Column::new("d", DataType::Date)], Vec::new()));
        assert_fields(
            Change::TableAlter { old, new },
            &[
                r#""type":"table-alter","database":"shop","table":"a","#,
                r#""old":{"database":"shop","charset":"utf8","table":"a","primary-key":[],"#,
                r#""columns":[{"type":"date","name":"d"}]},"#,
                r#""def":{"database":"shop","charset":"utf8","table":"b","primary-key":[],"#,
                r#""columns":[{"type":"date","name":"d"}]}"#,
            ],
        );
    }

    #[test]
    fn optional_fields_come_last_and_keep_their_names() {
        let options = OutputOptions {
            binlog_position: true,
            gtid_position: true,
            schema_id: true,
            server_id: true,
            naming: Naming::CamelCase,
            ..OutputOptions::default()
        };
        let change = Change::TableDrop(TableName { database: "shop".into(), table: "t".into() });
        assert_eq!(
            message(&change, &DdlContext { sql: "DROP\nTABLE t", gtid: Some("0-1-9"), ..CONTEXT }, &options),
            concat!(
                r#"{"type":"table-drop","database":"shop","table":"t","ts":1000,"sql":"DROP\nTABLE t","#,
                r#""position":"binlog.000002:4","gtid":"0-1-9","schema_id":7}"#
            )
        );
    }
}
