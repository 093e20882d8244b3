//! Bytes that are equal for two texts exactly if a collation takes those for equal.
//!
//! Only the server knows its collations, so these bytes are its own `WEIGHT_STRING`. Where no character's weight depends
//! on its neighbours, it is asked once for each character. Any other text is asked for whole, which is right and slow.

use std::collections::hash_map::Entry;
use std::fmt::Write;

use foldhash::HashMap;
use rowtide_charset::{Charset, Collation};
use rowtide_mysql::{ConnectOptions, Connection};

/// The most bytes of texts and weights that are remembered for one collation, with `ENTRY_BYTES` more for each.
const CACHE_BYTES: usize = 4 << 20;
const ENTRY_BYTES: usize = 64;
/// MySQL puts this between the levels of a weight: letters, accents and case.
const LEVEL_END: [u8; 2] = [0, 0];

/// The endings of the Unicode collations that have no rules of a language.
const NEUTRAL: [&str; 12] = [
    "general_ci",
    "general_mysql500_ci",
    "general1400_as_ci",
    "unicode_ci",
    "unicode_520_ci",
    "0900_ai_ci",
    "0900_as_ci",
    "0900_as_cs",
    "uca1400_ai_ci",
    "chinese_ci",
    "japanese_ci",
    "korean_ci",
];

/// Whether texts have equal weights exactly if they are equal. Where MariaDB minds case and not accents, `á` equals `a` and
/// has another weight.
pub(super) fn has_true_weights(collation: &Collation) -> bool {
    !collation.name().ends_with("_ai_cs")
}

pub(crate) struct Collator {
    server: Server,
    known: HashMap<Collation, Weights>,
}

struct Server {
    options: Option<ConnectOptions>,
    connection: Option<Connection>,
}

struct Weights {
    collation: Collation,
    is_binary: bool,
    /// A space in its character set, if trailing ones do not count, with its weight.
    padding: Option<(&'static [u8], Vec<u8>)>,
    /// The weights of the first 128 characters, if those of a text are its characters'.
    ascii: Option<Vec<Vec<u8>>>,
    levels: usize,
    /// Whether a weight has several levels with nothing between them, so that their padding cannot be taken off.
    hides_padding: bool,
    cache: HashMap<Box<[u8]>, Vec<u8>>,
    cache_bytes: usize,
}

impl Collator {
    pub(crate) fn new(server: Option<ConnectOptions>) -> Self {
        Self { server: Server { options: server, connection: None }, known: HashMap::default() }
    }

    /// Appends the bytes that stand for `text`, or says why they cannot be had.
    pub(crate) fn append(&mut self, collation: Collation, text: &[u8], out: &mut Vec<u8>) -> Result<(), String> {
        let weights = match self.known.entry(collation) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(new) => new.insert(Weights::of(collation, &mut self.server)?),
        };
        weights.append(text, &mut self.server, out)
    }
}

impl Weights {
    fn of(collation: Collation, server: &mut Server) -> Result<Self, String> {
        let name = collation.name();
        let charset = collation.charset();
        let is_binary = name.ends_with("_bin");
        let space: &[u8] = match charset.name() {
            "ucs2" | "utf16" => b"\0 ",
            "utf16le" => b" \0",
            "utf32" => b"\0\0\0 ",
            _ => b" ",
        };
        let space_weight = if is_binary { Vec::new() } else { server.weigh(collation, &[space])?.concat() };
        let pads = !name.contains("_nopad_") && !name.contains("_0900_");
        let ending = name.split_once('_').unwrap_or_default().1.replace("nopad_", "");
        let is_neutral = match charset.max_char_bytes() {
            1 => !ending.starts_with("czech") && !ending.starts_with("thai"),
            _ => space == b" " && NEUTRAL.contains(&ending.as_str()),
        };
        let letters: Vec<u8> = (0..128).collect();
        let letters: Vec<&[u8]> = letters.chunks(1).collect();
        Ok(Self {
            collation,
            is_binary,
            padding: pads.then_some((space, space_weight)),
            ascii: (is_neutral && !is_binary).then(|| server.weigh(collation, &letters)).transpose()?,
            levels: match ending.as_str() {
                "0900_as_cs" => 3,
                "0900_as_ci" => 2,
                _ => 1,
            },
            hides_padding: pads && (name.contains("uca1400") && name.contains("_as_") || name.ends_with("_w2")),
            cache: HashMap::default(),
            cache_bytes: 0,
        })
    }

    fn append(&mut self, mut text: &[u8], server: &mut Server, out: &mut Vec<u8>) -> Result<(), String> {
        while let Some(shorter) = self.padding.as_ref().and_then(|(space, _)| text.strip_suffix(*space)) {
            text = shorter;
        }
        if self.is_binary {
            out.extend_from_slice(text);
            return Ok(());
        }
        if self.hides_padding && may_end_in_padding(text, self.collation.charset()) {
            return Err(format!("a value ends in a character that {} may take for a space", self.collation.name()));
        }
        let start = out.len();
        if self.ascii.is_some() && has_no_context(text, self.collation.charset()) {
            self.append_by_characters(text, server, out)?;
        } else {
            out.extend_from_slice(self.weight(text, server)?);
        }
        // Other characters may weigh as much as a space, or nothing.
        if let Some((_, space)) = self.padding.as_ref().filter(|(_, space)| !space.is_empty()) {
            while out[start..].ends_with(space) {
                out.truncate(out.len() - space.len());
            }
        }
        Ok(())
    }

    fn append_by_characters(&mut self, text: &[u8], server: &mut Server, out: &mut Vec<u8>) -> Result<(), String> {
        let levels = self.levels;
        let is_utf8 = self.collation.charset().is_utf8();
        for level in 0..levels {
            if level > 0 {
                out.extend_from_slice(&LEVEL_END);
            }
            for character in text.chunk_by(|_, next| is_utf8 && next & 0xc0 == 0x80) {
                let weight = self.weight(character, server)?;
                if levels == 1 {
                    out.extend_from_slice(weight);
                } else {
                    let mut parts = weight.as_chunks().0.split(|unit| *unit == LEVEL_END);
                    out.extend_from_slice(parts.nth(level).unwrap_or_default().as_flattened());
                }
            }
        }
        Ok(())
    }

    #[inline]
    fn weight(&mut self, text: &[u8], server: &mut Server) -> Result<&[u8], String> {
        if let (Some(ascii), &[letter @ ..128]) = (&self.ascii, text) {
            return Ok(&ascii[usize::from(letter)]);
        }
        if !self.cache.contains_key(text) {
            let weight = server.weigh(self.collation, &[text])?.concat();
            if self.cache_bytes > CACHE_BYTES {
                self.cache.clear();
                self.cache_bytes = 0;
            }
            self.cache_bytes += text.len() + weight.len() + ENTRY_BYTES;
            self.cache.insert(text.into(), weight);
        }
        Ok(&self.cache[text])
    }
}

/// Whether `text` has no character that the Unicode algorithm weighs together with another, as it does combining marks,
/// the middle dot and the vowels of Indic scripts.
fn has_no_context(text: &[u8], charset: Charset) -> bool {
    let is_plain = |character| {
        matches!(character, '\0'..='\u{b6}' | '\u{b8}'..'\u{300}' | '\u{388}'..'\u{483}' | '\u{48a}'..'\u{530}')
            || matches!(character, '\u{3041}'..'\u{3097}' | '\u{30a1}'..'\u{30fb}' | '\u{4e00}'..='\u{9fff}')
            || matches!(character, '\u{ac00}'..='\u{d7a3}')
    };
    text.is_ascii()
        || charset.max_char_bytes() == 1
        || charset.is_utf8() && str::from_utf8(text).is_ok_and(|text| text.chars().all(is_plain))
}

/// Whether the last character of `text` may weigh as much as a space, or nothing.
fn may_end_in_padding(text: &[u8], charset: Charset) -> bool {
    let last = charset.decode(text, &mut String::new()).chars().next_back();
    last.is_some_and(|last| !last.is_ascii_graphic() && !last.is_alphanumeric())
}

impl Server {
    /// The second try is on a new connection, and with the name that older servers have for `utf8mb3`.
    fn weigh(&mut self, collation: Collation, texts: &[&[u8]]) -> Result<Vec<Vec<u8>>, String> {
        let name = collation.name();
        let weights = self.ask(name, texts).or_else(|_| self.ask(&name.replace("utf8mb3", "utf8"), texts));
        // A server's own message may quote the text.
        weights.map_err(|code| {
            let code = code.map(|code| format!(" (error {code})")).unwrap_or_default();
            format!("the server has not said how {name} compares a value{code}")
        })
    }

    fn ask(&mut self, collation: &str, texts: &[&[u8]]) -> Result<Vec<Vec<u8>>, Option<u16>> {
        let charset = collation.split('_').next().unwrap_or_default();
        let mut sql = "SELECT 1".to_owned();
        for text in texts {
            // Writing to memory cannot fail.
            let _ = write!(sql, ", WEIGHT_STRING(_{charset} X'{}' COLLATE {collation})", hex::encode(text));
        }
        let mut connection = match self.connection.take() {
            Some(connection) => connection,
            None => Connection::open(self.options.as_ref().ok_or(None)?).map_err(|error| error.code())?,
        };
        let rows = connection.query(&sql).map_err(|error| error.code())?;
        self.connection = Some(connection);
        let row = rows.first().ok_or(None)?;
        (1..=texts.len()).map(|column| row.bytes(column).map(<[u8]>::to_vec).ok_or(None)).collect()
    }
}

#[cfg(test)]
mod tests;
