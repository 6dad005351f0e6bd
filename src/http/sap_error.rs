//! Tells data from SAP's error bodies and from web pages, and reads what they say.

use serde_json::Value;

/// How much of a body decides what it is.
const OPENING: usize = 1024;
/// Error bodies and logon pages are far smaller.
const LARGEST_MESSAGE: usize = 1 << 20;
const MOST_DETAILS: usize = 3;

/// Markup of SAP's logon pages and of single sign-on, whatever the page's language.
const LOGON_MARKS: [&str; 10] = [
    "password",
    "passwort",
    "kennwort",
    "logon",
    "log on",
    "login",
    "sign in",
    "anmeld",
    "saml",
    "oauth/authorize",
];

/// Where API gateways and token services put the text of an error.
const MESSAGE_NAMES: [&str; 5] = [
    "error",
    "error_description",
    "message",
    "faultstring",
    "detail",
];

/// What a body holds.
#[derive(Debug, PartialEq, Eq)]
pub(super) enum Content {
    Error(SapError),
    Page(WebPage),
    Other,
}

/// An OData error body: V2 or V4, JSON or XML.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct SapError {
    pub code: Option<String>,
    /// The message, and those details that add to it.
    pub texts: Vec<String>,
    pub transaction_id: Option<String>,
}

/// An HTML page.
#[derive(Debug, PartialEq, Eq)]
pub(super) struct WebPage {
    pub title: Option<String>,
    lower_case: String,
}

impl Content {
    /// Costs next to nothing for data, of which it reads only the opening.
    pub fn of(body: &[u8], is_labelled_html: bool) -> Self {
        let text = |most: usize| String::from_utf8_lossy(&body[..body.len().min(most)]);
        let opening = text(OPENING).to_ascii_lowercase();
        let opening = opening.trim_start_matches('\u{feff}').trim_start();
        let error = if let Some(members) = opening.strip_prefix('{') {
            let is_error = ["\"error\"", "\"odata.error\""]
                .iter()
                .any(|name| members.trim_start().starts_with(name));
            is_error
                .then(|| SapError::from_json(&text(LARGEST_MESSAGE)))
                .flatten()
        } else if !opening.starts_with('<') || opening.contains(":edmx") {
            None
        } else if opening.contains("<html")
            || opening.contains("<!doctype html")
            || is_labelled_html
        {
            return Self::Page(WebPage::new(&text(LARGEST_MESSAGE)));
        } else {
            opening
                .contains("error")
                .then(|| SapError::from_xml(&text(LARGEST_MESSAGE)))
                .flatten()
        };
        error.map_or(Self::Other, Self::Error)
    }
}

impl SapError {
    /// Whether the request got past SAP's logon, and was not stopped by something in front of it.
    pub fn is_from_gateway(&self) -> bool {
        self.transaction_id.is_some()
            || self
                .code
                .as_ref()
                .is_some_and(|code| code.starts_with("/IW"))
    }

    fn from_json(body: &str) -> Option<Self> {
        let body: Value = serde_json::from_str(body.trim_start_matches('\u{feff}')).ok()?;
        let error = body
            .as_object()?
            .values()
            .next()
            .filter(|error| error.is_object())?;
        Some(Self::from_object(error))
    }

    /// Reads the value of a JSON reply's `error` member.
    pub fn from_object(error: &Value) -> Self {
        let text_at = |paths: &[&str]| paths.iter().find_map(|path| error.pointer(path)?.as_str());
        let details = ["/innererror/errordetails", "/details"]
            .iter()
            .filter_map(|path| error.pointer(path)?.as_array())
            .flatten()
            .filter_map(|detail| detail["message"].as_str());
        Self::new(
            text_at(&["/code"]),
            text_at(&["/message/value", "/message"])
                .into_iter()
                .chain(details),
            text_at(&[
                "/innererror/transactionid",
                "/innererror/ErrorDetails/@SAP__common.TransactionId",
            ]),
        )
    }

    fn from_xml(body: &str) -> Option<Self> {
        let document = roxmltree::Document::parse(body.trim_start()).ok()?;
        let error = Some(document.root_element()).filter(|root| root.has_tag_name("error"))?;
        let texts = |name: &'static str| {
            error
                .descendants()
                .filter(move |node| node.has_tag_name(name))
                .filter_map(|node| node.text())
        };
        Some(Self::new(
            texts("code").next(),
            texts("message"),
            texts("transactionid").next(),
        ))
    }

    fn new<'a>(
        code: Option<&str>,
        messages: impl Iterator<Item = &'a str>,
        transaction_id: Option<&str>,
    ) -> Self {
        let mut texts = Vec::new();
        for message in messages.map(|message| message.trim().trim_end_matches('.').to_owned()) {
            if texts.len() <= MOST_DETAILS && !message.is_empty() && !texts.contains(&message) {
                texts.push(message);
            }
        }
        let present = |text: Option<&str>| {
            text.map(str::trim)
                .filter(|text| !text.is_empty())
                .map(String::from)
        };
        Self {
            code: present(code),
            texts,
            transaction_id: present(transaction_id),
        }
    }
}

/// The words in the error of a gateway or token service, each of which has a format of its own.
pub(super) fn foreign_message(body: &[u8]) -> String {
    fn collect<'a>(value: &'a Value, words: &mut Vec<&'a str>) {
        for (name, value) in value.as_object().into_iter().flatten() {
            match value {
                Value::String(text) if MESSAGE_NAMES.contains(&name.as_str()) => words.push(text),
                nested => collect(nested, words),
            }
        }
    }
    let text = str::from_utf8(body).unwrap_or_default().trim();
    if !text.starts_with(['{', '[', '<']) {
        return text.to_owned();
    }
    // Anything else in a structured body may be a token or a row.
    let json = serde_json::from_str(text).unwrap_or_default();
    let mut words = Vec::new();
    collect(&json, &mut words);
    words.join(": ")
}

impl WebPage {
    fn new(html: &str) -> Self {
        let lower_case = html.to_ascii_lowercase();
        let title = lower_case.find("<title>").and_then(|tag| {
            let start = tag + "<title>".len();
            html.get(start..start + lower_case[start..].find("</title")?)
        });
        // SAP writes most punctuation as character references, which would hide an echoed secret.
        let unescaped = |title: &str| {
            let element = format!("<title>{title}</title>");
            Some(
                roxmltree::Document::parse(&element)
                    .ok()?
                    .root_element()
                    .text()?
                    .to_owned(),
            )
        };
        Self {
            title: title.and_then(unescaped),
            lower_case,
        }
    }

    pub fn asks_for_logon(&self) -> bool {
        LOGON_MARKS.iter().any(|mark| self.mentions(mark))
    }

    pub fn mentions(&self, lower_case: &str) -> bool {
        self.lower_case.contains(lower_case)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn error(body: &str) -> SapError {
        match Content::of(body.as_bytes(), false) {
            Content::Error(error) => error,
            other => panic!("{other:?}"),
        }
    }

    #[test]
    fn all_three_forms_of_error_give_code_texts_and_transaction() {
        let expected = SapError {
            code: Some("Z/1".into()),
            texts: vec!["No".into(), "Why".into()],
            transaction_id: Some("AB12".into()),
        };
        for body in [
            r#"{"error":{"code":"Z/1","message":{"lang":"en","value":"No."},"innererror":
                {"transactionid":"AB12","errordetails":[{"message":"No"},{"message":"Why"}]}}}"#,
            r#" { "error":{"code":"Z/1","message":"No","details":[{"message":"Why"}],"innererror":
                {"ErrorDetails":{"@SAP__common.TransactionId":"AB12"}}}}"#,
            r#"<?xml version="1.0"?><error xmlns="urn:m"><code>Z/1</code><message>No</message><innererror>
                <transactionid>AB12</transactionid><errordetail><message>Why</message></errordetail></innererror></error>"#,
        ] {
            assert_eq!(error(body), expected, "{body}");
        }
    }

    #[test]
    fn data_that_mentions_errors_or_markup_is_data() {
        for body in [
            r#"{"d":{"results":[{"error":"<html>"}]}}"#,
            r#"<edmx:Edmx><Property Name="error" label="&lt;html>"/></edmx:Edmx>"#,
            "42",
            "",
        ] {
            assert_eq!(Content::of(body.as_bytes(), true), Content::Other, "{body}");
        }
    }

    #[test]
    fn a_page_is_recognised_without_its_label() {
        let html = "\u{feff}\n<!DOCTYPE html><TITLE>Zugang&#x20;ü</TITLE><input type=\"PASSWORD\">";
        let Content::Page(page) = Content::of(html.as_bytes(), false) else {
            panic!("not a page");
        };
        assert_eq!(page.title.as_deref(), Some("Zugang ü"));
        assert!(page.asks_for_logon());
    }

    #[test]
    fn only_the_message_of_a_foreign_error_is_taken() {
        let fault = br#"{"fault":{"faultstring":"Invalid a\/b","token":"secret"}}"#;
        assert_eq!(foreign_message(fault), "Invalid a/b");
        assert_eq!(
            foreign_message(b"no healthy upstream\n"),
            "no healthy upstream"
        );
        assert_eq!(foreign_message(br#"{"d":{"results":[{"Name":"#), "");
    }

    #[test]
    #[ignore = "needs ../shared"]
    fn captured_error_bodies_are_read() {
        let read =
            |name| std::fs::read_to_string(format!("../shared/corpus/responses/{name}")).unwrap();
        let batch = read("v2_batch_with_error.txt");
        let json = batch
            .lines()
            .find(|line| line.starts_with("{\"error\""))
            .unwrap();
        for error in [error(json), error(&read("v2_error_not_implemented.xml"))] {
            assert!(
                error.code.is_some() && error.transaction_id.is_some(),
                "{error:?}"
            );
            assert!(!error.texts.is_empty(), "{error:?}");
        }
    }
}
