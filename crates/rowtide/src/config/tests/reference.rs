//! The option tables of `docs/configuration.md`, which are made here from the declarations.

use std::{env, fs};

use crate::config::help::{describe, describe_standing};
use crate::config::options::GROUPS;
use crate::config::spec::{Group, Kind, Spec};

const PAGE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/configuration.md");
const UPDATE: &str = "UPDATE_DOCS=1 cargo test -p rowtide reference";

fn table(group: &Group) -> String {
    let standing = describe_standing(group.standing).map(|text| format!("{text}\n\n")).unwrap_or_default();
    let rows: String = group.specs().map(|spec| row(&spec, group)).collect();
    format!("\n### {}\n\n{standing}| Option | Type | Default | Meaning |\n|---|---|---|---|\n{rows}", group.title)
}

fn row(spec: &Spec, group: &Group) -> String {
    let kind = match spec.kind {
        Kind::Boolean => "boolean",
        Kind::Number(..) => "number",
        Kind::Choice(_) => "word",
        Kind::Path => "path",
        Kind::Text | Kind::OptionalText | Kind::Secret => "text",
    };
    let default = spec.default.map(|value| format!("`{value}`")).unwrap_or_default();
    let meaning = describe(spec, Some(spec.standing).filter(|&standing| standing != group.standing));
    let own = if spec.own { " Not in Maxwell." } else { "" };
    format!("| `{}` | {kind} | {default} | {meaning}{own} |\n", spec.name)
}

#[test]
fn the_docs_list_what_is_declared() {
    let page = fs::read_to_string(PAGE).unwrap();
    let marker = format!("{UPDATE} -->\n");
    let (prose, _) = page.split_once(&marker).expect("the comment that starts the generated part");
    let expected = format!("{prose}{marker}{}", GROUPS.iter().map(table).collect::<String>());
    if env::var_os("UPDATE_DOCS").is_some() {
        fs::write(PAGE, expected).unwrap();
    } else {
        assert!(page == expected, "the option tables of docs/configuration.md are stale; run `{UPDATE}`");
    }
}
