//! A cursor over a page's JSON.
//!
//! It is strict about structure, so that a cut or foreign reply never passes, and leaves the
//! content of strings and bare words to its caller, so that one bad value costs only itself. JSON
//! libraries refuse the whole document for such a value.

use std::borrow::Cow;

use super::text::Quoted;
use crate::error::{Error, ErrorKind};

/// How deep objects and arrays may nest in a value whose shape `$metadata` does not give.
pub(super) const MAX_NESTING: usize = 64;

/// A step of reading a page. The error is boxed to keep the happy path in registers.
pub(super) type Scanned<T> = Result<T, Box<Error>>;

/// A value that is neither an object nor an array.
#[derive(Clone, Copy)]
pub(super) enum Token<'a> {
    Null,
    /// A number, a Boolean, or a word that should have been one, such as `NaN`.
    Bare(&'a [u8]),
    Quoted(Quoted<'a>),
}

impl<'a> Token<'a> {
    /// The unescaped string or the bare word; `None` for null and for a broken string.
    pub fn wire_text(self) -> Option<Cow<'a, str>> {
        match self {
            Self::Null => None,
            Self::Bare(word) => str::from_utf8(word).ok().map(Cow::Borrowed),
            Self::Quoted(quoted) => quoted.decode(),
        }
    }
}

#[derive(Clone, Copy)]
pub(super) struct Scanner<'a> {
    /// What is still to be read.
    pub rest: &'a [u8],
    length: usize,
}

impl<'a> Scanner<'a> {
    pub fn new(body: &'a [u8]) -> Self {
        Self {
            rest: body.strip_prefix("\u{feff}".as_bytes()).unwrap_or(body),
            length: body.len(),
        }
    }

    /// Skips white space and returns the next byte.
    #[inline]
    pub fn peek(&mut self) -> Option<u8> {
        while let [b' ' | b'\n' | b'\r' | b'\t', rest @ ..] = self.rest {
            self.rest = rest;
        }
        self.rest.first().copied()
    }

    /// Takes `byte` if it comes next.
    #[inline]
    pub fn eat(&mut self, byte: u8) -> bool {
        let found = self.rest.first() == Some(&byte) || self.peek() == Some(byte);
        if found {
            self.rest = &self.rest[1..];
        }
        found
    }

    #[inline]
    pub fn expect(&mut self, byte: u8) -> Scanned<()> {
        if self.eat(byte) {
            Ok(())
        } else {
            Err(self.malformed())
        }
    }

    /// Steps to the next item of an array or object, or past its `closer` if there is none.
    #[inline]
    pub fn next_item(&mut self, closer: u8, first: bool) -> Scanned<bool> {
        if first {
            Ok(!self.eat(closer))
        } else if self.eat(b',') {
            Ok(true)
        } else {
            self.expect(closer).map(|()| false)
        }
    }

    /// Reads a member's name and its colon.
    #[inline]
    pub fn name(&mut self) -> Scanned<Quoted<'a>> {
        if self.peek() != Some(b'"') {
            return Err(self.malformed());
        }
        let name = self.quoted()?;
        self.expect(b':')?;
        Ok(name)
    }

    /// Reads the next value, unless it is an object or an array.
    #[inline(always)]
    pub fn token(&mut self) -> Scanned<Option<Token<'a>>> {
        if self.rest.first() == Some(&b'"') || self.peek() == Some(b'"') {
            return Ok(Some(Token::Quoted(self.quoted()?)));
        }
        let in_word = |byte: &&u8| byte.is_ascii_alphanumeric() || b"+-.".contains(byte);
        let (word, rest) = self
            .rest
            .split_at(self.rest.iter().take_while(in_word).count());
        self.rest = rest;
        match (word, rest) {
            ([], [b'{' | b'[', ..]) => Ok(None),
            ([], _) => Err(self.malformed()),
            (b"null", _) => Ok(Some(Token::Null)),
            _ => Ok(Some(Token::Bare(word))),
        }
    }

    /// Passes over the next value.
    pub fn skip(&mut self) -> Scanned<()> {
        self.walk(MAX_NESTING, &mut |_| ())
    }

    /// Passes over the next value and shows `visit` each piece of it but white space.
    pub fn walk(&mut self, depth_left: usize, visit: &mut impl FnMut(Piece<'a>)) -> Scanned<()> {
        if let Some(token) = self.token()? {
            visit(Piece::Token(token));
            return Ok(());
        }
        let Some(depth_left) = depth_left.checked_sub(1) else {
            let message = format!("The reply nests values more than {MAX_NESTING} levels deep.");
            return Err(Error::new(ErrorKind::Data, message).into());
        };
        let is_object = self.eat(b'{');
        if !is_object {
            self.expect(b'[')?;
        }
        let [opener, closer] = if is_object { *b"{}" } else { *b"[]" };
        visit(Piece::Mark(opener));
        let mut first = true;
        while self.next_item(closer, first)? {
            if !std::mem::take(&mut first) {
                visit(Piece::Mark(b','));
            }
            if is_object {
                visit(Piece::Token(Token::Quoted(self.name()?)));
                visit(Piece::Mark(b':'));
            }
            self.walk(depth_left, visit)?;
        }
        visit(Piece::Mark(closer));
        Ok(())
    }

    /// The error for JSON that cannot go on as it does here. It quotes nothing of the reply.
    #[cold]
    pub fn malformed(&self) -> Box<Error> {
        let length = self.length;
        bad_reply(match self.rest.len() {
            0 if length == 0 => "The reply is empty.".into(),
            0 => format!("The reply is cut off after {length} bytes."),
            left => format!(
                "The reply is not valid JSON at byte {} of {length}.",
                length - left
            ),
        })
    }

    #[inline(always)]
    fn quoted(&mut self) -> Scanned<Quoted<'a>> {
        let Some(quoted) = Quoted::scan(self.rest) else {
            self.rest = &[];
            return Err(self.malformed());
        };
        self.rest = &self.rest[quoted.wire_length()..];
        Ok(quoted)
    }
}

/// A piece of a value that is walked.
pub(super) enum Piece<'a> {
    Token(Token<'a>),
    /// A bracket, comma or colon.
    Mark(u8),
}

#[cold]
pub(super) fn bad_reply(message: impl Into<String>) -> Box<Error> {
    Error::new(ErrorKind::BadReply, message).into()
}
