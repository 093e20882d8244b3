//! `rowtide bootstrap`.

use rowtide_testkit::{Rowtide, Signal};

use super::{MARIADB, Shop, count, loaded_ids};

/// The command for `daemon`'s stream, launched with `flags`.
fn command<'s>(shop: &Shop<'s>, daemon: &Rowtide<'_>, flags: &[(&str, &str)]) -> Rowtide<'s> {
    let mut command = shop.instance().with_words(["bootstrap"]);
    let state = daemon.folder().join("state");
    if state.exists() {
        command.set("state_dir", state.display());
    }
    flags.iter().for_each(|(name, value)| _ = command.set(name, shop.spell(value)));
    command.launch();
    command
}

fn with_each_store(rows: u32, scene: impl Fn(&Shop<'_>, Rowtide<'_>)) {
    let shop = Shop::new(&MARIADB, rows);
    scene(&shop, shop.instance());
    let shop = Shop::new(&MARIADB, rows);
    scene(&shop, shop.instance().with_state_dir());
}

#[test]
fn loads_a_table_or_a_database_and_shows_a_failure() {
    with_each_store(3, |shop, daemon| {
        shop.sql("CREATE TABLE $db.more SELECT 9 AS id");
        let mut daemon = daemon.started();
        let flags = [("database", "$db"), ("table", "items"), ("where", "id <> 2"), ("comment", "why")];
        assert!(command(shop, &daemon, &flags).wait_for_exit().success());
        // By the command's end, everything has been delivered.
        let messages = daemon.messages(&shop.name);
        assert!(loaded_ids(&messages) == [1, 3] && messages.iter().all(|message| message["comment"] == "why"));

        assert!(command(shop, &daemon, &[("database", "$db")]).wait_for_exit().success());
        assert_eq!(loaded_ids(&daemon.messages(&shop.name)), [1, 3, 1, 2, 3, 9]);
        command(shop, &daemon, &[("database", "$db"), ("table", "gone")])
            .assert_fails_naming(&["gone", "no such table"]);
        command(shop, &daemon, &[("monitor", "4")]).assert_fails_naming(&["no such table"]);
        command(shop, &daemon, &[("abort", "1")]).assert_fails_naming(&["no bootstrap 1"]);
        command(shop, &daemon, &[("table", "items")]).assert_fails_naming(&["database"]);
    });
}

#[test]
fn a_load_outlives_its_command_and_can_be_aborted() {
    with_each_store(5000, |shop, daemon| {
        let mut daemon = daemon.with("bootstrap_max_rows_per_second", 20).started();
        let mut first = command(shop, &daemon, &[("database", "$db"), ("table", "items")]);
        shop.wait_for_rows(&mut daemon, 1);
        assert_eq!(first.signal(Signal::INT).wait_for_exit().code(), Some(130));
        assert!(first.log().contains("--monitor 1"));

        assert!(command(shop, &daemon, &[("abort", "1")]).wait_for_exit().success());
        daemon.wait_until("the abort", |daemon| daemon.log().contains("aborted"));
        assert_eq!(count(&daemon.catch_up().messages(&shop.name), "bootstrap-complete"), 0);
    });
}

#[test]
fn needs_a_stream_that_has_run() {
    let shop = Shop::new(&MARIADB, 0);
    let (unused, flags) = (shop.instance(), [("database", "$db"), ("table", "items")]);
    command(&shop, &unused, &flags).assert_fails_naming(&["Start rowtide once"]);
    std::fs::create_dir(unused.folder().join("state")).unwrap();
    command(&shop, &unused, &flags).assert_fails_naming(&["Start rowtide once"]);
}
