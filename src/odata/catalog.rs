//! Lists a system's services through Gateway's V2 and V4 catalogs.

use std::collections::HashSet;

use serde_json::Value;
use tracing::{debug, warn};
use url::Url;

use super::{LinkGuard, NEXT_LINK_NAMES, Version, resource_url, service_name};
use crate::error::{Error, ErrorKind, Result};
use crate::http::{Client, Meter, Reply, Request};

const OPENING_THE_CATALOG: &str = "On-premise, activate CATALOGSERVICE version 2 in /IWFND/MAINT_SERVICE or publish the group /IWFND/CONFIG in /IWFND/V4_ADMIN, and authorise the user for it; on S/4HANA Cloud, add a communication arrangement for SAP_COM_0449. Or name each service in `services`, without `*`.";

/// A service that a catalog lists.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CatalogEntry {
    /// The namespace of the service's streams.
    pub name: String,
    pub description: String,
    /// On the configured origin and path prefix, whatever the catalog says.
    pub root: Url,
    pub version: Version,
}

impl CatalogEntry {
    /// Whether the pattern fits the name, with or without its version, or else the path.
    pub fn matches(&self, pattern: &str) -> bool {
        if pattern.contains('/') {
            let pattern = format!("*{}", pattern.trim_end_matches('/'));
            return matches_pattern(&pattern, self.root.path().trim_end_matches('/'));
        }
        let unversioned = self
            .name
            .rsplit_once("_v")
            .filter(|(_, it)| it.parse::<u32>().is_ok());
        matches_pattern(pattern, &self.name)
            || unversioned.is_some_and(|(name, _)| matches_pattern(pattern, name))
    }
}

/// Whether `name` fits `pattern`, in which `*` stands for any text. Case does not count.
pub fn matches_pattern(pattern: &str, name: &str) -> bool {
    let (pattern, name) = (pattern.to_lowercase(), name.to_lowercase());
    let mut pieces = pattern.split('*');
    let Some(rest) = name.strip_prefix(pieces.next().unwrap_or_default()) else {
        return false;
    };
    let Some(last) = pieces.next_back() else {
        return rest.is_empty();
    };
    pieces
        .try_fold(rest, |rest, piece| Some(rest.split_once(piece)?.1))
        .is_some_and(|rest| rest.ends_with(last))
}

/// The services of both catalogs, each once: V2 first, then by name. One catalog may be closed.
pub async fn list_services(client: &Client, base_url: &Url) -> Result<Vec<CatalogEntry>> {
    let catalogs = tokio::join!(
        read_catalog(client, base_url, Version::V2),
        read_catalog(client, base_url, Version::V4),
    );
    let only = |entries, closed: &str, error: Error| {
        warn!("The {closed} service catalog is closed, so no {closed} service is listed. {error}");
        entries
    };
    match catalogs {
        (Err(error), _) | (_, Err(error)) if !is_closed(&error) => {
            Err(error.context("Service catalog"))
        }
        (Err(error), Err(_)) => Err(error
            .with_kind(ErrorKind::Config)
            .context("Both service catalogs are closed to this user")
            .note(OPENING_THE_CATALOG)),
        (Ok(v2), Err(error)) => Ok(only(v2, "V4", error)),
        (Err(error), Ok(v4)) => Ok(only(v4, "V2", error)),
        (Ok(v2), Ok(v4)) => Ok([v2, v4].concat()),
    }
}

/// Whether SAP has answered that this user cannot have this service, and will answer so again.
pub fn is_closed(error: &Error) -> bool {
    use ErrorKind::{NotAuthorised, NotFound, Refused, ServiceInactive};
    matches!(
        error.kind(),
        NotAuthorised | NotFound | Refused | ServiceInactive
    )
}

async fn read_catalog(
    client: &Client,
    base_url: &Url,
    version: Version,
) -> Result<Vec<CatalogEntry>> {
    let (path, query) = match version {
        Version::V2 => (
            "sap/opu/odata/IWFND/CATALOGSERVICE;v=2/ServiceCollection",
            None,
        ),
        Version::V4 => (
            "sap/opu/odata4/iwfnd/config/default/iwfnd/catalog/0002/ServiceGroups",
            Some("$expand=DefaultSystem($expand=Services)"),
        ),
    };
    let mut url = resource_url(base_url, path);
    url.set_query(query);
    let (meter, mut guard) = (Meter::default(), LinkGuard::default());
    let (mut seen, mut entries) = (HashSet::new(), Vec::new());
    loop {
        let read = |reply: Reply| async move { read_page(reply.body()) };
        let page = client
            .fetch(&meter, |_| Request::json(url.clone()), read)
            .await?;
        let mut progress = false;
        for (link, description) in page.services {
            progress |= seen.insert(link.clone());
            match client.resolve(&url, &link) {
                Ok(root) => entries.push(entry(root, description, version)),
                Err(error) => debug!("A service in the catalog has no usable address. {error}"),
            }
        }
        match page.next_link {
            Some(link) => url = client.resolve(&url, &link)?,
            None => return Ok(each_once(entries)),
        }
        guard
            .admit(&url, progress)
            .map_err(|error| error.note("Or name each service in `services`, without `*`."))?;
    }
}

fn entry(mut root: Url, description: String, version: Version) -> CatalogEntry {
    root.set_query(None);
    root.set_fragment(None);
    root.set_path(&format!("{}/", root.path().trim_end_matches('/')));
    CatalogEntry {
        name: service_name(root.path()),
        description,
        root,
        version,
    }
}

/// Sorts, and keeps one of the entries of a V4 service that is in several groups.
fn each_once(mut entries: Vec<CatalogEntry>) -> Vec<CatalogEntry> {
    entries.sort_by(|a, b| (&a.name, &a.root).cmp(&(&b.name, &b.root)));
    let mut seen = HashSet::new();
    // A V4 path ends in repository, ABAP namespace, name and version; the group comes before.
    entries.retain(|it| {
        let tail = it.root.path().rsplit('/').take(5);
        seen.insert(tail.map(str::to_lowercase).collect::<Vec<_>>())
    });
    entries
}

struct CatalogPage {
    /// Each service's link and description.
    services: Vec<(String, String)>,
    next_link: Option<String>,
}

fn read_page(body: &[u8]) -> Result<CatalogPage> {
    let bad =
        |what: String| Error::new(ErrorKind::BadReply, format!("The catalog's reply {what}."));
    let page: Value =
        serde_json::from_slice(body).map_err(|fault| bad(format!("is not JSON: {fault}")))?;
    let rows = [&page["d"]["results"], &page["d"], &page["value"]]
        .into_iter()
        .find_map(Value::as_array)
        .ok_or_else(|| bad("is not a list of services".into()))?;
    // A V2 row is a service; a V4 row is a group of them.
    let services = rows.iter().flat_map(|row| {
        let group = row["DefaultSystem"]["Services"].as_array();
        group.map_or(std::slice::from_ref(row), Vec::as_slice)
    });
    let text = |value: &Value| {
        value
            .as_str()
            .filter(|it| !it.is_empty())
            .map(str::to_owned)
    };
    Ok(CatalogPage {
        services: services
            .filter_map(|it| {
                Some((
                    text(&it["ServiceUrl"])?,
                    text(&it["Description"]).unwrap_or_default(),
                ))
            })
            .collect(),
        next_link: NEXT_LINK_NAMES
            .iter()
            .find_map(|name| text(&page["d"][name]).or_else(|| text(&page[name]))),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn listed(link: &str, version: Version) -> CatalogEntry {
        let root = Url::parse("https://sap.example/")
            .unwrap()
            .join(link)
            .unwrap();
        entry(root, String::new(), version)
    }

    #[test]
    fn a_star_stands_for_any_text_in_any_case() {
        for pattern in [
            "*",
            "api_*",
            "*_SRV",
            "API*SALES*SRV",
            "API_SALES_SRV",
            "API_SALES_SRV*",
        ] {
            assert!(matches_pattern(pattern, "API_SALES_SRV"), "{pattern}");
        }
        for pattern in [
            "",
            "API",
            "SALES*",
            "*SALES",
            "API_SALES*SALES_SRV",
            "API.SALES*",
        ] {
            assert!(!matches_pattern(pattern, "API_SALES_SRV"), "{pattern}");
        }
    }

    #[test]
    fn a_pattern_finds_later_versions_and_paths() {
        let entry = listed(
            "/sap/opu/odata/sap/API_X_SRV;v=0002?sap-client=100",
            Version::V2,
        );
        assert_eq!(
            entry.root.as_str(),
            "https://sap.example/sap/opu/odata/sap/API_X_SRV;v=0002/"
        );
        assert!(
            entry.matches("API_*_SRV")
                && entry.matches("*_v2")
                && entry.matches("/sap/opu/odata/sap/*")
        );
        assert!(!entry.matches("/sap/opu/odata4/*"));
    }

    #[test]
    fn a_service_in_several_groups_is_listed_once() {
        let links = [
            "b/default/iwbep/common/0001/",
            "a/default/iwbep/common/0001/",
            "a/default/iwbep/common/0002/",
        ];
        let entries = links.map(|it| listed(&format!("/sap/opu/odata4/sap/{it}"), Version::V4));
        assert_eq!(each_once(entries.to_vec()), entries[1..]);
    }

    #[test]
    fn a_reply_that_is_no_list_is_a_bad_reply() {
        for body in [r#"{"d":{"results":["#, r#"{"error":{}}"#, "[]", ""] {
            assert_eq!(
                read_page(body.as_bytes()).err().unwrap().kind(),
                ErrorKind::BadReply
            );
        }
    }

    #[test]
    #[ignore = "needs ../shared"]
    fn real_catalog_replies_are_read() {
        let page = |name: &str| {
            read_page(&std::fs::read(format!("../shared/corpus/responses/{name}.json")).unwrap())
                .unwrap()
        };
        let names = |services: Vec<(String, String)>, version| {
            let entries = services
                .iter()
                .map(|(link, _)| listed(link, version))
                .collect();
            each_once(entries)
                .into_iter()
                .map(|it| it.name)
                .collect::<Vec<_>>()
        };
        let v2 = names(page("v2_catalog_ServiceCollection").services, Version::V2);
        assert_eq!(v2.len(), 21);
        assert_eq!(v2[..3], ["ADT_SRV", "CATALOGSERVICE", "CATALOGSERVICE_v2"]);

        let pages = [1, 2, 3, 4].map(|n| page(&format!("v4_catalog_ServiceGroups_page{n}")));
        assert_eq!(
            pages.each_ref().map(|it| it.next_link.is_some()),
            [true, true, true, false]
        );
        assert_eq!(
            names(
                pages.into_iter().flat_map(|it| it.services).collect(),
                Version::V4
            )
            .join(" "),
            "catalog catalog_v2 common messagehandling messagemonitor notification_srv notification_srv1 notification_srv2 ui_travel_d_d"
        );
    }
}
