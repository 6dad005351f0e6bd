//! The connector's binary, set up for one simulated system.

use sap_simulator::{Cost, Simulator};
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::Result;
use crate::meter::{Job, Run};
use crate::systems::{PASSWORD, USER};

/// A config and a catalog, ready to be read.
pub struct Connector<'a> {
    sap: &'a Simulator,
    config: Value,
    folder: TempDir,
    has_state: bool,
    /// Reads the output no faster than this many bytes a second.
    pub reader_limit: Option<f64>,
}

impl<'a> Connector<'a> {
    /// `settings` is the config without the system's address and the credentials.
    pub fn new(sap: &'a Simulator, mut settings: Value) -> Result<Self> {
        settings["base_url"] = sap.url().into();
        settings["credentials"] =
            json!({"auth_type": "basic", "username": USER, "password": PASSWORD});
        Ok(Self {
            sap,
            config: settings,
            folder: TempDir::new()?,
            has_state: false,
            reader_limit: None,
        })
    }

    /// Sets `max_concurrent_requests`.
    pub fn allow_requests(&mut self, count: usize) {
        self.config["max_concurrent_requests"] = count.into();
    }

    /// Runs `discover`, and gives the streams too.
    pub fn discover(&self) -> Result<(Run, Vec<Value>)> {
        let run = self.run("discover", &[])?;
        let catalog = last_message(&run, "catalog").ok_or("discover gave no catalog")?;
        Ok((run, serde_json::from_value(catalog["streams"].clone())?))
    }

    /// Writes a catalog of the discovered streams that `wanted` accepts by name.
    pub fn select(self, sync_mode: &str, wanted: impl Fn(&str) -> bool) -> Result<Self> {
        let (_, streams) = self.discover()?;
        let streams: Vec<Value> = streams
            .iter()
            .filter(|stream| stream["name"].as_str().is_some_and(&wanted))
            .map(|stream| json!({"stream": stream, "sync_mode": sync_mode, "destination_sync_mode": "append"}))
            .collect();
        self.save("catalog", &json!({ "streams": streams }))?;
        Ok(self)
    }

    /// Runs `read`. Afterwards the simulator's counters are those of this run.
    pub fn read(&self) -> Result<Run> {
        self.run(
            "read",
            if self.has_state {
                &["catalog", "state"]
            } else {
                &["catalog"]
            },
        )
    }

    /// Reads once at no cost, so that the simulator has rendered its pages, and then sets `cost`.
    pub fn warm_up(&self, cost: Cost) -> Result {
        self.sap.with(|system| system.cost = Cost::default());
        self.read()?;
        self.sap.with(|system| system.cost = cost);
        Ok(())
    }

    /// Makes later reads start from the last state of a run of one stream.
    pub fn continue_from(&mut self, run: &Run) -> Result {
        let state = last_message(run, "state").ok_or("read gave no state")?;
        self.has_state = true;
        self.save("state", &json!([state]))
    }

    fn run(&self, verb: &str, files: &[&str]) -> Result<Run> {
        self.save("config", &self.config)?;
        let mut job = job(verb);
        job.reader_limit = self.reader_limit;
        for name in ["config"].iter().chain(files) {
            let path = self.folder.path().join(name);
            job.command
                .extend([format!("--{name}"), path.display().to_string()]);
        }
        self.sap.reset_records();
        job.measure()
    }

    fn save(&self, name: &str, content: &Value) -> Result {
        Ok(std::fs::write(
            self.folder.path().join(name),
            content.to_string(),
        )?)
    }
}

/// One of the binary's commands, without its files.
pub fn job(verb: &str) -> Job {
    Job {
        command: vec![env!("CARGO_BIN_EXE_source-sap-s4hana").into(), verb.into()],
        row_prefix: r#"{"type":"RECORD""#.into(),
        reader_limit: None,
    }
}

/// The body of the last message that has one under this name.
pub fn last_message(run: &Run, name: &str) -> Option<Value> {
    let body = |line: &String| {
        Some(
            serde_json::from_str::<Value>(line)
                .ok()?
                .get_mut(name)?
                .take(),
        )
    };
    run.messages.iter().rev().find_map(body)
}
