//! Marked values go into random tables, statements and options, and must be in no byte that leaves the process.
//!
//! `ROWTIDE_SEED` is the first seed, and `ROWTIDE_SEEDS` their number for each server. The formats take turns.

use std::env;
use std::ops::Range;

use fastrand::Rng;
use rowtide_testkit::{Kafka, Kind, Rowtide, Server};

use super::search::{BUFFER_DIR, holds, state};
use super::{formats, masked};
use crate::bootstrap::Shop;
use crate::monitoring::Http;

/// These are only ever in rows, and in the statements that change or choose rows.
const TEXT: &str = "qzmarkedvalue";
const NUMBER: u64 = 7_391_846_205_517;
/// This one is in definitions too, which the schema history holds.
const LABEL: &str = "qzmarkedlabel";

const STEPS: usize = 28;
const ACTIONS: [&str; 7] = ["drop", "null", "hash", "'x'", "0", "first(2)", "last(2)"];

#[derive(Clone, Copy, PartialEq)]
enum Content {
    Text,
    WideText,
    Bytes,
    Number,
    Label,
    Document,
}

impl Content {
    const ALL: [Self; 6] = [Self::Text, Self::WideText, Self::Bytes, Self::Number, Self::Label, Self::Document];

    fn declaration(self) -> String {
        match self {
            Self::Text => format!("VARCHAR(60) DEFAULT '{LABEL}'"),
            Self::WideText => "VARCHAR(60) CHARSET utf16".to_owned(),
            Self::Bytes => "VARBINARY(60)".to_owned(),
            Self::Number => "BIGINT".to_owned(),
            Self::Label => format!("ENUM('a-{LABEL}-0', 'a-{LABEL}-1') DEFAULT 'a-{LABEL}-0'"),
            Self::Document => "JSON".to_owned(),
        }
    }

    /// The marked part lies beyond what `first` and `last` keep.
    fn value(self, number: usize) -> String {
        match self {
            Self::Text | Self::WideText | Self::Bytes => format!("'a-{TEXT}-{number}'"),
            Self::Number => NUMBER.to_string(),
            Self::Label => format!("'a-{LABEL}-{}'", number % 2),
            Self::Document => format!(r#"'{{"n": {number}, "s": "a-{TEXT}-0", "l": [{{"s": {NUMBER}}}]}}'"#),
        }
    }
}

/// Besides its masked columns it has `id` and `city`. The first masked one is text, and may be its key.
#[derive(Clone)]
struct Table {
    name: String,
    masked: Vec<(String, Content)>,
}

struct Episode<'a> {
    shop: &'a Shop<'a>,
    rng: Rng,
    tables: Vec<Table>,
    /// Makes names and values unique.
    count: usize,
    has_key: bool,
    /// What has left the process besides messages and its state.
    seen: Vec<u8>,
    stored: Vec<u8>,
}

impl Episode<'_> {
    fn run(&self, script: &str) {
        println!("{script};");
        self.shop.server.script(format!("USE {}; {script};", self.shop.name));
    }

    fn fresh(&mut self, prefix: &str) -> String {
        self.count += 1;
        format!("{prefix}{}", self.count)
    }

    /// Creates the first table, and returns rules for it.
    fn create(&mut self) -> String {
        let contents = [Content::Text].into_iter().chain(Content::ALL.into_iter().filter(|_| self.rng.u8(..4) > 0));
        let masked: Vec<_> = contents.zip(0..).map(|(content, number)| (format!("c{number}"), content)).collect();
        let columns: String =
            masked.iter().map(|(name, content)| format!("{name} {}, ", content.declaration())).collect();
        let keys = ["PRIMARY KEY (id)", "PRIMARY KEY (c0)", "PRIMARY KEY (id, c0)"];
        let key = keys[if self.has_key { self.rng.usize(..3) } else { 0 }];
        self.run(&format!("CREATE TABLE t (id INT, city TEXT, {columns}{key})"));
        let rule = |(name, content): &(String, Content)| {
            let table = ["$db.t", "$db.*", "$db./^t$/"][self.rng.usize(..3)];
            let path = if *content == Content::Document && self.rng.bool() { "->$**.s" } else { "" };
            format!("{table}.{name}{path}={}", self.action())
        };
        let mut rules: Vec<_> = masked.iter().map(rule).collect();
        self.tables.push(Table { name: "t".to_owned(), masked });
        rules.push(self.create_fixtures());
        rules.join(", ")
    }

    /// Creates the tables that keep their definitions, and returns rules for them.
    fn create_fixtures(&mut self) -> String {
        let key = if self.has_key { "mail, id" } else { "id" };
        self.run(&format!(
            "CREATE TABLE parents (id INT, mail VARCHAR(60), PRIMARY KEY ({key}), UNIQUE (mail));
             CREATE TABLE kids (id INT, mail VARCHAR(60), PRIMARY KEY ({key}),
                 FOREIGN KEY (mail) REFERENCES parents (mail) ON DELETE CASCADE ON UPDATE CASCADE);
             CREATE TABLE outbox (id INT PRIMARY KEY, aggregatetype TEXT, aggregateid TEXT, type TEXT, payload JSON)"
        ));
        let mut columns = vec!["parents.mail", "kids.mail", "outbox.type", "outbox.payload->$**.s"];
        columns.extend(self.has_key.then_some("outbox.aggregateid"));
        let rules: String = columns.iter().map(|column| format!("$db.{column}={}, ", self.action())).collect();
        format!("{rules}$db.outbox.aggregatetype=first(2)")
    }

    fn action(&mut self) -> &'static str {
        let action = ACTIONS[self.rng.usize(..ACTIONS.len())];
        if action == "hash" && !self.has_key { "drop" } else { action }
    }

    /// Gives a parent children, changes its key, and may delete it.
    fn cascade(&mut self) -> String {
        self.count += 2;
        let (id, mail) = (self.count, Content::Text.value(self.count));
        let ending = if self.rng.bool() { format!("; DELETE FROM parents WHERE id = {id}") } else { String::new() };
        format!(
            "INSERT INTO parents VALUES ({id}, {mail}); INSERT INTO kids VALUES ({id}, {mail}), ({id} - 1, {mail}); \
             UPDATE parents SET mail = CONCAT(mail, 'x') WHERE id = {id}{ending}"
        )
    }

    fn event(&mut self) -> String {
        self.count += 1;
        let [text, payload] = [Content::Text, Content::Document].map(|content| content.value(self.count));
        let key = if self.has_key { &text } else { "'7'" };
        format!("INSERT INTO outbox VALUES ({}, {text}, {key}, {text}, {payload})", self.count)
    }

    /// Makes one row of `table` differ and another extra, and has that repaired.
    fn repair(&mut self, table: &str, instance: &mut Rowtide<'_>) {
        instance.catch_up();
        self.run(&format!(
            "SET sql_log_bin = 0; UPDATE {table} SET city = 'Ely' ORDER BY id LIMIT 1; \
             DELETE FROM {table} ORDER BY id DESC LIMIT 1; SET sql_log_bin = 1"
        ));
        let database = format!("--database={}", self.shop.name);
        self.command(instance, &["verify", &database, &format!("--table={table}"), "--repair"]);
    }

    fn insert(&mut self, Table { name, masked }: &Table) -> String {
        self.count += 1;
        let names: String = masked.iter().map(|(name, _)| format!(", {name}")).collect();
        let values: String = masked.iter().map(|(_, content)| format!(", {}", content.value(self.count))).collect();
        format!("INSERT INTO {name} (id, city{names}) VALUES ({}, 'Leeds'{values})", self.count)
    }

    fn rename_column(&mut self, index: usize) -> String {
        let new = self.fresh("c");
        let columns = &mut self.tables[index].masked;
        let place = self.rng.usize(..columns.len());
        let (name, content) = &mut columns[place];
        format!("CHANGE {} {new} {}", std::mem::replace(name, new.clone()), content.declaration())
    }

    /// Copies a table's rows into a shadow table with a renamed column, and swaps the two.
    fn change_online(&mut self, index: usize) -> String {
        let name = self.tables[index].name.clone();
        let (shadow, retired, creation) = if self.rng.bool() {
            (format!("_{name}_gho"), format!("_{name}_del"), format!("LIKE {name}"))
        } else {
            let shown = self.shop.server.sql(format!("SHOW CREATE TABLE {}.{name}", self.shop.name));
            let definition = shown[0].text(1).unwrap();
            (format!("_{name}_new"), format!("_{name}_old"), definition[definition.find('(').unwrap()..].to_owned())
        };
        format!(
            "CREATE TABLE {shadow} {creation}; ALTER TABLE {shadow} {}; INSERT INTO {shadow} SELECT * FROM {name}; \
             RENAME TABLE {name} TO {retired}, {shadow} TO {name}; UPDATE {retired} SET city = 'Hull'; DROP TABLE {retired}",
            self.rename_column(index)
        )
    }

    fn step(&mut self, instance: &mut Rowtide<'_>) {
        let index = self.rng.usize(..self.tables.len());
        let table = self.tables[index].clone();
        let name = &table.name;
        let first = &table.masked[0].0;
        let new = self.fresh("t");
        let script = match self.rng.u8(..20) {
            0 => format!("UPDATE {name} SET city = '{new}', {first} = CONCAT('a-{TEXT}-{new}-', id)"),
            1 => format!("DELETE FROM {name} WHERE {first} <> '{TEXT}' LIMIT 1"),
            2 => match table.masked.iter().find(|(_, content)| *content == Content::Document) {
                Some((column, _)) => {
                    format!("UPDATE {name} SET {column} = JSON_REPLACE({column}, '$.s', 'b-{TEXT}-1')")
                }
                None => format!("ALTER TABLE {name} ALTER {first} SET DEFAULT '{new}{LABEL}'"),
            },
            3 => format!("ALTER TABLE {name} {}", self.rename_column(index)),
            4 => {
                self.tables[index].name.clone_from(&new);
                format!("RENAME TABLE {name} TO {new}")
            }
            copy @ (5 | 6) => {
                self.tables.push(Table { name: new.clone(), ..table.clone() });
                let like = if copy == 5 { format!("LIKE {name}; INSERT INTO {new}") } else { String::new() };
                format!("CREATE TABLE {new} {like} SELECT * FROM {name}")
            }
            7 => self.change_online(index),
            8 => format!(
                "UPDATE items SET name = '{new}' WHERE NOT EXISTS (SELECT 1 FROM {name} WHERE {first} = '{TEXT}')"
            ),
            9 => {
                let insert = self.insert(&table);
                self.run(&format!("XA START 'x'; {insert}; XA END 'x'; XA PREPARE 'x'"));
                self.restart(instance);
                "XA COMMIT 'x'".to_owned()
            }
            10 => return self.restart(instance),
            11 | 12 => self.cascade(),
            13 => self.event(),
            14 => return self.repair(name, instance),
            15 => format!("TRUNCATE {name}"),
            // This fills rows without logging them, so the table is loaded again.
            16 => format!("ALTER TABLE {name} ADD {new} INT NOT NULL DEFAULT 1"),
            _ => {
                let condition = [format!("{first} <> '{TEXT}'"), format!("{first} '{TEXT}' nonsense")];
                let choice = format!("--where={}", condition[self.rng.usize(..2)]);
                let database = format!("--database={}", self.shop.name);
                return self.command(instance, &["bootstrap", &database, &format!("--table={name}"), &choice]);
            }
        };
        let insert = self.insert(&self.tables[self.tables.len() - 1].clone());
        self.run(&format!("{script}; {insert}"));
    }

    fn restart(&mut self, instance: &mut Rowtide<'_>) {
        instance.catch_up().stop();
        self.seen.extend(instance.log().bytes());
        self.stored.extend(state(self.shop, instance));
        instance.start();
    }

    fn command(&mut self, instance: &Rowtide<'_>, words: &[&str]) {
        println!("-- rowtide {words:?}");
        let output = instance.command_line(words).output().unwrap();
        assert!(matches!(output.status.code(), Some(0..=2)), "{words:?}: {output:?}");
        self.seen.extend(output.stdout.into_iter().chain(output.stderr));
    }
}

fn episode(server: &Server, seed: u64, kafka: Option<&Kafka>) {
    let shop = Shop::new(server, 1);
    let mut rng = Rng::with_seed(seed);
    let has_key = rng.u8(..4) > 0;
    let mut episode = Episode {
        shop: &shop,
        rng: rng.fork(),
        tables: Vec::new(),
        count: 100,
        has_key,
        seen: Vec::new(),
        stored: Vec::new(),
    };
    let http = Http::new();
    let mut instance = http.serve(masked(&shop, &episode.create())).with("log_level", "debug");
    if rng.bool() {
        instance = instance.with_state_dir();
    }
    let broker = kafka.map(|kafka| (kafka, kafka.new_topic(3)));
    if let Some((kafka, topic)) = &broker {
        instance = instance.with_kafka(kafka, &[topic]).with("outbox_topic", topic);
    }
    instance.set("outbox_table", format!("{}.outbox", shop.name));
    instance.set("cascades", if rng.u8(..4) > 0 { "rows" } else { "messages" }).set("buffer_dir", BUFFER_DIR);
    let registry = formats::choose(seed, &mut instance, &mut rng, broker.as_ref().map(|(_, topic)| &**topic));
    if !has_key {
        instance.unset("mask_key_file");
    }
    println!("-- {:?}", Vec::from_iter(instance.flags()));
    instance.start();

    let insert = episode.insert(&episode.tables[0].clone());
    let (cascade, event) = (episode.cascade(), episode.event());
    episode.run(&format!("{insert}; {cascade}; {event}"));
    (0..STEPS).for_each(|_| episode.step(&mut instance));
    instance.catch_up();
    for path in ["/prometheus", "/metrics", "/healthcheck", "/diagnostic", "/dashboard/state"] {
        let (status, body) = http.get(path);
        assert_ne!(status, 404, "{path}");
        episode.seen.extend(body.bytes());
    }
    let database = format!("--database={}", shop.name);
    for words in [&["doctor"][..], &["position", "show"], &["fleet"], &["verify", &database]] {
        episode.command(&instance, words);
    }
    instance.stop();

    let Episode { mut seen, mut stored, .. } = episode;
    stored.extend(state(&shop, &instance));
    seen.extend(instance.log().bytes());
    seen.extend(registry.map(formats::schemas).unwrap_or_default().bytes());
    let messages = instance.lines().join("\n");
    if let Some((kafka, topic)) = &broker {
        seen.extend(format!("{:?}", kafka.reader(&[topic]).read_to_end()).bytes());
    }
    assert!(holds(messages.as_bytes(), "Leeds") && holds(&stored, "\"city\""), "the search sees too little");
    for value in [TEXT, &NUMBER.to_string(), LABEL] {
        let lines = messages.as_bytes().split(|byte| *byte == b'\n').chain(seen.split(|byte| *byte == b'\n'));
        if holds(messages.as_bytes(), value) || holds(&seen, value) {
            let line = lines.into_iter().find(|line| holds(line, value)).map(String::from_utf8_lossy);
            panic!("{value} is in {line:?}");
        }
        assert!(value == LABEL || !holds(&stored, value), "{value} is in the state");
    }
}

/// Runs an episode for each seed, into `kafka` or else a file.
pub(crate) fn search_for_leaks(kind: Kind, seeds: Range<u64>, kafka: Option<&Kafka>) {
    let flags: &[_] = match kind {
        Kind::MariaDb => &["--binlog-annotate-row-events=ON"],
        Kind::MySql57 => &["--binlog-rows-query-log-events=ON"],
        _ => &["--binlog-rows-query-log-events=ON", "--binlog-row-value-options=PARTIAL_JSON"],
    };
    let server = Server::builder(kind).flags(flags.iter().copied()).start();
    let number = |name| env::var(name).ok().map(|text| text.parse::<u64>().unwrap());
    let first = number("ROWTIDE_SEED").unwrap_or(seeds.start);
    for seed in first..first + number("ROWTIDE_SEEDS").unwrap_or(seeds.end - seeds.start) {
        println!("ROWTIDE_SEED={seed} ROWTIDE_SEEDS=1");
        episode(&server, seed, kafka);
    }
}

#[test]
fn mysql57() {
    search_for_leaks(Kind::MySql57, 0..1, None);
}

#[test]
fn mysql84() {
    search_for_leaks(Kind::MySql84, 1..3, None);
}

#[test]
fn mariadb() {
    search_for_leaks(Kind::MariaDb, 3..5, None);
}
