//! JSON strings: finding their end a word at a time, and writing them so that no line breaks.

use std::borrow::Cow;

/// A JSON string as it stands in the page, quotes included. Its content is not yet checked.
#[derive(Clone, Copy)]
pub(super) struct Quoted<'a> {
    raw: &'a [u8],
    content: Content,
}

#[derive(Clone, Copy, PartialEq)]
enum Content {
    /// ASCII that needs no escape: valid as it is.
    Plain,
    /// Has bytes above ASCII, but no escape.
    Unicode,
    /// Has an escape, or a control character that should have had one.
    Escaped,
}

impl<'a> Quoted<'a> {
    /// Reads the string whose opening quote is the first byte; `None` if it never ends.
    #[inline]
    pub fn scan(input: &'a [u8]) -> Option<Self> {
        let mut content = Content::Plain;
        let mut end = next_special::<true>(input, 1);
        loop {
            match input.get(end)? {
                b'"' => {
                    let raw = &input[..=end];
                    return Some(Self { raw, content });
                }
                b'\\' => (content, end) = (Content::Escaped, end + 2),
                0x80.. => content = Content::Unicode,
                _ => (content, end) = (Content::Escaped, end + 1),
            }
            end = next_special::<false>(input, end);
        }
    }

    /// The length in the page.
    pub fn wire_length(self) -> usize {
        self.raw.len()
    }

    /// The bytes between the quotes, with escapes as they are.
    pub fn inner(self) -> &'a [u8] {
        &self.raw[1..self.raw.len() - 1]
    }

    /// The text; `None` for invalid UTF-8, a bad escape, half a surrogate pair or a raw control
    /// character.
    pub fn decode(self) -> Option<Cow<'a, str>> {
        match self.content {
            Content::Escaped => serde_json::from_slice(self.raw).ok().map(Cow::Owned),
            _ => simdutf8::basic::from_utf8(self.inner())
                .ok()
                .map(Cow::Borrowed),
        }
    }

    /// Appends the string as it was sent, if it is valid.
    #[inline]
    pub fn write(self, out: &mut Vec<u8>) -> Option<()> {
        if self.content == Content::Plain {
            out.extend_from_slice(self.raw);
        } else {
            self.decode()?;
            write_on_one_line(self.raw, out);
        }
        Some(())
    }
}

/// The length of the string that `input` starts with, if it can be copied without a check.
#[inline]
pub(super) fn plain_length(input: &[u8]) -> Option<usize> {
    let end = next_special::<true>(input, 1);
    (input.get(end) == Some(&b'"')).then_some(end + 1)
}

/// Appends `text` as a JSON string.
pub(super) fn write_string(text: &str, out: &mut Vec<u8>) {
    write_on_one_line(serde_json::Value::from(text).to_string().as_bytes(), out);
}

/// Appends valid JSON, escaping the three characters that JSON allows in a string but that some
/// line splitters take for the end of a line.
fn write_on_one_line(json: &[u8], out: &mut Vec<u8>) {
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

/// The position of the first quote, backslash or control character from `at` on, or of the first
/// byte above ASCII if `ASCII_ONLY`. At or past the end if there is none.
#[inline]
fn next_special<const ASCII_ONLY: bool>(input: &[u8], mut at: usize) -> usize {
    const ONES: u64 = u64::from_ne_bytes([1; 8]);
    const HIGH_BITS: u64 = ONES * 0x80;
    loop {
        let rest = input.get(at..).unwrap_or_default();
        let word = u64::from_le_bytes(rest.first_chunk().copied().unwrap_or_else(|| padded(rest)));
        // Subtracting sets the high bit of a byte that is too small. Its borrow can mark later
        // bytes too, which does no harm: only the first mark is used.
        let below = |word: u64, limit: u8| word.wrapping_sub(ONES * u64::from(limit));
        let equal = |byte: u8| below(word ^ (ONES * u64::from(byte)), 1);
        let special = equal(b'"') | equal(b'\\') | below(word, b' ');
        let marks = HIGH_BITS
            & if ASCII_ONLY {
                special | word
            } else {
                special & !word
            };
        if marks != 0 {
            return at + marks.trailing_zeros() as usize / 8;
        }
        at += 8;
    }
}

/// The input's last bytes, filled up with control characters, at which every scan stops.
#[cold]
fn padded(rest: &[u8]) -> [u8; 8] {
    std::array::from_fn(|index| rest.get(index).copied().unwrap_or(0))
}
