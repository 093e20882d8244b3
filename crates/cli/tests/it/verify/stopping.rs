//! Ctrl-C, while the command waits for something that does not answer.

use std::fs;
use std::net::TcpListener;

use rowtide_testkit::{Rowtide, Signal};

use super::MARIADB;
use crate::bootstrap::Shop;

#[test]
fn ctrl_c_ends_any_wait_and_leaves_nothing_behind() {
    let shop = Shop::new(&MARIADB, 1);
    let mut rowtide = shop.instance().started();
    let spill = rowtide.stop().folder().join("spill");
    fs::create_dir(&spill).unwrap();
    rowtide.set_words(["verify", "--database", &shop.name, "--repair", "--spill_dir=spill"]);
    let interrupt = |command: &mut Rowtide<'_>| {
        assert_eq!(command.signal(Signal::INT).wait_for_exit().code(), Some(130));
        assert!(spill.read_dir().unwrap().next().is_none());
    };

    let has_request = || !shop.sql("SELECT id FROM $state.rowtide_repairs").is_empty();
    interrupt(rowtide.launch().wait_until("a request", |_| has_request()));
    assert!(!has_request());

    rowtide.unset("output_file");
    for (producer, option) in [
        ("rocketmq", "rocketmq_namesrv_addr"),
        #[cfg(feature = "kafka")]
        ("kafka", "kafka.bootstrap.servers"),
    ] {
        let (silent, mut held) = (TcpListener::bind("127.0.0.1:0").unwrap(), None);
        silent.set_nonblocking(true).unwrap();
        rowtide.set("producer", producer).set(option, silent.local_addr().unwrap()).launch();
        interrupt(rowtide.wait_until("a connection", |_| {
            held = silent.accept().ok();
            held.is_some()
        }));
        rowtide.unset(option);
    }
}
