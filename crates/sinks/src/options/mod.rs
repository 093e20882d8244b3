//! The options that several producers share.

pub(crate) mod broker;
mod source;
pub mod unsupported;

use std::path::PathBuf;

use rowtide_change::PartitionBy;
use rowtide_options::{Opt, Text, choice, choices, group, integer, number, one_of, path, switch, text};
use rowtide_tls::SslMode;

pub use source::{source_name, with_source};

use crate::spec::{Build, Kind, SINKS, SinkSpec};

/// The names of the producers whose [`SinkSpec`] matches a pattern.
macro_rules! names {
    ($pattern:pat) => {{
        const FOUND: ([&str; SINKS.len()], usize) = {
            let mut names = [""; SINKS.len()];
            let mut count = 0;
            let mut index = 0;
            while index < SINKS.len() {
                if matches!(SINKS[index], $pattern) {
                    names[count] = SINKS[index].name;
                    count += 1;
                }
                index += 1;
            }
            (names, count)
        };
        FOUND.0.split_at(FOUND.1).0
    }};
}

const PRODUCERS: &[&str] = names!(_);
const SUPPORTED: &[&str] = names!(SinkSpec { build: Build::Included(_) | Build::LeftOut, .. });
const BROKERS: &[&str] = names!(SinkSpec { kind: Kind::Partitioned | Kind::Pipelined, .. });
const PARTITIONED: &[&str] = names!(SinkSpec { kind: Kind::Partitioned, .. });
const PIPELINED: &[&str] = names!(SinkSpec { kind: Kind::Pipelined, .. });

choices!(pub Partitioning: PartitionBy {
    "database" => PartitionBy::Database,
    "table" => PartitionBy::Table,
    "primary_key" => PartitionBy::PrimaryKey,
    "transaction_id" => PartitionBy::TransactionId,
    "thread_id" => PartitionBy::ThreadId,
    "column" => PartitionBy::Columns { names: Vec::new(), fallback: Box::default() },
    "random" => PartitionBy::Random,
});
choices!(pub PartitionFallback: PartitionBy {
    "database" => PartitionBy::Database,
    "table" => PartitionBy::Table,
    "primary_key" => PartitionBy::PrimaryKey,
    "transaction_id" => PartitionBy::TransactionId,
});
choices!(pub TlsVerify: SslMode {
    "identity" => SslMode::VerifyIdentity,
    "ca" => SslMode::VerifyCa,
    "none" => SslMode::Required,
});
choices!(pub WaitsForReceiver: bool { "wait" => true, "drop" => false });

group! {
    pub const PRODUCER_GROUP = ("producer", "The producer");
    PRODUCER: Text =
        choice("producer", PRODUCERS, "Where messages go.")
            .default("stdout").refused_except(SUPPORTED);
    SOURCE_NAME: Option<Text> =
        text("source_name", "The server's name in messages and keys, and for `%{source}` in topics.").own();
    IGNORE_PRODUCER_ERROR: bool =
        switch("ignore_producer_error", "Skip, and count, a message that the broker will never take.").only(BROKERS);
    DEAD_LETTER_TOPIC: Option<Text> =
        text("dead_letter_topic", "Topic for the keys of rows that the broker will never take.").only(BROKERS);
    PRODUCER_ACK_TIMEOUT: i64 = integer(
        "producer_ack_timeout",
        "Stop if a message is not acknowledged within this many milliseconds; 0 waits without end.",
    ).default("0").only(BROKERS);
    PRODUCER_MAX_IN_FLIGHT: usize =
        number("producer_max_in_flight", 1..=65_536, "The most messages to send before the broker has answered.")
            .default("4096").only(PIPELINED).own();
    PRODUCER_PARTITION_BY: Partitioning =
        one_of("producer_partition_by", "What decides a message's partition.")
            .default("database").only(PARTITIONED);
    PRODUCER_PARTITION_COLUMNS: Option<Text> =
        text("producer_partition_columns", "The columns for `producer_partition_by=column`, separated by commas.")
            .only(PARTITIONED);
    PRODUCER_PARTITION_BY_FALLBACK: Option<PartitionFallback> =
        one_of("producer_partition_by_fallback", "What decides for a row without those columns.")
            .only(PARTITIONED);
}

pub(crate) const fn tls_verify(name: &'static str) -> Opt<TlsVerify> {
    one_of(name, "What is checked of the server's certificate.").default("identity").own()
}

pub(crate) const fn tls_ca(name: &'static str) -> Opt<Option<PathBuf>> {
    path(name, "PEM file of the trusted authorities. Without it, the system's.").own()
}

pub(crate) const fn tls_cert(name: &'static str) -> Opt<Option<PathBuf>> {
    path(name, "PEM file of the client's certificate.").own()
}

pub(crate) const fn tls_key(name: &'static str) -> Opt<Option<PathBuf>> {
    path(name, "PEM file of its private key.").own()
}

pub(crate) const fn unroutable(name: &'static str, help: &'static str) -> Opt<WaitsForReceiver> {
    one_of(name, help).default("wait").own()
}
