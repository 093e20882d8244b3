//! Reads rowtide's topics to their ends, and prints the tables that they add up to. `docs/copy.md` explains it.
//!
//! ```sh
//! cargo run -p rowtide-cli --example copy -- localhost:9092 maxwell
//! ```

pub mod tables;
mod topics;

use std::env;
use std::error::Error;

fn main() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<String> = env::args().skip(1).collect();
    let [brokers, topics @ ..] = &arguments[..] else { return Err("usage: copy BROKERS TOPIC...".into()) };
    let mut tables = tables::Tables::new(|_column, text| text.to_owned());
    topics::read_to_end(brokers, topics, &mut tables)?;
    tables.remove_orphans();
    for (name, row) in tables.rows() {
        println!("{}", serde_json::json!({"name": name, "row": row}));
    }
    for name in &tables.in_doubt {
        eprintln!("{name:?} may be wrong: run `rowtide verify --repair`");
    }
    Ok(())
}
