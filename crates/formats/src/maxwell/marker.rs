//! The message that follows a transaction, with its counts by table.

use rowtide_change::json::{enclose, write_string, write_unsigned};
use rowtide_change::{TransactionMarker, Version};

use super::envelope::{table_head, write_version};

/// Appends the message's key, which is also how its body begins, without the closing brace.
pub(super) fn write_id(out: &mut Vec<u8>, id: &str, source: Option<&str>) {
    out.extend_from_slice(b"{\"type\":\"transaction\",\"transaction\":");
    write_string(out, id);
    if let Some(source) = source {
        out.extend_from_slice(b",\"source\":");
        write_string(out, source);
    }
}

/// Appends the rest of the body.
pub(super) fn write_counts(out: &mut Vec<u8>, marker: &TransactionMarker<'_>, version: Option<Version>) {
    out.extend_from_slice(b",\"ts\":");
    write_unsigned(out, marker.timestamp.into());
    write_version(out, version);
    out.extend_from_slice(b",\"count\":");
    write_unsigned(out, marker.counts.values().sum());
    out.extend_from_slice(b",\"tables\":");
    let start = out.len();
    for (route, count) in marker.counts {
        out.push(b',');
        out.extend_from_slice(&table_head(route));
        out.extend_from_slice(b",\"count\":");
        write_unsigned(out, *count);
        out.push(b'}');
    }
    enclose(out, start, *b"[]");
    out.push(b'}');
}
