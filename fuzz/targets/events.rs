//! A binlog without checksums: each event is read or refused, and a group reads the same from memory as from the stream.

#![no_main]

use libfuzzer_sys::fuzz_target;
use rowtide_binlog::{
    Description, Event, EventError, EventKind, Group, GtidSet, Inflater, LogReader, Position, QueryEvent, Role,
    RowBuffer, RowsEvent, TableMap, XaOutcome, XaPrepare,
};
use rowtide_fuzz::events;

fuzz_target!(|input: &[u8]| {
    _ = read_log(input);
});

fn read_log(input: &[u8]) -> Result<(), EventError> {
    let start = Position { gtids: Some(GtidSet::default()), ..Position::in_file("binlog.000001", 4) };
    let (mut reader, mut inflater) = (LogReader::new(start, false), Inflater::default());
    let (mut open, mut offset) = (Vec::new(), 0);
    for raw in events(input) {
        if open.is_empty() {
            offset = reader.offset();
        }
        let (event, role) = reader.read(&raw)?;
        match role {
            Role::Aside => check_previous_gtids(&event)?,
            Role::OpensFile => open.clear(),
            Role::Inside => open.extend(&raw),
            Role::Ends => {
                open.extend(&raw);
                let description = reader.description().expect("a description before any group");
                let group = Group::split_off(&mut &open[..], offset, description).expect("a whole group");
                check_group(&group, &reader);
                assert_eq!(group.bytes, open);
                let mut table = None;
                _ = group.walk(&mut inflater, |event| read_body(event, description, &mut table));
                open.clear();
            }
        }
    }
    Ok(())
}

fn check_group(group: &Group<'_>, reader: &LogReader) {
    let position = reader.position();
    assert_eq!(group.end_offset, position.offset);
    assert_eq!((group.gtid.as_ref(), group.is_tentative), (reader.gtid(), reader.is_tentative()));
    if let Some(gtid) = &group.gtid {
        assert!(position.gtids.as_ref().is_some_and(|seen| seen.contains(gtid)));
        assert!(GtidSet::parse(&gtid.to_string()).is_ok_and(|read_back| read_back.contains(gtid)));
    }
}

fn check_previous_gtids(event: &Event<'_>) -> Result<(), EventError> {
    if let Some(gtids) = event.previous_gtids()? {
        assert_eq!(GtidSet::parse(&gtids.to_string()), Ok(gtids));
    }
    Ok(())
}

fn read_body(event: &Event<'_>, description: Description, table: &mut Option<RowBuffer>) -> Result<(), EventError> {
    match event.kind {
        EventKind::Query => {
            let query = QueryEvent::parse(event)?;
            _ = (query.session(), query.is_transaction_control(), XaOutcome::parse(&query)?);
        }
        EventKind::TableMap => {
            let mapped = TableMap::parse(event)?.describe(description.version)?;
            assert!(mapped.key.iter().all(|&index| index < mapped.columns.len()));
            *table = Some(RowBuffer::new(&mapped.columns.iter().map(|column| column.stored).collect::<Vec<_>>()));
        }
        EventKind::Rows => {
            if let Some(buffer) = table {
                let mut rows = RowsEvent::parse(event)?.rows(buffer)?;
                while let Some(row) = rows.next_row()? {
                    (0..8).for_each(|column| _ = (row.before.cell(column), row.after.cell(column)));
                }
            }
        }
        EventKind::XaPrepare => _ = XaPrepare::parse(event)?,
        EventKind::Xid => _ = event.xid()?,
        EventKind::RowsQuery => _ = event.rows_query(),
        EventKind::Incident => _ = event.incident(),
        _ => {}
    }
    Ok(())
}
