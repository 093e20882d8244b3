//! What `binlog_row_value_options=PARTIAL_JSON` logs in place of a new value: edits of the old one.

use super::{Json, JsonPath};
use crate::cursor::Cursor;
use crate::value::CellError;

const MALFORMED: CellError = CellError::Malformed("partial JSON update");

/// One edit of a JSON value.
#[derive(Debug, Clone)]
pub struct JsonDiff<'a> {
    /// Where, in the value as the edits before this one have left it.
    pub path: JsonPath<'a>,
    /// What happens there.
    pub edit: JsonEdit<'a>,
}

/// What a [`JsonDiff`] does.
#[derive(Debug, Clone)]
pub enum JsonEdit<'a> {
    /// Replaces a value that exists.
    Replace(Json<'a>),
    /// Adds a member, or an element before the one named. An index beyond either end means that end.
    Insert(Json<'a>),
    /// Removes a member or an element.
    Remove,
}

impl<'a> JsonDiff<'a> {
    /// The edits in a partial cell, in the order in which they apply. They end after an error.
    pub fn read_all(cell: &'a [u8]) -> impl Iterator<Item = Result<Self, CellError>> {
        let mut input = Cursor(cell);
        std::iter::from_fn(move || {
            let operation = input.u8().ok()?;
            Some(Self::take(operation, &mut input).inspect_err(|_| input = Cursor(&[])))
        })
    }

    fn take(operation: u8, input: &mut Cursor<'a>) -> Result<Self, CellError> {
        let mut field = || input.packed_bytes().or(Err(MALFORMED));
        let path = JsonPath::read(field()?)?;
        let edit = match operation {
            0 => JsonEdit::Replace(Json::read(field()?)?),
            1 => JsonEdit::Insert(Json::read(field()?)?),
            2 => JsonEdit::Remove,
            _ => return Err(MALFORMED),
        };
        Ok(Self { path, edit })
    }
}
