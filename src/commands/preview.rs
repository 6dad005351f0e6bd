//! `preview`: a stream's first rows. It never touches a delta subscription.

use std::collections::HashMap;

use serde_json::value::RawValue;
use tracing::info;

use super::arguments::PreviewArguments;
use super::table::{self, Column};
use crate::config::{Config, StreamSettings};
use crate::error::{Error, ErrorKind, Result};
use crate::http::Client;
use crate::streams::{self, Discovery, Scope, Stream};
use crate::sync::first_rows;

/// Where cells are cut when rows are shown side by side with others.
const CELL_WIDTH: usize = 40;

pub async fn run(arguments: &PreviewArguments) -> Result<()> {
    let mut config = Config::load(&arguments.file.config)?;
    let client = Client::new(&config)?;
    let (name, limit) = (arguments.stream.trim(), arguments.limit.into());
    let mut filter = arguments
        .filter
        .as_deref()
        .filter(|it| !it.trim().is_empty());

    let mut discovery = streams::discover(&client, &config, Scope::All).await;
    if let Some(namespace) = namespace_if_left_out(&discovery, name).filter(|_| filter.is_some()) {
        // The filter may be the very one that SAP requires.
        config.stream_settings.push(StreamSettings {
            entity_set: name.into(),
            service: Some(namespace.clone()),
            filter: filter.take().map(Into::into),
            ..StreamSettings::default()
        });
        discovery = streams::discover(&client, &config, Scope::Namespaces(vec![namespace])).await;
    }
    let stream = discovery.resolve(name, None)?;
    let filter = filter
        .map(|it| discovery.check_filter(&stream, it))
        .transpose()?;

    let page = first_rows(&client, &stream, filter.as_deref(), limit).await?;
    let rows: Vec<_> = (page.rows.iter())
        .map(|row| {
            format!(
                "{{{}}}",
                String::from_utf8_lossy(&page.bytes[row.fields.clone()])
            )
        })
        .collect();
    let count = rows.len();
    match table::terminal_width() {
        Some(width) if count > 0 => print_table(&stream, &rows, width)?,
        _ => table::print(rows)?,
    }
    if count == 0 {
        info!("No rows of {name} were found.");
    } else if count < limit && (page.next_link.is_some() || count >= stream.page_size) {
        info!("These {count} rows are the first page. `read --stream {name}` gives all rows.");
    }
    Ok(())
}

/// The service in which a set of this name is left out and has no settings yet.
fn namespace_if_left_out(discovery: &Discovery, name: &str) -> Option<String> {
    discovery.resolve(name, None).err()?;
    let set = discovery
        .left_out
        .iter()
        .find(|it| it.name == name && !it.has_settings)?;
    Some(set.namespace.clone())
}

fn print_table(stream: &Stream, rows: &[String], width: usize) -> Result<()> {
    let (shown, empty): (Vec<_>, Vec<_>) = columns(stream, rows)?
        .into_iter()
        .partition(|it| it.cells.iter().any(|cell| !cell.is_empty()));
    table::print(match rows {
        [_] => table::render(&transposed(shown), width, usize::MAX),
        _ => table::render(&shown, width, CELL_WIDTH),
    })?;
    if !empty.is_empty() {
        info!(
            "\nEmpty columns are not shown ({}). Piped output has all of them.",
            empty.len()
        );
    }
    Ok(())
}

/// The stream's columns, the key first. Numbers keep their digits, and null is an empty cell.
fn columns(stream: &Stream, rows: &[String]) -> Result<Vec<Column>> {
    let rows: Vec<HashMap<String, &RawValue>> = rows
        .iter()
        .map(|row| serde_json::from_str(row))
        .collect::<Result<_, _>>()
        .map_err(|cause| {
            Error::new(
                ErrorKind::Internal,
                format!("A row cannot be shown: {cause}."),
            )
        })?;
    let cell = |value: Option<&&RawValue>| {
        let json = value.map_or("null", |it| it.get());
        serde_json::from_str::<Option<String>>(json)
            .map_or_else(|_| json.into(), Option::unwrap_or_default)
    };
    let key = stream.primary_key();
    let others = stream
        .source
        .properties
        .iter()
        .map(|it| &it.name)
        .filter(|it| !key.contains(it));
    let column = |name: &String| Column {
        heading: name.clone(),
        cells: rows.iter().map(|row| cell(row.get(name))).collect(),
    };
    Ok(key.iter().chain(others).map(column).collect())
}

/// A single row with a line for each of its columns.
fn transposed(columns: Vec<Column>) -> [Column; 2] {
    let (names, values) = columns
        .into_iter()
        .map(|it| (it.heading, it.cells.concat()))
        .unzip();
    [
        Column {
            heading: "Column".into(),
            cells: names,
        },
        Column {
            heading: "Value".into(),
            cells: values,
        },
    ]
}
