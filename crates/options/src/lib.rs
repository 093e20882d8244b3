//! Typed declarations of options, and their sources: flags, variables and properties files.
//!
//! [`group!`] declares options as typed constants, and a [`Registry`] lists the groups. Each source gives a [`Layer`] of
//! names and text. [`Settings`] keeps the strongest value of each option, checks it against the declaration, and
//! gives it in the declared type. This crate knows no option by name. Nothing here prints, exits or connects.
//!
//! ```
//! use rowtide_options::{Layer, Registry, Settings, Text, group, port, text};
//!
//! group! {
//!     const SERVER_GROUP = ("server", "The server");
//!     HOST: Option<Text> = text("host", "Server to follow.");
//!     PORT: u16 = port("port", "Its TCP port.").default("3306");
//! }
//!
//! let registry = Box::leak(Box::new(Registry { groups: vec![&SERVER_GROUP], ..Registry::default() }));
//! let layer = Layer::from_pairs(registry.scope(), [("host", "db")])?;
//! let settings = Settings::new(registry.scope(), [layer], Vec::new())?;
//! assert_eq!((settings.get(&HOST), settings.get(&PORT)), (Some("db"), 3306));
//! # Ok::<(), rowtide_options::ConfigError>(())
//! ```

mod choices;
mod environment;
mod flags;
pub mod help;
mod layer;
mod names;
pub mod properties;
mod registry;
mod report;
mod settings;
mod size;
mod spec;
mod subcommand;
pub mod text_file;
mod typed;

pub use choices::Choices;
pub use environment::Environment;
pub use flags::{CommandLine, Operand};
pub use layer::Layer;
pub use names::protects_connection;
pub use registry::{Registry, Scope};
pub use report::{ConfigError, Note, Origin, excerpt};
pub use settings::Settings;
pub use spec::{Group, Kind, OTHER_PRODUCER, Spec, Support, alternatives};
pub use subcommand::{Operands, Subcommand};
pub use typed::{
    Number, Opt, Text, Value, boolean, choice, count, integer, number, one_of, optional_text, path, port, positive,
    secret, switch, text,
};
