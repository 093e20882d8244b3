//! Keeps Maxwell's schema history up to date, so that Maxwell can go on from any position that rowtide stores.
//!
//! What must hold: the row that Maxwell would take at the stored position gives the tables as they are there. So before
//! a position is stored, that row is looked up for each new history entry and for the position itself, and gets a delta
//! on top if it says something else. A delta states a difference, so DDL that this row already has adds none, whether
//! it is from before a crash or a rewind, or from another client. One that lies ahead of the position is not yet in force.

use std::collections::BTreeSet;

use rowtide_binlog::Position;
use rowtide_mysql::{Connection, code, quote_text};
use rowtide_schema::{Catalog, Edit, TableName};
use rowtide_state::{Update, WayBack};
use sha1::{Digest, Sha1};
use tracing::warn;

use super::chain::{Chain, broken};
use super::definition::Delta;
use super::difference::Difference;
use super::error::{HistoryError, Result};
use super::layout::{Layout, SCHEMAS};
use super::rows::{HistoryPosition, Rows, delta_offset};

/// The version of Maxwell's format that is written.
const VERSION: u32 = 4;
/// A column is missing, or too narrow.
const UNFIT_COLUMN: [u16; 3] = [code::BAD_FIELD, code::TRUNCATED_WRONG_VALUE_FOR_FIELD, code::DATA_TOO_LONG];

/// The stream that Maxwell may have to go on with.
pub(in crate::maxwell) struct Followed {
    /// The source's own server id, also under `gtid_mode`.
    pub(in crate::maxwell) server_id: u32,
    /// Whether the source is MariaDB.
    pub(in crate::maxwell) is_mariadb: bool,
    /// The catalog at the stream's start.
    pub(in crate::maxwell) catalog: Catalog,
    /// Whether the rows of a table are delivered.
    pub(in crate::maxwell) delivers: Box<dyn Fn(&TableName) -> bool + Send>,
}

pub(in crate::maxwell) struct HistoryWriter {
    /// Its catalog is that of `last_entry`.
    stream: Followed,
    last_entry: Option<u64>,
    layout: Layout,
    max_row_bytes: usize,
    known: Known,
}

/// What has been read and written of Maxwell's history.
struct Known {
    rows: Rows,
    schema: Catalog,
    /// The rows that give `schema`.
    giving: BTreeSet<u64>,
    /// Where `schema` last said all that the catalog did.
    agreed_at: Option<Position>,
}

impl Known {
    fn nothing(catalog: &Catalog) -> Self {
        let schema = Catalog::new(catalog.name_case());
        Self { rows: Rows::default(), schema, giving: BTreeSet::new(), agreed_at: None }
    }
}

impl WayBack for HistoryWriter {
    fn is_ready_for(&self, update: &Update, key: u32) -> bool {
        let Known { rows, giving, agreed_at, .. } = &self.known;
        update.history.is_empty()
            && agreed_at.is_some()
            && rows.taken_by_maxwell(self.place(update, key)).is_some_and(|id| giving.contains(&id))
    }

    fn prepare(&mut self, connection: &mut Connection, update: &Update, key: u32) -> rowtide_mysql::Result<bool> {
        let mut outcome = self.follow(connection, update, key);
        if let Err(HistoryError::Unusable(_)) = outcome {
            // Another client's Maxwell may have compacted it.
            self.forget();
            outcome = self.follow(connection, update, key);
        }
        let is_unfit = |error: &rowtide_mysql::Error| error.has_code(&UNFIT_COLUMN);
        let why = match outcome {
            Ok(()) => return Ok(self.known.rows.newest().is_some()),
            Err(HistoryError::Unusable(why)) => why,
            Err(HistoryError::Server(error)) if error.is_out_of_reach() || is_unfit(&error) => error.to_string(),
            Err(HistoryError::Server(error)) => return Err(error),
        };
        warn!(
            "Maxwell's schema history is no longer kept up to date: {why}. Before Maxwell runs here again, drop its \
             tables schemas, databases, tables and columns, so that it captures the schema anew"
        );
        Ok(false)
    }

    fn forget(&mut self) {
        self.known = Known::nothing(&self.stream.catalog);
    }
}

impl HistoryWriter {
    /// `None` if `database` lacks Maxwell's schema tables.
    pub(in crate::maxwell) fn open(
        connection: &mut Connection,
        database: &str,
        stream: Followed,
        max_row_bytes: usize,
    ) -> rowtide_mysql::Result<Option<Box<dyn WayBack>>> {
        let Some(layout) = Layout::find(connection, database)? else { return Ok(None) };
        let known = Known::nothing(&stream.catalog);
        Ok(Some(Box::new(Self { stream, last_entry: None, layout, max_row_bytes, known })))
    }

    fn place<'a>(&self, update: &'a Update, key: u32) -> HistoryPosition<'a> {
        let server_id = if key == 0 { self.stream.server_id } else { key };
        HistoryPosition {
            server_id,
            position: &update.checkpoint.position,
            heartbeat: update.checkpoint.last_heartbeat_read,
        }
    }

    fn follow(&mut self, connection: &mut Connection, update: &Update, key: u32) -> Result<()> {
        let checkpoint = self.place(update, key);
        let followed = self.last_entry;
        self.known.rows.refresh(connection, &self.layout)?;
        for entry in update.history.iter().filter(|entry| Some(entry.id) > followed) {
            entry.edits.iter().for_each(|edit| self.stream.catalog.replay(edit));
            self.last_entry = Some(entry.id);
            self.agree(
                connection,
                HistoryPosition { position: &entry.position, ..checkpoint },
                Some(entry.id),
                &entry.edits,
            )?;
        }
        // What an earlier attempt wrote for these may be undone, and a comparison does not show the tables that they lose.
        let retried = update.history.iter().filter(|entry| Some(entry.id) <= followed && !is_snapshot(&entry.edits));
        let edits: Vec<_> = retried.flat_map(|entry| entry.edits.iter().cloned()).collect();
        self.agree(connection, checkpoint, None, &edits)
    }

    /// Makes Maxwell find the catalog at `place`, to which `edits` have led. `id` is that of their entry.
    fn agree(
        &mut self,
        connection: &mut Connection,
        place: HistoryPosition<'_>,
        id: Option<u64>,
        edits: &[Edit],
    ) -> Result<()> {
        let Known { rows, schema, giving, agreed_at } = &mut self.known;
        let taken = rows.taken_by_maxwell(place);
        let agreed_at = agreed_at.take();
        // Maxwell cannot start at an offset beyond 32 bits, and without any row it captures the schema itself.
        let base = taken.or(giving.last().copied()).or(rows.newest());
        let Some(base) = base.filter(|_| u32::try_from(place.position.offset).is_ok()) else { return Ok(()) };

        let is_at_hand = giving.contains(&base);
        // Someone else has followed the log this far. Repairs on top of such a row could hide that client's later ones.
        let is_news = agreed_at.as_ref().zip(rows.get(base)).is_some_and(|(position, row)| {
            !is_at_hand && !row.is_before(HistoryPosition { position, heartbeat: u64::MAX, ..place })
        });
        if !is_at_hand {
            let is_mariadb = self.stream.is_mariadb;
            Chain { connection, layout: &self.layout, rows, is_mariadb }.restore(base, schema, giving)?;
            *giving = BTreeSet::from([base]);
        }

        let mut difference = Difference::between(schema, &self.stream.catalog);
        match agreed_at.is_some() && (is_at_hand || is_news) {
            true => difference.settle(edits),
            false => difference.settle_all(),
        }
        if !is_news {
            drop_lost_tables(&mut difference, edits, &self.stream);
        }
        let deltas = difference.deltas;
        // Each `schema_id` of a message names a row, as it does under Maxwell, unless other clients have used it up.
        let id = id.filter(|&id| Some(id) > rows.newest());
        if !deltas.is_empty() {
            giving.clear();
        }
        if !deltas.is_empty() || taken.is_none() || id.is_some() {
            self.append(connection, place, base, id, &deltas)?;
        }
        self.known.agreed_at = Some(place.position.clone());
        Ok(())
    }

    /// Adds as many rows as `deltas` need, of which only the last can be chosen.
    fn append(
        &mut self,
        connection: &mut Connection,
        place: HistoryPosition<'_>,
        mut base: u64,
        mut id: Option<u64>,
        deltas: &[Delta],
    ) -> Result<()> {
        let mut items = deltas.iter().map(Delta::to_json).peekable();
        loop {
            let mut list = items.next().unwrap_or_default();
            while let Some(item) = items.next_if(|item| list.len() + item.len() < self.max_row_bytes) {
                list.extend([",", &item]);
            }
            base = self.insert(connection, place, base, id.take(), &format!("[{list}]"))?;
            if items.peek().is_none() {
                self.known.giving.insert(base);
                return Ok(());
            }
        }
    }

    /// Returns the new row's id, which is `id` if that is free.
    fn insert(
        &mut self,
        connection: &mut Connection,
        place: HistoryPosition<'_>,
        base: u64,
        id: Option<u64>,
        deltas: &str,
    ) -> Result<u64> {
        let table = self.layout.table(SCHEMAS);
        let HistoryPosition { server_id, position, heartbeat } = place;
        for rival in self.known.rows.retire_rivals(place) {
            // Maxwell still follows a chain through such a row.
            connection.execute(&format!("UPDATE {table} SET deleted = 1, position_sha = NULL WHERE id = {rival}"))?;
        }
        let offset = delta_offset(position);
        let sha = hex::encode(Sha1::digest(format!("{server_id}/{}/{offset}/{heartbeat}", position.file)));
        let deltas = quote_text(deltas);
        let file = quote_text(&position.file);
        let gtids = position.gtids.as_ref().map_or_else(|| "NULL".to_owned(), |set| quote_text(&set.to_string()));
        let mut insert_as = |id: Option<u64>| {
            connection.execute(&format!(
                "INSERT INTO {table} (id, base_schema_id, charset, deltas, version, server_id, binlog_file, \
                 binlog_position, gtid_set, last_heartbeat_read, position_sha) \
                 SELECT {}, id, charset, {deltas}, {VERSION}, {server_id}, {file}, {offset}, {gtids}, {heartbeat}, \
                 '{sha}' FROM {table} WHERE id = {base}",
                id.map_or_else(|| "NULL".to_owned(), |id| id.to_string()),
            ))
        };
        let is_duplicate = |error: &rowtide_mysql::Error| error.code() == Some(code::DUP_ENTRY);
        match insert_as(id).or_else(|error| if is_duplicate(&error) { insert_as(None) } else { Err(error) }) {
            // As for Maxwell, a row that another client has just written at the same place will do.
            Err(error) if !is_duplicate(&error) => return Err(error.into()),
            _ => self.known.rows.refresh(connection, &self.layout)?,
        }
        let rows = connection.query(&format!("SELECT id FROM {table} WHERE position_sha = '{sha}' FOR UPDATE"))?;
        rows.first().and_then(|row| row.parse(0)).ok_or_else(|| broken(base, "is missing"))
    }
}

fn is_snapshot(edits: &[Edit]) -> bool {
    matches!(edits.first(), Some(Edit::Reset { .. }))
}

/// Maxwell stops at a row of a table that it lacks, but delivers wrong values from one that it has wrong.
fn drop_lost_tables(difference: &mut Difference<'_>, edits: &[Edit], stream: &Followed) {
    if is_snapshot(edits) {
        return;
    }
    for edit in edits {
        if let Edit::MarkUnknown(name) = edit
            && stream.catalog.table(&name.database, &name.table).is_none()
            && (stream.delivers)(name)
            && difference.drop_table(name)
        {
            warn!("table {:?} is left out of Maxwell's schema history until it is known again", name.to_string());
        }
    }
}
