use serde_json::json;

use super::{assert_refused, discover, set, set_with, stream, stream_names, to_many};
use crate::streams::{Access, Delta, Stream, Tracking};

const COLUMNS: [&str; 5] = [
    "*DOC:String",
    "*AMOUNT:Decimal sap:aggregation-role='measure' sap:filterable='false'",
    "*ODQ_CHANGEMODE:String",
    "*ODQ_ENTITYCNTR:Decimal",
    "LastChangeDate:DateTime",
];

fn provider(name: &str) -> String {
    set_with(name, "sap:change-tracking='true'", "", &COLUMNS)
}

fn links(name: &str, provider: &str) -> String {
    set(
        name,
        &[
            "*DeltaToken:String",
            "IsInitialLoad:Boolean",
            &to_many("ChangesAfter", provider),
        ],
    )
}

fn function(name: &str, flag: &str) -> String {
    format!(
        "<ComplexType Name='{flag}s'><Property Name='{flag}' Type='Edm.Boolean'/></ComplexType>
         <EntityContainer Name='C'><FunctionImport Name='{name}' ReturnType='N.{flag}s' m:HttpMethod='GET'/></EntityContainer>"
    )
}

fn helpers(stream: &Stream) -> [Option<&str>; 2] {
    let Tracking::Delta(Delta {
        links, subscribed, ..
    }) = &stream.tracking
    else {
        panic!("{} has no deltas", stream.name)
    };
    [links, subscribed].map(|it| it.as_ref().map(url::Url::path))
}

#[test]
fn helpers_are_found_under_shortened_names_and_hidden() {
    let parts = [
        provider("EntityOfZ_LONG_NAME_1"),
        provider("EntityOfZ_OTHER_NAME"),
        links("DLinksOfEntityOfZ_LO$P", "EntityOfZ_LONG_NAME_1"),
        links("DeltaLinksOfEntityOfZ_OTHER_NAME", "EntityOfZ_OTHER_NAME"),
        function("TDeltForEntityOfZ_LO$P", "ResultFlag"),
        function("SubscrToEntityOfZ_LO$P", "SubscribedFlag"),
        function("SubscribedToEntityOfZ_OTHER_NAME", "SubscribedFlag"),
    ];
    let discovery = discover(&parts, json!([]));
    assert_eq!(
        stream_names(&discovery),
        ["EntityOfZ_LONG_NAME_1", "EntityOfZ_OTHER_NAME"]
    );
    assert!(discovery.left_out.is_empty());
    assert_eq!(
        helpers(&discovery.streams[0]),
        [
            Some("/S/DLinksOfEntityOfZ_LO%24P"),
            Some("/S/SubscrToEntityOfZ_LO%24P")
        ]
    );
    assert_eq!(
        helpers(&discovery.streams[1])[1],
        Some("/S/SubscribedToEntityOfZ_OTHER_NAME")
    );
}

#[test]
fn a_function_that_could_belong_to_two_providers_or_end_a_subscription_is_not_taken() {
    let parts = [
        provider("EntityOfZ_A1"),
        provider("EntityOfZ_A2"),
        function("SubscrToEntityOfZ_A$P", "SubscribedFlag"),
        function("TerminateDeltasForEntityOfZ_A1", "SubscribedFlag"),
        function("SubscribedToEntityOfZ_A2", "ResultFlag"),
    ];
    for stream in discover(&parts, json!([])).streams {
        assert_eq!(helpers(&stream), [None, None]);
    }
}

#[test]
fn a_provider_has_an_encoded_url_and_no_queue_columns_in_its_key() {
    let stream = stream(
        &[provider("EntityOf/BIC/Z1")],
        json!({"entity_set": "EntityOf/BIC/Z1"}),
    );
    assert_eq!(stream.source.url.path(), "/S/EntityOf%2FBIC%2FZ1");
    assert_eq!(stream.primary_key(), ["DOC", "AMOUNT"]);
    assert_eq!(stream.source.access, Access::Odp);
    assert!(stream.source.order.is_empty() && stream.carries_deletes());
}

#[test]
fn a_provider_without_a_queue_is_read_whole() {
    let parts = [
        set(
            "AttrOf0PLANT",
            &["*PLANT:String", "LastChangeDate:DateTime"],
        ),
        set("EntityOfInterest", &["*Id:String"]),
    ];
    let streams = discover(&parts, json!([])).streams;
    assert!(streams[0].source.access == Access::Odp && !streams[0].is_incremental());
    assert_ne!(streams[1].source.access, Access::Odp);
    assert_refused(
        &parts,
        json!({"entity_set": "AttrOf0PLANT", "skip_initial_load": true}),
        "has no delta queue",
    );
}

#[test]
fn settings_that_do_not_fit_a_provider_are_refused() {
    let parts = [
        provider("FactsOfZ"),
        links("DeltaLinksOfFactsOfZ", "FactsOfZ"),
    ];
    for (setting, value, expected) in [
        (
            "detect_deletes",
            json!(true),
            "`detect_deletes` does not apply",
        ),
        (
            "change_stamps",
            json!(["LastChangeDate"]),
            "`change_stamps` does not apply",
        ),
        (
            "start_date",
            json!("2025-01-01"),
            "`start_date` does not apply",
        ),
        (
            "primary_key",
            json!(["DOC", "ODQ_CHANGEMODE"]),
            "describes a change",
        ),
        ("filter", json!("AMOUNT gt 1"), "not filterable"),
    ] {
        assert_refused(
            &parts,
            json!({"entity_set": "FactsOfZ", setting: value}),
            expected,
        );
    }
    assert_refused(
        &parts,
        json!({"entity_set": "DeltaLinksOfFactsOfZ"}),
        "delta tokens",
    );
}

#[test]
fn two_streams_on_one_subscription_are_refused() {
    let entries = ["A", "B"].map(|name| json!({"entity_set": "FactsOfZ", "name": name}));
    let discovery = discover(&[provider("FactsOfZ")], json!(entries));
    assert!(discovery.streams.is_empty());
    assert!(
        discovery
            .resolve("B", None)
            .unwrap_err()
            .to_string()
            .contains("one delta subscription")
    );
}
