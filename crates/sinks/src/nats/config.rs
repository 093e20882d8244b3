//! What the options of NATS mean together.

use rowtide_change::TopicTemplate;
use rowtide_options::{ConfigError, Note, Opt, Settings, Text};
use rowtide_schema::TableName;
use rowtide_tls::SslMode;

use super::spec::*;
use super::{NKey, NatsOptions, NatsPublisher};
use crate::StreamMode;
use crate::broker::pipelined::address::Address;
use crate::broker::pipelined::config::configure;
use crate::options::broker::{TlsDetails, template, tls};
use crate::spec::Configured;

const TLS: TlsDetails = TlsDetails { verify: NATS_TLS_VERIFY, ca: NATS_TLS_CA, cert: NATS_TLS_CERT, key: NATS_TLS_KEY };
const DEFAULT_PORT: u16 = 4222;

pub(super) fn read(settings: &Settings, mode: StreamMode, _: &mut Vec<Note>) -> Configured {
    const SHAPE: &str = "must look like `nats://user:password@host:port,tls://token@host:port`, with any `,`, `/`, `?`, \
                         `#` or `%` of a login percent-encoded";
    let addresses = Address::parse_all(settings.get(&NATS_URL), &["nats", "tls", "opentls"]);
    let addresses = addresses.ok_or_else(|| settings.invalid(&NATS_URL, SHAPE))?;
    let has = |scheme| addresses.iter().any(|address| address.scheme == scheme);
    let is_handshake_first = settings.get(&NATS_TLS_HANDSHAKE_FIRST);
    let mut tls = tls(settings, &TLS, has("tls") || has("opentls") || is_handshake_first, "`tls://` in `nats_url`")?;
    // Java's client trusts any certificate under `opentls://`. Whatever asks for a check wins over that.
    if has("opentls") && !has("tls") && tls.ca.is_none() && !settings.is_set(&NATS_TLS_VERIFY) {
        tls.mode = SslMode::Required;
    }
    let subjects = subject(settings, &NATS_SUBJECT.optional())?;
    let options = NatsOptions {
        servers: addresses.into_iter().map(|address| (address.endpoint(DEFAULT_PORT), address.login)).collect(),
        tls,
        is_handshake_first,
        nkey: nkey(settings)?,
        jetstream: settings.get(&NATS_JETSTREAM).then(|| with_wildcards(&subjects)),
        waits_for_subscribers: settings.get(&NATS_UNROUTABLE),
    };
    configure::<NatsPublisher>(settings, mode, options, subjects, subject)
}

fn nkey(settings: &Settings) -> Result<Option<NKey>, ConfigError> {
    match (settings.secret(&NATS_NKEY, &NATS_NKEY_FILE, "seed")?, settings.get(&NATS_CREDENTIALS)) {
        (Some(_), Some(_)) => Err(settings.invalid(&NATS_CREDENTIALS, "and `nats_nkey` exclude each other")),
        (Some(seed), None) => Ok(Some(NKey::Seed(seed))),
        (None, path) => Ok(path.map(NKey::Credentials)),
    }
}

fn subject(settings: &Settings, name: &Opt<Option<Text>>) -> Result<TopicTemplate, ConfigError> {
    let text = &template(settings, name)?;
    let subject = TopicTemplate::of_subject(text);
    if text.split('.').any(str::is_empty) || !NatsOptions::is_subject(&subject.render(&TableName::new("d", "t"), "ddl"))
    {
        return Err(settings.invalid(name, "must be words with dots between them, without spaces or wildcards"));
    }
    Ok(subject)
}

/// `*` for each word that depends on the message.
fn with_wildcards(subjects: &TopicTemplate) -> String {
    let [one, other] = ["a", "b"].map(|word| subjects.render(&TableName::new(word, word), word));
    Vec::from_iter(one.split('.').zip(other.split('.')).map(|(a, b)| if a == b { a } else { "*" })).join(".")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Login;
    use crate::broker::pipelined::config::PipelinedConfig;
    use crate::spec::tests::flags;

    fn nats(line: &str) -> NatsOptions {
        flags(&format!("--producer=nats {line}")).config::<PipelinedConfig<NatsPublisher>>().broker.clone()
    }

    fn shown(Login { user, password }: &Login) -> String {
        [user, password].map(|part| part.as_deref().unwrap_or("-")).join(":")
    }

    #[test]
    fn urls_are_read_as_people_write_them() {
        let options =
            nats("--nats_url=a,tls://token@b:1,nats://u:p@c, --nats_jetstream --nats_subject=x.y%{table}.%{type}");
        let servers = Vec::from_iter(options.servers.iter().map(|(at, login)| format!("{}@{at}", shown(login))));
        assert_eq!(servers, ["-:-@a:4222", "token:-@b:1", "u:p@c:4222"]);
        assert_eq!((options.tls.mode, options.jetstream.as_deref()), (SslMode::VerifyIdentity, Some("x.*.*")));

        let lines = ["", ",tls://b", " --nats_tls_verify=ca", " --nats_tls_ca=ca.pem"];
        assert_eq!(
            lines.map(|line| nats(&format!("--nats_url=opentls://a{line}")).tls.mode),
            [SslMode::Required, SslMode::VerifyIdentity, SslMode::VerifyCa, SslMode::VerifyIdentity]
        );
    }

    #[test]
    fn what_cannot_work_is_refused_at_the_start() {
        for (line, words) in [
            ("--nats_tls_ca=ca.pem", "needs `tls://`"),
            ("--nats_nkey=SUA --nats_credentials=user.creds", "exclude each other"),
            ("--nats_url=ws://a", "nats://"),
            ("--nats_subject=cdc.>", "wildcards"),
            ("--nats_subject=cdc..%{table}", "nats_subject"),
            ("--dead_letter_topic=a.*", "dead_letter_topic"),
            ("--producer_max_in_flight=0", "from 1"),
        ] {
            flags(&format!("--producer=nats {line}")).fails(&[words]);
        }
    }
}
