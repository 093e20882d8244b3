//! `--start` and `--stop`.

use rowtide_testkit::{Kind, Server};

use super::{complete, ids, insert, place, replay, rotate};
use crate::create_items;

fn each_form(kind: Kind, gtids: &str) {
    let server = Server::builder(kind).gtids().start();
    server.sql("SET TIMESTAMP = 1577836800");
    create_items(&server);
    // Row N commits at N hours past 2020 by UTC, and the definition changes before the first bound.
    let mut bounds = Vec::new();
    for id in 1..=5 {
        server.sql(format!("SET TIMESTAMP = {}", 1_577_836_800 + id * 3600));
        let (file, offset) = server.position();
        bounds.push([place(&server), format!("{file}:{}", offset + 100), server.value(format!("SELECT {gtids}"))]);
        insert(&server, id);
        match id {
            1 => drop(server.sql("ALTER TABLE shop.items ADD price INT FIRST")),
            2 | 4 => drop(rotate(&server)),
            _ => {}
        }
    }
    let between = |start: &str, stop: &str| {
        let mut replay = replay(&server, &[&server.data_dir()]).with_env("TZ", "EST5");
        ids(complete(replay.set("start", start).set("stop", stop)))
    };
    for (start, stop) in bounds[1].iter().zip(&bounds[3]) {
        assert_eq!([between(start, stop), between("", start), between(stop, "")], [&[2, 3][..], &[1], &[4, 5]]);
        assert_eq!(between(start, start), [0; 0]);
    }
    assert_eq!(between("binlog.000002", "binlog.000003"), [3, 4]);
    assert_eq!(between(&place(&server), ""), [0; 0]);
    assert_eq!(between("2019-12-31 21:00:00", "2020-01-01T04:00:00Z"), [2, 3]);

    let mut wider = replay(&server, &[&server.data_dir()]).with("start", "2000-01-01").with("stop", "2999-01-01");
    assert_eq!(complete(&mut wider).log().matches("may be missing").count(), 2);

    wider.set("start", "binlog.000001:999999").launch().assert_fails_naming(&["past the end of that file"]);

    let second = server.data_dir().join("binlog.000002");
    for (option, bound, said) in [
        ("start", "binlog.000001:500", "begin later"),
        ("start", &bounds[0][2], "begin later"),
        ("start", "binlog.000004", "end before"),
        ("start", "2999-01-01", "end before"),
        ("start", "other.000002:4", "names such as binlog.000002"),
        ("stop", "binlog.000001:500", "before the start"),
        ("stop", "binlog.000009", "end at binlog.000003:4"),
        ("stop", "500", "FILE[:OFFSET]"),
    ] {
        let mut replay = replay(&server, &[&second]).with("filter", "exclude: *.*");
        replay.set(option, bound).launch().assert_fails_naming(&[option, said]);
    }
}

#[test]
fn on_mysql() {
    each_form(Kind::MySql84, "@@global.gtid_executed");
}

#[test]
fn on_mariadb() {
    each_form(Kind::MariaDb, "@@global.gtid_binlog_pos");
}
