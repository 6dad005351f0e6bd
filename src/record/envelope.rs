//! What V2 and V4 put around a collection: where its items are, and its links.

use serde_json::Value;

use super::scanner::{Scanned, Scanner, Token, bad_reply};
use crate::http::SapError;
use crate::odata::NEXT_LINK_NAMES;

const DELTA_LINK_NAMES: [&str; 3] = ["__delta", "@odata.deltaLink", "@deltaLink"];

/// What was found beside a collection's items.
#[derive(Default)]
pub(super) struct Envelope {
    pub has_items: bool,
    pub next_link: Option<String>,
    pub delta_link: Option<String>,
}

/// Something that reads the items, while the envelope is read around it.
pub(super) trait ItemReader<'a> {
    fn scanner(&mut self) -> &mut Scanner<'a>;
}

impl Envelope {
    /// Reads a whole reply. `items` is called once, with the scanner at the array of items.
    pub fn of_reply<'a, R: ItemReader<'a>>(
        reader: &mut R,
        items: &mut impl FnMut(&mut R) -> Scanned<()>,
    ) -> Scanned<Self> {
        if reader.scanner().peek().is_some_and(|byte| byte != b'{') {
            return Err(bad_reply("The reply is not a page of OData JSON."));
        }
        let mut envelope = Self::default();
        envelope.read_object(reader, true, items)?;
        if reader.scanner().peek().is_some() {
            return Err(reader.scanner().malformed());
        }
        if !envelope.has_items {
            return Err(bad_reply("The reply is JSON, but has no array of rows."));
        }
        Ok(envelope)
    }

    /// Reads a value that should be a collection: an array, or V2's object around one.
    pub fn of_value<'a, R: ItemReader<'a>>(
        reader: &mut R,
        items: &mut impl FnMut(&mut R) -> Scanned<()>,
    ) -> Scanned<Self> {
        let mut envelope = Self::default();
        envelope.read_value(reader, items)?;
        Ok(envelope)
    }

    fn read_value<'a, R: ItemReader<'a>>(
        &mut self,
        reader: &mut R,
        items: &mut impl FnMut(&mut R) -> Scanned<()>,
    ) -> Scanned<()> {
        match reader.scanner().peek() {
            Some(b'[') if self.has_items => Err(bad_reply("The reply has two arrays of rows.")),
            Some(b'[') => {
                self.has_items = true;
                items(reader)
            }
            Some(b'{') => self.read_object(reader, false, items),
            _ => reader.scanner().skip(),
        }
    }

    fn read_object<'a, R: ItemReader<'a>>(
        &mut self,
        reader: &mut R,
        outermost: bool,
        items: &mut impl FnMut(&mut R) -> Scanned<()>,
    ) -> Scanned<()> {
        reader.scanner().expect(b'{')?;
        let mut first = true;
        while reader
            .scanner()
            .next_item(b'}', std::mem::take(&mut first))?
        {
            let scanner = reader.scanner();
            let name = scanner.name()?.decode().unwrap_or_default();
            let is_array = scanner.peek() == Some(b'[');
            match name.as_ref() {
                "d" if outermost => self.read_value(reader, items)?,
                "results" | "value" if is_array => self.read_value(reader, items)?,
                "error" | "odata.error" if !scanner.rest.starts_with(b"null") => {
                    return Err(bad_reply(error_text(scanner.rest)));
                }
                name if NEXT_LINK_NAMES.contains(&name) => {
                    self.next_link = read_link(scanner)?.or(self.next_link.take());
                }
                name if DELTA_LINK_NAMES.contains(&name) => {
                    self.delta_link = read_link(scanner)?.or(self.delta_link.take());
                }
                _ => scanner.skip()?,
            }
        }
        Ok(())
    }
}

/// The property whose collection goes on, if `name` is V4's `Property@odata.nextLink`.
pub(super) fn nested_link_owner(name: &str) -> Option<&str> {
    let (owner, annotation) = name.split_at(name.find('@')?);
    NEXT_LINK_NAMES.contains(&annotation).then_some(owner)
}

/// Reads a link. One that cannot be read is an error, since ignoring it would lose rows.
pub(super) fn read_link(scanner: &mut Scanner) -> Scanned<Option<String>> {
    let link = match scanner.token()? {
        Some(Token::Null) => return Ok(None),
        Some(Token::Quoted(quoted)) => quoted.decode(),
        _ => None,
    };
    let link = link.ok_or_else(|| bad_reply("The reply has a link that is not valid text."))?;
    Ok((!link.is_empty()).then(|| link.into_owned()))
}

/// A quick guess at a page's next link, from its last bytes.
///
/// It may miss the link, or find that of an expanded collection. Only the converted page's
/// `next_link` is certain.
pub fn peek_next_link(body: &[u8]) -> Option<String> {
    const TAIL_BYTES: usize = 8192;
    let tail = &body[body.len().saturating_sub(TAIL_BYTES)..];
    NEXT_LINK_NAMES.iter().find_map(|name| {
        let mut scanner =
            Scanner::new(&tail[memchr::memmem::rfind(tail, format!("\"{name}\"").as_bytes())?..]);
        scanner.name().ok()?;
        read_link(&mut scanner).ok()?
    })
}

/// Tells of the error object that `json` starts with, which came with a status of success.
fn error_text(json: &[u8]) -> String {
    const MAX_CHARS: usize = 500;
    let mut values = serde_json::Deserializer::from_slice(json).into_iter::<Value>();
    let error = values.next().and_then(Result::ok).unwrap_or_default();
    let SapError { code, texts, .. } = SapError::from_object(&error);
    let parts: Vec<_> = code.into_iter().chain(texts.into_iter().next()).collect();
    let text = parts.join(": ");
    let text: String = text.chars().take(MAX_CHARS).collect();
    format!("The reply holds an error instead of a whole page: {text:?}.")
}
