//! Config files as people save them.

use super::*;

fn check_file(sap: &Simulator, content: impl Fn(String) -> Vec<u8>) -> Run {
    let connector = Connector::to(sap, json!({}));
    let mut command = connector.command(&["check"]);
    let pretty = serde_json::to_string_pretty(&connector.config).unwrap();
    std::fs::write(connector.path("config.json"), content(pretty)).unwrap();
    Run::new(&command.output().unwrap(), true)
}

#[test]
fn a_file_saved_by_notepad_works() {
    let run = check_file(&basic_sap(), |json| {
        format!("\u{feff}{}", json.replace('\n', "\r\n")).into()
    });
    run.connection().unwrap();
}

#[test]
fn an_unreadable_file_is_explained_without_showing_it() {
    let sap = basic_sap();
    type Spoil = fn(String) -> Vec<u8>;
    let cases: [(Spoil, &str); 5] = [
        (
            |json| json.replace("pw\"", "pw\",").into(),
            "is not valid JSON: trailing comma at line 7",
        ),
        (
            |json| {
                format!("\u{feff}{json}")
                    .encode_utf16()
                    .flat_map(u16::to_le_bytes)
                    .collect()
            },
            "must be saved as UTF-8",
        ),
        (|_| Vec::new(), "must be a JSON object"),
        (|json| format!("[{json}]").into(), "must be a JSON object"),
        (|_| "[".repeat(100_000).into(), "recursion limit"),
    ];
    for (spoil, words) in cases {
        let run = check_file(&sap, spoil);
        assert!(
            run.connection().unwrap_err().contains(words),
            "{}",
            run.stdout
        );
        assert!(!run.stdout.contains(PASSWORD));
    }
    assert_eq!(sap.counters().requests, 0);
}

#[test]
fn a_hastily_typed_config_reads_like_a_clean_one() {
    let sap = basic_sap();
    let mut connector = Connector::new(json!({
        "base_url": format!(" {}/ ", sap.url()),
        "credentials": {"username": "USER ", "password": format!("{PASSWORD}\n")},
        "sap_client": 100, "sap_language": "", "start_date": null, "proxy_url": " ", "headers": [{}],
        "services": "api_business_partner, api_sales_order_srv, api_product_srv",
        "max_concurrent_requests": "2", "lookback": 5,
    }));
    let run = assert_reads_all(&mut connector);
    assert!(run.logs().contains(
        "WARN The config key lookback is not known and is ignored. Did you mean lookback_minutes?"
    ));
}

#[test]
fn an_impossible_value_is_a_config_error_before_any_request() {
    let sap = basic_sap();
    let run = Connector::to(
        &sap,
        json!({"credentials": {"username": "A:B", "password": PASSWORD}}),
    )
    .discover();
    assert!(
        run.failure("config_error")
            .starts_with("credentials.username must not contain a colon")
    );
    assert_eq!(sap.counters().requests, 0);
}
