//! Which queues a topic's keys are spread over, and how that is written down.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::num::NonZeroU16;

use rowtide_rocketmq::Route;
use rowtide_state::Note;
use serde::{Deserialize, Serialize};

/// Stands for the broker of a static topic's queues, which keep their ids when they move between real ones.
pub(super) const ANY_BROKER: &str = "(any broker)";

/// The number of queues on each broker, by its name. It is empty for a topic that has not been seen yet.
#[derive(Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(super) struct Layout(BTreeMap<String, NonZeroU16>);

/// By topic.
pub(super) type Layouts = BTreeMap<String, Layout>;

/// The note is written with every checkpoint, and most topics are alike, so each layout is listed once.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct LayoutNote(Vec<Entry>);

impl Note for LayoutNote {
    const NAME: &str = "rocketmq";
    const FORMAT: u32 = 1;
}

#[derive(Serialize, Deserialize)]
struct Entry {
    queues: Layout,
    topics: Vec<String>,
}

impl Layout {
    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(super) fn brokers(&self) -> impl Iterator<Item = &String> {
        self.0.keys()
    }

    pub(super) fn queues_on(&self, broker: &str) -> u16 {
        self.0.get(broker).map_or(0, |count| count.get())
    }

    /// Each queue's broker and id, sorted by those.
    pub(super) fn queues(&self) -> impl Iterator<Item = (&str, u16)> {
        self.0.iter().flat_map(|(broker, count)| (0..count.get()).map(move |id| (&**broker, id)))
    }

    pub(super) fn is_static(&self) -> bool {
        self.0.contains_key(ANY_BROKER)
    }

    pub(super) fn without(&self, brokers: &BTreeSet<String>) -> Self {
        let mut layout = self.clone();
        layout.0.retain(|broker, _| !brokers.contains(broker));
        layout
    }

    /// The layout to use under `route`. One that lacks any of this layout's brokers shows an outage, and changes nothing.
    pub(super) fn under(&self, route: &Route) -> Self {
        if let Some(queues) = &route.static_queues {
            // A static topic does not shrink, so a lower count comes from a broker that has not caught up.
            let count = NonZeroU16::new(queues.count.max(self.queues_on(ANY_BROKER)));
            return Self(count.into_iter().map(|count| (ANY_BROKER.to_owned(), count)).collect());
        }
        if self.brokers().any(|broker| !route.masters.contains_key(broker)) {
            return self.clone();
        }
        Self(
            route
                .masters
                .iter()
                .filter_map(|(name, master)| Some((name.clone(), NonZeroU16::new(master.queues)?)))
                .collect(),
        )
    }
}

impl fmt::Display for Layout {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let parts: Vec<_> = self.0.iter().map(|(broker, count)| format!("{count} on {broker:?}")).collect();
        f.write_str(&parts.join(", "))
    }
}

impl From<&Layouts> for LayoutNote {
    fn from(layouts: &Layouts) -> Self {
        let mut alike = BTreeMap::<_, Vec<_>>::new();
        for (topic, layout) in layouts {
            alike.entry(layout).or_default().push(topic.clone());
        }
        Self(alike.into_iter().map(|(queues, topics)| Entry { queues: queues.clone(), topics }).collect())
    }
}

impl LayoutNote {
    pub(super) fn into_layouts(self) -> Layouts {
        let topics = |Entry { queues, topics }| topics.into_iter().map(move |topic| (topic, queues.clone()));
        self.0.into_iter().flat_map(topics).collect()
    }
}

#[cfg(test)]
mod tests {
    use rowtide_rocketmq::Master;
    use rowtide_state::StoredNote;
    use serde_json::json;

    use super::*;

    fn route(masters: &[(&str, u16)]) -> Route {
        let master = |&(name, queues): &(&str, u16)| (name.to_owned(), Master { address: String::new(), queues });
        Route { masters: masters.iter().map(master).collect(), static_queues: None }
    }

    #[test]
    fn a_layout_changes_only_while_all_its_brokers_are_there() {
        let layout = Layout::default().under(&route(&[("b", 1), ("a", 2)]));
        assert_eq!(Vec::from_iter(layout.queues()), [("a", 0), ("a", 1), ("b", 0)]);
        for outage in [&[][..], &[("a", 2)], &[("a", 8), ("c", 4)]] {
            assert_eq!(layout.under(&route(outage)), layout);
        }
        assert_eq!(
            layout.under(&route(&[("a", 1), ("b", 1), ("c", 4)])).to_string(),
            r#"1 on "a", 1 on "b", 4 on "c""#
        );
    }

    #[test]
    fn the_note_keeps_its_form_and_a_newer_or_damaged_one_is_refused() {
        let content = json!([{"queues": {"a": 2}, "topics": ["t", "u"]}, {"queues": {"b": 1}, "topics": ["s"]}]);
        let from_note = |note: StoredNote| note.parse().map(LayoutNote::into_layouts);
        let layouts = from_note(StoredNote { format: 1, content: content.clone() }).unwrap();
        assert_eq!((layouts["u"].queues_on("a"), &StoredNote::of(&LayoutNote::from(&layouts)).content), (2, &content));
        assert!(from_note(StoredNote { format: 2, content }).unwrap_err().to_string().contains("format 2"));
        assert!(from_note(StoredNote { format: 1, content: json!([{"queues": {"a": 0}, "topics": ["t"]}]) }).is_err());
    }
}
