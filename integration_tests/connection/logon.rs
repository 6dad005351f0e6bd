//! Passwords, tokens and keys: one session, and never a locked user.

use std::time::Duration;

use chrono::TimeDelta;

use super::*;

#[test]
fn a_run_has_one_session_even_with_single_sign_on_and_another_default_client() {
    let mut system = basic_system();
    system.access.single_sign_on = true;
    system.access.requires_client = true;
    let sap = Simulator::start(system);
    assert_reads_all(&mut Connector::to(
        &sap,
        json!({"sap_client": "100", "sap_language": "de"}),
    ));
    assert_eq!(
        (sap.counters().sessions, sap.counters().failed_logons),
        (1, 0)
    );
    for request in sap.log().iter().map(|exchange| &exchange.request) {
        assert_eq!(request.method, "GET");
        assert_eq!(request.option("sap-language"), Some("DE"));
        assert_eq!(request.header("x-requested-with"), Some("XMLHttpRequest"));
    }
}

#[test]
fn a_wrong_password_costs_one_request_in_every_command() {
    let commands: [&[&str]; 5] = [
        &["check"],
        &["discover"],
        &["read", "--catalog", "catalog.json"],
        &["services"],
        &["preview", "A_Product"],
    ];
    for command in commands {
        let sap = basic_sap();
        let mut connector = Connector::to(&sap, json!({"max_concurrent_requests": 16}));
        let streams = connector.discover().streams().to_vec();
        connector.write(
            "catalog.json",
            &crate::support::configured_catalog(streams, "full_refresh"),
        );
        connector.config["credentials"]["password"] = "wrong-pw".into();
        connector.config["services"] = json!([
            "API_BUSINESS_PARTNER",
            "API_SALES_ORDER_SRV",
            "API_PRODUCT_SRV",
            "Z*"
        ]);
        sap.reset_records();
        // Time for any other request to start, if it could.
        sap.on_request(|_, _| Some(Fault::Delay(Duration::from_millis(100))));

        let run = connector.run(command);
        assert_eq!(
            (sap.counters().requests, sap.counters().failed_logons),
            (1, 1),
            "{command:?}"
        );
        let message = match command[0] {
            "check" => run.connection().unwrap_err(),
            "discover" | "read" => run.failure("config_error"),
            _ => &run.stderr,
        };
        assert!(
            message.contains("SAP refused the user or password"),
            "{command:?}: {message}"
        );
    }
}

#[test]
fn a_logon_page_with_status_403_or_a_redirect_out_of_the_service_costs_one_request() {
    for (fault, words) in [
        (
            html(403, "<title>Anmeldung fehlgeschlagen</title>"),
            "refused the user or password",
        ),
        (
            html(403, "<input type=\"password\">"),
            "refused the user or password",
        ),
        (redirect("/sap/public/bc/icf/logon"), "redirecting"),
    ] {
        let sap = basic_sap();
        sap.on_request(move |_, _| Some(fault.clone()));
        let run = read(&mut Connector::to(&sap, json!({})));
        assert!(run.failure("config_error").contains(words), "{words}");
        assert_eq!(sap.counters().requests, 1, "{words}");
    }
}

#[test]
fn replies_from_in_front_of_the_logon_do_not_count_as_a_logon() {
    let sap = Simulator::start(system(Logon::Basic("USER".into(), "another".into())));
    let gateway = sap_simulator::Reply::json(
        503,
        json!({"error": {"code": "503", "message": "Starting"}}),
    );
    sap.on_request(move |request, _| {
        Some(match request.number {
            1 => Fault::Reply(gateway.clone()),
            2 => html(404, "No route"),
            _ => Fault::Delay(Duration::from_millis(300)),
        })
    });
    Connector::to(&sap, json!({}))
        .check()
        .connection()
        .unwrap_err();
    assert_eq!(sap.counters().failed_logons, 1);
}

#[test]
fn a_password_changed_in_mid_read_is_refused_only_in_the_requests_in_flight() {
    for in_flight in [1, 4] {
        let sap = basic_sap();
        sap.on_request(|request, system| {
            if is_later_page(request) {
                system.access.logon = Logon::Basic("USER".into(), "changed".into());
            }
            None
        });
        let run = read(&mut Connector::to(
            &sap,
            json!({"max_concurrent_requests": in_flight}),
        ));
        assert!(
            run.failure("config_error")
                .contains("SAP refused the user or password")
        );
        assert!(
            (1..=in_flight).contains(&sap.counters().failed_logons),
            "{:?}",
            sap.counters()
        );
    }
}

#[test]
fn a_logon_page_in_mid_read_is_the_last_request() {
    let sap = basic_sap();
    fail_later_pages(&sap, 1, Fault::LogonPage);
    let run = read(&mut Connector::to(
        &sap,
        json!({"max_concurrent_requests": 1}),
    ));
    assert!(run.failure("config_error").contains("logon page"));
    assert!(sap.log().last().unwrap().fault.is_some());
}

#[test]
fn a_passing_web_page_is_survived_and_a_lasting_one_is_asked_for_three_times() {
    let sap = basic_sap();
    let maintenance = html(200, "<title>Back soon</title>");
    fail_later_pages(&sap, 1, maintenance.clone());
    let mut connector = Connector::to(&sap, json!({"max_concurrent_requests": 1}));
    assert_reads_all(&mut connector);

    sap.reset_records();
    sap.on_request(move |request, _| {
        (request.resource() != "$metadata").then(|| maintenance.clone())
    });
    assert!(
        read(&mut connector)
            .failure("transient_error")
            .contains("Back soon")
    );
    assert_eq!(
        sap.log()
            .iter()
            .filter(|exchange| exchange.fault.is_some())
            .count(),
        3
    );
}

#[test]
fn a_session_that_sap_has_ended_is_replaced() {
    let sap = basic_sap();
    let mut ended = None;
    sap.on_request(move |request, _| {
        let cookie = request
            .header("cookie")
            .filter(|_| request.resource() != "$metadata")?;
        let session = cookie
            .split("; ")
            .find(|cookie| cookie.starts_with("SAP_SESSIONID"))?;
        (ended.get_or_insert(session.to_owned()) == session)
            .then(|| html(400, "400 Session timed out"))
    });
    assert_reads_all(&mut Connector::to(
        &sap,
        json!({"max_concurrent_requests": 1}),
    ));
    assert_eq!(sap.counters().sessions, 2);
}

#[test]
fn an_api_key_reaches_a_sandbox_under_its_path_prefix() {
    let mut system = system(Logon::ApiKey(API_KEY.into()));
    system.path_prefix = "/s4hanacloud".into();
    let sap = Simulator::start(system);
    assert_reads_all(&mut Connector::to(
        &sap,
        json!({"credentials": {"auth_type": "api_key", "api_key": API_KEY}}),
    ));
}

#[test]
fn one_token_serves_all_requests_wherever_the_secret_must_go() {
    for place in ["basic", "body"] {
        let mut system = oauth_system();
        system.access.secret_in_body = place == "body";
        let sap = Simulator::start(system);
        let mut credentials = oauth_credentials(&sap);
        credentials["client_authentication"] = place.into();
        credentials["scope"] = "A B".into();
        assert_reads_all(&mut Connector::to(
            &sap,
            json!({"credentials": credentials}),
        ));
        assert_eq!(
            (sap.counters().tokens, sap.counters().failed_logons),
            (1, 0)
        );
        assert!(sap.log()[0].request.body.contains("scope=A+B"));
    }
}

#[test]
fn a_token_that_would_expire_during_a_pause_is_renewed_in_time() {
    let mut system = oauth_system();
    system.access.token_lifetime = TimeDelta::seconds(2);
    let sap = Simulator::start(system);
    fail_later_pages(&sap, 1, Fault::RetryAfter(429, "2".into()));
    assert_reads_all(&mut Connector::to(
        &sap,
        json!({"credentials": oauth_credentials(&sap)}),
    ));
    assert_eq!(sap.counters().failed_logons, 0);
    assert!(sap.counters().tokens >= 2);
}

#[test]
fn a_revoked_token_is_renewed_once_and_the_same_page_is_replayed() {
    let sap = Simulator::start(oauth_system());
    let mut is_revoked = false;
    sap.on_request(move |request, system| {
        if is_later_page(request) && !std::mem::replace(&mut is_revoked, true) {
            system.access.end_sessions();
        }
        None
    });
    assert_reads_all(&mut Connector::to(
        &sap,
        json!({"credentials": oauth_credentials(&sap)}),
    ));
    assert_eq!(sap.counters().tokens, 2);
    let log = sap.log();
    let refused = log
        .iter()
        .find(|exchange| exchange.status == 401 && is_later_page(&exchange.request))
        .unwrap();
    assert!(
        log.iter()
            .any(|exchange| exchange.status == 200 && exchange.request.url == refused.request.url)
    );
}

#[test]
fn a_wrong_client_secret_is_sent_once() {
    let sap = Simulator::start(system(Logon::OAuth(CLIENT_ID.into(), "another".into())));
    read(&mut Connector::to(
        &sap,
        json!({"credentials": oauth_credentials(&sap)}),
    ))
    .failure("config_error");
    assert_eq!(sap.counters().requests, 1);
}

#[test]
fn a_second_refused_token_ends_the_run_and_neither_server_sees_the_others_secrets() {
    let (sap, token_service) = (
        Simulator::start(oauth_system()),
        Simulator::start(oauth_system()),
    );
    let headers = json!([{"name": "X-Gateway-Key", "value": "gateway-key"}]);
    let settings = json!({"credentials": oauth_credentials(&token_service), "headers": headers});
    read(&mut Connector::to(&sap, settings)).failure("config_error");
    assert_eq!(
        (sap.counters().requests, token_service.counters().requests),
        (2, 2)
    );
    assert!(sap.log().iter().all(|exchange| {
        exchange
            .request
            .header("authorization")
            .unwrap()
            .starts_with("Bearer ")
    }));
    assert!(
        token_service
            .log()
            .iter()
            .all(|exchange| exchange.request.header("x-gateway-key").is_none())
    );
}
