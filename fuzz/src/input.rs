//! Inputs are divided by a mark, not by lengths, so that a mutation can grow one part without shifting the others.

const SEPARATOR: &[u8] = b"\n--\n";

/// The parts of `input` between lines of two dashes.
pub fn fields(input: &[u8]) -> impl Iterator<Item = &[u8]> {
    let mut start = 0;
    memchr::memmem::find_iter(input, SEPARATOR).chain([input.len()]).map(move |end| {
        let field = &input[start..end];
        start = end + SEPARATOR.len();
        field
    })
}

/// Each of the [`fields`] as an event without a checksum, with the size in its header put right.
pub fn events(input: &[u8]) -> impl Iterator<Item = Vec<u8>> {
    fields(input).map(|field| with_size(field.to_vec()))
}

fn with_size(mut event: Vec<u8>) -> Vec<u8> {
    let size = event.len() as u32;
    if let Some(stated) = event.get_mut(9..13) {
        stated.copy_from_slice(&size.to_le_bytes());
    }
    event
}
