use serde_json::json;

use super::*;

fn orders() -> Plan {
    let item = object(&[("N", AMOUNT), ("Lines", array(EdmType::Date))]);
    plan(
        &[
            ("Id", TEXT),
            ("Head", object(&[("N", AMOUNT)])),
            ("Items", array(item)),
        ],
        &["Id"],
    )
}

/// Fills all gaps from the replies that `reply_to` gives for their links.
fn fill(page: &mut Page, reply_to: impl Fn(&str) -> &str) {
    while let Some(link) = page.gap().map(String::from) {
        page.fill_gap(&orders(), reply_to(&link).as_bytes())
            .unwrap();
    }
}

#[test]
fn nested_values_are_converted_and_lose_their_wrappers() {
    let body = r#"{"d":{"results":[{"Id":"1",
        "Head": {"__metadata":{"type":"T"}, "N":"1.5"},
        "Items":{"__count":"2","results":[
            {"N":"2","Lines":{"results":["\/Date(0)\/",null]},"to_X":{"__deferred":{"uri":"u"}}},
            {"N":"3","Lines":[]}]}}]}}"#;
    let page = convert(&orders(), body);
    assert_eq!(
        lines(&page),
        [
            r#""Id":"1","Head":{"N":1.5},"Items":[{"N":2,"Lines":["1970-01-01",null]},{"N":3,"Lines":[]}]"#
        ]
    );
    assert_eq!(page.gap(), None);
}

#[test]
fn a_bad_nested_value_costs_only_itself() {
    let body =
        r#"{"value":[{"Id":"1","Head":[],"Items":[{"N":"x","Lines":7},{"N":"y","Lines":[1]},2]}]}"#;
    let page = convert(&orders(), body);
    let items = json!([{"N": null, "Lines": null}, {"N": null, "Lines": [null]}, null]);
    assert_eq!(
        records(&page),
        json!([{"Id": "1", "Head": null, "Items": items}])
    );
    assert_eq!(
        page.rows[0].nulled,
        ["Head", "Items.N", "Items.Lines", "Items"]
    );
}

#[test]
fn a_navigation_that_was_not_expanded_is_announced() {
    let deferred = r#"{ "__deferred": {"uri": "u"} }"#;
    let page = convert(
        &orders(),
        format!(r#"{{"d":[{{"Id":"1","Head":{deferred},"Items":{deferred}}}]}}"#),
    );
    assert_eq!(
        records(&page),
        json!([{"Id": "1", "Head": null, "Items": null}])
    );
    assert_eq!(page.rows[0].nulled, ["Head", "Items"]);
}

#[test]
fn an_opaque_object_is_compacted_or_nulled_whole() {
    let point = "{ \"type\": \"P \u{2028}\",\n \"at\": [1.50, true, null, {}] }";
    let compact = r#"{"type":"P \u2028","at":[1.50,true,null,{}]}"#;
    assert_eq!(converted(&EdmType::Opaque, point).as_deref(), Some(compact));
    for bad in [
        r#"{"a":NaN}"#,
        r#"{"\ud800":1}"#,
        r#"{"a":["\ud800"]}"#,
        "[]",
        "1",
    ] {
        assert_eq!(converted(&EdmType::Opaque, bad), None, "{bad}");
    }
}

#[test]
fn gaps_are_filled_at_any_depth_in_both_versions() {
    let body = r#"{"value":[
        {"Id":"1","Items":{"results":[{"N":1,"Lines":{"__next":"lines","results":[]}}],"__next":"more"}},
        {"Id":"2","Items@odata.nextLink":"last","Items":[]},
        {"Id":"3","Items":[{"N":9,"Lines":["2024-01-01"],"Lines@nextLink":"lines"}],"Items@odata.nextLink":"none"}]}"#;
    let mut page = convert(&orders(), body);
    fill(&mut page, |link| match link {
        "more" => {
            r#"{"d":{"results":[{"N":2,"Lines":{"results":[],"__next":"lines"}}],"__next":"last"}}"#
        }
        "last" => r#"{"value":[{"N":"bad"}]}"#,
        "lines" => r#"{"value":["2025-01-01"]}"#,
        _ => r#"{"value":[]}"#,
    });
    let last = json!({"N": null, "Lines": null});
    let lines = ["2025-01-01"];
    assert_eq!(
        records(&page),
        json!([
            {"Id": "1", "Head": null, "Items": [{"N": 1, "Lines": lines}, {"N": 2, "Lines": lines}, last]},
            {"Id": "2", "Head": null, "Items": [last]},
            {"Id": "3", "Head": null, "Items": [{"N": 9, "Lines": ["2024-01-01", "2025-01-01"]}]},
        ])
    );
    let nulled: Vec<String> = page.rows.iter().map(|row| row.nulled.concat()).collect();
    assert_eq!(nulled, ["Items.N", "Items.N", ""]);
}

#[test]
fn a_failed_continuation_leaves_the_page_as_it_was() {
    let mut page = convert(
        &orders(),
        r#"{"d":[{"Id":"1","Items":{"results":[],"__next":"a"}}]}"#,
    );
    page.fill_gap(&orders(), br#"{"d":{"results":[{"N":1}],"__next":"b"}}"#)
        .unwrap();
    let before = records(&page);
    page.fill_gap(&orders(), br#"{"d":{"results":[{"N":2}"#)
        .unwrap_err();
    assert_eq!((&records(&page), page.gap()), (&before, Some("b")));
}

#[test]
fn a_nested_link_is_never_dropped() {
    let body = br#"{"value":[{"Id":"1","Items":[]},{"Id":"2","Items@odata.nextLink":"more"}]}"#;
    let error = orders().convert(body, Vec::new()).unwrap_err();
    assert!(error.to_string().contains("next link for Items"));
}
