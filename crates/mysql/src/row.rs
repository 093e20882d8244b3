//! One row of a result, in the text protocol.

use std::ops::Range;
use std::str::FromStr;

use mysql_common::io::ParseBuf;

const NULL: u8 = 0xfb;

/// One row of a query's result. Every getter gives `None` for NULL and for a column that does not exist.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Row {
    packet: Vec<u8>,
    cells: Vec<Option<Range<usize>>>,
}

impl Row {
    /// The value of column `index`, counted from 0.
    pub fn bytes(&self, index: usize) -> Option<&[u8]> {
        self.packet.get(self.cells.get(index)?.clone()?)
    }

    /// The value as text; also `None` if it is not UTF-8.
    pub fn text(&self, index: usize) -> Option<&str> {
        str::from_utf8(self.bytes(index)?).ok()
    }

    /// The value as a `T`; also `None` if it does not parse.
    pub fn parse<T: FromStr>(&self, index: usize) -> Option<T> {
        self.text(index)?.parse().ok()
    }

    /// Becomes the row in `packet`, reusing its memory. `None` unless the packet holds exactly `width` cells.
    pub(crate) fn refill(&mut self, packet: &[u8], width: u64) -> Option<()> {
        self.cells.clear();
        packet.clone_into(&mut self.packet);
        let mut rest = ParseBuf(packet);
        for _ in 0..width {
            if let [NULL, after @ ..] = rest.0 {
                rest = ParseBuf(after);
                self.cells.push(None);
            } else {
                let length = rest.checked_eat_lenenc_str()?.len();
                let end = packet.len() - rest.len();
                self.cells.push(Some(end - length..end));
            }
        }
        rest.is_empty().then_some(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tells_null_from_empty() {
        let mut row = Row::default();
        row.refill(b"\xfb\x00\x0242", 3).unwrap();
        assert_eq!((row.text(0), row.text(1), row.parse(2), row.text(3)), (None, Some(""), Some(42), None));
    }

    #[test]
    fn refuses_packets_that_do_not_fit_the_width() {
        let mut row = Row::default();
        assert_eq!(row.refill(b"\x01a\x01b", 1), None);
        assert_eq!(row.refill(b"\x01a", u64::MAX), None);
        assert_eq!(row.refill(b"\xfe\xff\xff\xff\xff\xff\xff\xff\xff", 1), None);
    }
}
