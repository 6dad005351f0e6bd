//! A small custom service, for tests that choose their own keys and quirks.

use sap_simulator::{Edm, Property, Quirks, Request, Service, Simulator, System, Table};
use serde_json::{Value, json};

use super::{Connector, Run};

/// The set `Items`, with the padded keys 1 to `rows`, a `Name` and a stamp from March 2025.
pub fn items(rows: usize, quirks: Quirks) -> Table {
    let stamp = Property::new("LastChangeDateTime", Edm::DateTimeOffset);
    Table::new(
        "Items",
        [
            Property::alpha("Id", 10).key(),
            Property::string("Name", 40),
            stamp,
        ],
    )
    .with_rows(
        (1..=rows).map(
            |id| json!({"Id": id, "Name": "old", "LastChangeDateTime": "2025-03-01T10:00:00Z"}),
        ),
    )
    .with_quirks(quirks)
}

/// Serves these tables as `ZT_SRV`, and gives a connector for it with pages of ten rows.
pub fn serve(tables: impl IntoIterator<Item = Table>, settings: Value) -> (Simulator, Connector) {
    let sap = Simulator::start(System::new([Service::new("ZT_SRV", tables)]));
    let mut config = json!({"services": ["ZT_SRV"], "page_size": 10});
    config
        .as_object_mut()
        .unwrap()
        .extend(settings.as_object().unwrap().clone());
    let connector = Connector::to(&sap, config);
    (sap, connector)
}

/// A full refresh of `Items`.
pub fn refresh(connector: &Connector) -> Run {
    connector.read(&connector.catalog(&["Items"], "full_refresh"), &Value::Null)
}

/// The `Id` of each record of `Items`, in rising order.
pub fn ids(run: &Run) -> Vec<usize> {
    let mut ids: Vec<usize> = run
        .column("Items", "Id")
        .iter()
        .map(|id| id.parse().unwrap())
        .collect();
    ids.sort_unstable();
    ids
}

/// Whether a request is for whole rows of `Items`, and not for their keys alone.
pub fn asks_for_rows(request: &Request) -> bool {
    request
        .option("$select")
        .is_some_and(|select| select.contains("Name"))
}

/// The numbers 1 to `last`.
pub fn up_to(last: usize) -> Vec<usize> {
    (1..=last).collect()
}
