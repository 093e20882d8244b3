//! What a comparison has found. Serialized, it is the output of `--json`.

use rowtide_schema::TableName;
use serde::Serialize;
use serde_json::value::RawValue;

use super::key;

/// What a comparison has found.
#[derive(Debug, Clone, Serialize)]
pub struct VerifyReport {
    /// The outcome of all tables together.
    pub verdict: VerifyResult,
    /// The sums over all tables.
    #[serde(flatten)]
    pub counts: Counts,
    /// Why no table was compared at all.
    pub reason: Option<String>,
    /// In the order of their names.
    pub tables: Vec<TableReport>,
}

/// Whether the sink is equal to the tables.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum VerifyResult {
    /// It is.
    Equal,
    /// At least one row is different, missing or extra.
    Different,
    /// No difference was found, but not everything could be judged.
    Unknown,
}

/// How many rows were found to be what.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize)]
pub struct Counts {
    /// The same in the table and in the sink.
    pub matching: u64,
    /// In both, with other values.
    pub different: u64,
    /// Only in the table.
    pub missing: u64,
    /// Only in the sink.
    pub extra: u64,
    /// In the table, and nothing more can be said.
    pub unjudged: u64,
    /// In the table, and held back by the filter's rules on values.
    pub filtered: u64,
    /// Of the matching ones, those that were last sent before a column was added, in which they have its default.
    pub incomplete: u64,
    /// Of the differences, those whose last change has become a dead letter.
    pub dead_letters: u64,
}

/// What was found for one table.
#[derive(Debug, Clone, Serialize)]
pub struct TableReport {
    /// The name of its database.
    pub database: String,
    /// Its name.
    pub table: String,
    /// Its rows.
    #[serde(flatten)]
    pub counts: Counts,
    /// Why it, or some of its rows, could not be judged.
    pub reasons: Vec<String>,
    /// What else there is to know.
    pub notes: Vec<String>,
    /// Up to ten of each kind of difference.
    pub samples: Vec<Sample>,
    /// How many messages the sink has acknowledged for its repair, if there was one.
    pub repaired: Option<u64>,
    /// Why its repair is not complete.
    pub repair_failure: Option<String>,
}

/// One row that is not as it should be.
#[derive(Debug, Clone, Serialize)]
pub struct Sample {
    /// What is wrong with it.
    pub kind: Difference,
    key: Box<RawValue>,
    /// The columns that have other values.
    pub columns: Vec<String>,
    /// Whether its last change has become a dead letter.
    pub dead_letter: bool,
}

/// What can be wrong with a row.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Difference {
    /// The sink has other values.
    Different,
    /// The sink lacks it.
    Missing,
    /// The table lacks it.
    Extra,
}

impl VerifyReport {
    pub(super) fn of(mut tables: Vec<TableReport>) -> Self {
        for table in &mut tables {
            table.samples.sort_by_key(|sample| sample.kind);
        }
        let sum = |count: fn(&Counts) -> u64| tables.iter().map(|table| count(&table.counts)).sum();
        let counts = Counts {
            matching: sum(|it| it.matching),
            different: sum(|it| it.different),
            missing: sum(|it| it.missing),
            extra: sum(|it| it.extra),
            unjudged: sum(|it| it.unjudged),
            filtered: sum(|it| it.filtered),
            incomplete: sum(|it| it.incomplete),
            dead_letters: sum(|it| it.dead_letters),
        };
        let verdict = match counts.different + counts.missing + counts.extra {
            0 if tables.iter().all(|table| table.reasons.is_empty()) => VerifyResult::Equal,
            0 => VerifyResult::Unknown,
            _ => VerifyResult::Different,
        };
        Self { verdict, counts, reason: None, tables }
    }

    pub(super) fn failed(reason: String) -> Self {
        Self { verdict: VerifyResult::Unknown, counts: Counts::default(), reason: Some(reason), tables: Vec::new() }
    }

    /// The status that a program should exit with: 0 if all is equal, 1 on a difference, and 2 if that is unknown or a
    /// repair has failed.
    pub fn exit_code(&self) -> u8 {
        match self.verdict {
            _ if self.tables.iter().any(|table| table.repair_failure.is_some()) => 2,
            VerifyResult::Equal => 0,
            VerifyResult::Different => 1,
            VerifyResult::Unknown => 2,
        }
    }
}

impl TableReport {
    pub(super) fn new(TableName { database, table }: &TableName) -> Self {
        let database = database.clone();
        let table = table.clone();
        let (counts, reasons, notes, samples) = Default::default();
        Self { database, table, counts, reasons, notes, samples, repaired: None, repair_failure: None }
    }

    pub(super) fn refused(name: &TableName, reason: String) -> Self {
        Self { reasons: vec![reason], ..Self::new(name) }
    }

    pub(super) fn leave_unjudged(&mut self, rows: u64, reason: &str) {
        self.counts.unjudged += rows;
        if !self.reasons.iter().any(|known| known == reason) {
            self.reasons.push(reason.to_owned());
        }
    }

    pub(super) fn fail_repair(&mut self, why: &str) {
        self.repair_failure.get_or_insert_with(|| why.to_owned());
    }
}

impl Sample {
    /// `values` are those of the key's columns `names`, as JSON with commas between them.
    pub(super) fn new<'a>(
        kind: Difference,
        names: impl Iterator<Item = &'a str>,
        values: &[u8],
        columns: Vec<String>,
        dead_letter: bool,
    ) -> Self {
        let member = |(name, value)| format!("{}:{value}", serde_json::json!(name));
        let members: Vec<_> = names.zip(key::values(values)).map(member).collect();
        let key = RawValue::from_string(format!("{{{}}}", members.join(","))).unwrap_or_default();
        Self { kind, key, columns, dead_letter }
    }

    /// Its key as a JSON object, with the values as messages spell them.
    pub fn key(&self) -> &str {
        self.key.get()
    }
}
