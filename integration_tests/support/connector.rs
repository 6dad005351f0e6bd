//! Runs the real binary.

use std::path::PathBuf;
use std::process::{Command, Stdio};

use sap_simulator::Simulator;
use serde_json::{Value, json};
use tempfile::TempDir;

use super::{Run, protocol};

/// The binary with a config, and a folder for its files.
pub struct Connector {
    pub config: Value,
    /// Added to the process's environment.
    pub env: Vec<(String, String)>,
    folder: TempDir,
}

impl Connector {
    pub fn new(config: Value) -> Self {
        Self {
            config,
            env: Vec::new(),
            folder: TempDir::new().unwrap(),
        }
    }

    /// Logs on to `sap` as `USER` with the password `s3cret-pw`; `settings` add to that or replace it.
    pub fn to(sap: &Simulator, settings: Value) -> Self {
        let credentials =
            json!({"auth_type": "basic", "username": "USER", "password": "s3cret-pw"});
        let mut config = json!({"base_url": sap.url(), "credentials": credentials});
        config
            .as_object_mut()
            .unwrap()
            .extend(settings.as_object().unwrap().clone());
        Self::new(config)
    }

    /// A path in the connector's folder.
    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    /// Writes a JSON file into the folder, in which commands run.
    pub fn write(&self, name: &str, content: &Value) {
        std::fs::write(self.path(name), content.to_string()).unwrap();
    }

    /// A command with `--config`, for tests that handle the process themselves.
    pub fn command(&self, arguments: &[&str]) -> Command {
        self.write("config.json", &self.config);
        let mut command = Command::new(env!("CARGO_BIN_EXE_source-sap-s4hana"));
        command
            .args(arguments)
            .current_dir(self.folder.path())
            .stdin(Stdio::null());
        if arguments != ["spec"] {
            command.args(["--config", "config.json"]);
        }
        // No test needs the machine's proxy or its roots, and loading the roots takes most of a run.
        command
            .env_clear()
            .env("SSL_CERT_FILE", "/dev/null")
            .env("SSL_CERT_DIR", self.folder.path());
        command.envs(self.env.iter().cloned());
        command
    }

    /// Runs a command to its end. An Airbyte command's messages must keep to the protocol.
    pub fn run(&self, arguments: &[&str]) -> Run {
        let output = self.command(arguments).output().unwrap();
        let speaks_airbyte = ["spec", "check", "discover", "read"].contains(&arguments[0]);
        let run = Run::new(&output, speaks_airbyte);
        protocol::check_messages(&run);
        run
    }

    pub fn check(&self) -> Run {
        self.run(&["check"])
    }

    pub fn discover(&self) -> Run {
        self.run(&["discover"])
    }

    /// Discovers, and selects these streams with all their columns in this sync mode.
    pub fn catalog(&self, streams: &[&str], sync_mode: &str) -> Value {
        let discovery = self.discover().succeeded();
        configured_catalog(
            streams.iter().map(|name| discovery.stream(name).clone()),
            sync_mode,
        )
    }

    /// Reads from `state`, a list of STATE bodies or null. Records must fit the catalog's schemas.
    pub fn read(&self, catalog: &Value, state: &Value) -> Run {
        self.write("catalog.json", catalog);
        self.write("state.json", state);
        let run = self.run(&["read", "--catalog", "catalog.json", "--state", "state.json"]);
        protocol::check_records(&run, catalog);
        run
    }
}

/// A configured catalog of discovered streams, for job 1.
pub fn configured_catalog(streams: impl IntoIterator<Item = Value>, sync_mode: &str) -> Value {
    let destination_sync_mode = if sync_mode == "incremental" {
        "append_dedup"
    } else {
        "overwrite"
    };
    let entry = |stream| json!({"stream": stream, "sync_mode": sync_mode, "destination_sync_mode": destination_sync_mode, "sync_id": 1});
    json!({"streams": streams.into_iter().map(entry).collect::<Value>()})
}
