//! The settings for what lies between the connector and SAP, checked.

use std::net::IpAddr;

use openssl::x509::X509;
use reqwest::header::{HeaderMap, HeaderName, HeaderValue};
use secrecy::{ExposeSecret, SecretString};
use url::Url;

use super::{
    Credentials,
    address::web_url,
    form::{Form, HeaderForm},
    invalid, pem,
};
use crate::error::Result;

/// Headers that frame a request, or would change what it means to SAP.
const RESERVED_HEADERS: [&str; 13] = [
    "accept",
    "accept-encoding",
    "connection",
    "content-length",
    "cookie",
    "host",
    "prefer",
    "range",
    "sap-client",
    "sap-language",
    "transfer-encoding",
    "x-http-method",
    "x-http-method-override",
];

const PROXY_VARIABLES: [&str; 3] = ["HTTPS_PROXY", "HTTP_PROXY", "ALL_PROXY"];

/// Trust, proxy and extra headers.
#[derive(Clone)]
pub struct Network {
    /// Trusted in addition to the system's roots.
    pub ca_certificates: Vec<X509>,
    pub skip_tls_verification: bool,
    /// May hold a password.
    pub proxy: Option<Url>,
    /// The values are secret.
    pub headers: HeaderMap,
}

impl Network {
    pub(super) fn check(form: &Form, warnings: &mut Vec<String>) -> Result<Self> {
        if form.skip_tls_verification {
            warnings.push(
                "skip_tls_verification is on, so anyone on the network path can read the \
                 credentials and the data. Set ca_certificate instead."
                    .into(),
            );
        }
        let proxy = form
            .proxy_url
            .as_ref()
            .map(|typed| proxy(typed.expose_secret()));
        Ok(Self {
            ca_certificates: match &form.ca_certificate {
                Some(text) => pem::certificates(text, "ca_certificate")?,
                None => Vec::new(),
            },
            skip_tls_verification: form.skip_tls_verification,
            proxy: proxy.transpose()?,
            headers: headers(form.headers.as_deref().unwrap_or_default())?,
        })
    }

    /// Refuses an extra header that would take the place of the credentials.
    pub(super) fn check_against(&self, credentials: &Credentials) -> Result<()> {
        match credentials.header_name() {
            Some(name) if self.headers.contains_key(name) => Err(invalid(
                "headers",
                format!("must not set {name}, which carries the credentials."),
            )),
            _ => Ok(()),
        }
    }
}

/// The proxies that the environment names, whose passwords are secrets too.
pub fn environment_proxies() -> impl Iterator<Item = Url> {
    PROXY_VARIABLES
        .into_iter()
        .flat_map(|name| [name.to_owned(), name.to_lowercase()])
        .filter_map(|name| std::env::var(name).ok())
        .filter_map(|proxy| {
            format!("http://{}", proxy.rsplit("://").next()?)
                .parse()
                .ok()
        })
}

fn proxy(typed: &str) -> Result<Url> {
    let url = web_url(typed, "http", "proxy_url")?;
    // An unescaped delimiter in the password would make a part of it the proxy's host.
    if url.path() != "/" || url.query().is_some() || url.fragment().is_some() {
        return Err(invalid(
            "proxy_url",
            "must be only the proxy's address, like http://user:password@host:8080. In the \
             password, write / as %2F, ? as %3F and # as %23.",
        ));
    }
    Ok(url)
}

fn headers(typed: &[HeaderForm]) -> Result<HeaderMap> {
    let mut headers = HeaderMap::new();
    for (index, header) in typed.iter().enumerate() {
        let field = format!("headers[{index}]");
        let name = HeaderName::try_from(header.name.trim_end_matches(':')).map_err(|_| {
            invalid(
                &field,
                "must have a name of only letters, digits and hyphens.",
            )
        })?;
        if RESERVED_HEADERS.contains(&name.as_str()) {
            return Err(invalid(
                &field,
                format!("must not set {name}, which the connector controls."),
            ));
        }
        headers
            .try_append(name, secret_header_value(&header.value, &field)?)
            .map_err(|_| invalid("headers", "has too many entries."))?;
    }
    Ok(headers)
}

pub(super) fn secret_header_value(secret: &SecretString, field: &str) -> Result<HeaderValue> {
    let mut value = HeaderValue::from_str(secret.expose_secret())
        .map_err(|_| invalid(field, "must not contain line breaks or control characters."))?;
    value.set_sensitive(true);
    Ok(value)
}

/// Warns where credentials would cross a network unencrypted.
pub(super) fn warn_if_unencrypted(url: &Url, field: &str, warnings: &mut Vec<String>) {
    let host = url.host_str().unwrap_or_default().trim_matches(['[', ']']);
    let is_local = host == "localhost" || host.parse().is_ok_and(|ip: IpAddr| ip.is_loopback());
    if url.scheme() == "http" && !is_local {
        warnings.push(format!(
            "{field} uses http, so the credentials travel unencrypted. Use https."
        ));
    }
}
