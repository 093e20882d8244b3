//! The catalog of tables, and the DDL parser that changes it.
