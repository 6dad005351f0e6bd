use serde_json::{Value, json};

use super::{discover_in, service, set, stream_names};
use crate::streams::{Discovery, Scope};

/// Discovers those of the services ONE and TWO that are named. Both have the set Plant.
fn discover(namespaces: &[&str], settings: Value) -> Discovery {
    let sets = |own: &str| ["Plant", own].map(|name| set(name, &["*Id:String"]));
    let services = namespaces
        .iter()
        .map(|it| service(it, "1.0", &sets(&format!("OnlyIn{it}"))));
    let scope = match namespaces {
        [only] => Scope::Namespaces(vec![(*only).into()]),
        _ => Scope::All,
    };
    discover_in(services.collect(), settings, &scope)
}

fn resolved(discovery: &Discovery, name: &str, namespace: Option<&str>) -> String {
    match discovery.resolve(name, namespace) {
        Ok(stream) => format!("{} at {}", stream.name, stream.source.url.path()),
        Err(error) => error.to_string(),
    }
}

#[test]
fn a_later_services_set_gets_its_namespace_as_a_suffix() {
    let discovery = discover(&["ONE", "TWO"], json!([]));
    assert_eq!(
        stream_names(&discovery),
        ["Plant", "OnlyInONE", "Plant_TWO", "OnlyInTWO"]
    );
}

#[test]
fn a_stream_keeps_the_name_it_is_asked_by_whichever_services_are_loaded() {
    for loaded in [&["ONE", "TWO"][..], &["TWO", "ONE"], &["TWO"]] {
        let discovery = discover(loaded, json!([]));
        assert_eq!(
            resolved(&discovery, "Plant", Some("TWO")),
            "Plant at /TWO/Plant"
        );
        assert_eq!(
            resolved(&discovery, "Plant_TWO", Some("TWO")),
            "Plant_TWO at /TWO/Plant"
        );
        assert_eq!(
            resolved(&discovery, "Plant_TWO", None),
            "Plant_TWO at /TWO/Plant"
        );
    }
}

#[test]
fn an_unknown_stream_gets_the_nearest_names() {
    let discovery = discover(&["ONE", "TWO"], json!([]));
    assert!(resolved(&discovery, "Plnat", None).contains("Did you mean Plant?"));
    assert!(resolved(&discovery, "OnlyInONE", Some("TWO")).contains("TWO has no stream OnlyInONE"));
    assert!(resolved(&discovery, "Plant", Some("GONE")).contains("not in `services`"));
}

#[test]
fn a_stream_with_wrong_settings_fails_alone_and_keeps_its_name() {
    let discovery = discover(
        &["ONE", "TWO"],
        json!([{"entity_set": "Plant", "service": "one", "filter": "("}]),
    );
    assert_eq!(
        stream_names(&discovery),
        ["OnlyInONE", "Plant_TWO", "OnlyInTWO"]
    );
    assert!(
        resolved(&discovery, "Plant", None).starts_with("`stream_settings` for Plant of ONE: ")
    );
    assert_eq!(
        resolved(&discovery, "Plant", Some("TWO")),
        "Plant at /TWO/Plant"
    );
}

#[test]
fn aliases_split_a_set_and_must_differ() {
    let entry = |name: &str| json!({"entity_set": "plant", "service": "/sap/opu/odata/sap/TWO/$metadata", "name": name});
    let discovery = discover(&["ONE", "TWO"], json!([entry("North"), entry("South")]));
    assert_eq!(
        stream_names(&discovery),
        ["Plant", "OnlyInONE", "North", "South", "OnlyInTWO"]
    );

    assert!(
        discovery
            .streams
            .iter()
            .map(|it| discovery.has_settings(it))
            .eq([false, false, true, true, false])
    );

    for clash in ["North", "OnlyInTWO"] {
        let discovery = discover(&["ONE", "TWO"], json!([entry("North"), entry(clash)]));
        assert_eq!(discovery.failures.len(), 1);
        assert!(resolved(&discovery, clash, Some("TWO")).contains("a `name` of its own"));
    }
}

#[test]
fn an_entry_that_fits_nothing_is_a_failure_unless_its_service_is_not_loaded() {
    for (entry, expected) in [
        (
            json!({"entity_set": "Plnat"}),
            "any of the `services`. Did you mean Plant?",
        ),
        (
            json!({"entity_set": "OnlyInTWO", "service": "ONE"}),
            "no such entity set in ONE",
        ),
        (
            json!({"entity_set": "Plant", "service": "ONES"}),
            "Did you mean ONE?",
        ),
    ] {
        let failures = discover(&["ONE", "TWO"], json!([entry])).failures;
        assert!(
            matches!(&*failures, [only] if only.error.to_string().contains(expected)),
            "{failures:?}"
        );
        assert!(discover(&["TWO"], json!([entry])).failures.is_empty());
    }
}
