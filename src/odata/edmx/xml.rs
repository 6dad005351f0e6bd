//! From bytes to an XML tree, within limits, and the few ways in which the tree is read.

use std::borrow::Cow;

use roxmltree::{Document, Node};

use crate::error::{Error, ErrorKind, Result};

const MAX_MEGABYTES: usize = 64;
const MAX_DEPTH: usize = 128;
const MAX_ATTRIBUTES: usize = 256;

const SAP_NAMESPACE: &str = "http://www.sap.com/Protocols/SAPData";

/// Refuses, before the parser spends time on it, a document that no Gateway would write.
pub fn check_limits(body: &[u8]) -> Result<()> {
    if body.len() > MAX_MEGABYTES << 20 {
        return Err(past_limit(format!("is larger than {MAX_MEGABYTES} MB")));
    }
    let (mut depth, mut attributes) = (0_usize, 0);
    for at in memchr::memchr3_iter(b'<', b'>', b'=', body) {
        match &body[at..] {
            [b'<', b'/', ..] => depth = depth.saturating_sub(1),
            [b'<', b'?' | b'!', ..] => attributes = 0,
            [b'<', ..] => (depth, attributes) = (depth + 1, 0),
            [b'>', ..] if body[..at].ends_with(b"/") => depth = depth.saturating_sub(1),
            [b'=', b'"' | b'\'' | ..=b' ', ..] => attributes += 1,
            _ => {}
        }
        if depth > MAX_DEPTH {
            return Err(past_limit(format!("nests more than {MAX_DEPTH} elements")));
        }
        if attributes > MAX_ATTRIBUTES {
            return Err(past_limit(format!(
                "has an element with more than {MAX_ATTRIBUTES} attributes"
            )));
        }
    }
    Ok(())
}

/// The error for a document that passes a limit. `excess` follows "$metadata".
pub fn past_limit(excess: String) -> Error {
    Error::new(
        ErrorKind::Data,
        format!(
            "$metadata {excess}, which is the connector's limit. Publish the entity sets that you need in a smaller service."
        ),
    )
}

/// Escapes each `&` that starts no reference: labels such as "P & L" have been seen unescaped.
pub fn escape_bare_ampersands(text: &str) -> Cow<'_, str> {
    let mut escaped = String::new();
    let mut copied = 0;
    for at in memchr::memchr_iter(b'&', text.as_bytes()) {
        if !starts_with_reference(&text.as_bytes()[at + 1..]) {
            escaped.push_str(&text[copied..=at]);
            escaped.push_str("amp;");
            copied = at + 1;
        }
    }
    if copied == 0 {
        return Cow::Borrowed(text);
    }
    Cow::Owned(escaped + &text[copied..])
}

fn starts_with_reference(rest: &[u8]) -> bool {
    let Some(end) = rest.iter().take(12).position(|&byte| byte == b';') else {
        return false;
    };
    match &rest[..end] {
        b"amp" | b"lt" | b"gt" | b"quot" | b"apos" => true,
        [b'#', b'x', digits @ ..] => !digits.is_empty() && digits.iter().all(u8::is_ascii_hexdigit),
        [b'#', digits @ ..] => !digits.is_empty() && digits.iter().all(u8::is_ascii_digit),
        _ => false,
    }
}

/// Parses an EDMX document. Only one that may have been cut off is worth asking for again.
pub fn parse(text: &str) -> Result<Document<'_>> {
    let document = Document::parse(text.trim_start()).map_err(|fault| {
        if text.trim_end().ends_with("Edmx>") {
            let message = format!(
                "$metadata is not well-formed XML: {fault}. Clear Gateway's metadata cache (/IWFND/CACHE_CLEANUP) and try again."
            );
            Error::new(ErrorKind::Data, message)
        } else {
            let message = format!("$metadata is cut off or is not XML: {fault}.");
            Error::new(ErrorKind::BadReply, message)
        }
    })?;
    match document.root_element().tag_name().name() {
        "Edmx" => Ok(document),
        _ => Err(Error::new(
            ErrorKind::Config,
            "The reply to $metadata is not an OData metadata document. Check that the path is the root of an OData service.",
        )),
    }
}

/// The child elements of this name. Namespaces are ignored, as each CSDL version has its own.
pub fn children<'a>(node: Node<'a, 'a>, name: &'a str) -> impl Iterator<Item = Node<'a, 'a>> {
    node.children()
        .filter(move |child| child.tag_name().name() == name)
}

/// An attribute in no namespace.
pub fn attribute<'a>(node: Node<'a, 'a>, name: &str) -> Option<&'a str> {
    node.attributes()
        .find(|it| it.name() == name && it.namespace().is_none())
        .map(|it| it.value())
}

/// One of SAP's V2 attributes, such as `sap:label`.
pub fn sap<'a>(node: Node<'a, 'a>, name: &str) -> Option<&'a str> {
    node.attributes()
        .find(|it| it.name() == name && it.namespace() == Some(SAP_NAMESPACE))
        .map(|it| it.value())
}

/// The constant or path that an annotation or record member holds, as an attribute or an element.
pub fn value<'a>(node: Node<'a, 'a>) -> Option<&'a str> {
    const KINDS: [&str; 6] = [
        "String",
        "Bool",
        "EnumMember",
        "Path",
        "PropertyPath",
        "NavigationPropertyPath",
    ];
    KINDS
        .iter()
        .find_map(|kind| attribute(node, kind).or_else(|| children(node, kind).next()?.text()))
        .map(str::trim)
}

/// The member of this name in a record.
pub fn member<'a>(record: Node<'a, 'a>, name: &str) -> Option<Node<'a, 'a>> {
    children(record, "PropertyValue").find(|it| attribute(*it, "Property") == Some(name))
}

/// The items of the collection that an annotation or record member holds.
pub fn items<'a>(node: Node<'a, 'a>) -> impl Iterator<Item = Node<'a, 'a>> {
    children(node, "Collection").flat_map(|it| it.children().filter(Node::is_element))
}
