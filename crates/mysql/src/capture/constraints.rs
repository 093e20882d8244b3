//! The queries for foreign keys and partitions.

use rowtide_schema::{PartitionMethod, ReferentialAction, TableName};

use super::draft::{Flaw, ForeignKeyPart, PartitionRow};
use super::views::{Reader, show_create_table};
use crate::error::Result;

impl Reader<'_> {
    pub(super) fn read_foreign_keys(&mut self) -> Result<()> {
        let fields = "CONSTRAINT_NAME, ORDINAL_POSITION, COLUMN_NAME, REFERENCED_TABLE_SCHEMA, REFERENCED_TABLE_NAME, \
                      REFERENCED_COLUMN_NAME";
        let query = self.select("KEY_COLUMN_USAGE", "TABLE_SCHEMA", fields) + " AND REFERENCED_TABLE_NAME IS NOT NULL";
        self.for_each(&query, |draft, row| {
            let part = || {
                Some(ForeignKeyPart {
                    key: row.text(2)?.into(),
                    position: row.parse(3)?,
                    column: row.text(4)?.into(),
                    parent: TableName::new(row.text(5)?, row.text(6)?),
                    parent_column: row.text(7)?.into(),
                })
            };
            match part() {
                Some(part) => draft.foreign_key_parts.push(part),
                None => draft.spoil(Flaw::Unreadable),
            }
        })?;
        if self.drafts.values().all(|draft| draft.foreign_key_parts.is_empty()) {
            return Ok(());
        }
        self.read_actions()
    }

    /// MariaDB shows the view only to an account that may do more than `SELECT`. It shows any the table's definition.
    fn read_actions(&mut self) -> Result<()> {
        let version = self.connection.version();
        if !version.is_mariadb() {
            let fields = "CONSTRAINT_NAME, DELETE_RULE, UPDATE_RULE";
            self.for_each(&self.select("REFERENTIAL_CONSTRAINTS", "CONSTRAINT_SCHEMA", fields), |draft, row| {
                let [name, on_delete, on_update] = [2, 3, 4].map(|index| row.text(index).unwrap_or_default());
                let [on_delete, on_update] = [on_delete, on_update].map(ReferentialAction::from_rule);
                draft.actions.push((name.to_owned(), on_delete, on_update));
            })?;
        }
        for (name, draft) in &mut self.drafts {
            if !draft.foreign_key_parts.is_empty()
                && draft.actions.is_empty()
                && let Some(sql) = show_create_table(self.connection, &name.database, &name.table)?
            {
                draft.actions = ReferentialAction::of_shown_table(&sql, version);
            }
        }
        Ok(())
    }

    pub(super) fn read_partitions(&mut self) -> Result<()> {
        // The view makes the older servers open every table once more.
        if !self.drafts.values().any(|draft| draft.is_partitioned) {
            return Ok(());
        }
        let fields = "PARTITION_ORDINAL_POSITION, PARTITION_NAME, PARTITION_METHOD, PARTITION_EXPRESSION, \
                      PARTITION_DESCRIPTION";
        let query = self.select("PARTITIONS", "TABLE_SCHEMA", fields) + " AND PARTITION_DESCRIPTION IS NOT NULL";
        self.for_each(&query, |draft, row| {
            let text = |index| String::from_utf8_lossy(row.bytes(index).unwrap_or_default()).into_owned();
            let method = match row.text(4) {
                Some("RANGE" | "RANGE COLUMNS") => PartitionMethod::Range,
                Some("LIST" | "LIST COLUMNS") => PartitionMethod::List,
                _ => return,
            };
            draft.partition_key.get_or_insert_with(|| (method, text(5)));
            // Each subpartition repeats its partition.
            draft.partitions.insert(row.parse(2).unwrap_or(0), PartitionRow { name: text(3), values: text(6) });
        })
    }
}
