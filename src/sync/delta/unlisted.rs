//! Where a service lists no tokens, only the next token's time tells a new delta from a replay.

use std::cmp::Ordering;
use std::time::Duration;

use chrono::{DateTime, Utc};

use super::token::Token;
use crate::error::{Error, ErrorKind, Result};

/// Deltas after which the queue counts as read, if their tokens' times do not tell.
const MOST_UNDATED: u32 = 8;
/// More replays than this mean that the tokens' clock is not SAP's.
const MOST_REPLAYS: u32 = 100;

/// Watches the deltas of one run.
pub struct Unlisted {
    started: DateTime<Utc>,
    undated: u32,
    replays: u32,
}

impl Unlisted {
    /// `started` is the run's start by SAP's clock.
    pub fn new(started: DateTime<Utc>) -> Self {
        Self {
            started,
            undated: 0,
            replays: 0,
        }
    }

    /// Whether the delta that ended in `next` has brought every change before the run's start.
    pub async fn is_current(&mut self, next: &Token) -> Result<bool> {
        match next
            .time()
            .map(|time| time.timestamp().cmp(&self.started.timestamp()))
        {
            Some(Ordering::Greater) => return Ok(true),
            Some(Ordering::Less) => self.replays += 1,
            Some(Ordering::Equal) | None => {
                self.undated += 1;
                if self.undated == 1 {
                    // Tokens count seconds, so the next new one will be later than the start.
                    tokio::time::sleep(Duration::from_secs(1)).await;
                }
            }
        }
        if self.replays > MOST_REPLAYS {
            return Err(Error::new(
                ErrorKind::Config,
                "SAP's delta tokens do not reach the present, so new changes cannot be told from old \
                 ones. Generate the service with its DeltaLinksOf set (SEGW).",
            ));
        }
        Ok(self.undated == MOST_UNDATED)
    }
}
