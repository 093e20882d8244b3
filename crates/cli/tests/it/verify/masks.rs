//! Comparing and repairing under masks.

use std::fs;

use super::{MARIADB, expect, expect_refusal, logged, run, unlogged};
use crate::bootstrap::Shop;

const SECRET: &str = "hidden";

#[test]
fn rows_with_a_hashed_key_are_repaired_and_no_value_shows() {
    let shop = Shop::new(&MARIADB, 0);
    let db = &*shop.name;
    shop.sql("CREATE TABLE $db.people (mail VARCHAR(20), no INT, card CHAR(12), phone TEXT, PRIMARY KEY (mail, no))");
    let daemon = shop.instance().with("mask_key_file", "key");
    fs::write(daemon.folder().join("key"), "0123456789abcdef".repeat(4)).unwrap();
    let mask = |rule: &str| format!("{db}.people.mail={rule}, {db}.people.card=last(2), {db}.people.phone=drop");
    let mut daemon = daemon.with("mask", mask("hash")).started();
    let fill =
        format!("INSERT INTO people SELECT CONCAT('{SECRET}\"', seq), 1, '{SECRET}42', '{SECRET}' FROM seq_1_to_5");
    logged(shop.server, db, &[&fill]);
    unlogged(shop.server, db, &["UPDATE people SET phone = 'other', card = CONCAT('x', card)"]);
    expect(&daemon, db, &[], 0, [5, 0, 0, 0]);
    expect_refusal(&daemon, db, &[&format!("--mask={}", mask("first(3)"))], "Only `hash` tells rows apart");

    let logged_before = shop.server.position();
    let harm = ["UPDATE people SET card = '43' WHERE mail LIKE '%1'", "UPDATE people SET no = 2 WHERE mail LIKE '%2'"];
    unlogged(shop.server, db, &harm);
    let outcome = run(&daemon, db, &["--repair"]);
    assert!(outcome.code == 1 && outcome.text.contains("3 matching, 1 different, 1 missing, 1 extra"));
    assert!(!outcome.text.contains(SECRET));
    expect(&daemon, db, &[], 0, [5, 0, 0, 0]);

    // Requests and checkpoints are rows of the state database, so the binlog has all that they have ever held.
    let (file, offset) = logged_before;
    let binlog = fs::read(shop.server.data_dir().join(file)).unwrap();
    let since = String::from_utf8_lossy(&binlog[offset as usize..]);
    assert!(since.contains("is_sealed"));
    for text in [&*since, &daemon.log(), &daemon.lines().concat()] {
        assert!(!text.contains(SECRET) && !text.contains("68696464656e"));
    }
}
