//! Decides whether and when a failed request is tried again.

use std::time::Duration;

use super::Persistence;
use crate::error::{Error, ErrorKind};

/// The waits between attempts, in milliseconds: half a minute in all.
const WAITS: [u64; 6] = [100, 300, 900, 2_700, 8_000, 18_000];
/// One more wait, for a server that says it is busy but not for how long.
const LAST_BUSY_WAIT: u64 = 30_000;
/// A host that has never answered is more likely mistyped than down.
const FIRST_CONTACT_WAITS: usize = 3;
/// The most that one request waits on `Retry-After`. Beyond it, Airbyte's next attempt is better.
pub(super) const LONGEST_ASKED_WAIT: Duration = Duration::from_secs(15 * 60);
/// Bounds the attempts that use up no wait: those with a smaller page or after a long `Retry-After`.
const MOST_ATTEMPTS: u32 = 25;
/// Time-outs of one and the same request.
const MOST_STALLS: u32 = 3;
/// All attempts together may take this many request time-outs.
const TIME_BUDGET: u32 = 6;

/// A failed attempt.
pub(super) struct Failure {
    pub error: Error,
    /// The wait that the server asked for.
    pub retry_after: Option<Duration>,
    /// No connection could be made, and SAP has not answered once in this run.
    pub is_first_contact: bool,
    /// SAP refused an OAuth token that a new one may replace at once.
    pub is_stale_token: bool,
    /// From the request's start to its failure.
    pub took: Duration,
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self {
            error,
            retry_after: None,
            is_first_contact: false,
            is_stale_token: false,
            took: Duration::ZERO,
        }
    }
}

/// What one request has used up, in attempts and in time.
#[derive(Default)]
pub(super) struct Budget {
    pub attempts: u32,
    waits: usize,
    stalls: u32,
    in_flight: Duration,
    asked_waits: Duration,
}

impl Budget {
    /// Books a failure and gives the wait before the next attempt, or `None` to give up.
    /// `is_changed` tells whether that attempt would ask for something else, such as fewer rows.
    pub fn next_wait(
        &mut self,
        failure: &Failure,
        is_changed: bool,
        persistence: Persistence,
        timeout: Duration,
    ) -> Option<Duration> {
        let kind = failure.error.kind();
        self.attempts += 1;
        self.in_flight += failure.took;
        self.stalls +=
            u32::from(kind == ErrorKind::Timeout && failure.took >= timeout && !is_changed);
        let most_attempts = match persistence {
            Persistence::Full => MOST_ATTEMPTS,
            // SAP may still be working on it.
            Persistence::Brief if kind == ErrorKind::Timeout => 1,
            Persistence::Brief => 2,
        };
        if !failure.error.is_retryable()
            || self.attempts >= most_attempts
            || self.stalls >= MOST_STALLS
            || self.in_flight >= timeout * TIME_BUDGET
        {
            return None;
        }
        if failure.is_stale_token {
            return Some(Duration::ZERO);
        }
        let step = self.back_off(failure, is_changed);
        let Some(asked) = failure.retry_after else {
            return step;
        };
        self.asked_waits = self.asked_waits.saturating_add(asked);
        match step {
            _ if self.asked_waits > LONGEST_ASKED_WAIT => None,
            Some(step) => Some(step.max(asked)),
            // Only a wait as long as any of our own earns further attempts.
            None => (asked >= Duration::from_millis(LAST_BUSY_WAIT)).then_some(asked),
        }
    }

    /// Takes the next of our own waits, if one is left.
    fn back_off(&mut self, failure: &Failure, is_changed: bool) -> Option<Duration> {
        let wait = match failure.error.kind() {
            _ if is_changed => WAITS[0],
            ErrorKind::Oversized => return None,
            _ if failure.is_first_contact && self.waits >= FIRST_CONTACT_WAITS => return None,
            ErrorKind::Unavailable if self.waits == WAITS.len() => LAST_BUSY_WAIT,
            _ => *WAITS.get(self.waits)?,
        };
        self.waits += usize::from(!is_changed);
        Some(Duration::from_millis(wait))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const TIMEOUT: Duration = Duration::from_secs(600);

    fn failure(kind: ErrorKind) -> Failure {
        Error::new(kind, "").into()
    }

    /// The attempts and the seconds of waiting that a lasting failure costs.
    fn cost(failure: &Failure, is_changed: bool, persistence: Persistence) -> (u32, u64) {
        let mut budget = Budget::default();
        let waits =
            std::iter::from_fn(|| budget.next_wait(failure, is_changed, persistence, TIMEOUT));
        let waited: Duration = waits.sum();
        (budget.attempts, waited.as_secs())
    }

    fn full_cost(failure: &Failure) -> (u32, u64) {
        cost(failure, false, Persistence::Full)
    }

    #[test]
    fn a_lasting_fault_ends_after_half_a_minute_and_a_busy_server_after_one() {
        assert_eq!(full_cost(&failure(ErrorKind::Dump)), (7, 30));
        assert_eq!(full_cost(&failure(ErrorKind::Unavailable)), (8, 60));
    }

    #[test]
    fn a_definite_no_is_not_asked_again() {
        for kind in [
            ErrorKind::Logon,
            ErrorKind::Refused,
            ErrorKind::NotAuthorised,
            ErrorKind::Oversized,
        ] {
            assert_eq!(full_cost(&failure(kind)), (1, 0), "{kind:?}");
        }
    }

    #[test]
    fn retry_after_lengthens_the_waits_up_to_a_quarter_of_an_hour_and_never_shortens_them() {
        let asking = |seconds| Failure {
            retry_after: Some(Duration::from_secs(seconds)),
            ..failure(ErrorKind::Unavailable)
        };
        assert_eq!(full_cost(&asking(0)), (8, 60));
        assert_eq!(full_cost(&asking(5)), (8, 76));
        assert_eq!(full_cost(&asking(60)), (16, 900));
        assert_eq!(full_cost(&asking(300)), (4, 900));
        assert_eq!(full_cost(&asking(u64::MAX)), (1, 0));
    }

    #[test]
    fn smaller_pages_are_tried_quickly_but_a_stall_is_bounded() {
        assert_eq!(
            cost(&failure(ErrorKind::Dump), true, Persistence::Full),
            (25, 2)
        );
        let stall = Failure {
            took: TIMEOUT,
            ..failure(ErrorKind::Timeout)
        };
        assert_eq!(cost(&stall, true, Persistence::Full), (6, 0));
        assert_eq!(full_cost(&stall), (3, 0));
    }

    #[test]
    fn an_optional_request_that_timed_out_is_not_sent_again() {
        for is_changed in [false, true] {
            let timeout = failure(ErrorKind::Timeout);
            assert_eq!(cost(&timeout, is_changed, Persistence::Brief), (1, 0));
        }
    }

    #[test]
    fn an_optional_request_and_an_unknown_host_give_up_early() {
        assert_eq!(
            cost(&failure(ErrorKind::Dump), false, Persistence::Brief),
            (2, 0)
        );
        assert_eq!(
            full_cost(&Failure {
                is_first_contact: true,
                ..failure(ErrorKind::Unreachable)
            }),
            (4, 1)
        );
    }
}
