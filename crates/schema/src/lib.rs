//! The catalog of tables, and the DDL parser that changes it.
//!
//! A query event becomes a [`Statement`], which a [`Catalog`] applies. Neither step can fail: a table whose new
//! definition cannot be worked out is marked unknown, never guessed.
//!
//! ```
//! use rowtide_binlog::ServerVersion;
//! use rowtide_schema::{Catalog, NameCase, Session, Statement};
//!
//! let session = Session::new(ServerVersion::parse("8.4.2").unwrap(), Some("shop"));
//! let mut catalog = Catalog::new(NameCase::Sensitive);
//! for sql in ["CREATE DATABASE shop", "CREATE TABLE item (id SERIAL)", "ALTER TABLE item ADD name TEXT FIRST"] {
//!     catalog.apply(&Statement::new(sql.as_bytes(), &session));
//! }
//! assert_eq!(catalog.table("shop", "item").unwrap().column_index("id"), Some(1));
//! ```

mod apply;
mod ast;
mod bounds;
mod catalog;
mod column;
mod constant;
mod data_type;
mod default;
mod details;
mod difference;
mod edit;
mod error;
mod expression;
mod foreign_key;
mod labels;
mod lineage;
mod lookalike;
mod name;
mod parse;
mod partition;
mod reading;
mod resolve;
mod scope;
mod script;
mod session;
mod shadow;
mod statement;
mod table;
mod table_map;

pub use bounds::{BoundValue, Bounds, ValueRange};
pub use catalog::Catalog;
pub use column::{Column, DefaultValue, Generated, Spelling};
pub use data_type::{DataType, GeometryKind, IntSize, TextSize};
pub use edit::{Applied, Change, Edit, Refill, Reload, ReloadCause, Truncation};
pub use error::NotUnderstood;
pub use expression::Expression;
pub use foreign_key::{ForeignKey, ReferentialAction};
pub use labels::Labels;
pub use lineage::Lineage;
pub use name::{NameCase, TableName, same_identifier};
pub use parse::Redaction;
pub use partition::{PartitionMethod, Partitioning};
pub use resolve::DescribedColumn;
pub use scope::Scope;
pub use script::{Script, ScriptError};
pub use session::Session;
pub use shadow::Migration;
pub use statement::{Control, Statement};
pub use table::{Table, TableKind, UniqueKey};
pub use table_map::{HIDDEN_ROW_ID, Layout, Mismatch};
