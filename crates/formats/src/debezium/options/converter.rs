//! How keys and values are serialized, and where Avro's schemas are registered.
//!
//! A converter's setting `NAME` is `key.converter.NAME` or `value.converter.NAME`, or else `NAME` alone for both.

use std::path::PathBuf;
use std::time::Duration;

use rowtide_options::{ConfigError, Opt};
use rowtide_registry::{Address, Login, Registry, Secret};
use rowtide_tls::{SslMode, TlsOptions};

use super::declared::{REGISTRY_CA, REGISTRY_CERT, REGISTRY_KEY, TOKEN_FILE, USER_INFO_FILE};
use super::members::{Members, items, simple_name};
use super::treatment::{Treatment, only};
use crate::debezium::wire::Wire;

/// How long one of the registry's addresses has for a call.
const TIMEOUT: Duration = Duration::from_secs(15);
const URL: &str = "schema.registry.url";
const APICURIO_URL: &str = "apicurio.registry.url";
const USER_INFO: [&str; 2] = ["basic.auth.user.info", "schema.registry.basic.auth.user.info"];
const TOKEN: &str = "bearer.auth.token";

/// A half of a message.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(in crate::debezium) enum Part {
    Key,
    Value,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(in crate::debezium) enum Converter {
    Json {
        has_schemas: bool,
        has_numeric_decimals: bool,
        /// Whether a field keeps its default in the schema of a message in which it is null. Connect's converter reads such
        /// a null as the default, unless it is told otherwise.
        keeps_defaults: bool,
    },
    Avro {
        registers: bool,
        subjects: SubjectStrategy,
    },
    /// Text or bytes as they are. Only an outbox has keys and values that are no structs; others are JSON.
    String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(in crate::debezium) enum SubjectStrategy {
    Topic,
    Record,
    TopicAndRecord,
}

impl Part {
    pub(in crate::debezium) fn name(self) -> &'static str {
        match self {
            Self::Key => "key",
            Self::Value => "value",
        }
    }
}

impl Converter {
    pub(in crate::debezium) const PLAIN: Self =
        Self::Json { has_schemas: false, has_numeric_decimals: false, keeps_defaults: true };

    pub(in crate::debezium) fn wire(self) -> Wire {
        match self {
            Self::Json { has_numeric_decimals: true, .. } => Wire::NumericJson,
            Self::Json { .. } => Wire::Json,
            Self::Avro { .. } => Wire::Avro,
            Self::String => Wire::Text,
        }
    }

    pub(in crate::debezium) fn is_avro(self) -> bool {
        matches!(self, Self::Avro { .. })
    }
}

/// The converter's own name for the setting `name`, if that is for the key's or the value's.
pub(super) fn setting_in(name: &str) -> Option<&str> {
    name.strip_prefix("key.converter.").or_else(|| name.strip_prefix("value.converter."))
}

/// `None` if `name` is no setting of a converter.
pub(super) fn treatment(name: &str, value: &str) -> Option<Treatment> {
    Some(match name {
        "key.converter" | "value.converter" | "schemas.enable" | "decimal.format" | "auto.register.schemas" => {
            Treatment::Honoured
        }
        "subject.name.strategy" | "key.subject.name.strategy" | "value.subject.name.strategy" => Treatment::Honoured,
        URL | APICURIO_URL | TOKEN | "apicurio.registry.auto-register" => Treatment::Honoured,
        _ if USER_INFO.contains(&name) => Treatment::Honoured,
        "replace.null.with.default" if value.trim().eq_ignore_ascii_case("false") => Treatment::Honoured,
        "replace.null.with.default" | "ignore.default.for.nullables" => {
            Treatment::Meaningless("a NULL is always written as null")
        }
        "basic.auth.credentials.source" if value.trim().eq_ignore_ascii_case("URL") => Treatment::Honoured,
        "basic.auth.credentials.source" => only("USER_INFO", value),
        "bearer.auth.credentials.source" => only("STATIC_TOKEN", value),
        "use.latest.version" | "normalize.schemas" | "enhanced.avro.schema.support" | "scrub.invalid.names" => {
            only("false", value)
        }
        "connect.meta.data" => only("true", value),
        "schemas.cache.size" | "schemas.cache.config" | "apicurio.registry.find-latest" => {
            Treatment::Meaningless("each schema is looked up once, as it is")
        }
        _ if name.starts_with("delegate.converter.") => {
            Treatment::Meaningless("beside raw bytes, other messages are plain JSON")
        }
        _ => {
            let (_, needed) = CONFLUENT_BYTES.iter().find(|(known, _)| *known == name)?;
            if needed.eq_ignore_ascii_case(value.trim()) {
                Treatment::Honoured
            } else {
                Treatment::Refused(OTHER_BYTES)
            }
        }
    })
}

/// What makes Apicurio's converter write Confluent's bytes.
const CONFLUENT_BYTES: [(&str, &str); 3] = [
    ("apicurio.registry.as-confluent", "true"),
    ("apicurio.registry.use-id", "contentId"),
    ("apicurio.registry.headers.enabled", "false"),
];
const OTHER_BYTES: &str = "asks for Apicurio's own bytes, and rowtide writes Confluent's. Set `as-confluent=true`, \
     `use-id=contentId` and `headers.enabled=false`, here and in the consumers";

/// The full name under which `part` has the converter's setting `name`, given or not.
fn name_for(members: &Members<'_>, part: Part, name: &str) -> String {
    let own = format!("{}.converter.{name}", part.name());
    if members.get(&own).is_some() { own } else { name.to_owned() }
}

/// The option that chooses the converter of `part`.
pub(super) fn option_of(members: &Members<'_>, part: Part) -> String {
    let own = format!("{}.converter", part.name());
    if members.get(&own).is_some() { own } else { "converter".to_owned() }
}

pub(super) fn read(members: &Members<'_>, part: Part) -> Result<Converter, ConfigError> {
    let name = |setting: &str| name_for(members, part, setting);
    let option = option_of(members, part);
    let class = simple_name(members.get(&option).unwrap_or("json")).to_lowercase();
    match class.trim_end_matches("converter") {
        "json" => Ok(Converter::Json {
            has_schemas: members.boolean(&name("schemas.enable"))?.unwrap_or(true),
            has_numeric_decimals: members
                .choice(&name("decimal.format"), &[("BASE64", false), ("NUMERIC", true)])?
                .unwrap_or(false),
            keeps_defaults: members.boolean(&name("replace.null.with.default"))? == Some(false),
        }),
        "string" | "bytearray" | "binarydata" => Ok(Converter::String),
        "avro" => {
            let is_apicurio = members.get(&name(APICURIO_URL)).is_some();
            if is_apicurio && CONFLUENT_BYTES.iter().any(|(setting, _)| members.get(&name(setting)).is_none()) {
                return Err(members.invalid(&name(APICURIO_URL), OTHER_BYTES));
            }
            let registers = name(if is_apicurio { "apicurio.registry.auto-register" } else { "auto.register.schemas" });
            let own_strategy = name(&format!("{}.subject.name.strategy", part.name()));
            let strategy =
                if members.get(&own_strategy).is_some() { own_strategy } else { name("subject.name.strategy") };
            let subjects = match members.get(&strategy).map(simple_name) {
                None | Some("TopicNameStrategy") => SubjectStrategy::Topic,
                Some("RecordNameStrategy") => SubjectStrategy::Record,
                Some("TopicRecordNameStrategy") => SubjectStrategy::TopicAndRecord,
                Some(_) => {
                    let problem = "must be TopicNameStrategy, RecordNameStrategy or TopicRecordNameStrategy";
                    return Err(members.invalid(&strategy, problem));
                }
            };
            Ok(Converter::Avro { registers: members.boolean(&registers)?.unwrap_or(!is_apicurio), subjects })
        }
        _ => {
            Err(members
                .invalid(&option, "must be `json`, `avro`, or a JsonConverter, AvroConverter or StringConverter"))
        }
    }
}

/// The one registry of the `parts` that are Avro, if any is.
pub(super) fn registry(members: &Members<'_>, parts: &[Part]) -> Result<Option<Registry>, ConfigError> {
    let Some((&first, others)) = parts.split_first() else {
        // Whoever names a registry expects Avro.
        let is_url = |name: &&str| name.ends_with(URL) || name.ends_with(APICURIO_URL);
        let problem = "has no use without Avro; add `debezium.converter=avro`, or remove it";
        return members.under("").find(is_url).map_or(Ok(None), |name| Err(members.invalid(name, problem)));
    };
    let registry = registry_of(members, first)?;
    for &part in others {
        if registry_of(members, part)? != registry {
            let problem = "names another registry or login than the key's converter has, and rowtide uses one for both";
            return Err(members.invalid(&option_of(members, part), problem));
        }
    }
    Ok(Some(registry))
}

fn registry_of(members: &Members<'_>, part: Part) -> Result<Registry, ConfigError> {
    let settings = members.settings;
    let given = |setting: &str| {
        let name = name_for(members, part, setting);
        Some((members.get(&name)?, name))
    };
    let missing = || members.invalid(&option_of(members, part), format!("is Avro, which needs `debezium.{URL}`"));
    let (urls, option) = given(URL).or_else(|| given(APICURIO_URL)).ok_or_else(missing)?;
    // Apicurio serves Confluent's API beside its own.
    let urls = urls.replace("/apis/registry/v2", "/apis/ccompat/v6").replace("/apis/registry/v3", "/apis/ccompat/v7");
    let addresses = items(Some(&urls)).map(Address::parse).collect::<Option<Vec<_>>>().filter(|it| !it.is_empty());
    let addresses = addresses.ok_or_else(|| members.invalid(&option, "must be http or https URLs without a query"))?;

    let in_file = |option: &Opt<Option<PathBuf>>| settings.get(option).map(|path| Secret::InFile(path, option.name));
    let inline = |setting| given(setting).map(|(text, _)| Secret::Given(text.to_owned()));
    let basic = in_file(&USER_INFO_FILE).or_else(|| USER_INFO.into_iter().find_map(inline));
    let login = match (basic, in_file(&TOKEN_FILE).or_else(|| inline(TOKEN))) {
        (Some(_), Some(_)) => return Err(members.invalid(&option, "is given both a user and a token; remove one")),
        (basic, token) => basic.map(Login::Basic).or(token.map(Login::Bearer)),
    };

    let files = [&REGISTRY_CA, &REGISTRY_CERT, &REGISTRY_KEY];
    // Whoever gives these expects encryption, and must not be left without it.
    if let Some(file) =
        files.iter().find(|file| settings.is_set(file)).filter(|_| !addresses.iter().all(Address::has_tls))
    {
        return Err(settings.invalid(file, format!("needs `https://` in `debezium.{option}`")));
    }
    let [ca, cert, key] = files.map(|file| settings.get(file));
    Ok(Registry {
        addresses,
        login,
        tls: TlsOptions { mode: SslMode::VerifyIdentity, ca, cert, key },
        timeout: TIMEOUT,
    })
}
