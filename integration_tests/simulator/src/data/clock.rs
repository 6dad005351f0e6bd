//! The system's own idea of the time.

use chrono::{DateTime, NaiveDateTime, TimeDelta, Utc};

/// Gives the `Date` header, stamps, delta tokens and token expiry. Follows real time until set.
#[derive(Debug, Default, Clone)]
pub struct Clock {
    stopped_at: Option<DateTime<Utc>>,
    ahead: TimeDelta,
    /// Offset from UTC of the zone in which dates and times without a zone are stamped.
    pub zone: TimeDelta,
}

impl Clock {
    /// The system's present.
    pub fn now(&self) -> DateTime<Utc> {
        self.stopped_at.unwrap_or_else(Utc::now) + self.ahead
    }

    /// The present on the wall clock of the system's zone.
    pub fn local(&self) -> NaiveDateTime {
        self.now().naive_utc() + self.zone
    }

    /// Stops the clock at `time`; only [`Clock::advance`] moves it from then on.
    pub fn set(&mut self, time: DateTime<Utc>) {
        self.stopped_at = Some(time);
        self.ahead = TimeDelta::zero();
    }

    /// Moves the clock, running or stopped.
    pub fn advance(&mut self, by: TimeDelta) {
        self.ahead += by;
    }
}
