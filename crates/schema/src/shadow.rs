//! The names that tools for online schema changes give their tables.
//!
//! | Tool | The altered copy of `t` | `t` after the swap | Bookkeeping |
//! |---|---|---|---|
//! | gh-ost | `_t_gho` | `_t_del`, `_t_20250131235959_del`, or either with `_rev_del` | `_t_ghc`, `_t_ghk` |
//! | pt-online-schema-change | `_t_new` | `_t_old` | |
//! | Spirit | `_t_new` | `_t_old`, `_t_old_20250131_235959` | `_t_chkpnt` |
//!
//! Percona's tool puts more underscores in front until the name is free. To stay within the servers' limit, gh-ost and
//! Spirit shorten `t`, and Percona's tool the whole name.

use serde::{Deserialize, Serialize};

use crate::TableName;
use crate::constant::fits;

/// The longest name of a table.
pub(crate) const MAX_NAME: usize = 64;

/// What Spirit has for a migration of several tables.
const SPIRITS_CHECKPOINT: &str = "_spirit_checkpoint";

/// The ends of names, with `#` for a digit. A longer one precedes its own end.
const SUFFIXES: [(&str, Role); 11] = [
    ("_gho", Role::Copy),
    ("_new", Role::Copy),
    ("_##############_rev_del", Role::Retired),
    ("_##############_del", Role::Retired),
    ("_rev_del", Role::Retired),
    ("_del", Role::Retired),
    ("_old_########_######", Role::Retired),
    ("_old", Role::Retired),
    ("_ghc", Role::Bookkeeping),
    ("_ghk", Role::Bookkeeping),
    ("_chkpnt", Role::Bookkeeping),
];

/// What a tool uses a table for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Role {
    /// It is filled with the origin's rows, and then takes the origin's name.
    Copy,
    /// It is the origin, after the copy has taken its name.
    Retired,
    Bookkeeping,
}

/// What the log has shown of a table as a tool's copy. A mark ends with the table's name.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Migration {
    /// Nothing.
    #[default]
    Unmarked,
    /// The triggers of pt-online-schema-change repeat another table's changes in it.
    Mirrored,
    /// It has got a constraint that definitions do not show in full: a check, or a key on a prefix or an expression.
    Constrained,
}

impl Migration {
    pub(crate) fn is_unmarked(&self) -> bool {
        *self == Self::Unmarked
    }
}

/// The tables of which Spirit keeps one while it migrates `origin`.
pub(crate) fn checkpoint_names(origin: &TableName) -> [TableName; 2] {
    let stem: String = origin.table.chars().take(MAX_NAME - "__chkpnt".len()).collect();
    [format!("_{stem}_chkpnt"), SPIRITS_CHECKPOINT.to_owned()].map(|table| TableName::new(&origin.database, table))
}

impl TableName {
    /// Whether it is named as gh-ost, pt-online-schema-change or Spirit name their own tables.
    pub fn is_shadow(&self) -> bool {
        matches!(&*self.table, "_spirit_sentinel" | SPIRITS_CHECKPOINT) || readings(&self.table).next().is_some()
    }

    /// The tables whose shadow it may be, as far as its name spells them out.
    ///
    /// There are several where the name can be read in several ways: `__t_new` may belong to `_t` or to `t`.
    pub fn shadow_origins(&self) -> impl Iterator<Item = Self> {
        readings(&self.table).map(|(origin, _)| Self::new(&self.database, origin))
    }

    /// Whether it is named as a shadow of `origin`, also where a tool has had to shorten the name.
    pub fn is_shadow_of(&self, origin: &Self) -> bool {
        [Role::Copy, Role::Retired, Role::Bookkeeping].into_iter().any(|role| self.has_role(origin, role))
    }

    pub(crate) fn has_role(&self, origin: &Self, role: Role) -> bool {
        self.database == origin.database && has_role(&self.table, &origin.table, role)
    }
}

fn has_role(table: &str, origin: &str, role: Role) -> bool {
    let is_longest = table.len() == MAX_NAME || table.chars().count() == MAX_NAME;
    let names_origin = |stem: &str| stem == origin || is_longest && origin.starts_with(stem);
    let perconas_suffix = match role {
        Role::Copy => Some("_new"),
        Role::Retired => Some("_old"),
        Role::Bookkeeping => None,
    };
    let is_cut_off = |suffix| without_underscores(table).any(|rest| format!("{origin}{suffix}").starts_with(rest));
    readings(table).any(|(stem, own)| own == role && names_origin(stem))
        || is_longest && perconas_suffix.is_some_and(is_cut_off)
}

fn readings(table: &str) -> impl Iterator<Item = (&str, Role)> {
    without_underscores(table).flat_map(|rest| {
        SUFFIXES.into_iter().filter_map(move |(suffix, role)| Some((without_suffix(rest, suffix)?, role)))
    })
}

/// `table` without one of its leading underscores, then without two, and so on.
fn without_underscores(table: &str) -> impl Iterator<Item = &str> {
    std::iter::successors(table.strip_prefix('_'), |rest| rest.strip_prefix('_')).filter(|rest| !rest.is_empty())
}

fn without_suffix<'a>(name: &'a str, pattern: &str) -> Option<&'a str> {
    let (stem, suffix) = name.split_at_checked(name.len().checked_sub(pattern.len())?)?;
    (!stem.is_empty() && fits(suffix, pattern)).then_some(stem)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn named(table: &str) -> TableName {
        TableName::new("d", table)
    }

    #[test]
    fn each_tools_names_lead_to_their_origin() {
        let names = "_t_gho _t_ghc _t_ghk _t_del _t_rev_del _t_20250131235959_del _t_new ___t_new __t_old _t_chkpnt \
            _t_old_20250131_235959";
        for name in names.split(' ').map(named) {
            assert!(name.is_shadow() && name.is_shadow_of(&named("t")) && !name.is_shadow_of(&named("tt")), "{name}");
        }
        for name in ["t_new", "_new", "__new", "_t_newer", "_t", "_é"] {
            assert!(!named(name).is_shadow(), "{name}");
        }
        assert_eq!(named("__t_new").shadow_origins().collect::<Vec<_>>(), ["_t", "t"].map(named));
    }

    #[test]
    fn a_shortened_name_is_recognised() {
        let origin = "n".repeat(62);
        assert!(has_role(&format!("_{}_gho", &origin[..59]), &origin, Role::Copy));
        assert!(has_role(&format!("_{origin}_"), &origin, Role::Copy));
        assert!(!has_role(&format!("_{}_gho", &origin[..58]), &origin, Role::Copy));
    }
}
