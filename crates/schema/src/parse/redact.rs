//! Takes the values of some columns out of a DDL statement.
//!
//! A *clause* lies between two commas of a table's definition or of an `ALTER`. Whatever can hold a column's value is a
//! literal in a clause that names the column (a default, a label, a check, an expression), or the bound of a partition.

use std::ops::Range;

use super::lexer::{Lexer, Token};
use crate::Statement;

/// How much of what a statement says about a column is taken out.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Redaction {
    /// Nothing.
    None,
    /// The strings of its default. The statement still runs.
    Default,
    /// Every literal but the size of its type.
    Literals,
}

struct Lexeme<'a> {
    token: Token<'a>,
    place: Range<usize>,
    /// How many parentheses are open around it.
    depth: usize,
}

impl Lexeme<'_> {
    fn is(&self, keyword: &str) -> bool {
        matches!(self.token, Token::Word(word) if word.eq_ignore_ascii_case(keyword))
    }

    fn is_string(&self) -> bool {
        matches!(self.token, Token::Text { .. } | Token::Bytes { .. } | Token::Unclosed)
    }

    fn redaction(&self, of_column: &impl Fn(&str) -> Redaction) -> Redaction {
        match self.token {
            Token::Word(name) | Token::Name(name) => of_column(name),
            Token::QuotedName { body, quote } => {
                of_column(&body.replace(&format!("{quote}{quote}"), &quote.to_string()))
            }
            _ => Redaction::None,
        }
    }
}

impl Statement {
    /// Its text without what `of_column` says of each name. A string becomes `''`, and a number `0`.
    ///
    /// Where the text does not say by which columns a table is partitioned, bounds go if `hides_bounds`.
    pub fn redacted_sql(&self, of_column: impl Fn(&str) -> Redaction, hides_bounds: bool) -> String {
        let sql = self.sql();
        let lexemes = self.lexemes();
        let mut hidden = Vec::new();
        let (definition, partitions) = lexemes.split_at(start_of_partitions(&lexemes));
        for clause in clauses(definition) {
            match clause.iter().map(|lexeme| lexeme.redaction(&of_column)).max() {
                Some(Redaction::Literals) => hidden.extend(literals(clause)),
                Some(Redaction::Default) => hidden.extend(default_strings(clause)),
                Some(Redaction::None) | None => {}
            }
        }
        let names_columns = partitions.get(1).is_some_and(|word| word.is("BY"));
        let names_hidden = || partitions.iter().any(|lexeme| lexeme.redaction(&of_column) == Redaction::Literals);
        if hides_bounds && (!names_columns || names_hidden()) {
            hidden.extend(bounds(partitions));
        }
        let mut out = String::new();
        let mut copied = 0;
        for Lexeme { token, place, .. } in hidden {
            out += &sql[copied..place.start];
            out += if matches!(token, Token::Number(_)) { "0" } else { "''" };
            copied = place.end;
        }
        out + &sql[copied..]
    }

    fn lexemes(&self) -> Vec<Lexeme<'_>> {
        let length = self.sql().len();
        let mut lexer = Lexer::new(self.sql(), &self.session);
        let mut lexemes = Vec::new();
        let mut depth = 0_usize;
        loop {
            let token = lexer.next_token();
            if token == Token::End {
                return lexemes;
            }
            depth = depth.saturating_sub(usize::from(token == Token::Symbol(')')));
            lexemes.push(Lexeme { token, place: lexer.latest_place(length), depth });
            depth += usize::from(token == Token::Symbol('('));
        }
    }
}

fn start_of_partitions(lexemes: &[Lexeme<'_>]) -> usize {
    lexemes.iter().position(|lexeme| lexeme.depth == 0 && lexeme.is("PARTITION")).unwrap_or(lexemes.len())
}

/// The list of a `CREATE`, and that of an `ADD (…)`, hold clauses too.
fn clauses<'l, 'a>(lexemes: &'l [Lexeme<'a>]) -> Vec<&'l [Lexeme<'a>]> {
    let mut opens_list = lexemes.first().is_some_and(|first| first.is("CREATE"));
    let mut is_in_list = false;
    let mut clauses = Vec::new();
    let mut start = 0;
    for (index, lexeme) in lexemes.iter().enumerate() {
        let ends_clause = match (lexeme.token, lexeme.depth) {
            (Token::Symbol('('), 0) => {
                let follows_add = lexemes[..index].last().is_some_and(|word| word.is("ADD") || word.is("COLUMN"));
                is_in_list = std::mem::take(&mut opens_list) || follows_add;
                is_in_list
            }
            (Token::Symbol(')'), 0) => std::mem::take(&mut is_in_list),
            (Token::Symbol(','), depth) => depth == usize::from(is_in_list),
            _ => false,
        };
        if ends_clause {
            clauses.push(&lexemes[start..index]);
            start = index + 1;
        }
    }
    clauses.push(&lexemes[start..]);
    clauses
}

/// A number in parentheses before any word that starts an expression is a size, as in `DECIMAL(9, 2)` or `KEY (name(8))`.
fn literals<'l, 'a>(clause: &'l [Lexeme<'a>]) -> impl Iterator<Item = &'l Lexeme<'a>> {
    let starts_values = |lexeme: &Lexeme<'_>| {
        ["DEFAULT", "CHECK", "AS"].iter().any(|word| lexeme.is(word)) || {
            matches!(lexeme.token, Token::Symbol(symbol) if !"(),.".contains(symbol))
        }
    };
    let double_parenthesis = clause.windows(2).position(|pair| pair.iter().all(|it| it.token == Token::Symbol('(')));
    let values =
        clause.iter().position(starts_values).into_iter().chain(double_parenthesis).min().unwrap_or(usize::MAX);
    let is_hidden = move |(index, lexeme): &(usize, &Lexeme<'_>)| {
        lexeme.is_string() || *index > values && matches!(lexeme.token, Token::Number(_))
    };
    clause.iter().enumerate().filter(is_hidden).map(|(_, lexeme)| lexeme)
}

/// A default ends at the next attribute. A word before a string is its character set.
fn default_strings<'l, 'a>(clause: &'l [Lexeme<'a>]) -> impl Iterator<Item = &'l Lexeme<'a>> {
    let mut rest = clause.iter().skip_while(|lexeme| !lexeme.is("DEFAULT"));
    let depth = rest.next().map_or(0, |keyword| keyword.depth);
    let is_attribute = move |lexeme: &Lexeme<'_>| {
        lexeme.depth == depth && matches!(lexeme.token, Token::Word(word) if word.len() > 1 && !word.starts_with('_'))
    };
    rest.take_while(move |lexeme| !is_attribute(lexeme)).filter(|lexeme| lexeme.is_string())
}

/// The literals in the parentheses that follow each `VALUES`.
fn bounds<'l, 'a>(partitions: &'l [Lexeme<'a>]) -> impl Iterator<Item = &'l Lexeme<'a>> {
    let mut values_depth = None;
    partitions.iter().filter(move |lexeme| {
        if lexeme.is("VALUES") {
            values_depth = Some(lexeme.depth);
        }
        let is_inside = values_depth.is_some_and(|depth| lexeme.depth > depth);
        is_inside && (lexeme.is_string() || matches!(lexeme.token, Token::Number(_)))
    })
}

#[cfg(test)]
mod tests {
    use rowtide_binlog::ServerVersion;

    use super::*;
    use crate::Session;

    /// What is to go stands between `«` and `»`.
    fn check(redaction: Redaction, statements: &[&str]) {
        let session = Session::new(ServerVersion::parse("8.4.2").unwrap(), Some("d"));
        for marked in statements {
            let statement = Statement::new(marked.replace(['«', '»'], "").as_bytes(), &session);
            let blank = |(index, part): (usize, &'_ str)| match index % 2 {
                0 => part.to_owned(),
                _ if part.starts_with(|first: char| first.is_ascii_digit()) && !part.starts_with("0x") => {
                    "0".to_owned()
                }
                _ => "''".to_owned(),
            };
            let expected: String = marked.split(['«', '»']).enumerate().map(blank).collect();
            let of_column = |name: &str| if name == "pin" { redaction } else { Redaction::None };
            assert_eq!(statement.redacted_sql(of_column, redaction == Redaction::Literals), expected);
        }
    }

    #[test]
    fn only_the_strings_of_a_default_go() {
        check(
            Redaction::Default,
            &[
                "CREATE TABLE t (a TEXT DEFAULT 'kept', `pin` CHAR(4) DEFAULT «'1''\\'é'» COMMENT 'kept', b TEXT DEFAULT 'kept')",
                "ALTER TABLE t /* don't */ ADD pin TEXT DEFAULT (CONCAT(_utf8mb4«'1'», «\"2\"»)), ALTER b SET DEFAULT 'kept'",
                "ALTER TABLE t /*!50100 ALTER pin SET default «x'31'» */",
                "ALTER TABLE t ADD (pin CHAR(1) DEFAULT N«'1'», b CHAR(4) DEFAULT 'kept')",
                "CREATE TABLE t (pin TEXT DEFAULT NULL COMMENT 'kept') DEFAULT CHARSET 'utf8' COMMENT 'pin DEFAULT ''kept'",
            ],
        );
    }

    #[test]
    fn all_literals_go_but_sizes() {
        check(
            Redaction::Literals,
            &[
                "CREATE TABLE t (a INT DEFAULT 7, pin DECIMAL(9, 2) DEFAULT -«1.5», CHECK («12» <> pin), KEY (pin(4))) COMMENT 'kept'",
                "ALTER TABLE t MODIFY pin ENUM(«'a'», «0x62») DEFAULT «'a'», ADD b ENUM('kept')",
                "ALTER TABLE t ADD b INT AS (pin IN («1», «2»)), ADD KEY ((FIELD(pin, «3»)))",
                "CREATE TABLE t (pin INT) PARTITION BY LIST (pin) (PARTITION p VALUES IN («1», «2») COMMENT 'kept')",
                "CREATE TABLE t (pin INT, a INT) PARTITION BY RANGE (a) (PARTITION p VALUES LESS THAN (7))",
                "ALTER TABLE t ADD PARTITION (PARTITION p VALUES LESS THAN («'x'»), PARTITION q VALUES LESS THAN (MAXVALUE))",
            ],
        );
    }
}
