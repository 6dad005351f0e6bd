//! Numbers as SAP writes them, taken apart without passing through a float.

/// No EDM number has a larger exponent: a 34-digit decimal float ends at 6,176.
const MAX_EXPONENT: u32 = 6_200;

/// A decimal numeral, as slices of the text it was read from.
#[derive(Clone, Copy, Debug)]
pub struct Numeral<'a> {
    negative: bool,
    /// Without leading zeros, so empty below one.
    whole: &'a [u8],
    fraction: &'a [u8],
    /// Empty, or the `E` and all that follows it.
    exponent_text: &'a [u8],
    exponent: i32,
}

impl<'a> Numeral<'a> {
    /// Reads JSON's numbers and ABAP's: padded, with leading zeros or with a sign at the end.
    pub fn parse(text: &'a [u8]) -> Option<Self> {
        let (negative, unsigned) = match text.trim_ascii() {
            [b'-', rest @ ..] | [rest @ .., b'-'] => (true, rest),
            [b'+', rest @ ..] | [rest @ .., b'+'] | rest => (false, rest),
        };
        let (mut whole, rest) = split_digits(unsigned);
        let (fraction, exponent_text) = match rest {
            [b'.', rest @ ..] => split_digits(rest),
            _ => (&[][..], rest),
        };
        if whole.is_empty() && fraction.is_empty() {
            return None;
        }
        while let [b'0', rest @ ..] = whole {
            whole = rest;
        }
        let exponent: i32 = match exponent_text {
            [] => 0,
            [b'e' | b'E', rest @ ..] => str::from_utf8(rest).ok()?.parse().ok()?,
            _ => return None,
        };
        (exponent.unsigned_abs() <= MAX_EXPONENT).then_some(Self {
            negative,
            whole,
            fraction,
            exponent_text,
            exponent,
        })
    }

    /// Appends the same digits as a JSON number.
    pub fn write(&self, out: &mut Vec<u8>) {
        if self.negative {
            out.push(b'-');
        }
        match self.whole {
            [] => out.push(b'0'),
            whole => out.extend_from_slice(whole),
        }
        if !self.fraction.is_empty() {
            out.push(b'.');
            out.extend_from_slice(self.fraction);
        }
        if !self.exponent_text.is_empty() {
            out.extend_from_slice(self.exponent_text);
        }
    }

    /// The same digits with the exponent worked in.
    pub fn positional(&self) -> String {
        let digits = self.whole.iter().chain(self.fraction);
        let digits: String = digits.copied().map(char::from).collect();
        let point = self.whole.len() as isize + self.exponent as isize;
        let padded = match usize::try_from(point) {
            Ok(point) => digits.clone() + &"0".repeat(point.saturating_sub(digits.len())),
            Err(_) => "0".repeat(point.unsigned_abs()) + &digits,
        };
        let (whole, fraction) = padded.split_at(point.max(0).unsigned_abs());
        let whole = match whole.trim_start_matches('0') {
            "" => "0",
            whole => whole,
        };
        let sign = if self.negative { "-" } else { "" };
        let dot = if fraction.is_empty() { "" } else { "." };
        format!("{sign}{whole}{dot}{fraction}")
    }

    /// The value, if it is a whole number of at most 64 bits.
    pub fn integer(&self) -> Option<i64> {
        if self.exponent != 0 {
            return Numeral::parse(self.positional().as_bytes())?.integer();
        }
        if self.fraction.iter().any(|&digit| digit != b'0') {
            return None;
        }
        let size = i128::from(digits_value(self.whole)?);
        i64::try_from(if self.negative { -size } else { size }).ok()
    }
}

/// Splits `text` after its leading digits.
#[inline]
pub fn split_digits(text: &[u8]) -> (&[u8], &[u8]) {
    let count = text.iter().take_while(|byte| byte.is_ascii_digit()).count();
    text.split_at(count)
}

/// The value of up to 19 digits; `None` for more, or for anything but digits.
#[inline]
pub(super) fn digits_value(digits: &[u8]) -> Option<u64> {
    if digits.len() > 19 {
        return None;
    }
    digits.iter().try_fold(0, |value, byte| {
        let digit = byte.wrapping_sub(b'0');
        (digit < 10).then(|| value * 10 + u64::from(digit))
    })
}
