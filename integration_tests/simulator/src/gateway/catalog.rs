//! The V2 and V4 service catalogs, which are services like any other.

use serde_json::{Value as Json, json};

use crate::data::property::{Edm, Property};
use crate::data::system::{Service, ServiceStatus, System};
use crate::data::table::Table;
use crate::query::Version;
use crate::wire::message::Request;

pub(super) fn v2(system: &System, origin: &str) -> Service {
    let id = |service: &Service| format!("{}_0001", service.name);
    let services = listed(system).map(|service| {
        let url = format!("{origin}{}", Version::V2.path(&service.name));
        json!({
            "ID": id(service), "Title": service.name, "Description": service.title,
            "TechnicalServiceName": service.name, "TechnicalServiceVersion": 1,
            "MetadataUrl": format!("{url}/$metadata"), "ServiceUrl": url,
        })
    });
    let sets = listed(system).flat_map(|service| {
        service.tables.iter().map(move |table| json!({ "SrvIdentifier": id(service), "ID": table.name, "Description": table.name }))
    });
    let mut collection = table(
        system,
        "ServiceCollection",
        &["ID"],
        &[
            "Title",
            "Description",
            "TechnicalServiceName",
            "MetadataUrl",
            "ServiceUrl",
        ],
        [],
    );
    collection.add_column(Property::new("TechnicalServiceVersion", Edm::Int16));
    let tables = [
        collection.with_rows(services).to_many(
            "EntitySets",
            "EntitySetCollection",
            &[("ID", "SrvIdentifier")],
        ),
        table(
            system,
            "EntitySetCollection",
            &["SrvIdentifier", "ID"],
            &["Description"],
            sets,
        ),
    ];
    let status = if system.catalogs_open {
        ServiceStatus::Active
    } else {
        ServiceStatus::Forbidden
    };
    Service {
        status,
        ..Service::new("CATALOGSERVICE", tables)
    }
}

pub(super) fn v4(system: &System, request: &Request) -> Service {
    let client = request
        .option("sap-client")
        .unwrap_or(&system.access.client);
    let groups = listed(system)
        .map(|service| json!({ "GroupId": service.name, "Description": service.title }));
    let systems =
        listed(system).map(|service| json!({ "GroupId": service.name, "SystemAlias": "LOCAL" }));
    let services = listed(system).map(|service| {
        json!({
            "GroupId": service.name, "RepositoryId": "SRVD_A2X", "ServiceId": service.name, "ServiceVersion": "0001",
            "ServiceAlias": "", "Description": service.title,
            "ServiceUrl": format!("{}/?sap-client={client}", Version::V4.path(&service.name)),
        })
    });
    let by_group = &[("GroupId", "GroupId")];
    let mut groups = table(
        system,
        "ServiceGroups",
        &["GroupId"],
        &["Description"],
        groups,
    )
    .to_one("DefaultSystem", "Systems", by_group);
    groups.quirks.link_without_client = true;
    let tables = [
        groups,
        table(system, "Systems", &["GroupId"], &["SystemAlias"], systems)
            .to_many("Services", "Services", by_group),
        table(
            system,
            "Services",
            &["GroupId", "RepositoryId", "ServiceId", "ServiceVersion"],
            &["ServiceAlias", "Description", "ServiceUrl"],
            services,
        ),
    ];
    let status = if system.catalogs_open {
        ServiceStatus::Active
    } else {
        ServiceStatus::Inactive
    };
    Service {
        status,
        ..Service::new("catalog", tables)
    }
}

fn listed(system: &System) -> impl Iterator<Item = &Service> {
    system
        .services
        .iter()
        .filter(|service| service.status != ServiceStatus::Inactive)
}

fn table(
    system: &System,
    name: &str,
    key: &[&str],
    others: &[&str],
    rows: impl IntoIterator<Item = Json>,
) -> Table {
    let text = |name: &&str| Property::new(name, Edm::String);
    let mut table = Table::new(
        name,
        key.iter()
            .map(text)
            .map(Property::key)
            .chain(others.iter().map(text)),
    );
    table.quirks.max_page = Some(system.catalog_page);
    table.with_rows(rows)
}
