//! A broker's run-time figures. It sends all of them as text, in several notations.

use std::collections::BTreeMap;

use serde::Deserialize;

use crate::{Malformed, json};

/// A broker's figures, by RocketMQ's names. One that is absent or unreadable is `None`, since versions differ.
#[derive(Debug, Clone, Default, PartialEq, Eq, Deserialize)]
pub struct Figures {
    table: BTreeMap<String, String>,
}

impl Figures {
    /// Reads a broker's reply.
    pub fn decode(body: &[u8]) -> Result<Self, Malformed> {
        let mut figures: Self = json::parse(body)?;
        // The spelling of 4.x.
        if let Some(rates) = figures.table.remove("getTransferedTps") {
            figures.table.entry("getTransferredTps".to_owned()).or_insert(rates);
        }
        Ok(figures)
    }

    /// As the broker wrote it.
    pub fn text(&self, name: &str) -> Option<&str> {
        self.table.get(name).map(String::as_str)
    }

    /// A whole number.
    pub fn integer(&self, name: &str) -> Option<i64> {
        self.text(name)?.parse().ok()
    }

    /// Any finite number.
    pub fn number(&self, name: &str) -> Option<f64> {
        finite(self.text(name)?)
    }

    /// The averages a second over 10, 60 and 600 seconds. Each is 0 until the broker has run for that long.
    pub fn rates(&self, name: &str) -> Option<[f64; 3]> {
        let mut rates = self.text(name)?.split(' ');
        Some([(); 3].map(|()| rates.next().and_then(finite).unwrap_or(0.0)))
    }

    /// The bytes of a size such as `3.1 KiB`.
    pub fn size(&self, name: &str) -> Option<f64> {
        size(self.text(name)?)
    }

    /// The bytes of the commit log's file system under `label`, which is `Total` or `Free`.
    pub fn capacity(&self, label: &str) -> Option<f64> {
        size(self.text("commitLogDirCapacity")?.split_once(label)?.1.trim_start_matches([' ', ':']))
    }

    /// How many writes of the last minute took a time within `bucket`, such as `0~10ms`.
    pub fn writes_within(&self, bucket: &str) -> Option<f64> {
        let buckets = self.text("putMessageDistributeTime")?;
        // A new broker of 4.x has not counted yet.
        if buckets == "null" {
            return Some(0.0);
        }
        buckets.split(' ').find_map(|entry| finite(entry.strip_prefix('[')?.strip_prefix(bucket)?.strip_prefix("]:")?))
    }
}

fn finite(text: &str) -> Option<f64> {
    text.parse().ok().filter(|number: &f64| number.is_finite())
}

/// The number is in the broker's locale, so it may have a decimal comma.
fn size(text: &str) -> Option<f64> {
    let (number, unit) = text.split_once(' ')?;
    let power = (0..).zip("BKMGTPE".chars()).find(|(_, letter)| unit.starts_with(*letter))?.0;
    Some((finite(&number.replace(',', "."))? * 1024_f64.powi(power)).round()).filter(|bytes| bytes.is_finite())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_notation_is_read() {
        let body = br#"{"table":{"getTransferedTps":"1.0E-4 2.5 ","putTps":"  ","ratio":"NaN","flush":"3,5 KiB",
            "commitLogDirCapacity":"Total : 1.0 GiB, Free : 2 B.",
            "putMessageDistributeTime":"[<=0ms]:7 [0~10ms]:3 [10s~]:1 "}}"#;
        let figures = Figures::decode(body).unwrap();
        assert_eq!(figures.rates("getTransferredTps"), Some([0.0001, 2.5, 0.0]));
        assert_eq!((figures.rates("putTps"), figures.rates("absent")), (Some([0.0; 3]), None));
        assert_eq!((figures.number("ratio"), figures.size("flush")), (None, Some(3584.0)));
        assert_eq!(["Total", "Free"].map(|label| figures.capacity(label)), [Some(1073741824.0), Some(2.0)]);
        assert_eq!(["<=0ms", "10s~", "0ms"].map(|bucket| figures.writes_within(bucket)), [Some(7.0), Some(1.0), None]);
    }
}
