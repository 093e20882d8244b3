//! One test of a name or a value.

use std::fmt;
use std::sync::Once;

use fancy_regex::Regex;
use rowtide_schema::same_identifier;

use super::java::{self, Budget, MAX_BACKTRACKS, RegexError};
use super::parse::is_word;

/// A Java regular expression, searched for anywhere in a text.
#[derive(Debug)]
pub(crate) struct Pattern {
    /// As it stood in the filter, with its quotes or slashes.
    written: Box<str>,
    matcher: Matcher,
}

#[derive(Debug)]
enum Matcher {
    Any,
    /// `^text$`, with nothing special in the text.
    Literal(Box<str>),
    /// Any text but this one, in any letter case.
    OtherThan(Box<str>),
    Regex {
        regex: Box<Regex>,
        warning: Once,
    },
}

impl Pattern {
    /// Compiles `source`, the regular expression that `written` stands for.
    pub(super) fn new(written: &str, source: &str, budget: &mut Budget) -> Result<Self, RegexError> {
        let anchored = source.strip_prefix('^').and_then(|rest| rest.strip_suffix('$'));
        let matcher = match anchored {
            _ if source.is_empty() => Matcher::Any,
            Some(text) if !text.contains(java::METACHARACTERS) => Matcher::Literal(text.into()),
            _ => {
                let regex = budget.compile(&java::translate(source)?)?;
                Matcher::Regex { regex: Box::new(regex), warning: Once::new() }
            }
        };
        Ok(Self { written: written.into(), matcher })
    }

    pub(super) fn any() -> Self {
        Self { written: "*".into(), matcher: Matcher::Any }
    }

    pub(super) fn other_than(text: &str) -> Self {
        Self { written: format!("not {text:?}").into(), matcher: Matcher::OtherThan(text.into()) }
    }

    /// Whether `name` is written out in it as a whole word, as `a` is in `/^(a|b)$/` and not in `/.*/`.
    pub(super) fn spells(&self, name: &str) -> bool {
        self.written.split(|letter: char| !letter.is_alphanumeric() && !"_-".contains(letter)).any(|word| word == name)
    }

    pub(super) fn is_any(&self) -> bool {
        matches!(self.matcher, Matcher::Any)
    }

    pub(super) fn literal(&self) -> Option<&str> {
        match &self.matcher {
            Matcher::Literal(text) => Some(text),
            _ => None,
        }
    }

    /// Whether `text` matches, or `in_doubt` if finding out takes too long. Callers pass the answer that keeps the
    /// row: a row too many can be deleted downstream, and a row too few is never noticed.
    pub(super) fn matches(&self, text: &str, in_doubt: bool) -> bool {
        match &self.matcher {
            Matcher::Any => true,
            Matcher::Literal(literal) => text.strip_prefix(&**literal).is_some_and(|rest| java::ends_at(literal, rest)),
            Matcher::OtherThan(other) => !same_identifier(other, text),
            Matcher::Regex { regex, warning } => regex.is_match(text).unwrap_or_else(|_| {
                warning.call_once(|| {
                    tracing::warn!(
                        "the filter pattern {self} gave up after {MAX_BACKTRACKS} steps on a text of {} bytes; it never \
                         excludes a row that it cannot decide on. Anchor it with `^`, or write it without look-around \
                         and back-references",
                        text.len()
                    );
                });
                in_doubt
            }),
        }
    }
}

impl fmt::Display for Pattern {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match &self.matcher {
            Matcher::Any => "*",
            Matcher::Literal(text) if is_word(text) => text,
            _ => &self.written,
        })
    }
}
