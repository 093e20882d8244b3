//! Tables whose rows foreign keys change.

use super::{MARIADB, expect, expect_refusal, logged, unlogged};
use crate::bootstrap::{Shop, while_writing};

#[test]
fn rows_that_cascades_keep_changing_are_no_differences() {
    let shop = Shop::new(&MARIADB, 0);
    let db = &*shop.name;
    let mut daemon = shop.instance().started();
    logged(
        shop.server,
        db,
        &[
            "CREATE TABLE parts (id INT PRIMARY KEY, item INT, n INT,
               FOREIGN KEY (item) REFERENCES items (id) ON DELETE CASCADE ON UPDATE CASCADE)",
            "INSERT INTO items VALUES (0, 'stays'), (1, 'moves'), (-1, 'goes')",
            "INSERT INTO parts SELECT seq, CAST(seq % 3 AS SIGNED) - 1, 0 FROM seq_1_to_300",
        ],
    );
    let write = |_| "UPDATE $db.items SET id = id + 1 WHERE id > 0;DO SLEEP(0.05)".to_owned();
    while_writing(&shop, write, || expect(&daemon, db, &["--table=parts"], 0, [300, 0, 0, 0]));

    expect(&daemon, db, &[], 0, [303, 0, 0, 0]);
    daemon.stop();
    logged(shop.server, db, &["DELETE FROM items WHERE id < 0"]);
    expect_refusal(&daemon, db, &["--table=parts", "--wait=0"], "has not reached");
    unlogged(shop.server, db, &["UPDATE parts SET n = 1 WHERE id = 1"]);
    expect(daemon.launch(), db, &["--table=parts"], 1, [199, 1, 0, 0]);
}
