//! The options of names, keys, topics and headers.

use rowtide_schema::TableName;

use super::{Start, flags};

fn kafka(line: &str) -> Start {
    flags(&format!("--producer=kafka --kafka.bootstrap.servers=127.0.0.1:9092 {line}"))
}

#[test]
fn each_broker_takes_the_source_in_its_names() {
    let lines = [
        "--producer=kafka --kafka.bootstrap.servers=127.0.0.1:9092 --kafka_topic=%{source}-%{table}",
        "--producer=rocketmq --rocketmq_namesrv_addr=127.0.0.1:9876 --rocketmq_topic=%{source}-%{table}",
        "--producer=nats --nats_subject=%{source}-%{table}",
        "--producer=redis --redis_key=%{source}-%{table}",
        "--producer=rabbitmq --rabbitmq_routing_key_template=%{source}-%table%",
    ];
    for line in lines {
        let addressing = flags(&format!("{line} --source_name=eu1")).config().output.addressing.unwrap();
        assert_eq!(addressing.topic.render(&TableName::new("d", "t"), "insert"), "eu1-t");
        flags(line).fails(&["needs `source_name`"]);
    }
}

#[test]
fn what_could_not_work_is_refused() {
    kafka("--source_name=a.b").fails(&["`source_name`", "a-z"]);
    kafka("--rename=orders=shop.orders").fails(&["`rename`", "`orders=shop.orders`", "expected `.`"]);
    kafka("--topic_by_table=a.b=c/d").fails(&["`topic_by_table`", "a topic must be words"]);
    kafka("--transaction_topic=%{table}").fails(&["`transaction_topic`", "no placeholder"]);
    kafka("--producer_headers=a=1,b").fails(&["`producer_headers`", "entry 2"]);
    kafka("--kafka_tombstones --producer_partition_by=random").fails(&["`kafka_tombstones`", "partition by"]);
    kafka("--kafka_tombstones --topic_by_table=a.b=%{type}").fails(&["`kafka_tombstones`", "%{type}"]);
}
