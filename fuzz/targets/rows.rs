//! Table maps and rows, with or without their DDL: every message and key is JSON on one line.

#![no_main]

use libfuzzer_sys::fuzz_target;
use rowtide_fuzz::{events, follow};

// The first byte is part of a timestamp that nothing reads, and so is free to choose the options.
fuzz_target!(|input: &[u8]| follow(events(input), input.first().copied().unwrap_or_default()));
