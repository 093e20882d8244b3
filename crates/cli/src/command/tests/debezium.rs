//! The options of Debezium's format.

use rowtide_schema::TableName;

use super::{Start, flags};

fn debezium(line: &str) -> Start {
    flags(&format!("--format=debezium --topic_prefix=p {line}"))
}

fn kafka(line: &str) -> Start {
    debezium(&format!("--producer=kafka --kafka.bootstrap.servers=127.0.0.1:9092 {line}"))
}

#[test]
fn each_broker_has_debeziums_topics_unless_it_is_given_others() {
    let lines = [
        ("--producer=kafka --kafka.bootstrap.servers=127.0.0.1:9092", "p.d.t"),
        ("--producer=rocketmq --rocketmq_namesrv_addr=127.0.0.1:9876", "p_d_t"),
        ("--producer=nats", "p.d.t"),
        ("--producer=rabbitmq", "p.d.t"),
        ("--producer=redis", "p.d.t"),
        ("--producer=redis --redis_key=all", "all"),
    ];
    for (line, topic) in lines {
        let output = debezium(line).config().output;
        assert_eq!(output.topic_of(output.addressing.as_ref().unwrap(), &TableName::new("d", "t"), "insert"), topic);
    }
}

#[test]
fn what_is_not_honoured_is_refused_by_name() {
    flags("--format=debezium").fails(&["needs `topic_prefix`"]);
    flags("--debezium.column.exclude.list=a.b.c").fails(&["`debezium.column.exclude.list`", "format=debezium"]);
    debezium("--debezium.column.exclude.lst=a").fails(&["`debezium.column.exclude.lst`", "spelling"]);
    debezium("--debezium.database.hostname=db").fails(&["use `host`"]);
    debezium("--debezium.table.include.list=a(").fails(&["`debezium.table.include.list`", "pattern"]);
    debezium("--debezium.column.mask.hash.MD5.with.salt.hunter2=a").fails(&["MD5.with.salt.…`", "SHA-256"]);
    debezium("--debezium.transforms.a.type=RegexRouter").fails(&["does not list"]);
    debezium("--debezium.transforms=a --debezium.transforms.a.type=MaskField").fails(&["`debezium.transforms.a.type`"]);
    debezium("--output_ddl").fails(&["`output_ddl`", "format=maxwell"]);
    debezium("--encrypt=data --secret_key=0123456789abcdef").fails(&["`secret_key`"]);
    kafka("--producer_partition_by=table").fails(&["`producer_partition_by`", "message.key.columns"]);
    debezium("--debezium.tasks.max=1").logs(&["INFO", "no effect from `debezium.tasks.max`"]);
}

#[test]
fn a_sink_is_refused_what_it_cannot_carry() {
    let avro = "--debezium.converter=avro --debezium.schema.registry.url=http://ann:hunter2@127.0.0.1:1";
    debezium(avro).fails(&["cannot be lines"]);
    debezium("--debezium.tombstones.on.delete").fails(&["needs `producer=kafka`"]);
    debezium("--debezium.transforms=u --debezium.transforms.u.type=ExtractNewRecordState").fails(&["`rewrite`"]);
    assert!(!format!("{:?}", kafka(avro).config()).contains("hunter2"));
    kafka("--debezium.converter=avro").fails(&["needs `debezium.schema.registry.url`"]);
    kafka("--debezium.schema.registry.url=http://127.0.0.1:1").fails(&["no use without Avro"]);
    kafka(&format!("{avro} --registry_ssl_ca=ca.pem")).fails(&["`registry_ssl_ca`", "https://"]);
}
