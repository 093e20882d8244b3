//! The transforms that a connector can have: unwrapping, the outbox router, and the two routers of topics.

use std::sync::Arc;

use rowtide_change::NameRegex;
use rowtide_options::{ConfigError, excerpt};

use super::members::{Members, items, simple_name};
use super::{Adjustment, Converter, Outbox};
use crate::debezium::metadata::Meta;

const UNWRAP_SETTINGS: &str = "delete.tombstone.handling.mode delete.handling.mode drop.tombstones add.fields \
     add.fields.prefix add.headers add.headers.prefix replace.null.with.default";
const MERGE_SETTINGS: &str = "topic.regex topic.replacement key.enforce.uniqueness key.field.name key.field.regex \
     key.field.replacement schema.name.adjustment.mode logical.table.cache.size";

#[derive(Debug, Clone)]
pub(in crate::debezium) struct Transform {
    /// A pattern, and whether it has to match a message's topic or must not.
    pub(in crate::debezium) condition: Option<(NameRegex, bool)>,
    pub(in crate::debezium) action: Action,
}

#[derive(Debug, Clone)]
pub(in crate::debezium) enum Action {
    /// `ExtractNewRecordState`.
    Unwrap(Arc<Unwrap>),
    Outbox(Arc<Outbox>),
    /// `RegexRouter`.
    Rename(Replacement),
    /// `ByLogicalTableRouter`, which renames schemas too.
    Merge {
        topic: Replacement,
        /// The field that tells the merged tables' keys apart, and what is made of the old topic for its value.
        key_field: Option<(String, Option<Replacement>)>,
        names: Option<Adjustment>,
    },
}

#[derive(Debug, Clone)]
pub(in crate::debezium) struct Replacement {
    pattern: NameRegex,
    text: String,
}

#[derive(Debug, Clone)]
pub(in crate::debezium) struct Unwrap {
    pub(in crate::debezium) deletes: Deletes,
    /// Whether the tombstone behind a delete is sent.
    pub(in crate::debezium) keeps_tombstones: bool,
    pub(in crate::debezium) fields: Vec<(String, Meta)>,
    pub(in crate::debezium) headers: Vec<(String, Meta)>,
}

/// What an unwrapped delete is.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(in crate::debezium) enum Deletes {
    Nothing,
    /// A message whose payload is null.
    Null,
    Tombstone,
    /// The row, with `__deleted`.
    Rewritten,
}

impl Replacement {
    /// What `name` becomes, if it matches.
    pub(in crate::debezium) fn of(&self, name: &str) -> Option<String> {
        self.pattern.replace(name, &self.text).filter(|replaced| !replaced.is_empty())
    }
}

/// The settings of one transform or predicate.
pub(super) struct Scope<'a> {
    pub(super) members: &'a Members<'a>,
    /// Such as `transforms.unwrap.`.
    prefix: String,
}

impl Scope<'_> {
    pub(super) fn name(&self, setting: &str) -> String {
        format!("{}{setting}", self.prefix)
    }

    pub(super) fn get(&self, setting: &str) -> Option<&str> {
        self.members.get(&self.name(setting))
    }

    pub(super) fn boolean(&self, setting: &str) -> Result<Option<bool>, ConfigError> {
        self.members.boolean(&self.name(setting))
    }

    /// Refuses each setting but those between the spaces of `known`.
    pub(super) fn allow_only(&self, known: &str) -> Result<(), ConfigError> {
        let is_known =
            |setting: &str| known.split_whitespace().chain(["type", "predicate", "negate"]).any(|it| it == setting);
        match self.members.under(&self.prefix).find(|name| !is_known(&name[self.prefix.len()..])) {
            Some(name) => Err(self
                .members
                .invalid(name, "is not a setting that rowtide honours; check its spelling, or remove it")),
            None => Ok(()),
        }
    }

    fn replacement(&self, pattern: &str, replacement: &str) -> Result<Replacement, ConfigError> {
        let required = |setting| self.members.required(&self.name(setting));
        let compiled = self.members.pattern(&self.name(pattern), required(pattern)?)?;
        let text = required(replacement)?.to_owned();
        if !compiled.has_groups_of(&text) {
            return Err(self
                .members
                .invalid(&self.name(replacement), format!("refers to a group that `{pattern}` lacks")));
        }
        Ok(Replacement { pattern: compiled, text })
    }
}

/// `value` is the converter of values.
pub(super) fn read(members: &Members<'_>, value: Converter) -> Result<Vec<Transform>, ConfigError> {
    let scopes = items(members.get("transforms")).map(|name| Scope { members, prefix: format!("transforms.{name}.") });
    let scopes = Vec::from_iter(scopes);
    // It may be one that was meant to hide something.
    if let Some(stray) = members.under("transforms.").find(|name| !scopes.iter().any(|it| name.starts_with(&it.prefix)))
    {
        return Err(members
            .invalid(stray, "is for a transform that `debezium.transforms` does not list; add it, or remove this"));
    }
    let mut transforms: Vec<Transform> = Vec::new();
    for scope in &scopes {
        let action = action(scope, value)?;
        let follows_outbox = transforms.iter().any(|earlier| matches!(earlier.action, Action::Outbox(_)));
        if follows_outbox && !matches!(action, Action::Unwrap(_)) {
            let problem = "cannot follow an EventRouter. List it before that, and name the events' topics with \
                           `route.topic.replacement`";
            return Err(members.invalid(&scope.name("type"), problem));
        }
        transforms.push(Transform { action, condition: condition(scope)? });
    }
    Ok(transforms)
}

fn action(scope: &Scope<'_>, value: Converter) -> Result<Action, ConfigError> {
    match simple_name(scope.members.required(&scope.name("type"))?) {
        "ExtractNewRecordState" => unwrap(scope).map(|unwrap| Action::Unwrap(Arc::new(unwrap))),
        "EventRouter" => Outbox::read(scope, value).map(|outbox| Action::Outbox(Arc::new(outbox))),
        "RegexRouter" => {
            scope.allow_only("regex replacement")?;
            scope.replacement("regex", "replacement").map(Action::Rename)
        }
        "ByLogicalTableRouter" | "ToLogicalTopicRouter" => merge(scope),
        _ => {
            let problem = "is a transform that rowtide lacks. It has ExtractNewRecordState, EventRouter, RegexRouter and \
                           ByLogicalTableRouter; move others to the consumer, or use `mask` and `filter`";
            Err(scope.members.invalid(&scope.name("type"), problem))
        }
    }
}

fn condition(transform: &Scope<'_>) -> Result<Option<(NameRegex, bool)>, ConfigError> {
    let members = transform.members;
    let Some(name) = transform.get("predicate") else { return Ok(None) };
    let predicate = Scope { members, prefix: format!("predicates.{name}.") };
    if simple_name(members.required(&predicate.name("type"))?) != "TopicNameMatches" {
        return Err(members.invalid(&predicate.name("type"), "must be TopicNameMatches"));
    }
    predicate.allow_only("pattern")?;
    let pattern = members.pattern(&predicate.name("pattern"), members.required(&predicate.name("pattern"))?)?;
    Ok(Some((pattern, transform.boolean("negate")? != Some(true))))
}

fn merge(scope: &Scope<'_>) -> Result<Action, ConfigError> {
    scope.allow_only(MERGE_SETTINGS)?;
    let value = scope.get("key.field.regex").map(|_| scope.replacement("key.field.regex", "key.field.replacement"));
    let field =
        (scope.get("key.field.name").unwrap_or("__dbz__physicalTableIdentifier").to_owned(), value.transpose()?);
    let modes = [("none", Adjustment::None), ("avro", Adjustment::Avro), ("avro_unicode", Adjustment::AvroUnicode)];
    Ok(Action::Merge {
        topic: scope.replacement("topic.regex", "topic.replacement")?,
        key_field: (scope.boolean("key.enforce.uniqueness")? != Some(false)).then_some(field),
        names: scope.members.choice(&scope.name("schema.name.adjustment.mode"), &modes)?,
    })
}

fn unwrap(scope: &Scope<'_>) -> Result<Unwrap, ConfigError> {
    scope.allow_only(UNWRAP_SETTINGS)?;
    let modes = [
        ("tombstone", (Deletes::Null, false)),
        ("rewrite", (Deletes::Rewritten, false)),
        ("rewrite-with-tombstone", (Deletes::Rewritten, true)),
        ("delete-to-tombstone", (Deletes::Tombstone, false)),
        ("drop", (Deletes::Nothing, false)),
    ];
    let older_modes = [("none", Deletes::Null), ("rewrite", Deletes::Rewritten), ("drop", Deletes::Nothing)];
    let mode = scope.members.choice(&scope.name("delete.tombstone.handling.mode"), &modes)?;
    let older_mode = scope.members.choice(&scope.name("delete.handling.mode"), &older_modes)?;
    let (deletes, keeps_tombstones) = match (mode, older_mode, scope.boolean("drop.tombstones")?) {
        (Some(mode), ..) => mode,
        (None, None, None) => (Deletes::Null, false),
        (None, deletes, drops) => (deletes.unwrap_or(Deletes::Nothing), drops == Some(false)),
    };
    Ok(Unwrap { deletes, keeps_tombstones, fields: added(scope, "add.fields")?, headers: added(scope, "add.headers")? })
}

/// Reads a list of `FIELD[:NAME]`, and gives each its name in messages.
fn added(scope: &Scope<'_>, setting: &str) -> Result<Vec<(String, Meta)>, ConfigError> {
    let prefix = format!("{setting}.prefix");
    let prefix = scope.get(&prefix).unwrap_or(if scope.members.is_mentioned(&scope.name(&prefix)) { "" } else { "__" });
    let read = |item: &str| {
        let (path, name) =
            item.split_once(':').map_or((item, item.replace('.', "_")), |(path, name)| (path, name.into()));
        let problem =
            || format!("names {}, which is no field of `source`, `transaction` or the envelope", excerpt(path));
        let meta = Meta::at(path).ok_or_else(|| scope.members.invalid(&scope.name(setting), problem()))?;
        Ok((format!("{prefix}{name}"), meta))
    };
    items(scope.get(setting)).map(read).collect()
}
