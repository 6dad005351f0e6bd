//! How a request limits its page, and how that limit falls when SAP fails on it.

use url::Url;

use super::page_size::PageSize;
use crate::error::{Error, ErrorKind};
use crate::http::Request;

/// Dumps in a row that may be chance; their retries span four seconds.
const BLIP_FAILURES: u32 = 4;
const FEWEST_LINKED_ROWS: usize = 100;

/// How a request limits its page.
#[derive(Clone, Copy, Debug)]
pub enum Paging {
    /// By `$top`, within the page size.
    Top,
    /// By `odata.maxpagesize`, which leaves paging to the server.
    Preferred,
    /// The same, and subscribes to changes.
    Tracked,
}

impl Paging {
    /// A request for a page of up to `top` rows.
    pub fn request(self, url: Url, top: usize) -> Request {
        let prefer = match self {
            Self::Top => None,
            Self::Preferred => Some(format!("odata.maxpagesize={top}")),
            Self::Tracked => Some(format!("odata.track-changes, odata.maxpagesize={top}")),
        };
        Request {
            prefer,
            ..Request::json(url)
        }
    }

    /// The rows to ask for after the `failures`th failure of a page of `top`.
    pub(super) fn after_failure(self, top: usize, failure: &Error, failures: u32) -> usize {
        match self {
            _ if !failure.wants_smaller_page() => top,
            Self::Top => PageSize::after_failure(top),
            // This size binds every page behind the links, so a blip must not lower it.
            _ if failure.kind() == ErrorKind::Dump && failures <= BLIP_FAILURES => top,
            _ => PageSize::after_failure(top)
                .max(FEWEST_LINKED_ROWS)
                .min(top),
        }
    }
}
