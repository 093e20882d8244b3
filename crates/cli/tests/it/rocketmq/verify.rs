//! `rowtide verify` on a topic.

use super::{Site, shop};
use crate::verify::{expect_refusal, finds_and_repairs};

on_both_releases!(pulls_every_queue);

fn pulls_every_queue(site: &Site) {
    let (server, topic) = (shop(), site.new_topic(3));
    let daemon = site.producer(&server, &topic).with("producer_partition_by", "primary_key").started();
    finds_and_repairs(&server, &daemon);
    expect_refusal(&daemon, "shop", &["--rocketmq_secret_key=mistaken"], "denies access");
}
