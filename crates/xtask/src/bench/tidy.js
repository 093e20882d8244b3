// A small script of the usual kind: it drops one column, rewrites another, and keeps a count.
// Maxwell 1.22 has no `state`.
var seen = 0;

function process_row(row) {
    if (row.table != "orders" || row.type == "ddl") return;
    seen += 1;
    row.data.remove("note");
    row.old_data.remove("note");
    row.data.put("email", row.data.get("email").toUpperCase());
    row.extra_attributes.put("origin", "till");
}
