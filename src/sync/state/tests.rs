use super::*;
use crate::streams::{Access, Delta, StampForm};

/// One state of each shape, as version 1 writes them. Every later release must read them whole.
fn version_1() -> Vec<Value> {
    serde_json::from_str(include_str!("version_1.json")).unwrap()
}

#[test]
fn states_of_version_1_are_read_whole() {
    for sample in version_1() {
        assert_eq!(json!(State::from_value(&sample).unwrap()), sample);
    }
}

#[test]
fn fingerprints_of_version_1_stay_the_same() {
    let credentials = json!({"auth_type": "basic", "username": "USER", "password": "s3cret-pw"});
    let config =
        json!({"base_url": "https://sap.example", "sap_client": "100", "credentials": credentials});
    let config = Config::from_value(config).unwrap();
    let source = Source {
        version: crate::odata::Version::V2,
        entity_set: "Items".into(),
        url: "https://sap.example/sap/opu/odata/sap/S/Items"
            .parse()
            .unwrap(),
        properties: Vec::new(),
        expand: Vec::new(),
        key: vec!["Id".into()],
        filter: Some("Plant eq 'A'".into()),
        always_selected: Vec::new(),
        order: Vec::new(),
        access: Access::Odp,
        countable: true,
    };
    let stamps = vec![Stamp {
        property: "Chg".into(),
        form: StampForm::Date,
        creation: false,
        nullable: true,
    }];
    let trackings = [
        Tracking::None,
        Tracking::Stamps(stamps.clone()),
        Tracking::Parent(crate::streams::Parent {
            source: source.clone(),
            stamps,
        }),
        Tracking::Delta(Delta {
            links: None,
            subscribed: None,
            skip_initial_load: false,
        }),
    ];
    let fingerprints = trackings.map(|tracking| {
        let stream = Stream {
            name: "Items".into(),
            namespace: "S".into(),
            source: source.clone(),
            tracking,
            detect_deletes: false,
            start_date: "2025-01-01T00:00:00Z".parse().ok(),
            page_size: 10,
            decimals_as_strings: false,
        };
        fingerprint(&config, &stream, &["Id".into()])
    });
    insta::assert_snapshot!(fingerprints.join("\n"));
}

#[test]
fn damaged_states_never_panic() {
    let mut random = fastrand::Rng::with_seed(1);
    let pieces = [
        "null",
        "-1",
        "18446744073709551615",
        "[]",
        "{}",
        "\"\"",
        "[[]]",
        "1e99",
        "\"é\"",
        ",",
        "9",
    ];
    let (samples, mut refused, mut read) = (version_1(), 0, 0);
    for _ in 0..20_000 {
        let mut text = samples[random.usize(..samples.len())].to_string();
        let start = random.usize(..text.len());
        let end = text[start..].find([',', '}', ']']).map_or(start, |length| {
            start + random.usize(..=length).max(length * random.usize(..2))
        });
        text.replace_range(start..end, pieces[random.usize(..pieces.len())]);
        let Ok(value) = serde_json::from_str::<Value>(&text) else {
            continue;
        };
        crate::airbyte::SavedStates::from_value(json!([{"stream": value}])).ok();
        match State::from_value(&value) {
            Ok(_) => read += 1,
            Err(error) => {
                assert_eq!(error.kind(), ErrorKind::Config);
                refused += 1;
            }
        }
    }
    assert!(
        refused > 500 && read > 500,
        "{refused} refused, {read} read"
    );
}
