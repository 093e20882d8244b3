//! The configuration: Maxwell's options, from Maxwell's sources, in Maxwell's order.
//!
//! `options` declares each option once, `sources` reads their values, and [`Config`] is what those mean together. Nothing
//! here prints, exits or connects.

mod bootstrap;
mod buffer;
mod failover;
mod init_position;
mod jdbc;
mod monitoring;
pub mod options;
mod outbox;
mod routing;
mod script;
mod server_options;
mod servers;
pub mod sources;
mod takeover;
mod tls;

use std::path::PathBuf;
use std::sync::{Arc, LazyLock};

use rowtide_change::{Addressing, Filter};
use rowtide_formats::OutputOptions;
use rowtide_monitor::{MetricsOptions, Reporter};
use rowtide_mysql::ConnectOptions;
use rowtide_options::{ConfigError, Note, Registry, Settings};
use rowtide_schema::TableName;
use rowtide_script::Script;
use rowtide_sinks::{SinkConfig, SinkSpec, StreamMode};
use rowtide_state::{Location, StoreOptions};

pub(crate) use bootstrap::BootstrapOptions;
pub(crate) use buffer::Buffering;
use failover::FailoverOptions;
pub use init_position::InitPosition;
use monitoring::Monitoring;
pub(crate) use options::Bootstrapper;
use options::{
    CLIENT_ID, FILTER, GTID_MODE, HA, IGNORE_MISSED_CHANGES, INIT_POSITION, MAX_SCHEMAS, OUTPUT_GTID_POSITION,
    PRODUCER, RECAPTURE_SCHEMA, REPLAY, REPLICA_SERVER_ID, SCHEMA_DATABASE, STATE_DIR,
};
use servers::Servers;
pub use takeover::{CanalTakeover, DebeziumTakeover, Storage, Takeover};

/// What to follow and where to deliver it, checked and with every fallback resolved. `Debug` shows no secret.
#[derive(Debug, Clone)]
pub struct Config {
    /// The server that holds the state, unless `state_dir` does.
    pub main: ConnectOptions,
    /// The server whose binlog is followed.
    pub replication: ConnectOptions,
    /// The server that table definitions are read from.
    pub schema: ConnectOptions,
    /// The database that holds the state.
    pub schema_database: String,
    /// The directory that holds the state instead.
    pub state_dir: Option<PathBuf>,
    /// The name of the stream.
    pub client_id: String,
    /// `None`: the stream makes one up.
    pub replica_server_id: Option<u32>,
    /// Whether to follow by GTID.
    pub gtid_mode: bool,
    /// May be a file and an offset without GTIDs even under `gtid_mode`.
    pub init_position: Option<InitPosition>,
    /// The tool, other than Maxwell, whose position a first start takes.
    pub takeover: Option<Takeover>,
    /// Whether to store nothing.
    pub replay: bool,
    pub(crate) recapture_schema: bool,
    /// `None`: the history is never compacted.
    pub max_schemas: Option<usize>,
    /// What happens when the server or the instance is lost.
    pub failover: FailoverOptions,
    /// How much the buffer holds, and where.
    pub buffer: Buffering,
    /// What is sent for the rows that foreign keys change.
    pub cascades: options::CascadeOptions,
    /// Which changes are delivered.
    pub filter: Filter,
    /// The script of `--javascript`.
    pub script: Option<Script>,
    /// What a message holds.
    pub output: OutputOptions,
    /// Where messages go.
    pub producer: Arc<dyn SinkConfig>,
    /// As the option spells it, or `consumer`.
    pub(crate) producer_name: String,
    /// Whether to go on past changes whose rows the binlog lacks.
    pub ignore_missed_changes: bool,
    /// How tables are loaded.
    pub bootstrap: BootstrapOptions,
    pub(crate) metrics: MetricsOptions,
    /// Who is told the metrics.
    pub reporters: Vec<Reporter>,
}

impl Config {
    /// Builds a configuration from options' full names and their values, and gives the notes that belong in a log.
    ///
    /// Neither the environment nor a properties file is read. An unknown or repeated name is an error.
    pub fn from_pairs(
        pairs: impl IntoIterator<Item = (impl Into<String>, impl Into<String>)>,
    ) -> Result<(Self, Vec<Note>), ConfigError> {
        static REGISTRY: LazyLock<Registry> = LazyLock::new(|| options::registry(Vec::new()));
        let settings = sources::from_pairs(REGISTRY.scope(), pairs)?;
        let mut notes = Vec::new();
        Ok((Self::from_settings(&settings, &mut notes)?, notes))
    }

    /// The id that positions in the log of `server_id` are stored under: as in Maxwell, 0 for GTIDs, which hold on any
    /// server.
    pub fn position_key(&self, server_id: u32) -> u32 {
        if self.gtid_mode { 0 } else { server_id }
    }

    /// The state of the stream that follows the server `server_id`.
    pub fn store_options(&self, server_id: u32) -> StoreOptions {
        StoreOptions {
            location: self.state_location(),
            client_id: self.client_id.clone(),
            server_id: self.position_key(server_id),
            read_only: self.replay,
            max_schemas: self.max_schemas,
        }
    }

    /// Where the state is kept.
    pub fn state_location(&self) -> Location {
        let in_database = || Location::Database { server: self.main.clone(), database: self.schema_database.clone() };
        self.state_dir.clone().map_or_else(in_database, Location::Directory)
    }

    /// Like [`from_settings`](Self::from_settings), for a task that can do without a server. If no user is named, its
    /// servers must not be connected to.
    pub fn with_optional_servers(settings: &Settings, notes: &mut Vec<Note>) -> Result<Self, ConfigError> {
        Self::with_servers(settings, notes, Servers::read_if_any)
    }

    /// What `settings` mean together. Whatever belongs in the log is added to `notes`.
    pub fn from_settings(settings: &Settings, notes: &mut Vec<Note>) -> Result<Self, ConfigError> {
        Self::with_servers(settings, notes, Servers::read)
    }

    fn with_servers(
        settings: &Settings,
        notes: &mut Vec<Note>,
        read_servers: fn(&Settings, &mut Vec<Note>) -> Result<Servers, ConfigError>,
    ) -> Result<Self, ConfigError> {
        settings.note_unused(settings.get(&PRODUCER), notes);
        let gtid_mode = settings.get(&GTID_MODE);
        if settings.get(&OUTPUT_GTID_POSITION) && !gtid_mode {
            return Err(settings.invalid(&OUTPUT_GTID_POSITION, "needs `gtid_mode`"));
        }
        let init_position = settings.get(&INIT_POSITION).map(|text| InitPosition::parse(text, gtid_mode));
        let init_position = init_position.transpose().map_err(|problem| settings.invalid(&INIT_POSITION, problem))?;
        let max_schemas = match settings.get(&MAX_SCHEMAS) {
            0 => None,
            1 => return Err(settings.invalid(&MAX_SCHEMAS, "is `1`, but must be at least 2, or 0 for no limit")),
            entries => Some(entries),
        };
        let filter = settings.get(&FILTER).map(str::parse::<Filter>).transpose();
        let filter = filter.map_err(|error| settings.invalid(&FILTER, format!("cannot be read: {error}")))?;
        let mode = StreamMode { is_replay: settings.get(&REPLAY), takes_turns: settings.get(&HA) };
        let producer = SinkSpec::configure(settings, mode, notes)?;
        let script = script::read(settings, notes)?;
        let edits_rows = script.as_ref().is_some_and(Script::edits_rows);
        let request_table = Some(TableName::new(settings.get(&SCHEMA_DATABASE), "bootstrap"));
        let mut output = OutputOptions {
            edits_rows,
            // As in Maxwell, `kafka_topic` means nothing to the brokers that have no topics.
            editable_topics: producer.topics().is_some(),
            addressing: producer.addressing().map(|of| Addressing { request_table, ..of.clone() }),
            ..OutputOptions::read(settings, notes)?
        };
        routing::read(settings, &mut output, notes)?;
        output.outbox = outbox::read(settings, &output)?;
        let Servers { main, replication, schema } = read_servers(settings, notes)?;
        let mask_key = output.column_rules.key().clone().or_login(&main.user, main.password.expose());
        output.column_rules = output.column_rules.with_key(mask_key);
        let Monitoring { metrics, reporters } = Monitoring::read(settings, notes)?;
        Ok(Self {
            main,
            replication,
            schema,
            schema_database: settings.get(&SCHEMA_DATABASE).to_owned(),
            state_dir: settings.get(&STATE_DIR),
            client_id: settings.get(&CLIENT_ID).to_owned(),
            replica_server_id: settings.get(&REPLICA_SERVER_ID),
            gtid_mode,
            init_position,
            takeover: Takeover::read(settings)?,
            replay: settings.get(&REPLAY),
            recapture_schema: settings.get(&RECAPTURE_SCHEMA),
            max_schemas,
            failover: FailoverOptions::read(settings, notes)?,
            buffer: Buffering::read(settings)?,
            cascades: options::CascadeOptions::read(settings)?,
            filter: filter.unwrap_or_default().within(&output.table_lists()),
            script,
            output,
            producer,
            producer_name: settings.get(&PRODUCER).to_owned(),
            ignore_missed_changes: settings.get(&IGNORE_MISSED_CHANGES),
            bootstrap: BootstrapOptions::read(settings)?,
            metrics,
            reporters,
        })
    }
}
