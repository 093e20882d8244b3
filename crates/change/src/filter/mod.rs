//! Which tables and rows are delivered: Maxwell's `filter` language.
//!
//! Names are tested once per table, by [`Filter::for_table`]. What is left for each row is a short list of
//! [`ValueRule`]s, and for most tables nothing.

mod columns;
mod java;
mod parse;
mod pattern;
mod table;
#[cfg(test)]
mod tests;
mod whole_name;

use std::fmt;
use std::str::FromStr;
use std::sync::Arc;

use rowtide_schema::{Change, TableName};

pub(crate) use columns::without_values;
pub use columns::{ColumnRules, ColumnRulesError, Coverage, IdleRule, ListEffect};
pub use parse::FilterError;
use pattern::Pattern;
pub(crate) use table::{NamePattern, RuleReader, TablePattern};
pub use whole_name::{NameList, NameRegex, NameRegexError, TableLists};

/// A list of rules, each `include|exclude|blacklist: DATABASE.TABLE[.column=VALUE]`.
///
/// Everything starts as included and the last matching rule wins, except that nothing undoes a `blacklist` of a table.
/// The server's own databases start as excluded, and only a rule that names one can include anything of it.
///
/// ```
/// let filter: rowtide_change::Filter = "exclude: shop.*, include: shop./^order/".parse()?;
/// assert!(filter.includes_table("shop", "orders"));
/// assert!(!filter.includes_table("shop", "carts"));
/// # Ok::<(), rowtide_change::FilterError>(())
/// ```
#[derive(Debug, Clone, Default)]
pub struct Filter {
    rules: Arc<[Rule]>,
    lists: Arc<TableLists>,
}

#[derive(Debug)]
struct Rule {
    action: Action,
    database: Pattern,
    table: Pattern,
    value: Option<ValueRule>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Action {
    Include,
    Exclude,
    Blacklist,
}

/// What a [`Filter`] does with the rows of one table.
#[derive(Debug, Clone)]
pub enum TableFilter {
    /// Deliver them all.
    Include,
    /// Deliver none.
    Exclude,
    /// It depends on the row.
    ByValue(ValueRules),
}

/// The rules that decide on each row of one table.
#[derive(Debug, Clone)]
pub struct ValueRules {
    /// Whether a row that no rule matches is delivered.
    pub default: bool,
    rules: Vec<ValueRule>,
}

/// A test of one column's value. It is skipped for a row that lacks the column.
#[derive(Debug, Clone)]
pub struct ValueRule {
    column: Arc<str>,
    includes: bool,
    pattern: Arc<Pattern>,
    /// The pattern is the word `null`, in any case.
    wants_null: bool,
}

impl Filter {
    /// Whether `database` is the server's own. Its tables hold password hashes, and hosting services write to them.
    pub fn is_system_database(database: &str) -> bool {
        matches!(database, "mysql" | "sys")
    }

    /// Whether it has no rule and no list.
    pub fn is_empty(&self) -> bool {
        self.rules.is_empty() && self.lists.is_empty()
    }

    /// The same rules, for only the tables that `lists` admit. Those are no part of its spelling.
    pub fn within(self, lists: &TableLists) -> Self {
        Self { lists: Arc::new(lists.clone()), ..self }
    }

    /// The lists that narrow it.
    pub fn lists(&self) -> &TableLists {
        &self.lists
    }

    /// Decides as much as the names allow.
    pub fn for_table(&self, database: &str, table: &str) -> TableFilter {
        if is_cloud_heartbeat(database, table) || !self.lists.admit(database, table) {
            return TableFilter::Exclude;
        }
        let is_system = Self::is_system_database(database);
        let mut default = !is_system;
        let mut rules = Vec::new();
        for rule in self.rules.iter().filter(|rule| rule.applies_to(database, table)) {
            match (&rule.value, rule.action) {
                (_, Action::Include) if is_system && !rule.database.spells(database) => {}
                (None, Action::Blacklist) => return TableFilter::Exclude,
                (None, action) => {
                    default = action == Action::Include;
                    rules.clear();
                }
                // Until some rule departs from the default, one that agrees with it changes nothing.
                (Some(value), _) if rules.is_empty() && value.includes == default => {}
                (Some(value), _) => rules.push(value.clone()),
            }
        }
        match (rules.is_empty(), default) {
            (true, true) => TableFilter::Include,
            (true, false) => TableFilter::Exclude,
            (false, _) => TableFilter::ByValue(ValueRules { default, rules }),
        }
    }

    /// Whether the table is included when rules on columns are ignored, as they are for DDL.
    pub fn includes_table(&self, database: &str, table: &str) -> bool {
        match self.for_table(database, table) {
            TableFilter::Include => true,
            TableFilter::Exclude => false,
            TableFilter::ByValue(rules) => rules.default,
        }
    }

    /// Whether a DDL message is delivered. A database is tested with an empty table name; a rename needs both names.
    pub fn includes_change(&self, change: &Change) -> bool {
        let includes = |name: &TableName| self.includes_table(&name.database, &name.table);
        match change {
            Change::TableAlter { old, new } => includes(&old.name) && includes(&new.name),
            _ => includes(&change.name()),
        }
    }
}

/// Tables that Amazon RDS writes to, only to keep its own binlog moving.
fn is_cloud_heartbeat(database: &str, table: &str) -> bool {
    database == "mysql" && (table == "ha_health_check" || table.starts_with("rds_heartbeat"))
}

impl FromStr for Filter {
    type Err = FilterError;

    fn from_str(text: &str) -> Result<Self, FilterError> {
        Ok(Self { rules: parse::rules(text)?.into(), lists: Arc::default() })
    }
}

/// Parsing this spelling gives the same filter.
impl fmt::Display for Filter {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (index, rule) in self.rules.iter().enumerate() {
            let separator = if index == 0 { "" } else { ", " };
            write!(f, "{separator}{}: {}.{}", rule.action.keyword(), rule.database, rule.table)?;
            if let Some(value) = &rule.value {
                write!(f, ".{}={}", value.column, value.pattern)?;
            }
        }
        Ok(())
    }
}

impl Rule {
    fn applies_to(&self, database: &str, table: &str) -> bool {
        let in_doubt = self.action == Action::Include;
        self.database.matches(database, in_doubt) && self.table.matches(table, in_doubt)
    }
}

impl Action {
    const ALL: [Self; 3] = [Self::Include, Self::Exclude, Self::Blacklist];

    fn keyword(self) -> &'static str {
        match self {
            Self::Include => "include",
            Self::Exclude => "exclude",
            Self::Blacklist => "blacklist",
        }
    }
}

impl TableFilter {
    /// The rules on values, if it depends on the row.
    pub fn value_rules(&self) -> Option<&ValueRules> {
        if let Self::ByValue(rules) = self { Some(rules) } else { None }
    }

    /// Narrows the choice to rows that have `text` in `column`, in any letter case.
    pub fn requiring(self, column: &str, text: &str) -> ValueRules {
        let (default, own) = match self {
            Self::Include => (true, Vec::new()),
            Self::Exclude => (false, Vec::new()),
            Self::ByValue(ValueRules { default, rules }) => (default, rules),
        };
        // A row that lacks the column skips both rules on it, and so stays out.
        let first = default.then(|| ValueRule::new(Action::Include, column, Pattern::any()));
        let last = ValueRule::new(Action::Exclude, column, Pattern::other_than(text));
        ValueRules { default: false, rules: first.into_iter().chain(own).chain([last]).collect() }
    }
}

impl ValueRules {
    /// The rules in their written order. The last one that matches decides.
    pub fn rules(&self) -> &[ValueRule] {
        &self.rules
    }
}

impl ValueRule {
    fn new(action: Action, column: &str, pattern: Pattern) -> Self {
        let wants_null = pattern.literal().is_some_and(|text| text.eq_ignore_ascii_case("null"));
        Self { column: column.into(), includes: action == Action::Include, pattern: Arc::new(pattern), wants_null }
    }

    /// Whether this rule tests the column `name`. As on the server, the case of column names does not matter.
    pub(crate) fn is_for_column(&self, name: &str) -> bool {
        self.column.chars().flat_map(char::to_lowercase).eq(name.chars().flat_map(char::to_lowercase))
    }

    /// Whether a row that matches is delivered.
    pub fn includes(&self) -> bool {
        self.includes
    }

    /// Whether the text of a value matches. `None` is NULL, which matches only `*` and `null`.
    pub fn matches(&self, value: Option<&str>) -> bool {
        match value {
            None => self.wants_null || self.pattern.is_any(),
            Some(text) if self.wants_null => matches!(text, "null" | "NULL"),
            Some(text) => self.pattern.matches(text, self.includes),
        }
    }
}
