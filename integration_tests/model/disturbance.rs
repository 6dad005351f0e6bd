//! What SAP does to a read while it runs, and the account of it afterwards.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use fastrand::Rng;
use sap_simulator::{Exchange, Fault, Simulator};
use serde_json::Value;

use crate::scenario::{Sync, Trouble, one_in, pick};
use crate::world::World;

/// A read that gets this far would never end, so it is refused.
pub const MOST_REQUESTS: usize = 10_000;

/// The changes made during a read, each with the number of the request that it preceded.
#[derive(Default, Clone)]
pub struct Disturbance(Arc<Mutex<Vec<(usize, String)>>>);

impl Disturbance {
    /// Sets SAP to change and fail as `sync` says.
    pub fn begin(sap: &Simulator, world: Arc<Mutex<World>>, mut sync: Sync, mut rng: Rng) -> Self {
        let (mut count, spacing) = (0, pick(&mut rng, &[2, 4, 11]));
        let disturbance = Self::default();
        let changes = Arc::clone(&disturbance.0);
        sap.on_request(move |request, system| {
            count += 1;
            while sync.changes_during > 0 && count > 1 && one_in(&mut rng, spacing) {
                sync.changes_during -= 1;
                let mut world = world.lock().unwrap();
                world.change(system);
                changes
                    .lock()
                    .unwrap()
                    .extend(world.diary.drain(..).map(|change| (request.number, change)));
            }
            let jitter = (sync.jitter && one_in(&mut rng, 3))
                .then(|| Fault::Delay(Duration::from_millis(pick(&mut rng, &[1, 2, 4, 8, 30]))));
            // A refusal, since a needed count that dumps would cost half a minute of back-off.
            let count_fails = request.resource() == "$count"
                && system.tables().any(|table| table.quirks.failing_count);
            let otherwise = if count_fails {
                Some(Fault::Status(501))
            } else {
                jitter
            };
            if count >= MOST_REQUESTS {
                Some(Fault::Status(401))
            } else {
                next_fault(&mut sync.trouble, count, &mut rng).or(otherwise)
            }
        });
        disturbance
    }

    /// The requests with the changes between them, and then the messages.
    pub fn trace(&self, sap: &Simulator, messages: &[Value]) -> String {
        let (changes, mut lines) = (self.0.lock().unwrap(), Vec::new());
        for Exchange {
            request,
            status,
            rows,
            fault,
            ..
        } in sap.log()
        {
            let before = changes
                .iter()
                .filter(|(number, _)| *number == request.number);
            lines.extend(before.map(|(_, change)| format!("     SAP: {change}")));
            let options = request
                .query
                .iter()
                .filter(|(name, _)| name.starts_with(['$', '!']) && name != "$format");
            let options: Vec<_> = options
                .map(|(name, value)| format!("{name}={value}"))
                .collect();
            let fault = fault
                .map(|fault| format!(" ({fault:?})"))
                .unwrap_or_default();
            lines.push(format!(
                "{:4} {} {} -> {status}, {rows} rows{fault}",
                request.number,
                request.resource(),
                options.join(" & ")
            ));
        }
        lines.extend(messages.iter().map(brief));
        lines.join("\n")
    }
}

fn next_fault(trouble: &mut Trouble, request: usize, rng: &mut Rng) -> Option<Fault> {
    let busy = |status| Fault::RetryAfter(status, "0".to_owned());
    match *trouble {
        Trouble::Passing(left @ 1..) if one_in(rng, 5) => {
            *trouble = Trouble::Passing(left - 1);
            let broken = [
                Fault::Reset,
                Fault::LoseReply,
                Fault::CutBody,
                Fault::CutChunks,
                Fault::BrokenGzip,
            ];
            let refused = [
                Fault::Status(500),
                Fault::Status(502),
                Fault::Status(504),
                busy(429),
                busy(503),
            ];
            Some(pick(rng, &[broken, refused].concat()))
        }
        Trouble::Stall if one_in(rng, 4) => {
            *trouble = Trouble::None;
            Some(pick(rng, &[Fault::Stall, Fault::StallInBody]))
        }
        Trouble::Once(at) if request == at => {
            let false_success = [
                Fault::LogonPage,
                Fault::ErrorWith200,
                Fault::Empty,
                Fault::CutJson,
            ];
            Some(pick(
                rng,
                &[false_success, [400, 401, 403, 404].map(Fault::Status)].concat(),
            ))
        }
        Trouble::Lasting(from) if request >= from => {
            Some(Fault::RetryAfter(503, "86400".to_owned()))
        }
        _ => None,
    }
}

/// A message without its envelope.
fn brief(message: &Value) -> String {
    let paths = [
        "/record/data",
        "/state/stream/stream_state",
        "/log/message",
        "/trace/error/message",
        "/trace/stream_status/status",
        "/trace",
    ];
    let body = paths
        .iter()
        .find_map(|path| message.pointer(path))
        .unwrap_or(message);
    format!("{} {body}", message["type"].as_str().unwrap_or_default())
}
