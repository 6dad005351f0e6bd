//! Error kinds, each with its failure type and remedy.

/// The result of anything that can fail in the connector.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What went wrong, as far as the connector's next step depends on it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ErrorKind {
    /// The config, catalog or state is wrong; the message says what to change.
    Config,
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
#[serde(rename_all = "snake_case")]
pub enum FailureType {
    ConfigError,
    TransientError,
    SystemError,
}

/// A failure, told so that its reader knows the cause and the remedy.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    kind: ErrorKind,
    message: String,
}

impl Error {
    /// An error whose message is one or more whole sentences.
    pub fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self {
            kind,
            message: message.into(),
        }
    }

    /// Puts the place or the activity in front of the message.
    pub fn context(mut self, place: impl std::fmt::Display) -> Self {
        self.message = format!("{place}: {}", self.message);
        self
    }

    pub fn kind(&self) -> ErrorKind {
        self.kind
    }

    pub fn failure_type(&self) -> FailureType {
        match self.kind {
            ErrorKind::Config => FailureType::ConfigError,
            ErrorKind::BadReply | ErrorKind::Unproven | ErrorKind::Interrupted => {
                FailureType::TransientError
            }
            ErrorKind::Data | ErrorKind::Internal => FailureType::SystemError,
        }
    }
}
