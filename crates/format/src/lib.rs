//! Changes to bytes: filters, values and messages in Maxwell's format.

mod batch;
mod ddl;
mod escape;
mod filter;
mod message;
mod options;
mod value;

pub use batch::{Batch, BatchMark};
pub use ddl::{DdlContext, write_ddl};
pub use filter::{Filter, FilterError, TableFilter, ValueRule, ValueRules};
pub use message::{MessageWriter, Origin, RowError, RowFault, TablePlan, TransactionInfo};
pub use options::{ExcludedColumns, ExcludedColumnsError, Naming, OutputOptions};
pub use value::ValueError;
