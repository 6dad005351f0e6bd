//! Runs the real binary against the simulator, beside three peers, and prints each figure with its
//! target. `docs/performance.md` has the method.

mod cases;
mod connector;
mod meter;
mod peers;
mod report;
mod systems;

use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Instant;

use clap::Parser;

use crate::cases::{CASES, Case};
use crate::report::Report;

type Result<T = ()> = std::result::Result<T, Box<dyn std::error::Error>>;

#[derive(Parser)]
#[command(name = "cargo bench --", after_help = case_list())]
struct Settings {
    /// Run only the cases whose names contain one of these words
    filters: Vec<String>,
    /// Multiply every size by this
    #[arg(long, default_value_t = 1.0)]
    scale: f64,
    /// Take the median of this many runs of the connector against a fast server
    #[arg(long, default_value_t = 3, value_parser = clap::value_parser!(u8).range(1..))]
    runs: u8,
    /// A Python that has the peers installed [default: a venv made under target/]
    #[arg(long, env = "PEERS_PYTHON")]
    python: Option<PathBuf>,
    /// `cargo bench` passes this, and `cargo test --all-targets` does not
    #[arg(long, hide = true)]
    bench: bool,
}

impl Settings {
    fn scaled(&self, size: usize) -> usize {
        ((size as f64 * self.scale) as usize).max(1)
    }

    fn selects(&self, case: &Case) -> bool {
        self.filters.is_empty() || self.filters.iter().any(|word| case.name.contains(word))
    }
}

fn case_list() -> String {
    let names: Vec<&str> = CASES.iter().map(|case| case.name).collect();
    format!("Cases: {}", names.join(", "))
}

fn main() -> Result<ExitCode> {
    if meter::is_requested() {
        return meter::run();
    }
    if !std::env::args().any(|argument| argument == "--bench") {
        return Ok(ExitCode::SUCCESS);
    }
    let settings = Settings::parse();
    if !CASES.iter().any(|case| settings.selects(case)) {
        return Err(format!("No case has such a name. {}", case_list()).into());
    }
    let started = Instant::now();
    let mut report = Report::default();
    for case in CASES.iter().filter(|case| settings.selects(case)) {
        eprintln!("{:4.0} s  {}", started.elapsed().as_secs_f64(), case.name);
        report.begin(case.name);
        if let Err(error) = (case.run)(&settings, &mut report) {
            report.failure(&*error);
        }
    }
    println!(
        "\n{report}\n{:.0} s in all",
        started.elapsed().as_secs_f64()
    );
    Ok(ExitCode::from(u8::from(!report.all_met())))
}
