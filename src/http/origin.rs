//! Decides which URLs may be requested, and completes them.

use percent_encoding::percent_decode_str;
use url::Url;

use crate::{
    config::{Config, Credentials},
    error::{Error, ErrorKind, Result},
};

/// ODP's function that ends a delta subscription, in full and as Gateway shortens it. It is a GET.
const TERMINATORS: [&str; 2] = ["terminatedeltasfor", "tdeltfor"];

/// Where SAP's own OData paths begin.
const SAP_ROOT: &str = "/sap/opu/";

/// The configured system: the only place where requests and their credentials go.
pub(super) struct Origin {
    base: Url,
    parameters: Vec<(&'static str, String)>,
}

impl Origin {
    pub fn new(config: &Config) -> Self {
        // Without this, a system with single sign-on ignores the password.
        let no_saml =
            matches!(config.credentials, Credentials::Basic { .. }).then(|| "disabled".into());
        let parameters = [
            ("sap-client", config.sap_client.clone()),
            ("sap-language", config.sap_language.clone()),
            ("saml2", no_saml),
        ];
        Self {
            base: config.base_url.clone(),
            parameters: parameters
                .into_iter()
                .filter_map(|(name, value)| Some((name, value?)))
                .collect(),
        }
    }

    pub fn holds(&self, url: &Url) -> bool {
        url.origin() == self.base.origin()
    }

    /// The URL to send: checked, and with the logon parameters that it lacks.
    pub fn complete(&self, url: &Url) -> Result<Url> {
        if !self.holds(url) {
            return Err(Error::new(
                ErrorKind::Internal,
                "A request was aimed outside base_url, and was not sent.",
            ));
        }
        refuse_terminator(url)?;
        let mut complete = self.at(url.path(), url.query());
        for (name, value) in &self.parameters {
            if !url
                .query_pairs()
                .any(|(present, _)| present.eq_ignore_ascii_case(name))
            {
                complete.query_pairs_mut().append_pair(name, value);
            }
        }
        Ok(complete)
    }

    /// Resolves a link in the reply to `request`. SAP often names its internal host and knows
    /// nothing of a gateway that prefixes or renames its paths, so the request's way there is kept.
    pub fn resolve(&self, request: &Url, link: &str) -> Result<Url> {
        let target = (request.join(link).ok())
            .filter(|target| matches!(target.scheme(), "http" | "https"))
            .ok_or_else(|| {
                Error::new(
                    ErrorKind::BadReply,
                    "SAP sent a link that is not a web address.",
                )
            })?;
        let prefix = self.base.path();
        let (root, requested) = split_at_resource(request.path());
        let (linked_root, linked) = split_at_resource(target.path());
        let path = if repeats_path(request, link) || decoded(linked) == decoded(requested) {
            request.path().to_owned()
        } else if linked_root.contains(SAP_ROOT) && !root.contains(SAP_ROOT) {
            format!("{root}{linked}")
        } else {
            let path = target.path();
            let own = match path.find(SAP_ROOT) {
                Some(start) => &path[start..],
                None => path.strip_prefix(prefix).unwrap_or(path),
            };
            format!("{prefix}{}", own.trim_start_matches('/'))
        };
        let url = self.at(&path, target.query());
        refuse_terminator(&url)?;
        Ok(url)
    }

    fn at(&self, path: &str, query: Option<&str>) -> Url {
        let mut url = self.base.clone();
        url.set_path(path);
        url.set_query(query);
        url
    }
}

/// Whether `target` lies under the root of the service that `request` went to.
pub(super) fn is_same_service(request: &Url, target: &Url) -> bool {
    let (root, _) = split_at_resource(request.path());
    decoded(target.path()).starts_with(&*decoded(root))
}

/// Splits a path into the service's root and the resource, which begins at the first segment with
/// a key or parameters, as in `Orders('1')/to_Item`, or else is the last segment.
fn split_at_resource(path: &str) -> (&str, &str) {
    let mut start = 0;
    for segment in path.split_inclusive('/') {
        let name = decoded(segment);
        // `/sap(…)/` holds session settings, not a key.
        if !segment.ends_with('/') || (name.contains('(') && !name.starts_with("sap(")) {
            break;
        }
        start += segment.len();
    }
    path.split_at(start)
}

/// Whether the link is relative to the service root and names the requested collection again, as
/// `View(P='1')/Set` does. Resolved against the request, its first segment would appear twice.
fn repeats_path(request: &Url, link: &str) -> bool {
    let path = link.split('?').next().unwrap_or_default();
    decoded(request.path()).ends_with(&format!("/{}", decoded(path)))
}

fn refuse_terminator(url: &Url) -> Result<()> {
    let path = decoded(url.path()).to_ascii_lowercase();
    let mut segments = path.split(['/', '\\']);
    if segments.any(|segment| {
        TERMINATORS
            .iter()
            .any(|name| segment.trim().starts_with(name))
    }) {
        return Err(Error::new(
            ErrorKind::Data,
            "A link or setting leads to the function that terminates a delta subscription, which \
             the connector never calls.",
        ));
    }
    Ok(())
}

fn decoded(path: &str) -> std::borrow::Cow<'_, str> {
    percent_decode_str(path).decode_utf8_lossy()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    const ROOT: &str = "https://sap.invalid/gw/sap/opu/odata/sap/Z_SRV";

    fn origin() -> Origin {
        let credentials = json!({"username": "u", "password": "p"});
        let config =
            json!({"base_url": "sap.invalid/gw", "sap_client": 100, "credentials": credentials});
        Origin::new(&Config::from_value(config).unwrap())
    }

    fn url(rest: &str) -> Url {
        format!("{ROOT}/{rest}").parse().unwrap()
    }

    #[test]
    fn every_form_of_link_lands_on_the_configured_system_with_its_query_intact() {
        let query = "?%24skiptoken=a%26b%2Bc&$skiptoken=10";
        for start in [
            "",
            "Items",
            "/sap/opu/odata/sap/Z_SRV/Items",
            "/gw/sap/opu/odata/sap/Z_SRV/Items",
            "//internal.invalid/sap/opu/odata/sap/Z_SRV/Items",
            "http://user:pw@internal.invalid:8000/sap/opu/odata/sap/Z_SRV/Items",
        ] {
            let next = origin().resolve(&url("Items?$top=5"), &format!("{start}{query}"));
            assert_eq!(next.unwrap(), url(&format!("Items{query}")), "{start}");
        }
    }

    #[test]
    fn a_link_relative_to_the_service_does_not_double_a_views_parameters() {
        let next = origin().resolve(
            &url("View(P='a%20b')/Set"),
            "View(P=%27a b%27)/Set?$skiptoken=1",
        );
        assert_eq!(next.unwrap(), url("View(P='a%20b')/Set?$skiptoken=1"));
    }

    #[test]
    fn links_keep_to_the_path_of_a_gateway_that_renames_the_service() {
        let renamed = |rest| format!("https://sap.invalid/gw/v1/orders/{rest}");
        for (request, link) in [
            ("Items", "Items?$skiptoken=2"),
            ("View(P='1')/Set", "View(P='1')/Set?$skiptoken=2"),
            ("Orders", "Orders('1')/to_Item?$skiptoken=2"),
            ("Orders('1')/to_Item", "Orders('a/2')/to_Item?$skiptoken=2"),
        ] {
            let own = format!("http://internal.invalid/sap/opu/odata/sap/Z_SRV/{link}");
            let next = origin().resolve(&renamed(request).parse().unwrap(), &own);
            assert_eq!(next.unwrap().as_str(), renamed(link));
        }
    }

    #[test]
    fn logon_parameters_are_added_only_where_absent() {
        let complete = |rest| origin().complete(&url(rest)).unwrap();
        assert_eq!(
            complete("A?$filter=a%20eq%201"),
            url("A?$filter=a%20eq%201&sap-client=100&saml2=disabled")
        );
        assert_eq!(
            complete("A?sap-client=100"),
            url("A?sap-client=100&saml2=disabled")
        );
    }

    #[test]
    fn no_spelling_of_the_terminating_function_gets_through() {
        for name in [
            "TerminateDeltasForFacts",
            "TDeltForFacts",
            "%54erminatedeltasforX",
            "A/../TDeltForX",
            "A%2FTDeltForX",
        ] {
            assert!(origin().complete(&url(name)).is_err(), "{name}");
            assert!(origin().resolve(&url("Facts"), name).is_err(), "{name}");
        }
    }

    #[test]
    fn another_origin_is_refused() {
        assert!(
            origin()
                .complete(&"https://sap.invalid:8443/gw/".parse().unwrap())
                .is_err()
        );
    }
}
