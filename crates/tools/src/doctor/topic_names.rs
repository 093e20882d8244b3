//! The names that the topic's template gives the tables.

use rowtide_change::TakenTopics;

use super::check::{CheckResult, pass_unless};
use super::context::Context;
use super::tables;

pub(super) fn collisions(context: &Context) -> CheckResult {
    let config = context.config();
    let names = config.copied_tables(tables::catalog(context)?).map(|table| &table.name);
    let collision = config.output.take_topics(&mut TakenTopics::default(), names).err();
    pass_unless(collision.map(|collision| collision.to_string()), "no two tables share one by accident")
}
