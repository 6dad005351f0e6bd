//! Proxies, gateways, redirects and links: credentials go to the configured origin only.

use sap_simulator::{Reply, Version};

use super::{certificates::Subject, proxy::Proxy, *};

fn gateway_key() -> Value {
    json!({"headers": [{"name": "X-Gateway-Key", "value": "gateway-key"}]})
}

#[test]
fn extra_headers_go_with_every_request() {
    let sap = basic_sap();
    assert_reads_all(&mut Connector::to(&sap, gateway_key()));
    assert!(
        sap.log()
            .iter()
            .all(|exchange| exchange.request.header("x-gateway-key") == Some("gateway-key"))
    );
}

#[test]
fn the_proxy_comes_from_the_config_or_else_the_environment() {
    let certificate = Subject::loopback().self_signed();
    let sap = Simulator::start_tls(basic_system(), certificate.server().build());
    for (is_configured, no_proxy, is_used) in [
        (true, "127.0.0.1", true),
        (false, "", true),
        (false, "127.0.0.1", false),
    ] {
        let (configured, inherited) = (Proxy::start(), Proxy::start());
        let proxy_url = is_configured.then(|| configured.url());
        let mut connector = Connector::to(
            &sap,
            json!({"ca_certificate": certificate.pem(), "proxy_url": proxy_url}),
        );
        connector.env = vec![
            ("HTTPS_PROXY".into(), inherited.url()),
            ("NO_PROXY".into(), no_proxy.into()),
        ];
        assert_reads_all(&mut connector);
        assert_eq!(configured.has_tunnelled_to(sap.port()), is_configured);
        assert_eq!(
            inherited.has_tunnelled_to(sap.port()),
            is_used && !is_configured
        );
    }
    assert!(
        sap.log()
            .iter()
            .all(|exchange| exchange.request.header("proxy-authorization").is_none())
    );
}

#[test]
fn the_token_request_takes_the_proxy_too() {
    let certificate = Subject::loopback().self_signed();
    let token_service = Simulator::start_tls(oauth_system(), certificate.server().build());
    let sap = Simulator::start_tls(system(Logon::Open), certificate.server().build());
    let proxy = Proxy::start();
    let settings = json!({"credentials": oauth_credentials(&token_service), "ca_certificate": certificate.pem(), "proxy_url": proxy.url()});
    assert_reads_all(&mut Connector::to(&sap, settings));
    assert!(proxy.has_tunnelled_to(token_service.port()) && proxy.has_tunnelled_to(sap.port()));
}

#[test]
fn a_redirect_within_the_system_is_followed_in_the_same_client() {
    let mut system = basic_system();
    system.access.requires_client = true;
    let sap = Simulator::start(system);
    sap.on_request(|request, _| {
        (request.resource() == "$metadata" && request.option("moved").is_none())
            .then(|| redirect("$metadata?moved=1"))
    });
    assert_reads_all(&mut Connector::to(&sap, json!({"sap_client": 100})));
}

#[test]
fn a_redirect_to_another_port_gets_nothing() {
    let (sap, other) = (Simulator::start(oauth_system()), basic_sap());
    let mut settings = gateway_key();
    settings["credentials"] = oauth_credentials(&sap);
    for resource in ["token", "$metadata", "A_Product"] {
        let elsewhere = other.url();
        sap.on_request(move |request, _| {
            let moved = Reply::new(307, "text/plain", "")
                .header("location", &format!("{elsewhere}{}", request.url));
            (request.resource() == resource).then_some(Fault::Reply(moved))
        });
        read(&mut Connector::to(&sap, settings.clone())).failure("config_error");
    }
    assert_eq!(other.counters().requests, 0);
}

/// A system whose catalog's first page is empty and has this link, given the catalog's own path.
fn catalog_linking_to(link: impl Fn(&str) -> String + Send + 'static) -> Simulator {
    let mut system = basic_system();
    system.path_prefix = "/gw".into();
    let sap = Simulator::start(system);
    sap.on_request(move |request, _| {
        let page = json!({"d": {"results": [], "__next": link(request.path.strip_prefix("/gw")?)}});
        let is_first =
            request.resource() == "ServiceCollection" && request.option("page").is_none();
        is_first.then(|| Fault::Reply(Reply::json(200, page)))
    });
    sap
}

#[test]
fn a_link_to_another_port_is_requested_from_the_configured_system() {
    let other = basic_sap();
    let elsewhere = other.url();
    let sap = catalog_linking_to(move |path| format!("{elsewhere}{path}?page=2"));
    Connector::to(&sap, json!({"services": ["API_PRODUCT*"]}))
        .discover()
        .succeeded()
        .stream("A_Product");
    assert!(
        sap.log()
            .iter()
            .any(|exchange| exchange.request.option("page") == Some("2"))
    );
    assert_eq!(other.counters().requests, 0);
}

#[test]
fn no_link_or_redirect_leads_to_the_function_that_ends_a_subscription() {
    let linking = catalog_linking_to(|_| "TerminateDeltasForFacts".into());
    let redirecting = basic_sap();
    redirecting.on_request(|_, _| Some(redirect("TDeltForFacts")));
    for sap in [linking, redirecting] {
        let run = Connector::to(&sap, json!({"services": ["API_PRODUCT*"]})).discover();
        assert!(
            run.stdout.contains("terminates a delta subscription"),
            "{}",
            run.stdout
        );
        assert!(
            sap.log()
                .iter()
                .all(|exchange| !exchange.request.url.contains("ForFacts"))
        );
    }
}

#[test]
fn a_service_url_pasted_from_the_browser_is_all_the_address_that_is_needed() {
    let mut system = basic_system();
    system.path_prefix = "/gw".into();
    system.access.requires_client = true;
    let sap = Simulator::start(system);
    for version in [Version::V2, Version::V4] {
        let root = sap.service_url("API_PRODUCT_SRV", version);
        for tail in ["", "/", "/$metadata", "/%24metadata", "/A_Product('1')"] {
            let pasted = format!(
                " {}{tail}?sap-client=100&$format=json\n",
                root.trim_end_matches('/')
            );
            let run = Connector::to(&sap, json!({"base_url": pasted}))
                .discover()
                .succeeded();
            assert!(
                run.streams()
                    .iter()
                    .all(|stream| stream["name"].as_str().unwrap().starts_with("A_Product"))
            );
            run.stream("A_Product");
        }
    }
}
