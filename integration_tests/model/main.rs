//! Random systems, changes, faults and crashes, through the real binary, judged by the promises.
//!
//! `MODEL_SCENARIOS` (300) sets how many scenarios run and `MODEL_SEED` (0) the first seed.
//! `MODEL_SEED` alone runs that one scenario and prints its requests and messages.

mod disturbance;
mod judge;
mod keys;
mod play;
mod replica;
mod scenario;
mod stamps;
#[path = "../support/mod.rs"]
mod support;
mod world;

use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use scenario::Scenario;

/// A scenario mostly waits, on the connector's back-off.
const THREADS: usize = 16;
const LONGEST_SCENARIO: Duration = Duration::from_secs(180);
const FAILURES_SHOWN: usize = 30;

fn setting(name: &str) -> Option<u64> {
    let value = std::env::var(name).ok()?;
    Some(
        value
            .parse()
            .unwrap_or_else(|_| panic!("{name} must be a whole number")),
    )
}

/// Plays a scenario on a thread of its own, so that a hang or a panic still names its seed.
fn outcome(seed: u64, trace: bool) -> Result<play::Tally, String> {
    let (sender, receiver) = mpsc::channel();
    let player = std::thread::spawn(move || sender.send(play::play(&Scenario::draw(seed), trace)));
    match receiver.recv_timeout(LONGEST_SCENARIO) {
        Ok(outcome) => outcome,
        Err(RecvTimeoutError::Timeout) => Err("the scenario hangs".to_owned()),
        // The harness panics on output that breaks the protocol, such as a wrong record count.
        Err(RecvTimeoutError::Disconnected) => Err(player
            .join()
            .unwrap_err()
            .downcast_ref()
            .cloned()
            .unwrap_or_default()),
    }
}

#[test]
fn every_scenario_keeps_the_promises() {
    let (first, count) = match (setting("MODEL_SEED"), setting("MODEL_SCENARIOS")) {
        (Some(seed), None) => (seed, 1),
        (seed, count) => (seed.unwrap_or(0), count.unwrap_or(300)),
    };
    let next = AtomicU64::new(first);
    let outcomes = Mutex::new(Vec::new());
    std::thread::scope(|scope| {
        for _ in 0..THREADS {
            scope.spawn(|| {
                let seeds = std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed));
                for seed in seeds.take_while(|seed| *seed < first + count) {
                    let outcome = outcome(seed, count == 1);
                    outcomes.lock().unwrap().push((seed, outcome));
                }
            });
        }
    });
    let mut outcomes = outcomes.into_inner().unwrap();
    outcomes.sort_by_key(|(seed, _)| *seed);
    let tallies = outcomes
        .iter()
        .filter_map(|(_, outcome)| outcome.as_ref().ok());
    println!(
        "{count} scenarios: {}",
        tallies.fold(play::Tally::default(), play::Tally::add)
    );
    let failures: Vec<_> = outcomes
        .iter()
        .filter_map(|(seed, outcome)| Some((seed, outcome.as_ref().err()?)))
        .collect();
    for (seed, broken) in failures.iter().take(FAILURES_SHOWN) {
        println!("\nMODEL_SEED={seed}: {broken}\n{}", Scenario::draw(**seed));
    }
    let seeds: Vec<_> = failures.iter().map(|(seed, _)| seed).collect();
    assert!(
        seeds.is_empty(),
        "{} of {count} scenarios broke a promise: {seeds:?}",
        seeds.len()
    );
}
