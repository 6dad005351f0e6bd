//! Reads the JSON files named on the command line.

use std::{fs::File, io::Read, path::Path};

use serde_json::Value;

use crate::error::{Error, ErrorKind, Result};

/// Several times what Airbyte's API passes on.
const MOST_MEGABYTES: u64 = 64;

/// Reads the config, catalog or state file, which `what` names. An empty file is null.
pub fn read_json(path: &Path, what: &str) -> Result<Value> {
    let fault = |problem: String| {
        // JSON given in place of a path holds secrets.
        let path = path.to_string_lossy();
        let message = if path.contains(['{', '"']) {
            format!("Give the path of a file that holds the {what}, not the JSON itself.")
        } else {
            format!("The {what} file {path} {problem}.")
        };
        Error::new(ErrorKind::Config, message)
    };
    let limit = MOST_MEGABYTES << 20;
    let mut bytes = Vec::new();
    File::open(path)
        .and_then(|file| file.take(limit + 1).read_to_end(&mut bytes))
        .map_err(|error| fault(format!("cannot be read: {error}")))?;
    if bytes.len() as u64 > limit {
        return Err(fault(format!("is larger than {MOST_MEGABYTES} MB")));
    }
    let text = str::from_utf8(&bytes).map_err(|_| fault("must be saved as UTF-8".into()))?;
    let text = text.trim_start_matches('\u{feff}');
    if text.trim().is_empty() {
        return Ok(Value::Null);
    }
    serde_json::from_str(text).map_err(|error| fault(format!("is not valid JSON: {error}")))
}
