//! A Java to run brokers with, and their jars from Maven Central.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use anyhow::{Context, Error, Result, anyhow};

use crate::process::run;
use crate::programs::from_conda;
use crate::{Folder, cache};

const OLDEST_JAVA: u32 = 17;

/// For a quick start and a small process, at the cost of the speed that only a long run would reach.
pub(crate) const QUICK_START: [&str; 5] = [
    "-XX:+UseSerialGC",
    "-XX:TieredStopAtLevel=1",
    "-XX:-UsePerfData",
    "-XX:+UnlockDiagnosticVMOptions",
    "-XX:-BytecodeVerificationRemote",
];

/// An installation of Java.
#[derive(Debug)]
pub(crate) struct Java {
    home: PathBuf,
}

impl Java {
    /// From `PATH`, or else from conda-forge.
    pub(crate) fn obtain() -> Result<Self> {
        Ok(Self { home: java_home("java".as_ref()).or_else(|_| java_home(&conda_tool("java")?))? })
    }

    /// The error for a `product` that could not be installed.
    pub(crate) fn explain(product: &str, error: &Error) -> Error {
        anyhow!(
            "no {product} is to be had: put a JDK {OLDEST_JAVA} or later and Maven on PATH, \
             or install micromamba, which fetches them from conda-forge: {error:#}"
        )
    }

    /// One of its programs, such as `java`.
    pub(crate) fn tool(&self, name: &str) -> Command {
        Command::new(self.home.join("bin").join(name))
    }

    /// The folder of the cache's entry `name` with `artifacts`, each a group, a name and a version, and all they need.
    pub(crate) fn jars(&self, name: &str, artifacts: &[[&str; 3]]) -> Result<PathBuf> {
        let entry = cache::entry(name, |entry| {
            eprintln!("installing {name} into {}", entry.display());
            self.fetch(entry, artifacts)
        })?;
        Ok(entry.join("lib"))
    }

    /// A folder with the classes of `sources`, each a file's name and text. A lint's warning is an error.
    pub(crate) fn compile(&self, sources: &[(&str, &str)], jars: &Path) -> Result<Folder> {
        let classes = Folder::create();
        sources.iter().try_for_each(|(name, text)| fs::write(classes.join(name), text))?;
        let mut javac = self.tool("javac");
        javac.args(["-J-XX:TieredStopAtLevel=1", "-Xlint:all", "-Werror", "-proc:none", "-encoding", "UTF-8", "-cp"]);
        run(javac.arg(jars.join("*")).args(sources.iter().map(|(name, _)| name)).current_dir(classes.path()))?;
        Ok(classes)
    }

    fn fetch(&self, entry: &Path, artifacts: &[[&str; 3]]) -> Result<()> {
        let dependency = |[group, artifact, version]: &[&str; 3]| {
            format!(
                "<dependency><groupId>{group}</groupId><artifactId>{artifact}</artifactId>\
                 <version>{version}</version></dependency>"
            )
        };
        let project = format!(
            "<project><modelVersion>4.0.0</modelVersion><groupId>rowtide</groupId><artifactId>jars</artifactId>\
             <version>1</version><dependencies>{}</dependencies></project>",
            artifacts.iter().map(dependency).collect::<String>(),
        );
        fs::create_dir(entry)?;
        fs::write(entry.join("pom.xml"), project)?;
        let goal = ["dependency:copy-dependencies", "-DoutputDirectory=lib", "-DincludeScope=runtime"];
        run(self.maven(entry)?.args(goal)).map(drop)
    }

    /// Maven, to be run in `folder`.
    pub(crate) fn maven(&self, folder: &Path) -> Result<Command> {
        let path = env::var_os("PATH").unwrap_or_default();
        let on_path = env::split_paths(&path).map(|folder| folder.join("mvn")).find(|maven| maven.exists());
        let mut maven = Command::new(on_path.map_or_else(|| conda_tool("mvn"), Ok)?);
        maven.env("JAVA_HOME", &self.home).current_dir(folder).args(["--quiet", "--batch-mode"]);
        Ok(maven)
    }
}

/// The home of the program `java`, if that is new enough and has a compiler.
fn java_home(java: &Path) -> Result<PathBuf> {
    let output = Command::new(java).args(["-XshowSettings:properties", "-version"]).output()?;
    let properties = String::from_utf8_lossy(&output.stderr);
    let property = |name| properties.lines().find_map(|line| line.trim().strip_prefix(name)?.strip_prefix(" = "));
    let version = property("java.specification.version").and_then(|version| version.parse::<u32>().ok());
    let home = property("java.home").filter(|_| version >= Some(OLDEST_JAVA)).map(PathBuf::from);
    home.filter(|home| home.join("bin/javac").exists()).context("Java is too old, or has no compiler")
}

fn conda_tool(name: &str) -> Result<PathBuf> {
    let prefix = cache::entry("java", |prefix| {
        eprintln!("installing Java and Maven into {}", prefix.display());
        from_conda(prefix, &["openjdk=21", "maven=3"])
    })?;
    Ok(prefix.join("bin").join(name))
}
