//! Statements, with the session settings that decide how they are read.

use std::borrow::Cow;

use super::Event;
use crate::EventError;
use crate::cursor::Cursor;
use crate::inflate::inflate_mariadb;

pub(super) const PLAIN: u8 = 2;
pub(super) const EXECUTE_LOAD: u8 = 18;
pub(super) const COMPRESSED: u8 = 165;
const THREAD_SPECIFIC_FLAG: u16 = 0x04;
const SUPPRESS_USE_FLAG: u16 = 0x08;

/// A statement: BEGIN or COMMIT, DDL, or DML in statement format.
#[derive(Debug, Clone)]
pub struct QueryEvent<'a> {
    /// The connection that ran it.
    pub thread_id: u32,
    /// The error that it ended in after it had changed something, or 0.
    pub error_code: u16,
    /// Whether the server says that it depends on its session, as when it uses a temporary table.
    pub thread_specific: bool,
    /// Whether the server says that it does not depend on the default database, as of some that it writes itself.
    pub ignores_database: bool,
    /// The default database, in UTF-8; empty if there is none.
    pub database: &'a [u8],
    /// The statement, in the client's charset.
    pub text: Cow<'a, [u8]>,
    status: &'a [u8],
}

/// The settings under which a statement ran.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct QuerySession {
    /// The bits of `sql_mode`, in the numbering of the server that logged it.
    pub sql_mode: u64,
    /// A collation id of `character_set_client`.
    pub client_collation: Option<u32>,
    /// The id of `collation_connection`.
    pub connection_collation: Option<u32>,
    /// The id of `collation_server`.
    pub server_collation: Option<u32>,
    /// Whether it comes with the databases that it has written to. MySQL lists them for each statement of a client's.
    pub lists_databases: bool,
    /// Whether that list names any. It does not if they are many, or if a table in use is the parent of a foreign key.
    pub names_databases: bool,
    /// The ids of the collations that are their character sets' defaults in this session, and then zeros.
    pub default_collations: [u16; 8],
    /// `explicit_defaults_for_timestamp`. MySQL logs it only where it counts.
    pub explicit_timestamp_defaults: bool,
    /// Whether `foreign_key_checks` is off.
    pub skips_foreign_key_checks: bool,
}

impl Event<'_> {
    /// Whether this is a plain BEGIN, which is told apart for less than a [`QueryEvent`] costs.
    #[inline(always)]
    pub fn is_begin(&self) -> bool {
        let Some((&[.., database_bytes, _, _, low, high], rest)) = self.body.split_first_chunk::<13>() else {
            return false;
        };
        let text_at = usize::from(u16::from_le_bytes([low, high])) + usize::from(database_bytes) + 1;
        self.code == PLAIN && rest.get(text_at..) == Some(b"BEGIN")
    }
}

impl<'a> QueryEvent<'a> {
    /// Reads an [`EventKind::Query`](super::EventKind::Query).
    #[inline]
    pub fn parse(event: &Event<'a>) -> Result<Self, EventError> {
        let mut body = Cursor(event.body);
        let thread_id = body.u32()?;
        let _duration = body.u32()?;
        let database_length = body.u8()?;
        let error_code = body.u16()?;
        let status_length = body.u16()?;
        if event.code == EXECUTE_LOAD {
            let _file_id_and_place_in_text = body.take(13)?;
        }
        let status = body.take(usize::from(status_length))?;
        let database = body.take(usize::from(database_length))?;
        let _terminator = body.u8()?;
        let mut text = Cow::Borrowed(body.0);
        if event.code == COMPRESSED {
            let mut inflated = Vec::new();
            inflate_mariadb(body.0, &mut inflated)?;
            text = Cow::Owned(inflated);
        }
        let thread_specific = event.flags & THREAD_SPECIFIC_FLAG != 0;
        let ignores_database = event.flags & SUPPRESS_USE_FLAG != 0;
        Ok(Self { thread_id, error_code, thread_specific, ignores_database, database, text, status })
    }

    /// Whether it only opens, divides or ends a transaction. The server writes these itself, each in one spelling.
    #[inline]
    pub fn is_transaction_control(&self) -> bool {
        matches!(&*self.text, b"BEGIN" | b"COMMIT" | b"ROLLBACK")
            || self.text.starts_with(b"XA ")
            || self.is_savepoint()
    }

    /// Whether it sets a savepoint, or rolls back to one.
    #[inline]
    pub fn is_savepoint(&self) -> bool {
        self.text.starts_with(b"SAVEPOINT ") || self.text.starts_with(b"ROLLBACK TO ")
    }

    /// The settings under which it ran. One that is not known hides those behind it.
    pub fn session(&self) -> QuerySession {
        let mut status = Cursor(self.status);
        let mut session = QuerySession::default();
        while let Ok(true) = read_setting(&mut status, &mut session) {}
        session
    }
}

/// Returns whether to go on. Settings have no lengths, so only known ones can be passed. Ours come before the rest.
fn read_setting(status: &mut Cursor<'_>, session: &mut QuerySession) -> Result<bool, EventError> {
    const FLAGS: u8 = 0;
    const SQL_MODE: u8 = 1;
    const AUTO_INCREMENT: u8 = 3;
    const CHARSETS: u8 = 4;
    const TIME_ZONE: u8 = 5;
    const CATALOG: u8 = 6;
    const TIME_NAMES: u8 = 7;
    const DATABASE_CHARSET: u8 = 8;
    const TABLES_FOR_UPDATE: u8 = 9;
    const SOURCE_BYTES: u8 = 10;
    const INVOKER: u8 = 11;
    const DATABASES: u8 = 12;
    const MICROSECONDS: u8 = 13;
    const EXPLICIT_TIMESTAMP_DEFAULTS: u8 = 16;
    const DDL_XID: u8 = 17;
    const UTF8MB4_COLLATION: u8 = 18;
    /// `character_set_collations`, which MariaDB logs ahead of the charsets from 11.2 on.
    const DEFAULT_COLLATIONS: u8 = 131;
    /// MariaDB keeps `explicit_defaults_for_timestamp` among the flags.
    const EXPLICIT_TIMESTAMP_FLAG: u32 = 1 << 24;
    const NO_FOREIGN_KEY_CHECKS_FLAG: u32 = 1 << 26;
    /// Stands for the count of databases if there are too many to be listed.
    const TOO_MANY_DATABASES: u8 = 254;

    match status.u8()? {
        TIME_NAMES | DATABASE_CHARSET => _ = status.u16()?,
        MICROSECONDS => _ = status.take(3)?,
        AUTO_INCREMENT | SOURCE_BYTES => _ = status.u32()?,
        TABLES_FOR_UPDATE | DDL_XID => _ = status.u64()?,
        FLAGS => {
            let flags = status.u32()?;
            session.explicit_timestamp_defaults = flags & EXPLICIT_TIMESTAMP_FLAG != 0;
            session.skips_foreign_key_checks = flags & NO_FOREIGN_KEY_CHECKS_FLAG != 0;
        }
        EXPLICIT_TIMESTAMP_DEFAULTS => session.explicit_timestamp_defaults = status.u8()? != 0,
        UTF8MB4_COLLATION => session.default_collations[0] = status.u16()?,
        INVOKER => {
            let _user = status.short_bytes()?;
            let _host = status.short_bytes()?;
        }
        DEFAULT_COLLATIONS => {
            for index in 0..usize::from(status.u8()?) {
                let _charset = status.u16()?;
                let collation = status.u16()?;
                if let Some(slot) = session.default_collations.get_mut(index) {
                    *slot = collation;
                }
            }
        }
        DATABASES => {
            session.lists_databases = true;
            let count = Some(status.u8()?).filter(|&count| count != TOO_MANY_DATABASES);
            session.names_databases = count.is_some();
            for _ in 0..count.unwrap_or(0) {
                while status.u8()? != 0 {}
            }
        }
        TIME_ZONE | CATALOG => _ = status.short_bytes()?,
        SQL_MODE => session.sql_mode = status.u64()?,
        CHARSETS => {
            session.client_collation = Some(status.u16()?.into());
            session.connection_collation = Some(status.u16()?.into());
            session.server_collation = Some(status.u16()?.into());
        }
        _ => return Ok(false),
    }
    Ok(true)
}
