//! `PARTITION BY`, and the clauses of `ALTER TABLE` on partitions and tablespaces.

use super::cursor::Cursor;
use super::expression::{cursor_at, in_parentheses, read_constant};
use crate::ast::{Detail, PartitionChange};
use crate::bounds::Function;
use crate::error::Result;
use crate::partition::{Limit, Partition};
use crate::{Expression, PartitionMethod, Partitioning};

const FUNCTIONS: [(&str, Function); 4] = [
    ("YEAR", Function::Year),
    ("TO_DAYS", Function::ToDays),
    ("TO_SECONDS", Function::ToSeconds),
    ("UNIX_TIMESTAMP", Function::UnixTimestamp),
];

/// Reads what follows `PARTITION BY`, if that is RANGE or LIST.
pub(super) fn partitioning(mut cursor: Cursor<'_>) -> Result<Option<Partitioning>> {
    let method = if cursor.eat("RANGE") {
        PartitionMethod::Range
    } else if cursor.eat("LIST") {
        PartitionMethod::List
    } else {
        return Ok(None);
    };
    cursor.eat_any(&["COLUMNS", "FIELDS"]);
    let expression = in_parentheses(&mut cursor)?;
    // A count of partitions, and how they are subpartitioned.
    while !cursor.at_symbol('(') {
        if cursor.eat_any(&["HASH", "KEY"]) {
            while !cursor.at_symbol('(') {
                cursor.skip()?;
            }
        }
        cursor.skip()?;
    }
    Ok(Some(Partitioning { method, expression, partitions: cursor.list_in_parentheses(partition)? }))
}

/// Reads a clause that adds, removes or moves rows or partitions, if one comes next.
pub(super) fn partition_change(cursor: &mut Cursor<'_>) -> Result<Option<PartitionChange>> {
    Ok(Some(if cursor.eat("TRUNCATE PARTITION") {
        PartitionChange::Truncate(names(cursor)?)
    } else if cursor.eat_any(&["DROP PARTITION IF EXISTS", "DROP PARTITION"]) {
        PartitionChange::Drop(cursor.list(Cursor::name)?)
    } else if cursor.eat("DISCARD") {
        PartitionChange::Discard(tablespace(cursor)?)
    } else if cursor.eat("IMPORT") {
        PartitionChange::Import(tablespace(cursor)?)
    } else if cursor.eat("ADD PARTITION") {
        while cursor.eat_any(&["IF NOT EXISTS", "NO_WRITE_TO_BINLOG", "LOCAL"]) {}
        PartitionChange::Add(definitions(cursor)?)
    } else if cursor.eat("REORGANIZE PARTITION") {
        let old = if cursor.at_end() { Vec::new() } else { cursor.list(Cursor::name)? };
        cursor.eat("INTO");
        PartitionChange::Reorganize { old, new: definitions(cursor)? }
    } else if cursor.eat("EXCHANGE PARTITION") {
        let partition = cursor.name()?;
        cursor.expect("WITH TABLE")?;
        PartitionChange::Exchange { partition, table: cursor.table_name()? }
    } else if cursor.eat("CONVERT PARTITION") {
        let partition = cursor.name()?;
        cursor.expect("TO TABLE")?;
        PartitionChange::ToTable { partition, table: cursor.table_name()? }
    } else if cursor.eat("CONVERT TABLE") {
        let table = cursor.table_name()?;
        cursor.expect("TO")?;
        PartitionChange::FromTable { table, partition: Detail(partition(cursor)?) }
    } else {
        return Ok(None);
    }))
}

fn names(cursor: &mut Cursor<'_>) -> Result<Vec<String>> {
    if cursor.eat("ALL") { Ok(Vec::new()) } else { cursor.list(Cursor::name) }
}

fn tablespace(cursor: &mut Cursor<'_>) -> Result<Vec<String>> {
    let names = if cursor.eat("PARTITION") { names(cursor)? } else { Vec::new() };
    cursor.expect("TABLESPACE").map(|()| names)
}

/// Partitions by HASH or KEY may come without definitions.
fn definitions(cursor: &mut Cursor<'_>) -> Result<Detail<Vec<Partition>>> {
    Ok(Detail(if cursor.at_symbol('(') { cursor.list_in_parentheses(partition)? } else { Vec::new() }))
}

fn partition(cursor: &mut Cursor<'_>) -> Result<Partition> {
    // MariaDB does without the keyword.
    cursor.eat("PARTITION");
    let name = cursor.name()?.into();
    let has_values = cursor.eat_any(&["VALUES LESS THAN", "VALUES IN"]);
    let limits = if has_values && cursor.at_symbol('(') {
        read_limits(cursor.ahead())
    } else {
        vec![if has_values && cursor.eat("MAXVALUE") { Limit::MaxValue } else { Limit::Unknown }]
    };
    cursor.skip_item()?;
    Ok(Partition { name, limits })
}

/// The limits that `information_schema` describes as `text`.
pub(crate) fn limits(text: &str) -> Vec<Limit> {
    read_limits(cursor_at(text))
}

/// Reads values and tuples of them, up to the end of the text or a parenthesis that it has not opened.
fn read_limits(mut cursor: Cursor<'_>) -> Vec<Limit> {
    let mut limits = Vec::new();
    let mut open = 0_usize;
    loop {
        while cursor.eat_symbol('(') {
            open += 1;
        }
        limits.push(Limit::of(read_constant(&mut cursor)));
        while open > 0 && cursor.eat_symbol(')') {
            open -= 1;
        }
        if !cursor.at_item_end() || limits.last() == Some(&Limit::Unknown) {
            return vec![Limit::Unknown];
        }
        if !cursor.eat_symbol(',') {
            return limits;
        }
    }
}

/// The one column that `expression` is made from, and how, if it has a form whose limits can be turned into values.
pub(crate) fn partition_key(expression: &Expression) -> Option<(Function, String)> {
    let mut cursor = cursor_at(expression.sql());
    let mut call = |name| {
        let is_called = cursor.at_any(&[name]) && cursor.ahead().at_symbol('(');
        if is_called {
            cursor = cursor.ahead().ahead();
        }
        is_called
    };
    // A timestamp with a fraction has to be rounded down, which its limits do not notice.
    let is_floored = call("FLOOR");
    let function = FUNCTIONS.into_iter().find(|(name, _)| call(name)).map(|(_, function)| function);
    let column = cursor.name().ok()?;
    let open = usize::from(is_floored) + usize::from(function.is_some());
    let is_all = (0..open).all(|_| cursor.eat_symbol(')')) && cursor.at_end();
    is_all.then_some((function.unwrap_or(Function::Identity), column))
}
