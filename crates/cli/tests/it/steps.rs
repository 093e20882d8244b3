//! Steps that the tests of transactions and of unknown tables share.

use rowtide_testkit::{Rowtide, Server};

/// Makes `shop` anew, with `items (id, name)`.
pub(crate) fn fresh_shop(server: &Server) {
    server.sql("DROP DATABASE IF EXISTS shop");
    crate::create_items(server);
}

/// The statement that adds an item.
pub(crate) fn insert(id: i64) -> String {
    format!("INSERT INTO shop.items (id) VALUES ({id})")
}

/// The `id` of each row of `shop` that has been delivered.
pub(crate) fn ids(rowtide: &mut Rowtide<'_>) -> Vec<i64> {
    rowtide.messages("shop").iter().filter_map(|message| message["data"]["id"].as_i64()).collect()
}

/// The end of the binlog, as `--init_position` takes it.
pub(crate) fn log_end(server: &Server) -> String {
    let (file, offset) = server.position();
    format!("{file}:{offset}")
}

/// Runs `statement` without logging it.
pub(crate) fn unlogged(server: &Server, statement: &str) {
    server.sql_all(["SET sql_log_bin = 0", statement, "SET sql_log_bin = 1"]);
}

/// Starts a stopped instance at the `--init_position` that its error has named.
#[track_caller]
pub(crate) fn start_as_advised(rowtide: &mut Rowtide<'_>) {
    let log = rowtide.log();
    let advice = log.rsplit_once("--init_position=").and_then(|(_, rest)| rest.split_whitespace().next());
    rowtide.set("init_position", advice.expect("the error names a position")).start().unset("init_position");
}

/// Purges every binlog file that the server has now.
pub(crate) fn purge(server: &Server) {
    server.sql("FLUSH LOGS");
    // A server keeps a file for as long as a session reads it, or its own recovery may need it.
    rowtide_testkit::wait_until("the purge", || {
        server.set_mark();
        server.sql(format!("PURGE BINARY LOGS TO '{}'", server.position().0));
        server.sql("SHOW BINARY LOGS").len() == 1
    });
}
