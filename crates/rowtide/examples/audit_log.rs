//! Appends what each update has changed to `audit.log`, which it syncs at most once a second.
//!
//! It shows commits that are put off, a metric, a diagnostic and a clean stop. On Ctrl-C it prints its diagnosis and
//! all metrics.
//!
//! ```sh
//! cargo run --example audit_log -- --host=127.0.0.1 --user=cdc --password=secret
//! ```

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::sync::Arc;
use std::thread;
use std::time::{Duration, Instant};

use rowtide::consumer::{Changes, Commit, Consumer, Context, Counter, Failure};
use rowtide::{Config, Control, Diagnostic, Monitor};
use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::iterator::Signals;

const PATH: &str = "audit.log";

struct AuditLog {
    file: BufWriter<File>,
    lines: Counter,
}

impl Consumer for AuditLog {
    fn start(&mut self, context: &Context) -> Result<(), Failure> {
        self.lines = context.counter("lines_total", "Lines that were written to the audit log.");
        context.add_diagnostic(Arc::new(LogExists));
        Ok(())
    }

    fn on_changes(&mut self, changes: Changes<'_>) -> Result<Commit, Failure> {
        for change in changes {
            let Some((before, after)) = change.before().zip(change.after()) else { continue };
            for field in after.fields() {
                // A partial image may lack the old value.
                let (old, new) = (before.field(field.name()).map(|old| old.value()).transpose()?, field.value()?);
                if old != Some(new) {
                    let (position, table, column) = (change.position(), change.table(), field.name());
                    writeln!(self.file, "{position} {table}.{column}: {old:?} -> {new:?}")?;
                    self.lines.add(1);
                }
            }
        }
        Ok(Commit::Within(Duration::from_secs(1)))
    }

    fn flush(&mut self) -> Result<(), Failure> {
        self.file.flush()?;
        Ok(self.file.get_ref().sync_data()?)
    }
}

struct LogExists;

impl Diagnostic for LogExists {
    fn name(&self) -> &str {
        "audit-log"
    }

    fn is_mandatory(&self) -> bool {
        true
    }

    fn resource(&self) -> String {
        PATH.to_owned()
    }

    fn check(&self, _deadline: Instant) -> Result<String, String> {
        fs::metadata(PATH).map(|file| format!("it has {} bytes", file.len())).map_err(|error| error.to_string())
    }
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    tracing_subscriber::fmt().with_writer(io::stderr).init();
    let flags: Vec<String> = std::env::args().skip(1).collect();
    let pairs = flags.iter().map(|flag| flag.trim_start_matches('-').split_once('=').unwrap_or((flag, "")));
    let (config, _notes) = Config::from_pairs(pairs)?;

    let control = Control::default();
    let (monitor, stopper) = (Monitor::new(&config, &control), control.clone());
    let mut signals = Signals::new([SIGINT, SIGTERM])?;
    thread::spawn(move || {
        signals.forever().next();
        println!("{:?}\n{}", monitor.diagnose(Duration::from_secs(10)), monitor.metrics().to_prometheus());
        stopper.stop();
    });

    let file = BufWriter::new(File::options().create(true).append(true).open(PATH)?);
    Ok(rowtide::consume(config, &control, AuditLog { file, lines: Counter::default() })?)
}
