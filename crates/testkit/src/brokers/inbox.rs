//! What a consumer has received.

use std::collections::BTreeMap;
use std::sync::Arc;

use parking_lot::Mutex;

use crate::output::Output;

/// A message as a consumer gets it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Delivery {
    /// Its key, routing key or subject.
    pub place: String,
    /// Its text.
    pub body: String,
    /// Its headers, or the further fields of a Redis stream's entry.
    pub headers: BTreeMap<String, String>,
    /// Whether RabbitMQ was asked to keep it.
    pub is_persistent: bool,
}

impl Delivery {
    pub(super) fn new(place: impl ToString, body: &[u8]) -> Self {
        let body = str::from_utf8(body).expect("messages are UTF-8").to_owned();
        Self { place: place.to_string(), body, headers: BTreeMap::new(), is_persistent: false }
    }
}

/// A consumer, which outlasts restarts of its broker unless it is a plain subscription. Clones share it.
#[derive(Clone)]
pub struct Inbox(Arc<Mutex<(Fetch, Vec<Delivery>)>>);

/// Appends what has arrived since its last call.
type Fetch = Box<dyn FnMut(&mut Vec<Delivery>) + Send>;

impl Inbox {
    pub(super) fn new(fetch: impl FnMut(&mut Vec<Delivery>) + Send + 'static) -> Self {
        Self(Arc::new(Mutex::new((Box::new(fetch), Vec::new()))))
    }

    /// All that has arrived by now.
    pub fn read(&self) -> Vec<Delivery> {
        self.read_after(0)
    }

    /// The same, as text.
    pub fn bodies(&self) -> Vec<String> {
        self.read().into_iter().map(|delivery| delivery.body).collect()
    }

    fn read_after(&self, count: usize) -> Vec<Delivery> {
        let (fetch, all) = &mut *self.0.lock();
        fetch(all);
        all[count..].to_vec()
    }
}

impl Output for Inbox {
    fn read_into(&mut self, lines: &mut Vec<String>) {
        lines.extend(self.read_after(lines.len()).into_iter().map(|delivery| delivery.body));
    }
}
