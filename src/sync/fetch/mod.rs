//! Requests for rows: what is asked, how large a page may be, and where converted pages live.

mod buffers;
mod page_size;
mod paging;
mod projection;
mod reader;

pub use buffers::{Buffers, Fetched};
pub use paging::Paging;
pub use projection::Wanted;
pub use reader::{Channel, Reader, detached};
