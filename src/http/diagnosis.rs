//! Says what a reply that is not data means, and what to do about it in SAP.

use reqwest::{
    StatusCode,
    header::{CONTENT_TYPE, HeaderMap},
};
use secrecy::ExposeSecret;
use url::Url;

use super::{
    redact::Redactor,
    sap_error::{Content, SapError, foreign_message},
    symptoms::PROXY_REFUSED,
};
use crate::{
    config::{Config, Credentials},
    error::{Error, ErrorKind},
};

/// Gateway's codes for a service that is unknown, has no system alias, or is not published (V4).
const INACTIVE_CODES: [&str; 3] = [
    "/IWFND/MED/170",
    "/IWFND/CM_COS/064",
    "/IWBEP/CM_V4_COS/014",
];

const SINGLE_SIGN_ON: &str = "Either the credentials are wrong, or single sign-on (SAML) takes \
    precedence: on-premise, allow this logon procedure for the service in SICF; in S/4HANA Cloud, \
    use the -api host and a communication user.";

/// A reply's status and headers.
pub(super) struct Head {
    pub status: StatusCode,
    pub headers: HeaderMap,
}

impl Head {
    pub fn is_labelled_html(&self) -> bool {
        self.header(CONTENT_TYPE.as_str())
            .to_ascii_lowercase()
            .contains("html")
    }

    /// Whether the headers alone say that the logon failed.
    pub fn refuses_logon(&self) -> bool {
        self.status == StatusCode::UNAUTHORIZED || self.header("sap-err-id") == "ICFLOGONREQUIRED"
    }

    /// Whether the body may show that the logon failed.
    pub fn is_suspect(&self) -> bool {
        self.refuses_logon()
            || self.is_labelled_html()
            || self.status.is_redirection()
            || self.status == StatusCode::PROXY_AUTHENTICATION_REQUIRED
    }

    /// Whether SAP no longer knows the session in our cookies.
    pub fn ends_session(&self, content: &Content) -> bool {
        let says_so = matches!(content, Content::Page(page) if page.mentions("session timed out"));
        let ids = ["sap-err-id", "x-sap-icm-err-id"].map(|name| self.header(name));
        self.status == StatusCode::BAD_REQUEST && (says_so || ids.contains(&"ICMENOSESSION"))
    }

    pub fn header(&self, name: &str) -> &str {
        self.headers
            .get(name)
            .and_then(|value| value.to_str().ok())
            .unwrap_or_default()
    }
}

/// The error for a reply that is not data. `refusal` is the message for refused credentials,
/// and `is_untried` tells that no logon has succeeded yet.
pub(super) fn diagnose(
    head: &Head,
    content: &Content,
    body: &[u8],
    refusal: &str,
    is_untried: bool,
    redactor: &Redactor,
) -> Error {
    let code = match content {
        Content::Error(error) => error.code.as_deref(),
        _ => None,
    };
    let page_mentions = |words| matches!(content, Content::Page(page) if page.mentions(words));
    let asks_for_logon = matches!(content, Content::Page(page) if page.asks_for_logon());
    let said = what_was_said(head.status, content, body, redactor);
    let logon = |message: &str| {
        Error::new(ErrorKind::Logon, message).note(format_args!("The reply was {said}."))
    };
    let (kind, cause) = match head.status.as_u16() {
        407 => return logon(PROXY_REFUSED),
        401 if page_mentions("samlrequest") => return logon(&logon_page()),
        _ if head.refuses_logon() => return logon(refusal),
        200..=299 if asks_for_logon => return logon(&logon_page()),
        403 if page_mentions("logon failed") => return logon(refusal),
        _ if code.is_some_and(|code| INACTIVE_CODES.contains(&code)) => (
            ErrorKind::ServiceInactive,
            "The service is not active in SAP",
        ),
        403 if page_mentions("service cannot be reached") => (
            ErrorKind::ServiceInactive,
            "The service's node is not active in SICF",
        ),
        403 if is_untried && asks_for_logon => return logon(refusal),
        200..=299 if matches!(content, Content::Page(_)) => {
            let message = format!(
                "A web page came in place of data: {said}. Check that base_url is the API's \
                 address, and that the system is not down for maintenance."
            );
            return Error::new(ErrorKind::BadReply, message);
        }
        200..=299 => (ErrorKind::BadReply, "SAP sent an error in place of data"),
        _ if head.ends_session(content) => (ErrorKind::BadReply, "SAP ended the session"),
        400 if code.is_none() && (page_mentions("plain http") || page_mentions("ssl required")) => {
            (
                ErrorKind::Config,
                "The port expects TLS, so base_url must start with https://",
            )
        }
        403 => (
            ErrorKind::NotAuthorised,
            "The user is not authorised to read this",
        ),
        300..=399 | 404 | 410 => (ErrorKind::NotFound, "Nothing was found at this path"),
        408 | 504 => (
            ErrorKind::Timeout,
            "SAP, or a gateway in front of it, timed out",
        ),
        429 => (
            ErrorKind::Unavailable,
            "SAP, or a gateway in front of it, asks for fewer requests",
        ),
        503 => (
            ErrorKind::Unavailable,
            "SAP is busy or down for maintenance",
        ),
        502 => (ErrorKind::Dump, "A gateway got no proper reply from SAP"),
        400..=499 | 501 => (ErrorKind::Refused, "SAP refused the query"),
        _ => (ErrorKind::Dump, "SAP failed to answer the query"),
    };
    Error::new(kind, format!("{cause}: {said}."))
        .with_sap_code(code.map(|code| redactor.quote(code)))
}

/// The status and the server's own words, such as `HTTP 403, "No service found" (code …)`.
pub(super) fn what_was_said(
    status: StatusCode,
    content: &Content,
    body: &[u8],
    redactor: &Redactor,
) -> String {
    let (words, references) = match content {
        Content::Error(error) => (error.texts.join(". "), references(error)),
        Content::Page(page) => (page.title.clone().unwrap_or_default(), String::new()),
        Content::Other => (foreign_message(body), String::new()),
    };
    let mut said = format!("HTTP {}", status.as_u16());
    if !words.trim().is_empty() {
        said += &format!(", \"{}\"", redactor.quote(&words));
    }
    if !references.is_empty() {
        said += &format!(" ({})", redactor.quote(&references));
    }
    said
}

fn references(error: &SapError) -> String {
    let named = [
        ("code", &error.code),
        ("transaction", &error.transaction_id),
    ];
    let present = named
        .into_iter()
        .filter_map(|(name, value)| Some(format!("{name} {}", value.as_ref()?)));
    present.collect::<Vec<_>>().join(", ")
}

fn logon_page() -> String {
    format!("SAP sent a logon page in place of data. {SINGLE_SIGN_ON}")
}

/// The error for a redirect that is not followed. It may be SAP's answer to a wrong password.
pub(super) fn stray_redirect(from: &Url, to: &Url, redactor: &Redactor) -> Error {
    let origin = redactor.quote(&to.origin().ascii_serialization());
    let message = if from.origin() == to.origin() {
        format!("SAP keeps redirecting the request. {SINGLE_SIGN_ON}")
    } else if from.host() == to.host() && (from.scheme(), to.scheme()) == ("http", "https") {
        format!("SAP redirects to HTTPS. Set base_url to {origin}.")
    } else {
        format!(
            "SAP redirects to another address, {origin}, where the connector sends no credentials. \
             If that is the system's address, put it in base_url. {SINGLE_SIGN_ON}"
        )
    };
    Error::new(ErrorKind::Logon, message)
}

/// What to tell the user if SAP refuses the configured credentials.
pub(super) fn refusal(config: &Config) -> String {
    let client = match &config.sap_client {
        Some(client) => format!("client {client}"),
        None => "its default client".into(),
    };
    match &config.credentials {
        Credentials::Basic { password, .. } => {
            let password = password.expose_secret();
            let spaces = if password.trim() == password { "" } else { " The password begins or ends with a space." };
            format!(
                "SAP refused the user or password in {client}, and nothing more was sent, since \
                 failed logons lock a user. Check the password and sap_client, and that the user is \
                 not locked: SU01 on-premise, the Maintain Communication Users app in S/4HANA \
                 Cloud.{spaces}"
            )
        }
        Credentials::OAuth(_) => format!(
            "SAP refused a fresh OAuth token in {client}. Check that token_url belongs to this \
             system and that scope covers the services: SOAUTH2 on-premise, the Communication \
             Arrangements app in S/4HANA Cloud."
        ),
        Credentials::Certificate(_) => format!(
            "SAP refused the client certificate in {client}. On-premise, trust its CA in STRUST and \
             map it to a user in CERTRULE; in S/4HANA Cloud, upload it in the Maintain \
             Communication Users app."
        ),
        Credentials::ApiKey(_) => "The API key was refused. For SAP's sandbox, copy it again from \
            Show API Key at api.sap.com, and use https://sandbox.api.sap.com/s4hanacloud as base_url."
            .into(),
    }
}
