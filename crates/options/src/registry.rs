//! All options and subcommands of a program, and which options are in reach under a subcommand.

use crate::spec::{Group, Spec, alternatives};
use crate::subcommand::Subcommand;

/// All that a program declares.
#[derive(Debug, Default)]
pub struct Registry {
    /// What the help says before it lists subcommands and options.
    pub introduction: String,
    /// The groups of options, in the order of the help.
    pub groups: Vec<&'static Group>,
    /// The subcommands, in the order of the help.
    pub subcommands: Vec<&'static Subcommand>,
    /// Letters that stand for an option, with or without a subcommand.
    pub letters: &'static [(&'static str, Spec)],
    /// Names that are no longer options, each with the name of the option that took its place.
    pub replaced: &'static [(&'static str, &'static str)],
    /// Members of a family whose names keep their underscores in a variable, where others have them for dots.
    pub underscored: &'static [&'static str],
}

impl Registry {
    /// The scope without a subcommand.
    pub fn scope(&'static self) -> Scope {
        Scope { registry: self, subcommand: None }
    }

    /// The scope of `subcommand`.
    pub fn scope_of(&'static self, subcommand: &'static Subcommand) -> Scope {
        Scope { registry: self, subcommand: Some(subcommand) }
    }

    /// The options of all groups.
    pub fn all(&self) -> impl Iterator<Item = Spec> {
        self.groups.iter().flat_map(|group| group.specs())
    }

    /// The option with exactly this name. A family such as `kafka.*` is declared after its named members.
    pub fn find(&self, name: &str) -> Option<Spec> {
        self.all().find(|spec| spec.is_named(name))
    }

    /// The subcommands whose first word is `family`.
    pub fn members(&self, family: &str) -> impl Iterator<Item = &'static Subcommand> {
        self.subcommands.iter().copied().filter(move |subcommand| subcommand.family() == family)
    }

    /// The subcommands that declare the option `name`, in words.
    pub(crate) fn owners(&self, name: &str) -> Option<String> {
        self.list(|subcommand| subcommand.options.iter().any(|spec| spec.is_named(name)))
    }

    /// The subcommands whose first word is `word`, or a typo away from it, in words.
    pub(crate) fn resembling(&self, word: &str) -> Option<String> {
        let word = word.to_lowercase();
        let is_close = |family: &str| strsim::damerau_levenshtein(&word, family) <= (family.len() / 3).min(2);
        self.list(|subcommand| is_close(subcommand.family()))
    }

    fn list(&self, is_listed: impl Fn(&Subcommand) -> bool) -> Option<String> {
        let listed = self.subcommands.iter().filter(|subcommand| is_listed(subcommand));
        let names: Vec<_> = listed.map(|subcommand| format!("`rowtide {}`", subcommand.name)).collect();
        (!names.is_empty()).then(|| alternatives(&Vec::from_iter(names.iter().map(String::as_str))))
    }
}

/// The options that a command line can give.
#[derive(Debug, Clone, Copy)]
pub struct Scope {
    /// The program's options.
    pub registry: &'static Registry,
    /// The subcommand that the command line names, which adds its own.
    pub subcommand: Option<&'static Subcommand>,
}

impl Scope {
    /// The scope of the subcommand that `words` start with, if any.
    pub(crate) fn of(registry: &'static Registry, words: &[&str]) -> Self {
        let is_named = |subcommand: &&Subcommand| words.starts_with(&Vec::from_iter(subcommand.name.split(' ')));
        Self { registry, subcommand: registry.subcommands.iter().copied().find(is_named) }
    }

    /// How many words name the subcommand.
    pub fn words(self) -> usize {
        self.subcommand.map_or(0, |subcommand| subcommand.name.split(' ').count())
    }

    /// The subcommand's own option of this name.
    pub(crate) fn own(self, name: &str) -> Option<Spec> {
        self.subcommand?.options.iter().copied().find(|spec| spec.is_named(name))
    }

    /// The option with exactly this name.
    pub fn find(self, name: &str) -> Option<Spec> {
        self.own(name).or_else(|| self.registry.find(name))
    }

    /// The option that a single letter stands for.
    pub(crate) fn abbreviated(self, letter: &str) -> Option<Spec> {
        let own = self.subcommand.map_or(&[][..], |subcommand| subcommand.letters);
        let (_, spec) = own.iter().chain(self.registry.letters).find(|(known, _)| *known == letter)?;
        self.find(spec.name)
    }

    /// The subcommand's options, and then those of the program that they do not hide.
    pub fn all(self) -> impl Iterator<Item = Spec> {
        let own = self.subcommand.into_iter().flat_map(|subcommand| subcommand.options).copied();
        own.chain(self.registry.all().filter(move |spec| self.own(spec.name).is_none()))
    }
}
