//! Reads the rules in `grammar/`, which are written from the servers' manuals and grammars.
//!
//! A line `name, synonym:` starts a rule. Each indented line after it is an alternative: a weight, maybe a `@tag` that
//! limits it to some servers, and a pattern.
//!
//! | In a pattern | Meaning |
//! |---|---|
//! | `<rule>` | That rule, or the generator's own of that name |
//! | `<rule#1>` | The same, and every `<rule#1>` of a statement is alike |
//! | `{a\|b}`, `[a]` | One of them; `a` one time in three |
//! | `«text»`, `‹name›` | A string or a name, to be quoted as the session needs; `\n`, `\r`, `\t`, `\0` and `\\` work |

use std::collections::HashMap;
use std::iter::{self, Peekable};
use std::str::Chars;

use rowtide_testkit::Kind;

use super::spelling::Token;

const FILES: [&str; 3] =
    [include_str!("grammar/statements.txt"), include_str!("grammar/columns.txt"), include_str!("grammar/values.txt")];

#[derive(Clone)]
pub(super) enum Part {
    Token(Token),
    Rule(String),
    /// Each alternative is listed as often as its weight says.
    Choice(Vec<Pattern>),
}

pub(super) type Pattern = std::rc::Rc<[Part]>;

/// The alternatives of each rule.
pub(super) type Grammar = HashMap<&'static str, Vec<Pattern>>;

pub(super) fn read(kind: Kind) -> Grammar {
    let (mut grammar, mut names) = (Grammar::new(), "");
    for line in FILES.iter().flat_map(|file| file.lines()).filter(|line| !line.is_empty() && !line.starts_with('#')) {
        let Some(alternative) = line.strip_prefix("  ") else {
            names = line.strip_suffix(':').expect("the name of a rule");
            continue;
        };
        let (weight, rest) = alternative.split_once(' ').unwrap_or((alternative, ""));
        let (tag, text) = rest.strip_prefix('@').and_then(|rest| rest.split_once(' ')).unwrap_or(("all", rest));
        let weight = if applies(tag, kind) { weight.parse().expect("a weight") } else { 0 };
        let mut chars = text.chars().peekable();
        let pattern = pattern(&mut chars);
        assert!(chars.next().is_none(), "unbalanced: {line}");
        for name in names.split(", ") {
            grammar.entry(name).or_default().extend(iter::repeat_n(pattern.clone(), weight));
        }
    }
    grammar
}

fn applies(tag: &str, kind: Kind) -> bool {
    match tag {
        "all" => true,
        "mariadb" => kind == Kind::MariaDb,
        "mysql" => kind != Kind::MariaDb,
        "mysql8" => !applies("old", kind),
        "mysql9" => kind == Kind::MySql96,
        "old" => matches!(kind, Kind::MySql57 | Kind::MariaDb),
        "new" => kind != Kind::MySql57,
        _ => panic!("no tag is called {tag}"),
    }
}

/// Reads up to the end of the line or of the enclosing brackets.
fn pattern(chars: &mut Peekable<Chars<'_>>) -> Pattern {
    let mut parts = Vec::new();
    while let Some(first) = chars.next_if(|c| !"|}]".contains(*c)) {
        parts.push(match first {
            ' ' => continue,
            '<' => Part::Rule(enclosed(chars, '>')),
            '«' => Part::Token(Token::Text(enclosed(chars, '»'))),
            '‹' => Part::Token(Token::Name(enclosed(chars, '›'))),
            '[' | '{' => {
                let mut choices = vec![Pattern::default(); if first == '[' { 2 } else { 0 }];
                choices.push(pattern(chars));
                while chars.next().expect("a closing bracket") == '|' {
                    choices.push(pattern(chars));
                }
                Part::Choice(choices)
            }
            _ => {
                let rest = iter::from_fn(|| chars.next_if(|c| !" |}]".contains(*c)));
                Part::Token(Token::Word(iter::once(first).chain(rest).collect()))
            }
        });
    }
    parts.into()
}

fn enclosed(chars: &mut Peekable<Chars<'_>>, end: char) -> String {
    let mut text = String::new();
    while let Some(next) = chars.next().filter(|c| *c != end) {
        text.push(match (next == '\\').then(|| chars.next()).flatten() {
            Some('n') => '\n',
            Some('r') => '\r',
            Some('t') => '\t',
            Some('0') => '\0',
            escaped => escaped.unwrap_or(next),
        });
    }
    text
}
