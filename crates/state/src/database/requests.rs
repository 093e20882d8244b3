//! Maxwell's `bootstrap` table. It has no column for why a request has failed, so that is kept in a table beside it.

use rowtide_mysql::{ConnectOptions, Connection, Row, code, quote_text};
use rowtide_schema::TableName;

use super::client::Client;
use super::repairs;
use super::session::query_row;
use super::tables::{BOOTSTRAP, FAILURES};
use crate::error::{Result, StateError};
use crate::requests::{MAX_PENDING, Report, Request, Requests, Stage, is_repair};

const REQUEST: &str = "id, database_name, table_name, where_clause";

pub(crate) struct RequestTable {
    server: ConnectOptions,
    client: Client,
    /// `None` after an error, until it is needed again.
    connection: Option<Connection>,
}

impl RequestTable {
    pub(crate) fn new(server: &ConnectOptions, database: &str, client_id: &str) -> Self {
        Self { server: server.clone(), client: Client::named(server, database, client_id), connection: None }
    }

    fn run<T>(&mut self, work: impl FnOnce(&mut Connection, &Client) -> Result<T>) -> Result<T> {
        let mut connection = self.connection.take().map_or_else(|| self.connect(), Ok)?;
        let value = work(&mut connection, &self.client).map_err(|error| match error {
            StateError::Server(cause) if cause.is_missing_table() => self.client.never_started(),
            error => error,
        })?;
        self.connection = Some(connection);
        Ok(value)
    }

    /// The client's requests that `condition` chooses, with their reports.
    fn select(&mut self, condition: &str) -> Result<Vec<(u64, Request, Report)>> {
        self.run(|connection, client| {
            let rows = select_requests(
                connection,
                &format!(
                    ", inserted_rows, total_rows, is_complete <> 0, started_at <= NOW(), \
                 (SELECT reason FROM {} AS failure WHERE failure.id = {BOOTSTRAP}.id) {} AND {condition}",
                    client.table(FAILURES),
                    client.rows(BOOTSTRAP)
                ),
            )?;
            let reported = rows.iter().filter_map(|row| {
                let stage = match (row.text(7), row.text(8), row.parse(9)) {
                    (Some("1"), _, Some(reason)) => Stage::Failed(reason),
                    (Some("1"), _, None) => Stage::Complete,
                    (_, Some("1"), _) => Stage::Loading,
                    _ => Stage::Waiting,
                };
                let report = Report { stage, rows: row.parse(5).unwrap_or(0), total: row.parse(6).unwrap_or(0) };
                Some((row.parse(0)?, request(row), report))
            });
            Ok(reported.collect())
        })
    }

    /// Those who schedule a request mean the server's own time.
    fn connect(&self) -> Result<Connection> {
        let mut connection = Connection::open(&self.server)?;
        connection.execute("SET time_zone = DEFAULT")?;
        Ok(connection)
    }
}

impl Requests for RequestTable {
    fn add(&mut self, request: &Request) -> Result<u64> {
        let Request { table, condition, comment, repair: None } = request else {
            return self.run(|connection, client| repairs::add(connection, client, request));
        };
        let texts = [Some(&table.database), Some(&table.table), condition.as_ref(), comment.as_ref()];
        let values = texts.map(|text| text.map_or("NULL".to_owned(), |text| quote_text(text)));
        let (values, comment) = if comment.is_some() { (&values[..], ", comment") } else { (&values[..3], "") };
        let values = values.join(", ");
        self.run(|connection, client| {
            connection.execute(&format!(
                "INSERT INTO {} (database_name, table_name, where_clause{comment}, client_id, created_at) \
                 VALUES ({values}, {}, NOW())",
                client.table(BOOTSTRAP),
                client.key
            ))?;
            Ok(query_row(connection, "SELECT LAST_INSERT_ID()")?.parse(0).unwrap_or_default())
        })
    }

    fn pending(&mut self) -> Result<Vec<(u64, Request)>> {
        self.run(|connection, client| {
            let rows = select_requests(
                connection,
                &format!(
                    " {} AND id >= 0 AND is_complete = 0 AND (started_at IS NULL OR started_at <= NOW()) \
                 ORDER BY started_at IS NULL, started_at, id LIMIT {MAX_PENDING}",
                    client.rows(BOOTSTRAP)
                ),
            )?;
            let loads = rows.iter().filter_map(|row| Some((row.parse(0).filter(|id| !is_repair(*id))?, request(row))));
            Ok(repairs::pending(connection, client)?.into_iter().chain(loads).take(MAX_PENDING).collect())
        })
    }

    fn find(&mut self, id: u64) -> Result<Option<(Request, Report)>> {
        if is_repair(id) {
            return self.run(|connection, client| repairs::find(connection, client, id));
        }
        Ok(self.select(&format!("id = {id}"))?.pop().map(|(_, request, report)| (request, report)))
    }

    fn list(&mut self, limit: usize) -> Result<Vec<(u64, Request, Report)>> {
        self.select(&format!(
            "id >= 0 ORDER BY is_complete <> 0, IF(is_complete, -id, 0), COALESCE(started_at > NOW(), 1), id LIMIT {limit}"
        ))
    }

    fn report(&mut self, id: u64, report @ Report { stage, rows, total }: &Report) -> Result<()> {
        self.run(|connection, client| {
            if is_repair(id) {
                return repairs::report(connection, client, id, report);
            }
            // First, so that whoever sees the request's end sees its true outcome.
            let failures = client.table(FAILURES);
            match stage {
                Stage::Failed(why) => connection.execute(&format!(
                    "REPLACE INTO {failures} (id, reason) VALUES ({id}, LEFT({}, 4000))",
                    quote_text(why)
                ))?,
                Stage::Complete => connection.execute(&format!("DELETE FROM {failures} WHERE id = {id}"))?,
                Stage::Waiting | Stage::Loading => 0,
            };
            let total = match stage {
                Stage::Complete => total.to_string(),
                _ => format!("GREATEST(total_rows, {total})"),
            };
            let end = if stage.is_final() { ", is_complete = 1, completed_at = NOW()" } else { "" };
            connection.execute(&format!(
                "UPDATE {} SET inserted_rows = {rows}, total_rows = {total}, started_at = COALESCE(started_at, NOW()){end} \
                 WHERE id = {id} AND client_id = {} AND is_complete = 0",
                client.table(BOOTSTRAP),
                client.key
            ))?;
            Ok(())
        })
    }

    fn withdraw(&mut self, id: u64) -> Result<bool> {
        self.run(|connection, client| {
            if is_repair(id) {
                return repairs::remove(connection, client, id);
            }
            Ok(connection.execute(&format!("DELETE {} AND id = {id} AND is_complete = 0", client.rows(BOOTSTRAP)))? > 0)
        })
    }
}

/// Runs a query that starts with the columns of [`REQUEST`] and the comment, and goes on with `rest`.
fn select_requests(connection: &mut Connection, rest: &str) -> Result<Vec<Row>> {
    match connection.query(&format!("SELECT {REQUEST}, comment{rest}")) {
        // Older releases of Maxwell made the table without it.
        Err(error) if error.code() == Some(code::BAD_FIELD) => {
            Ok(connection.query(&format!("SELECT {REQUEST}, NULL{rest}"))?)
        }
        rows => Ok(rows?),
    }
}

/// From a row of [`select_requests`].
fn request(row: &Row) -> Request {
    let text = |column| row.bytes(column).map(|bytes| String::from_utf8_lossy(bytes).into_owned());
    Request {
        table: TableName::new(text(1).unwrap_or_default(), text(2).unwrap_or_default()),
        condition: text(3).filter(|condition| !condition.trim().is_empty()),
        comment: text(4),
        repair: None,
    }
}
