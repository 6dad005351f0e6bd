//! Damaged pages, against serde_json and the stream's schema.

use serde_json::json;

use super::*;
use crate::record::{json_schema, peek_next_link};

const ROUNDS: u64 = 20_000;
const ROW: &str = r#"{"__metadata":{"uri":"u('1')"},"Id":"1","Text":"é\n\ud83d\ude00","Flag":true,"Count":12,"Amount":"1.50","At":"\/Date(1472796947125+0000)\/","Day":"2024-03-01","Time":"PT1H2M3S","Raw":"+/8=","Geo":{"a":[1,"b"]},"Items":{"results":[{"N":1.5e3}],"__next":"more"}}"#;
const SPLINTERS: [&[u8]; 20] = [
    b"\"",
    b"\\",
    b"{",
    b"}",
    b"[",
    b"]",
    b",",
    b":",
    b" ",
    b"\n",
    b"0",
    b"-",
    b".",
    b"e",
    b"null",
    b"99999999999",
    b"\xff",
    b"\xe2\x80\xa8",
    br"\ud800",
    br#""Text":"x","#,
];

fn damage(body: &mut Vec<u8>, random: &mut fastrand::Rng) {
    let at = random.usize(..body.len());
    let span = at..body.len().min(at + random.usize(..4));
    let replacement = match random.u8(..4) {
        0 => Vec::new(),
        1 => vec![random.u8(..)],
        2 => body[random.usize(..body.len())..]
            .iter()
            .take(20)
            .copied()
            .collect(),
        _ => SPLINTERS[random.usize(..SPLINTERS.len())].to_vec(),
    };
    body.splice(span, replacement);
}

#[test]
fn a_damaged_page_is_refused_or_yields_valid_records() {
    let members = [
        ("Id", TEXT),
        ("Text", TEXT),
        ("Flag", EdmType::Boolean),
        ("Count", EdmType::Int32),
        ("Amount", AMOUNT),
        ("At", UTC),
        ("Day", EdmType::Date),
        ("Time", EdmType::Time),
        ("Raw", EdmType::Binary),
        ("Geo", EdmType::Opaque),
        ("Items", array(object(&[("N", EdmType::Double)]))),
    ];
    let plan = plan(&members, &["Id"]);
    let columns = serde_json::json!(json_schema(&properties(&members), &[], false));
    let schema = jsonschema::validator_for(&json!({"items": {"properties": columns}})).unwrap();
    let mut accepted = 0;
    for seed in 0..ROUNDS {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut body = format!(r#"{{"d":{{"results":[{ROW},{ROW}],"__next":"n"}}}}"#).into_bytes();
        for _ in 0..random.u8(1..4) {
            damage(&mut body, &mut random);
        }
        peek_next_link(&body);
        let Ok(mut page) = plan.convert(&body, Vec::new()) else {
            continue;
        };
        accepted += 1;
        while page.gap().is_some() {
            page.fill_gap(&plan, br#"{"d":[{"N":2}]}"#).unwrap();
        }
        let records = records(&page);
        assert!(schema.is_valid(&records), "seed {seed}");
        if let Ok(sent) = serde_json::from_slice::<Value>(&body) {
            let rows = sent["d"]["results"].as_array().unwrap();
            assert_eq!(rows.len(), page.rows.len(), "seed {seed}");
            for (index, row) in rows.iter().enumerate() {
                let announced = page.rows[index].nulled.contains(&"Text".into());
                assert!(
                    announced || row["Text"] == records[index]["Text"],
                    "seed {seed}"
                );
            }
        }
    }
    assert!(
        accepted > ROUNDS / 10,
        "the damage must often leave a readable page"
    );
}
