//! The JSON of Dropwizard's metrics servlet, field for field. Labels become part of a name.

use std::collections::BTreeMap;

use serde::ser::SerializeMap;
use serde::{Serialize, Serializer};

use super::{Distribution, Number, QUANTILES, Rates, Snapshot, Value};

#[derive(Default, Serialize)]
struct Registry {
    version: &'static str,
    gauges: BTreeMap<String, Value>,
    counters: BTreeMap<String, Value>,
    histograms: BTreeMap<String, Value>,
    meters: BTreeMap<String, Value>,
    timers: BTreeMap<String, Value>,
}

impl Serialize for Snapshot {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut registry = Registry { version: "4.0.0", ..Registry::default() };
        for (name, series) in self.series() {
            let section = match series.value {
                Value::Gauge(_) => &mut registry.gauges,
                Value::Counter(_) | Value::Total(_) => &mut registry.counters,
                Value::Histogram(_) | Value::Buckets(_) => &mut registry.histograms,
                Value::Meter(_) => &mut registry.meters,
                Value::Timer(..) => &mut registry.timers,
            };
            section.insert(format!("{name}{}", series.labels), series.value);
        }
        registry.serialize(serializer)
    }
}

impl Serialize for Value {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut map = serializer.serialize_map(None)?;
        match self {
            Self::Gauge(value) => map.serialize_entry("value", value)?,
            Self::Counter(count) => map.serialize_entry("count", count)?,
            Self::Total(count) => map.serialize_entry("count", count)?,
            Self::Histogram(values) => write_distribution(&mut map, values, |value| Number::Whole(value as u64))?,
            Self::Buckets(times) => {
                map.serialize_entry("count", &times.count)?;
                map.serialize_entry("sum", &times.sum.as_secs_f64())?;
                map.serialize_entry("buckets", &times.cumulative().collect::<BTreeMap<_, _>>())?;
            }
            Self::Meter(rates) => {
                map.serialize_entry("count", &rates.count)?;
                write_rates(&mut map, rates)?;
                map.serialize_entry("units", "events/second")?;
            }
            Self::Timer(times, rates) => {
                write_distribution(&mut map, times, Number::Real)?;
                write_rates(&mut map, rates)?;
                map.serialize_entry("duration_units", "seconds")?;
                map.serialize_entry("rate_units", "calls/second")?;
            }
        }
        map.end()
    }
}

fn write_distribution<M: SerializeMap>(
    map: &mut M,
    values: &Distribution,
    extreme: fn(f64) -> Number,
) -> Result<(), M::Error> {
    map.serialize_entry("count", &values.count)?;
    map.serialize_entry("max", &extreme(values.max))?;
    map.serialize_entry("mean", &values.mean)?;
    map.serialize_entry("min", &extreme(values.min))?;
    QUANTILES.iter().zip(values.quantiles).try_for_each(|((name, _), value)| map.serialize_entry(name, &value))?;
    map.serialize_entry("stddev", &values.stddev)
}

fn write_rates<M: SerializeMap>(map: &mut M, rates: &Rates) -> Result<(), M::Error> {
    [("m15_rate", rates.m15), ("m1_rate", rates.m1), ("m5_rate", rates.m5), ("mean_rate", rates.mean)]
        .iter()
        .try_for_each(|(name, rate)| map.serialize_entry(name, rate))
}

#[cfg(test)]
mod tests {
    use crate::Metrics;

    #[test]
    fn each_kind_has_dropwizards_fields_in_their_order() {
        let json = serde_json::to_string(&Metrics::default().snapshot()).unwrap();
        let quantiles = r#""p50":0.0,"p75":0.0,"p95":0.0,"p98":0.0,"p99":0.0,"p999":0.0,"stddev":0.0"#;
        let rates = r#""m15_rate":0.0,"m1_rate":0.0,"m5_rate":0.0,"mean_rate":0.0"#;
        for part in [
            r#"{"version":"4.0.0","gauges":{"MaxwellMetrics.inflightmessages.count":{"value":0},"#.to_owned(),
            r#""MaxwellMetrics.row.count":{"count":0}"#.to_owned(),
            format!(r#"transaction.row_count":{{"count":0,"max":0,"mean":0.0,"min":0,{quantiles}}}"#),
            format!(r#"row.meter":{{"count":0,{rates},"units":"events/second"}}"#),
            format!(r#""min":0.0,{quantiles},{rates},"duration_units":"seconds","rate_units":"calls/second"}}"#),
        ] {
            assert!(json.contains(&part), "{part} is not in {json}");
        }
    }
}
