//! Services that ignore what they are asked, and data that moves during a read.

use sap_simulator::{
    Edm, Fault, LinkLoop, LinkStyle, NaturalOrder, Property, Quirks, Reply, Restriction, Table,
};
use serde_json::{Value, json};

use crate::support::Destination;
use crate::support::items::{ids, items, refresh, serve, up_to};

fn quirks(change: impl FnOnce(&mut Quirks)) -> Quirks {
    let mut quirks = Quirks::default();
    change(&mut quirks);
    quirks
}

/// Asserts that all 47 rows come once, and that the last way named in the log is `way`.
#[track_caller]
fn is_read(table: Table, way: &str) {
    let (_sap, connector) = serve([table], json!({}));
    let run = refresh(&connector).succeeded();
    assert_eq!(ids(&run), up_to(47), "{}", run.logs());
    let logs = run.logs();
    let line = logs
        .lines()
        .rfind(|line| line.contains("read by "))
        .unwrap();
    assert!(line.contains(&format!("read by {way}")), "{logs}");
}

#[test]
fn page_caps_and_odd_links_do_not_trouble_a_walk_by_key() {
    for cap in [1, 2, 3, 7] {
        for omit_link in [false, true] {
            is_read(
                items(
                    47,
                    Quirks {
                        max_page: Some(cap),
                        omit_link,
                        ..Quirks::default()
                    },
                ),
                "key",
            );
        }
    }
    is_read(
        items(
            47,
            quirks(|q| (q.max_page, q.empty_page_every) = (Some(5), Some(2))),
        ),
        "key",
    );
    is_read(
        items(
            47,
            quirks(|q| (q.max_page, q.link_loop) = (Some(5), Some(LinkLoop::ToItself))),
        ),
        "key",
    );
    is_read(items(47, quirks(|q| q.ignore_top = true)), "key");
    is_read(items(47, quirks(|q| q.ignore_skip = true)), "key");
    is_read(items(47, quirks(|q| q.drop_or = true)), "key");
    is_read(items(47, quirks(|q| q.failing_count = true)), "key");
}

#[test]
fn a_key_that_cannot_be_trusted_leads_to_offsets() {
    is_read(items(47, quirks(|q| q.ignore_filter = true)), "offsets");
    is_read(
        items(47, quirks(|q| q.unconverted_in_filter = vec!["Id".into()])),
        "offsets",
    );
    is_read(
        items(47, quirks(|q| q.refuse_filter_on = vec!["Id".into()])),
        "offsets",
    );
    is_read(
        items(47, quirks(|q| q.refuse_order_on = vec!["Id".into()])),
        "offsets",
    );
    for order in [
        NaturalOrder::Key,
        NaturalOrder::Reversed,
        NaturalOrder::Shuffled(1),
    ] {
        is_read(
            items(
                47,
                quirks(|q| (q.ignore_orderby, q.natural_order) = (true, order)),
            ),
            "offsets",
        );
    }
    is_read(
        items(
            47,
            quirks(|q| {
                (q.ignore_filter, q.failing_count, q.max_page, q.omit_link) =
                    (true, true, Some(4), true)
            }),
        ),
        "offsets",
    );
    is_read(items(47, Quirks::default()).declared_key(&[]), "offsets");
    let id = || Property::alpha("Id", 10).key();
    for key in [
        id().unsortable(),
        id().unfilterable(),
        id().restricted(Restriction::Interval),
    ] {
        is_read(
            Table::new("Items", [key]).with_rows((1..=47).map(|id| json!({"Id": id}))),
            "offsets",
        );
    }
}

fn links_only(change: impl FnOnce(&mut Quirks)) -> Table {
    let mut quirks = Quirks {
        ignore_filter: true,
        ignore_skip: true,
        default_page: Some(6),
        max_page: Some(6),
        ..Quirks::default()
    };
    change(&mut quirks);
    items(47, quirks)
}

#[test]
fn without_filter_and_skip_next_links_of_any_form_are_followed() {
    for style in [LinkStyle::Absolute, LinkStyle::Path, LinkStyle::Relative] {
        is_read(
            links_only(|q| (q.link_style, q.repeat_skiptoken) = (style, true)),
            "next links",
        );
    }
    is_read(links_only(|q| q.empty_page_every = Some(3)), "next links");
    is_read(items(47, Quirks::default()).not_pageable(), "next links");
    is_read(
        items(47, quirks(|q| q.refuse_order_on = vec!["Id".into()])).not_pageable(),
        "next links",
    );
    is_read(
        items(
            47,
            quirks(|q| (q.ignore_orderby, q.natural_order) = (true, NaturalOrder::Unstable)),
        ),
        "next links",
    );

    let (sap, connector) = serve(
        [links_only(|q| q.link_without_client = true)],
        json!({"sap_client": "100"}),
    );
    sap.with(|system| system.access.requires_client = true);
    let run = refresh(&connector).succeeded();
    assert_eq!(ids(&run), up_to(47));
    assert!(
        run.logs().contains("complete only at rest"),
        "{}",
        run.logs()
    );
}

#[test]
fn a_service_that_cannot_be_read_completely_fails() {
    let cases = [
        (
            links_only(|q| q.omit_link = true),
            "counts 47 rows but sent only 6",
        ),
        (
            links_only(|q| q.link_loop = Some(LinkLoop::ToItself)),
            "circle",
        ),
        (
            links_only(|q| q.link_loop = Some(LinkLoop::ToStart)),
            "circle",
        ),
        (
            links_only(|q| (q.ignore_orderby, q.natural_order) = (true, NaturalOrder::Unstable)),
            "distinct",
        ),
    ];
    for (table, cause) in cases {
        let run = refresh(&serve([table], json!({})).1);
        assert!(
            run.failure("system_error").contains(cause),
            "{}",
            run.stderr
        );
        assert_eq!(run.statuses("Items").last(), Some(&"INCOMPLETE"));
    }
    let uncounted = refresh(&serve([links_only(|_| {}).not_countable()], json!({})).1);
    assert!(
        uncounted
            .failure("config_error")
            .contains("Only $count could show")
    );
}

#[test]
fn rows_that_look_alike_are_all_delivered() {
    let columns = [
        Property::new("Id", Edm::Int32),
        Property::new("Hidden", Edm::Int32).key(),
    ];
    let rows = (0..45).map(|row| json!({"Id": row % 15 + 1, "Hidden": row}));
    for declared in [&["Id"][..], &[]] {
        let (_sap, connector) = serve(
            [Table::new("Items", columns.clone())
                .with_rows(rows.clone())
                .declared_key(declared)],
            json!({}),
        );
        let mut catalog = connector.catalog(&["Items"], "full_refresh");
        catalog["streams"][0]["stream"]["json_schema"]["properties"]
            .as_object_mut()
            .unwrap()
            .remove("Hidden");
        let thrice: Vec<usize> = up_to(15).into_iter().flat_map(|id| [id; 3]).collect();
        assert_eq!(
            ids(&connector.read(&catalog, &Value::Null).succeeded()),
            thrice,
            "{declared:?}"
        );
    }
}

#[test]
fn composite_keys_are_walked_whatever_the_size_of_their_groups_and_an_exit_on_any_part_is_caught() {
    for (group, broken) in [
        (1, None),
        (3, None),
        (10, None),
        (37, None),
        (37, Some("A")),
        (37, Some("B")),
        (3, Some("A")),
    ] {
        let columns = [
            Property::alpha("A", 4).key(),
            Property::alpha("B", 6).key(),
            Property::new("Active", Edm::Boolean).key(),
        ];
        let rows = (0..150).map(|row| json!({"A": row / 2 / group + 8, "B": row / 2 % group + 5, "Active": row % 2 == 0}));
        let quirks = quirks(|q| q.unconverted_in_filter.extend(broken.map(String::from)));
        let (sap, connector) = serve(
            [Table::new("Items", columns)
                .with_rows(rows)
                .with_quirks(quirks)],
            json!({}),
        );
        let run = refresh(&connector).succeeded();
        let mut destination = Destination::new("Items", &["A", "B", "Active"]);
        destination.load(&run);
        destination.assert_equals(&sap.rows("Items"), &[]);
        assert_eq!(run.records("Items").len(), 150);
        assert_eq!(
            run.logs().contains("starting over"),
            broken.is_some(),
            "{group} {broken:?} {}",
            run.logs()
        );
        assert!(sap.log().iter().all(|exchange| {
            !exchange
                .request
                .option("$filter")
                .unwrap_or_default()
                .contains(" or ")
        }));
    }
}

#[test]
fn rows_deleted_behind_or_at_the_walk_cost_no_other_row() {
    for (fallback, doomed) in [false, true]
        .into_iter()
        .flat_map(|f| [1..=1, 10..=10, 8..=10, 3..=14, 1..=10].map(|d| (f, d)))
    {
        let (sap, connector) = serve(
            [items(47, quirks(|q| q.ignore_filter = fallback))],
            json!({"max_concurrent_requests": 1}),
        );
        let (mut pages, gone) = (0, doomed.clone());
        sap.on_request(move |request, system| {
            pages += usize::from(request.option("$top") == Some("10"));
            if pages == if fallback { 4 } else { 2 } {
                gone.clone()
                    .for_each(|id| _ = system.table("Items").delete(json!({"Id": id})));
            }
            None
        });
        let emitted = ids(&refresh(&connector).succeeded());
        assert_eq!(sap.rows("Items").len(), 47 - doomed.clone().count());
        assert!(
            (1..=47).all(|id| doomed.contains(&id) || emitted.contains(&id)),
            "{doomed:?}: {emitted:?}"
        );
    }
}

#[test]
fn a_table_that_grows_with_every_request_is_read_to_an_end() {
    let (sap, connector) = serve([items(47, Quirks::default())], json!({}));
    sap.on_request(|request, system| {
        system
            .table("Items")
            .insert(json!({"Id": 1000 + request.number}));
        None
    });
    assert_eq!(ids(&refresh(&connector).succeeded())[..47], up_to(47));
}

#[test]
fn columns_added_or_dropped_since_discover_do_not_stop_the_read() {
    let (sap, connector) = serve([items(3, Quirks::default())], json!({}));
    let catalog = connector.catalog(&["Items"], "incremental");
    sap.with(|system| {
        system.table("Items").drop_column("Name");
        system
            .table("Items")
            .add_column(Property::string("Added", 4));
    });
    let run = connector.read(&catalog, &Value::Null).succeeded();
    assert_eq!(ids(&run), up_to(3));
    assert!(
        run.logs().contains("WARN Items: SAP no longer has Name"),
        "{}",
        run.logs()
    );
}

#[test]
fn a_service_that_sorts_only_what_it_has_cut_to_a_page_is_read_whole_or_fails() {
    for (stride, failing_count) in [(1, true), (1, false), (13, true), (13, false)] {
        let (sap, connector) = serve(
            [items(47, quirks(|q| q.failing_count = failing_count))],
            json!({}),
        );
        sap.on_request(move |request, _| {
            let number = |name| {
                request
                    .option(name)?
                    .split('\'')
                    .find_map(|part| part.parse::<usize>().ok())
            };
            let stored = (0..47)
                .map(|row| row * stride % 47 + 1)
                .filter(|&id| Some(id) >= number("$filter"));
            let mut page: Vec<usize> = stored
                .skip(number("$skip").unwrap_or(0))
                .take(number("$top").unwrap_or(99))
                .collect();
            page.sort_unstable();
            if request.option("$orderby")?.ends_with("desc") {
                page.reverse();
            }
            let rows: Value = page
                .iter()
                .map(|id| json!({"Id": id.to_string()}))
                .collect();
            Some(Fault::Reply(Reply::json(
                200,
                json!({"d": {"results": rows}}),
            )))
        });
        let run = refresh(&connector);
        if stride == 1 || !failing_count || run.code == Some(0) {
            assert_eq!(ids(&run.succeeded()), up_to(47), "{stride} {failing_count}");
        }
    }
}

#[test]
fn empty_pages_whose_links_dump_lead_to_smaller_pages() {
    is_read(
        items(
            47,
            quirks(|q| (q.empty_page_every, q.dump_above) = (Some(2), Some(5))),
        ),
        "key",
    );
}

#[test]
fn an_order_that_is_refused_with_a_dump_leads_to_offsets() {
    let (sap, connector) = serve([items(47, Quirks::default())], json!({}));
    sap.on_request(|request, _| {
        request
            .option("$orderby")?
            .ends_with("desc")
            .then_some(Fault::Status(500))
    });
    assert_eq!(ids(&refresh(&connector).succeeded()), up_to(47));
}

#[test]
fn deselecting_a_faulty_column_helps_though_the_others_make_a_long_url() {
    let columns =
        (0..100).map(|index| Property::string(&format!("SomeRatherLongPropertyName{index}"), 4));
    let table = Table::new(
        "Items",
        [Property::alpha("Id", 4).key()].into_iter().chain(columns),
    );
    let row = json!({"Id": 1, "SomeRatherLongPropertyName7": sap_simulator::poison()});
    let (_sap, connector) = serve([table.with_rows([row])], json!({}));
    let mut catalog = connector.catalog(&["Items"], "full_refresh");
    catalog["streams"][0]["stream"]["json_schema"]["properties"]
        .as_object_mut()
        .unwrap()
        .remove("SomeRatherLongPropertyName7");
    assert_eq!(
        ids(&connector.read(&catalog, &Value::Null).succeeded()),
        [1]
    );
}
