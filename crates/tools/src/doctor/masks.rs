//! The rules for columns: what each covers, and where a masked value may still get out.

use rowtide_change::{ColumnRules, Coverage};
use rowtide_engine::column_check::{IdleRules, doubts, idle_rules, lacked_key};
use rowtide_engine::wording::quoted;
use rowtide_schema::Catalog;

use super::check::{CheckResult, Prerequisite, pass_unless};
use super::context::{Context, POSITION};
use super::stream::{self, Resumption};
use super::tables;

/// The stream's own catalog if it has one, since only that knows former names.
fn catalog(context: &Context) -> CheckResult<&Catalog> {
    match stream::resumption(context).found_by(POSITION)? {
        Some(resumption) => Ok(&resumption.start.catalog),
        None => tables::catalog(context),
    }
}

fn idle(context: &Context, rules: &ColumnRules) -> CheckResult<IdleRules> {
    let Some(Resumption { source, start, .. }) = stream::resumption(context).found_by(POSITION)? else {
        return Ok(IdleRules::of(rules, tables::catalog(context)?));
    };
    let state = &stream::store(context)?.state;
    Ok(idle_rules(rules, start, source, || Ok(state.lock().history()?))?)
}

pub(super) fn coverage(context: &Context) -> CheckResult {
    let catalog = catalog(context)?;
    let rules = context.config().output_on(catalog).column_rules;
    let describe = |coverage: &Coverage<'_>| {
        let names =
            coverage.columns.iter().map(|(table, index)| format!("{}.{}", table.name, table.columns[*index].name));
        format!("{coverage} covers {}", if coverage.columns.is_empty() { "nothing".to_owned() } else { quoted(names) })
    };
    let lines: Vec<_> = rules.coverage(catalog).iter().map(describe).collect();
    let refusal = idle(context, &rules)?.refusal().or_else(|| lacked_key(context.config(), catalog));
    pass_unless(refusal, lines.join("\n"))
}

pub(super) fn leaks(context: &Context) -> CheckResult {
    let problems = doubts(context.config(), catalog(context)?);
    pass_unless(problems, "no generated column or foreign key repeats a masked value")
}
