//! A column's definition.

use std::ops::Not;
use std::sync::Arc;

use rowtide_charset::{Charset, Collation};
use serde::{Deserialize, Serialize};

use crate::{DataType, Expression, Session, default};

/// A column's definition.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Column {
    /// The name, in the case in which it was declared.
    pub name: Box<str>,
    /// The type.
    #[serde(rename = "type")]
    pub data_type: DataType,
    /// The characters of a [`DataType::Char`] or [`DataType::VarChar`], if known.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub length: Option<u16>,
    /// The digits of a `DECIMAL`, or of a `FLOAT` or `DOUBLE` that declares them; the bits of a `BIT`; the dimensions of a
    /// `VECTOR`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub precision: Option<u16>,
    /// How many of those digits follow the point.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub scale: Option<u8>,
    /// An integer's display width, as declared or as the server shows it. `BOOL` has 1.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub display_width: Option<u8>,
    /// A `DECIMAL`, `FLOAT` or `DOUBLE` that is `UNSIGNED`. An integer's type says so itself.
    #[serde(default, skip_serializing_if = "Not::not")]
    pub unsigned: bool,
    /// Declared `ZEROFILL`.
    #[serde(default, skip_serializing_if = "Not::not")]
    pub zerofill: bool,
    /// Whether it takes NULL. `None` where only the name and the type are known: then nothing below is known either.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub nullable: Option<bool>,
    /// How its text is compared. `None` if it [holds no text](Self::holds_text), or if that is not known.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub collation: Option<Collation>,
    /// `None` if the default is NULL, or if there is none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub default: Option<Arc<DefaultValue>>,
    /// How the server computes it, if it is a generated column.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub generated: Option<Arc<Generated>>,
    /// Declared `AUTO_INCREMENT`.
    #[serde(default, skip_serializing_if = "Not::not")]
    pub auto_increment: bool,
    /// Declared `ON UPDATE CURRENT_TIMESTAMP`.
    #[serde(default, skip_serializing_if = "Not::not")]
    pub on_update_now: bool,
    /// How DDL has spelled it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub spelling: Option<Arc<Spelling>>,
}

/// What a column's declaration says and the server does not keep. Debezium's messages depend on it.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Spelling {
    /// The synonym that named its type, if that was `BOOL`, `BOOLEAN`, `INTEGER` or `NUMERIC`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub synonym: Option<Box<str>>,
    /// The default of a number or a time, without quotes, where `SELECT` shows it otherwise: `TRUE` for `1`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub default: Option<Box<str>>,
}

/// What a column gets where an `INSERT` leaves it out.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum DefaultValue {
    /// A value as `SELECT` shows it, such as `1.50` or `2025-01-31 00:00:00`. A `BIT` is a number, and a `TIMESTAMP` in UTC.
    Literal(Box<str>),
    /// The value of a binary column.
    Bytes(Box<[u8]>),
    /// `CURRENT_TIMESTAMP`, or a synonym.
    CurrentTimestamp,
    /// Any other expression. That includes a literal which the server has to round or reinterpret.
    Expression(Expression),
    /// A value that has lost characters on its way from the server.
    Unknown,
}

/// The formula of a generated column.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Generated {
    /// What follows `AS`. [`Table::sources_of`](crate::Table::sources_of) gives the columns in it.
    pub expression: Expression,
    /// Declared `STORED` or `PERSISTENT`.
    #[serde(default, skip_serializing_if = "Not::not")]
    pub stored: bool,
}

impl Column {
    /// A column of which only the name and the type are known.
    pub fn new(name: &str, data_type: DataType) -> Self {
        Self {
            name: name.into(),
            data_type,
            length: None,
            precision: None,
            scale: None,
            display_width: None,
            unsigned: false,
            zerofill: false,
            nullable: None,
            collation: None,
            default: None,
            generated: None,
            auto_increment: false,
            on_update_now: false,
            spelling: None,
        }
    }

    /// The [synonym](Spelling::synonym) that named its type.
    pub fn synonym(&self) -> Option<&str> {
        self.spelling.as_ref()?.synonym.as_deref()
    }

    /// Gives it the default that `session` has `declared`.
    pub(crate) fn set_default(&mut self, declared: Option<&Expression>, session: &Session) {
        self.default = declared.and_then(|declared| default::resolve(declared, self, session));
        let written = declared.map(|declared| declared.sql().trim_start_matches("b'").trim_matches('\''));
        let is_respelled = |written: &&str| match self.default.as_deref() {
            Some(DefaultValue::Literal(shown)) => self.data_type.charset().is_none() && **shown != **written,
            _ => false,
        };
        self.respell(self.synonym().map(Box::from), written.filter(is_respelled).map(Box::from));
    }

    pub(crate) fn respell(&mut self, synonym: Option<Box<str>>, default: Option<Box<str>>) {
        self.spelling = Some(Spelling { synonym, default }).filter(|it| *it != Spelling::default()).map(Arc::new);
    }

    /// Whether its type has a character set other than `binary`.
    pub fn holds_text(&self) -> bool {
        self.data_type.charset().is_some_and(|charset| charset != Charset::BINARY)
    }

    /// How many characters a string column is sure to hold.
    pub(crate) fn capacity(&self) -> Option<u32> {
        match self.data_type {
            DataType::Text { size, charset } | DataType::JsonText { size, charset } => {
                (size.bytes() / u64::from(charset.max_char_bytes())).try_into().ok()
            }
            DataType::Char { .. } | DataType::VarChar { .. } => self.length.map(u32::from),
            _ => None,
        }
    }
}
