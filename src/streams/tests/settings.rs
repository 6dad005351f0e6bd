use serde_json::json;

use super::{
    assert_refused, discover, discover_in, service, set, set_with, stream, stream_names, to_many,
};
use crate::odata::EdmType;
use crate::streams::{Access, Scope, Tracking};

fn shop() -> [String; 4] {
    [
        set(
            "Orders",
            &[
                "*Order:String",
                "LastChangeDate:DateTime",
                &to_many("to_Item", "Items"),
            ],
        ),
        set(
            "Items",
            &[
                "*Order:String",
                "*Item:String",
                &to_many("to_Line", "Lines"),
            ],
        ),
        set_with("Lines", "sap:addressable='false'", "", &["*Line:String"]),
        set("Log", &["Order:String", "Text:String"]),
    ]
}

fn view() -> [String; 2] {
    let parameters = [
        "*P_Currency:String DefaultValue='EUR'",
        "*P_Day:Date",
        "P_Text:String",
        &to_many("Results", "Totals"),
    ];
    let rows = [
        "*ID:String",
        "Ledger:String sap:aggregation-role='dimension' sap:required-in-filter='true'",
        "Region:String sap:aggregation-role='dimension' sap:sortable='false'",
        "LastChangeDate:Date",
        "Amount:Decimal sap:aggregation-role='measure'",
    ];
    [
        set_with(
            "Balance",
            "sap:pageable='false'",
            "sap:semantics='parameters'",
            &parameters,
        ),
        set_with(
            "Totals",
            "sap:addressable='false'",
            "sap:semantics='aggregate'",
            &rows,
        ),
    ]
}

#[test]
fn the_way_to_read_is_the_best_that_metadata_allows() {
    let keys = |comparable_parts| Access::Keys { comparable_parts };
    let offsets = |why: &str| Access::Offsets { why: why.into() };
    for (attributes, members, expected) in [
        ("", &["*A:String", "*B:Guid"][..], keys(2)),
        ("", &["*A:String", "*B:Boolean", "*C:String"], keys(1)),
        (
            "",
            &["*A:String", "*B:DateTimeOffset Precision='7'"],
            keys(1),
        ),
        (
            "",
            &["*A:String", "*B:String sap:sortable='false'"],
            offsets("its key property B is not sortable"),
        ),
        (
            "",
            &["*A:String sap:filterable='false'"],
            offsets("its key property A is not filterable"),
        ),
        (
            "",
            &["*A:String sap:filter-restriction='interval'"],
            offsets("its key property A cannot be filtered by an open range"),
        ),
        ("", &["A:String"], offsets("it has no key")),
        (
            "sap:pageable='false'",
            &["*A:String"],
            Access::Links {
                why: "$metadata forbids $top".into(),
            },
        ),
    ] {
        let stream = stream(
            &[set_with("Rows", attributes, "", members)],
            json!({"entity_set": "Rows"}),
        );
        assert_eq!(stream.source.access, expected, "{members:?}");
    }
}

#[test]
fn only_an_incremental_stream_has_a_cursor_and_only_a_key_walk_resumes() {
    let discovery = discover(
        &shop(),
        json!([{"entity_set": "Items", "detect_deletes": true}]),
    );
    let summary = |name| {
        let entry = json!(discovery.resolve(name, None).unwrap().catalog_entry());
        let columns = entry["json_schema"]["properties"]
            .as_object()
            .unwrap()
            .keys();
        let added: Vec<_> = columns.filter(|it| it.starts_with("_ab_")).collect();
        let parts = [
            "supported_sync_modes",
            "source_defined_cursor",
            "default_cursor_field",
            "source_defined_primary_key",
            "is_resumable",
        ];
        json!([parts.map(|it| &entry[it]), added])
    };
    let both = ["full_refresh", "incremental"];
    assert_eq!(
        summary("Orders"),
        json!([
            [both, true, ["_ab_cdc_cursor"], [["Order"]], true],
            ["_ab_cdc_cursor"]
        ])
    );
    assert_eq!(
        summary("Items")[1],
        json!(["_ab_cdc_cursor", "_ab_cdc_updated_at", "_ab_cdc_deleted_at"])
    );
    assert_eq!(
        summary("Log"),
        json!([[["full_refresh"], false, null, null, false], []])
    );
}

#[test]
fn a_set_that_cannot_be_read_is_left_out_with_what_to_set() {
    let discovery = discover(&[&shop()[..], &view()].concat(), json!([]));
    assert_eq!(stream_names(&discovery), ["Orders", "Items", "Log"]);
    let [lines, balance] = &*discovery.left_out else {
        panic!("{:?}", discovery.left_out)
    };
    assert!(lines.reason.contains("`expand`") && !lines.has_settings);
    assert!(
        balance
            .reason
            .contains("`parameters` for P_Currency, P_Day")
            && balance.reason.contains("filter on Ledger")
    );
}

#[test]
fn a_view_is_addressed_through_its_parameters_under_either_name() {
    let parameters = json!([{"name": "p_day", "value": "2025-03-01"}]);
    for name in ["Balance", "Totals"] {
        let stream = stream(
            &view(),
            json!({"entity_set": name, "parameters": parameters, "filter": "Ledger eq '0L'"}),
        );
        assert_eq!(
            stream.source.url.path(),
            "/S/Balance(P_Currency='EUR',P_Day=datetime'2025-03-01T00:00:00')/Results"
        );
    }
    let parameters = json!([parameters[0], {"name": "P_Currency", "value": "a')/b?#"}]);
    let entry =
        json!([{"entity_set": "Balance", "parameters": parameters, "filter": "Ledger eq '0L'"}]);
    let discovery = discover_in(vec![service("S", "4.0", &view())], entry, &Scope::All);
    assert_eq!(
        discovery.streams[0].source.url.as_str(),
        "https://sap.example/S/Balance(P_Currency='a'')%2Fb%3F%23',P_Day=2025-03-01)/Results"
    );
}

#[test]
fn an_aggregate_selects_every_dimension_and_has_no_key() {
    let mut entry =
        json!({"entity_set": "Balance", "parameters": [{"name": "P_Day", "value": "2025-03-01"}]});
    assert!(discover(&view(), json!([entry])).left_out[0].has_settings);

    entry["filter"] = json!("Ledger eq '0L'");
    let stream = stream(&view(), entry.clone());
    assert_eq!(stream.source.always_selected, ["Ledger", "Region"]);
    assert_eq!(stream.source.order, ["Ledger"]);
    assert!(stream.primary_key().is_empty() && !stream.is_incremental());
    assert!(matches!(stream.source.access, Access::Offsets { .. }));

    entry["primary_key"] = json!(["ID"]);
    assert_refused(&view(), entry, "computes anew");
}

#[test]
fn wrong_parameters_are_refused() {
    let day = |value| json!({"name": "P_Day", "value": value});
    for (parameters, expected) in [
        (
            json!([{"name": "P_Dya", "value": "x"}]),
            "Did you mean P_Day?",
        ),
        (json!([day("2025-03-01"), day("2025-03-02")]), "P_Day twice"),
        (json!([day("soon")]), "the parameter P_Day"),
    ] {
        assert_refused(
            &view(),
            json!({"entity_set": "Balance", "parameters": parameters}),
            expected,
        );
    }
}

#[test]
fn expand_adds_one_typed_column_for_each_first_step() {
    let stream = stream(
        &shop(),
        json!({"entity_set": "Orders", "expand": ["to_item", "to_Item/to_Line"]}),
    );
    assert_eq!(stream.source.expand, ["to_Item/to_Line"]);
    let EdmType::Collection(item) = &stream.source.properties[2].edm_type else {
        panic!("to_Item is a list")
    };
    let EdmType::Complex(members) = &**item else {
        panic!("an item is an object")
    };
    assert!(
        members
            .iter()
            .map(|it| &it.name)
            .eq(["Order", "Item", "to_Line"])
    );
}

#[test]
fn a_parent_lends_its_stamps_but_not_its_filter() {
    let entries = json!([
        {"entity_set": "Items", "parent": "orders"},
        {"entity_set": "Orders", "filter": "Order eq '1'", "expand": ["to_Item"]},
    ]);
    let items = discover(&shop(), entries).resolve("Items", None).unwrap();
    let Tracking::Parent(parent) = &items.tracking else {
        panic!("Items has a parent")
    };
    assert_eq!(parent.stamps[0].property, "LastChangeDate");
    assert!(parent.source.filter.is_none() && parent.source.expand.is_empty());
}

#[test]
fn settings_that_make_no_sense_are_refused() {
    let more = [
        set("Notes", &["*Order:String", "*Item:String", "*Note:String"]),
        set(
            "Texts",
            &["*Order:String sap:filter-restriction='single-value'"],
        ),
    ];
    let parts = [&shop()[..], &more].concat();
    for (entry, expected) in [
        (
            json!({"entity_set": "Log", "detect_deletes": true}),
            "Set `primary_key`",
        ),
        (
            json!({"entity_set": "Log", "primary_key": ["Txet"]}),
            "Did you mean Text?",
        ),
        (
            json!({"entity_set": "Log", "start_date": "2025-01-01"}),
            "this set has none",
        ),
        (
            json!({"entity_set": "Log", "skip_initial_load": true}),
            "no ODP provider",
        ),
        (
            json!({"entity_set": "Log", "parameters": [{"name": "A", "value": "1"}]}),
            "takes none",
        ),
        (
            json!({"entity_set": "Log", "parent": "Orders"}),
            "Order is not in this set's key",
        ),
        (
            json!({"entity_set": "Texts", "parent": "Orders"}),
            "list of values",
        ),
        (
            json!({"entity_set": "Notes", "parent": "Items"}),
            "has no change stamp",
        ),
        (
            json!({"entity_set": "Items", "parent": "Odrers"}),
            "Did you mean Orders?",
        ),
        (
            json!({"entity_set": "Items", "parent": "Items"}),
            "another entity set",
        ),
        (
            json!({"entity_set": "Items", "parent": "Lines"}),
            "cannot be read",
        ),
        (
            json!({"entity_set": "Items", "parent": "Orders", "change_stamps": ["Item"]}),
            "Set one of them",
        ),
        (
            json!({"entity_set": "Orders", "expand": ["to_Item/to_Lien"]}),
            "Did you mean to_Line?",
        ),
        (
            json!({"entity_set": "Orders", "expand": ["to_Item($expand=to_Line)"]}),
            "as a/b",
        ),
    ] {
        assert_refused(&parts, entry, expected);
    }
}
