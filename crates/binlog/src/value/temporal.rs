//! Dates and times, in the three formats that servers log.
//!
//! | | TIME | DATETIME | TIMESTAMP |
//! |---|---|---|---|
//! | Current, big-endian | bit fields and a fraction, biased | bit fields and a fraction | seconds and a fraction |
//! | Before MySQL 5.6.4, little-endian | the number ±hhmmss | the number YYYYMMDDhhmmss | seconds |
//! | MariaDB 5.3, big-endian | ticks, biased | ticks, with 13 months of 32 days | seconds and ticks |
//!
//! A *tick* is the last digit of the column's fraction. The current format stores an even number of digits.

use super::{CellError, bits, signed, unsigned};
use crate::TemporalKind;
use crate::column::temporal_bytes;

const MICROS_PER_SECOND: u64 = 1_000_000;
const SECONDS_PER_DAY: u64 = 86_400;
const MAX_HOURS: u64 = 838;
/// The microseconds in one unit of a fraction, by the fraction's number of digits.
const MICROS_PER_TICK: [u32; 7] = [1_000_000, 100_000, 10_000, 1_000, 100, 10, 1];

/// A date as stored. Any part may be 0, and the day need not exist in its month.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Date {
    /// 0 to 9999.
    pub year: u16,
    /// 0 to 12.
    pub month: u8,
    /// 0 to 31.
    pub day: u8,
}

/// A TIME, which is a signed duration, or the time of day of a [`DateTime`].
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Time {
    /// The sign of the whole duration.
    pub negative: bool,
    /// 0 to 838.
    pub hours: u16,
    /// 0 to 59.
    pub minutes: u8,
    /// 0 to 59.
    pub seconds: u8,
    /// 0 to 999,999.
    pub micros: u32,
}

/// A DATETIME, or a TIMESTAMP in UTC. The default is the zero date.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct DateTime {
    /// The day.
    pub date: Date,
    /// The time of day: not negative, and below 24 hours.
    pub time: Time,
}

/// How one TIME, DATETIME or TIMESTAMP column is stored.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct TemporalFormat {
    fraction: u8,
    legacy: bool,
    /// The size of a cell of each [`TemporalKind`].
    bytes: [u8; 3],
    fraction_bits: u8,
    micros_per_tick: u32,
}

impl TemporalFormat {
    /// The format of a [`ColumnType::Temporal`](crate::ColumnType::Temporal) with these fields.
    pub fn new(fraction: u8, legacy: bool) -> Self {
        let fraction = fraction.min(6);
        let mut bytes = [0; 3];
        for kind in [TemporalKind::Time, TemporalKind::DateTime, TemporalKind::Timestamp] {
            bytes[kind as usize] = temporal_bytes(kind, fraction, legacy);
        }
        let digits = if legacy { fraction } else { fraction.next_multiple_of(2) };
        let micros_per_tick = MICROS_PER_TICK[usize::from(digits)];
        Self { fraction, legacy, bytes, fraction_bits: 8 * fraction.div_ceil(2), micros_per_tick }
    }

    /// The number of digits in the second's fraction: 0 to 6.
    #[inline]
    pub fn fraction(self) -> u8 {
        self.fraction
    }

    /// Reads a TIME.
    #[inline]
    pub fn time(self, cell: &[u8]) -> Result<Time, CellError> {
        let time = self.sized(TemporalKind::Time, cell).and_then(|cell| match (self.legacy, self.fraction) {
            (false, _) => {
                // The fraction is part of one two's complement number, so the sign comes off before the two are split.
                let value = bits(cell).cast_signed() - (1 << (8 * cell.len() - 1));
                let (fields, micros) = self.split_fraction(value.unsigned_abs());
                Some(Time::from_fields(fields, micros)?.with_sign_of(value))
            }
            (true, 0) => Some(Time::from_digits(signed(cell).unsigned_abs())?.with_sign_of(signed(cell))),
            (true, _) => {
                let bias = (MAX_HOURS + 1) * 3600 * MICROS_PER_SECOND;
                let value = (bits(cell) * self.micros_per_tick()).cast_signed() - bias.cast_signed();
                let micros = value.unsigned_abs();
                Some(Time::from_seconds(micros / MICROS_PER_SECOND, micros % MICROS_PER_SECOND)?.with_sign_of(value))
            }
        });
        time.ok_or(CellError::Malformed("TIME"))
    }

    /// Reads a DATETIME.
    #[inline(always)]
    pub fn date_time(self, cell: &[u8]) -> Result<DateTime, CellError> {
        let value = if self.legacy { self.legacy_date_time(cell) } else { self.current_date_time(cell) };
        value.ok_or(CellError::Malformed("DATETIME"))
    }

    /// Reads a TIMESTAMP as UTC, up to the year 2106. The epoch itself stands for the zero date.
    #[inline(always)]
    pub fn timestamp(self, cell: &[u8]) -> Result<DateTime, CellError> {
        self.utc(cell).ok_or(CellError::Malformed("TIMESTAMP"))
    }

    #[inline(always)]
    fn current_date_time(self, cell: &[u8]) -> Option<DateTime> {
        let (fields, micros) = self.split_fraction(bits(self.sized(TemporalKind::DateTime, cell)?));
        DateTime::from_fields(fields.checked_sub(1 << 39)?, micros)
    }

    fn legacy_date_time(self, cell: &[u8]) -> Option<DateTime> {
        let cell = self.sized(TemporalKind::DateTime, cell)?;
        if self.fraction == 0 {
            let date = unsigned(cell) / 1_000_000;
            let time = unsigned(cell) % 1_000_000;
            return DateTime::new(Date::new(date / 10_000, date / 100 % 100, date % 100)?, Time::from_digits(time)?);
        }
        let micros = bits(cell).checked_mul(self.micros_per_tick())?;
        let seconds = micros / MICROS_PER_SECOND;
        let time = Time::from_seconds(seconds % SECONDS_PER_DAY, micros % MICROS_PER_SECOND)?;
        DateTime::new(Date::from_fields(seconds / SECONDS_PER_DAY)?, time)
    }

    #[inline(always)]
    fn utc(self, cell: &[u8]) -> Option<DateTime> {
        let (&seconds, fraction) = self.sized(TemporalKind::Timestamp, cell)?.split_first_chunk()?;
        let (seconds, micros) = match fraction {
            [] if self.legacy => (u32::from_le_bytes(seconds), 0),
            [] => (u32::from_be_bytes(seconds), 0),
            _ => (u32::from_be_bytes(seconds), bits(fraction) * self.micros_per_tick()),
        };
        if (seconds, micros) == (0, 0) {
            return Some(DateTime::default());
        }
        let days = u64::from(seconds) / SECONDS_PER_DAY;
        let seconds = u64::from(seconds) % SECONDS_PER_DAY;
        DateTime::new(Date::from_days_since_epoch(days as u32), Time::from_seconds(seconds, micros)?)
    }

    #[inline]
    fn sized(self, kind: TemporalKind, cell: &[u8]) -> Option<&[u8]> {
        (usize::from(self.bytes[kind as usize]) == cell.len()).then_some(cell)
    }

    #[inline]
    fn micros_per_tick(self) -> u64 {
        self.micros_per_tick.into()
    }

    /// Takes the fraction, in microseconds, off the low end of `value`.
    #[inline]
    fn split_fraction(self, value: u64) -> (u64, u64) {
        let width = self.fraction_bits;
        (value >> width, (value & ((1 << width) - 1)) * self.micros_per_tick())
    }
}

impl Date {
    /// Reads a DATE.
    #[inline]
    pub fn read(cell: &[u8]) -> Result<Self, CellError> {
        let fields = unsigned(cell);
        Self::new(fields >> 9, fields >> 5 & 15, fields & 31)
            .filter(|_| cell.len() == 3)
            .ok_or(CellError::Malformed("DATE"))
    }

    /// Whether the year, the month or the day is 0.
    #[inline]
    pub fn has_zero_part(self) -> bool {
        self.year == 0 || self.month == 0 || self.day == 0
    }

    #[inline]
    fn new(year: u64, month: u64, day: u64) -> Option<Self> {
        (year <= 9999 && month <= 12 && day <= 31).then_some(Self {
            year: year as u16,
            month: month as u8,
            day: day as u8,
        })
    }

    /// Reads a date that is packed as `(year * 13 + month) * 32 + day`.
    #[inline]
    fn from_fields(fields: u64) -> Option<Self> {
        Self::new((fields >> 5) / 13, (fields >> 5) % 13, fields & 31)
    }

    /// Counts years from 1 March, which puts the leap day last, and so makes each step one division by a constant.
    #[inline]
    fn from_days_since_epoch(days: u32) -> Self {
        const DAYS_BEFORE_EPOCH: u32 = 719_468;
        const DAYS_IN_400_YEARS: u32 = 146_097;
        const DAYS_IN_4_YEARS: u32 = 1_461;

        let quarter_days = 4 * (days + DAYS_BEFORE_EPOCH) + 3;
        let (century, in_century) = (quarter_days / DAYS_IN_400_YEARS, (quarter_days % DAYS_IN_400_YEARS) | 3);
        let (year, day_of_year) = (100 * century + in_century / DAYS_IN_4_YEARS, in_century % DAYS_IN_4_YEARS / 4);
        // From March on, every five months have 153 days.
        let month = (5 * day_of_year + 2) / 153;
        let day = (5 * day_of_year + 2) % 153 / 5 + 1;
        let (year, month) = if month < 10 { (year, month + 3) } else { (year + 1, month - 9) };
        Self { year: year as u16, month: month as u8, day: day as u8 }
    }
}

impl Time {
    /// From the form inside JSON values: signed bit fields above 24 bits of microseconds.
    pub(super) fn from_packed(packed: i64) -> Option<Self> {
        let size = packed.unsigned_abs();
        Some(Self::from_fields(size >> 24, size & 0xFF_FFFF)?.with_sign_of(packed))
    }

    #[inline]
    fn new(hours: u64, minutes: u64, seconds: u64, micros: u64) -> Option<Self> {
        (hours <= MAX_HOURS && minutes < 60 && seconds < 60 && micros < MICROS_PER_SECOND).then_some(Self {
            negative: false,
            hours: hours as u16,
            minutes: minutes as u8,
            seconds: seconds as u8,
            micros: micros as u32,
        })
    }

    #[inline]
    fn from_fields(fields: u64, micros: u64) -> Option<Self> {
        Self::new(fields >> 12, fields >> 6 & 63, fields & 63, micros)
    }

    fn from_digits(hhmmss: u64) -> Option<Self> {
        Self::new(hhmmss / 10_000, hhmmss / 100 % 100, hhmmss % 100, 0)
    }

    #[inline]
    fn from_seconds(seconds: u64, micros: u64) -> Option<Self> {
        Self::new(seconds / 3600, seconds / 60 % 60, seconds % 60, micros)
    }

    #[inline]
    fn with_sign_of(self, value: i64) -> Self {
        Self { negative: value < 0, ..self }
    }
}

impl DateTime {
    /// From the form inside JSON values: bit fields above 24 bits of microseconds.
    pub(super) fn from_packed(packed: i64) -> Option<Self> {
        let packed = u64::try_from(packed).ok()?;
        Self::from_fields(packed >> 24, packed & 0xFF_FFFF)
    }

    #[inline]
    fn new(date: Date, time: Time) -> Option<Self> {
        (time.hours < 24).then_some(Self { date, time })
    }

    #[inline]
    fn from_fields(fields: u64, micros: u64) -> Option<Self> {
        Self::new(Date::from_fields(fields >> 17)?, Time::from_fields(fields & 0x1_FFFF, micros)?)
    }
}
