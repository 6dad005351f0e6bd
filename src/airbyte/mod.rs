//! The Airbyte protocol: its input files, its messages and their one writer.
//! Nothing here knows of SAP.

mod input;
mod line;
mod message;
mod output;
mod records;
mod state;

pub use input::{ConfiguredStream, SyncMode, configured_streams};
pub use line::write_on_one_line;
pub use message::{LogLevel, Message, StreamId, StreamStatus};
pub use output::{Output, Written};
pub use records::{AddedColumns, CURSOR, DELETED_AT, Record, Records, UPDATED_AT};
pub use state::SavedStates;
