//! What a script does to messages.

use rowtide_testkit::{Kind, Server};

use super::{SERVER, items, scripted, set_script};
use crate::bootstrap::Shop;
use crate::replay::{complete, replaying, rotate};

#[test]
fn commit_is_on_the_last_row_that_is_sent_and_suppressed_rows_move_the_position() {
    let shop = Shop::new(&SERVER, 0);
    let mut instance = scripted(&shop, "if (row.data.name == 'no') row.suppress();").started();
    shop.sql("INSERT INTO $db.items VALUES (1, 'no'), (2, 'yes'), (3, 'no'), (4, 'yes'), (5, 'no')");
    // This transaction takes several batches.
    shop.sql("INSERT INTO $db.items SELECT seq, IF(seq < 5000, 'yes', 'no') FROM $db.seq_10_to_6000");
    let sent = items(instance.catch_up());
    assert_eq!(sent[0], r#""type":"insert","xoffset":1,"data":{"id":2,"name":"yes"}}"#);
    let commits = Vec::from_iter(sent.iter().filter(|line| line.contains("commit")));
    assert_eq!(commits, [&sent[1], &sent[4991]]);
    assert_eq!((sent.len(), &*sent[4991]), (4992, r#""type":"insert","commit":true,"data":{"id":4999,"name":"yes"}}"#));

    // Without the script, a row whose transaction were not behind the position would be delivered.
    set_script(instance.stop(), "function process_row(row) { row.suppress(); logger.info('saw {}', row.data.id); }");
    shop.sql("INSERT INTO $db.items VALUES (7000, 'no')");
    instance.launch().wait_until("the row", |it| it.log().contains("script.js: saw 7000")).stop();
    assert_eq!(items(instance.unset("javascript").start()), sent);
}

#[test]
fn changes_meet_the_options_that_shape_messages() {
    let shop = Shop::new(&SERVER, 0);
    let body = "row.query = row.data.name == 'a' ? 'masked, at some length' : null;
        row.data.id += 10;
        row.data.putAll({name_length: row.data.name.length, secret_copy: 1, nothing: null});
        if (row.type == 'update') row.old_data.clear();
        row.extra_attributes.putAll({from_here: [row.server_id > 0, row.xid > 0, row.position.split('-').length], none: null});";
    let options = [
        ("output_row_query", "true"),
        ("row_query_max_length", "6"),
        ("output_primary_keys", "true"),
        ("output_nulls", "false"),
        ("output_naming_strategy", "underscore_to_camelcase"),
        ("exclude_columns", "name,/secret.*/"),
    ];
    let mut instance = options.iter().fold(scripted(&shop, body), |it, (name, value)| it.with(name, value)).started();
    shop.sql("INSERT INTO $db.items VALUES (1, 'a'), (2, 'bb')");
    shop.sql("UPDATE $db.items SET id = 3 WHERE id = 1");
    let extra = r#""from_here":[true,true,3],"none":null"#;
    let expected = [
        format!(
            r#""query":"masked","type":"insert","xoffset":0,{extra},"primaryKey":[11],"data":{{"id":11,"nameLength":1}}}}"#
        ),
        format!(r#""type":"insert","commit":true,{extra},"primaryKey":[12],"data":{{"id":12,"nameLength":2}}}}"#),
        format!(
            r#""query":"masked","type":"update","commit":true,{extra},"primaryKey":[13],"data":{{"id":13,"nameLength":1}}}}"#
        ),
    ];
    assert_eq!(items(instance.catch_up()), expected);
}

#[test]
fn ddl_truncations_heartbeats_and_the_log() {
    let shop = Shop::new(&SERVER, 0);
    let mut instance = shop.instance().with("output_ddl", true).with("output_truncate", true);
    let script = r"logger.info('top level');
        function process_ddl(ddl) {
            if (/hidden/.test(ddl.sql)) ddl.suppress();
            ddl.extra_attributes.about = [ddl.type, ddl.change.type, ddl.change.def.columns.size()].join(' ');
        }
        function process_row(row) { row.extra_attributes.kind = row.type; }
        function process_heartbeat(beat) { logger.warn('beat {}\n{}', beat.heartbeat / 1000 > beat.timestamp - 600, 1, 2); }";
    set_script(&mut instance, script).start();
    shop.sql("ALTER TABLE $db.items ADD hidden INT");
    shop.sql("ALTER TABLE $db.items ADD shown INT");
    shop.sql("TRUNCATE $db.items");
    let sent = items(instance.catch_up());
    assert!(sent.len() == 2 && sent[0].ends_with(r#"ADD shown INT","about":"ddl table-alter 4"}"#), "{sent:?}");
    assert_eq!(sent[1], r#""type":"truncate","commit":true,"kind":"truncate","data":{}}"#);
    instance.wait_until("a heartbeat", |it| it.log().contains(r"WARN script.js: beat true\n1 2"));
    assert_eq!(instance.log().matches("top level").count(), 1);
}

#[test]
fn a_replay_runs_the_script_too() {
    let server = Server::start(Kind::MariaDb);
    let shop = Shop::new(&server, 2);
    let mut replay =
        replaying(scripted(&shop, "row.data.name = state.seen = (state.seen || 0) + 1;"), &[&rotate(&server)]);
    let names = Vec::from_iter(complete(&mut replay).messages(&shop.name).iter().map(|it| it["data"]["name"].as_u64()));
    assert_eq!(names, [Some(1), Some(2)]);
}
