//! Judges messages against the database: applied to the tables as they were, they must give the tables as they are.
//!
//! ```no_run
//! # use rowtide_testkit::oracle::{self, Images, Message, Snapshot};
//! # fn judge(server: &rowtide_testkit::Server, rowtide: &mut rowtide_testkit::Rowtide<'_>) -> anyhow::Result<()> {
//! let (before, start) = (Snapshot::take(server, &["shop"]), rowtide.catch_up().lines().len());
//! server.sql("UPDATE shop.orders SET state = 'paid'");
//! let after = Snapshot::take(server, &["shop"]);
//!
//! let mut messages = rowtide.catch_up().lines()[start..].iter().map(|line| Message::parse(line)).collect::<Result<Vec<_>, _>>()?;
//! messages.retain(|message| message.database() == "shop");
//! oracle::check(&before, &messages, &after, Images::Whole)
//! # }
//! ```

mod message;
mod snapshot;
mod value;

use std::collections::BTreeMap;

use anyhow::{Context, Result, bail, ensure};

pub use self::message::Message;
use self::message::{Action, Object};
pub use self::snapshot::Snapshot;
use self::snapshot::{Row, Rows, Table};
use self::value::Cell;

/// How much of a row a message must hold.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Images {
    /// Every column, in the table's order.
    Whole,
    /// The key and whatever changed, as with `binlog_row_image` set to `MINIMAL` or `NOBLOB`.
    Partial,
}

/// Checks that `messages` lead from the rows of `before` to those of `after`. A table that only `after` has starts empty.
///
/// # Errors
/// With the first difference.
pub fn check(before: &Snapshot, messages: &[Message<'_>], after: &Snapshot, images: Images) -> Result<()> {
    let starting_rows = |name| before.tables.get(name).map(|table| table.rows.clone()).unwrap_or_default();
    let mut replayed = BTreeMap::new();
    for message in messages {
        let found = after.tables.get_key_value(&(message.database.clone(), message.table.clone()));
        let (name, table) = found.with_context(|| format!("a message for a table that does not exist: {message}"))?;
        let rows = replayed.entry(name).or_insert_with(|| starting_rows(name));
        apply(message, table, rows, images).with_context(|| format!("in {message}"))?;
    }
    for (name, table) in &after.tables {
        let rows = replayed.remove(name).unwrap_or_else(|| starting_rows(name));
        if rows != table.rows {
            let (missing, extra) = (table.rows.without(&rows), rows.without(&table.rows));
            bail!(
                "{}.{} {}\n  only in the table: {missing}\n  only in the stream: {extra}",
                name.0,
                name.1,
                table.heading()
            );
        }
    }
    Ok(())
}

/// The cells that a message gives, each with the index of its column.
type Image = Vec<(usize, Cell)>;

fn apply(message: &Message<'_>, table: &Table, rows: &mut Rows, images: Images) -> Result<()> {
    let (data, old) = (read_image(&message.data, table)?, read_image(&message.old, table)?);
    let base = match images {
        Images::Whole => {
            let columns = data.iter().map(|(column, _)| *column);
            ensure!(columns.eq(0..table.columns.len()), "the columns are not {}", table.heading());
            // By spelling, since 0 and -0 are one cell and yet a change.
            let mut olds = old.iter().zip(&message.old.0);
            let all_changed = olds.all(|((column, _), (_, json))| message.data.0[*column].1.get() != json.get());
            ensure!(all_changed, "`old` holds an unchanged column");
            overlay(data.iter().map(|(_, cell)| cell.clone()).collect(), &old)
        }
        // An insert leaves out the columns that took their defaults, so those are read from the table.
        Images::Partial if message.action == Action::Insert => find_by_key(table, &table.rows, &data, &old)?,
        Images::Partial => find_by_key(table, rows, &data, &old)?,
    };
    if message.action != Action::Insert {
        ensure!(rows.remove(&base), "no row was {}\n  there were: {rows}", snapshot::show(&base));
    }
    if message.action != Action::Delete {
        rows.insert(overlay(base, &data));
    }
    Ok(())
}

fn read_image(object: &Object<'_>, table: &Table) -> Result<Image> {
    let read = |(name, value): &(String, &serde_json::value::RawValue)| {
        let index = table.columns.iter().position(|column| column.name == *name);
        let index = index.with_context(|| format!("`{name}` is not among the columns {}", table.heading()))?;
        let form = table.columns[index].form;
        Ok((index, form.read_json(value.get()).with_context(|| format!("`{name}` is no {form:?} value"))?))
    };
    object.0.iter().map(read).collect()
}

fn overlay(mut row: Row, image: &Image) -> Row {
    for (column, cell) in image {
        row[*column].clone_from(cell);
    }
    row
}

fn find_by_key(table: &Table, rows: &Rows, data: &Image, old: &Image) -> Result<Row> {
    let given = |column| old.iter().chain(data).find(|(index, _)| *index == column).context("a key column is missing");
    let key: Vec<_> =
        (0..table.columns.len()).filter(|&column| table.columns[column].in_key).map(given).collect::<Result<_>>()?;
    match rows.distinct().filter(|row| key.iter().all(|(column, cell)| row[*column] == *cell)).collect::<Vec<_>>()[..] {
        [row] => Ok(row.clone()),
        _ => bail!("no single row has this key"),
    }
}
