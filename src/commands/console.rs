//! Where log lines and failures go: into Airbyte's messages, to a person's terminal, or both.

use std::fmt::{self, Write as _};
use std::io::{IsTerminal, Write as _};

use indicatif::MultiProgress;
use tracing::{Event, Level, Subscriber};
use tracing_subscriber::filter::Targets;
use tracing_subscriber::layer::{Context, Layer, SubscriberExt};

use crate::airbyte::{LogLevel, Message, Output, StreamId};
use crate::error::Error;
use crate::terminal::is_obeyed;

/// Who reads stdout.
#[derive(Clone)]
pub enum Audience {
    /// Logs and failures are messages on stdout.
    Airbyte(Output),
    /// Stdout holds only what was asked for.
    Person,
}

/// The process's logging.
#[derive(Clone)]
pub struct Console {
    audience: Audience,
    /// Set when stderr is a terminal.
    pub bars: Option<MultiProgress>,
}

impl Console {
    /// Routes this crate's log lines here. Those of libraries are dropped: they may hold secrets.
    pub fn install(audience: Audience, is_verbose: bool) -> Self {
        let console = Self {
            audience,
            bars: std::io::stderr().is_terminal().then(MultiProgress::new),
        };
        let level = if is_verbose {
            Level::DEBUG
        } else {
            Level::INFO
        };
        let ours = Targets::new().with_target(env!("CARGO_CRATE_NAME"), level);
        tracing::subscriber::set_global_default(
            tracing_subscriber::registry()
                .with(console.clone())
                .with(ours),
        )
        .ok();
        console
    }

    /// Reports a failure. It also goes to stderr, since stdout is usually redirected.
    pub fn fail(&self, error: &Error, stream: Option<&StreamId>) {
        if let Audience::Airbyte(output) = &self.audience {
            output.send(Message::error(error, stream));
        }
        self.show(&format!("Error: {error}"));
    }

    /// Writes a line to stderr, above any progress bars.
    pub fn show(&self, line: &str) {
        let printable: String = line
            .chars()
            .map(|c| if is_obeyed(c) && c != '\n' { ' ' } else { c })
            .collect();
        // Nothing is left to tell if stderr is closed.
        let write = || writeln!(std::io::stderr(), "{printable}").ok();
        match &self.bars {
            Some(bars) => bars.suspend(write),
            None => write(),
        };
    }
}

impl<S: Subscriber> Layer<S> for Console {
    fn on_event(&self, event: &Event<'_>, _: Context<'_, S>) {
        let mut text = String::new();
        event.record(&mut |_: &tracing::field::Field, value: &dyn fmt::Debug| {
            write!(text, "{value:?}").ok();
        });
        let (level, prefix) = match *event.metadata().level() {
            Level::ERROR => (LogLevel::Error, "Error: "),
            Level::WARN => (LogLevel::Warn, "Warning: "),
            Level::INFO => (LogLevel::Info, ""),
            _ => (LogLevel::Debug, ""),
        };
        if let Audience::Airbyte(output) = &self.audience {
            output.send(Message::log(level, &text));
            if self.bars.is_none() || std::io::stdout().is_terminal() {
                return;
            }
        }
        self.show(&format!("{prefix}{text}"));
    }
}
