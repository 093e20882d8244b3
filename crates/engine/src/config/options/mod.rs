//! Every option of a stream, declared once. Parsing, checking, `--help` and `docs/configuration.md` all read these.

mod bootstrap;
mod cascades;
mod monitoring;
mod mysql;
mod operation;
mod output;

use rowtide_formats::Format;
use rowtide_options::{Registry, Spec, Subcommand};
use rowtide_sinks::SinkSpec;

pub use bootstrap::*;
pub use cascades::*;
pub use monitoring::*;
pub use mysql::*;
pub use operation::*;
pub use output::*;
pub use rowtide_formats::options::*;
pub use rowtide_sinks::file::OUTPUT_FILE;
pub use rowtide_sinks::options::*;
pub use rowtide_sinks::rabbitmq::{RABBITMQ_UNROUTABLE, RABBITMQ_USE_SSL};
pub use rowtide_sinks::rocketmq::{ROCKETMQ_METRICS, ROCKETMQ_METRICS_MIX_SLAVES, ROCKETMQ_NAMESRV_ADDR};

/// What the program does.
pub const SUMMARY: &str =
    "rowtide follows the binlog of MySQL or MariaDB and delivers every committed row change as JSON.";
const USAGE: &str = "\
Usage: rowtide --host HOST --user USER --password PASSWORD [OPTION]...
       rowtide SUBCOMMAND [OPTION]...";
/// Where its options come from.
pub const SOURCES: &str = "\
Options are Maxwell's. Strongest first, they come from flags, from variables under env_config_prefix,
from the JSON in env_config, and from config.properties.";

/// Options that Maxwell has dropped, each with the one that took its place.
const REPLACED: &[(&str, &str)] = &[
    ("include_dbs", "filter"),
    ("exclude_dbs", "filter"),
    ("include_tables", "filter"),
    ("exclude_tables", "filter"),
    ("blacklist_dbs", "filter"),
    ("blacklist_tables", "filter"),
    ("include_column_values", "filter"),
    ("kafka_partition_by", "producer_partition_by"),
    ("kafka_partition_columns", "producer_partition_columns"),
    ("kafka_partition_by_fallback", "producer_partition_by_fallback"),
    ("metrics_http_port", "http_port"),
    ("redis_pub_channel", "redis_key"),
    ("redis_list_key", "redis_key"),
    ("redis_stream_key", "redis_key"),
];

/// The options of a stream, for a program that has these `subcommands` besides.
pub fn registry(subcommands: Vec<&'static Subcommand>) -> Registry {
    const LETTERS: &[(&str, Spec)] = &[("h", HELP.spec)];
    let mut groups = vec![
        &PROGRAM_GROUP,
        &MYSQL_GROUP,
        &REPLICATION_GROUP,
        &SCHEMA_GROUP,
        &OPERATION_GROUP,
        &super::takeover::TAKEOVER_GROUP,
        &BOOTSTRAP_GROUP,
        &CASCADES_GROUP,
        &BUFFER_GROUP,
    ];
    groups.extend(Format::OPTION_GROUPS);
    groups.extend([&FILTERING_GROUP, &super::routing::ROUTING_GROUP, &super::outbox::OUTBOX_GROUP]);
    groups.extend(SinkSpec::groups());
    groups.extend([&METRICS_GROUP, &HTTP_GROUP]);
    Registry {
        introduction: format!("{SUMMARY}\n\n{USAGE}\n\n{SOURCES}"),
        groups,
        subcommands,
        letters: LETTERS,
        replaced: REPLACED,
        underscored: &["kafka.log_level"],
    }
}
