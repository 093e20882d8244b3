//! The options that have a name of their own. Those of transforms, masks and converters are members of `debezium.*`.

use std::path::PathBuf;

use rowtide_options::{Text, boolean, choices, count, group, one_of, path, secret, switch, text};

use super::{Adjustment, BinaryMode, BooleanMode, DecimalMode, TimeMode};

choices!(pub(super) DecimalModes: DecimalMode {
    "precise" => DecimalMode::Precise,
    "string" => DecimalMode::String,
    "double" => DecimalMode::Double,
});
choices!(pub(super) TimeModes: TimeMode {
    "adaptive_time_microseconds" => TimeMode::Adaptive,
    "connect" => TimeMode::Connect,
    "microseconds" => TimeMode::Micros,
    "nanoseconds" => TimeMode::Nanos,
    "isostring" => TimeMode::Iso,
});
choices!(pub(super) BinaryModes: BinaryMode {
    "bytes" => BinaryMode::Bytes,
    "hex" => BinaryMode::Hex,
    "base64" => BinaryMode::Base64,
    "base64-url-safe" => BinaryMode::UrlSafe,
});
choices!(pub(super) BooleanModes: BooleanMode {
    "declared" => BooleanMode::Declared,
    "tinyint1" => BooleanMode::WidthOne,
    "never" => BooleanMode::Never,
});
choices!(pub(super) Adjustments: Adjustment {
    "none" => Adjustment::None,
    "avro" => Adjustment::Avro,
    "avro_unicode" => Adjustment::AvroUnicode,
});
choices!(pub(super) IsPrecise: bool { "long" => false, "precise" => true });
choices!(pub(super) IsMariaDb: bool {
    "io.debezium.connector.mysql.MySqlConnector" => false,
    "io.debezium.connector.mariadb.MariaDbConnector" => true,
});
choices!(pub(super) LoadsAtStart: bool {
    "no_data" => false,
    "schema_only" => false,
    "never" => false,
    "initial" => true,
    "when_needed" => true,
});

group! {
    pub(super) const DEBEZIUM_GROUP = ("debezium", "Debezium's format");
    TOPIC_PREFIX: Option<Text> =
        text("topic_prefix", "The start of each topic, and the source's name in messages. `format=debezium` needs it.").own();
    CONNECTOR_CLASS: IsMariaDb = one_of("debezium.connector.class", "The connector that messages name as their source.")
        .default("io.debezium.connector.mysql.MySqlConnector").own();
    RELEASE: Text =
        text("debezium.release", "The release whose types and fields are written, such as `2.7`.").default("3.7.1.Final").own();
    CONVERTER: Option<Text> = text(
        "debezium.converter",
        "`json`, `avro`, or a converter's class, for keys and values. `debezium.key.converter` and `debezium.value.converter` \
         choose one for each, and take this and the next five options as endings.",
    ).own();
    SCHEMAS_ENABLE: bool = switch("debezium.schemas.enable", "Have each JSON message carry its schema.").on().own();
    REGISTRY_URL: Option<Text> =
        secret("debezium.schema.registry.url", "The schema registry for Avro. Commas separate its addresses.").own();
    USER_INFO: Option<Text> = secret("debezium.basic.auth.user.info", "The registry's login, as `user:password`.").own();
    TOKEN: Option<Text> = secret("debezium.bearer.auth.token", "A token to log in to it with instead.").own();
    AUTO_REGISTER: Option<bool> =
        boolean("debezium.auto.register.schemas", "Set it to false to use only schemas that the registry has.").own();
    SUBJECT_STRATEGY: Option<Text> = text(
        "debezium.subject.name.strategy",
        "`TopicNameStrategy` as by default, `RecordNameStrategy` or `TopicRecordNameStrategy`.",
    ).own();
    USER_INFO_FILE: Option<PathBuf> = path("registry_user_info_file", "File that holds `user:password` for the registry.").own();
    TOKEN_FILE: Option<PathBuf> = path("registry_token_file", "File that holds its token. It is read for each call.").own();
    REGISTRY_CA: Option<PathBuf> =
        path("registry_ssl_ca", "PEM file of the authorities that vouch for it. Without it, the system's.").own();
    REGISTRY_CERT: Option<PathBuf> = path("registry_ssl_cert", "PEM file of the client's certificate.").own();
    REGISTRY_KEY: Option<PathBuf> = path("registry_ssl_key", "PEM file of its private key.").own();
    DECIMAL_MODE: DecimalModes = one_of("debezium.decimal.handling.mode", "The type of a DECIMAL.").default("precise").own();
    TIME_MODE: TimeModes = one_of("debezium.time.precision.mode", "The types of DATE, TIME and DATETIME.")
        .default("adaptive_time_microseconds").own();
    BINARY_MODE: BinaryModes = one_of("debezium.binary.handling.mode", "The type of binary strings.").default("bytes").own();
    UNSIGNED_MODE: IsPrecise =
        one_of("debezium.bigint.unsigned.handling.mode", "The type of a BIGINT UNSIGNED.").default("long").own();
    BOOLEAN_MODE: BooleanModes = one_of(
        "debezium.boolean.handling.mode",
        "Which columns are booleans: those that logged DDL calls BOOLEAN, each TINYINT(1), or none.",
    ).default("declared").own();
    ZERO_DATE_FALLBACK: bool = switch(
        "debezium.zero.date.fallback",
        "As Debezium does, write the default or 1970 for a zero date in a NOT NULL column.",
    ).own();
    SCHEMA_NAME_MODE: Option<Adjustments> = one_of(
        "debezium.schema.name.adjustment.mode",
        "How the names of schemas are made fit for Avro; `avro` with that converter, else `none`.",
    ).own();
    FIELD_NAME_MODE: Option<Adjustments> = one_of("debezium.field.name.adjustment.mode", "The same for fields.").own();
    TOMBSTONES: Option<bool> =
        boolean("debezium.tombstones.on.delete", "Follow each delete with a null value. That is the default for Kafka.").own();
    CONTEXT_HEADERS: bool =
        switch("debezium.extended.headers.enabled", "Add the four headers `__debezium.context.*`.").on().own();
    SKIPPED_OPERATIONS: Text = text(
        "debezium.skipped.operations",
        "Which of `c`, `u`, `d` and `t` stay out of the tables' topics, between commas, or `none`.",
    ).default("t").own();
    SKIP_UNCHANGED: bool =
        switch("debezium.skip.messages.without.change", "Leave out updates that change no column which is delivered.").own();
    TRANSACTIONS: bool =
        switch("debezium.provide.transaction.metadata", "Number each transaction's rows, and send its BEGIN and END.").own();
    SCHEMA_CHANGES: bool = switch("debezium.include.schema.changes", "Send DDL to the topic `topic_prefix`.").on().own();
    INCLUDE_QUERY: bool = switch("debezium.include.query", "Write each row's statement, if the server logs it.").own();
    HEARTBEAT_INTERVAL: u64 =
        count("debezium.heartbeat.interval.ms", "Send a heartbeat this often; 0 for none.").default("0").own();
    PLACEHOLDER: Option<Text> = text(
        "debezium.unavailable.value.placeholder",
        "What stands for a text or blob that `binlog_row_image=NOBLOB` leaves out. Without it, that is a stop.",
    ).own();
    SNAPSHOT_MODE: LoadsAtStart =
        one_of("debezium.snapshot.mode", "`initial` and `when_needed` set `bootstrap_on_start`.").default("no_data").own();
    TOPIC_DELIMITER: Option<Text> =
        text("debezium.topic.delimiter", "What joins the parts of a topic: `_` for RocketMQ, else a dot.").own();
    TRANSACTION_TOPIC: Text =
        text("debezium.topic.transaction", "The last part of the topic for BEGIN and END.").default("transaction").own();
    HEARTBEAT_PREFIX: Text = text("debezium.topic.heartbeat.prefix", "The first part of the topic for heartbeats.")
        .default("__debezium-heartbeat").own();
    BULK_PREFIX: Text = text(
        "debezium.topic.bulk.prefix",
        "The first part of the topic for truncations and cascades whose rows are not known.",
    ).default("__rowtide-bulk").own();
    INCLUDED_DATABASES: Option<Text> =
        text("debezium.database.include.list", "Patterns for the only databases to follow, between commas.").own();
    EXCLUDED_DATABASES: Option<Text> = text("debezium.database.exclude.list", "Patterns for those to leave out.").own();
    INCLUDED_TABLES: Option<Text> = text("debezium.table.include.list", "The same for `database.table`.").own();
    EXCLUDED_TABLES: Option<Text> = text("debezium.table.exclude.list", "Patterns for those to leave out.").own();
    INCLUDED_COLUMNS: Option<Text> = text("debezium.column.include.list", "The same for `database.table.column`.").own();
    EXCLUDED_COLUMNS: Option<Text> = text("debezium.column.exclude.list", "Patterns for those to leave out.").own();
    KEY_COLUMNS: Option<Text> =
        text("debezium.message.key.columns", "Keys other than the tables' own, as `shop.orders:region,id;…`.").own();
    PROPAGATED_COLUMNS: Option<Text> =
        text("debezium.column.propagate.source.type", "Patterns for columns whose schemas name their SQL types.").own();
    PROPAGATED_TYPES: Option<Text> =
        text("debezium.datatype.propagate.source.type", "The same by type, as `database.table.TYPE`.").own();
    TRANSFORMS: Option<Text> =
        text("debezium.transforms", "The names of transforms, in order. `debezium.transforms.NAME.*` define each.").own();
    ANY: Option<Text> =
        secret("debezium.*", "Masks, transforms, and the connector's other settings; see `docs/debezium.md`.").own();
}
