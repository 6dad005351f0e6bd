//! Full and incremental reads of the default services, in both versions of OData.

use sap_simulator::{Exchange, Simulator, Size, System, Version};
use serde_json::{Value, json};

use crate::support::{Connector, Destination, protocol_schema};

const SETS: [(&str, &[&str]); 5] = [
    ("A_BusinessPartner", &["BusinessPartner"]),
    (
        "A_BusinessPartnerAddress",
        &["BusinessPartner", "AddressID"],
    ),
    ("A_SalesOrder", &["SalesOrder"]),
    ("A_SalesOrderItem", &["SalesOrder", "SalesOrderItem"]),
    ("A_Product", &["Product"]),
];

/// Runs a test against the default services in V2, then in V4.
pub fn in_both_versions(rows: usize, settings: Value, test: impl Fn(&Simulator, Connector)) {
    for version in [Version::V2, Version::V4] {
        let sap = Simulator::start(System::standard(Size::each(rows), 7));
        let mut connector = Connector::to(&sap, settings.clone());
        let names = [
            "API_BUSINESS_PARTNER",
            "API_SALES_ORDER_SRV",
            "API_PRODUCT_SRV",
        ];
        connector.config["services"] = json!(names.map(|name| version.path(name)));
        test(&sap, connector);
    }
}

#[test]
fn a_full_read_gives_each_row_once_within_the_request_limit() {
    in_both_versions(
        330,
        json!({"page_size": 50, "max_concurrent_requests": 3}),
        |sap, connector| {
            let catalog = connector.catalog(&SETS.map(|(name, _)| name), "full_refresh");
            let run = connector.read(&catalog, &Value::Null).succeeded();
            for (name, key) in SETS {
                let mut destination = Destination::new(name, key);
                destination.load(&run);
                destination.assert_equals(&sap.rows(name), &[]);
                assert_eq!(run.records(name).len(), sap.rows(name).len(), "{name}");
                assert_eq!(run.statuses(name), ["STARTED", "RUNNING", "COMPLETE"]);
            }
            assert!(!run.logs().contains("WARN"), "{}", run.logs());
            assert!(sap.counters().peak_concurrency <= 3);
            assert!(
                sap.log()
                    .iter()
                    .all(|exchange| exchange.request.method == "GET" && exchange.rows <= 50)
            );
        },
    );
}

#[test]
fn a_second_sync_brings_what_has_changed_and_little_else() {
    in_both_versions(120, json!({"page_size": 50}), |sap, connector| {
        let catalog = connector.catalog(&["A_SalesOrder", "A_BusinessPartner"], "incremental");
        let rename = |name: &str| {
            sap.with(|system| assert!(system.edit_partner("1000005", json!({"SearchTerm1": name}))))
        };
        rename("MORNING");
        let first = connector.read(&catalog, &Value::Null).succeeded();
        assert_eq!(first.records("A_SalesOrder").len(), 120);

        rename("EVENING");
        let (order, partner) = sap.with(|system| {
            assert!(system.edit_order("17", json!({"PurchaseOrderByCustomer": "EDITED"})));
            (system.new_order(1), system.new_partner("Hansa Handel AG"))
        });
        let second = connector.read(&catalog, &first.state()).succeeded();
        assert_eq!(
            second.column("A_SalesOrder", "SalesOrder"),
            [order.as_str(), "17"]
        );
        assert_eq!(
            second.column("A_BusinessPartner", "BusinessPartner"),
            ["1000005", partner.as_str()]
        );
        for (name, key, column) in [
            ("A_SalesOrder", "SalesOrder", "PurchaseOrderByCustomer"),
            ("A_BusinessPartner", "BusinessPartner", "SearchTerm1"),
        ] {
            let mut destination = Destination::new(name, &[key]);
            // The cursor decides, whichever run's records arrive last.
            destination.load(&second);
            destination.load(&first);
            destination.assert_equals(&sap.rows(name), &[column]);
        }
    });
}

#[test]
fn a_row_is_fetched_whole_once_unless_only_its_timestamp_has_moved() {
    let sap = Simulator::start(System::standard(Size::each(20), 7));
    let connector = Connector::to(&sap, json!({}));
    let catalog = connector.catalog(&["A_SalesOrder"], "incremental");
    let state = connector.read(&catalog, &Value::Null).succeeded().state();
    sap.with(|system| system.edit_order("3", json!({})));
    sap.reset_records();
    assert_eq!(
        connector
            .read(&catalog, &state)
            .succeeded()
            .column("A_SalesOrder", "SalesOrder"),
        ["3"]
    );
    let is_whole = |exchange: &&Exchange| {
        exchange
            .request
            .option("$select")
            .is_some_and(|select| select.contains("SoldToParty"))
    };
    assert_eq!(
        sap.log()
            .iter()
            .filter(is_whole)
            .map(|exchange| exchange.rows)
            .sum::<usize>(),
        1
    );

    sap.with(|system| {
        system
            .table("A_SalesOrder")
            .edit(json!({"SalesOrder": "5", "LastChangeDateTime": "2025-06-01T00:00:00Z"}))
    });
    assert_eq!(
        connector
            .read(&catalog, &state)
            .succeeded()
            .column("A_SalesOrder", "SalesOrder"),
        ["3", "5"]
    );
}

#[test]
fn output_cut_at_any_line_resumes_without_loss() {
    for (name, key, mode) in [
        ("A_SalesOrder", SETS[2].1, "incremental"),
        ("A_SalesOrderItem", SETS[3].1, "full_refresh"),
    ] {
        in_both_versions(30, json!({"page_size": 8}), |sap, connector| {
            let catalog = connector.catalog(&[name], mode);
            let whole = connector.read(&catalog, &Value::Null).succeeded();
            // Cuts between two states resume from the same one.
            let mut resumed = std::collections::HashMap::new();
            for lines in 0..=whole.messages.len() {
                let cut = whole.cut(lines);
                let rest = resumed
                    .entry(cut.state().to_string())
                    .or_insert_with(|| connector.read(&catalog, &cut.state()).succeeded());
                let mut destination = Destination::new(name, key);
                destination.load(&cut);
                destination.load(rest);
                destination.assert_equals(&sap.rows(name), &[]);
            }
            let partial = resumed
                .values()
                .filter(|run| (1..sap.rows(name).len()).contains(&run.records(name).len()));
            assert!(partial.count() >= 2, "no run went on from a checkpoint");
        });
    }
}

#[test]
fn full_refresh_progress_counts_only_within_one_unfinished_job() {
    let sap = Simulator::start(System::standard(Size::each(40), 7));
    let connector = Connector::to(&sap, json!({"page_size": 10, "max_concurrent_requests": 1}));
    let catalog = connector.catalog(&["A_BusinessPartnerAddress"], "full_refresh");
    let whole = connector.read(&catalog, &Value::Null).succeeded();
    let all = whole.records("A_BusinessPartnerAddress").len();
    let checkpoint = json!([whole.bodies("state").next().unwrap()]);
    let rows = |field: &str, value: Value, state: &Value| {
        let mut catalog = catalog.clone();
        catalog["streams"][0][field] = value;
        connector
            .read(&catalog, state)
            .succeeded()
            .records("A_BusinessPartnerAddress")
            .len()
    };
    assert_eq!(rows("sync_id", json!(1), &checkpoint), all - 10);
    assert_eq!(rows("sync_id", json!(2), &checkpoint), all);
    assert_eq!(rows("sync_id", Value::Null, &checkpoint), all);
    assert_eq!(rows("sync_mode", json!("incremental"), &checkpoint), all);
    assert_eq!(rows("sync_id", json!(1), &whole.state()), all);
}

#[test]
fn only_selected_columns_are_emitted_but_keys_and_stamps_are_fetched() {
    in_both_versions(20, json!({"page_size": 8}), |sap, connector| {
        let mut catalog = connector.catalog(&["A_SalesOrder"], "incremental");
        let columns = catalog["streams"][0]["stream"]["json_schema"]["properties"]
            .as_object_mut()
            .unwrap();
        columns.retain(|name, _| ["SoldToParty", "_ab_cdc_cursor"].contains(&name.as_str()));
        sap.reset_records();
        let first = connector.read(&catalog, &Value::Null).succeeded();
        assert_eq!(first.records("A_SalesOrder").len(), 20);
        let widest = sap
            .log()
            .iter()
            .filter_map(|exchange| exchange.request.option("$select").map(str::to_owned))
            .max_by_key(String::len);
        assert_eq!(
            widest.unwrap().split(',').count(),
            5,
            "the column, the key and three stamps"
        );
        assert!(
            connector
                .read(&catalog, &first.state())
                .succeeded()
                .records("A_SalesOrder")
                .is_empty()
        );
    });
}

#[test]
fn a_start_date_bounds_the_first_read_and_gives_each_row_once() {
    in_both_versions(
        120,
        json!({"page_size": 20, "start_date": "2023-01-01"}),
        |sap, connector| {
            let run = connector
                .read(
                    &connector.catalog(&["A_SalesOrder"], "incremental"),
                    &Value::Null,
                )
                .succeeded();
            let is_recent = |row: &Value| {
                ["CreationDate", "LastChangeDate", "LastChangeDateTime"]
                    .iter()
                    .any(|stamp| row[stamp].as_str() >= Some("2023"))
            };
            let expected: Vec<Value> = sap
                .rows("A_SalesOrder")
                .into_iter()
                .filter(is_recent)
                .collect();
            assert!((20..100).contains(&expected.len()));
            let mut destination = Destination::new("A_SalesOrder", &["SalesOrder"]);
            destination.load(&run);
            destination.assert_equals(&expected, &[]);
            assert_eq!(run.records("A_SalesOrder").len(), expected.len());
        },
    );
}

#[test]
fn a_small_set_and_an_unchanged_stream_cost_few_requests() {
    let sap = Simulator::start(System::standard(Size::each(50), 7));
    let connector = Connector::to(&sap, json!({"page_size": 50}));
    let catalog = connector.catalog(&["A_SalesOrder"], "incremental");
    let requests = |state: &Value| {
        sap.reset_records();
        let run = connector.read(&catalog, state).succeeded();
        (
            run.state(),
            sap.log()
                .iter()
                .filter(|exchange| exchange.request.resource() != "$metadata")
                .count(),
        )
    };
    let (state, first) = requests(&Value::Null);
    assert!(first <= 3, "{first} requests");
    assert!(requests(&state).1 <= 3 * 3);
    assert_eq!(
        sap.log()
            .iter()
            .filter(|exchange| exchange.request.resource() == "$metadata")
            .count(),
        1
    );
}

#[test]
fn a_stream_that_cannot_be_resolved_fails_alone() {
    let sap = Simulator::start(System::standard(Size::each(5), 7));
    let connector = Connector::to(&sap, json!({}));
    let mut catalog = connector.catalog(&["A_SalesOrder", "A_Product"], "full_refresh");
    catalog["streams"][0]["stream"]["name"] = json!("A_SalesOrdre");
    let run = connector.read(&catalog, &Value::Null);
    assert!(run.failure("config_error").contains("A_SalesOrder"));
    assert_eq!(run.errors()[0]["stream_descriptor"]["name"], "A_SalesOrdre");
    assert_eq!(run.statuses("A_SalesOrdre"), ["STARTED", "INCOMPLETE"]);
    assert_eq!(run.records("A_Product").len(), 5);
}

#[test]
fn the_messages_of_a_read_stay_as_they_are() {
    let mut system = System::standard(Size::each(2), 7);
    system.clock.set("2025-03-01T12:00:00Z".parse().unwrap());
    let sap = Simulator::start(system);
    let connector = Connector::to(&sap, json!({}));
    let mut catalog = connector.catalog(&["A_SalesOrder"], "incremental");
    let columns = catalog["streams"][0]["stream"]["json_schema"]["properties"]
        .as_object_mut()
        .unwrap();
    columns.retain(|name, _| {
        [
            "SalesOrder",
            "TotalNetAmount",
            "CreationDate",
            "LastChangeDateTime",
            "_ab_cdc_cursor",
        ]
        .contains(&name.as_str())
    });
    let run = connector.read(&catalog, &Value::Null).succeeded();
    // The estimate comes whenever `$count` answers, and the summary has timings.
    let (estimates, rest): (Vec<&Value>, Vec<&Value>) = run
        .messages
        .iter()
        .partition(|message| message["trace"]["type"] == "ESTIMATE");
    let mut messages = json!([&rest[..rest.len() - 1], &estimates[..]].concat());
    blank(
        &mut messages,
        &["emitted_at", "_ab_cdc_cursor", "cursor", "fingerprint"],
    );
    insta::assert_json_snapshot!(messages);
}

fn blank(value: &mut Value, names: &[&str]) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(|item| blank(item, names)),
        Value::Object(members) => members.iter_mut().for_each(|(name, member)| {
            if names.contains(&name.as_str()) {
                *member = json!("…")
            } else {
                blank(member, names)
            }
        }),
        _ => {}
    }
}

/// The harness holds every message of every test against the schema, wherever it finds it.
#[test]
#[ignore = "needs ../shared"]
fn the_protocol_schema_is_in_force() {
    let schema = protocol_schema().expect("the protocol's schema");
    assert!(schema.is_valid(&Connector::new(json!({})).run(&["spec"]).messages[0]));
    assert!(!schema.is_valid(&json!({"type": "RECORD", "record": {"stream": "A"}})));
}
