//! A few reused buffers for converted pages. Waiting for one is what keeps memory flat.

use std::sync::Arc;

use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use url::Url;

use crate::record::Page;
use crate::shared::Shared;

/// The pool, shared by all streams.
///
/// Whoever holds one of its pages must not wait for a request, since every request slot may be
/// held by a reply that waits for a buffer.
#[derive(Clone)]
pub struct Buffers {
    leases: Arc<Semaphore>,
    spare: Arc<Shared<Vec<Vec<u8>>>>,
}

impl Buffers {
    /// Enough to convert as fast as this many requests can deliver, while one page is written.
    pub fn for_requests(concurrency: usize) -> Self {
        let leases = Arc::new(Semaphore::new(concurrency.div_ceil(2) + 1));
        Self {
            leases,
            spare: Arc::default(),
        }
    }

    pub(super) async fn lease(&self) -> (Vec<u8>, Lease) {
        let permit = self.leases.clone().acquire_owned().await.ok();
        let buffer = self.spare.lock().pop();
        (
            buffer.unwrap_or_default(),
            Lease {
                pool: self.clone(),
                _permit: permit,
            },
        )
    }
}

pub(super) struct Lease {
    pool: Buffers,
    _permit: Option<OwnedSemaphorePermit>,
}

/// A converted page. Dropping it gives its buffer back.
pub struct Fetched {
    pub page: Page,
    /// The request that it answers, against which its links resolve.
    pub url: Url,
    /// The most rows that were asked for.
    pub top: usize,
    pub(super) lease: Option<Lease>,
}

impl AsRef<[u8]> for Fetched {
    fn as_ref(&self) -> &[u8] {
        &self.page.bytes
    }
}

impl Drop for Fetched {
    fn drop(&mut self) {
        if let Some(lease) = self.lease.take() {
            let mut spare = lease.pool.spare.lock();
            spare.push(std::mem::take(&mut self.page.bytes));
        }
    }
}
