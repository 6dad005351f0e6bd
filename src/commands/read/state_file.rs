//! `--state` and `--state-out`.

use std::io::Write;
use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;

use crate::airbyte::SavedStates;
use crate::config::read_json;
use crate::error::{Error, ErrorKind, Result};

/// The states that a run starts from, and where its last ones go.
pub struct StateFile {
    pub saved: SavedStates,
    out: Option<PathBuf>,
}

impl StateFile {
    /// Finds out now, and not after hours of reading, whether the states can be saved.
    pub fn open(state: Option<&Path>, out: Option<&Path>) -> Result<Self> {
        let absolute = |path: Option<&Path>| std::path::absolute(path?).ok();
        let is_first_run = |path: &&Path| absolute(state) == absolute(out) && !path.exists();
        let saved = match state.filter(|path| !is_first_run(path)) {
            Some(path) => SavedStates::from_value(read_json(path, "state")?)?,
            None => SavedStates::default(),
        };
        if let Some(path) = out {
            draft(path).map_err(|cause| unwritable(path, &cause))?;
        }
        Ok(Self {
            saved,
            out: out.map(Path::to_owned),
        })
    }

    /// Replaces the file in one step. Streams that were not read keep their states.
    pub fn save(mut self, written: SavedStates) -> Result<()> {
        let Some(path) = self.out else {
            return Ok(());
        };
        self.saved.update(written);
        let replace = || {
            let mut file = draft(&path)?;
            file.write_all(format!("{:#}\n", self.saved.to_value()).as_bytes())?;
            file.as_file().sync_all()?;
            file.persist(&path).map(drop).map_err(std::io::Error::from)
        };
        replace().map_err(|cause| unwritable(&path, &cause))
    }
}

/// A file beside `path`, with the permissions of any other new file.
fn draft(path: &Path) -> std::io::Result<NamedTempFile> {
    let path = std::path::absolute(path)?;
    let folder = path
        .parent()
        .filter(|_| !path.is_dir())
        .ok_or(std::io::ErrorKind::IsADirectory)?;
    tempfile::Builder::new().make_in(folder, |draft| std::fs::File::create_new(draft))
}

fn unwritable(path: &Path, cause: &std::io::Error) -> Error {
    Error::new(
        ErrorKind::Config,
        format!(
            "The state cannot be saved to {}: {cause}. Give --state-out a file in a writable folder; \
             with Docker, mount the folder rather than the file, and let the container's user write to it.",
            path.display()
        ),
    )
}
