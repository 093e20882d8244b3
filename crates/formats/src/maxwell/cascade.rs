//! The messages `cascade-delete` and `cascade-update`, which stand for child rows that are not known.
//!
//! A consumer takes their columns for a condition. So none of those is ever left out, not even a NULL, and one whose
//! value cannot be told has an object in its place, which equals no value.

use rowtide_change::json::{enclose, write_string};
use rowtide_change::{Batch, Cascade, DraftKind, EncodeError, Origin, Reference, RowChange, RowError, TablePlan};
use rowtide_schema::TableName;

use super::envelope::table_head;
use super::{DATA, MaxwellEncoder, OLD, Parts, Plan, write_draft};
use crate::OutputOptions;

impl MaxwellEncoder {
    pub(super) fn write_cascade_message(
        &mut self,
        table: &TablePlan,
        plan: &Plan,
        cascade: &Cascade<'_>,
        origin: &Origin<'_>,
        batch: &mut Batch,
    ) -> Result<bool, EncodeError> {
        let kind = if cascade.is_delete() { "cascade-delete" } else { "cascade-update" };
        let is_edited = plan.edited.is_some();
        if let (Some(editing), Some(columns)) = (&mut self.editing, &plan.edited) {
            let is_sent = match cascade {
                Cascade::Named(row) => editing.edit_row(kind, columns, row, &mut self.reader)?,
                Cascade::Unnamed { .. } => editing.edit_rowless(DraftKind::Row(kind), table.table().name.clone())?,
            };
            if !is_sent {
                self.envelope.count_message();
                return Ok(false);
            }
        }
        self.envelope.prepare(&plan.head, kind, origin);
        let out = batch.bodies();
        let start = out.len();
        let mut marker = self.envelope.write(out, None);
        let editing = self.editing.as_deref().filter(|_| is_edited);
        if let Some(editing) = editing {
            marker = self.envelope.amend(editing, start + plan.head.len(), marker, out);
        }
        let data = out.len();
        let options = &self.envelope.options;
        match (cascade, editing) {
            (Cascade::Unnamed { references, .. }, _) => write_references(references, options, out),
            (Cascade::Named(_), Some(editing)) => {
                write_draft(editing, &OutputOptions { nulls: true, ..options.clone() }, out);
            }
            (Cascade::Named(row), None) => {
                self.write_named(plan, row, cascade.is_delete(), out).inspect_err(|_| out.truncate(start))?;
            }
        }
        let editing = self.editing.as_deref().filter(|_| is_edited);
        if let Some(addresser) = &mut self.addresser {
            addresser.address_all_rows(table.route(), kind, &self.envelope.transaction, editing, batch);
        }
        self.end_row(Parts { start, marker, data }, batch);
        Ok(true)
    }

    fn write_named(
        &mut self,
        plan: &Plan,
        row: &RowChange<'_>,
        is_delete: bool,
        out: &mut Vec<u8>,
    ) -> Result<(), RowError> {
        out.extend_from_slice(DATA);
        self.reader.write_data(&plan.shown, row, true, out)?;
        if !is_delete {
            out.extend_from_slice(OLD);
            self.reader.write_data(&plan.shown, &row.as_before(), true, out)?;
        }
        out.push(b'}');
        Ok(())
    }
}

fn write_references(references: &[Reference], options: &OutputOptions, out: &mut Vec<u8>) {
    let naming = options.naming;
    out.extend_from_slice(DATA);
    let start = out.len();
    for reference in references {
        naming.write_label(out, &reference.column);
        let parent = TableName::new(&*reference.parent_database, &*reference.parent_table);
        out.extend_from_slice(&table_head(&options.routing.route(&parent)));
        out.extend_from_slice(b",\"column\":");
        write_string(out, &naming.apply(&reference.parent_column));
        out.push(b'}');
    }
    enclose(out, start, *b"{}");
    out.push(b'}');
}
