//! The parser's view of the tokens: keywords, names, lists, and skipping.

use rowtide_charset::Charset;

use super::lexer::{Lexer, Token};
use super::{literal, quoted_name};
use crate::TableName;
use crate::error::{NotUnderstood, Result, quoted};
use crate::lookalike;
use crate::session::{Mode, Session};

/// The most items in one list. An `ENUM` may have 65,535 labels; no other list of a server comes close.
const MAX_LIST_ITEMS: usize = 1 << 16;

/// The next token, and the way to those behind it. A copy can look ahead without moving the original.
#[derive(Clone, Copy)]
pub(super) struct Cursor<'a> {
    pub(super) token: Token<'a>,
    lexer: Lexer<'a>,
}

impl<'a> Cursor<'a> {
    pub(super) fn new(text: &'a str, session: &'a Session) -> Self {
        let mut lexer = Lexer::new(text, session);
        Self { token: lexer.next_token(), lexer }
    }

    pub(super) fn session(&self) -> &'a Session {
        self.lexer.session
    }

    pub(super) fn advance(&mut self) {
        self.token = self.lexer.next_token();
    }

    /// The cursor one token on.
    pub(super) fn ahead(mut self) -> Self {
        self.advance();
        self
    }

    /// Whether a space or a comment precedes the next token.
    pub(super) fn is_spaced(&self) -> bool {
        self.lexer.is_spaced
    }

    pub(super) fn has_met_executable_comment(&self) -> bool {
        self.lexer.has_met_executable_comment
    }

    /// Whether `other`, which reads the same text, is further on.
    pub(super) fn is_before(&self, other: &Self) -> bool {
        self.lexer.remaining() > other.lexer.remaining()
    }

    pub(super) fn at_end(&self) -> bool {
        matches!(self.token, Token::End | Token::Symbol(';'))
    }

    /// Takes the keywords of `phrase`, which are separated by spaces, if all of them come next.
    pub(super) fn eat(&mut self, phrase: &str) -> bool {
        let mut trial = *self;
        for keyword in phrase.split(' ') {
            if !matches!(trial.token, Token::Word(word) if word.eq_ignore_ascii_case(keyword)) {
                return false;
            }
            trial.advance();
        }
        *self = trial;
        true
    }

    /// Takes the first of `phrases` that comes next.
    pub(super) fn eat_any(&mut self, phrases: &[&str]) -> bool {
        phrases.iter().any(|phrase| self.eat(phrase))
    }

    pub(super) fn at_any(mut self, phrases: &[&str]) -> bool {
        self.eat_any(phrases)
    }

    pub(super) fn at_symbol(&self, symbol: char) -> bool {
        self.token == Token::Symbol(symbol)
    }

    pub(super) fn eat_symbol(&mut self, symbol: char) -> bool {
        let found = self.at_symbol(symbol);
        if found {
            self.advance();
        }
        found
    }

    pub(super) fn expect(&mut self, phrase: &str) -> Result<()> {
        self.eat(phrase).then_some(()).ok_or_else(|| self.unexpected())
    }

    pub(super) fn expect_symbol(&mut self, symbol: char) -> Result<()> {
        self.eat_symbol(symbol).then_some(()).ok_or_else(|| self.unexpected())
    }

    pub(super) fn expect_end(&self) -> Result<()> {
        self.at_end().then_some(()).ok_or_else(|| self.unexpected())
    }

    /// The error for the next token. Values are described, not quoted: they may be secrets.
    pub(super) fn unexpected(&self) -> NotUnderstood {
        NotUnderstood::Syntax(match self.token {
            Token::Word(word) | Token::Name(word) => quoted(word),
            Token::Symbol(symbol) => format!("{symbol:?}"),
            Token::QuotedName { .. } => "a quoted name".into(),
            Token::Text { .. } | Token::Number(_) | Token::Bytes { .. } => "a value".into(),
            Token::Unclosed => "an unclosed quote or comment".into(),
            Token::End => "the end of the statement".into(),
        })
    }

    pub(super) fn name(&mut self) -> Result<String> {
        let name = match self.token {
            Token::Word(name) | Token::Name(name) => name.to_owned(),
            Token::QuotedName { body, quote } if self.lexer.is_rewritten => literal::unescape(body, quote, false),
            Token::QuotedName { body, quote } => quoted_name::unquote(body, quote, self.session())?,
            // With `sql_quote_show_create` off, the server writes a name such as `2e3` bare, as no client may.
            Token::Number(_) | Token::Bytes { .. } => self.lexer.retake_as_name().ok_or(self.unexpected())?.to_owned(),
            _ => return Err(self.unexpected()),
        };
        if name.contains(char::REPLACEMENT_CHARACTER) && !self.session().client_charset.is_utf8() {
            return Err(NotUnderstood::Outcome("a name cannot be decoded"));
        }
        self.advance();
        // The servers keep names in `utf8mb3`. Those that accept more put `?` for it.
        Ok(lookalike::unmasked(name, self.session().client_charset).replace(|c| !Charset::UTF8MB3.can_encode(c), "?"))
    }

    pub(super) fn text(&mut self) -> Result<String> {
        let Token::Text { body, quote } = self.token else { return Err(self.unexpected()) };
        self.advance();
        let text = literal::unescape(body, quote, !self.session().has_mode(Mode::NoBackslashEscapes));
        Ok(lookalike::unmasked(text, self.session().client_charset))
    }

    /// The last part of a name that may be qualified, as that of a column may be on older servers.
    pub(super) fn unqualified_name(&mut self) -> Result<String> {
        self.eat_symbol('.');
        let mut name = self.name()?;
        while self.eat_symbol('.') {
            name = self.name()?;
        }
        Ok(name)
    }

    /// `database.table`, or `table` or `.table` in the default database.
    pub(super) fn table_name(&mut self) -> Result<TableName> {
        self.eat_symbol('.');
        let first = self.name()?;
        if self.eat_symbol('.') {
            return Ok(TableName::new(first, self.name()?));
        }
        Ok(TableName::new(self.default_database()?, first))
    }

    pub(super) fn default_database(&self) -> Result<String> {
        self.session().database.clone().ok_or(NotUnderstood::Outcome("the event has no default database"))
    }

    /// A whole number. The servers drop the fraction of a length such as `5.0`.
    pub(super) fn number(&mut self) -> Result<u32> {
        let Token::Number(number) = self.token else { return Err(self.unexpected()) };
        let whole = number.split_once('.').map_or(number, |(whole, _)| whole);
        let value = whole.parse().map_err(|_| self.unexpected())?;
        self.advance();
        Ok(value)
    }

    /// One or more items with commas between them.
    pub(super) fn list<T>(&mut self, mut item: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        let mut items = vec![item(self)?];
        while self.eat_symbol(',') {
            if items.len() == MAX_LIST_ITEMS {
                return Err(self.unexpected());
            }
            items.push(item(self)?);
        }
        Ok(items)
    }

    pub(super) fn list_in_parentheses<T>(&mut self, item: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        self.expect_symbol('(')?;
        let items = self.list(item)?;
        self.expect_symbol(')')?;
        Ok(items)
    }

    /// Skips one token, or a bracket with all up to its match. A counter stands in for recursion, so any depth will do.
    pub(super) fn skip(&mut self) -> Result<()> {
        let mut depth = 0_usize;
        loop {
            match self.token {
                Token::Symbol('(' | '{') => depth += 1,
                Token::Symbol(')' | '}') => depth = depth.checked_sub(1).ok_or_else(|| self.unexpected())?,
                Token::End | Token::Unclosed => return Err(self.unexpected()),
                _ => {}
            }
            self.advance();
            if depth == 0 {
                return Ok(());
            }
        }
    }

    pub(super) fn at_item_end(&self) -> bool {
        self.at_end() || self.at_symbol(',') || self.at_symbol(')')
    }

    /// Skips to the end of the current item of a list.
    pub(super) fn skip_item(&mut self) -> Result<()> {
        while !self.at_item_end() {
            self.skip()?;
        }
        Ok(())
    }

    /// Whether a clause of `ALTER TABLE` ends here. Partitioning follows the last one without a comma.
    pub(super) fn at_clause_end(&self) -> bool {
        self.at_item_end() || self.at_any(&["PARTITION BY", "REMOVE PARTITIONING"])
    }

    pub(super) fn skip_clause(&mut self) -> Result<()> {
        while !self.at_clause_end() {
            self.skip()?;
        }
        Ok(())
    }

    /// Skips to the end of the statement.
    pub(super) fn skip_rest(&mut self) -> Result<()> {
        while !self.at_end() {
            self.skip()?;
        }
        Ok(())
    }

    /// Skips MariaDB's `WAIT n` or `NOWAIT`.
    pub(super) fn skip_lock_wait(&mut self) -> Result<()> {
        if self.eat("WAIT") {
            self.eat_symbol('+');
            return self.skip();
        }
        self.eat("NOWAIT");
        Ok(())
    }
}
