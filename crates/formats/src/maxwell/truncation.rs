//! The fields of a `truncate` that say which rows are gone, and what follows.

use rowtide_change::json::{write_plain_string, write_string};
use rowtide_schema::{BoundValue, Bounds, Refill, Truncation};

use super::Naming;
use super::object::{write_array, write_object};

/// Appends those that apply, each behind a comma.
pub(super) fn write_fields(out: &mut Vec<u8>, truncation: &Truncation, naming: Naming) {
    if !truncation.partitions.is_empty() {
        out.extend_from_slice(br#","partitions":"#);
        write_array(out, &truncation.partitions, |out, name| write_string(out, name));
    }
    if let Some(bounds) = &truncation.bounds {
        out.extend_from_slice(br#","bounds":"#);
        write_bounds(out, bounds, naming);
    }
    match truncation.refill {
        Some(Refill::Follows) => out.extend_from_slice(br#","reload":"follows""#),
        Some(Refill::Needed) => out.extend_from_slice(br#","reload":"needed""#),
        None => {}
    }
}

pub(crate) fn write_bounds(out: &mut Vec<u8>, bounds: &Bounds, naming: Naming) {
    write_object(out, |object| {
        object.text("column", &naming.apply(&bounds.column));
        write_array(object.key("ranges"), &bounds.ranges, |out, range| {
            write_object(out, |object| {
                for (name, end) in [("from", &range.from), ("below", &range.below)] {
                    if let Some(end) = end {
                        write_value(object.key(name), end);
                    }
                }
            });
        });
        write_array(object.key("values"), &bounds.values, write_value);
    });
}

fn write_value(out: &mut Vec<u8>, value: &BoundValue) {
    match value {
        BoundValue::Null => out.extend_from_slice(b"null"),
        BoundValue::Number(number) => out.extend_from_slice(itoa::Buffer::new().format(*number).as_bytes()),
        BoundValue::Time(time) => write_plain_string(out, time),
    }
}
