//! Splits decoded text into tokens, one at a time and without allocating.
//!
//! The text is decoded before it gets here, so the second byte of a `gbk` or `sjis` character is never mistaken
//! for a backslash or a backtick.

use rowtide_charset::Charset;

use crate::session::{Mode, Session};

#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Token<'a> {
    /// A keyword or a bare name; only its place tells which.
    Word(&'a str),
    /// A bare name that touches a dot, which makes even a reserved word a name.
    Name(&'a str),
    /// A quoted name, with its closing quote still doubled inside.
    QuotedName {
        body: &'a str,
        quote: char,
    },
    /// A string, with its escapes still in it.
    Text {
        body: &'a str,
        quote: char,
    },
    Number(&'a str),
    /// The digits of a hex (4 bits each) or bit (1 bit each) literal.
    Bytes {
        digits: &'a str,
        bits: u32,
    },
    Symbol(char),
    /// A string, name or comment that never ends.
    Unclosed,
    End,
}

/// A place in the text. Copying it is how the parser looks ahead.
#[derive(Clone, Copy)]
pub(super) struct Lexer<'a> {
    rest: &'a str,
    pub(super) session: &'a Session,
    in_executable_comment: bool,
    previous: Previous,
}

/// What ended exactly where the rest begins.
#[derive(Clone, Copy, PartialEq)]
enum Previous {
    Name,
    Dot,
    Other,
}

impl<'a> Lexer<'a> {
    pub(super) fn new(text: &'a str, session: &'a Session) -> Self {
        Self { rest: text, session, in_executable_comment: false, previous: Previous::Other }
    }

    pub(super) fn next_token(&mut self) -> Token<'a> {
        let length = self.rest.len();
        let closed = self.skip_blanks().is_some();
        if self.rest.len() != length {
            self.previous = Previous::Other;
        }
        let token = if closed { self.token() } else { None }.unwrap_or_else(|| {
            self.rest = "";
            Token::Unclosed
        });
        self.previous = match token {
            Token::Word(_) | Token::Name(_) | Token::QuotedName { .. } => Previous::Name,
            Token::Symbol('.') => Previous::Dot,
            _ => Previous::Other,
        };
        token
    }

    fn token(&mut self) -> Option<Token<'a>> {
        let Some(first) = self.rest.chars().next() else { return Some(Token::End) };
        match first {
            '`' => self.quoted_name('`'),
            '[' if self.session.has_mode(Mode::Mssql) => self.quoted_name(']'),
            '"' if self.session.has_mode(Mode::AnsiQuotes) => self.quoted_name('"'),
            '\'' | '"' => {
                let body = self.quoted(first, !self.session.has_mode(Mode::NoBackslashEscapes))?;
                Some(Token::Text { body, quote: first })
            }
            '.' if self.previous != Previous::Name && number_length(self.rest) > 0 => {
                Some(Token::Number(self.take(number_length(self.rest))))
            }
            _ if self.is_name_char(first) => self.word(),
            _ => {
                self.take(first.len_utf8());
                Some(Token::Symbol(first))
            }
        }
    }

    fn word(&mut self) -> Option<Token<'a>> {
        let (word, after) = self.rest.split_at(self.rest.find(|c| !self.is_name_char(c)).unwrap_or(self.rest.len()));
        if self.previous == Previous::Dot {
            return Some(Token::Name(self.take(word.len())));
        }
        for (letter, prefix, bits) in [("x", "0x", 4), ("b", "0b", 1)] {
            if word.eq_ignore_ascii_case(letter) && after.starts_with('\'') {
                self.rest = after;
                return Some(Token::Bytes { digits: self.quoted('\'', false)?, bits });
            }
            let digits = word.strip_prefix(prefix).unwrap_or_default();
            if !digits.is_empty() && digits.chars().all(|digit| digit.is_digit(1 << bits)) {
                self.rest = after;
                return Some(Token::Bytes { digits, bits });
            }
        }
        // Digits that run on into letters start a name, as in `1st`, unless the letters are an exponent.
        let number = number_length(self.rest);
        if number == word.len() || number > digit_count(word) {
            return Some(Token::Number(self.take(number)));
        }
        self.rest = after;
        let qualifies = after.strip_prefix('.').is_some_and(|next| next.starts_with(|c| self.is_name_char(c)));
        Some(if qualifies { Token::Name(word) } else { Token::Word(word) })
    }

    fn quoted_name(&mut self, quote: char) -> Option<Token<'a>> {
        Some(Token::QuotedName { body: self.quoted(quote, false)?, quote })
    }

    /// Takes an opening quote and all up to the closing `quote`, and returns what lies between.
    fn quoted(&mut self, quote: char, backslash_escapes: bool) -> Option<&'a str> {
        let inside = self.rest.get(1..)?;
        let mut chars = inside.chars();
        loop {
            let next = chars.next()?;
            if (next == '\\' && backslash_escapes) || (next == quote && chars.as_str().starts_with(quote)) {
                chars.next()?;
            } else if next == quote {
                self.rest = chars.as_str();
                return inside.get(..inside.len() - self.rest.len() - 1);
            }
        }
    }

    /// Skips spaces, comments and the brackets of executable comments. `None`: a comment never ends.
    fn skip_blanks(&mut self) -> Option<()> {
        loop {
            self.rest = self.rest.trim_start_matches(|c| self.is_space(c));
            let dashes = self.rest.strip_prefix("--").is_some_and(|after| !after.starts_with(|c| c > ' '));
            if dashes || self.rest.starts_with('#') {
                self.rest = self.rest.split_once('\n').map_or("", |(_, after)| after);
            } else if let Some(inside) = self.rest.strip_prefix("/*") {
                self.rest = self.enter_comment(inside)?;
            } else if let Some(after) = self.rest.strip_prefix("*/").filter(|_| self.in_executable_comment) {
                self.in_executable_comment = false;
                self.rest = after;
            } else {
                return Some(());
            }
        }
    }

    /// Where to go on after `/*`: inside the comment if this server executes it, else behind it.
    fn enter_comment(&mut self, inside: &'a str) -> Option<&'a str> {
        let version = self.session.version;
        let for_mariadb = inside.strip_prefix("M!").filter(|_| version.is_mariadb());
        let Some(code) = for_mariadb.or(inside.strip_prefix('!')) else {
            return Some(inside.split_once("*/")?.1);
        };
        let ends_at_six = || code.get(6..).is_some_and(|after| after.starts_with(|c| self.is_space(c)));
        let digits = match digit_count(code) {
            0..=4 => 0,
            6.. if version.is_mariadb() || (version.is_mysql_since(80034) && ends_at_six()) => 6,
            _ => 5,
        };
        let (since, code) = code.split_at(digits);
        let since = since.parse().unwrap_or(0);
        // MariaDB parted from MySQL before 5.7, and ignores what is meant for that release and later ones.
        let foreign = version.is_mariadb() && for_mariadb.is_none() && (50700..100_000).contains(&since);
        if since <= version.number && !foreign {
            self.in_executable_comment = true;
            return Some(code);
        }
        after_ignored_code(code)
    }

    fn is_space(&self, c: char) -> bool {
        matches!(c, ' ' | '\t'..='\r') || (c == '\u{a0}' && self.session.client_charset == Charset::LATIN1)
    }

    fn is_name_char(&self, c: char) -> bool {
        c.is_ascii_alphanumeric() || matches!(c, '_' | '$') || !(c.is_ascii() || self.is_space(c))
    }

    fn take(&mut self, length: usize) -> &'a str {
        let taken;
        (taken, self.rest) = self.rest.split_at(length);
        taken
    }
}

/// The text behind an executable comment that does not apply. Unlike a plain comment, it may hold comments.
fn after_ignored_code(mut code: &str) -> Option<&str> {
    loop {
        let (inside, after) = code.split_once("*/")?;
        if !inside.contains("/*") {
            return Some(after);
        }
        code = after;
    }
}

fn digit_count(text: &str) -> usize {
    text.bytes().take_while(u8::is_ascii_digit).count()
}

/// The length of the unsigned number that starts `text`, or 0.
fn number_length(text: &str) -> usize {
    let after_digits = |text| str::trim_start_matches(text, |c: char| c.is_ascii_digit());
    if digit_count(text.strip_prefix('.').unwrap_or(text)) == 0 {
        return 0;
    }
    let rest = after_digits(text);
    let rest = rest.strip_prefix('.').map_or(rest, after_digits);
    let exponent = rest.strip_prefix(['e', 'E']).map(|signed| signed.strip_prefix(['+', '-']).unwrap_or(signed));
    text.len() - exponent.filter(|digits| digit_count(digits) > 0).map_or(rest, after_digits).len()
}
