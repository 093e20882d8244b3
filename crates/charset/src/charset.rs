//! A character set as a small value.

use std::fmt;

use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

use crate::definitions::{DEFINITIONS, Definition, Form};
use crate::{collation, unicode};

/// A character set of MySQL or MariaDB. It is stored as its name.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Charset(u8);

impl Charset {
    /// Bytes that are not text.
    pub const BINARY: Self = Self(0);
    /// The older name of `utf8mb3`, kept apart because DDL messages keep the spelling.
    pub const UTF8: Self = Self(1);
    /// UTF-8 up to U+FFFF.
    pub const UTF8MB3: Self = Self(2);
    /// UTF-8.
    pub const UTF8MB4: Self = Self(3);
    /// Windows-1252, with its five gaps read as control characters.
    pub const LATIN1: Self = Self(4);
    /// Two big-endian bytes for each character.
    pub const UCS2: Self = Self(5);
    /// Seven-bit ASCII.
    pub const ASCII: Self = Self(6);

    /// The character set called `name`, in any case.
    pub fn from_name(name: &str) -> Option<Self> {
        (0..).map(Self).take(DEFINITIONS.len()).find(|charset| charset.name().eq_ignore_ascii_case(name))
    }

    /// The character set of a collation; `None` if the name holds none, as with `uca1400_ai_ci`.
    pub fn from_collation_name(name: &str) -> Option<Self> {
        Self::from_name(name.split('_').next()?)
    }

    /// The character set of a collation number of either server family. `utf8` and `utf8mb3` both give the latter.
    pub fn from_collation_id(id: u32) -> Option<Self> {
        Self::from_name(collation::charset_name(id)?)
    }

    /// The name, in lower case.
    pub fn name(self) -> &'static str {
        self.definition().name
    }

    /// Whether the two differ in spelling at most.
    pub fn same_encoding(self, other: Self) -> bool {
        self == other || matches!((self, other), (Self::UTF8, Self::UTF8MB3) | (Self::UTF8MB3, Self::UTF8))
    }

    /// The length of the longest character.
    pub fn max_char_bytes(self) -> u8 {
        self.definition().max_char_bytes
    }

    /// Whether this is `utf8`, `utf8mb3` or `utf8mb4`.
    pub fn is_utf8(self) -> bool {
        matches!(self, Self::UTF8 | Self::UTF8MB3 | Self::UTF8MB4)
    }

    /// Whether a string of bytes below 0x80 means the same as in ASCII.
    pub fn is_ascii_compatible(self) -> bool {
        match &self.definition().form {
            Form::Utf8 => true,
            Form::Utf16Be | Form::Utf16Le | Form::Utf32 => false,
            Form::Legacy(legacy) => legacy.is_ascii_compatible(),
        }
    }

    /// Whether `character` exists in this character set. The server stores `?` for one that does not.
    pub fn can_encode(self, character: char) -> bool {
        match &self.definition().form {
            Form::Legacy(legacy) => legacy.contains(character),
            _ => character.len_utf16() == 1 || self.max_char_bytes() == 4 || self == Self::BINARY,
        }
    }

    /// The text that `bytes` stand for. [`BINARY`](Self::BINARY) is read as UTF-8.
    ///
    /// Valid UTF-8, and ASCII in a compatible character set, are borrowed from `bytes`. Other text replaces what
    /// `scratch` held. Nothing else is allocated, except a character set's table at its first use.
    ///
    /// A byte that starts no well-formed character is replaced alone, so it never swallows a quote that follows it.
    pub fn decode<'a>(self, bytes: &'a [u8], scratch: &'a mut String) -> &'a str {
        if let Some(text) = self.borrow_text(bytes) {
            return text;
        }
        scratch.clear();
        match &self.definition().form {
            Form::Utf8 => unicode::decode_damaged_utf8(bytes, scratch),
            Form::Utf16Be => unicode::decode_utf16(bytes, u16::from_be_bytes, scratch),
            Form::Utf16Le => unicode::decode_utf16(bytes, u16::from_le_bytes, scratch),
            Form::Utf32 => unicode::decode_utf32(bytes, scratch),
            Form::Legacy(legacy) => legacy.decode(bytes, scratch),
        }
        scratch
    }

    /// What [`decode`](Self::decode) gives, if `bytes` are that text already.
    #[inline]
    pub fn borrow_text(self, bytes: &[u8]) -> Option<&str> {
        let is_utf8 = matches!(self.definition().form, Form::Utf8) || (bytes.is_ascii() && self.is_ascii_compatible());
        is_utf8.then(|| simdutf8::basic::from_utf8(bytes).ok())?
    }

    fn definition(self) -> &'static Definition {
        &DEFINITIONS[usize::from(self.0)]
    }
}

impl fmt::Debug for Charset {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

impl fmt::Display for Charset {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

impl Serialize for Charset {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.name())
    }
}

impl<'de> Deserialize<'de> for Charset {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let name = String::deserialize(deserializer)?;
        Self::from_name(&name).ok_or_else(|| de::Error::custom(format_args!("unknown character set {name:?}")))
    }
}
