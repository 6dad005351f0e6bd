//! Turns the column lists in `columns.txt` into tables with generated rows.

use std::sync::Arc;

use fastrand::Rng;

use crate::data::generate::{random, templates};
use crate::data::property::{Edm, Property};
use crate::data::row::{Cell, Row};
use crate::data::table::Table;
use crate::data::value::Value;

const COLUMNS: &str = include_str!("columns.txt");
const PAGE: usize = 5000;

/// A standard set that is being filled.
pub(super) struct Filling {
    table: Table,
    own: Vec<usize>,
    templates: Vec<Arc<[Cell]>>,
    rows: Vec<Row>,
}

impl Filling {
    /// About `count` rows will each give the columns `own`; the others get sample values.
    pub(super) fn new(set: &str, own: &[&str], count: usize, rng: &mut Rng) -> Self {
        let heading = format!("[{set}]");
        let words = COLUMNS
            .split_whitespace()
            .skip_while(|word| *word != heading)
            .skip(1);
        let (properties, samples): (Vec<_>, Vec<_>) = words
            .take_while(|word| !word.starts_with('['))
            .map(column)
            .unzip();
        let mut table = Table::new(set, properties);
        table.quirks.max_page = Some(PAGE);
        let own: Vec<_> = own.iter().map(|name| table.known_column(name)).collect();
        let templates = templates(&table, &own, count, |column| {
            let property = &table.properties[column];
            match rng.choice(&samples[column]) {
                None => Value::initial(property),
                Some(&"?") => random(&property.edm, property, rng),
                Some(sample) => Value::parse(&sample.replace('_', " "), &property.edm, property)
                    .expect("samples suit their columns"),
            }
        });
        Self {
            table,
            own,
            templates,
            rows: Vec::new(),
        }
    }

    pub(super) fn add<const N: usize>(&mut self, own: [Value; N]) {
        self.rows.push(Row::from_template(
            &self.templates[self.rows.len() % self.templates.len()],
            own,
        ));
    }

    /// A random value for the own column at `position`.
    pub(super) fn random(&self, position: usize, rng: &mut Rng) -> Value {
        let property = &self.table.properties[self.own[position]];
        random(&property.edm, property, rng)
    }

    pub(super) fn finish(mut self) -> Table {
        self.table.load(self.rows);
        self.table
    }
}

fn column(word: &str) -> (Property, Vec<&str>) {
    let mut parts = word.trim_start_matches('*').splitn(3, ':');
    let (name, kind) = (
        parts.next().unwrap_or_default(),
        parts.next().unwrap_or_default(),
    );
    let sizes: Vec<u32> = kind[1..]
        .split('.')
        .filter_map(|size| size.parse().ok())
        .collect();
    let property = match (&kind[..1], &sizes[..]) {
        ("s", &[length]) => Property::string(name, length as usize),
        ("a", &[length]) => {
            Property::alpha(name, length as usize).attribute("sap:display-format", "UpperCase")
        }
        ("m", &[length]) => Property::string(name, length as usize).padded_to(18),
        ("n", &[precision, scale]) => Property::decimal(name, precision, scale),
        ("b", []) => Property::new(name, Edm::Boolean),
        ("d", []) => Property::new(name, Edm::Date),
        ("t", []) => Property::new(name, Edm::Time),
        ("z", []) => Property::new(name, Edm::DateTimeOffset),
        ("g", []) => Property::new(name, Edm::Guid),
        _ => panic!("{word} has no known type"),
    };
    let property = property.label(&label(name));
    let samples = parts
        .next()
        .map(|samples| samples.split('|').collect())
        .unwrap_or_default();
    (
        if word.starts_with('*') {
            property.key()
        } else {
            property
        },
        samples,
    )
}

/// `SoldToParty` gives `Sold To Party`.
fn label(name: &str) -> String {
    let mut label = String::new();
    for character in name.chars() {
        if !character.is_lowercase() && label.ends_with(char::is_lowercase) {
            label.push(' ');
        }
        label.push(character);
    }
    label
}
