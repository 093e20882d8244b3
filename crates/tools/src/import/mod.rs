//! `rowtide import`: the settings of a Debezium connector or a Canal instance, as a configuration of rowtide's.
//!
//! Nothing is dropped in silence. A setting is carried over, or listed as having no effect, or else written so that a
//! start refuses it. Values go only into the new file, which only its owner can read.

mod canal;
mod debezium;
mod draft;
mod inputs;
#[cfg(test)]
mod tests;

use std::fmt;
use std::fs::File;
use std::io::{self, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::PathBuf;

use rowtide_engine::{Error, ErrorKind};
use rowtide_options::{ConfigError, Operands, Opt, Registry, Settings, Subcommand, path};

use self::draft::{Draft, Remarks};
use self::inputs::{Inputs, Tool};

const OUTPUT: Opt<PathBuf> = path("output", "The file to write. It must not exist.").default("rowtide.properties");

/// `rowtide import`.
pub const COMMAND: Subcommand = Subcommand {
    name: "import",
    summary: "Turn the files of a Debezium connector or a Canal instance into a configuration, and list what differs.",
    operands: Some(Operands { name: "FILE", may_repeat: true }),
    options: &[OUTPUT.spec],
    letters: &[("o", OUTPUT.spec)],
};

/// What `settings` ask for.
pub fn read(settings: &Settings) -> Result<Import, ConfigError> {
    Ok(Import {
        files: settings.operands().iter().map(|file| PathBuf::from(&file.text)).collect(),
        output: settings.get(&OUTPUT),
        registry: settings.scope().registry,
    })
}

/// `rowtide import`, with its files.
pub struct Import {
    files: Vec<PathBuf>,
    output: PathBuf,
    registry: &'static Registry,
}

/// What an [`Import`] has written, and what differs. It holds no value of a setting that could be a secret.
#[derive(Debug)]
pub struct ImportReport {
    output: PathBuf,
    remarks: Remarks,
}

impl Import {
    /// Writes the configuration. It connects to nothing.
    pub fn run(&self) -> Result<ImportReport, Error> {
        let inputs = Inputs::read(&self.files).map_err(|problem| Error::new(ErrorKind::Invalid, problem))?;
        let (text, remarks) = translate(inputs).check(self.registry, &self.output);
        let file = File::options().write(true).create_new(true).mode(0o600).open(&self.output);
        file.and_then(|mut file| file.write_all(text.as_bytes())).map_err(|cause| {
            let remedy = if cause.kind() == io::ErrorKind::AlreadyExists { "Remove it, or name" } else { "Name" };
            Error::new(ErrorKind::Io, format!("cannot write {:?}: {cause}. {remedy} another --output", self.output))
        })?;
        Ok(ImportReport { output: self.output.clone(), remarks })
    }
}

fn translate(inputs: Inputs) -> Draft {
    match inputs.tool {
        Tool::Debezium => debezium::translate(inputs),
        Tool::Canal => canal::translate(inputs),
    }
}

impl ImportReport {
    /// Whether the configuration can be used as it is.
    pub fn is_ready(&self) -> bool {
        self.remarks.tasks.is_empty()
    }
}

impl fmt::Display for ImportReport {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Remarks { tasks, differences, unused } = &self.remarks;
        let unused = Vec::from_iter(unused.iter().map(|(why, names)| format!("`{}`: {why}", names.join("`, `"))));
        writeln!(f, "Wrote {}. It may hold passwords, so only you can read it.", self.output.display())?;
        for (title, lines) in [("To do before a start", tasks), ("What differs", differences), ("Left out", &unused)] {
            if !lines.is_empty() {
                writeln!(f, "\n{title}:")?;
            }
            lines.iter().try_for_each(|line| writeln!(f, "- {line}"))?;
        }
        writeln!(f, "\nCheck it with `rowtide doctor --config {}`.", self.output.display())
    }
}

impl fmt::Debug for Import {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Import").field("files", &self.files).field("output", &self.output).finish_non_exhaustive()
    }
}
