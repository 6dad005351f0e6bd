//! Stamps that tie, come late, are empty or lie, and states that no longer fit.

use chrono::{DateTime, TimeDelta, Utc};
use sap_simulator::{Edm, Fault, Property, Quirks, Simulator, Table};
use serde_json::{Value, json};

use crate::support::items::{ids, items, serve, up_to};
use crate::support::{Connector, Run};

fn noon() -> DateTime<Utc> {
    "2025-03-01T12:00:00Z".parse().unwrap()
}

/// Syncs at noon by SAP's clock, lets `change` happen, and syncs again.
fn second_sync(sap: &Simulator, connector: &Connector, change: impl FnOnce(&mut Table)) -> Run {
    sap.with(|system| system.clock.set(noon()));
    let catalog = connector.catalog(&["Items"], "incremental");
    let first = connector.read(&catalog, &Value::Null).succeeded();
    sap.with(|system| {
        change(system.table("Items"));
        system.clock.advance(TimeDelta::minutes(5));
    });
    connector.read(&catalog, &first.state()).succeeded()
}

fn stamped(id: usize, stamp: impl Into<Value>) -> Value {
    json!({"Id": id, "LastChangeDateTime": stamp.into()})
}

#[test]
fn a_tie_and_a_late_commit_arrive_though_saps_clock_is_years_from_ours() {
    let mut table = items(20, Quirks::default());
    table.insert(stamped(21, "2025-03-01T11:59:59.6146789Z"));
    let (sap, connector) = serve([table], json!({}));
    let run = second_sync(&sap, &connector, |table| {
        table.insert(stamped(22, "2025-03-01T11:59:59.6146789Z"));
        table.insert(stamped(23, "2025-03-01T11:01:00Z"));
    });
    assert_eq!(ids(&run), [21, 22, 23]);
}

#[test]
fn a_stamp_in_the_future_does_not_hide_later_changes() {
    let mut table = items(3, Quirks::default());
    table.insert(stamped(4, "2099-01-01T00:00:00Z"));
    let (sap, connector) = serve([table], json!({}));
    assert_eq!(
        ids(&second_sync(&sap, &connector, |table| table
            .insert(stamped(2, "2025-03-01T12:01:00Z")))),
        [2, 4]
    );
}

#[test]
fn a_new_row_without_any_stamp_arrives() {
    let (sap, connector) = serve([items(3, Quirks::default())], json!({}));
    assert_eq!(
        ids(&second_sync(&sap, &connector, |table| table
            .insert(stamped(9, Value::Null)))),
        [9]
    );
}

#[test]
fn a_stamp_in_a_zone_far_behind_utc_arrives() {
    let columns = [
        Property::alpha("Id", 10).key(),
        Property::new("LastChangeDateTime", Edm::DateTime),
    ];
    let table = Table::new("Items", columns).with_rows([
        stamped(1, "2025-03-01T11:00:00"),
        stamped(2, "2025-02-01T00:00:00"),
    ]);
    let (sap, connector) = serve([table], json!({}));
    assert_eq!(
        ids(&second_sync(&sap, &connector, |table| table
            .insert(stamped(3, "2025-03-01T00:02:00")))),
        [1, 3]
    );
}

#[test]
fn a_text_stamp_of_another_form_fails_the_stream_and_moves_no_bound() {
    let table = Table::new(
        "Items",
        [Property::alpha("Id", 10).key(), Property::string("Chg", 14)],
    )
    .with_rows([json!({"Id": 1, "Chg": "01.03.25 10:00"})]);
    let (_sap, connector) = serve(
        [table],
        json!({"stream_settings": [{"entity_set": "Items", "change_stamps": ["Chg"]}]}),
    );
    let run = connector.read(&connector.catalog(&["Items"], "incremental"), &Value::Null);
    assert!(
        run.failure("config_error")
            .contains("Chg cannot serve as a change stamp")
    );
    assert_eq!(run.state(), json!([]));
}

#[test]
fn a_resumed_pass_is_followed_by_a_fresh_one() {
    let (sap, connector) = serve(
        [items(47, Quirks::default())],
        json!({"max_concurrent_requests": 1}),
    );
    sap.with(|system| system.clock.set(noon()));
    let catalog = connector.catalog(&["Items"], "incremental");
    let checkpoint = json!([connector
        .read(&catalog, &Value::Null)
        .succeeded()
        .bodies("state")
        .next()]);
    sap.with(|system| {
        system
            .table("Items")
            .insert(stamped(2, "2025-03-02T08:00:00Z"));
        system.clock.advance(TimeDelta::days(3));
    });
    let expected: Vec<usize> = [2].into_iter().chain(11..=47).collect();
    assert_eq!(
        ids(&connector.read(&catalog, &checkpoint).succeeded()),
        expected
    );
}

#[test]
fn a_state_made_under_other_settings_starts_over_and_says_so() {
    let (_sap, mut connector) = serve([items(5, Quirks::default())], json!({}));
    let catalog = connector.catalog(&["Items"], "incremental");
    let state = connector.read(&catalog, &Value::Null).succeeded().state();
    connector.config["page_size"] = json!(3);
    assert!(ids(&connector.read(&catalog, &state).succeeded()).is_empty());
    connector.config["stream_settings"] =
        json!([{"entity_set": "Items", "filter": "Name eq 'old'"}]);
    let run = connector.read(&catalog, &state).succeeded();
    assert_eq!(ids(&run), up_to(5));
    assert!(run.logs().contains("starts over"));
}

#[test]
fn a_state_that_cannot_be_read_is_an_error_and_a_cursor_from_the_future_is_surpassed() {
    let (sap, connector) = serve([items(5, Quirks::default())], json!({}));
    let catalog = connector.catalog(&["Items"], "incremental");
    let state = connector.read(&catalog, &Value::Null).succeeded().state();
    let read_with = |field: &str, value: Value| {
        let mut state = state.clone();
        state[0]["stream"]["stream_state"][field] = value;
        connector.read(&catalog, &state)
    };
    assert!(
        read_with("version", json!(2))
            .failure("config_error")
            .contains("newer release")
    );
    assert!(
        read_with("progress", json!({"stamps": {"bonds": 1}}))
            .failure("config_error")
            .contains("cannot be read")
    );
    sap.with(|system| {
        system
            .table("Items")
            .insert(stamped(6, "2025-04-01T00:00:00Z"))
    });
    let run = read_with("cursor", json!(9_000_000_000_000_000_i64)).succeeded();
    assert_eq!(run.column("Items", "_ab_cdc_cursor"), ["9000000000000001"]);
}

#[test]
fn an_unstamped_row_arrives_however_it_is_stored_and_even_if_sap_cannot_filter_for_it() {
    for (nullable, unset) in [
        (true, json!("0001-01-01T00:00:00Z")),
        (false, json!("0001-01-01T00:00:00Z")),
        (true, Value::Null),
    ] {
        let stamp = Property::new("LastChangeDateTime", Edm::DateTimeOffset);
        let columns = [
            Property::alpha("Id", 10).key(),
            if nullable { stamp } else { stamp.not_null() },
        ];
        let table = Table::new("Items", columns).with_rows([
            stamped(1, unset.clone()),
            stamped(2, "2025-02-01T00:00:00Z"),
        ]);
        let (sap, connector) = serve([table], json!({}));
        let is_refused = unset.is_null();
        sap.on_request(move |request, _| {
            (is_refused && request.option("$filter")?.contains("null"))
                .then_some(Fault::Status(400))
        });
        let run = second_sync(&sap, &connector, |table| table.insert(stamped(3, unset)));
        assert_eq!(
            ids(&run),
            if is_refused { &[1, 2, 3][..] } else { &[1, 3] },
            "{}",
            run.logs()
        );
    }
}
