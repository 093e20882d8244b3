//! Where Debezium or Canal has left its position, for a stream that is to go on from there.

use std::fmt;
use std::path::{Path, PathBuf};

use rowtide_options::{ConfigError, Opt, Settings, Spec, Text, group, path, text};

group! {
    pub(super) const TAKEOVER_GROUP = ("takeover", "The first start after Debezium or Canal");
    OFFSETS_TOPIC: Option<Text> =
        text("takeover_debezium_offsets_topic", "Start at the offset in this topic, Connect's `offset.storage.topic`.")
            .own();
    OFFSETS_FILE: Option<PathBuf> = path(
        "takeover_debezium_offsets_file",
        "Start at the offset in this file: what Connect serves at `/connectors/NAME/offsets`, or a standalone worker's.",
    ).own();
    CONNECTOR: Option<Text> =
        text("takeover_debezium_connector", "The connector's name, where there are offsets of several.").own();
    HISTORY_TOPIC: Option<Text> = text(
        "takeover_debezium_history_topic",
        "Topic of the connector's schema history, for tables that have changed since its offset.",
    ).own();
    HISTORY_FILE: Option<PathBuf> = path("takeover_debezium_history_file", "File of that history.").own();
    CANAL_META: Option<PathBuf> = path("takeover_canal_meta", "Start at the cursor in this `meta.dat`.").own();
    SCHEMA_FILE: Option<PathBuf> = path(
        "takeover_schema_file",
        "Output of `mysqldump --no-data`, with the tables as they were when Debezium or Canal stopped.",
    ).own();
}

/// The tool whose position a stream starts at, until it has stored one of its own.
#[derive(Debug, Clone)]
pub enum Takeover {
    /// A Debezium connector.
    Debezium(DebeziumTakeover),
    /// A Canal instance.
    Canal(CanalTakeover),
}

/// What a Debezium connector has left.
#[derive(Debug, Clone)]
pub struct DebeziumTakeover {
    /// Its offset, perhaps among those of others.
    pub offsets: Storage,
    /// Its name.
    pub connector: Option<String>,
    /// Its schema history.
    pub history: Option<Storage>,
    schema_file: Option<PathBuf>,
}

/// What a Canal instance has left.
#[derive(Debug, Clone)]
pub struct CanalTakeover {
    /// The file with its cursor.
    pub meta_file: PathBuf,
    schema_file: Option<PathBuf>,
}

/// Where Connect keeps something.
#[derive(Debug, Clone)]
pub enum Storage {
    /// In a topic of the cluster that the stream delivers to.
    Topic(String),
    /// In a file.
    File(PathBuf),
}

impl Takeover {
    /// The tool's name.
    pub fn tool(&self) -> &'static str {
        match self {
            Self::Debezium(_) => "Debezium",
            Self::Canal(_) => "Canal",
        }
    }

    /// A dump of the tables at the tool's position.
    pub fn schema_file(&self) -> Option<&Path> {
        let (Self::Debezium(DebeziumTakeover { schema_file, .. }) | Self::Canal(CanalTakeover { schema_file, .. })) =
            self;
        schema_file.as_deref()
    }

    pub(super) fn read(settings: &Settings) -> Result<Option<Self>, ConfigError> {
        let refuse_any = |options: &[&Spec], problem: String| {
            let given = options.iter().find(|option| settings.is_set(option));
            given.map_or(Ok(()), |option| Err(settings.invalid(option, problem)))
        };
        let schema_file = settings.get(&SCHEMA_FILE);
        if let Some(offsets) = Storage::read(settings, &OFFSETS_TOPIC, &OFFSETS_FILE)? {
            refuse_any(&[&CANAL_META], "cannot be used with Debezium's offsets".to_owned())?;
            let connector = settings.get(&CONNECTOR).map(|name| name.trim().to_owned());
            let history = Storage::read(settings, &HISTORY_TOPIC, &HISTORY_FILE)?;
            return Ok(Some(Self::Debezium(DebeziumTakeover { offsets, connector, history, schema_file })));
        }
        refuse_any(
            &[&CONNECTOR, &HISTORY_TOPIC, &HISTORY_FILE],
            format!("needs `{OFFSETS_TOPIC}` or `{OFFSETS_FILE}`"),
        )?;
        let Some(meta_file) = settings.get(&CANAL_META) else {
            return refuse_any(&[&SCHEMA_FILE], format!("needs Debezium's offsets or `{CANAL_META}`")).map(|()| None);
        };
        Ok(Some(Self::Canal(CanalTakeover { meta_file, schema_file })))
    }
}

impl Storage {
    fn read(
        settings: &Settings,
        topic: &Opt<Option<Text>>,
        file: &Opt<Option<PathBuf>>,
    ) -> Result<Option<Self>, ConfigError> {
        match (settings.get(topic), settings.get(file)) {
            (Some(_), Some(_)) => Err(settings.invalid(file, format!("and `{topic}` exclude each other"))),
            (Some(name), None) => Ok(Some(Self::Topic(name.trim().to_owned()))),
            (None, path) => Ok(path.map(Self::File)),
        }
    }
}

impl fmt::Display for Storage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Topic(name) => write!(f, "the topic {name:?}"),
            Self::File(path) => write!(f, "{path:?}"),
        }
    }
}
