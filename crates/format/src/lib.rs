//! Changes to bytes: filters, values and messages in Maxwell's format.

mod ddl;
mod escape;
mod filter;
mod options;
mod value;

pub use ddl::{DdlContext, write_ddl};
pub use filter::{Filter, FilterError, TableFilter, ValueRule, ValueRules};
pub use options::{ExcludedColumns, ExcludedColumnsError, Naming, OutputOptions};
pub use value::ValueError;
