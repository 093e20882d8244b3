//! A message's own headers, as lines of text behind those that keep a stream in order.

use rowtide_change::Headers;

use crate::broker::pipelined::Rejection;

const FIRST_LINE: &[u8] = b"NATS/1.0\r\n";
/// JetStream stores no longer block.
const MAX_BLOCK_BYTES: usize = 65_535;

/// The whole block of `chain`, which is one or is empty, with `headers` added.
///
/// A name is printable ASCII without a colon, and a value is one line, so anything else becomes `_`.
pub(super) fn block_with(chain: &[u8], headers: Headers<'_>) -> Result<Vec<u8>, Rejection> {
    let mut block = chain.strip_suffix(b"\r\n").unwrap_or(FIRST_LINE).to_vec();
    for (name, value) in headers {
        let name = name.replace(|letter: char| !letter.is_ascii_graphic() || letter == ':', "_");
        let value = String::from_utf8_lossy(value).replace(|letter: char| letter.is_ascii_control(), "_");
        // The server acts on headers with this prefix, and searches the whole block for their names.
        let line = format!("{name}: {value}\r\n").replace("Nats-", "Nats_");
        block.extend_from_slice(line.as_bytes());
    }
    block.extend_from_slice(b"\r\n");
    if block.len() > MAX_BLOCK_BYTES {
        return Err(Rejection::too_large(format!("its headers have to fit {MAX_BLOCK_BYTES} bytes")));
    }
    Ok(block)
}
