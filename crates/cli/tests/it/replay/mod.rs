//! `rowtide replay`, on the files of real servers.

mod bounds;
mod definitions;
mod endings;
mod flaws;
mod gaps;
mod sameness;

use std::fs;
use std::path::{Path, PathBuf};

use rowtide_testkit::{Folder, Kind, Programs, Rowtide, Server};
use serde_json::Value;

use crate::rowtide;

/// Turns `instance` into a replay of `inputs`, with the options that it has.
pub(crate) fn replaying<'s>(instance: Rowtide<'s>, inputs: &[&Path]) -> Rowtide<'s> {
    let inputs = inputs.iter().map(|input| input.display().to_string());
    instance.with_words(["replay".to_owned()].into_iter().chain(inputs))
}

/// A replay that knows nothing of `server`.
pub(crate) fn replay<'s>(server: &'s Server, inputs: &[&Path]) -> Rowtide<'s> {
    let mut instance = rowtide(server);
    instance.unset("host").unset("port").unset("user").unset("password");
    replaying(instance, inputs)
}

/// Runs a replay, which must be complete.
#[track_caller]
pub(crate) fn complete<'a, 's>(replay: &'a mut Rowtide<'s>) -> &'a mut Rowtide<'s> {
    let status = replay.launch().wait_for_exit();
    assert!(status.success(), "the replay ended with {status}");
    replay.settle()
}

/// The `id` of each row of the database `shop`.
fn ids(instance: &mut Rowtide<'_>) -> Vec<u64> {
    let rows = instance.rows("shop");
    rows.as_array().into_iter().flatten().map(|row: &Value| row["id"].as_u64().unwrap()).collect()
}

fn insert(server: &Server, id: u64) {
    server.sql(format!("INSERT INTO shop.items (id) VALUES ({id})"));
}

/// Closes the present binlog file, and gives its path.
pub(crate) fn rotate(server: &Server) -> PathBuf {
    let closed = server.data_dir().join(server.position().0);
    server.sql("FLUSH BINARY LOGS");
    closed
}

fn place(server: &Server) -> String {
    let (file, offset) = server.position();
    format!("{file}:{offset}")
}

/// Copies `files` to a folder of their own.
fn archive(files: &[PathBuf]) -> Folder {
    let folder = Folder::create();
    for file in files {
        fs::copy(file, folder.join(file.file_name().unwrap())).unwrap();
    }
    folder
}

/// Runs one of the server's tools, by MySQL's name, and gives its output.
#[track_caller]
fn tool(server: &Server, name: &str, arguments: &[&str]) -> Vec<u8> {
    let name = if server.kind() == Kind::MariaDb { name.replace("mysql", "mariadb-") } else { name.to_owned() };
    let mut command = Programs::obtain(server.kind()).unwrap().command(&name);
    command.args(["--no-defaults", "--host=127.0.0.1", "--user=root", &format!("--port={}", server.port())]);
    let output = command.args(arguments).output().unwrap();
    assert!(output.status.success(), "{name}: {}", String::from_utf8_lossy(&output.stderr));
    output.stdout
}

/// The path of a new file in `folder`, with the output of `mysqldump --no-data`.
#[track_caller]
fn dump(server: &Server, folder: &Folder, arguments: &[&str]) -> String {
    let path = folder.join(format!("dump{}.sql", fs::read_dir(folder.path()).unwrap().count()));
    fs::write(&path, tool(server, "mysqldump", &[&["--no-data"], arguments].concat())).unwrap();
    path.display().to_string()
}
