//! Every failure names its cause and remedy as the troubleshooting page does, and shows no secret.

use std::{collections::BTreeSet, net::TcpListener};

use openssl::ssl::{SslAcceptorBuilder, SslVersion};
use sap_simulator::{Reply, ServiceStatus};

use super::{certificates::Subject, proxy::Proxy, *};

const CONFIG: Option<&str> = Some("config_error");
const TRANSIENT: Option<&str> = Some("transient_error");
const SYSTEM: Option<&str> = Some("system_error");
/// The fault goes away, so its message is a warning.
const PASSES: Option<&str> = None;

type Setup = (Simulator, Connector);

/// The words on the troubleshooting page, words of the remedy, the failure type, and the way there.
type Case = (
    &'static str,
    &'static str,
    Option<&'static str>,
    fn() -> Setup,
);

#[rustfmt::skip]
const CASES: &[Case] = &[
    ("The host name was not found in DNS", "base_url", TRANSIENT, || set(json!({"base_url": "sap.invalid"}))),
    ("The connection was refused", "SMICM", TRANSIENT, closed_port),
    ("The connection broke before a reply came", "SMICM", PASSES, || once(Fault::Reset)),
    ("The proxy refused its credentials", "proxy_url", CONFIG, || proxied(Proxy::start().url_with("pr0xy-wrong"))),
    ("The proxy refused its credentials", "proxy_url", CONFIG, || set(json!({"proxy_url": Proxy::start().url_with("pr0xy-wrong")}))),
    ("The proxy would not connect", "allow", TRANSIENT, || proxied(Proxy::start().url())),
    ("The TLS certificate is not trusted", "ca_certificate", CONFIG, untrusted),
    ("The TLS certificate is for another host name", "STRUST", CONFIG, || tls(Subject::named("other.invalid"), |_| {})),
    ("The TLS certificate has expired or is not yet valid", "STRUST", CONFIG, || tls(Subject::loopback().days_left(-1), |_| {})),
    ("No TLS version or cipher suite is shared", "ssl/ciphersuites", CONFIG, || tls(Subject::loopback(), offer_no_usable_cipher)),
    ("The port does not speak TLS", "SMICM", CONFIG, plain_port),
    ("A trusted client certificate is required", "STRUST", CONFIG, unknown_client_certificate),
    ("SAP refused the user or password", "SU01", CONFIG, || with(|system| system.access.fails_to_lock = 0)),
    ("SAP refused the user or password", "in client 200", CONFIG, || set(json!({"sap_client": "200"}))),
    ("SAP refused the user or password", "Communication Users", CONFIG, || always(Fault::Reply(Reply::json(200, "{}").header("sap-err-id", "ICFLOGONREQUIRED")))),
    ("SAP sent a logon page in place of data", "SAML", CONFIG, || always(Fault::LogonPage)),
    ("SAP sent a logon page in place of data", "SICF", CONFIG, || always(html(401, "<input name=\"SAMLRequest\">"))),
    ("SAP redirects to another address", "SAML", CONFIG, || always(redirect("https://idp.invalid/sso"))),
    ("SAP redirects to HTTPS", "base_url", CONFIG, redirect_to_https),
    ("SAP keeps redirecting the request", "SICF", CONFIG, || always(redirect("again"))),
    ("SAP refused the client certificate", "CERTRULE", CONFIG, unmapped_client_certificate),
    ("The API key was refused", "api.sap.com", CONFIG, || set(json!({"credentials": {"api_key": API_KEY}}))),
    ("The token service refused the OAuth client", "Bad credentials", CONFIG, || oauth(None)),
    ("No token service answers at token_url", "/oauth/token", CONFIG, || oauth(Some(html(404, "")))),
    ("The token service's reply has no usable access_token", "token_url", CONFIG, || oauth(Some(token_reply("id_token")))),
    ("SAP refused a fresh OAuth token", "SOAUTH2", CONFIG, || oauth(Some(token_reply("access_token")))),
    ("The service is not active in SAP", "/IWFND/MAINT_SERVICE", CONFIG, || service_is(ServiceStatus::Inactive)),
    ("The service's node is not active in SICF", "Communication Arrangements", CONFIG, || always(html(403, "Service cannot be reached"))),
    ("The user is not authorised to read this", "PFCG", CONFIG, || service_is(ServiceStatus::Forbidden)),
    ("Nothing was found at this path", "base_url", CONFIG, wrong_prefix),
    ("SAP refused the query", "transaction ", CONFIG, || set(json!({"stream_settings": [{"entity_set": "A_Product", "filter": "CreationDate eq 'x'"}]}))),
    ("A web page came in place of data", "base_url", TRANSIENT, || always(html(200, "<title>Welcome</title>"))),
    ("asks for fewer requests", "max_requests_per_minute", TRANSIENT, || always(Fault::RetryAfter(429, "86400".into()))),
    ("SAP is busy or down for maintenance", "Try again later", TRANSIENT, || always(Fault::RetryAfter(503, "86400".into()))),
    ("did not finish its reply within", "request_timeout_seconds", TRANSIENT, stalled),
    ("SAP failed to answer the query", "ST22", TRANSIENT, || always(Fault::RetryAfter(500, "86400".into()))),
    ("SAP's reply is larger than the limit of 256 MB", "page_size", SYSTEM, || always(Fault::Oversized(257 << 20))),
];

fn to(sap: Simulator, settings: Value) -> Setup {
    let mut connector = Connector::to(&sap, settings);
    connector.config["services"] = json!(["API_PRODUCT_SRV"]);
    secrets::add_header(&mut connector);
    (sap, connector)
}

fn set(settings: Value) -> Setup {
    to(basic_sap(), settings)
}

fn with(change: impl FnOnce(&mut System)) -> Setup {
    let setup = set(json!({}));
    setup.0.with(change);
    setup
}

fn always(fault: Fault) -> Setup {
    let setup = set(json!({}));
    setup.0.on_request(move |_, _| Some(fault.clone()));
    setup
}

fn once(fault: Fault) -> Setup {
    let setup = set(json!({}));
    let mut fault = Some(fault);
    setup.0.on_request(move |_, _| fault.take());
    setup
}

fn service_is(status: ServiceStatus) -> Setup {
    with(|system| system.service("API_PRODUCT_SRV").status = status)
}

fn wrong_prefix() -> Setup {
    with(|system| system.path_prefix = "/gw".into())
}

fn stalled() -> Setup {
    let mut setup = always(Fault::Stall);
    setup.1.config["request_timeout_seconds"] = 1.into();
    setup
}

fn redirect_to_https() -> Setup {
    let setup = set(json!({}));
    let secure = setup.0.url().replace("http:", "https:");
    setup.0.on_request(move |_, _| Some(redirect(&secure)));
    setup
}

fn closed_port() -> Setup {
    // A port that is bound but not listened on cannot be taken by another test.
    let socket = tokio::net::TcpSocket::new_v4().unwrap();
    socket.bind(([127, 0, 0, 1], 0).into()).unwrap();
    let address = socket.local_addr().unwrap();
    std::mem::forget(socket);
    set(json!({"base_url": address.to_string()}))
}

/// Answers a TLS handshake as a web server's plain port does.
fn plain_port() -> Setup {
    use std::io::Write;
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap();
    std::thread::spawn(move || {
        for mut client in listener.incoming().flatten() {
            client.write_all(b"HTTP/1.1 400 Bad Request\r\n\r\n").ok();
            std::io::copy(&mut client, &mut std::io::sink()).ok();
        }
    });
    set(json!({"base_url": address.to_string()}))
}

fn proxied(proxy_url: String) -> Setup {
    set(json!({"base_url": "sap.invalid", "proxy_url": proxy_url}))
}

fn tls(subject: Subject, adjust: fn(&mut SslAcceptorBuilder)) -> Setup {
    let certificate = subject.self_signed();
    let mut server = certificate.server();
    adjust(&mut server);
    to(
        Simulator::start_tls(basic_system(), server.build()),
        json!({"ca_certificate": certificate.pem()}),
    )
}

fn offer_no_usable_cipher(server: &mut SslAcceptorBuilder) {
    server
        .set_max_proto_version(Some(SslVersion::TLS1_2))
        .unwrap();
    server.set_cipher_list("PSK").unwrap();
}

fn untrusted() -> Setup {
    let mut setup = tls(Subject::loopback(), |_| {});
    setup.1.config["ca_certificate"] = Value::Null;
    setup
}

fn unmapped_client_certificate() -> Setup {
    let mut setup = tls(Subject::loopback(), |_| {});
    setup.1.config["credentials"] = Subject::named("airbyte").self_signed().credentials();
    setup
}

fn unknown_client_certificate() -> Setup {
    let mut setup = tls(Subject::loopback(), |server| {
        server
            .set_max_proto_version(Some(SslVersion::TLS1_2))
            .unwrap();
        server.set_verify(openssl::ssl::SslVerifyMode::PEER);
    });
    setup.1.config["credentials"] = Subject::named("airbyte").self_signed().credentials();
    setup
}

/// An OAuth logon to a system that knows only passwords, with this answer to the token request.
fn oauth(answer: Option<Fault>) -> Setup {
    let sap = basic_sap();
    sap.on_request(move |request, _| answer.clone().filter(|_| request.method == "POST"));
    let credentials = oauth_credentials(&sap);
    to(sap, json!({"credentials": credentials}))
}

fn token_reply(name: &str) -> Fault {
    Fault::Reply(Reply::json(200, json!({name: "bearer-of-another-system"})))
}

fn assert_diagnosed(&(cause, remedy, failure_type, setup): &Case) {
    for command in [&["check"][..], &["read", "--stream", "A_Product"]] {
        let (_sap, connector) = setup();
        let run = connector.run(&[command, &["--debug"]].concat());
        secrets::assert_none_shown(&connector, &run);
        let message = match (failure_type, command[0]) {
            (None, _) => &run.logs(),
            (Some(_), "check") => run.connection().unwrap_err(),
            (Some(failure_type), _) => run.failure(failure_type),
        };
        assert!(
            message.contains(cause) && message.contains(remedy),
            "{cause}, {command:?}: {message}"
        );
    }
}

#[test]
fn every_failure_names_its_cause_and_remedy_and_no_secret() {
    std::thread::scope(|scope| {
        for cases in CASES.chunks(3) {
            scope.spawn(|| cases.iter().for_each(assert_diagnosed));
        }
    });
}

#[test]
fn the_troubleshooting_page_quotes_exactly_these_messages() {
    let page = include_str!("../../docs/troubleshooting.md");
    let quoted: BTreeSet<_> = page
        .lines()
        .filter_map(|line| Some(line.strip_prefix("| `")?.split_once('`')?.0))
        .collect();
    assert_eq!(quoted, CASES.iter().map(|case| case.0).collect());
}

#[test]
fn a_wrong_port_is_reported_once() {
    let (_sap, mut connector) = closed_port();
    connector.config["services"] = Value::Null;
    let run = connector.check();
    assert_eq!(
        run.stdout.matches("The connection was refused").count(),
        1,
        "{}",
        run.stdout
    );
}

#[test]
fn check_reports_every_failing_service_at_once() {
    let mut system = basic_system();
    system.service("API_PRODUCT_SRV").status = ServiceStatus::Forbidden;
    let services = json!({"services": ["API_PRODUCT_SRV", "API_SALES_ORDER_SRV", "Z_MISSING_SRV"]});
    let run = Connector::to(&Simulator::start(system), services).check();
    let message = run.connection().unwrap_err();
    for words in [
        "API_PRODUCT_SRV",
        "not authorised",
        "Z_MISSING_SRV",
        "/IWFND/MED/170",
    ] {
        assert!(message.contains(words), "{message}");
    }
    assert!(!message.contains("API_SALES_ORDER_SRV"), "{message}");
}
