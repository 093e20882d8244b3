//! A table's definition, as a consumer sees it.

use std::fmt;
use std::sync::Arc;

use rowtide_charset::{Charset, Collation};
use rowtide_schema::{self as schema, DataType, DefaultValue, IntSize, TextSize, same_identifier};

use crate::filter::without_values;
use crate::{ColumnRule, Mask, Route, ValueUse};

/// A table's definition at one point of the stream, without the columns that rules leave out.
///
/// A masked column has the type of the values that stand in for its own.
///
/// It is cheap to clone and may be kept. It is displayed as `database.table`.
#[derive(Clone, PartialEq, Eq)]
pub struct Table {
    pub(super) definition: Arc<schema::Table>,
    /// The places of its columns in the definition, and so in row images.
    pub(super) shown: Arc<[usize]>,
    route: Arc<Route>,
    /// The places of its key's columns in the definition.
    key: Arc<[usize]>,
}

impl Table {
    /// `rules` has one for each column.
    pub(super) fn new(definition: &Arc<schema::Table>, rules: &[ColumnRule], route: Route, key: &[usize]) -> Self {
        let shown = (0..rules.len()).filter(|&index| rules[index].allows(ValueUse::Body));
        let mut definition = without_values(definition, rules);
        for (index, rule) in rules.iter().enumerate() {
            let data_type = match rule {
                ColumnRule::Mask(Mask::Integer(_)) => DataType::Int { size: IntSize::Big, unsigned: false },
                ColumnRule::Mask(Mask::Text(_) | Mask::Hash | Mask::First(_) | Mask::Last(_)) => {
                    DataType::Text { size: TextSize::Normal, charset: Charset::UTF8MB4 }
                }
                ColumnRule::Mask(Mask::Null) => {
                    Arc::make_mut(&mut definition).columns[index].nullable = Some(true);
                    continue;
                }
                _ => continue,
            };
            let column = &mut Arc::make_mut(&mut definition).columns[index];
            *column = schema::Column { nullable: column.nullable, ..schema::Column::new(&column.name, data_type) };
        }
        let tells_rows_apart =
            |index: &usize| matches!(rules.get(*index), Some(ColumnRule::Keep | ColumnRule::Mask(Mask::Hash)));
        if !definition.primary_key.iter().all(tells_rows_apart) {
            Arc::make_mut(&mut definition).primary_key.clear();
        }
        let key = if key.iter().all(tells_rows_apart) { key } else { &[] };
        Self { definition, shown: shown.collect(), route: route.into(), key: key.into() }
    }

    /// The name of its database, after any rule of `rename`.
    pub fn database(&self) -> &str {
        &self.route.name.database
    }

    /// Its name within that database.
    pub fn name(&self) -> &str {
        &self.route.name.table
    }

    /// The `source_name` of its stream.
    pub fn source(&self) -> Option<&str> {
        self.route.source.as_deref()
    }

    /// Its database and its name on the server, if `rename` merges it with other tables. Their rows may have the same
    /// keys, and a truncation or a schema change is of this shard alone.
    pub fn shard(&self) -> Option<(&str, &str)> {
        self.route.shard.as_ref().map(|shard| (&*shard.database, &*shard.table))
    }

    /// Its columns in order, generated and invisible ones too.
    #[inline]
    pub fn columns(&self) -> impl ExactSizeIterator<Item = Column<'_>> {
        self.shown.iter().map(|&index| Column(&self.definition.columns[index]))
    }

    /// The column called `name`, in any case.
    pub fn column(&self, name: &str) -> Option<Column<'_>> {
        self.find(name).map(|(_, column)| column)
    }

    /// The columns of its primary key, in key order.
    ///
    /// There are none if it has no such key, or if a rule other than `hash` keeps it from telling rows apart.
    pub fn primary_key(&self) -> impl Iterator<Item = Column<'_>> {
        self.columns_at(&self.definition.primary_key)
    }

    /// The same for the key that tells its rows apart in this stream: that of `key_columns` or `key_by_unique_key`,
    /// and else the primary key.
    pub fn key(&self) -> impl Iterator<Item = Column<'_>> {
        self.columns_at(&self.key)
    }

    fn columns_at<'a>(&'a self, places: &'a [usize]) -> impl Iterator<Item = Column<'a>> {
        places.iter().filter_map(|&index| self.definition.columns.get(index).map(Column))
    }

    /// A column, with its place among those that are shown.
    #[inline]
    pub(super) fn find(&self, name: &str) -> Option<(usize, Column<'_>)> {
        let columns = || self.columns().enumerate();
        // Nearly every caller spells the name as it was declared, which is far quicker to test.
        let exact = columns().find(|(_, column)| column.name() == name);
        exact.or_else(|| columns().find(|(_, column)| same_identifier(column.name(), name)))
    }
}

impl fmt::Display for Table {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.route.name.fmt(f)
    }
}

impl fmt::Debug for Table {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{self} ")?;
        f.debug_list().entries(self.columns()).finish()
    }
}

/// A column of a [`Table`].
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Column<'a>(&'a schema::Column);

impl<'a> Column<'a> {
    /// Its name, in the case in which it was declared.
    #[inline]
    pub fn name(&self) -> &'a str {
        &self.0.name
    }

    /// Its type in lower case and without arguments, whichever synonym declared it: `int`, `varchar`, `point`.
    pub fn type_name(&self) -> &'static str {
        self.0.data_type.name()
    }

    /// The characters of a `CHAR` or a `VARCHAR`, or the bytes of their binary kin.
    pub fn length(&self) -> Option<u16> {
        self.0.length
    }

    /// The digits of a `DECIMAL`, or of a `FLOAT` or `DOUBLE` that declares them; the bits of a `BIT`; the dimensions of a
    /// `VECTOR`.
    pub fn precision(&self) -> Option<u16> {
        self.0.precision
    }

    /// How many of those digits follow the point.
    pub fn scale(&self) -> Option<u8> {
        self.0.scale
    }

    /// Whether it may hold NULL. That is assumed while it is not known, as for a definition from a table map.
    pub fn is_nullable(&self) -> bool {
        self.0.nullable != Some(false)
    }

    /// Its default. There is none if that is NULL or not known, or if a rule hides the column's values.
    pub fn default(&self) -> Option<ColumnDefault<'a>> {
        match self.0.default.as_deref()? {
            DefaultValue::Literal(text) => Some(ColumnDefault::Literal(text)),
            DefaultValue::Bytes(bytes) => Some(ColumnDefault::Bytes(bytes)),
            DefaultValue::CurrentTimestamp => Some(ColumnDefault::CurrentTimestamp),
            DefaultValue::Expression(expression) => Some(ColumnDefault::Expression(expression.sql())),
            DefaultValue::Unknown => None,
        }
    }

    /// Whether it is declared `AUTO_INCREMENT`.
    pub fn is_auto_increment(&self) -> bool {
        self.0.auto_increment
    }

    /// The SQL by which the server computes it, if it is a generated column.
    pub fn formula(&self) -> Option<&'a str> {
        self.0.generated.as_deref().map(|generated| generated.expression.sql())
    }

    /// The collation of its text, if it has any and that is known.
    pub fn collation(&self) -> Option<&'static str> {
        self.0.collation.map(Collation::name)
    }

    /// Whether it is an `UNSIGNED` integer.
    pub fn is_unsigned(&self) -> bool {
        matches!(self.0.data_type, DataType::Int { unsigned: true, .. })
    }

    /// The character set in which the server stores it, if it has one.
    pub fn charset(&self) -> Option<&'static str> {
        self.0.data_type.charset().map(Charset::name)
    }

    /// The labels of an `ENUM` or a `SET`, in order. Other types have none.
    pub fn labels(&self) -> impl ExactSizeIterator<Item = &'a str> + use<'a> {
        let labels: &[String] = match &self.0.data_type {
            DataType::Enum { labels, .. } | DataType::Set { labels, .. } => labels,
            _ => &[],
        };
        labels.iter().map(String::as_str)
    }

    /// The digits that a `TIME`, `DATETIME` or `TIMESTAMP` keeps of a second's fraction.
    pub fn fraction_digits(&self) -> Option<u8> {
        match self.0.data_type {
            DataType::Time { fraction } | DataType::DateTime { fraction } | DataType::Timestamp { fraction } => {
                Some(fraction)
            }
            _ => None,
        }
    }
}

/// What a [`Column`] gets where an `INSERT` leaves it out.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum ColumnDefault<'a> {
    /// A value as `SELECT` shows it, such as `1.50`. A `BIT` is a number, and a `TIMESTAMP` is in UTC.
    Literal(&'a str),
    /// The value of a binary column.
    Bytes(&'a [u8]),
    /// `CURRENT_TIMESTAMP`, or a synonym.
    CurrentTimestamp,
    /// Any other SQL. That includes a literal which the server has to round or reinterpret.
    Expression(&'a str),
}

impl fmt::Debug for Column<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?} {}{}", self.name(), self.type_name(), if self.is_unsigned() { " unsigned" } else { "" })
    }
}
