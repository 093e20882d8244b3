//! Avro's schemas, and their ids in a registry. The bytes of values are in `wire`.

mod incompatibility;
mod schema;

use std::collections::HashMap;
use std::fmt;
use std::sync::Arc;

use rowtide_change::{EncodeError, Host, Setback};
use rowtide_registry::{Registry, RegistryError};
use tracing::info;

pub(super) use schema::text_of;

/// The most bytes of schemas whose ids are remembered. Beyond that they are all asked for again.
const MAX_KNOWN_BYTES: usize = 16 << 20;

/// A schema that is to have an id.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(super) struct Registration {
    pub(super) subject: String,
    pub(super) schema: String,
    /// Whether it is added if the registry lacks it.
    pub(super) registers: bool,
}

/// Gets each schema's id once, however often plans are made anew.
#[derive(Default)]
pub(super) struct Registrar {
    registry: Option<Arc<Registry>>,
    pub(super) host: Option<Box<dyn Host>>,
    known: HashMap<Registration, u32>,
    known_bytes: usize,
}

impl Registrar {
    pub(super) fn new(registry: Option<Arc<Registry>>) -> Self {
        Self { registry, ..Self::default() }
    }

    #[cold]
    pub(super) fn id_of(&mut self, registration: &Registration) -> Result<u32, EncodeError> {
        if let Some(id) = self.known.get(registration) {
            return Ok(*id);
        }
        let (Some(registry), Some(host)) = (self.registry.clone(), &self.host) else {
            return Err(EncodeError::Unfit("only a stream can write Avro".to_owned()));
        };
        let own = registration.clone();
        let id = host.call_registry(Arc::new(move || own.id_in(&registry)))?;
        info!("the subject {:?} has the schema with id {id}", registration.subject);
        self.known_bytes += registration.schema.len();
        if self.known_bytes > MAX_KNOWN_BYTES {
            self.known.clear();
            self.known_bytes = registration.schema.len();
        }
        self.known.insert(registration.clone(), id);
        Ok(id)
    }
}

impl Registration {
    fn id_in(&self, registry: &Registry) -> Result<u32, Setback> {
        let Self { subject, schema, registers } = self;
        let found =
            if *registers { registry.register(subject, schema).map(Some) } else { registry.look_up(subject, schema) };
        let name = format!("the schema registry at {}", registry.resource());
        match found {
            Ok(Some(id)) => Ok(id),
            Ok(None) => Err(Setback::Lasting(format!(
                "{name} lacks a schema of the subject {subject:?}, and schemas are not to be registered. Set \
                 `debezium.auto.register.schemas=true`, or register this one: {schema}"
            ))),
            Err(RegistryError::Incompatible) => {
                let latest = registry.latest(subject).ok().flatten().unwrap_or_default();
                Err(Setback::Lasting(incompatibility::describe(&name, subject, &latest, schema)))
            }
            Err(error) if error.may_pass() => Err(Setback::Passing(format!("{name} {error}"))),
            Err(error) => Err(Setback::Lasting(format!("for the subject {subject:?}, {name} {error}"))),
        }
    }
}

impl fmt::Debug for Registrar {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Registrar").field("registry", &self.registry).finish_non_exhaustive()
    }
}
