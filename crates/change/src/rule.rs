//! What becomes of a column's values, wherever they are used.

use std::fmt;
use std::sync::Arc;

use crate::SaltedHash;

/// The rule for one column. A [`TablePlan`](crate::TablePlan) has one for each.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum ColumnRule {
    /// Its values are delivered.
    Keep,
    /// It is left out of messages, and a script still sees it, as in Maxwell's `exclude_columns`.
    Exclude,
    /// It is left out.
    Drop,
    /// Something else is delivered in place of its values.
    Mask(Mask),
}

/// What takes the place of a value. NULL stays NULL.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Mask {
    /// NULL.
    Null,
    /// This text.
    Text(Arc<str>),
    /// This number.
    Integer(i64),
    /// The HMAC-SHA256 of its text, in hexadecimal.
    Hash,
    /// Debezium's hash of its text.
    Salted(SaltedHash),
    /// So many characters from the start of its text.
    First(usize),
    /// So many from the end.
    Last(usize),
    /// The JSON document, with these parts of it masked.
    Paths(Arc<[PathRule]>),
}

/// The rule for some parts of a JSON document.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct PathRule {
    pub(crate) steps: Box<[PathStep]>,
    pub(crate) rule: ColumnRule,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) enum PathStep {
    Key(Box<str>),
    AnyKey,
    Index(usize),
    AnyIndex,
    /// `**`: any number of steps.
    AnyDepth,
}

/// What a column's values are read for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ValueUse {
    /// The row itself: `data` and `old`, a typed record, and what `verify` compares.
    Body,
    /// The row's key inside a message or a dead letter.
    PrimaryKey,
    /// The key by which a broker knows a message.
    MessageKey,
    /// A column that is named to choose the partition.
    Partition,
    /// A script's view of the row.
    Script,
    /// The filter's rules on values, of which only the decision leaves the process.
    Filter,
}

/// What one use gets of a column's values.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Exposure<'a> {
    /// The values as they are.
    Clear,
    /// What this mask makes of them.
    Masked(&'a Mask),
    /// Nothing, as if the table had no such column.
    Omitted,
}

static HASH: Mask = Mask::Hash;
static DROP: ColumnRule = ColumnRule::Drop;
static NULL: ColumnRule = ColumnRule::Mask(Mask::Null);

impl ColumnRule {
    /// What `usage` gets of a column under this rule.
    pub fn exposure(&self, usage: ValueUse) -> Exposure<'_> {
        match (self, usage) {
            (Self::Keep, _) | (_, ValueUse::Filter) | (Self::Exclude, ValueUse::Script) => Exposure::Clear,
            // No other mask tells rows apart.
            (_, ValueUse::PrimaryKey | ValueUse::MessageKey) => Exposure::Masked(&HASH),
            (Self::Exclude | Self::Drop, ValueUse::Body | ValueUse::Partition | ValueUse::Script) => Exposure::Omitted,
            (Self::Mask(mask), ValueUse::Body | ValueUse::Partition | ValueUse::Script) => Exposure::Masked(mask),
        }
    }

    /// Whether `usage` gets anything of such a column.
    pub fn allows(&self, usage: ValueUse) -> bool {
        self.exposure(usage) != Exposure::Omitted
    }

    /// Whether it keeps the column's values from everything, a script and a table's definition too.
    pub(crate) fn is_mask(&self) -> bool {
        matches!(self, Self::Drop | Self::Mask(_))
    }

    /// A rule that shows nothing which either of the two hides.
    pub(crate) fn stricter<'a>(&'a self, other: &'a Self) -> &'a Self {
        use Mask::{First, Hash, Integer, Last, Null, Paths, Salted, Text};
        match (self, other) {
            (one, other) if one == other => one,
            (Self::Keep, rule) | (rule, Self::Keep) => rule,
            (Self::Exclude | Self::Drop, _) | (_, Self::Exclude | Self::Drop) => &DROP,
            (Self::Mask(one), Self::Mask(two)) => match (one, two) {
                (Null | Text(_) | Integer(_), _) => self,
                (_, Null | Text(_) | Integer(_)) => other,
                (Hash, _) => self,
                (_, Hash) => other,
                (Salted(_), _) => self,
                (_, Salted(_)) => other,
                (First(one), First(two)) | (Last(one), Last(two)) if one < two => self,
                (First(_), First(_)) | (Last(_), Last(_)) => other,
                (First(_) | Last(_) | Paths(_), _) => &NULL,
            },
        }
    }
}

/// As `mask` spells it, but for the text of a constant and the paths.
impl fmt::Display for ColumnRule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Keep => f.write_str("keep"),
            Self::Exclude | Self::Drop => f.write_str("drop"),
            Self::Mask(Mask::Null) => f.write_str("null"),
            Self::Mask(Mask::Text(_) | Mask::Integer(_)) => f.write_str("a constant"),
            Self::Mask(Mask::Hash | Mask::Salted(_)) => f.write_str("hash"),
            Self::Mask(Mask::First(count)) => write!(f, "first({count})"),
            Self::Mask(Mask::Last(count)) => write!(f, "last({count})"),
            Self::Mask(Mask::Paths(_)) => f.write_str("paths"),
        }
    }
}
