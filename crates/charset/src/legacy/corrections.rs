//! Where the servers differ from the nearest web encoding: the contents of `corrections.txt`.
//!
//! Each line is `CHARSET FIRST LAST CODE`, in hexadecimal and in ascending order. The well-formed sequences from
//! `FIRST` to `LAST` stand for the consecutive code points from `CODE` on, or for no character if `CODE` is `?`.
//!
//! The file is written from a real server. After a change to a definition or to `encoding_rs`, run:
//!
//! ```text
//! cargo test -p rowtide-charset --lib -- --ignored write_corrections
//! ```

use super::UNASSIGNED;

const CORRECTIONS: &str = include_str!("corrections.txt");

struct Run {
    first: u32,
    last: u32,
    /// The code point of the next sequence.
    code: Option<u32>,
}

/// Gives the correction, if any, for each well-formed sequence of `charset`. It must see them all, in order.
pub(super) fn lookup(charset: &str) -> impl FnMut(u32) -> Option<char> {
    let lines = CORRECTIONS.lines().filter_map(move |line| line.strip_prefix(charset)?.strip_prefix(' '));
    let mut runs = lines.map(|line| Run::parse(line).expect("corrections.txt is generated and tested")).peekable();
    move |sequence| {
        runs.next_if(|run| run.last < sequence);
        let run = runs.peek_mut().filter(|run| run.first <= sequence)?;
        let character = run.code.map_or(Some(UNASSIGNED), char::from_u32);
        run.code = run.code.map(|code| code + 1);
        character
    }
}

impl Run {
    fn parse(line: &str) -> Option<Self> {
        let mut numbers = line.split(' ').map(|number| u32::from_str_radix(number, 16).ok());
        Some(Self { first: numbers.next()??, last: numbers.next()??, code: numbers.next()? })
    }
}
