//! Holds a statement's text, and gives it to the encoder only if it can hold no value that is masked or excluded.
//!
//! A table is *restricted* if any of its rows or columns is left out or masked. A view may show any table under any names, so it
//! counts as restricted too, and so does a table that is not known.
//!
//! The text may hold such values if the statement writes to a restricted table, also where the rows at hand are those of
//! another table, as a trigger's are. A server maps all tables that a statement writes to before it logs the first row.
//! The tables that it only reads are not mapped, so their names are looked for in the text.

use foldhash::{HashMap, HashSet};
use rowtide_binlog::TableMap;
use rowtide_change::{ColumnRules, Filter, Query, TableFilter};
use rowtide_formats::OutputOptions;
use rowtide_schema::{Catalog, Edit, TableName};

use super::routes::Selection;

pub(super) struct QueryGuard {
    rules: ColumnRules,
    /// Whether any table can be restricted.
    checks: bool,
    /// The text of the statement at hand.
    text: String,
    is_withheld: bool,
    /// Whether the encoder has yet to be told of the text, or that it is withheld.
    has_news: bool,
    /// The tables that have been mapped since the last rows.
    mapped: Vec<TableName>,
    /// Whether each table that has been mapped is restricted.
    known: HashMap<TableName, bool>,
    /// The databases that have a restricted table, by the first word of its name. All is in lower case.
    restricted: Option<HashMap<String, Vec<String>>>,
}

impl QueryGuard {
    /// `None` unless messages or a script get statements.
    pub(super) fn new(options: &OutputOptions, filter: &Filter) -> Option<Box<Self>> {
        let rules = &options.column_rules;
        (options.row_query || options.edits_rows).then(|| {
            Box::new(Self {
                rules: rules.clone(),
                checks: rules.has_masks() || options.row_query && !(rules.is_empty() && filter.is_empty()),
                text: String::new(),
                is_withheld: false,
                has_news: false,
                mapped: Vec::new(),
                known: HashMap::default(),
                restricted: None,
            })
        })
    }

    pub(super) fn begin_transaction(&mut self) {
        self.mapped.clear();
        self.text = String::new();
        self.has_news = false;
    }

    /// To be called when definitions may have changed.
    pub(super) fn forget_tables(&mut self) {
        self.known.clear();
        self.restricted = None;
    }

    pub(super) fn note_query(&mut self, text: &[u8]) {
        self.text = String::from_utf8_lossy(text).into_owned();
        self.is_withheld = false;
        self.has_news = true;
    }

    pub(super) fn note(&mut self, map: &TableMap<'_>) {
        if self.checks {
            let name = super::routes::name_of(map);
            if !self.mapped.contains(&name) {
                self.mapped.push(name);
            }
        }
    }

    /// To be called before each rows event, also one that gives no message.
    pub(super) fn check(&mut self, catalog: &Catalog, selection: &Selection) {
        let Self { rules, text, mapped, known, restricted, .. } = self;
        if mapped.is_empty() || text.is_empty() {
            return mapped.clear();
        }
        let is_restricted = |name: &TableName| {
            !matches!(selection.rows_of(name), TableFilter::Include)
                || catalog.table(&name.database, &name.table).is_none_or(|table| rules.affects(table, catalog))
        };
        let restricted = restricted.get_or_insert_with(|| index(catalog, is_restricted));
        let writes_to_one = mapped.iter().any(|name| *known.entry(name.clone()).or_insert_with_key(is_restricted));
        let may_hold_values = writes_to_one || {
            let text = text.to_lowercase();
            rules.is_mentioned_in(&text) || names_one_of(restricted, &text, mapped)
        };
        mapped.clear();
        if may_hold_values {
            self.withhold();
        }
    }

    pub(super) fn withhold(&mut self) {
        self.has_news |= !std::mem::replace(&mut self.is_withheld, true);
    }

    /// The statement of the rows that follow, unless the encoder has it already.
    pub(super) fn take_news(&mut self) -> Option<Query<'_>> {
        std::mem::take(&mut self.has_news).then(|| match self.is_withheld {
            false => Query::new(&self.text),
            true if self.rules.has_masks() => Query::default(),
            true => Query::for_editor_only(&self.text),
        })
    }
}

/// Makes [`QueryGuard::restricted`].
fn index(catalog: &Catalog, is_restricted: impl Fn(&TableName) -> bool) -> HashMap<String, Vec<String>> {
    let mut index = HashMap::<_, Vec<_>>::default();
    for edit in catalog.snapshot() {
        let name = match &edit {
            Edit::PutTable(table) => &table.name,
            Edit::PutView(name) | Edit::MarkUnknown(name) => name,
            _ => continue,
        };
        if is_restricted(name) {
            index.entry(first_word(&name.table)).or_default().push(last_word(&name.database));
        }
    }
    index
}

/// Whether `text`, which writes to `mapped`, may name a table of `restricted`. Words in strings and comments count too.
fn names_one_of(restricted: &HashMap<String, Vec<String>>, text: &str, mapped: &[TableName]) -> bool {
    let mut bare_names = HashSet::default();
    for (qualifier, word) in qualified_words(text) {
        match (restricted.get(word), qualifier) {
            (Some(databases), Some(qualifier)) if databases.iter().any(|it| it == qualifier) => return true,
            (Some(_), None) => _ = bare_names.insert(word),
            _ => {}
        }
    }
    if bare_names.is_empty() {
        return false;
    }
    // The log does not give the session's database. It is that of a mapped table if the text names one without it.
    let all_words: HashSet<_> = words(text).collect();
    let mapped_databases: Vec<_> = mapped.iter().map(|name| last_word(&name.database)).collect();
    let is_session_in_mapped = mapped.iter().any(|name| all_words.contains(&*first_word(&name.table)))
        && !mapped_databases.iter().any(|database| all_words.contains(&**database));
    // The server's own tables have names such as `user`, which are those of many a column.
    let may_be_meant = |database: &String| {
        mapped_databases.contains(database)
            || all_words.contains(&**database)
            || !(is_session_in_mapped || Filter::is_system_database(database))
    };
    bare_names.into_iter().any(|name| restricted[name].iter().any(may_be_meant))
}

fn is_separator(letter: char) -> bool {
    !letter.is_alphanumeric() && !matches!(letter, '_' | '$')
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(is_separator).filter(|word| !word.is_empty())
}

fn first_word(name: &str) -> String {
    words(&name.to_lowercase()).next().unwrap_or_default().to_owned()
}

fn last_word(name: &str) -> String {
    words(&name.to_lowercase()).last().unwrap_or_default().to_owned()
}

/// Each word of `text`, with the one before it if only a dot and quotes stand between them.
fn qualified_words(mut text: &str) -> impl Iterator<Item = (Option<&str>, &str)> {
    let mut previous = None;
    std::iter::from_fn(move || {
        let (gap, rest) = text.split_at(text.find(|letter| !is_separator(letter))?);
        let word;
        (word, text) = rest.split_at(rest.find(is_separator).unwrap_or(rest.len()));
        let qualifier = previous.replace(word).filter(|_| gap.trim_matches(['`', '"']) == ".");
        Some((qualifier, word))
    })
}
