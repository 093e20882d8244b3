//! What the parser keeps of a statement: only what bears on a table's definition, or on its rows.
//!
//! Nothing here depends on a catalog; inherited character sets and `IF EXISTS` are settled when it is applied.

use rowtide_charset::Charset;

use crate::partition::Partition;
use crate::{
    Control, DataType, Expression, Generated, NotUnderstood, Partitioning, ReferentialAction, Scope, TableName,
    TextSize,
};

/// A part that does not decide how rows are read. Two readings of a statement that differ only in such parts agree.
#[derive(Debug, Clone, Default)]
pub(crate) struct Detail<T>(pub(crate) T);

impl<T> PartialEq for Detail<T> {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Action {
    /// Concerns no table's definition or rows.
    Other,
    Control(Control),
    /// Changes rows without row events, in these tables as far as the text tells.
    WriteRows(Vec<TableName>),
    CreateDatabase {
        name: String,
        if_present: IfPresent,
        encoding: Encoding,
    },
    AlterDatabase {
        name: String,
        encoding: Encoding,
    },
    DropDatabase {
        name: String,
        if_exists: bool,
    },
    CreateTable {
        name: TableName,
        if_present: IfPresent,
        body: Body,
    },
    AlterTable(Box<Alter>),
    RenameTables {
        pairs: Vec<(TableName, TableName)>,
        if_exists: bool,
    },
    DropTables {
        names: Vec<TableName>,
        if_exists: bool,
        only_sequences: bool,
    },
    /// A trigger of pt-online-schema-change's, which repeats a table's changes in this one.
    Mirror(TableName),
    CreateView(TableName),
    DropViews(Vec<TableName>),
    Truncate(TableName),
    CreateTemporary(TableName),
    DropTemporary(Vec<TableName>),
    /// May have done anything to the tables in `scope`.
    Unclear {
        scope: Scope,
        reason: NotUnderstood,
    },
}

/// What a `CREATE` does if the name is taken.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum IfPresent {
    Fail,
    Keep,
    Replace,
}

/// What the `CHARACTER SET` and `COLLATE` options of a table or database come to.
#[derive(Debug, Clone, Default, PartialEq)]
pub(crate) struct Encoding {
    pub(crate) charset: CharsetOption,
    /// In lower case.
    pub(crate) collation: Option<String>,
}

impl Encoding {
    pub(crate) const UNCLEAR: Self = Self { charset: CharsetOption::Unclear, collation: None };
}

#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub(crate) enum CharsetOption {
    #[default]
    Absent,
    /// `DEFAULT`: that of the enclosing database or server.
    Inherited,
    Named(Charset),
    /// The options of a database could not be read.
    Unclear,
}

#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Body {
    Clauses(Box<Clauses>),
    Like(TableName),
    Sequence,
    /// `CREATE TABLE … SELECT` as the client wrote it, so without its columns.
    Query,
    Unclear(NotUnderstood),
}

/// `ALTER TABLE`, `CREATE INDEX` or `DROP INDEX`.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Alter {
    pub(crate) name: TableName,
    pub(crate) if_exists: bool,
    /// Whether it gives a DDL message, which the index statements do not.
    pub(crate) announced: bool,
    /// `ALTER IGNORE`, which drops the rows that do not fit.
    pub(crate) ignores_errors: bool,
    pub(crate) clauses: Clauses,
    pub(crate) new_name: Option<TableName>,
    pub(crate) partitions: Option<PartitionChange>,
}

/// What happens to partitions or a tablespace. An empty list of names stands for the whole table.
#[derive(Debug, Clone, PartialEq)]
pub(crate) enum PartitionChange {
    Truncate(Vec<String>),
    Drop(Vec<String>),
    /// `DISCARD TABLESPACE`.
    Discard(Vec<String>),
    /// `IMPORT TABLESPACE`.
    Import(Vec<String>),
    Add(Detail<Vec<Partition>>),
    Reorganize {
        old: Vec<String>,
        new: Detail<Vec<Partition>>,
    },
    Exchange {
        partition: String,
        table: TableName,
    },
    ToTable {
        partition: String,
        table: TableName,
    },
    FromTable {
        table: TableName,
        partition: Detail<Partition>,
    },
}

/// The parts of a definition. `CREATE TABLE` is treated as these clauses applied to a table without columns.
#[derive(Debug, Clone, Default, PartialEq)]
pub(crate) struct Clauses {
    /// `ADD`, `CHANGE` and `MODIFY`, in the order written.
    pub(crate) columns: Vec<ColumnClause>,
    pub(crate) dropped_columns: Vec<ColumnReference>,
    pub(crate) renamed_columns: Vec<(ColumnReference, String)>,
    pub(crate) keys: Vec<Key>,
    pub(crate) dropped_keys: Vec<String>,
    pub(crate) renamed_keys: Vec<(String, String)>,
    pub(crate) periods: Vec<Period>,
    /// `ALTER COLUMN`, with the new default or none.
    pub(crate) defaults: Detail<Vec<(String, Option<Expression>)>>,
    pub(crate) foreign_keys: Detail<Vec<DeclaredForeignKey>>,
    pub(crate) dropped_constraints: Detail<Vec<DroppedConstraint>>,
    /// The new partitioning, which is `None` unless it goes by RANGE or LIST.
    pub(crate) partitioning: Detail<Option<Option<Partitioning>>>,
    pub(crate) engine: Option<String>,
    /// A foreign key or the partitioning was passed over, since it could not be read.
    pub(crate) has_unread_detail: Detail<bool>,
    /// An `ALTER` adds a `CHECK`, or begins to enforce one.
    pub(crate) adds_check: Detail<bool>,
    pub(crate) encoding: Encoding,
    pub(crate) convert_to: Encoding,
    pub(crate) versioned: Option<bool>,
    pub(crate) sequence: Option<bool>,
}

/// A column of the table as it was before the statement.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct ColumnReference {
    pub(crate) name: String,
    pub(crate) if_exists: bool,
}

#[derive(Debug, Clone, PartialEq)]
pub(crate) struct ColumnClause {
    /// The old name, for `CHANGE` and `MODIFY`.
    pub(crate) replaces: Option<String>,
    /// `IF EXISTS` or `IF NOT EXISTS`, whichever fits the clause.
    pub(crate) conditional: bool,
    pub(crate) column: DeclaredColumn,
    pub(crate) place: Option<ColumnPlacement>,
}

#[derive(Debug, Clone, PartialEq)]
pub(crate) enum ColumnPlacement {
    First,
    /// After the column that has this name once the statement is done.
    After(String),
}

#[derive(Debug, Clone, PartialEq)]
pub(crate) struct DeclaredColumn {
    pub(crate) name: String,
    pub(crate) data_type: DeclaredType,
    /// `None`: the table's.
    pub(crate) charset: Option<Charset>,
    /// The column's own check is `json_valid` of itself.
    pub(crate) json_check: bool,
    pub(crate) row_end: bool,
    /// The arguments of a number's type.
    pub(crate) sizes: Vec<u32>,
    pub(crate) attributes: Detail<Attributes>,
}

#[derive(Debug, Clone, Default)]
pub(crate) struct Attributes {
    /// See [`Spelling::synonym`](crate::Spelling::synonym).
    pub(crate) synonym: Option<Box<str>>,
    /// In lower case.
    pub(crate) collation: Option<String>,
    /// The attribute `BINARY`, which asks for the character set's `_bin` collation.
    pub(crate) compares_bytes: bool,
    pub(crate) nullable: Option<bool>,
    pub(crate) default: Option<Expression>,
    pub(crate) generated: Option<Generated>,
    pub(crate) unsigned: bool,
    pub(crate) zerofill: bool,
    pub(crate) auto_increment: bool,
    pub(crate) on_update_now: bool,
    /// `AS ROW START` or `AS ROW END`.
    pub(crate) is_row_time: bool,
}

/// A type whose final form may depend on the character set. Lengths count characters.
#[derive(Debug, Clone, PartialEq)]
pub(crate) enum DeclaredType {
    Final(DataType),
    Char(u32),
    VarChar(u32),
    Text(TextSize),
    /// `TEXT(n)` or `BLOB(n)`.
    TextFor(u32),
    Enum(Vec<Label>),
    Set(Vec<Label>),
}

#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Label {
    Text(String),
    /// A hex or bit literal: bytes in the column's character set.
    Bytes(Vec<u8>),
}

/// A primary or unique key. Other indexes are not kept.
#[derive(Debug, Clone, Default, PartialEq)]
pub(crate) struct Key {
    pub(crate) primary: bool,
    pub(crate) name: Option<String>,
    pub(crate) if_not_exists: bool,
    pub(crate) columns: Vec<String>,
    /// The period of a last part `WITHOUT OVERLAPS`.
    pub(crate) period: Option<String>,
    pub(crate) using_hash: bool,
    /// The length of each column's prefix, if it has one.
    pub(crate) prefixes: Vec<Option<u32>>,
    pub(crate) has_expression: bool,
}

#[derive(Debug, Clone)]
pub(crate) struct DeclaredForeignKey {
    /// The name after `CONSTRAINT`.
    pub(crate) name: Option<String>,
    /// The name after `FOREIGN KEY`.
    pub(crate) index_name: Option<String>,
    pub(crate) if_not_exists: bool,
    pub(crate) columns: Vec<String>,
    /// `None`: that of the child.
    pub(crate) parent_database: Option<String>,
    pub(crate) parent_table: String,
    /// Empty if the server is to choose them.
    pub(crate) parent_columns: Vec<String>,
    /// It has a `MATCH`, or may stand in an executable comment. InnoDB's own parser overlooks what follows either.
    pub(crate) may_be_overlooked: bool,
    pub(crate) on_delete: ReferentialAction,
    pub(crate) on_update: ReferentialAction,
}

#[derive(Debug, Clone)]
pub(crate) struct DroppedConstraint {
    pub(crate) name: String,
    /// `DROP FOREIGN KEY` without `IF EXISTS`, so that the table is sure to have had such a key.
    pub(crate) is_foreign_key: bool,
    /// `DROP CONSTRAINT`, which may also mean a unique key.
    pub(crate) may_be_unique: bool,
}

#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Period {
    pub(crate) name: String,
    pub(crate) start: String,
    pub(crate) end: String,
}

impl Action {
    pub(crate) fn unclear(tables: Vec<TableName>, reason: NotUnderstood) -> Self {
        Self::Unclear { scope: Scope { tables, ..Scope::default() }, reason }
    }

    /// Whether the parser gave up on any of it.
    pub(crate) fn is_unclear(&self) -> bool {
        matches!(self, Self::Unclear { .. } | Self::CreateTable { body: Body::Unclear(_), .. })
    }
}

impl Alter {
    /// One that changes nothing and is not announced.
    pub(crate) fn new(name: TableName) -> Self {
        Self {
            name,
            if_exists: false,
            announced: false,
            ignores_errors: false,
            clauses: Clauses::default(),
            new_name: None,
            partitions: None,
        }
    }
}

impl Clauses {
    pub(crate) fn drops_primary_key(&self) -> bool {
        self.dropped_keys.iter().any(|name| name.eq_ignore_ascii_case("PRIMARY"))
    }

    /// The old and the new name of each column whose name they change, if it exists.
    pub(crate) fn column_renames(&self) -> Vec<(&str, &str)> {
        let renamed = self.renamed_columns.iter().map(|(old, new)| (&*old.name, &**new));
        let changed =
            self.columns.iter().filter_map(|clause| Some((clause.replaces.as_deref()?, &*clause.column.name)));
        renamed.chain(changed).filter(|(old, new)| old != new).collect()
    }

    /// Whether they can change how rows are read.
    pub(crate) fn redefine(&self) -> bool {
        !(self.columns.is_empty() && self.dropped_columns.is_empty() && self.renamed_columns.is_empty())
            || self.keys.iter().any(|key| key.primary)
            || self.drops_primary_key()
            || self.encoding.charset != CharsetOption::Absent
            || self.convert_to.charset != CharsetOption::Absent
            || self.versioned.is_some()
            || self.sequence.is_some()
    }
}
