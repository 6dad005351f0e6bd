//! OAuth client credentials: one token for all requests, renewed early.

use std::{
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
    time::{Duration, Instant},
};

use reqwest::{
    RequestBuilder,
    header::{ACCEPT, HeaderValue},
};
use secrecy::ExposeSecret;
use serde_json::Value;
use tokio::sync::Mutex;

use super::{
    diagnosis::{Head, what_was_said},
    redact::Redactor,
    retry::Failure,
    sap_error::Content,
    symptoms::PROXY_REFUSED,
};
use crate::{
    config::{ClientAuthentication, OAuthClient},
    error::{Error, ErrorKind, Result},
};

/// A token is renewed this long before it expires, or after three quarters of a short life.
const RENEWAL_MARGIN: Duration = Duration::from_secs(60);

/// An access token, and what SAP has made of it.
pub(super) struct Token {
    pub header: HeaderValue,
    renew_at: Option<Instant>,
    /// It replaces a refused token, and has not been accepted yet.
    on_probation: AtomicBool,
    refused: AtomicBool,
}

/// The current token. Its lock is held during a renewal, so that one serves all who wait.
#[derive(Default)]
pub(super) struct TokenCache(Mutex<Option<Arc<Token>>>);

impl TokenCache {
    /// The current token, or the one that `renew` fetches if that is old or was refused.
    pub async fn get(
        &self,
        renew: impl Future<Output = Result<Token, Failure>>,
    ) -> Result<Arc<Token>, Failure> {
        let mut current = self.0.lock().await;
        let was_refused = current
            .as_ref()
            .is_some_and(|token| token.refused.load(Relaxed));
        let is_young = |token: &&Arc<Token>| token.renew_at.is_none_or(|at| Instant::now() < at);
        if let Some(token) = current.as_ref().filter(is_young).filter(|_| !was_refused) {
            return Ok(Arc::clone(token));
        }
        let token = renew.await?;
        token.on_probation.store(was_refused, Relaxed);
        Ok(Arc::clone(current.insert(Arc::new(token))))
    }
}

impl Token {
    /// Reads the token service's reply to a request that started at `asked_at`.
    pub fn from_reply(
        head: &Head,
        body: &[u8],
        asked_at: Instant,
        redactor: &Redactor,
    ) -> Result<Self> {
        if !head.status.is_success() {
            return Err(refusal(head, body, redactor));
        }
        let reply: Value = serde_json::from_slice(body).unwrap_or_default();
        let token = reply["access_token"]
            .as_str()
            .filter(|token| !token.is_empty());
        let header = token.and_then(|token| {
            redactor.learn(token);
            HeaderValue::try_from(format!("Bearer {token}")).ok()
        });
        // The reply is not quoted: it may hold a token under another name.
        let mut header = header.ok_or_else(|| {
            Error::new(
                ErrorKind::Logon,
                format!("The token service's reply has no usable access_token. {CHECK_TOKEN_URL}"),
            )
        })?;
        header.set_sensitive(true);
        let seconds = &reply["expires_in"];
        let life = (seconds.as_f64().or_else(|| seconds.as_str()?.parse().ok()))
            .and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
        Ok(Self {
            header,
            renew_at: life
                .and_then(|life| asked_at.checked_add(life - RENEWAL_MARGIN.min(life / 4))),
            on_probation: false.into(),
            refused: false.into(),
        })
    }

    pub fn accept(&self) {
        self.on_probation.store(false, Relaxed);
    }

    /// Notes that SAP refused this token, and tells whether a new one is worth trying.
    pub fn refuse(&self) -> bool {
        self.refused.store(true, Relaxed);
        !self.on_probation.load(Relaxed)
    }
}

/// Adds the grant and the client's credentials to a POST to the token URL.
pub(super) fn token_request(post: RequestBuilder, client: &OAuthClient) -> RequestBuilder {
    let secret = client.secret.expose_secret();
    let mut form = vec![("grant_type", "client_credentials")];
    form.extend(client.scope.as_deref().map(|scope| ("scope", scope)));
    let post = match client.authentication {
        // Not form-encoded as the standard has it: SAP's token services take the text as it is.
        ClientAuthentication::Basic => post.basic_auth(&client.id, Some(secret)),
        ClientAuthentication::Body => {
            form.extend([("client_id", client.id.as_str()), ("client_secret", secret)]);
            post
        }
    };
    post.header(ACCEPT, "application/json").form(&form)
}

const CHECK_TOKEN_URL: &str = "Check token_url: it ends in /oauth/token on BTP, and in \
    /sap/bc/sec/oauth2/token on an ABAP system.";

fn refusal(head: &Head, body: &[u8], redactor: &Redactor) -> Error {
    let content = Content::of(body, head.is_labelled_html());
    let said = what_was_said(head.status, &content, body, redactor);
    let (kind, message) = match head.status.as_u16() {
        407 => (ErrorKind::Logon, PROXY_REFUSED.into()),
        408 | 429 | 500.. => (
            ErrorKind::Unavailable,
            format!("The token service is not available: {said}."),
        ),
        400 | 401 | 403 => (
            ErrorKind::Logon,
            format!(
                "The token service refused the OAuth client: {said}. Check client_id, client_secret \
                 and scope against the BTP service key or SOAUTH2, or try the other \
                 client_authentication."
            ),
        ),
        _ => (
            ErrorKind::Logon,
            format!("No token service answers at token_url: {said}. {CHECK_TOKEN_URL}"),
        ),
    };
    Error::new(kind, message)
}
