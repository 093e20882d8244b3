//! The servers' collations, and which character set a number belongs to. No number means different ones in MySQL and
//! MariaDB.

use std::collections::HashMap;
use std::fmt;
use std::sync::LazyLock;

use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

use crate::Charset;

/// A collation of MySQL or MariaDB. It is stored as its name.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Collation(u16);

struct Definition {
    id: u32,
    name: String,
    charset: Charset,
    is_default: bool,
}

/// A [`Collation`] is an index into this list. The order is stored nowhere.
static DEFINITIONS: LazyLock<Vec<Definition>> = LazyLock::new(|| {
    let listed = include_str!("collations.txt").lines().filter_map(|line| {
        let mut fields = line.split(' ');
        Some((fields.next()?.parse().ok()?, fields.next()?.to_owned(), fields.next().is_some()))
    });
    let all = listed.chain(uca1400().map(|(id, name)| (id, name, false)));
    all.filter_map(|(id, name, is_default)| {
        Some(Definition { id, charset: Charset::from_collation_name(&name)?, name, is_default })
    })
    .collect()
});

static BY_NAME: LazyLock<HashMap<&str, Collation>> =
    LazyLock::new(|| Collation::all().map(|collation| (collation.name(), collation)).collect());

static DEFAULTS: LazyLock<Vec<Collation>> =
    LazyLock::new(|| Collation::all().filter(|collation| collation.definition().is_default).collect());

/// MariaDB numbers these by character set, then by language, then by three flags.
fn uca1400() -> impl Iterator<Item = (u32, String)> {
    const CHARSETS: [&str; 5] = ["utf8mb3", "utf8mb4", "ucs2", "utf16", "utf32"];
    const LANGUAGES: &str = ",icelandic_,latvian_,romanian_,slovenian_,polish_,estonian_,spanish_,swedish_,turkish_,\
        czech_,danish_,lithuanian_,slovak_,spanish2_,roman_,persian_,esperanto_,hungarian_,sinhala_,german2_";
    const FLAGS: [&str; 8] =
        ["ai_ci", "ai_cs", "as_ci", "as_cs", "nopad_ai_ci", "nopad_ai_cs", "nopad_as_ci", "nopad_as_cs"];
    (8..).zip(CHARSETS).flat_map(|(block, charset)| {
        let languages = (0..).zip(LANGUAGES.split(',')).chain([(23, "vietnamese_"), (24, "croatian_")]);
        languages.flat_map(move |(number, language)| {
            let first = block * 256 + number * 8;
            (first..).zip(FLAGS).map(move |(id, flags)| (id, format!("{charset}_uca1400_{language}{flags}")))
        })
    })
}

impl Collation {
    /// The collation called `name`, in any case. `utf8` stands for `utf8mb3`.
    pub fn from_name(name: &str) -> Option<Self> {
        let respelled = || BY_NAME.get(&*name.to_ascii_lowercase().replacen("utf8_", "utf8mb3_", 1));
        BY_NAME.get(name).or_else(respelled).copied()
    }

    /// The collation with this number.
    pub fn from_id(id: u32) -> Option<Self> {
        Self::all().find(|collation| collation.definition().id == id)
    }

    /// The collation that `charset` has unless a session chooses another, as those of MySQL 8 do for `utf8mb4`.
    pub fn default_of(charset: Charset) -> Option<Self> {
        DEFAULTS.iter().copied().find(|collation| collation.charset().same_encoding(charset))
    }

    /// The name, in lower case.
    pub fn name(self) -> &'static str {
        &self.definition().name
    }

    /// The character set whose text it compares.
    pub fn charset(self) -> Charset {
        self.definition().charset
    }

    fn all() -> impl Iterator<Item = Self> {
        (0..).map(Self).take(DEFINITIONS.len())
    }

    fn definition(self) -> &'static Definition {
        &DEFINITIONS[usize::from(self.0)]
    }
}

impl fmt::Debug for Collation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

impl Serialize for Collation {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.name())
    }
}

impl<'de> Deserialize<'de> for Collation {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let name = String::deserialize(deserializer)?;
        Self::from_name(&name).ok_or_else(|| de::Error::custom(format_args!("unknown collation {name:?}")))
    }
}

/// MariaDB numbers a `NO PAD` collation this far above its padded twin.
const NO_PAD: u32 = 1024;

/// The name of the character set of the collation `id`.
///
/// From 576 to 767, and from 2048 on (`uca1400`), MariaDB reserves a block for each Unicode character set. Whole blocks
/// are listed, so that the collations of newer releases are known too.
pub(crate) fn charset_name(id: u32) -> Option<&'static str> {
    let padded = if (NO_PAD..2 * NO_PAD).contains(&id) { id - NO_PAD } else { id };
    Some(match padded {
        32 | 64 => "armscii8",
        11 | 65 => "ascii",
        1 | 84 => "big5",
        63 => "binary",
        26 | 34 | 44 | 66 | 99 => "cp1250",
        14 | 23 | 50..=52 => "cp1251",
        57 | 67 => "cp1256",
        29 | 58 | 59 => "cp1257",
        4 | 80 => "cp850",
        40 | 81 => "cp852",
        36 | 68 => "cp866",
        95 | 96 => "cp932",
        3 | 69 => "dec8",
        97 | 98 => "eucjpms",
        19 | 85 => "euckr",
        248..=250 => "gb18030",
        24 | 86 => "gb2312",
        28 | 87 => "gbk",
        92 | 93 => "geostd8",
        25 | 70 => "greek",
        16 | 71 => "hebrew",
        6 | 72 => "hp8",
        37 | 73 => "keybcs2",
        7 | 74 => "koi8r",
        22 | 75 => "koi8u",
        5 | 8 | 15 | 31 | 47..=49 | 94 => "latin1",
        2 | 9 | 21 | 27 | 77 => "latin2",
        30 | 78 => "latin5",
        20 | 41 | 42 | 79 => "latin7",
        38 | 43 => "macce",
        39 | 53 => "macroman",
        13 | 88 => "sjis",
        10 | 82 => "swe7",
        18 | 89 => "tis620",
        12 | 91 => "ujis",
        33 | 76 | 83 | 192..=215 | 223 | 576..=607 | 2048..=2303 => "utf8mb3",
        45 | 46 | 224..=247 | 255..=323 | 608..=639 | 2304..=2559 => "utf8mb4",
        35 | 90 | 128..=151 | 159 | 640..=671 | 2560..=2815 => "ucs2",
        54 | 55 | 101..=124 | 672..=703 | 2816..=3071 => "utf16",
        56 | 62 | 704..=735 => "utf16le",
        60 | 61 | 160..=183 | 736..=767 | 3072..=3327 => "utf32",
        _ => return None,
    })
}
