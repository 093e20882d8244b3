//! Java's regular expressions that match a whole name, such as `shop.orders`, as those of Debezium's options do.

use std::fmt;

use fancy_regex::Regex;

use super::java::{self, Budget};

/// A pattern for whole names. It is cheap to clone.
#[derive(Clone)]
pub struct NameRegex {
    written: String,
    regex: Regex,
}

/// Patterns of which any may match.
#[derive(Debug, Clone, Default)]
pub struct NameList(Vec<NameRegex>);

/// Why a pattern cannot be used.
#[derive(Debug, thiserror::Error)]
#[error("has a pattern that rowtide cannot use: {0}")]
pub struct NameRegexError(String);

impl NameRegex {
    /// One in which letter case counts.
    pub fn new(source: &str) -> Result<Self, NameRegexError> {
        Self::compile(source, "", &mut Budget::default())
    }

    fn compile(source: &str, flags: &str, budget: &mut Budget) -> Result<Self, NameRegexError> {
        let regex = java::translate(&format!("{flags}{source}")).and_then(|it| budget.compile(&it.anchored()));
        Ok(Self { written: source.to_owned(), regex: regex.map_err(|error| NameRegexError(error.to_string()))? })
    }

    /// Whether it matches `name`, or `in_doubt` if finding out takes too long.
    pub fn matches(&self, name: &str, in_doubt: bool) -> bool {
        self.regex.is_match(name).unwrap_or(in_doubt)
    }

    /// `replacement` with the groups of `name` for `$1` and `${group}`, if `name` matches. A backslash keeps the next character.
    pub fn replace(&self, name: &str, replacement: &str) -> Option<String> {
        let groups = self.regex.captures(name).ok()??;
        let mut replaced = String::new();
        for piece in pieces(replacement, self.regex.captures_len()) {
            replaced += match piece {
                Piece::Text(text) => text,
                Piece::Number(number) => groups.get(number).map_or("", |group| group.as_str()),
                Piece::Name(name) => groups.name(name).map_or("", |group| group.as_str()),
            };
        }
        Some(replaced)
    }

    /// Whether it has each group that `replacement` refers to.
    pub fn has_groups_of(&self, replacement: &str) -> bool {
        pieces(replacement, self.regex.captures_len()).all(|piece| match piece {
            Piece::Text(_) => true,
            Piece::Number(number) => number < self.regex.captures_len(),
            Piece::Name(name) => self.regex.capture_names().any(|own| own == Some(name)),
        })
    }
}

enum Piece<'a> {
    Text(&'a str),
    Number(usize),
    Name(&'a str),
}

/// As in Java, a number takes a further digit only if there are that many `groups`.
fn pieces(mut rest: &str, groups: usize) -> impl Iterator<Item = Piece<'_>> {
    std::iter::from_fn(move || {
        let piece;
        (piece, rest) = if let Some((name, after)) = rest.strip_prefix("${").and_then(|opened| opened.split_once('}')) {
            (Piece::Name(name), after)
        } else if let Some(digits) = rest.strip_prefix('$') {
            let number =
                |length| digits.get(..length).filter(|it| it.bytes().all(|byte| byte.is_ascii_digit()))?.parse().ok();
            let length = if number(2).is_some_and(|number: usize| number < groups) { 2 } else { 1 };
            number(length).map_or((Piece::Name(""), digits), |number| (Piece::Number(number), &digits[length..]))
        } else {
            let text = rest.strip_prefix('\\').unwrap_or(rest);
            let (letter, after) = text.split_at(text.chars().next()?.len_utf8());
            (Piece::Text(letter), after)
        };
        Some(piece)
    })
}

impl fmt::Debug for NameRegex {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.written.fmt(f)
    }
}

impl NameList {
    /// Reads patterns between commas, in which letter case does not count. A comma in brackets or after a backslash
    /// belongs to its pattern.
    pub fn parse(list: &str) -> Result<Self, NameRegexError> {
        let mut depth = 0_usize;
        let mut is_escaped = false;
        let sources = list.split(|letter| {
            let counts = !is_escaped;
            is_escaped = counts && letter == '\\';
            match letter {
                '(' | '[' | '{' if counts => depth += 1,
                ')' | ']' | '}' if counts => depth = depth.saturating_sub(1),
                _ => {}
            }
            counts && letter == ',' && depth == 0
        });
        let mut budget = Budget::default();
        let sources = sources.map(str::trim).filter(|source| !source.is_empty());
        sources.map(|source| NameRegex::compile(source, "(?iu)", &mut budget)).collect::<Result<_, _>>().map(Self)
    }

    /// Whether it has no pattern.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Whether any pattern [matches](NameRegex::matches).
    pub fn matches(&self, name: &str, in_doubt: bool) -> bool {
        self.0.iter().any(|pattern| pattern.matches(name, in_doubt))
    }

    /// Its patterns, in order.
    pub fn patterns(&self) -> &[NameRegex] {
        &self.0
    }
}

/// Lists of the databases and tables to follow or to leave out. They hold whatever a [`Filter`](super::Filter)'s rules say.
#[derive(Debug, Clone, Default)]
pub struct TableLists {
    /// The only databases, unless it is empty.
    pub included_databases: NameList,
    /// Those to leave out.
    pub excluded_databases: NameList,
    /// The only tables, as `database.table`, unless it is empty.
    pub included_tables: NameList,
    /// Those to leave out.
    pub excluded_tables: NameList,
}

impl TableLists {
    /// Whether they leave nothing out.
    pub fn is_empty(&self) -> bool {
        let Self { included_databases, excluded_databases, included_tables, excluded_tables } = self;
        [included_databases, excluded_databases, included_tables, excluded_tables].iter().all(|list| list.is_empty())
    }

    /// A database itself has an empty `table`.
    pub(super) fn admit(&self, database: &str, table: &str) -> bool {
        let admit = |included: &NameList, excluded: &NameList, name: &str| {
            (included.is_empty() || included.matches(name, true)) && !excluded.matches(name, false)
        };
        admit(&self.included_databases, &self.excluded_databases, database)
            && (table.is_empty() || admit(&self.included_tables, &self.excluded_tables, &format!("{database}.{table}")))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_list_matches_whole_names_in_any_case() {
        let list = NameList::parse(r" shop.orders , a\.t\d{1,2},x\,y,").unwrap();
        let matched = ["SHOP.Orders", "shop.orders2", "myshop.orders", "a.t12", "a.t123", "x,y"]
            .map(|it| list.matches(it, false));
        assert_eq!(matched, [true, false, false, true, false, true]);
        assert!(NameList::parse("a(").is_err());
    }

    #[test]
    fn groups_are_put_in_as_java_does() {
        let pattern = NameRegex::new(r"(\w+)\.(?<table>.*)").unwrap();
        assert_eq!(pattern.replace("shop.orders", r"$12_${table}\$$0").unwrap(), "shop2_orders$shop.orders");
        assert_eq!(pattern.replace("-.orders", "$1"), None);
        assert_eq!(["$2", "$3", "${other}", "$x"].map(|it| pattern.has_groups_of(it)), [true, false, false, false]);
    }
}
