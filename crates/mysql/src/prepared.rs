//! Queries in the binary protocol, the only one in which a FLOAT comes with all its digits.

use mysql_common::constants::Command;
use mysql_common::io::ParseBuf;

use crate::connection::Connection;
use crate::error::{Cause, Result};
use crate::wire::{OK, is_end};

/// How a column of a result is sent.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Field {
    /// The protocol's number for its type.
    pub(crate) code: u8,
    /// The most bytes of a string, the bits of a BIT, or the characters of a number.
    pub(crate) length: u32,
    /// Digits after the point.
    pub(crate) decimals: u8,
}

impl Field {
    fn read(packet: &[u8]) -> Option<Self> {
        let [.., _, _, _, _, _, _, _, a, b, c, d, code, _, _, decimals, _, _] = *packet else { return None };
        Some(Self { code, length: u32::from_le_bytes([a, b, c, d]), decimals })
    }
}

/// A result that is on its way. If it is dropped before its end, the connection cannot be used again.
pub(crate) struct BinaryRows<'a> {
    connection: &'a mut Connection,
    statement: u32,
    pub(crate) fields: Vec<Field>,
}

impl Connection {
    /// Has the server parse `sql` and resolve its names, without running it.
    pub(crate) fn check_statement(&mut self, sql: &str) -> Result<()> {
        let statement = self.prepare(sql)?;
        self.close_statement(statement)
    }

    pub(crate) fn query_binary(&mut self, sql: &str) -> Result<BinaryRows<'_>> {
        let statement = self.prepare(sql)?;
        // No cursor, and one run.
        self.send(&[&[Command::COM_STMT_EXECUTE as u8][..], &statement.to_le_bytes(), &[0, 1, 0, 0, 0]].concat())?;
        match self.wire.receive().map(drop).and_then(|()| self.read_fields()) {
            Ok(fields) => Ok(BinaryRows { connection: self, statement, fields }),
            Err(cause) => Err(self.fail_statement(statement, cause)),
        }
    }

    fn prepare(&mut self, sql: &str) -> Result<u32> {
        self.send(&[&[Command::COM_STMT_PREPARE as u8], sql.as_bytes()].concat())?;
        let (statement, parameters) = self.read_preparation().map_err(|cause| self.fail(cause))?;
        self.unfinished = false;
        if parameters > 0 {
            self.close_statement(statement)?;
            return Err(self.error(Cause::Unfit("the condition has a `?`, for which there is no value".to_owned())));
        }
        Ok(statement)
    }

    /// The statement's number, and how many parameters it has.
    fn read_preparation(&mut self) -> Result<(u32, u16), Cause> {
        let read = |packet| {
            let mut head = ParseBuf(packet);
            head.checked_eat_u8().filter(|status| *status == OK)?;
            Some((head.checked_eat_u32_le()?, head.checked_eat_u16_le()?, head.checked_eat_u16_le()?))
        };
        let (statement, columns, parameters) = read(self.wire.receive()?).ok_or(Cause::Protocol("reply"))?;
        for _ in [parameters, columns].into_iter().filter(|count| *count > 0) {
            while !is_end(self.wire.receive()?) {}
        }
        Ok((statement, parameters))
    }

    fn read_fields(&mut self) -> Result<Vec<Field>, Cause> {
        let mut fields = Vec::new();
        loop {
            match self.wire.receive()? {
                packet if is_end(packet) => return Ok(fields),
                _ if fields.len() > usize::from(u16::MAX) => return Err(Cause::Protocol("reply")),
                packet => fields.push(Field::read(packet).ok_or(Cause::Protocol("column"))?),
            }
        }
    }

    /// The server does not answer this.
    fn close_statement(&mut self, statement: u32) -> Result<()> {
        self.send(&[&[Command::COM_STMT_CLOSE as u8][..], &statement.to_le_bytes()].concat())?;
        self.unfinished = false;
        Ok(())
    }

    fn fail_statement(&mut self, statement: u32, cause: Cause) -> crate::Error {
        let error = self.fail(cause);
        // A connection that cannot take this has freed the statement, and fails at its next use.
        let _ = self.close_statement(statement);
        error
    }
}

impl BinaryRows<'_> {
    /// Shows `read` the next row: a byte, a NULL bit for each column from the third bit on, and the other values.
    /// Returns `false` instead at the end, after which it must not be called again.
    #[inline]
    pub(crate) fn next_row(&mut self, read: impl FnOnce(&[u8]) -> Result<(), Cause>) -> Result<bool> {
        let outcome = self.connection.wire.receive().and_then(|packet| match is_end(packet) {
            true => Ok(false),
            false => read(packet).map(|()| true),
        });
        let is_row = outcome.map_err(|cause| self.connection.fail_statement(self.statement, cause))?;
        if !is_row {
            self.connection.unfinished = false;
            self.connection.close_statement(self.statement)?;
        }
        Ok(is_row)
    }
}
