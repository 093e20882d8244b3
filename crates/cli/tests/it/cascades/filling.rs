//! What goes on while the index of a large table is filled.

use rowtide_testkit::{Kind, Server};

use super::{FAMILY, assert_copied, create, run};
use crate::bootstrap::Shop;
use crate::monitoring::Http;

#[test]
fn a_filling_pauses_for_changed_rows_and_for_a_bootstrap() {
    let server = Server::start(Kind::MariaDb);
    let shop = Shop::new(&server, 2);
    // In the order of their fillings. At the rate below, the second takes longer than a test waits.
    for (table, parent, rows) in [("a_long", 1, 1500), ("b_endless", 2, 200_000), ("c_short", 2, 3)] {
        shop.sql(format!(
            "CREATE TABLE $db.{table} (id INT PRIMARY KEY, item INT, FOREIGN KEY (item) REFERENCES items (id) ON DELETE CASCADE)
             SELECT seq AS id, {parent} AS item FROM $db.seq_1_to_{rows}"
        ));
    }
    let http = Http::new();
    let rowtide = shop.instance().with("filter", "exclude: *.*, include: probe.*, include: /^shop[0-9]*$/.*");
    let mut rowtide = http.serve(rowtide.with("bootstrap_max_rows_per_second", 400)).started();
    create(&server, "shop", FAMILY);
    let is_complete = format!("the index of \"{}.a_long\" is complete", shop.name);
    let change = || run(&server, "shop", "UPDATE customers SET id = id + 10 ORDER BY id DESC");
    rowtide.wait_until("the first index", |it| {
        change();
        it.catch_up().log().contains(&is_complete)
    });

    shop.request("c_short", None);
    shop.served(&mut rowtide);
    change();
    rowtide.catch_up();
    let customer = server.column("SELECT MAX(id) FROM shop.customers").remove(0);
    let last = format!(r#""customer":{customer},"note":"v""#);
    rowtide.wait_until("the changed rows", |it| it.lines().iter().any(|line| line.contains(&last)));
    http.wait_for_figure("rowtide_cascade_tables{state=\"owing\"}", |count| count == 0.0);
    assert_copied(&server, rowtide.catch_up(), "shop", &[]);
    assert!(!rowtide.log().contains("b_endless\" is complete"));

    shop.sql("DELETE FROM $db.items WHERE id = 1");
    let messages = rowtide.catch_up().messages(&shop.name);
    assert_eq!(messages.iter().filter(|it| it["table"] == "a_long" && it["type"] == "delete").count(), 1500);
}
