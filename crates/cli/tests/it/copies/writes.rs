//! Made-up statements that change rows. They choose rows by a checksum, so each server is likely to choose the same.

use fastrand::Rng;

use super::schema::{Reference, Table};

pub(super) struct Writes<'a> {
    pub(super) tables: &'a [Table],
    pub(super) table: &'a Table,
    pub(super) chance: &'a mut Rng,
}

impl Writes<'_> {
    pub(super) fn any(&mut self) -> String {
        let name = &self.table.name;
        let ignore = if self.chance.u32(..4) == 0 { " IGNORE" } else { "" };
        match self.chance.u32(..100) {
            0..38 => self.insert(),
            38..47 => format!("REPLACE {}", self.new_rows()),
            47..54 => format!("INSERT {} ON DUPLICATE KEY UPDATE {}", self.new_rows(), self.assignment()),
            54..76 => format!("UPDATE{ignore} {name} SET {} WHERE {}", self.assignment(), self.some_rows()),
            76..84 if let Some(reference) = self.chance.choice(&self.table.references) => self.move_rows(reference),
            84..87 if let Some(reference) = self.chance.choice(&self.table.references) => self.delete_both(reference),
            _ => format!("DELETE{ignore} FROM {name} WHERE {}", self.some_rows()),
        }
    }

    pub(super) fn insert(&mut self) -> String {
        format!("INSERT IGNORE {}", self.new_rows())
    }

    /// Up to four rows, which share their parents.
    fn new_rows(&mut self) -> String {
        let table = self.table;
        let own = &table.columns[..table.unique + 2];
        let mut rows = Vec::new();
        for _ in 0..self.chance.u32(1..5) {
            let values = own.iter().enumerate().map(|(place, it)| format!("{} AS v{place}", it.value(self.chance)));
            rows.push(format!("SELECT {}", Vec::from_iter(values).join(", ")));
        }
        let parents = table.references.iter().enumerate();
        let parents = parents.map(|(nth, it)| format!(" LEFT JOIN {} AS p{nth} ON TRUE", self.one_parent(it)));
        let parents = String::from_iter(parents);
        let columns = table.names(&Vec::from_iter(0..table.columns.len()));
        let rows = rows.join(" UNION ALL ");
        format!("INTO {} ({columns}) SELECT * FROM ({rows}) AS fresh{parents} WHERE TRUE", table.name)
    }

    /// A table of at most one row, with a parent's key in `c0`, `c1` and so on. Its letters may have another case.
    fn one_parent(&mut self, reference: &Reference) -> String {
        let parent = &self.tables[reference.parent];
        let is_respelled = self.chance.u32(..3) == 0;
        let values = reference.parent_columns.iter().enumerate().map(|(part, column)| match &parent.columns[*column] {
            column if is_respelled && column.collation.is_some() => format!("UPPER({}) AS c{part}", column.name),
            column => format!("{} AS c{part}", column.name),
        });
        let values = Vec::from_iter(values).join(", ");
        format!("(SELECT {values} FROM {} ORDER BY {} LIMIT 1)", parent.name, checksum(parent, self.chance))
    }

    fn assignment(&mut self) -> String {
        let table = self.table;
        let place = if self.chance.bool() {
            table.key[self.chance.usize(..table.key.len())]
        } else {
            self.chance.usize(..table.columns.len())
        };
        let column = &table.columns[place];
        let name = &column.name;
        match (self.chance.u32(..6), column.collation) {
            (0, _) if !table.key.contains(&place) => format!("{name} = NULL"),
            (0..4, None) => format!("{name} = {name} + {}", self.chance.i32(-1..20)),
            (0..2, Some(_)) => format!("{name} = UPPER({name})"),
            (2..4, Some(_)) => format!("{name} = CONCAT({name}, 'x')"),
            _ => format!("{name} = {}", column.value(self.chance)),
        }
    }

    /// Gives some rows another parent.
    fn move_rows(&mut self, reference: &Reference) -> String {
        let table = self.table;
        let values = reference.columns.iter().enumerate();
        let values = Vec::from_iter(values.map(|(part, it)| format!("{} = c{part}", table.columns[*it].name)));
        let parent = self.one_parent(reference);
        format!("UPDATE {}, {parent} AS p SET {} WHERE {}", table.name, values.join(", "), self.some_rows())
    }

    /// Deletes parents and children in one statement.
    fn delete_both(&mut self, reference: &Reference) -> String {
        let parent = &self.tables[reference.parent];
        let child_column = &self.table.columns[reference.columns[0]].name;
        let parent_column = &parent.columns[reference.parent_columns[0]].name;
        format!(
            "DELETE c, p FROM {} AS c JOIN {} AS p ON c.{child_column} = p.{parent_column} WHERE c.n % 7 = {}",
            self.table.name,
            parent.name,
            self.chance.u32(..7)
        )
    }

    fn some_rows(&mut self) -> String {
        format!("{} % {} = 0", checksum(self.table, self.chance), self.chance.choice([1, 3, 5, 7, 7, 11, 11]).unwrap())
    }
}

fn checksum(table: &Table, chance: &mut Rng) -> String {
    let values = Vec::from_iter(table.key.iter().map(|column| format!("HEX({})", table.columns[*column].name)));
    format!("CRC32(CONCAT({}, {}))", values.join(", "), chance.u32(..1000))
}
