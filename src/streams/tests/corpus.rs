//! Discovery on `$metadata` documents that real systems wrote.

use std::collections::HashSet;
use std::fs;

use serde_json::{Value, json};

use super::{discover_in, service_of};
use crate::odata::{EdmType, EntitySet, Semantics, Version, plain_literal};
use crate::streams::{Scope, Service, Tracking};

fn services() -> Vec<Service> {
    let mut paths: Vec<_> = fs::read_dir("../shared/corpus/edmx")
        .unwrap()
        .map(|it| it.unwrap().path())
        .collect();
    paths.sort();
    let service = |path: &std::path::PathBuf| {
        service_of(
            path.file_stem().unwrap().to_str().unwrap(),
            &fs::read(path).unwrap(),
        )
    };
    paths.iter().map(service).collect()
}

fn sample(edm_type: &EdmType) -> &'static str {
    match edm_type {
        EdmType::Date | EdmType::DateTime { .. } | EdmType::DateTimeOffset { .. } => "2025-03-01",
        _ => "1",
    }
}

/// The entry that a user would write after reading why the set is left out.
fn entry(service: &Service, set: &EntitySet) -> Option<Value> {
    let parameters = set.view.iter().flat_map(|it| &it.parameters);
    let parameters: Vec<_> = parameters
        .map(|it| json!({"name": it.name(), "value": sample(it.edm_type())}))
        .collect();
    let mut required = set.capabilities.required_in_filter.clone();
    if required.is_empty() && set.capabilities.requires_filter {
        required.push(set.entity_type.key[0].clone());
    }
    let condition = |name: &String| {
        let edm_type = set.entity_type.field(name).unwrap().edm_type();
        format!(
            "{name} eq {}",
            plain_literal(service.version, edm_type, sample(edm_type)).unwrap()
        )
    };
    let filter = required
        .iter()
        .map(condition)
        .collect::<Vec<_>>()
        .join(" and ");
    let is_special = set.view.is_some()
        || !filter.is_empty()
        || set.entity_type.semantics == Semantics::Aggregate;
    (is_special && !set.capabilities.not_addressable)
        .then(|| json!({"entity_set": set.name, "service": service.namespace, "parameters": parameters, "filter": filter}))
}

#[test]
#[ignore = "needs ../shared"]
fn every_set_is_a_stream_or_says_which_settings_it_needs() {
    let discovery = discover_in(services(), json!([]), &Scope::All);
    assert!(discovery.failures.is_empty(), "{:?}", discovery.failures);
    for left_out in &discovery.left_out {
        assert!(
            left_out.reason.contains("`stream_settings`"),
            "{left_out:?}"
        );
    }
    let mut names = HashSet::new();
    for stream in &discovery.streams {
        let entry = json!(stream.catalog_entry());
        assert!(
            names.insert(&stream.name) && jsonschema::meta::is_valid(&entry["json_schema"]),
            "{}",
            stream.name
        );
    }
    for service in &discovery.services {
        let namespace = &service.namespace;
        assert_eq!(service.version == Version::V4, namespace.starts_with("V4_"));
        let has_stream = discovery
            .streams
            .iter()
            .any(|it| it.namespace == *namespace);
        assert!(
            has_stream
                || discovery
                    .left_out
                    .iter()
                    .any(|it| it.namespace == *namespace)
        );
    }
}

#[test]
#[ignore = "needs ../shared"]
fn views_aggregates_and_sets_that_require_a_filter_are_streams_once_they_have_settings() {
    let services = services();
    let entries: Vec<_> = services
        .iter()
        .flat_map(|it| it.model.sets.iter().filter_map(|set| entry(it, set)))
        .collect();
    assert_eq!(entries.len(), 12);
    let discovery = discover_in(services, json!(entries), &Scope::All);
    assert!(discovery.failures.is_empty(), "{:?}", discovery.failures);
    for entry in entries {
        let stream = discovery
            .resolve(
                entry["entity_set"].as_str().unwrap(),
                entry["service"].as_str(),
            )
            .unwrap();
        assert_ne!(stream.primary_key(), ["ID"]);
    }
    for left_out in &discovery.left_out {
        assert!(left_out.reason.contains("`expand`"), "{left_out:?}");
    }
}

#[test]
#[ignore = "needs ../shared"]
fn real_stamps_and_a_real_delta_queue_are_recognised() {
    let discovery = discover_in(services(), json!([]), &Scope::All);
    let tracking =
        |namespace, name| match &discovery.resolve(name, Some(namespace)).unwrap().tracking {
            Tracking::Stamps(stamps) => stamps
                .iter()
                .map(|it| &*it.property)
                .collect::<Vec<_>>()
                .join(" "),
            Tracking::Delta(delta) => [&delta.links, &delta.subscribed]
                .map(|it| it.as_ref().unwrap().path())
                .join(" "),
            _ => String::new(),
        };
    assert_eq!(
        tracking("GWSAMPLE_BASIC", "SalesOrderSet"),
        "ChangedAt CreatedAt"
    );
    assert_eq!(
        tracking("V4_M2_SD_TRAVEL_MDUU", "Travel"),
        "LastChangedAtTravel CreationDateTime"
    );
    assert_eq!(
        tracking("FAC_CURRENCY_EXCHANGE_RATE_SRV", "C_CurrencyExchangeRate"),
        ""
    );
    assert_eq!(
        tracking("ODP_BW_FACTS", "FactsOf0D_NW_C01"),
        "/ODP_BW_FACTS/DeltaLinksOfFactsOf0D_NW_C01 /ODP_BW_FACTS/SubscribedToFactsOf0D_NW_C01"
    );
}
