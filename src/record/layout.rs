//! The order and spelling of an object's members, learnt from the object before it.
//!
//! A server writes all rows of a page alike. So the bytes between one value and the next are
//! compared with those of the previous row, and names are only read and looked up where they
//! differ. That is as quick for a `$select`, another order or indented JSON as for the usual case.

use super::envelope::nested_link_owner;
use super::plan::{Field, Kind, Shape};
use super::scalar::Scalar;
use super::scanner::{Scanned, Scanner, bad_reply};

/// The members of the last object of one shape.
#[derive(Default)]
pub(super) struct Layout<'a> {
    members: Vec<Member<'a>>,
    /// The emitted fields that are not among the members; `None` while members are being learnt.
    absent: Option<Vec<&'a Field>>,
}

#[derive(Clone, Copy)]
struct Member<'a> {
    /// All that stood between the previous value, or the opening brace, and this one.
    lead_in: &'a [u8],
    role: Role<'a>,
    /// Set for a scalar that is only emitted, and whose lead-in is just what the record needs.
    usual: Option<Scalar>,
}

/// What a member of an object is to the record.
#[derive(Clone, Copy)]
pub(super) enum Role<'a> {
    Field(usize, &'a Field),
    /// V4's link to the rest of this field's collection.
    NextLink(&'a Field),
    /// Control information, or a property that `$metadata` did not show.
    Other,
}

impl<'a> Layout<'a> {
    /// Converts the members from `index` on while they are usual, and returns the next index.
    ///
    /// Nearly all of a page goes through here. Bytes that need no change are left to pile up and
    /// are copied in one piece.
    pub fn convert_usual(&self, mut index: usize, input: &mut &[u8], out: &mut Vec<u8>) -> usize {
        let mut rest = *input;
        let mut uncopied = rest;
        while let Some(member) = self.members.get(index)
            && let Some(scalar) = member.usual
            && let Some(value) = rest.strip_prefix(member.lead_in)
        {
            if let Some(after) = scalar.skip_unchanged(value) {
                rest = after;
            } else {
                out.extend_from_slice(before(uncopied, value));
                let Some(after) = scalar.write_quoted(value, out) else {
                    out.truncate(out.len() - member.lead_in.len());
                    uncopied = rest;
                    break;
                };
                (rest, uncopied) = (after, after);
            }
            index += 1;
        }
        if uncopied.len() > rest.len() {
            out.extend_from_slice(before(uncopied, rest));
        }
        *input = rest;
        index
    }

    /// Steps to the value of the member at `index`, or past the object's end.
    #[inline]
    pub fn next_member(
        &mut self,
        index: usize,
        shape: &'a Shape,
        scanner: &mut Scanner<'a>,
    ) -> Scanned<Option<Role<'a>>> {
        match self.members.get(index) {
            Some(member) if scanner.rest.starts_with(member.lead_in) => {
                scanner.rest = &scanner.rest[member.lead_in.len()..];
                Ok(Some(member.role))
            }
            None if self.absent.is_some() && scanner.rest.starts_with(b"}") => {
                scanner.rest = &scanner.rest[1..];
                Ok(None)
            }
            _ => self.learn(index, shape, scanner),
        }
    }

    /// The emitted fields that the object just read did not have.
    pub fn absent(&self) -> &[&'a Field] {
        self.absent.as_deref().unwrap_or_default()
    }

    /// Whether the object just read had any of its shape's fields.
    pub fn has_fields(&self) -> bool {
        self.members
            .iter()
            .any(|member| matches!(member.role, Role::Field(..)))
    }

    fn learn(
        &mut self,
        index: usize,
        shape: &'a Shape,
        scanner: &mut Scanner<'a>,
    ) -> Scanned<Option<Role<'a>>> {
        let start = scanner.rest;
        if !scanner.next_item(b'}', index == 0)? {
            if self.absent.is_none() || index < self.members.len() {
                self.members.truncate(index);
                self.absent = Some(self.find_absent(shape)?);
            }
            return Ok(None);
        }
        let name = scanner.name()?.decode().unwrap_or_default();
        scanner.peek();
        let lead_in = before(start, scanner.rest);
        let linked = || shape.field(nested_link_owner(&name)?);
        let role = match (shape.field(&name), linked()) {
            (Some((index, field)), _) => Role::Field(index, field),
            (None, Some((_, field))) if field.emitted => Role::NextLink(field),
            _ => Role::Other,
        };
        let usual = match role {
            Role::Field(_, field) if field.emitted && field.capture.is_none() => {
                match field.column.kind {
                    Kind::Scalar(scalar) if lead_in == field.label => Some(scalar),
                    _ => None,
                }
            }
            _ => None,
        };
        self.absent = None;
        self.members.truncate(index);
        self.members.push(Member {
            lead_in,
            role,
            usual,
        });
        Ok(Some(role))
    }

    fn find_absent(&self, shape: &'a Shape) -> Scanned<Vec<&'a Field>> {
        let mut present = vec![false; shape.fields.len()];
        for member in &self.members {
            if let Role::Field(index, field) = member.role
                && std::mem::replace(&mut present[index], true)
            {
                let path = &field.column.path;
                return Err(bad_reply(format!("A row of the reply has {path} twice.")));
            }
        }
        let fields = shape.fields.iter().zip(present);
        let absent = fields.filter(|(field, present)| field.emitted && !present);
        Ok(absent.map(|(field, _)| field).collect())
    }
}

/// The part of `bytes` in front of its tail `rest`.
fn before<'a>(bytes: &'a [u8], rest: &[u8]) -> &'a [u8] {
    &bytes[..bytes.len() - rest.len()]
}
