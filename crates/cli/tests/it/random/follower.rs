//! Follows the server's binlog file with rowtide's own crates, and judges the catalog that results.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::slice;

use anyhow::{Context, Result, bail, ensure};
use rowtide_binlog::{EventKind, LogReader, MappedTable, Position, QueryEvent, ServerVersion, TableMap};
use rowtide_mysql::{Connection, Error, capture_tables, quote_name};
use rowtide_schema::{Catalog, Statement, Table, TableKind, TableName};
use rowtide_testkit::Server;

use super::details;
use super::observed::{Observed, is_called};

pub(super) struct Follower {
    file: File,
    reader: LogReader,
    catalog: Catalog,
    connection: Connection,
    /// What a first start would take the tables to be.
    captured: BTreeMap<TableName, Table>,
}

/// What one statement put into the log.
#[derive(Default)]
pub(super) struct Logged {
    pub(super) statements: Vec<String>,
    pub(super) unknown: Vec<(TableName, String)>,
    pub(super) maps: BTreeMap<TableName, MappedTable>,
}

impl Follower {
    /// Starts at a new file, with no database.
    pub(super) fn start(server: &Server) -> Self {
        server.sql("FLUSH BINARY LOGS");
        let (name, _) = server.position();
        server.sql(format!("PURGE BINARY LOGS TO '{name}'"));
        let mut connection = Connection::open(&server.options()).unwrap();
        let mut file = File::open(server.data_dir().join(&name)).unwrap();
        file.seek(SeekFrom::Start(Position::FIRST_OFFSET)).unwrap();
        Self {
            file,
            reader: LogReader::new(Position { file: name.into(), offset: Position::FIRST_OFFSET, gtids: None }, true),
            catalog: Catalog::new(connection.server_info().unwrap().name_case),
            connection,
            captured: BTreeMap::new(),
        }
    }

    /// Applies all that is new. The server has written a statement's events by the time that it answers.
    pub(super) fn advance(&mut self) -> Result<Logged> {
        let (mut bytes, mut logged, version) = (Vec::new(), Logged::default(), self.connection.version());
        self.file.read_to_end(&mut bytes)?;
        let mut rest = &bytes[..];
        while let Some(size) = rest.get(9..).and_then(<[u8]>::first_chunk) {
            let raw = rest.split_off(..u32::from_le_bytes(*size) as usize).context("half an event")?;
            let (event, _) = self.reader.read(raw)?;
            if event.kind == EventKind::Query {
                let query = QueryEvent::parse(&event)?;
                if !query.is_transaction_control() {
                    logged.statements.push(String::from_utf8_lossy(&query.text).into_owned());
                    logged.unknown.extend(self.catalog.apply(&Statement::from_event(&query, version)).unknown);
                }
            } else if event.kind == EventKind::TableMap {
                let map = TableMap::parse(&event)?;
                let name = TableName::new(str::from_utf8(map.database)?, str::from_utf8(map.table)?);
                if !matches!(&*name.database, "probe" | "mysql") {
                    logged.maps.insert(name, map.describe(version)?);
                }
            }
        }
        Ok(logged)
    }

    /// Compares the catalog with the server's tables `now`, and with a capture of those that differ from `before`.
    pub(super) fn check_catalog(&mut self, before: &Observed, now: &Observed) -> Result<()> {
        let version = self.connection.version();
        for (name, charset) in &now.databases {
            let ours = self.catalog.database_charset(name);
            ensure!(ours.is_some_and(|ours| is_called(ours, charset)), "database {name:?} is {charset}, not {ours:?}");
        }
        for Table { name, .. } in self.catalog.tables().map(|table| &**table) {
            ensure!(now.tables.get(name).is_some_and(|table| !table.is_view()), "{name} is only in the catalog");
        }
        for (name, observed) in now.tables.iter().filter(|(_, table)| !table.is_view()) {
            let Some(followed) = self.catalog.table(&name.database, &name.table) else { bail!("{name} is missing") };
            if observed.is_cut_off() {
                let captured = capture_tables(&mut self.connection, slice::from_ref(name))?;
                ensure!(captured.is_empty(), "{name} was captured from half a description, as {captured:?}");
                continue;
            }
            observed.check(followed).with_context(|| format!("{name} was followed as {followed:?}"))?;
            let agree = |captured: &Table, followed| agree(captured, followed, version);
            let check_details = |captured: &Table| match followed.kind {
                TableKind::Sequence => Ok(()),
                _ => details::check(followed, captured, self.catalog.name_case()),
            };
            let is_current = |captured| {
                before.tables.get(name) == Some(observed)
                    && agree(captured, followed)
                    && check_details(captured).is_ok()
            };
            if !self.captured.get(name).is_some_and(is_current) {
                let captured = capture_tables(&mut self.connection, slice::from_ref(name))?.pop();
                let captured = captured.with_context(|| format!("{name} is not captured"))?;
                observed.check(&captured).with_context(|| format!("{name} was captured as {captured:?}"))?;
                ensure!(agree(&captured, followed), "followed as {followed:?}\ncaptured as {captured:?}");
                if let Err(error) = check_details(&captured)
                    && !is_unopenable(&mut self.connection, name)
                {
                    return Err(error.context(format!("in {name}")));
                }
                self.captured.insert(name.clone(), captured);
            }
        }
        Ok(())
    }

    pub(super) fn is_unopenable(&mut self, name: &TableName) -> bool {
        is_unopenable(&mut self.connection, name)
    }

    pub(super) fn check_maps(&self, logged: &Logged) -> Result<()> {
        for (name, mapped) in &logged.maps {
            let followed = self.catalog.table(&name.database, &name.table).map(|table| &**table);
            for (how, table) in [("followed", followed), ("captured", self.captured.get(name))] {
                let table = table.with_context(|| format!("{name} has rows and was not {how}"))?;
                let fit = table.fit(mapped, self.connection.version());
                fit.with_context(|| format!("{how} as {table:?}\nmapped as {mapped:?}"))?;
            }
        }
        Ok(())
    }
}

/// What `information_schema` does not show plainly: labels in full, MariaDB's JSON, and the end of the period.
fn agree(captured: &Table, followed: &Table, version: ServerVersion) -> bool {
    // A documented limit, of which the capture warns.
    let is_lost = |c: char| c > '\u{ffff}' && !version.is_mariadb() && !version.is_mysql_since(50725);
    let types = |table: &Table| {
        let describe = |column: &rowtide_schema::Column| {
            format!("{:?}", column.data_type).replace("utf8mb3", "utf8").replace(is_lost, "?")
        };
        table.columns.iter().map(describe).collect::<Vec<_>>()
    };
    captured.kind == followed.kind && types(captured) == types(followed)
}

/// MySQL 5.7 may store a table's partitioning as text that it cannot parse again. It still describes the table.
fn is_unopenable(connection: &mut Connection, name: &TableName) -> bool {
    const PARSE_ERRORS: [u16; 3] = [1054, 1064, 1486];
    let query = format!("SELECT 1 FROM {}.{} LIMIT 0", quote_name(&name.database), quote_name(&name.table));
    let is_unparsed = |error: Error| error.code().is_some_and(|code| PARSE_ERRORS.contains(&code));
    connection.version().is_mysql57() && connection.query(&query).is_err_and(is_unparsed)
}
