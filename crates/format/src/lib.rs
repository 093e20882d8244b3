//! Changes to bytes: filters, values and messages in Maxwell's format.

mod options;

pub use options::{ExcludedColumns, ExcludedColumnsError, Naming, OutputOptions};
