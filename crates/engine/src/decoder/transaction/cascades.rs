//! The rows that a transaction's events change through foreign keys.

use rowtide_binlog::{Event, ServerVersion};
use rowtide_change::Encoder;

use super::{Transaction, origin};
use crate::decoder::cascades::Pass;
use crate::decoder::gaps::Disposition;
use crate::decoder::observer::Observer;
use crate::decoder::{DecodeState, Failure};

impl<E: Encoder, O: Observer> Transaction<'_, E, O> {
    /// Takes a rows event where any mapped table has a part in cascades. Children come before their parents, as in the log of
    /// a server that logs them.
    #[inline(never)]
    pub(super) fn rows_with_cascades(&mut self, event: &Event<'_>, version: ServerVersion) -> Result<(), Failure> {
        let DecodeState { routes, definitions, writer, .. } = &mut *self.state;
        routes.tell_query(&mut writer.encoder, definitions.catalog());
        self.with_pass(event, |pass| pass.follow(event, version))?;
        if self.disposition == Disposition::Deliver {
            self.rows(event, version)?;
        }
        if self.state.cascades.has_unnamed() { self.with_pass(event, |pass| pass.write_unnamed()) } else { Ok(()) }
    }

    #[inline]
    fn with_pass(
        &mut self,
        event: &Event<'_>,
        work: impl FnOnce(&mut Pass<'_, E, O>) -> Result<(), Failure>,
    ) -> Result<(), Failure> {
        let DecodeState { cascades, jobs, definitions, writer, .. } = &mut *self.state;
        let mut pass = Pass {
            origin: origin(event, self.file, definitions.schema_id()),
            cascades,
            definitions,
            writer,
            observer: &mut *self.observer,
            jobs,
            disposition: self.disposition,
            commit: self.commit,
            is_xa: self.was_prepared,
            has_written: false,
        };
        work(&mut pass)?;
        if pass.has_written {
            self.effects.is_urgent = true;
            self.effects.began.get_or_insert(event.timestamp);
        }
        Ok(())
    }
}
