//! `check`: logs on, loads each service's `$metadata`, reads a row of each, and names all that fails.

use std::path::Path;

use futures_util::future::join_all;

use super::within_deadline;
use crate::airbyte::{Message, Output};
use crate::config::Config;
use crate::error::{Error, ErrorKind, Result};
use crate::http::Client;
use crate::streams::{self, Discovery, Scope, Service, Stream};
use crate::sync::first_rows;

/// Sets of one service that are tried before it counts as unreadable. Many have sets that exist
/// only for a user interface, or that the user need not be allowed to read.
const SETS_TRIED: usize = 3;
/// Sets whose reason for being left out is told when no stream remains.
const REASONS_SHOWN: usize = 3;

pub async fn run(config: &Path, output: &Output) {
    let outcome = within_deadline(check(config))
        .await
        .unwrap_or_else(|error| Err(vec![error]));
    let told = |errors: Vec<Error>| {
        errors
            .iter()
            .map(Error::to_string)
            .collect::<Vec<_>>()
            .join("\n\n")
    };
    output.send(Message::connection_status(outcome.map_err(told)));
}

async fn check(config: &Path) -> Result<Result<String, Vec<Error>>> {
    let config = Config::load(config)?;
    let client = Client::new(&config)?;
    let discovery = streams::discover(&client, &config, Scope::All).await;
    let mut errors: Vec<Error> = discovery
        .failures
        .iter()
        .map(|failure| failure.error.clone())
        .collect();
    errors.extend(
        discovery
            .left_out
            .iter()
            .filter(|set| set.has_settings)
            .map(|set| set.to_error()),
    );

    let trials = discovery
        .services
        .iter()
        .map(|service| try_service(&client, &discovery, service));
    errors.extend(join_all(trials).await.into_iter().flatten());
    if let Some(refusal) = client.logon_failure() {
        return Err(refusal);
    }
    if errors.is_empty() && discovery.streams.is_empty() {
        errors.extend(
            discovery
                .left_out
                .iter()
                .take(REASONS_SHOWN)
                .map(|set| set.to_error()),
        );
        errors.insert(
            0,
            Error::new(
                ErrorKind::Config,
                "The services have no entity set that can be read as configured.",
            ),
        );
    }
    let found = format!(
        "Found {} streams in {} services.",
        discovery.streams.len(),
        discovery.services.len()
    );
    Ok(if errors.is_empty() {
        Ok(found)
    } else {
        Err(errors)
    })
}

/// Reads a row of each stream that has settings, since only SAP can judge a filter or a parameter;
/// if none has, of the first stream that gives one.
async fn try_service(client: &Client, discovery: &Discovery, service: &Service) -> Vec<Error> {
    let trial = async |stream: &Stream| {
        let place = format!("{}, {}", service.namespace, stream.name);
        first_rows(client, stream, None, 1)
            .await
            .err()
            .map(|error| error.context(place))
    };
    let streams = discovery
        .streams
        .iter()
        .map(|stream| &**stream)
        .filter(|stream| stream.namespace == service.namespace);
    let (with_settings, plain): (Vec<&Stream>, Vec<&Stream>) =
        streams.partition(|stream| discovery.has_settings(stream));
    if !with_settings.is_empty() {
        return join_all(with_settings.into_iter().map(&trial))
            .await
            .into_iter()
            .flatten()
            .collect();
    }
    let mut first_error = None;
    for stream in plain.into_iter().take(SETS_TRIED) {
        let Some(error) = trial(stream).await else {
            return Vec::new();
        };
        if first_error.get_or_insert(error).is_transient() {
            break;
        }
    }
    first_error.into_iter().collect()
}
