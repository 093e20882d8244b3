//! Makes statements from the grammar, with the names that the server has at the moment.

use std::collections::HashMap;

use fastrand::Rng;
use rowtide_schema::TableName;
use rowtide_testkit::Server;

use super::grammar::{self, Grammar, Part, Pattern};
use super::observed::{Observed, ObservedColumn, ObservedTable};
use super::session::Settings;
use super::spelling::{self, Token};

/// Each check reads every table, so more would slow it down.
const MAX_TABLES: usize = 5;

/// Half of all character sets are taken from these, so that they meet each other often.
const COMMON_CHARSETS: [&str; 5] = ["utf8mb4", "latin1", "utf8", "utf8mb3", "binary"];

/// What one server can be told.
pub(super) struct Language {
    grammar: Grammar,
    /// Each character set with its collations.
    charsets: Vec<(String, Vec<String>)>,
}

impl Language {
    pub(super) fn of(server: &Server) -> Self {
        let collations = |charset: String| {
            let mut names = server.column(format!("SHOW COLLATION WHERE Charset = '{charset}'"));
            names.sort();
            (charset, names)
        };
        let mut charsets: Vec<_> = server.column("SHOW CHARACTER SET").into_iter().map(collations).collect();
        charsets.sort();
        Self { grammar: grammar::read(server.kind()), charsets }
    }

    /// A statement, and the table whose rows it is to change. Rows mostly go to a table that has just been `changed`.
    pub(super) fn statement(
        &self,
        rng: &mut Rng,
        observed: &Observed,
        settings: &Settings,
        changed: Option<&TableName>,
    ) -> (String, Option<TableName>) {
        let with_rows = || observed.tables.iter().filter(|(_, table)| table.holds_rows());
        let recent = with_rows().find(|(name, _)| Some(*name) == changed).filter(|_| rng.u8(..4) > 0);
        let row_table = recent.or(pick(rng, with_rows()).filter(|_| rng.u8(..8) == 0));
        let rule = match (observed.databases.len(), observed.tables.len()) {
            _ if row_table.is_some() => "rows",
            (0 | 1, _) if rng.bool() => "create_database",
            (_, 0 | 1) if rng.bool() => "create_table",
            (_, count) if count > MAX_TABLES && rng.bool() => "drop_table",
            _ => "statement",
        };
        let mut draft = Draft {
            language: self,
            rng,
            observed,
            database: &settings.database,
            subject: row_table,
            declared: Vec::new(),
            assigned: None,
            collations: &[],
            repeated: HashMap::new(),
        };
        let tokens = draft.rule(rule);
        (spelling::spell(&tokens, &settings.sql_mode, rng), row_table.map(|(name, _)| name.clone()))
    }
}

/// One statement in the making.
struct Draft<'a> {
    language: &'a Language,
    rng: &'a mut Rng,
    observed: &'a Observed,
    database: &'a str,
    /// The table whose columns and keys are meant.
    subject: Option<(&'a TableName, &'a ObservedTable)>,
    /// The columns that the statement has declared so far.
    declared: Vec<Vec<Token>>,
    assigned: Option<&'a ObservedColumn>,
    /// Those of the latest character set.
    collations: &'a [String],
    repeated: HashMap<String, Vec<Token>>,
}

impl<'a> Draft<'a> {
    fn rule(&mut self, name: &str) -> Vec<Token> {
        if let Some((rule, _)) = name.split_once('#') {
            let tokens = self.repeated.get(name).cloned().unwrap_or_else(|| self.rule(rule));
            self.repeated.insert(name.to_owned(), tokens.clone());
            return tokens;
        }
        match self.language.grammar.get(name) {
            Some(choices) => self.choose(choices),
            None => self.own_rule(name),
        }
    }

    fn choose(&mut self, choices: &[Pattern]) -> Vec<Token> {
        let pattern = &choices[self.rng.usize(..choices.len())];
        let expand = |part: &Part| match part {
            Part::Token(token) => vec![token.clone()],
            Part::Rule(name) => self.rule(name),
            Part::Choice(choices) => self.choose(choices),
        };
        pattern.iter().flat_map(expand).collect()
    }

    /// The rules that depend on the server's state, or on the statement so far.
    fn own_rule(&mut self, rule: &str) -> Vec<Token> {
        let columns = self.subject.map_or(&[][..], |(_, table)| &table.columns);
        match rule {
            "database" => self.one_of(self.observed.databases.keys(), "database_name"),
            "table" => {
                self.subject = pick(self.rng, self.observed.tables.iter().filter(|(_, table)| table.holds_rows()));
                self.table(self.subject.map(|(name, _)| name))
            }
            // Another case might mean another table than the one whose rows are compared.
            "row_table" => {
                let (name, _) = self.subject.expect("rows go to a table");
                vec![Token::Name(name.database.clone()), Token::Word(".".into()), Token::Name(name.table.clone())]
            }
            "any_table" => {
                let name = pick(self.rng, self.observed.tables.keys());
                self.table(name)
            }
            "new_table" => self.table(None),
            "column_of_table" | "key_of_table" => {
                self.rule("table#1");
                self.rule(if rule == "key_of_table" { "old_key" } else { "old_column" })
            }
            "old_key" => self.one_of(self.subject.into_iter().flat_map(|(_, table)| &table.keys), "key_name"),
            "old_foreign_key" => {
                self.one_of(self.subject.into_iter().flat_map(|(_, table)| &table.foreign_keys), "key_name")
            }
            "old_column" => self.one_of(columns.iter().map(|column| &column.name), "column_name"),
            "new_column" | "redeclared_column" => {
                let name = self.rule(if rule == "new_column" { "column_name" } else { "old_column" });
                self.declared.push(name.clone());
                name
            }
            "declared_column" => self.declared.last().cloned().unwrap_or_else(|| self.rule("old_column")),
            "column" => {
                let index = self.rng.usize(..(self.declared.len() + columns.len()).max(1));
                self.declared.get(index).cloned().unwrap_or_else(|| self.rule("old_column"))
            }
            "charset" => self.charset(),
            "collation" => {
                self.charset();
                self.rule("its_collation")
            }
            "its_collation" => self.one_of(self.collations.iter(), "key_name"),
            "assignments" => self.assignments(columns.iter().filter(|column| !column.is_generated)),
            "assignment" => {
                let column = pick(self.rng, columns.iter().filter(|column| !column.is_generated));
                self.assignments(column.into_iter())
            }
            "assigned_column" => self.assigned.iter().map(|column| Token::Name(column.name.clone())).collect(),
            "digits" => vec![Token::Word(self.digits(19))],
            "decimal_digits" => vec![Token::Word(format!("{}.{}", self.digits(20), self.digits(30)))],
            _ => panic!("no rule is called {rule}"),
        }
    }

    /// One of `names`, now and then in another case; or else the rule `otherwise`.
    fn one_of(&mut self, names: impl Iterator<Item = &'a String>, otherwise: &str) -> Vec<Token> {
        match pick(self.rng, names) {
            Some(name) if self.rng.u8(..24) == 0 => vec![Token::Name(name.to_uppercase())],
            Some(name) => vec![Token::Name(name.clone())],
            None => self.rule(otherwise),
        }
    }

    fn table(&mut self, name: Option<&'a TableName>) -> Vec<Token> {
        let database = match name {
            Some(name) => self.one_of([&name.database].into_iter(), "database"),
            None => self.rule("database"),
        };
        let table = self.one_of(name.map(|name| &name.table).into_iter(), "table_name");
        if database == [Token::Name(self.database.to_owned())] && self.rng.u8(..4) > 0 {
            return table;
        }
        [database, vec![Token::Word(".".into())], table].concat()
    }

    fn charset(&mut self) -> Vec<Token> {
        let common = self.rng.bool();
        let charsets = self.language.charsets.iter().filter(|(name, _)| !common || COMMON_CHARSETS.contains(&&**name));
        let (name, collations) = pick(self.rng, charsets).expect("the server has character sets");
        self.collations = collations;
        vec![match self.rng.u8(..8) {
            0 => Token::Text(name.to_uppercase()),
            1 => Token::Name(name.clone()),
            2..5 if name == "utf8mb3" => Token::Word("utf8".into()),
            _ => Token::Word(name.clone()),
        }]
    }

    fn assignments(&mut self, columns: impl Iterator<Item = &'a ObservedColumn>) -> Vec<Token> {
        let assign = |column: &'a ObservedColumn| {
            self.assigned = Some(column);
            let value =
                if self.rng.u8(..12) == 0 { vec![Token::Word("NULL".into())] } else { self.rule(&column.family) };
            [vec![Token::Name(column.name.clone()), Token::Word("=".into())], value].concat()
        };
        columns.map(assign).collect::<Vec<_>>().join(&Token::Word(",".into()))
    }

    fn digits(&mut self, most: usize) -> String {
        (0..self.rng.usize(1..=most)).map(|_| self.rng.digit(10)).collect()
    }
}

fn pick<T>(rng: &mut Rng, items: impl Iterator<Item = T>) -> Option<T> {
    rng.choice(items.collect::<Vec<_>>())
}
