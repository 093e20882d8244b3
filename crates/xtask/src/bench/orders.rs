//! The workloads: tables of orders, and changes that are 60% inserts, 30% updates and 10% deletes.

use rowtide_testkit::Server;

/// The most of a transaction.
const ROWS: u64 = 100;

const COLUMNS: &str = "
    id BIGINT UNSIGNED PRIMARY KEY, customer_id INT UNSIGNED NOT NULL, state ENUM('new','paid','sent','returned') NOT NULL,
    total DECIMAL(12,2) NOT NULL, quantity SMALLINT NOT NULL, weight DOUBLE, email VARCHAR(80) NOT NULL, city VARCHAR(40),
    note TEXT, details JSON, created_at DATETIME(3) NOT NULL, updated_at TIMESTAMP NULL";

/// The row whose key is `k`.
const ROW: &str = r#"k, CRC32(k) % 500000, 1 + k % 4, CRC32(k) % 100000 / 100, k % 9, CRC32(k) % 9000 / 8e0,
    CONCAT(LEFT(MD5(k), 12), '@example.org'), ELT(1 + k % 5, 'Zürich', 'São Paulo', '杭州', 'Leeds', NULL),
    IF(k % 3, CONCAT('Leave at "door" ', LEFT(SHA2(k, 256), k % 60)), NULL),
    JSON_OBJECT('channel', ELT(1 + k % 2, 'web', 'app'), 'tags', JSON_ARRAY(k % 7, k % 11)),
    '2025-01-01' + INTERVAL k * 1234567 MICROSECOND, NOW()"#;

/// What is done to each of the first four of a round's six blocks of new rows, around the table's name.
const CHANGES_OF_BLOCKS: [[&str; 2]; 4] = [
    ["UPDATE", "SET state = 'paid', total = total + 1"],
    ["UPDATE", "SET quantity = quantity + 1"],
    ["UPDATE", "SET note = 'called', updated_at = NOW()"],
    ["DELETE FROM", ""],
];

/// The type of a further column, and its value in the row `k`.
type Extra = (&'static str, &'static str);

const PLAIN_EXTRAS: [Extra; 4] = [
    ("INT", "CRC32(k) % 100000"),
    ("VARCHAR(20)", "LEFT(MD5(k), 12)"),
    ("DECIMAL(10,2)", "k % 100000 / 100"),
    ("DATETIME", "'2025-01-01' + INTERVAL k SECOND"),
];

/// About 30 KB of text, and a document of 200 objects.
const LARGE_EXTRAS: [Extra; 2] = [
    (
        "MEDIUMTEXT",
        r#"REPEAT(CONCAT('The parcel to Zürich, marked "', MD5(k), '", was left with a neighbour.\n'), 320)"#,
    ),
    (
        "JSON",
        r#"CONCAT('[', REPEAT(CONCAT('{"sku":"', LEFT(MD5(k), 10), '","count":', k % 9, ',"price":19.5},'), 200), '0]')"#,
    ),
];

pub(super) struct Workload {
    changes: f64,
    /// Of each transaction.
    rows: u64,
    /// Each transaction goes to the next.
    tables: u64,
    /// The further columns: these, so many times over.
    extras: (&'static [Extra], usize),
    /// Whether each order refers to its customer, with a foreign key that cascades.
    has_parents: bool,
}

pub(super) const BULK: Workload =
    Workload { changes: 2e6, rows: ROWS, tables: 1, extras: (&[], 0), has_parents: false };
pub(super) const CHILDREN: Workload = Workload { has_parents: true, ..BULK };
pub(super) const SINGLE: Workload = Workload { changes: 6e5, rows: 1, ..BULK };
pub(super) const WIDE: Workload = Workload { changes: 2e5, extras: (&PLAIN_EXTRAS, 47), ..BULK };
pub(super) const LARGE: Workload = Workload { changes: 2e4, rows: 10, extras: (&LARGE_EXTRAS, 1), ..BULK };
pub(super) const TABLES: Workload = Workload { changes: 1e6, rows: 10, tables: 1000, ..BULK };

impl Workload {
    /// Creates the empty `bench.orders`, and any further tables.
    pub(super) fn prepare(&self, server: &Server) {
        let numbers: Vec<_> = (0..self.rows).map(|number| format!("({number})")).collect();
        server.sql_all(["CREATE DATABASE bench CHARSET utf8mb4", "CREATE TABLE bench.numbers (n INT PRIMARY KEY)"]);
        server.sql(format!("INSERT INTO bench.numbers VALUES {}", numbers.join(", ")));
        let extras: String = self.extras().enumerate().map(|(at, (kind, _))| format!(", c{at} {kind}")).collect();
        server.sql_all((0..self.tables).map(|number| format!("CREATE TABLE {} ({COLUMNS}{extras})", table(number))));
        if self.has_parents {
            server.sql_all([
                "CREATE TABLE bench.customers (id INT UNSIGNED PRIMARY KEY)",
                "INSERT INTO bench.customers SELECT 10000 * a.n + 100 * b.n + c.n \
                 FROM bench.numbers a, bench.numbers b, bench.numbers c WHERE a.n < 50",
                "ALTER TABLE bench.orders ADD FOREIGN KEY (customer_id) REFERENCES bench.customers (id) ON DELETE CASCADE",
            ]);
        }
    }

    /// How many changes [`write`](Self::write) commits.
    pub(super) fn count(&self, scale: f64) -> u64 {
        let round = 10 * self.rows * self.tables;
        (self.changes * scale / round as f64).ceil() as u64 * round
    }

    /// Commits `scale` times the usual number of changes.
    pub(super) fn write(&self, server: &Server, scale: f64) {
        let extras: String = self.extras().map(|(_, value)| format!(", {value}")).collect();
        for round in 0..self.count(scale) / (10 * self.rows * self.tables) {
            let (start, tables) = (|block: u64| (round * 6 + block) * self.rows, || (0..self.tables).map(table));
            for block in 0..6 {
                let keys = format!("SELECT {} + n AS k FROM bench.numbers", start(block));
                server
                    .sql_all(tables().map(|name| format!("INSERT INTO {name} SELECT {ROW}{extras} FROM ({keys}) ids")));
            }
            for (block, [verb, change]) in (0..).zip(CHANGES_OF_BLOCKS) {
                let keys = format!("id >= {} AND id < {}", start(block), start(block + 1));
                server.sql_all(tables().map(|name| format!("{verb} {name} {change} WHERE {keys}")));
            }
        }
    }

    fn extras(&self) -> impl Iterator<Item = &'static Extra> {
        std::iter::repeat_n(self.extras.0, self.extras.1).flatten()
    }
}

fn table(number: u64) -> String {
    if number == 0 { "bench.orders".to_owned() } else { format!("bench.orders{number}") }
}

/// Adds to the table of [`BULK`], which has `rows`, until it has about `wanted`, without logging them, and returns how many it has.
pub(super) fn fill(server: &Server, rows: u64, wanted: u64) -> u64 {
    let blocks = (rows..wanted).step_by((ROWS * ROWS) as usize);
    let total = rows + blocks.clone().count() as u64 * ROWS * ROWS;
    let insert = |first| {
        let keys = format!("SELECT {first} + a.n * {ROWS} + b.n AS k FROM bench.numbers AS a, bench.numbers AS b");
        format!("INSERT INTO bench.orders SELECT {ROW} FROM ({keys}) AS ids ORDER BY k")
    };
    server.sql("SET sql_log_bin = 0");
    server.sql_all(blocks.map(insert));
    server.sql("SET sql_log_bin = 1");
    total
}
