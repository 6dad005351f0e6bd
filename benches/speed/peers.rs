//! The Python programs that the connector is compared with.

use std::path::{Path, PathBuf};
use std::process::Command;

use crate::meter::{Job, Run};
use crate::{Result, Settings};

const FOLDER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/benches/peers");

/// Each reader's name and script.
pub const READERS: [(&str, &str); 3] = [
    ("dlt", "run_dlt.py"),
    ("pyodata", "run_pyodata.py"),
    ("Airbyte CDK", "run_airbyte_cdk.py"),
];

/// A Python that has the peers installed.
pub struct Peers {
    python: PathBuf,
}

impl Peers {
    /// The Python that the settings name, or else a venv that is made on first use.
    pub fn find(settings: &Settings) -> Result<Self> {
        if let Some(python) = settings.python.clone() {
            return Ok(Self { python });
        }
        let venv = Path::new(env!("CARGO_TARGET_TMPDIR")).join("peers");
        let python = venv.join("bin/python");
        if !python.exists() {
            succeed(Command::new("python3").args(["-m", "venv"]).arg(&venv))?;
        }
        let requirements = format!("{FOLDER}/requirements.txt");
        succeed(Command::new(&python).args(["-m", "pip", "install", "-qr", &requirements]))?;
        Ok(Self { python })
    }

    /// Runs a script, each of whose lines of output is a row.
    pub fn run(&self, script: &str, arguments: &[&str]) -> Result<Run> {
        let mut command = vec![
            self.python.display().to_string(),
            format!("{FOLDER}/{script}"),
        ];
        command.extend(arguments.iter().map(|argument| argument.to_string()));
        Job {
            command,
            ..Job::default()
        }
        .measure()
    }
}

fn succeed(command: &mut Command) -> Result {
    if !command.status()?.success() {
        return Err(format!("{command:?} failed; --python names a Python to use instead").into());
    }
    Ok(())
}
