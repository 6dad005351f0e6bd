//! A stand-in for SAP Gateway, for tests, the demo and benchmarks. It is not SAP.
//!
//! A [`System`] holds [`Service`]s of [`Table`]s, and a [`Simulator`] serves each of them as OData
//! V2 and V4 on a loopback port. Queries are really evaluated, and wrong literals are refused.
//!
//! ```
//! use sap_simulator::*;
//! use serde_json::json;
//!
//! let items = Table::new("Items", [
//!     Property::alpha("Id", 10).key(),
//!     Property::decimal("Amount", 16, 2),
//!     Property::new("LastChangeDateTime", Edm::DateTimeOffset),
//! ])
//! .with_rows((1..=20).map(|id| json!({ "Id": id, "Amount": "1.50" })))
//! .with_quirks(Quirks { max_page: Some(5), ignore_skip: true, ..Quirks::default() });
//! let mut system = System::standard(Size::each(10), 1).with_service(Service::new("ZT_SRV", [items]));
//! system.access.logon = Logon::Basic("USER".into(), "secret".into());
//! let sap = Simulator::start(system);
//! assert!(sap.service_url("ZT_SRV", Version::V2).starts_with(&sap.url()));
//!
//! // Change anything between requests,
//! let order = sap.with(|system| system.new_order(2));
//! assert_eq!(sap.rows("A_SalesOrder")[10]["SalesOrder"], order);
//! // or just before each of them, and choose its fault.
//! sap.on_request(|request, system| {
//!     let later_page = request.resource() == "Items" && request.option("$filter").is_some();
//!     (later_page && system.table("Items").delete(json!({ "Id": 3 }))).then_some(Fault::CutBody)
//! });
//! assert!(sap.log().is_empty() && sap.counters().peak_concurrency == 0);
//! ```
//!
//! # Rows
//!
//! Rows go in and come out as plain JSON objects. Numbers may also be given as strings.
//!
//! | Type | Plain value |
//! |---|---|
//! | Boolean, integers | `true`, `7` |
//! | Decimal, Single, Double | `"1.50"` |
//! | Date, Time | `"2024-03-01"`, `"13:20:05"` |
//! | DateTime, DateTimeOffset | `"2024-03-01T10:11:12.1234567"`, the same with `Z` |
//! | Binary | standard base64 |
//! | any | `null`, [`raw`] JSON text, or [`poison`] |
//!
//! # Where each switch is
//!
//! | To get | Use |
//! |---|---|
//! | Restrictions that `$metadata` shows | [`Property`] and [`Table`] methods |
//! | Page caps, ignored options, odd links, dumps | [`Quirks`] |
//! | A lossy key | a `DateTimeOffset` key with values finer than a millisecond, read by V2 |
//! | A missing or wrong key | [`Table::declared_key`] |
//! | Broken connections and replies | [`Simulator::on_request`] and [`Fault`] |
//! | Delta queues | [`Table::odp`], [`Odp`], [`Service::order_extractor`] |
//! | Logon, clients, sessions | [`Access`] |
//! | Time, cost, gzip, URL limit, catalogs | the fields of [`System`] |
//! | Many rows | [`System::standard`], [`Table::generate`] |
//!
//! A large page is rendered on first use and then sent from memory, so warm a benchmark up once.
//!
//! # From other programs
//!
//! `cargo run -p sap-simulator -- --help` runs it alone. Under `/_simulator/` are `GET counters`,
//! `GET rows/SET`, `POST reset` and `POST change`, which takes one of these or a list of them:
//!
//! ```json
//! {"action": "insert | edit | delete", "table": "SET", "row": {}}
//! {"action": "edit_order | delete_order | edit_partner | delete_partner", "key": "7", "row": {}}
//! {"action": "new_order", "items": 2}
//! {"action": "new_partner", "name": "Hansa Handel AG"}
//! ```

mod control;
mod data;
mod gateway;
mod odp;
mod query;
mod standard;
mod wire;

use std::sync::{Mutex, MutexGuard, PoisonError};

pub use data::clock::Clock;
pub use data::property::{Edm, Property, Restriction, Scale};
pub use data::quirks::{LinkLoop, LinkStyle, NaturalOrder, Quirks};
pub use data::system::{Cost, Service, ServiceStatus, System};
pub use data::table::Table;
pub use data::value::{poison, raw};
pub use gateway::access::{Access, Logon, TOKEN_PATH};
pub use odp::{DeltaLink, Images, Odp, QueueStatus, Replay};
pub use query::Version;
pub use standard::Size;
pub use wire::fault::Fault;
pub use wire::message::{Reply, Request};
pub use wire::server::{Counters, Exchange, Simulator};

/// Locks even after a test has panicked, so that its own message is the one reported.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
