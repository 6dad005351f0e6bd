//! URL literals. Only the form that belongs to the property's type and facets is accepted.

use std::sync::Arc;

use base64::prelude::{BASE64_URL_SAFE, BASE64_URL_SAFE_NO_PAD, Engine};

use super::Version::{self, V2, V4};
use crate::data::property::{Edm, Property, Scale};
use crate::data::value::{DAY, SECOND, Value, time_text, timestamp_text};
use crate::gateway::error::SapError;

/// Reads a literal for `property`, through its conversion exit.
pub(crate) fn parse(
    literal: &str,
    property: &Property,
    version: Version,
) -> Result<Value, SapError> {
    if literal == "null" {
        return Ok(Value::Null);
    }
    let value = typed(literal, property, version).ok_or_else(|| {
        SapError::bad_request(format!(
            "Invalid parametertype used at {literal} for property '{}'",
            property.name
        ))
    })?;
    if !within_facets(literal, &value, property) {
        return Err(SapError::bad_request(format!(
            "Value {literal} violates facet information of property '{}'",
            property.name
        )));
    }
    Ok(value)
}

fn typed(literal: &str, property: &Property, version: Version) -> Option<Value> {
    let edm = &property.edm;
    let plain = |text: &str| Value::parse(text, edm, property);
    // V2 wraps in a prefix and quotes what V4 leaves bare.
    let unwrapped = |prefix| match version {
        V2 => quoted(literal, prefix),
        V4 => Some(literal.to_owned()),
    };
    // Without its suffix a V2 number is an Int32, which any wider type accepts.
    let suffixed = |suffixes: [char; 2]| match version {
        V2 if literal.parse::<i32>().is_err() => literal.strip_suffix(suffixes),
        _ => Some(literal),
    };
    match (edm, version) {
        (Edm::String, _) | (Edm::Enum(..) | Edm::Duration, V2) => plain(&quoted(literal, "")?),
        (Edm::Duration, V4) => plain(&quoted(literal, "duration")?),
        (Edm::Enum(name, members), V4) => {
            let (prefix, member) = literal.split_at(literal.find('\'')?);
            let member = quoted(member, "").filter(|member| members.contains(member))?;
            plain(&member).filter(|_| prefix.ends_with(&format!(".{name}")))
        }
        (Edm::Guid, _) => {
            let text = unwrapped("guid")?;
            let hex = text
                .bytes()
                .all(|byte| byte == b'-' || byte.is_ascii_hexdigit());
            plain(&text).filter(|_| hex && text.split('-').map(str::len).eq([8, 4, 4, 4, 12]))
        }
        (Edm::Boolean | Edm::Byte | Edm::SByte | Edm::Int16 | Edm::Int32, _) => plain(literal),
        (Edm::Int64, _) => plain(suffixed(['L', 'l'])?),
        (Edm::Decimal, _) => {
            plain(suffixed(['M', 'm']).filter(|text| version == V4 || !text.contains(['e', 'E']))?)
        }
        (Edm::Double, _) => plain(suffixed(['D', 'd'])?),
        (Edm::Single, _) => plain(suffixed(['F', 'f'])?),
        (Edm::Date, V4) => plain(literal).filter(|_| literal.len() == "0000-00-00".len()),
        (Edm::Date | Edm::DateTime, V2) => {
            plain(&unwrapped("datetime").filter(|text| has_zone(text) == Some(false))?)
        }
        (Edm::DateTime | Edm::DateTimeOffset, _) => {
            plain(&unwrapped("datetimeoffset").filter(|text| has_zone(text) == Some(true))?)
        }
        (Edm::Time, V2) => duration(&unwrapped("time")?).map(Value::Ticks),
        (Edm::Time, V4) => plain(literal),
        (Edm::Binary, V2) => {
            let hex = quoted(literal, "X").or_else(|| quoted(literal, "binary"))?;
            let byte = |start| u8::from_str_radix(hex.get(start..start + 2)?, 16).ok();
            Some(Value::Binary(Arc::new(
                (0..hex.len()).step_by(2).map(byte).collect::<Option<_>>()?,
            )))
        }
        (Edm::Binary, V4) => {
            let bytes =
                BASE64_URL_SAFE_NO_PAD.decode(quoted(literal, "binary")?.trim_end_matches('='));
            Some(Value::Binary(Arc::new(bytes.ok()?)))
        }
        (Edm::Complex(..) | Edm::Collection(_), _) => None,
    }
}

fn within_facets(literal: &str, value: &Value, property: &Property) -> bool {
    match (value, property.precision, property.scale) {
        (Value::Text(text), ..) => property
            .max_length
            .is_none_or(|most| text.chars().count() <= most),
        (Value::Ticks(_), Some(precision), _) => {
            let fraction = literal.split_once('.').map_or("", |(_, fraction)| fraction);
            fraction.bytes().take_while(u8::is_ascii_digit).count() <= precision as usize
        }
        (Value::Number(number), Some(precision), Some(Scale::Digits(scale))) => {
            number.fraction_digits() <= scale.into()
                && number.integer_digits() <= i64::from(precision) - i64::from(scale)
        }
        _ => true,
    }
}

/// The text inside `prefix'…'`, with doubled quotes undone.
pub(crate) fn quoted(literal: &str, prefix: &str) -> Option<String> {
    let inner = literal
        .strip_prefix(prefix)?
        .strip_prefix('\'')?
        .strip_suffix('\'')?;
    (!inner.replace("''", "").contains('\'')).then(|| inner.replace("''", "'"))
}

/// Whether a timestamp names a zone; `None` if it has no time at all.
fn has_zone(timestamp: &str) -> Option<bool> {
    timestamp
        .split_once('T')
        .map(|(_, time)| time.contains(['Z', '+', '-']))
}

fn duration(text: &str) -> Option<i64> {
    let mut rest = text.strip_prefix("PT").filter(|rest| !rest.is_empty())?;
    let mut total = 0;
    for (unit, seconds) in [('H', 3600), ('M', 60), ('S', 1)] {
        if let Some((amount, after)) = rest.split_once(unit) {
            let (whole, fraction) = amount
                .split_once('.')
                .filter(|_| unit == 'S')
                .unwrap_or((amount, ""));
            total += i64::from(whole.parse::<u16>().ok()?) * seconds * SECOND;
            total += i64::from(format!("{fraction:0<7}").parse::<u32>().ok()?);
            rest = after;
        }
    }
    (rest.is_empty() && total <= DAY).then_some(total)
}

/// `PT10H37M02S`.
pub(crate) fn duration_text(ticks: i64) -> String {
    format!(
        "PT{}S",
        time_text(ticks).replacen(':', "H", 1).replacen(':', "M", 1)
    )
}

/// Writes a key part as it appears in an entity's URL.
pub(crate) fn write(value: &Value, property: &Property, version: Version) -> String {
    let plain = value.to_plain(&property.edm, property);
    let text = plain
        .as_str()
        .map_or_else(|| plain.to_string(), str::to_owned);
    match (value, &property.edm, version) {
        (Value::Text(_), Edm::Guid, V2) => format!("guid'{text}'"),
        (Value::Text(_), Edm::Guid, V4) => text,
        (Value::Text(_), ..) => format!("'{}'", text.replace('\'', "''")),
        (Value::Int(_), Edm::Int64, V2) => text + "L",
        (Value::Number(_), Edm::Decimal, V2) => text + "M",
        (Value::Number(_), _, V2) => text + "D",
        (Value::Ticks(ticks), Edm::Time, V2) => format!("time'{}'", duration_text(*ticks)),
        (Value::Ticks(_), Edm::DateTimeOffset, V2) => format!("datetimeoffset'{text}'"),
        (Value::Ticks(ticks), _, V2) => format!("datetime'{}'", timestamp_text(*ticks)),
        (Value::Ticks(_), Edm::DateTime, V4) => text + "Z",
        (Value::Binary(bytes), _, V2) => format!(
            "binary'{}'",
            bytes
                .iter()
                .map(|byte| format!("{byte:02X}"))
                .collect::<String>()
        ),
        (Value::Binary(bytes), _, V4) => format!("binary'{}'", BASE64_URL_SAFE.encode(&**bytes)),
        _ => text,
    }
}

/// Reads the `'1'` or `A='1',B=2` between an entity's brackets, in the order of `parts`.
pub(crate) fn parse_key(
    predicate: &str,
    parts: &[&Property],
    version: Version,
) -> Result<Vec<Value>, SapError> {
    let given: Vec<_> = super::split_outside(predicate, ',').collect();
    let invalid = || SapError::bad_request(format!("Invalid key predicate ({predicate})"));
    if given.len() != parts.len() {
        return Err(invalid());
    }
    let value = |part: &&Property| {
        let named = given
            .iter()
            .find_map(|pair| pair.strip_prefix(&part.name)?.strip_prefix('='));
        parse(
            named
                .or((parts.len() == 1).then_some(predicate))
                .ok_or_else(invalid)?,
            part,
            version,
        )
    };
    parts.iter().map(value).collect()
}
