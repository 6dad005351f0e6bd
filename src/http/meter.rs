//! Counts what one stream costs.

use std::time::{Duration, Instant};

use chrono::{DateTime, Utc};

use crate::shared::Shared;

type ThrottleListener = Box<dyn Fn(DateTime<Utc>) + Send + Sync>;

/// The requests, retries and waiting time of one stream.
#[derive(Default)]
pub struct Meter {
    counts: Shared<Counts>,
    on_throttle: Option<ThrottleListener>,
}

#[derive(Default)]
struct Counts {
    requests: u64,
    retries: u64,
    in_flight: usize,
    busy_since: Option<Instant>,
    waited: Duration,
}

/// Counts as waiting time until it is dropped.
pub(super) struct InFlight<'a>(&'a Meter);

impl Meter {
    /// A meter that calls `listener` with the end of each wait that SAP's pushback causes.
    pub fn on_throttle(listener: impl Fn(DateTime<Utc>) + Send + Sync + 'static) -> Self {
        Self {
            on_throttle: Some(Box::new(listener)),
            ..Self::default()
        }
    }

    /// Requests sent, retries included.
    pub fn requests(&self) -> u64 {
        self.counts.lock().requests
    }

    pub fn retries(&self) -> u64 {
        self.counts.lock().retries
    }

    /// Wall time during which at least one request was in flight.
    pub fn waited(&self) -> Duration {
        let counts = self.counts.lock();
        counts.waited
            + counts
                .busy_since
                .map_or(Duration::ZERO, |since| since.elapsed())
    }

    pub(super) fn start_request(&self) -> InFlight<'_> {
        let mut counts = self.counts.lock();
        counts.requests += 1;
        counts.in_flight += 1;
        counts.busy_since.get_or_insert_with(Instant::now);
        InFlight(self)
    }

    pub(super) fn count_retry(&self) {
        self.counts.lock().retries += 1;
    }

    pub(super) fn report_throttle(&self, wait: Duration) {
        if let Some(listener) = &self.on_throttle {
            listener(Utc::now() + wait);
        }
    }
}

impl Drop for InFlight<'_> {
    fn drop(&mut self) {
        let mut counts = self.0.counts.lock();
        counts.in_flight -= 1;
        if counts.in_flight == 0
            && let Some(since) = counts.busy_since.take()
        {
            counts.waited += since.elapsed();
        }
    }
}
