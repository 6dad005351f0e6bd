//! Requests and replies.

use std::io::{self, BufRead, Read};

use percent_encoding::percent_decode_str;

use super::body::Piece;
use crate::query::{split_call, split_outside};

const MOST_HEAD_BYTES: u64 = 1 << 20;

/// A request as it arrived.
#[derive(Debug, Clone)]
pub struct Request {
    /// Its place among all requests to this simulator, from 1.
    pub number: usize,
    /// `GET`, mostly.
    pub method: String,
    /// Path and query, still encoded.
    pub url: String,
    /// The decoded path.
    pub path: String,
    /// The decoded query options, in order.
    pub query: Vec<(String, String)>,
    /// The headers, with names in lower case.
    pub headers: Vec<(String, String)>,
    /// The body.
    pub body: String,
}

impl Request {
    /// The last query option of this name, such as `$top`.
    pub fn option(&self, name: &str) -> Option<&str> {
        last_named(&self.query, name)
    }

    /// The last header of this name, in any case.
    pub fn header(&self, name: &str) -> Option<&str> {
        last_named(&self.headers, &name.to_lowercase())
    }

    /// The last segment of the path: an entity set, `$count` or `$metadata`, mostly.
    pub fn resource(&self) -> &str {
        split_call(split_outside(&self.path, '/').last().unwrap_or_default()).0
    }

    /// The options of a `Prefer` header.
    pub(crate) fn preferences(&self) -> impl Iterator<Item = &str> {
        let headers = self.headers.iter().filter(|(name, _)| name == "prefer");
        headers
            .flat_map(|(_, value)| value.split(','))
            .map(str::trim)
    }

    pub(crate) fn preferred_page_size(&self) -> Option<usize> {
        let size = self
            .preferences()
            .find_map(|preference| preference.strip_prefix("odata.maxpagesize=")?.parse().ok());
        size.filter(|&size| size > 0)
    }

    /// Reads the next request of a connection; its number is left at 0.
    pub(crate) fn read(connection: &mut impl BufRead) -> io::Result<Self> {
        let mut head = Vec::new();
        let mut limited = connection.take(MOST_HEAD_BYTES);
        while !head.ends_with(b"\r\n\r\n") {
            // Anything but text, such as a TLS handshake, would never end its line.
            let is_text = !head.is_empty()
                || limited
                    .fill_buf()?
                    .first()
                    .is_none_or(u8::is_ascii_uppercase);
            if !is_text {
                return Err(io::ErrorKind::InvalidData.into());
            }
            if limited.read_until(b'\n', &mut head)? == 0 {
                return Err(io::ErrorKind::UnexpectedEof.into());
            }
        }
        let mut headers = [httparse::EMPTY_HEADER; 64];
        let mut parsed = httparse::Request::new(&mut headers);
        parsed
            .parse(&head)
            .map_err(|error| io::Error::new(io::ErrorKind::InvalidData, error))?;
        let url = parsed.path.unwrap_or_default();
        let (path, query) = url.split_once('?').unwrap_or((url, ""));
        let header = |header: &httparse::Header| {
            (
                header.name.to_lowercase(),
                String::from_utf8_lossy(header.value).into_owned(),
            )
        };
        let mut request = Self {
            number: 0,
            method: parsed.method.unwrap_or_default().to_owned(),
            url: url.to_owned(),
            path: decode(path),
            query: form(query),
            headers: parsed.headers.iter().map(header).collect(),
            body: String::new(),
        };
        let length = request
            .header("content-length")
            .and_then(|length| length.parse().ok());
        connection
            .take(length.unwrap_or(0))
            .read_to_string(&mut request.body)?;
        Ok(request)
    }
}

pub(crate) fn last_named<'a>(pairs: &'a [(String, String)], name: &str) -> Option<&'a str> {
    pairs
        .iter()
        .rfind(|(candidate, _)| candidate == name)
        .map(|(_, value)| value.as_str())
}

fn decode(text: &str) -> String {
    percent_decode_str(text).decode_utf8_lossy().into_owned()
}

/// The pairs of a query or a form, where `+` is a space.
pub(crate) fn form(text: &str) -> Vec<(String, String)> {
    let pair = |pair: &str| {
        let (name, value) = pair.split_once('=').unwrap_or((pair, ""));
        (decode(name), decode(value))
    };
    text.replace('+', " ")
        .split('&')
        .filter(|pair| !pair.is_empty())
        .map(pair)
        .collect()
}

/// A reply, which a hook can also make up.
#[derive(Debug, Clone)]
pub struct Reply {
    pub(crate) status: u16,
    pub(crate) headers: Vec<(String, String)>,
    pub(crate) body: Vec<Piece>,
    pub(crate) rows: usize,
    pub(crate) skipped_rows: usize,
    /// Time that SAP spends beyond the cost model.
    pub(crate) delay: std::time::Duration,
    pub(crate) stalls: bool,
}

impl Reply {
    /// A reply with any body.
    pub fn new(status: u16, content_type: &str, body: impl Into<Vec<u8>>) -> Self {
        Self {
            status,
            headers: vec![("content-type".to_owned(), content_type.to_owned())],
            body: vec![body.into().into()],
            rows: 0,
            skipped_rows: 0,
            delay: Default::default(),
            stalls: false,
        }
    }

    /// A reply with a JSON body.
    pub fn json(status: u16, body: impl ToString) -> Self {
        Self::new(status, "application/json; charset=utf-8", body.to_string())
    }

    /// Adds a header. `Date` replaces the system's.
    pub fn header(mut self, name: &str, value: &str) -> Self {
        self.headers.push((name.to_lowercase(), value.to_owned()));
        self
    }

    /// A page as the ICM sends it, before Gateway is reached.
    pub(crate) fn html(status: u16, title: &str) -> Self {
        let page = format!(
            "<!DOCTYPE html><html><head><title>{title}</title></head><body><h1>{title}</h1></body></html>"
        );
        Self::new(status, "text/html; charset=utf-8", page)
    }

    pub(crate) fn logon_page() -> Self {
        let page = r#"<!DOCTYPE html><html><head><title>Logon</title></head><body onload="document.forms[0].submit()"><form method="POST" action="/saml2/idp/sso"><input type="hidden" name="SAMLRequest" value="PHNhbWw+"/></form></body></html>"#;
        Self::new(200, "text/html; charset=utf-8", page)
    }
}
