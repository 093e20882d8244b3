//! The tool that writes `corrections.txt`. It is a test only so that it can reach the private definitions.

use std::fmt::Write;

use rowtide_testkit::{Kind, Server};

use super::layout::Sequence;
use super::{Legacy, UNASSIGNED};
use crate::definitions::{DEFINITIONS, Form};

const SEQUENCES_PER_QUERY: usize = 500;

#[test]
#[ignore = "a tool, not a test: it rewrites corrections.txt"]
fn write_corrections() {
    let server = Server::start(Kind::MySql84);
    let mut text = String::from("# Generated from MySQL 8.4. See corrections.rs for the format and the command.\n");
    for definition in &DEFINITIONS {
        if let Form::Legacy(legacy) = &definition.form {
            write_runs(legacy, &convert(&server, legacy), &mut text);
        }
    }
    std::fs::write(concat!(env!("CARGO_MANIFEST_DIR"), "/src/legacy/corrections.txt"), text).unwrap();
}

/// What the server makes of each sequence.
fn convert(server: &Server, legacy: &Legacy) -> Vec<(Sequence, char)> {
    let sequences: Vec<_> = legacy.layout.sequences().collect();
    let conversion = |sequence: &Sequence| {
        format!("CONVERT(CONVERT(X'{:02X}' USING {}) USING utf8mb4)", sequence.number(), legacy.name)
    };
    let mut converted = Vec::new();
    for batch in sequences.chunks(SEQUENCES_PER_QUERY) {
        let rows = server.sql(format!("SELECT {}", batch.iter().map(conversion).collect::<Vec<_>>().join(",")));
        for (index, &sequence) in batch.iter().enumerate() {
            converted.push((sequence, rows[0].parse(index).unwrap_or(UNASSIGNED)));
        }
    }
    converted
}

/// Writes each run of characters, cut to the part that the web encoding gets wrong.
fn write_runs(legacy: &Legacy, converted: &[(Sequence, char)], text: &mut String) {
    let is_wrong = |&&(sequence, character): &&(Sequence, char)| legacy.uncorrected(sequence.bytes()) != character;
    let continues = |&(_, before): &(Sequence, char), &(_, after): &(Sequence, char)| match (before, after) {
        (UNASSIGNED, _) | (_, UNASSIGNED) => before == after,
        _ => u32::from(before) + 1 == u32::from(after),
    };
    for run in converted.chunk_by(continues) {
        if let (Some(&(first, character)), Some(&(last, _))) = (run.iter().find(is_wrong), run.iter().rfind(is_wrong)) {
            let code = if character == UNASSIGNED { "?".to_owned() } else { format!("{:04X}", u32::from(character)) };
            writeln!(text, "{} {:02X} {:02X} {code}", legacy.name, first.number(), last.number()).unwrap();
        }
    }
}
