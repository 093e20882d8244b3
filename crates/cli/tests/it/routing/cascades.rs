//! Versions, markers and the filter, on the rows that foreign keys change.

use serde_json::{Value, json};

use super::{SERVER, instance};

#[test]
fn derived_rows_have_versions_are_counted_and_leave_the_filter() {
    let filter = "exclude: *.*, include: probe.*, include: derived.*, exclude: derived.reviews.customer=null";
    let rowtide = instance("derived").with("filter", filter).with("output_version", true);
    let mut rowtide = rowtide.with("transaction_topic", "commits").started();
    SERVER.script(
        "CREATE DATABASE derived; USE derived; CREATE TABLE customers (id INT PRIMARY KEY);
        CREATE TABLE orders (id INT PRIMARY KEY, customer INT, total INT,
            FOREIGN KEY (customer) REFERENCES customers (id) ON DELETE CASCADE);
        CREATE TABLE reviews (id INT PRIMARY KEY, customer INT, stars INT,
            FOREIGN KEY (customer) REFERENCES customers (id) ON DELETE SET NULL);
        CREATE TABLE visits (id INT PRIMARY KEY, customer INT, minutes INT,
            FOREIGN KEY (customer) REFERENCES customers (id) ON DELETE SET NULL);
        BEGIN; INSERT INTO customers VALUES (1); INSERT INTO orders VALUES (1, 1, 0), (2, 1, 0);
        INSERT INTO reviews VALUES (1, 1, 0); INSERT INTO visits VALUES (1, 1, 0);
        DELETE FROM customers; UPDATE reviews SET stars = 1; COMMIT;",
    );
    rowtide.wait_until("the changed row", |it| it.messages("derived").iter().any(|it| it["type"] == "update"));
    let lines = rowtide.catch_up().lines().iter().filter(|line| line.contains("derived"));
    let messages = Vec::from_iter(lines.map(|line| serde_json::from_str::<Value>(line).unwrap()));
    assert!(messages.is_sorted_by(|a, b| a["version"].as_str() < b["version"].as_str()), "{messages:#?}");

    let [rows @ .., marker, read_again] = &messages[..] else { panic!("{messages:#?}") };
    let count = |table, count| json!({"database": "derived", "table": table, "count": count});
    let tables = json!([count("customers", 2), count("orders", 4), count("reviews", 2), count("visits", 1)]);
    assert_eq!((&marker["count"], &marker["tables"]), (&json!(rows.len()), &tables));
    assert!(rows.iter().all(|row| row["transaction"] == marker["transaction"]));
    assert_eq!((&read_again["table"], &read_again["transaction"]), (&json!("visits"), &Value::Null));
}
