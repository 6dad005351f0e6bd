//! The `services` and `preview` commands, piped.

use sap_simulator::{Property, Service, Simulator, Size, System, Table};
use serde_json::{Value, json};

use crate::discovery::plant_services;
use crate::reading::in_both_versions;
use crate::support::{Connector, Run};

fn lines(run: Run) -> Vec<Value> {
    run.succeeded()
        .stdout
        .lines()
        .map(|line| serde_json::from_str(line).unwrap())
        .collect()
}

fn column(run: Run, name: &str) -> Vec<Value> {
    lines(run).iter().map(|row| row[name].clone()).collect()
}

#[track_caller]
fn assert_fails(run: Run, expected: &str) {
    assert!(
        run.code == Some(1) && run.stdout.is_empty(),
        "{}",
        run.stdout
    );
    assert!(run.stderr.contains(expected), "{}", run.stderr);
}

#[test]
fn services_lists_entries_that_work_in_the_config() {
    let mut system = plant_services(&["ZPLANT_SRV", "ZOTHER_SRV"]);
    system.path_prefix = "/gateway".into();
    let sap = Simulator::start(system);
    let connector = Connector::to(&sap, json!({}));
    assert_eq!(lines(connector.run(&["services"])).len(), 4);

    let found = lines(connector.run(&["services", "plant"]));
    assert_eq!(
        found[0],
        json!({"name": "ZPLANT_SRV", "version": "V2", "service": "ZPLANT_SRV", "description": "Plants of ZPLANT_SRV"})
    );
    assert_eq!((found.len(), &found[1]["version"]), (2, &json!("V4")));
    for entry in found {
        let run = Connector::to(&sap, json!({"services": [entry["service"]]}))
            .discover()
            .succeeded();
        assert_eq!(run.stream("Plant")["namespace"], entry["name"]);
    }
}

#[test]
fn services_says_why_it_lists_nothing() {
    let sap = Simulator::start(plant_services(&["ZPLANT_SRV"]));
    let connector = Connector::to(&sap, json!({}));
    let run = connector.run(&["services", "ZPLNAT_SRV"]).succeeded();
    assert!(
        run.stdout.is_empty() && run.stderr.contains("Did you mean ZPLANT_SRV"),
        "{}",
        run.stderr
    );

    sap.with(|system| system.catalogs_open = false);
    assert_fails(
        connector.run(&["services"]),
        "Both service catalogs are closed",
    );
}

#[test]
fn preview_gives_the_first_rows_or_looks_rows_up() {
    in_both_versions(30, json!({}), |_, connector| {
        let orders = |more: &[&str]| {
            column(
                connector.run(&[&["preview", "A_SalesOrder"], more].concat()),
                "SalesOrder",
            )
        };
        assert_eq!(orders(&[]).len(), 10);
        assert_eq!(orders(&["--limit", "2"]), ["1", "2"]);
        assert_eq!(
            orders(&["--filter", "SalesOrder eq '17' or SalesOrder eq '3'"]),
            ["3", "17"]
        );
        assert!(orders(&["--filter", "SalesOrder eq '99'"]).is_empty());
    });
}

#[test]
fn preview_keeps_within_the_streams_own_filter_and_page_size() {
    let sap = Simulator::start(System::standard(Size::each(30), 1));
    let entry =
        json!({"entity_set": "A_SalesOrder", "filter": "SalesOrder ge '10'", "page_size": 20});
    let connector = Connector::to(&sap, json!({"stream_settings": [entry]}));
    let run = connector.run(&[
        "preview",
        "A_SalesOrder",
        "--filter",
        "SalesOrder eq '17' or SalesOrder eq '3'",
    ]);
    assert_eq!(column(run, "SalesOrder"), ["17"]);

    let run = connector.run(&["preview", "A_SalesOrder", "--limit", "100"]);
    assert!(
        run.stderr.contains("These 20 rows are the first page"),
        "{}",
        run.stderr
    );
}

#[test]
fn preview_offers_the_nearest_names() {
    let sap = Simulator::start(System::standard(Size::each(1), 1));
    let connector = Connector::to(&sap, json!({}));
    assert_fails(
        connector.run(&["preview", "a_salesorder"]),
        "Did you mean A_SalesOrder",
    );
    assert_fails(
        connector.run(&["preview", "A_SalesOrder", "--filter", "SoldToPatry eq '1'"]),
        "Did you mean SoldToParty?",
    );
}

#[test]
fn previews_filter_can_be_the_one_that_sap_requires() {
    let ledger = Table::new(
        "Ledger",
        [Property::string("Id", 2).key().required_in_filter()],
    );
    let ledger = ledger.with_rows(["0L", "2L"].map(|id| json!({"Id": id})));
    let sap = Simulator::start(System::new([Service::new("ZT_SRV", [ledger])]));
    let connector = Connector::to(&sap, json!({"services": ["ZT_SRV"]}));
    assert_fails(
        connector.run(&["preview", "Ledger"]),
        "SAP requires a filter on Id",
    );
    assert_eq!(
        column(
            connector.run(&["preview", "Ledger", "--filter", "Id eq '2L'"]),
            "Id"
        ),
        ["2L"]
    );
}

#[test]
fn preview_opens_no_delta_subscription() {
    let sap = Simulator::start(System::new([Service::order_extractor(20, 1)]));
    let connector = Connector::to(&sap, json!({"services": ["ZSALES_ODP_SRV"]}));
    assert_eq!(
        lines(connector.run(&["preview", "EntityOfZSALESORDER", "--limit", "3"])).len(),
        3
    );
    let queue = sap.with(|system| system.table("EntityOfZSALESORDER").queue_status());
    assert!(!queue.subscribed && queue.initial_loads == 0 && queue.terminations == 0);
}
