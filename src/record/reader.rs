//! The pass over a reply: reads each row and writes its fields.

use std::mem::take;
use std::sync::Arc;

use super::envelope::{Envelope, ItemReader, read_link};
use super::key::Key;
use super::layout::{Layout, Role};
use super::page::{Gap, Page, Row};
use super::plan::{Column, Field, Kind, Plan, Shape};
use super::scalar::Scalar;
use super::scanner::{MAX_NESTING, Piece, Scanned, Scanner, Token, bad_reply};
use crate::error::{Error, ErrorKind};

/// Converts one reply.
pub(super) struct Reader<'a> {
    plan: &'a Plan,
    scanner: Scanner<'a>,
    page: Page,
    /// By shape.
    layouts: Vec<Layout<'a>>,
    /// The current row's key parts and watched values; `None` while absent.
    captured: Vec<Option<Token<'a>>>,
    /// The first key part of the current row that could not be converted.
    bad_key_part: Option<&'a Column>,
    /// The columns nulled in the current row.
    nulled: Vec<&'a Column>,
    /// For each collection in the objects now open, where its closing bracket was written.
    array_ends: Vec<(&'a Column, usize)>,
}

/// More items of an expanded collection.
pub(super) struct Continuation<'a> {
    /// The items, with commas between them.
    pub items: Vec<u8>,
    pub next_link: Option<String>,
    /// Positioned within `items`.
    pub gaps: Vec<Gap>,
    pub nulled: Vec<&'a Column>,
}

impl<'a> ItemReader<'a> for Reader<'a> {
    fn scanner(&mut self) -> &mut Scanner<'a> {
        &mut self.scanner
    }
}

impl<'a> Reader<'a> {
    pub fn new(plan: &'a Plan, body: &'a [u8], mut buffer: Vec<u8>) -> Self {
        buffer.clear();
        let mut page = Page {
            bytes: buffer,
            wire_bytes: body.len(),
            ..Page::default()
        };
        page.watched.per_row = plan.captures.len() - plan.key.len();
        Self {
            plan,
            scanner: Scanner::new(body),
            page,
            layouts: (0..plan.shapes).map(|_| Layout::default()).collect(),
            captured: vec![None; plan.captures.len()],
            bad_key_part: None,
            nulled: Vec::new(),
            array_ends: Vec::new(),
        }
    }

    /// Reads the reply as a page of rows.
    pub fn page(mut self) -> Scanned<Page> {
        // Warnings wait for the end: a page that is then refused has nulled nothing.
        let mut warnings = Vec::new();
        let envelope = Envelope::of_reply(&mut self, &mut |reader| {
            reader.each_item(|reader, _| {
                let mut row = reader.row()?;
                for column in reader.nulled.drain(..) {
                    row.note_nulled(column);
                    warnings.push((column, reader.page.rows.len()));
                }
                reader.page.rows.push(row);
                Ok(())
            })
        })?;
        for (column, row) in warnings {
            self.plan.warn_once(column, &self.page.rows[row].key);
        }
        Ok(Page {
            next_link: envelope.next_link,
            delta_link: envelope.delta_link,
            ..self.page
        })
    }

    /// Reads the reply as more items of an expanded collection.
    pub fn continuation(mut self, item: &'a Column) -> Scanned<Continuation<'a>> {
        let envelope = Envelope::of_reply(&mut self, &mut |reader| reader.items(item))?;
        Ok(Continuation {
            items: self.page.bytes,
            next_link: envelope.next_link,
            gaps: self.page.gaps,
            nulled: self.nulled,
        })
    }

    fn row(&mut self) -> Scanned<Row> {
        let plan = self.plan;
        let start = self.page.bytes.len();
        self.captured.fill(None);
        self.fields(&plan.row)?;
        let (key_captures, watched_captures) = plan.captures.split_at(plan.key.len());
        let key = self.key(key_captures)?;
        if !self.layouts[plan.row.id].has_fields() {
            return Err(bad_reply(
                "A row of the reply has none of the entity type's properties.",
            ));
        }
        for &capture in watched_captures {
            let wire = self.captured[capture].and_then(Token::wire_text);
            self.page.watched.push(wire.as_deref());
        }
        Ok(Row::written(start..self.page.bytes.len(), key))
    }

    fn key(&self, captures: &[usize]) -> Scanned<Key> {
        let absent = captures
            .iter()
            .position(|&capture| self.captured[capture].is_none());
        let fault = match (self.bad_key_part, absent) {
            (Some(Column { path, kind, .. }), _) => format!("{path} is not {}", kind.expected()),
            (None, Some(part)) => format!("{} is missing", self.plan.key[part]),
            (None, None) => {
                let parts = captures
                    .iter()
                    .map(|&capture| self.captured[capture]?.wire_text());
                return Ok(Key::pack(parts));
            }
        };
        let row = match self.page.rows.last() {
            Some(previous) => format!("the row after {}", previous.key),
            None => "the first row of a page".into(),
        };
        let message = format!(
            "In {row}, the key property {fault}. Correct the row in SAP, leave it out with a \
             filter, or set another primary_key in stream_settings."
        );
        Err(Error::new(ErrorKind::Data, message).into())
    }

    /// Reads an object and writes `,"Name":value` for each emitted field of `shape`.
    fn fields(&mut self, shape: &'a Shape) -> Scanned<()> {
        self.scanner.expect(b'{')?;
        let mut layout = take(&mut self.layouts[shape.id]);
        let outer_arrays = self.array_ends.len();
        let mut links = Vec::new();
        let mut index = 0;
        loop {
            index = layout.convert_usual(index, &mut self.scanner.rest, &mut self.page.bytes);
            match layout.next_member(index, shape, &mut self.scanner)? {
                Some(Role::Field(_, field)) => self.field(field)?,
                Some(Role::NextLink(field)) => {
                    links.extend(read_link(&mut self.scanner)?.map(|link| (field, link)));
                }
                Some(Role::Other) => self.scanner.skip()?,
                None => break,
            }
            index += 1;
        }
        for field in layout.absent() {
            self.page.bytes.extend_from_slice(&field.label);
            self.page.bytes.extend_from_slice(b"null");
        }
        for (field, link) in links {
            self.note_gap(&field.column, outer_arrays, link)?;
        }
        self.array_ends.truncate(outer_arrays);
        self.layouts[shape.id] = layout;
        Ok(())
    }

    #[inline]
    fn field(&mut self, field: &'a Field) -> Scanned<()> {
        let column = &*field.column;
        if let Some(capture) = field.capture {
            self.captured[capture] = { self.scanner }.token()?;
        }
        if !field.emitted && !field.in_key {
            return self.scanner.skip();
        }
        let start = self.page.bytes.len();
        self.page.bytes.extend_from_slice(&field.label);
        if !field.in_key {
            return self.value_or_null(column);
        }
        // A key must convert even where it is not emitted now: a delete will emit it.
        if !self.value(column)? {
            self.bad_key_part.get_or_insert(column);
        }
        if !field.emitted {
            self.page.bytes.truncate(start);
        }
        Ok(())
    }

    #[inline]
    fn value_or_null(&mut self, column: &'a Column) -> Scanned<()> {
        if !self.value(column)? {
            self.page.bytes.extend_from_slice(b"null");
            if !self.nulled.iter().any(|&known| std::ptr::eq(known, column)) {
                self.nulled.push(column);
            }
        }
        Ok(())
    }

    /// Reads a value and writes it converted; if it is bad, writes nothing and returns false.
    #[inline]
    fn value(&mut self, column: &'a Column) -> Scanned<bool> {
        let out = &mut self.page.bytes;
        match (self.scanner.token()?, &column.kind) {
            (Some(token), Kind::Scalar(scalar)) => Ok(scalar.write(token, out).is_some()),
            (Some(Token::Null), _) => {
                out.extend_from_slice(b"null");
                Ok(true)
            }
            (Some(_), _) => Ok(false),
            (None, _) => self.structured(column),
        }
    }

    /// As [`Reader::value`], where an object or an array comes next.
    fn structured(&mut self, column: &'a Column) -> Scanned<bool> {
        let is_object = self.scanner.peek() == Some(b'{');
        match &column.kind {
            Kind::Array(item) => self.array(column, item),
            Kind::Object(shape) if is_object && !self.is_deferred() => {
                let start = self.page.bytes.len();
                self.fields(shape)?;
                match self.page.bytes.get_mut(start) {
                    Some(first_comma) => *first_comma = b'{',
                    None => self.page.bytes.push(b'{'),
                }
                self.page.bytes.push(b'}');
                Ok(true)
            }
            Kind::Opaque if is_object => self.opaque(),
            _ => self.scanner.skip().map(|()| false),
        }
    }

    /// Whether V2's stand-in for a navigation that was not expanded comes next.
    fn is_deferred(&self) -> bool {
        let mut ahead = self.scanner;
        ahead.eat(b'{') && ahead.peek().is_some() && ahead.rest.starts_with(br#""__deferred""#)
    }

    fn array(&mut self, column: &'a Column, item: &'a Column) -> Scanned<bool> {
        let envelope = Envelope::of_value(self, &mut |reader| {
            reader.page.bytes.push(b'[');
            reader.items(item)?;
            reader.array_ends.push((column, reader.page.bytes.len()));
            reader.page.bytes.push(b']');
            Ok(())
        })?;
        if let Some(link) = envelope.next_link.filter(|_| envelope.has_items) {
            self.note_gap(column, self.array_ends.len() - 1, link)?;
        }
        Ok(envelope.has_items)
    }

    /// Reads an array and writes its items with commas between them.
    fn items(&mut self, item: &'a Column) -> Scanned<()> {
        self.each_item(|reader, first| {
            if !first {
                reader.page.bytes.push(b',');
            }
            reader.value_or_null(item)
        })
    }

    fn each_item(&mut self, mut read: impl FnMut(&mut Self, bool) -> Scanned<()>) -> Scanned<()> {
        self.scanner.expect(b'[')?;
        let mut first = true;
        while self.scanner.next_item(b']', first)? {
            read(self, take(&mut first))?;
        }
        Ok(())
    }

    /// Notes that `column`'s collection, which is among `array_ends[from..]`, goes on at `link`.
    fn note_gap(&mut self, column: &Column, from: usize, link: String) -> Scanned<()> {
        let written = self.array_ends[from..]
            .iter()
            .find(|(array, _)| std::ptr::eq(*array, column));
        let (Some(&(_, at)), Kind::Array(item)) = (written, &column.kind) else {
            let path = &column.path;
            return Err(bad_reply(format!(
                "The reply has a next link for {path}, but no array."
            )));
        };
        self.page.gaps.push(Gap {
            row: self.page.rows.len(),
            at,
            link,
            item: Arc::clone(item),
        });
        Ok(())
    }

    /// Copies an object of unknown shape without its white space, if all of it is valid.
    fn opaque(&mut self) -> Scanned<bool> {
        let out = &mut self.page.bytes;
        let start = out.len();
        let mut valid = true;
        self.scanner.walk(MAX_NESTING, &mut |piece| match piece {
            Piece::Mark(mark) => out.push(mark),
            Piece::Token(token) => {
                let mut kinds = [Scalar::Text, Scalar::Boolean, Scalar::Number].into_iter();
                valid &= kinds.any(|scalar| scalar.write(token, out).is_some());
            }
        })?;
        if !valid {
            out.truncate(start);
        }
        Ok(valid)
    }
}
