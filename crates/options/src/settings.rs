//! The value in force for each option, and where it came from.

use std::cmp::Ordering;
use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::path::PathBuf;

use crate::flags::Operand;
use crate::layer::{Given, Layer};
use crate::registry::Scope;
use crate::report::{ConfigError, Note, Origin};
use crate::spec::{OTHER_PRODUCER, Spec, Support};
use crate::typed::{Opt, Text, Value};
use crate::{size, text_file};

/// All sources together. Each option keeps its strongest value, which has been checked against its declaration.
pub struct Settings {
    /// Each option's value with the rank of its source, where 0 is the strongest.
    values: BTreeMap<String, (usize, Given)>,
    ranks: usize,
    scope: Scope,
    operands: Vec<Operand>,
}

impl Settings {
    /// Joins `layers`, of which the first is the strongest. A value in force that is wrong or unsupported is an error.
    pub fn new(
        scope: Scope,
        layers: impl IntoIterator<Item = Layer>,
        operands: Vec<Operand>,
    ) -> Result<Self, ConfigError> {
        let mut settings = Self { values: BTreeMap::new(), ranks: 0, scope, operands };
        for layer in layers {
            settings.add_weaker(layer)?;
        }
        Ok(settings)
    }

    /// Adds a source that ranks below all others.
    pub fn add_weaker(&mut self, layer: Layer) -> Result<(), ConfigError> {
        for (name, mut given) in layer.0 {
            let is_hidden = self.ranks > 0 && self.scope.own(&name).is_some();
            if !is_hidden && let Entry::Vacant(entry) = self.values.entry(name) {
                given.normalize()?;
                entry.insert((self.ranks, given));
            }
        }
        self.ranks += 1;
        Ok(())
    }

    /// The options and the subcommand that these settings are for.
    pub fn scope(&self) -> Scope {
        self.scope
    }

    /// Whether the command line names a subcommand whose first word is `family`.
    pub fn is_under(&self, family: &str) -> bool {
        self.scope.subcommand.is_some_and(|subcommand| subcommand.family() == family)
    }

    /// The words of the command line that are no options.
    pub fn operands(&self) -> &[Operand] {
        &self.operands
    }

    /// The value of `option`, or else its default.
    pub fn get<T: Value>(&self, option: &Opt<T>) -> T::Output<'_> {
        let given = self.entry(option).map(|(_, given)| given.value.as_str());
        T::convert(given.filter(|value| option.may_be_empty || !value.is_empty()).or(option.spec.default))
    }

    /// The text that was given for `option`. An empty one hides those of weaker sources, and counts as none.
    pub fn given(&self, option: &Spec) -> Option<&str> {
        self.entry(option).map(|(_, given)| given.value.as_str()).filter(|value| !value.is_empty())
    }

    /// Whether `option` was [given](Self::given) a value.
    pub fn is_set(&self, option: &Spec) -> bool {
        self.given(option).is_some()
    }

    /// Whether any source mentions `option`, even if with an empty value.
    pub fn is_mentioned(&self, option: &Spec) -> bool {
        self.entry(option).is_some()
    }

    /// Whether the strongest source, which is the command line if there is one, mentions `option`.
    pub fn is_flag(&self, option: &Spec) -> bool {
        self.rank(option) == Some(0)
    }

    /// The members of a family such as `kafka.*`, by the endings of their names. Empty values are among them.
    pub fn family(&self, family: &Spec) -> impl Iterator<Item = (&str, &str)> + use<'_> {
        let prefix = family.name.trim_end_matches('*');
        self.values.iter().filter_map(move |(name, (_, given))| Some((name.strip_prefix(prefix)?, &*given.value)))
    }

    /// The value of an option that is a size, in bytes.
    pub fn size(&self, option: &Opt<Text>) -> Result<u64, ConfigError> {
        let problem = "must be a number of bytes, or a size such as `512MiB` or `10GB`";
        size::parse(self.get(option)).ok_or_else(|| self.invalid(option, problem))
    }

    /// The `noun` that `inline` gives or that `file` holds, whichever comes from the stronger source.
    pub fn secret(
        &self,
        inline: &Opt<Option<Text>>,
        file: &Opt<Option<PathBuf>>,
        noun: &str,
    ) -> Result<Option<String>, ConfigError> {
        let Some(path) = self.secret_file(inline, file)? else { return Ok(self.get(inline).map(str::to_owned)) };
        // The path is not shown: it may be the secret itself, given to the wrong option.
        match text_file::read_secret(&path) {
            Ok(None) => Err(self.invalid(file, format!("must name a file of one line, the {noun}"))),
            Ok(secret) => Ok(secret),
            Err(cause) => Err(self.invalid(file, format!("cannot be read: {cause}"))),
        }
    }

    /// The file that [`secret`](Self::secret) reads, if it reads one.
    pub fn secret_file(&self, inline: &Spec, file: &Opt<Option<PathBuf>>) -> Result<Option<PathBuf>, ConfigError> {
        let Some(path) = self.get(file) else { return Ok(None) };
        match self.is_set(inline).then(|| self.rank(inline).cmp(&self.rank(file))) {
            Some(Ordering::Less) => Ok(None),
            Some(Ordering::Equal) => Err(self.invalid(file, format!("and `{inline}` exclude each other"))),
            Some(Ordering::Greater) | None => Ok(Some(path)),
        }
    }

    /// Notes the options that have no effect on a stream to `producer`.
    pub fn note_unused(&self, producer: &str, notes: &mut Vec<Note>) {
        // One line for each reason, however many options it covers.
        let mut unused: BTreeMap<&str, Vec<&str>> = BTreeMap::new();
        for (_, given) in self.values.values().filter(|(_, given)| !given.value.is_empty()) {
            match given.spec.support {
                Support::Noted(why) => unused.entry(why).or_default().push(&given.name),
                Support::Only(producers) if !producers.contains(&producer) => {
                    unused.entry(OTHER_PRODUCER).or_default().push(&given.name);
                }
                Support::Works | Support::Only(_) | Support::Refused { .. } | Support::Superseded(_) => {}
            }
        }
        for (why, names) in unused {
            notes.push(Note::Info(format!("no effect from `{}`: {why}", names.join("`, `"))));
        }
    }

    /// An error about `option`. `problem` continues a sentence that starts with its name.
    pub fn invalid(&self, option: &Spec, problem: impl Into<String>) -> ConfigError {
        self.invalid_member(option, "", problem)
    }

    /// An error about the member of `family` whose name has this `ending`.
    pub fn invalid_member(&self, family: &Spec, ending: &str, problem: impl Into<String>) -> ConfigError {
        let option = family.name.replace('*', ending);
        let origin = self.values.get(&option).map_or(Origin::Default, |(_, given)| given.origin.clone());
        ConfigError::Invalid { option, origin, problem: problem.into() }
    }

    /// A warning about `option`, worded as for [`Self::invalid`].
    pub fn warning(&self, option: &Spec, problem: impl Into<String>) -> Note {
        Note::Warning(self.invalid(option, problem).to_string())
    }

    fn entry(&self, option: &Spec) -> Option<&(usize, Given)> {
        debug_assert!(self.scope.find(option.name).is_some(), "the group of `{option}` is not in the registry");
        self.values.get(option.name)
    }

    fn rank(&self, option: &Spec) -> Option<usize> {
        self.entry(option).map(|(rank, _)| *rank)
    }
}
