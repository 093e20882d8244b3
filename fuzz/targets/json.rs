//! A binary JSON value, then partial updates of it: each is refused, or gives JSON on one line.

#![no_main]

use libfuzzer_sys::fuzz_target;
use rowtide_fuzz::{fields, follow};

const FORMAT_DESCRIPTION: u8 = 15;
const TABLE_MAP: u8 = 19;
const INSERT: u8 = 30;
const PARTIAL_UPDATE: u8 = 39;

const TABLE_ID_AND_FLAGS: &[u8] = &[0; 8];
/// `d.t`: one nullable JSON column with a four-byte length, named `v`.
const TABLE: &[u8] = b"\x01d\0\x01t\0\x01\xf5\x01\x04\x01\x04\x02\x01v";
/// No extra data, and one column, which is present.
const COLUMNS: &[u8] = &[2, 0, 1, 1];

fuzz_target!(|input: &[u8]| {
    let mut images = fields(input).map(image);
    let Some(before) = images.next() else { return };
    let opening = [
        // Version 4, the server's release and the file's time; headers of 19 bytes; its own length; no checksums.
        event(FORMAT_DESCRIPTION, &[&[4, 0], b"8.4.2", &[0; 49], &[19], &[72; 15], &[0; 5]]),
        event(TABLE_MAP, &[TABLE_ID_AND_FLAGS, TABLE]),
        event(INSERT, &[TABLE_ID_AND_FLAGS, COLUMNS, &before]),
    ];
    // The after image has the column too, and holds it as differences.
    let update = |diffs: Vec<u8>| event(PARTIAL_UPDATE, &[TABLE_ID_AND_FLAGS, COLUMNS, &[1], &before, &[1, 1], &diffs]);
    follow(opening.into_iter().chain(images.map(update)), 0);
});

/// A row whose one cell is not NULL.
fn image(cell: &[u8]) -> Vec<u8> {
    [&[0], &(cell.len() as u32).to_le_bytes()[..], cell].concat()
}

fn event(code: u8, body: &[&[u8]]) -> Vec<u8> {
    let body = body.concat();
    let size = (19 + body.len() as u32).to_le_bytes();
    [&[0; 4][..], &[code], &[0; 4], &size, &[0; 6], &body].concat()
}
