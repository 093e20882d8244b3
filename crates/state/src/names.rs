//! A `client_id` is any text; columns, file names and lock names are not. These spellings are part of the format.

use rowtide_charset::Charset;
use sha2::{Digest, Sha256};

const MAX_COLUMN_CHARS: usize = 255;
const MAX_FOLDER_CHARS: usize = 64;
const MAX_HINT_CHARS: usize = 24;

/// The `client_id` as it stands in the state database, and so in the log's rows of `heartbeats`.
///
/// It is the id itself if Maxwell's `VARCHAR(255) CHARSET latin1` can hold it, and otherwise ends in a digest.
pub fn stored_client_id(client_id: &str) -> String {
    let every_byte: Vec<u8> = (0..=u8::MAX).collect();
    let mut scratch = String::new();
    let latin1 = Charset::LATIN1.decode(&every_byte, &mut scratch);
    spell(client_id, MAX_COLUMN_CHARS, |c| latin1.contains(c))
}

/// A name that no other client has, even on a file system that ignores case.
pub(crate) fn folder_name(client_id: &str) -> String {
    if client_id.is_empty() { substitute(client_id) } else { spell(client_id, MAX_FOLDER_CHARS, is_plain) }
}

/// 128 bits of SHA-256, in hexadecimal.
pub(crate) fn digest(text: &str) -> String {
    hex::encode(&Sha256::digest(text)[..16])
}

/// Whether `key` may name a prepared transaction, and with it a file.
pub(crate) fn is_prepared_key(key: &str) -> bool {
    (16..=64).contains(&key.len()) && key.bytes().all(|b| b.is_ascii_hexdigit())
}

fn spell(text: &str, max_chars: usize, allowed: impl Fn(char) -> bool) -> String {
    if text.chars().count() <= max_chars && text.chars().all(allowed) { text.to_owned() } else { substitute(text) }
}

/// A hint for people, then a digest that tells texts apart.
fn substitute(text: &str) -> String {
    let lowered = text.chars().take(MAX_HINT_CHARS).map(|c| c.to_ascii_lowercase());
    let hint: String = lowered.map(|c| if is_plain(c) { c } else { '_' }).collect();
    format!("{hint}+{}", digest(text))
}

fn is_plain(c: char) -> bool {
    matches!(c, 'a'..='z' | '0'..='9' | '_' | '-')
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ids_that_maxwell_can_store_are_kept() {
        for id in ["maxwell", "Caf\u{e9} \u{20ac}", "it's", "", &"x".repeat(255)] {
            assert_eq!(stored_client_id(id), id);
        }
    }

    #[test]
    fn spellings_never_change() {
        assert_eq!(folder_name("search-1"), "search-1");
        assert_eq!(folder_name(""), "+e3b0c44298fc1c149afbf4c8996fb924");
        assert_eq!(folder_name("../Up"), "___up+ca16e22d7dcd7393732f6bd6d33cc16f");
        assert_eq!(stored_client_id("\u{641c}\u{7d22}"), "__+44ce7ae909bbb28bbbe3cbbba8d617b7");
    }
}
