//! Turns tokens into text, with random quotes, case, spaces and comments that leave the meaning as it is.

use fastrand::Rng;

#[derive(Clone, PartialEq)]
pub(super) enum Token {
    /// Written as it is, but for the case of a keyword.
    Word(String),
    Name(String),
    Text(String),
}

/// What every server passes over.
const GAPS: [&str; 10] = [
    "\n",
    "\t",
    "\r\n  ",
    "/**/",
    " /* , x INT ' */ ",
    " -- it's ) \n",
    " # \" DROP a\n",
    " /*!99999 UNSIGNED, /* nested */ y INT */ ",
    " /*M!999999 FIRST */ ",
    " /*+ ` */ ",
];

/// The grammar's names that look plain and are not.
#[rustfmt::skip]
const NEVER_BARE: [&str; 14] = [
    "key", "primary", "PRIMARY", "column", "if", "select", "constraint", "default", "like", "to", "partition", "table",
    "42", "2e3x",
];

/// What every server executes.
const EXECUTED: [&str; 3] = ["/*!", "/*!40101", "/*!50600"];

pub(super) fn spell(tokens: &[Token], sql_mode: &str, rng: &mut Rng) -> String {
    let (noisy, lower_case, tight) = (rng.u8(..8) == 0, rng.u8(..4) == 0, rng.bool());
    let start = rng.usize(..tokens.len());
    let executed = (!noisy && rng.u8(..10) == 0).then(|| (start, rng.usize(start..tokens.len())));
    let is_one_of = |token: &Token, marks: &[&str]| matches!(token, Token::Word(word) if marks.contains(&&**word));

    let mut sql = String::new();
    for (index, token) in tokens.iter().enumerate() {
        let follows = |marks| index == 0 || is_one_of(&tokens[index - 1], marks);
        let dotted = is_one_of(token, &["."]) || follows(&["."]);
        if noisy && rng.u8(..6) == 0 {
            sql += GAPS[rng.usize(..GAPS.len())];
        } else if !(dotted || tight && (is_one_of(token, &["(", ")", ",", "="]) || follows(&["(", ",", "="]))) {
            sql.push(' ');
        }
        if executed.is_some_and(|(first, _)| first == index) {
            sql += &format!("{} ", EXECUTED[rng.usize(..EXECUTED.len())]);
        }
        sql += &match token {
            Token::Word(word) if lower_case && !word.contains(['\'', '`']) => word.to_lowercase(),
            Token::Word(word) => word.clone(),
            Token::Name(name) => quote_name(name, sql_mode, rng),
            Token::Text(text) => quote_text(text, sql_mode, rng),
        };
        if executed.is_some_and(|(_, last)| last == index) {
            sql += " */";
        }
    }
    sql
}

fn quote_name(name: &str, sql_mode: &str, rng: &mut Rng) -> String {
    let is_plain = name.chars().all(|c| c.is_alphanumeric() || "_$".contains(c)) && !NEVER_BARE.contains(&name);
    match rng.u8(..6) {
        0..3 if is_plain => name.to_owned(),
        3 | 4 if sql_mode.contains("ANSI_QUOTES") => format!("\"{}\"", name.replace('"', "\"\"")),
        _ => rowtide_mysql::quote_name(name),
    }
}

fn quote_text(text: &str, sql_mode: &str, rng: &mut Rng) -> String {
    let quote = if sql_mode.contains("ANSI_QUOTES") || rng.u8(..4) > 0 { "'" } else { "\"" };
    let body = if sql_mode.contains("NO_BACKSLASH_ESCAPES") {
        text.replace(quote, &quote.repeat(2))
    } else {
        let escape = if rng.bool() { quote } else { "\\" };
        text.replace('\\', "\\\\").replace('\0', "\\0").replace('\n', "\\n").replace(quote, &[escape, quote].concat())
    };
    [quote, &body, quote].concat()
}
