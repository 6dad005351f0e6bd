//! The simulator answers as it claims to.

use std::io::{Read, Write};
use std::net::TcpStream;

use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use sap_simulator::Version::{V2, V4};
use sap_simulator::*;
use serde_json::{Value, json};

fn fetch(sap: &Simulator, url: &str, headers: &str) -> (u16, Vec<u8>) {
    let mut socket = TcpStream::connect(("127.0.0.1", sap.port())).unwrap();
    let (path, port) = (url.trim_start_matches(&sap.url()), sap.port());
    write!(socket, "GET {path} HTTP/1.1\r\nHost: 127.0.0.1:{port}\r\nAccept: application/json\r\nConnection: close\r\n{headers}\r\n").unwrap();
    let mut reply = Vec::new();
    socket.read_to_end(&mut reply).unwrap();
    let body = reply
        .windows(4)
        .position(|bytes| bytes == b"\r\n\r\n")
        .unwrap()
        + 4;
    (
        str::from_utf8(&reply[9..12]).unwrap().parse().unwrap(),
        reply.split_off(body),
    )
}

fn get(sap: &Simulator, url: &str, headers: &str) -> Value {
    let (status, body) = fetch(sap, url, headers);
    assert_eq!(status, 200, "{url}: {}", String::from_utf8_lossy(&body));
    serde_json::from_slice(&body).unwrap()
}

fn items(version: Version, options: &[(&str, &str)]) -> String {
    let query: Vec<_> = options
        .iter()
        .map(|(name, value)| format!("{name}={}", utf8_percent_encode(value, NON_ALPHANUMERIC)))
        .collect();
    format!("{}/Items?{}", version.path("ZT"), query.join("&"))
}

fn column(page: &Value, name: &str) -> Vec<String> {
    let rows = page["d"]["results"]
        .as_array()
        .or(page["value"].as_array())
        .unwrap();
    rows.iter()
        .map(|row| row[name].to_string().replace('"', ""))
        .collect()
}

fn serve(table: Table) -> Simulator {
    Simulator::start(System::new([Service::new("ZT", [table])]))
}

fn numbered(count: usize) -> Table {
    Table::new(
        "Items",
        [
            Property::alpha("Id", 10).key(),
            Property::string("Name", 10),
        ],
    )
    .with_rows((1..=count).map(|id| json!({ "Id": id })))
}

#[test]
fn binary_search_selects_what_a_scan_selects() {
    let table = |name, keyed: bool| {
        let properties = ["A", "B", "C"].map(|name| Property::new(name, Edm::Int32));
        let properties = properties.map(|property| {
            if keyed && property.name() != "C" {
                property.key()
            } else {
                property
            }
        });
        Table::new(name, properties)
            .with_rows((0..36).map(|n| json!({ "A": n / 6, "B": n % 6, "C": n * 7 % 5 })))
    };
    fn filter(rng: &mut fastrand::Rng, depth: u8) -> String {
        match rng.u8(..if depth == 0 { 1 } else { 6 }) {
            0 => format!(
                "{} {} {}",
                rng.choice(["A", "A", "B", "C"]).unwrap(),
                rng.choice(["eq", "ne", "gt", "ge", "lt", "le"]).unwrap(),
                rng.i8(-1..7)
            ),
            1 => format!("not ({})", filter(rng, depth - 1)),
            kind => format!(
                "({} {} {})",
                filter(rng, depth - 1),
                if kind < 4 { "and" } else { "or" },
                filter(rng, depth - 1)
            ),
        }
    }
    let (searched, scanned) = (serve(table("Items", true)), serve(table("Items", false)));
    let mut rng = fastrand::Rng::with_seed(1);
    for _ in 0..300 {
        let (filter, skip) = (filter(&mut rng, 3), rng.u8(..5).to_string());
        let order = rng.choice(["A,B", "A desc,B desc"]).unwrap();
        let url = items(
            V4,
            &[
                ("$filter", &filter),
                ("$orderby", order),
                ("$skip", &skip),
                ("$top", "9"),
            ],
        );
        assert_eq!(
            get(&searched, &url, ""),
            get(&scanned, &url, ""),
            "{filter}"
        );
    }
}

#[test]
fn only_the_literal_of_the_type_and_version_is_accepted() {
    let sap = serve(Table::new(
        "Items",
        [
            Property::string("S", 2).key(),
            Property::decimal("M", 5, 2),
            Property::new("D", Edm::Date),
            Property::new("Z", Edm::DateTimeOffset).precision(3),
            Property::new("T", Edm::Time),
            Property::new("I", Edm::Int32).restricted(Restriction::Interval),
        ],
    ));
    for (version, right, wrong) in [
        (V2, "S eq 'O'''", "S eq 'abc'"),
        (V2, "M eq 1.25M", "M eq 1.25"),
        (V4, "M eq 1.25", "M eq 1.255"),
        (
            V2,
            "D ge datetime'2024-03-01T00:00:00'",
            "D ge datetime'2024-03-01T00:00:00Z'",
        ),
        (V4, "D ge 2024-03-01", "D ge '2024-03-01'"),
        (
            V2,
            "Z ge datetimeoffset'2024-03-01T00:00:00Z'",
            "Z ge datetime'2024-03-01T00:00:00'",
        ),
        (
            V4,
            "Z ge 2024-03-01T00:00:00.123Z",
            "Z ge 2024-03-01T00:00:00.1230Z",
        ),
        (V2, "T eq time'PT7H05M'", "T eq 07:05:00"),
        (V4, "I ge 1 and I le 2", "I gt 1"),
    ] {
        let status = |filter| fetch(&sap, &items(version, &[("$filter", filter)]), "").0;
        assert_eq!(
            (status(right), status(wrong)),
            (200, 400),
            "{right} / {wrong}"
        );
    }
}

#[test]
fn padded_keys_filter_as_stored_unless_the_exit_is_skipped() {
    let sap = serve(numbered(11));
    let url = items(V2, &[("$filter", "Id gt '9'")]);
    assert_eq!(column(&get(&sap, &url, ""), "Id"), ["10", "11"]);
    sap.with(|system| system.table("Items").quirks.unconverted_in_filter = vec!["Id".into()]);
    assert!(column(&get(&sap, &url, ""), "Id").is_empty());
}

#[test]
fn links_lead_through_capped_pages_up_to_top() {
    let sap = serve(numbered(12).with_quirks(Quirks {
        max_page: Some(4),
        ..Quirks::default()
    }));
    let first = get(&sap, &items(V2, &[("$top", "6"), ("$skip", "1")]), "");
    let second = get(&sap, first["d"]["__next"].as_str().unwrap(), "");
    assert_eq!(
        [column(&first, "Id"), column(&second, "Id")].concat(),
        ["2", "3", "4", "5", "6", "7"]
    );
    assert!(second["d"]["__next"].is_null());
}

#[test]
fn cached_and_compressed_pages_follow_changes() {
    let sap = serve(numbered(500));
    sap.with(|system| system.gzip = true);
    let url = items(V2, &[("$skip", "30"), ("$top", "300")]);
    for first in [31, 32] {
        let zipped = fetch(&sap, &url, "Accept-Encoding: gzip\r\n").1;
        let mut text = String::new();
        flate2::read::GzDecoder::new(&zipped[..])
            .read_to_string(&mut text)
            .unwrap();
        let expected: Vec<_> = (first..first + 300).map(|id| id.to_string()).collect();
        assert_eq!(
            column(&serde_json::from_str(&text).unwrap(), "Id"),
            expected
        );
        sap.with(|system| system.table("Items").delete(json!({ "Id": 1 })));
    }
}

#[test]
fn the_first_day_of_the_calendar_is_julian_in_v2() {
    let sap = serve(
        Table::new("Items", [Property::new("Day", Edm::Date).key()])
            .with_rows([json!({ "Day": "0001-01-01" })]),
    );
    assert_eq!(
        column(&get(&sap, &items(V2, &[]), ""), "Day"),
        ["/Date(-62135769600000)/"]
    );
}

#[test]
fn the_default_sets_are_as_wide_as_the_real_ones() {
    let mut system = System::standard(Size::each(3), 1);
    let sets = [
        "A_BusinessPartner",
        "A_BusinessPartnerAddress",
        "A_SalesOrder",
        "A_SalesOrderItem",
        "A_Product",
    ];
    assert_eq!(
        sets.map(|set| system.table(set).properties().len()),
        [69, 44, 76, 77, 68]
    );
}

#[test]
fn an_expansion_links_to_the_children_it_leaves_out() {
    let mut system = System::standard(Size::each(0), 1);
    system.new_order(3);
    system.table("A_SalesOrderItem").quirks.nested_page = Some(2);
    let sap = Simulator::start(system);
    let page = get(
        &sap,
        &format!(
            "{}/A_SalesOrder?$expand=to_Item",
            V4.path("API_SALES_ORDER_SRV")
        ),
        "",
    );
    let order = &page["value"][0];
    assert_eq!(order["to_Item"].as_array().unwrap().len(), 2);
    assert_eq!(
        column(
            &get(&sap, order["to_Item@odata.nextLink"].as_str().unwrap(), ""),
            "SalesOrderItem"
        ),
        ["30"]
    );
}

#[test]
fn an_aggregate_view_groups_by_what_is_selected_within_its_parameters() {
    let properties = [
        Property::string("Year", 4),
        Property::string("Account", 4),
        Property::decimal("Amount", 9, 2).measure(),
    ];
    let rows = [
        ("2024", "A", "1.50"),
        ("2024", "B", "-2.25"),
        ("2025", "A", "9.00"),
    ];
    let table = Table::new("Items", properties).with_rows(rows.map(
        |(year, account, amount)| json!({ "Year": year, "Account": account, "Amount": amount }),
    ));
    let sap = serve(
        table
            .aggregate()
            .parameters([Property::string("P_Year", 4)]),
    );
    let amounts = |select| {
        column(
            &get(
                &sap,
                &format!(
                    "{}/Items(P_Year='2024')/Results?$select={select}",
                    V2.path("ZT")
                ),
                "",
            ),
            "Amount",
        )
    };
    assert_eq!(amounts("Account,Amount"), ["1.50", "-2.25"]);
    assert_eq!(amounts("Amount"), ["-0.75"]);
}

#[test]
fn a_delta_can_be_replayed_until_a_new_load_voids_its_token() {
    let sap = serve(numbered(3).odp(Odp {
        images: Images::BeforeAndAfter,
        ..Odp::default()
    }));
    let prefer = "Prefer: odata.track-changes, odata.maxpagesize=2\r\n";
    let first = get(&sap, &items(V2, &[]), prefer);
    let last = get(&sap, first["d"]["__next"].as_str().unwrap(), prefer);
    assert_eq!(column(&last, "ODQ_CHANGEMODE"), ["C"]);
    sap.with(|system| {
        system
            .table("Items")
            .edit(json!({ "Id": 1, "Name": "new" }))
            && system.table("Items").delete(json!({ "Id": 2 }))
    });
    let delta = last["d"]["__delta"].as_str().unwrap();
    for _ in 0..2 {
        assert_eq!(
            column(&get(&sap, delta, ""), "ODQ_CHANGEMODE"),
            ["U", "U", "D"]
        );
    }
    assert_eq!(
        column(
            &get(&sap, &format!("{}/DeltaLinksOfItems", V2.path("ZT")), ""),
            "IsInitialLoad"
        ),
        ["true", "false"]
    );
    sap.with(|system| system.take_over_subscription("Items"));
    assert_eq!(fetch(&sap, delta, "").0, 400);
}

#[test]
fn both_catalogs_list_the_active_services() {
    let mut system = System::standard(Size::each(0), 1);
    system.service("API_PRODUCT_SRV").status = ServiceStatus::Inactive;
    let sap = Simulator::start(system);
    let v2 = get(
        &sap,
        "/sap/opu/odata/IWFND/CATALOGSERVICE;v=2/ServiceCollection",
        "",
    );
    assert_eq!(
        column(&v2, "TechnicalServiceName"),
        ["API_BUSINESS_PARTNER", "API_SALES_ORDER_SRV"]
    );
    let v4 = get(
        &sap,
        "/sap/opu/odata4/iwfnd/config/default/iwfnd/catalog/0002/ServiceGroups?$expand=DefaultSystem($expand=Services)",
        "",
    );
    assert_eq!(
        v4["value"][1]["DefaultSystem"]["Services"][0]["ServiceId"],
        "API_SALES_ORDER_SRV"
    );
}

#[test]
fn five_wrong_passwords_lock_the_user() {
    let sap = serve(numbered(1));
    sap.with(|system| system.access.logon = Logon::Basic("a".into(), "b".into()));
    let status = |credentials| {
        fetch(
            &sap,
            &items(V2, &[]),
            &format!("Authorization: Basic {credentials}\r\n"),
        )
        .0
    };
    assert_eq!(status("YTpi"), 200);
    assert_eq!(["YTpj"; 5].map(status), [401; 5]);
    assert_eq!(status("YTpi"), 401);
}
