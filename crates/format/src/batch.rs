//! Messages on their way to a sink, end to end in one reused buffer.

use std::ops::Range;

/// Finished messages, each followed by a newline.
///
/// Which row is the last of its transaction shows only once no other has passed the filter. So every row is written
/// as an inner one, and the newest stays *open* until another follows it or it is made the commit row.
#[derive(Debug, Default)]
pub struct Batch {
    pub(crate) bytes: Vec<u8>,
    count: usize,
    open: Option<OpenRow>,
}

#[derive(Debug)]
struct OpenRow {
    start: usize,
    /// Where its `xoffset` is, from `start`.
    marker: Range<usize>,
}

/// A point to which a [`Batch`] can be taken back.
#[derive(Debug, Clone, Copy, Default)]
pub struct BatchMark {
    bytes: usize,
    count: usize,
}

impl Batch {
    /// The messages, as lines.
    pub fn lines(&self) -> &[u8] {
        &self.bytes
    }

    /// The number of messages.
    pub fn len(&self) -> usize {
        self.count
    }

    /// Whether it holds no message.
    pub fn is_empty(&self) -> bool {
        self.count == 0
    }

    /// Adds the message that `write` appends to the bytes that it is given.
    pub fn push(&mut self, write: impl FnOnce(&mut Vec<u8>)) {
        write(&mut self.bytes);
        self.end_message();
    }

    /// The batch's present end.
    pub fn mark(&self) -> BatchMark {
        BatchMark { bytes: self.bytes.len(), count: self.count }
    }

    /// Drops the messages that were added since `mark`.
    pub fn rewind(&mut self, mark: BatchMark) {
        self.bytes.truncate(mark.bytes);
        (self.count, self.open) = (mark.count, None);
    }

    /// Empties the batch, and keeps at most `kept_bytes` of its memory.
    pub fn clear(&mut self, kept_bytes: usize) {
        self.rewind(BatchMark::default());
        self.bytes.shrink_to(kept_bytes);
    }

    /// Moves the open row, if there is one, to the empty batch `next`, so that this one can be sent.
    pub fn hand_over_open_row(&mut self, next: &mut Self) {
        if let Some(open) = self.open.take() {
            next.bytes.extend_from_slice(&self.bytes[open.start..]);
            (next.count, next.open) = (1, Some(OpenRow { start: 0, marker: open.marker }));
            self.rewind(BatchMark { bytes: open.start, count: self.count - 1 });
        }
    }

    /// Ends the row that was written from `start` on, with its `xoffset` at `marker`, and leaves it open.
    #[inline]
    pub(crate) fn end_row(&mut self, start: usize, marker: Range<usize>) {
        self.end_message();
        self.open = Some(OpenRow { start, marker: marker.start - start..marker.end - start });
    }

    /// Closes the open row, if there is one, with `text` in place of its `xoffset`.
    #[inline]
    pub(crate) fn close_row(&mut self, text: &[u8]) {
        let Some(OpenRow { start, marker }) = self.open.take() else { return };
        let (from, old_end, new_end) = (start + marker.start, start + marker.end, start + marker.start + text.len());
        let (old_length, new_length) = (self.bytes.len(), self.bytes.len() - old_end + new_end);
        self.bytes.resize(new_length.max(old_length), 0);
        self.bytes.copy_within(old_end..old_length, new_end);
        self.bytes[from..new_end].copy_from_slice(text);
        self.bytes.truncate(new_length);
    }

    #[inline]
    fn end_message(&mut self) {
        self.bytes.push(b'\n');
        self.count += 1;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn push_row(batch: &mut Batch, marker: &str) {
        let start = batch.bytes.len();
        batch.bytes.extend(format!("<{marker}>").bytes());
        batch.end_row(start, start + 1..start + 1 + marker.len());
    }

    #[test]
    fn only_the_newest_row_is_closed_whatever_the_lengths() {
        for marker in ["", "ab", "commit", "a longer marker"] {
            let mut batch = Batch::default();
            push_row(&mut batch, "0");
            push_row(&mut batch, marker);
            batch.close_row(b"commit");
            batch.close_row(b"again");
            assert_eq!((batch.lines(), batch.len()), (&b"<0>\n<commit>\n"[..], 2));
        }
    }

    #[test]
    fn the_open_row_can_be_closed_in_the_next_batch() {
        let (mut full, mut next) = (Batch::default(), Batch::default());
        push_row(&mut full, "0");
        push_row(&mut full, "1");
        full.hand_over_open_row(&mut next);
        next.close_row(b"commit");
        assert_eq!((full.lines(), full.len()), (&b"<0>\n"[..], 1));
        assert_eq!((next.lines(), next.len()), (&b"<commit>\n"[..], 1));
    }
}
