//! Changes to bytes: filters, values and messages in Maxwell's format.

mod escape;
mod filter;
mod options;
mod value;

pub use filter::{Filter, FilterError, TableFilter, ValueRule, ValueRules};
pub use options::{ExcludedColumns, ExcludedColumnsError, Naming, OutputOptions};
pub use value::ValueError;
