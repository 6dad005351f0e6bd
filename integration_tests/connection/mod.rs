//! The first connection: every logon, TLS, proxies, load limits, and errors that say what to do.

mod certificates;
mod diagnosis;
mod files;
mod load;
mod logon;
mod network;
mod proxy;
mod secrets;
mod tls;

use sap_simulator::{Fault, Logon, Request, Simulator, Size, System, TOKEN_PATH};
use serde_json::{Value, json};

use crate::support::{Connector, Run};

const ROWS: usize = 60;
/// The one that `Connector::to` logs on with.
const PASSWORD: &str = "s3cret-pw";
/// As BTP makes them: form-encoding would change both.
const CLIENT_ID: &str = "sb-x!b1|y!b2";
const CLIENT_SECRET: &str = "a+b/c=$d%";
const API_KEY: &str = "api-key-7f3a";

fn system(logon: Logon) -> System {
    let mut system = System::standard(Size::each(ROWS), 1);
    system.access.logon = logon;
    system
}

fn basic_system() -> System {
    system(Logon::Basic("USER".into(), PASSWORD.into()))
}

fn basic_sap() -> Simulator {
    Simulator::start(basic_system())
}

fn oauth_system() -> System {
    system(Logon::OAuth(CLIENT_ID.into(), CLIENT_SECRET.into()))
}

fn oauth_credentials(token_service: &Simulator) -> Value {
    json!({
        "auth_type": "oauth2",
        "client_id": CLIENT_ID,
        "client_secret": CLIENT_SECRET,
        "token_url": token_service.url() + TOKEN_PATH,
    })
}

/// Reads three streams of three services, each in several pages.
fn read(connector: &mut Connector) -> Run {
    connector.config["page_size"] = 20.into();
    connector.run(&[
        "read",
        "--debug",
        "--stream",
        "A_Product",
        "--stream",
        "A_SalesOrder",
        "--stream",
        "A_BusinessPartner",
    ])
}

#[track_caller]
fn assert_reads_all(connector: &mut Connector) -> Run {
    let run = read(connector).succeeded();
    assert_eq!(run.bodies("record").count(), 3 * ROWS);
    run
}

/// Whether the request continues a read of the products.
fn is_later_page(request: &Request) -> bool {
    request.resource() == "A_Product"
        && request.option("$filter").is_some()
        && request.option("$skip").is_none()
}

/// Spoils the first `times` requests that continue a read of the products.
fn fail_later_pages(sap: &Simulator, mut times: usize, fault: Fault) {
    sap.on_request(move |request, _| {
        times = times.checked_sub(usize::from(is_later_page(request)))?;
        is_later_page(request).then(|| fault.clone())
    });
}

fn html(status: u16, content: &str) -> Fault {
    Fault::Reply(sap_simulator::Reply::new(
        status,
        "text/html",
        format!("<html>{content}</html>"),
    ))
}

fn redirect(location: &str) -> Fault {
    Fault::Reply(sap_simulator::Reply::new(302, "text/html", "").header("location", location))
}
