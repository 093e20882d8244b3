//! Names, keys, versions and markers, in a file. Kafka's side of them is in `kafka/keys.rs`.

mod cascades;
mod keys;
mod names;
mod versions;

use std::sync::LazyLock;

use regex::Regex;
use rowtide_testkit::{Kind, Rowtide, Server};

use crate::rowtide;

static SERVER: LazyLock<Server> = LazyLock::new(|| Server::start(Kind::MySql84));

/// An instance on the shared server that follows the `databases`, a pattern of the filter, and no other test's.
fn instance(databases: &str) -> Rowtide<'static> {
    rowtide(&SERVER).with_state_dir().with("filter", format!("exclude: *.*, include: probe.*, include: {databases}.*"))
}

/// The lines that have `words`, without what differs from run to run, and without quotes.
fn lines_with(rowtide: &mut Rowtide<'_>, words: &str) -> Vec<String> {
    let varying = Regex::new(r#","(ts|xid)":\d+|""#).unwrap();
    let lines = rowtide.catch_up().lines().iter().filter(|line| line.contains(words));
    lines.map(|line| varying.replace_all(line, "").into_owned()).collect()
}

/// The same for the messages about `database`, from their `type` on.
fn changes(rowtide: &mut Rowtide<'_>, database: &str) -> Vec<String> {
    let lines = lines_with(rowtide, &format!(r#"{{"database":"{database}""#));
    lines.iter().map(|line| line[line.find("type:").unwrap() + 5..line.len() - 1].to_owned()).collect()
}
