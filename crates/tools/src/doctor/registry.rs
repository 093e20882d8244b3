//! The schema registry, for a stream that writes Avro.

use rowtide_engine::wording::counted;

use super::check::CheckResult;
use super::context::Context;

/// Asks only for the list of subjects, so whether the login may register a schema shows at the first row.
pub(super) fn answers(context: &Context) -> CheckResult {
    let Some(registry) = context.config().output.registry() else { return Ok("none is used".to_owned()) };
    let mut registry = registry.clone();
    registry.timeout = registry.timeout.min(context.doctor.timeout / 2) / registry.addresses.len().max(1) as u32;
    match registry.count_subjects() {
        Ok(count) => Ok(format!("it answers, and has {}", counted(count, "subject"))),
        Err(error) if error.may_pass() => {
            Err(format!("the registry {error}. Start it, or correct `debezium.schema.registry.url`").into())
        }
        Err(error) => Err(format!("the registry {error}").into()),
    }
}
