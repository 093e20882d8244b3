//! Servers start, keep their data, and never outlive their test.

use std::env;
use std::io::{BufRead, BufReader};
use std::net::TcpStream;
use std::path::Path;
use std::process::{Command, Stdio};
use std::thread;

use rowtide_testkit::{Kind, Server, wait_until};

#[test]
fn every_kind_keeps_its_rows_through_a_crash() {
    for kind in Kind::ALL {
        let server = Server::start(kind);
        let mark = server.set_mark();
        server.kill();
        server.restart();
        server.script("DELIMITER //\nDO 1//");
        assert_eq!(server.value("SELECT mark FROM probe.marks"), mark, "{kind}");
    }
}

/// Runs itself as the victim, which starts a server on a thread that ends, freezes it, and waits to be killed.
#[test]
fn a_server_goes_with_a_killed_test() {
    const ROLE: &str = "ROWTIDE_TESTKIT_VICTIM";
    if env::var_os(ROLE).is_some() {
        let server = thread::spawn(|| Server::start(Kind::MariaDb)).join().unwrap();
        server.sql("DO 1");
        server.freeze();
        eprintln!("{} {}", server.port(), server.data_dir().display());
        std::io::stdin().read_line(&mut String::new()).unwrap();
        return;
    }
    let mut victim = Command::new(env::current_exe().unwrap());
    victim.args(["--exact", "servers::a_server_goes_with_a_killed_test", "--nocapture"]).env(ROLE, "1");
    let mut victim = victim.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
    let mut said = BufReader::new(victim.stderr.take().unwrap()).lines().map(Result::unwrap);
    let line = said.find(|line| line.ends_with("/data")).expect("the victim starts a server");
    let (port, data) = line.split_once(' ').unwrap();
    victim.kill().unwrap();
    victim.wait().unwrap();

    wait_until("the server to end", || TcpStream::connect(format!("127.0.0.1:{port}")).is_err());
    wait_until("its files to go", || !Path::new(data).exists());
}
