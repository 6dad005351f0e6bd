//! What a row from a delta queue means for the destination.

use crate::error::{Error, ErrorKind, Result};

/// The columns that tell, in the order that [`classify`] takes them. Classic extractors have one of
/// the last two.
pub const MARKERS: [&str; 4] = ["ODQ_CHANGEMODE", "ODQ_ENTITYCNTR", "ROCANCEL", "RECORDMODE"];

/// What to do with a row.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Change {
    Upsert,
    Delete,
    /// The row as it was before a change, with its amounts negated.
    BeforeImage,
}

/// Classifies a row by the values of its [`MARKERS`].
pub fn classify(markers: [Option<&str>; 4]) -> Result<Change> {
    let [mode, counter, cancel, record_mode] = markers.map(|value| value.map(str::trim));
    let is_zero =
        counter.is_some_and(|counter| !counter.bytes().any(|digit| matches!(digit, b'1'..=b'9')));
    let is_negative = !is_zero && counter.is_some_and(|counter| counter.contains('-'));
    match (
        mode.unwrap_or_default(),
        cancel.or(record_mode).unwrap_or_default(),
    ) {
        ("D", _) | ("" | "C" | "U", "D" | "R") => Ok(Change::Delete),
        ("U", _) if is_negative => Ok(Change::BeforeImage),
        ("", "X") => Ok(Change::BeforeImage),
        (mode, classic) if (mode == "U" && is_zero) || classic == "A" => Err(Error::new(
            ErrorKind::Config,
            "The provider sends additive deltas: differences to be summed, which cannot replace rows, \
             and would count twice if repeated. Use full refresh, or a provider with after images.",
        )),
        ("" | "C" | "U", _) if !is_negative => Ok(Change::Upsert),
        (mode, _) => Err(Error::new(
            ErrorKind::Data,
            format!(
                "The provider sent a row with ODQ_CHANGEMODE {mode:?} and ODQ_ENTITYCNTR {:?}, whose \
                 meaning is unknown. Use full refresh for this stream.",
                counter.unwrap_or_default(),
            ),
        )),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn of(mode: &str, counter: &str, classic: Option<&str>) -> Result<Change, ErrorKind> {
        classify([Some(mode), Some(counter), None, classic]).map_err(|error| error.kind())
    }

    #[test]
    fn each_mode_has_its_meaning() {
        for (mode, counter) in [("", "0"), ("C", "1"), ("U", "1")] {
            assert_eq!(of(mode, counter, None), Ok(Change::Upsert));
        }
        for counter in ["-1", "1-"] {
            assert_eq!(of("U", counter, None), Ok(Change::BeforeImage));
            assert_eq!(of("D", counter, None), Ok(Change::Delete));
        }
        assert_eq!(of("", "0", Some("X")), Ok(Change::BeforeImage));
        assert_eq!(of("U", "1", Some("R")), Ok(Change::Delete));
        assert_eq!(classify([None; 4]).unwrap(), Change::Upsert);
    }

    #[test]
    fn additive_and_unknown_rows_are_refused() {
        assert_eq!(
            [of("U", "0", None), of("C", "1", Some("A"))],
            [Err(ErrorKind::Config); 2]
        );
        assert_eq!(
            [of("Z", "1", None), of("C", "-1", None)],
            [Err(ErrorKind::Data); 2]
        );
    }
}
