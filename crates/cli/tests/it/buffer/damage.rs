//! Segments are a cache: what is wrong with them is fetched again, and if the server has purged it, that is a stop.

use rowtide_testkit::{Kind, Server, wait_until};

use super::*;

/// Each takes the segments in order.
const HARMS: [fn(&[PathBuf]); 5] = [
    |segments| {
        // The last one has only a mark, so the tail that is torn is that of the one before it.
        let [.., torn, last] = segments else { panic!() };
        File::options().write(true).open(torn).unwrap().set_len(torn.metadata().unwrap().len() - 3000).unwrap();
        fs::remove_file(last).unwrap();
    },
    |segments| flip(&segments[1], |length| length / 2),
    |segments| flip(&segments[1], |_| 300),
    |segments| fs::remove_file(&segments[1]).unwrap(),
    |segments| fs::remove_dir_all(segments[0].parent().unwrap()).unwrap(),
];

fn flip(segment: &Path, place: fn(usize) -> usize) {
    let mut bytes = fs::read(segment).unwrap();
    let place = place(bytes.len());
    bytes[place] ^= 1;
    fs::write(segment, bytes).unwrap();
}

#[track_caller]
fn assert_stops_at_the_gap(subject: &mut Subject<'_>, reference: &mut Rowtide<'_>) {
    subject.flow(Flow::Free).assert_fails_naming(&["purged", "--init_position"]);
    assert_eq!(subject.wait_for_exit().code(), Some(2));
    let (found, all) = (first_deliveries(subject.finish_output()), first_deliveries(reference));
    assert!(found.len() < all.len());
    assert_begins(&all, &found);
}

/// Without the server's checksums, only the segments' own can show a flipped byte.
fn server() -> Server {
    let server = Server::builder(Kind::MariaDb).flag("--binlog-checksum=NONE").start();
    create_pages(&server);
    server
}

#[test]
fn harm_between_two_runs() {
    let server = server();
    let (mut reference, original) = (undisturbed(&server, true), killed_with_backlog(&server, true));
    let harmed = |harm: fn(&[PathBuf])| {
        let subject = twin(&original, true);
        harm(&subject.segments());
        subject
    };
    for harm in HARMS {
        harmed(harm).launch(Flow::Free).assert_same_as(&mut reference);
    }
    purge_to(&server, &server.position().0);
    for (index, harm) in HARMS.into_iter().enumerate() {
        let mut subject = harmed(harm);
        let later = subject.segments().pop();
        assert_stops_at_the_gap(subject.launch(Flow::Free), &mut reference);
        if let (1..=3, Some(later)) = (index, later) {
            assert!(later.exists() && subject.log().contains("rowtide replay"), "the only copy of later changes stays");
        }
    }
}

#[test]
fn harm_under_a_running_instance() {
    let server = server();
    let mut reference = undisturbed(&server, false);
    let mut subjects = [(); 4].map(|()| {
        let mut subject = Subject::new(&server, false);
        subject.set("buffer_disk_limit", "64MiB");
        subject.started()
    });
    subjects.iter_mut().for_each(|subject| _ = subject.flow(Flow::Hung));
    // More than may be in flight, so that the decoder has yet to come to the harm.
    server.sql(insert_pages(30 * OUTGROWING));
    server.sql("FLUSH LOGS");
    write_backlog(&server);
    for (subject, harm) in subjects.iter_mut().zip([1, 4, 1, 4]) {
        HARMS[harm](&subject.wait_until_archived().segments());
    }
    let (mended, bereft) = subjects.split_at_mut(2);
    for subject in mended {
        subject.assert_same_as(&mut reference);
        assert!(subject.log().contains("from the server again"));
        wait_until("the segments to go", || subject.segments().is_empty());
    }
    purge_to(&server, &server.position().0);
    for subject in bereft {
        assert_stops_at_the_gap(subject, &mut reference);
        assert!(subject.log().contains("there is a gap after"));
    }
}
