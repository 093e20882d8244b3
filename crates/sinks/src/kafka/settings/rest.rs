//! The settings that need no translation: those that change nothing, those that are refused, and librdkafka's own.

use rdkafka::ClientConfig;
use rdkafka::error::KafkaError;
use rdkafka::types::RDKafkaConfRes;

use super::report::Result;
use super::translation::{Setting, Translation, main_name};

/// Names, in which a final `*` stands for any ending, and what is said of them.
type Table = &'static [(&'static [&'static str], &'static str)];

/// Settings of the Java client that change nothing here.
const IDLE: Table = &[
    (&["key.serializer", "value.serializer"], "keys and messages are always UTF-8 text, as in Maxwell"),
    (&["partitioner.*"], "`producer_partition_by` decides the partition, as in Maxwell"),
    (&["max.block.ms"], "rowtide waits for Kafka without end, unless `producer_ack_timeout` is set"),
    (&["metadata.max.idle.ms"], "a topic's metadata is kept for as long as rowtide runs"),
    (&["socket.connection.setup.timeout.max.ms"], "the time allowed for connecting does not grow"),
    (
        &["metric.reporters", "metrics.*", "auto.include.jmx.reporter"],
        "rowtide has its own metrics; see `metrics_type`",
    ),
    (
        &["metadata.fetch.timeout.ms", "timeout.ms", "block.on.buffer.full"],
        "the Java client has ignored it since version 0.11",
    ),
    (
        &["ssl.keymanager.algorithm", "ssl.trustmanager.algorithm", "ssl.secure.random.implementation"],
        "TLS is OpenSSL's, not Java's",
    ),
    (
        &[
            "sasl.login.refresh.*",
            "sasl.login.retry.*",
            "sasl.login.connect.timeout.ms",
            "sasl.login.read.timeout.ms",
            "sasl.kerberos.ticket.renew.*",
        ],
        "librdkafka times its logins itself",
    ),
    (
        &[
            "sasl.oauthbearer.jwks.*",
            "sasl.oauthbearer.expected.*",
            "sasl.oauthbearer.clock.skew.seconds",
            "sasl.oauthbearer.scope.claim.name",
        ],
        "it is the broker that checks a token",
    ),
];

const REFUSED: Table = &[
    (
        &["interceptor.classes", "security.providers", "ssl.engine.factory.class", "ssl.provider"],
        "names Java code, which rowtide cannot run; remove it",
    ),
    (
        &["config.providers", "config.providers.*"],
        "names Java code, which rowtide cannot run; give the values themselves, or use `env_config`",
    ),
    (&["transaction.two.phase.commit.enable"], "hands transactions to an outside coordinator; remove it"),
    (&["plugin.library.paths"], "loads code into rowtide, which is not supported; remove it"),
    (
        &["delivery.report.only.error", "enable.gapless.guarantee", "queuing.strategy", "blacklist"],
        "changes how messages are sent or acknowledged, on which delivery rests; remove it",
    ),
    (
        &["enabled_events", "log.queue", "internal.*", "test.*", "ut_*"],
        "is for the program that embeds librdkafka, not for its users; remove it",
    ),
];

fn look_up(table: Table, name: &str) -> Option<&'static str> {
    let fits = |pattern: &&str| pattern.strip_suffix('*').map_or(*pattern == name, |start| name.starts_with(start));
    table.iter().find(|(names, _)| names.iter().any(fits)).map(|(_, text)| *text)
}

/// Notes the settings that change nothing, and refuses those that cannot be honoured.
pub(super) fn sift(work: &mut Translation) -> Result<()> {
    // Spelling out this default asks for nothing.
    work.take_if("transaction.two.phase.commit.enable", |setting| setting.keyword() == "false");
    for setting in work.take_all(|name| look_up(IDLE, name).or(look_up(REFUSED, name)).is_some()) {
        let name = main_name(&setting.name);
        if let Some(problem) = look_up(REFUSED, name) {
            return Err(setting.error(problem));
        }
        work.note_idle(&setting, look_up(IDLE, name).unwrap_or_default());
    }
    Ok(())
}

/// Hands all that is left to librdkafka, which must know it.
pub(super) fn pass_on(work: &mut Translation) -> Result<()> {
    work.take_all(|_| true).iter().try_for_each(|setting| pass(work, setting))
}

/// Hands `setting` to librdkafka under its main name.
fn pass(work: &mut Translation, setting: &Setting) -> Result<()> {
    let name = main_name(&setting.name);
    let problem = match ClientConfig::new().set(name, &setting.value).create_native_config() {
        Ok(_) => {
            work.set(name, &setting.value);
            return Ok(());
        }
        Err(KafkaError::ClientConfig(RDKafkaConfRes::RD_KAFKA_CONF_UNKNOWN, ..)) => {
            "is a setting of neither the Java producer nor librdkafka; correct or remove it".to_owned()
        }
        // librdkafka quotes the value, or a part of it, unless it is a number or is not at fault.
        Err(KafkaError::ClientConfig(_, reason, ..))
            if reason.contains("is outside allowed range") || reason.contains("not supported in this build") =>
        {
            format!("is refused by librdkafka: {}", reason.trim())
        }
        Err(_) => match name {
            "compression.type" => "must be none, gzip, snappy, lz4 or zstd".to_owned(),
            _ => "has a value that librdkafka does not take; its CONFIGURATION.md lists those that it does".to_owned(),
        },
    };
    Err(setting.error(problem))
}
