//! Changes whose rows an index has not seen.

use rowtide_testkit::{Kind, Server};

use super::{FAMILY, assert_copied, create, run, settle, watched};
use crate::bootstrap::Shop;
use crate::monitoring::Http;

#[test]
fn they_lead_to_no_wrong_copy() {
    let server = Server::start(Kind::MariaDb);
    a_text_key_that_comes_back_in_another_case_keeps_its_children(&server);
    a_load_mends_the_index_after_unlogged_writes(&server);
    a_statement_on_an_excluded_parent_is_a_stop(&server);
}

fn a_text_key_that_comes_back_in_another_case_keeps_its_children(server: &Server) {
    let (rowtide, http) = watched(server);
    let mut rowtide = rowtide.started();
    // Under this collation, `orders` has no index.
    create(
        server,
        "spelled",
        "CREATE TABLE customers (id VARCHAR(9) COLLATE utf8mb4_uca1400_ai_cs PRIMARY KEY);
         CREATE TABLE orders (id INT PRIMARY KEY, customer VARCHAR(9) COLLATE utf8mb4_uca1400_ai_cs,
           FOREIGN KEY (customer) REFERENCES customers (id) ON DELETE CASCADE);
         CREATE TABLE items (code VARCHAR(9) PRIMARY KEY, order_id INT,
           FOREIGN KEY (order_id) REFERENCES orders (id) ON DELETE CASCADE);
         CREATE TABLE parts (id INT PRIMARY KEY, code VARCHAR(9), FOREIGN KEY (code) REFERENCES items (code) ON DELETE CASCADE);
         INSERT INTO customers VALUES ('a'); INSERT INTO orders VALUES (1, 'a'); INSERT INTO items VALUES ('abc', 1);
         DELETE FROM customers;
         INSERT INTO orders VALUES (1, NULL), (2, NULL); INSERT INTO items VALUES ('ABC', 2); INSERT INTO parts VALUES (1, 'ABC');
         DELETE FROM orders WHERE id = 1;",
    );
    rowtide.catch_up();
    http.wait_for_figure("rowtide_cascade_tables{state=\"unindexed\"}", |count| count == 1.0);
    let messages = rowtide.messages("spelled");
    let deleted: Vec<_> = messages.iter().filter(|it| it["type"] == "delete").map(|it| &it["table"]).collect();
    assert_eq!(deleted, ["customers", "orders"]);
}

fn a_load_mends_the_index_after_unlogged_writes(server: &Server) {
    const REFILLED: &str = "is filled again";
    let shop = Shop::new(server, 3);
    let http = Http::new();
    let mut rowtide = http.serve(shop.instance()).started();
    let script =
        "CREATE TABLE parts (id INT PRIMARY KEY, item INT, FOREIGN KEY (item) REFERENCES items (id) ON DELETE CASCADE);
        INSERT INTO parts VALUES (1, 1), (2, 2), (3, NULL);";
    run(server, &shop.name, script);
    shop.request("parts", None);
    shop.served(&mut rowtide);
    assert!(!rowtide.log().contains(REFILLED));

    let unlogged = |script| run(server, &shop.name, &format!("SET sql_log_bin = 0; {script}; SET sql_log_bin = 1;"));
    let wait_for_fillings = |rowtide: &mut rowtide_testkit::Rowtide<'_>, count| {
        rowtide.wait_until("the index", |it| it.log().matches("parts\" is complete\n").count() == count);
    };
    unlogged("INSERT INTO parts VALUES (4, 1); UPDATE parts SET item = 2 WHERE id = 1");
    shop.request("parts", None);
    shop.served(&mut rowtide);
    wait_for_fillings(&mut rowtide, 1);
    shop.sql("DELETE FROM $db.items WHERE id = 1");
    assert_copied(server, rowtide.catch_up(), &shop.name, &["items"]);

    unlogged("DELETE FROM parts WHERE id = 2");
    crate::verify::run(&rowtide, &shop.name, &["--table=parts", "--repair"]);
    wait_for_fillings(&mut rowtide, 2);
    run(server, &shop.name, "INSERT INTO parts VALUES (2, 3); DELETE FROM items WHERE id = 2;");
    settle(&mut rowtide, &http);
    assert_copied(server, &mut rowtide, &shop.name, &["items"]);
}

fn a_statement_on_an_excluded_parent_is_a_stop(server: &Server) {
    create(server, "family", FAMILY);
    let instance = || crate::rowtide(server).with_state_dir().with("filter", "exclude: family.customers");
    let mut usual = instance().started();
    let mut off = instance().with("cascades", "off").started();
    run(
        server,
        "family",
        "SET binlog_format = STATEMENT; DELETE FROM customers WHERE id = 1; SET binlog_format = ROW;",
    );
    usual.assert_fails_naming(&["family.customers", "family.items", "binlog_format=ROW", "--ignore_missed_changes"]);
    assert!(off.catch_up().messages("family").is_empty());
}
