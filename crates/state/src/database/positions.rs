//! Maxwell's `positions` table, which other programs read and write too.
//!
//! A value that outgrows its column is stored as NULL, never cut. The client's record has the whole position, and it
//! stands in for the row for as long as the row is as rowtide left it.

use rowtide_binlog::{GtidSet, Position};
use rowtide_mysql::{ConnectOptions, Connection, Row, quote_text};

use super::client::Client;
use super::session::query_row;
use super::tables::POSITIONS;
use crate::error::{Result, StateError};
use crate::types::{Checkpoint, ServerCheckpoint};

const COLUMNS: &str = "server_id, binlog_file, binlog_position, gtid_set, last_heartbeat_read";

/// The width that Maxwell gives `gtid_set`.
const GTID_SET_CHARS: usize = 4096;

/// A row of the table, whichever program has written it.
#[derive(Debug, Clone)]
pub struct PositionRow {
    /// The position. One of Maxwell's may lie inside a transaction.
    pub stored: ServerCheckpoint,
    /// Its GTIDs as they are spelt there. On MariaDB, Maxwell lists the last of each server, in no useful order.
    pub gtid_text: String,
    /// Whether it is that of the client who asks.
    pub is_own: bool,
}

/// The rows of all clients, the latest heartbeat first. Another client's that cannot be read is left out.
///
/// `connection` leads to `server`. Nothing is locked or written.
pub fn all_positions(
    connection: &mut Connection,
    server: &ConnectOptions,
    database: &str,
    client_id: &str,
) -> Result<Vec<PositionRow>> {
    let client = Client::named(server, database, client_id);
    let table = client.table(POSITIONS);
    let sql = format!("SELECT {COLUMNS}, client_id = {} FROM {table} ORDER BY last_heartbeat_read DESC", client.key);
    let rows = match connection.query(&sql) {
        Err(error) if error.is_out_of_reach() => Vec::new(),
        rows => rows?,
    };
    let mut positions = Vec::new();
    for row in &rows {
        let is_own = row.text(5) == Some("1");
        match parse(row, &client, None) {
            Ok(stored) => positions.push(PositionRow { stored, gtid_text: row.parse(3).unwrap_or_default(), is_own }),
            Err(error) if is_own => return Err(error),
            Err(_) => {}
        }
    }
    Ok(positions)
}

pub(super) fn read(
    connection: &mut Connection,
    client: &Client,
    saved: Option<&ServerCheckpoint>,
) -> Result<Vec<ServerCheckpoint>> {
    let rows = connection.query(&format!("SELECT {COLUMNS} {}", client.rows(POSITIONS)))?;
    rows.iter().map(|row| parse(row, client, saved)).collect()
}

/// Reads a position from a row that starts with [`COLUMNS`].
fn parse(row: &Row, client: &Client, saved: Option<&ServerCheckpoint>) -> Result<ServerCheckpoint> {
    let server_id = row.parse(0).unwrap_or_default();
    let position = match saved.filter(|saved| saved.server_id == server_id).map(|saved| &saved.checkpoint.position) {
        Some(saved) if stands_for(row, saved) => saved.clone(),
        _ => parse_position(row, server_id).map_err(|why| unusable(client, server_id, why))?,
    };
    let checkpoint = Checkpoint::new(position, row.parse(4).unwrap_or(0));
    Ok(ServerCheckpoint { server_id, checkpoint })
}

/// Writes the row of `saved`. If `before` had another server id its row goes, lest a later start go back to it.
pub(super) fn write(
    connection: &mut Connection,
    client: &Client,
    saved: &ServerCheckpoint,
    before: Option<&ServerCheckpoint>,
) -> Result<()> {
    let Checkpoint { position, last_heartbeat_read, .. } = &saved.checkpoint;
    let null = || "NULL".to_owned();
    let offset = u32::try_from(position.offset).map_or_else(|_| null(), |offset| offset.to_string());
    let gtids = match position.gtids.as_ref().map(GtidSet::to_string) {
        Some(text) if text.len() <= GTID_SET_CHARS || text.len() <= gtid_set_width(connection, client)? => {
            quote_text(&text)
        }
        _ => null(),
    };
    let values = format!(
        "binlog_file = {}, binlog_position = {offset}, gtid_set = {gtids}, last_heartbeat_read = {last_heartbeat_read}",
        quote_text(&position.file)
    );
    connection.execute(&format!(
        "INSERT INTO {} SET server_id = {}, client_id = {}, {values} ON DUPLICATE KEY UPDATE {values}",
        client.table(POSITIONS),
        saved.server_id,
        client.key,
    ))?;
    if let Some(before) = before.filter(|before| before.server_id != saved.server_id) {
        connection.execute(&format!("DELETE {} AND server_id = {}", client.rows(POSITIONS), before.server_id))?;
    }
    Ok(())
}

/// Whether `row` is what [`write()`] makes of `position`.
fn stands_for(row: &Row, position: &Position) -> bool {
    let gtids = position.gtids.as_ref().map(GtidSet::to_string);
    let left_out = row.text(3).is_none() && gtids.as_ref().is_some_and(|text| text.len() > GTID_SET_CHARS);
    row.text(1) == Some(&position.file)
        && row.parse(2) == u32::try_from(position.offset).ok()
        && (left_out || row.text(3) == gtids.as_deref())
}

fn parse_position(row: &Row, server_id: u32) -> Result<Position, String> {
    // On MariaDB, Maxwell fills the set outside `gtid_mode` too, and ignores it there.
    let gtids =
        row.text(3).filter(|_| server_id == 0).map(GtidSet::parse).transpose().map_err(|why| why.to_string())?;
    match (row.text(1).filter(|file| !file.is_empty()).zip(row.parse(2)), gtids) {
        (Some((file, offset)), gtids) => Ok(Position { file: file.into(), offset, gtids }),
        (None, Some(gtids)) => Ok(Position { file: "".into(), offset: Position::FIRST_OFFSET, gtids: Some(gtids) }),
        (None, None) => Err("it lacks a file or an offset".to_owned()),
    }
}

/// People widen the column once their sets have outgrown it.
fn gtid_set_width(connection: &mut Connection, client: &Client) -> Result<usize> {
    let sql = format!(
        "SELECT character_maximum_length FROM information_schema.columns \
         WHERE table_schema = {} AND table_name = '{POSITIONS}' AND column_name = 'gtid_set'",
        quote_text(&client.database)
    );
    Ok(query_row(connection, &sql)?.parse(0).unwrap_or(GTID_SET_CHARS))
}

fn unusable(client: &Client, server_id: u32, why: String) -> StateError {
    StateError::Damaged {
        what: client.describe(POSITIONS),
        why: format!("the row for server_id {server_id} is not a position: {why}"),
        remedy: "Correct the row, or delete it and start with --init_position".to_owned(),
    }
}
