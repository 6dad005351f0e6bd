//! What callers ask for and what they get.

use url::Url;

use super::{body::Body, limiter::Slot};

/// One GET request.
#[derive(Clone, Debug)]
pub struct Request {
    pub url: Url,
    pub accept: Accept,
    /// The value of the `Prefer` header.
    pub prefer: Option<String>,
    pub persistence: Persistence,
}

/// The format that a request asks for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Accept {
    Json,
    Xml,
    Text,
}

/// How hard a request is tried.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Persistence {
    #[default]
    Full,
    /// For a request that the caller can do without: two quiet attempts, and none after a time-out.
    Brief,
}

impl Request {
    pub fn json(url: Url) -> Self {
        Self::new(url, Accept::Json)
    }

    pub fn xml(url: Url) -> Self {
        Self::new(url, Accept::Xml)
    }

    pub fn text(url: Url) -> Self {
        Self::new(url, Accept::Text)
    }

    fn new(url: Url, accept: Accept) -> Self {
        Self {
            url,
            accept,
            prefer: None,
            persistence: Persistence::Full,
        }
    }
}

impl Accept {
    pub(super) fn media_types(self) -> &'static str {
        match self {
            Self::Json => "application/json",
            Self::Xml => "application/xml",
            Self::Text => "text/plain, */*;q=0.5",
        }
    }
}

/// A whole, successful reply. It holds its request slot until it is dropped, so a slow consumer
/// slows the requests and bounds the memory.
pub struct Reply {
    pub(super) url: Url,
    // Dropped before the slot, so that the slot's next holder finds this buffer in the pool.
    pub(super) body: Body,
    pub(super) _slot: Slot,
}

impl Reply {
    /// The body, decompressed.
    pub fn body(&self) -> &[u8] {
        &self.body
    }

    /// The URL that answered, after any redirect.
    pub fn url(&self) -> &Url {
        &self.url
    }
}
