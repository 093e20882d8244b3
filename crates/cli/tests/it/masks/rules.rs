//! What each rule gives, and the rules that are refused.

use rowtide_testkit::{Kind, Server};
use serde_json::{Value, json};

use super::masked;
use crate::bootstrap::{MYSQL, Shop};
use crate::messages::exclusion::DIGEST;
use crate::operate::{Checks, assert_refuses, assert_says};
use crate::steps::unlogged;

fn fields(messages: &[Value], name: &str) -> Value {
    messages.iter().map(|message| message[name].clone()).collect()
}

#[test]
fn each_mask_gives_its_value_in_data_old_and_keys() {
    let shop = Shop::new(&MYSQL, 0);
    shop.sql(
        "CREATE TABLE $db.people (email VARCHAR(40) PRIMARY KEY, phone TEXT, born DATE, name TEXT, pay INT, zip TEXT,
         card BIGINT, doc JSON, text_doc TEXT)",
    );
    let mask = "$db.people.email=hash, phone=drop, born=null, people.name='n\"a', pay=0, zip=first(2), card=last(4), \
        doc->$.mail=hash, doc->$.kin.age=drop, doc->'$.\"a b\"[1]'=null, doc->$**.pin=last(1), text_doc->$.mail='-'";
    let mut instance = masked(&shop, mask).with("output_primary_keys", true).started();
    let document =
        r#"{"mail": "ann@example.org", "kin": [{"age": 7, "x": {"pin": 1234}}], "a b": [1, 2], "pin": null}"#;
    MYSQL.script(format!(
        r#"USE {}; SET binlog_row_value_options = 'PARTIAL_JSON';
        INSERT INTO people VALUES ('ann@example.org', '555', '1990-01-01', 'Ann', 9, 'é"1 2AB', 41111234, '{document}',
            '{{"\\u006dail": "ann"}}');
        UPDATE people SET phone = '556', born = '1991-01-01', name = 'Anne', pay = 10, zip = 'é"2', card = 41115678,
            doc = JSON_REPLACE(doc, '$.kin[0].x.pin', 4325, '$.kin[0].age', 8), text_doc = '{{"mail": "ann"';
        UPDATE people SET name = NULL, zip = NULL, doc = JSON_QUOTE('{{"mail": "ann"}}');"#,
        shop.name
    ));

    let messages = instance.catch_up().messages(&shop.name);
    let doc = |pin| json!({"mail": DIGEST, "kin": [{"x": {"pin": pin}}], "a b": [1, null], "pin": null});
    let row = |name: Value, zip: Value, card, doc: Value, text| json!({"email": DIGEST, "born": null, "name": name, "pay": 0, "zip": zip, "card": card, "doc": doc, "text_doc": text});
    let masked_text = r#"{"\u006dail":"-"}"#;
    let rows = [
        row(json!("n\"a"), json!("é\""), "1234", doc("4"), masked_text),
        row(json!("n\"a"), json!("é\""), "5678", doc("5"), "null"),
        row(Value::Null, Value::Null, "5678", Value::Null, "null"),
    ];
    assert_eq!(fields(&messages, "data"), json!(rows));
    let olds = json!([
        null,
        {"card": "1234", "doc": doc("4"), "text_doc": masked_text},
        {"name": "n\"a", "zip": "é\"", "doc": doc("5")}
    ]);
    assert_eq!(fields(&messages, "old"), olds);
    assert_eq!(fields(&messages, "primary_key"), json!([[DIGEST], [DIGEST], [DIGEST]]));
}

#[test]
fn only_listed_columns_are_delivered_and_a_rename_that_is_not_logged_uncovers_nothing() {
    let shop = Shop::new(&MYSQL, 0);
    shop.sql("CREATE TABLE $db.people (id INT PRIMARY KEY, phone TEXT)");
    let only = format!("{}.items.id", shop.name);
    let mut instance = masked(&shop, "$db.people.phone='-'").with("include_columns", only).started();
    shop.sql("ALTER TABLE $db.items ADD later INT");
    shop.sql("INSERT INTO $db.items VALUES (1, 'tea', 2)");
    instance.catch_up().stop();
    unlogged(&MYSQL, &format!("ALTER TABLE {}.people RENAME COLUMN phone TO tel", shop.name));
    shop.sql("INSERT INTO $db.people VALUES (2, '555')");
    instance.set("recapture_schema", true).start();
    assert_eq!(instance.catch_up().rows(&shop.name), json!([{"id": 1}, {"id": 2, "tel": "-"}]));
}

#[test]
fn a_rule_that_matches_nothing_is_refused_unless_its_column_has_gone_or_is_to_come() {
    let shop = Shop::new(&MYSQL, 0);
    let rule = |column: &str| format!("{}.items.{column}=null", shop.name);
    let mut instance = masked(&shop, "$db.items.nmae=null");
    let nearest = format!("the nearest is \"{}.items.name\"", shop.name);
    instance.launch().assert_fails_naming(&["nmae", &nearest]);
    assert!(Checks::of(&instance).text("masks").contains(&nearest));
    instance.set("mask", rule("name")).start().stop();

    // The rows that wait still have the old name.
    shop.sql("INSERT INTO $db.items VALUES (1, 'tea')");
    shop.sql("ALTER TABLE $db.items RENAME COLUMN name TO title, ADD note TEXT");
    shop.sql("INSERT INTO $db.items VALUES (2, 'tea', 'hot')");
    instance.set("mask", rule("title")).launch().assert_fails_naming(&["title", "at the stream's position"]);
    instance.set("mask", [rule("name"), rule("note")].join(",")).start();
    shop.sql("ALTER TABLE $db.items DROP note");
    instance.catch_up().stop().start();
    assert_eq!(instance.rows(&shop.name), json!([{"id": 1, "name": null}, {"id": 2, "title": null, "note": null}]));

    instance.stop().unset("mask_key_file").set("mask", "name=hash");
    assert_refuses(&instance, &["position", "show"], &["mask_key_file"]);
}

#[test]
fn no_key_holds_a_hash_that_a_guess_could_be_checked_against() {
    let shop = Shop::new(&MYSQL, 0);
    let mut instance = masked(&shop, "$db.*.email=drop").with("output_primary_keys", true);
    instance.unset("mask_key_file").start();
    shop.sql("CREATE TABLE $db.people (email VARCHAR(40) PRIMARY KEY)");
    instance.catch_up();
    shop.sql("INSERT INTO $db.people VALUES ('ann@example.org')");
    instance.assert_fails_naming(&["people", "email", "mask_key_file"]);
    assert!(Checks::of(&instance).text("masks").contains("mask_key_file"));
    instance.launch().assert_fails_naming(&["people.email", "mask_key_file"]);

    instance.set("mask_key_file", "mask.key").start();
    assert_eq!(fields(&instance.catch_up().messages(&shop.name), "primary_key"), json!([[DIGEST]]));
}

#[test]
fn the_copy_of_a_query_is_masked_however_it_is_logged_and_a_dump_is_not() {
    for server in [&Server::start(Kind::MySql57), &MYSQL, &Server::start(Kind::MariaDb)] {
        let shop = Shop::new(server, 1);
        let mut instance = masked(&shop, "$db.items.name=null").started();
        let copy = |name: &str, engine: &str, condition: &str| {
            shop.sql(format!(
                "CREATE TABLE $db.{name} ENGINE={engine} CHARSET=latin1 SELECT * FROM $db.items {condition}"
            ))
        };
        copy("a", "InnoDB", "");
        copy("b", "MyISAM", "");
        copy("empty_one", "InnoDB", "WHERE id < 0");
        // The parent of a foreign key is logged in another way.
        shop.sql(
            "CREATE TABLE $db.`dumped` (\n  `id` int NOT NULL,\n  `name` text,\n  FOREIGN KEY (`id`) REFERENCES `items` (`id`)\n) \
             ENGINE=InnoDB DEFAULT CHARSET=latin1",
        );
        copy("c", "MyISAM", "");
        instance.catch_up().stop();
        copy("passed", "InnoDB", "");
        assert_says(&instance, &["position", "set", "now"], &["Stored"]);
        instance.start();
        for table in ["empty_one", "passed", "dumped"] {
            shop.sql(format!("INSERT INTO $db.{table} VALUES (1, 'tea')"));
        }
        let rows = instance.catch_up().rows(&shop.name);
        assert_eq!(fields(rows.as_array().unwrap(), "name"), json!([null, null, null, null, null, "tea"]), "{rows}");
    }
}

#[test]
fn doctor_lists_what_is_covered_and_what_repeats_it() {
    let shop = Shop::new(&MYSQL, 0);
    shop.sql(
        "CREATE TABLE $db.people (email CHAR(40) PRIMARY KEY, host CHAR(40) AS (SUBSTRING_INDEX(email, '@', -1)))",
    );
    shop.sql(
        "CREATE TABLE $db.visits (id INT PRIMARY KEY, guest CHAR(40), FOREIGN KEY (guest) REFERENCES people (email))",
    );
    let mut instance = masked(&shop, "$db.people.email=hash, $db.*.fax=drop").started();
    shop.sql("RENAME TABLE $db.people TO $db.folk");
    instance.catch_up().stop();

    let checks = Checks::of(&instance);
    let db = &shop.name;
    let covered = format!(
        "mask \"{db}.people.email\" (hash) covers \"{db}.folk.email\"\nmask \"{db}.*.fax\" (drop) covers nothing"
    );
    assert_eq!(checks.text("masks"), covered);
    let leaks = checks.text("masked-values");
    assert!(leaks.contains(&format!("{db}.folk.host")) && leaks.contains(&format!("{db}.visits.guest")), "{leaks}");
}

#[test]
fn no_definition_has_the_labels_defaults_or_bounds_of_a_masked_column() {
    let shop = Shop::new(&MYSQL, 0);
    let mut instance =
        masked(&shop, "$db.*./^(ward|age)$/=hash").with("output_ddl", true).with("output_truncate", true).started();
    shop.sql(
        "CREATE TABLE $db.stays (age INT DEFAULT 7531, ward ENUM('oncology') DEFAULT 'oncology', kind ENUM('shown'),
         is_old BOOL AS (age > 7531)) PARTITION BY RANGE (age) (PARTITION a VALUES LESS THAN (7531))",
    );
    shop.sql("ALTER TABLE $db.stays ADD PARTITION (PARTITION b VALUES LESS THAN (75310))");
    shop.sql("ALTER TABLE $db.stays RENAME COLUMN ward TO unit");
    shop.sql("ALTER TABLE $db.stays DROP PARTITION a");

    let mut messages = instance.catch_up().messages(&shop.name);
    messages.iter_mut().filter_map(Value::as_object_mut).for_each(|it| it.retain(|_, value| !value.is_number()));
    let sent = json!(messages).to_string();
    assert!(sent.contains("age INT DEFAULT 0") && sent.contains("shown"), "{sent}");
    assert!(!sent.contains("oncology") && !sent.contains("7531"), "{sent}");
}
