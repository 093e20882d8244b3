//! Why a definition could not be worked out.

/// The longest piece of a statement that a reason may quote, in characters.
const MAX_QUOTED: usize = 64;

/// Why a statement or a column type could not be followed. It quotes one name or keyword at most, never a value.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum NotUnderstood {
    /// The text leaves the grammar that the parser knows.
    #[error("the DDL parser did not expect {0}")]
    Syntax(String),
    /// A type that this release does not know.
    #[error("the column type {0} is not known")]
    Type(String),
    /// A character set or collation that this release does not know.
    #[error("the character set or collation {0} is not known")]
    Charset(String),
    /// The statement does not fit the definition that the catalog holds, which was therefore out of date.
    #[error("the statement does not fit the stored definition at {0}")]
    Mismatch(String),
    /// The statement is clear, but its outcome depends on something that the log does not hold.
    #[error("{0}")]
    Outcome(&'static str),
}

/// Quotes a name for a reason, shortened and with control characters escaped.
pub(crate) fn quoted(name: &str) -> String {
    format!("{:?}", name.chars().take(MAX_QUOTED).collect::<String>())
}

pub(crate) type Result<T, E = NotUnderstood> = std::result::Result<T, E>;
