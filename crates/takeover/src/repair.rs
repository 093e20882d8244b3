//! From what another tool believes of the tables at a position to what the server shows of them.
//!
//! The server only shows its present. That holds at the position too for a table that no DDL has named since, and for
//! each part of another table that this DDL leaves alone. A definition that has been mended in that way must lead, through
//! the same DDL, to the server's present one; if it does not, the table is unknown. Where the server has nothing to
//! say, as of a table that has been dropped since, the tool's word stands.

use std::sync::Arc;

use rowtide_binlog::Position;
use rowtide_engine::Config;
use rowtide_engine::error::Result;
use rowtide_engine::source::Source;
use rowtide_mysql::{Connection, quote_name};
use rowtide_schema::{Catalog, Column, DataType, Edit, Table, TableKind, TableName, UniqueKey};
use tracing::warn;

use crate::lineage::{Lineage, Origin};

/// The catalog at `position`, where `tool` has `tracked`.
pub(crate) fn repaired(
    tool: &str,
    tracked: &Catalog,
    position: &Position,
    config: &Config,
    source: &Source,
) -> Result<Catalog> {
    let (present, mut shown) = source.capture_present()?;
    let lineage = Lineage::trace(tracked, position, &present, source)?;
    for table in lineage.rolled.tables() {
        restore_labels(&mut shown, table);
        restore_spellings(&mut shown, table);
    }

    let mut catalog = tracked.clone();
    drop_ghosts(tool, &mut catalog, &shown, &lineage, &mut Connection::open(&config.schema)?)?;
    take_unchanged(&mut catalog, &shown, &lineage);
    let mut needs_proof = false;
    for (origin, rolled, shown) in lineage.outcomes(&shown) {
        let earlier = match &origin {
            Origin::Table(name) | Origin::Copy(name) => tracked.table(&name.database, &name.table),
            Origin::Created(_) => None,
        };
        needs_proof |= earlier.is_some() || difference(rolled, shown).is_some();
        earlier
            .into_iter()
            .for_each(|earlier| catalog.replay(&Edit::PutTable(Arc::new(mended(earlier, rolled, shown)))));
    }
    if needs_proof {
        let lineage = Lineage::trace(&catalog, position, &present, source)?;
        mark_refuted(tool, &mut catalog, &shown, &lineage);
    }
    report(tool, tracked, &catalog);
    Ok(catalog)
}

/// Drops what `tool` has and the server has not, unless the account just may not see it.
fn drop_ghosts(
    tool: &str,
    catalog: &mut Catalog,
    shown: &Catalog,
    lineage: &Lineage,
    server: &mut Connection,
) -> Result<()> {
    for edit in catalog.snapshot().collect::<Vec<_>>() {
        let (probe, name, remedy) = match edit {
            Edit::PutDatabase { name, .. } | Edit::MarkDatabaseUnknown { name }
                if !shown.has_database(&name) && lineage.rolled.has_database(&name) =>
            {
                (format!("SHOW TABLES FROM {}", quote_name(&name)), name.clone(), Edit::DropDatabase { name })
            }
            Edit::PutTable(table) if is_ghost(&table.name, catalog, shown, lineage) => ghost_table(&table.name),
            Edit::MarkUnknown(name) if is_ghost(&name, catalog, shown, lineage) => ghost_table(&name),
            _ => continue,
        };
        match server.query(&probe) {
            Err(error) if error.code().is_none() || error.is_transient() => return Err(error.into()),
            Err(error) if !error.is_missing_table() => {}
            _ => {
                warn!("{tool} has {name:?}, which the server has not; it is left out");
                catalog.replay(&remedy);
            }
        }
    }
    Ok(())
}

fn is_ghost(name: &TableName, catalog: &Catalog, shown: &Catalog, lineage: &Lineage) -> bool {
    catalog.has_name(name) && !shown.has_name(name) && !lineage.names(name)
}

fn ghost_table(name: &TableName) -> (String, String, Edit) {
    let probe = format!("SELECT 1 FROM {}.{} LIMIT 0", quote_name(&name.database), quote_name(&name.table));
    (probe, name.to_string(), Edit::DropTable(name.clone()))
}

/// Takes from the server all that no DDL has changed.
fn take_unchanged(catalog: &mut Catalog, shown: &Catalog, lineage: &Lineage) {
    for edit in shown.snapshot() {
        let is_unchanged = match &edit {
            Edit::PutDatabase { name, .. } => lineage.rolled.database_charset(name) == catalog.database_charset(name),
            Edit::PutTable(table) => !lineage.names(&table.name),
            Edit::PutView(name) => !lineage.names(name) && catalog.has_database(&name.database),
            Edit::MarkUnknown(name) => !lineage.names(name) && !catalog.has_name(name),
            _ => false,
        };
        if is_unchanged {
            catalog.replay(&edit);
        }
    }
}

/// `earlier`, which DDL turns into `rolled`, with each part that stays the same on the way as the server shows it.
fn mended(earlier: &Table, rolled: &Table, shown: &Table) -> Table {
    let namesake =
        |table: &Table, column: &Column| table.column_index(&column.name).map(|at| table.columns[at].clone());
    let mend = |column: &Column| {
        let stays = namesake(rolled, column).as_ref() == Some(column);
        namesake(shown, column).filter(|_| stays).unwrap_or_else(|| column.clone())
    };
    let mut table = Table { columns: earlier.columns.iter().map(mend).collect(), ..earlier.clone() };
    let places = |in_shown: &[usize]| -> Option<Vec<usize>> {
        names(shown, in_shown).into_iter().map(|name| earlier.column_index(name)).collect()
    };

    if rolled.charset == earlier.charset {
        table.charset = shown.charset;
    }
    if names(rolled, &rolled.primary_key) == names(earlier, &earlier.primary_key) {
        table.primary_key = places(&shown.primary_key).unwrap_or(table.primary_key);
    }
    if rolled.kind == earlier.kind {
        table.kind = match shown.kind {
            TableKind::Versioned { row_end: Some(row_end) } => places(&[row_end])
                .map_or(earlier.kind, |place| TableKind::Versioned { row_end: place.first().copied() }),
            kind => kind,
        };
    }
    let is_new = |key: &UniqueKey| {
        rolled.unique_keys.iter().any(|added| names(rolled, &added.columns) == names(shown, &key.columns))
    };
    let older_keys = shown.unique_keys.iter().filter(|key| !is_new(key));
    table
        .unique_keys
        .extend(older_keys.filter_map(|key| Some(UniqueKey { columns: places(&key.columns)?, ..key.clone() })));
    table
}

fn mark_refuted(tool: &str, catalog: &mut Catalog, shown: &Catalog, lineage: &Lineage) {
    for (origin, rolled, shown) in lineage.outcomes(shown) {
        let Some(difference) = difference(rolled, shown) else { continue };
        let name = match origin {
            Origin::Table(name) | Origin::Copy(name) => name,
            // It may have been there without the tool's knowledge, and IF NOT EXISTS has left it alone.
            Origin::Created(name) if !catalog.has_name(&name) => name,
            Origin::Created(_) => continue,
        };
        warn!(
            "{tool} has table {:?} wrong, and DDL has changed it since, so it is unknown until its next row: after that \
             DDL, {difference}",
            name.to_string()
        );
        catalog.replay(&Edit::MarkUnknown(name));
    }
}

fn report(tool: &str, tracked: &Catalog, repaired: &Catalog) {
    for table in repaired.tables() {
        let name = table.name.to_string();
        match tracked.table(&table.name.database, &table.name.table).map(|tracked| difference(tracked, table)) {
            Some(Some(difference)) => warn!("repaired table {name:?}, which {tool} has wrong: {difference}"),
            Some(None) => {}
            None => warn!("took table {name:?} from the server, since {tool} lacks it"),
        }
    }
}

/// The first thing that `believed` has wrong, of those that show in messages.
fn difference(believed: &Table, real: &Table) -> Option<String> {
    let column_names = |table: &Table| table.columns.iter().map(|column| column.name.clone()).collect::<Vec<_>>();
    let believed_names = column_names(believed);
    let real_names = column_names(real);
    if believed_names != real_names {
        return Some(format!("its columns are {real_names:?}, not {believed_names:?}"));
    }
    let pairs =
        believed.columns.iter().zip(&real.columns).filter(|(believed, real)| believed.data_type != real.data_type);
    let mut spelt = pairs.map(|(believed, real)| (&real.name, spell(&believed.data_type), spell(&real.data_type)));
    if let Some((name, believed, real)) = spelt.find(|(_, believed, real)| believed != real) {
        return Some(format!("column {name:?} is {real}, not {believed}"));
    }
    if believed.primary_key != real.primary_key {
        let [believed, real] = [believed, real].map(|table| names(table, &table.primary_key));
        return Some(format!("its primary key is {real:?}, not {believed:?}"));
    }
    (believed.kind != real.kind).then(|| "it is a sequence, or under system versioning".to_owned())
}

/// Leaves out the character set of labels, which are kept as text.
fn spell(data_type: &DataType) -> String {
    let name = data_type.name();
    match data_type {
        DataType::Int { unsigned: true, .. } => format!("{name} unsigned"),
        DataType::Time { fraction } | DataType::DateTime { fraction } | DataType::Timestamp { fraction } => {
            format!("{name}({fraction})")
        }
        DataType::Enum { labels, .. } | DataType::Set { labels, .. } => format!("{name}{labels:?}"),
        _ => match data_type.charset() {
            Some(charset) => format!("{name} in {}", charset.name().trim_end_matches("mb3")),
            None => name.to_owned(),
        },
    }
}

/// A server may show `?` for each character of a label above U+FFFF. Labels that differ only in that stay as `known`.
fn restore_labels(shown: &mut Catalog, known: &Table) {
    let doubtful = shown.table(&known.name.database, &known.name.table).filter(|it| it.doubtful_label_count() > 0);
    if let Some(mut table) = doubtful.map(|table| Table::clone(table)) {
        table.learn_labels(known);
        shown.replay(&Edit::PutTable(Arc::new(table)));
    }
}

/// The server does not keep how a column was declared, such as `BOOLEAN`, which shapes Debezium's messages.
fn restore_spellings(shown: &mut Catalog, known: &Table) {
    let Some(table) = shown.table(&known.name.database, &known.name.table) else { return };
    let mut table = Table::clone(table);
    for known in known.columns.iter().filter(|column| column.spelling.is_some()) {
        let is_same = |column: &&mut Column| {
            (&column.name, &column.data_type, &column.default) == (&known.name, &known.data_type, &known.default)
        };
        table.columns.iter_mut().filter(is_same).for_each(|column| column.spelling.clone_from(&known.spelling));
    }
    shown.replay(&Edit::PutTable(Arc::new(table)));
}

fn names<'a>(table: &'a Table, columns: &[usize]) -> Vec<&'a str> {
    columns.iter().filter_map(|&index| Some(&*table.columns.get(index)?.name)).collect()
}
