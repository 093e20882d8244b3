//! Every metric: its name, its meaning and where its value comes from.

use std::time::Instant;

use parking_lot::MutexGuard;

use super::window::Window;
use super::{Role, State, wall_clock};
use crate::snapshot::Value::{Counter, Gauge, Histogram, Meter, Timer, Total};
use crate::snapshot::{Family, Number, Series, Snapshot, Value};

pub(super) const MICROSECONDS: f64 = 1e6;

pub(super) fn snapshot(mut guard: MutexGuard<'_, State>, now: Instant) -> Snapshot {
    let state = &mut *guard;
    let [succeeded, failed, rows, published, queued] =
        [&mut state.succeeded, &mut state.failed, &mut state.rows, &mut state.published, &mut state.queued]
            .map(|meter| meter.rates(now));
    let role = state.role;
    let busy = state.stages.busy(now);
    let (lag, lag_bytes) = match role {
        Role::Single | Role::Leader => (state.lag.time(now, wall_clock()), state.lag.bytes()),
        Role::Standby => Default::default(),
    };
    let prefix = state.options.prefix.clone();
    let counts = state.counts;
    let windows = state.windows.clone();
    let in_flight = state.in_flight.messages;
    let is_healthy = state.stall(now).is_none();
    let position_age = state.stages.unstored.map(|since| now - since).unwrap_or_default();
    let by_table = state.tables.counts().map(|(database, table, kind, rows)| {
        Series::new([("database", database), ("table", table), ("type", kind)], Total(rows.into()))
    });
    let by_table = by_table.collect();
    let (buffering, (collected, committed)) = (state.buffering.clone(), state.lag.places());
    let cascading = state.cascading;
    drop(guard);

    let timer = |window: &Window, rates| Timer(window.distribution(MICROSECONDS, now), rates);
    let histogram = |window: &Window| Histogram(window.distribution(1.0, now));
    let lag_ms = Number::Whole(lag.as_millis().try_into().unwrap_or(u64::MAX));
    let maxwells = [
        ("inflightmessages.count", "Messages that the sink has not acknowledged.", Gauge(in_flight.into())),
        (
            "message.publish.age",
            "Seconds from a commit to its acknowledgement.",
            timer(&windows.publish_age, published),
        ),
        ("message.publish.age.slo_violation", "Transactions acknowledged late.", Counter(counts.slo_violations)),
        ("message.publish.time", "Seconds that the sink took for a commit.", timer(&windows.publish_time, published)),
        ("messages.failed", "Messages that were skipped or dead-lettered.", Counter(failed.count)),
        ("messages.failed.meter", "Messages that were skipped or dead-lettered.", Meter(failed)),
        ("messages.succeeded", "Messages that were delivered.", Counter(succeeded.count)),
        ("messages.succeeded.meter", "Messages that were delivered.", Meter(succeeded)),
        ("replication.lag", "Milliseconds that the oldest undelivered change has waited.", Gauge(lag_ms)),
        ("replication.queue.time", "Seconds that the reader waited for room.", timer(&windows.queue_time, queued)),
        ("row.count", "Rows and heartbeats.", Counter(rows.count)),
        ("row.meter", "Rows and heartbeats.", Meter(rows)),
        ("transaction.execution_time", "Milliseconds that a transaction took.", histogram(&windows.execution_time)),
        ("transaction.row_count", "Messages in a transaction.", histogram(&windows.row_count)),
    ];

    let one = |value: Value| vec![Series::new([], value)];
    let total = |count: u64| one(Total(count.into()));
    let shares = busy.map(|(stage, _, share)| Series::new([("stage", stage)], Gauge(share.into())));
    let times = busy.map(|(stage, time, _)| Series::new([("stage", stage)], Total(time.as_secs_f64().into())));
    let reconnects = [("source", counts.source_reconnects), ("sink", counts.sink_reconnects)]
        .map(|(stage, count)| Series::new([("stage", stage)], Total(count.into())));
    let roles = Role::ALL.map(|it| Series::new([("role", it.name())], Gauge(u64::from(it == role).into())));
    let own = [
        (
            "bulk_changes_total",
            "Truncations and cascades that went to a topic of their own.",
            total(counts.bulk_changes),
        ),
        ("healthy", "1 unless a stage has stalled.", one(Gauge(u64::from(is_healthy).into()))),
        ("lag_bytes", "Binlog that has not been delivered.", one(Gauge(lag_bytes.into()))),
        ("drifted_definitions_total", "Definitions that were not the server's.", total(counts.drifted_definitions)),
        ("lag_seconds", "How long the oldest undelivered change has waited.", one(Gauge(lag.as_secs_f64().into()))),
        ("missed_changes_total", "Changes whose rows are not in the binlog.", total(counts.missed_changes)),
        (
            "position_age_seconds",
            "How long the stored position has been out of date.",
            one(Gauge(position_age.as_secs_f64().into())),
        ),
        ("reconnects_total", "Connections that had to be made again.", reconnects.into()),
        ("replaced_definitions_total", "Definitions that did not fit their rows.", total(counts.replaced_definitions)),
        ("role", "1 for the part that the instance plays.", roles.into()),
        ("rows_total", "Rows that have been given to the sink.", by_table),
        (
            "stage_busy_ratio",
            "Share of the last 5 to 10 seconds in which the stream waited for a stage.",
            shares.into(),
        ),
        ("stage_busy_seconds_total", "Time in which the stream waited for a stage.", times.into()),
        ("unknown_tables_total", "Statements that left a table's definition unknown.", total(counts.unknown_tables)),
    ];

    let maxwells =
        maxwells.map(|(name, help, value)| Family { name: format!("{prefix}.{name}"), help, series: one(value) });
    let own = own.map(|(name, help, series)| Family { name: format!("rowtide_{name}"), help, series });
    let parts = buffering.families(collected, committed).chain(cascading.families());
    Snapshot { families: maxwells.into_iter().chain(own).chain(parts).collect() }
}
