//! A message's headers, which lie in its batch as a length and bytes for each name and each value.

/// The names and values of a message's headers, in order.
#[derive(Debug, Clone, Copy, Default)]
pub struct Headers<'a>(pub(crate) &'a [u8]);

impl<'a> Headers<'a> {
    /// Whether there is none.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The length of each name and each value, for which no name has to be checked as text.
    #[inline]
    pub fn lengths(mut self) -> impl Iterator<Item = usize> {
        std::iter::from_fn(move || self.next_part().map(<[u8]>::len))
    }

    pub(crate) fn append(out: &mut Vec<u8>, name: &str, value: &[u8]) {
        for part in [name.as_bytes(), value] {
            out.extend_from_slice(&part.len().to_ne_bytes());
            out.extend_from_slice(part);
        }
    }

    #[inline]
    fn next_part(&mut self) -> Option<&'a [u8]> {
        let (length, rest) = self.0.split_first_chunk()?;
        let (part, rest) = rest.split_at_checked(usize::from_ne_bytes(*length))?;
        self.0 = rest;
        Some(part)
    }
}

impl<'a> Iterator for Headers<'a> {
    type Item = (&'a str, &'a [u8]);

    #[inline]
    fn next(&mut self) -> Option<Self::Item> {
        let name = str::from_utf8(self.next_part()?).ok()?;
        Some((name, self.next_part()?))
    }
}

/// Headers that many messages have, laid out once as a batch holds them.
#[derive(Debug, Default)]
pub struct SharedHeaders(pub(crate) Vec<u8>);

impl SharedHeaders {
    /// Those with these names and values.
    pub fn new(headers: &[(String, String)]) -> Self {
        let mut bytes = Vec::new();
        headers.iter().for_each(|(name, value)| Headers::append(&mut bytes, name, value.as_bytes()));
        Self(bytes)
    }
}
