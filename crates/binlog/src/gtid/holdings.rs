//! What a server lacks of the transactions that a stream has seen.

use std::fmt;
use std::ops::Range;

use super::{DomainGtid, Form, Gtid, GtidSet, InvalidGtidSet};

/// The transactions that a server has.
///
/// MariaDB numbers a domain's transactions in one sequence, which a promoted replica continues from where *it* was. So
/// a higher number says nothing, and only the last number of the very server that made a transaction does.
#[derive(Debug, Clone, Default)]
pub struct HeldGtids {
    logged: GtidSet,
    /// The last that MariaDB has logged of each domain and server.
    last_of_each: Vec<DomainGtid>,
    /// Where MariaDB's replication has got to. It dumps from exactly there, even if it has not logged that.
    applied: GtidSet,
}

/// What a server lacks. It is displayed as those GTIDs.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct MissingGtids {
    /// MySQL's GTIDs that are missing.
    missing: GtidSet,
    /// MariaDB's: the first number of each run if that is known, and its last transaction.
    runs: Vec<(Option<u64>, DomainGtid)>,
    common: Option<GtidSet>,
}

impl HeldGtids {
    /// From MySQL's `gtid_executed`, or from MariaDB's `gtid_binlog_state` and `gtid_slave_pos`.
    pub fn parse(logged: &str, applied: &str) -> Result<Self, InvalidGtidSet> {
        let mut last_of_each = Vec::new();
        for part in logged.split(',') {
            last_of_each.extend(GtidSet::parse(part)?.domains.into_values());
        }
        Ok(Self { logged: GtidSet::parse(logged)?, last_of_each, applied: GtidSet::parse(applied)? })
    }

    /// Counts the `retired` domains as held, up to exactly their last transactions.
    #[must_use]
    pub fn with_retired(mut self, retired: &GtidSet) -> Self {
        self.applied.domains.extend(retired.domains_not_in(&self.logged).domains);
        self
    }

    /// What they lack of `seen`, if anything.
    pub fn shortfall(&self, seen: &GtidSet) -> Option<MissingGtids> {
        let missing = without(seen, &self.logged);
        let mut common = without(seen, &missing);
        let mut runs = Vec::new();
        let mut is_known = true;
        for &last in seen.domains.values() {
            let in_domain = || self.last_of_each.iter().filter(|held| held.domain == last.domain);
            let held = in_domain().find(|held| held.server == last.server);
            if held.is_some_and(|held| held.sequence >= last.sequence)
                || self.applied.domains.get(&last.domain) == Some(&last)
            {
                common.domains.insert(last.domain, last);
                continue;
            }
            runs.push((held.map(|held| held.sequence + 1), last));
            common.domains.extend(held.map(|held| (held.domain, *held)));
            is_known &= held.is_some() || in_domain().next().is_none();
        }
        let common = Some(common).filter(|common| is_known && *common != GtidSet::default());
        (!missing.sources.is_empty() || !runs.is_empty()).then_some(MissingGtids { missing, runs, common })
    }
}

impl From<GtidSet> for HeldGtids {
    fn from(logged: GtidSet) -> Self {
        Self { last_of_each: logged.domains.values().copied().collect(), logged, applied: GtidSet::default() }
    }
}

impl MissingGtids {
    /// What is left of the set without them. `None` if nothing is, or if the server does not show where it left it.
    pub fn common(&self) -> Option<&GtidSet> {
        self.common.as_ref()
    }

    /// Whether each of them is known, and passes `test`.
    pub fn all(&self, mut test: impl FnMut(&Gtid) -> bool) -> bool {
        let mut mysql = self.missing.sources.iter().flat_map(|(&source, ranges)| {
            ranges.iter().cloned().flatten().map(move |number| Gtid(Form::MySql { source, number }))
        });
        mysql.all(|gtid| test(&gtid))
            && self.runs.iter().all(|&(first, last)| {
                let passes = |sequence| test(&Gtid(Form::MariaDb(DomainGtid { sequence, ..last })));
                first.is_some_and(|first| (first..=last.sequence).all(passes))
            })
    }
}

impl fmt::Display for MissingGtids {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let describe = |&(first, last): &(Option<u64>, DomainGtid)| match first {
            Some(sequence) if sequence == last.sequence => last.to_string(),
            Some(sequence) => format!("{} to {last}", DomainGtid { sequence, ..last }),
            None => format!("up to {last}"),
        };
        write!(f, "{}{}", self.missing, self.runs.iter().map(describe).collect::<Vec<_>>().join(", "))
    }
}

/// MySQL's transactions of `set` that are not in `other`.
pub(super) fn without(set: &GtidSet, other: &GtidSet) -> GtidSet {
    let mut rest = GtidSet::default();
    for (&source, ranges) in &set.sources {
        for &Range { mut start, end } in ranges {
            for hole in other.sources.get(&source).into_iter().flatten().take_while(|hole| hole.start < end) {
                if start < hole.start {
                    rest.add_range(source, start..hole.start);
                }
                start = start.max(hole.end);
            }
            if start < end {
                rest.add_range(source, start..end);
            }
        }
    }
    rest
}

#[cfg(test)]
mod tests {
    use super::*;

    const A: &str = "3e11fa47-71ca-11e1-9e33-c80aa9429562";
    const B: &str = "ae11fa47-71ca-11e1-9e33-c80aa9429562";

    fn shortfall(logged: &str, applied: &str, seen: &str) -> Option<MissingGtids> {
        HeldGtids::parse(logged, applied).unwrap().shortfall(&GtidSet::parse(seen).unwrap())
    }

    /// What is missing, and what is common.
    fn told(logged: &str, seen: &str) -> (String, Option<String>) {
        let found = shortfall(logged, "", seen).unwrap();
        (found.to_string(), found.common().map(GtidSet::to_string))
    }

    #[test]
    fn mysql_may_lack_any_part_of_a_set() {
        assert_eq!(shortfall(&format!("{A}:1-9,\n{B}:1-3"), "", &format!("{A}:1-7")), None);
        assert_eq!(
            told(&format!("{A}:1-4:6-7:20,{B}:1-3"), &format!("{A}:1-9:t:1,{B}:2")),
            (format!("{A}:5:8-9:t:1"), Some(format!("{A}:1-4:6-7,{B}:2")))
        );
        assert_eq!(told(&format!("{B}:1-3"), &format!("{A}:1-9")), (format!("{A}:1-9"), None));
    }

    #[test]
    fn on_mariadb_a_higher_number_of_another_server_proves_nothing() {
        assert_eq!(shortfall("0-1-9,0-2-15", "", "0-1-9"), None);
        assert_eq!(shortfall("", "0-1-9", "0-1-9"), None);
        let owned = |text: &str| text.to_owned();
        assert_eq!(told("0-1-7,0-2-15,1-1-4", "0-1-9,1-1-3"), (owned("0-1-8 to 0-1-9"), Some(owned("0-1-7,1-1-3"))));
        assert_eq!(told("0-1-9", "0-1-9,1-1-3"), (owned("up to 1-1-3"), Some(owned("0-1-9"))));
        assert_eq!(told("0-2-15,1-1-3", "0-1-9,1-1-3"), (owned("up to 0-1-9"), None));
    }

    #[test]
    fn a_retired_domain_is_held_only_as_far_as_it_was_read() {
        let holdings = HeldGtids::parse("0-1-9", "").unwrap().with_retired(&GtidSet::parse("7-1-3").unwrap());
        let lacks = |seen| holdings.shortfall(&GtidSet::parse(seen).unwrap()).is_some();
        assert_eq!(["0-1-9,7-1-3", "0-1-9,7-1-4", "0-1-9,8-1-3"].map(lacks), [false, true, true]);
    }

    #[test]
    fn each_missing_transaction_is_tested() {
        let tested = |logged: &str, seen: &str| {
            let mut names = Vec::new();
            let note = |gtid: &Gtid| {
                names.push(gtid.to_string());
                true
            };
            shortfall(logged, "", seen).unwrap().all(note).then_some(names)
        };
        assert_eq!(tested("0-1-7", "0-1-9").unwrap(), ["0-1-8", "0-1-9"]);
        assert_eq!(tested(&format!("{A}:1:3"), &format!("{A}:1-4")).unwrap(), [format!("{A}:2"), format!("{A}:4")]);
        assert_eq!(tested("0-2-7", "0-1-9"), None);
    }
}
