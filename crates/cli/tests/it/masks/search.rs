//! Looks for a value in bytes, however they spell it.

use std::fs;
use std::io::Read;
use std::path::Path;

use rowtide_testkit::Rowtide;

use crate::bootstrap::Shop;

pub(super) const BUFFER_DIR: &str = "buffer";
const ZSTANDARD: &[u8] = b"\x28\xb5\x2f\xfd";

/// Whether `bytes` hold `value` in UTF-8 or UTF-16, bare, in hexadecimal or in base64, also inside a compressed frame.
pub(super) fn holds(bytes: &[u8], value: &str) -> bool {
    let wide: Vec<_> = value.encode_utf16().flat_map(u16::to_be_bytes).collect();
    let logged = value.parse().ok().map(|number: u64| number.to_le_bytes().to_vec());
    let forms = [value.into(), wide].into_iter().chain(logged).flat_map(spellings);
    let patterns: Vec<_> =
        forms.map(|form| form.iter().map(|byte| format!("\\x{byte:02x}")).collect::<String>()).collect();
    let pattern = regex::bytes::Regex::new(&format!("(?i-u){}", patterns.join("|"))).unwrap();
    pattern.is_match(bytes) || frames(bytes).any(|content| holds(&content, value))
}

fn spellings(bytes: Vec<u8>) -> impl Iterator<Item = Vec<u8>> {
    let hexadecimal = bytes.iter().map(|byte| format!("{byte:02x}")).collect::<String>().into_bytes();
    // Wherever it begins among groups of three bytes, it has these whole groups.
    let base64 = [0, 1, 2].map(|skipped| {
        let mut quoted = Vec::new();
        rowtide_change::json::write_base64(&mut quoted, bytes[skipped..].as_chunks::<3>().0.as_flattened());
        quoted[1..quoted.len() - 1].to_vec()
    });
    base64.into_iter().chain([hexadecimal, bytes])
}

fn frames(bytes: &[u8]) -> impl Iterator<Item = Vec<u8>> {
    (0..bytes.len()).filter(|&start| bytes[start..].starts_with(ZSTANDARD)).filter_map(|start| {
        let mut content = Vec::new();
        zstd::Decoder::new(&bytes[start..]).ok()?.single_frame().read_to_end(&mut content).ok()?;
        Some(content)
    })
}

/// All that an instance has stored, in either kind of state, and in the index of cascades.
pub(super) fn state(shop: &Shop<'_>, instance: &Rowtide<'_>) -> Vec<u8> {
    let directory = instance.flags().find_map(|flag| flag.strip_prefix("--state_dir=").map(str::to_owned));
    let mut bytes = directory.map_or_else(Vec::new, |path| files_below(&instance.folder().join(path), &|_| true));
    bytes.extend(files_below(&instance.folder().join(BUFFER_DIR), &|path| path.to_string_lossy().contains("cascade")));
    for table in shop.sql("SELECT TABLE_NAME FROM information_schema.TABLES WHERE TABLE_SCHEMA = '$state'") {
        for row in shop.server.sql(format!("SELECT * FROM {}state.{table}", shop.name)) {
            bytes.extend((0..32).filter_map(|index| row.bytes(index)).flatten());
        }
    }
    bytes
}

fn files_below(path: &Path, is_wanted: &dyn Fn(&Path) -> bool) -> Vec<u8> {
    match fs::read_dir(path) {
        Ok(entries) => entries.flatten().flat_map(|entry| files_below(&entry.path(), is_wanted)).collect(),
        Err(_) if !is_wanted(path) => Vec::new(),
        // The instance may have removed it since.
        Err(_) => fs::read(path).unwrap_or_default(),
    }
}

#[test]
fn each_spelling_is_found() {
    let compressed = zstd::encode_all(&b"is ann@example.org"[..], 1).unwrap();
    let spelled: [&[u8]; 5] = [
        b"ANN@example.org",
        b"X'616E6E406578616D706C652E6F7267'",
        b"YW5uQGV4YW1wbGUub3Jn",
        b"eGFubkBleGFtcGxlLm9yZw==",
        &compressed,
    ];
    assert!(spelled.iter().all(|bytes| holds(bytes, "ann@example.org")));
    assert!(!holds(b"bea@example.net", "ann@example.org"));
}
