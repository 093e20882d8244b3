//! ENUM and SET values.

use std::sync::Arc;

use super::{ValueError, write_array};
use crate::block::Snippet;
use crate::escape::write_string;

/// The labels of one column, escaped once. They are text in every charset, `binary` too.
#[derive(Debug, Clone)]
pub(super) struct Labels {
    pub(super) plain: Arc<[String]>,
    quoted: Box<[Snippet]>,
}

impl Labels {
    pub(super) fn new(labels: Arc<[String]>) -> Self {
        let quote = |label: &String| {
            let mut quoted = Vec::new();
            write_string(&mut quoted, label);
            Snippet::new(&quoted)
        };
        Self { quoted: labels.iter().map(quote).collect(), plain: labels }
    }

    /// Appends label `number`. 0, which a lenient server stores for a value that is no label, is `null`.
    #[inline(always)]
    pub(super) fn write_enum(&self, out: &mut Vec<u8>, number: u64) -> Result<(), ValueError> {
        match number {
            0 => out.extend_from_slice(b"null"),
            _ => label(&self.quoted, number)?.write(out),
        }
        Ok(())
    }

    /// Appends the labels in `mask` as an array, in the order of their definition.
    pub(super) fn write_set(&self, out: &mut Vec<u8>, mask: u64) -> Result<(), ValueError> {
        write_array(out, numbers(mask), |out, number| self.write_enum(out, number))
    }

    /// Appends label `number` without quotes or escapes.
    pub(super) fn write_enum_text(&self, out: &mut String, number: u64) -> Result<(), ValueError> {
        out.push_str(if number == 0 { "null" } else { label(&self.plain, number)? });
        Ok(())
    }

    /// Appends the labels in `mask` as Java prints a list: `[a, b]`.
    pub(super) fn write_set_text(&self, out: &mut String, mask: u64) -> Result<(), ValueError> {
        out.push('[');
        for (index, number) in numbers(mask).enumerate() {
            if index > 0 {
                out.push_str(", ");
            }
            self.write_enum_text(out, number)?;
        }
        out.push(']');
        Ok(())
    }
}

/// Labels count from 1.
#[inline]
pub(super) fn label<T>(labels: &[T], number: u64) -> Result<&T, ValueError> {
    let label = usize::try_from(number - 1).ok().and_then(|index| labels.get(index));
    label.ok_or(ValueError::UnknownLabel { number, known: labels.len() })
}

fn numbers(mut mask: u64) -> impl Iterator<Item = u64> {
    std::iter::from_fn(move || {
        let lowest = mask.trailing_zeros();
        mask &= mask.checked_sub(1)?;
        Some(u64::from(lowest) + 1)
    })
}
