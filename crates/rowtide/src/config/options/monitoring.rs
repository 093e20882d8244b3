//! Options of metrics and of the HTTP server.

use crate::config::spec::Kind::{self, Boolean, Secret, Text};
use crate::config::spec::{Group, Standing, option};

const NOT_SERVED: Standing = Standing::Warned("no metrics and no HTTP endpoints are served yet");

pub(super) const METRICS: Group = Group {
    name: "metrics",
    title: "Metrics",
    standing: NOT_SERVED,
    options: &[
        option("metrics_type", Text, "Reporters: any of slf4j, jmx, http, datadog and stackdriver."),
        option("metrics_prefix", Text, "Start of every metric's name."),
        option("metrics_slf4j_interval", Kind::INTEGER, "Seconds between reports to the log."),
        option("metrics_age_slo", Kind::INTEGER, "Age in seconds at which a message counts as late."),
        option("metrics_jvm", Boolean, "Report on the Java runtime.").noted("rowtide does not run on Java"),
        option("metrics_datadog_type", Text, "udp or http."),
        option("metrics_datadog_host", Text, "Host of the agent."),
        option("metrics_datadog_port", Kind::INTEGER, "Port of the agent."),
        option("metrics_datadog_interval", Kind::INTEGER, "Seconds between reports."),
        option("metrics_datadog_site", Text, "us or eu."),
        option("metrics_datadog_apikey", Secret, "API key."),
        option("metrics_datadog_tags", Text, "Tags for every metric."),
    ],
};

pub(super) const HTTP: Group = Group {
    name: "http",
    title: "HTTP",
    standing: NOT_SERVED,
    options: &[
        option("http_port", Kind::INTEGER, "Port to listen on."),
        option("http_bind_address", Text, "Address to listen on."),
        option("http_path_prefix", Text, "Start of every path."),
        option("http_config", Boolean, "Serve `/config`."),
        option("http_diagnostic", Boolean, "Serve `/diagnostic`."),
        option("http_diagnostic_timeout", Kind::INTEGER, "Milliseconds that its checks may take."),
        option("custom_health.factory", Text, "Java class of a health check."),
    ],
};
