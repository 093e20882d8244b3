//! Prints every change: the least that it takes to embed rowtide.
//!
//! ```sh
//! cargo run --example print -- --host=127.0.0.1 --user=cdc --password=secret
//! ```

use rowtide::consumer::{Changes, Commit, Consumer, Failure};

struct Print;

impl Consumer for Print {
    fn on_changes(&mut self, changes: Changes<'_>) -> Result<Commit, Failure> {
        for change in changes {
            println!("{:?} {} {:?}", change.kind(), change.table(), change.row());
        }
        Ok(Commit::Now)
    }
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    tracing_subscriber::fmt().with_writer(std::io::stderr).init();
    let flags: Vec<String> = std::env::args().skip(1).collect();
    let pairs = flags.iter().map(|flag| flag.trim_start_matches('-').split_once('=').unwrap_or((flag, "")));
    let (config, _notes) = rowtide::Config::from_pairs(pairs)?;
    Ok(rowtide::consume(config, &rowtide::Control::default(), Print)?)
}
