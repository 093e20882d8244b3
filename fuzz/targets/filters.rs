//! A filter, then names and values to try it on: its displayed form parses back, and decides the same. The same text
//! is also read as each list of rules for columns, which must not panic.

#![no_main]

use libfuzzer_sys::fuzz_target;
use rowtide_change::{ColumnRules, Filter, TableFilter};
use rowtide_fuzz::fields;

fuzz_target!(|input: &[u8]| {
    let mut texts = fields(input).map(String::from_utf8_lossy);
    let [text, database, table, value] = std::array::from_fn(|_| texts.next().unwrap_or_default());
    for read in [ColumnRules::masking, ColumnRules::including, ColumnRules::excluding] {
        if let Ok(rules) = read(ColumnRules::default(), &text) {
            rules.is_mentioned_in(&value);
        }
    }
    let filter = match text.parse::<Filter>() {
        Ok(filter) => filter,
        Err(error) => return assert!((1..=text.chars().count() + 1).contains(&error.column()), "{error}"),
    };
    let shown = filter.to_string();
    let read_back: Filter = shown.parse().unwrap_or_else(|error| panic!("{shown}: {error}"));
    assert_eq!(read_back.to_string(), shown);
    assert_eq!(decisions(&read_back, &database, &table, &value), decisions(&filter, &database, &table, &value));
});

/// The table's default, then each rule's effect and whether it matches `value` and NULL.
fn decisions(filter: &Filter, database: &str, table: &str, value: &str) -> (bool, Vec<[bool; 3]>) {
    match filter.for_table(database, table) {
        TableFilter::Include => (true, Vec::new()),
        TableFilter::Exclude => (false, Vec::new()),
        TableFilter::ByValue(by_value) => {
            let rules = by_value.rules().iter();
            (
                by_value.default,
                rules.map(|rule| [rule.includes(), rule.matches(Some(value)), rule.matches(None)]).collect(),
            )
        }
    }
}
