//! The lines of Dropwizard's `Slf4jReporter`.

use crate::snapshot::{Distribution, QUANTILES, Rates, Snapshot, Value};

pub(super) fn lines(snapshot: &Snapshot) -> impl Iterator<Item = String> {
    super::reported(snapshot).map(|(name, series)| {
        let (kind, fields) = match series.value {
            Value::Gauge(value) => ("GAUGE", format!("value={value}")),
            Value::Counter(count) => ("COUNTER", format!("count={count}")),
            Value::Total(count) => ("COUNTER", format!("count={count}")),
            Value::Histogram(values) => ("HISTOGRAM", distribution(values)),
            Value::Buckets(times) => ("HISTOGRAM", format!("count={}, sum={}", times.count, times.sum.as_secs_f64())),
            Value::Meter(meter) => ("METER", format!("count={}, {}", meter.count, rates(meter))),
            Value::Timer(times, meter) => {
                let times = distribution(times.in_milliseconds());
                ("TIMER", format!("{times}, {}, duration_unit=milliseconds", rates(meter)))
            }
        };
        format!("type={kind}, name={name}{}, {fields}", series.labels)
    })
}

fn distribution(Distribution { count, min, max, mean, stddev, quantiles }: Distribution) -> String {
    let quantiles: Vec<_> =
        QUANTILES.iter().zip(quantiles).map(|((name, _), value)| format!("{name}={value}")).collect();
    format!("count={count}, min={min}, max={max}, mean={mean}, stddev={stddev}, {}", quantiles.join(", "))
}

fn rates(Rates { m1, m5, m15, mean, .. }: Rates) -> String {
    format!("m1_rate={m1}, m5_rate={m5}, m15_rate={m15}, mean_rate={mean}, rate_unit=events/second")
}
