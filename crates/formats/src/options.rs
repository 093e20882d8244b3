//! The options of what a message holds.

pub(crate) mod format;

use std::path::PathBuf;

use rowtide_options::{ConfigError, Note, Settings, Text, choices, group, integer, one_of, path, secret, switch, text};

pub use format::{FormatName, FormatSpec, format_defaults};

use crate::maxwell::{Encryption, EncryptionScope, Naming};
use crate::{Format, OutputOptions, column_rules};

choices!(pub EncryptionScopes: Option<EncryptionScope> {
    "none" => None,
    "data" => Some(EncryptionScope::Data),
    "all" => Some(EncryptionScope::All),
});

group! {
    pub const OUTPUT_GROUP = ("output", "Messages");
    FORMAT: FormatName = one_of("format", "Whose messages are written.").default("maxwell").own();
    OUTPUT_COMMIT_INFO: bool =
        switch("output_commit_info", "Write `xid`, and `commit` on a transaction's last row.").on();
    OUTPUT_XOFFSET: bool = switch("output_xoffset", "Write `xoffset`, the row's place in its transaction.").on();
    OUTPUT_NULLS: bool = switch("output_nulls", "Write columns whose value is NULL.").on();
    OUTPUT_BINLOG_POSITION: bool = switch("output_binlog_position", "Write `position`.");
    OUTPUT_GTID_POSITION: bool = switch("output_gtid_position", "Write `gtid`. Needs `gtid_mode`.");
    OUTPUT_SERVER_ID: bool = switch("output_server_id", "Write `server_id`.");
    OUTPUT_THREAD_ID: bool = switch("output_thread_id", "Write `thread_id`.");
    OUTPUT_SCHEMA_ID: bool = switch("output_schema_id", "Write `schema_id`.");
    OUTPUT_ROW_QUERY: bool =
        switch("output_row_query", "Write `query`, the statement that changed the row, if the server logs it.");
    ROW_QUERY_MAX_LENGTH: i64 =
        integer("row_query_max_length", "Cut `query` to this length; 0 for no limit.").default("0");
    OUTPUT_PRIMARY_KEYS: bool = switch("output_primary_keys", "Write `primary_key`, the values of the key.");
    OUTPUT_PRIMARY_KEY_COLUMNS: bool =
        switch("output_primary_key_columns", "Write `primary_key_columns`, the names in the key.");
    OUTPUT_PUSH_TIMESTAMP: bool = switch("output_push_timestamp", "Write `push_ts`, the time of sending.");
    OUTPUT_NULL_ZERODATES: bool =
        switch("output_null_zerodates", "Treat dates with a zero part, such as `0000-00-00`, as NULL.");
    OUTPUT_DDL: bool = switch("output_ddl", "Send a message for each change of a database or table definition.");
    OUTPUT_DDL_DETAILS: bool = switch(
        "output_ddl_details",
        "Send those messages with lengths, precision, scale, nullability, defaults, collations and unique keys.",
    ).own();
    OUTPUT_TRUNCATE: bool =
        switch("output_truncate", "Send a message for rows that DDL removes, as TRUNCATE does.").on().own();
    IGNORE_SHADOW_TABLES: bool = switch(
        "ignore_shadow_tables",
        "Leave out the working copies of gh-ost, pt-online-schema-change and Spirit, such as `_orders_gho`.",
    ).own();
    OUTPUT_NAMING_STRATEGY: Option<Text> =
        text("output_naming_strategy", "`underscore_to_camelcase` renames fields and columns.");
    ENCRYPT: EncryptionScopes =
        one_of("encrypt", "Encrypt `data` and `old`, or all of a row's message.").default("none");
    SECRET_KEY: Option<Text> = secret("secret_key", "Key for `encrypt`: text of 16, 24 or 32 bytes.");
    SECRET_KEY_FILE: Option<PathBuf> = path("secret_key_file", "File that holds that key.").own();
}

impl OutputOptions {
    /// Reads them, for a sink without addresses and a stream without a script.
    pub fn read(settings: &Settings, notes: &mut Vec<Note>) -> Result<Self, ConfigError> {
        let naming = match settings.get(&OUTPUT_NAMING_STRATEGY) {
            Some("underscore_to_camelcase") => Naming::CamelCase,
            // Not an error, since Maxwell runs with any value.
            Some(_) => {
                let problem = "is ignored: the only strategy is `underscore_to_camelcase`";
                notes.push(settings.warning(&OUTPUT_NAMING_STRATEGY, problem));
                Naming::AsIs
            }
            None => Naming::AsIs,
        };
        let mut output = Self {
            format: Format::Maxwell(()),
            commit_info: settings.get(&OUTPUT_COMMIT_INFO),
            xoffset: settings.get(&OUTPUT_XOFFSET),
            nulls: settings.get(&OUTPUT_NULLS),
            binlog_position: settings.get(&OUTPUT_BINLOG_POSITION),
            gtid_position: settings.get(&OUTPUT_GTID_POSITION),
            server_id: settings.get(&OUTPUT_SERVER_ID),
            thread_id: settings.get(&OUTPUT_THREAD_ID),
            schema_id: settings.get(&OUTPUT_SCHEMA_ID),
            row_query: settings.get(&OUTPUT_ROW_QUERY),
            primary_keys: settings.get(&OUTPUT_PRIMARY_KEYS),
            primary_key_columns: settings.get(&OUTPUT_PRIMARY_KEY_COLUMNS),
            push_timestamp: settings.get(&OUTPUT_PUSH_TIMESTAMP),
            ddl: settings.get(&OUTPUT_DDL) || settings.get(&OUTPUT_DDL_DETAILS) && !settings.is_set(&OUTPUT_DDL),
            ddl_details: settings.get(&OUTPUT_DDL_DETAILS),
            null_zerodates: settings.get(&OUTPUT_NULL_ZERODATES),
            truncate: settings.get(&OUTPUT_TRUNCATE),
            ignore_shadow_tables: settings.get(&IGNORE_SHADOW_TABLES),
            // To Maxwell, a negative length is no limit too.
            row_query_max_length: settings.get(&ROW_QUERY_MAX_LENGTH).try_into().unwrap_or(0),
            naming,
            column_rules: column_rules::read(settings)?,
            edits_rows: false,
            editable_topics: false,
            encryption: encryption(settings, notes)?,
            ..Self::default()
        };
        format::read_format(settings, &mut output, notes)?;
        Ok(output)
    }
}

fn encryption(settings: &Settings, notes: &mut Vec<Note>) -> Result<Option<Encryption>, ConfigError> {
    let given = [&SECRET_KEY_FILE.spec, &SECRET_KEY.spec].into_iter().find(|name| settings.is_set(name));
    let Some(scope) = settings.get(&ENCRYPT) else {
        if let Some(name) = given.filter(|_| !settings.is_set(&ENCRYPT)) {
            return Err(settings.invalid(name, "encrypts nothing without `encrypt`; set that to data, all or none"));
        }
        notes.extend(given.map(|name| settings.warning(name, "is ignored under `encrypt=none`: nothing is encrypted")));
        return Ok(None);
    };
    let name = given.ok_or_else(|| settings.invalid(&ENCRYPT, "needs `secret_key` or `secret_key_file`"))?;
    let key = settings.secret(&SECRET_KEY, &SECRET_KEY_FILE, "key")?.unwrap_or_default();
    let key = key.as_bytes();
    let needed = "AES needs 16, 24 or 32. The text itself is the key, in UTF-8";
    let wrong = || settings.invalid(name, format!("gives a key of {} bytes, but {needed}", key.len()));
    Encryption::new(scope, key).map(Some).ok_or_else(wrong)
}
