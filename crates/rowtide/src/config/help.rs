//! `--help`, from the declarations.

use super::options::GROUPS;
use super::spec::{Group, Kind, Spec, Standing, alternatives};

const WIDTH: usize = 100;
const INDENT: &str = "        ";

const INTRODUCTION: &str = "\
rowtide follows the binlog of MySQL or MariaDB and delivers every committed row change as JSON.

Usage: rowtide --host HOST --user USER --password PASSWORD [OPTION]...

Options are Maxwell's. Strongest first, they come from flags, from variables under env_config_prefix,
from the JSON in env_config, and from config.properties.
";

/// The help for one section, for `all`, or by default for the options that work. The error lists the sections.
pub(super) fn text(section: Option<&str>) -> Result<String, String> {
    let names: Vec<_> = GROUPS.iter().map(|group| group.name).chain(["all"]).collect();
    let sections = alternatives(&names);
    match section.map(str::to_lowercase).as_deref() {
        None => {
            let more = format!("For Maxwell's other options too, use --help SECTION, with {sections}.");
            Ok(format!("{INTRODUCTION}{}\n{}\n", groups(GROUPS, is_useful), textwrap::fill(&more, WIDTH)))
        }
        Some("all") => Ok(format!("{INTRODUCTION}{}", groups(GROUPS, |_| true))),
        Some(name) => {
            let group = GROUPS.iter().find(|group| group.name == name).ok_or(sections)?;
            Ok(groups(std::slice::from_ref(group), |_| true).trim_start().to_owned())
        }
    }
}

/// Whether giving the option can change anything.
fn is_useful(spec: &Spec) -> bool {
    matches!(spec.standing, Standing::Works | Standing::Only(_) | Standing::Refused { except: [_, _, ..] })
}

fn groups(groups: &[Group], is_shown: fn(&Spec) -> bool) -> String {
    let section = |group: &Group| {
        let entries: String = group.specs().filter(is_shown).map(entry).collect();
        (!entries.is_empty()).then(|| format!("\n{} (--help {}):\n{entries}", group.title, group.name))
    };
    groups.iter().filter_map(section).collect()
}

fn entry(spec: Spec) -> String {
    let value = match spec.kind {
        Kind::Boolean => "",
        Kind::OptionalText => " [SECTION]",
        Kind::Number(..) => " NUMBER",
        Kind::Choice(_) => " WORD",
        Kind::Path => " PATH",
        Kind::Text | Kind::Secret => " TEXT",
    };
    let mut description = describe(&spec, Some(spec.standing));
    if let Some(default) = spec.default.filter(|&default| default != "false") {
        description = format!("{description} Default: {default}.");
    }
    let layout = textwrap::Options::new(WIDTH).initial_indent(INDENT).subsequent_indent(INDENT);
    format!("  --{}{value}\n{}\n", spec.name, textwrap::fill(&description, layout))
}

/// An option's help, with its choices and restrictions, and its `standing` unless that is said elsewhere.
pub(super) fn describe(spec: &Spec, standing: Option<Standing>) -> String {
    let choices = match (spec.kind, spec.standing) {
        (Kind::Choice(words), Standing::Works | Standing::Only(_)) => Some(format!("One of {}.", alternatives(words))),
        _ => None,
    };
    let place = spec.flag_only.then(|| "Command line only.".to_owned());
    let sentences = [Some(spec.help.to_owned()), choices, place, standing.and_then(describe_standing)];
    sentences.into_iter().flatten().collect::<Vec<_>>().join(" ")
}

pub(super) fn describe_standing(standing: Standing) -> Option<String> {
    Some(match standing {
        Standing::Works => return None,
        Standing::Only(producers) => format!("For `producer={}`.", alternatives(producers)),
        Standing::Noted(why) => format!("Accepted with a note: {why}."),
        Standing::Refused { except: [] } => "Not built yet, and refused.".to_owned(),
        Standing::Refused { except: ["false"] } => "Not built yet, and refused if true.".to_owned(),
        Standing::Refused { except } => format!("Must be {}; the rest is not built yet.", alternatives(except)),
    })
}
