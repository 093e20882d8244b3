//! Made-up tables with foreign keys: chains, diamonds and trees in one table, on plain, composite and collated keys.

use fastrand::Rng;

const COLLATIONS: [&str; 4] = ["utf8mb4_general_ci", "utf8mb4_unicode_ci", "utf8mb4_bin", "latin1_swedish_ci"];
/// Most collations take several of these for one value.
const TEXTS: [&str; 12] = ["a", "A", "b", "b ", "e", "é", "E", "c", "d", "f", "g", "h"];
/// The filter excludes tables whose names start so.
pub(super) const HIDDEN: &str = "hidden";
/// Marks the names of columns whose collations ignore case and accents.
pub(super) const CASELESS: &str = "_ci";

#[derive(Clone)]
pub(super) struct Column {
    pub(super) name: String,
    /// Without one, it is an INT.
    pub(super) collation: Option<&'static str>,
}

pub(super) struct Table {
    pub(super) name: String,
    pub(super) columns: Vec<Column>,
    pub(super) key: Vec<usize>,
    /// A column with a unique key, which may be NULL.
    pub(super) unique: usize,
    pub(super) references: Vec<Reference>,
}

/// Columns that can have a foreign key.
pub(super) struct Reference {
    pub(super) columns: Vec<usize>,
    /// The parent's place among the tables.
    pub(super) parent: usize,
    pub(super) parent_columns: Vec<usize>,
    /// The name of the foreign key, while it has one.
    pub(super) constraint: Option<String>,
}

impl Column {
    fn new(name: &str, collation: Option<&'static str>) -> Self {
        let mark = if collation.is_some_and(|it| it.ends_with("_ci")) { CASELESS } else { "" };
        Self { name: format!("{name}{mark}"), collation }
    }

    pub(super) fn data_type(&self) -> String {
        self.collation.map_or("INT".to_owned(), |collation| format!("VARCHAR(8) COLLATE {collation}"))
    }

    /// One of so few that keys often collide.
    pub(super) fn value(&self, chance: &mut Rng) -> String {
        match self.collation {
            Some(_) => format!("'{}'", TEXTS[chance.usize(..TEXTS.len())]),
            None => chance.u32(1..16).to_string(),
        }
    }
}

impl Table {
    /// A table that may refer to those of `earlier`, and to itself.
    pub(super) fn make_up(earlier: &[Table], chance: &mut Rng) -> Self {
        let place = earlier.len();
        let prefix = if chance.u32(..8) == 0 { HIDDEN } else { "t" };
        let code = Column::new("code", chance.choice(COLLATIONS));
        let mut columns = match chance.u32(..5) {
            0 => vec![code],
            1 => vec![Column::new("id", None), code],
            _ => vec![Column::new("id", None)],
        };
        let key = Vec::from_iter(0..columns.len());
        let unique = columns.len();
        columns.extend([Column::new("u", None), Column::new("n", None)]);
        let mut table = Self { name: format!("{prefix}{place}"), columns, key, unique, references: Vec::new() };
        if place > 0 {
            // The last table is the likeliest parent, which makes long chains.
            let parent = if chance.bool() { place - 1 } else { chance.usize(..place) };
            table.refer_to(parent, Some(&earlier[parent]), chance);
            let first = &table.references[0].columns;
            if chance.u32(..3) == 0 && table.key.len() + first.len() <= 4 {
                table.key.splice(..0, first.iter().copied());
            }
            if chance.u32(..3) == 0 {
                let parent = chance.usize(..place);
                table.refer_to(parent, Some(&earlier[parent]), chance);
            }
        }
        if chance.u32(..4) == 0 {
            table.refer_to(place, None, chance);
        }
        table
    }

    /// Adds columns for a key of the table at `place`, which is `other` or this one.
    fn refer_to(&mut self, place: usize, other: Option<&Table>, chance: &mut Rng) {
        let parent = other.unwrap_or(self);
        let parent_columns = if chance.u32(..5) == 0 { vec![parent.unique] } else { parent.key.clone() };
        let number = self.references.len();
        let copy = |(part, column): (usize, &usize)| {
            Column::new(&format!("r{number}_{part}"), parent.columns[*column].collation)
        };
        let added = Vec::from_iter(parent_columns.iter().enumerate().map(copy));
        let columns = Vec::from_iter((self.columns.len()..).take(added.len()));
        self.columns.extend(added);
        self.references.push(Reference { columns, parent: place, parent_columns, constraint: None });
    }

    /// The names of `columns`, with commas between them.
    pub(super) fn names(&self, columns: &[usize]) -> String {
        Vec::from_iter(columns.iter().map(|column| &*self.columns[*column].name)).join(", ")
    }

    /// With the definitions of `foreign_keys`.
    pub(super) fn create(&self, foreign_keys: Vec<String>) -> String {
        let columns = self.columns.iter().map(|column| format!("{} {}", column.name, column.data_type()));
        let keys =
            [format!("PRIMARY KEY ({})", self.names(&self.key)), format!("UNIQUE ({})", self.names(&[self.unique]))];
        format!("CREATE TABLE {} ({})", self.name, Vec::from_iter(columns.chain(keys).chain(foreign_keys)).join(", "))
    }

    /// A foreign key on `reference`, with any actions that its columns allow.
    pub(super) fn foreign_key(&self, reference: &Reference, parent: &Table, chance: &mut Rng) -> String {
        let is_nullable = reference.columns.iter().all(|column| !self.key.contains(column));
        let mut action = || match chance.u32(..12) {
            0 => "RESTRICT",
            1 => "NO ACTION",
            2..5 if is_nullable => "SET NULL",
            _ => "CASCADE",
        };
        format!(
            "FOREIGN KEY ({}) REFERENCES {} ({}) ON DELETE {} ON UPDATE {}",
            self.names(&reference.columns),
            parent.name,
            parent.names(&reference.parent_columns),
            action(),
            action()
        )
    }
}
