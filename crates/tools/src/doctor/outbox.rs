//! The outbox tables.

use rowtide_engine::wording::counted;

use super::check::{CheckResult, pass_unless};
use super::context::Context;
use super::tables;

pub(super) fn tables(context: &Context) -> CheckResult {
    let config = context.config();
    let catalog = tables::catalog(context)?;
    let count = config.user_tables(catalog).filter(|table| config.output.is_outbox(&table.name)).count();
    let faults = config.outbox_faults(catalog).into_iter().map(|(_, fault)| fault);
    pass_unless(faults, format!("{} with all that events need", counted(count, "outbox table")))
}
