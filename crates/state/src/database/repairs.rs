//! Requests for repairs. They have a table of their own, since Maxwell would take any row of `bootstrap` for a load.

use rowtide_mysql::{Connection, Row, quote_text};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::client::Client;
use super::tables::REPAIRS;
use crate::error::{Result, StateError};
use crate::requests::{MAX_PENDING, Report, Request, repair_ids};
use crate::store::{FORMAT, check_format};

pub(super) fn add(connection: &mut Connection, client: &Client, request: &Request) -> Result<u64> {
    let (abandoned, id) = repair_ids();
    connection.execute(&format!("DELETE {} AND id < {abandoned}", client.rows(REPAIRS)))?;
    connection.execute(&format!(
        "INSERT INTO {} (client_id, id, format, request, report) VALUES ({}, {id}, {FORMAT}, {}, {})",
        client.table(REPAIRS),
        client.key,
        literal(request),
        literal(&Report::default())
    ))?;
    Ok(id)
}

pub(super) fn pending(connection: &mut Connection, client: &Client) -> Result<Vec<(u64, Request)>> {
    let rows = connection.query(&format!(
        "SELECT id, format, request {} AND has_ended = 0 ORDER BY id LIMIT {MAX_PENDING}",
        client.rows(REPAIRS)
    ))?;
    rows.iter().map(|row| Ok((row.parse(0).unwrap_or_default(), read(row, 2, client)?))).collect()
}

pub(super) fn find(connection: &mut Connection, client: &Client, id: u64) -> Result<Option<(Request, Report)>> {
    let rows =
        connection.query(&format!("SELECT id, format, request, report {} AND id = {id}", client.rows(REPAIRS)))?;
    rows.first().map(|row| Ok((read(row, 2, client)?, read(row, 3, client)?))).transpose()
}

pub(super) fn report(connection: &mut Connection, client: &Client, id: u64, report: &Report) -> Result<()> {
    connection.execute(&format!(
        "UPDATE {} SET report = {}, has_ended = {} WHERE client_id = {} AND id = {id} AND has_ended = 0",
        client.table(REPAIRS),
        literal(report),
        report.stage.is_final(),
        client.key
    ))?;
    Ok(())
}

pub(super) fn remove(connection: &mut Connection, client: &Client, id: u64) -> Result<bool> {
    Ok(connection.execute(&format!("DELETE {} AND id = {id}", client.rows(REPAIRS)))? > 0)
}

fn literal(content: &impl Serialize) -> String {
    quote_text(&serde_json::json!(content).to_string())
}

/// From a row whose second column is its format.
fn read<T: DeserializeOwned>(row: &Row, column: usize, client: &Client) -> Result<T> {
    check_format(row.parse(1).unwrap_or(u32::MAX), || client.describe(REPAIRS))?;
    serde_json::from_slice(row.bytes(column).unwrap_or_default()).map_err(|why| StateError::Damaged {
        what: client.describe(REPAIRS),
        why: why.to_string(),
        remedy: "Delete this client's rows from that table, and ask for the repair again".to_owned(),
    })
}
