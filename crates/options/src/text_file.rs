//! Small text files, however an editor saved them.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

const MOST_BYTES: usize = 1 << 20;

/// Reads a file by its byte-order mark, else as UTF-8, else as Latin-1 (in Windows' variant), which Java assumes.
pub fn read(path: &Path) -> io::Result<String> {
    let mut bytes = Vec::new();
    File::open(path)?.take(MOST_BYTES as u64 + 1).read_to_end(&mut bytes)?;
    if bytes.len() > MOST_BYTES {
        return Err(io::Error::new(io::ErrorKind::FileTooLarge, "it is larger than 1 MiB"));
    }
    decode(&bytes)
}

/// The text of a file's `bytes`, as [`read`] gives it.
pub fn decode(bytes: &[u8]) -> io::Result<String> {
    let unless_marked = if str::from_utf8(bytes).is_ok() { encoding_rs::UTF_8 } else { encoding_rs::WINDOWS_1252 };
    let (text, _, is_malformed) = unless_marked.decode(bytes);
    if is_malformed || text.contains('\0') {
        return Err(io::Error::new(io::ErrorKind::InvalidData, "it is not text; save it as UTF-8"));
    }
    Ok(text.into_owned())
}

/// The one line of a file, without its ending. `None` if the file has no line, or more than blanks behind it.
pub fn read_secret(path: &Path) -> io::Result<Option<String>> {
    let text = read(path)?;
    let (line, rest) = text.split_once(['\r', '\n']).unwrap_or((&text, ""));
    Ok((!line.is_empty() && rest.trim().is_empty()).then(|| line.to_owned()))
}
