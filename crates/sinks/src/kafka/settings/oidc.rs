//! OAUTHBEARER, with tokens from an OpenID Connect provider.

use super::jaas::LoginModule;
use super::report::{Result, SettingError};
use super::sasl::{expect_module, set_from_module};
use super::translation::Translation;

const ENDPOINT: &str = "sasl.oauthbearer.token.endpoint.url";
const METHOD: &str = "sasl.oauthbearer.method";
const RETRIEVER: &str = "sasl.oauthbearer.jwt.retriever.class";

/// Kafka's own classes whose work librdkafka does unasked.
const STANDARD_CLASSES: [(&str, &[&str]); 3] = [
    ("sasl.login.callback.handler.class", &["OAuthBearerLoginCallbackHandler"]),
    (RETRIEVER, &["DefaultJwtRetriever", "ClientCredentialsJwtRetriever"]),
    ("sasl.oauthbearer.jwt.validator.class", &["DefaultJwtValidator", "ClientJwtValidator"]),
];

pub(super) fn translate(work: &mut Translation, module: Option<LoginModule>) -> Result<()> {
    let is_kafkas =
        |class: &str, short: &str| class.starts_with("org.apache.kafka.") && class.rsplit('.').next() == Some(short);
    if work.take_if(RETRIEVER, |class| is_kafkas(&class.value, "JwtBearerJwtRetriever")).is_some() {
        work.set("sasl.oauthbearer.grant.type", "urn:ietf:params:oauth:grant-type:jwt-bearer");
    }
    for (name, known) in STANDARD_CLASSES {
        if let Some(class) = work.take(name).filter(|class| !known.iter().any(|short| is_kafkas(&class.value, short))) {
            return Err(class.error("names Java code, which rowtide cannot run; remove it"));
        }
    }
    if let Some(encoding) = work.take("sasl.oauthbearer.header.urlencode").filter(|it| it.keyword() != "false") {
        return Err(encoding.error("is not in librdkafka; remove it, and give the client's id and secret URL-encoded"));
    }
    if let Some(module) = module {
        expect_module(&module, &["OAuthBearerLoginModule"])?;
        for (option, name) in [
            ("clientId", "sasl.oauthbearer.client.id"),
            ("clientSecret", "sasl.oauthbearer.client.secret"),
            ("scope", "sasl.oauthbearer.scope"),
        ] {
            set_from_module(work, &module, option, name)?;
        }
        let extension =
            |(name, value): (&String, &String)| Some(format!("{}={value}", name.strip_prefix("extension_")?));
        let extensions: Vec<_> = module.options.iter().filter_map(extension).collect();
        if !extensions.is_empty() {
            work.set("sasl.oauthbearer.extensions", extensions.join(","));
        }
    }
    // Whoever names the method speaks librdkafka's language.
    if !work.has(METHOD) {
        if !work.peek(ENDPOINT).is_some_and(|url| url.keyword().starts_with("http")) {
            return Err(SettingError::new(
                ENDPOINT,
                "must be the https address at which the provider hands out tokens",
            ));
        }
        work.set(METHOD, "oidc");
    }
    if !work.has("https.ca.pem") {
        // The OpenSSL that is built in does not know where this system keeps its roots.
        work.set_default("https.ca.location", "probe");
    }
    Ok(())
}
