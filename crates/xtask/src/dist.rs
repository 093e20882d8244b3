//! `cargo xtask dist`: a tarball and a Debian package, of one tree of files.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{self, Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use clap::{Arg, ArgMatches, value_parser};

use crate::cargo;
use crate::licences::Dependencies;

const VERSION: &str = env!("CARGO_PKG_VERSION");
const DOCUMENTS: &str = "share/doc/rowtide";
/// The names of Maxwell's programs, which `rowtide` knows itself by.
const OTHER_NAMES: [&str; 2] = ["maxwell", "maxwell-bootstrap"];
/// What `rowtide generate` makes, and where it belongs.
const GENERATED: [(&str, &str); 4] = [
    ("man", "share/man/man1/rowtide.1"),
    ("bash", "share/bash-completion/completions/rowtide"),
    ("zsh", "share/zsh/vendor-completions/_rowtide"),
    ("fish", "share/fish/vendor_completions.d/rowtide.fish"),
];

pub(crate) fn command() -> clap::Command {
    let path = |name: &'static str, help: &'static str| {
        Arg::new(name).long(name).value_parser(value_parser!(PathBuf)).help(help)
    };
    clap::Command::new("dist").about("Make a tarball and a Debian package").args([
        path("output", "Put them here, rather than in target/dist"),
        path("binary", "Pack this, and build nothing"),
    ])
}

pub(crate) fn run(flags: &ArgMatches) -> Result<()> {
    let program = cargo::given_or_release(flags)?;
    let dependencies = Dependencies::find()?;
    dependencies.check()?;
    let project = dependencies.workspace();
    let output = flags.get_one::<PathBuf>("output").map_or(Ok(project.join("target/dist")), path::absolute)?;
    let name = format!("rowtide-{VERSION}-{}-{}", std::env::consts::ARCH, std::env::consts::OS);
    let work = output.join("work");
    if work.exists() {
        fs::remove_dir_all(&work)?;
    }

    lay_out(&work.join(&name), &program, &dependencies)?;
    let tarball = output.join(format!("{name}.tar.gz"));
    output_of(
        Command::new("tar").args(["--owner=0", "--group=0", "-czf"]).arg(&tarball).arg(&name).current_dir(&work),
    )?;
    println!("{}", tarball.display());

    let root = work.join("root");
    fs::create_dir(&root)?;
    fs::rename(work.join(&name), root.join("usr"))?;
    println!("{}", make_debian_package(&root, project, &output)?.display());
    Ok(fs::remove_dir_all(work)?)
}

/// Fills `prefix` as `/usr` or `/usr/local` would be.
fn lay_out(prefix: &Path, program: &Path, dependencies: &Dependencies) -> Result<()> {
    let (project, documents) = (dependencies.workspace(), prefix.join(DOCUMENTS));
    install(&fs::read(program)?, &prefix.join("bin/rowtide"), 0o755)?;
    OTHER_NAMES.iter().try_for_each(|name| symlink("rowtide", prefix.join("bin").join(name)))?;
    for (what, place) in GENERATED {
        // Not in the project's folder, whose configuration file it would read.
        let text = output_of(Command::new(program).args(["generate", what]).current_dir(prefix))?;
        install(text.as_bytes(), &prefix.join(place), 0o644)?;
    }
    for name in ["README.md", "LICENSE-MIT", "LICENSE-APACHE", "config.properties.example", "docs", "packaging"] {
        copy(&project.join(name), &documents.join(name))?;
    }
    install(dependencies.notices()?.as_bytes(), &documents.join("THIRD-PARTY-LICENSES"), 0o644)
}

fn make_debian_package(root: &Path, project: &Path, output: &Path) -> Result<PathBuf> {
    let packaging = project.join("packaging");
    let architecture = output_of(Command::new("dpkg").arg("--print-architecture"))?;
    let libc = output_of(Command::new("getconf").arg("GNU_LIBC_VERSION"))?;
    let control = fs::read_to_string(packaging.join("debian/control"))?
        .replace("@VERSION@", VERSION)
        .replace("@ARCHITECTURE@", architecture.trim())
        .replace("@LIBC@", libc.trim().trim_start_matches("glibc "));
    install(control.as_bytes(), &root.join("DEBIAN/control"), 0o644)?;
    for (source, place, mode) in [
        (packaging.join("debian/conffiles"), "DEBIAN/conffiles", 0o644),
        (packaging.join("debian/postinst"), "DEBIAN/postinst", 0o755),
        (packaging.join("debian/prerm"), "DEBIAN/prerm", 0o755),
        (packaging.join("debian/copyright"), "usr/share/doc/rowtide/copyright", 0o644),
        (packaging.join("rowtide.service"), "lib/systemd/system/rowtide.service", 0o644),
        (project.join("config.properties.example"), "etc/rowtide/config.properties", 0o640),
    ] {
        install(&fs::read(&source).with_context(|| source.display().to_string())?, &root.join(place), mode)?;
    }
    output_of(Command::new("gzip").arg("-9n").arg(root.join("usr").join(GENERATED[0].1)))?;
    // The umask may have been strict.
    output_of(Command::new("find").arg(root).args(["-type", "d", "-exec", "chmod", "755", "{}", "+"]))?;
    let package = output.join(format!("rowtide_{VERSION}_{}.deb", architecture.trim()));
    output_of(Command::new("dpkg-deb").args(["--root-owner-group", "-Zgzip", "--build"]).arg(root).arg(&package))?;
    Ok(package)
}

fn copy(source: &Path, target: &Path) -> Result<()> {
    if !source.is_dir() {
        return install(&fs::read(source)?, target, 0o644);
    }
    for entry in fs::read_dir(source)? {
        let entry = entry?;
        copy(&entry.path(), &target.join(entry.file_name()))?;
    }
    Ok(())
}

fn install(content: &[u8], path: &Path, mode: u32) -> Result<()> {
    fs::create_dir_all(path.parent().unwrap_or(path))?;
    fs::write(path, content).with_context(|| format!("cannot write {}", path.display()))?;
    Ok(fs::set_permissions(path, fs::Permissions::from_mode(mode))?)
}

fn output_of(command: &mut Command) -> Result<String> {
    let output = command.output().with_context(|| format!("cannot run {}", command.get_program().display()))?;
    ensure!(output.status.success(), "{command:?} failed: {}", String::from_utf8_lossy(&output.stderr));
    Ok(String::from_utf8(output.stdout)?)
}
