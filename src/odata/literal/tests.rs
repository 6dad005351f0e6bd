use chrono::DateTime;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;
use crate::odata::Scale;
use EdmType::{Binary, Boolean, Date, Double, Guid, Int32, Int64, Single, Time};
use Version::{V2, V4};

const TEXT: EdmType = EdmType::String {
    max_length: Some(3),
};
const DECIMAL: EdmType = EdmType::Decimal {
    precision: None,
    scale: Scale::Variable,
};
const SECONDS: EdmType = EdmType::DateTime { precision: 0 };
const GUID: &str = "005056b2-2f3a-1edb-a1c4-7e5d0c9b8a61";

fn utc(precision: u8) -> EdmType {
    EdmType::DateTimeOffset { precision }
}

#[test]
fn each_type_has_its_literal_in_both_versions() {
    let guid = format!("guid'{GUID}'");
    for (edm_type, wire, v2, v4) in [
        (TEXT, "O'x", "'O''x'", "'O''x'"),
        (EdmType::Enum("N.C".into()), "Red", "N.C'Red'", "N.C'Red'"),
        (EdmType::Duration, "P1D", "duration'P1D'", "duration'P1D'"),
        (Guid, GUID, &guid, GUID),
        (Boolean, "true", "true", "true"),
        (Int32, "-7", "-7", "-7"),
        (
            Int64,
            "9007199254740993",
            "9007199254740993L",
            "9007199254740993",
        ),
        (Single, "1.5", "1.5F", "1.5"),
        (Double, "1.5E-3", "0.0015D", "0.0015"),
        (DECIMAL, "052.650-", "-52.650M", "-52.650"),
        (
            Date,
            "/Date(-62135769600000)/",
            "datetime'0001-01-01T00:00:00'",
            "0001-01-01",
        ),
        (
            utc(3),
            "/Date(10120+0000)/",
            "datetimeoffset'1970-01-01T00:00:10.12Z'",
            "1970-01-01T00:00:10.12Z",
        ),
        (Time, "PT7H", "time'PT07H00M00S'", "07:00:00"),
        (Binary, "+/8=", "X'FBFF'", "binary'-_8='"),
    ] {
        assert_eq!(literal(V2, &edm_type, wire).as_deref(), Some(v2));
        assert_eq!(literal(V4, &edm_type, wire).as_deref(), Some(v4));
    }
}

#[test]
fn a_value_that_might_not_round_trip_has_no_literal() {
    for (edm_type, wire) in [
        (utc(7), "/Date(1472796947125+0000)/"),
        (utc(12), "2025-03-01T10:11:12.123456789012Z"),
        (SECONDS, "/Date(1)/"),
        (Date, "/Date(1000)/"),
        (Date, "/Date(-62135596800000)/"),
        (Time, "PT24H"),
        (Int32, "1 or true"),
        (Guid, "005056b2-2f3a-1edb-a1c4-7e5d0c9' or "),
        (Boolean, "X"),
        (Double, "NaN"),
        (EdmType::Opaque, "{}"),
    ] {
        assert_eq!(literal(V2, &edm_type, wire), None, "{wire}");
    }
}

#[test]
fn values_are_taken_as_people_type_them() {
    for (edm_type, typed, expected) in [
        (TEXT, " EUR ", "'EUR'"),
        (Boolean, "True", "true"),
        (Boolean, "X", "true"),
        (DECIMAL, " 12.5", "12.5M"),
        (Date, "2025-03-01", "datetime'2025-03-01T00:00:00'"),
        (Date, "20250301", "datetime'2025-03-01T00:00:00'"),
        (Date, "01.03.2025", "datetime'2025-03-01T00:00:00'"),
        (
            utc(7),
            "2025-03-01 10:11+01:00",
            "datetimeoffset'2025-03-01T09:11:00Z'",
        ),
        (Date, "2024/01/31", "datetime'2024-01-31T00:00:00'"),
        (Time, "13:20", "time'PT13H20M00S'"),
    ] {
        assert_eq!(plain_literal(V2, &edm_type, typed).unwrap(), expected);
    }
}

#[test]
fn a_mistyped_value_is_told_what_it_should_be() {
    for (edm_type, typed, advice) in [
        (TEXT, "EURO", "at most 3 characters"),
        (DECIMAL, "1,5", "with a point"),
        (Int32, "1.5", "a whole number"),
        (Date, "03/01/2025", "such as 2025-03-01"),
        (Date, "2025111", "such as 2025-03-01"),
        (Date, "01.03.25", "such as 2025-03-01"),
        (
            SECONDS,
            "2025-03-01T10:11:12.5",
            "at most 0 fraction digits",
        ),
    ] {
        let error = plain_literal(V4, &edm_type, typed).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Config);
        assert!(error.to_string().contains(advice), "{error}");
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn text_cannot_leave_its_quotes(text in "('|.){0,12}") {
        let literal = literal(V2, &TEXT, &text).unwrap();
        let pieces: Vec<&str> = literal[1..literal.len() - 1].split("''").collect();
        prop_assert!(pieces.iter().all(|piece| !piece.contains('\'')));
        prop_assert_eq!(pieces.join("'"), text);
    }

    #[test]
    fn numbers_keep_their_value_and_lose_their_exponent(integer: i64, double in prop::num::f64::NORMAL) {
        prop_assert_eq!(literal(V2, &Int64, &integer.to_string()), Some(format!("{integer}L")));
        prop_assert_eq!(literal(V4, &DECIMAL, &format!("{double:e}")), Some(format!("{double}")));
    }

    #[test]
    fn a_bound_is_rounded_down_by_less_than_one_step(
        seconds in -62_135_596_800_i64..253_402_300_800,
        nanos in 0..1_000_000_000_u32,
        precision in 0..=9_u8,
    ) {
        let at = DateTime::from_timestamp(seconds, nanos).unwrap();
        let bound = time_literal(V4, &utc(precision), at.naive_utc()).unwrap();
        let step = 10_u32.pow(9 - u32::from(precision));
        let expected = DateTime::from_timestamp(seconds, nanos / step * step).unwrap();
        prop_assert_eq!(DateTime::parse_from_rfc3339(&bound)?, expected);
        prop_assert!(bound.len() <= "0001-01-01T00:00:00.Z".len() + usize::from(precision));
        prop_assert_eq!(parse_instant(&bound), Some(expected.naive_utc()));
        prop_assert_eq!(literal(V4, &utc(precision), &expected.to_rfc3339()), Some(bound));
        let day = at.format("datetime'%FT00:00:00'").to_string();
        prop_assert_eq!(time_literal(V2, &Date, at.naive_utc()), Some(day));
    }

    #[test]
    fn times_guids_and_bytes_are_handed_back(seconds in 0..86_400_u32, bits: u128) {
        let time = NaiveTime::from_num_seconds_from_midnight_opt(seconds, 0).unwrap();
        let duration = time.format("PT%HH%MM%SS").to_string();
        prop_assert_eq!(literal(V2, &Time, &duration), Some(format!("time'{duration}'")));
        prop_assert_eq!(literal(V4, &Time, &time.to_string()), Some(time.to_string()));

        let hex = format!("{bits:032X}");
        let guid = [&hex[..8], &hex[8..12], &hex[12..16], &hex[16..20], &hex[20..]].join("-");
        prop_assert_eq!(literal(V4, &Guid, &guid), Some(guid));
        let base64 = base64::engine::general_purpose::STANDARD.encode(bits.to_be_bytes());
        prop_assert_eq!(literal(V2, &Binary, &base64), Some(format!("X'{hex}'")));
    }
}
