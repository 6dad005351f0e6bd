//! Real handshakes with the certificates and cipher suites that SAP systems have.

use openssl::{
    rsa::Rsa,
    ssl::{SslVerifyMode, SslVersion},
    symm::Cipher,
};

use super::{certificates::Subject, *};

#[test]
fn a_private_ca_is_trusted_in_addition_to_the_systems_roots() {
    let (private, public) = (
        Subject::authority("Private").self_signed(),
        Subject::authority("Public").self_signed(),
    );
    for issuer in [&private, &public] {
        let sap = Simulator::start_tls(
            basic_system(),
            Subject::loopback().issued_by(issuer).server().build(),
        );
        let address = format!("127.0.0.1:{}", sap.port());
        let mut connector = Connector::to(
            &sap,
            json!({"base_url": address, "ca_certificate": private.pem()}),
        );
        std::fs::write(connector.path("roots.pem"), public.pem()).unwrap();
        connector
            .env
            .push(("SSL_CERT_FILE".into(), "roots.pem".into()));
        assert_reads_all(&mut connector);
    }
}

#[test]
fn a_self_signed_certificate_is_trusted_once_it_is_pasted() {
    // The last has its name only in the subject, as old systems do.
    for subject in [
        Subject::loopback(),
        Subject::authority("127.0.0.1"),
        Subject::named("localhost"),
    ] {
        let host = subject.name;
        let certificate = subject.self_signed();
        let sap = Simulator::start_tls(basic_system(), certificate.server().build());
        let settings = json!({"base_url": format!("{host}:{}", sap.port()), "ca_certificate": certificate.pem()});
        Connector::to(&sap, settings).check().connection().unwrap();
    }
}

#[test]
fn a_system_with_only_rsa_key_exchange_and_cbc_is_reached() {
    let key = Rsa::generate(2048).unwrap().try_into().unwrap();
    let certificate = Subject {
        key,
        ..Subject::loopback()
    }
    .self_signed();
    let mut server = certificate.server();
    server
        .set_max_proto_version(Some(SslVersion::TLS1_2))
        .unwrap();
    server.set_cipher_list("AES128-SHA").unwrap();
    let sap = Simulator::start_tls(basic_system(), server.build());
    Connector::to(&sap, json!({"ca_certificate": certificate.pem()}))
        .check()
        .connection()
        .unwrap();
}

#[test]
fn verification_can_be_skipped_with_a_warning() {
    let sap = Simulator::start_tls(
        basic_system(),
        Subject::named("other.invalid")
            .self_signed()
            .server()
            .build(),
    );
    let run = Connector::to(&sap, json!({"skip_tls_verification": true})).check();
    run.connection().unwrap();
    assert!(run.logs().contains("WARN skip_tls_verification is on"));
}

#[test]
fn a_client_certificate_goes_with_its_chain_and_alone_however_the_form_mangled_it() {
    let root = Subject::authority("Root").self_signed();
    let client =
        Subject::named("airbyte").issued_by(&Subject::authority("Issuing").issued_by(&root));
    let server = Subject::loopback()
        .issued_by(&root)
        .server_for_clients_of(&root);
    let sap = Simulator::start_tls(system(Logon::Open), server.build());
    for line_break in ["\n", "\r\n", " ", "\\n", ""] {
        let mangled = |pem: String| pem.replace('\n', line_break);
        let credentials = json!({
            "auth_type": "client_certificate", "username": "USER", "password": PASSWORD,
            "certificate": mangled(client.pem()), "private_key": mangled(client.key_pem()),
        });
        let settings = json!({"credentials": credentials, "ca_certificate": mangled(root.pem())});
        let run = assert_reads_all(&mut Connector::to(&sap, settings));
        assert!(!run.logs().contains("WARN"), "{}", run.logs());
    }
    assert!(
        sap.log()
            .iter()
            .all(|exchange| exchange.request.header("authorization").is_none())
    );
}

#[test]
fn one_file_with_a_traditional_key_and_the_chain_reversed_serves_both_fields() {
    let root = Subject::authority("Root").self_signed();
    let mut client =
        Subject::named("airbyte").issued_by(&Subject::authority("Issuing").issued_by(&root));
    client.chain.reverse();
    let key = client.key.ec_key().unwrap().private_key_to_pem().unwrap();
    let file = format!(
        "Bag Attributes\n{}{}",
        client.pem(),
        String::from_utf8(key).unwrap()
    );
    let server = Subject::loopback()
        .issued_by(&root)
        .server_for_clients_of(&root);
    let sap = Simulator::start_tls(system(Logon::Open), server.build());
    let settings = json!({"credentials": {"certificate": file, "private_key": file}, "ca_certificate": root.pem()});
    Connector::to(&sap, settings).check().connection().unwrap();
}

#[test]
fn a_leftover_certificate_is_not_presented_with_a_password() {
    let certificate = Subject::loopback().self_signed();
    let mut server = certificate.server();
    server.set_verify_callback(SslVerifyMode::PEER, |_, _| false);
    let sap = Simulator::start_tls(basic_system(), server.build());
    let mut connector = Connector::to(&sap, json!({"ca_certificate": certificate.pem()}));
    connector.config["credentials"]["certificate"] = certificate.pem().into();
    connector.config["credentials"]["private_key"] = certificate.key_pem().into();
    connector.check().connection().unwrap();
}

#[test]
fn an_unusable_client_certificate_is_refused_by_name_before_any_request() {
    let good = Subject::named("airbyte").self_signed();
    let with_key = |key: Vec<u8>| json!({"certificate": good.pem(), "private_key": String::from_utf8(key).unwrap()});
    let cipher = Cipher::aes_128_cbc();
    let sap = Simulator::start_tls(
        system(Logon::Open),
        Subject::loopback().self_signed().server().build(),
    );
    for (credentials, start) in [
        (
            Subject::named("airbyte")
                .days_left(-1)
                .self_signed()
                .credentials(),
            "credentials.certificate expired on",
        ),
        (
            with_key(
                good.key
                    .private_key_to_pem_pkcs8_passphrase(cipher, b"phrase")
                    .unwrap(),
            ),
            "credentials.private_key is encrypted",
        ),
        (
            with_key(
                good.key
                    .ec_key()
                    .unwrap()
                    .private_key_to_pem_passphrase(cipher, b"phrase")
                    .unwrap(),
            ),
            "credentials.private_key is encrypted",
        ),
        (
            with_key(Subject::named("other").self_signed().key_pem().into()),
            "credentials.private_key does not match",
        ),
        (
            with_key(good.key_pem()[..100].into()),
            "credentials.private_key must be the whole text",
        ),
    ] {
        let connector = Connector::to(
            &sap,
            json!({"credentials": credentials, "skip_tls_verification": true}),
        );
        let run = connector.run(&["check", "--debug"]);
        let message = run.connection().unwrap_err();
        assert!(message.starts_with(start), "{message}");
        secrets::assert_none_shown(&connector, &run);
    }
    assert_eq!(sap.counters().requests, 0);

    let run = Connector::to(&basic_sap(), json!({"credentials": good.credentials()})).check();
    assert!(
        run.connection()
            .unwrap_err()
            .starts_with("base_url must start with https://")
    );
}

#[test]
fn a_client_certificate_warns_thirty_days_before_it_expires() {
    let server = Subject::loopback().self_signed();
    let sap = Simulator::start_tls(system(Logon::Open), server.server().build());
    for (days_left, warns) in [(29, true), (31, false)] {
        let client = Subject::named("airbyte").days_left(days_left).self_signed();
        let run = Connector::to(
            &sap,
            json!({"credentials": client.credentials(), "ca_certificate": server.pem()}),
        )
        .check();
        run.connection().unwrap();
        assert_eq!(
            run.logs()
                .contains("WARN The client certificate expires on"),
            warns
        );
    }
}
