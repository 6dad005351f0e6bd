//! Tests of conversion, through the module's public interface.

mod fuzz;
mod keys;
mod nested;
mod pages;
mod properties;
mod values;

use serde_json::Value;

use super::{Page, Plan, PlanSpec};
use crate::odata::{EdmType, Property, Scale, Version};

const TEXT: EdmType = EdmType::String { max_length: None };
const AMOUNT: EdmType = decimal(16, 3);
const TIMESTAMP: EdmType = EdmType::DateTime { precision: 7 };
const UTC: EdmType = EdmType::DateTimeOffset { precision: 7 };

const fn decimal(precision: u32, scale: u32) -> EdmType {
    EdmType::Decimal {
        precision: Some(precision),
        scale: Scale::Fixed(scale),
    }
}

fn properties(members: &[(&str, EdmType)]) -> Vec<Property> {
    let property = |(name, edm_type): &(&str, EdmType)| Property {
        name: name.to_string(),
        label: None,
        edm_type: edm_type.clone(),
    };
    members.iter().map(property).collect()
}

fn object(members: &[(&str, EdmType)]) -> EdmType {
    EdmType::Complex(properties(members).into())
}

fn array(item: EdmType) -> EdmType {
    EdmType::Collection(item.into())
}

fn names(names: &[&str]) -> Vec<String> {
    names.iter().map(|name| name.to_string()).collect()
}

fn plan_for(members: &[(&str, EdmType)], columns: &[&str], key: &[&str], watched: &[&str]) -> Plan {
    Plan::new(PlanSpec {
        stream: "Items",
        version: Version::V2,
        properties: &properties(members),
        columns: &names(columns),
        key: &names(key),
        watched: &names(watched),
        decimals_as_strings: false,
    })
}

/// A plan that emits every member.
fn plan(members: &[(&str, EdmType)], key: &[&str]) -> Plan {
    let columns: Vec<&str> = members.iter().map(|(name, _)| *name).collect();
    plan_for(members, &columns, key, &[])
}

fn convert(plan: &Plan, body: impl AsRef<[u8]>) -> Page {
    plan.convert(body.as_ref(), b"stale".to_vec()).unwrap()
}

/// Each row's fields as written, having checked that they make one line of valid JSON.
fn lines(page: &Page) -> Vec<&str> {
    let line = |row: &super::page::Row| {
        let line = str::from_utf8(&page.bytes[row.fields.clone()]).unwrap();
        let breaks = |c: char| c < ' ' || "\u{85}\u{2028}\u{2029}".contains(c);
        assert!(!line.contains(breaks), "{line:?}");
        serde_json::from_str::<Value>(&format!("{{{line}}}")).expect(line);
        line
    };
    page.rows.iter().map(line).collect()
}

fn records(page: &Page) -> Value {
    let parse = |line| serde_json::from_str::<Value>(&format!("{{{line}}}")).unwrap();
    lines(page).into_iter().map(parse).collect()
}

/// What a JSON value becomes in a column of this type; `None` if it is nulled with a note.
///
/// The value is sent twice, as a page's first row is read in another way than those after it.
fn converted(edm_type: &EdmType, json: impl AsRef<[u8]>) -> Option<String> {
    let plan = plan(&[("A", TEXT), ("V", edm_type.clone())], &[]);
    let row = [br#"{"A":"","V":"#, json.as_ref(), b"}"].concat();
    let page = convert(
        &plan,
        [br#"{"value":["#, &row[..], b",", &row, b"]}"].concat(),
    );
    let lines = lines(&page);
    assert_eq!(lines[0], lines[1]);
    assert_eq!(page.rows[0].nulled, page.rows[1].nulled);
    let value = lines[0].strip_prefix(r#""A":"","V":"#).unwrap();
    if page.rows[0].nulled.is_empty() {
        return Some(value.into());
    }
    assert_eq!((value, &page.rows[0].nulled), ("null", &names(&["V"])));
    None
}
