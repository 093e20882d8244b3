//! Judges the details of a followed definition by those of a capture.
//!
//! What the followed one says must be true. It may say less only where it admits to that, so that the server is asked.

use anyhow::{Result, ensure};
use rowtide_schema::{Column, DataType, DefaultValue, NameCase, Table};

pub(super) fn check(followed: &Table, captured: &Table, case: NameCase) -> Result<()> {
    ensure!(captured.is_detailed, "the capture lacks details");
    for (ours, theirs) in followed.columns.iter().zip(&captured.columns) {
        ensure!(column_agrees(ours, theirs), "a column was followed as {ours:?}\nand captured as {theirs:?}");
    }
    ensure!(followed.collation.is_none() || followed.collation == captured.collation, "its collation differs");
    if !followed.lacks_details() {
        let difference = followed.other_detail(captured, case);
        let [ours, theirs] = [followed, captured].map(|it| (&it.foreign_keys, &it.unique_keys, &it.partitioning));
        ensure!(difference.is_none(), "{difference:?} differ\nfollowed: {ours:?}\ncaptured: {theirs:?}");
    }
    let real_keys = captured.candidate_keys();
    ensure!(followed.candidate_keys().iter().all(|key| real_keys.contains(key)), "a candidate key does not exist");
    for key in &followed.foreign_keys {
        let exists = captured.foreign_keys.iter().any(|real| real.columns == key.columns && real.parent == key.parent);
        ensure!(exists, "the foreign key {:?} does not exist", key.name);
    }
    for name in followed.partitioning.iter().flat_map(|partitioning| partitioning.names()) {
        let names = [name.to_owned()];
        let bounds = followed.bounds_of(&names);
        ensure!(bounds.is_none() || bounds == captured.bounds_of(&names), "the bounds of {name} are not {bounds:?}");
    }
    Ok(())
}

fn column_agrees(ours: &Column, theirs: &Column) -> bool {
    let facts = |column: &Column| {
        let stored = column.generated.as_ref().map(|generated| generated.stored);
        let flags = [column.unsigned, column.zerofill, column.auto_increment, column.on_update_now];
        (column.precision, column.scale, column.nullable, stored, flags)
    };
    facts(ours) == facts(theirs)
        && (ours.collation.is_none() || ours.collation == theirs.collation)
        && defaults_agree(ours, theirs)
}

fn defaults_agree(ours: &Column, theirs: &Column) -> bool {
    use DefaultValue::{Bytes, Expression, Literal, Unknown};
    match (ours.default.as_deref(), theirs.default.as_deref()) {
        // The server works these out.
        (Some(Expression(_) | Unknown), _) | (Some(_), Some(Unknown)) => true,
        // It shows a FLOAT with six digits, and rounds a DOUBLE with a scale in binary.
        (Some(Literal(left)), Some(Literal(right))) if matches!(ours.data_type, DataType::Float | DataType::Double) => {
            let [left, right] = [left, right].map(|text| text.parse::<f64>().unwrap());
            (left - right).abs() <= left.abs() * 1e-5
        }
        // MariaDB shows an empty default for a compressed column that is NOT NULL and has none.
        (None, Some(Literal(text))) if text.is_empty() => ours.nullable == Some(false),
        (None, Some(Bytes(bytes))) if bytes.is_empty() => ours.nullable == Some(false),
        // And a zero one for a time that is set on updates.
        (None, Some(Literal(text))) if text.starts_with("0000-") => ours.on_update_now,
        (left, right) => left == right,
    }
}
