//! What single options mean.

use rowtide_binlog::GtidSet;
use rowtide_formats::maxwell::Naming;
use tracing::Level;

use rowtide_sinks::Output;

use super::{Start, file, flags};

#[test]
fn defaults() {
    let config = flags("").config();
    assert_eq!(config.main.address(), "localhost:3306");
    assert_eq!([config.client_id, config.schema_database], ["maxwell"; 2]);
    assert_eq!((config.replica_server_id, config.max_schemas), (None, Some(10_000)));
    assert_eq!(config.producer.output(), Output::Stdout);
    assert_eq!(flags("").log(), "");
    Start::default().fails(&["`user` is not set"]);
}

#[test]
fn a_bad_value_names_its_option_its_origin_and_what_is_allowed() {
    flags("--output_ddl=yes").fails(&["`output_ddl`", "command line", "`yes`", "true or false"]);
    flags("--output_ddl=").fails(&["empty", "true or false"]);
    flags("--metrics_jvm=1").fails(&["true or false"]);
    file("\nport=70000").fails(&["`port`", "test.properties, line 2", "`70000`", "1 to 65535"]);
    flags("--ssl=on").fails(&["`ssl`", "DISABLED, PREFERRED"]);
    flags("--producer=pigeon").fails(&["`pigeon`", "stdout, file, kafka, rocketmq, nats, rabbitmq, redis or none"]);
    flags("--replica_server_id=0").fails(&["1 to 4294967295"]);
    flags("--max_schemas=1").fails(&["at least 2"]);
    file("filter=exclude: shop./orders").fails(&["`filter`", "line 1"]);
    flags("--exclude_columns=/a").fails(&["`exclude_columns`", "closing"]);
    flags("--output_gtid_position").fails(&["needs `gtid_mode`"]);
}

#[test]
fn the_file_producer_and_its_file_go_together() {
    assert_eq!(flags("--producer=file --output_file=a").config().producer.resource(), "a");
    assert_eq!(flags("--producer=none").config().producer.output(), Output::Dropped);
    flags("--producer=file").fails(&["needs `output_file`"]);
    flags("--output_file=a").logs(&["WARN", "`producer=file`"]);
}

#[test]
fn values_reach_the_configuration() {
    let line = "--output_naming_strategy=underscore_to_camelcase --exclude_columns=a --row_query_max_length=40";
    let config = flags(line).words(["--max_schemas=0", "--replica_server_id=4294967295"]).config();
    assert_eq!((config.output.naming, config.output.row_query_max_length), (Naming::CamelCase, 40));
    assert!(config.output.column_rules.is_mentioned_in("a") && !config.output.column_rules.has_masks());
    assert_eq!((config.max_schemas, config.replica_server_id), (None, Some(u32::MAX)));
    flags("--output_naming_strategy=camel").logs(&["WARN", "underscore_to_camelcase"]);
}

#[test]
fn log_levels_are_those_of_log4j_in_any_case() {
    for (name, level) in [("DEBUG", Level::DEBUG), ("Warn", Level::WARN), ("all", Level::TRACE), ("OFF", Level::ERROR)]
    {
        let command = file(format!("log_level={name}")).read().0.unwrap();
        assert_eq!(command.log.level, level, "{name}");
    }
}

#[test]
fn init_position_is_a_place_in_a_file() {
    for (text, offset, heartbeat) in [("b.000007:120", 120, 0), ("b.000007:120:99", 120, 99), ("b.000007:0", 4, 0)] {
        for gtid_mode in [false, true] {
            let start =
                flags(&format!("--init_position={text} --gtid_mode={gtid_mode}")).config().init_position.unwrap();
            assert_eq!(
                (&*start.position.file, start.position.offset, start.heartbeat),
                ("b.000007", offset, heartbeat)
            );
            assert_eq!(start.position.gtids, None);
        }
    }
    for text in ["b.000007", "b.000007:", "b.000007:-1", "b.000007:4:x", "b.000007:4:5:6", ":4", "b:4"] {
        flags(&format!("--init_position={text}")).fails(&["`init_position`", "FILE:OFFSET[:HEARTBEAT]"]);
    }
}

#[test]
fn init_position_is_a_gtid_set_under_gtid_mode() {
    for text in ["3e11fa47-71ca-11e1-9e33-c80aa9429562:5", "0-1-100,1-2-7"] {
        let position = flags(&format!("--gtid_mode --init_position={text}")).config().init_position.unwrap().position;
        assert_eq!((&*position.file, position.gtids), ("", Some(GtidSet::parse(text).unwrap())));
        flags(&format!("--init_position={text}")).fails(&["needs `gtid_mode`"]);
    }
}
