//! `read`: all selected streams side by side, each to its own end.

mod progress;
mod state_file;

use std::process::ExitCode;
use std::time::Duration;

use futures_util::{StreamExt, stream};

use self::progress::Tracker;
use self::state_file::StateFile;
use super::arguments::ReadArguments;
use super::console::Console;
use crate::airbyte::{
    ConfiguredStream, Message, Output, SavedStates, StreamId, StreamStatus, SyncMode,
    configured_streams,
};
use crate::config::{Config, read_json};
use crate::error::{Error, ErrorKind, Result};
use crate::http::Client;
use crate::streams::{self, Discovery, Scope};
use crate::sync::{Job, Replication};

/// How long a stopped run waits for a reader of stdout that may never read again.
const LAST_FLUSH: Duration = Duration::from_secs(5);

pub async fn run(
    arguments: &ReadArguments,
    output: &Output,
    console: &Console,
) -> Result<ExitCode> {
    let mut stop = std::pin::pin!(stop_signal());
    let config = Config::load(&arguments.file.config)?;
    let catalog = arguments
        .catalog
        .as_deref()
        .map(|path| configured_streams(read_json(path, "catalog")?))
        .transpose()?;
    let state_file = StateFile::open(arguments.state.as_deref(), arguments.state_out.as_deref())?;
    let client = Client::new(&config)?;

    let discovery = tokio::select! {
        discovery = streams::discover(&client, &config, scope(catalog.as_deref())) => discovery,
        error = &mut stop => return Err(error),
    };
    let selection = match catalog {
        Some(catalog) => catalog,
        None => named_streams(&arguments.streams, &discovery)?,
    };
    let trackers: Vec<Tracker> = selection
        .into_iter()
        .map(|configured| Tracker::new(configured, output, console))
        .collect();
    let replication = Replication::new(&config, &client, output);
    // Twice as many streams as requests, so that no slot idles while a stream makes up its mind.
    let reads = stream::iter(&trackers)
        .for_each_concurrent(2 * config.max_concurrent_requests, |tracker| {
            read_stream(&replication, &discovery, &state_file.saved, tracker, output)
        });
    let interruption = tokio::select! {
        () = reads => None,
        never = progress::report(&trackers) => match never {},
        error = &mut stop => Some(error),
        error = output.closed() => return Err(error),
    };

    let has_failed = report_failures(&trackers, interruption.as_ref(), output, console);
    progress::summarise(&trackers);
    let patience = async {
        if interruption.is_none() {
            stop.await;
        }
        tokio::time::sleep(LAST_FLUSH).await;
    };
    let Some(written) =
        (tokio::select! { written = output.flush() => Some(written?), () = patience => None })
    else {
        // The writer is stuck in a write, and every other way out waits for it.
        std::process::exit(1);
    };
    state_file.save(written)?;
    Ok(if has_failed {
        ExitCode::FAILURE
    } else {
        ExitCode::SUCCESS
    })
}

/// Only the services of the selected streams, if the catalog says which those are.
fn scope(catalog: Option<&[ConfiguredStream]>) -> Scope {
    let namespaces = catalog.and_then(|streams| {
        streams
            .iter()
            .map(|stream| stream.id.namespace.clone())
            .collect()
    });
    namespaces.map_or(Scope::All, Scope::Namespaces)
}

/// The selection that `--stream` makes: all columns, incrementally where that is offered.
fn named_streams(names: &[String], discovery: &Discovery) -> Result<Vec<ConfiguredStream>> {
    let mut selection: Vec<ConfiguredStream> = Vec::new();
    for name in names {
        let stream = discovery.resolve(name.trim(), None)?;
        let id = StreamId {
            name: stream.name.clone(),
            namespace: Some(stream.namespace.clone()),
        };
        if selection.iter().all(|earlier| earlier.id != id) {
            selection.push(ConfiguredStream {
                id,
                mode: SyncMode::Incremental,
                columns: None,
                sync_id: None,
            });
        }
    }
    Ok(selection)
}

async fn read_stream(
    replication: &Replication<'_>,
    discovery: &Discovery,
    saved: &SavedStates,
    tracker: &Tracker,
    output: &Output,
) {
    let configured = &tracker.configured;
    let id = &configured.id;
    output.send(Message::status(id, StreamStatus::Started));
    tracker.start();
    let read = async {
        let stream = discovery.resolve(&id.name, id.namespace.as_deref())?;
        let job = Job {
            stream: &stream,
            configured,
            saved: saved.get(id),
            meter: tracker.meter.clone(),
            figures: &tracker.figures,
        };
        replication.read(job).await
    };
    let outcome = read.await;
    if let Err(error) = &outcome {
        tracing::warn!(
            "{id} has failed, and the other streams go on: {}",
            error.cause()
        );
    }
    let status = if outcome.is_ok() {
        StreamStatus::Complete
    } else {
        StreamStatus::Incomplete
    };
    tracker.end(outcome);
    output.send(Message::status(id, status));
}

/// Sends the ERROR traces, and says whether there were any. They are held until the end so that a
/// refused logon comes first: Airbyte retries a job, and so locks the user, unless it does.
fn report_failures(
    trackers: &[Tracker],
    interruption: Option<&Error>,
    output: &Output,
    console: &Console,
) -> bool {
    let mut failures = Vec::new();
    for tracker in trackers {
        let id = &tracker.configured.id;
        if let (true, Some(error)) = (tracker.is_running(), interruption) {
            tracker.end(Err(error.clone()));
            output.send(Message::status(id, StreamStatus::Incomplete));
        }
        failures.extend(tracker.failure().map(|error| (error.context(id), Some(id))));
    }
    if failures.is_empty() {
        failures.extend(interruption.map(|error| (error.clone(), None)));
    }
    failures.sort_by_key(|(error, _)| error.kind() != ErrorKind::Logon);
    for (error, stream) in &failures {
        console.fail(error, *stream);
    }
    !failures.is_empty()
}

/// Resolves when the platform or a person tells the process to stop.
async fn stop_signal() -> Error {
    #[cfg(unix)]
    let terminate = async {
        use tokio::signal::unix::{SignalKind, signal};
        signal(SignalKind::terminate()).ok()?.recv().await
    };
    #[cfg(not(unix))]
    let terminate = std::future::ready(None);
    tokio::select! {
        Some(()) = terminate => {}
        Ok(()) = tokio::signal::ctrl_c() => {}
        else => std::future::pending().await,
    }
    Error::new(
        ErrorKind::Interrupted,
        "The read was told to stop. The next one goes on from the last state.",
    )
}
