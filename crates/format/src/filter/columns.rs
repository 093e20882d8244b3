//! Which columns are delivered: Maxwell's `exclude_columns`.

use fancy_regex::Regex;

use super::java;

/// Columns to leave out of every table's rows. The default leaves out none.
#[derive(Debug, Clone, Default)]
pub struct ExcludedColumns {
    names: Vec<String>,
    patterns: Vec<Regex>,
}

/// An entry of the list given to [`ExcludedColumns::parse`] that cannot be used.
#[derive(Debug, thiserror::Error)]
pub enum ExcludedColumnsError {
    /// An entry opens a pattern and does not close it.
    #[error("the pattern {0} has no closing `/` (a comma ends an entry, even inside a pattern)")]
    Unclosed(String),
    /// A pattern is not a regular expression.
    #[error("the pattern {0} is not a regular expression that rowtide can use: {1}")]
    Pattern(String, String),
}

impl ExcludedColumns {
    /// Reads a comma-separated list of exact names and `/patterns/`. A pattern is Java's, and must match a whole name.
    pub fn parse(list: &str) -> Result<Self, ExcludedColumnsError> {
        let mut excluded = Self::default();
        for entry in list.split(',').map(str::trim).filter(|entry| !entry.is_empty()) {
            let Some(opened) = entry.strip_prefix('/') else {
                excluded.names.push(entry.to_owned());
                continue;
            };
            let pattern = opened.strip_suffix('/').ok_or_else(|| ExcludedColumnsError::Unclosed(entry.to_owned()))?;
            let whole_name = java::translate(pattern).and_then(|pattern| java::compile(&format!(r"\A(?:{pattern})\z")));
            let refuse = |error: java::RegexError| ExcludedColumnsError::Pattern(entry.to_owned(), error.to_string());
            excluded.patterns.push(whole_name.map_err(refuse)?);
        }
        Ok(excluded)
    }

    /// Whether the column `name` is left out. Case matters.
    ///
    /// A pattern that takes too long to decide leaves it out, since such columns often hold secrets.
    pub fn contains(&self, name: &str) -> bool {
        let matches = |pattern: &Regex| {
            pattern.is_match(name).unwrap_or_else(|error| {
                tracing::warn!("column {name:?} is left out, as a pattern in exclude_columns cannot decide: {error}");
                true
            })
        };
        self.names.iter().any(|excluded| excluded == name) || self.patterns.iter().any(matches)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_and_patterns_match_whole_names() {
        let excluded = ExcludedColumns::parse("a.b, /secret|pin_.*/,").unwrap();
        for name in ["a.b", "secret", "pin_code"] {
            assert!(excluded.contains(name), "{name}");
        }
        for name in ["", "axb", "A.B", "secrets", "my_pin_code"] {
            assert!(!excluded.contains(name), "{name}");
        }
    }

    #[test]
    fn a_pattern_means_what_it_does_in_java() {
        let excluded = ExcludedColumns::parse(r"/x\w/, /\Qa.b\E/, /(?!card_type)card.*/, /(?i)é/").unwrap();
        for name in ["xa", "a.b", "card_number", "é"] {
            assert!(excluded.contains(name), "{name}");
        }
        for name in ["xé", "axb", "card_type", "É"] {
            assert!(!excluded.contains(name), "{name}");
        }
    }

    #[test]
    fn a_broken_pattern_is_an_error() {
        for list in ["/a", "/", "/a{1,2}/", "/(/", "/a)|(b/"] {
            assert!(ExcludedColumns::parse(list).is_err(), "{list}");
        }
    }
}
