//! `$metadata` documents, generated from the tables.

mod v2;
mod v4;

use std::fmt::Display;

use super::call::Call;
use crate::data::property::{Edm, Property};
use crate::data::system::Service;
use crate::data::table::Table;
use crate::query::Version;

pub(super) fn document(call: &Call) -> String {
    let root = match (&call.service.metadata, call.version) {
        (Some(given), _) => return given.clone(),
        (None, Version::V2) => v2::document(call.service),
        (None, Version::V4) => v4::document(call.service),
    };
    format!(r#"<?xml version="1.0" encoding="utf-8"?>{root}"#)
}

/// The navigation from a view's parameters to its rows.
pub(super) fn results_navigation(table: &Table, version: Version) -> &'static str {
    if table.aggregate && version == Version::V2 {
        "Results"
    } else {
        "Set"
    }
}

pub(super) fn escape(text: &str) -> String {
    text.replace('&', "&amp;")
        .replace('<', "&lt;")
        .replace('>', "&gt;")
        .replace('"', "&quot;")
}

/// An XML element under construction.
struct Element {
    name: &'static str,
    attributes: String,
    content: String,
}

fn element(name: &'static str) -> Element {
    Element {
        name,
        attributes: String::new(),
        content: String::new(),
    }
}

impl Element {
    fn set(mut self, name: &str, value: impl Display) -> Self {
        self.attributes
            .extend([" ", name, "=\"", &escape(&value.to_string()), "\""]);
        self
    }

    fn set_some(self, name: &str, value: Option<impl Display>) -> Self {
        value
            .into_iter()
            .fold(self, |element, value| element.set(name, value))
    }

    fn set_if(self, wanted: bool, name: &str, value: impl Display) -> Self {
        self.set_some(name, wanted.then_some(value))
    }

    fn set_all(self, attributes: &[(String, String)]) -> Self {
        attributes
            .iter()
            .fold(self, |element, (name, value)| element.set(name, value))
    }

    fn text(self, text: &str) -> Self {
        Self {
            content: escape(text),
            ..self
        }
    }

    fn child(self, child: Self) -> Self {
        self.children([child])
    }

    fn children(mut self, children: impl IntoIterator<Item = Self>) -> Self {
        self.content
            .extend(children.into_iter().map(|child| child.to_string()));
        self
    }
}

impl Display for Element {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        let Self {
            name,
            attributes,
            content,
        } = self;
        if content.is_empty() {
            write!(out, "<{name}{attributes}/>")
        } else {
            write!(out, "<{name}{attributes}>{content}</{name}>")
        }
    }
}

/// An entity type with its key, if it has one.
fn entity_type<'a>(name: &str, key: impl IntoIterator<Item = &'a Property>) -> Element {
    let references = element("Key").children(
        key.into_iter()
            .map(|part| element("PropertyRef").set("Name", &part.name)),
    );
    element("EntityType")
        .set("Name", name)
        .children((!references.content.is_empty()).then_some(references))
}

fn row_type(table: &Table) -> Element {
    entity_type(
        &format!("{}Type", table.name),
        table
            .shown_key()
            .into_iter()
            .map(|column| &table.properties[column]),
    )
}

/// A property with what both versions declare alike.
fn property(property: &Property, type_name: String) -> Element {
    element("Property")
        .set("Name", &property.name)
        .set("Type", type_name)
        .set_if(!property.nullable, "Nullable", false)
        .set_some("MaxLength", property.max_length)
}

/// Every complex and enumeration type that the service uses, once.
fn named_types(service: &Service) -> Vec<&Edm> {
    let mut found = Vec::new();
    let mut waiting: Vec<_> = service
        .tables
        .iter()
        .flat_map(|table| &table.properties)
        .map(|property| &property.edm)
        .collect();
    while let Some(edm) = waiting.pop() {
        match edm {
            Edm::Collection(item) => waiting.push(item),
            Edm::Complex(_, members) => waiting.extend(members.iter().map(|member| &member.edm)),
            _ => {}
        }
        if matches!(edm, Edm::Complex(..) | Edm::Enum(..)) && !found.contains(&edm) {
            found.push(edm);
        }
    }
    found
}

fn type_name(edm: &Edm, version: Version, namespace: &str) -> String {
    match (edm, version) {
        (Edm::Collection(item), _) => {
            format!("Collection({})", type_name(item, version, namespace))
        }
        (Edm::Complex(name, _), _) | (Edm::Enum(name, _), Version::V4) => {
            format!("{namespace}.{name}")
        }
        (Edm::Enum(..) | Edm::Duration, Version::V2) => "Edm.String".to_owned(),
        (Edm::Date, Version::V2) => "Edm.DateTime".to_owned(),
        (Edm::DateTime, Version::V4) => "Edm.DateTimeOffset".to_owned(),
        (Edm::Time, Version::V4) => "Edm.TimeOfDay".to_owned(),
        _ => format!("Edm.{edm:?}"),
    }
}
