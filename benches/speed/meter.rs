//! Measures one run of a program.
//!
//! The benchmark starts itself again to do so. A child's peak memory starts from its parent's, and
//! the benchmark's own process holds the simulator's gigabytes.

use std::fmt;
use std::io::{BufRead, BufReader};
use std::process::{Command, ExitCode, Stdio};
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};
use wait4::{ResUse, Wait4};

use crate::Result;

const FLAG: &str = "--meter";
pub const MB: f64 = 1e6;

/// A program to run, and how to read its output.
#[derive(Default, Serialize, Deserialize)]
pub struct Job {
    pub command: Vec<String>,
    /// Lines that start with this are counted as rows and dropped.
    pub row_prefix: String,
    /// Reads the output no faster than this many bytes a second.
    pub reader_limit: Option<f64>,
}

/// What a run took and gave.
#[derive(Default, Serialize, Deserialize)]
pub struct Run {
    /// In seconds, from start to exit.
    pub wall: f64,
    /// In seconds, user and system.
    pub cpu: f64,
    pub peak_mb: f64,
    pub rows: usize,
    /// The lines that are not rows.
    pub messages: Vec<String>,
}

impl Job {
    /// Runs the program, which must succeed.
    pub fn measure(&self) -> Result<Run> {
        let meter = Command::new(std::env::current_exe()?)
            .args([FLAG, &serde_json::to_string(self)?])
            .envs([
                ("NO_PROXY", "127.0.0.1"),
                ("no_proxy", "127.0.0.1"),
                ("DO_NOT_TRACK", "1"),
            ])
            .output()?;
        if !meter.status.success() {
            let said = String::from_utf8_lossy(&meter.stderr);
            return Err(format!("{} failed:\n{said}", self.command.join(" ")).into());
        }
        Ok(serde_json::from_slice(&meter.stdout)?)
    }
}

impl Run {
    /// The run of median wall time among `count`.
    pub fn median(count: u8, mut run: impl FnMut() -> Result<Self>) -> Result<Self> {
        let mut runs = (0..count).map(|_| run()).collect::<Result<Vec<_>>>()?;
        runs.sort_by(|a, b| a.wall.total_cmp(&b.wall));
        Ok(runs.swap_remove(runs.len() / 2))
    }

    /// Fails unless the program gave exactly this many rows.
    pub fn with_rows(self, expected: usize) -> Result<Self> {
        if self.rows != expected {
            return Err(format!("{} rows came, not {expected}", self.rows).into());
        }
        Ok(self)
    }

    pub fn rows_per_second(&self) -> f64 {
        self.rows as f64 / self.wall
    }
}

impl fmt::Display for Run {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "{:.3} s, {:.3} s CPU, {:.0} MB",
            self.wall, self.cpu, self.peak_mb
        )
    }
}

/// Whether this process was started to measure another.
pub fn is_requested() -> bool {
    std::env::args().nth(1).as_deref() == Some(FLAG)
}

/// Runs the [`Job`] in the arguments and prints its [`Run`].
pub fn run() -> Result<ExitCode> {
    let job: Job = serde_json::from_str(&std::env::args().nth(2).unwrap_or_default())?;
    let (program, arguments) = job.command.split_first().ok_or("no command")?;
    let started = Instant::now();
    let mut child = Command::new(program)
        .args(arguments)
        .stdout(Stdio::piped())
        .spawn()?;
    let mut output = BufReader::with_capacity(1 << 18, child.stdout.take().ok_or("no pipe")?);
    let (mut run, mut line, mut bytes) = (Run::default(), Vec::new(), 0);
    while output.read_until(b'\n', &mut line)? > 0 {
        if line.starts_with(job.row_prefix.as_bytes()) {
            run.rows += 1;
        } else {
            run.messages.push(String::from_utf8_lossy(&line).into());
        }
        bytes += line.len();
        line.clear();
        if let Some(limit) = job.reader_limit {
            let due = Duration::from_secs_f64(bytes as f64 / limit);
            std::thread::sleep(due.saturating_sub(started.elapsed()));
        }
    }
    let ResUse { status, rusage } = child.wait4()?;
    if !status.success() {
        eprint!(
            "{}",
            run.messages[run.messages.len().saturating_sub(5)..].concat()
        );
        return Ok(ExitCode::FAILURE);
    }
    run.wall = started.elapsed().as_secs_f64();
    run.cpu = (rusage.utime + rusage.stime).as_secs_f64();
    run.peak_mb = rusage.maxrss as f64 / MB;
    println!("{}", serde_json::to_string(&run)?);
    Ok(ExitCode::SUCCESS)
}
