//! The files that `import` is given. Each is known by what it holds, whatever its name.

use std::collections::BTreeMap;
use std::path::{self, Path, PathBuf};

use rowtide_options::{properties, text_file};
use serde_json::Value;

/// The settings of one file. An empty value counts as none.
#[derive(Debug, Default)]
pub(super) struct Pairs(pub(super) BTreeMap<String, String>);

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Tool {
    Debezium,
    Canal,
}

#[derive(Debug)]
pub(super) struct Inputs {
    pub(super) tool: Tool,
    /// Those of the connector or the instance.
    pub(super) own: Pairs,
    /// The folder of their file.
    pub(super) folder: PathBuf,
    /// Those of Connect's worker or Canal's server.
    pub(super) shared: Option<Pairs>,
    /// A file with the tool's position, and whether that has GTIDs.
    pub(super) position: Option<(PathBuf, bool)>,
}

enum Content {
    Own(Pairs),
    Shared(Pairs),
    Position { has_gtids: bool },
}

const EXPECTED: &str = "a connector's JSON or properties, a worker's properties, the offsets that Connect serves, or \
                        Canal's instance.properties, canal.properties or meta.dat";

impl Inputs {
    pub(super) fn read(paths: &[PathBuf]) -> Result<Self, String> {
        let read = |path: &PathBuf| {
            let found = path::absolute(path).and_then(|path| Ok((text_file::read(&path)?, path)));
            found.map(|(text, path)| (path, text)).map_err(|cause| format!("cannot read {path:?}: {cause}"))
        };
        Self::of(&paths.iter().map(read).collect::<Result<Vec<_>, _>>()?)
    }

    /// `files` are paths with their texts.
    pub(super) fn of(files: &[(PathBuf, String)]) -> Result<Self, String> {
        let (mut own, mut shared, mut position, mut tool) = (None, None, None, None);
        for (path, text) in files {
            let (of_tool, content) = classify(text).map_err(|problem| format!("cannot import {path:?}: {problem}"))?;
            let is_repeated = match content {
                Content::Own(pairs) => own.replace((pairs, path.parent().map(Path::to_owned))).is_some(),
                Content::Shared(pairs) => shared.replace(pairs).is_some(),
                Content::Position { has_gtids } => position.replace((path.clone(), has_gtids)).is_some(),
            };
            if is_repeated || *tool.get_or_insert(of_tool) != of_tool {
                return Err(format!("{path:?} is of a second connector or instance. Import each by itself"));
            }
        }
        let lacking = "give the connector's own JSON or properties, or Canal's instance.properties, too";
        let ((own, folder), tool) = own.zip(tool).ok_or(lacking)?;
        Ok(Self { tool, own, folder: folder.unwrap_or_default(), shared, position })
    }
}

fn classify(text: &str) -> Result<(Tool, Content), String> {
    let pairs = if text.trim_start().starts_with(['{', '[']) || text.contains(r#""connector.class":"#) {
        // The error has a line and a column, and quotes nothing.
        let json: Value = serde_json::from_str(text).map_err(|error| format!("it is not valid JSON: {error}"))?;
        if let Some(offsets) = json.get("offsets") {
            return Ok((Tool::Debezium, Content::Position { has_gtids: offsets[0]["offset"]["gtids"].is_string() }));
        }
        if json.get("clientDatas").or(json.get("postion")).is_some() {
            return Ok((Tool::Canal, Content::Position { has_gtids: false }));
        }
        connector_in(&json)?
    } else {
        let pairs = properties::pairs(text).map_err(|line| format!(r"line {line} has a `\u` without a code"))?;
        Pairs::from_iter(pairs)
    };
    let has = |name: &str| pairs.0.contains_key(name);
    if has("connector.class") {
        Ok((Tool::Debezium, Content::Own(pairs)))
    } else if has("bootstrap.servers") {
        Ok((Tool::Debezium, Content::Shared(pairs)))
    } else if has("canal.instance.master.address") {
        Ok((Tool::Canal, Content::Own(pairs)))
    } else if has("canal.serverMode") || has("canal.destinations") {
        Ok((Tool::Canal, Content::Shared(pairs)))
    } else {
        Err(format!("it has no `connector.class` and no `canal.instance.master.address`. Give {EXPECTED}"))
    }
}

/// Takes what is posted to Connect, or what it serves for one connector or under `?expand=info`.
fn connector_in(json: &Value) -> Result<Pairs, String> {
    let expanded = Vec::from_iter(json.as_object().into_iter().flatten().filter_map(|(_, entry)| entry.get("info")));
    let connector = match expanded[..] {
        [] => json,
        [only] => only,
        _ => return Err("it has several connectors. Give what Connect serves at /connectors/NAME".to_owned()),
    };
    let settings = connector.get("config").unwrap_or(connector).as_object().into_iter().flatten();
    let name = connector.as_object().and_then(|connector| connector.get_key_value("name"));
    let text = |(name, value): (&String, &Value)| match value {
        Value::String(text) => Ok((name.clone(), text.clone())),
        Value::Null => Ok((name.clone(), String::new())),
        Value::Bool(_) | Value::Number(_) => Ok((name.clone(), value.to_string())),
        Value::Array(_) | Value::Object(_) => {
            Err(format!("{name:?} is not text, a number or a boolean. Give {EXPECTED}"))
        }
    };
    name.into_iter().chain(settings).map(text).collect()
}

impl Pairs {
    /// Removes the setting `name`.
    pub(super) fn take(&mut self, name: &str) -> Option<String> {
        self.0.remove(name)
    }

    /// Removes the settings whose names begin with `start`, and gives them without that.
    pub(super) fn take_under(&mut self, start: &str) -> Vec<(String, String)> {
        let taken = self.0.extract_if(.., |name, _| name.starts_with(start));
        taken.map(|(name, value)| (name[start.len()..].to_owned(), value)).collect()
    }
}

/// Connect trims each value, and of two settings with one name the later counts.
impl FromIterator<(String, String)> for Pairs {
    fn from_iter<I: IntoIterator<Item = (String, String)>>(pairs: I) -> Self {
        let mut pairs = BTreeMap::from_iter(pairs.into_iter().map(|(name, value)| (name, value.trim().to_owned())));
        pairs.retain(|_, value| !value.is_empty());
        Self(pairs)
    }
}
