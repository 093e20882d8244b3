//! `rowtide fleet`.

use std::iter;
use std::process::ExitCode;

use indicatif::HumanBytes;
use rowtide_tools::fleet::{Activity, FleetList, Instance};

use crate::listing::{self, Listing};

const HEADER: [&str; 15] = [
    "CLIENT_ID",
    "HOST",
    "PID",
    "VERSION",
    "ROLE",
    "ALIVE",
    "SEEN",
    "MODE",
    "SINK",
    "POSITION",
    "LAG",
    "ROWS/S",
    "BUFFER",
    "ROWS_TODAY",
    "ROWS_YESTERDAY",
];
/// The columns from here on hold figures, and are set flush right.
const FIRST_FIGURE: usize = 10;
/// The columns from this one on are shown only with `-m`.
const FIRST_TOTAL: usize = 13;

pub(crate) fn list(options: &FleetList) -> ExitCode {
    listing::show(options.interval, !options.json, async || look(options))
}

fn look(options: &FleetList) -> Listing {
    match options.read() {
        Ok(fleet) if options.json => {
            (serde_json::to_string(&fleet.instances).expect("all keys are text") + "\n", fleet.unreadable)
        }
        Ok(fleet) => (table(&fleet.instances, options.totals), fleet.unreadable),
        Err(error) => (String::new(), vec![error.to_string()]),
    }
}

fn table(instances: &[Instance], has_totals: bool) -> String {
    let rows: Vec<_> = iter::once(HEADER.map(str::to_owned)).chain(instances.iter().map(cells)).collect();
    let width = |column: usize| rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0);
    let widths: Vec<_> = (0..if has_totals { HEADER.len() } else { FIRST_TOTAL }).map(width).collect();
    listing::lines(rows.iter().map(|row| {
        // `format!` cannot pad here, since it panics at a width beyond 65,535.
        let padded = row.iter().zip(&widths).enumerate().map(|(column, (cell, width))| {
            let padding = " ".repeat(width - cell.chars().count());
            if column < FIRST_FIGURE { format!("{cell}{padding}") } else { padding + cell }
        });
        padded.collect::<Vec<_>>().join("  ")
    }))
}

fn cells(instance: &Instance) -> [String; HEADER.len()] {
    let Instance { profile, activity, .. } = instance;
    let cells = [
        Some(profile.client_id.clone()),
        Some(profile.host.clone()),
        Some(profile.pid.to_string()),
        Some(profile.version.clone()),
        Some(profile.role.clone()),
        Some(instance.alive.to_string()),
        Some(time(instance.seen_seconds_ago as f64)),
        activity.mode.clone(),
        Some(profile.sink.clone()),
        activity.position.clone(),
        activity.lag_seconds.map(time),
        activity.rows_per_second.map(|rate| format!("{rate:.*}", usize::from(rate > 0.0 && rate < 10.0))),
        buffer(activity),
        Some(instance.rows_today.to_string()),
        Some(instance.rows_yesterday.to_string()),
    ];
    cells.map(|cell| cell.filter(|text| !text.is_empty()).unwrap_or_else(|| "-".to_owned()))
}

/// In its two largest units, and like all figures without a space, so that a script can cut a line up.
fn time(seconds: f64) -> String {
    match seconds as u64 {
        whole @ ..60 => format!("{whole}s"),
        whole @ ..3600 => format!("{}m{:02}s", whole / 60, whole % 60),
        whole @ ..86_400 => format!("{}h{:02}m", whole / 3600, whole / 60 % 60),
        whole => format!("{}d{:02}h", whole / 86_400, whole / 3600 % 24),
    }
}

/// The share of its memory, and what is on disk besides.
fn buffer(activity: &Activity) -> Option<String> {
    let share = activity.buffer_used_bytes? as f64 / activity.buffer_size_bytes?.max(1) as f64;
    let on_disk = activity.buffer_disk_bytes.filter(|bytes| *bytes > 0).map(|bytes| format!("+{}", HumanBytes(bytes)));
    Some(format!("{:.0}%{}", share * 100.0, on_disk.unwrap_or_default().replace(' ', "")))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn figures_are_single_words() {
        assert_eq!([0.9, 59.0, 61.0, 3725.0, 90_000.0].map(time), ["0s", "59s", "1m01s", "1h02m", "1d01h"]);
        let in_memory = Activity { buffer_used_bytes: Some(1), buffer_size_bytes: Some(4), ..Activity::default() };
        let archiving = Activity { buffer_disk_bytes: Some(3 << 29), ..in_memory.clone() };
        let shown = [in_memory, archiving, Activity::default()].map(|activity| buffer(&activity));
        assert_eq!(shown, [Some("25%".to_owned()), Some("25%+1.50GiB".to_owned()), None]);
    }
}
