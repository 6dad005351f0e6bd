//! How each stream is doing: bars on a terminal, log lines elsewhere, and a summary at the end.

use std::cell::RefCell;
use std::convert::Infallible;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use indicatif::{HumanCount, MultiProgress, ProgressBar, ProgressStyle};

use crate::airbyte::{ConfiguredStream, Message, Output};
use crate::commands::console::Console;
use crate::error::{Error, Result};
use crate::http::Meter;
use crate::sync::Figures;

const BAR_INTERVAL: Duration = Duration::from_millis(200);
const LOG_INTERVAL: Duration = Duration::from_secs(30);
const BAR: &str = "{prefix:28!} {wide_bar} {human_pos}/{human_len} rows, {msg} rows/s, {eta} left";
const SPINNER: &str = "{prefix:28!} {spinner} {human_pos} rows, {msg} rows/s";

enum Stage {
    Waiting,
    Running(Instant, Option<ProgressBar>),
    Ended(Duration, Result<()>),
}

/// One selected stream, from start to end.
pub struct Tracker {
    pub configured: ConfiguredStream,
    pub meter: Arc<Meter>,
    pub figures: Figures,
    bars: Option<MultiProgress>,
    stage: RefCell<Stage>,
    has_ended: Arc<AtomicBool>,
}

impl Tracker {
    pub fn new(configured: ConfiguredStream, output: &Output, console: &Console) -> Self {
        let (output, id) = (output.clone(), configured.id.clone());
        let has_ended = Arc::new(AtomicBool::new(false));
        let is_silent = has_ended.clone();
        // A request that nobody waits for any more must not report the stream as running again.
        let meter = Meter::on_throttle(move |until| {
            if !is_silent.load(Ordering::Acquire) {
                output.send(Message::rate_limited(&id, until));
            }
        });
        Self {
            configured,
            meter: Arc::new(meter),
            figures: Figures::default(),
            bars: console.bars.clone(),
            stage: RefCell::new(Stage::Waiting),
            has_ended,
        }
    }

    pub fn start(&self) {
        let name = self.configured.id.name.escape_debug().to_string();
        let bar = self.bars.as_ref().map(|bars| {
            bars.add(
                ProgressBar::no_length()
                    .with_style(style(SPINNER))
                    .with_prefix(name)
                    .with_message("0"),
            )
        });
        self.stage.replace(Stage::Running(Instant::now(), bar));
    }

    pub fn end(&self, outcome: Result<()>) {
        self.has_ended.store(true, Ordering::Release);
        if let Stage::Running(since, bar) = self.stage.replace(Stage::Waiting) {
            bar.inspect(ProgressBar::finish_and_clear);
            self.stage.replace(Stage::Ended(since.elapsed(), outcome));
        }
    }

    pub fn is_running(&self) -> bool {
        matches!(*self.stage.borrow(), Stage::Running(..))
    }

    pub fn failure(&self) -> Option<Error> {
        match &*self.stage.borrow() {
            Stage::Ended(_, outcome) => outcome.clone().err(),
            Stage::Waiting | Stage::Running(..) => None,
        }
    }

    fn show(&self) {
        let Stage::Running(since, bar) = &*self.stage.borrow() else {
            return;
        };
        let (rows, estimate) = (self.figures.rows.get(), self.figures.estimate.get());
        let rate = HumanCount((rows as f64 / since.elapsed().as_secs_f64()) as u64);
        let Some(bar) = bar else {
            let of = estimate.map(|estimate| format!(" of about {}", HumanCount(estimate)));
            tracing::info!(
                "{}: {}{} rows so far, {rate} rows/s.",
                self.configured.id,
                HumanCount(rows),
                of.unwrap_or_default()
            );
            return;
        };
        if let Some(estimate) = estimate {
            bar.set_length(estimate.max(rows));
            bar.set_style(style(BAR));
        }
        bar.set_position(rows);
        bar.set_message(rate.to_string());
    }
}

fn style(template: &str) -> ProgressStyle {
    ProgressStyle::with_template(template).unwrap_or_else(|_| ProgressStyle::default_bar())
}

/// Shows the running streams' progress, for ever.
pub async fn report(trackers: &[Tracker]) -> Infallible {
    let has_bars = trackers.iter().any(|tracker| tracker.bars.is_some());
    loop {
        tokio::time::sleep(if has_bars { BAR_INTERVAL } else { LOG_INTERVAL }).await;
        trackers.iter().for_each(Tracker::show);
    }
}

/// Logs one line for each stream that was started.
pub fn summarise(trackers: &[Tracker]) {
    for Tracker {
        configured,
        meter,
        figures,
        stage,
        ..
    } in trackers
    {
        if let Stage::Ended(took, outcome) = &*stage.borrow() {
            tracing::info!(
                "{}: {}, {} rows in {:.1} s; {} requests, {} retries; waited {:.1} s for SAP and {:.1} s for the destination.",
                configured.id,
                if outcome.is_ok() {
                    "complete"
                } else {
                    "INCOMPLETE"
                },
                HumanCount(figures.rows.get()),
                took.as_secs_f64(),
                HumanCount(meter.requests()),
                meter.retries(),
                meter.waited().as_secs_f64(),
                figures.waited_for_destination.get().as_secs_f64(),
            );
        }
    }
}
