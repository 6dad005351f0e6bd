//! What to do with each property of a stream's rows, worked out once.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use tracing::warn;

use super::key::Key;
use super::page::{Page, Row};
use super::reader::Reader;
use super::scalar::Scalar;
use super::text::write_string;
use crate::error::{Error, ErrorKind, Result};
use crate::odata::{EdmType, Property, Version};

/// What a [`Plan`] is made from.
#[derive(Clone, Copy)]
pub struct PlanSpec<'a> {
    /// The stream's name, for warnings.
    pub stream: &'a str,
    pub version: Version,
    /// All properties of the entity type, and the expansions.
    pub properties: &'a [Property],
    /// The columns to emit; none for a read of keys alone.
    pub columns: &'a [String],
    /// Empty for a set without a key.
    pub key: &'a [String],
    /// Properties whose wire text [`Page::watched`] gives, whether they are emitted or not.
    pub watched: &'a [String],
    pub decimals_as_strings: bool,
}

/// Converts the pages of one stream. It can be shared between threads.
pub struct Plan {
    stream: String,
    pub(super) row: Shape,
    pub(super) key: Vec<String>,
    /// For each key part and then each watched property, where its wire text is captured.
    pub(super) captures: Vec<usize>,
    /// How many shapes there are, the row's included.
    pub(super) shapes: usize,
    estimated_row_bytes: usize,
}

/// The members of a row, or of an object in it.
pub(super) struct Shape {
    /// Numbers the plan's shapes from zero.
    pub id: usize,
    pub fields: Vec<Field>,
    by_name: HashMap<String, usize>,
}

/// One member of a [`Shape`].
pub(super) struct Field {
    /// `,"Name":`
    pub label: Vec<u8>,
    pub column: Arc<Column>,
    pub emitted: bool,
    /// Where the wire text goes, for key parts and watched properties.
    pub capture: Option<usize>,
    pub in_key: bool,
}

/// The values at one place in a row.
pub(super) struct Column {
    /// The names that lead here, joined by dots.
    pub path: String,
    pub kind: Kind,
    warned: AtomicBool,
}

pub(super) enum Kind {
    Scalar(Scalar),
    Object(Shape),
    Array(Arc<Column>),
    /// An object of unknown members, which is copied.
    Opaque,
}

impl Plan {
    pub fn new(spec: PlanSpec) -> Self {
        let mut builder = Builder {
            shapes: 0,
            decimals_as_strings: spec.decimals_as_strings,
        };
        let mut row = builder.shape(spec.properties, "", spec.key);
        let captured: Vec<&String> = spec.key.iter().chain(spec.watched).collect();
        let capture_of = |name: &String| captured.iter().position(|other| *other == name);
        let columns: HashSet<&String> = spec.columns.iter().collect();
        let mut estimated_row_bytes = row_overhead(spec.version);
        for (field, property) in row.fields.iter_mut().zip(spec.properties) {
            field.emitted = columns.contains(&property.name);
            field.capture = capture_of(&property.name);
            if field.emitted || field.capture.is_some() {
                estimated_row_bytes += member_bytes(spec.version, property);
            }
        }
        Self {
            stream: spec.stream.into(),
            row,
            key: spec.key.into(),
            captures: captured
                .iter()
                .filter_map(|name| capture_of(name))
                .collect(),
            shapes: builder.shapes,
            estimated_row_bytes,
        }
    }

    /// Converts a whole page, or none of it. `buffer` is cleared and becomes the page's bytes.
    ///
    /// A reply that is cut off, malformed or no page is a [`ErrorKind::BadReply`]. A key part that
    /// is absent or cannot be converted is a [`ErrorKind::Data`].
    pub fn convert(&self, body: &[u8], buffer: Vec<u8>) -> Result<Page> {
        Reader::new(self, body, buffer)
            .page()
            .map_err(|error| *error)
    }

    /// A page whose rows hold only the key's columns, to report these keys as deleted.
    pub fn key_page(&self, keys: &[Key]) -> Result<Page> {
        let mut page = Page::default();
        for key in keys {
            let start = page.bytes.len();
            self.write_key(key, &mut page.bytes).ok_or_else(|| {
                let names = self.key.join(", ");
                Error::new(
                    ErrorKind::Data,
                    format!("{key} is not a value of the key {names}."),
                )
            })?;
            page.rows
                .push(Row::written(start..page.bytes.len(), key.clone()));
        }
        Ok(page)
    }

    /// A guess at a row's size on the wire, to size pages before the first has been seen.
    pub fn estimated_row_bytes(&self) -> usize {
        self.estimated_row_bytes
    }

    /// Warns that a value was nulled, unless that was already said of this column.
    pub(super) fn warn_once(&self, column: &Column, key: &Key) {
        if column.warned.swap(true, Ordering::Relaxed) {
            return;
        }
        let row = if self.key.is_empty() {
            "a row".into()
        } else {
            format!("row {key}")
        };
        warn!(
            "Stream {}: in {row}, the value of {} is not {}. Such values become null, and each \
             record names them in meta.changes.",
            self.stream,
            column.path,
            column.kind.expected(),
        );
    }

    fn write_key(&self, key: &Key, out: &mut Vec<u8>) -> Option<()> {
        let mut parts = key.parts();
        for name in &self.key {
            let (_, field) = self.row.field(name)?;
            out.extend_from_slice(&field.label);
            match (parts.next()?, &field.column.kind) {
                (Some(wire), Kind::Scalar(scalar)) => scalar.write_wire_text(wire, out)?,
                (Some(_), _) => return None,
                (None, _) => out.extend_from_slice(b"null"),
            }
        }
        parts.next().is_none().then_some(())
    }
}

impl Shape {
    /// The field of this name, and its index.
    pub fn field(&self, name: &str) -> Option<(usize, &Field)> {
        let index = *self.by_name.get(name)?;
        Some((index, &self.fields[index]))
    }
}

impl Kind {
    /// What a value must be; completes "… is not".
    pub fn expected(&self) -> &'static str {
        match self {
            Self::Scalar(scalar) => scalar.expected(),
            Self::Object(_) | Self::Opaque => "an object with valid content",
            Self::Array(_) => "a collection",
        }
    }
}

struct Builder {
    shapes: usize,
    decimals_as_strings: bool,
}

impl Builder {
    fn shape(&mut self, properties: &[Property], prefix: &str, key: &[String]) -> Shape {
        let id = self.shapes;
        self.shapes += 1;
        let fields = properties.iter().map(|Property { name, edm_type, .. }| {
            let mut label = vec![b','];
            write_string(name, &mut label);
            label.push(b':');
            let in_key = key.contains(name);
            Field {
                label,
                column: self.column(edm_type, format!("{prefix}{name}"), in_key),
                emitted: true,
                capture: None,
                in_key,
            }
        });
        let names = properties.iter().map(|property| property.name.clone());
        Shape {
            id,
            fields: fields.collect(),
            by_name: names.zip(0..).collect(),
        }
    }

    fn column(&mut self, edm_type: &EdmType, path: String, in_key: bool) -> Arc<Column> {
        let kind = match (
            Scalar::of(edm_type, self.decimals_as_strings || in_key),
            edm_type,
        ) {
            (Some(scalar), _) => Kind::Scalar(scalar),
            (None, EdmType::Complex(properties)) => {
                Kind::Object(self.shape(properties, &format!("{path}."), &[]))
            }
            (None, EdmType::Collection(item)) => {
                Kind::Array(self.column(item, path.clone(), false))
            }
            (None, _) => Kind::Opaque,
        };
        Arc::new(Column {
            path,
            kind,
            warned: AtomicBool::new(false),
        })
    }
}

/// What a row takes besides its properties: V2's `__metadata`, V4's etag.
fn row_overhead(version: Version) -> usize {
    match version {
        Version::V2 => 330,
        Version::V4 => 60,
    }
}

fn member_bytes(version: Version, property: &Property) -> usize {
    property.name.len() + r#","":"#.len() + value_bytes(version, &property.edm_type)
}

fn value_bytes(version: Version, edm_type: &EdmType) -> usize {
    const ITEMS_PER_COLLECTION: usize = 5;
    match edm_type {
        // SAP's strings are mostly empty or far below their limit.
        EdmType::String { max_length } => {
            2 + max_length.unwrap_or(256).min(4096).div_ceil(3) as usize
        }
        EdmType::Boolean | EdmType::Int32 => 5,
        EdmType::Guid => 38,
        EdmType::Date | EdmType::DateTime { .. } | EdmType::DateTimeOffset { .. } => 24,
        EdmType::Binary | EdmType::Opaque => 128,
        EdmType::Complex(properties) => {
            let members = properties
                .iter()
                .map(|property| member_bytes(version, property));
            row_overhead(version) + members.sum::<usize>()
        }
        EdmType::Collection(item) => ITEMS_PER_COLLECTION * value_bytes(version, item),
        _ => 12,
    }
}
