//! The figures of the buffer, and of the consumption of its events.

use std::fmt::Debug;
use std::sync::Weak;
use std::time::Duration;

use serde::Serialize;

use super::{Metrics, Place};
use crate::snapshot::Value::{Gauge, Total};
use crate::snapshot::{Buckets, Family, Series, Value};

/// Why the buffer has changed its mode.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Switch {
    /// A change has waited too long for its acknowledgement.
    SlowSink,
    /// The reader has been held back for too long.
    Overflow,
    /// The sink has failed.
    SinkError,
    /// One transaction is larger than the memory.
    LargeTransaction,
    /// An earlier run has left changes on disk.
    Restart,
    /// The sink has caught up. Only this one leads to `live`.
    CaughtUp,
}

impl Switch {
    const ALL: [Self; 6] =
        [Self::SlowSink, Self::Overflow, Self::SinkError, Self::LargeTransaction, Self::Restart, Self::CaughtUp];

    /// Its name in metrics and logs.
    pub fn label(self) -> &'static str {
        match self {
            Self::SlowSink => "slow_sink",
            Self::Overflow => "overflow",
            Self::SinkError => "sink_error",
            Self::LargeTransaction => "large_transaction",
            Self::Restart => "restart",
            Self::CaughtUp => "caught_up",
        }
    }
}

/// A buffer at one moment.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize)]
pub struct BufferFigures {
    /// Whether its mode is `archive`.
    pub is_archiving: bool,
    /// The memory that it may use.
    pub size_bytes: u64,
    /// The memory that it uses.
    pub used_bytes: u64,
    /// The most that it has used.
    pub max_used_bytes: u64,
    /// The size of its segments.
    pub disk_bytes: u64,
    /// The size that they may have.
    pub disk_limit_bytes: u64,
    /// Whether its last write has failed.
    pub is_disk_failing: bool,
    /// How long its oldest unacknowledged change has been in it.
    #[serde(skip)]
    pub oldest_age: Duration,
}

/// A buffer, which is asked for its figures when they are wanted, so that it need not report them.
pub trait BufferGauge: Debug + Send + Sync {
    /// Its figures now.
    fn figures(&self) -> BufferFigures;
}

#[derive(Debug, Clone, Default)]
pub(super) struct Buffering {
    gauge: Option<Weak<dyn BufferGauge>>,
    switches: [u64; Switch::ALL.len()],
    consumption: Buckets,
    metadata_updates: Buckets,
    /// When the sink last acknowledged messages, as the time since 1970.
    last_consumption: Duration,
}

impl Metrics {
    /// Takes the buffer's figures from `gauge`, from now on.
    pub fn watch_buffer(&self, gauge: Weak<dyn BufferGauge>) {
        self.state.lock().buffering.gauge = Some(gauge);
    }

    /// Counts a change of the buffer's mode.
    pub fn count_switch(&self, switch: Switch) {
        self.state.lock().buffering.switches[switch as usize] += 1;
    }

    /// Notes how long it took to follow one statement that changed the catalog.
    pub fn updated_metadata(&self, took: Duration) {
        self.state.lock().buffering.metadata_updates.record(took);
    }
}

impl Buffering {
    pub(super) fn note_consumption(&mut self, took: Duration, wall: Duration) {
        self.consumption.record(took);
        self.last_consumption = wall;
    }

    /// It takes the buffer's lock, so that of the metrics must not be held.
    pub(super) fn figures(&self) -> BufferFigures {
        self.gauge.as_ref().and_then(Weak::upgrade).map(|gauge| gauge.figures()).unwrap_or_default()
    }

    /// It asks for the [`figures`](Self::figures).
    pub(super) fn families(&self, collected: Place, committed: Place) -> impl Iterator<Item = Family> {
        let buffer = self.figures();
        let one = |value: Value| vec![Series::new([], value)];
        let whole = |value: u64| one(Gauge(value.into()));
        let seconds = |time: Duration| one(Gauge(time.as_secs_f64().into()));
        let modes = [("live", !buffer.is_archiving), ("archive", buffer.is_archiving)]
            .map(|(mode, is_on)| Series::new([("mode", mode)], Gauge(u64::from(is_on).into())));
        let switches = Switch::ALL
            .map(|switch| Series::new([("cause", switch.label())], Total(self.switches[switch as usize].into())));
        [
            ("buffer_disk_bytes", "Size of the buffer's segments.", whole(buffer.disk_bytes)),
            ("buffer_disk_failing", "1 while segments cannot be written.", whole(buffer.is_disk_failing.into())),
            ("buffer_disk_limit_bytes", "Size that the segments may have.", whole(buffer.disk_limit_bytes)),
            ("buffer_max_used_bytes", "The most memory that the buffer has used.", whole(buffer.max_used_bytes)),
            (
                "buffer_oldest_age_seconds",
                "How long the oldest undelivered change has been in the buffer.",
                seconds(buffer.oldest_age),
            ),
            ("buffer_size_bytes", "Memory that the buffer may use.", whole(buffer.size_bytes)),
            ("buffer_used_bytes", "Memory that the buffer uses.", whole(buffer.used_bytes)),
            ("cdc_mode", "1 for the buffer's present mode.", modes.into()),
            ("cdc_mode_switches_total", "Changes of the buffer's mode.", switches.into()),
            ("committed_segment_index", "Number of the binlog file that delivery is in.", whole(committed.file)),
            ("committed_segment_offset", "Offset in that file.", whole(committed.offset)),
            (
                "events_consumption_seconds",
                "Time from giving the sink a batch to its acknowledgement.",
                one(Value::Buckets(self.consumption)),
            ),
            ("last_collected_segment_index", "Number of the binlog file that the reader is in.", whole(collected.file)),
            ("last_collected_segment_offset", "Offset in that file.", whole(collected.offset)),
            (
                "last_consumption_timestamp_seconds",
                "When the sink last acknowledged messages.",
                seconds(self.last_consumption),
            ),
            (
                "metadata_update_seconds",
                "Time to follow a statement that changes tables.",
                one(Value::Buckets(self.metadata_updates)),
            ),
        ]
        .into_iter()
        .map(|(name, help, series)| Family { name: format!("rowtide_{name}"), help, series })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn histograms_are_cumulative_and_have_a_sum() {
        let metrics = Metrics::default();
        [1, 4, 100_000].into_iter().for_each(|ms| metrics.updated_metadata(Duration::from_millis(ms)));
        let text = metrics.snapshot().to_prometheus();
        for line in [
            "# TYPE rowtide_metadata_update_seconds histogram",
            r#"rowtide_metadata_update_seconds_bucket{le="0.0005"} 0"#,
            r#"rowtide_metadata_update_seconds_bucket{le="0.001"} 1"#,
            r#"rowtide_metadata_update_seconds_bucket{le="60"} 2"#,
            r#"rowtide_metadata_update_seconds_bucket{le="+Inf"} 3"#,
            "rowtide_metadata_update_seconds_sum 100.005",
            "rowtide_metadata_update_seconds_count 3",
        ] {
            assert!(text.lines().any(|found| found == line), "{line} is not in {text}");
        }
        let json = serde_json::to_value(metrics.snapshot()).unwrap();
        let histogram = &json["histograms"]["rowtide_metadata_update_seconds"];
        assert_eq!([&histogram["count"], &histogram["buckets"]["0.005"]], [3, 2]);
    }
}
