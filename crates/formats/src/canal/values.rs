//! Values as Canal has them: each a string or `null`, with timestamps in the chosen zone.

use std::io::Write;

use jiff::civil::DateTime;
use jiff::tz::{Offset, TimeZone};
use rowtide_change::{ColumnReader, RowError, RowImage, ValueReader};

/// `YYYY-MM-DD hh:mm:ss`, behind which a fraction may follow.
const WHOLE_SECONDS: usize = 19;

#[derive(Debug)]
pub(super) struct Values {
    reader: ValueReader,
    zone: Option<TimeZone>,
}

impl Values {
    pub(super) fn new(zone: Option<TimeZone>) -> Self {
        Self { reader: ValueReader::default(), zone }
    }

    /// Appends the value of `column`, or `null` if the binlog leaves it out.
    #[inline]
    pub(super) fn write(
        &mut self,
        column: &ColumnReader,
        row: &RowImage<'_>,
        out: &mut Vec<u8>,
    ) -> Result<(), RowError> {
        let start = out.len();
        self.reader.write_quoted(column, row, out)?;
        if let Some(zone) = self.zone.as_ref().filter(|_| column.gives_timestamps()) {
            to_zone(&mut out[start + 1..], zone);
        }
        Ok(())
    }
}

/// Turns the time in UTC that `text` starts with into that of `zone`.
pub(super) fn to_zone(text: &mut [u8], zone: &TimeZone) {
    shift(text, |utc| Some(zone.to_datetime(Offset::UTC.to_timestamp(utc).ok()?)));
}

/// Replaces the time that `text` starts with by what `convert` makes of it. The zero timestamp stays.
pub(super) fn shift(text: &mut [u8], convert: impl FnOnce(DateTime) -> Option<DateTime>) -> Option<()> {
    let mut seconds = text.get_mut(..WHOLE_SECONDS)?;
    let time = convert(jiff::fmt::temporal::DateTimeParser::new().parse_datetime(&*seconds).ok()?)?;
    write!(seconds, "{} {}", time.date(), time.time()).ok()
}
