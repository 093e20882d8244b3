//! Every character set of MySQL 5.7 to 9 and of MariaDB.

use encoding_rs::{
    BIG5, EUC_JP, EUC_KR, Encoding, GB18030, GBK, IBM866, ISO_8859_2, ISO_8859_7, ISO_8859_8, ISO_8859_13, KOI8_R,
    KOI8_U, MACINTOSH, SHIFT_JIS, WINDOWS_874, WINDOWS_1250, WINDOWS_1251, WINDOWS_1252, WINDOWS_1254, WINDOWS_1256,
    WINDOWS_1257,
};

use crate::legacy::{Layout, Legacy};

pub(crate) struct Definition {
    pub(crate) name: &'static str,
    pub(crate) max_char_bytes: u8,
    pub(crate) form: Form,
}

/// How characters are written as bytes.
pub(crate) enum Form {
    Utf8,
    Utf16Be,
    Utf16Le,
    Utf32,
    Legacy(Legacy),
}

/// A `Charset` is an index into this list, and its constants name the first seven. The order is stored nowhere.
pub(crate) static DEFINITIONS: [Definition; 42] = [
    unicode("binary", 1, Form::Utf8),
    unicode("utf8", 3, Form::Utf8),
    unicode("utf8mb3", 3, Form::Utf8),
    unicode("utf8mb4", 4, Form::Utf8),
    single_byte("latin1", WINDOWS_1252),
    unicode("ucs2", 2, Form::Utf16Be),
    single_byte("ascii", WINDOWS_1252),
    unicode("utf16", 4, Form::Utf16Be),
    unicode("utf16le", 4, Form::Utf16Le),
    unicode("utf32", 4, Form::Utf32),
    legacy("big5", Layout::Big5, BIG5),
    legacy("cp932", Layout::ShiftJis, SHIFT_JIS),
    legacy("eucjpms", Layout::EucJp, EUC_JP),
    legacy("euckr", Layout::EucKr, EUC_KR),
    legacy("gb18030", Layout::Gb18030, GB18030),
    legacy("gb2312", Layout::Gb2312, GBK),
    legacy("gbk", Layout::Gbk, GBK),
    legacy("sjis", Layout::ShiftJis, SHIFT_JIS),
    legacy("ujis", Layout::EucJp, EUC_JP),
    single_byte("armscii8", WINDOWS_1252),
    single_byte("cp1250", WINDOWS_1250),
    single_byte("cp1251", WINDOWS_1251),
    single_byte("cp1256", WINDOWS_1256),
    single_byte("cp1257", WINDOWS_1257),
    single_byte("cp850", IBM866),
    single_byte("cp852", IBM866),
    single_byte("cp866", IBM866),
    single_byte("dec8", WINDOWS_1252),
    single_byte("geostd8", WINDOWS_1252),
    single_byte("greek", ISO_8859_7),
    single_byte("hebrew", ISO_8859_8),
    single_byte("hp8", WINDOWS_1252),
    single_byte("keybcs2", IBM866),
    single_byte("koi8r", KOI8_R),
    single_byte("koi8u", KOI8_U),
    single_byte("latin2", ISO_8859_2),
    single_byte("latin5", WINDOWS_1254),
    single_byte("latin7", ISO_8859_13),
    single_byte("macce", MACINTOSH),
    single_byte("macroman", MACINTOSH),
    single_byte("swe7", WINDOWS_1252),
    single_byte("tis620", WINDOWS_874),
];

const fn unicode(name: &'static str, max_char_bytes: u8, form: Form) -> Definition {
    Definition { name, max_char_bytes, form }
}

const fn single_byte(name: &'static str, nearest: &'static Encoding) -> Definition {
    legacy(name, Layout::SingleByte, nearest)
}

const fn legacy(name: &'static str, layout: Layout, nearest: &'static Encoding) -> Definition {
    Definition { name, max_char_bytes: layout.max_char_bytes(), form: Form::Legacy(Legacy::new(name, layout, nearest)) }
}
