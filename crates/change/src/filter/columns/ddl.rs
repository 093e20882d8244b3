//! Keeps the values of columns out of what is said about their tables: a default is the value of many rows, and the labels
//! of an `ENUM` are all its values.

use std::borrow::Cow;
use std::collections::HashMap;
use std::sync::Arc;

use rowtide_schema::{
    Applied, Bounds, Catalog, Change, DataType, DefaultValue, Expression, Labels, Redaction, ReloadCause, Statement,
    Table, TableName,
};

use crate::{ColumnRule, ColumnRules};

impl ColumnRules {
    /// The text of `statement` and what it has `applied`, as an encoder may see them. `catalog` is the one that it has left.
    pub fn redact<'a>(
        &self,
        statement: &'a Statement,
        applied: &'a Applied,
        catalog: &Catalog,
    ) -> (Cow<'a, str>, Cow<'a, Applied>) {
        let mut shown = Cow::Borrowed(applied);
        let mut redactions = HashMap::new();
        let mut hides_bounds = false;
        let mut hide = |table: &mut Arc<Table>, rules: &[ColumnRule]| {
            let by_masked = table.partitioning.as_ref().map(|it| names_masked(&it.expression, table, rules));
            hides_bounds |= by_masked.unwrap_or_else(|| rules.iter().any(ColumnRule::is_mask));
            for (column, rule) in table.columns.iter().zip(rules) {
                let known = redactions.entry(column.name.to_lowercase()).or_insert(Redaction::None);
                *known = redaction(rule, &column.data_type).max(*known);
            }
            *table = without_values(table, rules);
        };
        for change in if self.is_empty() { &mut [][..] } else { &mut shown.to_mut().changes } {
            match change {
                Change::TableCreate(table) => hide(table, &self.of_table(table, catalog)),
                Change::TableAlter { old, new } => {
                    let rules = self.of_table(new, catalog);
                    // The lineage has moved on to the new names.
                    let successor = |name| new.column_index(statement.new_column_name(name).unwrap_or(name));
                    let mut old_rules = self.of_table(old, catalog);
                    for (rule, column) in old_rules.iter_mut().zip(&old.columns) {
                        *rule = successor(&column.name).map_or(&*rule, |index| rule.stricter(&rules[index])).clone();
                    }
                    hide(old, &old_rules);
                    hide(new, &rules);
                }
                _ => {}
            }
        }
        if !self.is_empty() {
            self.hide_bounds(shown.to_mut(), catalog);
        }
        // Nothing is known of the columns of a table that the statement has left unknown.
        let is_unclear = self.has_masks() && !applied.unknown.is_empty();
        let strictest = if is_unclear { Some(Redaction::Literals) } else { redactions.values().copied().max() };
        if strictest.is_none_or(|redaction| redaction == Redaction::None) {
            return (statement.sql().into(), shown);
        }
        let of_column = |name: &str| match is_unclear {
            true => Redaction::Literals,
            false => redactions.get(&name.to_lowercase()).copied().unwrap_or(Redaction::None),
        };
        (statement.redacted_sql(of_column, is_unclear || hides_bounds).into(), shown)
    }

    /// Rows that have come or gone by the values of a masked or excluded column cannot be told by those.
    fn hide_bounds(&self, applied: &mut Applied, catalog: &Catalog) {
        let hide = |name: &TableName, bounds: &mut Option<Bounds>| {
            bounds.take_if(|bounds| {
                catalog.table(&name.database, &name.table).is_none_or(|table| {
                    table
                        .column_index(&bounds.column)
                        .is_none_or(|index| self.of_table(table, catalog)[index] != ColumnRule::Keep)
                })
            });
        };
        applied.truncated.iter_mut().for_each(|truncation| hide(&truncation.table, &mut truncation.bounds));
        for reload in &mut applied.reloads {
            if let ReloadCause::Arrived(bounds) = &mut reload.cause {
                hide(&reload.table, bounds);
            }
        }
    }
}

/// A statement about an excluded column still has to run on a copy, as it does from Maxwell.
fn redaction(rule: &ColumnRule, data_type: &DataType) -> Redaction {
    let is_text = matches!(data_type, DataType::Char { .. } | DataType::VarChar { .. } | DataType::Text { .. });
    match rule {
        ColumnRule::Drop | ColumnRule::Mask(_) => Redaction::Literals,
        ColumnRule::Exclude if is_text => Redaction::Default,
        ColumnRule::Exclude | ColumnRule::Keep => Redaction::None,
    }
}

/// The definition of `table` as it may be shown, given a rule for each column.
pub(crate) fn without_values(table: &Arc<Table>, rules: &[ColumnRule]) -> Arc<Table> {
    if rules.iter().all(|rule| *rule == ColumnRule::Keep) {
        return Arc::clone(table);
    }
    let mut shown = Table::clone(table);
    shown.partitioning.take_if(|partitioning| names_masked(&partitioning.expression, table, rules));
    for (column, rule) in shown.columns.iter_mut().zip(rules) {
        column.generated.take_if(|generated| rule.is_mask() || names_masked(&generated.expression, table, rules));
        column.default.take_if(|default| {
            *rule != ColumnRule::Keep
                || matches!(&**default, DefaultValue::Expression(expression) if names_masked(expression, table, rules))
        });
        if let DataType::Enum { labels, .. } | DataType::Set { labels, .. } = &mut column.data_type
            && rule.is_mask()
        {
            *labels = Labels::default();
        }
    }
    Arc::new(shown)
}

fn names_masked(expression: &Expression, table: &Table, rules: &[ColumnRule]) -> bool {
    expression.columns(table).into_iter().any(|index| rules.get(index).is_some_and(ColumnRule::is_mask))
}
