use super::*;
use crate::error::ErrorKind;
use crate::record::Key;

const MEMBERS: [(&str, EdmType); 4] = [
    ("Rate", AMOUNT),
    ("Id", TEXT),
    ("From", EdmType::Date),
    ("Note", TEXT),
];
const KEY: [&str; 3] = ["Id", "Rate", "From"];

#[test]
fn a_key_holds_wire_texts_in_the_keys_order() {
    let body = r#"{"d":[{"Rate":1.50,"Id":"O'\u00e9","From":"\/Date(0)\/"},{"Rate":"2","Id":"","From":null}]}"#;
    let page = convert(&plan_for(&MEMBERS, &[], &KEY, &[]), body);
    assert_eq!(lines(&page), ["", ""]);
    assert_eq!(
        page.rows[0].key,
        Key::from_parts([Some("O'é"), Some("1.50"), Some("/Date(0)/")])
    );
    assert_eq!(page.rows[1].key.to_string(), "('', '2', null)");
}

#[test]
fn a_bad_or_missing_key_part_fails_the_page_and_says_where() {
    for (members, fault) in [
        (
            r#""Id":"2","Rate":"private","From":null"#,
            "Rate is not a finite number",
        ),
        (
            r#""Id":"\ud800","Rate":1,"From":null"#,
            "Id is not valid text",
        ),
        (r#""Id":{},"Rate":1,"From":null"#, "Id is not valid text"),
        (r#""Id":"2","Rate":1"#, "From is missing"),
    ] {
        let body = format!(r#"{{"d":[{{"Id":"1","Rate":1,"From":null}},{{{members}}}]}}"#);
        for columns in [&KEY[..], &[]] {
            let plan = plan_for(&MEMBERS, columns, &KEY, &[]);
            let error = plan.convert(body.as_bytes(), Vec::new()).unwrap_err();
            let message = error.to_string();
            assert_eq!(error.kind(), ErrorKind::Data);
            assert!(
                message.contains(fault) && message.contains("after ('1', '1', null)"),
                "{message}"
            );
            assert!(!message.contains("private"));
        }
    }
}

#[test]
fn a_delete_has_the_same_key_columns_as_its_row() {
    let plan = plan(&MEMBERS, &KEY);
    let page = convert(
        &plan,
        r#"{"d":[{"Id":"a\"\u2028","Rate":"01.5","From":"\/Date(0)\/","Note":"x"}]}"#,
    );
    let deletes = plan.key_page(&[page.rows[0].key.clone()]).unwrap();
    assert_eq!(
        lines(&deletes),
        [r#""Id":"a\"\u2028","Rate":"1.5","From":"1970-01-01""#]
    );
    assert!(lines(&page)[0].starts_with(lines(&deletes)[0]));
}

#[test]
fn a_key_of_another_shape_yields_no_delete() {
    for packed in ["", "1:a", "1:a1:x~", "1:a1:1~~", "99:a", "1:é"] {
        assert!(
            plan(&MEMBERS, &KEY)
                .key_page(&[Key::from_packed(packed)])
                .is_err(),
            "{packed}"
        );
    }
}

#[test]
fn the_form_kept_in_state_is_stable() {
    let key = Key::from_parts([Some("4711"), None, Some("é:")]);
    assert_eq!(key.as_str(), "4:4711~3:é:");
    assert_eq!(
        serde_json::to_string(&key).unwrap(),
        r#"["4711",null,"é:"]"#
    );
    assert_eq!(
        key.shared_parts(&Key::from_parts([Some("4711"), Some(""), Some("é:")])),
        1
    );
}
