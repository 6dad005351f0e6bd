//! Sets up connections.

use std::time::Duration;

use reqwest::{Certificate, Identity, Proxy, redirect};

use super::symptoms::causes;
use crate::{
    config::{ClientIdentity, Config, Credentials},
    error::{Error, ErrorKind, Result},
};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(20);
/// Firewalls drop connections that stay silent while SAP prepares a first page.
const KEEP_ALIVE: Duration = Duration::from_secs(30);

type AnyError = Box<dyn std::error::Error>;

/// A client that does only what it is told: redirects, retries, cookies and gzip are handled above it.
pub(super) fn connect(config: &Config) -> Result<reqwest::Client> {
    build(config).map_err(|error| {
        let message = format!(
            "The certificates or proxy_url cannot be used: {}.",
            causes(&*error)
        );
        Error::new(ErrorKind::Config, message)
    })
}

fn build(config: &Config) -> Result<reqwest::Client, AnyError> {
    let network = &config.network;
    let mut builder = reqwest::Client::builder()
        .user_agent(concat!(
            env!("CARGO_PKG_NAME"),
            "/",
            env!("CARGO_PKG_VERSION")
        ))
        .redirect(redirect::Policy::none())
        .retry(reqwest::retry::never())
        .http1_title_case_headers()
        .connect_timeout(CONNECT_TIMEOUT)
        .tcp_keepalive(KEEP_ALIVE)
        .tls_danger_accept_invalid_certs(network.skip_tls_verification);
    for certificate in &network.ca_certificates {
        builder = builder.tls_certs_merge([Certificate::from_der(&certificate.to_der()?)?]);
    }
    if let Credentials::Certificate(client) = &config.credentials {
        builder = builder.identity(identity(client)?);
    }
    if let Some(proxy) = &network.proxy {
        builder = builder.proxy(Proxy::all(proxy.clone()).map_err(reqwest::Error::without_url)?);
    }
    Ok(builder.build()?)
}

fn identity(client: &ClientIdentity) -> Result<Identity, AnyError> {
    let chain: Result<Vec<_>, _> = client
        .chain
        .iter()
        .map(|certificate| certificate.to_pem())
        .collect();
    Ok(Identity::from_pkcs8_pem(
        &chain?.concat(),
        &client.key.private_key_to_pem_pkcs8()?,
    )?)
}
