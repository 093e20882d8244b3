//! The `type` of a statement's message.

use rowtide_schema::Change;

pub(super) const TRUNCATE: &str = "TRUNCATE";
pub(super) const ALTER: &str = "ALTER";
pub(super) const DROP: &str = "ERASE";
pub(super) const OTHER: &str = "QUERY";

/// For a `change` that the statement `sql` has made.
pub(super) fn type_of(change: &Change, sql: &str) -> &'static str {
    match change {
        Change::TableCreate(_) => "CREATE",
        Change::TableDrop(_) => DROP,
        Change::TableAlter { old, new } if old.name != new.name => "RENAME",
        Change::TableAlter { .. } => type_of_alteration(sql),
        Change::DatabaseCreate { .. } | Change::DatabaseAlter { .. } | Change::DatabaseDrop { .. } => OTHER,
    }
}

/// For a statement about a table that it leaves in its place.
pub(super) fn type_of_alteration(sql: &str) -> &'static str {
    if starts_with(sql, "CREATE") {
        "CINDEX"
    } else if starts_with(sql, "DROP") {
        "DINDEX"
    } else {
        ALTER
    }
}

/// Whether `verb` is the first word behind any comments.
pub(super) fn starts_with(mut sql: &str, verb: &str) -> bool {
    loop {
        sql = sql.trim_start();
        let end = if sql.starts_with(['#', '-']) { "\n" } else { "*/" };
        if let Some(executed) = sql.strip_prefix("/*!").or(sql.strip_prefix("/*M!")) {
            sql = executed.trim_start_matches(|letter: char| letter.is_ascii_digit());
        } else if let Some((_, rest)) = sql.split_once(end).filter(|_| sql.starts_with(['#', '-', '/'])) {
            sql = rest;
        } else {
            return sql.get(..verb.len()).is_some_and(|word| word.eq_ignore_ascii_case(verb));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn comments_do_not_hide_the_verb() {
        for (sql, expected) in [
            ("/* DROP */ create unique index i on t (a)", "CINDEX"),
            ("-- create\n /*!50100 DROP INDEX i ON t */", "DINDEX"),
            ("ALTER TABLE t COMMENT '*/ DROP'", "ALTER"),
        ] {
            assert_eq!(type_of_alteration(sql), expected);
        }
    }
}
