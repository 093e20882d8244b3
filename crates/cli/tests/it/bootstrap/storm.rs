//! A seeded storm of inserts, updates, key changes, deletes, XA transactions, DDL and kills during a load.
//!
//! `ROWTIDE_SEED` is the first seed, and `ROWTIDE_STORMS` their number for each server. A seed picks the key, the row
//! image and whether GTIDs are followed; how the statements and the chunks interleave is left to the machine.

use std::collections::{BTreeMap, HashSet};
use std::env;

use fastrand::Rng;
use rowtide_mysql::Connection;
use rowtide_testkit::{Kind, Rowtide, Server};
use serde_json::{Map, Value};

use super::{MARIADB, MYSQL, Shop};

const ROWS: u64 = 4000;
/// New rows and new keys fall between the first ones.
const KEYS: u64 = 2 * ROWS;
const KILLS: usize = 3;
/// Each with the columns `a` and `b`, which together always tell rows apart.
const TABLES: [&str; 4] = [
    "a INT, b VARCHAR(9) CHARSET latin1 NOT NULL, PRIMARY KEY (a)",
    "a INT, b VARCHAR(9) COLLATE utf8mb4_general_ci, PRIMARY KEY (b, a DESC)",
    "a BIGINT NOT NULL, b CHAR(9) CHARSET utf16 NOT NULL, UNIQUE KEY (b, a)",
    "a DECIMAL(20), b ENUM('z', 'Y', 'é', 'a'), PRIMARY KEY (b, a)",
];
const LETTERS: [&str; 4] = ["z", "Y", "é", "a"];

#[test]
fn mariadb() {
    storms(&MARIADB, true, 0..4);
}

#[test]
fn mysql_without_gtids() {
    storms(&MYSQL, false, 4..6);
}

#[test]
fn mysql_with_gtids() {
    storms(&Server::builder(Kind::MySql80).gtids().start(), true, 6..8);
}

fn storms(server: &Server, has_gtids: bool, seeds: std::ops::Range<u64>) {
    let number = |name| env::var(name).ok().map(|text| text.parse::<u64>().unwrap());
    let first = number("ROWTIDE_SEED").unwrap_or(seeds.start);
    for seed in first..first + number("ROWTIDE_STORMS").unwrap_or(seeds.end - seeds.start) {
        println!("ROWTIDE_SEED={seed} ROWTIDE_STORMS=1");
        storm(server, seed, has_gtids && seed % 3 == 0);
    }
}

fn storm(server: &Server, seed: u64, by_gtid: bool) {
    let (shop, table, is_partial) = (Shop::new(server, 0), (seed % 4) as usize, (seed + seed / 4) % 2 == 1);
    shop.sql(format!("CREATE TABLE $db.t ({}, version INT, born INT)", TABLES[table]));
    shop.fill("t", (0..ROWS).map(|n| format!("({}, '{}', 0, {n})", 2 * n, letter(2 * n))));
    let rowtide = shop.instance().with("gtid_mode", by_gtid).with("output_binlog_position", true);
    let mut rowtide = rowtide.with("bootstrap_max_rows_per_second", ROWS).started();
    let mut writer = Writer { shop: &shop, session: server.connect(), random: Rng::with_seed(seed), version: 0 };
    writer.run(if is_partial { "SET binlog_row_image = MINIMAL" } else { "SET binlog_row_image = FULL" });

    shop.request("t", None);
    let (mut kills, mut loaded, mut seen) = (0, 0, 0);
    let stored = || shop.sql("SELECT inserted_rows FROM $state.bootstrap")[0].parse::<usize>().unwrap();
    rowtide.wait_until("the load", |rowtide| {
        (0..30).for_each(|_| writer.step());
        loaded += rowtide.lines()[seen..].iter().filter(|line| line.contains("bootstrap-insert")).count();
        seen = rowtide.lines().len();
        // The first comes before any progress is stored, and the others after.
        if kills < KILLS && loaded > (kills + 1) * ROWS as usize / 4 && (kills == 0 || stored() > 0) {
            kills += 1;
            rowtide.kill();
            (0..100).for_each(|_| writer.step());
            rowtide.launch();
        }
        kills > 0 && shop.is_served()
    });
    assert!(shop.failures().is_empty(), "{}", rowtide.log());

    let key_columns = if table == 0 { &["a"][..] } else { &["a", "b"] };
    let folded = fold(rowtide.catch_up(), &shop.name, key_columns);
    let rows: HashSet<_> = shop.sql("SELECT CONCAT_WS(' ', a, b, version, born) FROM $db.t").into_iter().collect();
    let differing: Vec<_> = folded.symmetric_difference(&rows).map(|row| (row, rows.contains(row))).take(9).collect();
    assert!(differing.is_empty(), "rows, and whether it is the table that has them: {differing:?}\n{}", rowtide.log());
    rowtide.stop();
}

fn letter(a: u64) -> &'static str {
    LETTERS[(a / 2 % 4) as usize]
}

/// Gives each write a higher version than any before.
struct Writer<'a> {
    shop: &'a Shop<'a>,
    session: Connection,
    random: Rng,
    version: u64,
}

impl Writer<'_> {
    fn step(&mut self) {
        match self.random.u32(0..300) {
            0 => {
                let change = ["ADD extra INT FIRST", "DROP extra", "ADD INDEX (born)", "FORCE"];
                let change = self.random.choice(change).unwrap();
                self.run(&format!("ALTER TABLE $db.t {change}"));
            }
            1..6 => {
                self.run("XA START '$db'");
                self.write();
                ["END", "PREPARE", "COMMIT"].iter().for_each(|word| self.run(&format!("XA {word} '$db'")));
            }
            6..30 => {
                self.run("BEGIN");
                (0..5).for_each(|_| self.write());
                let end = if self.random.bool() { "COMMIT" } else { "ROLLBACK" };
                self.run(end);
            }
            _ => self.write(),
        }
    }

    fn write(&mut self) {
        self.version += 1;
        let (a, other, version) = (self.random.u64(0..KEYS), self.random.u64(0..KEYS), self.version);
        let (row, rows) = (format!("a = {a} AND b = '{}'", letter(a)), format!("a BETWEEN {a} AND {a} + 20"));
        let statement = match self.random.u32(0..10) {
            0 | 1 => format!("INSERT INTO $db.t SET a = {a}, b = '{}', version = {version}, born = -1", letter(a)),
            2 => format!("DELETE FROM $db.t WHERE {row}"),
            3..6 => format!("UPDATE $db.t SET a = {other}, b = '{}', version = {version} WHERE {row}", letter(other)),
            6 => format!("UPDATE $db.t SET version = {version} WHERE {rows}"),
            _ => format!("UPDATE $db.t SET version = {version} WHERE {row}"),
        };
        self.run(&statement);
    }

    fn run(&mut self, statement: &str) {
        // A key that is taken, and a column that is there or is not.
        const EXPECTED: [u16; 3] = [1062, 1060, 1091];
        if let Err(error) = self.session.execute(&self.shop.spell(statement)) {
            assert!(error.code().is_some_and(|code| EXPECTED.contains(&code)), "{statement}: {error}");
        }
    }
}

/// The rows that a consumer is left with who drops the live messages that a kill repeats. Panics if a bootstrapped
/// row is older than a change to its key.
fn fold(rowtide: &mut Rowtide<'_>, database: &str, key_columns: &[&str]) -> HashSet<String> {
    let key = |row: &Map<_, Value>| key_columns.iter().map(|column| row[*column].to_string()).collect::<Vec<_>>();
    let (mut rows, mut seen) = (BTreeMap::<_, Map<_, _>>::new(), HashSet::new());
    // The lowest version that each key's row can have from here on.
    let mut lowest = BTreeMap::<_, u64>::new();
    for message in rowtide.messages(database) {
        let (kind, data) = (message["type"].as_str().unwrap(), message["data"].as_object().unwrap());
        if data.is_empty() || kind != "bootstrap-insert" && !seen.insert(message.to_string()) {
            continue;
        }
        let mut before = data.clone();
        before.extend(message["old"].as_object().cloned().unwrap_or_default());
        let (old, new, version) = (key(&before), key(data), data.get("version").and_then(Value::as_u64));
        if kind == "bootstrap-insert" {
            assert!(version >= lowest.get(&new).copied(), "{message} is older than a change to its key");
        }
        let mut row = rows.remove(&old).unwrap_or_default();
        if kind == "delete" || old != new {
            *lowest.entry(old).or_default() += 1;
        }
        if kind != "delete" {
            lowest.insert(new.clone(), version.unwrap());
            row.extend(data.clone());
            rows.insert(new, row);
        }
    }
    let text = |row: &Map<_, Value>| {
        let cells =
            ["a", "b", "version", "born"].map(|column| row.get(column).map_or("?".to_owned(), Value::to_string));
        cells.join(" ").replace('"', "")
    };
    rows.values().map(text).collect()
}
