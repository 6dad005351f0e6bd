//! Keeps the whole process within the configured load, and below it while SAP pushes back.

use std::{sync::Arc, time::Duration};

use tokio::{
    sync::{Mutex, Semaphore},
    time::{Instant, sleep_until},
};

use crate::error::{Error, ErrorKind, Result};
use crate::shared::Shared;

/// Good replies per slot that earn one more slot.
const REPLIES_TO_RAISE: usize = 3;

/// Hands out request slots, first come first served, and spaces the requests.
pub(super) struct Limiter {
    free: Semaphore,
    window: Shared<Window>,
    interval: Duration,
    /// Locked while a request waits its turn, which queues the others behind it.
    next_start: Mutex<Instant>,
    paused_until: Shared<Instant>,
}

/// The number of slots: halved under pushback, and raised by one after a run of good replies.
struct Window {
    most: usize,
    size: usize,
    /// Slots in use that are not to be handed out again.
    surplus: usize,
    good_replies: usize,
    /// Counts the halvings, so that the requests of one burst cause only one.
    round: u64,
}

/// The right to have one request, or its reply, in hand.
pub(super) struct Slot {
    limiter: Arc<Limiter>,
    round: u64,
}

impl Limiter {
    pub fn new(most: usize, interval: Duration) -> Arc<Self> {
        Arc::new(Self {
            free: Semaphore::new(most),
            window: Shared::new(Window {
                most,
                size: most,
                surplus: 0,
                good_replies: 0,
                round: 0,
            }),
            interval,
            next_start: Mutex::new(Instant::now()),
            paused_until: Shared::new(Instant::now()),
        })
    }

    pub async fn slot(self: &Arc<Self>) -> Result<Slot> {
        let closed = |_| Error::new(ErrorKind::Internal, "The request slots were closed.");
        self.free.acquire().await.map_err(closed)?.forget();
        Ok(Slot {
            limiter: Arc::clone(self),
            round: self.window.lock().round,
        })
    }

    /// Waits until the next request may start.
    pub async fn pace(&self) {
        let mut next_start = self.next_start.lock().await;
        loop {
            let start = (*next_start).max(*self.paused_until.lock());
            if start <= Instant::now() {
                break;
            }
            sleep_until(start).await;
        }
        *next_start = Instant::now() + self.interval;
    }

    /// Lets no request start for this long.
    pub fn pause(&self, wait: Duration) {
        let mut until = self.paused_until.lock();
        *until = (*until).max(Instant::now() + wait);
    }

    fn release(&self, window: &mut Window) {
        match window.surplus.checked_sub(1) {
            Some(surplus) => window.surplus = surplus,
            None => self.free.add_permits(1),
        }
    }
}

impl Slot {
    pub fn report_good_reply(&self) {
        let mut window = self.limiter.window.lock();
        window.good_replies += 1;
        if window.size < window.most && window.good_replies >= window.size * REPLIES_TO_RAISE {
            window.size += 1;
            window.good_replies = 0;
            self.limiter.release(&mut window);
        }
    }

    pub fn report_pushback(&self) {
        let mut window = self.limiter.window.lock();
        window.good_replies = 0;
        let cut = window.size / 2;
        if self.round == window.round && cut > 0 {
            window.round += 1;
            window.size -= cut;
            window.surplus += cut - self.limiter.free.forget_permits(cut);
            tracing::info!(
                "SAP is under strain, so concurrent requests drop to {} for now.",
                window.size
            );
        }
    }
}

impl Drop for Slot {
    fn drop(&mut self) {
        self.limiter.release(&mut self.limiter.window.lock());
    }
}

#[cfg(test)]
mod tests {
    use futures_util::FutureExt;

    use super::*;

    fn take_all(limiter: &Arc<Limiter>) -> Vec<Slot> {
        std::iter::from_fn(|| limiter.slot().now_or_never()?.ok()).collect()
    }

    #[test]
    fn one_burst_of_pushback_halves_the_slots_once() {
        let limiter = Limiter::new(8, Duration::ZERO);
        take_all(&limiter).iter().for_each(Slot::report_pushback);
        assert_eq!(take_all(&limiter).len(), 4);
    }

    #[test]
    fn lasting_pushback_leaves_one_slot_and_good_replies_restore_all() {
        let limiter = Limiter::new(5, Duration::ZERO);
        for _ in 0..10 {
            take_all(&limiter).iter().for_each(Slot::report_pushback);
        }
        assert_eq!(take_all(&limiter).len(), 1);
        for _ in 0..50 {
            take_all(&limiter).iter().for_each(Slot::report_good_reply);
        }
        assert_eq!(take_all(&limiter).len(), 5);
    }
}
