//! The grammar of `exclude_columns`, `include_columns` and `mask`.

use super::entry::{Effect, Entry, Part};
use crate::filter::java::{self, Budget, Translated};
use crate::rule::PathStep;
use crate::{ColumnRule, Mask, PathRule};

/// An entry of a list of columns that cannot be used.
#[derive(Debug, thiserror::Error)]
pub enum ColumnRulesError {
    /// An entry opens a pattern or a quote and does not close it.
    #[error("the entry {0} has no closing `{1}` (in a list of columns, a comma ends an entry even inside a pattern)")]
    Unclosed(String, char),
    /// A pattern is not a regular expression.
    #[error("the pattern in {0} is not a regular expression that rowtide can use: {1}")]
    Pattern(String, String),
    /// An entry has too many parts, or an empty one.
    #[error(
        "the entry {0} is not COLUMN, TABLE.COLUMN or DATABASE.TABLE.COLUMN; put a name with a dot in backticks, and \
         `->` before the path of a mask"
    )]
    Shape(String),
    /// A name has a `*` in it.
    #[error("in the entry {0}, `*` cannot stand there; write a pattern such as /card_.*/")]
    Wildcard(String),
    /// A rule of `mask` has no action that is known.
    #[error(
        "the rule for {0} must end in `=` and one of drop, null, hash, keep, first(N), last(N), a whole number, or text \
         in quotes, and a comma must come before the next rule"
    )]
    Action(String),
    /// A rule of `mask` has a path that cannot be used.
    #[error(
        "the rule for {0} needs a path such as $.a.b, $.\"a b\"[0], $.list[*].* or $**.a, and an action other than keep"
    )]
    Path(String),
}

use ColumnRulesError as Error;

const QUOTES: [char; 3] = ['`', '\'', '"'];

/// Reads a list of columns between commas. A pattern must match a whole name, as in Maxwell's `exclude_columns`.
pub(super) fn columns(list: &str, effect: &Effect, budget: &mut Budget) -> Result<Vec<Entry>, Error> {
    let read = |text: &str| {
        let entry = entry(text, effect.clone(), budget)?;
        if matches!(entry.column, Part::Any) && *effect == Effect::Exclude {
            return Err(Error::Wildcard(text.to_owned()));
        }
        Ok(entry)
    };
    list.split(',').map(str::trim).filter(|text| !text.is_empty()).map(read).collect()
}

/// Reads a list of `COLUMNS[->PATH]=ACTION`. A pattern is searched for in a name, as in the filter.
pub(super) fn masks(mut list: &str, budget: &mut Budget) -> Result<Vec<Entry>, Error> {
    let mut entries = Vec::new();
    loop {
        list = list.trim_start_matches(|letter: char| letter == ',' || letter.is_whitespace());
        if list.is_empty() {
            return Ok(entries);
        }
        let (target, rest) = split_outside_quotes(list, &["=", ","])?;
        let (columns, path) = split_outside_quotes(target, &["->"])?;
        let columns = columns.trim();
        let action = rest.strip_prefix('=').and_then(|rest| action(rest.trim_start()));
        let ends = |(_, rest): &(_, &str)| rest.trim_start().is_empty() || rest.trim_start().starts_with(',');
        let rule;
        (rule, list) = action.filter(ends).ok_or_else(|| Error::Action(columns.to_owned()))?;
        let effect = match path.strip_prefix("->") {
            None => Effect::Rule(rule),
            Some(path) => {
                let steps = steps(path.trim_start_matches('>').trim()).filter(|_| rule != ColumnRule::Keep);
                Effect::Path(PathRule { steps: steps.ok_or_else(|| Error::Path(columns.to_owned()))?, rule })
            }
        };
        entries.push(entry(columns, effect, budget)?);
    }
}

/// Splits before the first of `marks` that is neither in quotes nor in a pattern.
fn split_outside_quotes<'a>(text: &'a str, marks: &[&str]) -> Result<(&'a str, &'a str), Error> {
    let mut open = None;
    let mut previous = ' ';
    for (at, letter) in text.char_indices() {
        match open {
            None if marks.iter().any(|mark| text[at..].starts_with(mark)) => return Ok(text.split_at(at)),
            None if letter == '/' || QUOTES.contains(&letter) => open = Some(letter),
            Some(closing) if letter == closing && previous != '\\' => open = None,
            _ => {}
        }
        previous = letter;
    }
    open.map_or(Ok((text, "")), |mark| Err(Error::Unclosed(text.to_owned(), mark)))
}

/// The action that `text` starts with, and what follows it.
fn action(text: &str) -> Option<(ColumnRule, &str)> {
    if text.starts_with(['\'', '"']) {
        return quoted(text).map(|(constant, rest)| (ColumnRule::Mask(Mask::Text(constant.into())), rest));
    }
    let (word, rest) = text.split_at(text.find(',').unwrap_or(text.len()));
    let word = word.trim().to_lowercase();
    let count = |name| word.strip_prefix(name)?.trim().strip_prefix('(')?.strip_suffix(')')?.trim().parse().ok();
    let mask = match &*word {
        "keep" => return Some((ColumnRule::Keep, rest)),
        "drop" => return Some((ColumnRule::Drop, rest)),
        "null" => Mask::Null,
        "hash" => Mask::Hash,
        _ => count("first")
            .map(Mask::First)
            .or(count("last").map(Mask::Last))
            .or(word.parse().ok().map(Mask::Integer))?,
    };
    Some((ColumnRule::Mask(mask), rest))
}

/// The text in the quotes that `text` starts with, in which a quote is doubled, and what follows it.
fn quoted(text: &str) -> Option<(String, &str)> {
    let quote = text.chars().next()?;
    let mut content = String::new();
    let mut rest = text;
    while let Some(opened) = rest.strip_prefix(quote) {
        if rest.len() < text.len() {
            content.push(quote);
        }
        let part;
        (part, rest) = opened.split_once(quote)?;
        content += part;
    }
    Some((content, rest))
}

/// A path in MySQL's syntax, which may be in single quotes.
fn steps(path: &str) -> Option<Box<[PathStep]>> {
    let bare = path.strip_prefix('\'').and_then(|path| path.strip_suffix('\'')).unwrap_or(path);
    let mut rest = bare.strip_prefix('$')?;
    let mut steps = Vec::new();
    while !rest.is_empty() {
        let step;
        (step, rest) = next_step(rest)?;
        steps.push(step);
    }
    steps.last().is_some_and(|last| *last != PathStep::AnyDepth).then(|| steps.into())
}

fn next_step(text: &str) -> Option<(PathStep, &str)> {
    if let Some(rest) = text.strip_prefix("**") {
        return Some((PathStep::AnyDepth, rest));
    }
    if let Some(opened) = text.strip_prefix('[') {
        let (index, rest) = opened.split_once(']')?;
        let step = if index.trim() == "*" { PathStep::AnyIndex } else { PathStep::Index(index.trim().parse().ok()?) };
        return Some((step, rest));
    }
    let member = text.strip_prefix('.')?;
    if let Some(rest) = member.strip_prefix('*') {
        return Some((PathStep::AnyKey, rest));
    }
    if member.starts_with('"') {
        let mut strings = serde_json::Deserializer::from_str(member).into_iter::<String>();
        let key = strings.next()?.ok()?;
        return Some((PathStep::Key(key.into()), &member[strings.byte_offset()..]));
    }
    let is_in_key = |letter: char| letter.is_alphanumeric() || matches!(letter, '_' | '$' | '-');
    let (key, rest) = member.split_at(member.find(|letter| !is_in_key(letter)).unwrap_or(member.len()));
    (!key.is_empty()).then(|| (PathStep::Key(key.into()), rest))
}

fn entry(text: &str, effect: Effect, budget: &mut Budget) -> Result<Entry, Error> {
    let is_mask = matches!(effect, Effect::Rule(_) | Effect::Path(_));
    let mut parts = Vec::new();
    let mut rest = Some(text);
    while let Some(unread) = rest {
        let part;
        (part, rest) = next_part(unread, text, is_mask, budget)?;
        parts.push(part);
    }
    if parts.len() > 3 {
        return Err(Error::Shape(text.to_owned()));
    }
    let [column, table, database] = [(); 3].map(|()| parts.pop().unwrap_or(Part::Any));
    Ok(Entry { written: text.to_owned(), database, table, column, effect, minds_case: false })
}

/// The first part of `text`, and what follows its dot. Errors quote the whole `entry`.
fn next_part<'a>(
    text: &'a str,
    entry: &str,
    is_mask: bool,
    budget: &mut Budget,
) -> Result<(Part, Option<&'a str>), Error> {
    let text = if is_mask { text.trim_start() } else { text };
    let is_mark = |mark: &char| matches!(mark, '/' | '`') || is_mask && QUOTES.contains(mark);
    let Some(mark) = text.chars().next().filter(is_mark) else {
        let (name, rest) = text.split_once('.').map_or((text, None), |(name, rest)| (name, Some(rest)));
        return match if is_mask { name.trim_end() } else { name } {
            "" => Err(Error::Shape(entry.to_owned())),
            "*" => Ok((Part::Any, rest)),
            name if name.contains('*') => Err(Error::Wildcard(entry.to_owned())),
            // Two rules without a comma between them would match nothing.
            name if is_mask && name.contains(char::is_whitespace) => Err(Error::Action(entry.to_owned())),
            name => Ok((Part::Name(name.to_owned()), rest)),
        };
    };
    let opened = &text[1..];
    let last = || opened.strip_suffix(mark).map(|inner| (inner, None));
    let split = opened.split_once(&format!("{mark}.")).map(|(inner, rest)| (inner, Some(rest))).or_else(last);
    let (inner, rest) = split.ok_or_else(|| Error::Unclosed(entry.to_owned(), mark))?;
    if mark != '/' {
        return Ok((Part::Name(inner.replace(&format!("{mark}{mark}"), &mark.to_string())), rest));
    }
    let translated = java::translate(&format!("(?iu){inner}"));
    let regex =
        if is_mask { translated } else { translated.map(Translated::anchored) }.and_then(|it| budget.compile(&it));
    let regex = regex.map_err(|error| Error::Pattern(entry.to_owned(), error.to_string()))?;
    Ok((Part::Pattern(regex), rest))
}
