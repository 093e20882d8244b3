use std::collections::BTreeMap;

use rowtide_binlog::Position;

use super::*;

type Model = BTreeMap<Vec<u8>, Vec<u8>>;

fn at(offset: u64) -> Position {
    Position::in_file("binlog.000001", offset)
}

fn point(position: &Position) -> Point<'_> {
    Point { position, revision: 0 }
}

fn contents(handle: &StoreHandle) -> Model {
    let page = handle.lock().unwrap().page(&[], None, usize::MAX).unwrap();
    page.entries.iter().map(|(key, value)| (key.to_vec(), value.to_vec())).collect()
}

fn change_some(handle: &StoreHandle, model: &mut Model, random: &mut fastrand::Rng) -> u64 {
    let mut store = handle.lock().unwrap();
    for _ in 0..random.usize(..60) {
        let key = vec![0, 0, 0, 1, random.u8(..50)];
        let value = random.bool().then(|| vec![random.u8(..); random.usize(..9)]);
        store.set(&key, value.as_deref()).unwrap();
        model.remove(&key);
        model.extend(value.map(|value| (key, value)));
    }
    store.count()
}

#[test]
fn it_goes_back_to_the_stored_checkpoint_whatever_has_followed() {
    let folder = tempfile::tempdir().unwrap();
    let mut random = fastrand::Rng::with_seed(1);
    let shared = SharedStore::new(folder.path().join("index"), 1);
    let mut stored = (4, Model::new());
    for _ in 0..12 {
        // Attaching loses all that a kill would.
        let handle = shared.attach();
        handle.open(Some(point(&at(stored.0)))).unwrap();
        let (mut offset, mut model) = stored.clone();
        assert_eq!(contents(&handle), model);
        let bytes = model.iter().map(|(key, value)| key.len() + value.len()).sum::<usize>();
        assert_eq!(handle.lock().unwrap().size_of(1), bytes as u64);
        for _ in 0..random.usize(..4) {
            let count = change_some(&handle, &mut model, &mut random);
            let marked = model.clone();
            change_some(&handle, &mut model, &mut random);
            offset += 1;
            shared.mark(count, point(&at(offset)));
            if random.bool() {
                shared.note_stored();
                stored = (offset, marked);
            }
        }
    }
}

#[test]
fn it_is_empty_at_any_other_place_and_after_damage() {
    let folder = tempfile::tempdir().unwrap();
    let left = |epoch, offset, damage: fn(&Path)| {
        let shared = SharedStore::new(folder.path().to_owned(), 1);
        let handle = shared.attach();
        handle.open(None).unwrap();
        handle.lock().unwrap().set(b"keys", Some(b"value")).unwrap();
        shared.mark(1, point(&at(10)));
        drop((handle, shared));
        damage(folder.path());
        let handle = SharedStore::new(folder.path().to_owned(), epoch).attach();
        handle.open(Some(point(&at(offset)))).unwrap();
        contents(&handle).len()
    };
    let flip_a_byte = |folder: &Path| {
        let path = journal::path(folder, journal::numbers(folder).unwrap()[0]);
        let mut bytes = fs::read(&path).unwrap();
        let place = bytes.windows(5).position(|it| it == b"value").unwrap();
        bytes[place] ^= 1;
        fs::write(path, bytes).unwrap();
    };
    assert_eq!(left(1, 10, |_| ()), 1);
    assert_eq!(left(1, 11, |_| ()), 0);
    assert_eq!(left(2, 10, |_| ()), 0);
    assert_eq!(left(1, 10, flip_a_byte), 0);
    assert_eq!(left(1, 10, |folder| fs::remove_dir_all(folder.join(TREE)).unwrap()), 0);
}

#[test]
fn a_mark_does_not_count_until_its_progress_is_stored() {
    for (stored, entries) in [(1, 1), (2, 0), (3, 0)] {
        let folder = tempfile::tempdir().unwrap();
        let shared = SharedStore::new(folder.path().to_owned(), 1);
        let handle = shared.attach();
        handle.open(None).unwrap();
        let position = &at(10);
        for (revision, value) in [(1, Some(&b"row"[..])), (2, None)] {
            handle.lock().unwrap().set(b"owed", value).unwrap();
            shared.mark(revision, Point { position, revision });
        }
        let handle = shared.attach();
        handle.open(Some(Point { position, revision: stored })).unwrap();
        assert_eq!((contents(&handle).len(), handle.lock().unwrap().count()), (entries, stored.min(2)));
    }
}

#[test]
fn the_journal_is_bounded_while_no_checkpoint_is_stored() {
    let most = journal::MAX_UNSTORED_FILES;
    let last = most as u64 + 4;
    for (resumed, entries) in [(1, 0), (last, last)] {
        let folder = tempfile::tempdir().unwrap();
        let shared = SharedStore::new(folder.path().to_owned(), 1);
        let handle = shared.attach();
        handle.open(None).unwrap();
        for count in 1..=last {
            handle.lock().unwrap().set(&count.to_be_bytes(), Some(b"value")).unwrap();
            handle.lock().unwrap().flush().unwrap();
            shared.mark(count, point(&at(count)));
            assert!(journal::numbers(folder.path()).unwrap().len() <= most);
        }
        let handle = shared.attach();
        handle.open(Some(point(&at(resumed)))).unwrap();
        assert_eq!(contents(&handle).len() as u64, entries);
    }
}
