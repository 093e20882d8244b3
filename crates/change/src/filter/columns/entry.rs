//! One entry of a list of columns, `[[DATABASE.]TABLE.]COLUMN`, with what it does to them.

use fancy_regex::Regex;
use rowtide_schema::{TableName, same_identifier};

use crate::{ColumnRule, PathRule};

#[derive(Debug, Clone)]
pub(super) struct Entry {
    /// Its columns as the option spells them.
    pub(super) written: String,
    pub(super) database: Part,
    pub(super) table: Part,
    pub(super) column: Part,
    pub(super) effect: Effect,
    /// Whether letter case counts in the plain names of the database and the table.
    pub(super) minds_case: bool,
}

#[derive(Debug, Clone)]
pub(super) enum Part {
    Any,
    Name(String),
    Pattern(Regex),
}

#[derive(Debug, Clone, PartialEq)]
pub(super) enum Effect {
    /// Of `exclude_columns`.
    Exclude,
    /// Of `include_columns`: the columns of its tables that no such entry names are dropped.
    Include,
    /// Of `mask`.
    Rule(ColumnRule),
    /// Of `mask`, with a path.
    Path(PathRule),
}

impl Entry {
    /// The option that it comes from.
    pub(super) fn option(&self) -> &'static str {
        match self.effect {
            Effect::Exclude => "exclude_columns",
            Effect::Include => "include_columns",
            Effect::Rule(_) | Effect::Path(_) => "mask",
        }
    }

    /// Whether it keeps back anything of the columns that it names.
    pub(super) fn withholds(&self) -> bool {
        !matches!(self.effect, Effect::Include | Effect::Rule(ColumnRule::Keep))
    }

    /// Whether it is written with neither `*` nor a pattern.
    pub(super) fn is_exact(&self) -> bool {
        let parts = [&self.database, &self.table, &self.column];
        !self.written.contains('*') && !parts.iter().any(|part| matches!(part, Part::Pattern(_)))
    }

    /// Whether it is for `table` when letter case counts.
    pub(super) fn names_exactly(&self, table: &TableName) -> bool {
        self.database.matches(&table.database, true, false) && self.table.matches(&table.table, true, false)
    }

    /// Whether it is for `table`, or for the table of which that is the copy in an online schema change.
    pub(super) fn is_for_table(&self, table: &TableName) -> bool {
        let matches = |part: &Part, name: &str| part.matches(name, self.minds_case, self.withholds());
        matches(&self.database, &table.database)
            && (matches(&self.table, &table.table) || table.shadow_origins().any(|it| matches(&self.table, &it.table)))
    }

    pub(super) fn is_for_column(&self, column: &str) -> bool {
        self.column.matches(column, false, self.withholds())
    }

    /// Whether it is the bare name of `column`, which has dots. Maxwell's `exclude_columns` has no other kind of entry.
    pub(super) fn is_dotted_name(&self, column: &str) -> bool {
        self.effect == Effect::Exclude && column.contains('.') && same_identifier(&self.written, column)
    }

    /// `sql` is in lower case. It need not name the table, since it may reach the column through a view.
    pub(super) fn is_mentioned_in(&self, sql: &str) -> bool {
        const LONGEST_NAME_BYTES: usize = 64 * 3;
        let is_in_word = |letter: char| letter.is_alphanumeric() || matches!(letter, '_' | '$');
        match &self.column {
            Part::Any => false,
            Part::Name(own) => sql.match_indices(&own.to_lowercase()).any(|(at, found)| {
                !sql[..at].ends_with(is_in_word) && !sql[at + found.len()..].starts_with(is_in_word)
            }),
            Part::Pattern(_) => {
                let names = sql.split(|letter| !is_in_word(letter)).chain(sql.split('`'));
                names.filter(|name| (1..=LONGEST_NAME_BYTES).contains(&name.len())).any(|it| self.is_for_column(it))
            }
        }
    }
}

impl Part {
    /// A pattern that takes too long to decide gives `in_doubt`, which is the answer that keeps values back.
    fn matches(&self, name: &str, minds_case: bool, in_doubt: bool) -> bool {
        match self {
            Self::Any => true,
            Self::Name(own) if minds_case => own == name,
            Self::Name(own) => same_identifier(own, name),
            Self::Pattern(regex) => regex.is_match(name).unwrap_or_else(|error| {
                tracing::warn!(
                    "a pattern for columns cannot decide on {name:?}, which is therefore kept back: {error}"
                );
                in_doubt
            }),
        }
    }
}
