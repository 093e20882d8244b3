//! The dashboard, in a real browser. `ROWTIDE_SCREENSHOTS` names a folder for pictures of each scene.

use std::env;
use std::path::Path;

use rowtide_testkit::{Browser, Kind, PASSWORD, Server};
use serde_json::json;

use super::{Http, launch_clogged, monitored};

const HOSTILE: &str = "<script>alert(1)</script><img src=x>";
/// In a row, a default, a label, a comment, a filter's rule, a condition and the text of an error.
const PRIVATE: &str = "hunter2";

fn photograph(page: &mut Browser, scene: &str) {
    if let Some(folder) = env::var_os("ROWTIDE_SCREENSHOTS") {
        page.save_screenshot(&Path::new(&folder).join(scene).with_extension("png"));
    }
}

fn background(page: &mut Browser) -> String {
    page.evaluate("getComputedStyle(document.body).backgroundColor").to_string()
}

#[test]
fn the_page_follows_a_stream_through_work_trouble_and_its_end() {
    let (server, mut page) = (Server::start(Kind::MariaDb), Browser::start());
    server.sql_all(["CREATE DATABASE shop", "CREATE TABLE shop.items (id INT PRIMARY KEY, name TEXT)"]);
    server.sql("INSERT INTO shop.items (id) SELECT seq FROM shop.seq_1_to_20000");
    let (rowtide, http) = monitored(&server);
    let mut rowtide =
        rowtide.with("http_path_prefix", "/cdc").with("client_id", HOSTILE).with("metrics_stall_timeout", 600);
    rowtide.set("filter", format!("exclude: shop.items.name = {PRIVATE}, exclude: shop.hidden"));
    rowtide.set("bootstrap_max_rows_per_second", 50).start();
    server.sql_all([
        &format!("CREATE TABLE shop.`{HOSTILE}` (id INT PRIMARY KEY, old INT) COMMENT '{PRIVATE}'"),
        &format!("ALTER TABLE shop.`{HOSTILE}` DROP old, ADD `<b>` ENUM('{PRIVATE}') DEFAULT '{PRIVATE}'"),
        &format!("INSERT INTO shop.`{HOSTILE}` (id) SELECT seq FROM shop.seq_1_to_77"),
        "CREATE TABLE shop.hidden (id INT)",
        &format!(
            "INSERT INTO maxwell.bootstrap (database_name, table_name, where_clause, comment, client_id) VALUES \
             ('shop', 'items', '{PRIVATE} = 1', NULL, '{HOSTILE}'), ('shop', 'items', NULL, '{PRIVATE}', '{HOSTILE}')"
        ),
    ]);

    let base = format!("http://127.0.0.1:{}/cdc", http.port());
    page.set_screen(1280, false);
    page.open(&base);
    assert_shows_everything(&mut page);
    assert_keeps_secrets_and_text(&mut page, &http);
    assert_suits_every_screen_and_reader(&mut page);
    assert_eq!(page.complaints(), [""; 0]);
    assert!(page.requests().iter().all(|url| url.starts_with(&base)), "{:?}", page.requests());

    server.sql("DELETE FROM maxwell.bootstrap");
    rowtide.stop();
    page.wait_for_text("#connection", &["does not answer"]);
    page.wait_for_text("#verdict", &["Connection lost", "The figures are those of"]);
    photograph(&mut page, "lost");

    let unclog = launch_clogged(&mut rowtide);
    server.sql("UPDATE shop.items SET name = REPEAT('x', 20)");
    page.wait_for_text("#verdict", &["Behind", "The sink"]);
    page.wait_for_text("[data-stage=sink]", &["Slow"]);
    let marked = page.evaluate("[document.querySelectorAll('.stage.warn').length, connection.innerText]");
    assert_eq!(marked, json!([1, ""]), "only the sink is marked, and the notice has gone");
    photograph(&mut page, "slow");
    unclog();
    page.wait_for_text("#verdict", &["Keeping up"]);
}

fn assert_shows_everything(page: &mut Browser) {
    page.wait_for_text("#verdict", &["Keeping up"]);
    page.wait_for_text("#figures", &["Mode live"]);
    page.wait_for_text("#pipeline", &["Source 127.0.0.1:", "of 16 MiB", "Decoder", "Sink file", "binlog.000001:"]);
    page.wait_for_text("#tables", &[&format!("shop.{HOSTILE}"), " 77 0 0"]);
    page.wait_for_text("#bootstraps", &["Loading #2", "of about", "Failed #1, with a condition"]);
    page.wait_for_text("#schema", &[&format!("alter shop.{HOSTILE} added <b>; dropped old"), "create"]);
    page.wait_for_text("#diagnostics", &["binlog-connector", "Passed"]);
    page.wait_for_text("#fleet", &[HOSTILE, "this one", "Alive single"]);
    page.wait_for_text("#lag-note", &["Peak"]);
    let drawn = "[document.querySelectorAll('.chart .line').length, document.querySelector('progress').max > 1]";
    assert_eq!(page.evaluate(drawn), json!([2, true]));
    photograph(page, "light");
}

fn assert_keeps_secrets_and_text(page: &mut Browser, http: &Http) {
    let state = http.get("/cdc/dashboard/state").1;
    assert!([PRIVATE, PASSWORD, "hidden"].iter().all(|secret| !state.contains(secret)), "{state}");
    assert_eq!(
        page.evaluate("document.querySelectorAll('script, img, b').length"),
        2,
        "the page's script and its icon"
    );
    let head = http.exchange(b"GET /cdc/ HTTP/1.1\r\nHost: 127.0.0.1\r\n\r\n");
    assert!(head.contains("content-security-policy: default-src 'none';") && !head.contains("unsafe"), "{head}");
}

fn assert_suits_every_screen_and_reader(page: &mut Browser) {
    let light = background(page);
    page.set_screen(1280, true);
    assert_ne!(background(page), light);
    photograph(page, "dark");
    page.evaluate("theme.click()");
    assert_eq!(background(page), light, "a chosen theme outranks the system's");

    page.set_screen(360, false);
    let widths = "new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))\
                  .then(() => [innerWidth, document.documentElement.scrollWidth])";
    assert_eq!(page.evaluate(widths), json!([360, 360]), "nothing scrolls sideways");
    photograph(page, "phone");
    page.set_screen(1280, false);

    let tree = page.call("Accessibility.getFullAXTree", json!({}));
    for role in ["button", "link", "image", "progressbar", "region", "columnheader"] {
        let nodes = tree["nodes"].as_array().unwrap().iter().filter(|node| node["role"]["value"] == role);
        let names: Vec<_> = nodes.map(|node| node["name"]["value"].as_str().unwrap_or_default()).collect();
        assert!(!names.is_empty() && !names.contains(&""), "each {role} has a name: {names:?}");
    }
    page.evaluate("pause.click()");
    page.wait_for_text("#verdict", &["Page paused"]);
    page.evaluate("pause.click()");
}
