//! What loads and repairs show of an index. Writes under `sql_log_bin=0` leave a complete one wrong, and nothing else tells.
//!
//! An index is filled again only on such evidence, since its table's cascades are messages in the meantime.

use rowtide_binlog::{Image, RowBuffer};
use rowtide_change::Encoder;
use rowtide_mysql::{Images, TableShape};
use rowtide_schema::TableName;

use super::Cascades;
use super::tasks::reader_of;
use crate::cascade::{Lapse, State};

impl<E: Encoder> Cascades<E> {
    /// Has the index filled again unless it has each of the `images` that `is_current` at the decoder's position.
    pub(in crate::decoder) fn check_loaded(
        &mut self,
        read: &TableShape,
        images: &Images,
        mut is_current: impl FnMut(Image<'_>) -> bool,
    ) {
        let name = self.name_case.table_key(&read.table.name);
        let Some(node) = self.graph.node(&name).filter(|_| self.indexes.state(&name) == State::Complete) else {
            return;
        };
        let reader = node.shape.as_ref().ok().and_then(|shape| reader_of(node, &shape.fields, read));
        let mut buffer = RowBuffer::new(&read.layout.types);
        let (Some(mut reader), Ok(mut rows)) = (reader, images.all().rows(&mut buffer)) else { return };
        let mut cells = Vec::new();
        self.indexes.with(node, |entries| {
            while let Ok(Some(row)) = rows.next_row() {
                reader.read(row.after, |_| None, &mut cells);
                if is_current(row.after) && !entries.has(&cells)? {
                    return Err(Lapse::Table("a load has found a row that it lacks".to_owned()));
                }
            }
            Ok(())
        });
    }

    /// Says that a copy of `table` has rows that are gone, so that its index may have them too.
    pub(in crate::decoder) fn note_extra_rows(&mut self, table: &TableName) {
        let name = self.name_case.table_key(table);
        if self.indexes.state(&name) == State::Complete {
            self.indexes.distrust(&name, "a repair deletes rows that it may still have");
        }
    }
}
