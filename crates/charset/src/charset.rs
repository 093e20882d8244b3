//! The list of character sets.

use std::fmt;

use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

use crate::collation;

/// A character set of MySQL or MariaDB. It is stored as its name.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Charset(u8);

#[rustfmt::skip]
const CHARSETS: [(&str, u8); 42] = [
    ("binary", 1), ("utf8", 3), ("utf8mb3", 3), ("utf8mb4", 4), ("latin1", 1), ("ucs2", 2), ("ascii", 1),
    ("utf16", 4), ("utf16le", 4), ("utf32", 4), ("armscii8", 1), ("big5", 2), ("cp1250", 1), ("cp1251", 1),
    ("cp1256", 1), ("cp1257", 1), ("cp850", 1), ("cp852", 1), ("cp866", 1), ("cp932", 2), ("dec8", 1),
    ("eucjpms", 3), ("euckr", 2), ("gb18030", 4), ("gb2312", 2), ("gbk", 2), ("geostd8", 1), ("greek", 1),
    ("hebrew", 1), ("hp8", 1), ("keybcs2", 1), ("koi8r", 1), ("koi8u", 1), ("latin2", 1), ("latin5", 1),
    ("latin7", 1), ("macce", 1), ("macroman", 1), ("sjis", 2), ("swe7", 1), ("tis620", 1), ("ujis", 3),
];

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
        (0..).zip(CHARSETS).find(|(_, (known, _))| known.eq_ignore_ascii_case(name)).map(|(index, _)| Self(index))
    }

    /// The character set of a collation; `None` if the name holds none, as with `uca1400_ai_ci`.
    pub fn from_collation_name(name: &str) -> Option<Self> {
        Self::from_name(name.split('_').next()?)
    }

    /// The character set of a collation number of either server family.
    pub fn from_collation_id(id: u32) -> Option<Self> {
        Self::from_name(collation::charset_name(id)?)
    }

    /// The name, in lower case.
    pub fn name(self) -> &'static str {
        CHARSETS[usize::from(self.0)].0
    }

    /// Whether the two differ in spelling at most.
    pub fn same_encoding(self, other: Self) -> bool {
        self == other || matches!((self, other), (Self::UTF8, Self::UTF8MB3) | (Self::UTF8MB3, Self::UTF8))
    }

    /// The length of the longest character.
    pub fn max_char_bytes(self) -> u8 {
        CHARSETS[usize::from(self.0)].1
    }

    /// Whether this is `utf8`, `utf8mb3` or `utf8mb4`.
    pub fn is_utf8(self) -> bool {
        matches!(self, Self::UTF8 | Self::UTF8MB3 | Self::UTF8MB4)
    }

    /// Whether a string of bytes below 0x80 means the same as in ASCII.
    pub fn is_ascii_compatible(self) -> bool {
        !matches!(self.name(), "ucs2" | "utf16" | "utf16le" | "utf32" | "swe7")
    }

    /// Whether `character` exists in this character set.
    pub fn can_encode(self, character: char) -> bool {
        match self {
            Self::UTF8 | Self::UTF8MB3 | Self::UCS2 => character.len_utf16() == 1,
            Self::ASCII => character.is_ascii(),
            _ => true,
        }
    }

    /// The text that `bytes` stand for, borrowed from them if possible and else from `scratch`.
    pub fn decode<'a>(self, bytes: &'a [u8], scratch: &'a mut String) -> &'a str {
        let encoding = match self.name() {
            "latin1" => encoding_rs::WINDOWS_1252,
            "ucs2" | "utf16" => encoding_rs::UTF_16BE,
            name => encoding_rs::Encoding::for_label(name.as_bytes()).unwrap_or(encoding_rs::UTF_8),
        };
        match encoding.decode_without_bom_handling(bytes).0 {
            std::borrow::Cow::Borrowed(text) => text,
            std::borrow::Cow::Owned(text) => {
                *scratch = text;
                scratch
            }
        }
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
