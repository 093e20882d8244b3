//! What the transport needs of a broker's protocol.

use std::cell::Cell;
use std::fmt::Debug;

use rowtide_change::Headers;

use super::PublishError;
use crate::broker::TOO_LARGE;

/// Where a publisher that is still waiting says why.
pub(crate) type WaitReason = Cell<Option<String>>;

/// What a new connection has to know of the earlier ones.
pub(crate) struct Attempt<'a, Fence> {
    /// The same for all connections of the stream, through restarts too.
    pub(crate) name: &'a str,
    /// How many connections have been given up, so that a server that lets us in and then takes nothing does not keep us
    /// from the others.
    pub(crate) turn: usize,
    /// What the last one has [left](Publisher::abandon).
    pub(crate) fence: &'a Fence,
}

/// One connection. It is abandoned after any failure but [`PublishError::Retry`].
pub(crate) trait Publisher: Sized + 'static {
    type Options: Clone + Debug + Send + Sync + 'static;
    /// What the next connection needs in order to fence this one, beside the stream's name.
    type Fence: Default;

    /// The broker's name.
    const BROKER: &'static str;
    /// What it calls the place that a message goes to.
    const TOPIC_TERM: &'static str;

    /// The addresses in `options`, without any secret.
    fn servers(options: &Self::Options) -> String;

    /// Whether a message that nobody receives has to wait, while the broker would pass later ones on.
    fn waits_for_receivers(options: &Self::Options) -> bool;

    /// Whether messages have headers under these options. If not, [`add`](Self::add) leaves them out.
    fn has_headers(_options: &Self::Options) -> bool {
        true
    }

    /// Connects, logs in, fences the stream's earlier connections, and prepares all that messages need.
    async fn connect(options: &Self::Options, attempt: Attempt<'_, Self::Fence>) -> Result<Self, PublishError>;

    /// Checks as much of that as it can on a connection of its own, and changes nothing.
    async fn check(options: &Self::Options) -> Result<(), PublishError>;

    /// Adds a message to the next round, or returns `false` if it has to wait for another. The first never has to.
    fn add(&mut self, place: &str, headers: Headers<'_>, body: &[u8]) -> Result<bool, Rejection>;

    /// Sends the round and waits for its answers. `report` counts even if this fails.
    async fn send(&mut self, report: &mut Report, wait_reason: &WaitReason) -> Result<(), PublishError>;

    /// Keeps an idle connection alive.
    async fn keep_alive(&mut self) -> Result<(), PublishError>;

    /// Says goodbye, if the protocol has a word for it.
    async fn close(self) {}

    /// Drops the connection, whose last round may still be on its way.
    fn abandon(self) -> Self::Fence {
        Self::Fence::default()
    }
}

/// What has become of a round.
#[derive(Default)]
pub(crate) struct Report {
    /// How many messages, from the first on, are confirmed or among `rejected`.
    pub(crate) settled: usize,
    /// Those that the broker will never take, by their places in the round, in order.
    pub(crate) rejected: Vec<(usize, Rejection)>,
    /// Why a message of a longer round might overtake another just now.
    pub(crate) reorder_risk: Option<&'static str>,
}

/// Why a broker will never take one message.
pub(crate) struct Rejection {
    /// For the dead letter.
    pub(super) reason: &'static str,
    /// For the operator: a clause, and then the remedy.
    pub(super) why: String,
}

impl Rejection {
    pub(crate) fn too_large(why: String) -> Self {
        Self { reason: TOO_LARGE, why }
    }

    pub(crate) fn invalid(why: String) -> Self {
        Self { reason: "InvalidRecordException", why }
    }

    pub(crate) fn invalid_topic(why: String) -> Self {
        Self { reason: "InvalidTopicException", why }
    }
}
