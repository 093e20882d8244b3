//! Changes to bytes: filters, values and messages in Maxwell's format.

mod filter;
mod options;

pub use filter::{Filter, FilterError, TableFilter, ValueRule, ValueRules};
pub use options::{ExcludedColumns, ExcludedColumnsError, Naming, OutputOptions};
