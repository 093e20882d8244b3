//! A catalog that is fed text, and a short notation for definitions.

use rowtide_binlog::{Flavor, ServerVersion};
use rowtide_charset::Charset;
use rowtide_schema::{
    Applied, Catalog, Change, Column, DataType, Edit, NameCase, Session, Statement, Table, TableKind,
};

pub(crate) const MYSQL57: ServerVersion = ServerVersion { flavor: Flavor::MySql, number: 50720 };
pub(crate) const MYSQL84: ServerVersion = ServerVersion { flavor: Flavor::MySql, number: 80402 };
pub(crate) const MARIADB: ServerVersion = ServerVersion { flavor: Flavor::MariaDb, number: 101_119 };

pub(crate) const REAL_AS_FLOAT: u64 = 1;
pub(crate) const ANSI_QUOTES: u64 = 1 << 2;
pub(crate) const ORACLE: u64 = 1 << 9;
pub(crate) const MSSQL: u64 = 1 << 10;
pub(crate) const MAXDB: u64 = 1 << 12;
pub(crate) const NO_BACKSLASH_ESCAPES: u64 = 1 << 20;

/// One session in the `utf8mb4` database `d`.
pub(crate) struct Follower {
    pub(crate) catalog: Catalog,
    pub(crate) session: Session,
}

impl Follower {
    pub(crate) fn new(version: ServerVersion) -> Self {
        Self::with_name_case(version, NameCase::Sensitive)
    }

    pub(crate) fn with_name_case(version: ServerVersion, name_case: NameCase) -> Self {
        let mut follower = Self { catalog: Catalog::new(name_case), session: Session::new(version, Some("d")) };
        follower.apply("CREATE DATABASE d");
        follower
    }

    /// Applies one statement, and checks that its edits, once stored and read back, have the same effect.
    pub(crate) fn apply(&mut self, sql: impl AsRef<[u8]>) -> Applied {
        let mut replayed = self.catalog.clone();
        let applied = self.catalog.apply(&Statement::new(sql.as_ref(), &self.session));
        let stored = serde_json::to_string(&applied.edits).unwrap();
        serde_json::from_str::<Vec<Edit>>(&stored).unwrap().iter().for_each(|edit| replayed.replay(edit));
        assert_eq!(replayed, self.catalog);
        applied
    }

    /// Applies statements that are separated by `; `.
    pub(crate) fn run(&mut self, script: &str) -> &mut Self {
        script.split("; ").for_each(|sql| drop(self.apply(sql)));
        self
    }

    /// The definition of `d.table`, or `unknown` or `absent`.
    pub(crate) fn shape(&self, table: &str) -> String {
        let is_mark = |edit| matches!(edit, Edit::MarkUnknown(name) if name.database == "d" && name.table == table);
        match self.catalog.table("d", table) {
            Some(table) => shape(table),
            None if self.catalog.snapshot().any(is_mark) => "unknown".to_owned(),
            None => "absent".to_owned(),
        }
    }

    /// The DDL messages of one statement, in short.
    pub(crate) fn messages(&mut self, sql: &str) -> String {
        let short = |change: &Change| match change {
            Change::DatabaseCreate { database, charset } => format!("create {database} {charset}"),
            Change::DatabaseAlter { database, charset } => format!("alter {database} {charset:?}"),
            Change::DatabaseDrop { database } => format!("drop {database}"),
            Change::TableCreate(table) => format!("create {}", table.name),
            Change::TableAlter { old, new } => format!("alter {} {}", old.name, new.name),
            Change::TableDrop(name) => format!("drop {name}"),
        };
        self.apply(sql).changes.iter().map(short).collect::<Vec<_>>().join(", ")
    }
}

/// Runs `setup` and then each script in a catalog of its own, and compares the definition of `t`.
#[track_caller]
pub(crate) fn check(version: ServerVersion, setup: &str, cases: &[(&str, &str)]) {
    for (script, expected) in cases {
        assert_eq!(Follower::new(version).run(setup).run(script).shape("t"), *expected, "{version}: {script}");
    }
}

/// Such as `id int, name varchar latin1 | key id`. The character set `utf8mb4` is left out.
fn shape(table: &Table) -> String {
    let columns: Vec<_> = table.columns.iter().map(|column| format!("{} {}", column.name, type_of(column))).collect();
    let key: Vec<_> = table.primary_key.iter().map(|&index| &*table.columns[index].name).collect();
    let mut shape = columns.join(", ");
    if !key.is_empty() {
        shape += &format!(" | key {}", key.join(" "));
    }
    match table.kind {
        TableKind::Base => shape,
        TableKind::Sequence => "sequence".to_owned(),
        TableKind::Versioned { row_end: None } => shape + " | versioned",
        TableKind::Versioned { row_end: Some(index) } => shape + " | versioned by " + &table.columns[index].name,
    }
}

pub(crate) fn type_of(Column { data_type, .. }: &Column) -> String {
    let detail = match data_type {
        DataType::Int { unsigned: true, .. } => " unsigned".to_owned(),
        DataType::Enum { labels, .. } | DataType::Set { labels, .. } => format!("({})", labels.join("|")),
        DataType::Time { fraction } | DataType::DateTime { fraction } | DataType::Timestamp { fraction } => {
            format!("({fraction})")
        }
        _ => String::new(),
    };
    match data_type.charset() {
        None | Some(Charset::UTF8MB4 | Charset::BINARY) => format!("{}{detail}", data_type.name()),
        Some(charset) => format!("{}{detail} {charset}", data_type.name()),
    }
}
