//! A service as a whole: its name, and its `$metadata`.

use percent_encoding::percent_decode_str;
use url::Url;

use super::{Model, read_edmx};
use crate::error::Result;
use crate::http::{Client, Meter, Request};

/// The name of the service at this path, with `_v2` and so on for a version above 1.
///
/// V2 paths end in `NAME` or `NAME;v=0002`, and V4 paths in `name/0002`.
pub fn service_name(path: &str) -> String {
    let mut segments = path.rsplit('/').filter(|segment| !segment.is_empty());
    let last = percent_decode_str(segments.next().unwrap_or("service")).decode_utf8_lossy();
    let mut parts = last.split(';');
    let head = parts.next().unwrap_or_default();
    let (name, version) = match (head.parse::<u32>(), segments.next()) {
        (Ok(version), Some(name)) => (percent_decode_str(name).decode_utf8_lossy(), Some(version)),
        _ => (
            head.into(),
            parts.find_map(|part| part.strip_prefix("v=")?.parse().ok()),
        ),
    };
    match version {
        Some(version @ 2..) => format!("{name}_v{version}"),
        _ => name.into_owned(),
    }
}

/// The address of a resource of the service at `root`. `path` is already percent-encoded.
pub fn resource_url(root: &Url, path: &str) -> Url {
    let mut url = root.clone();
    url.set_path(&format!("{}{path}", root.path()));
    url
}

/// Fetches and reads the `$metadata` of the service at `root`.
pub async fn load_model(client: &Client, root: &Url) -> Result<Model> {
    let request = Request::xml(resource_url(root, "$metadata"));
    let read = |reply: crate::http::Reply| async move {
        tokio::task::spawn_blocking(move || read_edmx(reply.body())).await?
    };
    client
        .fetch(&Meter::default(), |_| request.clone(), read)
        .await
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_service_is_named_after_its_path_and_a_later_version() {
        for (path, name) in [
            ("/sap/opu/odata/sap/API_X_SRV/", "API_X_SRV"),
            ("/sap/opu/odata/sap/API_X_SRV;v=0001/", "API_X_SRV"),
            ("/sap/opu/odata/sap/API_X_SRV;mo;v=0002/", "API_X_SRV_v2"),
            ("/sap/opu/odata/sap/API_X_SRV%3Bv=2", "API_X_SRV_v2"),
            (
                "/sap/opu/odata4/sap/api_x/srvd_a2x/sap/order/0001/",
                "order",
            ),
            (
                "/sap/opu/odata4/sap/api_x/srvd_a2x/sap/order/0012/",
                "order_v12",
            ),
            ("/V2/Northwind.svc/", "Northwind.svc"),
            ("API_X_SRV", "API_X_SRV"),
            ("/", "service"),
        ] {
            assert_eq!(service_name(path), name, "{path}");
        }
    }
}
