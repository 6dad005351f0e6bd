//! `services`: what the system's Gateway catalogs offer.

use serde_json::json;

use super::arguments::ServicesArguments;
use super::table::{self, Column};
use crate::config::{Config, did_you_mean};
use crate::error::Result;
use crate::http::Client;
use crate::odata::{CatalogEntry, Version, list_services};

pub async fn run(arguments: &ServicesArguments) -> Result<()> {
    let config = Config::load(&arguments.file.config)?;
    let catalog = list_services(&Client::new(&config)?, &config.base_url).await?;
    let typed = arguments.pattern.trim();
    let pattern = if typed.contains('*') {
        typed.into()
    } else {
        format!("*{typed}*")
    };
    let found: Vec<_> = catalog
        .iter()
        .filter(|entry| entry.matches(&pattern))
        .collect();
    if found.is_empty() {
        let hint = did_you_mean(&typed.replace('*', ""), catalog.iter().map(|it| &*it.name));
        tracing::info!(
            "None of the {} services in the catalog fits {pattern}.{hint}",
            catalog.len()
        );
        return Ok(());
    }
    match table::terminal_width() {
        Some(width) => table::print(as_table(&found, width)),
        None => table::print(found.into_iter().map(as_json)),
    }
}

fn as_table(entries: &[&CatalogEntry], width: usize) -> Vec<String> {
    let column = |heading: &str, cell: &dyn Fn(&CatalogEntry) -> String| Column {
        heading: heading.into(),
        cells: entries.iter().map(|entry| cell(entry)).collect(),
    };
    let columns = [
        column("OData", &|it| version(it).into()),
        column("For `services`", &|it| reference(it).into()),
        column("Description", &|it| it.description.clone()),
    ];
    // One line for each service, uncut: the middle column is there to be copied.
    let mut lines = table::render(&columns, usize::MAX, usize::MAX);
    // Only the rule under the headings is kept from wrapping.
    if let Some(rule) = lines.get_mut(1) {
        *rule = rule.chars().take(width).collect();
    }
    lines
}

fn as_json(entry: &CatalogEntry) -> String {
    json!({
        "name": entry.name,
        "version": version(entry),
        "service": reference(entry),
        "description": entry.description,
    })
    .to_string()
}

fn version(entry: &CatalogEntry) -> &'static str {
    match entry.version {
        Version::V2 => "V2",
        Version::V4 => "V4",
    }
}

/// The shortest entry in `services` that means this service.
fn reference(entry: &CatalogEntry) -> &str {
    let path = entry.root.path().trim_end_matches('/');
    let path = path.find("/sap/opu/").map_or(path, |start| &path[start..]);
    path.strip_prefix("/sap/opu/odata/sap/").unwrap_or(path)
}
