//! `discover`: the catalog of every stream that can be read.

use std::path::Path;

use rayon::prelude::*;

use super::within_deadline;
use crate::airbyte::{Message, Output};
use crate::config::Config;
use crate::error::Result;
use crate::http::Client;
use crate::streams::{self, Scope};

pub async fn run(config: &Path, output: &Output) -> Result<()> {
    let config = Config::load(config)?;
    let client = Client::new(&config)?;
    let discovery =
        within_deadline(async { Ok(streams::discover(&client, &config, Scope::All).await) })
            .await?;
    // A catalog that lacks a service would make Airbyte drop its streams from the connection.
    let mut failures = discovery
        .failures
        .iter()
        .map(|failure| failure.error.clone());
    if let Some(first) = client.logon_failure().or_else(|| failures.next()) {
        return Err(failures
            .filter(|_| client.logon_failure().is_none())
            .fold(first, |all, next| all.note(next)));
    }
    for set in &discovery.left_out {
        tracing::info!("{}", set.to_error());
    }
    output.send(Message::catalog(
        discovery
            .streams
            .par_iter()
            .map(|stream| stream.catalog_entry()),
    ));
    // The process is about to end, and freeing every property would take a tenth of its time.
    std::mem::forget(discovery);
    Ok(())
}
