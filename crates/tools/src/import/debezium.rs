//! A connector's settings, with those of its worker.

use std::path::{Path, PathBuf};

use rowtide_formats::debezium::{Treatment, treatment};

use super::draft::Draft;
use super::inputs::{Inputs, Pairs};

/// Settings that become an option with the same value. Of two for one option, the later counts.
const RENAMED: [(&str, &str); 15] = [
    ("name", "client_id"),
    ("database.hostname", "host"),
    ("database.port", "port"),
    ("database.user", "user"),
    ("database.password", "password"),
    ("database.server.id", "replica_server_id"),
    ("database.server.name", "topic_prefix"),
    ("topic.prefix", "topic_prefix"),
    ("database.whitelist", "debezium.database.include.list"),
    ("database.blacklist", "debezium.database.exclude.list"),
    ("table.whitelist", "debezium.table.include.list"),
    ("table.blacklist", "debezium.table.exclude.list"),
    ("column.whitelist", "debezium.column.include.list"),
    ("column.blacklist", "debezium.column.exclude.list"),
    ("heartbeat.topics.prefix", "debezium.topic.heartbeat.prefix"),
];

/// Java's stores, each with the option of Connector/J for which a start names the remedy.
const STORES: [(&str, &str); 2] = [
    ("database.ssl.truststore", "trustCertificateKeyStoreUrl"),
    ("database.ssl.keystore", "clientCertificateKeyStoreUrl"),
];

/// The starts of the history's settings since Debezium 2.0, and before.
const HISTORY: [&str; 2] = ["schema.history.internal", "database.history"];
const OFFSETS_FILE: &str = "offsets.json";

pub(super) fn translate(Inputs { own: mut connector, shared: worker, position, folder, .. }: Inputs) -> Draft {
    let mut draft = Draft::new("debezium");
    if worker.is_none() {
        draft.differs(
            "Without the worker's properties, its converters are taken to be JSON with schemas, and its producer to have \
             no settings. If that is not so, import again with that file too",
        );
    }
    let mut worker = worker.unwrap_or_default();
    for (name, option) in RENAMED {
        draft.set_if_any(option, connector.take(name));
    }
    tls(&mut connector, &mut draft);
    kafka(&mut connector, &mut worker, &mut draft);
    takeover(&mut connector, &mut worker, position, &folder, &mut draft);
    inherit_converters(&mut connector, worker);
    if connector.take("sanitize.field.names").is_some_and(|value| value.eq_ignore_ascii_case("true")) {
        draft.set("debezium.field.name.adjustment.mode", "avro");
    }
    for (name, value) in connector.0 {
        match treatment(&name, &value) {
            Treatment::Meaningless(why) => draft.leave_out(&name, why),
            // A start refuses the others by name, and says what to do.
            _ => draft.set(&format!("debezium.{name}"), value),
        }
    }
    references(&mut draft);
    draft.differs(
        "Messages are those of Debezium's newest release. For an older one's types and fields, set `debezium.release`",
    );
    draft.differs(
        "A NULL is never replaced by its column's default, and a TRUNCATE is never silent. See docs/debezium.md",
    );
    draft
}

fn tls(connector: &mut Pairs, draft: &mut Draft) {
    // The connector for MariaDB has words of its own.
    let mode = connector.take("database.ssl.mode").map(|mode| match &*mode.to_lowercase() {
        "disable" => "DISABLED".to_owned(),
        "trust" => "REQUIRED".to_owned(),
        "verify-ca" => "VERIFY_CA".to_owned(),
        "verify-full" => "VERIFY_IDENTITY".to_owned(),
        other => other.to_uppercase(),
    });
    draft.set_if_any("ssl", mode);
    let mut stores = Vec::new();
    for (name, option) in STORES {
        stores.extend(connector.take(name).map(|path| format!("{option}=file:{path}")));
        if connector.take(&format!("{name}.password")).is_some() {
            draft.leave_out(&format!("{name}.password"), "rowtide reads PEM files, and no Java store");
        }
    }
    draft.set_if_any("jdbc_options", Some(stores.join("&")).filter(|options| !options.is_empty()));
}

fn kafka(connector: &mut Pairs, worker: &mut Pairs, draft: &mut Draft) {
    const SERVERS: &str = "kafka.bootstrap.servers";
    draft.set("producer", "kafka");
    let of_history = HISTORY.iter().find_map(|start| connector.0.get(&format!("{start}.{SERVERS}")).cloned());
    draft.set_if_any(SERVERS, worker.take("bootstrap.servers").or(of_history));
    for (name, value) in worker.take_under("producer.").into_iter().chain(connector.take_under("producer.override.")) {
        draft.set(&format!("kafka.{name}"), value);
    }
    let is_exactly_once = connector.take("exactly.once.support").is_some_and(|it| it.eq_ignore_ascii_case("required"))
        || worker.take("exactly.once.source.support").is_some_and(|it| it.eq_ignore_ascii_case("enabled"));
    if is_exactly_once {
        draft.set("kafka_exactly_once", "true");
    }
    let mut of_topics = Vec::new();
    for (name, value) in connector.take_under("topic.creation.default.") {
        match &*name {
            "partitions" | "replication.factor" => draft.set(&format!("debezium.topic.creation.default.{name}"), value),
            _ => of_topics.push(format!("{name}={value}")),
        }
    }
    draft.set_if_any("kafka_topic_config", Some(of_topics.join(",")).filter(|list| !list.is_empty()));
}

/// The configuration always names a position, so that a start without one is refused and leaves no gap.
fn takeover(
    connector: &mut Pairs,
    worker: &mut Pairs,
    given: Option<(PathBuf, bool)>,
    folder: &Path,
    draft: &mut Draft,
) {
    const FILE: &str = "takeover_debezium_offsets_file";
    let topic = connector.take("offsets.storage.topic").or(worker.take("offset.storage.topic"));
    let has_gtids = given.as_ref().map(|(_, has_gtids)| *has_gtids);
    match (given, topic, worker.take("offset.storage.file.filename")) {
        (Some((path, _)), ..) => draft.set(FILE, path.display().to_string()),
        (None, Some(topic), _) => draft.set("takeover_debezium_offsets_topic", topic),
        (None, None, Some(path)) => draft.set(FILE, path),
        (None, None, None) => {
            let path = folder.join(OFFSETS_FILE).display().to_string();
            draft.differs(format!(
                "Once the connector has stopped, save what Connect serves at /connectors/NAME/offsets as {path}. The first \
                 start goes on from there"
            ));
            draft.set(FILE, path);
        }
    }
    draft.set_if_any("takeover_debezium_connector", draft.get("client_id").map(str::to_owned));
    for start in HISTORY {
        let servers = connector.take(&format!("{start}.kafka.bootstrap.servers"));
        if servers.as_deref() == draft.get("kafka.bootstrap.servers") {
            draft.set_if_any("takeover_debezium_history_topic", connector.take(&format!("{start}.kafka.topic")));
        }
        draft.set_if_any("takeover_debezium_history_file", connector.take(&format!("{start}.file.filename")));
    }
    match has_gtids {
        Some(has_gtids) => draft.set("gtid_mode", has_gtids.to_string()),
        None => draft.differs("Debezium follows by GTID where the server has them. For the same, set `gtid_mode=true`"),
    }
    connector.take("snapshot.mode");
    draft.differs(
        "No table is loaded, whatever `snapshot.mode` was. To begin as a new connector would, replace the `takeover_` lines \
         with `bootstrap_on_start=true`",
    );
}

/// A connector that names a converter inherits none of the worker's settings for it.
fn inherit_converters(connector: &mut Pairs, mut worker: Pairs) {
    for converter in ["key.converter", "value.converter"] {
        if connector.0.contains_key(converter) {
            continue;
        }
        let inherited = worker.take_under(converter);
        if !inherited.is_empty() {
            // Connect passes over the connector's settings for a converter that it does not name.
            connector.take_under(converter);
        }
        connector.0.extend(inherited.into_iter().map(|(ending, value)| (format!("{converter}{ending}"), value)));
    }
}

/// Connect's providers resolve `${provider:path:key}`. That of directories gives a file, as `password_file` reads one.
fn references(draft: &mut Draft) {
    let in_folder = |value: &str| {
        let (folder, file) = value.strip_prefix("${dir:")?.strip_suffix('}')?.rsplit_once(':')?;
        Some(format!("{folder}/{file}"))
    };
    if let Some(path) = draft.get("password").and_then(in_folder) {
        draft.unset("password");
        draft.set("password_file", path);
    }
    let is_reference = |inside: &str| inside.split_once('}').is_some_and(|(inside, _)| inside.contains(':'));
    let referring = draft.settings().filter(|(_, value)| value.split("${").skip(1).any(is_reference));
    for name in Vec::from_iter(referring.map(|(name, _)| name.split(".with.salt.").next().unwrap_or(name).to_owned())) {
        draft.task(format!(
            "`{name}` refers to a provider of Connect's, which rowtide does not have. Write its value there, or give it in \
             a variable under `env_config_prefix`; a password can be in `password_file`"
        ));
    }
}
