//! The formats of messages. Each is a folder with an [`Encoder`], and a line in the list below.

pub mod canal;
mod column_rules;
pub mod debezium;
mod json;
pub mod maxwell;
pub mod options;
mod output;
mod splitting;
#[cfg(test)]
mod tests;
mod topics;
pub mod typed;

use rowtide_change::{Encoder, MessageReader};
use rowtide_options::Group;

pub use column_rules::read_mask_key;
pub use output::OutputOptions;

/// Something that is to be done with whichever encoder the options choose. It is compiled once for each.
pub trait WithEncoder {
    /// What it gives.
    type Output;

    /// Does it.
    fn call<E: Encoder>(self, encoder: E) -> Self::Output;
}

/// Each line names a format, the type of its own options, the functions that make its encoder and its reader, and the
/// groups that declare its options.
macro_rules! formats {
    ($($(#[$doc:meta])* $name:ident($options:ty) => $new:expr, $read:expr, [$($group:expr),*];)+) => {
        /// A format, with the options that only it has.
        #[derive(Debug, Clone)]
        pub enum Format {
            $($(#[$doc])* $name($options),)+
        }

        impl Format {
            /// The declarations of all formats' options.
            pub const OPTION_GROUPS: &[&Group] = &[$($(&$group,)*)+];
        }

        impl OutputOptions {
            /// Makes the encoder of its format, and gives that to `work`.
            pub fn with_encoder<W: WithEncoder>(&self, work: W) -> W::Output {
                match &self.format {
                    $(Format::$name(own) => work.call($new(self, own)),)+
                }
            }

            /// Makes the reader of its format, if that can be read back.
            pub fn reader(&self) -> Option<Box<dyn MessageReader>> {
                match &self.format {
                    $(Format::$name(own) => $read(self, own),)+
                }
            }
        }
    };
}

formats! {
    /// Maxwell's JSON, whose options are the common ones.
    Maxwell(()) => |output, _| maxwell::MaxwellEncoder::new(output), |output, _| maxwell::reader(output), [options::OUTPUT_GROUP, column_rules::MASK_GROUP];
    /// Debezium's envelopes, as JSON or Avro.
    Debezium(std::sync::Arc<debezium::Options>) => debezium::DebeziumEncoder::new, debezium::reader, [debezium::GROUP];
    /// Canal's flat messages.
    Canal(Box<canal::Options>) => canal::CanalEncoder::new, canal::reader, [canal::CANAL_GROUP];
    /// Typed records, for a program that embeds rowtide.
    Typed(typed::Options) => typed::TypedEncoder::new, |_, _| None, [];
}
