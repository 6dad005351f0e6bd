//! Requests for rows: what is asked, how large a page may be, and where converted pages live.

mod buffers;
mod link_guard;
mod page_size;
mod reader;

pub use buffers::{Buffers, Fetched};
pub use link_guard::LinkGuard;
pub use reader::{Gateway, Paging, Reader, Wanted, detached};
