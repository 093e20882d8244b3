use rowtide_testkit::{Kind, Server};

use super::*;

const TEXTS: [&str; 30] = [
    "",
    " ",
    "a",
    "A",
    "a ",
    "a\t",
    "a\u{a0}",
    "a\u{1}",
    "á",
    "a\u{301}",
    "ä",
    "ae",
    "aa",
    "å",
    "ss",
    "ß",
    "s",
    "ch",
    "CH",
    "cH",
    "l·",
    "l",
    "й",
    "и\u{306}",
    "и",
    "あ",
    "ア",
    "한",
    "杭 ",
    "🍵",
];

/// Those that are tried besides the neutral ones.
const OTHERS: &str = "utf8mb4_bin utf8mb4_nopad_bin utf8mb4_0900_bin utf16_bin utf16_unicode_ci utf8mb3_general_ci \
    latin1_swedish_ci latin1_german2_ci latin2_czech_cs utf8mb4_danish_ci utf8mb4_cs_0900_as_cs utf8mb4_uca1400_as_ci \
    utf8mb4_uca1400_as_cs utf8mb4_uca1400_nopad_as_cs utf8mb4_uca1400_czech_ai_ci";

fn agrees_with_the_server(kind: Kind) {
    let server = Server::start(kind);
    let mut connection = server.connect();
    let mut collator = Collator::new(Some(server.options()));
    let is_tried = |collation: &Collation| {
        let (charset, ending) = collation.name().split_once('_').unwrap_or_default();
        let is_neutral = NEUTRAL.contains(&&*ending.replace("nopad_", "")) && ["utf8mb4", "gbk"].contains(&charset);
        has_true_weights(collation) && (is_neutral || OTHERS.split(' ').any(|name| name == collation.name()))
    };
    let names = connection.query(if kind.is_mariadb() {
        "SELECT FULL_COLLATION_NAME FROM information_schema.COLLATION_CHARACTER_SET_APPLICABILITY"
    } else {
        "SELECT COLLATION_NAME FROM information_schema.COLLATIONS"
    });
    let mut tried = 0;
    for name in names.unwrap().iter().filter_map(|row| row.text(0)) {
        let Some(collation) = Collation::from_name(name).filter(is_tried) else { continue };
        let charset = name.split('_').next().unwrap();
        let convert =
            |text| format!("SELECT CONVERT(_utf8mb4 X'{}' USING {charset}) COLLATE {name} AS t", hex::encode(text));
        let texts = TEXTS.map(convert).join(" UNION ALL ");
        let pairs = connection.query(&format!("SELECT HEX(a.t), HEX(b.t), a.t = b.t FROM ({texts}) a, ({texts}) b"));
        for pair in pairs.unwrap() {
            let [one, other] = [0, 1].map(|column| {
                let mut weight = Vec::new();
                let text = hex::decode(pair.text(column).unwrap()).unwrap();
                collator.append(collation, &text, &mut weight).map(|()| weight)
            });
            if let Err(why) = one.as_ref().and(other.as_ref()) {
                assert!(name.contains("uca1400_as_") && why.contains("for a space"), "{name}: {why}");
                continue;
            }
            assert_eq!(one == other, pair.text(2) == Some("1"), "{name}: {:?} and {:?}", pair.text(0), pair.text(1));
        }
        tried += 1;
    }
    assert!(tried > 10, "{tried}");
}

#[test]
fn on_mysql57() {
    agrees_with_the_server(Kind::MySql57);
}

#[test]
fn on_mysql84() {
    agrees_with_the_server(Kind::MySql84);
}

#[test]
fn on_mariadb() {
    agrees_with_the_server(Kind::MariaDb);
}
