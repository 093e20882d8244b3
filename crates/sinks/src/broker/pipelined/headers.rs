//! Headers, for brokers that give some names a meaning of their own.

use std::borrow::Cow;

use rowtide_change::Headers;

/// `name`, with a `_` before it if the broker would act on it.
pub(crate) fn unreserved(name: &str, is_reserved: bool) -> Cow<'_, str> {
    if is_reserved { format!("_{name}").into() } else { name.into() }
}

/// The bytes of all names and values.
#[inline]
pub(crate) fn size_of_headers(headers: Headers<'_>) -> usize {
    headers.map(|(name, value)| name.len() + value.len()).sum()
}
