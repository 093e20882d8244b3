//! The earlier days of a log file: `NAME.2025-03-01.gz`, by UTC, as the times in the lines are.
//!
//! Nothing is remembered: a file belongs to the day on which it was last written, and each sweep looks at the folder
//! afresh. So restarts, downtime and a crash between any two steps need no care. A day's plain file is deleted only
//! once its compressed one is synced and has its name.

use std::fs::{self, File};
use std::io;
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use flate2::Compression;
use flate2::write::GzEncoder;

/// A log names tables and quotes statements, so it is for the owner and the group.
pub(super) const MODE: u32 = 0o640;
const DAY: Duration = Duration::from_secs(24 * 60 * 60);
const DATE_SHAPE: &str = "0000-00-00";
const COMPRESSED: &str = ".gz";
const UNFINISHED: &str = ".gz.part";

pub(super) struct Days {
    folder: PathBuf,
    name: String,
}

/// Dates sort as text.
pub(super) fn date(time: SystemTime) -> String {
    // The formatter panics outside the years 1970 to 9999.
    let time = time.clamp(UNIX_EPOCH, UNIX_EPOCH + DAY * 365 * 8000);
    humantime::format_rfc3339(time).to_string().chars().take(DATE_SHAPE.len()).collect()
}

impl Days {
    /// The earlier days of the log file at the absolute `path`.
    pub(super) fn of(path: &Path) -> io::Result<Self> {
        let (folder, name) = path.parent().zip(path.file_name()).ok_or(io::ErrorKind::IsADirectory)?;
        Ok(Self { folder: folder.to_owned(), name: name.to_string_lossy().into_owned() })
    }

    /// Moves the file aside if it was last written before the day of `now`. Devices and links stay where they are.
    pub(super) fn roll(&self, now: SystemTime) -> io::Result<()> {
        let path = self.folder.join(&self.name);
        let past_day = || {
            let metadata = fs::symlink_metadata(&path).ok().filter(|found| found.is_file() && found.len() > 0)?;
            Some(date(metadata.modified().ok()?)).filter(|day| *day < date(now))
        };
        if past_day().is_none() {
            return Ok(());
        }
        // Another thread or process may be at it too.
        let file = File::open(&path)?;
        file.lock()?;
        past_day().map_or(Ok(()), |day| fs::rename(&path, self.unused_name(&day)))
    }

    /// A day comes round twice if the clock is set back.
    fn unused_name(&self, day: &str) -> PathBuf {
        let mut name = format!("{}.{day}", self.name);
        let mut repeats = 0;
        while ["", COMPRESSED].iter().any(|ending| self.folder.join(format!("{name}{ending}")).exists()) {
            repeats += 1;
            name = format!("{}.{day}.{repeats}", self.name);
        }
        self.folder.join(name)
    }

    /// Deletes all but the last `days_kept` days before that of `now`, and compresses those. It goes on after a failure.
    pub(super) fn sweep(&self, now: SystemTime, days_kept: Option<u32>) -> io::Result<()> {
        let oldest_kept = date(days_kept.and_then(|days| now.checked_sub(DAY * days)).unwrap_or(UNIX_EPOCH));
        let entries = fs::read_dir(&self.folder)?.filter_map(|entry| entry.ok()?.file_name().into_string().ok());
        let mut names: Vec<_> = entries.collect();
        // The oldest go first, which makes room on a full disk.
        names.sort();
        let tidy = |name: &String| match self.parse(name) {
            Some((day, _)) if *day < *oldest_kept => fs::remove_file(self.folder.join(name)),
            Some((_, "")) => self.compress(name),
            _ => Ok(()),
        };
        // What has gone meanwhile was another process's work.
        let failures = names.iter().filter_map(|name| tidy(name).err());
        failures.filter(|cause| cause.kind() != io::ErrorKind::NotFound).reduce(|first, _| first).map_or(Ok(()), Err)
    }

    /// The day and the ending of a file that is one of ours.
    fn parse<'a>(&self, name: &'a str) -> Option<(&'a str, &'static str)> {
        let rest = name.strip_prefix(&self.name)?.strip_prefix('.')?;
        let (rest, ending) =
            [COMPRESSED, UNFINISHED, ""].into_iter().find_map(|end| Some((rest.strip_suffix(end)?, end)))?;
        let (day, repeats) = rest.split_once('.').unwrap_or((rest, "0"));
        let is_date = day.replace(|letter: char| letter.is_ascii_digit(), "0") == DATE_SHAPE;
        (is_date && repeats.parse::<u32>().is_ok()).then_some((day, ending))
    }

    fn compress(&self, name: &str) -> io::Result<()> {
        let [path, unfinished, compressed] =
            ["", UNFINISHED, COMPRESSED].map(|end| self.folder.join(format!("{name}{end}")));
        let mut plain = File::open(&path)?;
        plain.lock()?;
        let mut write = || {
            let target = File::options().write(true).create(true).truncate(true).mode(MODE).open(&unfinished)?;
            let mut encoder = GzEncoder::new(target, Compression::default());
            io::copy(&mut plain, &mut encoder)?;
            encoder.finish()?.sync_all()?;
            fs::rename(&unfinished, &compressed)
        };
        write().inspect_err(|_| drop(fs::remove_file(&unfinished)))?;
        File::open(&self.folder)?.sync_all()?;
        fs::remove_file(path)
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;
    use std::io::Read;

    use super::*;

    struct Folder(tempfile::TempDir, Days);

    impl Folder {
        fn new() -> Self {
            let folder = tempfile::tempdir().unwrap();
            let days = Days::of(&folder.path().join("log")).unwrap();
            Self(folder, days)
        }

        fn write(&self, name: &str, text: &str, time: &str) {
            let path = self.0.path().join(name);
            fs::write(&path, text).unwrap();
            File::open(path).unwrap().set_modified(at(time)).unwrap();
        }

        fn tidy(&self, now: &str, days_kept: Option<u32>) -> String {
            self.1.roll(at(now)).and(self.1.sweep(at(now), days_kept)).unwrap();
            let read = |entry: io::Result<fs::DirEntry>| {
                let (path, mut text) = (entry.unwrap().path(), String::new());
                if flate2::read::GzDecoder::new(File::open(&path).unwrap()).read_to_string(&mut text).is_err() {
                    text = format!("plain {}", fs::read_to_string(&path).unwrap());
                }
                (path.file_name().unwrap().to_str().unwrap().to_owned(), text)
            };
            let files: BTreeMap<_, _> = fs::read_dir(self.0.path()).unwrap().map(read).collect();
            files.iter().map(|(name, text)| format!("{name}={text};")).collect()
        }
    }

    fn at(time: &str) -> SystemTime {
        humantime::parse_rfc3339_weak(time).unwrap()
    }

    #[test]
    fn a_file_is_rolled_under_the_day_of_its_last_line_and_kept_for_whole_days() {
        let folder = Folder::new();
        folder.write("log", "a", "2024-02-28 23:59:59");
        assert_eq!(folder.tidy("2024-02-28 23:59:59", Some(2)), "log=plain a;");
        assert_eq!(folder.tidy("2024-03-01 23:59:59", Some(2)), "log.2024-02-28.gz=a;");
        assert_eq!(folder.tidy("2034-03-02 00:00:00", None), "log.2024-02-28.gz=a;");
        assert_eq!(folder.tidy("2024-03-02 00:00:00", Some(2)), "");
    }

    #[test]
    fn a_day_that_comes_twice_overwrites_nothing() {
        let folder = Folder::new();
        folder.write("log", "a", "2024-03-01 10:00:00");
        folder.tidy("2024-03-02 00:00:00", None);
        folder.write("log", "b", "2024-03-01 11:00:00");
        assert_eq!(folder.tidy("2024-03-02 00:00:00", None), "log.2024-03-01.1.gz=b;log.2024-03-01.gz=a;");
    }

    #[test]
    fn what_a_crash_leaves_is_finished_and_other_files_are_left_alone() {
        let folder = Folder::new();
        for name in ["log.2024-03-01", "log.2024-03-01.gz.part", "log.2001-01-01.bak", "log2.2001-01-01", "log.1"] {
            folder.write(name, "a", "2001-01-01 00:00:00");
        }
        let expected = "log.1=plain a;log.2001-01-01.bak=plain a;log.2024-03-01.gz=a;log2.2001-01-01=plain a;";
        assert_eq!(folder.tidy("2024-03-02 00:00:00", Some(1)), expected);
    }
}
