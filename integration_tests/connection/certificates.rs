//! Certificates made for one test.

use chrono::Utc;
use openssl::{
    asn1::Asn1Time,
    bn::BigNum,
    ec::{EcGroup, EcKey},
    hash::MessageDigest,
    nid::Nid,
    pkey::{PKey, Private},
    ssl::{SslAcceptor, SslAcceptorBuilder, SslMethod, SslVerifyMode},
    x509::{
        X509, X509Name,
        extension::{BasicConstraints, SubjectAlternativeName},
    },
};
use serde_json::{Value, json};

/// A certificate with its key, and its issuers short of the root.
#[derive(Clone)]
pub struct Certified {
    pub chain: Vec<X509>,
    pub key: PKey<Private>,
}

/// What to certify. A name that is an IP address also becomes the alternative name.
pub struct Subject {
    pub name: &'static str,
    pub is_ca: bool,
    pub days_left: i64,
    pub key: PKey<Private>,
}

impl Subject {
    pub fn named(name: &'static str) -> Self {
        let curve = EcGroup::from_curve_name(Nid::X9_62_PRIME256V1).unwrap();
        let key = EcKey::generate(&curve).unwrap().try_into().unwrap();
        Self {
            name,
            is_ca: false,
            days_left: 365,
            key,
        }
    }

    pub fn authority(name: &'static str) -> Self {
        Self {
            is_ca: true,
            ..Self::named(name)
        }
    }

    pub fn loopback() -> Self {
        Self::named("127.0.0.1")
    }

    pub fn days_left(self, days_left: i64) -> Self {
        Self { days_left, ..self }
    }

    pub fn self_signed(self) -> Certified {
        self.certify(None)
    }

    pub fn issued_by(self, issuer: &Certified) -> Certified {
        self.certify(Some(issuer))
    }

    fn certify(self, issuer: Option<&Certified>) -> Certified {
        let in_days =
            |days: i64| Asn1Time::from_unix(Utc::now().timestamp() + days * 86_400).unwrap();
        let mut name = X509Name::builder().unwrap();
        name.append_entry_by_text("CN", self.name).unwrap();
        let name = name.build();
        let mut draft = X509::builder().unwrap();
        draft.set_version(2).unwrap();
        draft
            .set_serial_number(&BigNum::from_u32(1).unwrap().to_asn1_integer().unwrap())
            .unwrap();
        draft.set_subject_name(&name).unwrap();
        draft
            .set_issuer_name(issuer.map_or(&name, |issuer| issuer.chain[0].subject_name()))
            .unwrap();
        draft.set_pubkey(&self.key).unwrap();
        draft.set_not_before(&in_days(-100)).unwrap();
        draft.set_not_after(&in_days(self.days_left)).unwrap();
        if self.is_ca {
            draft
                .append_extension(BasicConstraints::new().ca().build().unwrap())
                .unwrap();
        }
        if self.name.parse::<std::net::IpAddr>().is_ok() {
            let names = SubjectAlternativeName::new()
                .ip(self.name)
                .build(&draft.x509v3_context(None, None));
            draft.append_extension(names.unwrap()).unwrap();
        }
        draft
            .sign(
                issuer.map_or(&self.key, |issuer| &issuer.key),
                MessageDigest::sha256(),
            )
            .unwrap();
        let mut chain = vec![draft.build()];
        let is_root = |issuer: &X509| {
            issuer
                .verify(&issuer.public_key().unwrap())
                .unwrap_or(false)
        };
        chain.extend(
            issuer
                .iter()
                .flat_map(|issuer| issuer.chain.clone())
                .filter(|issuer| !is_root(issuer)),
        );
        Certified {
            chain,
            key: self.key,
        }
    }
}

impl Certified {
    pub fn pem(&self) -> String {
        self.chain
            .iter()
            .map(|certificate| String::from_utf8(certificate.to_pem().unwrap()).unwrap())
            .collect()
    }

    pub fn key_pem(&self) -> String {
        String::from_utf8(self.key.private_key_to_pem_pkcs8().unwrap()).unwrap()
    }

    /// The config's `credentials` for a logon with this certificate.
    pub fn credentials(&self) -> Value {
        json!({"auth_type": "client_certificate", "certificate": self.pem(), "private_key": self.key_pem()})
    }

    /// A TLS server that presents this certificate.
    pub fn server(&self) -> SslAcceptorBuilder {
        let mut server = SslAcceptor::mozilla_intermediate_v5(SslMethod::tls()).unwrap();
        server.set_certificate(&self.chain[0]).unwrap();
        server.set_private_key(&self.key).unwrap();
        server
    }

    /// The same, but it insists on a client certificate from under `root`.
    pub fn server_for_clients_of(&self, root: &Self) -> SslAcceptorBuilder {
        let mut server = self.server();
        server
            .cert_store_mut()
            .add_cert(root.chain[0].clone())
            .unwrap();
        server.set_verify(SslVerifyMode::PEER | SslVerifyMode::FAIL_IF_NO_PEER_CERT);
        server
    }
}
