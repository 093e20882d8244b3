//! Starting where another tool has stopped, and the way back to Maxwell.
//!
//! Each tool is a folder. [`Configured`] is the engine's [`Predecessor`], and asks the tool that the options name.

mod canal;
mod debezium;
mod definitions;
mod last_position;
mod lineage;
mod maxwell;
mod repair;

use parking_lot::Mutex;
use rowtide_binlog::Position;
use rowtide_engine::config::Takeover;
use rowtide_engine::error::{Error, ErrorKind, Result};
use rowtide_engine::source::Source;
use rowtide_engine::{Config, Predecessor};
use rowtide_schema::Catalog;
use rowtide_state::{Checkpoint, ServerCheckpoint, State, Stored};
use tracing::info;

use maxwell::Maxwell;

/// Debezium or Canal if a `takeover_` option says so, and else Maxwell.
#[derive(Debug, Clone, Copy)]
pub struct Configured;

impl Predecessor for Configured {
    fn adopt_position(
        &self,
        config: &Config,
        source: &Source,
        state: &Mutex<State>,
        stored: &mut Stored,
    ) -> Result<()> {
        let Some(takeover) = &config.takeover else { return Maxwell.adopt_position(config, source, state, stored) };
        // The options may stay in the configuration, since they count only until the stream has stored a position.
        if config.init_position.is_some() || stored.followed_to.is_some() {
            return Ok(());
        }
        let tool = takeover.tool();
        if stored.checkpoint.is_some() || !stored.elsewhere.is_empty() {
            let client = &config.client_id;
            return Err(refusal(format!(
                "the client_id {client:?} has a position of Maxwell's. Choose another client_id to take over from {tool}"
            )));
        }
        let last = match takeover {
            Takeover::Debezium(options) => debezium::last_position(options, config)?,
            Takeover::Canal(options) => canal::last_position(&options.meta_file)?,
        };
        let position = last.resolve(tool, config, source)?;
        info!("taking over from {tool}, which has stopped at {last}");
        stored.checkpoint = Some(Checkpoint::new(position, 0));
        Ok(())
    }

    fn catalog_at(&self, config: &Config, source: &Source, start: &Position) -> Result<Option<(u64, Catalog)>> {
        match &config.takeover {
            None => Maxwell.catalog_at(config, source, start),
            Some(_) if config.init_position.is_some() => Ok(None),
            Some(takeover) => Ok(Some((1, definitions::catalog_at(takeover, start, config, source)?))),
        }
    }

    fn catalog_behind_heartbeat(
        &self,
        config: &Config,
        source: &Source,
        start: &Checkpoint,
        old: &ServerCheckpoint,
    ) -> Result<Option<(u64, Catalog)>> {
        match config.takeover {
            None => Maxwell.catalog_behind_heartbeat(config, source, start, old),
            Some(_) => Ok(None),
        }
    }

    fn keep_way_back(&self, config: &Config, source: &Source, state: &Mutex<State>, catalog: &Catalog) -> Result<()> {
        match config.takeover {
            None => Maxwell.keep_way_back(config, source, state, catalog),
            Some(_) => Ok(()),
        }
    }
}

/// A takeover that cannot be made as it is configured.
fn refusal(problem: String) -> Error {
    Error::new(ErrorKind::Invalid, problem)
}
