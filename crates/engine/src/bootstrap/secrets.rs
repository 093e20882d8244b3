//! Keeps the values of masked columns out of what is stored and said about a load.
//!
//! A load's condition may quote such values, and its progress holds keys. Both are stored sealed under the mask's key. A
//! progress that cannot be opened, for want of that key, costs only a load that starts over.

use rowtide_change::{ColumnRule, ColumnRules, MaskKey};
use rowtide_schema::Catalog;
use rowtide_state::Request;

use super::Progress;

/// A server that is given such a condition by mistake refuses it.
const SEALED: &str = "sealed:";

/// A request's `condition` as it is to be stored, or why it cannot be.
pub fn seal_condition(condition: &str, rules: &ColumnRules) -> Result<String, &'static str> {
    if !may_quote_values(condition, rules) {
        Ok(condition.to_owned())
    } else if rules.key().is_shared() {
        Ok(format!("{SEALED}{}", rules.key().seal(condition.as_bytes())))
    } else {
        Err(
            "`where` may hold masked values, and there is no key to store it under. Give the instance and this command \
             the same mask_key_file",
        )
    }
}

/// A mask follows its column through renames, so a condition need not have the name that the rule has.
fn may_quote_values(condition: &str, rules: &ColumnRules) -> bool {
    rules.has_masks() || rules.is_mentioned_in(&condition.to_lowercase())
}

/// A stored condition as SQL, or why the load fails.
pub(super) fn open_condition(stored: &str, key: &MaskKey) -> Result<String, String> {
    let Some(sealed) = stored.strip_prefix(SEALED) else { return Ok(stored.to_owned()) };
    let opened = key.unseal(sealed).and_then(|bytes| String::from_utf8(bytes).ok());
    opened.ok_or_else(|| {
        "its `where` is encrypted under another key. Ask again with the instance's mask_key_file, or if it has none, \
         with its user and password"
            .to_owned()
    })
}

/// Whether `progress` may hold a value that `rules` keep back.
pub(crate) fn holds_values(progress: &Progress, rules: &ColumnRules, catalog: &Catalog) -> bool {
    if rules.is_empty() {
        return false;
    }
    let has_rule = |request: &Request, columns: &[String]| {
        catalog.table(&request.table.database, &request.table.table).is_none_or(|table| {
            let rules = rules.of_table(table, catalog);
            columns.iter().any(|name| table.column_index(name).is_none_or(|index| rules[index] != ColumnRule::Keep))
        })
    };
    let quotes_values = |request: &Request| {
        request.condition.as_ref().is_some_and(|condition| may_quote_values(condition, rules))
            || request.repair.as_ref().is_some_and(|repair| has_rule(request, &repair.columns))
    };
    progress.queue.iter().any(|(_, request)| quotes_values(request))
        || progress.load.as_ref().is_some_and(|load| {
            quotes_values(&load.request)
                || load.walk.as_ref().is_some_and(|walk| has_rule(&load.request, &walk.columns))
        })
}

/// The reason for a failure without what a server has quoted in it, which may be a part of a condition or a key.
pub(super) fn without_quotations(why: String) -> String {
    match why.split_once(" '") {
        Some((before, _)) => format!("{before} '…' (the rest may hold masked values)"),
        None => why,
    }
}
