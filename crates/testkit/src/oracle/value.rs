//! What each column type must look like in a message, taken from the server's own SELECT.
//!
//! Both sides are brought to one canonical text. Spelling (`1.0E7` or `10000000.0`) is left to the recorded messages.

use std::rc::Rc;
use std::sync::LazyLock;

use anyhow::{Context, Result, ensure};
use base64::prelude::{BASE64_STANDARD, Engine};
use regex::Regex;
use serde_json::value::RawValue;

use super::message::Object;

/// A value's canonical text. `None` is NULL, and also JSON's `null`, which a message does not tell from it.
pub(super) type Cell = Option<Rc<str>>;

/// The ways in which columns appear in messages.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Form {
    Integer,
    Bit,
    Decimal,
    Float,
    Double,
    Text,
    Binary,
    Enum,
    Set,
    Json,
    Geometry,
    Vector,
}

impl Form {
    /// The form of a type as SHOW COLUMNS spells it.
    pub(super) fn of(declared: &str) -> Option<Self> {
        Some(match declared.split(|c: char| !c.is_ascii_alphanumeric()).next()? {
            "tinyint" | "smallint" | "mediumint" | "int" | "bigint" | "year" => Self::Integer,
            "bit" => Self::Bit,
            "decimal" => Self::Decimal,
            "float" => Self::Float,
            "double" => Self::Double,
            "char" | "varchar" | "tinytext" | "text" | "mediumtext" | "longtext" => Self::Text,
            "date" | "datetime" | "timestamp" | "time" | "uuid" | "inet4" | "inet6" => Self::Text,
            "binary" | "varbinary" | "tinyblob" | "blob" | "mediumblob" | "longblob" => Self::Binary,
            "enum" => Self::Enum,
            "set" => Self::Set,
            "json" => Self::Json,
            "geometry" | "point" | "linestring" | "polygon" | "multipoint" | "multilinestring" => Self::Geometry,
            "multipolygon" | "geometrycollection" | "geomcollection" => Self::Geometry,
            "vector" => Self::Vector,
            _ => return None,
        })
    }

    /// The expression that selects the quoted `column` for [`read_selected`](Self::read_selected).
    pub(super) fn select(self, column: &str) -> String {
        match self {
            Self::Integer => format!("{column} + 0"),
            Self::Bit => format!("CAST({column} AS UNSIGNED)"),
            Self::Float | Self::Double => format!("{column} + 0e0"),
            Self::Decimal | Self::Binary | Self::Vector => column.to_owned(),
            Self::Text | Self::Json => format!("CONVERT({column} USING utf8mb4)"),
            Self::Enum => format!("IF({column} + 0 = 0, NULL, {})", labels(column)),
            // The comma tells a set of just the empty label from the empty set.
            Self::Set => format!("IF({column} + 0 = 0, '', CONCAT(',', {}))", labels(column)),
            // Without its SRID, the server leaves the axes in their stored order. A new NOT NULL column holds no bytes.
            Self::Geometry => {
                format!("IF(LENGTH({column}) > 0, ST_AsText(ST_GeomFromWKB(SUBSTRING({column}, 5))), NULL)")
            }
        }
    }

    pub(super) fn read_selected(self, bytes: &[u8]) -> Result<Cell> {
        let text = || str::from_utf8(bytes);
        let canonical = match self {
            Self::Text | Self::Enum => text()?.to_owned(),
            Self::Binary => BASE64_STANDARD.encode(bytes),
            Self::Set => members(text()?.split_terminator(',')),
            Self::Geometry => geometry(text()?),
            Self::Vector => {
                format!("{:?}", bytes.as_chunks().0.iter().map(|item| f32::from_le_bytes(*item)).collect::<Vec<_>>())
            }
            // MariaDB's check does not stop all that is no JSON, such as the '' of a new column. That stays a string.
            Self::Json if serde_json::from_slice::<&RawValue>(bytes).is_err() => format!("{:?}", text()?),
            _ => return self.read_json(text()?.trim()),
        };
        Ok(Some(canonical.into()))
    }

    /// Reads a value's JSON text. A value of the wrong JSON type is an error.
    pub(super) fn read_json(self, json: &str) -> Result<Cell> {
        if json == "null" {
            return Ok(None);
        }
        let canonical = match self {
            Self::Integer | Self::Bit => json.parse::<i128>()?.to_string(),
            Self::Decimal => decimal(json)?,
            // Adding zero drops the sign of -0, as the server's SELECT does.
            Self::Float => format!("{:?}", json.parse::<f32>()? + 0.0),
            Self::Double => format!("{:?}", json.parse::<f64>()? + 0.0),
            Self::Text | Self::Enum | Self::Binary => serde_json::from_str(json)?,
            Self::Set => members(serde_json::from_str::<Vec<String>>(json)?.iter().map(String::as_str)),
            Self::Json => document(json)?,
            Self::Geometry => geometry(&serde_json::from_str::<String>(json)?),
            Self::Vector => format!("{:?}", items(json)?.map(str::parse).collect::<Result<Vec<f32>, _>>()?),
        };
        Ok(Some(canonical.into()))
    }
}

fn items(array: &str) -> Result<impl Iterator<Item = &str>> {
    Ok(serde_json::from_str::<Vec<&RawValue>>(array)?.into_iter().map(RawValue::get))
}

/// The significant digits and a power of ten.
fn decimal(number: &str) -> Result<String> {
    let (mantissa, exponent) = number.split_once(['e', 'E']).unwrap_or((number, "0"));
    let (sign, mantissa) = mantissa.strip_prefix('-').map_or(("", mantissa), |rest| ("-", rest));
    let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    let digits = [whole, fraction].concat();
    ensure!(digits.bytes().all(|digit| digit.is_ascii_digit()), "not a number");
    let trimmed = digits.trim_end_matches('0');
    let exponent = exponent.parse::<isize>()? + whole.len().cast_signed() - trimmed.len().cast_signed();
    Ok(if trimmed.is_empty() { "0".into() } else { format!("{sign}{}e{exponent}", trimmed.trim_start_matches('0')) })
}

/// Members are sorted by name, integers keep every digit, and 3.0 is 3.
fn document(json: &str) -> Result<String> {
    Ok(match json.bytes().next().context("an empty document")? {
        b'{' => {
            let members = serde_json::from_str::<Object<'_>>(json)?.0.into_iter();
            let members = members.map(|(name, value)| Ok(format!("{name:?}:{}", document(value.get())?)));
            let mut members = members.collect::<Result<Vec<_>>>()?;
            members.sort();
            format!("{{{}}}", members.join(","))
        }
        b'[' => format!("[{}]", items(json)?.map(document).collect::<Result<Vec<_>>>()?.join(",")),
        b'"' => format!("{:?}", serde_json::from_str::<String>(json)?),
        b't' | b'f' | b'n' => json.to_owned(),
        _ if !json.contains(['.', 'e', 'E']) => json.to_owned(),
        _ => match json.parse::<f64>()? + 0.0 {
            whole if whole.fract() == 0.0 => format!("{whole:.0}"),
            number => format!("{number:?}"),
        },
    })
}

/// The text of an ENUM or SET. A hex label can put any bytes into `ascii`, which MySQL copies to UTF-8 unread.
fn labels(column: &str) -> String {
    let through_ucs2 = format!("CONVERT(CONVERT({column} USING ucs2) USING utf8mb4)");
    format!("IF(CHARSET({column}) = 'ascii', {through_ucs2}, CONVERT({column} USING utf8mb4))")
}

/// Whether a SET has any label, and which. An empty one is not named, since SELECT does not always show it.
fn members<'a>(labels: impl Iterator<Item = &'a str>) -> String {
    let (empty, named): (Vec<_>, Vec<_>) = labels.partition(|label| label.is_empty());
    if empty.is_empty() && named.is_empty() { "none".to_owned() } else { format!("{named:?}") }
}

/// The words, commas and numbers of well-known text. Servers differ in its brackets.
fn geometry(text: &str) -> String {
    static TOKEN: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"[-+]?[0-9.]+(?:[eE][-+]?[0-9]+)?|[A-Z]+|,").expect("valid"));
    let tokens = TOKEN.find_iter(text).map(|token| token.as_str()).filter(|token| *token != "EMPTY");
    let canonical = |token: &str| match token.parse::<f64>() {
        Ok(number) => format!("{:?} ", number + 0.0),
        Err(_) => format!("{} ", token.replace("GEOMCOLL", "GEOMETRYCOLL")),
    };
    tokens.map(canonical).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn agree(form: Form, selected: &str, json: &str) -> bool {
        form.read_json(json).is_ok_and(|cell| cell == form.read_selected(selected.as_bytes()).unwrap())
    }

    #[test]
    fn spelling_does_not_matter() {
        assert!(agree(Form::Decimal, "000.00000012000", "1.2E-7"));
        assert!(agree(Form::Decimal, "0.00", "0E-8"));
        assert!(agree(Form::Float, "0.10000000149011612", "0.1"));
        assert!(agree(Form::Json, r#"{"b": 3.0, "a": ["\u00e9"]}"#, r#"{"a":["é"],"b":3}"#));
        assert!(agree(Form::Geometry, "MULTIPOINT(1 1,2 -2)", r#""MULTIPOINT ((1 1), (2 -2.0))""#));
        assert!(agree(Form::Set, "", "[]"));
        assert!(agree(Form::Set, ",", r#"[""]"#));
    }

    #[test]
    fn every_digit_and_the_json_type_do() {
        assert!(!agree(Form::Decimal, "1234567890.1234567890123", "1234567890.1234567890124"));
        assert!(!agree(Form::Decimal, "10", "1.0"));
        assert!(!agree(Form::Integer, "1", "1.0"));
        assert!(!agree(Form::Integer, "1", r#""1""#));
        assert!(!agree(Form::Text, "1", "1"));
        assert!(!agree(Form::Json, "[18446744073709551615]", "[1.8446744073709552e19]"));
        assert!(!agree(Form::Json, "true", "1"));
        assert!(!agree(Form::Set, "", r#"[""]"#));
    }
}
