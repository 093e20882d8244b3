//! Options of the program as a process, and of where the stream starts and keeps its state.

use std::path::PathBuf;

use rowtide_options::{
    Text, boolean, choices, count, group, integer, number, one_of, optional_text, path, switch, text,
};

const NO_JGROUPS: &str = "rowtide does not use JGroups";
const OWN_BUFFER: &str = "`buffer_size` sizes the buffer";
use tracing::Level;

// The levels are log4j's. None hides the error that ends the program.
choices!(pub LogLevels: Level {
    "all" => Level::TRACE,
    "trace" => Level::TRACE,
    "debug" => Level::DEBUG,
    "info" => Level::INFO,
    "warn" => Level::WARN,
    "error" => Level::ERROR,
    "fatal" => Level::ERROR,
    "off" => Level::ERROR,
});
choices!(pub IsJson: bool { "text" => false, "json" => true });

group! {
    /// These belong to the command; a program that embeds the library has no use for them.
    pub const PROGRAM_GROUP = ("program", "The program");
    CONFIG: Option<PathBuf> =
        path("config", "Properties file to read. Without it, `config.properties` is read if it exists.").flag_only();
    ENV_CONFIG: Option<Text> =
        text("env_config", "Name of a variable that holds options as a JSON object.").flag_only();
    ENV_CONFIG_PREFIX: Option<Text> =
        text("env_config_prefix", "Read options from the variables whose names start with this, in any case.");
    LOG_LEVEL: LogLevels = one_of("log_level", "How much to log. Errors are always logged.").default("info");
    LOG_FORMAT: IsJson = one_of("log_format", "How a line of the log is written.").default("text").own();
    LOG_FILE: Option<PathBuf> =
        path("log_file", "Log to this file instead of stderr. Each day's lines are moved aside and gzipped.").own();
    LOG_DAYS: u32 =
        number("log_days", 0..=36_500, "How many earlier days of `log_file` to keep; 0 for all.").default("30").own();
    DAEMON: bool =
        switch("daemon", "Run in the background, appending all output to `logs/RowtideDaemon.out`.").flag_only();
    HELP: Option<Text> =
        optional_text("help", "Show the options that work, those of one section, or `all`.").flag_only();
    VERSION: Option<bool> = boolean("version", "Show the version.").flag_only().own();
}

group! {
    pub const OPERATION_GROUP = ("operation", "Position and state");
    CLIENT_ID: Text = text("client_id", "Name of this instance. Each name has its own position.").default("maxwell");
    REPLICA_SERVER_ID: Option<u32> = number(
        "replica_server_id",
        1..=u32::MAX as i64,
        "Server id to use as a replica. By default, each stream makes up its own.",
    );
    SCHEMA_DATABASE: Text = text("schema_database", "Database on `host` that holds the state.").default("maxwell");
    STATE_DIR: Option<PathBuf> =
        path("state_dir", "Keep the state in this directory, and write nothing to any server.").own();
    GTID_MODE: bool = switch("gtid_mode", "Follow by GTID. True by default if the variable `GTID_MODE` exists.");
    INIT_POSITION: Option<Text> =
        text("init_position", "Start at `FILE:OFFSET[:HEARTBEAT]` or, under `gtid_mode`, after a GTID set.")
            .flag_only();
    REPLAY: bool = switch("replay", "Store nothing: no position, schema or heartbeat.").flag_only();
    RECAPTURE_SCHEMA: bool =
        switch("recapture_schema", "Read the table definitions from the server again.").flag_only();
    MAX_SCHEMAS: usize =
        count("max_schemas", "Compact the schema history at this many entries; 0 for never.").default("10000");
    IGNORE_MISSED_CHANGES: bool = switch(
        "ignore_missed_changes",
        "Go on, and count or warn, where the binlog lacks changes or cannot tell a row's names: statement-format DML, \
             INCIDENT events, purged XA rows, unlogged DDL, and replicas or tables whose changes are not logged.",
    ).own();
    MASTER_RECOVERY: bool =
        switch("master_recovery", "Without GTIDs, find the position on a new primary by the last heartbeat.");
    ACCEPT_LOST_TRANSACTIONS: bool =
        switch("accept_lost_transactions", "Go on with a server that lacks transactions which were read from another.")
            .own();
    HA: bool = switch("ha", "Elect a leader among the instances with this `client_id`. The others stand by.");
    HA_LEASE_SECONDS: u64 =
        number("ha_lease_seconds", 2..=3600, "How long after a leader's last sign of life another takes over.")
            .default("8").own();
    JGROUPS_CONFIG: Option<PathBuf> = path("jgroups_config", "JGroups configuration for `ha`.").noted(NO_JGROUPS);
    RAFT_MEMBER_ID: Option<Text> = text("raft_member_id", "Member name for `ha`.").noted(NO_JGROUPS);
    BINLOG_HEARTBEAT: Option<bool> =
        boolean("binlog_heartbeat", "Watch the binlog connection for silence.")
            .noted("rowtide always watches for silence, and by default reconnects after 25 s of it");
    REPLICATION_RECONNECTION_RETRIES: Option<i64> =
        integer("replication_reconnection_retries", "Attempts to reconnect.")
            .noted("once started, rowtide reconnects for ever");
    BUFFER_MEMORY_USAGE: Option<Text> =
        text("buffer_memory_usage", "Share of the Java heap for one transaction.").noted(OWN_BUFFER);
    BINLOG_EVENT_QUEUE_SIZE: Option<i64> =
        integer("binlog_event_queue_size", "Events to read ahead.").noted(OWN_BUFFER);
}

group! {
    pub const BUFFER_GROUP = ("buffer", "The buffer");
    BUFFER_SIZE: Text =
        text("buffer_size", "Memory for changes that are not delivered yet: bytes, or a size with a unit.")
            .default("16MiB").own();
    BUFFER_DIR: Option<PathBuf> = path(
        "buffer_dir",
        "Where changes wait while the sink is behind. By default `rowtide-buffer`, in `state_dir` if that is set.",
    ).own();
    BUFFER_DISK_LIMIT: Text =
        text("buffer_disk_limit", "The most that waits there; 0 for no use of the disk.").default("10GiB").own();
}
