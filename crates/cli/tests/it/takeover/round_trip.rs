//! There, back and there again with the real Maxwell, with rows and DDL in each stretch and in each gap.

use rowtide_testkit::{Audit, Kind, Ledger, Rowtide, Server};
use serde_json::{Value, json};

use crate::rowtide;
use crate::steps::unlogged;

/// Each step changes `shop.t` so that the next row reads wrongly, or not at all, under any other step's definition.
struct Shop<'s> {
    server: &'s Server,
    ledger: Ledger<'s>,
    expected: Vec<Value>,
}

impl Shop<'_> {
    fn step(&mut self, more_ddl: &[&str]) {
        let id = self.expected.len();
        self.insert();
        self.ledger.touch_all();
        self.server.sql(format!("ALTER TABLE shop.t CHANGE n{id} n{} INT UNSIGNED", id + 1));
        self.server.sql_all(more_ddl);
    }

    fn insert(&mut self) {
        let id = self.expected.len();
        self.server.sql(format!("INSERT INTO shop.t VALUES ({id}, 4000000000, 'é')"));
        self.expected.push(json!({"id": id, format!("n{id}"): 4_000_000_000_u32, "name": "é"}));
    }
}

/// Spares the wait until Maxwell's last heartbeat is too old to be that of a running one.
fn swap_to_rowtide(stream: &mut Rowtide<'_>, server: &Server) {
    unlogged(server, "UPDATE maxwell.heartbeats SET heartbeat = heartbeat - 12000");
    let log = stream.start().log();
    assert!(log.contains("taking over from Maxwell") && log.contains("from Maxwell's schema"));
    // On MariaDB this release misreads some of the server's own tables.
    let mut repairs = log.lines().filter(|line| line.contains("WARN") && line.contains("Maxwell"));
    assert!(repairs.all(|line| server.kind() == Kind::MariaDb && line.contains(r#"repaired table "mysql."#)));
}

const SAMPLES: &str = "CREATE TABLE depot.samples (id BIGINT UNSIGNED PRIMARY KEY, größe ENUM('s', '🍵') CHARSET utf8mb4, \
    tags SET('a', 'b'), at DATETIME(3), price DECIMAL(5, 2), raw VARBINARY(4), note TEXT, spot POINT)";
/// Maxwell has to load these from a delta, whether or not they have rows.
const OTHER_TYPES: &str = "CREATE TABLE depot.types (a JSON, b BIT(3), c YEAR, d TIME(6), e TIMESTAMP NULL, f FLOAT, \
    g DOUBLE, h DATE, i BINARY(2), j LONGBLOB, k MEDIUMINT, l CHAR(1) CHARSET utf8, m GEOMETRYCOLLECTION)";

fn there_and_back_and_there_again(kind: Kind, gtid_mode: bool) {
    let builder = Server::builder(kind).flags(["--log-slave-updates", "--character-set-server=utf8mb4"]);
    let server = &if gtid_mode { builder.gtids() } else { builder }.start();
    server.sql("CREATE DATABASE shop");
    server.sql("CREATE TABLE shop.t (id INT PRIMARY KEY, n0 INT UNSIGNED, name VARCHAR(9) CHARSET latin1)");
    let mut shop = Shop { server, ledger: Ledger::create(server), expected: Vec::new() };
    let sample = |id: u8| {
        format!(
            "INSERT INTO depot.samples VALUES ({id}, 2, 'b', '2024-01-02 03:04:05.678', 1.5, 'ab', 'ü', POINT(1, 2))"
        )
    };
    let mut stream =
        rowtide(server).with("gtid_mode", gtid_mode).with("output_schema_id", true).with("output_ddl", true);

    // On MariaDB this release cannot read its own tables' character set.
    stream.set("filter", "exclude: maxwell.*").start_maxwell();
    shop.step(&["CREATE TABLE shop.early (id INT)", "CREATE DATABASE fleeting"]);
    shop.step(&[]);
    stream.catch_up().stop_maxwell();
    shop.step(&["ALTER TABLE shop.early ADD x INT"]);

    swap_to_rowtide(&mut stream, server);
    shop.step(&["CREATE DATABASE depot CHARSET utf8mb4", SAMPLES, OTHER_TYPES, &sample(1), "DROP DATABASE fleeting"]);
    stream.catch_up().stop().start();
    shop.step(&["RENAME TABLE shop.early TO depot.late", "ALTER DATABASE depot CHARSET latin1"]);
    stream.catch_up().stop();
    // Maxwell refuses each of these unless its history has what rowtide has followed.
    shop.step(&[
        "CREATE DATABASE fleeting",
        "CREATE TABLE shop.early (id INT)",
        "ALTER TABLE depot.late DROP x",
        &sample(2),
    ]);

    stream.start_maxwell();
    shop.step(&["DROP TABLE depot.late"]);
    stream.catch_up().stop_maxwell();
    shop.step(&[&sample(3)]);

    swap_to_rowtide(&mut stream, server);
    shop.insert();
    stream.catch_up().stop();

    assert_eq!(shop.ledger.audit(stream.lines()), Audit::default());
    let of_t: Vec<_> = stream.messages("shop").into_iter().filter(|message| message["table"] == "t").collect();
    let (rows, alters): (Vec<_>, Vec<_>) = of_t.iter().partition(|message| message["type"] == "insert");
    assert_eq!(rows.iter().map(|row| row["data"].clone()).collect::<Vec<_>>(), shop.expected);
    assert_eq!(alters.len(), rows.len() - 1);
    let schema_ids: Vec<_> = rows.iter().map(|row| row["schema_id"].as_u64().unwrap()).collect();
    assert!(schema_ids.is_sorted_by(|earlier, later| earlier < later), "{schema_ids:?}");
    for (id, alter) in alters.iter().enumerate() {
        let deltas = server.value(format!("SELECT deltas FROM maxwell.schemas WHERE id = {}", alter["schema_id"]));
        assert!(deltas.contains(&format!(r#""name":"n{}""#, id + 1)), "{deltas}");
    }

    let samples = stream.messages("depot").into_iter().filter(|message| message["type"] == "insert");
    let expected = (1..=3).map(|id| {
        let spot = "POINT (1 2)";
        json!({"id": id, "größe": "🍵", "tags": ["b"], "at": "2024-01-02 03:04:05.678", "price": 1.50, "raw": "YWI=", "note": "ü", "spot": spot})
    });
    assert_eq!(samples.map(|mut message| message["data"].take()).collect::<Vec<_>>(), expected.collect::<Vec<_>>());
}

#[test]
fn by_file() {
    there_and_back_and_there_again(Kind::MySql57, false);
}

#[test]
fn by_gtid() {
    there_and_back_and_there_again(Kind::MySql57, true);
}

#[test]
fn by_file_on_mariadb() {
    there_and_back_and_there_again(Kind::MariaDb, false);
}
