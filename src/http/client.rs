//! The request loop.

use std::{sync::Arc, time::Duration};

use chrono::{DateTime, Utc};
use url::Url;

use super::{
    Meter, Persistence, Reply, Request,
    exchange::Session,
    retry::{Budget, Failure},
};
use crate::{
    config::Config,
    error::{Error, ErrorKind, Result},
};

/// The connection to SAP. Clones share one logon, one session and one load limit.
#[derive(Clone)]
pub struct Client(Arc<Session>);

impl Client {
    /// Sends nothing yet.
    pub fn new(config: &Config) -> Result<Self> {
        Session::new(config).map(|session| Self(Arc::new(session)))
    }

    /// Sends a request until `read` has made something of a reply, or the retry budget is spent.
    ///
    /// `request` is called before each attempt with the previous one's failure, so that the caller
    /// can ask for less. The errors of `read` are retried, or not, like any other. Dropping the
    /// future frees its slot.
    pub async fn fetch<T, F: Future<Output = Result<T>> + Send>(
        &self,
        meter: &Meter,
        mut request: impl FnMut(Option<&Error>) -> Request + Send,
        read: impl Fn(Reply) -> F + Send + Sync,
    ) -> Result<T> {
        let mut budget = Budget::default();
        let mut current = request(None);
        loop {
            let failure = match self.attempt(&current, meter).await {
                Ok(reply) => match read(reply).await {
                    Ok(value) => return Ok(value),
                    Err(error) => error.map_text(|text| self.0.redactor.clean(text)).into(),
                },
                Err(failure) => failure,
            };
            let may_retry = failure.error.is_retryable() && self.0.gate.closed_by().is_none();
            let next = may_retry.then(|| request(Some(&failure.error)));
            let is_changed = next
                .as_ref()
                .is_some_and(|next| (&next.url, &next.prefer) != (&current.url, &current.prefer));
            let wait = budget.next_wait(
                &failure,
                is_changed,
                current.persistence,
                self.0.config.request_timeout,
            );
            let (Some(next), Some(wait)) = (next, wait) else {
                return Err(self.give_up(failure, &current, budget.attempts));
            };
            announce_retry(&failure, wait, &current, meter);
            tokio::select! {
                () = tokio::time::sleep(wait) => current = next,
                () = self.0.gate.closed() => {}
            }
        }
    }

    /// Resolves a link in the reply to `request`: on the configured origin and path prefix, whatever
    /// host it names, and with its query intact.
    pub fn resolve(&self, request: &Url, link: &str) -> Result<Url> {
        self.0.origin.resolve(request, link)
    }

    /// The time by SAP's clock, and never ahead of it; ours if SAP has sent no `Date` header.
    pub fn sap_now(&self) -> DateTime<Utc> {
        self.0.clock.now()
    }

    /// The error that every request fails with once the credentials have been refused.
    pub fn logon_failure(&self) -> Option<Error> {
        self.0
            .gate
            .closed_by()
            .filter(|error| error.kind() == ErrorKind::Logon)
    }

    async fn attempt(&self, request: &Request, meter: &Meter) -> Result<Reply, Failure> {
        let slot = self.0.limiter.slot().await?;
        match self.0.attempt(request, meter).await {
            Ok((url, body)) => {
                slot.report_good_reply();
                Ok(Reply {
                    url,
                    body,
                    _slot: slot,
                })
            }
            Err(failure) => {
                let is_strained = match failure.error.kind() {
                    ErrorKind::Unavailable | ErrorKind::Timeout => true,
                    ErrorKind::Dump => request.persistence == Persistence::Full,
                    _ => false,
                };
                if is_strained {
                    slot.report_pushback();
                }
                Err(failure)
            }
        }
    }

    fn give_up(&self, failure: Failure, request: &Request, attempts: u32) -> Error {
        if failure.is_first_contact {
            // Every other request would spend as long to learn the same.
            self.0.gate.close(&failure.error);
        }
        let error = self.logon_failure().unwrap_or(failure.error);
        let url = self.0.redactor.clean(request.url.as_str());
        let causes = error
            .detail()
            .map(|causes| format!(": {causes}"))
            .unwrap_or_default();
        error.with_detail(format!("GET {url} failed at attempt {attempts}{causes}"))
    }
}

fn announce_retry(failure: &Failure, wait: Duration, request: &Request, meter: &Meter) {
    let error = &failure.error;
    meter.count_retry();
    if error.kind() == ErrorKind::Unavailable {
        meter.report_throttle(wait);
    }
    let message = format!(
        "{} Trying again in {:.1} s.",
        error.cause(),
        wait.as_secs_f64()
    );
    // A mistyped host is reported in a moment, and once is enough.
    if request.persistence == Persistence::Brief || failure.is_first_contact {
        tracing::debug!("{message}");
    } else {
        tracing::warn!("{message}");
    }
}
