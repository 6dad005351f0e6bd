//! Logon: passwords and lock-out, OAuth tokens, API keys, clients and session cookies.

use std::collections::{HashMap, HashSet};
use std::sync::Mutex;

use base64::prelude::{BASE64_STANDARD, Engine};
use chrono::{DateTime, TimeDelta, Utc};
use serde_json::json;

use crate::lock;
use crate::wire::message::{Reply, Request, form, last_named};

/// Where the system issues OAuth tokens.
pub const TOKEN_PATH: &str = "/sap/bc/sec/oauth2/token";

/// The credentials that the system accepts.
#[derive(Debug, Clone, Default)]
pub enum Logon {
    /// Any or none, which also suits a client certificate checked by TLS.
    #[default]
    Open,
    /// A user and a password.
    Basic(String, String),
    /// A client id and secret, exchanged for a bearer token at [`TOKEN_PATH`].
    OAuth(String, String),
    /// The value of the `APIKey` header.
    ApiKey(String),
}

/// Who may log on, and how.
#[derive(Debug)]
pub struct Access {
    /// The accepted credentials.
    pub logon: Logon,
    /// The client in which the user exists: 100. Any other gives 401.
    pub client: String,
    /// The system's default client is another, so a request without `sap-client` gives 401.
    pub requires_client: bool,
    /// Wrong passwords in a row that lock the user: 5.
    pub fails_to_lock: usize,
    /// A request without `saml2=disabled` gets a single sign-on form.
    pub single_sign_on: bool,
    /// How long a token lasts, by the system's clock: an hour.
    pub token_lifetime: TimeDelta,
    /// The token endpoint wants the client's secret in the body, and not as Basic.
    pub secret_in_body: bool,
    state: Mutex<State>,
}

#[derive(Debug, Default)]
struct State {
    tally: Tally,
    wrong_passwords: usize,
    issued: usize,
    sessions: HashSet<String>,
    tokens: HashMap<String, DateTime<Utc>>,
}

#[derive(Debug, Default, Clone, Copy)]
pub(crate) struct Tally {
    pub(crate) failed: usize,
    pub(crate) sessions: usize,
    pub(crate) tokens: usize,
}

impl Default for Access {
    fn default() -> Self {
        Self {
            logon: Logon::Open,
            client: "100".to_owned(),
            requires_client: false,
            fails_to_lock: 5,
            single_sign_on: false,
            token_lifetime: TimeDelta::hours(1),
            secret_in_body: false,
            state: Mutex::default(),
        }
    }
}

impl Access {
    /// Whether wrong passwords have locked the user.
    pub fn is_locked(&self) -> bool {
        lock(&self.state).wrong_passwords >= self.fails_to_lock
    }

    /// Ends every session and revokes every token.
    pub fn end_sessions(&mut self) {
        let mut state = lock(&self.state);
        state.sessions.clear();
        state.tokens.clear();
    }

    pub(crate) fn tally(&self) -> Tally {
        lock(&self.state).tally
    }

    pub(crate) fn reset_tally(&self) {
        lock(&self.state).tally = Tally::default();
    }

    /// The cookies to set, or the refusal. Session ids start with `session-`.
    pub(crate) fn admit(
        &self,
        request: &Request,
        now: DateTime<Utc>,
    ) -> Result<Vec<String>, Reply> {
        let mut state = lock(&self.state);
        let cookie_name = format!("SAP_SESSIONID_SIM_{}=", self.client);
        let mut cookies = request.header("cookie").unwrap_or_default().split(';');
        let in_session = cookies.any(|cookie| {
            cookie
                .trim()
                .strip_prefix(&cookie_name)
                .is_some_and(|id| state.sessions.contains(id))
        });
        if self.single_sign_on && !in_session && request.option("saml2") != Some("disabled") {
            return Err(Reply::logon_page());
        }
        let client = request
            .option("sap-client")
            .or(request.header("sap-client"));
        let right_client = client.map_or(!self.requires_client, |client| client == self.client);
        let authorization = request.header("authorization");
        let accepted = match (&self.logon, authorization) {
            _ if !right_client => false,
            (Logon::Open, _) => true,
            (Logon::ApiKey(key), _) => request.header("apikey") == Some(key),
            (_, None) => in_session,
            (Logon::OAuth(..), Some(given)) => given
                .strip_prefix("Bearer ")
                .and_then(|token| state.tokens.get(token))
                .is_some_and(|expiry| now < *expiry),
            (Logon::Basic(user, password), Some(given)) => {
                let accepted =
                    given == basic(user, password) && state.wrong_passwords < self.fails_to_lock;
                state.wrong_passwords = if accepted {
                    0
                } else {
                    state.wrong_passwords + 1
                };
                accepted
            }
        };
        if !accepted {
            state.tally.failed += usize::from(authorization.or(request.header("apikey")).is_some());
            let realm = format!(
                r#"Basic realm="SAP NetWeaver Application Server [SIM/{}]""#,
                client.unwrap_or("000")
            );
            return Err(Reply::html(401, "Logon failed").header("www-authenticate", &realm));
        }
        if in_session {
            return Ok(Vec::new());
        }
        state.tally.sessions += 1;
        let id = state.fresh("session");
        state.sessions.insert(id.clone());
        Ok(vec![
            format!("{cookie_name}{id}; path=/; HttpOnly"),
            format!("sap-usercontext=sap-client={}; path=/", self.client),
        ])
    }

    /// The client credentials grant. Tokens start with `bearer-`.
    pub(crate) fn issue_token(&self, request: &Request, now: DateTime<Utc>) -> Reply {
        let refusal = |status, error, description| {
            Reply::json(
                status,
                json!({ "error": error, "error_description": description }),
            )
        };
        let form = form(&request.body);
        if request.method != "POST" || last_named(&form, "grant_type") != Some("client_credentials")
        {
            return refusal(
                400,
                "unsupported_grant_type",
                "Only client credentials are granted",
            );
        }
        let known = match &self.logon {
            Logon::OAuth(id, secret) if self.secret_in_body => {
                last_named(&form, "client_id") == Some(id)
                    && last_named(&form, "client_secret") == Some(secret)
            }
            Logon::OAuth(id, secret) => request.header("authorization") == Some(&basic(id, secret)),
            _ => false,
        };
        let mut state = lock(&self.state);
        if !known {
            state.tally.failed += 1;
            return refusal(401, "invalid_client", "Bad credentials");
        }
        state.tally.tokens += 1;
        let token = state.fresh("bearer");
        state
            .tokens
            .insert(token.clone(), now + self.token_lifetime);
        Reply::json(
            200,
            json!({ "access_token": token, "token_type": "Bearer", "expires_in": self.token_lifetime.num_seconds() }),
        )
    }
}

impl State {
    fn fresh(&mut self, kind: &str) -> String {
        self.issued += 1;
        format!(
            "{kind}-{:016x}",
            fastrand::Rng::with_seed(self.issued as u64).u64(..)
        )
    }
}

fn basic(user: &str, password: &str) -> String {
    format!(
        "Basic {}",
        BASE64_STANDARD.encode(format!("{user}:{password}"))
    )
}
