//! The four ways to log on, checked.

use reqwest::header::HeaderValue;
use secrecy::{ExposeSecret, SecretString};
use url::Url;

use super::{
    address::server_url,
    form::{ClientAuthentication, CredentialsForm},
    invalid,
    network::secret_header_value,
    pem::ClientIdentity,
};
use crate::error::Result;

/// How the connector logs on.
#[derive(Clone)]
pub enum Credentials {
    Basic {
        username: String,
        password: SecretString,
    },
    OAuth(OAuthClient),
    Certificate(ClientIdentity),
    ApiKey(HeaderValue),
}

/// An OAuth client that uses the client credentials grant.
#[derive(Clone)]
pub struct OAuthClient {
    pub id: String,
    pub secret: SecretString,
    pub token_url: Url,
    pub scope: Option<String>,
    pub authentication: ClientAuthentication,
}

impl Credentials {
    pub(super) fn check(
        form: CredentialsForm,
        base_url: &Url,
        warnings: &mut Vec<String>,
    ) -> Result<Self> {
        match form {
            CredentialsForm::Basic { username, .. } if username.contains(':') => Err(invalid(
                "credentials.username",
                "must not contain a colon, which Basic logon takes as the start of the password. \
                 Use the user's alias or another user.",
            )),
            CredentialsForm::Basic { username, password } => Ok(Self::Basic { username, password }),
            CredentialsForm::Oauth2 {
                client_id,
                client_authentication,
                ..
            } if client_id.contains(':')
                && client_authentication == ClientAuthentication::Basic =>
            {
                Err(invalid(
                    "credentials.client_id",
                    "contains a colon, which a Basic header cannot carry. Set client_authentication to body.",
                ))
            }
            CredentialsForm::Oauth2 {
                client_id,
                client_secret,
                token_url,
                scope,
                client_authentication,
            } => Ok(Self::OAuth(OAuthClient {
                id: client_id,
                secret: client_secret,
                token_url: server_url(&token_url, "credentials.token_url")?,
                scope,
                authentication: client_authentication,
            })),
            CredentialsForm::ClientCertificate { .. } if base_url.scheme() != "https" => {
                Err(invalid(
                    "base_url",
                    "must start with https:// for logon with a client certificate.",
                ))
            }
            CredentialsForm::ClientCertificate {
                certificate,
                private_key,
            } => ClientIdentity::parse(
                certificate.expose_secret(),
                private_key.expose_secret(),
                warnings,
            )
            .map(Self::Certificate),
            CredentialsForm::ApiKey { api_key } => {
                secret_header_value(&api_key, "credentials.api_key").map(Self::ApiKey)
            }
        }
    }

    /// The header that carries these credentials, in lower case.
    pub fn header_name(&self) -> Option<&'static str> {
        match self {
            Self::Basic { .. } | Self::OAuth(_) => Some("authorization"),
            Self::ApiKey(_) => Some("apikey"),
            Self::Certificate(_) => None,
        }
    }
}
