//! One message about one row: its value, its key and its headers.

use std::sync::Arc;

use rowtide_change::{Batch, EncodeError, RowImage, SharedHeaders, Subject, murmur2};

use super::avro::Registrar;
use super::frame::Frame;
use super::metadata::{EventTrailer, Facts, Meta};
use super::options::{Converter, Deletes};
use super::plan::{KeyPlan, Plan, ValuePlan};
use super::record::{Missing, Record, RecordWriter};
use super::wire::{Datum, Wire};

/// Marks a delete whose row is known only in part, so that the other columns hold null or the emptiest value of their types.
const PARTIAL: &str = "__rowtide.partial";

/// What a message says of a row.
#[derive(Clone, Copy, Default)]
pub(super) struct RowMessage<'a> {
    pub(super) before: Option<RowImage<'a>>,
    pub(super) after: Option<RowImage<'a>>,
    /// The name and the value of the header that has the row's other key, if that has changed.
    pub(super) other_key: Option<(&'static str, &'a [u8])>,
}

/// All that is reused from one message to the next.
#[derive(Debug, Default)]
pub(super) struct MessageWriter {
    pub(super) registrar: Registrar,
    /// That of the event at hand.
    pub(super) trailer: EventTrailer,
    /// Those of every message.
    pub(super) headers: SharedHeaders,
    pub(super) records: RecordWriter,
    /// Working space.
    pub(super) text: Vec<u8>,
}

impl MessageWriter {
    /// Adds the message, and a tombstone if one is to follow it. An error may leave a part behind.
    #[inline]
    pub(super) fn write(
        &mut self,
        plan: &Plan,
        message: RowMessage<'_>,
        facts: &Facts<'_>,
        batch: &mut Batch,
    ) -> Result<(), EncodeError> {
        let unwrap = plan.value.unwrap.as_deref();
        let is_delete = message.after.is_none();
        let deletes = unwrap.filter(|_| is_delete).map(|unwrap| unwrap.deletes);
        if deletes != Some(Deletes::Nothing) {
            let start = batch.bodies().len();
            let mut is_whole = true;
            if !matches!(deletes, Some(Deletes::Tombstone | Deletes::Null)) {
                is_whole = self.write_value(&plan.value, message, facts, batch.bodies())?;
            } else if let Some(frame) = &plan.value.null_frame {
                frame.write(&plan.value.image, Datum::Null, &mut self.registrar, batch.bodies())?;
            }
            let has_body = batch.bodies().len() > start;
            if self.address(plan, message, batch)? {
                unwrap.into_iter().for_each(|unwrap| self.add_headers(&unwrap.headers, facts, batch));
                if !is_whole {
                    batch.add_header(PARTIAL, b"true");
                }
            }
            if has_body { batch.end_message() } else { batch.end_tombstone() }
        }
        if is_delete
            && facts.options.tombstones
            && unwrap.is_none_or(|it| it.keeps_tombstones)
            && self.address(plan, message, batch)?
        {
            let operations =
                unwrap.iter().flat_map(|unwrap| &unwrap.headers).filter(|(_, meta)| *meta == Meta::Operation);
            operations.for_each(|(name, _)| batch.add_header(name, b"d"));
            batch.end_tombstone();
        }
        Ok(())
    }

    /// Appends the value, and says whether all columns of its rows are known.
    #[inline]
    pub(super) fn write_value(
        &mut self,
        plan: &ValuePlan,
        RowMessage { before, after, .. }: RowMessage<'_>,
        facts: &Facts<'_>,
        out: &mut Vec<u8>,
    ) -> Result<bool, EncodeError> {
        let Self { registrar, trailer, records, .. } = self;
        let converter = plan.frame.converter;
        let wire = converter.wire().of_fields();
        framed(&plan.frame, &plan.row, registrar, records, out, |records, out| {
            let start = out.len();
            let mut write = |image: &RowImage<'_>, missing, out: &mut _| {
                records.write_fields(&plan.row, image, converter, missing, out)
            };
            let is_whole = match (&plan.unwrap, before, after) {
                (None, ..) => {
                    let mut write_image = |label: &[u8], image: Option<RowImage<'_>>, missing, out: &mut Vec<u8>| {
                        out.extend_from_slice(if wire == Wire::Avro { b"" } else { label });
                        let start = out.len();
                        if let Some(image) = image {
                            wire.begin_value(&plan.image, out);
                            let fields = out.len();
                            let is_whole = write(&image, missing, out)?;
                            // An update can do without the row before it, and a wrong one would be retracted.
                            if is_whole || after.is_none() {
                                wire.close(out, fields);
                                return Ok(is_whole);
                            }
                            out.truncate(start);
                        }
                        wire.null(&plan.image, out);
                        Ok::<_, EncodeError>(true)
                    };
                    write_image(b",\"before\":", before, Missing::Fill, out)?
                        & write_image(b",\"after\":", after, Missing::Stop, out)?
                }
                (Some(_), _, Some(after)) => write(&after, Missing::Stop, out)?,
                (Some(_), Some(before), None) => write(&before, Missing::Fill, out)?,
                (Some(_), None, None) => true,
            };
            plan.trailer.write(trailer, facts, out);
            wire.close(out, start);
            Ok(is_whole)
        })
    }

    /// Appends the columns of a key or a row as a JSON object without a schema.
    pub(super) fn write_plain(
        &mut self,
        record: &Record,
        image: &RowImage<'_>,
        converter: Converter,
        missing: Missing,
        out: &mut Vec<u8>,
    ) -> Result<(), EncodeError> {
        let start = out.len();
        self.records.fits.reset();
        self.records.write_fields(record, image, converter, missing, out)?;
        Wire::Json.close(out, start);
        Ok(())
    }

    /// Gives the next message its key and the headers that its tombstone has too. Says whether the sink has addresses.
    #[inline]
    fn address(&mut self, plan: &Plan, message: RowMessage<'_>, batch: &mut Batch) -> Result<bool, EncodeError> {
        let Some([insert, update, delete]) = &plan.subjects else { return Ok(false) };
        let (subject, image) = match (message.before, message.after) {
            (None, after) => (insert, after),
            (Some(_), Some(after)) => (update, Some(after)),
            (before, None) => (delete, before),
        };
        let keys = batch.keys();
        let start = keys.len();
        let mut end = start;
        if let Some((key, image)) = plan.key.as_ref().zip(image) {
            self.write_key(key, &image, keys)?;
            end = keys.len();
            if subject.dead_letter_topic.is_some() {
                self.write_plain(&key.columns, &image, Converter::PLAIN, Missing::Stop, keys)?;
            }
        }
        self.set_address(subject, start..end, message.other_key, batch);
        Ok(true)
    }

    /// Messages without a key go to the first partition, which keeps them in order.
    #[inline]
    pub(super) fn set_address(
        &self,
        subject: &Arc<Subject>,
        key: std::ops::Range<usize>,
        first_header: Option<(&str, &[u8])>,
        batch: &mut Batch,
    ) {
        let hash = if key.is_empty() { 0 } else { murmur2(&batch.keys()[key.clone()]) };
        batch.address(subject, key, hash);
        first_header.into_iter().for_each(|(name, value)| batch.add_header(name, value));
        batch.add_headers(&self.headers);
    }

    #[inline]
    fn write_key(&mut self, key: &KeyPlan, image: &RowImage<'_>, out: &mut Vec<u8>) -> Result<(), EncodeError> {
        let converter = key.frame.converter;
        framed(&key.frame, &key.columns, &mut self.registrar, &mut self.records, out, |records, out| {
            let start = out.len();
            records.write_fields(&key.columns, image, converter, Missing::Stop, out)?;
            out.extend_from_slice(&key.added);
            converter.wire().close(out, start);
            Ok(())
        })
    }

    /// A batch has no header without a value, so one that is null is left out.
    fn add_headers(&mut self, headers: &[(String, Meta)], facts: &Facts<'_>, batch: &mut Batch) {
        for (name, meta) in headers {
            self.text.clear();
            meta.with_value(facts, |value| match value {
                Datum::Text(text) => batch.add_header(name, text.as_bytes()),
                Datum::Int(number) => {
                    Wire::Text.int(number, &mut self.text);
                    batch.add_header(name, &self.text);
                }
                _ => {}
            });
        }
    }
}

/// Appends what `payload` writes, in its `frame`. If a field of `record` turns out to need another form, all is written anew.
#[inline(always)]
pub(super) fn framed<T>(
    frame: &Frame,
    record: &Record,
    registrar: &mut Registrar,
    records: &mut RecordWriter,
    out: &mut Vec<u8>,
    mut payload: impl FnMut(&mut RecordWriter, &mut Vec<u8>) -> Result<T, EncodeError>,
) -> Result<T, EncodeError> {
    let start = out.len();
    records.fits.reset();
    frame.open(registrar, out)?;
    loop {
        let outcome = payload(records, out)?;
        if !std::mem::take(&mut records.fits.has_changed) {
            frame.close(out);
            return Ok(outcome);
        }
        out.truncate(start);
        frame.reopen(record, &records.fits, out);
    }
}
