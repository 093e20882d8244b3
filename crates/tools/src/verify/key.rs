//! A key's text: its values as JSON, with commas between them.

use serde_json::value::RawValue;

/// The values of `key`.
pub(super) fn values(key: &[u8]) -> Vec<Box<RawValue>> {
    serde_json::from_slice(&[b"[", key, b"]"].concat()).unwrap_or_default()
}

/// A value without the quotes and escapes of JSON. NULL, which a zero date may be spelled as, is empty.
pub(super) fn unquote(value: &str) -> String {
    serde_json::from_str::<Option<String>>(value).map_or_else(|_| value.to_owned(), Option::unwrap_or_default)
}
