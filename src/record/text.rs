//! JSON strings: finding their end a word at a time, and writing them so that no line breaks.

use std::borrow::Cow;

use crate::airbyte::write_on_one_line;

/// A one in each byte of a word.
const ONES: u64 = u64::from_ne_bytes([1; 8]);

/// A JSON string as it stands in the page, quotes included. Its content is not yet checked.
#[derive(Clone, Copy)]
pub(super) struct Quoted<'a> {
    raw: &'a [u8],
    content: Content,
}

/// The most that a string needs of checks, in rising order.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Content {
    /// ASCII without an escape: valid as it is.
    Plain,
    /// Has bytes above ASCII.
    Unicode,
    /// Has escapes of one letter, which are always valid.
    Escaped,
    /// Has another escape, or a raw control character: a JSON parser must judge it.
    Doubtful,
}

impl<'a> Quoted<'a> {
    /// Reads the string whose opening quote is the first byte; `None` if it never ends.
    #[inline]
    pub fn scan(input: &'a [u8]) -> Option<Self> {
        let mut content = Content::Plain;
        let mut end = next_special::<true>(input, 1);
        loop {
            let (found, length) = match input.get(end..)? {
                [] => return None,
                [b'"', ..] => {
                    let raw = &input[..=end];
                    return Some(Self { raw, content });
                }
                [
                    b'\\',
                    b'"' | b'\\' | b'/' | b'b' | b'f' | b'n' | b'r' | b't',
                    ..,
                ] => (Content::Escaped, 2),
                [0x80..=0xFF, ..] => (Content::Unicode, 1),
                _ => (Content::Doubtful, 1),
            };
            content = content.max(found);
            end = next_special::<false>(input, end + length);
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
            Content::Escaped | Content::Doubtful => {
                serde_json::from_slice(self.raw).ok().map(Cow::Owned)
            }
            _ => simdutf8::basic::from_utf8(self.inner())
                .ok()
                .map(Cow::Borrowed),
        }
    }

    /// Appends the string as it was sent, if it is valid.
    #[inline]
    pub fn write(self, out: &mut Vec<u8>) -> Option<()> {
        match self.content {
            Content::Plain => out.extend_from_slice(self.raw),
            Content::Unicode | Content::Escaped => {
                write_on_one_line(simdutf8::basic::from_utf8(self.raw).ok()?.as_bytes(), out);
            }
            Content::Doubtful => self.decode().map(|_| write_on_one_line(self.raw, out))?,
        }
        Some(())
    }
}

/// What follows the string that `input` starts with, if it can be copied without a check.
#[inline]
pub(super) fn skip_plain(input: &[u8]) -> Option<&[u8]> {
    input
        .get(next_special::<true>(input, 1)..)?
        .strip_prefix(b"\"")
}

/// The bytes before the first quote, escaped or not, and those after it.
#[inline]
pub(super) fn split_at_quote(input: &[u8]) -> Option<(&[u8], &[u8])> {
    let at = next_marked(input, 0, |word| equal(word, b'"') & !word);
    let (text, rest) = input.split_at_checked(at)?;
    Some((text, rest.strip_prefix(b"\"")?))
}

/// Appends `text` as a JSON string.
pub(super) fn write_string(text: &str, out: &mut Vec<u8>) {
    write_on_one_line(serde_json::Value::from(text).to_string().as_bytes(), out);
}

/// The position of the first quote, backslash or control character from `at` on, or of the first
/// byte above ASCII if `ASCII_ONLY`. At or past the end if there is none.
#[inline]
fn next_special<const ASCII_ONLY: bool>(input: &[u8], at: usize) -> usize {
    next_marked(input, at, |word| {
        let special = equal(word, b'"') | equal(word, b'\\') | below(word, b' ');
        if ASCII_ONLY {
            special | word
        } else {
            special & !word
        }
    })
}

/// The position of the first byte from `at` on whose high bit `mark` sets, given eight bytes at a
/// time. At or past the end if there is none. `mark` must mark quotes.
#[inline]
fn next_marked(input: &[u8], mut at: usize, mark: impl Fn(u64) -> u64) -> usize {
    loop {
        let word = match input.get(at..at + 8).and_then(<[u8]>::first_chunk) {
            Some(word) => *word,
            None => last_word(input, at),
        };
        let marks = mark(u64::from_le_bytes(word)) & (ONES * 0x80);
        if marks != 0 {
            return at + marks.trailing_zeros() as usize / 8;
        }
        at += 8;
    }
}

/// The input's last bytes, filled up with quotes to end the search.
#[cold]
fn last_word(input: &[u8], at: usize) -> [u8; 8] {
    std::array::from_fn(|index| input.get(at + index).copied().unwrap_or(b'"'))
}

/// Sets the high bit of each ASCII byte below `limit`. The borrow can mark bytes after such a byte
/// too, which does no harm: only the first mark is used.
fn below(word: u64, limit: u8) -> u64 {
    word.wrapping_sub(ONES * u64::from(limit))
}

fn equal(word: u64, byte: u8) -> u64 {
    below(word ^ (ONES * u64::from(byte)), 1)
}
