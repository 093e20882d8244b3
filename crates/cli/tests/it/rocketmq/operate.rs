//! `rowtide doctor` and `rowtide position`, with RocketMQ as the sink.

use std::collections::BTreeSet;

use super::{MAX_MESSAGE_BYTES, V5, shop};
use crate::operate::{Checks, position};
use crate::steps::{ids, insert};

#[test]
fn topics_are_checked_and_a_refused_transaction_is_skipped() {
    let (server, topic) = (shop(), V5.new_topic(1));
    let mut rowtide = V5.producer(&server, &topic).started();
    Checks::of(&rowtide).assert_problems(&[]);
    Checks::of(rowtide.set("rocketmq_topic", "doctor.%{table}"))
        .assert_problems(&[("rocketmq-topics", &["2 of 2 topics missing", "doctor_items", "mqadmin updateTopic"])]);
    rowtide.set("rocketmq_topic", &topic).stop();

    let large = format!("INSERT INTO shop.items VALUES (2, REPEAT('x', {MAX_MESSAGE_BYTES}))");
    server.sql_all([insert(1), large, insert(3)]);
    rowtide.launch().assert_fails_naming(&["maxMessageSize", "`rowtide position skip`"]);
    assert_eq!(position(&rowtide, &["skip"])["content"]["rows"], 1);
    assert_eq!(BTreeSet::from_iter(ids(rowtide.start())), [1, 3].into());

    Checks::of(rowtide.set("rocketmq_secret_key", "not-the-Pw"))
        .assert_problems(&[("rocketmq-topics", &["rocketmq_secret_key"])]);
}
