//! The Airbyte protocol: its messages, its input files and the one writer of stdout.
//! Nothing here knows of SAP.

mod input;
mod message;
mod output;
mod records;

pub use input::{ConfiguredStream, SavedStates, SyncMode, configured_streams};
pub use message::{LogLevel, Message, StreamId, StreamStatus};
pub use output::{Output, Written};
pub use records::{AddedColumns, CURSOR, DELETED_AT, Record, Records, UPDATED_AT};
