//! An SQL expression of a definition: a default, the formula of a generated column, or what partitions go by.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::{Table, parse, same_identifier};

/// SQL without comments that reads the same in any session: names are bare or in backticks, and strings have backslash
/// escapes.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Expression(pub(crate) Box<str>);

impl Expression {
    /// The text.
    pub fn sql(&self) -> &str {
        &self.0
    }

    /// The columns of `table` that it names, in ascending order. A keyword that is also a column's name counts too.
    pub fn columns(&self, table: &Table) -> Vec<usize> {
        let mut columns = Vec::new();
        parse::replace_names(self, |name| {
            columns.extend(table.column_index(name));
            None
        });
        columns.sort_unstable();
        columns.dedup();
        columns
    }

    /// The same after `renames`, each of which is an old name and a new one.
    pub(crate) fn renamed(&self, renames: &[(&str, &str)]) -> Self {
        parse::replace_names(self, |name| new_name(renames, name))
    }
}

pub(crate) fn new_name<'a>(renames: &[(&str, &'a str)], name: &str) -> Option<&'a str> {
    renames.iter().find(|(old, _)| same_identifier(old, name)).map(|&(_, new)| new)
}

impl fmt::Display for Expression {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl Table {
    /// The columns that the generated column `index` is made from, also by way of other generated ones, in ascending order.
    pub fn sources_of(&self, index: usize) -> Vec<usize> {
        let mut is_source = vec![false; self.columns.len()];
        let mut pending = vec![index];
        while let Some(next) = pending.pop() {
            let generated = self.columns.get(next).and_then(|column| column.generated.as_ref());
            for source in generated.map(|generated| generated.expression.columns(self)).unwrap_or_default() {
                if !std::mem::replace(&mut is_source[source], true) {
                    pending.push(source);
                }
            }
        }
        (0..is_source.len()).filter(|&source| is_source[source] && source != index).collect()
    }
}
