//! What one run of the binary printed.

use std::process::Output;

use serde_json::Value;

/// A finished run.
#[derive(Clone)]
pub struct Run {
    /// `None` if a signal ended it.
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
    /// Each line of stdout, for Airbyte's commands.
    pub messages: Vec<Value>,
}

impl Run {
    pub fn new(output: &Output, speaks_airbyte: bool) -> Self {
        let stdout = String::from_utf8(output.stdout.clone()).expect("UTF-8 on stdout");
        let parse =
            |line| serde_json::from_str(line).unwrap_or_else(|cause| panic!("{cause}: {line}"));
        let messages = stdout
            .lines()
            .filter(|_| speaks_airbyte)
            .map(parse)
            .collect();
        Self {
            code: output.status.code(),
            stderr: String::from_utf8_lossy(&output.stderr).into(),
            stdout,
            messages,
        }
    }

    /// Asserts exit code 0 and no ERROR trace.
    #[track_caller]
    pub fn succeeded(self) -> Self {
        assert!(
            self.code == Some(0) && self.errors().is_empty(),
            "exit {:?}\n{}\n{}",
            self.code,
            self.logs(),
            self.stderr
        );
        self
    }

    /// Asserts exit code 1 and this type of first failure, and gives its message.
    #[track_caller]
    pub fn failure(&self, failure_type: &str) -> &str {
        assert_eq!(self.code, Some(1), "{}\n{}", self.logs(), self.stderr);
        let error = self.errors().into_iter().next().expect("an ERROR trace");
        assert_eq!(error["failure_type"], failure_type, "{error}");
        error["message"].as_str().unwrap()
    }

    /// The run as a crash after this many lines would have left it.
    pub fn cut(&self, lines: usize) -> Self {
        Self {
            code: None,
            stdout: String::new(),
            stderr: String::new(),
            messages: self.messages[..lines].to_vec(),
        }
    }

    /// The bodies under this key: `record`, `state`, `trace`, `log` and so on.
    pub fn bodies<'a>(&'a self, key: &'a str) -> impl Iterator<Item = &'a Value> {
        self.messages
            .iter()
            .filter_map(move |message| message.get(key))
    }

    /// The `data` of a stream's records.
    pub fn records(&self, stream: &str) -> Vec<&Value> {
        self.bodies("record")
            .filter(|record| record["stream"] == stream)
            .map(|record| &record["data"])
            .collect()
    }

    /// One text column of a stream's records, sorted, with any repeats.
    pub fn column(&self, stream: &str, name: &str) -> Vec<String> {
        let text = |data: &Value| {
            data[name]
                .as_str()
                .map_or_else(|| data[name].to_string(), str::to_owned)
        };
        let mut values: Vec<String> = self.records(stream).into_iter().map(text).collect();
        values.sort();
        values
    }

    /// The state for the next run: `earlier`, with each stream's last STATE in place of its own.
    pub fn state_after(&self, earlier: &Value) -> Value {
        let mut states = earlier.as_array().cloned().unwrap_or_default();
        for state in self.bodies("state") {
            states.retain(|held| {
                held["stream"]["stream_descriptor"] != state["stream"]["stream_descriptor"]
            });
            states.push(state.clone());
        }
        states.into()
    }

    /// Each stream's last STATE.
    pub fn state(&self) -> Value {
        self.state_after(&Value::Null)
    }

    /// The bodies of the ERROR traces.
    pub fn errors(&self) -> Vec<&Value> {
        self.bodies("trace")
            .filter_map(|trace| trace.get("error"))
            .collect()
    }

    /// A stream's statuses, in order.
    pub fn statuses(&self, stream: &str) -> Vec<&str> {
        let statuses = self
            .bodies("trace")
            .filter_map(|trace| trace.get("stream_status"));
        statuses
            .filter(|status| status["stream_descriptor"]["name"] == stream)
            .filter_map(|status| status["status"].as_str())
            .collect()
    }

    /// The LOG messages, a line each: `WARN text`.
    pub fn logs(&self) -> String {
        self.bodies("log")
            .map(|log| {
                format!(
                    "{} {}\n",
                    log["level"].as_str().unwrap(),
                    log["message"].as_str().unwrap()
                )
            })
            .collect()
    }

    /// The outcome of `check`, which must exit with 0 either way.
    #[track_caller]
    pub fn connection(&self) -> Result<&str, &str> {
        assert_eq!(self.code, Some(0), "{}", self.stderr);
        let status = self
            .bodies("connectionStatus")
            .next()
            .expect("a connection status");
        let message = status["message"].as_str().unwrap();
        if status["status"] == "SUCCEEDED" {
            Ok(message)
        } else {
            Err(message)
        }
    }

    /// The streams that `discover` found.
    #[track_caller]
    pub fn streams(&self) -> &[Value] {
        self.bodies("catalog").next().expect("a catalog")["streams"]
            .as_array()
            .unwrap()
    }

    /// The discovered stream of this name.
    #[track_caller]
    pub fn stream(&self, name: &str) -> &Value {
        self.streams()
            .iter()
            .find(|stream| stream["name"] == name)
            .unwrap_or_else(|| panic!("no stream {name}\n{}", self.logs()))
    }
}
