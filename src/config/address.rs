//! Turns URLs, paths and names as people paste them into the system's address and its services.

use url::Url;

use super::invalid;
use crate::error::Result;

const V2_PATH: &str = "sap/opu/odata";
const V4_PATH: &str = "sap/opu/odata4";

/// A service that the config asks for.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ServiceRef {
    /// A service's root: under `base_url`, ending in a slash, without a query.
    Root(Url),
    /// A name with `*` in it, to look up in the Gateway catalogs.
    Pattern(String),
}

/// The client or language, which the config may give in its own field and in any pasted URL.
pub(super) struct LogonOption {
    parameter: &'static str,
    normalise: fn(&str) -> Option<String>,
    expected: &'static str,
    /// The value, and the field that gave it.
    given: Option<(String, String)>,
}

impl LogonOption {
    pub fn client() -> Self {
        Self {
            parameter: "sap-client",
            normalise: |typed| {
                let fits = typed.len() <= 3 && typed.bytes().all(|c| c.is_ascii_digit());
                fits.then(|| format!("{typed:0>3}"))
            },
            expected: "a client of three digits, such as 100",
            given: None,
        }
    }

    pub fn language() -> Self {
        Self {
            parameter: "sap-language",
            // In SAP's one-character language keys, case matters.
            normalise: |typed| match typed.len() {
                _ if !typed.bytes().all(|c| c.is_ascii_alphanumeric()) => None,
                1 => Some(typed.to_owned()),
                2 => Some(typed.to_ascii_uppercase()),
                _ => None,
            },
            expected: "a language of two letters, such as EN",
            given: None,
        }
    }

    /// Takes the value that `field` gives, unless another field gave a different one.
    pub fn set(&mut self, typed: &str, field: &str) -> Result<()> {
        let value = (self.normalise)(typed)
            .ok_or_else(|| invalid(field, format!("must give {}.", self.expected)))?;
        match &self.given {
            Some((first, first_field)) if *first != value => Err(invalid(
                field,
                format!(
                    "has {}={value}, but {first_field} says {first}. Remove one of them.",
                    self.parameter
                ),
            )),
            Some(_) => Ok(()),
            None => {
                self.given = Some((value, field.to_owned()));
                Ok(())
            }
        }
    }

    /// Takes the value in the query of a pasted URL, path or name.
    pub fn set_from_query(&mut self, pasted: &str, field: &str) -> Result<()> {
        let before_fragment = pasted.split('#').next().unwrap_or_default();
        let query = before_fragment.split_once('?').unwrap_or_default().1;
        for (name, value) in url::form_urlencoded::parse(query.as_bytes()) {
            if name.eq_ignore_ascii_case(self.parameter) && !value.is_empty() {
                self.set(&value, field)?;
            }
        }
        Ok(())
    }

    pub fn value(self) -> Option<String> {
        self.given.map(|(value, _)| value)
    }
}

/// Parses a web address that may lack its scheme, have it twice, or stand in quotes.
pub(super) fn web_url(typed: &str, default_scheme: &str, field: &str) -> Result<Url> {
    let mut rest = typed.trim_matches(['"', '\'', '<', '>']);
    let mut scheme = default_scheme;
    let is_scheme = |word: &str| word.bytes().all(|c| c.is_ascii_alphanumeric());
    while let Some((first, after)) = rest.split_once("://").filter(|(first, _)| is_scheme(first)) {
        (scheme, rest) = (first, after);
    }
    let url = Url::parse(&format!("{scheme}://{rest}")).map_err(|error| {
        invalid(
            field,
            format!("is not a URL like {default_scheme}://host:port ({error})."),
        )
    })?;
    // A scheme that lacks its colon or a slash is parsed as the host.
    let is_web = |word: &str| matches!(word, "http" | "https");
    if !is_web(url.scheme()) || url.host_str().is_none_or(is_web) {
        return Err(invalid(field, "must start with https:// or http://."));
    }
    Ok(url)
}

/// Parses the address of a server that we log on to.
pub(super) fn server_url(typed: &str, field: &str) -> Result<Url> {
    let mut url = web_url(typed, "https", field)?;
    if !url.username().is_empty() || url.password().is_some() {
        return Err(invalid(
            field,
            "must not hold a user or password; put them in credentials.",
        ));
    }
    url.set_fragment(None);
    Ok(url)
}

/// Splits `base_url` as typed into the system's address and the service that it names, if any.
pub(super) fn system(typed: &str) -> Result<(Url, Option<ServiceRef>)> {
    let pasted = server_url(typed, "base_url")?;
    let path = segments(pasted.path());
    let (prefix, service) = match sap_path_start(&path) {
        Some(start) => (&path[..start], gateway_root(&path[start..])),
        // Only `$metadata` tells a service at a path of its own from a prefix.
        None if path.iter().any(|segment| is_metadata(segment)) => {
            (&path[..0], Some(before_metadata(&path).join("/")))
        }
        // The launchpad of S/4HANA Cloud.
        None if path == ["ui"] => (&path[..0], None),
        None => (&path[..], None),
    };
    let mut base = pasted.clone();
    base.set_query(None);
    base.set_path("/");
    let base = under(&base, &prefix.join("/"));
    let service = service.map(|root| ServiceRef::Root(under(&base, &root)));
    Ok((base, service))
}

/// Resolves one entry of `services`: a name, a pattern, a path or a URL.
pub(super) fn service(typed: &str, base: &Url, field: &str) -> Result<ServiceRef> {
    let typed = typed.split(['?', '#']).next().unwrap_or_default();
    let path = if is_url(typed) {
        path_on_system(typed, base, field)?
    } else if typed.contains('*') {
        return Ok(ServiceRef::Pattern(typed.to_owned()));
    } else {
        typed.to_owned()
    };
    let path = segments(&path);
    let root = match (sap_path_start(&path), before_metadata(&path)) {
        (Some(start), _) => gateway_root(&path[start..]),
        (None, []) => None,
        (None, [name]) if !typed.starts_with('/') && !is_url(typed) => Some(v2_root("sap", name)),
        (None, [namespace, name]) if is_namespaced_name(typed) => Some(v2_root(namespace, name)),
        (None, own) => Some(
            own.strip_prefix(&*segments(base.path()))
                .unwrap_or(own)
                .join("/"),
        ),
    };
    let is_plain = |root: &String| !root.contains(|c: char| c.is_whitespace() || c.is_control());
    root.filter(is_plain)
        .map(|root| under(base, &root))
        .filter(|root| root.path().starts_with(base.path()))
        .map(ServiceRef::Root)
        .ok_or_else(|| {
            invalid(
                field,
                "must each be a service's technical name (API_PRODUCT_SRV), its whole path or URL, \
                 or a pattern with *.",
            )
        })
}

/// The root of the V2 service with this name in SAP's own namespace.
pub(super) fn standard_service(name: &str, base: &Url) -> ServiceRef {
    ServiceRef::Root(under(base, &v2_root("sap", name)))
}

/// Whether the text starts with a scheme or a host, where no name or path has a dot or a colon.
fn is_url(typed: &str) -> bool {
    typed
        .split_once('/')
        .is_some_and(|(first, _)| first.contains(['.', ':']))
}

/// Whether the text is an ABAP name such as `/IWFND/CATALOGSERVICE`, as opposed to a path.
fn is_namespaced_name(typed: &str) -> bool {
    let name = typed.split(';').next().unwrap_or_default();
    !is_url(typed) && !name.contains(|c: char| c.is_lowercase())
}

fn path_on_system(typed: &str, base: &Url, field: &str) -> Result<String> {
    let url = web_url(typed, base.scheme(), field)?;
    if url.origin() != base.origin() {
        return Err(invalid(
            field,
            format!(
                "has a URL on {}, but credentials go only to base_url, {}. Give only the \
                 service's path, or correct base_url.",
                url.origin().ascii_serialization(),
                base.origin().ascii_serialization()
            ),
        ));
    }
    Ok(url.path().to_owned())
}

fn segments(path: &str) -> Vec<&str> {
    path.split('/')
        .filter(|segment| !segment.is_empty())
        .collect()
}

/// Where SAP's own part of a path begins; anything before it is a gateway's prefix.
fn sap_path_start(path: &[&str]) -> Option<usize> {
    path.windows(2).position(|pair| {
        let pair = pair.join("/").to_ascii_lowercase();
        matches!(pair.as_str(), "sap/opu" | "sap/bc" | "sap/public")
    })
}

/// The service root in a path that starts with `sap`, without what follows the root.
fn gateway_root(path: &[&str]) -> Option<String> {
    let (start, rest) = before_metadata(path).split_at_checked(3)?;
    match (start.join("/").to_ascii_lowercase().as_str(), rest) {
        (V2_PATH, [namespace, name, ..]) => Some(v2_root(namespace, name)),
        (V4_PATH, [_, _, ..]) => {
            let is_version = |part: &&str| part.starts_with(|c: char| c.is_ascii_digit());
            let end = rest
                .iter()
                .position(is_version)
                .map_or(rest.len(), |at| at + 1);
            Some(format!("{V4_PATH}/{}", rest[..end].join("/")))
        }
        _ => None,
    }
}

/// Gateway's names are upper case; segment parameters such as `;v=0002` stay as they are.
fn v2_root(namespace: &str, name: &str) -> String {
    let (name, parameters) = name.split_at(name.find(';').unwrap_or(name.len()));
    format!(
        "{V2_PATH}/{namespace}/{}{parameters}",
        name.to_ascii_uppercase()
    )
}

fn is_metadata(segment: &str) -> bool {
    segment.eq_ignore_ascii_case("$metadata") || segment.eq_ignore_ascii_case("%24metadata")
}

fn before_metadata<'a>(path: &'a [&'a str]) -> &'a [&'a str] {
    path.split(|segment| is_metadata(segment))
        .next()
        .unwrap_or_default()
}

/// The folder `path` under the folder `base`.
fn under(base: &Url, path: &str) -> Url {
    let mut url = base.clone();
    if !path.is_empty() {
        url.set_path(&format!("{}{path}/", base.path()));
    }
    url
}
