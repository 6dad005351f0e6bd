//! Broken connections, bad replies, pushback, odd values, and a run that is stopped.

use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};
use std::time::Duration;

use sap_simulator::{Fault, Property, Quirks, Reply, Request, Simulator, Table, poison, raw};
use serde_json::{Value, json};

use crate::support::Run;
use crate::support::items::{asks_for_rows, ids, items, refresh, serve, up_to};

/// A page of rows that is not the first.
fn is_later_page(request: &Request) -> bool {
    request.resource() == "Items" && asks_for_rows(request) && request.option("$filter").is_some()
}

fn fail_later_pages(sap: &Simulator, fault: Fault, mut times: usize) {
    sap.on_request(move |request, _| {
        let is_hit = is_later_page(request) && times > 0;
        times -= usize::from(is_hit);
        is_hit.then(|| fault.clone())
    });
}

#[test]
fn a_passing_fault_costs_no_row_and_repeats_none() {
    let faults = [
        Fault::Reset,
        Fault::LoseReply,
        Fault::Stall,
        Fault::StallInBody,
        Fault::CutBody,
        Fault::CutChunks,
        Fault::CutJson,
        Fault::BrokenGzip,
        Fault::ErrorWith200,
        Fault::Empty,
        Fault::Status(429),
        Fault::Status(500),
        Fault::Status(502),
        Fault::Status(503),
        Fault::Status(504),
        Fault::RetryAfter(503, "1".into()),
    ];
    std::thread::scope(|scope| {
        for fault in faults {
            scope.spawn(move || {
                let (sap, connector) = serve(
                    [items(47, Quirks::default())],
                    json!({"request_timeout_seconds": 2}),
                );
                fail_later_pages(&sap, fault.clone(), 1);
                assert_eq!(
                    ids(&refresh(&connector).succeeded()),
                    up_to(47),
                    "{fault:?}"
                );
                assert!(sap.log().iter().any(|exchange| exchange.fault.is_some()));
            });
        }
    });
}

#[test]
fn a_logon_page_in_mid_read_is_not_taken_for_the_end() {
    let (sap, connector) = serve([items(47, Quirks::default())], json!({}));
    fail_later_pages(&sap, Fault::LogonPage, usize::MAX);
    assert!(
        refresh(&connector)
            .failure("config_error")
            .contains("logon page")
    );
}

#[test]
fn a_lasting_fault_fails_its_stream_alone_and_a_rerun_delivers_the_rest() {
    let other = Table::new("Other", [Property::alpha("Id", 4).key()]).with_rows([json!({"Id": 1})]);
    let (sap, connector) = serve([items(47, Quirks::default()), other], json!({}));
    let catalog = connector.catalog(&["Items", "Other"], "incremental");
    fail_later_pages(&sap, Fault::Status(500), usize::MAX);
    let failed = connector.read(&catalog, &Value::Null);
    let message = failed.failure("transient_error");
    for part in [
        "cannot process the request",
        "transaction",
        "The last good key is",
    ] {
        assert!(
            message.to_lowercase().contains(&part.to_lowercase()),
            "{message}"
        );
    }
    assert_eq!(
        [
            failed.statuses("Items").last(),
            failed.statuses("Other").last()
        ],
        [Some(&"INCOMPLETE"), Some(&"COMPLETE")]
    );

    sap.clear_hook();
    let rest = connector.read(&catalog, &failed.state()).succeeded();
    assert!((1..47).contains(&ids(&rest).len()));
    assert!((1..=47).all(|id| ids(&failed).contains(&id) || ids(&rest).contains(&id)));
}

#[test]
fn a_row_that_sap_cannot_send_is_located_and_deselecting_its_column_gets_past_it() {
    let mut table = items(47, Quirks::default());
    table.edit(json!({"Id": 25, "Name": poison()}));
    let (_sap, connector) = serve([table], json!({}));
    let mut catalog = connector.catalog(&["Items"], "full_refresh");
    let run = connector.read(&catalog, &Value::Null);
    assert!(
        ["'23'", "'24'", "before '25'"]
            .iter()
            .any(|key| run.failure("transient_error").contains(key)),
        "{}",
        run.stderr
    );
    catalog["streams"][0]["stream"]["json_schema"]["properties"]
        .as_object_mut()
        .unwrap()
        .remove("Name");
    assert_eq!(
        ids(&connector.read(&catalog, &Value::Null).succeeded()),
        up_to(47)
    );
}

#[test]
fn pages_shrink_while_sap_dumps_on_large_ones_and_then_grow_again() {
    let quirks = Quirks {
        dump_above: Some(30),
        failing_count: true,
        ..Quirks::default()
    };
    let (sap, connector) = serve(
        [items(2000, quirks)],
        json!({"page_size": 200, "max_concurrent_requests": 1}),
    );
    sap.on_request(|request, system| {
        system
            .table("Items")
            .quirks
            .dump_above
            .take_if(|_| request.number > 20);
        None
    });
    assert_eq!(ids(&refresh(&connector).succeeded()), up_to(2000));
    let log = sap.log();
    assert!(log.iter().any(|exchange| exchange.status == 500 && exchange.request.option("$top") == Some("50")));
    assert!(log.iter().any(|exchange| exchange.rows == 200));
}

#[test]
fn pages_shrink_when_large_ones_never_arrive() {
    let (_sap, connector) = serve(
        [items(
            47,
            Quirks {
                stall_above: Some(30),
                ..Quirks::default()
            },
        )],
        json!({"page_size": 100, "request_timeout_seconds": 2}),
    );
    assert_eq!(ids(&refresh(&connector).succeeded()), up_to(47));
}

#[test]
fn pushback_is_reported_and_a_very_long_wait_ends_the_run_as_transient() {
    let (sap, connector) = serve([items(47, Quirks::default())], json!({}));
    fail_later_pages(&sap, Fault::RetryAfter(429, "1".into()), 1);
    let run = refresh(&connector).succeeded();
    assert!(
        run.bodies("trace")
            .any(|trace| trace["stream_status"]["reasons"][0]["type"] == "RATE_LIMITED")
    );
    assert!(
        run.logs().contains("concurrent requests drop to 2"),
        "{}",
        run.logs()
    );

    fail_later_pages(&sap, Fault::RetryAfter(429, "86400".into()), 1);
    assert!(
        refresh(&connector)
            .failure("transient_error")
            .contains("1440 minutes")
    );
}

#[test]
fn a_reply_past_the_limit_is_refused() {
    let (sap, connector) = serve([items(5, Quirks::default())], json!({"page_size": 2}));
    sap.with(|system| system.gzip = true);
    fail_later_pages(&sap, Fault::Oversized(300 << 20), usize::MAX);
    connector.write(
        "catalog.json",
        &connector.catalog(&["Items"], "full_refresh"),
    );
    let run = connector.run(&["read", "--catalog", "catalog.json"]);
    assert!(
        run.failure("system_error").contains("256 MB"),
        "{}",
        run.stderr
    );
}

#[test]
fn a_count_that_is_wrong_or_hangs_does_not_trouble_a_walk_by_key() {
    for fault in [
        Fault::Stall,
        Fault::Reply(Reply::new(200, "text/plain", "9000")),
        Fault::Reply(Reply::new(200, "text/plain", "0")),
    ] {
        let (sap, connector) = serve([items(47, Quirks::default())], json!({}));
        sap.on_request(move |request, _| (request.resource() == "$count").then(|| fault.clone()));
        assert_eq!(ids(&refresh(&connector).succeeded()), up_to(47));
    }
}

#[test]
fn an_odd_value_is_nulled_with_a_note_and_each_record_stays_one_line() {
    let columns = [
        Property::alpha("Id", 4).key(),
        Property::decimal("Amount", 16, 2),
        Property::string("Text", 40),
    ];
    let text = "a\u{2028}b\u{85}c\n\u{0}😀";
    let rows = (1..=3).map(|id| json!({"Id": id, "Amount": if id > 1 { raw("\"abc\"") } else { json!("1.50") }, "Text": text}));
    let run =
        refresh(&serve([Table::new("Items", columns).with_rows(rows)], json!({})).1).succeeded();
    let notes: Vec<&Value> = run
        .bodies("record")
        .map(|record| &record["meta"]["changes"][0]["field"])
        .collect();
    assert_eq!(notes, [&Value::Null, &json!("Amount"), &json!("Amount")]);
    assert_eq!(run.logs().matches("WARN").count(), 1, "{}", run.logs());
    assert_eq!(run.column("Items", "Text"), [text; 3]);
    assert!(
        !run.stdout.contains(['\u{2028}', '\u{85}', '\0'])
            && run.stdout.contains("\"Amount\":1.50")
    );
}

#[test]
fn a_closed_stdout_ends_the_read_and_saves_no_state() {
    let (sap, connector) = serve(
        [items(20_000, Quirks::default())],
        json!({"page_size": 100}),
    );
    let mut command = connector.command(&["read", "--stream", "Items", "--state-out", "out.json"]);
    let mut child = command
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    BufReader::new(child.stdout.take().unwrap())
        .lines()
        .nth(300);
    let ended = child.wait_with_output().unwrap();
    assert_eq!(ended.status.code(), Some(1));
    assert!(String::from_utf8_lossy(&ended.stderr).contains("Standard output cannot be written"));
    assert!(sap.counters().rows_sent < 10_000 && !connector.path("out.json").exists());
}

#[test]
fn sigterm_ends_the_read_as_incomplete_with_a_state_to_go_on_from() {
    let (sap, connector) = serve(
        [items(47, Quirks::default())],
        json!({"max_concurrent_requests": 1}),
    );
    let (stalled, has_stalled) = std::sync::mpsc::channel();
    sap.on_request(move |request, _| {
        is_later_page(request).then(|| stalled.send(()).map_or(Fault::Reset, |()| Fault::Stall))
    });
    let arguments = [
        "read",
        "--stream",
        "Items",
        "--state",
        "state.json",
        "--state-out",
        "state.json",
    ];
    let child = connector
        .command(&arguments)
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    has_stalled.recv_timeout(Duration::from_secs(60)).unwrap();
    Command::new("sh")
        .args(["-c", "kill -TERM \"$0\"", &child.id().to_string()])
        .status()
        .unwrap();
    let stopped = Run::new(&child.wait_with_output().unwrap(), true);
    assert!(stopped.failure("transient_error").contains("told to stop"));
    assert_eq!(stopped.statuses("Items").last(), Some(&"INCOMPLETE"));

    sap.clear_hook();
    assert_eq!(
        [ids(&stopped), ids(&connector.run(&arguments).succeeded())].concat(),
        up_to(47)
    );
}
