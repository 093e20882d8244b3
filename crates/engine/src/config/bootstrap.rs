//! How tables are loaded.

use std::num::NonZeroU64;

use rowtide_options::{ConfigError, Settings};

use super::options::{
    BOOTSTRAP_EXCLUDED_TABLES, BOOTSTRAP_MAX_ROWS_PER_SECOND, BOOTSTRAP_ON_START, BOOTSTRAPPER, Bootstrapper,
    RELOAD_ON_ALTER, TRUNCATE_ON_DROP,
};

#[derive(Debug, Clone)]
pub struct BootstrapOptions {
    pub(crate) mode: Bootstrapper,
    pub on_start: bool,
    pub max_rows_per_second: Option<NonZeroU64>,
    pub excluded_tables: bool,
    pub(crate) on_alter: bool,
    pub(crate) truncates_on_drop: bool,
}

impl BootstrapOptions {
    pub(super) fn read(settings: &Settings) -> Result<Self, ConfigError> {
        let mode = settings.get(&BOOTSTRAPPER);
        let on_start = settings.get(&BOOTSTRAP_ON_START);
        let on_alter = settings.get(&RELOAD_ON_ALTER);
        let needing_loads = [(on_start, &BOOTSTRAP_ON_START.spec), (on_alter, &RELOAD_ON_ALTER.spec)];
        if let Some((_, option)) = needing_loads.into_iter().find(|(is_on, _)| *is_on && mode == Bootstrapper::None) {
            return Err(settings.invalid(option, "cannot be used with `bootstrapper=none`"));
        }
        Ok(Self {
            mode,
            on_start,
            on_alter,
            truncates_on_drop: settings.get(&TRUNCATE_ON_DROP),
            max_rows_per_second: NonZeroU64::new(settings.get(&BOOTSTRAP_MAX_ROWS_PER_SECOND)),
            excluded_tables: settings.get(&BOOTSTRAP_EXCLUDED_TABLES),
        })
    }
}
