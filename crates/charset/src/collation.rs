//! Which character set a collation number belongs to. No number means different ones in MySQL and MariaDB.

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
