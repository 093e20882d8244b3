//! A script's say in topics, keys and partitions.

use rowtide_testkit::{Kind, Server};

use super::KAFKA;
use crate::scripts::set_script;
use crate::{create_items, rowtide};

#[test]
fn addresses_go_by_what_the_script_leaves() {
    let (server, [main, other, dead]) = (Server::start(Kind::MariaDb), [12, 12, 1].map(|count| KAFKA.new_topic(count)));
    create_items(&server);
    let mut instance = rowtide(&server).with_kafka(&KAFKA, &[&main]).with("dead_letter_topic", &dead);
    instance.set("producer_partition_by", "column").set("producer_partition_columns", "tenant");
    instance.set("producer_partition_by_fallback", "primary_key").set("kafka.max.request.size", 20000);
    let script = format!(
        "function process_row(row) {{
            switch (row.data.name) {{
                case 'rekeyed': row.data.id = '12345'; break;
                case 'keyless': row.data.remove('id'); row.partition_string = 'shop'; break;
                case 'moved': row.data.tenant = 'orders'; row.kafka_topic = '{other}'; break;
                case 'large': row.data.id += 100; row.data.pad = 'x'.repeat(30000); break;
                case 'lost': row.kafka_topic = 'no such name';
            }}
        }}"
    );
    set_script(&mut instance, &script).start();
    server.sql("INSERT INTO shop.items VALUES (1, 'rekeyed'), (2, 'moved'), (3, 'keyless'), (4, 'large')");
    instance.catch_up();

    let addresses = |topic: &str| {
        let mut records = KAFKA.reader(&[topic]).read_to_end().to_vec();
        records.sort_by_key(|record| record.partition);
        let address = |key: &str, partition| Some(format!("{partition} {}", key.split_once(r#""items","#)?.1));
        Vec::from_iter(records.iter().filter_map(|record| address(&record.key, record.partition)))
    };
    // The partitions are those that Maxwell gives `12345`, `shop` and `orders`.
    assert_eq!(addresses(&main), [r#"3 "pk.id":"12345"}"#, r#"10 "pk.id":null}"#]);
    assert_eq!(addresses(&other), [r#"3 "pk.id":2}"#]);
    assert_eq!(addresses(&dead), [r#"0 "pk.id":104}"#]);
    assert!(KAFKA.reader(&[&dead]).read_to_end()[0].value.ends_with(r#""data":{"id":104}}"#));

    server.sql("INSERT INTO shop.items VALUES (5, 'lost')");
    instance.assert_fails_naming(&["no such name", "cannot be a topic", "row 1 of"]);
}
