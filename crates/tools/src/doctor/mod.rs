//! `rowtide doctor`: all that could keep a stream from working, at once.
//!
//! What must hold: it changes nothing, and disturbs no instance. So its state is read-only and unlocked, its dumps have
//! server id 0, it opens no sink that would create or fence anything, and it asks for permissions rather than try them.

mod access;
mod binlog;
mod cascades;
mod check;
mod context;
mod disk;
mod masks;
mod options;
mod outbox;
mod registry;
mod replicas;
mod sink;
mod stream;
mod tables;
mod topic_names;

use std::sync::Arc;
use std::time::Duration;

use rowtide_engine::Config;
use rowtide_monitor::{Diagnosis, Diagnostics};
use rowtide_options::Note;
use rowtide_sinks::Output;

pub use options::{COMMAND, read};

use check::{Check, CheckFn, CheckResult, Severity, pass_unless};
use context::Context;

/// `rowtide doctor`, with the options of the stream that it is about.
#[derive(Debug)]
pub struct Doctor {
    /// Whether the report is wanted as JSON.
    pub json: bool,
    timeout: Duration,
    /// The value of `producer`.
    producer: String,
    /// What there is to say about the options.
    remarks: Vec<Note>,
    config: Config,
}

impl Doctor {
    /// The key in the `info` of a check that could not run. Its value is the name of the failed check that it needs.
    pub const NEEDS: &str = "needs";

    /// Runs all checks at once, and returns when they have ended or the timeout has passed.
    pub fn run(self) -> Diagnosis {
        use Severity::{Mandatory, Warning};

        let context = Arc::new(Context::new(self));
        let checks = Diagnostics::default();
        let add = |name: &str, severity, resource: &str, run: CheckFn| {
            checks.add(Arc::new(Check::new(name, severity, resource, run, Arc::clone(&context))));
        };
        let Doctor { config, producer, timeout, .. } = &context.doctor;
        let source = &config.replication.address();
        let schema = &config.schema.address();
        let state = &context.state_address();

        add(context::LOGIN, Mandatory, source, |context| access::login(context.source.own()?));
        if context.schema.is_some() {
            add(context::SCHEMA_LOGIN, Mandatory, schema, |context| access::login(context.schema_login().own()?));
        }
        if context.main.is_some() {
            add(context::STATE_LOGIN, Mandatory, state, |context| access::login(context.state_login().own()?));
        }
        add("tls", Warning, source, access::tls);
        add(context::GRANTS, Mandatory, source, access::grants);
        add("select-grant", Warning, schema, access::select_grant);
        add(context::BINLOG, Mandatory, source, binlog::settings);
        add("binlog-content", Warning, source, binlog::content);
        add(context::GTID, Mandatory, source, binlog::gtid);
        add("retention", Warning, source, binlog::retention);
        add("replica-id", Mandatory, source, replicas::id);
        add("replicated-changes", Mandatory, source, replicas::replicated_changes);
        add("replication", Warning, source, replicas::upstream);
        add(context::STATE, Mandatory, state, stream::state);
        add(context::POSITION, Mandatory, state, stream::position);
        add("last-stop", Warning, state, stream::last_stop);
        add(context::TABLES, Mandatory, schema, tables::capture);
        add("stored-schema", Mandatory, schema, tables::drift);
        add("versioned-tables", Mandatory, schema, tables::versioning);
        add("primary-keys", Warning, schema, tables::keys);
        if config.output.routing.has_rules() {
            add("routing", Mandatory, schema, tables::routing);
        }
        if config.output.outbox.is_some() {
            add("outbox", Mandatory, schema, outbox::tables);
        }
        if config.output.addressing.as_ref().is_some_and(|addressing| addressing.topic.literal().is_none()) {
            add("topic-names", Mandatory, schema, topic_names::collisions);
        }
        add("generated-columns", Warning, schema, tables::generated_columns);
        add("cascades", Warning, schema, cascades::check);
        if !config.output.column_rules.is_empty() {
            add("masks", Mandatory, schema, masks::coverage);
            add("masked-values", Warning, schema, masks::leaks);
        }
        add("buffer", Warning, &config.buffer.directory.display().to_string(), disk::buffer);

        let destination = &config.producer.resource();
        add(&format!("{producer}-producer"), Mandatory, destination, sink::producer);
        if config.producer.topics().is_some() {
            add(&format!("{producer}-topics"), Mandatory, destination, sink::topics);
        }
        if let Some(registry) = config.output.registry() {
            add("schema-registry", Mandatory, &registry.resource(), registry::answers);
        }
        add("options", Warning, "the configuration", options);
        checks.run(*timeout)
    }
}

fn options(context: &Context) -> CheckResult {
    let mut warnings = Vec::new();
    let mut remarks = Vec::new();
    for note in &context.doctor.remarks {
        match note {
            Note::Warning(text) => warnings.push(text.clone()),
            Note::Info(text) => remarks.push(text.clone()),
        }
    }
    if context.config().producer.output() == Output::Dropped {
        warnings.push("`producer` is `none`, so changes are dropped. Choose another to deliver them".to_owned());
    }
    if !warnings.is_empty() {
        warnings.append(&mut remarks);
    }
    pass_unless(
        warnings,
        if remarks.is_empty() {
            "none is misspelt, or known to behave differently in Maxwell".to_owned()
        } else {
            remarks.join("\n")
        },
    )
}
