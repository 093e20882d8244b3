//! Names and values as SQL that means the same under every `sql_mode`.

/// Quotes the name of a database, table or column.
pub fn quote_name(name: &str) -> String {
    format!("`{}`", name.replace('`', "``"))
}

/// Spells `text` as a utf8mb4 string literal.
pub fn quote_text(text: &str) -> String {
    // A backslash depends on NO_BACKSLASH_ESCAPES, and '' on MariaDB's EMPTY_STRING_IS_NULL.
    if text.is_empty() || text.contains(['\\', '\0']) {
        format!("_utf8mb4 {}", quote_bytes(text.as_bytes()))
    } else {
        format!("'{}'", text.replace('\'', "''"))
    }
}

/// Spells `bytes` as a binary string literal, of twice their length.
pub fn quote_bytes(bytes: &[u8]) -> String {
    format!("X'{}'", hex::encode(bytes))
}
