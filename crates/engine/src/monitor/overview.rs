//! A stream as it is shown to a person: on the dashboard, and in its entry of the fleet.

use std::process;

use rowtide_monitor::{Place, Vitals};
use rowtide_schema::TableName;
use rowtide_state::{Location, Profile, Report, Stage};
use serde::Serialize;

use super::MonitorState;
use crate::Config;
use crate::error::Result;

/// The most bootstraps that are listed.
const MAX_BOOTSTRAPS: usize = 8;

/// A stream at one moment. It holds names of hosts, tables and columns, and neither a row's values nor a secret.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Overview {
    /// Who it is.
    #[serde(flatten)]
    pub profile: Profile,
    /// The address of the server that it follows.
    pub source: String,
    /// Where its state is: `database` or `directory`.
    pub store: &'static str,
    /// Whether it has found its start. A standby has not.
    pub is_following: bool,
    /// How far delivery has got, as `file:offset`.
    pub position: Option<String>,
    /// Its figures.
    #[serde(flatten)]
    pub vitals: Vitals,
}

/// A bootstrap, without its condition, its comment and the reason of a failure, since each may quote rows.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct BootstrapSummary {
    id: u64,
    #[serde(flatten)]
    table: TableName,
    has_condition: bool,
    stage: &'static str,
    rows: u64,
    total: u64,
}

/// What the configuration says of a stream.
#[derive(Debug)]
pub(super) struct StreamSettings {
    /// The instance's profile. Its role is filled in when it is read.
    profile: Profile,
    source: String,
    pub(super) location: Location,
}

impl StreamSettings {
    pub(super) fn of(config: &Config) -> Self {
        let profile = Profile {
            client_id: config.client_id.clone(),
            host: hostname::get().unwrap_or_default().to_string_lossy().into_owned(),
            pid: process::id(),
            version: env!("CARGO_PKG_VERSION").to_owned(),
            role: String::new(),
            sink: config.producer_name.clone(),
        };
        Self { profile, source: config.replication.address(), location: config.state_location() }
    }

    pub(super) fn overview(&self, monitor_state: &MonitorState) -> Overview {
        let vitals = monitor_state.metrics.vitals();
        let is_following = monitor_state.is_following();
        let (stem, Place { file, offset }) = (monitor_state.log_stem.lock().clone(), vitals.delivered_to);
        Overview {
            profile: Profile { role: monitor_state.metrics.role().name().to_owned(), ..self.profile.clone() },
            source: self.source.clone(),
            store: if matches!(self.location, Location::Directory(_)) { "directory" } else { "database" },
            is_following,
            position: stem.filter(|_| file > 0).map(|stem| format!("{stem}.{file:06}:{offset}")),
            vitals,
        }
    }

    pub(super) fn bootstraps(&self) -> Result<Vec<BootstrapSummary>> {
        let listed = rowtide_state::requests(&self.location, &self.profile.client_id).list(MAX_BOOTSTRAPS)?;
        let summaries = listed.into_iter().map(|(id, request, Report { stage, rows, total })| {
            let stage = match stage {
                Stage::Waiting => "waiting",
                Stage::Loading => "loading",
                Stage::Complete => "complete",
                Stage::Failed(_) => "failed",
            };
            BootstrapSummary {
                id,
                table: request.table,
                has_condition: request.condition.is_some(),
                stage,
                rows,
                total,
            }
        });
        Ok(summaries.collect())
    }
}
