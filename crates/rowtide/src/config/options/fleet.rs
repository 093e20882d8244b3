//! `rowtide fleet`.

use crate::config::spec::switch;
use crate::config::subcommand::{INTERVAL, Subcommand};
use crate::config::{Config, Task};
use crate::fleet::FleetList;

pub(super) const COMMAND: Subcommand = Subcommand {
    name: "fleet",
    summary: "Show the instances that share this state database or directory: which are alive, and how far behind.",
    operands: None,
    options: &[
        switch("more_stats", "Show today's and yesterday's rows too."),
        INTERVAL,
        switch("json", "Print one JSON array of instances."),
    ],
    letters: &[("m", "more_stats"), ("i", "interval")],
    read: |settings, notes| {
        Ok(Task::Fleet(Box::new(FleetList {
            location: Config::from_settings(settings, notes)?.state_location(),
            totals: settings.is_true("more_stats"),
            json: settings.is_true("json"),
            interval: settings.interval()?,
        })))
    },
};
