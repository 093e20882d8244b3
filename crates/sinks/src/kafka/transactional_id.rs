//! Which transactional id a stream writes under, and how a leader shuts its predecessor out.
//!
//! What must hold: once a leader has begun, nothing of an earlier one's is written any more, and no earlier one can
//! shut it out in turn. One id for all would not do. Whoever asks for it last wins, and a frozen client asks when it thaws.
//!
//! So each term has an id of its own, and the stream's state names the only one that may be in use. A leader takes that
//! one over, which fences its holder and aborts what that has left open. It then stores a new one, which only a leader
//! can, and takes that over. An earlier leader never learns a later id, so it cannot fence one. It could take its own
//! back after it has been fenced, but only once its lease has ended, and then it is given no message to send.
//!
//! A stream that runs without an election goes on under the id that the state names.

use rowtide_state::Note;
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use crate::broker::Step;
use crate::{NoteStore, SinkError};

#[derive(Default, Serialize, Deserialize)]
struct IdNote {
    id_ending: String,
}

impl Note for IdNote {
    const NAME: &str = "kafka";
    const FORMAT: u32 = 1;
}

/// The ending of the id that is to be used, behind the stream's. A leader's predecessor is shut out with `fence`.
pub(super) fn ending(
    note_store: &dyn NoteStore,
    is_leader: bool,
    fence: impl FnOnce(&str) -> Step,
) -> Result<String, SinkError> {
    let last = note_store.get::<IdNote>()?.unwrap_or_default().id_ending;
    if !is_leader {
        return Ok(last);
    }
    fence(&last)?;
    let own = format!("-{:016x}", Uuid::new_v4().as_u64_pair().1);
    note_store.put(&IdNote { id_ending: own.clone() })?;
    Ok(own)
}

#[cfg(test)]
mod tests {
    use parking_lot::Mutex;
    use rowtide_state::StoredNote;
    use serde_json::{Value, json};

    use super::*;
    use crate::broker::Halt;

    struct OneNote(Mutex<Option<StoredNote>>);

    impl OneNote {
        fn of(format: u32, content: Value) -> Self {
            Self(Mutex::new(Some(StoredNote { format, content })))
        }
    }

    impl NoteStore for OneNote {
        fn read(&self, name: &str) -> Result<Option<StoredNote>, SinkError> {
            assert_eq!(name, "kafka");
            Ok(self.0.lock().clone())
        }

        fn write(&self, name: &str, note: StoredNote) -> Result<(), SinkError> {
            assert_eq!(name, "kafka");
            *self.0.lock() = Some(note);
            Ok(())
        }
    }

    fn nobody(_: &str) -> Step {
        panic!("nobody is to be fenced")
    }

    #[test]
    fn the_note_keeps_its_form() {
        let stored = OneNote::of(1, json!({"id_ending": "-0123456789abcdef"}));
        for (note_store, last) in [(OneNote(Mutex::default()), ""), (stored, "-0123456789abcdef")] {
            let before = note_store.0.lock().clone();
            assert_eq!(ending(&note_store, false, nobody).unwrap(), last);

            let mut fenced = None;
            let own = ending(&note_store, true, |earlier| {
                fenced = Some((earlier.to_owned(), note_store.0.lock().clone()));
                Ok(())
            });
            let own = own.unwrap();
            assert_eq!(fenced, Some((last.to_owned(), before)));
            let digits = own.strip_prefix('-').unwrap();
            assert!(own != last && digits.len() == 16 && digits.bytes().all(|it| it.is_ascii_hexdigit()), "{own}");
            assert_eq!(*note_store.0.lock(), Some(StoredNote { format: 1, content: json!({"id_ending": own}) }));
        }
    }

    #[test]
    fn the_note_names_the_predecessor_until_that_is_fenced() {
        let note_store = OneNote::of(1, json!({"id_ending": "-1"}));
        assert!(ending(&note_store, true, |_| Err(Halt::Stopped("Kafka"))).is_err());
        assert_eq!(ending(&note_store, false, nobody).unwrap(), "-1");
    }

    #[test]
    fn a_newer_or_damaged_note_is_refused() {
        for (format, content) in [(2, json!({"id_ending": "-1"})), (1, json!({"id_ending": 1})), (1, json!([]))] {
            let error = ending(&OneNote::of(format, content), true, nobody).unwrap_err().to_string();
            assert!(error.contains("newer release"), "{error}");
        }
    }
}
