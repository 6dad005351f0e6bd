use serde_json::json;

use super::*;
use crate::error::{Error, ErrorKind};
use crate::record::peek_next_link;

fn items() -> Plan {
    plan(&[("Id", TEXT), ("A", TEXT), ("N", EdmType::Int32)], &["Id"])
}

fn refusal(body: &str) -> Error {
    items()
        .convert(body.as_bytes(), Vec::new())
        .expect_err(body)
}

#[test]
fn rows_and_links_are_found_in_every_envelope() {
    for envelope in [
        r#"{"d":{"results":ROWS,"__next":"n/1","__delta":"d"}}"#,
        r#"{"d":{"__count":"1","__next":"n\/1","__delta":"d","results":ROWS}}"#,
        r#"{"d":ROWS,"__next":"n/1","__delta":"d"}"#,
        r#"{"@odata.context":"x","value":ROWS,"@odata.nextLink":"n/1","@odata.deltaLink":"d"}"#,
        "\u{feff} {\"@nextLink\" : \"n/1\", \"@deltaLink\": \"d\", \"value\" : ROWS }\r\n",
    ] {
        let body = envelope.replace("ROWS", r#"[{"Id":"1","A":"\"__next\":\"x\"","N":2}]"#);
        let page = convert(&items(), &body);
        assert_eq!(
            records(&page),
            json!([{"Id": "1", "A": r#""__next":"x""#, "N": 2}])
        );
        assert_eq!(page.next_link.as_deref(), Some("n/1"));
        assert_eq!(page.delta_link.as_deref(), Some("d"));
        assert_eq!(page.wire_bytes, body.len());
        assert_eq!(peek_next_link(body.as_bytes()), page.next_link);
    }
}

#[test]
fn an_empty_array_is_an_empty_page() {
    for body in [
        r#"{"d":{"results":[],"__next":null}}"#,
        r#"{"value":[ ],"@odata.nextLink":""}"#,
    ] {
        let page = convert(&items(), body);
        assert!(page.rows.is_empty() && page.next_link.is_none());
        assert_eq!(peek_next_link(body.as_bytes()), None);
    }
}

#[test]
fn what_is_not_a_whole_page_is_never_an_empty_one() {
    for body in [
        "",
        "<html>Logon</html>",
        "[]",
        "{}",
        r#"{"d":null}"#,
        r#"{"d":{"Id":"1"}}"#,
        r#"{"d":{"results":{}}}"#,
        r#"{"value":null}"#,
        r#"{"value":[]}x"#,
        r#"{"value":[]}{"value":[]}"#,
        r#"{"value":[],"value":[]}"#,
        r#"{"value":[],"@odata.nextLink":2}"#,
        r#"{"value":[],"@odata.nextLink":"\ud800"}"#,
        r#"{"value":[null]}"#,
        r#"{"value":[{"Id":"1"},]}"#,
        r#"{"value":[{"Id":"1",}]}"#,
        r#"{"value":[{"Id":"1"}{"Id":"2"}]}"#,
        r#"{"value":[{"Id":"1","A":}]}"#,
        r#"{"value":[{"Id":"1","X":[1}]}]}"#,
        r#"{"value":[{"Id":"1","A":"x"},{"Id":"2","A":"x","A":"y"}]}"#,
    ] {
        assert_eq!(refusal(body).kind(), ErrorKind::BadReply, "{body}");
    }
}

#[test]
fn a_page_cut_anywhere_is_a_bad_reply() {
    let row = r#"{"__metadata":{"uri":"u"},"Id":"1","A":"é\"","N":12}"#;
    let body = format!(r#"{{"d":{{"results":[{row},{row}],"__next":"n"}}}}"#);
    for length in 0..body.len() {
        let error = items()
            .convert(&body.as_bytes()[..length], Vec::new())
            .unwrap_err();
        assert_eq!(error.kind(), ErrorKind::BadReply, "{length}");
    }
}

#[test]
fn an_error_body_gives_saps_text_even_after_rows() {
    for body in [
        r#"{"error":{"code":"SY/530","message":{"lang":"en","value":"No luck"}}}"#,
        r#"{"value":[{"Id":"1"}],"error":{"code":"SY/530","message":"No luck"}}"#,
    ] {
        assert!(refusal(body).to_string().contains("SY/530: No luck"));
    }
}

#[test]
fn a_row_of_something_else_is_refused_even_without_a_key() {
    let result = plan(&[("A", TEXT)], &[]).convert(br#"{"value":[{"error":{}}]}"#, Vec::new());
    assert_eq!(result.unwrap_err().kind(), ErrorKind::BadReply);
}

#[test]
fn members_may_be_reordered_absent_unknown_or_spaced() {
    let body = r##"{"value":[
        {"Id":"1","A":"a","N":1},
        {"Id":"2","A":"b"},
        {"Id":"3","A": "c","N":3 ,"New":[{"x":NaN}]},
        {"@odata.etag":"e","#ns.Act":{},"N":4,"\u0041":"d","Id":"4","A@ns.Note":"\ud800"},
        {"Id":"5"},
        {"Id":"6","A":"f","N":6}
    ]}"##;
    assert_eq!(
        records(&convert(&items(), body)),
        json!([
            {"Id": "1", "A": "a", "N": 1},
            {"Id": "2", "A": "b", "N": null},
            {"Id": "3", "A": "c", "N": 3},
            {"Id": "4", "A": "d", "N": 4},
            {"Id": "5", "A": null, "N": null},
            {"Id": "6", "A": "f", "N": 6},
        ])
    );
}

#[test]
fn deselected_properties_are_watched_but_neither_emitted_nor_checked() {
    let members = [("Id", TEXT), ("A", TEXT), ("N", AMOUNT), ("Chg", UTC)];
    let plan = plan_for(&members, &["A"], &["Id"], &["Chg", "Id", "Gone"]);
    let body =
        r#"{"d":[{"Id":"1","A":"a","N":"?","Chg":"\/Date(5)\/"},{"Id":"2","A":"b","N":"?"}]}"#;
    let page = convert(&plan, body);
    assert_eq!(lines(&page), [r#""A":"a""#, r#""A":"b""#]);
    assert!(page.rows.iter().all(|row| row.nulled.is_empty()));
    let watched = |row| [0, 1, 2, 3].map(|index| page.watched(row, index));
    assert_eq!(watched(0), [Some("/Date(5)/"), Some("1"), None, None]);
    assert_eq!(watched(1), [None, Some("2"), None, None]);
}

#[test]
fn nesting_is_refused_past_its_limit() {
    let body = |depth| {
        format!(
            r#"{{"d":[{{"Id":"1","X":{}{}}}]}}"#,
            "[".repeat(depth),
            "]".repeat(depth)
        )
    };
    assert_eq!(convert(&items(), body(64)).rows.len(), 1);
    assert!(
        refusal(&body(65))
            .to_string()
            .contains("more than 64 levels")
    );
    assert_eq!(refusal(&body(1_000_000)).kind(), ErrorKind::Data);
}

#[test]
#[ignore = "needs ../shared"]
fn captured_pages_are_read() {
    let captured =
        |name: &str| std::fs::read(format!("../shared/corpus/responses/{name}")).unwrap();

    let members = [("HierarchyNode", TEXT), ("ValidityEndDate", EdmType::Date)];
    let body = captured("v2_page_C_GLAccountHierarchyNode.json");
    let page = convert(&plan(&members, &["HierarchyNode"]), &body);
    let sent: Value = serde_json::from_slice(&body).unwrap();
    assert_eq!(
        page.rows.len(),
        sent["d"]["results"].as_array().unwrap().len()
    );
    assert_eq!(
        lines(&page)[0],
        r#""HierarchyNode":"0$DE1","ValidityEndDate":"9999-12-31""#
    );

    let members = [
        ("TotalPrice", AMOUNT),
        ("LastChangedAtTravel", UTC),
        ("__FieldControl", object(&[("BookingFee", EdmType::Int32)])),
        ("SAP__Messages", array(EdmType::Opaque)),
    ];
    assert_eq!(
        records(&convert(
            &plan(&members, &[]),
            captured("v4_page_Travel.json")
        )),
        json!([{
            "TotalPrice": 12003.5,
            "LastChangedAtTravel": "2026-01-15T10:14:14.582336Z",
            "__FieldControl": {"BookingFee": 3},
            "SAP__Messages": [],
        }])
    );

    let body = captured("v4_catalog_ServiceGroups_page1.json");
    let page = convert(
        &plan(
            &[("GroupId", TEXT), ("DefaultSystem", EdmType::Opaque)],
            &[],
        ),
        &body,
    );
    let sent: Value = serde_json::from_slice(&body).unwrap();
    assert_eq!(
        records(&page)[1]["DefaultSystem"],
        sent["value"][1]["DefaultSystem"]
    );
    assert_eq!(page.next_link.unwrap(), sent["@odata.nextLink"]);

    for name in [
        "v2_catalog_service_document.json",
        "v2_error_not_implemented.xml",
        "v2_batch_with_error.txt",
    ] {
        let error = items().convert(&captured(name), Vec::new()).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::BadReply, "{name}");
    }
}
