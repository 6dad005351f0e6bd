//! Keeps each message on one line, whatever splits the lines.

use serde::Serialize;

/// Appends valid JSON, escaping the three characters that JSON allows in a string but that some
/// line splitters take for the end of a line.
#[inline]
pub fn write_on_one_line(json: &[u8], out: &mut Vec<u8>) {
    let mut copied = 0;
    for at in memchr::memchr2_iter(0xC2, 0xE2, json) {
        let (escape, length) = match json[at..] {
            [0xC2, 0x85, ..] => (br"\u0085", 2),
            [0xE2, 0x80, 0xA8, ..] => (br"\u2028", 3),
            [0xE2, 0x80, 0xA9, ..] => (br"\u2029", 3),
            _ => continue,
        };
        out.extend_from_slice(&json[copied..at]);
        out.extend_from_slice(escape);
        copied = at + length;
    }
    out.extend_from_slice(&json[copied..]);
}

/// The value as JSON on one line.
pub(super) fn to_line(value: &impl Serialize) -> String {
    let json = serde_json::to_vec(value).expect("messages have only text keys");
    let mut line = Vec::with_capacity(json.len());
    write_on_one_line(&json, &mut line);
    String::from_utf8(line).expect("only whole characters are replaced")
}
