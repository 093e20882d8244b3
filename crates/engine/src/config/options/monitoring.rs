//! Options of metrics and of the HTTP server.

use std::path::PathBuf;

use rowtide_options::{Text, boolean, choices, count, group, one_of, path, port, positive, secret, switch, text};

const NO_JAVA: &str = "rowtide does not run on Java";

choices!(pub UsesApi: bool { "udp" => false, "http" => true });
choices!(pub ApiUrls: &'static str { "us" => "https://api.datadoghq.com", "eu" => "https://api.datadoghq.eu" });

group! {
    pub const METRICS_GROUP = ("metrics", "Metrics");
    METRICS_TYPE: Option<Text> =
        text("metrics_type", "Reporters: any of `http`, `slf4j` (the log) and `datadog`, with commas.");
    METRICS_PREFIX: Text = text("metrics_prefix", "Start of the names of Maxwell's metrics.").default("MaxwellMetrics");
    METRICS_SLF4J_INTERVAL: u64 =
        positive("metrics_slf4j_interval", "Seconds between reports to the log.").default("60");
    METRICS_AGE_SLO: Option<u64> =
        count("metrics_age_slo", "Age in seconds beyond which a transaction counts as late.");
    METRICS_STALL_TIMEOUT: u64 =
        positive("metrics_stall_timeout", "Seconds without progress after which the stream is unhealthy.")
            .default("15").own();
    METRICS_JVM: Option<bool> = boolean("metrics_jvm", "Report on the Java runtime.").noted(NO_JAVA);
    METRICS_DATADOG_TYPE: UsesApi = one_of("metrics_datadog_type", "Through an agent, or to the API.").default("udp");
    METRICS_DATADOG_HOST: Text = text("metrics_datadog_host", "Host of the agent.").default("localhost");
    METRICS_DATADOG_PORT: u16 = port("metrics_datadog_port", "Port of the agent.").default("8125");
    METRICS_DATADOG_INTERVAL: u64 = positive("metrics_datadog_interval", "Seconds between reports.").default("60");
    METRICS_DATADOG_SITE: ApiUrls = one_of("metrics_datadog_site", "Site of the API.").default("us");
    METRICS_DATADOG_URL: Option<Text> =
        secret("metrics_datadog_url", "URL of the API, for another site or a proxy.").own();
    METRICS_DATADOG_APIKEY: Option<Text> = secret("metrics_datadog_apikey", "API key.");
    METRICS_DATADOG_TAGS: Option<Text> = text("metrics_datadog_tags", "Tags for every metric, with commas.");
}

group! {
    pub const HTTP_GROUP = ("http", "HTTP");
    HTTP_PORT: u16 = port("http_port", "Port to listen on.").default("8080");
    HTTP_BIND_ADDRESS: Option<Text> = text("http_bind_address", "Address to listen on. Without it, all.");
    HTTP_PATH_PREFIX: Text = text("http_path_prefix", "Start of every path.").default("/");
    HTTP_DASHBOARD: bool =
        boolean("http_dashboard", "Serve the dashboard at `/`, if `metrics_type` has `http`.").default("true").own();
    HTTP_CONFIG: bool =
        switch("http_config", "Serve `/config`, which changes the filter. It needs a token unless bound to loopback.");
    HTTP_TOKEN: Option<Text> =
        secret("http_token", "Token that `/config` asks for, and the dashboard of other machines.").own();
    HTTP_TOKEN_FILE: Option<PathBuf> = path("http_token_file", "File that holds the token.").own();
    HTTP_DIAGNOSTIC: bool = switch("http_diagnostic", "Serve `/diagnostic`.");
    HTTP_DIAGNOSTIC_TIMEOUT: u64 =
        positive("http_diagnostic_timeout", "Milliseconds that its checks may take.").default("10000");
    CUSTOM_HEALTH_FACTORY: Option<Text> = text("custom_health.factory", "Java class of a health check.").noted(NO_JAVA);
}
