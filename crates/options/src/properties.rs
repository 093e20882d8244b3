//! Java's properties files, with one difference: blanks at the end of a line, which nobody can see, are dropped.
//!
//! A password may really end in a space, and says so with an escape (`\ ` or `\u0020`). Telling the two apart takes
//! the raw line, which the `java-properties` crate does not give; it also rejects a comment that mentions `C:\users`.

use std::path::Path;

use crate::layer::Layer;
use crate::names;
use crate::registry::Scope;
use crate::report::{ConfigError, Note, Origin};
use crate::spec::{Kind, Support};

/// Java's three, and the no-break space that comes with text pasted from a web page.
const BLANKS: [char; 4] = [' ', '\t', '\x0c', '\u{a0}'];

/// Reads the `text` of the file at `path`.
pub fn read(scope: Scope, text: &str, path: &Path, notes: &mut Vec<Note>) -> Result<Layer, ConfigError> {
    let mut lines = lines(text);
    let mut layer = Layer::default();
    while let Some((first, line)) = lines.find(|(line, _)| starts_setting(line)) {
        let origin = Origin::File { path: path.to_owned(), line };
        let spec = scope.registry.find(split(first).0);
        let is_secret = spec.is_some_and(|spec| spec.kind == Kind::Secret);
        let mut swallowed = None;
        let rest =
            lines.by_ref().map(|(line, _)| line).inspect(|line| swallowed = swallowed.or(option_set_by(scope, line)));
        let entry = join(first, rest, is_secret);
        // A secret may well go on with `password=`, as Kafka's JAAS setting does. Any other value would be logged.
        if let Some(other) = swallowed.filter(|_| spec.is_some() && !is_secret) {
            let problem = format!(r"a final `\` continues this setting into the line of `{other}`; remove it");
            return Err(ConfigError::Syntax { origin, problem });
        }
        let (raw_name, padded) = split(&entry);
        let raw_value = trim_end_unescaped(padded);
        let (Some(name), Some(value)) = (unescape(raw_name), unescape(raw_value)) else {
            let problem = r"`\u` must start a character's code, such as `\u00e9`; write a backslash as `\\`".into();
            return Err(ConfigError::Syntax { origin, problem });
        };
        if scope.registry.find(&name).is_some_and(|spec| spec.support == Support::Works) {
            let surprise = if is_secret { surprise_in_secret(padded, raw_value) } else { surprise_in(raw_value) };
            if let Some(problem) = surprise.map(|surprise| format!("in `{name}`, {surprise}")) {
                if !is_secret && names::is_about_security(&name) && changes_meaning(raw_value) {
                    return Err(ConfigError::Syntax { origin, problem });
                }
                notes.push(Note::Warning(format!("{origin}: {problem}")));
            }
        }
        layer.insert_leniently(scope, &name, value, origin, notes)?;
    }
    Ok(layer)
}

/// The names and values in another program's file, in order. The error is the line of a malformed `\u` escape.
pub fn pairs(text: &str) -> Result<Vec<(String, String)>, usize> {
    let mut lines = lines(text);
    let mut pairs = Vec::new();
    while let Some((first, line)) = lines.find(|(line, _)| starts_setting(line)) {
        let entry = join(first, lines.by_ref().map(|(line, _)| line), false);
        let (name, value) = split(&entry);
        pairs.push(unescape(name).zip(unescape(trim_end_unescaped(value))).ok_or(line)?);
    }
    Ok(pairs)
}

/// The line that reads as this setting, with its ending.
pub fn line(name: &str, value: &str) -> String {
    let escape = |text: &str, special: &str| -> String {
        let is_at_edge = |at: usize, letter: char| at == 0 || at + letter.len_utf8() == text.len();
        let spell = |(at, letter): (usize, char)| match letter {
            '\\' => r"\\".to_owned(),
            _ if letter.is_control()
                || special.contains(letter)
                || (BLANKS.contains(&letter) && is_at_edge(at, letter)) =>
            {
                format!(r"\u{:04x}", u32::from(letter))
            }
            _ => letter.to_string(),
        };
        text.char_indices().map(spell).collect()
    };
    format!("{}={}\n", escape(name, "=:#! \u{a0}"), escape(value, ""))
}

/// Each line without its indentation, with its number.
fn lines(text: &str) -> impl Iterator<Item = (&str, usize)> {
    let lines = text.split('\n').flat_map(|line| line.strip_suffix('\r').unwrap_or(line).split('\r'));
    // A byte-order mark inside the text is left by joining two files.
    lines.map(|line| line.trim_start_matches('\u{feff}').trim_start_matches(BLANKS)).zip(1..)
}

fn starts_setting(line: &str) -> bool {
    !line.is_empty() && !line.starts_with(['#', '!'])
}

fn option_set_by(scope: Scope, line: &str) -> Option<&'static str> {
    Some(scope.registry.find(line.split_once('=')?.0.trim_end())?.name)
}

/// Joins `first` with the lines that continue it.
///
/// To Java, a backslash before trailing blanks is an escaped space. That is believed of a secret only: elsewhere it is
/// a continuation with a stray blank, and ending there would cut a filter short.
fn join<'a>(first: &'a str, mut rest: impl Iterator<Item = &'a str>, is_secret: bool) -> String {
    let mut entry = String::new();
    let mut line = first;
    loop {
        let visible = if is_secret { line } else { line.trim_end_matches(BLANKS) };
        match visible.strip_suffix('\\') {
            Some(start) if ends_in_escape(visible) => entry.push_str(start),
            _ => return entry + line,
        }
        line = rest.next().unwrap_or_default();
    }
}

fn ends_in_escape(text: &str) -> bool {
    text.bytes().rev().take_while(|&byte| byte == b'\\').count() % 2 == 1
}

/// The name and the value of an entry, both still escaped. `=`, `:` or blanks come between them.
fn split(entry: &str) -> (&str, &str) {
    let mut escaped = false;
    let end = entry.find(|letter| {
        let ends_name = !escaped && (letter == '=' || letter == ':' || BLANKS.contains(&letter));
        escaped = !escaped && letter == '\\';
        ends_name
    });
    let (name, rest) = entry.split_at(end.unwrap_or(entry.len()));
    let rest = rest.trim_start_matches(BLANKS);
    (name, rest.strip_prefix(['=', ':']).unwrap_or(rest).trim_start_matches(BLANKS))
}

fn trim_end_unescaped(mut value: &str) -> &str {
    while let Some(shorter) = value.strip_suffix(BLANKS).filter(|shorter| !ends_in_escape(shorter)) {
        value = shorter;
    }
    value
}

/// `None` if a `\u` escape is malformed. These escapes count in UTF-16, so an emoji takes two.
fn unescape(text: &str) -> Option<String> {
    let mut units = Vec::with_capacity(text.len());
    let mut letters = text.chars();
    while let Some(mut letter) = letters.next() {
        if letter == '\\' {
            letter = match letters.next() {
                Some('u') => {
                    let code = (0..4).try_fold(0, |code, _| Some(code * 16 + letters.next()?.to_digit(16)?))?;
                    units.push(u16::try_from(code).ok()?);
                    continue;
                }
                Some('t') => '\t',
                Some('n') => '\n',
                Some('r') => '\r',
                Some('f') => '\x0c',
                Some(itself) => itself,
                None => break,
            };
        }
        units.extend_from_slice(letter.encode_utf16(&mut [0; 2]));
    }
    String::from_utf16(&units).ok()
}

fn surprise_in_secret(padded: &str, trimmed: &str) -> Option<&'static str> {
    (padded != trimmed)
        .then_some(r"trailing blanks are dropped, though Maxwell keeps them; write a real one as `\u0020`")
}

/// Where the syntax, which is kept as Java has it, probably does not give what the author meant.
fn surprise_in(raw_value: &str) -> Option<&'static str> {
    let is_quoted = |quote| raw_value.len() > 1 && raw_value.starts_with(quote) && raw_value.ends_with(quote);
    let loses_backslash = raw_value
        .replace(r"\\", "")
        .split('\\')
        .skip(1)
        .any(|escaped| !escaped.starts_with(['u', 't', 'n', 'r', 'f', ' ', ':', '=', '#', '!']));
    if raw_value.contains(" #") || raw_value.contains("\t#") {
        Some("`#` and what follows are part of the value; a comment needs a line of its own")
    } else if is_quoted('"') || is_quoted('\'') {
        Some("the quotes are part of the value")
    } else if loses_backslash {
        Some(r"a single backslash is dropped; write `\\` to keep it")
    } else {
        None
    }
}

/// Whether a surprise is more than `\.` turning into `.`, which still matches what was meant.
fn changes_meaning(raw_value: &str) -> bool {
    surprise_in(&raw_value.replace(r"\.", ".")).is_some()
}
