//! Pacing, pushback and retries.

use std::time::Duration;

use super::*;

#[test]
fn requests_are_spaced_by_the_configured_rate() {
    let sap = basic_sap();
    let started = std::time::Instant::now();
    assert_reads_all(&mut Connector::to(
        &sap,
        json!({"max_requests_per_minute": 1200}),
    ));
    for (earlier, exchange) in sap.log().iter().enumerate() {
        assert!(exchange.arrived - started >= Duration::from_millis(50) * earlier as u32);
    }
}

#[test]
fn no_more_requests_are_in_flight_than_configured() {
    let mut system = basic_system();
    system.cost.per_request = Duration::from_millis(30);
    let sap = Simulator::start(system);
    assert_reads_all(&mut Connector::to(
        &sap,
        json!({"max_concurrent_requests": 2}),
    ));
    assert_eq!(sap.counters().peak_concurrency, 2);
}

#[test]
fn retry_after_pauses_every_stream() {
    let sap = basic_sap();
    fail_later_pages(&sap, 1, Fault::RetryAfter(429, "1".into()));
    let run = assert_reads_all(&mut Connector::to(
        &sap,
        json!({"max_concurrent_requests": 1}),
    ));
    let log = sap.log();
    let refused = log
        .iter()
        .position(|exchange| exchange.status == 429)
        .unwrap();
    assert!(log[refused + 1].arrived - log[refused].arrived >= Duration::from_secs(1));
    assert!(run.stdout.contains("RATE_LIMITED"));
}

#[test]
fn a_retry_after_of_zero_does_not_use_up_the_attempts_at_once() {
    let sap = basic_sap();
    let mut began = None;
    sap.on_request(move |_, _| {
        let lasted = began.get_or_insert_with(std::time::Instant::now).elapsed();
        (lasted < Duration::from_secs(1)).then(|| Fault::RetryAfter(429, "0".into()))
    });
    assert_reads_all(&mut Connector::to(&sap, json!({})));
}

#[test]
fn a_pause_of_a_day_ends_the_run_at_once_as_transient() {
    let sap = basic_sap();
    fail_later_pages(&sap, 1, Fault::RetryAfter(429, "86400".into()));
    let run = read(&mut Connector::to(
        &sap,
        json!({"max_concurrent_requests": 1}),
    ));
    assert!(
        run.failure("transient_error")
            .contains("pause of 1440 minutes")
    );
    assert_eq!(sap.log().last().unwrap().status, 429);
}

#[test]
fn a_spoilt_reply_is_asked_for_again_with_or_without_gzip() {
    let sap = basic_sap();
    let faults = [
        Fault::Reset,
        Fault::CutBody,
        Fault::CutChunks,
        Fault::BrokenGzip,
        Fault::ErrorWith200,
        Fault::Empty,
        Fault::Status(502),
    ];
    for gzip in [false, true] {
        sap.with(|system| system.gzip = gzip);
        for fault in &faults {
            fail_later_pages(&sap, 1, fault.clone());
            let run = assert_reads_all(&mut Connector::to(&sap, json!({})));
            assert!(run.logs().contains("Trying again"), "{fault:?}");
        }
    }
}

#[test]
fn the_deadline_covers_the_body() {
    let sap = basic_sap();
    fail_later_pages(&sap, 1, Fault::StallInBody);
    let run = assert_reads_all(&mut Connector::to(
        &sap,
        json!({"request_timeout_seconds": 2}),
    ));
    assert!(run.logs().contains("did not finish its reply within 2 s"));
}
