//! The tables as Debezium's schema history has them. Its records hold DDL, which is followed like that of a binlog.

use std::fs::File;
use std::io::{BufRead, BufReader};

use rowtide_binlog::Position;
use rowtide_charset::Charset;
use rowtide_engine::Config;
use rowtide_engine::config::Storage;
use rowtide_engine::error::Result;
use rowtide_engine::source::Source;
use rowtide_schema::{Catalog, Session, Statement};
use serde::Deserialize;
use serde_json::Value;

use super::{position_of, topic};
use crate::refusal;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Record {
    position: Value,
    database_name: Option<String>,
    ddl: Option<String>,
}

impl Record {
    fn is_after(&self, start: &Position) -> bool {
        self.position.get("snapshot").is_none() && position_of(&self.position).is_ok_and(|at| !at.is_before(start))
    }
}

pub(crate) fn catalog_at(history: &Storage, start: &Position, config: &Config, source: &Source) -> Result<Catalog> {
    let mut records = read(history, config)?;
    // The history runs ahead of the offsets. Only its end is compared, since earlier records may be of another server.
    while records.pop_if(|record| record.is_after(start)).is_some() {}
    let mut catalog = Catalog::new(source.info.name_case);
    let mut server_charset = None;
    for Record { database_name, ddl, .. } in records {
        let ddl = ddl.unwrap_or_default();
        if let Some(values) = ddl.strip_prefix("SET character_set_server=") {
            server_charset = values.split([',', ';']).next().and_then(Charset::from_name);
        }
        let database = database_name.as_deref().filter(|name| !name.is_empty());
        let session = Session { server_charset, ..Session::new(source.info.version, database) };
        catalog.apply(&Statement::new(ddl.as_bytes(), &session));
    }
    Ok(catalog)
}

fn read(history: &Storage, config: &Config) -> Result<Vec<Record>> {
    let unusable = |problem: String| {
        refusal(format!(
            "cannot read Debezium's history from {history}: {problem}. Name the connector's own, or leave that option out"
        ))
    };
    let mut records = Vec::new();
    let mut note = |text: &[u8]| {
        let text = text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(text).trim_ascii();
        if !text.is_empty() {
            records.push(serde_json::from_slice::<Record>(text));
        }
    };
    match history {
        Storage::Topic(name) => topic::read(name, config, &mut |_, value| note(value))?,
        Storage::File(path) => {
            let file = File::open(path).map_err(|error| unusable(error.to_string()))?;
            for line in BufReader::new(file).split(b'\n') {
                note(&line.map_err(|error| unusable(error.to_string()))?);
            }
        }
    }
    let numbered = records.into_iter().zip(1..);
    numbered.map(|(record, number)| record.map_err(|error| unusable(format!("record {number}: {error}")))).collect()
}
