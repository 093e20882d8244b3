//! Random saves, rewinds and restarts with compaction on, against a list that keeps every entry.

use rowtide_schema::{Edit, TableName};
use rowtide_state::{HistoryEntry, State};

use crate::site::{Site, on_each_store};
use crate::values::*;

on_each_store!(compaction_changes_no_answer);

#[derive(Default)]
struct Model {
    entries: Vec<HistoryEntry>,
    /// How far the log has been read; entries may lie beyond the checkpoint.
    read_to: u64,
    checkpoint: u64,
}

impl Model {
    fn in_force(&self, offset: u64) -> &[HistoryEntry] {
        &self.entries[..self.entries.partition_point(|entry| entry.position.offset <= offset)]
    }

    fn read_on(&mut self, random: &mut fastrand::Rng) -> HistoryEntry {
        self.read_to += random.u64(0..3);
        let id = self.entries.last().map_or(1, |last| last.id + random.u64(1..3));
        let (position, table) = (at(self.read_to), format!("t{}", random.u8(..6)));
        let entry = match random.u8(..12) {
            choice if choice == 0 || self.entries.is_empty() => snapshot(id, position),
            1 => HistoryEntry { id, position, edits: vec![] },
            2..5 => HistoryEntry { id, position, edits: vec![Edit::DropTable(TableName::new("shop", table))] },
            _ => HistoryEntry { id, position, edits: vec![put_table(&table, random.usize(1..9))] },
        };
        self.entries.push(entry.clone());
        entry
    }

    /// Returns the earliest offset that history still reaches.
    fn check(&self, state: &mut State, context: &str) -> u64 {
        assert_eq!(
            state.catalog_at(&at(self.checkpoint)).unwrap(),
            replayed(self.in_force(self.checkpoint)),
            "{context}"
        );
        let mut earliest = self.read_to;
        for offset in (0..=self.read_to).rev() {
            let Some(found) = state.catalog_at(&at(offset)).unwrap() else { break };
            assert_eq!(Some(found), replayed(self.in_force(offset)), "{context}, offset {offset}");
            earliest = offset;
        }
        earliest
    }
}

fn compaction_changes_no_answer(site: &impl Site) {
    for max_schemas in [1, 2, 7] {
        let open = || {
            site.open_with(|options| {
                (options.client_id, options.max_schemas) = (max_schemas.to_string(), Some(max_schemas))
            })
        };
        let (mut state, mut model) = (open(), Model::default());
        let mut random = fastrand::Rng::with_seed(max_schemas as u64);
        for step in 0..50 {
            let context = format!("max_schemas {max_schemas}, step {step}");
            let history: Vec<_> = (0..random.u8(1..4)).map(|_| model.read_on(&mut random)).collect();
            let caught_up = random.bool();
            model.checkpoint = if caught_up { model.read_to } else { random.u64(model.checkpoint..=model.read_to) };
            state.save(&update(at(model.checkpoint), history)).unwrap();
            if random.u8(..4) == 0 {
                drop(state);
                state = open();
            }
            let earliest = model.check(&mut state, &context);
            if caught_up {
                let later = model.entries.len() - model.in_force(earliest).len();
                assert!(later < max_schemas, "{context}: {later} entries follow the first");
            }
            if random.u8(..6) == 0 {
                model.checkpoint = random.u64(earliest..=model.read_to);
                model.read_to = model.checkpoint;
                model.entries.truncate(model.in_force(model.checkpoint).len());
                state.forget_history_after(model.entries.last().map(|entry| entry.id)).unwrap();
            }
        }
    }
}
