use std::sync::LazyLock;

use rowtide_engine::config::options;
use serde_json::json;

use super::*;

static REGISTRY: LazyLock<Registry> = LazyLock::new(|| options::registry(Vec::new()));

const SECRET: &str = "hunter2 #\\é";

const WORKER: &str = "bootstrap.servers=kafka:9092\noffset.storage.topic=offsets\nproducer.compression.type=zstd\n\
    key.converter=org.apache.kafka.connect.json.JsonConverter\nkey.converter.schemas.enable=false\n\
    value.converter=org.apache.kafka.connect.json.JsonConverter\nvalue.converter.schemas.enable=false\n";

const CANAL_SERVER: &str = "canal.serverMode = rocketMQ\ncanal.admin.passwd = 4ACFE\nrocketmq.namesrv.addr = mq:9876\n\
    rocketmq.tag = \ncanal.mq.flatMessage = true\ncanal.instance.filter.rows = false\nkafka.retries = 0\nshop.db = db\n";

const CANAL_INSTANCE: &str = r"canal.instance.master.address=${shop.db}:${shop.port:3307}
canal.instance.master.position=
canal.instance.dbUsername=canal
canal.instance.dbPassword=hunter2 #\\é
canal.instance.filter.regex=shop\\..*
canal.instance.filter.black.field=shop.people:phone/card
canal.mq.topic=example
canal.mq.partitionsNum=3
canal.mq.partitionHash=.*\\..*:$pk$
";

fn connector() -> serde_json::Value {
    json!({
        "connector.class": "io.debezium.connector.mysql.MySqlConnector",
        "database.hostname": "db", "database.port": 3307, "database.user": "cdc", "database.password": SECRET,
        "topic.prefix": "shop", "table.include.list": r"shop\.orders", "tasks.max": "1", "snapshot.mode": "initial",
        "schema.history.internal.kafka.bootstrap.servers": "kafka:9092", "schema.history.internal.kafka.topic": "history",
        "column.mask.hash.v2.SHA-256.with.salt.hunter2": "shop.orders.email",
    })
}

/// The settings that are written, and the report.
fn import(texts: &[&str]) -> (Vec<String>, ImportReport) {
    let files = Vec::from_iter(texts.iter().map(|text| (PathBuf::from("/conf/example/file"), (*text).to_owned())));
    let output = PathBuf::from("out");
    let (text, remarks) = translate(Inputs::of(&files).unwrap()).check(&REGISTRY, &output);
    let pairs = rowtide_options::properties::pairs(&text).unwrap();
    let report = ImportReport { output, remarks };
    assert!(!report.to_string().contains("hunter2"), "{report}");
    (pairs.into_iter().map(|(name, value)| format!("{name}={value}")).collect(), report)
}

#[track_caller]
fn assert_has(settings: &[String], expected: &[&str]) {
    for setting in expected {
        assert!(settings.iter().any(|found| found == setting), "{setting} is not among {settings:#?}");
    }
}

#[test]
fn a_connector_goes_on_at_its_offset_with_its_workers_settings() {
    let (settings, report) = import(&[WORKER, &json!({"name": "orders", "config": connector()}).to_string()]);
    assert!(report.is_ready(), "{report}");
    assert_has(
        &settings,
        &["format=debezium", "host=db", "port=3307", &format!("password={SECRET}"), "topic_prefix=shop"],
    );
    assert_has(&settings, &["kafka.compression.type=zstd", "debezium.value.converter.schemas.enable=false"]);
    assert_has(&settings, &["takeover_debezium_offsets_topic=offsets", "takeover_debezium_connector=orders"]);
    assert_has(&settings, &["takeover_debezium_history_topic=history", r"debezium.table.include.list=shop\.orders"]);
    assert!(!settings.iter().any(|setting| setting.contains("snapshot.mode")), "it would load every table again");
    assert!(report.to_string().contains("`tasks.max`"), "{report}");
}

#[test]
fn each_form_of_a_connector_gives_the_same() {
    let mut flat = connector();
    flat["name"] = json!("orders");
    let served = json!({"name": "orders", "config": flat, "tasks": [], "type": "source"});
    let line = |(name, value): (&String, &serde_json::Value)| {
        rowtide_options::properties::line(name, &value.as_str().map_or(value.to_string(), str::to_owned))
    };
    let properties: String = flat.as_object().unwrap().iter().map(line).collect();
    for form in [served.to_string(), json!({"orders": {"info": served}}).to_string(), properties] {
        assert_eq!(import(&[&form]).0, import(&[&flat.to_string()]).0);
    }
}

#[test]
fn all_that_cannot_be_followed_is_listed_and_stays_in_the_way() {
    let mut settings = connector();
    settings["gtid.source.excludes"] = json!("a.*");
    settings["transforms"] = json!("hide");
    settings["transforms.hide.type"] = json!("com.example.Hide");
    settings["database.user"] = json!("${file:/secrets:user}");
    settings["database.password"] = json!("${dir:/dev:null}");
    let (settings, report) = import(&[&settings.to_string()]);
    assert_has(
        &settings,
        &["debezium.gtid.source.excludes=a.*", "user=${file:/secrets:user}", "password_file=/dev/null"],
    );
    for name in ["`debezium.gtid.source.excludes`", "`debezium.transforms.hide.type`", "`user`"] {
        assert!(report.remarks.tasks.iter().any(|task| task.contains(name)), "{name} is not in {report}");
    }
}

#[test]
fn a_canal_instance_goes_on_at_its_cursor_with_its_servers_broker() {
    let (settings, report) = import(&[CANAL_INSTANCE, CANAL_SERVER]);
    assert!(report.is_ready(), "{report}");
    assert_has(
        &settings,
        &["format=canal", "client_id=example", "host=db", "port=3307", &format!("password={SECRET}")],
    );
    assert_has(&settings, &["producer=rocketmq", "rocketmq_namesrv_addr=mq:9876", "canal.mq.topic=example"]);
    assert_has(&settings, &["takeover_canal_meta=/conf/example/meta.dat", r"canal.mq.partitionHash=.*\..*:$pk$"]);
    assert_has(&settings, &["exclude_columns=`shop`.`people`.`phone`, `shop`.`people`.`card`"]);
}

#[test]
fn canal_without_flat_messages_or_a_broker_is_not_ready() {
    let (settings, report) = import(&[&format!("{CANAL_INSTANCE}shop.db=db\ncanal.mq.flatMessage=false")]);
    assert_has(&settings, &["canal.mq.flatMessage=false", "canal.serverMode=tcp"]);
    assert_eq!(report.remarks.tasks.len(), 2, "{report}");
}

#[test]
fn files_that_do_not_belong_together_are_refused() {
    let problem = |texts: &[&str]| {
        Inputs::of(&Vec::from_iter(texts.iter().map(|text| (PathBuf::from("f"), (*text).to_owned())))).unwrap_err()
    };
    assert!(problem(&[WORKER]).contains("connector's own"));
    assert!(problem(&[CANAL_INSTANCE, WORKER]).contains("second"));
    assert!(problem(&["host=db"]).contains("connector.class"));
    assert!(problem(&[r#"{"config": {"a": hunter2}}"#]).ends_with("line 1 column 18"));
}
