//! From a key's value in a message back to the text by which a repair names it.

use base64::Engine;
use base64::engine::general_purpose::{STANDARD, URL_SAFE};
use jiff::Timestamp;
use rowtide_change::Exposure;
use rowtide_change::typed::Time;
use rowtide_schema::{Column, DataType, TableName};

use crate::debezium::conversion::{Conversion, Unit};
use crate::debezium::options::{BinaryMode, DecimalMode, Options};
use crate::debezium::types::Exposed;
use crate::debezium::wire::Wire;

pub(super) fn of(options: &Options, column: &Column, text: String) -> Option<String> {
    let table = &TableName::new("", "");
    let field =
        options.field_type(Exposed { table, column, stored: None, exposure: Exposure::Clear, is_in_primary_key: true });
    let bytes = || STANDARD.decode(&text).ok();
    let number = || text.parse::<i128>().ok();
    let time = |micros: i128| match column.data_type {
        DataType::Time { .. } => duration(micros),
        _ => Some(
            Timestamp::from_microsecond(micros.try_into().ok()?).ok()?.strftime("%Y-%m-%d %H:%M:%S%.f").to_string(),
        ),
    };
    Some(match field.conversion {
        Conversion::Boolean => text.replace("true", "1").replace("false", "0"),
        Conversion::Decimal(DecimalMode::Precise) if options.value.wire() != Wire::NumericJson => {
            digits(bytes()?, column.scale.unwrap_or(0).into())
        }
        Conversion::Decimal(DecimalMode::Double) => text.parse::<f64>().ok()?.to_string(),
        Conversion::Bits(_) => bytes()?.iter().rfold(0_u64, |number, &byte| number << 8 | u64::from(byte)).to_string(),
        Conversion::Binary(BinaryMode::Hex) => STANDARD.encode(hex::decode(&text).ok()?),
        Conversion::Binary(BinaryMode::UrlSafe) => STANDARD.encode(URL_SAFE.decode(&text).ok()?),
        Conversion::Days => time(number()?.checked_mul(86_400_000_000)?)?.get(..10)?.to_owned(),
        Conversion::Ticks(Unit::Milli) | Conversion::TimeOfDay => time(number()?.checked_mul(1000)?)?,
        Conversion::Ticks(Unit::Micro) => time(number()?)?,
        Conversion::Ticks(Unit::Nano) => time(number()? / 1000)?,
        Conversion::Iso(_) => text.trim_end_matches('Z').replace('T', " "),
        _ => text,
    })
}

fn duration(micros: i128) -> Option<String> {
    let seconds = micros.unsigned_abs() / 1_000_000;
    let time = Time {
        negative: micros < 0,
        hours: (seconds / 3600).try_into().ok()?,
        minutes: (seconds / 60 % 60) as u8,
        seconds: (seconds % 60) as u8,
        micros: (micros.unsigned_abs() % 1_000_000) as u32,
    };
    Some(time.to_string())
}

/// The decimal whose digits are the big-endian two's complement in `bytes`.
fn digits(mut bytes: Vec<u8>, scale: usize) -> String {
    let is_negative = bytes.first().is_some_and(|first| *first >= 0x80);
    if is_negative {
        let mut carries = true;
        for byte in bytes.iter_mut().rev() {
            (*byte, carries) = (!*byte).overflowing_add(carries.into());
        }
    }
    let mut backwards = String::new();
    while bytes.iter().any(|byte| *byte != 0) || backwards.len() <= scale {
        let mut remainder = 0;
        for byte in &mut bytes {
            let dividend = remainder << 8 | u32::from(*byte);
            *byte = (dividend / 10) as u8;
            remainder = dividend % 10;
        }
        backwards.extend(char::from_digit(remainder, 10));
    }
    if scale > 0 {
        backwards.insert(scale, '.');
    }
    backwards.extend(is_negative.then_some('-'));
    backwards.chars().rev().collect()
}
