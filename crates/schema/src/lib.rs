//! The catalog of tables, and the DDL parser that changes it.

mod catalog;
mod data_type;
mod edit;
mod name;
mod table;

pub use catalog::Catalog;
pub use data_type::{DataType, GeometryKind, IntSize, TextSize};
pub use edit::{Applied, Change, Edit, Truncation};
pub use name::{NameCase, TableName, same_identifier};
pub use table::{Column, Table, TableKind, UniqueKey};
