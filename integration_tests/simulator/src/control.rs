//! An endpoint through which programs in other languages steer the simulator.

use std::panic::{AssertUnwindSafe, catch_unwind};

use serde_json::{Value as Json, json};

use crate::data::system::System;
use crate::wire::message::{Reply, Request};
use crate::wire::server::Shared;

pub(crate) const PATH: &str = "/_simulator/";

pub(crate) fn answer(shared: &Shared, request: &Request) -> Reply {
    let route = || match (request.method.as_str(), request.path.strip_prefix(PATH)?) {
        ("POST", "change") => match serde_json::from_str(&request.body).ok()? {
            Json::Array(changes) => changes
                .iter()
                .map(|one| change(&mut shared.write(), one))
                .collect(),
            one => change(&mut shared.write(), &one),
        },
        ("POST", "reset") => {
            shared.reset_records();
            Some(json!(true))
        }
        ("GET", "counters") => {
            let counters = shared.counters();
            Some(json!({
                "requests": counters.requests, "peak_concurrency": counters.peak_concurrency,
                "failed_logons": counters.failed_logons, "sessions": counters.sessions,
                "rows_sent": counters.rows_sent, "bytes_sent": counters.bytes_sent, "cost_seconds": counters.cost.as_secs_f64(),
            }))
        }
        ("GET", path) => Some(
            shared
                .write()
                .table(path.strip_prefix("rows/")?)
                .rows()
                .into(),
        ),
        _ => None,
    };
    // The Rust API panics on an unknown set, column or value; here that is the caller's mistake.
    match catch_unwind(AssertUnwindSafe(route)) {
        Ok(Some(result)) => Reply::json(200, result),
        Ok(None) => Reply::json(
            400,
            json!({ "error": "not a control request that the simulator's guide lists" }),
        ),
        Err(panic) => Reply::json(400, json!({ "error": panic.downcast_ref::<String>() })),
    }
}

fn change(system: &mut System, change: &Json) -> Option<Json> {
    let text = |name: &str| change[name].as_str();
    let row = change["row"].clone();
    Some(match text("action")? {
        "insert" => json!(system.table(text("table")?).insert(row)),
        "edit" => json!(system.table(text("table")?).edit(row)),
        "delete" => json!(system.table(text("table")?).delete(row)),
        "new_order" => json!(system.new_order(change["items"].as_u64().unwrap_or(1) as usize)),
        "edit_order" => json!(system.edit_order(text("key")?, row)),
        "delete_order" => json!(system.delete_order(text("key")?)),
        "new_partner" => json!(system.new_partner(text("name")?)),
        "edit_partner" => json!(system.edit_partner(text("key")?, row)),
        "delete_partner" => json!(system.delete_partner(text("key")?)),
        _ => return None,
    })
}
