//! `rowtide verify` on a file. The tests of the brokers have their own.

mod cascades;
mod comparing;
mod masks;
mod ownership;
mod repairing;
mod stopping;

use std::process::Command;
use std::sync::LazyLock;
use std::thread;

use rowtide_testkit::{Kind, PASSWORD, Rowtide, Server};
use serde_json::Value;

use crate::PROGRAM;

/// Not shared with other tests, since the command has to wait for a stopped instance after anybody's `XA COMMIT`.
static MARIADB: LazyLock<Server> = LazyLock::new(|| Server::start(Kind::MariaDb));

/// What a run of the command has said.
#[derive(Debug)]
pub(crate) struct Outcome {
    pub(crate) code: i32,
    pub(crate) text: String,
}

/// Runs the command on `database`, with the options of `daemon` and further `flags`.
pub(crate) fn run(daemon: &Rowtide<'_>, database: &str, flags: &[&str]) -> Outcome {
    let is_replaced = |own: &String| flags.iter().any(|flag| flag.split('=').next() == own.split('=').next());
    let mut command = Command::new(PROGRAM);
    command.args(["verify", "--database", database]).args(daemon.flags().filter(|own| !is_replaced(own))).args(flags);
    let output = command.current_dir(daemon.folder()).output().unwrap();
    let [text, log] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    print!("verify {flags:?}:\n{log}{text}");
    assert!(!text.contains(PASSWORD) && !log.contains(PASSWORD));
    Outcome { code: output.status.code().unwrap(), text }
}

/// Requires the exit `code`, and the counts of matching, different, missing and extra rows. Returns the report.
#[track_caller]
pub(crate) fn expect(daemon: &Rowtide<'_>, database: &str, flags: &[&str], code: i32, counts: [u64; 4]) -> Value {
    let outcome = run(daemon, database, &[flags, &["--json"]].concat());
    let report: Value = serde_json::from_str(&outcome.text).unwrap();
    let found = ["matching", "different", "missing", "extra"].map(|name| report[name].as_u64().unwrap());
    assert_eq!((outcome.code, found), (code, counts));
    report
}

/// Requires the command not to judge, for a reason that has `words`.
#[track_caller]
pub(crate) fn expect_refusal(daemon: &Rowtide<'_>, database: &str, flags: &[&str], words: &str) {
    let Outcome { code, text } = run(daemon, database, flags);
    assert!(code == 2 && text.contains(words), "it has not said `{words}`, or has ended with {code}");
}

/// Runs `statements` in `database`, in a session of their own with these `settings`.
#[track_caller]
pub(crate) fn run_sql(server: &Server, database: &str, settings: &str, statements: &[&str]) {
    let mut session = server.connect();
    for statement in [&*format!("USE {database}"), &format!("SET {settings}")].iter().chain(statements) {
        session.execute(statement).unwrap();
    }
}

#[track_caller]
pub(crate) fn logged(server: &Server, database: &str, statements: &[&str]) {
    run_sql(server, database, "sql_mode = ''", statements);
}

#[track_caller]
pub(crate) fn unlogged(server: &Server, database: &str, statements: &[&str]) {
    run_sql(server, database, "sql_mode = '', sql_log_bin = 0", statements);
}

/// Runs `test` for all `cases` at once, since each spends most of its time waiting for checkpoints.
fn side_by_side<T: Send>(cases: impl IntoIterator<Item = T>, test: impl Fn(T) + Sync) {
    thread::scope(|scope| cases.into_iter().for_each(|case| _ = scope.spawn(|| test(case))));
}

/// Gives `shop.items` 300 rows, some of which have moved, and then makes one row different, one missing and one extra.
/// Each is to be found and repaired.
#[track_caller]
pub(crate) fn finds_and_repairs(server: &Server, daemon: &Rowtide<'_>) {
    let fill = "INSERT INTO items SELECT seq, REPEAT('x', seq * 60) FROM seq_1_to_300";
    logged(
        server,
        "shop",
        &[fill, "UPDATE items SET id = id + 1000 WHERE id > 290", "UPDATE items SET name = id WHERE id < 9"],
    );
    expect(daemon, "shop", &[], 0, [300, 0, 0, 0]);
    let harm = ["UPDATE items SET name = 'y' WHERE id = 3", "UPDATE items SET id = 999 WHERE id = 4"];
    unlogged(server, "shop", &harm);
    assert_eq!(expect(daemon, "shop", &["--repair"], 1, [298, 1, 1, 1])["tables"][0]["repaired"], 3);
    expect(daemon, "shop", &[], 0, [300, 0, 0, 0]);
}
