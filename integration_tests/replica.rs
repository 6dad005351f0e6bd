//! `parent` and `detect_deletes`: a true replica without ODP.

use chrono::TimeDelta;
use sap_simulator::{NaturalOrder, Property, Quirks, Simulator, Size, System, Table};
use serde_json::{Value, json};

use crate::reading::in_both_versions;
use crate::support::items::{asks_for_rows, ids, items, serve};
use crate::support::{Connector, Destination, Run};

const ORDERS: &str = "A_SalesOrder";
const ITEMS: &str = "A_SalesOrderItem";

fn both_settings() -> Value {
    json!({"stream_settings": [
        {"entity_set": ORDERS, "detect_deletes": true},
        {"entity_set": ITEMS, "parent": ORDERS, "detect_deletes": true},
    ]})
}

fn deletes_on(settings: &str) -> Value {
    let mut entry: Value = serde_json::from_str(settings).unwrap();
    (entry["entity_set"], entry["detect_deletes"]) = (json!("Items"), json!(true));
    json!({"stream_settings": [entry]})
}

fn deleted(run: &Run) -> Vec<&Value> {
    run.records("Items")
        .into_iter()
        .filter(|row| !row["_ab_cdc_deleted_at"].is_null())
        .map(|row| &row["Id"])
        .collect()
}

#[test]
fn orders_and_items_equal_saps_after_inserts_edits_and_deletes() {
    let mut settings = both_settings();
    settings["page_size"] = json!(40);
    in_both_versions(150, settings, |sap, connector| {
        sap.with(|system| system.max_url_length = Some(2048));
        let catalog = connector.catalog(&[ORDERS, ITEMS], "incremental");
        let (mut orders, mut items) = (
            Destination::new(ORDERS, &["SalesOrder"]),
            Destination::new(ITEMS, &["SalesOrder", "SalesOrderItem"]),
        );
        let mut state = Value::Null;
        for round in 1..=3 {
            let run = connector.read(&catalog, &state).succeeded();
            assert!(!run.logs().contains("WARN"), "{}", run.logs());
            assert!(
                run.bodies("state").count() <= 6,
                "the key sets are written seldom"
            );
            state = run.state();
            orders.load(&run);
            items.load(&run);
            orders.assert_equals(&sap.rows(ORDERS), &["PurchaseOrderByCustomer"]);
            items.assert_equals(&sap.rows(ITEMS), &["SalesOrderItemText"]);
            sap.with(|system| {
                let text = format!("round {round}");
                system.clock.advance(TimeDelta::days(2));
                system.new_order(3);
                assert!(
                    system.delete_order(&round.to_string())
                        && system.delete_order_item(&format!("1{round}"), "10")
                );
                assert!(system.edit_order("20", json!({"PurchaseOrderByCustomer": text})));
                (30..130).for_each(|order| {
                    assert!(system.edit_order_item(
                        &order.to_string(),
                        "10",
                        json!({"SalesOrderItemText": text})
                    ))
                });
            });
        }
    });
}

#[test]
fn a_sync_with_one_order_in_a_hundred_changed_moves_under_15_percent_of_a_full_load() {
    let sap = Simulator::start(System::standard(
        Size {
            partners: 0,
            orders: 3000,
            products: 0,
        },
        7,
    ));
    let connector = Connector::to(&sap, both_settings());
    let bytes = |catalog: &Value, state: &Value| {
        connector.write("catalog.json", catalog);
        connector.write("state.json", state);
        sap.reset_records();
        let output = connector
            .command(&[
                "read",
                "--catalog",
                "catalog.json",
                "--state",
                "state.json",
                "--state-out",
                "state.json",
            ])
            .output()
            .unwrap();
        assert!(output.status.success());
        sap.counters().plain_bytes_sent as f64
    };
    let full = bytes(
        &connector.catalog(&[ORDERS, ITEMS], "full_refresh"),
        &Value::Null,
    );
    let catalog = connector.catalog(&[ORDERS, ITEMS], "incremental");
    bytes(&catalog, &Value::Null);
    let state =
        serde_json::from_slice(&std::fs::read(connector.path("state.json")).unwrap()).unwrap();
    sap.with(|system| {
        (1..=30).for_each(|n| {
            assert!(system.edit_order_item(
                &(n * 100).to_string(),
                "10",
                json!({"SalesOrderItemText": "x"})
            ))
        })
    });
    let share = bytes(&catalog, &state) / full;
    println!("{:.1}% of a full load", 100.0 * share);
    assert!(share < 0.15);
}

/// Changes an item of each of 100 orders between two syncs of the items alone.
fn children_of_changed_parents(quirks: Quirks) -> (Simulator, Run) {
    let sap = Simulator::start(System::standard(Size::each(300), 7));
    sap.with(|system| system.table(ITEMS).quirks = quirks);
    let connector = Connector::to(
        &sap,
        json!({"stream_settings": [{"entity_set": ITEMS, "parent": ORDERS}]}),
    );
    let catalog = connector.catalog(&[ITEMS], "incremental");
    let first = connector.read(&catalog, &Value::Null).succeeded();
    sap.with(|system| {
        (101..=200).for_each(|order| {
            assert!(system.edit_order_item(
                &order.to_string(),
                "10",
                json!({"SalesOrderItemText": "x"})
            ))
        })
    });
    sap.reset_records();
    let second = connector.read(&catalog, &first.state()).succeeded();
    let mut items = Destination::new(ITEMS, &["SalesOrder", "SalesOrderItem"]);
    items.load(&first);
    items.load(&second);
    items.assert_equals(&sap.rows(ITEMS), &["SalesOrderItemText"]);
    (sap, second)
}

#[test]
fn children_are_read_in_batches_and_once_though_the_parent_is_not_selected() {
    let (sap, run) = children_of_changed_parents(Quirks::default());
    let is_changed =
        |row: &&Value| (101..=200).contains(&row["SalesOrder"].as_str().unwrap().parse().unwrap());
    assert_eq!(
        run.records(ITEMS).len(),
        sap.rows(ITEMS).iter().filter(is_changed).count()
    );
    assert!(
        sap.counters().requests < 30,
        "{} requests",
        sap.counters().requests
    );
}

#[test]
fn children_are_all_read_where_the_filter_on_their_parent_fails() {
    let key = || vec!["SalesOrder".to_owned()];
    let plain = Quirks::default;
    for quirks in [
        Quirks {
            unconverted_in_filter: key(),
            ..plain()
        },
        Quirks {
            refuse_filter_on: key(),
            ..plain()
        },
        Quirks {
            ignore_filter: true,
            ..plain()
        },
    ] {
        assert!(
            children_of_changed_parents(quirks)
                .1
                .logs()
                .contains("so all rows are read")
        );
    }
}

#[test]
fn deletes_are_found_in_a_set_without_stamps_and_for_rows_that_leave_the_filter() {
    let table = Table::new(
        "Items",
        [Property::alpha("Id", 4).key(), Property::string("Name", 4)],
    )
    .with_rows((1..=25).map(|id| json!({"Id": id, "Name": "in"})));
    let (sap, connector) = serve([table], deletes_on(r#"{"filter": "Name eq 'in'"}"#));
    let catalog = connector.catalog(&["Items"], "incremental");
    let state = connector.read(&catalog, &Value::Null).succeeded().state();
    sap.with(|system| {
        assert!(
            system.table("Items").delete(json!({"Id": 3}))
                && system.table("Items").edit(json!({"Id": 17, "Name": "out"}))
        )
    });
    let run = connector.read(&catalog, &state).succeeded();
    assert_eq!(deleted(&run), ["3", "17"]);
    assert!(deleted(&connector.read(&catalog, &run.state()).succeeded()).is_empty());
}

#[test]
fn a_row_that_was_emitted_and_then_deleted_is_not_forgotten_wherever_the_run_was_cut() {
    let (sap, connector) = serve([items(3, Quirks::default())], deletes_on("{}"));
    let catalog = connector.catalog(&["Items"], "incremental");
    // One row is there before the keys are walked, and one comes only after.
    sap.on_request(|request, system| {
        if asks_for_rows(request) {
            let now = system.clock.now().format("%FT%TZ").to_string();
            system
                .table("Items")
                .insert(json!({"Id": 4, "LastChangeDateTime": now}));
        }
        None
    });
    let whole = connector.read(&catalog, &Value::Null).succeeded();
    sap.clear_hook();
    assert!(ids(&connector.read(&catalog, &whole.state()).succeeded()).contains(&4));
    sap.with(|system| [2, 4].map(|id| system.table("Items").delete(json!({"Id": id}))));
    for lines in 0..=whole.messages.len() {
        let (cut, mut destination) = (whole.cut(lines), Destination::new("Items", &["Id"]));
        destination.load(&cut);
        destination.load(&connector.read(&catalog, &cut.state()).succeeded());
        destination.assert_equals(&sap.rows("Items"), &[]);
    }
}

#[test]
fn no_delete_comes_of_an_incomplete_walk_or_when_most_rows_vanish() {
    let (sap, connector) = serve([items(120, Quirks::default())], deletes_on("{}"));
    let catalog = connector.catalog(&["Items"], "incremental");
    let state = connector.read(&catalog, &Value::Null).succeeded().state();
    let truncated = Quirks {
        ignore_filter: true,
        ignore_skip: true,
        max_page: Some(100),
        omit_link: true,
        ..Quirks::default()
    };
    sap.with(|system| system.table("Items").quirks = truncated);
    let run = connector.read(&catalog, &state);
    assert_eq!((run.code, run.records("Items").len()), (Some(1), 0));

    sap.with(|system| *system.table("Items") = items(59, Quirks::default()));
    let run = connector.read(&catalog, &state);
    assert!(
        run.failure("config_error")
            .contains("61 of 120 rows have vanished")
    );
    assert!(run.records("Items").is_empty());
}

#[test]
fn rows_whose_keys_were_not_listed_are_not_held_back_in_bulk_and_in_silence() {
    let (sap, connector) = serve([items(3, Quirks::default())], deletes_on("{}"));
    let catalog = connector.catalog(&["Items"], "incremental");
    sap.on_request(|request, system| {
        if asks_for_rows(request) {
            *system.table("Items") = items(150, Quirks::default());
        }
        None
    });
    let run = connector.read(&catalog, &Value::Null);
    assert!(run.failure("transient_error").contains("did not list"));
    assert_eq!(
        ids(&connector.read(&catalog, &run.state()).succeeded()).len(),
        150
    );
}

#[test]
fn rows_that_come_back_with_their_old_stamps_are_restored_wherever_the_run_was_cut() {
    let (sap, connector) = serve([items(25, Quirks::default())], deletes_on("{}"));
    let catalog = connector.catalog(&["Items"], "incremental");
    let (mut destination, mut state) = (Destination::new("Items", &["Id"]), Value::Null);
    for rows in [25, 20] {
        sap.with(|system| *system.table("Items") = items(rows, Quirks::default()));
        let run = connector.read(&catalog, &state).succeeded();
        destination.load(&run);
        state = run.state();
    }
    sap.with(|system| *system.table("Items") = items(25, Quirks::default()));
    let whole = connector.read(&catalog, &state).succeeded();
    assert_eq!(ids(&whole), [21, 22, 23, 24, 25]);
    for lines in 0..=whole.messages.len() {
        let (cut, mut destination) = (whole.cut(lines), destination.clone());
        destination.load(&cut);
        destination.load(
            &connector
                .read(&catalog, &cut.state_after(&state))
                .succeeded(),
        );
        destination.assert_equals(&sap.rows("Items"), &["Name"]);
    }
}

#[test]
fn a_filter_that_works_for_names_is_not_trusted_with_padded_numbers() {
    let head = || Property::alpha("Head", 10).key();
    let stamp = Property::new("LastChangeDateTime", sap_simulator::Edm::DateTimeOffset);
    let heads = Table::new("Heads", [head(), stamp])
        .with_rows([json!({"Head": "8", "LastChangeDateTime": "2025-01-01T00:00:00Z"})]);
    let quirks = Quirks {
        ignore_orderby: true,
        natural_order: NaturalOrder::Reversed,
        unconverted_in_filter: vec!["Head".into()],
        ..Quirks::default()
    };
    let children = Table::new("Items", [head(), Property::alpha("Id", 4).key()]).with_rows([
        json!({"Head": "8", "Id": 1}),
        json!({"Head": "TG0", "Id": 2}),
    ]);
    let (sap, connector) = serve(
        [heads, children.with_quirks(quirks)],
        json!({"stream_settings": [{"entity_set": "Items", "parent": "Heads"}]}),
    );
    let catalog = connector.catalog(&["Items"], "incremental");
    let state = connector.read(&catalog, &Value::Null).succeeded().state();
    sap.with(|system| {
        system
            .table("Heads")
            .edit(json!({"Head": "8", "LastChangeDateTime": "2099-01-01T00:00:00Z"}))
    });
    assert!(ids(&connector.read(&catalog, &state).succeeded()).contains(&1));
}
