//! Gateway's error replies.

use serde_json::json;

use super::metadata::escape;
use crate::data::table::Table;
use crate::wire::message::{Reply, Request};

#[derive(Debug)]
pub(crate) struct SapError {
    status: u16,
    code: &'static str,
    message: String,
}

impl SapError {
    pub(crate) fn new(status: u16, code: &'static str, message: impl Into<String>) -> Self {
        Self {
            status,
            code,
            message: message.into(),
        }
    }

    /// The OData library's own errors have a bare hexadecimal code.
    pub(crate) fn bad_request(message: impl Into<String>) -> Self {
        Self::new(400, "005056A509B11EE1B9A8FEC11C22F78E", message)
    }

    pub(crate) fn no_property(name: &str, table: &Table) -> Self {
        Self::bad_request(format!(
            "Property '{name}' not found in type '{}Type'",
            table.name
        ))
    }

    pub(crate) fn not_found(segment: &str) -> Self {
        Self::new(
            404,
            "005056A509B11EE1B9A8FEC11C21D78E",
            format!("Resource not found for the segment '{segment}'"),
        )
    }

    pub(crate) fn dump() -> Self {
        Self::new(
            500,
            "TSV_TNEW_PAGE_ALLOC_FAILED",
            "Runtime Error: 'TSV_TNEW_PAGE_ALLOC_FAILED'. The OData request processing has been abnormally terminated.",
        )
    }

    /// The error in the format that the request asked for. The transaction id ends in its number.
    pub(crate) fn reply(self, request: &Request) -> Reply {
        let Self {
            status,
            code,
            message,
        } = self;
        let transaction = format!("5A17C0DE{:024X}", request.number);
        if request.path.contains("/opu/odata4/") {
            let details = json!({ "ErrorDetails": { "@SAP__common.TransactionId": transaction } });
            return Reply::json(
                status,
                json!({ "error": { "code": code, "message": message, "innererror": details } }),
            );
        }
        if super::call::wants_json(request) {
            let details = json!({ "transactionid": transaction, "errordetails": [] });
            let message = json!({ "lang": "en", "value": message });
            return Reply::json(
                status,
                json!({ "error": { "code": code, "message": message, "innererror": details } }),
            );
        }
        let body = format!(
            r#"<?xml version="1.0" encoding="utf-8"?><error xmlns="http://schemas.microsoft.com/ado/2007/08/dataservices/metadata"><code>{code}</code><message xml:lang="en">{}</message><innererror><transactionid>{transaction}</transactionid></innererror></error>"#,
            escape(&message)
        );
        Reply::new(status, "application/xml; charset=utf-8", body)
    }
}
