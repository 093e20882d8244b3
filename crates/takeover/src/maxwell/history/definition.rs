//! Tables and deltas as Maxwell spells them.
//!
//! That spelling lacks lengths, unique keys, the character sets of labels, and all that only MariaDB has.

use std::sync::Arc;

use rowtide_charset::Charset;
use rowtide_schema::{Catalog, Column, DataType, Edit, GeometryKind, IntSize, Labels, Table, TableName, TextSize};
use serde::{Deserialize, Serialize};

/// One item of the column `deltas`.
#[derive(Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "kebab-case")]
pub(super) enum Delta {
    DatabaseCreate { database: String, charset: Option<String> },
    DatabaseAlter { database: String, charset: Option<String> },
    DatabaseDrop { database: String },
    TableCreate { database: String, table: String, def: Definition },
    TableAlter { database: String, table: String, old: Option<Definition>, def: Definition },
    TableDrop { database: String, table: String },
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Definition {
    pub(super) database: String,
    pub(super) charset: Option<String>,
    pub(super) table: String,
    #[serde(rename = "primary-key")]
    pub(super) primary_key: Option<Vec<String>>,
    pub(super) columns: Vec<ColumnDefinition>,
}

#[derive(Debug, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct ColumnDefinition {
    #[serde(rename = "type")]
    pub(super) kind: String,
    pub(super) name: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) signed: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) charset: Option<String>,
    #[serde(rename = "enum-values", skip_serializing_if = "Option::is_none")]
    pub(super) labels: Option<Vec<String>>,
    #[serde(rename = "column-length", skip_serializing_if = "Option::is_none")]
    pub(super) fraction: Option<u8>,
}

impl Delta {
    /// Does to `catalog` what Maxwell does to its schema.
    pub(super) fn apply(self, catalog: &mut Catalog, is_mariadb: bool) {
        let edit = match self {
            Self::DatabaseAlter { charset: None, .. } => return,
            Self::DatabaseCreate { database: name, charset } | Self::DatabaseAlter { database: name, charset } => {
                match charset.as_deref().and_then(Charset::from_name) {
                    Some(charset) => Edit::PutDatabase { name, charset, collation: None },
                    None => Edit::MarkDatabaseUnknown { name },
                }
            }
            Self::DatabaseDrop { database } => Edit::DropDatabase { name: database },
            Self::TableCreate { def, .. } => def.edit(catalog, is_mariadb),
            Self::TableAlter { database, table, def, .. } => {
                catalog.replay(&Edit::DropTable(TableName::new(database, table)));
                def.edit(catalog, is_mariadb)
            }
            Self::TableDrop { database, table } => Edit::DropTable(TableName::new(database, table)),
        };
        catalog.replay(&edit);
    }

    /// In ASCII, since the column cannot hold every character, and Maxwell reads it in Java's default encoding.
    pub(super) fn to_json(&self) -> String {
        let json = serde_json::to_string(self).expect("a delta holds only strings and numbers");
        let unit = |unit: u16| match u8::try_from(unit).ok().filter(u8::is_ascii) {
            Some(ascii) => char::from(ascii).to_string(),
            None => format!("\\u{unit:04x}"),
        };
        if json.is_ascii() { json } else { json.encode_utf16().map(unit).collect() }
    }
}

impl Definition {
    pub(super) fn of(table: &Table) -> Self {
        let key = table.primary_key.iter().filter_map(|&index| Some(table.columns.get(index)?.name.to_string()));
        Self {
            database: table.name.database.clone(),
            charset: Some(charset_name(table.charset)),
            table: table.name.table.clone(),
            primary_key: Some(key.collect()),
            columns: table.columns.iter().map(ColumnDefinition::of).collect(),
        }
    }

    /// What puts it into `catalog`. A type or character set that is not known leaves the table unknown.
    pub(super) fn edit(self, catalog: &Catalog, is_mariadb: bool) -> Edit {
        let name = TableName::new(self.database, self.table);
        let table = || {
            let charset = named_or(self.charset.as_deref(), catalog.database_charset(&name.database))?;
            let column = |own: &ColumnDefinition| Some(Column::new(&own.name, own.data_type(charset, is_mariadb)?));
            let columns = self.columns.iter().map(column).collect::<Option<Vec<_>>>().filter(|all| !all.is_empty())?;
            let table = Table::new(name.clone(), charset, columns, Vec::new());
            let key = self.primary_key.iter().flatten().filter_map(|name| table.column_index(name));
            Some(Table { primary_key: key.collect(), ..table })
        };
        table().map(Arc::new).map_or(Edit::MarkUnknown(name), Edit::PutTable)
    }
}

impl ColumnDefinition {
    fn of(column: &Column) -> Self {
        // Maxwell cannot load a history in which any column has one of these types. It gets their bytes instead.
        let data_type = match &column.data_type {
            DataType::Uuid | DataType::Inet4 | DataType::Inet6 => &DataType::Char { charset: Charset::BINARY },
            DataType::Vector => &DataType::VarChar { charset: Charset::BINARY },
            other => other,
        };
        let mut own = Self { kind: data_type.name().to_owned(), name: column.name.to_string(), ..Self::default() };
        match *data_type {
            DataType::Int { unsigned, .. } => own.signed = Some(!unsigned),
            DataType::Char { charset } | DataType::VarChar { charset } | DataType::Text { charset, .. } => {
                own.charset = Some(charset_name(charset));
            }
            DataType::Enum { ref labels, .. } | DataType::Set { ref labels, .. } => own.labels = Some(labels.to_vec()),
            DataType::Time { fraction } | DataType::DateTime { fraction } | DataType::Timestamp { fraction } => {
                own.fraction = Some(fraction);
            }
            _ => {}
        }
        own
    }

    fn data_type(&self, table_charset: Charset, is_mariadb: bool) -> Option<DataType> {
        use {DataType as D, GeometryKind as G};
        let charset = match self.kind.ends_with("binary") || self.kind.ends_with("blob") {
            true => Charset::BINARY,
            false => named_or(self.charset.as_deref(), Some(table_charset))?,
        };
        let unsigned = self.signed != Some(true);
        let fraction = self.fraction.unwrap_or(0);
        let labels = || self.labels.clone().map(|texts| Labels::described(texts, Charset::UTF8MB4));
        Some(match self.kind.as_str() {
            "tinyint" => D::Int { size: IntSize::Tiny, unsigned },
            "smallint" => D::Int { size: IntSize::Small, unsigned },
            "mediumint" => D::Int { size: IntSize::Medium, unsigned },
            "int" => D::Int { size: IntSize::Normal, unsigned },
            "bigint" => D::Int { size: IntSize::Big, unsigned },
            "char" | "binary" => D::Char { charset },
            "varchar" | "varbinary" => D::VarChar { charset },
            "tinytext" | "tinyblob" => D::Text { size: TextSize::Tiny, charset },
            "text" | "blob" => D::Text { size: TextSize::Normal, charset },
            "mediumtext" | "mediumblob" => D::Text { size: TextSize::Medium, charset },
            "longtext" | "longblob" => D::Text { size: TextSize::Long, charset },
            "enum" => D::Enum { labels: labels()?, charset },
            "set" => D::Set { labels: labels()?, charset },
            "json" if is_mariadb => D::JsonText { size: TextSize::Long, charset: Charset::UTF8MB4 },
            kind => {
                let times = [D::Time { fraction }, D::DateTime { fraction }, D::Timestamp { fraction }];
                let plain = [D::Float, D::Double, D::Decimal, D::Bit, D::Year, D::Date, D::Json];
                let shapes = [G::Geometry, G::Point, G::LineString, G::Polygon];
                let collections = [G::MultiPoint, G::MultiLineString, G::MultiPolygon, G::GeometryCollection];
                let spatial = shapes.into_iter().chain(collections).map(D::Geometry);
                times.into_iter().chain(plain).chain(spatial).find(|data_type| data_type.name() == kind)?
            }
        })
    }
}

/// Most releases of Maxwell do not know the name `utf8mb3`.
pub(super) fn charset_name(charset: Charset) -> String {
    if charset == Charset::UTF8MB3 { Charset::UTF8 } else { charset }.name().to_owned()
}

/// Maxwell stores a missing name as NULL, as nothing, or as the text of Java's null.
fn named_or(name: Option<&str>, inherited: Option<Charset>) -> Option<Charset> {
    name.filter(|name| !matches!(*name, "" | "null")).map_or(inherited, Charset::from_name)
}
