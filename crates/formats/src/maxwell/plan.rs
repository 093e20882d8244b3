//! The labels and the fixed text of one table's messages.

use std::sync::Arc;

use rowtide_change::json::enclose;
use rowtide_change::{ColumnReader, DraftColumns, KeyValues, RowError, TablePlan, ValueUse};

use super::address::AddressPlan;
use super::envelope::table_head;
use super::write_names;
use crate::OutputOptions;

/// How to write the rows of one table.
#[derive(Debug)]
pub struct Plan {
    /// `{"database":…,"table":…`
    pub(super) head: Box<[u8]>,
    /// The columns of `data` and `old`.
    pub(super) shown: Box<[ColumnReader]>,
    /// The columns of a draft, if an editor is to see the rows.
    pub(super) edited: Option<Arc<DraftColumns>>,
    /// `,"primary_key":`, if that is wanted.
    key_label: Option<Vec<u8>>,
    /// The columns of `primary_key`.
    key: Box<[ColumnReader]>,
    /// The whole `primary_key_columns` field, if it is wanted.
    key_names: Vec<u8>,
    pub(super) address: Option<AddressPlan>,
}

impl Plan {
    /// Its messages are keyed by the columns `key`.
    pub(super) fn new(table: &TablePlan, key: &[usize], options: &OutputOptions) -> Self {
        let label = |name: &str| options.naming.label(name);
        let key_readers = table.readers(key.iter().copied(), ValueUse::PrimaryKey, |_| b",".into());
        let mut key_names = Vec::new();
        if options.primary_key_columns {
            key_names = label("primary_key_columns");
            write_names(&mut key_names, key_readers.iter().map(ColumnReader::name));
        }
        Self {
            head: table_head(table.route()),
            shown: table.readers(0..table.table().columns.len(), ValueUse::Body, label),
            edited: (options.edits_rows && table.is_editable()).then(|| DraftColumns::new(table, label)),
            key_label: options.primary_keys.then(|| label("primary_key")),
            key: key_readers,
            key_names,
            address: options.addressing.as_ref().map(|addressing| AddressPlan::new(table, key, addressing)),
        }
    }

    /// Writes `primary_key` and `primary_key_columns`, as far as they are wanted.
    #[inline]
    pub(super) fn write_keys(&self, values: &mut KeyValues<'_>, out: &mut Vec<u8>) -> Result<(), RowError> {
        if let Some(label) = &self.key_label {
            out.extend_from_slice(label);
            let start = out.len();
            super::address::write_columns(&self.key, b"", values, out)?;
            enclose(out, start, *b"[]");
        }
        out.extend_from_slice(&self.key_names);
        Ok(())
    }
}
