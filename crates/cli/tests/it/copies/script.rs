//! The script that a seed stands for. It is the same for every server, which may refuse any of its statements.

use std::fmt;

use fastrand::Rng;

use super::schema::Table;
use super::writes::Writes;

const STRETCHES: usize = 4;
/// The writes and DDL between two checks.
const STRETCH_LENGTH: usize = 20;
const FILLING_INSERTS: usize = 4;

/// Ways to partition `sales`, whose `id` is from 0 to 29.
const PARTITIONINGS: [&str; 4] = [
    "RANGE (id) (PARTITION p0 VALUES LESS THAN (9), PARTITION p1 VALUES LESS THAN (20), PARTITION p2 VALUES LESS THAN MAXVALUE)",
    "RANGE COLUMNS (id, n) (PARTITION p0 VALUES LESS THAN (9, 1), PARTITION p1 VALUES LESS THAN (20, MAXVALUE), PARTITION p2 VALUES LESS THAN (MAXVALUE, MAXVALUE))",
    "LIST (n) (PARTITION p0 VALUES IN (0, 3), PARTITION p1 VALUES IN (1), PARTITION p2 VALUES IN (2))",
    "HASH (id) PARTITIONS 3",
];

#[derive(Debug, Clone)]
pub(super) enum Step {
    Sql(String),
    /// Holds rowtide still until the next check, so that it finds the tables changed further.
    Pause,
    /// Stops rowtide until the next check.
    Stop,
    /// Kills it, and leaves it down until the next check.
    Kill,
    /// Commits, and compares the copy with the tables.
    Check,
}

impl fmt::Display for Step {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Sql(sql) => write!(f, "{sql};"),
            other => write!(f, "-- {other:?}"),
        }
    }
}

pub(super) fn make_up(seed: u64) -> Vec<Step> {
    let mut script = Script { chance: Rng::with_seed(seed), tables: Vec::new(), steps: Vec::new(), names: 0 };
    script.create_tables();
    for _ in 0..STRETCHES {
        let upset = script.chance.usize(..STRETCH_LENGTH);
        for turn in 0..STRETCH_LENGTH {
            if turn == upset {
                script.upset();
            }
            script.add_any();
        }
        script.steps.push(Step::Check);
    }
    script.steps
}

struct Script {
    chance: Rng,
    tables: Vec<Table>,
    steps: Vec<Step>,
    /// How many names have been made up.
    names: u32,
}

impl Script {
    fn add(&mut self, sql: impl Into<String>) {
        self.steps.push(Step::Sql(sql.into()));
    }

    fn new_name(&mut self, prefix: &str) -> String {
        self.names += 1;
        format!("{prefix}_{}", self.names)
    }

    /// Another name that the judge takes for `old`.
    fn renamed(&mut self, old: &str) -> String {
        self.new_name(&format!("{}_", first_name(old)))
    }

    fn writes(&mut self, place: usize) -> Writes<'_> {
        Writes { tables: &self.tables, table: &self.tables[place], chance: &mut self.chance }
    }

    fn create_tables(&mut self) {
        for place in 0..self.chance.usize(2..7) {
            let table = Table::make_up(&self.tables, &mut self.chance);
            self.tables.push(table);
            self.create_table(place);
        }
        // A new child can need more of its parent than the index has, so rows come last.
        (0..self.tables.len()).for_each(|place| self.fill_table(place));
        let partitioning = PARTITIONINGS[self.chance.usize(..PARTITIONINGS.len())];
        self.add("CREATE TABLE staged (id INT, n INT, PRIMARY KEY (id, n))");
        self.add(format!("CREATE TABLE sales (id INT, n INT, PRIMARY KEY (id, n)) PARTITION BY {partitioning}"));
    }

    fn create_table(&mut self, place: usize) {
        let mut foreign_keys = Vec::new();
        for nth in 0..self.tables[place].references.len() {
            self.tables[place].references[nth].constraint = None;
            if self.chance.u32(..8) > 0 {
                foreign_keys.push(self.new_constraint(place, nth));
            }
        }
        self.add(self.tables[place].create(foreign_keys));
    }

    fn fill_table(&mut self, place: usize) {
        for _ in 0..FILLING_INSERTS {
            let insert = self.writes(place).insert();
            self.add(insert);
        }
    }

    fn new_constraint(&mut self, place: usize, nth: usize) -> String {
        let name = self.new_name("fk");
        let table = &self.tables[place];
        let reference = &table.references[nth];
        let definition = table.foreign_key(reference, &self.tables[reference.parent], &mut self.chance);
        let constraint = format!("CONSTRAINT {name} {definition}");
        self.tables[place].references[nth].constraint = Some(name);
        constraint
    }

    fn upset(&mut self) {
        match self.chance.u32(..8) {
            0..3 => self.steps.push(Step::Pause),
            3 => self.steps.push(if self.chance.bool() { Step::Stop } else { Step::Kill }),
            _ => {}
        }
    }

    fn add_any(&mut self) {
        let place = self.chance.usize(..self.tables.len());
        match self.chance.u32(..100) {
            0..10 => self.add_transaction(),
            10..13 => self.without_checks(|script| script.add_writes(2)),
            13..17 => self.toggle_constraint(place),
            17..19 => self.rename_table(place),
            19..21 => self.rename_column(place),
            21..23 => self.without_checks(|script| script.add(format!("TRUNCATE {}", script.tables[place].name))),
            23 => self.without_checks(|script| {
                script.add(format!("DROP TABLE {}", script.tables[place].name));
                script.create_table(place);
                script.fill_table(place);
            }),
            24 => {
                let column = self.new_name("spare");
                self.add(format!("ALTER TABLE {} ADD {column} INT FIRST", self.tables[place].name));
            }
            25..29 => self.change_partition(),
            _ => self.add_writes(1),
        }
    }

    fn add_writes(&mut self, most: usize) {
        for _ in 0..self.chance.usize(1..=most) {
            let place = self.chance.usize(..self.tables.len());
            let write = self.writes(place).any();
            self.add(write);
        }
    }

    fn add_transaction(&mut self) {
        self.add("BEGIN");
        self.add_writes(4);
        if self.chance.bool() {
            self.add("SAVEPOINT here");
            self.add_writes(3);
            self.add("ROLLBACK TO here");
            self.add_writes(2);
        }
        let end = if self.chance.u32(..5) == 0 { "ROLLBACK" } else { "COMMIT" };
        self.add(end);
    }

    fn without_checks(&mut self, add: impl FnOnce(&mut Self)) {
        self.add("SET foreign_key_checks = 0");
        add(self);
        self.add("SET foreign_key_checks = 1");
    }

    /// A key that is added without checks leaves the orphans that there are.
    fn toggle_constraint(&mut self, place: usize) {
        let Some(nth) = self.chance.choice(0..self.tables[place].references.len()) else { return };
        let alter = format!("ALTER TABLE {}", self.tables[place].name);
        if let Some(name) = self.tables[place].references[nth].constraint.take() {
            return self.add(format!("{alter} DROP FOREIGN KEY {name}"));
        }
        let add = format!("{alter} ADD {}", self.new_constraint(place, nth));
        if self.chance.bool() { self.add(add) } else { self.without_checks(|script| script.add(add)) }
    }

    fn rename_table(&mut self, place: usize) {
        let old = self.tables[place].name.clone();
        let other = self.chance.usize(..self.tables.len());
        if other != place && self.chance.u32(..4) == 0 {
            let new = std::mem::replace(&mut self.tables[other].name, old.clone());
            self.add(format!("RENAME TABLE {old} TO swapped, {new} TO {old}, swapped TO {new}"));
            self.tables[place].name = new;
            return;
        }
        let new = if first_name(&old) != old && self.chance.bool() {
            first_name(&old).to_owned()
        } else {
            self.renamed(&old)
        };
        self.tables[place].name = new.clone();
        let rename = if self.chance.bool() {
            format!("RENAME TABLE {old} TO {new}")
        } else {
            format!("ALTER TABLE {old} RENAME {new}")
        };
        self.add(rename);
    }

    fn rename_column(&mut self, place: usize) {
        let table = &self.tables[place];
        // Writes know the column after the unique one as `n`.
        let places = Vec::from_iter((0..table.columns.len()).filter(|column| *column != table.unique + 1));
        let chosen = places[self.chance.usize(..places.len())];
        let nulls = if table.key.contains(&chosen) { " NOT NULL" } else { "" };
        let old = table.columns[chosen].clone();
        let alter = format!("ALTER TABLE {}", table.name);
        let new = self.renamed(&old.name);
        let change = format!("{alter} CHANGE {} {new} {}{nulls}", old.name, old.data_type());
        self.tables[place].columns[chosen].name = new;
        self.add(change);
    }

    fn change_partition(&mut self) {
        let rows = Vec::from_iter((0..12).map(|_| format!("({}, {})", self.chance.u32(..30), self.chance.u32(..4))));
        self.add(format!("INSERT IGNORE INTO sales VALUES {}", rows.join(", ")));
        let partition = format!("PARTITION p{}", self.chance.u32(..3));
        match self.chance.u32(..6) {
            0 => self.add(format!("ALTER TABLE sales DROP {partition}")),
            1..3 => self.add(format!("ALTER TABLE sales EXCHANGE {partition} WITH TABLE staged")),
            _ => self.add(format!("ALTER TABLE sales TRUNCATE {partition}")),
        }
    }
}

fn first_name(name: &str) -> &str {
    name.split("__").next().unwrap_or(name)
}
