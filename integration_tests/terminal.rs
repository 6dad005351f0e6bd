//! `read` as a person or a CI job runs it.

use sap_simulator::{Simulator, Size, System};
use serde_json::json;

use crate::support::Connector;

fn start() -> (Simulator, Connector) {
    let sap = Simulator::start(System::standard(Size::each(12), 7));
    let connector = Connector::to(&sap, json!({}));
    (sap, connector)
}

#[test]
fn one_state_file_carries_named_streams_from_run_to_run() {
    let (sap, connector) = start();
    let read = |streams: &[&str]| {
        connector
            .run(
                &[
                    &["read", "--state", "s.json", "--state-out", "./s.json"],
                    streams,
                ]
                .concat(),
            )
            .succeeded()
    };
    let both = ["--stream", "A_SalesOrder", "--stream", "A_Product"];
    assert_eq!(read(&both).bodies("record").count(), 24);
    let order = sap.with(|system| system.new_order(1));
    assert_eq!(
        read(&both[..2]).column("A_SalesOrder", "SalesOrder"),
        [order]
    );
    // The state of the stream that was not read is still there.
    assert!(read(&both[2..]).records("A_Product").is_empty());
}

#[test]
fn a_read_ends_with_a_summary_of_each_stream() {
    let logs = start()
        .1
        .run(&["read", "--stream", "A_Product"])
        .succeeded()
        .logs();
    let summary = logs.lines().last().unwrap();
    for part in [
        "A_Product: complete, 12 rows",
        "requests, 0 retries",
        "for SAP",
        "for the destination",
    ] {
        assert!(summary.contains(part), "{summary}");
    }
}

#[test]
fn mistakes_in_the_arguments_are_named_before_any_row_is_read() {
    let (sap, connector) = start();
    let failure = |arguments: &[&str]| {
        connector
            .run(&[&["read", "--stream"], arguments].concat())
            .failure("config_error")
            .to_owned()
    };
    assert!(failure(&["A_Product", "--state", "missing.json"]).contains("missing.json"));
    assert!(
        failure(&["A_Product", "--state-out", "no/such/folder.json"]).contains("writable folder")
    );
    assert!(sap.log().is_empty());
    assert!(failure(&["A_Prodcut"]).contains("Did you mean A_Product"));
    assert_eq!(sap.counters().rows_sent, 0);
}

#[test]
fn help_has_examples() {
    for arguments in [&["--help"][..], &["read", "--help"]] {
        let help = Connector::new(json!({}))
            .command(arguments)
            .output()
            .unwrap();
        assert!(String::from_utf8_lossy(&help.stdout).contains("Examples:"));
    }
}
