//! The options that several producers share.

pub(crate) mod broker;
mod source;
pub mod unsupported;

use std::path::PathBuf;

use rowtide_options::{Opt, Text, choice, group, integer, number, path, switch, text};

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

const PARTITION_BY: &[&str] = &["database", "table", "primary_key", "transaction_id", "thread_id", "column", "random"];
const PARTITION_FALLBACKS: &[&str] = &["database", "table", "primary_key", "transaction_id"];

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
    PRODUCER_PARTITION_BY: Text =
        choice("producer_partition_by", PARTITION_BY, "What decides a message's partition.")
            .default("database").only(PARTITIONED);
    PRODUCER_PARTITION_COLUMNS: Option<Text> =
        text("producer_partition_columns", "The columns for `producer_partition_by=column`, separated by commas.")
            .only(PARTITIONED);
    PRODUCER_PARTITION_BY_FALLBACK: Option<Text> =
        choice("producer_partition_by_fallback", PARTITION_FALLBACKS, "What decides for a row without those columns.")
            .only(PARTITIONED);
}

pub(crate) const fn tls_verify(name: &'static str) -> Opt<Text> {
    choice(name, &["identity", "ca", "none"], "What is checked of the server's certificate.").default("identity").own()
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

pub(crate) const fn unroutable(name: &'static str, help: &'static str) -> Opt<Text> {
    choice(name, &["wait", "drop"], help).default("wait").own()
}
