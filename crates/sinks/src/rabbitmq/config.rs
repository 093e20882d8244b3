//! What the options of RabbitMQ mean together.

use std::time::Duration;

use rowtide_change::{Template, TopicTemplate};
use rowtide_options::{ConfigError, Note, Opt, Settings, Spec, Text};
use rowtide_schema::TableName;

use super::spec::*;
use super::{Declaration, RabbitMqOptions, RabbitPublisher};
use crate::broker::pipelined::address::{Address, host};
use crate::broker::pipelined::config::{configure, verbatim};
use crate::options::broker::{TlsDetails, tls};
use crate::options::with_source;
use crate::spec::Configured;
use crate::{Endpoint, Login, StreamMode};

const TLS: TlsDetails =
    TlsDetails { verify: RABBITMQ_TLS_VERIFY, ca: RABBITMQ_TLS_CA, cert: RABBITMQ_TLS_CERT, key: RABBITMQ_TLS_KEY };
const MAX_NAME_BYTES: usize = 255;

pub(super) fn read(settings: &Settings, mode: StreamMode, notes: &mut Vec<Note>) -> Configured {
    let uri = settings.get(&RABBITMQ_URI).map(|text| uri(settings, text)).transpose()?;
    // An option that is given comes before the URI, and the URI before the option's default.
    let uri_for = |name: &Spec| uri.as_ref().filter(|_| !settings.is_set(name));
    let is_encrypted = settings.get(&RABBITMQ_USE_SSL) || uri.as_ref().is_some_and(|uri| uri.scheme == "amqps");
    let port = settings.get(&RABBITMQ_PORT);
    let endpoint = Endpoint {
        host: uri_for(&RABBITMQ_HOST).map_or_else(|| host(settings, &RABBITMQ_HOST), |uri| Ok(uri.host.clone()))?,
        port: port.or(uri.as_ref().and_then(|uri| uri.port)).unwrap_or(if is_encrypted { 5671 } else { 5672 }),
    };
    let user =
        uri_for(&RABBITMQ_USER).and_then(|uri| uri.login.user.as_deref()).unwrap_or(settings.get(&RABBITMQ_USER));
    let password = settings
        .secret(&RABBITMQ_PASS, &RABBITMQ_PASS_FILE, "password")?
        .or_else(|| uri.as_ref()?.login.password.clone());
    let virtual_host = uri_for(&RABBITMQ_VIRTUAL_HOST).map(|uri| uri.path.clone()).filter(|path| !path.is_empty());
    if virtual_host.as_ref().is_some_and(|name| name != "/") {
        let problem = "names a virtual host, which rowtide uses. Maxwell ignores it and publishes to `/`: set \
                       `rabbitmq_virtual_host` to the one that has the consumers";
        notes.push(settings.warning(&RABBITMQ_URI, problem));
    }

    let declaration = Declaration {
        kind: short_text(settings, &RABBITMQ_EXCHANGE_TYPE)?,
        is_durable: settings.get(&RABBITMQ_EXCHANGE_DURABLE),
        may_be_transient: !settings.is_set(&RABBITMQ_EXCHANGE_DURABLE),
        is_auto_deleted: settings.get(&RABBITMQ_EXCHANGE_AUTODELETE),
    };
    let options = RabbitMqOptions {
        endpoint,
        login: Login { user: Some(user.to_owned()), password: password.or_else(|| Some("guest".to_owned())) },
        virtual_host: virtual_host.map_or_else(|| short_text(settings, &RABBITMQ_VIRTUAL_HOST), Ok)?,
        tls: tls(settings, &TLS, is_encrypted, "`rabbitmq_use_ssl`, or `amqps://` in `rabbitmq_uri`")?,
        handshake_timeout: Duration::from_millis(settings.get(&RABBITMQ_HANDSHAKE_TIMEOUT)),
        exchange: short_text(settings, &RABBITMQ_EXCHANGE)?,
        declaration: settings.get(&RABBITMQ_DECLARE_EXCHANGE).then_some(declaration),
        is_persistent: settings.get(&RABBITMQ_MESSAGE_PERSISTENT),
        waits_for_bindings: settings.get(&RABBITMQ_UNROUTABLE),
    };
    let keys = with_source(settings, &RABBITMQ_ROUTING_KEY_TEMPLATE.optional())?;
    let keys = TopicTemplate::verbatim(Template::of_routing_key(&keys));
    check_length(settings, &RABBITMQ_ROUTING_KEY_TEMPLATE, &keys.render(&TableName::new("d", "t"), ""))?;
    configure::<RabbitPublisher>(settings, mode, options, keys, verbatim)
}

fn uri(settings: &Settings, text: &str) -> Result<Address, ConfigError> {
    const SHAPE: &str = "must look like `amqp://user:password@host:port/vhost` or `amqps://...`, with any `/`, `?`, `#` or \
                         `%` of a login percent-encoded";
    let uri = Address::parse(text, &["amqp", "amqps"]).ok_or_else(|| settings.invalid(&RABBITMQ_URI, SHAPE))?;
    if uri.query.iter().any(|(name, value)| name == "auth_mechanism" && !value.eq_ignore_ascii_case("plain")) {
        return Err(
            settings.invalid(&RABBITMQ_URI, "asks for an `auth_mechanism` other than `plain`, the only one there is")
        );
    }
    check_length(settings, &RABBITMQ_URI, &uri.path)?;
    Ok(uri)
}

fn short_text(settings: &Settings, name: &Opt<Text>) -> Result<String, ConfigError> {
    let text = settings.get(name);
    check_length(settings, name, text).map(|()| text.to_owned())
}

fn check_length(settings: &Settings, name: &Spec, text: &str) -> Result<(), ConfigError> {
    if text.len() > MAX_NAME_BYTES {
        return Err(settings.invalid(name, format!("gives a name of more than {MAX_NAME_BYTES} bytes")));
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::broker::pipelined::config::PipelinedConfig;
    use crate::spec::tests::flags;

    fn rabbitmq(line: &str) -> RabbitMqOptions {
        flags(&format!("--producer=rabbitmq {line}")).config::<PipelinedConfig<RabbitPublisher>>().broker.clone()
    }

    fn shown(Login { user, password }: &Login) -> String {
        [user, password].map(|part| part.as_deref().unwrap_or("-")).join(":")
    }

    #[test]
    fn a_rabbitmq_option_that_is_given_overrides_the_uri_and_a_default_does_not() {
        for (line, expected) in [
            ("", "guest:guest localhost:5672 / Disabled"),
            ("--rabbitmq_use_ssl", "guest:guest localhost:5671 / VerifyIdentity"),
            ("--rabbitmq_uri=amqp://h/", "guest:guest h:5672 / Disabled"),
            ("--rabbitmq_uri=amqps://a:p%2F%40@[::1]/v%2F1?heartbeat=5", "a:p/@ [::1]:5671 v/1 VerifyIdentity"),
            ("--rabbitmq_uri=amqp://a:p@h:1/v --rabbitmq_host=i --rabbitmq_pass=q", "a:q i:1 v Disabled"),
            (
                "--rabbitmq_uri=amqp://a:p@h:1/v --rabbitmq_port=2 --rabbitmq_user=b --rabbitmq_virtual_host=/",
                "b:p h:2 / Disabled",
            ),
        ] {
            let RabbitMqOptions { login, endpoint, virtual_host, tls, .. } = rabbitmq(line);
            assert_eq!(format!("{} {endpoint} {virtual_host} {:?}", shown(&login), tls.mode), expected);
        }
    }

    #[test]
    fn a_virtual_host_that_maxwell_would_ignore_gets_a_warning() {
        let warns = |line| flags(&format!("--producer=rabbitmq --rabbitmq_uri=amqp://h/{line}")).warns("Maxwell");
        assert_eq!(["shop", "shop --rabbitmq_virtual_host=shop", "%2f", ""].map(warns), [true, false, false, false]);
    }

    #[test]
    fn a_message_waits_for_a_binding_on_any_exchange_unless_it_is_to_be_dropped() {
        let lines = [
            "",
            "--rabbitmq_exchange_type=topic --rabbitmq_unroutable=wait",
            "--rabbitmq_exchange_type=topic",
            "--rabbitmq_declare_exchange=false",
            "--rabbitmq_unroutable=drop",
        ];
        assert_eq!(lines.map(|line| rabbitmq(line).waits_for_bindings), [true, true, true, true, false]);
    }

    #[test]
    fn what_cannot_work_is_refused_at_the_start() {
        for (line, words) in [
            ("--rabbitmq_tls_ca=ca.pem", "needs `rabbitmq_use_ssl`"),
            ("--rabbitmq_uri=http://a", "amqp://"),
            ("--rabbitmq_uri=amqps://a?auth_mechanism=external", "auth_mechanism"),
            (&format!("--rabbitmq_exchange={}", "x".repeat(256)), "255 bytes"),
        ] {
            flags(&format!("--producer=rabbitmq {line}")).fails(&[words]);
        }
    }
}
