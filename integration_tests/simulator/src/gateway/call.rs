//! A request that has reached its service, and the links that lead on from it.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use super::error::SapError;
use crate::data::quirks::LinkStyle;
use crate::data::system::{Service, System};
use crate::data::table::Table;
use crate::query::Version;
use crate::query::shape::Shape;
use crate::wire::message::Request;

/// What Gateway encodes in a key or an option's value.
pub(crate) const URL_UNSAFE: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'\'')
    .remove(b'-')
    .remove(b'_')
    .remove(b'.')
    .remove(b',')
    .remove(b'(')
    .remove(b')')
    .remove(b'=')
    .remove(b'$')
    .remove(b'!');

pub(crate) struct Call<'a> {
    pub(crate) system: &'a System,
    pub(crate) service: &'a Service,
    pub(crate) version: Version,
    pub(crate) request: &'a Request,
    pub(crate) scheme: &'a str,
    /// From `/sap/` to the service's name.
    pub(crate) service_path: String,
    /// The segments after that.
    pub(crate) resource: &'a [&'a str],
}

pub(crate) fn origin(scheme: &str, request: &Request) -> String {
    format!(
        "{scheme}://{}",
        request.header("host").unwrap_or("localhost")
    )
}

pub(crate) fn wants_json(request: &Request) -> bool {
    request
        .option("$format")
        .or(request.header("accept"))
        .is_some_and(|format| format.contains("json"))
}

impl<'a> Call<'a> {
    /// The service's URL.
    pub(crate) fn root(&self) -> String {
        format!(
            "{}{}{}",
            origin(self.scheme, self.request),
            self.system.path_prefix,
            self.service_path
        )
    }

    /// Refuses system options that are unknown, or have no meaning for the resource.
    pub(crate) fn check_options(&self) -> Result<(), SapError> {
        let count = if self.version == Version::V2 {
            "$inlinecount"
        } else {
            "$count"
        };
        let allowed: &[&str] = match (self.resource.last(), self.version) {
            (Some(&"$metadata"), Version::V2) => &[],
            (Some(&"$metadata"), Version::V4) => &["$format"],
            (Some(&"$count"), _) => &["$filter"],
            (Some(_), Version::V2) if !wants_json(self.request) => {
                return Err(SapError::new(
                    406,
                    "/IWCOR/CX_REST_NOT_ACCEPTABLE",
                    "Gateway would send Atom here; the simulator only sends JSON",
                ));
            }
            _ => &[
                "$format",
                "$select",
                "$expand",
                "$filter",
                "$orderby",
                "$top",
                "$skip",
                "$skiptoken",
                count,
            ],
        };
        match self
            .request
            .query
            .iter()
            .find(|(name, _)| name.starts_with('$') && !allowed.contains(&name.as_str()))
        {
            Some((name, _)) => Err(SapError::bad_request(format!(
                "System query option '{name}' is not allowed in the requested URI"
            ))),
            None => Ok(()),
        }
    }

    pub(crate) fn number(&self, option: &str) -> Result<Option<usize>, SapError> {
        let invalid =
            |_| SapError::bad_request(format!("Invalid value for system query option '{option}'"));
        // Gateway keeps these in a four-byte integer.
        let parse = |text: &str| {
            text.parse::<i32>()
                .map_err(drop)
                .and_then(|number| usize::try_from(number).map_err(drop))
        };
        self.request
            .option(option)
            .map(parse)
            .transpose()
            .map_err(invalid)
    }

    pub(crate) fn wants_inline_count(&self) -> bool {
        self.request.option("$inlinecount") == Some("allpages")
            || self.request.option("$count") == Some("true")
    }

    pub(crate) fn shape(&self, table: &'a Table) -> Result<Shape<'a>, SapError> {
        Shape::parse(
            self.service,
            table,
            self.version,
            self.request.option("$select"),
            self.request.option("$expand"),
        )
    }

    /// A link to `target`, which is relative to the service, in the style of the set's quirks.
    pub(crate) fn link(&self, table: &Table, target: &str) -> String {
        match &table.quirks.link_style {
            LinkStyle::Absolute => format!("{}/{target}", self.root()),
            LinkStyle::Path => format!("{}{}/{target}", self.system.path_prefix, self.service_path),
            LinkStyle::Relative => target.to_owned(),
            LinkStyle::Origin(origin) => format!("{origin}{}/{target}", self.service_path),
        }
    }

    /// The request again, with this `$skiptoken`.
    pub(crate) fn next_link(&self, table: &Table, skiptoken: &str) -> String {
        let encode = |text| utf8_percent_encode(text, URL_UNSAFE).to_string();
        let kept = self
            .request
            .query
            .iter()
            .filter_map(|(name, value)| match name.as_str() {
                "sap-client" if table.quirks.link_without_client => None,
                "$skiptoken" => None,
                _ => Some(format!("{}={}&", encode(name), encode(value))),
            });
        let previous = self
            .request
            .option("$skiptoken")
            .filter(|_| table.quirks.repeat_skiptoken);
        let previous = previous.map(|token| format!("%24skiptoken={}&", encode(token)));
        let path: Vec<_> = self
            .resource
            .iter()
            .map(|segment| encode(segment))
            .collect();
        self.link(
            table,
            &format!(
                "{}?{}$skiptoken={skiptoken}",
                path.join("/"),
                kept.chain(previous).collect::<String>()
            ),
        )
    }
}
