//! Configs as people type them.

use serde_json::json;

use super::*;

const V2: &str = "sap/opu/odata/sap";
const V4: &str = "sap/opu/odata4/sap/api_po_2/srvd_a2x/sap/purchaseorder/0001";

fn check(mut fields: Value) -> (Result<Config>, Vec<String>) {
    let object = fields.as_object_mut().unwrap();
    object
        .entry("base_url")
        .or_insert("https://h.invalid".into());
    object
        .entry("credentials")
        .or_insert(json!({"auth_type": "basic", "username": "u", "password": "p"}));
    let mut warnings = Vec::new();
    (Config::check(fields, &mut warnings), warnings)
}

fn config(fields: Value) -> Config {
    check(fields).0.unwrap()
}

fn refusal(fields: Value) -> String {
    let error = check(fields.clone())
        .0
        .err()
        .unwrap_or_else(|| panic!("accepted {fields}"));
    assert_eq!(error.kind(), ErrorKind::Config);
    error.to_string()
}

/// The services, each without the base URL.
fn services(config: &Config) -> Vec<&str> {
    (config.services.iter())
        .map(|service| match service {
            ServiceRef::Root(root) => root
                .as_str()
                .strip_prefix(config.base_url.as_str())
                .unwrap(),
            ServiceRef::Pattern(pattern) => pattern,
        })
        .collect()
}

#[test]
fn two_fields_are_enough() {
    let (config, warnings) = check(json!({}));
    let config = config.unwrap();
    assert_eq!(
        services(&config),
        DEFAULT_SERVICES.map(|name| format!("{V2}/{name}/"))
    );
    assert!(config.services_are_default && warnings.is_empty());
    assert_eq!(
        (config.page_size, config.max_concurrent_requests),
        (5000, 4)
    );
    assert_eq!(
        (
            config.lookback.num_minutes(),
            config.request_timeout.as_secs()
        ),
        (60, 600)
    );
}

#[test]
fn a_systems_address_is_found_in_whatever_was_pasted() {
    for (typed, base) in [
        (" h.invalid\u{a0}\n", "https://h.invalid/"),
        ("127.0.0.1:8443", "https://127.0.0.1:8443/"),
        ("HTTPS://H.invalid:443//", "https://h.invalid/"),
        ("https://https://h.invalid", "https://h.invalid/"),
        ("\"http://h.invalid:8000\"", "http://h.invalid:8000/"),
        ("h.invalid/s4hanacloud", "https://h.invalid/s4hanacloud/"),
        ("h.invalid/gw/sap/opu/odata/sap/", "https://h.invalid/gw/"),
        ("h.invalid/ui#Shell-home?x=1", "https://h.invalid/"),
        (
            "h.invalid/sap/bc/ui2/flp?next=https://x#Shell-home",
            "https://h.invalid/",
        ),
    ] {
        let config = config(json!({"base_url": typed}));
        assert_eq!(config.base_url.as_str(), base, "{typed}");
        assert!(config.services_are_default, "{typed}");
    }
}

#[test]
fn a_pasted_service_url_gives_the_service_and_its_client() {
    for (root, tail) in [
        (format!("{V2}/Z_SRV"), ""),
        (format!("{V2}/Z_SRV"), "/"),
        (format!("{V2}/Z_SRV"), "/$metadata"),
        (format!("{V2}/Z_SRV"), "/%24metadata"),
        (format!("{V2}/Z_SRV;v=0002"), "/Items('1')/to_Text"),
        (V4.to_owned(), "/PurchaseOrder"),
        (V4.to_owned(), "/$metadata"),
    ] {
        let typed = format!("h.invalid/gw/{root}{tail}?$select=A,B&sap-client=200&sap-language=de");
        for fields in [
            json!({"base_url": typed}),
            json!({"base_url": "h.invalid/gw", "services": typed}),
        ] {
            let config = config(fields);
            assert_eq!(config.base_url.as_str(), "https://h.invalid/gw/");
            assert_eq!(services(&config), [format!("{root}/")], "{typed}");
            assert_eq!(config.sap_client.as_deref(), Some("200"));
            assert_eq!(config.sap_language.as_deref(), Some("DE"));
        }
    }
}

#[test]
fn named_services_win_over_a_pasted_one() {
    let config =
        config(json!({"base_url": format!("h.invalid/{V2}/A_SRV"), "services": ["B_SRV"]}));
    assert_eq!(services(&config), [format!("{V2}/B_SRV/")]);
}

#[test]
fn services_are_names_paths_or_patterns_and_each_counts_once() {
    let config = config(json!({"base_url": "h.invalid/gw", "services": [
        " z_a_srv, Z_B_SRV;v=2 ", "", null, "/sap/opu/odata/sap/Z_A_SRV/", "/ACME/ORDERS_SRV",
        V4, "/gw/own/orders/$metadata", "own/items", "Z_SALES_*",
    ]}));
    assert_eq!(
        services(&config),
        [
            &format!("{V2}/Z_A_SRV/"),
            &format!("{V2}/Z_B_SRV;v=2/"),
            "sap/opu/odata/ACME/ORDERS_SRV/",
            &format!("{V4}/"),
            "own/orders/",
            "own/items/",
            "Z_SALES_*",
        ]
    );
}

#[test]
fn numbers_text_and_flags_are_taken_in_either_form() {
    let config = config(json!({
        "sap_client": 1, "page_size": " 200 ", "lookback_minutes": 5.0, "decimals_as_strings": "True",
        "max_requests_per_minute": "120", "request_timeout_seconds": "", "start_date": null,
        "stream_settings": {"entity_set": " Items ", "primary_key": "A, B", "filter": "",
            "parameters": [{"name": "P_Year", "value": 2025}, {"name": "P_Blank", "value": ""}]},
    }));
    assert_eq!(config.sap_client.as_deref(), Some("001"));
    assert_eq!((config.page_size, config.lookback.num_minutes()), (200, 5));
    assert_eq!(config.request_interval, Duration::from_millis(500));
    assert!(config.decimals_as_strings);
    let parameter = |name: &str, value: &str| Parameter {
        name: name.into(),
        value: value.into(),
    };
    assert_eq!(
        config.stream_settings,
        [StreamSettings {
            entity_set: "Items".into(),
            primary_key: vec!["A".into(), "B".into()],
            parameters: vec![parameter("P_Year", "2025"), parameter("P_Blank", "")],
            ..StreamSettings::default()
        }]
    );
}

#[test]
fn a_password_keeps_its_spaces_but_not_a_trailing_line_break() {
    let config = config(json!({"credentials": {"username": " reader ", "password": " a b \r\n"}}));
    let Credentials::Basic { password, .. } = &config.credentials else {
        panic!("not Basic");
    };
    assert_eq!(secrecy::ExposeSecret::expose_secret(password), " a b ");
    assert_eq!(config.principal(), "READER");
}

#[test]
fn dates_are_read_with_or_without_a_time() {
    for (typed, utc) in [
        (json!("2024-03-01"), "2024-03-01T00:00:00Z"),
        (json!("2024/3/1"), "2024-03-01T00:00:00Z"),
        (json!("01.03.2024"), "2024-03-01T00:00:00Z"),
        (json!(20240301), "2024-03-01T00:00:00Z"),
        (json!("2024-03-01 10:11"), "2024-03-01T10:11:00Z"),
        (json!("2024-03-01t10:11:12.5z"), "2024-03-01T10:11:12.5Z"),
        (json!("2024-03-01 10:11:12 UTC"), "2024-03-01T10:11:12Z"),
        (json!("2024-03-01T10:11:12+05:30"), "2024-03-01T04:41:12Z"),
        (json!("2024-03-01T10:11:12-0100"), "2024-03-01T11:11:12Z"),
    ] {
        assert_eq!(
            config(json!({"start_date": typed})).start_date,
            Some(utc.parse().unwrap()),
            "{typed}"
        );
    }
}

#[test]
fn an_ambiguous_or_impossible_value_is_refused_by_its_fields_name() {
    let oauth = |id, url| json!({"client_id": id, "client_secret": "s", "token_url": url});
    let cases = json!({
        "base_url": ["", "ftp://h.invalid", "https//h.invalid", "https:/h.invalid", "a b", "h.invalid:99999", ["h.invalid"]],
        "sap_client": ["1000", "DEV", -1],
        "sap_language": ["en-US"],
        "services": ["Business Partner", "https://other.invalid/sap/opu/odata/sap/Z", "/sap/opu/odata/", "/", {"name": "Z"}],
        "start_date": ["01/02/2024", "01.02.24", "2024-02-30", "2024-01-01T25:00", "yesterday", 1709251200],
        "page_size": [0, -1, 1.5, "5.000", "5,000", 1e30, true],
        "max_concurrent_requests": [0, 65],
        "skip_tls_verification": ["maybe"],
        "ca_certificate": ["/etc/ssl/ca.pem", "-----BEGIN CERTIFICATE-----\nMIIB"],
        "proxy_url": ["socks5://h.invalid", "http://u:1/2@h.invalid"],
        "headers": [{"name": "a b", "value": "v"}, {"name": "A", "value": "a\r\nB: b"}, {"name": "A"},
            {"name": "Authorization", "value": "v"}, {"name": "X-HTTP-Method", "value": "DELETE"}, "A: b"],
        "stream_settings": ["Items", {"filter": "A eq 1"}, {"entity_set": "A", "start_date": "soon"}],
        "credentials": ["u:p", {}, {"auth_type": "saml"}, {"username": "u", "api_key": "k"}, {"username": "u"},
            {"username": "a:b", "password": "p"}, {"username": "u", "password": 1.50},
            oauth("a:b", "h.invalid"), oauth("a", "https://a:b@h.invalid")],
    });
    for (field, values) in cases.as_object().unwrap() {
        for value in values.as_array().unwrap() {
            let message = refusal(json!({field: value}));
            assert!(message.starts_with(field), "{value}: {message}");
        }
    }
}

#[test]
fn a_client_in_a_url_must_agree_with_the_field() {
    let pasted = "h.invalid/?sap-client=200";
    assert_eq!(
        refusal(json!({"base_url": pasted, "sap_client": "100"})),
        "base_url has sap-client=200, but sap_client says 100. Remove one of them."
    );
    assert_eq!(
        config(json!({"base_url": pasted, "sap_client": 200}))
            .sap_client
            .as_deref(),
        Some("200")
    );
}

#[test]
fn no_refusal_repeats_a_value() {
    for fields in [
        json!({"base_url": "https://u:hunter2@h.invalid"}),
        json!({"proxy_url": "http://u:hunter2#@h.invalid"}),
        json!({"credentials": "hunter2"}),
        json!({"credentials": {"auth_type": "hunter2"}}),
        json!({"credentials": {"username": "u:hunter2", "password": "p"}}),
        json!({"credentials": {"username": "u", "password": ["hunter2"]}}),
        json!({"credentials": {"certificate": "hunter2", "private_key": "hunter2"}}),
        json!({"headers": [{"name": "Key: hunter2", "value": "v"}]}),
    ] {
        let message = refusal(fields);
        assert!(!message.contains("hunter2"), "{message}");
    }
}

#[test]
fn an_unknown_key_gets_a_warning_with_the_nearest_real_one() {
    let (config, warnings) =
        check(json!({"pageSize": 1, "stream_settings": [{"entity_set": "A", "filters": "x"}]}));
    assert_eq!(config.unwrap().page_size, 5000);
    assert_eq!(
        warnings,
        [
            "The config key pageSize is not known and is ignored. Did you mean page_size?",
            "The config key stream_settings[0].filters is not known and is ignored. Did you mean filter?",
        ]
    );
    assert_eq!(
        refusal(json!({"credentials": {"user": "u", "password": "p"}})),
        "credentials.username is required. Is user meant to be username?"
    );
}

#[test]
fn leftovers_of_another_logon_are_ignored() {
    let (config, warnings) =
        check(json!({"credentials": {"auth_type": "API-Key", "api_key": "k", "password": "old"}}));
    assert!(matches!(
        config.unwrap().credentials,
        Credentials::ApiKey(_)
    ));
    assert_eq!(warnings, [""; 0]);
}

#[test]
fn risky_settings_get_a_warning() {
    for (fields, words) in [
        (json!({"base_url": "http://h.invalid"}), "unencrypted"),
        (
            json!({"skip_tls_verification": true}),
            "skip_tls_verification is on",
        ),
        (json!({"start_date": "9999-01-01"}), "in the future"),
    ] {
        let (_, warnings) = check(fields);
        assert!(
            matches!(&warnings[..], [only] if only.contains(words)),
            "{warnings:?}"
        );
    }
}
