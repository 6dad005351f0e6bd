//! The connector's config: the structs that yield the spec, and the checked form that the rest uses.

mod address;
mod credentials;
mod date;
mod file;
mod form;
mod network;
mod pem;
mod spec;
mod suggest;
#[cfg(test)]
mod tests;
mod tidy;

use std::{fmt::Display, path::Path, time::Duration};

use chrono::{DateTime, TimeDelta, Utc};
use serde_json::Value;
use url::Url;

use self::{
    address::LogonOption,
    form::{Form, StreamForm},
};
pub use self::{
    address::ServiceRef,
    credentials::{Credentials, OAuthClient},
    date::parse_date,
    file::read_json,
    form::{ClientAuthentication, Parameter},
    network::{Network, environment_proxies},
    pem::ClientIdentity,
    spec::spec,
    suggest::{did_you_mean, nearest},
};
use crate::error::{Error, ErrorKind, Result};

/// Kept out of the spec, or Airbyte's form would save them as if the user had named them.
const DEFAULT_SERVICES: [&str; 3] = [
    "API_BUSINESS_PARTNER",
    "API_SALES_ORDER_SRV",
    "API_PRODUCT_SRV",
];

/// A config that has been normalised and checked, as far as that is possible without SAP.
#[derive(Clone)]
pub struct Config {
    /// The system's origin and path prefix, ending in a slash.
    pub base_url: Url,
    pub credentials: Credentials,
    pub sap_client: Option<String>,
    pub sap_language: Option<String>,
    /// In the order given, each once; never empty.
    pub services: Vec<ServiceRef>,
    /// Whether the user named no service.
    pub services_are_default: bool,
    pub stream_settings: Vec<StreamSettings>,
    pub start_date: Option<DateTime<Utc>>,
    /// How long a stamped row may take to commit.
    pub lookback: TimeDelta,
    pub page_size: usize,
    pub max_concurrent_requests: usize,
    /// The least time between the starts of two requests.
    pub request_interval: Duration,
    pub request_timeout: Duration,
    pub decimals_as_strings: bool,
    pub network: Network,
}

/// One entry of `stream_settings`. Its names are not yet checked against `$metadata`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct StreamSettings {
    pub entity_set: String,
    pub service: Option<String>,
    pub name: Option<String>,
    pub filter: Option<String>,
    pub parameters: Vec<Parameter>,
    pub primary_key: Vec<String>,
    pub change_stamps: Vec<String>,
    pub expand: Vec<String>,
    pub parent: Option<String>,
    pub detect_deletes: bool,
    pub skip_initial_load: bool,
    pub start_date: Option<DateTime<Utc>>,
    pub page_size: Option<usize>,
}

impl Config {
    /// Reads and checks a config file.
    pub fn load(path: &Path) -> Result<Self> {
        Self::from_value(read_json(path, "config")?)
    }

    /// Checks a config, and logs what is doubtful about it.
    pub fn from_value(config: Value) -> Result<Self> {
        let mut warnings = Vec::new();
        let config = Self::check(config, &mut warnings);
        for warning in warnings {
            tracing::warn!("{warning}");
        }
        config
    }

    /// Who logs on. It holds no secret.
    pub fn principal(&self) -> String {
        match &self.credentials {
            // SAP's user names are not case-sensitive.
            Credentials::Basic { username, .. } => username.to_uppercase(),
            Credentials::OAuth(client) => client.id.clone(),
            Credentials::Certificate(identity) => identity.subject.clone(),
            Credentials::ApiKey(_) => "API key".into(),
        }
    }

    fn check(config: Value, warnings: &mut Vec<String>) -> Result<Self> {
        // serde's own message would repeat the value, which may be a secret.
        let form: Form = serde_json::from_value(tidy::tidy(config, &spec(), warnings)?)
            .map_err(|_| invalid("The config", "does not fit the connector's spec."))?;
        let (base_url, pasted_service) = address::system(&form.base_url)?;
        let mut services = named_services(&form, &base_url)?;
        if services.is_empty() {
            services.extend(pasted_service);
        }
        let services_are_default = services.is_empty();
        if services_are_default {
            services
                .extend(DEFAULT_SERVICES.map(|name| address::standard_service(name, &base_url)));
        }
        let sap_client =
            logon_option(LogonOption::client(), &form.sap_client, "sap_client", &form)?;
        let sap_language = logon_option(
            LogonOption::language(),
            &form.sap_language,
            "sap_language",
            &form,
        )?;

        let network = Network::check(&form, warnings)?;
        let credentials = Credentials::check(form.credentials, &base_url, warnings)?;
        network.check_against(&credentials)?;
        network::warn_if_unencrypted(&base_url, "base_url", warnings);
        if let Credentials::OAuth(client) = &credentials {
            network::warn_if_unencrypted(&client.token_url, "credentials.token_url", warnings);
        }

        Ok(Self {
            base_url,
            credentials,
            sap_client,
            sap_language,
            services,
            services_are_default,
            stream_settings: (form.stream_settings.into_iter().flatten().enumerate())
                .map(|(index, entry)| StreamSettings::check(entry, index, warnings))
                .collect::<Result<_>>()?,
            start_date: start_date(form.start_date, "start_date", warnings)?,
            lookback: TimeDelta::minutes(form.lookback_minutes.into()),
            page_size: form.page_size as usize,
            max_concurrent_requests: form.max_concurrent_requests as usize,
            request_interval: (form.max_requests_per_minute).map_or(Duration::ZERO, |requests| {
                Duration::from_secs(60) / requests
            }),
            request_timeout: Duration::from_secs(form.request_timeout_seconds.into()),
            decimals_as_strings: form.decimals_as_strings,
            network,
        })
    }
}

impl StreamSettings {
    fn check(form: StreamForm, index: usize, warnings: &mut Vec<String>) -> Result<Self> {
        let date_field = format!("stream_settings[{index}].start_date");
        Ok(Self {
            entity_set: form.entity_set,
            service: form.service,
            name: form.name,
            filter: form.filter,
            parameters: form.parameters.unwrap_or_default(),
            primary_key: form.primary_key.unwrap_or_default(),
            change_stamps: form.change_stamps.unwrap_or_default(),
            expand: form.expand.unwrap_or_default(),
            parent: form.parent,
            detect_deletes: form.detect_deletes,
            skip_initial_load: form.skip_initial_load,
            start_date: start_date(form.start_date, &date_field, warnings)?,
            page_size: form.page_size.map(|rows| rows as usize),
        })
    }
}

fn named_services(form: &Form, base_url: &Url) -> Result<Vec<ServiceRef>> {
    let mut services = Vec::new();
    for typed in form.services.iter().flatten() {
        let service = address::service(typed, base_url, "services")?;
        if !services.contains(&service) {
            services.push(service);
        }
    }
    Ok(services)
}

/// The one value on which the option's own field and all pasted URLs agree.
fn logon_option(
    mut option: LogonOption,
    typed: &Option<String>,
    field: &str,
    form: &Form,
) -> Result<Option<String>> {
    if let Some(typed) = typed {
        option.set(typed, field)?;
    }
    option.set_from_query(&form.base_url, "base_url")?;
    for service in form.services.iter().flatten() {
        option.set_from_query(service, "services")?;
    }
    Ok(option.value())
}

fn start_date(
    typed: Option<String>,
    field: &str,
    warnings: &mut Vec<String>,
) -> Result<Option<DateTime<Utc>>> {
    let date = typed
        .map(|typed| date::instant(&typed, field))
        .transpose()?;
    if date.is_some_and(|date| date > Utc::now()) {
        warnings.push(format!(
            "{field} lies in the future, so rows changed before then are not read."
        ));
    }
    Ok(date)
}

/// The error for a field whose value cannot be used; `problem` completes the sentence.
fn invalid(field: &str, problem: impl Display) -> Error {
    Error::new(ErrorKind::Config, format!("{field} {problem}"))
}
