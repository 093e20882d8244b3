//! JSON objects and arrays, for the messages that are too rare to be planned.

use rowtide_change::json::write_plain_string;

pub(super) fn write_array<T>(
    out: &mut Vec<u8>,
    items: impl IntoIterator<Item = T>,
    write_item: impl Fn(&mut Vec<u8>, T),
) {
    out.push(b'[');
    for (index, item) in items.into_iter().enumerate() {
        if index > 0 {
            out.push(b',');
        }
        write_item(out, item);
    }
    out.push(b']');
}

pub(super) fn write_object(out: &mut Vec<u8>, write_fields: impl FnOnce(&mut Object<'_>)) {
    out.push(b'{');
    write_fields(&mut Object { out, is_empty: true });
    out.push(b'}');
}

/// The inside of a JSON object that is being written.
pub(super) struct Object<'a> {
    pub(super) out: &'a mut Vec<u8>,
    is_empty: bool,
}

impl Object<'_> {
    /// Starts a field. The caller appends its value.
    pub(super) fn key(&mut self, name: &str) -> &mut Vec<u8> {
        if !std::mem::take(&mut self.is_empty) {
            self.out.push(b',');
        }
        write_plain_string(self.out, name);
        self.out.push(b':');
        self.out
    }

    pub(super) fn literal(&mut self, name: &str, json: &str) {
        self.key(name).extend_from_slice(json.as_bytes());
    }

    pub(super) fn boolean(&mut self, name: &str, value: bool) {
        self.literal(name, if value { "true" } else { "false" });
    }

    pub(super) fn number(&mut self, name: &str, value: u64) {
        self.literal(name, itoa::Buffer::new().format(value));
    }

    pub(super) fn text(&mut self, name: &str, value: &str) {
        write_plain_string(self.key(name), value);
    }

    pub(super) fn text_or_null(&mut self, name: &str, value: Option<&str>) {
        match value {
            Some(text) => self.text(name, text),
            None => self.literal(name, "null"),
        }
    }
}
