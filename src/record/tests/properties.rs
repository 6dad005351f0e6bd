//! Each conversion against an oracle that shares no code with it.

use base64::Engine;
use base64::engine::general_purpose::{STANDARD, URL_SAFE_NO_PAD};
use chrono::{DateTime, FixedOffset, NaiveDate, NaiveTime, SecondsFormat, SubsecRound, Timelike};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;
use crate::record::Key;

fn converted_text(edm_type: &EdmType, wire: &str) -> Option<String> {
    converted(edm_type, format!("\"{wire}\"")).map(|json| serde_json::from_str(&json).unwrap())
}

/// The width that destinations accept, by chrono's own formatting.
fn six_digits_or_none(at: DateTime<chrono::Utc>) -> String {
    let whole = at.trunc_subsecs(6).nanosecond() == 0;
    at.to_rfc3339_opts(
        if whole {
            SecondsFormat::Secs
        } else {
            SecondsFormat::Micros
        },
        true,
    )
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn any_text_survives(text in "([a-z\"\\\\\u{85}\u{2028}]|(?s:.)){0,40}", all_escaped: bool) {
        let escaped: String = text.encode_utf16().map(|unit| format!("\\u{unit:04X}")).collect();
        let json = if all_escaped { format!("\"{escaped}\"") } else { Value::from(&*text).to_string() };
        prop_assert_eq!(serde_json::from_str::<String>(&converted(&TEXT, json).unwrap())?, text);
    }

    #[test]
    fn bytes_are_text_exactly_if_serde_says_so(
        bytes in prop::collection::vec(prop::sample::select(&b"ab !#[]\x1f\x7f\x80\xa2\xc2\xdc"[..]), 0..12),
    ) {
        let json = [b"\"", &bytes[..], b"\""].concat();
        let ours = converted(&TEXT, &json).map(|json| serde_json::from_str::<String>(&json).unwrap());
        prop_assert_eq!(ours, serde_json::from_slice(&json).ok());
    }

    #[test]
    fn an_integer_survives_exactly_if_it_fits(value: i128, shift in 0..127_u32, zeros in 0..3_usize) {
        let value: i128 = value >> shift;
        let expected = i64::try_from(value).ok().map(|value| value.to_string());
        let sign = if value < 0 { "-" } else { " " };
        let abap = format!("\"{}{}{sign}\"", "0".repeat(zeros), value.unsigned_abs());
        prop_assert_eq!(&converted(&EdmType::Int64, value.to_string()), &expected);
        prop_assert_eq!(converted(&EdmType::Int64, abap), expected);
    }

    #[test]
    fn a_decimal_keeps_every_digit(
        digits in "(0|[1-9][0-9]{0,41})(\\.[0-9]{1,20})?",
        zeros in "0{0,3}",
        (before, after, sign) in prop::sample::select(&[("", "", ""), ("+", " ", ""), (" -", "", "-"), ("", "-", "-")][..]),
    ) {
        let (wire, expected) = (format!("{before}{zeros}{digits}{after}"), format!("{sign}{digits}"));
        prop_assert_eq!(converted(&AMOUNT, &expected), Some(expected.clone()));
        prop_assert_eq!(converted(&AMOUNT, format!("\"{wire}\"")), Some(expected.clone()));
        prop_assert_eq!(converted_text(&decimal(42, 16), &wire), Some(expected));
    }

    #[test]
    fn a_double_keeps_its_value(bits: u64) {
        let value = f64::from_bits(bits);
        for wire in [format!("{value}"), format!("\"{value:E}\"")] {
            let ours = converted(&EdmType::Double, wire).map(|json| json.parse().unwrap());
            prop_assert_eq!(ours, value.is_finite().then_some(value));
        }
    }

    #[test]
    fn gregorian_ticks_agree_with_chrono(ticks in -12_219_292_800_000_i64..253_402_300_800_000) {
        let at = DateTime::from_timestamp_millis(ticks).unwrap();
        let (wire, expected) = (format!("\\/Date({ticks})\\/"), six_digits_or_none(at));
        prop_assert_eq!(converted_text(&EdmType::Date, &wire).unwrap(), &expected[..10]);
        prop_assert_eq!(converted_text(&TIMESTAMP, &wire).unwrap(), expected.trim_end_matches('Z'));
        prop_assert_eq!(converted_text(&UTC, &wire).unwrap(), expected);
    }

    #[test]
    fn julian_ticks_agree_with_counting_days(year in 2..1582_i64, month in 1..=12_usize, day in 1..=31_i64) {
        let lengths = [31, if year % 4 == 0 { 29 } else { 28 }, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31];
        let day = day.min(lengths[month - 1]);
        let days = (year - 1) * 365 + (year - 1) / 4 + lengths[..month - 1].iter().sum::<i64>() + day - 1;
        let wire = format!("/Date({})/", -62_135_769_600_000 + days * 86_400_000);
        let expected = NaiveDate::from_ymd_opt(year as i32, month as u32, day as u32);
        prop_assert_eq!(converted_text(&EdmType::Date, &wire), expected.map(|date| date.to_string()));
    }

    #[test]
    fn iso_timestamps_agree_with_chrono(
        seconds in -62_135_500_000_i64..253_402_200_000,
        nanos in 0..1_000_000_000_u32,
        digits in 0..=9_u16,
        offset_minutes in -840..=840,
    ) {
        let at = DateTime::from_timestamp(seconds, nanos).unwrap().trunc_subsecs(digits);
        let wire = at.with_timezone(&FixedOffset::east_opt(offset_minutes * 60).unwrap()).to_rfc3339();
        prop_assert_eq!(converted_text(&UTC, &wire).unwrap(), six_digits_or_none(at));
    }

    #[test]
    fn times_agree_with_chrono(seconds in 0..86_400_u32, millis in prop_oneof![Just(0), 0..1000_u32]) {
        let time = NaiveTime::from_num_seconds_from_midnight_opt(seconds, millis * 1_000_000).unwrap();
        let expected = time.format(if millis == 0 { "%T" } else { "%T%.6f" }).to_string();
        for form in ["PT%HH%MM%S%.fS", "PT%-HH%-MM%-S%.fS", "%T%.f"] {
            prop_assert_eq!(&converted_text(&EdmType::Time, &time.format(form).to_string()).unwrap(), &expected);
        }
    }

    #[test]
    fn binary_survives_in_either_alphabet(bytes: Vec<u8>) {
        for wire in [STANDARD.encode(&bytes), URL_SAFE_NO_PAD.encode(&bytes)] {
            prop_assert_eq!(converted_text(&EdmType::Binary, &wire), Some(STANDARD.encode(&bytes)));
        }
    }

    #[test]
    fn a_key_gives_back_its_parts(parts in prop::collection::vec(prop::option::of("[0-9:~é]{0,12}"), 0..5)) {
        let key = Key::from_parts(parts.iter().map(Option::as_deref));
        prop_assert!(Key::from_packed(key.as_str()).parts().eq(parts.iter().map(Option::as_deref)));
        prop_assert_eq!(serde_json::from_value::<Key>(serde_json::to_value(&key)?)?, key);
    }
}
