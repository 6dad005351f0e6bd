use std::sync::{Arc, Mutex};

use serde_json::json;
use tracing_subscriber::layer::{Context, Layer, SubscriberExt};

use super::*;
use crate::record::json_schema;

fn assert_becomes(edm_type: &EdmType, cases: &[(&str, &str)]) {
    for (wire, expected) in cases {
        assert_eq!(
            converted(edm_type, wire).as_deref(),
            Some(*expected),
            "{wire}"
        );
    }
}

/// As `assert_becomes`, for the content of JSON strings.
fn assert_text_becomes(edm_type: &EdmType, cases: &[(&str, &str)]) {
    for (wire, expected) in cases {
        assert_becomes(
            edm_type,
            &[(&format!("\"{wire}\""), &format!("\"{expected}\""))],
        );
    }
}

fn assert_nulled(edm_type: &EdmType, cases: &[&str]) {
    for wire in cases {
        assert_eq!(converted(edm_type, wire), None, "{wire}");
    }
}

fn assert_text_nulled(edm_type: &EdmType, cases: &[&str]) {
    for wire in cases {
        assert_nulled(edm_type, &[&format!("\"{wire}\"")]);
    }
}

#[test]
fn text_stays_as_sent() {
    for text in [
        "",
        " a ",
        "null",
        r#"O'x \"\\\/\n\u0000"#,
        "Größe 日本 €😀",
        r"\ud83d\ude00",
    ] {
        assert_text_becomes(&TEXT, &[(text, text)]);
    }
    assert_text_becomes(&EdmType::Duration, &[("P1DT2H", "P1DT2H")]);
    assert_text_becomes(
        &EdmType::Enum("N.Colour".into()),
        &[("Unlisted", "Unlisted")],
    );
}

#[test]
fn characters_that_split_lines_are_escaped() {
    assert_text_becomes(
        &TEXT,
        &[("a\u{2028}£\u{2029}\\n\u{85}", r"a\u2028£\u2029\n\u0085")],
    );
}

#[test]
fn broken_text_is_nulled() {
    assert_text_nulled(
        &TEXT,
        &[
            r"\ud83d",
            r"\ude00x",
            r"\ud83d\u0041",
            r"\x",
            r"\u12",
            "a\tb",
            "é\n",
        ],
    );
    assert_nulled(&TEXT, &["12", "true", "nullx", "{}", r#"["a"]"#]);
    for bytes in [
        &b"\"\xff\""[..],
        b"\"caf\xe9\"",
        b"\"\\n\xc3\"",
        b"\"\xed\xa0\x80\"",
    ] {
        assert_eq!(converted(&TEXT, bytes), None);
    }
}

#[test]
fn booleans_are_true_or_false() {
    assert_becomes(
        &EdmType::Boolean,
        &[("true", "true"), (r#""false""#, "false"), ("null", "null")],
    );
    assert_nulled(&EdmType::Boolean, &["1", "truer", r#""X""#, r#""""#]);
}

#[test]
fn integers_keep_all_64_bits() {
    assert_becomes(
        &EdmType::Int64,
        &[
            (r#""9007199254740993""#, "9007199254740993"),
            ("-9223372036854775808", "-9223372036854775808"),
            (r#"" 007-""#, "-7"),
            ("12.00", "12"),
            ("1.5E3", "1500"),
            ("-0", "0"),
        ],
    );
    assert_nulled(
        &EdmType::Int64,
        &["9223372036854775808", "1.5", "1e30", r#""""#, "1x", "true"],
    );
}

#[test]
fn numbers_keep_their_digits_and_become_valid_json() {
    let long = "123456789012345678901234567890123456.1234567890123456";
    assert_becomes(
        &AMOUNT,
        &[
            (r#""52.650""#, "52.650"),
            (long, long),
            (r#""0012.50""#, "12.50"),
            (r#""+.5""#, "0.5"),
            (r#""  12.5- ""#, "-12.5"),
            (r#""5.""#, "5"),
            ("-0.00", "-0.00"),
            ("007", "7"),
            (r#""1.0000000000000000E+02""#, "1.0000000000000000E+02"),
            (r#""\u0031""#, "1"),
        ],
    );
}

#[test]
fn what_is_no_finite_number_is_nulled() {
    let endless = format!("0.{}", "1".repeat(1000));
    let bad = [
        "NaN", "INF", "-INF", "abc", ".", "-", "-1-", "1e", "1e999", "1e-99999", "1.2.3", &endless,
    ];
    assert_nulled(&EdmType::Double, &bad);
    assert_text_nulled(&EdmType::Double, &bad);
    assert_text_nulled(&AMOUNT, &["", "1,5", "1 000", "***"]);
}

#[test]
fn a_decimal_is_a_string_where_numeric_could_not_hold_it() {
    let unscaled = |scale| EdmType::Decimal {
        precision: Some(34),
        scale,
    };
    for (edm_type, in_key, all_strings, expected) in [
        (decimal(38, 9), false, false, "number"),
        (decimal(31, 10), false, false, "string"),
        (decimal(30, 0), false, false, "string"),
        (unscaled(Scale::Variable), false, false, "number"),
        (unscaled(Scale::Floating), false, false, "string"),
        (AMOUNT, true, false, "string"),
        (AMOUNT, false, true, "string"),
        (EdmType::Double, false, true, "number"),
    ] {
        let (properties, columns) = (properties(&[("V", edm_type)]), names(&["V"]));
        let key = &columns[..usize::from(in_key)];
        let plan = Plan::new(PlanSpec {
            stream: "Items",
            version: Version::V4,
            properties: &properties,
            columns: &columns,
            key,
            watched: &[],
            decimals_as_strings: all_strings,
        });
        let value = if expected == "string" {
            r#""V":"1.50""#
        } else {
            r#""V":1.50"#
        };
        assert_eq!(
            json!(json_schema(&properties, key, all_strings))["V"]["type"][1],
            expected
        );
        assert_eq!(lines(&convert(&plan, r#"{"value":[{"V":1.50}]}"#)), [value]);
    }
}

#[test]
fn dates_reach_both_ends_of_the_calendar() {
    assert_text_becomes(
        &EdmType::Date,
        &[
            (r"\/Date(1709251200000)\/", "2024-03-01"),
            (r"\u002fDate(0)/", "1970-01-01"),
            ("/Date(-62135769600000)/", "0001-01-01"),
            ("/Date(-12219379200000)/", "1582-10-04"),
            ("/Date(-12219292800000)/", "1582-10-15"),
            ("/Date(253402214400000)/", "9999-12-31"),
            ("0001-01-01", "0001-01-01"),
            ("2024-03-01T00:00:00+09:00", "2024-03-01"),
        ],
    );
}

#[test]
fn unset_dates_are_null_without_a_note() {
    for edm_type in [EdmType::Date, TIMESTAMP, UTC] {
        for unset in [
            "/Date(-62135596800000)/",
            "0000-00-00",
            "0000-00-00T00:00:00",
            "00000000",
        ] {
            assert_becomes(&edm_type, &[(&format!("\"{unset}\""), "null")]);
        }
    }
}

#[test]
fn timestamps_have_six_fraction_digits_or_none() {
    assert_text_becomes(
        &UTC,
        &[
            ("/Date(1740823872123)/", "2025-03-01T10:11:12.123000Z"),
            ("/Date(1740823872000+0060)/", "2025-03-01T10:11:12Z"),
            (
                "2025-03-01T10:11:12.9999999Z",
                "2025-03-01T10:11:12.999999Z",
            ),
            ("2025-03-01T10:11:12.0000009Z", "2025-03-01T10:11:12Z"),
            ("2025-03-01T00:11+05:30", "2025-02-28T18:41:00Z"),
            ("2025-03-01T24:00:00Z", "2025-03-02T00:00:00Z"),
        ],
    );
    assert_text_becomes(&TIMESTAMP, &[("/Date(-1)/", "1969-12-31T23:59:59.999000")]);
}

#[test]
fn impossible_dates_are_nulled() {
    assert_text_nulled(
        &UTC,
        &[
            "",
            "/Date(NaN)/",
            "/Date()/",
            "/Date(1+)/",
            "/Date(253402300800000)/",
            "/Date(-62135769600001)/",
            "/Date(9999999999999999999)/",
            "/Date(-14825894400000)/", // 1500-02-29, which only the Julian calendar has
            "2025-02-29",
            "0000-01-01",
            "2025-03-01T10:11:60Z",
            "2025-03-01T10:11:12.Z",
            "2025-03-01T10:11:12+25:00",
            "0001-01-01T00:00:00+01:00",
        ],
    );
}

#[test]
fn times_may_be_short_or_end_the_day() {
    assert_text_becomes(
        &EdmType::Time,
        &[
            ("PT07H05M09S", "07:05:09"),
            ("PT7H", "07:00:00"),
            ("PT5M", "00:05:00"),
            ("PT0S", "00:00:00"),
            ("P0DT1H0.5S", "01:00:00.500000"),
            ("13:20", "13:20:00"),
            ("PT24H", "23:59:59.999999"),
            ("24:00:00", "23:59:59.999999"),
        ],
    );
    let bad = [
        "",
        "PT",
        "PT25H",
        "PT5",
        "PT1S1H",
        "PT.5S",
        "P1DT1H",
        "24:00:01",
        "10:60:00",
        "10:00:00Z",
    ];
    assert_text_nulled(&EdmType::Time, &bad);
}

#[test]
fn binary_becomes_standard_base64() {
    assert_text_becomes(
        &EdmType::Binary,
        &[
            ("+/8=", "+/8="),
            ("-_8", "+/8="),
            (r"+\/8=", "+/8="),
            ("", ""),
        ],
    );
    assert_nulled(&EdmType::Binary, &[r#""a""#, r#""a*==""#, "1234"]);
}

#[test]
fn the_schema_has_airbytes_types_and_saps_labels() {
    let mut properties = properties(&[
        ("Day", EdmType::Date),
        ("At", UTC),
        (
            "Lines",
            array(object(&[("Local", TIMESTAMP), ("Clock", EdmType::Time)])),
        ),
    ]);
    properties[0].label = Some("Created On".into());
    let text = json!(["null", "string"]);
    assert_eq!(
        json!(json_schema(&properties, &[], false)),
        json!({
            "Day": {"type": text, "format": "date", "description": "Created On"},
            "At": {"type": text, "format": "date-time", "airbyte_type": "timestamp_with_timezone"},
            "Lines": {"type": ["null", "array"], "items": {"type": ["null", "object"], "properties": {
                "Local": {"type": text, "format": "date-time", "airbyte_type": "timestamp_without_timezone"},
                "Clock": {"type": text, "format": "time", "airbyte_type": "time_without_timezone"},
            }}},
        })
    );
}

#[derive(Clone, Default)]
struct Log(Arc<Mutex<Vec<String>>>);

impl<S: tracing::Subscriber> Layer<S> for Log {
    fn on_event(&self, event: &tracing::Event, _: Context<S>) {
        event.record(
            &mut |_: &tracing::field::Field, message: &dyn std::fmt::Debug| {
                self.0.lock().unwrap().push(format!("{message:?}"));
            },
        );
    }
}

#[test]
fn a_column_is_warned_of_once_and_without_its_value() {
    let plan = plan(&[("Id", TEXT), ("Amount", AMOUNT)], &["Id"]);
    let log = Log::default();
    // With a single dispatcher, tracing would let other tests' threads switch the warning off.
    let _second = tracing::Dispatch::new(tracing_subscriber::registry());
    tracing::subscriber::with_default(tracing_subscriber::registry().with(log.clone()), || {
        plan.convert(br#"{"d":[{"Id":"cut","Amount":"private"},"#, Vec::new())
            .unwrap_err();
        for _ in 0..2 {
            convert(
                &plan,
                r#"{"d":[{"Id":"7","Amount":"private"},{"Id":"8","Amount":"private"}]}"#,
            );
        }
    });
    assert_eq!(
        *log.0.lock().unwrap(),
        [
            "Stream Items: in row '7', the value of Amount is not a finite number. Such values \
          become null, and each record names them in meta.changes."
        ]
    );
}
