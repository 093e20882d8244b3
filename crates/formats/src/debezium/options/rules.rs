//! The lists of tables and columns, the masks and the keys, as rules of the stream's own.

use rowtide_change::{ColumnRules, ListEffect, ListedKeys, NameList, SaltedHash, TableLists};
use rowtide_options::{ConfigError, Spec, alternatives};

use super::declared::*;
use super::members::{Members, SALT, without_salt};

/// The longest run of asterisks, which is as long as a VARCHAR can be.
const MAX_CHARS: usize = u16::MAX as usize;

impl Members<'_> {
    pub(super) fn list_in(&self, option: &Spec) -> Result<NameList, ConfigError> {
        self.list(option.name.trim_start_matches("debezium."))
    }
}

pub(super) fn table_lists(members: &Members<'_>) -> Result<TableLists, ConfigError> {
    Ok(TableLists {
        included_databases: members.list_in(&INCLUDED_DATABASES)?,
        excluded_databases: members.list_in(&EXCLUDED_DATABASES)?,
        included_tables: members.list_in(&INCLUDED_TABLES)?,
        excluded_tables: members.list_in(&EXCLUDED_TABLES)?,
    })
}

/// `rules` with the lists of columns and the masks.
pub(super) fn column_rules(members: &Members<'_>, mut rules: ColumnRules) -> Result<ColumnRules, ConfigError> {
    for (option, effect) in [(&INCLUDED_COLUMNS, ListEffect::DropOthers), (&EXCLUDED_COLUMNS, ListEffect::Drop)] {
        rules = rules.listing(option.name, members.list_in(option)?, effect);
    }
    for name in members.under("column.mask.").chain(members.under("column.truncate.")) {
        let effect = match name.strip_prefix("column.mask.hash.") {
            Some(hash) => salted_hash(hash).map(ListEffect::Hash),
            None => length_in(name, "column.mask.with.")
                .map(|length| ListEffect::Text("*".repeat(length).into()))
                .or(length_in(name, "column.truncate.to.").map(ListEffect::Truncate)),
        };
        let problem = || {
            format!(
                "must be `column.mask.with.N.chars`, `column.truncate.to.N.chars` or \
                 `column.mask.hash.v2.ALGORITHM.with.salt.SALT`, with N up to {MAX_CHARS}, and {}",
                alternatives(&SaltedHash::ALGORITHMS)
            )
        };
        let effect = effect.ok_or_else(|| members.invalid(name, problem()))?;
        rules = rules.listing(&format!("debezium.{}", without_salt(name)), members.list(name)?, effect);
    }
    Ok(rules)
}

/// The lists of `column.truncate.to.N.chars`, each with its N.
pub(super) fn truncations(members: &Members<'_>) -> Result<Vec<(NameList, usize)>, ConfigError> {
    let lengths =
        members.under("column.truncate.").filter_map(|name| Some((name, length_in(name, "column.truncate.to.")?)));
    lengths.map(|(name, length)| Ok((members.list(name)?, length))).collect()
}

fn length_in(name: &str, start: &str) -> Option<usize> {
    name.strip_prefix(start)?.strip_suffix(".chars")?.parse().ok().filter(|length| *length <= MAX_CHARS)
}

/// From `[v2.]ALGORITHM.with.salt.SALT`.
fn salted_hash(text: &str) -> Option<SaltedHash> {
    let (algorithm, salt) = text.split_once(SALT)?;
    let second = algorithm.strip_prefix("v2.");
    SaltedHash::new(second.unwrap_or(algorithm), salt, second.is_none())
}

/// Reads `TABLES:COLUMNS;…`, in which both sides are patterns.
pub(super) fn listed_keys(members: &Members<'_>) -> Result<ListedKeys, ConfigError> {
    let invalid = |problem: String| members.settings.invalid(&KEY_COLUMNS, problem);
    let list = |text| NameList::parse(text).map_err(|error| invalid(error.to_string()));
    let entries = members.settings.get(&KEY_COLUMNS).unwrap_or_default().split(';');
    let read = |entry| {
        let shape = || invalid("must be `DATABASE.TABLE:COLUMN,COLUMN`, with `;` between tables".to_owned());
        let (tables, columns) = str::rsplit_once(entry, ':').ok_or_else(shape)?;
        Some((list(tables)?, list(columns)?))
            .filter(|(tables, columns)| !tables.is_empty() && !columns.is_empty())
            .ok_or_else(shape)
    };
    entries.filter(|entry| !entry.trim().is_empty()).map(read).collect::<Result<_, _>>().map(ListedKeys)
}
