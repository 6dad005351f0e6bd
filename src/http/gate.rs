//! Keeps a wrong password from locking the user.
//!
//! Requests go one at a time until SAP has accepted the credentials, none starts while a reply that
//! may be a refusal is being read, and after a refusal none starts ever again.

use tokio::sync::watch;

use crate::error::{Error, Result};

/// A web page may be a failed logon that we do not recognise, and SAP locks a user at the fifth.
const MOST_PAGES_IN_A_ROW: u32 = 2;

#[derive(Default)]
pub(super) struct Gate(watch::Sender<State>);

#[derive(Default)]
struct State {
    trust: Trust,
    holds: usize,
    closed_by: Option<Error>,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Trust {
    #[default]
    Untried,
    Accepted,
    /// Accepted once, but no longer for certain; counts the web pages that lone requests got since.
    Shaken(u32),
}

/// Keeps other requests from starting until it is dropped.
pub(super) struct Hold<'a>(&'a Gate);

impl Gate {
    /// Waits for a request's turn. A request that must go alone gets a hold.
    pub async fn enter(&self) -> Result<Option<Hold<'_>>> {
        let mut changes = self.0.subscribe();
        loop {
            let mut entry = None;
            self.0.send_if_modified(|state| {
                if let Some(error) = &state.closed_by {
                    entry = Some(Err(error.clone()));
                } else if state.holds == 0 {
                    let alone = state.trust != Trust::Accepted;
                    state.holds += usize::from(alone);
                    entry = Some(Ok(alone));
                }
                false
            });
            if let Some(alone) = entry {
                return Ok(alone?.then(|| Hold(self)));
            }
            // The sender is `self`, so this cannot fail.
            let _ = changes.changed().await;
        }
    }

    /// Whether a request that entered a while ago may still start.
    pub fn lets_pass(&self, alone: bool) -> bool {
        let state = self.0.borrow();
        state.closed_by.is_none() && (alone || (state.holds == 0 && state.trust == Trust::Accepted))
    }

    pub fn hold(&self) -> Hold<'_> {
        self.0.send_modify(|state| state.holds += 1);
        Hold(self)
    }

    /// Notes a reply that only a logged-on user gets.
    pub fn accept(&self) {
        self.0.send_if_modified(|state| {
            std::mem::replace(&mut state.trust, Trust::Accepted) != Trust::Accepted
        });
    }

    /// Makes requests go alone again.
    pub fn shake(&self) {
        self.0.send_modify(|state| {
            if state.trust == Trust::Accepted {
                state.trust = Trust::Shaken(0);
            }
        });
    }

    /// Notes a web page in place of data, and closes with `error` if no other request may be risked.
    pub fn note_page(&self, alone: bool, error: &Error) {
        self.shake();
        let mut survives = false;
        self.0.send_modify(|state| {
            if let Trust::Shaken(pages) = &mut state.trust {
                *pages += u32::from(alone);
                survives = *pages < MOST_PAGES_IN_A_ROW;
            }
        });
        if !survives {
            self.close(error);
        }
    }

    pub fn is_untried(&self) -> bool {
        self.0.borrow().trust == Trust::Untried
    }

    /// Fails every request from now on with the first error given here.
    pub fn close(&self, error: &Error) {
        self.0.send_modify(|state| {
            state.closed_by.get_or_insert_with(|| error.clone());
        });
    }

    pub fn closed_by(&self) -> Option<Error> {
        self.0.borrow().closed_by.clone()
    }

    /// Completes once the gate is closed.
    pub async fn closed(&self) {
        let _ = self
            .0
            .subscribe()
            .wait_for(|state| state.closed_by.is_some())
            .await;
    }
}

impl Drop for Hold<'_> {
    fn drop(&mut self) {
        self.0.0.send_modify(|state| state.holds -= 1);
    }
}
