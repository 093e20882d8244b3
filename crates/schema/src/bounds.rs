//! Which rows some partitions hold, in terms that a consumer can apply to its copy.
//!
//! A consumer has neither the server's functions nor its collations. So bounds are given only for one column of integers,
//! dates or times, and as that column's own values: the limit `TO_DAYS('2025-01-01')` becomes that date again.

use std::fmt;

use jiff::civil::{Date, DateTime};

use crate::constant::{EPOCH_SECONDS, SECONDS_PER_DAY, from_seconds, parse_datetime};
use crate::partition::Limit;
use crate::{DataType, PartitionMethod, Table, parse};

/// The rows whose `column` lies in one of `ranges`, or is one of `values`.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Bounds {
    /// The column's name.
    pub column: Box<str>,
    /// NULL lies in none of them.
    pub ranges: Vec<ValueRange>,
    /// Single values, in order. They may include NULL.
    pub values: Vec<BoundValue>,
}

/// The values from one on and below another.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct ValueRange {
    /// The least value in it, if there is one.
    pub from: Option<BoundValue>,
    /// The least value above it, if there is one.
    pub below: Option<BoundValue>,
}

/// A value of the bounded column. It is displayed as SQL.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum BoundValue {
    /// NULL.
    Null,
    /// An integer or a year.
    Number(i128),
    /// A date or a time as `SELECT` shows it in UTC, so that the order of the texts is that of the times.
    Time(String),
}

/// What a column's value goes through before it is compared with the limits. None of these ever decreases.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Function {
    Identity,
    Year,
    ToDays,
    ToSeconds,
    UnixTimestamp,
}

impl Table {
    /// The rows that the partitions called `names` can hold, if that can be told.
    pub fn bounds_of(&self, names: &[String]) -> Option<Bounds> {
        let partitioning = self.partitioning.as_ref()?;
        let (function, name) = parse::partition_key(&partitioning.expression)?;
        let column = &self.columns[self.column_index(&name)?];
        let least = |limit: &Limit| least_value(limit, function, &column.data_type);
        let mut bounds = Bounds { column: column.name.clone(), ranges: Vec::new(), values: Vec::new() };
        let mut indexes = names.iter().map(|name| partitioning.position(name)).collect::<Option<Vec<_>>>()?;
        indexes.sort_unstable();
        indexes.dedup();
        for index in indexes {
            let limits = &partitioning.partitions[index].limits;
            if partitioning.method == PartitionMethod::List {
                for limit in limits {
                    match *limit {
                        Limit::Null => bounds.values.push(BoundValue::Null),
                        Limit::Number(number) if function != Function::Identity => {
                            let next = Limit::Number(number.checked_add(1)?);
                            bounds.add_range(Some(least(limit)?), Some(least(&next)?));
                        }
                        _ => bounds.values.push(least(limit)?),
                    }
                }
                continue;
            }
            let from = match index.checked_sub(1) {
                Some(previous) => Some(least(partitioning.partitions[previous].limits.first()?)?),
                None => None,
            };
            let below = match limits.first()? {
                Limit::MaxValue => None,
                limit => Some(least(limit)?),
            };
            // The servers sort NULL below every value.
            bounds.values.extend(from.is_none().then_some(BoundValue::Null));
            bounds.add_range(from, below);
        }
        bounds.values.sort_unstable();
        Some(bounds)
    }
}

/// The least value of a column for which `function` reaches `limit`.
fn least_value(limit: &Limit, function: Function, data_type: &DataType) -> Option<BoundValue> {
    let time = match (limit, function) {
        (&Limit::Number(number), Function::Identity) => {
            return matches!(data_type, DataType::Int { .. } | DataType::Year).then_some(BoundValue::Number(number));
        }
        (Limit::Text(text), Function::Identity) => parse_datetime(text)?,
        (&Limit::Number(year @ 1..), Function::Year) => Date::new(year.try_into().ok()?, 1, 1).ok()?.into(),
        (&Limit::Number(days), Function::ToDays) => {
            from_seconds(i64::try_from(days).ok()?.checked_mul(SECONDS_PER_DAY)?)?
        }
        (&Limit::Number(seconds), Function::ToSeconds) => from_seconds(seconds.try_into().ok()?)?,
        (&Limit::Number(seconds), Function::UnixTimestamp) => {
            from_seconds(i64::try_from(seconds).ok()?.checked_add(EPOCH_SECONDS)?)?
        }
        _ => return None,
    };
    spelled(time, function, data_type).map(BoundValue::Time)
}

fn spelled(time: DateTime, function: Function, data_type: &DataType) -> Option<String> {
    let fraction = match (data_type, function == Function::UnixTimestamp) {
        (DataType::Date, false) => return (time == time.start_of_day()).then(|| time.date().to_string()),
        (DataType::DateTime { fraction }, false) | (DataType::Timestamp { fraction }, true) => usize::from(*fraction),
        _ => return None,
    };
    let point = if fraction > 0 { "." } else { "" };
    Some(format!("{} {}{point}{:0<fraction$}", time.date(), time.time(), ""))
}

impl Bounds {
    fn add_range(&mut self, from: Option<BoundValue>, below: Option<BoundValue>) {
        match self.ranges.last_mut() {
            Some(last) if last.below.is_some() && last.below == from => last.below = below,
            _ => self.ranges.push(ValueRange { from, below }),
        }
    }

    /// A condition that holds for these rows in a session whose time zone is UTC.
    pub fn to_sql(&self) -> String {
        let column = parse::backticked(&self.column);
        let ranges = self.ranges.iter().map(|range| match (&range.from, &range.below) {
            (Some(from), Some(below)) => format!("{column} >= {from} AND {column} < {below}"),
            (Some(from), None) => format!("{column} >= {from}"),
            (None, Some(below)) => format!("{column} < {below}"),
            (None, None) => format!("{column} IS NOT NULL"),
        });
        let values = self.values.iter().map(|value| format!("{column} <=> {value}"));
        ranges.chain(values).collect::<Vec<_>>().join(" OR ")
    }
}

impl fmt::Display for BoundValue {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Null => f.write_str("NULL"),
            Self::Number(number) => write!(f, "{number}"),
            Self::Time(time) => write!(f, "'{time}'"),
        }
    }
}
