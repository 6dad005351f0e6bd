//! Error kinds, each with its failure type and remedy.

use std::fmt;

/// The result of anything that can fail in the connector.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What went wrong, as far as the connector's next step depends on it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ErrorKind {
    /// The config, catalog or state is wrong; the message says what to change.
    Config,
    /// The credentials were refused, and nothing more is sent.
    Logon,
    /// The TLS handshake failed for a reason that another attempt would meet again.
    Tls,
    /// The user is logged on but may not read this.
    NotAuthorised,
    /// Gateway does not know the service, or it is switched off.
    ServiceInactive,
    /// Nothing is served at this path.
    NotFound,
    /// SAP understood the query and refused it.
    Refused,
    /// No connection could be made, or it broke before a reply came.
    Unreachable,
    /// SAP, or something in front of it, asks for fewer requests or is down for a while.
    Unavailable,
    /// The reply took longer than we, or something in front of SAP, would wait.
    Timeout,
    /// SAP failed while it worked on the request.
    Dump,
    /// A reply is larger than the connector will hold.
    Oversized,
    /// A reply is cut off, or is not the page or document that was asked for.
    BadReply,
    /// SAP's data or metadata cannot be replicated as it is.
    Data,
    /// A read could not be proved complete; another run may succeed.
    Unproven,
    /// The run was told to stop, or its output was closed.
    Interrupted,
    /// A fault in the connector.
    Internal,
}

/// How Airbyte treats a failure: it does not retry a job after a config error.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
pub enum FailureType {
    #[serde(rename = "config_error")]
    Config,
    #[serde(rename = "transient_error")]
    Transient,
    #[serde(rename = "system_error")]
    System,
}

/// Whether a failed request is worth another attempt.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Retry {
    Never,
    Same,
    Smaller,
}

/// What follows from a kind of error.
struct Policy(FailureType, Retry, Option<&'static str>);

impl ErrorKind {
    /// Kinds without a remedy here have many causes, so their messages bring their own.
    fn policy(self) -> Policy {
        use FailureType::{Config, System, Transient};
        match self {
            Self::Config | Self::Logon | Self::Tls => Policy(Config, Retry::Never, None),
            Self::NotAuthorised => Policy(Config, Retry::Never, Some(GRANT_ACCESS)),
            Self::ServiceInactive => Policy(Config, Retry::Never, Some(ACTIVATE_SERVICE)),
            Self::NotFound => Policy(Config, Retry::Never, Some(CHECK_PATH)),
            Self::Refused => Policy(Config, Retry::Never, Some(CHECK_QUERY)),
            Self::Unreachable | Self::BadReply => Policy(Transient, Retry::Same, None),
            Self::Unavailable => Policy(Transient, Retry::Same, Some(EASE_LOAD)),
            Self::Timeout => Policy(Transient, Retry::Smaller, Some(ASK_FOR_LESS)),
            Self::Dump => Policy(Transient, Retry::Smaller, Some(READ_DUMP)),
            Self::Oversized => Policy(System, Retry::Smaller, Some(SHRINK_REPLY)),
            Self::Unproven | Self::Interrupted => Policy(Transient, Retry::Never, None),
            Self::Data | Self::Internal => Policy(System, Retry::Never, None),
        }
    }
}

const GRANT_ACCESS: &str = "On-premise, give the user a role with S_SERVICE (V2) or S_START (V4) \
    for the service in PFCG; SU53 shows the failed check. In S/4HANA Cloud, add the service's \
    scenario for this user in the Communication Arrangements app.";
const ACTIVATE_SERVICE: &str = "Check the service's name. On-premise, activate it in \
    /IWFND/MAINT_SERVICE (V2) or publish it in /IWFND/V4_ADMIN (V4); in S/4HANA Cloud, add its \
    scenario in the Communication Arrangements app.";
const CHECK_PATH: &str = "Check the path in base_url and services. On-premise, the service's node \
    must be active in SICF; in S/4HANA Cloud, the Communication Arrangements app shows its URL.";
const CHECK_QUERY: &str = "Check the stream's filter, parameters and expand in stream_settings; \
    on-premise, /IWFND/ERROR_LOG has the details.";
const EASE_LOAD: &str = "Try again later; if this recurs, lower max_concurrent_requests or set \
    max_requests_per_minute.";
const ASK_FOR_LESS: &str = "Lower page_size or raise request_timeout_seconds; on-premise, SM50 \
    shows what SAP is busy with.";
const READ_DUMP: &str = "On-premise, /IWFND/ERROR_LOG and ST22 have the details; in S/4HANA Cloud, \
    give SAP support this message. If SAP names a column, deselect it.";
const SHRINK_REPLY: &str = "Lower page_size, deselect large columns or expand less.";

/// A failure, told so that its reader knows the cause and the remedy.
#[derive(Clone, Debug)]
pub struct Error {
    kind: ErrorKind,
    message: String,
    notes: String,
    sap_code: Option<String>,
    detail: Option<String>,
}

impl Error {
    /// An error whose message is one or more whole sentences.
    pub fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self {
            kind,
            message: message.into(),
            notes: String::new(),
            sap_code: None,
            detail: None,
        }
    }

    /// Puts the place or the activity in front of the message.
    pub fn context(mut self, place: impl fmt::Display) -> Self {
        self.message = format!("{place}: {}", self.message);
        self
    }

    /// Appends a sentence, after the remedy.
    pub fn note(mut self, sentence: impl fmt::Display) -> Self {
        self.notes = format!("{} {sentence}", self.notes);
        self
    }

    /// Changes the kind, and with it the failure type and the remedy.
    pub fn with_kind(mut self, kind: ErrorKind) -> Self {
        self.kind = kind;
        self
    }

    /// Records the code in SAP's error body.
    pub fn with_sap_code(mut self, code: Option<String>) -> Self {
        self.sap_code = code;
        self
    }

    /// Records what a maintainer needs beyond the message.
    pub fn with_detail(mut self, detail: impl Into<String>) -> Self {
        self.detail = Some(detail.into());
        self
    }

    /// Passes every text through `edit`, so that none escapes redaction.
    pub fn map_text(self, edit: impl Fn(&str) -> String) -> Self {
        Self {
            kind: self.kind,
            message: edit(&self.message),
            notes: edit(&self.notes),
            sap_code: self.sap_code.as_deref().map(&edit),
            detail: self.detail.as_deref().map(&edit),
        }
    }

    pub fn kind(&self) -> ErrorKind {
        self.kind
    }

    /// What happened, without the remedy: for a failure that the connector works around.
    pub fn cause(&self) -> &str {
        &self.message
    }

    /// The code in SAP's error body, such as `/IWFND/MED/170`.
    pub fn sap_code(&self) -> Option<&str> {
        self.sap_code.as_deref()
    }

    /// The request that failed and the number of attempts.
    pub fn detail(&self) -> Option<&str> {
        self.detail.as_deref()
    }

    pub fn failure_type(&self) -> FailureType {
        self.kind.policy().0
    }

    /// Whether the fault may go away, as opposed to a definite no.
    pub fn is_transient(&self) -> bool {
        self.failure_type() == FailureType::Transient
    }

    /// Whether the request that failed is worth another attempt.
    pub fn is_retryable(&self) -> bool {
        self.kind.policy().1 != Retry::Never
    }

    /// Whether asking for fewer rows may help.
    pub fn wants_smaller_page(&self) -> bool {
        self.kind.policy().1 == Retry::Smaller
    }
}

impl fmt::Display for Error {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&self.message)?;
        if let Policy(_, _, Some(remedy)) = self.kind.policy() {
            write!(out, " {remedy}")?;
        }
        out.write_str(&self.notes)
    }
}

impl std::error::Error for Error {}

impl From<tokio::task::JoinError> for Error {
    fn from(cause: tokio::task::JoinError) -> Self {
        Self::new(
            ErrorKind::Internal,
            format!("The connector failed: {cause}. Please report this."),
        )
    }
}
