//! A script that fails stops the stream, and loses nothing.

use super::{SERVER, items, on_items, scripted, set_script};
use crate::bootstrap::Shop;
use crate::operate::assert_says;

#[test]
fn in_a_transaction() {
    let shop = Shop::new(&SERVER, 0);
    let mut instance = scripted(&shop, "row.data.name = row.data.name.toUpperCase();").started();
    shop.sql("INSERT INTO $db.items VALUES (1, 'a')");
    shop.sql("INSERT INTO $db.items VALUES (2, 'b'), (3, NULL)");
    let row = format!(r#"row 2 of "{}.items" in the event at {}:"#, shop.name, SERVER.position().0);
    instance.assert_fails_naming(&["script.js:2:", "TypeError", &row, "--init_position"]);
    assert_eq!(items(&mut instance).len(), 1);

    set_script(&mut instance, &on_items("for (;;);")).set("javascript_timeout", 50).launch();
    instance.assert_fails_naming(&["script.js:", "50 ms", "--javascript_timeout", "row 1 of"]);

    set_script(instance.unset("javascript_timeout"), &on_items("row.data.name = row.data.name?.toUpperCase();"))
        .start();
    let expected = serde_json::json!([{"id": 1, "name": "A"}, {"id": 2, "name": "B"}, {"id": 3, "name": null}]);
    assert_eq!(instance.rows(&shop.name), expected);

    set_script(instance.stop(), &on_items("if (row.data.id == 6) throw 'never';"));
    for values in ["(4)", "(5), (6), (7)", "(8)"] {
        shop.sql(format!("INSERT INTO $db.items (id) VALUES {values}"));
    }
    instance.launch().assert_fails_naming(&["never", "`rowtide position skip`"]);
    assert_says(&instance, &["position", "skip"], &["never", "1 transaction with 3 rows"]);
    let messages = instance.start().messages(&shop.name);
    assert_eq!(Vec::from_iter(messages.iter().filter_map(|it| it["data"]["id"].as_u64())), [1, 2, 3, 4, 8]);
}

#[test]
fn in_a_bootstrap() {
    let shop = Shop::new(&SERVER, 3);
    let mut instance = scripted(&shop, "if (row.data.id == 2) throw 'not yet';").started();
    shop.request("items", None);
    instance.assert_fails_naming(&["script.js:2:", "not yet", "bootstrap of"]);

    let script = "function process_row(row) {
        if (row.database != 'probe' && row.type != 'bootstrap-insert') throw row.type + ' on ' + row.table;
        if (row.data.id == 1 && row.table == 'items') row.suppress();
        row.extra_attributes.at = [row.position, row.xid];
    }";
    set_script(&mut instance, script).start();
    instance.wait_until("the load", |it| items(it).last().is_some_and(|last| last.contains("bootstrap-complete")));
    let row = |id| format!(r#""type":"bootstrap-insert","at":[null,null],"data":{{"id":{id},"name":"first"}}}}"#);
    let border = |kind| format!(r#""type":"bootstrap-{kind}","data":{{}}}}"#);
    assert_eq!(items(&mut instance), [border("start"), row(2), row(3), border("complete")]);
}
