//! Says why a request got no reply.

use url::Url;

use super::redact::Redactor;
use crate::{
    config::{Config, environment_proxies},
    error::{Error, ErrorKind},
};

/// A reason why no reply came, known by the words that OpenSSL, hyper or the system use for it.
struct Symptom {
    words: &'static [&'static str],
    kind: ErrorKind,
    /// `{host}` is the server, and `{field}` the setting that names it.
    message: &'static str,
}

pub(super) const PROXY_REFUSED: &str =
    "The proxy refused its credentials. Put the proxy's user and password in proxy_url.";

/// The first that fits counts.
const SYMPTOMS: [Symptom; 11] = [
    Symptom {
        words: &["proxy authorization required"],
        kind: ErrorKind::Logon,
        message: PROXY_REFUSED,
    },
    Symptom {
        words: &["tunnel error: unsuccessful"],
        kind: ErrorKind::Unreachable,
        message: "The proxy would not connect to {host}. Ask its administrators to allow this host and port.",
    },
    Symptom {
        words: &["dns error"],
        kind: ErrorKind::Unreachable,
        message: "The host name was not found in DNS for {host}. Check {field}; an on-premise name \
            resolves only inside its network, so run the connector there or set proxy_url.",
    },
    Symptom {
        words: &["connection refused"],
        kind: ErrorKind::Unreachable,
        message: "The connection was refused for {host}. Check the port in {field}: on-premise, SMICM \
            lists the active ports under Goto, Services; S/4HANA Cloud needs none.",
    },
    Symptom {
        words: &["hostname mismatch", "ip address mismatch"],
        kind: ErrorKind::Tls,
        message: "The TLS certificate is for another host name than {host}. In {field}, use the name \
            in the certificate, which STRUST shows under SSL server Standard.",
    },
    Symptom {
        words: &["certificate has expired", "certificate is not yet valid"],
        kind: ErrorKind::Tls,
        message: "The TLS certificate has expired or is not yet valid on {host}. Have it renewed: \
            on-premise, in STRUST under SSL server Standard.",
    },
    Symptom {
        words: &["certificate verify failed"],
        kind: ErrorKind::Tls,
        message: "The TLS certificate is not trusted for {host}. Put its root CA and any intermediate \
            ones, or the certificate itself if it is self-signed, in ca_certificate; on-premise, \
            export them from STRUST.",
    },
    Symptom {
        words: &[
            "certificate required",
            "alert unknown ca",
            "alert bad certificate",
            "alert certificate",
        ],
        kind: ErrorKind::Logon,
        message: "A trusted client certificate is required by {host}. Log on with one and give its \
            whole chain; on-premise, its CA must be in the certificate list of SSL server Standard \
            in STRUST.",
    },
    Symptom {
        words: &["wrong version number", "packet length too long"],
        kind: ErrorKind::Tls,
        message: "The port does not speak TLS on {host}. In {field}, use the HTTPS port that SMICM \
            lists under Goto, Services, or start with http:// if it is meant to be unencrypted.",
    },
    Symptom {
        words: &[
            "handshake failure",
            "protocol version",
            "unsupported protocol",
            "too small",
            "legacy renegotiation",
            "insufficient security",
        ],
        kind: ErrorKind::Tls,
        message: "No TLS version or cipher suite is shared with {host}, or it wants a client \
            certificate. On-premise, enable TLS 1.2 in the profile parameter ssl/ciphersuites (SAP \
            Note 510007).",
    },
    Symptom {
        words: &[
            "timed out",
            "deadline has elapsed",
            "unreachable",
            "no route",
        ],
        kind: ErrorKind::Unreachable,
        message: "Nothing answers at {host}. Check {field}, and that firewalls or a proxy let this \
            machine through; S/4HANA Cloud and RISE systems may allow only listed addresses.",
    },
];

const UNKNOWN: Symptom = Symptom {
    words: &[],
    kind: ErrorKind::Unreachable,
    message: "The connection broke before a reply came from {host}. If this lasts, check the scheme \
        and port in {field}; on-premise, the trace in SMICM says why.",
};

/// Explains a request to `url`, which the setting `field` names, that got no reply.
pub(super) fn diagnose(
    error: reqwest::Error,
    url: &Url,
    field: &str,
    route: Route,
    redactor: &Redactor,
) -> Error {
    let is_connect = error.is_connect();
    let causes = causes(&error.without_url());
    let words = causes.to_lowercase();
    let symptom = SYMPTOMS
        .iter()
        .find(|symptom| symptom.words.iter().any(|word| words.contains(word)));
    let symptom = symptom.unwrap_or(&UNKNOWN);
    let host = &url[url::Position::BeforeHost..url::Position::AfterPort];
    let error = Error::new(
        symptom.kind,
        symptom
            .message
            .replace("{field}", field)
            .replace("{host}", host),
    )
    .with_detail(redactor.quote(&causes));
    match route {
        _ if symptom.kind != ErrorKind::Unreachable || !is_connect => error,
        Route::Direct => error,
        Route::Proxy => error.note("The request went through proxy_url, so check that too."),
        Route::MaybeProxy => {
            error.note("The environment names a proxy, so check HTTPS_PROXY and NO_PROXY too.")
        }
    }
}

/// Whether a failure to connect may be the proxy's.
#[derive(Clone, Copy)]
pub(super) enum Route {
    Direct,
    Proxy,
    MaybeProxy,
}

impl Route {
    pub fn of(config: &Config) -> Self {
        match (&config.network.proxy, environment_proxies().next()) {
            (Some(_), _) => Self::Proxy,
            (None, Some(_)) => Self::MaybeProxy,
            (None, None) => Self::Direct,
        }
    }
}

/// An error and all that led to it, on one line.
pub(super) fn causes(error: &(dyn std::error::Error + 'static)) -> String {
    let chain = std::iter::successors(Some(error), |error| error.source());
    chain
        .map(ToString::to_string)
        .collect::<Vec<_>>()
        .join(": ")
}
