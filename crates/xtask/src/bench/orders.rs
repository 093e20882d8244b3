//! The usual workload: a table of 12 columns, and changes that are 60% inserts, 30% updates and 10% deletes.

use rowtide_testkit::Server;

const CHANGES: f64 = 2e6;
/// Of each transaction.
const ROWS: u64 = 100;
const ROUND: u64 = 10 * ROWS;

const TABLE: &str = "CREATE TABLE bench.orders (
    id BIGINT UNSIGNED PRIMARY KEY, customer_id INT UNSIGNED NOT NULL, state ENUM('new','paid','sent','returned') NOT NULL,
    total DECIMAL(12,2) NOT NULL, quantity SMALLINT NOT NULL, weight DOUBLE, email VARCHAR(80) NOT NULL, city VARCHAR(40),
    note TEXT, details JSON, created_at DATETIME(3) NOT NULL, updated_at TIMESTAMP NULL) CHARSET utf8mb4";

/// The row whose key is `k`.
const ROW: &str = r#"k, CRC32(k) % 500000, 1 + k % 4, CRC32(k) % 100000 / 100, k % 9, CRC32(k) % 9000 / 8e0,
    CONCAT(LEFT(MD5(k), 12), '@example.org'), ELT(1 + k % 5, 'Zürich', 'São Paulo', '杭州', 'Leeds', NULL),
    IF(k % 3, CONCAT('Leave at "door" ', LEFT(SHA2(k, 256), k % 60)), NULL),
    JSON_OBJECT('channel', ELT(1 + k % 2, 'web', 'app'), 'tags', JSON_ARRAY(k % 7, k % 11)),
    '2025-01-01' + INTERVAL k * 1234567 MICROSECOND, NOW()"#;

/// What is done to each of the first four of a round's six blocks of new rows.
const CHANGES_OF_BLOCKS: [&str; 4] = [
    "UPDATE bench.orders SET state = 'paid', total = total + 1",
    "UPDATE bench.orders SET quantity = quantity + 1",
    "UPDATE bench.orders SET note = 'called', updated_at = NOW()",
    "DELETE FROM bench.orders",
];

/// Creates the empty `bench.orders`.
pub(super) fn prepare(server: &Server) {
    let numbers: Vec<_> = (0..ROWS).map(|number| format!("({number})")).collect();
    server.sql_all(["CREATE DATABASE bench", TABLE, "CREATE TABLE bench.numbers (n INT PRIMARY KEY)"]);
    server.sql(format!("INSERT INTO bench.numbers VALUES {}", numbers.join(", ")));
}

/// Adds to a table that has `rows` until it has about `wanted`, without logging them, and returns how many it has.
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

/// How many changes [`write()`] commits.
pub(super) fn count(scale: f64) -> u64 {
    (CHANGES * scale / ROUND as f64).ceil() as u64 * ROUND
}

/// Commits `scale` times two million changes, in transactions of 100 rows.
pub(super) fn write(server: &Server, scale: f64) {
    let rounds = count(scale) / ROUND;
    server.sql_all((0..rounds).flat_map(|round| {
        let start = move |block: u64| (round * 6 + block) * ROWS;
        let insert = move |block| {
            format!(
                "INSERT INTO bench.orders SELECT {ROW} FROM (SELECT {} + n AS k FROM bench.numbers) AS ids",
                start(block)
            )
        };
        let change = move |(block, sql)| format!("{sql} WHERE id >= {} AND id < {}", start(block), start(block + 1));
        (0..6).map(insert).chain((0..).zip(CHANGES_OF_BLOCKS).map(change))
    }));
}
