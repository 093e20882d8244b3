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

/// Beside each collation that is taken to be neutral, there are some of languages with contractions.
fn agrees_with_the_server(kind: Kind) {
    let server = Server::start(kind);
    let mut connection = server.connect();
    let mut collator = Collator::new(Some(server.options()));
    let is_tried = |collation: &Collation| {
        let name = collation.name();
        let has_part = |part| name.contains(part);
        ["utf8mb4", "utf8mb3", "latin1", "latin2", "gbk", "utf16"].contains(&collation.charset().name())
            && (NEUTRAL
                .into_iter()
                .chain(["_bin", "danish", "czech", "german2", "nopad_ci", "a1400_as_cs"])
                .any(has_part))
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
                collator.append(collation, &hex::decode(pair.text(column).unwrap()).unwrap(), &mut weight).unwrap();
                weight
            });
            assert_eq!(one == other, pair.text(2) == Some("1"), "{name}: {:?} and {:?}", pair.text(0), pair.text(1));
        }
        tried += 1;
    }
    assert!(tried > 20, "{tried}");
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
