//! The state of the session that ran a statement.

use rowtide_binlog::{QueryEvent, ServerVersion};
use rowtide_charset::{Charset, Collation};

/// What decides the meaning of a statement, besides its text.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Session {
    /// The server that ran it.
    pub version: ServerVersion,
    /// The default database.
    pub database: Option<String>,
    /// `sql_mode`, as the bits of a query event.
    pub sql_mode: u64,
    /// `character_set_client`: the encoding of the text.
    pub client_charset: Charset,
    /// `character_set_connection`, which `ENUM` and `SET` labels pass through.
    pub connection_charset: Charset,
    /// `character_set_server`: the default of a new database.
    pub server_charset: Option<Charset>,
    /// `collation_server`.
    pub server_collation: Option<Collation>,
    /// The collations that are their character sets' defaults here, in place of the usual ones.
    pub default_collations: Vec<Collation>,
    /// `explicit_defaults_for_timestamp`.
    pub explicit_timestamp_defaults: bool,
    /// `foreign_key_checks`.
    pub checks_foreign_keys: bool,
    /// The time zone is known to be UTC.
    pub is_in_utc: bool,
    /// The text is a server's description of a table, which has `?` for some characters.
    pub is_description: bool,
    /// The owner of any temporary tables.
    pub thread_id: u32,
    /// The server flagged the statement as depending on its session, as it does when a temporary table is used.
    pub thread_specific: bool,
    /// The statement ended in an error, but was logged because part of it may have taken effect.
    pub failed: bool,
}

impl Session {
    /// A session in `utf8mb4` with an empty `sql_mode`.
    pub fn new(version: ServerVersion, database: Option<&str>) -> Self {
        Self {
            version,
            database: database.map(str::to_owned),
            sql_mode: 0,
            client_charset: Charset::UTF8MB4,
            connection_charset: Charset::UTF8MB4,
            server_charset: Some(Charset::UTF8MB4),
            server_collation: usual_collation(Charset::UTF8MB4, version),
            default_collations: Vec::new(),
            explicit_timestamp_defaults: true,
            checks_foreign_keys: true,
            is_in_utc: false,
            is_description: false,
            thread_id: 0,
            thread_specific: false,
            failed: false,
        }
    }

    pub(crate) fn of_event(query: &QueryEvent<'_>, version: ServerVersion) -> Self {
        let settings = query.session();
        let charset = |collation: Option<u32>| collation.and_then(Charset::from_collation_id);
        // In an unknown character set, only a statement that is all ASCII is followed.
        let client_charset = charset(settings.client_collation).unwrap_or(Charset::ASCII);
        let default_collations = settings.default_collations.iter().take_while(|&&id| id != 0);
        Self {
            version,
            database: (!query.database.is_empty()).then(|| String::from_utf8_lossy(query.database).into_owned()),
            sql_mode: settings.sql_mode,
            client_charset,
            connection_charset: charset(settings.connection_collation).unwrap_or(client_charset),
            server_charset: charset(settings.server_collation).map(|charset| spelled_by(version, charset)),
            server_collation: settings.server_collation.and_then(Collation::from_id),
            default_collations: default_collations.filter_map(|&id| Collation::from_id(id.into())).collect(),
            explicit_timestamp_defaults: settings.explicit_timestamp_defaults,
            checks_foreign_keys: !settings.skips_foreign_key_checks,
            is_in_utc: false,
            is_description: false,
            thread_id: query.thread_id,
            thread_specific: query.thread_specific,
            failed: query.error_code != 0,
        }
    }

    /// The collation of `charset` that a statement means by `name`, or by none. A name may leave the character set out.
    pub(crate) fn collation(&self, charset: Charset, name: Option<&str>) -> Option<Collation> {
        let fits = |collation: &Collation| collation.charset().same_encoding(charset);
        let collation = match name {
            _ if charset == Charset::BINARY => None,
            None | Some("default") => {
                self.default_collations.iter().copied().find(fits).or_else(|| usual_collation(charset, self.version))
            }
            Some(name) => Collation::from_name(name).or_else(|| Collation::from_name(&format!("{charset}_{name}"))),
        };
        collation.filter(fits)
    }

    /// Whether InnoDB finds foreign keys in a statement's text by itself, which older servers leave to it.
    pub(crate) fn has_innodb_parse_foreign_keys(&self) -> bool {
        self.version.is_mysql57() || self.version.is_mariadb() && self.version.number < 100_500
    }

    /// Whether the server leaves character sets out when it writes a table's definition.
    pub(crate) fn hides_charsets(&self) -> bool {
        /// `POSTGRESQL`, `ORACLE`, `MSSQL`, `DB2`, `MAXDB`; `NO_TABLE_OPTIONS`; `MYSQL323`, `MYSQL40`, `ANSI`.
        const MODES: u64 = 0b1_1111 << 8 | 1 << 14 | 0b111 << 16;
        self.sql_mode & MODES != 0
    }

    pub(crate) fn has_mode(&self, mode: Mode) -> bool {
        let applies =
            self.version.is_mariadb() || !matches!(mode, Mode::Oracle | Mode::Mssql | Mode::EmptyStringIsNull);
        applies && self.sql_mode & mode as u64 != 0
    }
}

fn usual_collation(charset: Charset, version: ServerVersion) -> Option<Collation> {
    match charset {
        Charset::UTF8MB4 if version.is_mysql_since(80000) => Collation::from_name("utf8mb4_0900_ai_ci"),
        _ => Collation::default_of(charset),
    }
}

/// `charset` under the name that a server of this `version` shows. The older ones call `utf8mb3` only `utf8`.
pub(crate) fn spelled_by(version: ServerVersion, charset: Charset) -> Charset {
    let is_older = version.is_mysql57() || version.is_mariadb() && version.number < 100_600;
    if is_older && charset == Charset::UTF8MB3 { Charset::UTF8 } else { charset }
}

/// The bits of `sql_mode` that change how DDL reads.
#[derive(Debug, Clone, Copy)]
#[repr(u64)]
pub(crate) enum Mode {
    RealAsFloat = 1,
    AnsiQuotes = 1 << 2,
    /// Oracle's types; MariaDB only.
    Oracle = 1 << 9,
    /// Names in square brackets; MariaDB only.
    Mssql = 1 << 10,
    /// `TIMESTAMP` means `DATETIME`.
    MaxDb = 1 << 12,
    NoBackslashEscapes = 1 << 20,
    /// MariaDB only.
    EmptyStringIsNull = 1 << 32,
}
