//! The simulated systems that are read.

use std::time::Duration;

use openssl::asn1::Asn1Time;
use openssl::hash::MessageDigest;
use openssl::pkey::PKey;
use openssl::rsa::Rsa;
use openssl::ssl::{SslAcceptor, SslMethod};
use openssl::x509::extension::SubjectAlternativeName;
use openssl::x509::{X509, X509Name};
use sap_simulator::{Cost, Edm, Logon, Property, Service, Simulator, Size, System, Table, Version};
use serde_json::{Value, json};

use crate::Result;
use crate::connector::Connector;

pub const USER: &str = "BENCH";
pub const PASSWORD: &str = "not-a-secret";
pub const SEED: u64 = 1;
/// The connector's default `page_size`, and the page cap of SAP's standard services.
pub const PAGE_ROWS: usize = 5_000;
pub const ORDER_SERVICE: &str = "API_SALES_ORDER_SRV";
pub const ORDERS: &str = "A_SalesOrder";

/// 20 ms a request and 5,000 rows a second; a skipped row costs 2% of a row that is sent.
pub const SLOW: Cost = Cost {
    per_request: Duration::from_millis(20),
    per_row: Duration::from_micros(200),
    per_skipped_row: Duration::from_micros(4),
    work_processes: Some(20),
};

/// A running system, and the one stream to read from it.
pub struct Workload {
    pub sap: Simulator,
    pub settings: Value,
    pub stream: &'static str,
    pub sync_mode: &'static str,
    pub rows: usize,
}

impl Workload {
    /// A full refresh of `stream`, over V2 and plain HTTP.
    pub fn new(system: System, service: &str, stream: &'static str) -> Self {
        Self::served_by(start(system), service, stream)
    }

    fn served_by(sap: Simulator, service: &str, stream: &'static str) -> Self {
        Self {
            rows: sap.with(|system| system.table(stream).count()),
            sap,
            settings: json!({ "services": [service] }),
            stream,
            sync_mode: "full_refresh",
        }
    }

    /// Sales orders of 76 properties.
    pub fn orders(count: usize) -> Self {
        Self::new(order_system(count), ORDER_SERVICE, ORDERS)
    }

    /// The same orders over V4.
    pub fn orders_v4(count: usize) -> Self {
        Self::new(
            order_system(count),
            &Version::V4.path(ORDER_SERVICE),
            ORDERS,
        )
    }

    /// The same orders over HTTPS.
    pub fn orders_tls(count: usize) -> Result<Self> {
        let (acceptor, certificate) = self_signed()?;
        let sap = Simulator::start_tls(with_logon(order_system(count)), acceptor);
        let mut workload = Self::served_by(sap, ORDER_SERVICE, ORDERS);
        workload.settings["ca_certificate"] = certificate.into();
        Ok(workload)
    }

    /// The tracked initial load of an ODP provider of orders.
    pub fn odp(count: usize) -> Self {
        let system = System::new([Service::order_extractor(count, SEED)]);
        Self {
            sync_mode: "incremental",
            ..Self::new(system, "ZSALES_ODP_SRV", "EntityOfZSALESORDER")
        }
    }

    /// A set `Rows` with these properties, which `fill` gives its rows.
    pub fn custom(properties: Vec<Property>, fill: impl FnOnce(Table) -> Table) -> Self {
        let mut table = fill(Table::new("Rows", properties));
        table.quirks.max_page = Some(PAGE_ROWS);
        Self::new(
            System::new([Service::new("ZBENCH_SRV", [table])]),
            "ZBENCH_SRV",
            "Rows",
        )
    }

    /// Seeded rows of a document number and further columns whose types take turns.
    pub fn generated(count: usize, width: usize, types: &[Edm]) -> Self {
        Self::custom(document(width, types), |table| table.generate(count, SEED))
    }

    /// The connector, with this stream selected.
    pub fn connector(&self) -> Result<Connector<'_>> {
        Connector::new(&self.sap, self.settings.clone())?
            .select(self.sync_mode, |name| name == self.stream)
    }
}

/// The types of a usual business document's columns, in their usual shares.
pub const USUAL_TYPES: [Edm; 8] = [
    Edm::String,
    Edm::String,
    Edm::Date,
    Edm::Decimal,
    Edm::String,
    Edm::String,
    Edm::Boolean,
    Edm::String,
];

/// A document number as the key, and `width - 1` more columns.
pub fn document(width: usize, types: &[Edm]) -> Vec<Property> {
    [
        vec![Property::alpha("Document", 10).key()],
        columns(width - 1, types),
    ]
    .concat()
}

/// Columns whose types take turns.
pub fn columns(count: usize, types: &[Edm]) -> Vec<Property> {
    let column = |(index, edm): (usize, &Edm)| {
        let name = format!("DocumentField{index:03}");
        let property = match edm {
            Edm::String => Property::string(&name, 10),
            Edm::Decimal => Property::decimal(&name, 16, 3),
            _ => Property::new(&name, edm.clone()),
        };
        property.label(&format!("Document Field {index}"))
    };
    types
        .iter()
        .cycle()
        .take(count)
        .enumerate()
        .map(column)
        .collect()
}

/// Serves a system that asks for the benchmark's user.
pub fn start(system: System) -> Simulator {
    Simulator::start(with_logon(system))
}

/// Fetches one of a simulator's URLs.
pub fn get(url: &str) -> Result<String> {
    let client = reqwest::Client::builder().no_proxy().build()?;
    let request = client.get(url).basic_auth(USER, Some(PASSWORD));
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()?;
    runtime.block_on(async { Ok(request.send().await?.error_for_status()?.text().await?) })
}

fn with_logon(mut system: System) -> System {
    system.access.logon = Logon::Basic(USER.into(), PASSWORD.into());
    system
}

fn order_system(orders: usize) -> System {
    System::standard(
        Size {
            orders,
            ..Size::each(1_000)
        },
        SEED,
    )
}

/// A TLS server for the loopback address, and its certificate as PEM.
fn self_signed() -> Result<(SslAcceptor, String)> {
    let key = PKey::from_rsa(Rsa::generate(2048)?)?;
    let mut name = X509Name::builder()?;
    name.append_entry_by_text("CN", "benchmark")?;
    let name = name.build();
    let mut draft = X509::builder()?;
    draft.set_version(2)?;
    draft.set_subject_name(&name)?;
    draft.set_issuer_name(&name)?;
    draft.set_pubkey(&key)?;
    draft.set_not_before(&*Asn1Time::from_unix(0)?)?;
    draft.set_not_after(&*Asn1Time::days_from_now(1)?)?;
    let address = SubjectAlternativeName::new()
        .ip("127.0.0.1")
        .build(&draft.x509v3_context(None, None))?;
    draft.append_extension(address)?;
    draft.sign(&key, MessageDigest::sha256())?;
    let certificate = draft.build();
    let mut acceptor = SslAcceptor::mozilla_intermediate_v5(SslMethod::tls())?;
    acceptor.set_private_key(&key)?;
    acceptor.set_certificate(&certificate)?;
    Ok((acceptor.build(), String::from_utf8(certificate.to_pem()?)?))
}
