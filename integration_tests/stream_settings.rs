//! Views, filters, aliases, overrides and expansions, from the config to the records.

use sap_simulator::{
    Edm, Property, Quirks, Restriction, Service, Simulator, System, Table, Version,
};
use serde_json::{Value, json};

use crate::support::{Connector, Run};

/// Runs a test against a service with these sets and settings, in V2 and then in V4.
fn with_settings(
    tables: impl Fn() -> Vec<Table>,
    entries: Value,
    test: impl Fn(&Simulator, Connector),
) {
    for version in [Version::V2, Version::V4] {
        let sap = Simulator::start(System::new([Service::new("ZT_SRV", tables())]));
        let config = json!({"services": [version.path("ZT_SRV")], "page_size": 10, "stream_settings": entries});
        test(&sap, Connector::to(&sap, config));
    }
}

fn read_all(connector: &Connector, streams: &[&str]) -> Run {
    assert!(connector.check().connection().is_ok());
    connector
        .read(&connector.catalog(streams, "full_refresh"), &Value::Null)
        .succeeded()
}

/// 60 journal lines: documents 10 to 39, each in the companies 1010 and 2020, over 2 ledgers.
fn journal(company: Property) -> Table {
    let columns = [
        company.key(),
        Property::string("Document", 10).key(),
        Property::string("Ledger", 2),
        Property::decimal("Amount", 16, 2).measure(),
    ];
    let line = |company, document: usize| json!({"Company": company, "Document": document.to_string(), "Ledger": (["0L", "2L"][document % 2]), "Amount": "1.50"});
    Table::new("Journal", columns)
        .with_rows((10..40).flat_map(|it| [line("1010", it), line("2020", it)]))
}

fn company() -> Property {
    Property::string("Company", 4)
}

fn documents(range: impl Iterator<Item = usize>) -> Vec<String> {
    range.map(|it| it.to_string()).collect()
}

#[test]
fn aliases_split_a_set_by_their_filters() {
    let entries = json!([
        {"entity_set": "Journal", "name": "North", "filter": "Company eq '1010'"},
        {"entity_set": "Journal", "name": "Ends", "filter": "Document lt '22' or Document gt '30'", "page_size": 8},
    ]);
    with_settings(
        || vec![journal(company())],
        entries,
        |sap, connector| {
            assert_eq!(connector.discover().streams().len(), 2);
            let run = read_all(&connector, &["North", "Ends"]);
            assert_eq!(run.column("North", "Document"), documents(10..40));
            assert_eq!(run.column("North", "Company"), ["1010"; 30]);
            assert_eq!(
                run.column("Ends", "Document"),
                documents((10..22).chain(31..40).flat_map(|it| [it, it]))
            );
            let is_of_ends = |url: &str| url.contains("%20or%20");
            assert_eq!(
                sap.log()
                    .iter()
                    .filter(|it| is_of_ends(&it.request.url))
                    .map(|it| it.rows)
                    .max(),
                Some(8)
            );
        },
    );
}

#[test]
fn a_filters_text_reaches_sap_unchanged() {
    const NAME: &str = "O'Neil & Söhne +#%20?";
    let tables = || {
        vec![
            Table::new("Firms", [Property::string("Name", 40).key()])
                .with_rows([NAME, "O"].map(|it| json!({"Name": it}))),
        ]
    };
    let entries = json!([{"entity_set": "Firms", "filter": format!("Name eq '{}'", NAME.replace('\'', "''"))}]);
    with_settings(tables, entries, |_, connector| {
        assert_eq!(
            read_all(&connector, &["Firms"]).column("Firms", "Name"),
            [NAME]
        );
    });
}

#[test]
fn a_set_that_requires_a_filter_is_left_out_until_it_has_one() {
    let tables = || {
        vec![journal(
            company()
                .required_in_filter()
                .restricted(Restriction::SingleValue),
        )]
    };
    with_settings(tables, json!([]), |_, mut connector| {
        let run = connector.discover().succeeded();
        assert!(
            run.streams().is_empty()
                && run
                    .logs()
                    .contains("SAP requires a filter on Company. Set `filter`")
        );

        connector.config["stream_settings"] =
            json!([{"entity_set": "Journal", "filter": "Ledger eq '0L'"}]);
        assert!(
            connector
                .check()
                .connection()
                .unwrap_err()
                .contains("SAP requires a filter on Company")
        );

        connector.config["stream_settings"][0]["filter"] = json!("Company eq '2020'");
        assert_eq!(
            read_all(&connector, &["Journal"]).column("Journal", "Document"),
            documents(10..40)
        );
    });
}

#[test]
fn a_view_is_read_with_its_parameters() {
    let parameters = || {
        [
            Property::string("P_Company", 4),
            Property::new("P_KeyDate", Edm::Date),
            Property::string("P_Note", 20),
        ]
    };
    with_settings(
        || vec![journal(company()).parameters(parameters())],
        json!([]),
        |_, mut connector| {
            let run = connector.discover().succeeded();
            assert!(
                run.streams().is_empty()
                    && run
                        .logs()
                        .contains("`parameters` for P_Company, P_KeyDate, P_Note")
            );

            let values = [
                ("P_KeyDate", "2025-03-01"),
                ("P_Company", "2020"),
                ("P_Note", "it's, (50%) & more"),
            ];
            let parameters = values.map(|(name, value)| json!({"name": name, "value": value}));
            connector.config["stream_settings"] =
                json!([{"entity_set": "Journal", "parameters": parameters}]);
            let run = read_all(&connector, &["Journal"]);
            assert_eq!(run.column("Journal", "Document"), documents(10..40));
            assert_eq!(run.column("Journal", "Company"), ["2020"; 30]);
        },
    );
}

#[test]
fn deselecting_an_aggregates_dimension_merges_no_rows() {
    let sap = Simulator::start(System::new([Service::new(
        "ZT_SRV",
        [journal(company()).aggregate()],
    )]));
    let connector = Connector::to(&sap, json!({"services": ["ZT_SRV"], "page_size": 10}));
    let mut catalog = connector.catalog(&["Journal"], "full_refresh");
    let stream = &mut catalog["streams"][0]["stream"];
    assert!(stream.get("source_defined_primary_key").is_none());
    stream["json_schema"]["properties"]
        .as_object_mut()
        .unwrap()
        .retain(|name, _| ["Company", "Amount"].contains(&&**name));
    let run = connector.read(&catalog, &Value::Null).succeeded();
    assert_eq!(run.column("Journal", "Amount"), ["1.5"; 60]);
}

#[test]
fn primary_key_replaces_a_key_that_is_not_unique() {
    let entries = json!([{"entity_set": "Journal", "primary_key": ["Company", "Document"]}]);
    with_settings(
        || vec![journal(company()).declared_key(&["Ledger"])],
        entries,
        |_, connector| {
            let key = connector.discover().stream("Journal")["source_defined_primary_key"].clone();
            assert_eq!(key, json!([["Company"], ["Document"]]));
            assert_eq!(
                read_all(&connector, &["Journal"]).records("Journal").len(),
                60
            );
        },
    );
}

#[test]
fn decimal_text_and_chosen_stamps_are_read_incrementally_from_a_start_date() {
    let now = chrono::Utc::now();
    for (stamp, change_stamps, format) in [
        (
            Property::decimal("LastChangeTime", 15, 0),
            json!([]),
            "%Y%m%d%H%M%S",
        ),
        (
            Property::decimal("LastChangeDateTime", 21, 7),
            json!([]),
            "%Y%m%d%H%M%S.1234567",
        ),
        (
            Property::string("LastChangeDateTime", 14),
            json!([]),
            "%Y%m%d%H%M%S",
        ),
        (Property::string("LastChangeDate", 8), json!([]), "%Y%m%d"),
        (
            Property::new("PostingDate", Edm::Date),
            json!(["PostingDate"]),
            "%F",
        ),
    ] {
        let row = |id: usize, at: chrono::DateTime<chrono::Utc>| json!({"Id": id, stamp.name(): at.format(format).to_string()});
        let in_january = |day: usize| row(day, format!("2024-01-{day}T12:00:00Z").parse().unwrap());
        let tables = || {
            vec![
                Table::new("Rows", [Property::alpha("Id", 4).key(), stamp.clone()])
                    .with_rows((10..30).map(in_january)),
            ]
        };
        let entries = json!([{"entity_set": "Rows", "change_stamps": change_stamps, "start_date": "2024-01-15"}]);
        with_settings(tables, entries, |sap, connector| {
            let catalog = connector.catalog(&["Rows"], "incremental");
            let first = connector.read(&catalog, &Value::Null).succeeded();
            assert_eq!(first.column("Rows", "Id"), documents(15..30), "{format}");

            sap.with(|system| [11, 77].map(|id| system.table("Rows").insert(row(id, now))));
            let second = connector.read(&catalog, &first.state()).succeeded();
            assert_eq!(second.column("Rows", "Id"), ["11", "77"], "{format}");
        });
    }
}

#[test]
fn expanded_rows_are_typed_and_complete_where_sap_pages_them() {
    let tables = || {
        let key = |name| Property::new(name, Edm::Int32).key();
        let paged = || Quirks {
            nested_page: Some(2),
            ..Quirks::default()
        };
        let items = (1..=12)
            .flat_map(|order| (1..=5).map(move |item| json!({"Order": order, "Item": item})));
        let lines =
            (1..=3).map(|line| json!({"Order": 12, "Item": 5, "Line": line, "Due": "2025-03-01"}));
        vec![
            Table::new("Orders", [key("Order")])
                .with_rows((1..=13).map(|order| json!({"Order": order})))
                .to_many("to_Item", "Items", &[("Order", "Order")]),
            Table::new("Items", [key("Order"), key("Item")])
                .with_rows(items)
                .with_quirks(paged())
                .to_many("to_Line", "Lines", &[("Order", "Order"), ("Item", "Item")]),
            Table::new(
                "Lines",
                [
                    key("Order"),
                    key("Item"),
                    key("Line"),
                    Property::new("Due", Edm::Date),
                ],
            )
            .with_rows(lines)
            .with_quirks(paged()),
        ]
    };
    with_settings(
        tables,
        json!([{"entity_set": "Orders", "expand": ["to_Item/to_Line"]}]),
        |_, connector| {
            let run = read_all(&connector, &["Orders"]);
            let mut orders = run.records("Orders");
            orders.sort_by_key(|it| it["Order"].as_i64());
            let item_counts: Vec<_> = orders
                .iter()
                .map(|it| it["to_Item"].as_array().unwrap().len())
                .collect();
            assert_eq!(item_counts, [[5; 12].as_slice(), &[0]].concat());
            let lines = [1, 2, 3]
                .map(|line| json!({"Order": 12, "Item": 5, "Line": line, "Due": "2025-03-01"}));
            assert_eq!(
                orders[11]["to_Item"][4],
                json!({"Order": 12, "Item": 5, "to_Line": lines})
            );
        },
    );
}

#[test]
fn an_entity_of_398_properties_is_read_under_a_url_limit_of_2048() {
    let tables = || {
        let others = (1..398).map(|n| Property::string(&format!("AccountingAttribute{n}"), 10));
        vec![
            Table::new(
                "Wide",
                std::iter::once(Property::alpha("Id", 10).key()).chain(others),
            )
            .generate(25, 1),
        ]
    };
    with_settings(tables, json!([]), |sap, connector| {
        sap.with(|system| system.max_url_length = Some(2048));
        let mut catalog = connector.catalog(&["Wide"], "full_refresh");
        for columns in [398, 300, 70, 3] {
            let schema = catalog["streams"][0]["stream"]["json_schema"]["properties"]
                .as_object_mut()
                .unwrap();
            *schema = std::mem::take(schema).into_iter().take(columns).collect();
            let run = connector.read(&catalog, &Value::Null).succeeded();
            let widths: Vec<_> = run
                .records("Wide")
                .iter()
                .map(|it| it.as_object().unwrap().len())
                .collect();
            assert_eq!(widths, [columns; 25]);
        }
        assert!(sap.log().iter().all(|it| it.request.url.len() <= 2048));
    });
}

#[test]
fn check_reports_every_wrong_entry_at_once_and_a_read_fails_only_their_streams() {
    let alias = |name| json!({"entity_set": "Journal", "name": name});
    with_settings(
        || vec![journal(company())],
        json!([alias("Good"), alias("Bad")]),
        |_, mut connector| {
            let catalog = connector.catalog(&["Good", "Bad"], "full_refresh");
            connector.config["stream_settings"] = json!([
                alias("Good"),
                {"entity_set": "Journal", "name": "Bad", "primary_key": ["Docmuent"]},
                {"entity_set": "Jornal"},
            ]);
            let run = connector.check();
            let message = run.connection().unwrap_err();
            assert!(
                message.contains("Did you mean Document?")
                    && message.contains("Did you mean Journal?"),
                "{message}"
            );
            connector.discover().failure("config_error");

            let run = connector.read(&catalog, &Value::Null);
            assert!(
                run.failure("config_error")
                    .contains("Did you mean Document?")
            );
            assert_eq!(
                (run.records("Good").len(), run.records("Bad").len()),
                (60, 0)
            );
        },
    );
}
#[test]
fn check_lets_sap_judge_a_filter_however_the_set_is_spelt() {
    let tables = || vec![Table::new("First", [company().key()]), journal(company())];
    with_settings(
        tables,
        json!([{"entity_set": "journal", "filter": "Amount eq 'much'"}]),
        |_, connector| {
            assert!(
                connector
                    .check()
                    .connection()
                    .unwrap_err()
                    .contains("Journal")
            );
        },
    );
}
