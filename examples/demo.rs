//! Shows the connector at work against a simulated SAP system: a full load, then only the changes.

use std::collections::BTreeMap;
use std::env;
use std::error::Error;
use std::process::{Command, ExitCode};
use std::time::{Duration, Instant};

use indicatif::{DecimalBytes, HumanCount};
use sap_simulator::{Logon, Service, Simulator, Size, System};
use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};
use source_sap_s4hana::airbyte::DELETED_AT;
use tempfile::TempDir;

const SIZE: Size = Size {
    partners: 2_000,
    orders: 20_000,
    products: 1_000,
};
const ODP_PROVIDER: &str = "EntityOfZSALESORDER";
const ODP_ROWS: usize = 1_000;
const USER: &str = "DEMO";
const PASSWORD: &str = "simulated";
const SAMPLE_COLUMNS: [&str; 7] = [
    "SalesOrder",
    "SoldToParty",
    "CreationDate",
    "LastChangeDateTime",
    "TotalNetAmount",
    "TransactionCurrency",
    "CompleteDeliveryIsDefined",
];
/// The columns that tell a person which version of a row this is.
const TELLING_COLUMNS: [&str; 3] = ["TotalNetAmount", "NetAmount", "BusinessPartnerFullName"];

type Result<T> = std::result::Result<T, Box<dyn Error>>;

fn main() -> ExitCode {
    // The demo starts itself, with arguments, as the connector.
    if env::args_os().len() > 1 {
        return source_sap_s4hana::commands::main();
    }
    if let Err(error) = demo() {
        eprintln!("The demo failed: {error}");
        return ExitCode::FAILURE;
    }
    ExitCode::SUCCESS
}

fn demo() -> Result<()> {
    let mut system = System::standard(SIZE, 1).with_service(Service::order_extractor(ODP_ROWS, 1));
    system.access.logon = Logon::Basic(USER.into(), PASSWORD.into());
    let sap = Simulator::start(system);
    let connector = Connector::configure(&sap)?;
    println!("A simulated SAP Gateway is running at {}.", sap.url());

    println!("\n1. Check the connection\n");
    let status = &connector.answer("check")?["connectionStatus"];
    if status["status"] != "SUCCEEDED" {
        return Err(text(&status["message"]).into());
    }
    println!("   {}", text(&status["message"]));

    println!("\n2. Discover the streams\n");
    let streams = Vec::<Stream>::deserialize(&connector.answer("discover")?["catalog"]["streams"])?;
    show_streams(&streams);

    println!("\n3. Load everything\n");
    show_load(&connector.read(&streams)?, &sap)?;

    println!("\n4. Change some rows in SAP\n");
    sap.with(change_rows);

    println!("\n5. Sync the incremental streams again\n");
    let incremental: Vec<_> = streams.into_iter().filter(Stream::is_incremental).collect();
    show_changes(&connector.read(&incremental)?, &incremental)?;

    println!("\nTo read your own system, go on with README.md.");
    Ok(())
}

fn show_streams(streams: &[Stream]) {
    println!("   {:27}{:22}{:>7}  Sync", "Stream", "Service", "Columns");
    for stream in streams {
        let columns = stream.json_schema.properties.len();
        let sync = if stream.json_schema.properties.contains_key(DELETED_AT) {
            "incremental, with deletes"
        } else if stream.is_incremental() {
            "incremental"
        } else {
            "full refresh"
        };
        let (name, service) = (&stream.name, &stream.namespace);
        println!("   {name:27}{service:22}{columns:7}  {sync}");
    }
}

fn show_load(load: &Run, sap: &Simulator) -> Result<()> {
    let records = load.records()?;
    let mut counts = BTreeMap::new();
    for record in &records {
        *counts.entry(record.stream).or_insert(0) += 1;
    }
    println!("   {:27}{:>8}{:>8}", "Stream", "Read", "In SAP");
    for (stream, read) in counts {
        let held = sap.with(|system| system.table(stream).count());
        println!("   {stream:27}{:>8}{:>8}", count(read), count(held));
    }
    let held = sap.with(|system| system.tables().map(|table| table.count()).sum());
    if records.len() != held {
        return Err(format!("{} rows were read of {held}", records.len()).into());
    }
    let seconds = load.took.as_secs_f64();
    println!(
        "\n   {} rows ({}) in {seconds:.1} s: {} rows/s, with the simulator on the same CPUs.",
        count(held),
        DecimalBytes(load.stdout.len() as u64),
        count((held as f64 / seconds) as usize),
    );
    if cfg!(debug_assertions) {
        println!("   This is an unoptimised build: add --release to see the real speed.");
    }
    let order = records.iter().find(|it| it.stream == "A_SalesOrder");
    let order = order.ok_or("no sales order was read")?.columns()?;
    println!(
        "\n   One sales order, in {} of its columns:\n",
        SAMPLE_COLUMNS.len()
    );
    for name in SAMPLE_COLUMNS {
        println!("     {name:27}{}", order.get(name).ok_or(name)?);
    }
    Ok(())
}

fn change_rows(system: &mut System) {
    system.edit_order("42", json!({"TotalNetAmount": "1234.56"}));
    println!("   Order 42 now totals 1234.56.");
    println!("   Order {} is new, with two items.", system.new_order(2));
    let partner = system.new_partner("Elbe Kranbau GmbH");
    println!("   Partner {partner} is new, and has no change date yet.");
    let provider = system.table(ODP_PROVIDER);
    provider.edit(json!({"SalesOrder": "7", "TotalNetAmount": "99.95"}));
    provider.delete(json!({"SalesOrder": "8"}));
    println!("   In the ODP source, order 7 now totals 99.95 and order 8 is deleted.");
}

fn show_changes(sync: &Run, streams: &[Stream]) -> Result<()> {
    let records = sync.records()?;
    let mut deletes = 0;
    for stream in streams {
        for record in records.iter().filter(|it| it.stream == stream.name) {
            let row = record.columns()?;
            let key = stream.source_defined_primary_key.iter().flatten();
            let key: Vec<_> = key
                .filter_map(|part| Some(row.get(part.as_str())?.get().trim_matches('"')))
                .collect();
            let news = if row.get(DELETED_AT).is_some_and(|it| it.get() != "null") {
                deletes += 1;
                "deleted".to_owned()
            } else {
                let column = |name| Some(format!("{name} = {}", row.get(name)?));
                let telling = TELLING_COLUMNS.into_iter().find_map(column);
                telling.unwrap_or_default()
            };
            let line = format!("   {:27}{:12}{news}", stream.name, key.join("/"));
            println!("{}", line.trim_end());
        }
    }
    if deletes == 0 {
        return Err("the delete did not arrive".into());
    }
    let seconds = sync.took.as_secs_f64();
    println!("\n   {} rows in {seconds:.2} s.", count(records.len()));
    Ok(())
}

fn count(number: usize) -> String {
    HumanCount(number as u64).to_string()
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

/// Runs the connector as Airbyte does: as a process, with its config and state in files.
struct Connector {
    folder: TempDir,
}

impl Connector {
    fn configure(sap: &Simulator) -> Result<Self> {
        let config = json!({
            "base_url": sap.url(),
            "credentials": {"auth_type": "basic", "username": USER, "password": PASSWORD},
            "services": ["API_BUSINESS_PARTNER", "API_SALES_ORDER_SRV", "API_PRODUCT_SRV", "ZSALES_ODP_SRV"],
            // Items have no change stamp of their own.
            "stream_settings": [{"entity_set": "A_SalesOrderItem", "parent": "A_SalesOrder"}],
        });
        let folder = TempDir::new()?;
        std::fs::write(folder.path().join("config.json"), config.to_string())?;
        Ok(Self { folder })
    }

    /// The message with which `check` or `discover` ends.
    fn answer(&self, command: &str) -> Result<Value> {
        let stdout = self.run(&[command])?.stdout;
        let last = stdout.lines().last().unwrap_or_default();
        Ok(serde_json::from_str(last)?)
    }

    fn read(&self, streams: &[Stream]) -> Result<Run> {
        let mut arguments = vec!["read", "--state=state.json", "--state-out=state.json"];
        arguments.extend(streams.iter().flat_map(|it| ["--stream", &it.name]));
        self.run(&arguments)
    }

    fn run(&self, arguments: &[&str]) -> Result<Run> {
        let started = Instant::now();
        let output = Command::new(env::current_exe()?)
            .args(arguments)
            .arg("--config=config.json")
            .current_dir(&self.folder)
            // A company's proxy cannot reach this machine's loopback address.
            .env("NO_PROXY", "127.0.0.1")
            .output()?;
        if !output.status.success() {
            return Err(String::from_utf8_lossy(&output.stderr).into());
        }
        Ok(Run {
            took: started.elapsed(),
            stdout: String::from_utf8(output.stdout)?,
        })
    }
}

struct Run {
    took: Duration,
    stdout: String,
}

impl Run {
    fn records(&self) -> Result<Vec<Record<'_>>> {
        let mut records = Vec::new();
        for line in self.stdout.lines() {
            records.extend(serde_json::from_str::<Message>(line)?.record);
        }
        Ok(records)
    }
}

#[derive(Deserialize)]
struct Message<'a> {
    #[serde(borrow)]
    record: Option<Record<'a>>,
}

#[derive(Deserialize)]
struct Record<'a> {
    stream: &'a str,
    data: &'a RawValue,
}

impl Record<'_> {
    /// The values stay text, so that amounts are shown with the very digits that were read.
    fn columns(&self) -> Result<BTreeMap<&str, &RawValue>> {
        Ok(serde_json::from_str(self.data.get())?)
    }
}

#[derive(Deserialize)]
struct Stream {
    name: String,
    namespace: String,
    json_schema: Schema,
    supported_sync_modes: Vec<String>,
    source_defined_primary_key: Vec<Vec<String>>,
}

#[derive(Deserialize)]
struct Schema {
    properties: BTreeMap<String, Value>,
}

impl Stream {
    fn is_incremental(&self) -> bool {
        self.supported_sync_modes.contains(&"incremental".into())
    }
}
