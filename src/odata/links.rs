//! Next links: their names, and the end of a chain that leads nowhere.

use std::collections::HashSet;

use url::Url;
use xxhash_rust::xxh3::xxh3_64;

use crate::error::{Error, ErrorKind, Result};

/// What V2 and V4 call the link to a collection's next page.
pub const NEXT_LINK_NAMES: [&str; 4] = ["__next", "@odata.nextLink", "@nextLink", "odata.nextLink"];

/// Authorisation checks can empty many pages in a row, but not this many.
const MOST_IDLE_PAGES: usize = 1000;

/// Watches one chain of next links.
#[derive(Default)]
pub struct LinkGuard {
    followed: HashSet<u64>,
    idle_pages: usize,
}

impl LinkGuard {
    /// Checks the link of a page that did, or did not, bring anything new.
    pub fn admit(&mut self, link: &Url, progress: bool) -> Result<()> {
        self.idle_pages = if progress { 0 } else { self.idle_pages + 1 };
        let fault = if !self.followed.insert(xxh3_64(link.as_str().as_bytes())) {
            "run in a circle".to_owned()
        } else if self.idle_pages > MOST_IDLE_PAGES {
            format!("have brought nothing new for {MOST_IDLE_PAGES} pages")
        } else {
            return Ok(());
        };
        Err(Error::new(
            ErrorKind::Data,
            format!("The service's next links {fault}. Its developer must correct its paging."),
        ))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_link_back_to_the_same_or_an_earlier_page_is_refused() {
        let link = |page| Url::parse(&format!("https://sap.example/{page}")).unwrap();
        let mut guard = LinkGuard::default();
        for page in ["a", "b"] {
            guard.admit(&link(page), true).unwrap();
        }
        for page in ["b", "a"] {
            let error = guard.admit(&link(page), true).unwrap_err();
            assert_eq!(error.kind(), ErrorKind::Data);
        }
    }
}
