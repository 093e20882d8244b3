//! How a table is partitioned by RANGE or LIST. The other methods put no bounds on a partition's rows, and are not kept.

use serde::{Deserialize, Serialize};

use crate::constant::{Constant, parse_datetime};
use crate::{Expression, parse, same_identifier};

/// A table's partitions by RANGE or LIST, with or without `COLUMNS`. Subpartitions are not kept.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Partitioning {
    /// What the limits of a partition mean.
    pub method: PartitionMethod,
    /// What is compared with them: an expression, or a list of columns.
    pub expression: Expression,
    /// In the server's order.
    pub(crate) partitions: Vec<Partition>,
}

/// What the limits of a partition mean.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum PartitionMethod {
    /// `VALUES LESS THAN`.
    Range,
    /// `VALUES IN`.
    List,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Partition {
    pub(crate) name: Box<str>,
    /// All values of its `VALUES` clause, those of tuples one after the other.
    pub(crate) limits: Vec<Limit>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Limit {
    Null,
    Number(i128),
    Text(Box<str>),
    MaxValue,
    /// What only the server can work out, or MariaDB's `DEFAULT`.
    Unknown,
}

impl Partitioning {
    /// The partitioning that `information_schema.PARTITIONS` describes, from each partition's name and description in order.
    pub fn described<'a>(
        method: PartitionMethod,
        expression: &str,
        partitions: impl Iterator<Item = (&'a str, &'a str)>,
    ) -> Self {
        let partitions =
            partitions.map(|(name, values)| Partition { name: name.into(), limits: parse::limits(values) });
        Self { method, expression: Expression(expression.into()), partitions: partitions.collect() }
    }

    /// The names of the partitions, in order.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.partitions.iter().map(|partition| &*partition.name)
    }

    pub(crate) fn position(&self, name: &str) -> Option<usize> {
        self.names().position(|own| same_identifier(own, name))
    }

    pub(crate) fn has_unknown_limit(&self) -> bool {
        self.partitions.iter().any(|partition| partition.limits.contains(&Limit::Unknown))
    }
}

impl Limit {
    pub(crate) fn of(constant: Option<Constant>) -> Self {
        match constant {
            Some(Constant::Null) => Self::Null,
            Some(Constant::MaxValue) => Self::MaxValue,
            Some(Constant::Number(text)) => text.parse().map_or(Self::Unknown, Self::Number),
            Some(Constant::Text(text)) => Self::Text(text.into()),
            _ => Self::Unknown,
        }
    }

    /// Whether it means the same on every server, which text does only as a date.
    pub(crate) fn is_plain(&self) -> bool {
        match self {
            Self::Text(text) => parse_datetime(text).is_some(),
            other => *other != Self::Unknown,
        }
    }
}
