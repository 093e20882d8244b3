//! Encrypted messages, opened as Maxwell's consumers open them.

use std::collections::BTreeSet;

use aes::cipher::block_padding::Pkcs7;
use aes::cipher::{BlockModeDecrypt, KeyIvInit};
use aes::{Aes128, Aes192, Aes256};
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use cbc::Decryptor;
use regex::Regex;
use rowtide_testkit::Rowtide;

use super::{SERVER, scripted};
use crate::bootstrap::Shop;

fn decrypt(key: &[u8], iv: &[u8], mut bytes: Vec<u8>) -> String {
    let text = match key.len() {
        16 => Decryptor::<Aes128>::new_from_slices(key, iv).unwrap().decrypt_padded::<Pkcs7>(&mut bytes),
        24 => Decryptor::<Aes192>::new_from_slices(key, iv).unwrap().decrypt_padded::<Pkcs7>(&mut bytes),
        _ => Decryptor::<Aes256>::new_from_slices(key, iv).unwrap().decrypt_padded::<Pkcs7>(&mut bytes),
    };
    str::from_utf8(text.unwrap()).unwrap().to_owned()
}

#[test]
fn each_scope_and_key_gives_back_the_plain_messages() {
    let shop = Shop::new(&SERVER, 2);
    let start = |script: Option<&str>, scope: &str, key: &str| {
        let instance = script.map_or_else(|| shop.instance(), |body| scripted(&shop, body)).with_state_dir();
        let filter = format!("exclude: *.*, include: {}.*", shop.name);
        let mut instance = instance.with("filter", filter).with("encrypt", scope).with("secret_key", key);
        for switch in ["bootstrap_on_start", "output_ddl", "output_truncate", "output_primary_keys"] {
            instance.set(switch, true);
        }
        instance.launch().wait_until("the load", |it| it.lines().len() == 4);
        instance
    };
    let settings = [
        (None, "data", "sixteen byte key"),
        (None, "all", "twentyfour bytes of këy"),
        (Some("row.data.putAll(row.data);"), "data", "a key that has thirty-two bytes!"),
        (Some(""), "all", "sixteen byte key"),
    ];
    let (mut plain, instances) =
        (start(None, "none", ""), settings.map(|(script, scope, key)| start(script, scope, key)));
    // This transaction takes several batches.
    shop.sql("INSERT INTO $db.items SELECT seq, REPEAT('x', seq % 20) FROM $db.seq_3_to_4000");
    shop.sql("UPDATE $db.items SET name = 'changed' WHERE id < 3");
    shop.sql("DELETE FROM $db.items WHERE id = 1");
    shop.sql("TRUNCATE $db.items");
    shop.sql("DROP TABLE $db.items");

    let has_ended = |it: &mut Rowtide<'_>| it.lines().last().is_some_and(|last| last.contains("table-drop"));
    let (time, expected) = (Regex::new(r#""ts":\d+"#).unwrap(), plain.wait_until("the end", has_ended).lines());
    let (mut ivs, mut count) = (BTreeSet::new(), 0);
    for (mut instance, (_, scope, key)) in instances.into_iter().zip(settings) {
        let (ddl, rows) = instance.wait_until("the end", has_ended).lines().split_last().unwrap();
        assert_eq!((rows.len() + 1, Some(ddl)), (expected.len(), expected.last()));
        for (line, expected) in rows.iter().zip(expected) {
            let (clear, rest) = line.split_once(r#""encrypted":{"iv":""#).unwrap();
            let (iv, bytes) = rest.strip_suffix(r#""}}"#).and_then(|it| it.split_once(r#"","bytes":""#)).unwrap();
            let opened = decrypt(key.as_bytes(), &STANDARD.decode(iv).unwrap(), STANDARD.decode(bytes).unwrap());
            assert!(if scope == "all" { clear == "{" } else { opened.starts_with(r#"{"data":"#) }, "{line}");
            let whole = format!("{clear}{}", &opened[1..]);
            // Each instance has its own time for a bootstrap.
            assert!(
                whole == *expected || time.replace(&whole, "") == time.replace(expected, ""),
                "{whole}\n{expected}"
            );
            ivs.insert(iv.to_owned());
            count += 1;
        }
        assert!(!instance.stop().log().contains(key));
    }
    assert_eq!(ivs.len(), count);
}
