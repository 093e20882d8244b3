//! `DATABASE.TABLE` with patterns, for the rules that say what becomes of a table's messages.

use std::sync::Arc;

use rowtide_schema::TableName;

use super::java::Budget;
use super::pattern::Pattern;

/// One part of a rule: `*`, a word in which `*` stands for any text, a quoted name, or a `/regex/`.
#[derive(Debug, Clone)]
pub(crate) enum NamePattern {
    Any,
    Name(String),
    Regex(Arc<Pattern>),
}

/// The tables that a rule is for.
#[derive(Debug, Clone)]
pub(crate) struct TablePattern {
    pub(crate) database: NamePattern,
    pub(crate) table: NamePattern,
}

impl NamePattern {
    /// As in a filter, letter case counts, and a regex may match anywhere.
    pub(crate) fn matches(&self, name: &str) -> bool {
        match self {
            Self::Any => true,
            Self::Name(own) => own == name,
            Self::Regex(pattern) => pattern.matches(name, false),
        }
    }

    /// The one name that it matches, if it is no pattern.
    pub(crate) fn name(&self) -> Option<&str> {
        if let Self::Name(name) = self { Some(name) } else { None }
    }
}

impl TablePattern {
    pub(crate) fn matches(&self, name: &TableName) -> bool {
        self.database.matches(&name.database) && self.table.matches(&name.table)
    }

    /// Whether it spells out one table.
    pub(crate) fn is_plain(&self) -> bool {
        self.database.name().is_some() && self.table.name().is_some()
    }
}

/// Reads the text of a list of rules. An error says what is wrong at [`rest`](Self::rest).
pub(crate) struct RuleReader<'a> {
    pub(crate) rest: &'a str,
    budget: Budget,
}

impl<'a> RuleReader<'a> {
    pub(crate) fn new(text: &'a str) -> Self {
        Self { rest: text, budget: Budget::default() }
    }

    /// Passes `symbol` and the spaces around it, if it comes next.
    pub(crate) fn eat(&mut self, symbol: char) -> bool {
        let after = self.rest.trim_start().strip_prefix(symbol);
        self.rest = after.unwrap_or(self.rest).trim_start();
        after.is_some()
    }

    /// The text up to a space or one of `ends`.
    pub(crate) fn word(&mut self, ends: &str) -> &'a str {
        let end = self.rest.find(|letter: char| letter.is_whitespace() || ends.contains(letter));
        let (word, rest) = self.rest.split_at(end.unwrap_or(self.rest.len()));
        self.rest = rest;
        word
    }

    pub(crate) fn table(&mut self) -> Result<TablePattern, String> {
        let database = self.pattern()?;
        if !self.eat('.') {
            return Err("expected `.` and a table, or `.*` for every table".to_owned());
        }
        Ok(TablePattern { database, table: self.pattern()? })
    }

    pub(crate) fn pattern(&mut self) -> Result<NamePattern, String> {
        if let Some(name) = self.enclosed(&['`', '\'', '"'])? {
            return Ok(NamePattern::Name(name.to_owned()));
        }
        if let Some(regex) = self.enclosed(&['/'])? {
            return self.compile(&format!("/{regex}/"), regex);
        }
        match self.word(".,=+") {
            "" => Err("expected a name".to_owned()),
            "*" => Ok(NamePattern::Any),
            word if word.contains('*') => self.compile(word, &format!(r"^\Q{}\E$", word.replace('*', r"\E.*\Q"))),
            word => Ok(NamePattern::Name(word.to_owned())),
        }
    }

    /// The text between two of the same of `marks`, if one comes next. One behind a backslash ends nothing.
    fn enclosed(&mut self, marks: &[char]) -> Result<Option<&'a str>, String> {
        let Some(mark) = self.rest.chars().next().filter(|first| marks.contains(first)) else { return Ok(None) };
        let body = &self.rest[1..];
        let end = body.match_indices(mark).map(|(at, _)| at).find(|&at| !body[..at].ends_with('\\'));
        let end = end.ok_or_else(|| format!("the closing {mark} is missing"))?;
        self.rest = &body[end + 1..];
        Ok(Some(&body[..end]))
    }

    fn compile(&mut self, written: &str, source: &str) -> Result<NamePattern, String> {
        let pattern = Pattern::new(written, source, &mut self.budget);
        Ok(NamePattern::Regex(pattern.map_err(|error| format!("{written} cannot be used: {error}"))?.into()))
    }
}
