//! Messages for one queue, and the request that sends them.

use std::time::{SystemTime, UNIX_EPOCH};

use crate::Frame;

/// The longest name of a topic.
pub const MAX_TOPIC_BYTES: usize = 127;
/// What keys and tags are cut to.
const MAX_PROPERTY_BYTES: usize = 1024;
/// An entry of a batch whose properties pass 32 KiB, with those that the broker adds, is acknowledged and never readable.
const MAX_BATCHED_PROPERTIES_BYTES: usize = 24 << 10;

const SEND_MESSAGE: i32 = 310;
const SEND_BATCH: i32 = 320;
/// The topic whose route lists the brokers that create topics, and whose settings they copy.
pub(crate) const TEMPLATE_TOPIC: &str = "TBW102";
/// Has the broker wait for its disk and its replica, as far as it is set to.
const WAIT: &str = "WAIT\u{1}true\u{2}";
/// The size, an unused magic number and checksum, the flag, and the length of the body.
const ENTRY_HEAD_BYTES: usize = 20;

/// Whether the name of a topic or a group may hold `character`.
pub fn is_name_character(character: char) -> bool {
    character.is_ascii_alphanumeric() || matches!(character, '_' | '-' | '%' | '|')
}

/// Where [`Messages`] go, and from whom.
#[derive(Debug, Clone, Copy)]
pub struct Destination<'a> {
    /// The producer's group.
    pub group: &'a str,
    /// The topic.
    pub topic: &'a str,
    /// The name of the broker.
    pub broker: &'a str,
    /// The id of the queue on that broker.
    pub queue: u16,
    /// How many queues the broker gives the topic, if it has to create it.
    pub queues: u16,
}

/// Messages that a broker stores as a unit, in their order.
#[derive(Debug, Default)]
pub struct Messages {
    /// As the body of a batch.
    entries: Vec<u8>,
    count: usize,
    /// That of the newest message.
    body_bytes: usize,
    /// Whether it takes no more messages.
    is_closed: bool,
}

impl Messages {
    /// With room for `bytes`.
    pub fn with_capacity(bytes: usize) -> Self {
        Self { entries: Vec::with_capacity(bytes), ..Self::default() }
    }

    /// How many there are.
    pub fn len(&self) -> usize {
        self.count
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.count == 0
    }

    /// Their bytes in a request.
    pub fn size(&self) -> usize {
        self.entries.len()
    }

    /// Adds a message, whose `id` is what consumers are shown. `key` is UTF-8, and `tag` comes in pieces.
    ///
    /// Both are cut to 1,024 bytes. What would part a property becomes `_`, and so do the spaces that would part a key.
    ///
    /// `headers` become properties, and are not cut. If they are too long for a batch, the message has to go alone, so that
    /// the broker can refuse it: it is then added only as the first, and none is added behind it. Returns whether it is.
    #[inline]
    pub fn push<'a>(
        &mut self,
        id: u128,
        key: &[u8],
        tag: impl Iterator<Item = &'a str>,
        headers: impl Iterator<Item = (&'a str, &'a [u8])>,
        body: &[u8],
    ) -> bool {
        if self.is_closed {
            return false;
        }
        let start = self.entries.len();
        let out = &mut self.entries;
        out.extend_from_slice(&[0; ENTRY_HEAD_BYTES - 4]);
        // One that is too long for its field is too long for a frame, and is never sent.
        out.extend_from_slice(&(body.len() as u32).to_be_bytes());
        out.extend_from_slice(body);
        out.extend_from_slice(&[0; 2]);
        let properties = out.len();
        write_property(out, b"KEYS\x01", [key].into_iter(), |byte| matches!(byte, 1 | 2 | b' '));
        write_property(out, b"TAGS\x01", tag.map(str::as_bytes), |byte| matches!(byte, 1 | 2));
        let digits =
            id.to_be_bytes().map(|byte| [byte >> 4, byte & 15].map(|digit| b"0123456789ABCDEF"[digit as usize]));
        out.extend_from_slice(b"UNIQ_KEY\x01");
        out.extend_from_slice(digits.as_flattened());
        out.push(2);
        headers.for_each(|(name, value)| write_header(out, name, value));

        let end = out.len();
        self.is_closed = end - properties > MAX_BATCHED_PROPERTIES_BYTES;
        if self.is_closed && self.count > 0 {
            out.truncate(start);
            return false;
        }
        out[properties - 2..properties].copy_from_slice(&((end - properties) as u16).to_be_bytes());
        out[start..start + 4].copy_from_slice(&((end - start) as u32).to_be_bytes());
        self.count += 1;
        self.body_bytes = body.len();
        true
    }

    /// A lone message does not go as a batch, since only then do all versions say plainly that it is too large.
    pub(crate) fn into_request(self, to: Destination<'_>) -> Frame {
        let is_batch = self.count != 1;
        let mut body = self.entries;
        let mut properties = WAIT.to_owned();
        if !is_batch {
            let body_end = ENTRY_HEAD_BYTES + self.body_bytes;
            properties += &String::from_utf8_lossy(&body[body_end + 2..]);
            body.truncate(body_end);
            body.drain(..ENTRY_HEAD_BYTES);
        }
        let born = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_millis();
        let fields = [
            ("a", to.group.to_owned()),
            ("b", to.topic.to_owned()),
            ("c", TEMPLATE_TOPIC.to_owned()),
            ("d", to.queues.to_string()),
            ("e", to.queue.to_string()),
            // The system's flags, and after the time the user's.
            ("f", "0".to_owned()),
            ("g", born.to_string()),
            ("h", "0".to_owned()),
            ("i", properties),
            ("m", is_batch.to_string()),
            ("n", to.broker.to_owned()),
        ];
        let fields = fields.into_iter().map(|(name, value)| (name.to_owned(), value)).collect();
        Frame { code: if is_batch { SEND_BATCH } else { SEND_MESSAGE }, fields, body, ..Frame::default() }
    }
}

/// Writes nothing for an empty value, which RocketMQ would drop.
fn write_header(out: &mut Vec<u8>, name: &str, value: &[u8]) {
    if value.is_empty() {
        return;
    }
    // RocketMQ's own properties, such as `DELAY`, are in upper case or start with two underscores.
    let is_upper_case =
        name.starts_with(|letter: char| letter.is_ascii_uppercase()) && !name.contains(char::is_lowercase);
    if is_upper_case || name.starts_with("__") {
        out.push(b'_');
    }
    for (text, end) in [(name, 1), (&*String::from_utf8_lossy(value), 2)] {
        out.extend(text.bytes().map(|byte| if matches!(byte, 1 | 2) { b'_' } else { byte }));
        out.push(end);
    }
}

/// Writes nothing for an empty value.
#[inline]
fn write_property<'a>(
    out: &mut Vec<u8>,
    label: &[u8],
    pieces: impl Iterator<Item = &'a [u8]>,
    is_forbidden: impl Fn(u8) -> bool,
) {
    out.extend_from_slice(label);
    let start = out.len();
    pieces.for_each(|piece| out.extend_from_slice(piece));
    let is_boundary = |end: &usize| out.get(*end).is_none_or(|byte| byte & 0xC0 != 0x80);
    let end = (start..=out.len().min(start + MAX_PROPERTY_BYTES)).rfind(is_boundary).unwrap_or(start);
    if end == start {
        return out.truncate(start - label.len());
    }
    out.truncate(end);
    out[start..].iter_mut().filter(|byte| is_forbidden(**byte)).for_each(|byte| *byte = b'_');
    out.push(2);
}

#[cfg(test)]
mod tests {
    use super::*;

    const TO: Destination<'_> = Destination { group: "g", topic: "t", broker: "b", queue: 0, queues: 4 };

    fn properties(key: &str, tag: &[&str]) -> String {
        let mut messages = Messages::default();
        messages.push(0xAB, key.as_bytes(), tag.iter().copied(), [].into_iter(), b"{}");
        let request = messages.into_request(TO);
        assert_eq!((request.code, &request.body[..]), (SEND_MESSAGE, &b"{}"[..]));
        request.fields["i"].replace('\u{1}', "=").replace('\u{2}', ";")
    }

    #[test]
    fn a_key_or_a_tag_cannot_become_another_property() {
        assert_eq!(
            properties("d.t:a b\u{2}DELAY\u{1}3", &["x y", "\u{2}z"]),
            "WAIT=true;KEYS=d.t:a_b_DELAY_3;TAGS=x y_z;UNIQ_KEY=000000000000000000000000000000AB;"
        );
        assert!(!properties("k", &["", ""]).contains("TAGS"));
    }

    #[test]
    fn a_header_cannot_become_a_property_of_rocketmqs_and_long_ones_go_alone() {
        let long = vec![b'x'; 40_000];
        let push = |messages: &mut Messages, headers: &[(&str, &[u8])]| {
            messages.push(0, b"", [].into_iter(), headers.iter().copied(), b"{}")
        };
        let mut messages = Messages::default();
        assert!(push(&mut messages, &[("DELAY", b"3"), ("id", b"a\x02DELAY\x013"), ("none", b"")]));
        assert!(!push(&mut messages, &[("long", &long)]));
        assert!(messages.into_request(TO).fields["i"].ends_with("\u{2}_DELAY\u{1}3\u{2}id\u{1}a_DELAY_3\u{2}"));
        let mut messages = Messages::default();
        assert!(push(&mut messages, &[("long", &long)]) && !push(&mut messages, &[]));
    }

    #[test]
    fn a_long_key_is_cut_between_characters() {
        let key = format!("ab{}", "杭".repeat(20_000));
        assert!(properties(&key, &[]).contains(&format!("KEYS={};", &key[..1022])));
    }
}
