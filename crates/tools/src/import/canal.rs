//! An instance's settings, over those of its server.

use std::path::Path;

use super::draft::Draft;
use super::inputs::{Inputs, Pairs};

/// Settings that keep their names.
const KEPT: [&str; 14] = [
    "canal.mq.topic",
    "canal.mq.dynamicTopic",
    "canal.mq.partition",
    "canal.mq.partitionHash",
    "canal.mq.partitionsNum",
    "canal.mq.dynamicTopicPartitionNum",
    "canal.mq.enableDynamicQueuePartition",
    "canal.mq.database.hash",
    "canal.instance.filter.regex",
    "canal.instance.filter.black.regex",
    "canal.instance.filter.query.ddl",
    "canal.instance.filter.dml.insert",
    "canal.instance.filter.dml.update",
    "canal.instance.filter.dml.delete",
];

/// Settings that become an option with the same value. Of two for one option, the later counts.
type Renamed = &'static [(&'static str, &'static str)];

const OF_THE_SERVER: Renamed = &[
    ("canal.instance.dbUsername", "user"),
    ("canal.instance.dbPassword", "password"),
    ("canal.instance.gtidon", "gtid_mode"),
    ("canal.instance.master.sslMode", "ssl"),
];
/// Releases before 1.1.5 have the names under `canal.mq`.
const OF_KAFKA: Renamed = &[
    ("canal.mq.servers", "kafka.bootstrap.servers"),
    ("canal.mq.acks", "kafka.acks"),
    ("canal.mq.compressionType", "kafka.compression.type"),
    ("canal.mq.maxRequestSize", "kafka.max.request.size"),
];
const OF_ROCKETMQ: Renamed = &[
    ("canal.mq.servers", "rocketmq_namesrv_addr"),
    ("rocketmq.namesrv.addr", "rocketmq_namesrv_addr"),
    ("canal.mq.producerGroup", "rocketmq_producer_group"),
    ("rocketmq.producer.group", "rocketmq_producer_group"),
    ("rocketmq.tag", "rocketmq_tags"),
    ("canal.aliyun.accessKey", "rocketmq_access_key"),
    ("canal.aliyun.secretKey", "rocketmq_secret_key"),
];
const OF_RABBITMQ: Renamed = &[
    ("canal.mq.vhost", "rabbitmq_virtual_host"),
    ("rabbitmq.virtual.host", "rabbitmq_virtual_host"),
    ("canal.mq.exchange", "rabbitmq_exchange"),
    ("rabbitmq.exchange", "rabbitmq_exchange"),
    ("canal.mq.username", "rabbitmq_user"),
    ("rabbitmq.username", "rabbitmq_user"),
    ("canal.mq.password", "rabbitmq_pass"),
    ("rabbitmq.password", "rabbitmq_pass"),
];

/// Settings that cannot be followed if they have this value, each with what to do.
const UNSUPPORTED: [(&str, &str, &str); 4] = [
    ("canal.mq.flatMessage", "false", "asks for Protobuf, and rowtide writes flat messages. Have consumers read those"),
    (
        "canal.instance.enableDruid",
        "true",
        "says that the password is encrypted. Write it in the clear, or use `password_file`",
    ),
    ("canal.instance.filter.rows", "true", "leaves all rows out. Set the three `canal.instance.filter.dml.*` instead"),
    ("canal.instance.multi.stream.on", "true", "is for PolarDB-X's several streams. Run an instance for each"),
];

/// The starts of names between spaces, with the reason why they have no effect. The first entry that fits counts.
const UNUSED: [(&str, &str); 7] = [
    (
        "canal.instance.master.journal. canal.instance.master.position canal.instance.master.timestamp \
         canal.instance.master.gtid",
        "the first start goes on from `meta.dat`; `rowtide position set` names another place",
    ),
    ("canal.instance.standby. canal.instance.detecting. canal.instance.fallback", "see docs/failover.md"),
    ("canal.instance.tsdb.", "the schema history is in rowtide's own state"),
    ("canal.instance.connectionCharset", "each column is read in its own character set"),
    (
        "canal.instance.filter.query. canal.instance.filter.druid. canal.instance.filter.transaction. \
         canal.instance.filter.table.error",
        "only rows and DDL are sent, and a table that cannot be read is a stop",
    ),
    ("kafka. rocketmq. rabbitmq. pulsarmq. canal.mq. canal.aliyun.", "rowtide's producers have their own defaults"),
    ("", "they are about Canal's own server and parser"),
];

/// What Canal ships for its producer. rowtide's own values keep the order too, and are much faster.
const KAFKA_TUNING: [&str; 4] = ["batch.size", "linger.ms", "max.in.flight.requests.per.connection", "retries"];
/// How deep `${name}` may lead to further placeholders.
const MAX_PLACEHOLDERS: usize = 16;

pub(super) fn translate(Inputs { own, shared, position, folder, .. }: Inputs) -> Draft {
    let mut draft = Draft::new("canal");
    let written = Pairs(shared.unwrap_or_default().0.into_iter().chain(own.0).collect());
    let mut settings = Pairs::from_iter(written.0.iter().map(|(name, value)| (name.clone(), resolve(value, &written))));

    draft.set_if_any("client_id", folder.file_name().map(|name| name.display().to_string()));
    address(settings.take("canal.instance.master.address"), ["host", "port"], &mut draft);
    rename(OF_THE_SERVER, &mut settings, &mut draft);
    draft.set_if_any("replica_server_id", settings.take("canal.instance.mysql.slaveId").filter(|id| id != "0"));
    takeover(position.map(|(path, _)| path).as_deref(), &folder, &mut draft);
    producer(&mut settings, &mut draft);
    for name in KEPT {
        draft.set_if_any(name, settings.take(name));
    }
    columns("canal.instance.filter.field", "include_columns", &mut settings, &mut draft);
    columns("canal.instance.filter.black.field", "exclude_columns", &mut settings, &mut draft);
    for (name, unsupported, task) in UNSUPPORTED {
        if let Some(value) = settings.take(name).filter(|value| value.eq_ignore_ascii_case(unsupported)) {
            draft.refuse(name, value, task);
        }
    }
    for (name, value) in settings.0 {
        let (starts, why) =
            UNUSED.into_iter().find(|(starts, _)| starts.split(' ').any(|it| name.starts_with(it))).unwrap_or_default();
        let is_of_instance = name.starts_with("canal.instance.");
        if starts.is_empty() && is_of_instance && ["filter", "ssl", "KeyStore"].iter().any(|part| name.contains(part)) {
            draft.refuse(
                &name,
                value,
                "may protect data, and rowtide has no such setting. See `filter`, `mask` and `ssl`",
            );
        } else {
            draft.leave_out(&name, why);
        }
    }
    let unresolved = draft.settings().filter(|(_, value)| value.contains("${"));
    for name in Vec::from_iter(unresolved.map(|(name, _)| name.to_owned())) {
        draft.task(format!("`{name}` has a placeholder that the files do not define. Write its value there"));
    }
    draft.differs("A TIMESTAMP is in UTC, where Canal has its machine's zone. For that zone, set `canal.timezone`");
    draft.differs("Values are those of SELECT, and a changed key may be a DELETE and an INSERT. See docs/canal.md");
    draft
}

/// Puts in what `${name}` and `${name:default}` stand for, as far as `settings` tell.
fn resolve(value: &str, settings: &Pairs) -> String {
    let replace_last = |value: &String| {
        let (before, opened) = value.rsplit_once("${")?;
        let (inside, after) = opened.split_once('}')?;
        let (name, default) = inside.split_once(':').map_or((inside, None), |(name, default)| (name, Some(default)));
        Some([before, settings.0.get(name).map(String::as_str).or(default)?, after].concat())
    };
    std::iter::successors(Some(value.to_owned()), replace_last).take(MAX_PLACEHOLDERS).last().unwrap_or_default()
}

fn rename(renamed: Renamed, settings: &mut Pairs, draft: &mut Draft) {
    for (name, option) in renamed {
        draft.set_if_any(option, settings.take(name));
    }
}

/// Gives the `options` for a host and a port the parts of `HOST[:PORT]`.
fn address(address: Option<String>, options: [&str; 2], draft: &mut Draft) {
    let Some(address) = address else { return };
    match address.rsplit_once(':').filter(|(_, port)| !port.ends_with(']')) {
        Some((host, port)) => options.into_iter().zip([host, port]).for_each(|(option, part)| draft.set(option, part)),
        None => draft.set(options[0], address),
    }
}

/// The configuration always names a position, so that a start without one is refused and leaves no gap.
fn takeover(given: Option<&Path>, folder: &Path, draft: &mut Draft) {
    let path = given.map_or_else(|| folder.join("meta.dat"), Path::to_owned).display().to_string();
    draft.differs(format!(
        "The first start goes on from {path}, so stop Canal before it. If Canal keeps its cursor in ZooKeeper, save that \
         there. To start at the present instead, remove `takeover_canal_meta`"
    ));
    draft.set("takeover_canal_meta", path);
}

fn producer(settings: &mut Pairs, draft: &mut Draft) {
    const MODE: &str = "canal.serverMode";
    let mode = settings.take(MODE).unwrap_or_else(|| "tcp".to_owned());
    let name = mode.to_lowercase();
    match &*name {
        "kafka" => kafka(settings, draft),
        "rocketmq" => {
            rename(OF_ROCKETMQ, settings, draft);
            if let Some(namespace) = settings.take("rocketmq.namespace").or(settings.take("canal.mq.namespace")) {
                let task =
                    "comes before each topic's name. Write topics as `NAMESPACE%TOPIC`, or set `rocketmq_namespace_v2`";
                draft.refuse("canal.mq.namespace", namespace, task);
            }
        }
        "rabbitmq" => {
            match settings.take("rabbitmq.host").or(settings.take("canal.mq.servers")) {
                Some(uri) if uri.contains("://") => draft.set("rabbitmq_uri", uri),
                host => address(host, ["rabbitmq_host", "rabbitmq_port"], draft),
            }
            draft.set("rabbitmq_exchange", "");
            draft.set("rabbitmq_declare_exchange", "false");
            rename(OF_RABBITMQ, settings, draft);
        }
        _ => {
            let task = "is not kafka, rocketMQ or rabbitMQ. Import again with canal.properties too, or set `producer`";
            return draft.refuse(MODE, mode, task);
        }
    }
    draft.set("producer", name);
}

fn kafka(settings: &mut Pairs, draft: &mut Draft) {
    rename(OF_KAFKA, settings, draft);
    let kerberos = settings.take("kafka.kerberos.enable").or(settings.take("canal.mq.kafka.kerberos.enable"));
    if let Some(value) = kerberos.filter(|value| value.eq_ignore_ascii_case("true")) {
        let task =
            "logs in by a JAAS file. Give its entry as `kafka.sasl.jaas.config`, as docs/kafka-settings.md shows";
        draft.refuse("canal.mq.kafka.kerberos.enable", value, task);
    }
    for (name, value) in settings.take_under("kafka.") {
        let name_in_canal = format!("kafka.{name}");
        if KAFKA_TUNING.contains(&&*name) || name.starts_with("kerberos.") {
            settings.0.insert(name_in_canal, value);
        } else {
            draft.set(&name_in_canal, value);
        }
    }
}

/// Turns `DATABASE.TABLE:COLUMN/COLUMN,…` into a list of columns.
fn columns(name: &str, option: &str, settings: &mut Pairs, draft: &mut Draft) {
    let Some(list) = settings.take(name) else { return };
    let of_table = |entry: &str| {
        let (table, columns) = entry.split_once(':')?;
        let (database, table) = table.split_once('.')?;
        let quoted = |column: &str| [database, table, column].map(|part| format!("`{}`", part.trim())).join(".");
        Some(Vec::from_iter(columns.split('/').map(quoted)).join(", "))
    };
    match list.split(',').filter(|entry| !entry.trim().is_empty()).map(of_table).collect::<Option<Vec<_>>>() {
        Some(entries) => draft.set(option, entries.join(", ")),
        None => {
            draft.refuse(name, list, &format!("is not `DATABASE.TABLE:COLUMN/COLUMN`. Name its columns in `{option}`"))
        }
    }
}
