//! Messages on their way to a sink, end to end in one reused buffer.

use std::ops::Range;
use std::sync::Arc;

use crate::typed::{Records, SchemaChange};
use crate::{Headers, Message, SharedHeaders, Subject};

/// Finished messages, each body followed by a newline, or else the [records](Self::records) that a consumer gets instead.
///
/// Which row is the last of its transaction shows only once no other has passed the filter. So every row is written
/// as an inner one, and the newest message stays *open* until another with a body follows it or it is closed.
#[derive(Debug, Default)]
pub struct Batch {
    bytes: Vec<u8>,
    /// Where each message ends, behind its newline. One without a body takes no bytes.
    ends: Vec<usize>,
    addresses: Addresses,
    open: Option<Open>,
    pub(crate) records: Records,
}

/// The message that may yet change.
#[derive(Debug)]
struct Open {
    index: usize,
    /// What closing it replaces, from its start.
    marker: Range<usize>,
    /// The index of the first event behind it, if there is one. What comes before that belongs to it.
    first_event: Option<usize>,
}

/// An address for each message of a batch, or none at all.
#[derive(Debug, Default)]
struct Addresses {
    keys: Vec<u8>,
    entries: Vec<Address>,
    subjects: Vec<Arc<Subject>>,
}

#[derive(Debug)]
struct Address {
    /// In `keys`. The key as a dead letter has it follows up to `key_data_end`, and then the headers up to `end`.
    key: Range<usize>,
    key_data_end: usize,
    end: usize,
    subject: usize,
    hash: i32,
}

impl Addresses {
    /// Takes what has been written to `keys` as the next message's.
    #[inline]
    fn add(&mut self, subject: &Arc<Subject>, key: Range<usize>, hash: i32) {
        if !self.subjects.last().is_some_and(|last| Arc::ptr_eq(last, subject)) {
            self.subjects.push(Arc::clone(subject));
        }
        let end = self.keys.len();
        self.entries.push(Address { key, key_data_end: end, end, subject: self.subjects.len() - 1, hash });
    }

    fn truncate(&mut self, count: usize) {
        self.entries.truncate(count);
        self.keys.truncate(self.entries.last().map_or(0, |last| last.end));
        self.subjects.truncate(self.entries.last().map_or(0, |last| last.subject + 1));
    }
}

impl Batch {
    /// The messages, as lines.
    pub fn lines(&self) -> &[u8] {
        &self.bytes
    }

    /// What it holds for a consumer.
    pub fn records(&self) -> &Records {
        &self.records
    }

    /// Adds a change of a definition to its records.
    pub fn push_schema_change(&mut self, change: SchemaChange) {
        self.records.push_schema_change(change);
    }

    /// The bytes of its messages and their keys.
    #[inline]
    pub fn size(&self) -> usize {
        self.bytes.len() + self.addresses.keys.len() + self.records.size()
    }

    /// About how much memory it holds.
    pub fn capacity(&self) -> usize {
        self.bytes.capacity() + self.addresses.keys.capacity() + self.records.capacity()
    }

    /// The number of messages.
    #[inline]
    pub fn len(&self) -> usize {
        self.ends.len() + self.records.len()
    }

    /// Whether it holds no message.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// A message with its address.
    ///
    /// # Panics
    /// If there is no such message, or the batch was written without [`Addressing`](crate::Addressing).
    #[inline]
    pub fn message(&self, index: usize) -> Message<'_> {
        let Addresses { keys, entries, subjects } = &self.addresses;
        let Address { key, key_data_end, end, subject, hash } = &entries[index];
        let line = &self.bytes[self.start_of(index)..self.ends[index]];
        Message {
            body: line.split_last().map(|(_, body)| body),
            key: &keys[key.clone()],
            headers: Headers(&keys[*key_data_end..*end]),
            subject: &subjects[*subject],
            hash: *hash,
            key_data: &keys[key.end..*key_data_end],
        }
    }

    /// Each [`message`](Self::message) in turn.
    pub fn messages(&self) -> impl Iterator<Item = Message<'_>> {
        (0..self.len()).map(|index| self.message(index))
    }

    /// Keeps only the first `count` messages.
    pub fn truncate(&mut self, count: usize) {
        self.ends.truncate(count);
        self.bytes.truncate(self.start_of(self.ends.len()));
        self.records.truncate(count);
        self.addresses.truncate(count);
        self.open = None;
    }

    /// Empties the batch, and keeps at most `kept_bytes` in each of its buffers.
    pub fn clear(&mut self, kept_bytes: usize) {
        self.truncate(0);
        self.bytes.shrink_to(kept_bytes);
        self.addresses.keys.shrink_to(kept_bytes);
        self.records.shrink_to(kept_bytes);
    }

    /// Moves the open message, if there is one, and its tombstones to the empty batch `next`, so that this one can be sent.
    ///
    /// Events behind it stay, and so overtake it. Any number of them may come before it is known to be the last.
    pub fn hand_over_open_row(&mut self, next: &mut Self) {
        self.records.hand_over_open_change(&mut next.records);
        let Some(Open { index, marker, first_event }) = self.open.take() else { return };
        let moved = index..first_event.unwrap_or(self.ends.len());
        let line = self.start_of(index)..self.ends[index];
        next.bytes.extend_from_slice(&self.bytes[line.clone()]);
        next.ends.resize(moved.len(), next.bytes.len());
        next.open = Some(Open { index: 0, marker, first_event: None });
        let Addresses { keys, entries, subjects } = &self.addresses;
        for address in entries.iter().take(moved.end).skip(index) {
            let start = next.keys().len();
            next.keys().extend_from_slice(&keys[address.key.start..address.key_data_end]);
            next.address(&subjects[address.subject], start..start + address.key.len(), address.hash);
            for (name, value) in Headers(&keys[address.key_data_end..address.end]) {
                next.add_header(name, value);
            }
        }
        if first_event.is_none() {
            return self.truncate(index);
        }
        if !self.addresses.entries.is_empty() {
            self.addresses.entries.drain(moved.clone());
        }
        self.ends.drain(moved);
        self.ends[index..].iter_mut().for_each(|end| *end -= line.len());
        self.bytes.drain(line);
    }
}

/// For an encoder, which writes a message's body, gives it an address if the sink needs one, and ends it.
impl Batch {
    /// The buffer to append the next body to. What an encoder gives up, it must cut off again.
    #[inline]
    pub fn bodies(&mut self) -> &mut Vec<u8> {
        &mut self.bytes
    }

    /// The buffer to append the next key to, followed by the `data` of its dead letter if there is to be one.
    #[inline]
    pub fn keys(&mut self) -> &mut Vec<u8> {
        &mut self.addresses.keys
    }

    /// Gives the next message its address. `key` is a range of [`keys`](Self::keys), and `hash` chooses the partition.
    #[inline]
    pub fn address(&mut self, subject: &Arc<Subject>, key: Range<usize>, hash: i32) {
        self.addresses.add(subject, key, hash);
    }

    /// Adds a header to the message that has just been given its address. Without an address it has none.
    pub fn add_header(&mut self, name: &str, value: &[u8]) {
        let Addresses { keys, entries, .. } = &mut self.addresses;
        if let Some(address) = entries.last_mut() {
            Headers::append(keys, name, value);
            address.end = keys.len();
        }
    }

    /// Like [`add_header`](Self::add_header) for each of `headers`, in one copy.
    #[inline]
    pub fn add_headers(&mut self, headers: &SharedHeaders) {
        let Addresses { keys, entries, .. } = &mut self.addresses;
        if let Some(address) = entries.last_mut() {
            keys.extend_from_slice(&headers.0);
            address.end = keys.len();
        }
    }

    /// Ends the message that was written from `start` on, and leaves it open. Closing it will replace `marker`.
    #[inline]
    pub fn end_row(&mut self, start: usize, marker: Range<usize>) {
        self.end_message();
        self.open = Some(Open {
            index: self.ends.len() - 1,
            marker: marker.start - start..marker.end - start,
            first_event: None,
        });
    }

    /// Closes the open row, if there is one, with `text` in place of its marker.
    #[inline]
    pub fn close_row(&mut self, text: &[u8]) {
        let Some(Open { index, marker, .. }) = self.open.take() else { return };
        let start = self.start_of(index);
        let from = start + marker.start;
        let old_end = start + marker.end;
        let new_end = from + text.len();
        let old_length = self.bytes.len();
        let new_length = old_length - old_end + new_end;
        self.bytes.resize(new_length.max(old_length), 0);
        self.bytes.copy_within(old_end..old_length, new_end);
        self.bytes[from..new_end].copy_from_slice(text);
        self.bytes.truncate(new_length);
        self.ends[index..].iter_mut().for_each(|end| *end = *end + new_length - old_length);
    }

    /// Ends the message that has been written. No server logs DDL behind rows of its own transaction, so none is open.
    #[inline]
    pub fn end_message(&mut self) {
        self.bytes.push(b'\n');
        self.ends.push(self.bytes.len());
        self.open = None;
    }

    /// Ends an outbox's event. It says nothing of its transaction, so an open message before it stays open.
    pub(crate) fn end_event(&mut self, has_body: bool) {
        if let Some(open) = &mut self.open {
            open.first_event.get_or_insert(self.ends.len());
        }
        if has_body {
            self.bytes.push(b'\n');
        }
        self.ends.push(self.bytes.len());
    }

    /// Ends a message that has an address and no body. An open message before it stays open.
    pub fn end_tombstone(&mut self) {
        self.ends.push(self.bytes.len());
    }

    /// Whether the newest message has no body.
    pub fn ends_in_tombstone(&self) -> bool {
        self.ends.last().is_some_and(|&end| end == self.start_of(self.ends.len() - 1))
    }

    /// Follows the newest message with a tombstone that has its address and headers.
    pub fn add_tombstone(&mut self) {
        let Addresses { keys, entries, .. } = &mut self.addresses;
        let Some(last) = entries.last() else { return };
        let start = keys.len();
        let moved = |place: usize| place - last.key.start + start;
        keys.extend_from_within(last.key.start..last.end);
        let key = moved(last.key.start)..moved(last.key.end);
        entries.push(Address { key, key_data_end: moved(last.key_data_end), end: moved(last.end), ..*last });
        self.end_tombstone();
    }

    /// Takes back the end of the newest message if that is open, so that more rows can be appended to it before it is
    /// ended again. It keeps its address. Returns where it starts.
    pub fn resume_open_message(&mut self) -> Option<usize> {
        let open = self.open.take_if(|open| open.index + 1 == self.ends.len())?;
        self.ends.pop();
        self.bytes.pop();
        Some(self.start_of(open.index))
    }

    #[inline]
    fn start_of(&self, index: usize) -> usize {
        index.checked_sub(1).map_or(0, |previous| self.ends[previous])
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

    fn address(batch: &mut Batch, key: &str) {
        let name = rowtide_schema::TableName::new("d", "t");
        let subject = crate::Addressing::to(crate::TopicTemplate::new("t")).subject(&name, "delete");
        let start = batch.keys().len();
        batch.keys().extend(key.bytes());
        batch.address(&subject, start..start + key.len(), 0);
    }

    #[test]
    fn a_tombstone_and_headers_move_with_the_open_row() {
        let (mut full, mut next) = (Batch::default(), Batch::default());
        for key in ["a", "b"] {
            address(&mut full, key);
            full.add_header("of", key.as_bytes());
            full.add_header("empty", b"");
            push_row(&mut full, "0");
        }
        address(&mut full, "c");
        full.end_tombstone();
        full.hand_over_open_row(&mut next);
        next.close_row(b"commit");

        let show = |message: Message<'_>| {
            let text = |bytes| str::from_utf8(bytes).unwrap();
            let headers = Vec::from_iter(message.headers.map(|(name, value)| format!("{name}={}", text(value))));
            format!("{} [{}] {}", text(message.key), headers.join(" "), message.body.map_or("none", text))
        };
        assert_eq!(Vec::from_iter(full.messages().map(show)), ["a [of=a empty=] <0>"]);
        assert_eq!(Vec::from_iter(next.messages().map(show)), ["b [of=b empty=] <commit>", "c [] none"]);
        assert_eq!(next.lines(), b"<commit>\n");
    }

    #[test]
    fn a_message_takes_more_rows_until_it_is_closed() {
        let mut batch = Batch::default();
        address(&mut batch, "a");
        push_row(&mut batch, "0");
        let start = batch.resume_open_message().unwrap();
        batch.bodies().extend(b"<1>");
        batch.end_row(start, 4..5);
        batch.close_row(b"commit");
        assert_eq!((batch.len(), batch.message(0).body), (1, Some(&b"<0><commit>"[..])));
        assert_eq!(batch.resume_open_message(), None);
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
