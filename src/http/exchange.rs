//! One attempt at a request: log on, send, follow redirects, and judge the reply.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use reqwest::{
    RequestBuilder, Response,
    cookie::{CookieStore, Jar},
    header::{ACCEPT, ACCEPT_ENCODING, AUTHORIZATION, COOKIE, LOCATION, SET_COOKIE},
};
use secrecy::ExposeSecret;
use url::Url;

use super::{
    Meter, Request,
    body::{self, Body, Pool},
    clock::{self, SapClock},
    diagnosis::{self, Head},
    gate::{Gate, Hold},
    limiter::Limiter,
    oauth::{self, Token, TokenCache},
    origin::{self, Origin},
    redact::Redactor,
    retry::{Failure, LONGEST_ASKED_WAIT},
    sap_error::Content,
    symptoms::{self, Route},
    transport,
};
use crate::{
    config::{Config, Credentials, OAuthClient},
    error::{Error, ErrorKind, Result},
    shared::Shared,
};

/// Each hop carries the password, and SAP locks a user at the fifth failed logon.
const MOST_REDIRECTS: usize = 3;
/// How long all requests together may try a host that has never answered.
const FIRST_CONTACT_PATIENCE: Duration = Duration::from_secs(30);
const TOKEN_TIMEOUT: Duration = Duration::from_secs(60);

/// All that the requests of one run share.
pub(super) struct Session {
    pub config: Config,
    pub origin: Origin,
    pub limiter: Arc<Limiter>,
    pub gate: Gate,
    pub clock: SapClock,
    pub redactor: Redactor,
    http: reqwest::Client,
    route: Route,
    cookies: Shared<Jar>,
    tokens: TokenCache,
    buffers: Pool,
    started: Instant,
}

/// The right to send one request now.
struct Turn<'a> {
    /// Present if the request goes alone.
    hold: Option<Hold<'a>>,
    token: Option<Arc<Token>>,
}

enum Answer {
    Data(Body),
    Redirect(Url),
}

impl Session {
    pub fn new(config: &Config) -> Result<Self> {
        Ok(Self {
            origin: Origin::new(config),
            limiter: Limiter::new(config.max_concurrent_requests, config.request_interval),
            gate: Gate::default(),
            clock: SapClock::default(),
            redactor: Redactor::new(config),
            http: transport::connect(config)?,
            route: Route::of(config),
            cookies: Shared::default(),
            tokens: TokenCache::default(),
            buffers: Pool::default(),
            started: Instant::now(),
            config: config.clone(),
        })
    }

    /// Gives the URL that answered with data, and the data. The caller holds a slot.
    pub async fn attempt(&self, request: &Request, meter: &Meter) -> Result<(Url, Body), Failure> {
        // Also for a brief request: giving up sooner would free its slot while SAP still works on it.
        let timeout = self.config.request_timeout;
        let mut url = self.origin.complete(&request.url)?;
        let mut turn = self.wait_for_turn(None).await?;
        let mut redirects = 0;
        loop {
            let started = Instant::now();
            let in_flight = meter.start_request();
            let answer = within(timeout, "SAP", self.exchange(&url, request, &mut turn)).await;
            drop(in_flight);
            let target = match answer {
                Ok(Answer::Data(body)) => {
                    return Ok((url, body));
                }
                Ok(Answer::Redirect(target)) => target,
                Err(failure) => {
                    return Err(self.heed(Failure {
                        took: started.elapsed(),
                        ..failure
                    }));
                }
            };
            // Until a logon has succeeded, a way out of the service most likely leads to a logon page.
            let is_stray = !self.origin.holds(&target)
                || (self.gate.is_untried() && !origin::is_same_service(&request.url, &target));
            if is_stray || redirects == MOST_REDIRECTS {
                return Err(
                    self.heed(diagnosis::stray_redirect(&url, &target, &self.redactor).into())
                );
            }
            redirects += 1;
            url = self.origin.complete(&target)?;
            turn = self.wait_for_turn(turn.hold).await?;
        }
    }

    async fn wait_for_turn<'a>(&'a self, mut hold: Option<Hold<'a>>) -> Result<Turn<'a>, Failure> {
        loop {
            if hold.is_none() {
                hold = self.gate.enter().await?;
            }
            tokio::select! {
                biased;
                () = self.limiter.pace() => {}
                () = self.gate.closed() => {}
            }
            // Only now, since a token may not outlive the waits above.
            let token = match &self.config.credentials {
                Credentials::OAuth(client) => {
                    Some(self.tokens.get(self.renew_token(client)).await?)
                }
                _ => None,
            };
            if self.gate.lets_pass(hold.is_some()) {
                return Ok(Turn { hold, token });
            }
            hold = None;
        }
    }

    /// Applies what a failure means for all requests, before the next of them can start.
    fn heed(&self, mut failure: Failure) -> Failure {
        let is_final = matches!(failure.error.kind(), ErrorKind::Logon | ErrorKind::Tls)
            || (failure.is_first_contact && self.started.elapsed() > FIRST_CONTACT_PATIENCE);
        match failure.retry_after {
            _ if is_final => self.gate.close(&failure.error),
            Some(wait) if wait > LONGEST_ASKED_WAIT => {
                let minutes = wait.as_secs() / 60;
                failure.error = failure.error.note(format_args!(
                    "It asks for a pause of {minutes} minutes, which is longer than the connector waits."
                ));
                self.gate.close(&failure.error);
            }
            Some(wait) => self.limiter.pause(wait),
            None => {}
        }
        failure
    }

    async fn exchange<'a>(
        &'a self,
        url: &Url,
        request: &Request,
        turn: &mut Turn<'a>,
    ) -> Result<Answer, Failure> {
        let is_alone = turn.hold.is_some();
        let (head, mut response) = self
            .send(self.get(url, request, turn), url, "base_url")
            .await?;
        if head.is_suspect() {
            turn.hold.get_or_insert_with(|| self.gate.hold());
        }
        self.clock.observe(&head.headers);
        self.keep_cookies(&head, url);
        tracing::debug!(
            "GET {} answered {}.",
            self.redactor.quote(url.path()),
            head.status
        );

        if head.status.is_redirection()
            && head.headers.contains_key(LOCATION)
            && let Ok(target) = url.join(head.header("location"))
        {
            return Ok(Answer::Redirect(target));
        }
        if !head.status.is_success() || head.refuses_logon() {
            let body = self.message_body(&mut response).await;
            let body = body.as_deref().unwrap_or_default();
            let content = Content::of(body, head.is_labelled_html());
            return Err(self.judge(&head, &content, body, turn, is_alone));
        }
        let body = self
            .buffers
            .read(&mut response, body::DATA_LIMIT)
            .await
            .inspect_err(|error| {
                if head.is_labelled_html() {
                    self.gate.note_page(is_alone, error);
                }
            })?;
        match Content::of(&body, head.is_labelled_html()) {
            Content::Other => {
                self.accept(turn);
                Ok(Answer::Data(body))
            }
            content => Err(self.judge(&head, &content, &body, turn, is_alone)),
        }
    }

    fn get(&self, url: &Url, request: &Request, turn: &Turn) -> RequestBuilder {
        let mut get = (self.http.get(url.clone()))
            .header(ACCEPT, request.accept.media_types())
            .header(ACCEPT_ENCODING, "gzip");
        if let Some(prefer) = &request.prefer {
            get = get.header("prefer", prefer);
        }
        if let Some(cookies) = self.cookies.lock().cookies(url) {
            get = get.header(COOKIE, cookies);
        }
        get = match (&self.config.credentials, &turn.token) {
            (_, Some(token)) => get.header(AUTHORIZATION, &token.header),
            (Credentials::Basic { username, password }, _) => get
                .basic_auth(username, Some(password.expose_secret()))
                // Asks for a plain 401 in place of a logon page.
                .header("x-requested-with", "XMLHttpRequest"),
            (Credentials::ApiKey(key), _) => get.header("apikey", key),
            _ => get,
        };
        get.headers(self.config.network.headers.clone())
    }

    async fn send(
        &self,
        request: RequestBuilder,
        url: &Url,
        field: &str,
    ) -> Result<(Head, Response), Failure> {
        let response = request.send().await.map_err(|error| Failure {
            is_first_contact: error.is_connect() && self.gate.is_untried(),
            ..symptoms::diagnose(error, url, field, self.route, &self.redactor).into()
        })?;
        for cookie in response.cookies() {
            // SAP's user context only repeats the client and the language, and flags are no secrets.
            if cookie.name() != "sap-usercontext" && cookie.value().len() > "false".len() {
                self.redactor.learn(cookie.value());
            }
        }
        Ok((
            Head {
                status: response.status(),
                headers: response.headers().clone(),
            },
            response,
        ))
    }

    /// Without its cookies, each request would open another security session in SAP.
    fn keep_cookies(&self, head: &Head, url: &Url) {
        self.cookies
            .lock()
            .set_cookies(&mut head.headers.get_all(SET_COOKIE).iter(), url);
    }

    /// The body of a failed request, if it comes soon: a stall must not turn a 401 into a retry.
    async fn message_body(&self, response: &mut Response) -> Option<Body> {
        let patience = (self.config.request_timeout / 4).min(Duration::from_secs(5));
        let body = self.buffers.read(response, body::MESSAGE_LIMIT);
        tokio::time::timeout(patience, body).await.ok()?.ok()
    }

    fn accept(&self, turn: &Turn) {
        turn.token.iter().for_each(|token| token.accept());
        self.gate.accept();
    }

    /// Names the failure in a reply that is not data, and draws what it shows about the logon.
    fn judge(
        &self,
        head: &Head,
        content: &Content,
        body: &[u8],
        turn: &Turn,
        is_alone: bool,
    ) -> Failure {
        let refusal = diagnosis::refusal(&self.config);
        let is_untried = self.gate.is_untried();
        let error = diagnosis::diagnose(head, content, body, &refusal, is_untried, &self.redactor);
        if head.refuses_logon() && turn.token.as_ref().is_some_and(|token| token.refuse()) {
            self.gate.shake();
            let error = Error::new(
                ErrorKind::BadReply,
                "SAP refused the OAuth token, so a new one is fetched.",
            );
            return Failure {
                is_stale_token: true,
                ..error.into()
            };
        }
        match content {
            _ if error.kind() == ErrorKind::Logon => {}
            _ if head.ends_session(content) => *self.cookies.lock() = Jar::default(),
            Content::Error(error) if error.is_from_gateway() => self.accept(turn),
            Content::Page(_) if head.status.is_success() => self.gate.note_page(is_alone, &error),
            _ => {}
        }
        let retry_after = clock::retry_after(&head.headers).filter(|_| error.is_retryable());
        Failure {
            retry_after,
            ..error.into()
        }
    }

    async fn renew_token(&self, client: &OAuthClient) -> Result<Token, Failure> {
        // The renewal before this one may have been refused while this one waited for its turn.
        if let Some(error) = self.gate.closed_by() {
            return Err(error.into());
        }
        let post = if self.origin.holds(&client.token_url) {
            let url = self.origin.complete(&client.token_url)?;
            self.http
                .post(url)
                .headers(self.config.network.headers.clone())
        } else {
            self.http.post(client.token_url.clone())
        };
        let asked_at = Instant::now();
        let exchange = async {
            let request = oauth::token_request(post, client);
            let (head, mut response) = self.send(request, &client.token_url, "token_url").await?;
            let body = if head.status.is_success() {
                Some(
                    self.buffers
                        .read(&mut response, body::MESSAGE_LIMIT)
                        .await?,
                )
            } else {
                self.message_body(&mut response).await
            };
            Token::from_reply(
                &head,
                body.as_deref().unwrap_or_default(),
                asked_at,
                &self.redactor,
            )
            .map_err(|error| Failure {
                retry_after: clock::retry_after(&head.headers),
                ..error.into()
            })
        };
        let timeout = self.config.request_timeout.min(TOKEN_TIMEOUT);
        (within(timeout, "The token service", exchange).await).map_err(|failure| {
            self.heed(Failure {
                took: asked_at.elapsed(),
                ..failure
            })
        })
    }
}

async fn within<T>(
    timeout: Duration,
    server: &str,
    work: impl Future<Output = Result<T, Failure>>,
) -> Result<T, Failure> {
    tokio::time::timeout(timeout, work).await.map_err(|_| {
        let message = format!(
            "{server} did not finish its reply within {} s.",
            timeout.as_secs()
        );
        Error::new(ErrorKind::Timeout, message)
    })?
}
