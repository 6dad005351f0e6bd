//! Change data capture from a delta queue.

use std::time::Duration;

use chrono::TimeDelta;
use sap_simulator::{DeltaLink, Fault, Images, Odp, Property, Replay, Simulator, System, Table};
use serde_json::{Value, json};

use crate::support::items::serve;
use crate::support::{Connector, Destination, Run};

const SET: &str = "EntityOfZ";
const TEXT: &str = "/BIC/ZTEXT";

/// A provider with 25 rows, a connector and a destination.
struct Pipeline {
    sap: Simulator,
    connector: Connector,
    catalog: Value,
    destination: Destination,
}

impl Pipeline {
    fn new(odp: Odp, mut settings: Value) -> Self {
        let columns = [
            Property::alpha("Id", 10).key(),
            Property::string(TEXT, 20),
            Property::string("Plant", 4),
        ];
        let rows = (1..=25)
            .map(|id| json!({"Id": id, TEXT: "old", "Plant": if id % 5 == 0 { "B" } else { "A" }}));
        settings["entity_set"] = json!(SET);
        let (sap, connector) = serve(
            [Table::new(SET, columns).with_rows(rows).odp(odp)],
            json!({"stream_settings": [settings]}),
        );
        let catalog = connector.catalog(&[SET], "incremental");
        Self {
            sap,
            connector,
            catalog,
            destination: Destination::new(SET, &["Id"]),
        }
    }

    fn sync(&mut self, state: &Value) -> Run {
        let run = self.connector.read(&self.catalog, state);
        self.destination.load(&run);
        assert_eq!(
            self.sap
                .with(|system| system.table(SET).queue_status().terminations),
            0
        );
        run
    }

    /// Inserts, edits twice and deletes, each time other rows.
    fn change(&self, round: usize) {
        self.sap.with(|system| {
            let table = system.table(SET);
            table.insert(json!({"Id": 100 + round, TEXT: "new", "Plant": "A"}));
            for text in ["first", "second"] {
                (11..=16).for_each(|id| {
                    _ = table.edit(json!({"Id": id, TEXT: format!("{text} {round}")}))
                });
            }
            table.delete(json!({"Id": round}));
        });
    }

    #[track_caller]
    fn assert_replica(&self) {
        self.destination.assert_equals(&self.sap.rows(SET), &[TEXT]);
    }

    fn initial_loads(&self) -> usize {
        self.sap
            .with(|system| system.table(SET).queue_status().initial_loads)
    }
}

fn variants() -> Vec<Odp> {
    let plain = Odp::default;
    vec![
        plain(),
        Odp {
            short_names: true,
            images: Images::BeforeAndAfter,
            key_only_deletes: true,
            inserts_as_updates: true,
            ..plain()
        },
        Odp {
            replay: Replay::AllSince,
            delta_link: DeltaLink::Absent,
            list_newest_first: true,
            ..plain()
        },
        Odp {
            replay: Replay::AllSinceAndNew,
            delta_link: DeltaLink::InNext,
            renew_empty_token: true,
            ..plain()
        },
        Odp {
            omit_links_set: true,
            omit_functions: true,
            ..plain()
        },
        Odp {
            omit_links_set: true,
            renew_empty_token: true,
            ..plain()
        },
        Odp {
            list_load_when_done: true,
            refuse_reread: true,
            first_page_delay: Duration::from_millis(200),
            ..plain()
        },
    ]
}

#[test]
fn an_initial_load_and_its_deltas_make_a_replica_even_from_an_old_state() {
    for odp in variants() {
        let mut pipeline = Pipeline::new(odp, json!({}));
        let mut states = vec![pipeline.sync(&Value::Null).succeeded().state()];
        pipeline.assert_replica();
        let unchanged = pipeline.sync(&states[0]).succeeded();
        assert!(unchanged.records(SET).is_empty());
        // The destination as it was then, for Airbyte hands back a state only that far.
        let after_load = pipeline.destination.clone();
        for round in 1..=3 {
            pipeline.change(round);
            states.push(pipeline.sync(&states[round - 1]).succeeded().state());
            pipeline.assert_replica();
        }
        pipeline.destination = after_load;
        pipeline.change(4);
        pipeline.sync(&states[0]).succeeded();
        pipeline.assert_replica();
        assert_eq!(pipeline.initial_loads(), 1);
        let has_offsets = |request: &sap_simulator::Request| {
            ["$top", "$skip", "$orderby"]
                .iter()
                .any(|option| request.option(option).is_some())
        };
        assert!(
            !pipeline
                .sap
                .log()
                .iter()
                .any(|exchange| has_offsets(&exchange.request))
        );
    }
}

#[test]
fn check_discover_preview_and_full_refresh_open_or_advance_no_subscription() {
    let mut pipeline = Pipeline::new(Odp::default(), json!({}));
    let look = |pipeline: &Pipeline| {
        let (connector, tokens) = (&pipeline.connector, || {
            pipeline
                .sap
                .with(|system| system.table(SET).queue_status().tokens)
        });
        let before = tokens();
        pipeline.sap.reset_records();
        assert!(connector.check().connection().is_ok());
        assert_eq!(connector.discover().streams().len(), 1, "no helper sets");
        assert_eq!(connector.run(&["preview", SET]).code, Some(0));
        let run = connector
            .read(&connector.catalog(&[SET], "full_refresh"), &Value::Null)
            .succeeded();
        assert_eq!(run.records(SET).len(), 25);
        assert_eq!(tokens(), before);
        assert!(!pipeline.sap.log().iter().any(|exchange| {
            exchange
                .request
                .header("prefer")
                .is_some_and(|prefer| prefer.contains("track"))
        }));
    };
    look(&pipeline);
    assert_eq!(pipeline.initial_loads(), 0);
    let state = pipeline.sync(&Value::Null).succeeded().state();
    pipeline.change(1);
    look(&pipeline);
    pipeline.sync(&state).succeeded();
    pipeline.assert_replica();
}

#[test]
fn skip_initial_load_gives_only_later_changes() {
    let mut pipeline = Pipeline::new(Odp::default(), json!({"skip_initial_load": true}));
    let first = pipeline.sync(&Value::Null).succeeded();
    assert!(first.records(SET).is_empty());
    pipeline.change(1);
    assert_eq!(
        pipeline.sync(&first.state()).succeeded().records(SET).len(),
        14
    );
}

#[test]
fn a_filter_and_a_column_selection_hold_for_deltas_too() {
    for unbound_selection in [false, true] {
        let mut pipeline = Pipeline::new(
            Odp {
                unbound_selection,
                ..Odp::default()
            },
            json!({"filter": "Plant eq 'B'"}),
        );
        pipeline.catalog["streams"][0]["stream"]["json_schema"]["properties"]
            .as_object_mut()
            .unwrap()
            .retain(|name, _| !name.starts_with("ODQ") && name != "Plant");
        let state = pipeline.sync(&Value::Null).succeeded().state();
        pipeline.change(5);
        pipeline.sync(&state).succeeded();
        let expected: Vec<Value> = pipeline
            .sap
            .rows(SET)
            .into_iter()
            .filter(|row| row["Plant"] == "B")
            .collect();
        pipeline.destination.assert_equals(&expected, &[TEXT]);
    }
}

#[test]
fn a_token_that_is_lost_fails_with_the_remedy_and_clearing_the_stream_starts_again() {
    let losses: [fn(&mut System); 3] = [
        |system| system.take_over_subscription(SET),
        |system| system.delete_subscription(SET),
        |system| system.clock.advance(TimeDelta::hours(25)),
    ];
    for (index, lose) in losses.into_iter().enumerate() {
        let mut pipeline = Pipeline::new(
            Odp {
                list_void_tokens: index == 0,
                ..Odp::default()
            },
            json!({}),
        );
        let state = pipeline.sync(&Value::Null).succeeded().state();
        pipeline.change(1);
        pipeline.sync(&state).succeeded();
        pipeline.sap.with(lose);
        let loads = pipeline.initial_loads();
        assert!(
            pipeline
                .sync(&state)
                .failure("config_error")
                .contains("Clear the stream")
        );
        assert_eq!(pipeline.initial_loads(), loads);

        pipeline.destination = Destination::new(SET, &["Id"]);
        let state = pipeline.sync(&Value::Null).succeeded().state();
        pipeline.change(2);
        pipeline.sync(&state).succeeded();
        pipeline.assert_replica();
    }
}

#[test]
fn other_settings_and_additive_deltas_are_refused() {
    let mut pipeline = Pipeline::new(
        Odp {
            images: Images::Additive,
            ..Odp::default()
        },
        json!({}),
    );
    let state = pipeline.sync(&Value::Null).succeeded().state();
    pipeline.change(1);
    assert!(
        pipeline
            .sync(&state)
            .failure("config_error")
            .contains("additive")
    );
    pipeline.connector.config["stream_settings"][0]["filter"] = json!("Plant eq 'A'");
    assert!(
        pipeline
            .sync(&state)
            .failure("config_error")
            .contains("have changed since the subscription")
    );
    assert_eq!(pipeline.initial_loads(), 1);
}

#[test]
fn an_interrupted_initial_load_is_made_up_for_deletes_included_or_fails() {
    for list_load_when_done in [false, true] {
        let mut pipeline = Pipeline::new(
            Odp {
                list_load_when_done,
                ..Odp::default()
            },
            json!({}),
        );
        pipeline.sap.on_request(|request, _| {
            request
                .option("$skiptoken")
                .map(|_| Fault::RetryAfter(503, "86400".into()))
        });
        let broken = pipeline.sync(&Value::Null);
        assert_eq!((broken.code, broken.records(SET).len()), (Some(1), 10));
        assert!(
            !broken.state().to_string().contains("\"D2"),
            "a token before its last row"
        );
        pipeline.sap.clear_hook();
        pipeline.change(1);
        let next = pipeline.sync(&broken.state());
        if list_load_when_done {
            assert!(
                next.failure("config_error")
                    .contains("the initial load was interrupted")
            );
        } else {
            next.succeeded();
            pipeline.assert_replica();
        }
        assert_eq!(pipeline.initial_loads(), 1);
    }
}

#[test]
fn a_delta_whose_page_is_lost_is_read_again_from_its_token() {
    let mut pipeline = Pipeline::new(
        Odp {
            refuse_reread: true,
            ..Odp::default()
        },
        json!({}),
    );
    let state = pipeline.sync(&Value::Null).succeeded().state();
    pipeline.change(1);
    let mut fault = Some(Fault::CutBody);
    pipeline
        .sap
        .on_request(move |request, _| fault.take_if(|_| request.option("$skiptoken").is_some()));
    pipeline.sync(&state).succeeded();
    pipeline.assert_replica();
    assert!(
        pipeline
            .sap
            .log()
            .iter()
            .any(|exchange| exchange.status == 400)
    );
}

#[test]
fn a_blip_before_the_first_page_does_not_shrink_the_whole_load() {
    let mut pipeline = Pipeline::new(Odp::default(), json!({"page_size": 1000}));
    let mut blips = 2;
    pipeline.sap.on_request(move |request, _| {
        let is_hit = request.resource() == SET && blips > 0;
        blips -= i32::from(is_hit);
        is_hit.then_some(Fault::Status(500))
    });
    pipeline.sync(&Value::Null).succeeded();
    let log = pipeline.sap.log();
    let sizes: Vec<&str> = log
        .iter()
        .filter_map(|exchange| exchange.request.header("prefer"))
        .collect();
    assert_eq!(sizes, ["odata.track-changes, odata.maxpagesize=1000"; 3]);
}
