//! Whether a definition that was followed would give other messages than the one that the server shows.

use std::mem::discriminant;

use rowtide_charset::Charset;

use crate::labels::is_described_as;
use crate::{Column, DataType, Table, TableKind};

impl Table {
    /// The first difference from the server's definition `shown` that has a bearing on the messages of rows.
    pub fn difference_from(&self, shown: &Self) -> Option<String> {
        // A sequence gives no messages, so the types that its `AS` chooses are not followed.
        if self.kind == TableKind::Sequence && shown.kind == TableKind::Sequence {
            return None;
        }
        let describe = |column: &Column| format!("{:?} {}", column.name, column.data_type.name());
        for (was, is) in self.columns.iter().zip(&shown.columns) {
            if was.name != is.name || was.data_type.name() != is.data_type.name() {
                return Some(format!("the stored column {} is {} on the server", describe(was), describe(is)));
            }
            if let Some(what) = type_difference(&was.data_type, &is.data_type) {
                return Some(format!("the column {} has another {what} on the server", describe(is)));
            }
        }
        let was = self.columns.len();
        let is = shown.columns.len();
        if was != is {
            return Some(format!("its number of columns is {is} on the server, and {was} is stored"));
        }
        if self.primary_key != shown.primary_key {
            return Some("it has another primary key on the server".to_owned());
        }
        (discriminant(&self.kind) != discriminant(&shown.kind))
            .then(|| "it has become or ceased to be system-versioned, or a sequence".to_owned())
    }
}

/// What tells two types of the same name apart.
fn type_difference(was: &DataType, is: &DataType) -> Option<&'static str> {
    match (was.charset(), is.charset()) {
        (Some(old), Some(new)) if !old.same_encoding(new) => Some("character set"),
        (Some(_), Some(_)) => (!labels_agree(was, is)).then_some("list of labels"),
        _ => (was != is).then_some("sign or precision"),
    }
}

fn labels_agree(was: &DataType, is: &DataType) -> bool {
    let Some((old, new)) = was.labels().zip(is.labels()) else { return true };
    let is_doubtful = |data_type: &DataType, index| data_type.doubtful_labels().binary_search(&index).is_ok();
    // Bytes that are no text come out of a server's description in more ways than one.
    let is_garbled = |text: &str| is.charset() == Some(Charset::BINARY) && !text.is_ascii();
    old.len() == new.len()
        && old.iter().zip(new.iter()).enumerate().all(|(index, (old, new))| {
            old == new
                || is_garbled(old)
                || is_doubtful(is, index) && is_described_as(old, new)
                || is_doubtful(was, index) && is_described_as(new, old)
        })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{IntSize, TableName};

    #[test]
    fn the_types_of_a_sequence_make_no_difference() {
        let table = |kind, size| {
            let columns = vec![Column::new("next_not_cached_value", DataType::Int { size, unsigned: false })];
            Table { kind, ..Table::new(TableName::new("shop", "ticket"), Charset::BINARY, columns, Vec::new()) }
        };
        let differs = |was, is| table(was, IntSize::Big).difference_from(&table(is, IntSize::Small)).is_some();
        assert!(!differs(TableKind::Sequence, TableKind::Sequence));
        assert!(differs(TableKind::Sequence, TableKind::Base));
        assert!(differs(TableKind::Base, TableKind::Base));
    }
}
