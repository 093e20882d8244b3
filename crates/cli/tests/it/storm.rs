//! A short fault storm. `cargo xtask storm` runs long ones.

use std::path::Path;

use rowtide_testkit::Kind;
use rowtide_testkit::storm::{Destination, Length, Storm};

use crate::PROGRAM;

#[test]
fn each_change_arrives_once_through_every_brief_fault() {
    let (kind, destination) = (Kind::MariaDb, Destination::ExactlyOnce);
    let storm = Storm { seed: 1, kind, destination, length: Length::EachBriefFault };
    let report = storm.run(Path::new(PROGRAM), |step| eprintln!("{step}"));
    assert!(report.findings.flaws.is_empty() && report.findings.messages > 0, "{report}");
}
