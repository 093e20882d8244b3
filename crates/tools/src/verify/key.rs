//! A key's text: its values as JSON, with commas between them.

use serde_json::value::RawValue;

/// The values of `key`.
pub(super) fn values(key: &[u8]) -> Vec<Box<RawValue>> {
    serde_json::from_slice(&[b"[", key, b"]"].concat()).unwrap_or_default()
}

/// The values of `key`, as a request for a repair has them.
pub(super) fn texts(key: &[u8]) -> Vec<String> {
    values(key).iter().map(|value| unquote(value.get())).collect()
}

/// A value without the quotes and escapes of JSON. NULL, which a zero date may be spelled as, is empty.
pub(super) fn unquote(value: &str) -> String {
    serde_json::from_str::<Option<String>>(value).map_or_else(|_| value.to_owned(), Option::unwrap_or_default)
}

/// `key` with other values for some of its parts, unless there are none.
pub(super) fn with_parts<'a>(key: &[u8], parts: impl Iterator<Item = &'a (usize, Box<str>)>) -> Option<Vec<u8>> {
    let mut parts = parts.peekable();
    parts.peek()?;
    let old = values(key);
    let mut new = Vec::from_iter(old.iter().map(|value| value.get()));
    for (part, value) in parts {
        *new.get_mut(*part)? = value;
    }
    Some(new.join(",").into_bytes())
}
