//! What the options of RocketMQ mean together.

use std::sync::Arc;
use std::time::Instant;

use rowtide_change::{Addressing, KeyFormat, Template, TopicTemplate};
use rowtide_monitor::Diagnostic;
use rowtide_options::{ConfigError, Note, Opt, Settings, Text};
use rowtide_rocketmq::{ClientOptions, Credentials, MAX_TOPIC_BYTES, is_name_character, parse_name_servers};
use rowtide_schema::TableName;

use super::RocketMqOptions;
use super::diagnostic::RoundTrip;
use super::readback::RocketMqReadback;
use super::sink::RocketMqSink;
use super::spec::*;
use crate::options::broker::{TlsDetails, ack_timeout, partition_by, template, tls};
use crate::options::{DEAD_LETTER_TOPIC, IGNORE_PRODUCER_ERROR};
use crate::spec::Configured;
use crate::{
    NoteStore, OpenReadback, Patience, Readback, ReadbackError, Sink, SinkConfig, SinkContext, SinkError, StreamMode,
    SurveyTopics,
};

const TLS: TlsDetails =
    TlsDetails { verify: ROCKETMQ_TLS_VERIFY, ca: ROCKETMQ_TLS_CA, cert: ROCKETMQ_TLS_CERT, key: ROCKETMQ_TLS_KEY };
const LONGEST_GROUP: usize = 120;

impl SinkConfig for RocketMqOptions {
    fn addressing(&self) -> Option<&Addressing> {
        Some(&self.addressing)
    }

    fn open(&self, context: SinkContext) -> Result<Arc<dyn Sink>, SinkError> {
        Ok(Arc::new(RocketMqSink::new(self, context)))
    }

    fn resource(&self) -> String {
        self.client.name_servers.join(";")
    }

    fn check(&self, deadline: Instant) -> Result<String, String> {
        RoundTrip { options: self.client.clone(), brokers: Arc::default() }.check(deadline)
    }

    fn topics(&self) -> Option<&dyn SurveyTopics> {
        Some(self)
    }

    fn readback(&self) -> Option<&dyn OpenReadback> {
        Some(self)
    }
}

impl OpenReadback for RocketMqOptions {
    fn open_readback(&self, notes: &dyn NoteStore, patience: Patience) -> Result<Box<dyn Readback>, ReadbackError> {
        Ok(Box::new(RocketMqReadback::new(self, notes, patience)?))
    }
}

pub(super) fn read(settings: &Settings, _: StreamMode, notes: &mut Vec<Note>) -> Configured {
    let rows = topic(settings, &ROCKETMQ_TOPIC.optional())?;
    let addressing = Addressing {
        dead_letter_topic: settings
            .is_set(&DEAD_LETTER_TOPIC)
            .then(|| topic(settings, &DEAD_LETTER_TOPIC))
            .transpose()?,
        key_format: KeyFormat::Plain,
        partition_by: partition_by(settings, notes)?,
        ..Addressing::to(rows)
    };
    let group = settings.get(&ROCKETMQ_PRODUCER_GROUP).trim();
    if !(1..=LONGEST_GROUP).contains(&group.len()) || !group.chars().all(is_name_character) {
        let problem = format!("must be up to {LONGEST_GROUP} of a-z, A-Z, 0-9, `_`, `-`, `%` and `|`");
        return Err(settings.invalid(&ROCKETMQ_PRODUCER_GROUP, problem));
    }
    let retired = settings.get(&ROCKETMQ_RETIRED_BROKERS).unwrap_or_default().split(',');
    Ok(Arc::new(RocketMqOptions {
        client: client_options(settings)?,
        addressing,
        tags: Template::new(&template(settings, &ROCKETMQ_TAGS.optional())?),
        group: group.to_owned(),
        retired_brokers: retired.map(|name| name.trim().to_owned()).collect(),
        skips_failures: settings.get(&IGNORE_PRODUCER_ERROR),
        ack_timeout: ack_timeout(settings),
    }))
}

/// How RocketMQ is reached, by the producer and by `rowtide cluster`.
pub fn client_options(settings: &Settings) -> Result<ClientOptions, ConfigError> {
    let missing = || settings.invalid(&ROCKETMQ_NAMESRV_ADDR, "is needed, or else the variable NAMESRV_ADDR");
    let servers = parse_name_servers(settings.get(&ROCKETMQ_NAMESRV_ADDR).ok_or_else(missing)?);
    let servers =
        servers.ok_or_else(|| settings.invalid(&ROCKETMQ_NAMESRV_ADDR, "must look like `host:port;host:port`"))?;
    Ok(ClientOptions {
        credentials: credentials(settings)?,
        namespace: settings.get(&ROCKETMQ_NAMESPACE_V2).map(|name| name.trim().to_owned()).filter(|it| !it.is_empty()),
        tls: tls(settings, &TLS, settings.get(&ROCKETMQ_TLS), "`rocketmq_tls`")?,
        ..ClientOptions::new(servers)
    })
}

fn credentials(settings: &Settings) -> Result<Option<Credentials>, ConfigError> {
    let secret = settings.secret(&ROCKETMQ_SECRET_KEY, &ROCKETMQ_SECRET_KEY_FILE, "key")?;
    match (settings.get(&ROCKETMQ_ACCESS_KEY), secret.as_deref()) {
        (None, None) => Ok(None),
        (None, _) => Err(settings.invalid(&ROCKETMQ_SECRET_KEY, "needs `rocketmq_access_key` too")),
        (Some(_), None) => Err(settings.invalid(&ROCKETMQ_ACCESS_KEY, "needs `rocketmq_secret_key` too")),
        (Some(access), Some(secret)) => Ok(Some(Credentials::new(access.trim(), secret))),
    }
}

fn topic(settings: &Settings, name: &Opt<Option<Text>>) -> Result<TopicTemplate, ConfigError> {
    let topic = TopicTemplate::new(&template(settings, name)?);
    if !(1..=MAX_TOPIC_BYTES).contains(&topic.render(&TableName::new("d", "t"), "ddl").chars().count()) {
        return Err(settings.invalid(name, format!("must have 1 to {MAX_TOPIC_BYTES} characters")));
    }
    Ok(topic)
}

#[cfg(test)]
mod tests {
    use rowtide_tls::SslMode;

    use super::*;
    use crate::spec::tests::{Reading, flags};

    fn rocketmq(line: &str) -> Reading {
        flags(&format!("--producer=rocketmq --rocketmq_namesrv_addr=a:1 {line}"))
    }

    fn options(line: &str) -> Arc<RocketMqOptions> {
        rocketmq(line).config()
    }

    #[test]
    fn a_namespace_is_sent_only_if_it_is_given() {
        let namespaces = ["", "--rocketmq_namespace_v2=rmq-one"].map(|line| options(line).client.namespace.clone());
        assert_eq!(namespaces, [None, Some("rmq-one".to_owned())]);
    }

    #[test]
    fn what_cannot_work_is_refused_at_the_start() {
        rocketmq("--rocketmq_topic=%{tabel}").fails(&["rocketmq_topic", "placeholders"]);
        rocketmq("--rocketmq_tags=%{tabel}").fails(&["rocketmq_tags", "placeholders"]);
        rocketmq(&format!("--dead_letter_topic={}", "x".repeat(128))).fails(&["dead_letter_topic", "127"]);
        rocketmq("--rocketmq_producer_group=a.b").fails(&["rocketmq_producer_group"]);
        rocketmq("--rocketmq_access_key=a").fails(&["needs `rocketmq_secret_key`"]);
        rocketmq("--rocketmq_secret_key=a").fails(&["needs `rocketmq_access_key`"]);
    }

    #[test]
    fn tls_checks_all_unless_told_otherwise_and_is_never_left_off_by_a_slip() {
        let modes =
            ["", "--rocketmq_tls", "--rocketmq_tls --rocketmq_tls_verify=ca"].map(|line| options(line).client.tls.mode);
        assert_eq!(modes, [SslMode::Disabled, SslMode::VerifyIdentity, SslMode::VerifyCa]);
        rocketmq("--rocketmq_tls_ca=ca.pem").fails(&["needs `rocketmq_tls`"]);
        rocketmq("--rocketmq_tls --rocketmq_tls_ca=ca.pem --rocketmq_tls_verify=none").fails(&["is not used"]);
    }
}
