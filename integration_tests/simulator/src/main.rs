//! Runs the simulator by itself, until it is killed.

use std::error::Error;
use std::path::PathBuf;
use std::time::Duration;

use clap::Parser;
use openssl::ssl::{SslAcceptor, SslFiletype, SslMethod};
use sap_simulator::{Cost, Logon, Service, Simulator, Size, System};

/// A stand-in for SAP Gateway on a loopback port. Its first line of output is its URL.
#[derive(Parser)]
struct Arguments {
    /// Port to listen on; 0 takes a free one
    #[arg(long, default_value_t = 0)]
    port: u16,
    /// Sales orders
    #[arg(long, default_value_t = 1000)]
    orders: usize,
    /// Business partners
    #[arg(long, default_value_t = 200)]
    partners: usize,
    /// Products
    #[arg(long, default_value_t = 100)]
    products: usize,
    /// Also offer ZSALES_ODP_SRV, whose provider EntityOfZSALESORDER has this many rows
    #[arg(long)]
    odp_rows: Option<usize>,
    /// Seed of the data
    #[arg(long, default_value_t = 1)]
    seed: u64,
    /// Most rows in a page
    #[arg(long, default_value_t = 5000)]
    page_cap: usize,
    /// Milliseconds that each request costs
    #[arg(long, default_value_t = 0)]
    request_ms: u64,
    /// Microseconds that each row costs; 200 gives 5,000 rows/s
    #[arg(long, default_value_t = 0)]
    row_us: u64,
    /// Microseconds that each skipped row costs
    #[arg(long, default_value_t = 0)]
    skipped_row_us: u64,
    /// Most requests worked on at once
    #[arg(long)]
    work_processes: Option<std::num::NonZeroUsize>,
    /// Compress replies
    #[arg(long)]
    gzip: bool,
    /// Accept only this user
    #[arg(long, requires = "password")]
    user: Option<String>,
    /// The user's password
    #[arg(long, requires = "user")]
    password: Option<String>,
    /// Serve HTTPS with the certificate chain in this PEM file
    #[arg(long, requires = "private_key")]
    certificate: Option<PathBuf>,
    /// The certificate's key, as a PEM file
    #[arg(long, requires = "certificate")]
    private_key: Option<PathBuf>,
}

fn main() -> Result<(), Box<dyn Error>> {
    let arguments = Arguments::parse();
    let size = Size {
        partners: arguments.partners,
        orders: arguments.orders,
        products: arguments.products,
    };
    let mut system = System::standard(size, arguments.seed);
    if let Some(rows) = arguments.odp_rows {
        system = system.with_service(Service::order_extractor(rows, arguments.seed));
    }
    system
        .tables()
        .for_each(|table| table.quirks.max_page = Some(arguments.page_cap));
    system.gzip = arguments.gzip;
    system.cost = Cost {
        per_request: Duration::from_millis(arguments.request_ms),
        per_row: Duration::from_micros(arguments.row_us),
        per_skipped_row: Duration::from_micros(arguments.skipped_row_us),
        work_processes: arguments.work_processes.map(Into::into),
    };
    if let Some((user, password)) = arguments.user.zip(arguments.password) {
        system.access.logon = Logon::Basic(user, password);
    }
    let tls = arguments
        .certificate
        .zip(arguments.private_key)
        .map(|(chain, key)| {
            let mut tls = SslAcceptor::mozilla_intermediate_v5(SslMethod::tls_server())?;
            tls.set_certificate_chain_file(chain)?;
            tls.set_private_key_file(key, SslFiletype::PEM)
                .map(|()| tls.build())
        });
    let simulator = Simulator::listen(system, arguments.port, tls.transpose()?)?;
    println!("{}", simulator.url());
    loop {
        std::thread::park();
    }
}
