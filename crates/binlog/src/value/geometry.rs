//! Spatial values: an SRID, then two-dimensional WKB.
//!
//! Servers let collections nest as deep as their own stack allows. Shapes are therefore read as a flat sequence, with
//! no recursion, and only the cell's size limits the depth.

use super::CellError;
use crate::cursor::Cursor;

const POINT: u32 = 1;
const LINE_STRING: u32 = 2;
const POLYGON: u32 = 3;
const MULTI_POINT: u32 = 4;
const MULTI_LINE_STRING: u32 = 5;
const MULTI_POLYGON: u32 = 6;
const COLLECTION: u32 = 7;

const MALFORMED: CellError = CellError::Malformed("geometry");

/// A spatial value. It iterates over its shapes, each group before its members, and ends after an error.
#[derive(Debug, Clone)]
pub struct Geometry<'a> {
    srid: u32,
    wkb: &'a [u8],
    /// Shapes announced, at any depth, and not yet read.
    pending: u64,
    /// How many of the next shapes belong to a MULTI type, and the type that they must have.
    uniform: (u32, u32),
}

/// One shape of a [`Geometry`].
#[derive(Debug, Clone)]
pub enum Shape<'a> {
    /// A POINT.
    Point(Point),
    /// A LINESTRING.
    LineString(Points<'a>),
    /// A POLYGON: its outline, then its holes.
    Polygon(Rings<'a>),
    /// The start of a group, whose members follow.
    Group {
        /// What it may hold.
        kind: GroupKind,
        /// The number of its direct members.
        members: u32,
    },
}

/// The shapes that consist of other shapes.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum GroupKind {
    /// Points.
    MultiPoint,
    /// Line strings.
    MultiLineString,
    /// Polygons.
    MultiPolygon,
    /// Any shapes, groups too.
    Collection,
}

/// Coordinates in stored order, which for a geographic SRID is longitude first.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Point {
    /// The first coordinate.
    pub x: f64,
    /// The second coordinate.
    pub y: f64,
}

/// The points of a line string or a ring.
#[derive(Debug, Clone)]
pub struct Points<'a>(Fields<'a>);

/// The rings of a polygon.
#[derive(Debug, Clone)]
pub struct Rings<'a>(Fields<'a>);

impl<'a> Geometry<'a> {
    /// Reads the SRID. The shapes are checked as they are reached.
    pub fn read(cell: &'a [u8]) -> Result<Self, CellError> {
        let (srid, wkb) = cell.split_first_chunk().ok_or(MALFORMED)?;
        Ok(Self { srid: u32::from_le_bytes(*srid), wkb, pending: 1, uniform: (0, 0) })
    }

    /// The spatial reference system; 0 is the plane.
    pub fn srid(&self) -> u32 {
        self.srid
    }

    fn read_shape(&mut self) -> Option<Shape<'a>> {
        let (&order @ (0 | 1), bytes) = self.wkb.split_first()? else { return None };
        let mut fields = Fields { bytes: Cursor(bytes), big_endian: order == 0 };
        let code = fields.number()?;
        if let (remaining @ 1.., required) = self.uniform {
            self.uniform = (code == required).then_some((remaining - 1, required))?;
        }
        let shape = match code {
            POINT => Shape::Point(fields.point()?),
            LINE_STRING => Shape::LineString(fields.points()?),
            POLYGON => Shape::Polygon(fields.rings()?),
            MULTI_POINT => self.open(GroupKind::MultiPoint, fields.number()?, Some(POINT))?,
            MULTI_LINE_STRING => self.open(GroupKind::MultiLineString, fields.number()?, Some(LINE_STRING))?,
            MULTI_POLYGON => self.open(GroupKind::MultiPolygon, fields.number()?, Some(POLYGON))?,
            COLLECTION => self.open(GroupKind::Collection, fields.number()?, None)?,
            _ => return None,
        };
        self.wkb = fields.bytes.0;
        Some(shape)
    }

    fn open(&mut self, kind: GroupKind, members: u32, member_code: Option<u32>) -> Option<Shape<'a>> {
        self.pending = self.pending.checked_add(members.into())?;
        self.uniform = member_code.map_or((0, 0), |code| (members, code));
        Some(Shape::Group { kind, members })
    }
}

impl<'a> Iterator for Geometry<'a> {
    type Item = Result<Shape<'a>, CellError>;

    fn next(&mut self) -> Option<Self::Item> {
        self.pending = self.pending.checked_sub(1)?;
        Some(self.read_shape().ok_or(MALFORMED).inspect_err(|_| self.pending = 0))
    }
}

impl Iterator for Points<'_> {
    type Item = Point;

    fn next(&mut self) -> Option<Point> {
        self.0.point()
    }
}

impl<'a> Iterator for Rings<'a> {
    type Item = Points<'a>;

    fn next(&mut self) -> Option<Points<'a>> {
        self.0.points()
    }
}

/// Unread fields, in the byte order of their shape.
#[derive(Debug, Clone, Copy)]
struct Fields<'a> {
    bytes: Cursor<'a>,
    big_endian: bool,
}

impl<'a> Fields<'a> {
    fn little_endian<const N: usize>(&mut self) -> Option<[u8; N]> {
        let mut field = self.bytes.array().ok()?;
        if self.big_endian {
            field.reverse();
        }
        Some(field)
    }

    fn number(&mut self) -> Option<u32> {
        self.little_endian().map(u32::from_le_bytes)
    }

    fn point(&mut self) -> Option<Point> {
        Some(Point { x: f64::from_le_bytes(self.little_endian()?), y: f64::from_le_bytes(self.little_endian()?) })
    }

    fn points(&mut self) -> Option<Points<'a>> {
        let size = usize::try_from(self.number()?).ok()?.checked_mul(2 * size_of::<f64>())?;
        Some(Points(Self { bytes: Cursor(self.bytes.take(size).ok()?), ..*self }))
    }

    fn rings(&mut self) -> Option<Rings<'a>> {
        let count = self.number()?;
        let start = self.bytes.0;
        for _ in 0..count {
            self.points()?;
        }
        Some(Rings(Self { bytes: Cursor(&start[..start.len() - self.bytes.0.len()]), ..*self }))
    }
}
