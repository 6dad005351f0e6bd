//! Plays one scenario: Airbyte's loop of syncs, with SAP changing and failing underneath.

use std::fmt;
use std::sync::{Arc, Mutex};

use chrono::{DateTime, TimeDelta, Utc};
use fastrand::Rng;
use sap_simulator::Simulator;
use serde_json::{Value, json};

use crate::disturbance::{Disturbance, MOST_REQUESTS};
use crate::judge::{Run, Snapshot, Verdict, holds_token};
use crate::replica::Replica;
use crate::scenario::{Mode, Scenario, Sync, Trouble, one_in};
use crate::support::{self, Connector};
use crate::world::{FILTER, PARENT, Revision, SERVICE, World};

/// What the scenarios amounted to, which shows that the checks had something to check.
#[derive(Debug, Default, Clone, Copy)]
pub struct Tally {
    replicas: usize,
    loud_failures: usize,
    crashes: usize,
    requests: usize,
}

impl Tally {
    pub fn add(self, other: &Self) -> Self {
        Self {
            replicas: self.replicas + other.replicas,
            loud_failures: self.loud_failures + other.loud_failures,
            crashes: self.crashes + other.crashes,
            requests: self.requests + other.requests,
        }
    }
}

impl fmt::Display for Tally {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let Self {
            replicas,
            loud_failures,
            crashes,
            requests,
        } = self;
        write!(
            out,
            "{replicas} syncs left a replica, {loud_failures} failed loudly, {crashes} were cut short; {requests} requests"
        )
    }
}

struct Play<'a> {
    scenario: &'a Scenario,
    trace: bool,
    rng: Rng,
    sap: Simulator,
    world: Arc<Mutex<World>>,
    replica: Replica,
    /// When the stream's subscription was opened, and its first token.
    subscription: Option<(DateTime<Utc>, String)>,
    /// Airbyte's job, and for a full refresh SAP at its first attempt.
    job: (u64, Option<Snapshot>),
    /// Revisions up to this one need not have arrived.
    excused: Revision,
    tally: Tally,
}

pub fn play(scenario: &Scenario, trace: bool) -> Result<Tally, String> {
    let (world, system) = World::create(scenario);
    let mut play = Play {
        scenario,
        trace,
        rng: Rng::with_seed(scenario.seed.rotate_left(17) + 1),
        sap: Simulator::start(system),
        world: Arc::new(Mutex::new(world)),
        replica: Replica::default(),
        subscription: None,
        job: (1, None),
        excused: 0,
        tally: Tally::default(),
    };
    let sync_mode = if scenario.is_incremental() {
        "incremental"
    } else {
        "full_refresh"
    };
    let catalog = play
        .connector(Trouble::None)
        .catalog(&[scenario.entity_set()], sync_mode);
    for (index, sync) in scenario.syncs.iter().enumerate() {
        play.say(|| format!("\n=== sync {}: {sync:?}", index + 1));
        play.sync(sync, &catalog)
            .map_err(|broken| format!("sync {}: {broken}", index + 1))?;
    }
    Ok(play.tally)
}

impl Play<'_> {
    fn say(&self, line: impl FnOnce() -> String) {
        if self.trace {
            println!("{}", line());
        }
    }

    fn connector(&self, trouble: Trouble) -> Connector {
        let scenario = self.scenario;
        Connector::to(
            &self.sap,
            json!({
                "sap_client": "100",
                "services": [scenario.version.path(SERVICE)],
                "page_size": scenario.page_size,
                "max_concurrent_requests": scenario.concurrency,
                "lookback_minutes": scenario.lookback.num_minutes(),
                "request_timeout_seconds": if trouble == Trouble::Stall { 3 } else { 600 },
                "stream_settings": [{
                    "entity_set": scenario.entity_set(),
                    "filter": scenario.filtered.then_some(FILTER),
                    "parent": matches!(scenario.mode, Mode::Parent(..)).then_some(PARENT),
                    "detect_deletes": scenario.detect_deletes,
                    "skip_initial_load": scenario.skip_initial_load,
                }],
            }),
        )
    }

    fn sync(&mut self, sync: &Sync, catalog: &Value) -> Verdict {
        let scenario = self.scenario;
        self.let_time_pass(sync);
        if sync.rewind {
            let kept = self
                .rng
                .usize(self.replica.states.len().min(1)..=self.replica.states.len());
            self.replica.states.truncate(kept);
        }
        let state = self.replica.states.last().cloned();
        let queue =
            |sap: &Simulator| sap.with(|system| system.table(scenario.entity_set()).queue_status());
        let (queue_before, began) = (queue(&self.sap), self.sap.with(|system| system.clock.now()));
        let start = {
            let world = self.world.lock().unwrap();
            Snapshot {
                revision: world.revision,
                rows: world.live.clone(),
            }
        };
        let (exit_code, messages) = self.read(sync, catalog.clone(), state.as_ref());

        let world = Arc::clone(&self.world);
        let world = world.lock().unwrap();
        let run = Run {
            scenario,
            sync,
            world: &world,
            start: &start,
            state: state.as_ref(),
            token_is_lost: state
                .as_ref()
                .is_some_and(|state| self.token_is_lost(state, &queue_before.tokens)),
            exit_code,
            messages: &messages,
            counters: self.sap.counters(),
            queue_before,
            queue_after: queue(&self.sap),
        };
        self.tally.requests += run.counters.requests;
        if run.counters.requests >= MOST_REQUESTS {
            return Err("the read does not end".to_owned());
        }
        run.keeps_the_rules()?;
        self.deliver(&run, began)
    }

    /// Judges the whole output, and then hands the destination what a crash leaves of it.
    fn deliver(&mut self, run: &Run, began: DateTime<Utc>) -> Verdict {
        let skipped_a_load = self.scenario.skip_initial_load
            && run.queue_after.initial_loads > run.queue_before.initial_loads;
        if run.is_excused() || skipped_a_load {
            self.excused = run.world.revision;
        }
        let since = if self.scenario.is_incremental() {
            run.start
        } else {
            self.job.1.get_or_insert_with(|| run.start.clone())
        };
        if run.succeeded() {
            let mut whole = self.replica.clone();
            whole.receive(run.messages, run.world);
            run.leaves_a_replica(&whole, since, self.excused)?;
        }
        let arrived = if run.sync.crash {
            self.crash_point(run.messages)
        } else {
            run.messages.len()
        };
        self.say(|| {
            format!(
                "--- exit {:?}; {arrived} of {} messages arrive",
                run.exit_code,
                run.messages.len()
            )
        });
        self.replica.receive(&run.messages[..arrived], run.world);
        if run.state.is_none() {
            self.subscription = run
                .queue_after
                .tokens
                .first()
                .map(|token| (began, token.clone()));
        }
        self.tally.replicas += usize::from(run.succeeded());
        self.tally.loud_failures += usize::from(!run.succeeded());
        self.tally.crashes += usize::from(run.sync.crash);

        let refresh_is_over = !self.scenario.is_incremental() && run.succeeded() && !run.sync.crash;
        if refresh_is_over {
            // A new job, which PyAirbyte would give the same id and the old state.
            self.job = (self.job.0 + u64::from(self.rng.bool()), None);
            self.replica.rows.clear();
            self.excused = 0;
        } else if run.token_is_lost && !run.succeeded() && self.rng.bool() {
            self.say(|| "--- the user clears the stream".to_owned());
            self.replica = Replica::default();
        }
        Ok(())
    }

    /// Any line, but more often one where claiming too much shows: just after a STATE, and best
    /// where a row is still to come that SAP sorts before one that has come.
    fn crash_point(&mut self, messages: &[Value]) -> usize {
        let rows = self.sap.rows(self.scenario.entity_set());
        let rank = |message: &Value| {
            rows.iter()
                .position(|row| row["Revision"] == message["record"]["data"]["Revision"])
        };
        let ranks: Vec<_> = messages.iter().map(rank).collect();
        let has_gap = |&count: &usize| {
            let furthest = ranks[..count].iter().flatten().max();
            ranks[count..]
                .iter()
                .flatten()
                .any(|rank| Some(rank) < furthest)
        };
        let mut after_states: Vec<_> = (1..=messages.len())
            .filter(|&count| messages[count - 1]["type"] == "STATE")
            .collect();
        after_states.pop();
        let with_gap: Vec<_> = after_states.iter().copied().filter(has_gap).collect();
        let telling = self.rng.choice(with_gap).or(self.rng.choice(after_states));
        let anywhere = self.rng.usize(..=messages.len());
        telling
            .filter(|_| !one_in(&mut self.rng, 3))
            .unwrap_or(anywhere)
    }

    fn token_is_lost(&self, state: &Value, tokens: &[String]) -> bool {
        let Some((opened, first_token)) = &self.subscription else {
            return false;
        };
        let odp = &self.scenario.odp;
        let age = self.sap.with(|system| system.clock.now()) - *opened;
        let is_newest = holds_token(state, &tokens[tokens.len().saturating_sub(1)..]);
        let may_be_purged =
            !is_newest && tokens.len() > 1 && age > odp.retention - TimeDelta::hours(1);
        // An interrupted initial load can be made good only from a listed token.
        let is_unlisted =
            !holds_token(state, tokens) && (odp.omit_links_set || odp.list_load_when_done);
        tokens.first() != Some(first_token) || may_be_purged || is_unlisted
    }

    fn let_time_pass(&mut self, sync: &Sync) {
        let (set, mut world) = (self.scenario.entity_set(), self.world.lock().unwrap());
        // Changes come at either end of the pause: just after a read is where a late commit hides.
        let pause_at = self.rng.usize(..=sync.changes_before);
        let now = self.sap.with(|system| {
            (0..pause_at).for_each(|_| world.change(system));
            system.clock.advance(sync.pause);
            (pause_at..sync.changes_before).for_each(|_| world.change(system));
            match sync.lose_subscription.then(|| self.rng.bool()) {
                Some(true) => system.take_over_subscription(set),
                Some(false) => system.delete_subscription(set),
                None => {}
            }
            system.clock.now()
        });
        let changes = std::mem::take(&mut world.diary);
        self.say(|| format!("{}\nSAP's clock shows {now}", changes.join("\n")));
    }

    fn read(
        &mut self,
        sync: &Sync,
        mut catalog: Value,
        state: Option<&Value>,
    ) -> (Option<i32>, Vec<Value>) {
        catalog["streams"][0]["sync_id"] = json!(self.job.0);
        self.sap.reset_records();
        let disturbance = Disturbance::begin(
            &self.sap,
            Arc::clone(&self.world),
            sync.clone(),
            self.rng.fork(),
        );
        let support::Run { code, messages, .. } = self
            .connector(sync.trouble)
            .read(&catalog, &json!(state.as_slice()));
        self.sap.clear_hook();
        self.say(|| disturbance.trace(&self.sap, &messages));
        (code, messages)
    }
}
