//! Cascades under a filter and masks.

use std::fs;
use std::path::Path;

use rowtide_testkit::{Kind, Server};
use serde_json::json;

use super::{FAMILY, assert_copied, create, outline, run, settle, watched};

fn has_text(path: &Path, text: &str) -> bool {
    match fs::read_dir(path) {
        Ok(entries) => entries.map(Result::unwrap).any(|entry| has_text(&entry.path(), text)),
        Err(_) => String::from_utf8_lossy(&fs::read(path).unwrap()).contains(text),
    }
}

#[test]
fn excluded_tables_rows_and_columns_still_count_and_stay_out() {
    let server = Server::start(Kind::MySql80);
    let (rowtide, http) = watched(&server);
    let filter = "exclude: shop.customers, exclude: shop.orders, exclude: club.cards.kind=secret-kind";
    let rowtide = rowtide.with("filter", filter).with("exclude_columns", "email").with("output_primary_keys", true);
    let mut rowtide = rowtide.started();
    create(&server, "shop", FAMILY);
    run(&server, "shop", "DELETE FROM customers WHERE id = 1; UPDATE orders SET id = 31 WHERE id = 30;");
    run(
        &server,
        "shop",
        "XA START 'a'; DELETE FROM customers WHERE id = 2; XA END 'a'; XA PREPARE 'a'; XA COMMIT 'a';",
    );
    create(
        &server,
        "club",
        "CREATE TABLE members (id INT PRIMARY KEY);
         CREATE TABLE cards (email VARCHAR(30) PRIMARY KEY, member INT, kind VARCHAR(20), note VARCHAR(20),
           FOREIGN KEY (member) REFERENCES members (id) ON DELETE CASCADE ON UPDATE CASCADE);
         INSERT INTO members VALUES (1), (2);
         INSERT INTO cards VALUES ('secret-a', 1, 'open', 'a'), ('secret-b', 1, 'secret-kind', 'b'), ('secret-c', 2, 'open', 'c');
         DELETE FROM members WHERE id = 1; UPDATE members SET id = 3;",
    );
    settle(&mut rowtide, &http);
    assert_copied(&server, &mut rowtide, "shop", &["customers", "orders"]);
    assert!(rowtide.messages("shop").iter().all(|it| it["table"] == "items" || it["table"] == "reviews"));
    let expected = json!([
        ["delete", "cards", {"member": 1, "kind": "open"}],
        ["delete", "members", {"id": 1}],
        ["update", "members", {"id": 3}, {"id": 2}],
        ["update", "cards", {"member": 3, "kind": "open", "note": "c"}, {"member": 2}],
    ]);
    assert_eq!(outline(&mut rowtide, "club", 4), expected);
    let keys: Vec<_> = rowtide.messages("club").iter().map(|message| message["primary_key"].clone()).collect();
    assert!(keys[2] != keys[3] && keys[4] == keys[2] && keys[7] == keys[3], "{keys:?}");

    let folder = rowtide.stop().folder();
    assert!(has_text(&folder.join("state/rowtide-buffer"), "cards"), "the index is elsewhere");
    assert!(!has_text(folder, "secret-"));
}
