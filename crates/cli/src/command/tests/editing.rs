//! Scripts and encryption.

use rowtide_change::typed::Changes;
use rowtide_engine::consumer::{Commit, Consumer, Failure};

use super::{assert_has, flags};
use rowtide_engine::{Control, consume};

/// A file that holds `text`, and `option` set to its path.
fn with_file(option: &str, text: &str) -> (tempfile::NamedTempFile, String) {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, text).unwrap();
    let flag = format!("--{option}={}", file.path().display());
    (file, flag)
}

#[test]
fn a_key_is_checked_at_the_start() {
    flags("--encrypt=data").fails(&["encrypt", "needs `secret_key`"]);
    flags("--encrypt=all --secret_key=éééééééééééééééé!").fails(&["secret_key", "33 bytes", "16, 24 or 32"]);
    flags("--secret_key=abc --encrypt=none").logs(&["WARN", "nothing is encrypted"]);
    let (_file, flag) = with_file("secret_key_file", "éééééééé\n");
    assert!(flags(&format!("--encrypt=all {flag}")).config().output.encryption.is_some());
}

#[test]
fn a_script_is_checked_at_the_start() {
    flags("--javascript=missing.js").fails(&["javascript", "missing.js", "cannot be read"]);
    let (_file, flag) = with_file("javascript", "\n}");
    flags(&flag).fails(&["javascript", ":2:", "SyntaxError"]);
    let (_file, flag) = with_file("javascript", "function processRow() {}");
    flags(&flag).logs(&["WARN", "none of process_row"]);
    flags(&format!("{flag} --javascript_memory=5")).fails(&["javascript_memory", "1MiB"]);
    flags("").words(["bootstrap", "--database=a", "--table=b", "--javascript=missing.js"]).log();
}

#[test]
fn a_consumer_is_refused_both() {
    struct Unreached;

    impl Consumer for Unreached {
        fn on_changes(&mut self, _: Changes<'_>) -> Result<Commit, Failure> {
            Err(Failure::fatal("it has been started"))
        }
    }

    let (_file, script) = with_file("javascript", "function process_row() {}");
    for (line, option) in [(&*script, "`javascript`"), ("--encrypt=data --secret_key=0123456789abcdef", "`encrypt`")] {
        let error =
            consume(flags(line).config(), &Control::default(), &rowtide_takeover::Configured, Unreached).unwrap_err();
        assert_has(&error.to_string(), &[option, "consumer"]);
    }
}
