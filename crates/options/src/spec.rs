//! What is known about an option, whatever its type.

use std::fmt;

/// Options that belong together: a section of the help and of the reference.
#[derive(Debug)]
pub struct Group {
    /// What `--help` takes to show the group. Maxwell's name, where it has the section.
    pub name: &'static str,
    /// The heading of its section.
    pub title: &'static str,
    /// The support of each option that states none of its own.
    pub support: Support,
    /// Its options, in the order of the help.
    pub options: &'static [Spec],
}

/// Everything that is known about one option.
#[derive(Debug, Clone, Copy)]
pub struct Spec {
    /// A final `*` stands for any ending.
    pub name: &'static str,
    /// The values that it takes.
    pub kind: Kind,
    /// Whole sentences, for `--help` and the reference.
    pub help: &'static str,
    /// The value that applies if none is given.
    pub default: Option<&'static str>,
    /// Whether giving it has an effect.
    pub support: Support,
    /// Not read from files or variables: it says where those are, or must not apply to every start.
    pub flag_only: bool,
    /// Maxwell has no such option.
    pub own: bool,
    /// The empty text is a value like any other, where elsewhere it is a mistake or stands for none.
    pub may_be_empty: bool,
}

/// The values that an option takes.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    /// `true` or `false`.
    Boolean,
    /// A whole number, from the first to the second.
    Number(i64, i64),
    /// One of these words, in any case.
    Choice(&'static [&'static str]),
    /// Any text.
    Text,
    /// Text that a flag may leave out.
    OptionalText,
    /// The name of a file or directory.
    Path,
    /// Text that may hold a credential, and so is never shown.
    Secret,
}

/// What rowtide does with an option that is given.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Support {
    /// It has its effect.
    Works,
    /// It works with these producers. Under another, a note says that it has no effect.
    Only(&'static [&'static str]),
    /// It has no meaning here, for this reason. A note says so.
    Noted(&'static str),
    /// Maxwell has more choices than these, and each of them is an error.
    Refused {
        /// The choices that work.
        except: &'static [&'static str],
    },
    /// It would change what is delivered and cannot work here: any value is an error, with this remedy.
    Superseded(&'static str),
}

impl Kind {
    pub(crate) const INTEGER: Self = Self::Number(i64::MIN, i64::MAX);

    /// What stands for the value where a flag is shown.
    pub fn placeholder(self) -> &'static str {
        match self {
            Self::Boolean => "BOOLEAN",
            Self::OptionalText => "SECTION",
            Self::Number(..) => "NUMBER",
            Self::Choice(_) => "WORD",
            Self::Path => "PATH",
            Self::Text | Self::Secret => "TEXT",
        }
    }

    /// The one spelling of `value` that the rest of the code sees, or else what is allowed.
    pub fn normalize(self, value: &str) -> Result<String, String> {
        let one_of = |words: &[&str]| match words.iter().find(|word| word.eq_ignore_ascii_case(value.trim())) {
            Some(&word) => Ok(word.to_owned()),
            None => Err(alternatives(words)),
        };
        match self {
            Self::Boolean => one_of(&["true", "false"]),
            Self::Choice(words) => one_of(words),
            Self::Number(least, most) => match value.trim().parse::<i64>() {
                Ok(number) if (least..=most).contains(&number) => Ok(number.to_string()),
                _ if self == Self::INTEGER => Err("a whole number".to_owned()),
                _ => Err(format!("a whole number from {least} to {most}")),
            },
            Self::Text | Self::OptionalText | Self::Path | Self::Secret => Ok(value.to_owned()),
        }
    }
}

/// Why an option of one producer has no effect.
pub const OTHER_PRODUCER: &str = "another producer is selected";

/// `a`, `a or b`, `a, b or c`.
pub fn alternatives(words: &[&str]) -> String {
    match words {
        [first @ .., last] if !first.is_empty() => format!("{} or {last}", first.join(", ")),
        _ => words.concat(),
    }
}

impl Spec {
    /// Whether `name` is this option, or a member of this family.
    pub fn is_named(&self, name: &str) -> bool {
        match self.name.strip_suffix('*') {
            Some(start) => name.len() > start.len() && name.starts_with(start),
            None => name == self.name,
        }
    }
}

impl fmt::Display for Spec {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name)
    }
}

impl Group {
    /// The group's options, each with the support that applies to it.
    pub fn specs(&self) -> impl Iterator<Item = Spec> {
        self.options.iter().map(|&spec| match spec.support {
            Support::Works => Spec { support: self.support, ..spec },
            _ => spec,
        })
    }
}
