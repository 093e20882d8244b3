//! A foreign key, as its child table has it.

use rowtide_binlog::ServerVersion;
use serde::{Deserialize, Serialize};

use crate::ast::{Action, Body};
use crate::{Session, Table, TableName, parse};

/// A foreign key that the table's engine enforces.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct ForeignKey {
    /// The constraint's name, as given or as the server has made it up.
    pub name: Box<str>,
    /// Indexes into the child's columns, in key order.
    pub columns: Vec<usize>,
    /// The referenced table. With `foreign_key_checks=0` it may have been dropped, or not yet been created.
    pub parent: TableName,
    /// The referenced columns, in the same order and in any case.
    pub parent_columns: Vec<Box<str>>,
    /// What becomes of the children of a deleted parent.
    pub on_delete: ReferentialAction,
    /// What becomes of the children of a parent whose referenced columns change.
    pub on_update: ReferentialAction,
}

/// What a foreign key does to child rows.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ReferentialAction {
    /// Nothing: `RESTRICT` and `NO ACTION`, and also `SET DEFAULT`, which InnoDB does not carry out.
    #[default]
    Restrict,
    /// `CASCADE`.
    Cascade,
    /// `SET NULL`.
    SetNull,
}

impl ForeignKey {
    /// Whether a change of the parent can change child rows.
    pub fn changes_children(&self) -> bool {
        self.on_delete != ReferentialAction::Restrict || self.on_update != ReferentialAction::Restrict
    }
}

impl Table {
    /// Whether the engine called `engine` is one that accepts foreign keys and then forgets them.
    ///
    /// For a name that it does not know, a server may take its default engine, which is InnoDB.
    pub fn engine_ignores_foreign_keys(engine: &str) -> bool {
        const ENGINES: &str = "myisam aria maria memory heap csv archive blackhole merge mrg_myisam federated connect \
            spider s3 columnstore rocksdb tokudb mroonga sphinx";
        ENGINES.split(' ').any(|known| known.eq_ignore_ascii_case(engine))
    }
}

impl ReferentialAction {
    /// The action that `information_schema` calls `rule`.
    pub fn from_rule(rule: &str) -> Self {
        match rule {
            "CASCADE" => Self::Cascade,
            "SET NULL" => Self::SetNull,
            _ => Self::Restrict,
        }
    }

    /// The name of each foreign key in the output of `SHOW CREATE TABLE`, with its actions on delete and on update.
    pub fn of_shown_table(sql: &str, version: ServerVersion) -> Vec<(String, Self, Self)> {
        let action = parse::statement(sql, &Session::new(version, Some("")));
        let Action::CreateTable { body: Body::Clauses(clauses), .. } = action else { return Vec::new() };
        clauses.foreign_keys.0.into_iter().filter_map(|key| Some((key.name?, key.on_delete, key.on_update))).collect()
    }
}
