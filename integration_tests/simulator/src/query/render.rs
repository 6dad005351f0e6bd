//! Rows as Gateway's JSON.

use std::ops::Range;

use base64::prelude::{BASE64_STANDARD, BASE64_URL_SAFE, Engine};
use chrono::Datelike;
use percent_encoding::utf8_percent_encode;

use super::Version::{V2, V4};
use super::literal;
use super::search::Selection;
use super::shape::Shape;
use crate::data::property::{Edm, Property};
use crate::data::row::Row;
use crate::data::table::Navigation;
use crate::data::value::{DAY, SECOND, Value, time_text, timestamp, timestamp_text};
use crate::data::view::{BLOCK_ROWS, Block};
use crate::gateway::call::{Call, URL_UNSAFE};
use crate::gateway::error::SapError;
use crate::wire::body::Piece;

/// 1582-10-15, before which ABAP's dates are Julian.
const GREGORIAN_START: i64 = -12_219_292_800 * SECOND;

/// The rows of a page, joined by commas. Large pages are slices of blocks rendered before.
pub(crate) fn page(
    call: &Call,
    shape: &Shape,
    selection: &Selection,
) -> Result<Vec<Piece>, SapError> {
    let mut pieces = match cached(call, shape, selection) {
        Some(pieces) => pieces,
        None => vec![block(call, shape, selection.rows())?.piece],
    };
    if let Some(first) = pieces.first_mut().filter(|first| !first.bytes.is_empty()) {
        *first = first.bytes.slice(1..).into();
    }
    Ok(pieces)
}

fn cached(call: &Call, shape: &Shape, selection: &Selection) -> Option<Vec<Piece>> {
    if selection.backwards
        || selection.len() < 2 * BLOCK_ROWS
        || selection.runs.len() > selection.len() / 8
    {
        return None;
    }
    let view = &selection.view;
    let rendering = view.rendering(
        format!("{} {}", call.root(), shape.description()),
        shape.columns.len() > 8,
    );
    let mut pieces = Vec::new();
    for Range { mut start, end } in selection.runs.iter().cloned() {
        while start < end {
            let first = start / BLOCK_ROWS * BLOCK_ROWS;
            let render = || block(call, shape, view.rows[first..].iter().take(BLOCK_ROWS)).ok();
            let Block { piece, offsets } =
                rendering[first / BLOCK_ROWS].get_or_init(render).as_ref()?;
            let stop = end.min(first + BLOCK_ROWS);
            pieces.push(piece.slice(offsets[start - first]..offsets[stop - first]));
            start = stop;
        }
    }
    Some(pieces)
}

fn block<'a>(
    call: &Call,
    shape: &Shape,
    rows: impl Iterator<Item = &'a Row>,
) -> Result<Block, SapError> {
    let mut writer = Writer {
        call,
        root: call.root(),
        out: String::new(),
    };
    let mut offsets = vec![0];
    for row in rows {
        writer.out.push(',');
        writer.row(shape, row)?;
        offsets.push(writer.out.len());
    }
    writer.out.shrink_to_fit();
    Ok(Block {
        piece: writer.out.into(),
        offsets,
    })
}

struct Writer<'a> {
    call: &'a Call<'a>,
    root: String,
    out: String,
}

impl Writer<'_> {
    fn push<const N: usize>(&mut self, parts: [&str; N]) {
        parts.into_iter().for_each(|part| self.out.push_str(part));
    }

    /// Starts a member of an object, or with no name an item of an array.
    fn member(&mut self, name: Option<&str>) {
        if !self.out.ends_with(['{', '[']) {
            self.out.push(',');
        }
        if let Some(name) = name {
            self.push(["\"", name, "\":"]);
        }
    }

    fn row(&mut self, shape: &Shape, row: &Row) -> Result<(), SapError> {
        let (table, version) = (shape.table, self.call.version);
        let path = entity_path(self.call, shape, row);
        let uri = format!("{}/{path}", self.root);
        self.out.push('{');
        if version == V2 {
            let namespace = &self.call.service.name;
            self.push([
                r#""__metadata":{"id":""#,
                &uri,
                r#"","uri":""#,
                &uri,
                r#"","type":""#,
                namespace,
                ".",
                &table.name,
                "Type\"}",
            ]);
        }
        for &column in &shape.columns {
            let property = &table.properties[column];
            let constant = shape
                .constants
                .iter()
                .find(|(constant, _)| *constant == column);
            self.member(Some(&property.name));
            self.value(
                constant.map_or(&row[column], |(_, value)| value),
                &property.edm,
                property,
            )?;
        }
        for name in &shape.deferred {
            self.push([
                ",\"",
                name,
                r#"":{"__deferred":{"uri":""#,
                &uri,
                "/",
                name,
                "\"}}",
            ]);
        }
        for (navigation, nested) in &shape.expanded {
            let children =
                Selection::matching(nested.table, &navigation.filter(table, row, nested.table));
            self.expansion(navigation, nested, &children, &path)?;
        }
        self.out.push('}');
        Ok(())
    }

    fn expansion(
        &mut self,
        navigation: &Navigation,
        shape: &Shape,
        children: &Selection,
        parent: &str,
    ) -> Result<(), SapError> {
        let name = &navigation.name;
        self.member(Some(name));
        if !navigation.many {
            match children.rows().next() {
                Some(child) => self.row(shape, child)?,
                None => self.push(["null"]),
            }
            return Ok(());
        }
        let version = self.call.version;
        let most = shape.table.quirks.nested_page.unwrap_or(usize::MAX);
        self.push([if version == V2 {
            r#"{"results":["#
        } else {
            "["
        }]);
        for child in children.rows().take(most) {
            self.member(None);
            self.row(shape, child)?;
        }
        self.out.push(']');
        if children.len() > most {
            let inner: Vec<_> = shape
                .expanded
                .iter()
                .map(|(navigation, _)| navigation.name.as_str())
                .collect();
            let expand = if inner.is_empty() {
                String::new()
            } else {
                format!("$expand={}&", inner.join(","))
            };
            let link = self.call.link(
                shape.table,
                &format!("{parent}/{name}?{expand}$skiptoken={most}"),
            );
            self.member(Some(&if version == V2 {
                "__next".to_owned()
            } else {
                format!("{name}@odata.nextLink")
            }));
            self.string(&link);
        }
        self.push([if version == V2 { "}" } else { "" }]);
        Ok(())
    }

    fn value(&mut self, value: &Value, edm: &Edm, property: &Property) -> Result<(), SapError> {
        match (value, edm, self.call.version) {
            (Value::Text(text), ..) => self.string(property.shown(text)),
            (Value::Null, ..) => self.push(["null"]),
            (Value::Bool(flag), ..) => self.push([if *flag { "true" } else { "false" }]),
            (Value::Int(number), Edm::Int64, V2) => self.string(&number.to_string()),
            (Value::Int(number), ..) => self.push([&number.to_string()]),
            (Value::Number(number), _, V2) => self.string(&number.text),
            (Value::Number(number), _, V4) => self.push([&number.text]),
            (Value::Ticks(ticks), Edm::Time, V2) => self.string(&literal::duration_text(*ticks)),
            (Value::Ticks(ticks), Edm::Time, V4) => self.string(&time_text(*ticks)),
            (Value::Ticks(ticks), Edm::Date, V4) => {
                self.string(&timestamp(*ticks).date().to_string())
            }
            (Value::Ticks(ticks), _, V4) => self.push(["\"", &timestamp_text(*ticks), "Z\""]),
            (Value::Ticks(ticks), _, V2) => {
                let offset = if *edm == Edm::DateTimeOffset {
                    "+0000"
                } else {
                    ""
                };
                self.push([
                    r#""\/Date("#,
                    &milliseconds(*ticks).to_string(),
                    offset,
                    r#")\/""#,
                ]);
            }
            (Value::Binary(bytes), _, V2) => self.string(&BASE64_STANDARD.encode(&**bytes)),
            (Value::Binary(bytes), _, V4) => self.string(&BASE64_URL_SAFE.encode(&**bytes)),
            (Value::Parts(parts), Edm::Complex(name, members), version) => {
                self.out.push('{');
                if version == V2 {
                    self.push([
                        r#""__metadata":{"type":""#,
                        &self.call.service.name,
                        ".",
                        name,
                        "\"}",
                    ]);
                }
                for (member, part) in members.iter().zip(parts.iter()) {
                    self.member(Some(&member.name));
                    self.value(part, &member.edm, member)?;
                }
                self.out.push('}');
            }
            (Value::Parts(parts), Edm::Collection(item), version) => {
                let (open, close) = if version == V2 {
                    (r#"{"results":["#, "]}")
                } else {
                    ("[", "]")
                };
                self.push([open]);
                for part in parts.iter() {
                    self.member(None);
                    self.value(part, item, property)?;
                }
                self.push([close]);
            }
            (Value::Raw(text), ..) => self.push([text]),
            (Value::Parts(_) | Value::Poison, ..) => {
                return Err(SapError::new(
                    500,
                    "/IWCOR/CX_DS_EP_PROPERTY_ERROR",
                    format!("Property '{}' has invalid value", property.name),
                ));
            }
        }
        Ok(())
    }

    fn string(&mut self, text: &str) {
        if text
            .bytes()
            .any(|byte| byte < b' ' || byte == b'"' || byte == b'\\')
        {
            self.push([&serde_json::Value::from(text).to_string()]);
        } else {
            self.push(["\"", text, "\""]);
        }
    }
}

/// `Items('1')` or `Items(A='1',B=2)`.
fn entity_path(call: &Call, shape: &Shape, row: &Row) -> String {
    let part = |&column: &usize| {
        let property = &shape.table.properties[column];
        let literal = literal::write(&row[column], property, call.version);
        let literal = utf8_percent_encode(&literal, URL_UNSAFE);
        if shape.key.len() == 1 {
            literal.to_string()
        } else {
            format!("{}={literal}", property.name)
        }
    };
    format!(
        "{}({})",
        shape.table.name,
        shape.key.iter().map(part).collect::<Vec<_>>().join(",")
    )
}

/// V2's milliseconds since 1970, truncated, with early dates read in the Julian calendar.
fn milliseconds(mut ticks: i64) -> i64 {
    if ticks < GREGORIAN_START {
        let date = timestamp(ticks);
        let year = i64::from(date.year()) - i64::from(date.month() <= 2);
        ticks += (year / 100 - year / 400 - 2) * DAY;
    }
    ticks.div_euclid(SECOND / 1000)
}
