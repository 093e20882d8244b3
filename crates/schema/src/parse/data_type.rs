//! Type names with their synonyms and arguments.

use rowtide_charset::Charset;

use super::cursor::Cursor;
use super::lexer::Token;
use super::literal;
use crate::ast::{Attributes, DeclaredColumn, DeclaredType, Detail, Label};
use crate::error::{NotUnderstood, Result, quoted};
use crate::session::Mode;
use crate::{DataType, GeometryKind, IntSize, TextSize};

/// `FLOAT(p)` with more bits of precision than this is a `DOUBLE`.
const FLOAT_PRECISION: u32 = 24;

/// Spellings of several words, each with the word that means the same. A longer one precedes its beginning.
const PHRASES: [(&str, &str); 16] = [
    ("NATIONAL CHAR VARYING", "nvarchar"),
    ("NATIONAL CHARACTER VARYING", "nvarchar"),
    ("NATIONAL VARCHAR", "nvarchar"),
    ("NATIONAL VARCHARACTER", "nvarchar"),
    ("NCHAR VARCHAR", "nvarchar"),
    ("NCHAR VARCHARACTER", "nvarchar"),
    ("NCHAR VARYING", "nvarchar"),
    ("NATIONAL CHAR", "nchar"),
    ("NATIONAL CHARACTER", "nchar"),
    ("CHAR VARYING", "varchar"),
    ("CHARACTER VARYING", "varchar"),
    ("LONG VARBINARY", "mediumblob"),
    ("LONG VARCHAR", "mediumtext"),
    ("LONG VARCHARACTER", "mediumtext"),
    ("LONG CHAR VARYING", "mediumtext"),
    ("LONG CHARACTER VARYING", "mediumtext"),
];

/// Reads a type, and returns the column `name` as it is before any attributes.
pub(super) fn typed_column(cursor: &mut Cursor<'_>, name: String) -> Result<DeclaredColumn> {
    let type_name = type_name(cursor)?;
    let mariadb_json = type_name == "json" && cursor.session().version.is_mariadb();
    let mut sizes = if matches!(&*type_name, "bool" | "boolean") { vec![1] } else { Vec::new() };
    let data_type = match type_name.as_str() {
        "enum" => DeclaredType::Enum(cursor.list_in_parentheses(label)?),
        "set" => DeclaredType::Set(cursor.list_in_parentheses(label)?),
        _ if mariadb_json => DeclaredType::Text(TextSize::Long),
        _ => {
            if cursor.at_symbol('(') {
                sizes = cursor.list_in_parentheses(Cursor::number)?;
            }
            string_type(&type_name, sizes.first().copied(), cursor)
                .or_else(|| final_type(&type_name, &sizes, cursor).map(DeclaredType::Final))
                .ok_or_else(|| NotUnderstood::Type(quoted(&type_name)))?
        }
    };
    let charset = match type_name.as_str() {
        "binary" | "varbinary" | "raw" | "tinyblob" | "blob" | "mediumblob" | "longblob" => Some(Charset::BINARY),
        "nchar" | "nvarchar" => Some(Charset::UTF8),
        _ => mariadb_json.then_some(Charset::UTF8MB4),
    };
    let is_serial = type_name == "serial";
    let attributes = Detail(Attributes {
        synonym: matches!(&*type_name, "bool" | "boolean" | "integer" | "numeric")
            .then(|| type_name.to_uppercase().into()),
        collation: mariadb_json.then(|| "utf8mb4_bin".to_owned()),
        nullable: is_serial.then_some(false),
        auto_increment: is_serial,
        ..Attributes::default()
    });
    Ok(DeclaredColumn { name, data_type, charset, json_check: mariadb_json, row_end: false, sizes, attributes })
}

/// The type as one word in lower case, after MariaDB's schemas of types have mapped it.
fn type_name(cursor: &mut Cursor<'_>) -> Result<String> {
    let session = cursor.session();
    let mut oracle = session.has_mode(Mode::Oracle);
    let mut maxdb = session.has_mode(Mode::MaxDb);
    if cursor.ahead().at_symbol('.') {
        (oracle, maxdb) = match cursor.name()?.as_str() {
            "mariadb_schema" => (false, false),
            "oracle_schema" => (true, false),
            "maxdb_schema" => (false, true),
            other => return Err(NotUnderstood::Type(quoted(other))),
        };
        cursor.advance();
    }
    if let Some((_, word)) = PHRASES.iter().find(|(phrase, _)| cursor.eat(phrase)) {
        return Ok((*word).to_owned());
    }
    let name = cursor.name()?.to_ascii_lowercase();
    cursor.eat("PRECISION");
    Ok(match name.as_str() {
        "date" if oracle => "datetime".to_owned(),
        "timestamp" if maxdb && !oracle => "datetime".to_owned(),
        _ => name,
    })
}

fn string_type(name: &str, length: Option<u32>, cursor: &Cursor<'_>) -> Option<DeclaredType> {
    let session = cursor.session();
    Some(match (name, length) {
        ("char" | "character" | "nchar" | "binary", _) => DeclaredType::Char(length.unwrap_or(1)),
        ("varchar" | "varcharacter" | "varchar2" | "nvarchar" | "varbinary" | "raw", Some(length)) => {
            DeclaredType::VarChar(length)
        }
        ("blob", None) if session.has_mode(Mode::Oracle) => DeclaredType::Text(TextSize::Long),
        ("text" | "blob", Some(length)) if length > 0 || session.version.is_mysql_since(80000) => {
            DeclaredType::TextFor(length)
        }
        ("tinytext" | "tinyblob", _) => DeclaredType::Text(TextSize::Tiny),
        ("text" | "blob", _) => DeclaredType::Text(TextSize::Normal),
        ("mediumtext" | "mediumblob" | "long", _) => DeclaredType::Text(TextSize::Medium),
        ("longtext" | "longblob" | "clob" | "xmltype", _) => DeclaredType::Text(TextSize::Long),
        _ => return None,
    })
}

fn final_type(name: &str, sizes: &[u32], cursor: &Cursor<'_>) -> Option<DataType> {
    let int = |size| DataType::Int { size, unsigned: false };
    let fraction = || u8::try_from(sizes.first().copied().unwrap_or(0)).ok();
    Some(match name {
        "tinyint" | "int1" | "bool" | "boolean" => int(IntSize::Tiny),
        "smallint" | "int2" => int(IntSize::Small),
        "mediumint" | "middleint" | "int3" => int(IntSize::Medium),
        "int" | "integer" | "int4" => int(IntSize::Normal),
        "bigint" | "int8" => int(IntSize::Big),
        "serial" => DataType::Int { size: IntSize::Big, unsigned: true },
        "float" | "float4" if matches!(sizes, [precision] if *precision > FLOAT_PRECISION) => DataType::Double,
        "float" | "float4" => DataType::Float,
        "real" if cursor.session().has_mode(Mode::RealAsFloat) => DataType::Float,
        "double" | "float8" | "real" => DataType::Double,
        "number" if sizes.is_empty() => DataType::Double,
        "decimal" | "dec" | "numeric" | "fixed" | "number" => DataType::Decimal,
        "bit" => DataType::Bit,
        "year" | "sql_tsi_year" => DataType::Year,
        "date" => DataType::Date,
        "time" => DataType::Time { fraction: fraction()? },
        "datetime" => DataType::DateTime { fraction: fraction()? },
        "timestamp" => DataType::Timestamp { fraction: fraction()? },
        "json" => DataType::Json,
        "geometry" => DataType::Geometry(GeometryKind::Geometry),
        "point" => DataType::Geometry(GeometryKind::Point),
        "linestring" => DataType::Geometry(GeometryKind::LineString),
        "polygon" => DataType::Geometry(GeometryKind::Polygon),
        "multipoint" => DataType::Geometry(GeometryKind::MultiPoint),
        "multilinestring" => DataType::Geometry(GeometryKind::MultiLineString),
        "multipolygon" => DataType::Geometry(GeometryKind::MultiPolygon),
        "geometrycollection" | "geomcollection" => DataType::Geometry(GeometryKind::GeometryCollection),
        "vector" => DataType::Vector,
        "uuid" => DataType::Uuid,
        "inet4" => DataType::Inet4,
        "inet6" => DataType::Inet6,
        _ => return None,
    })
}

fn label(cursor: &mut Cursor<'_>) -> Result<Label> {
    let Token::Bytes { digits, bits } = cursor.token else { return cursor.text().map(Label::Text) };
    let bytes = literal::bytes(digits, bits).ok_or_else(|| cursor.unexpected())?;
    cursor.advance();
    Ok(Label::Bytes(bytes))
}
