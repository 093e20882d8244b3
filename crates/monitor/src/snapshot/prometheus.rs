//! Prometheus' text format, with the names and types that its Dropwizard exporter gives Maxwell's metrics.

use std::fmt;

use super::{Family, QUANTILES, Snapshot, Value};

impl Snapshot {
    /// The body of `/prometheus`, in version 0.0.4 of the text format.
    pub fn to_prometheus(&self) -> String {
        fmt::from_fn(|f| self.families.iter().try_for_each(|family| write_family(f, family))).to_string()
    }
}

fn write_family(f: &mut fmt::Formatter<'_>, family: &Family) -> fmt::Result {
    let (suffix, kind) = match family.series.first().map(|series| series.value) {
        None => return Ok(()),
        Some(Value::Gauge(_) | Value::Counter(_)) => ("", "gauge"),
        Some(Value::Total(_)) => ("", "counter"),
        Some(Value::Meter(_)) => ("_total", "counter"),
        Some(Value::Histogram(_) | Value::Timer(..)) => ("", "summary"),
        Some(Value::Buckets(_)) => ("", "histogram"),
    };
    let name = legal_name(&family.name) + suffix;
    let help = family.help.replace('\\', r"\\").replace('\n', r"\n");
    writeln!(f, "# HELP {name} {help}\n# TYPE {name} {kind}")?;
    for series in &family.series {
        let labels = &series.labels;
        match series.value {
            Value::Gauge(value) | Value::Total(value) => writeln!(f, "{name}{labels} {value}")?,
            Value::Counter(count) => writeln!(f, "{name}{labels} {count}")?,
            Value::Meter(rates) => writeln!(f, "{name}{labels} {}", rates.count)?,
            Value::Buckets(times) => {
                for (bound, count) in times.cumulative() {
                    writeln!(f, "{name}_bucket{{le=\"{bound}\"}} {count}")?;
                }
                writeln!(f, "{name}_sum {}\n{name}_count {}", times.sum.as_secs_f64(), times.count)?;
            }
            Value::Histogram(values) | Value::Timer(values, _) => {
                for ((_, quantile), value) in QUANTILES.iter().zip(values.quantiles) {
                    writeln!(f, "{name}{{quantile=\"{quantile}\"}} {value}")?;
                }
                writeln!(f, "{name}_count {}", values.count)?;
            }
        }
    }
    Ok(())
}

fn legal_name(name: &str) -> String {
    let name = name.replace(|letter: char| !letter.is_ascii_alphanumeric() && letter != ':', "_");
    if name.starts_with(|letter: char| letter.is_ascii_digit()) { format!("_{name}") } else { name }
}

#[cfg(test)]
mod tests {
    use crate::{Metrics, MetricsOptions, RowKind, Tally};

    #[test]
    fn names_are_made_legal_and_labels_escaped() {
        let (metrics, mut tally) = (Metrics::default(), Tally::default());
        metrics.configure(MetricsOptions { prefix: "1st-é".to_owned(), ..MetricsOptions::default() });
        tally.count_row(metrics.label("a\"b", "c\\\nd"), RowKind::Delete);
        tally.count_transaction(1, 5, 7);
        metrics.acknowledged(&metrics.sent(tally, 1));
        let text = metrics.snapshot().to_prometheus();
        for line in [
            "# TYPE _1st___messages_succeeded gauge",
            "# TYPE _1st___row_meter_total counter",
            "_1st___row_meter_total 1",
            "# TYPE _1st___transaction_row_count summary",
            r#"_1st___transaction_row_count{quantile="0.999"} 1"#,
            "_1st___transaction_row_count_count 1",
            r#"rowtide_rows_total{database="a\"b",table="c\\\nd",type="delete"} 1"#,
        ] {
            assert!(text.lines().any(|found| found == line), "{line} is not in {text}");
        }
    }
}
