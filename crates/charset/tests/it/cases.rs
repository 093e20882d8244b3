//! What no installed server can be asked: bytes that it would not store, and names of other releases.

use rowtide_charset::Charset;

fn charset(name: &str) -> Charset {
    Charset::from_name(name).unwrap()
}

#[test]
fn odd_bytes_have_a_fixed_reading() {
    let cases: [(&str, &[u8], &str); 14] = [
        ("latin1", b"\x80\x81\x8D\x8F\x90\x9D", "€\u{81}\u{8D}\u{8F}\u{90}\u{9D}"),
        ("ascii", b"a\xE9", "a?"),
        ("swe7", b"{", "ä"),
        ("sjis", b"\x95\x5C\x5C", "表\\"),
        ("gbk", b"\xA1\x40a\xB3", "?a?"),
        ("gb18030", b"\x81\x30\x81", "?0?"),
        ("ujis", b"\x8F\xB0", "??"),
        ("binary", b"\xC3\xA9\xFF", "é\u{FFFD}"),
        ("utf8mb4", b"\xEF\xBB\xBFa\xF0\x9F", "\u{FEFF}a\u{FFFD}"),
        ("ucs2", b"\xFE\xFF\xD8\x3C\x00a", "\u{FEFF}\u{FFFD}a"),
        ("ucs2", b"\xD8\x3C\xDF\x75", "🍵"),
        ("utf16le", b"a\x00b", "a\u{FFFD}"),
        ("utf32", b"\x00\x11\x00\x00\x00", "\u{FFFD}\u{FFFD}"),
        ("utf16", b"", ""),
    ];
    let mut scratch = String::from("left over");
    for (name, bytes, expected) in cases {
        assert_eq!(charset(name).decode(bytes, &mut scratch), expected, "{name} {bytes:02X?}");
    }
}

#[test]
fn no_bytes_swallow_a_quote() {
    let mut scratch = String::new();
    for name in ["big5", "cp932", "eucjpms", "euckr", "gb18030", "gb2312", "gbk", "sjis", "ujis", "utf8mb4"] {
        let charset = charset(name);
        for [first, second] in (0x8000..=u16::MAX).map(u16::to_be_bytes) {
            let bytes = [first, second, b'\'', first, second, first, b'"'];
            let text = charset.decode(&bytes, &mut scratch);
            assert!(text.contains('\'') && text.ends_with('"'), "{name} {bytes:02X?}");
        }
    }
}

#[test]
fn text_that_needs_no_conversion_is_borrowed() {
    for (name, text) in [("latin1", "plain"), ("gbk", "plain"), ("utf8mb3", "é")] {
        assert_eq!(charset(name).decode(text.as_bytes(), &mut String::new()).as_ptr(), text.as_ptr());
    }
}

#[test]
fn constants_have_their_names() {
    use Charset as C;
    let names = [C::BINARY, C::UTF8, C::UTF8MB3, C::UTF8MB4, C::LATIN1, C::UCS2, C::ASCII].map(Charset::name);
    assert_eq!(names, ["binary", "utf8", "utf8mb3", "utf8mb4", "latin1", "ucs2", "ascii"]);
    assert!(C::UTF8 != C::UTF8MB3 && C::UTF8.same_encoding(C::UTF8MB3) && !C::UTF8.same_encoding(C::UTF8MB4));
}

#[test]
fn collations_of_mariadb_11_are_known() {
    assert_eq!(Charset::from_collation_id(579), Some(Charset::UTF8MB3));
    assert_eq!(Charset::from_collation_id(611), Some(Charset::UTF8MB4));
    assert_eq!(Charset::from_collation_name("UTF8MB4_general1400_as_ci"), Some(Charset::UTF8MB4));
}

#[test]
fn what_names_no_charset_gives_none() {
    for name in ["uca1400_ai_ci", "", "_bin", "latin9_bin"] {
        assert_eq!(Charset::from_collation_name(name), None, "{name}");
    }
    for id in [0, 17, 1024, 4096, u32::MAX] {
        assert_eq!(Charset::from_collation_id(id), None, "{id}");
    }
}
