//! Loading the rows that tables already have.

use rowtide_options::{choices, count, group, one_of, switch};

/// How requests for loads are served.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Bootstrapper {
    /// Live changes flow during a load.
    Async,
    /// They wait for its end.
    Sync,
    /// Requests are not served.
    None,
}

choices!(pub Bootstrappers: Bootstrapper {
    "async" => Bootstrapper::Async,
    "sync" => Bootstrapper::Sync,
    "none" => Bootstrapper::None,
});

group! {
    pub const BOOTSTRAP_GROUP = ("bootstrap", "Bootstrap");
    BOOTSTRAPPER: Bootstrappers = one_of(
        "bootstrapper",
        "Whether live changes flow during a load, wait for its end, or requests are not served at all.",
    ).default("async");
    BOOTSTRAP_ON_START: bool =
        switch("bootstrap_on_start", "At the stream's first start, load every table that the filter includes.").own();
    BOOTSTRAP_MAX_ROWS_PER_SECOND: u64 =
        count("bootstrap_max_rows_per_second", "The most rows that a load reads a second; 0 for no limit.")
            .default("0").own();
    RELOAD_ON_ALTER: bool =
        switch("reload_on_alter", "Load a table again when ALTER has filled a column or converted its values.").own();
    TRUNCATE_ON_DROP: bool = switch(
        "truncate_on_drop",
        "Send a `truncate` for a table that is dropped or renamed, and load a renamed one under its new name.",
    ).own();
    BOOTSTRAP_EXCLUDED_TABLES: bool =
        switch("bootstrap_excluded_tables", "Serve requests for tables that the filter excludes, too.").own();
}
