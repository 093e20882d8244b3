//! The bodies of replies, which are JSON except that a key may be a bare number: `{0:"host:10911"}`.

use serde::de::DeserializeOwned;

use crate::Malformed;

pub(crate) fn parse<T: DeserializeOwned>(body: &[u8]) -> Result<T, Malformed> {
    Ok(serde_json::from_slice(&quote_bare_keys(body))?)
}

fn quote_bare_keys(mut rest: &[u8]) -> Vec<u8> {
    let is_numeric = |byte: &u8| byte.is_ascii_digit() || *byte == b'-';
    let mut out = Vec::with_capacity(rest.len());
    while let Some(first) = rest.first() {
        let length = match first {
            b'"' => string_length(rest),
            first if is_numeric(first) => rest.iter().take_while(|byte| is_numeric(byte)).count(),
            _ => 1,
        };
        let token;
        (token, rest) = rest.split_at(length);
        if is_numeric(first) && rest.trim_ascii_start().starts_with(b":") {
            out.extend([b"\"", token, b"\""].into_iter().flatten());
        } else {
            out.extend_from_slice(token);
        }
    }
    out
}

/// Of the string that `text` starts with, quotes included. All of `text` if it has no end.
fn string_length(text: &[u8]) -> usize {
    let mut bytes = text.iter().enumerate().skip(1);
    while let Some((index, byte)) = bytes.next() {
        match byte {
            b'"' => return index + 1,
            b'\\' => drop(bytes.next()),
            _ => {}
        }
    }
    text.len()
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    #[test]
    fn only_keys_are_quoted() {
        let body = br#"{"a\"{1:":{0:"h:1",-1 :[2,-3e-1],"7":"\\",8:9}}"#;
        assert_eq!(parse::<Value>(body).unwrap(), json!({"a\"{1:": {"0": "h:1", "-1": [2, -0.3], "7": "\\", "8": 9}}));
        assert!(parse::<Value>(br#"{0:"h\"#).is_err());
    }
}
