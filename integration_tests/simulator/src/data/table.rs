//! An entity set: its declaration, its rows, and changes to both.

use std::collections::HashMap;
use std::sync::atomic::AtomicUsize;
use std::sync::{Arc, Mutex};

use serde_json::Value as Json;

use super::property::Property;
use super::quirks::Quirks;
use super::row::Row;
use super::value::Value;
use super::view::View;
use crate::lock;
use crate::odp::queue::{Change, Queue};
use crate::odp::{CHANGE_MODE, COUNTER, Odp, QueueStatus};

const MOST_FILTERED_VIEWS: usize = 16;

/// A navigation property, joined by equal columns.
#[derive(Debug, Clone)]
pub(crate) struct Navigation {
    pub(crate) name: String,
    pub(crate) target: String,
    pub(crate) many: bool,
    /// Pairs of a column here and a column in the target.
    pub(crate) on: Vec<(String, String)>,
}

/// An entity set. Rows go in and come out as plain JSON objects (see the crate's guide).
///
/// Methods panic when given a column or value that the table cannot hold.
#[derive(Debug)]
pub struct Table {
    /// How the set pages and misbehaves.
    pub quirks: Quirks,
    /// How its delta queue behaves, if it was made with [`Table::odp`].
    pub odp: Odp,
    pub(crate) name: String,
    pub(crate) properties: Vec<Property>,
    /// The columns by which rows are stored and identified.
    pub(crate) key: Vec<usize>,
    pub(crate) navigations: Vec<Navigation>,
    pub(crate) parameters: Vec<Property>,
    pub(crate) aggregate: bool,
    pub(crate) addressable: bool,
    pub(crate) pageable: bool,
    pub(crate) countable: bool,
    pub(crate) requires_filter: bool,
    pub(crate) attributes: Vec<(String, String)>,
    pub(crate) view: Arc<View>,
    pub(crate) revision: u64,
    pub(crate) pages_served: AtomicUsize,
    pub(crate) queue: Option<Mutex<Queue>>,
    declared_key: Option<Vec<String>>,
    filtered: Mutex<HashMap<String, Arc<View>>>,
}

impl Table {
    /// An empty set. Its key is the properties marked [`Property::key`], in order.
    pub fn new(name: &str, properties: impl IntoIterator<Item = Property>) -> Self {
        let properties: Vec<_> = properties.into_iter().collect();
        Self {
            quirks: Quirks::default(),
            odp: Odp::default(),
            name: name.to_owned(),
            key: key_columns(&properties),
            properties,
            navigations: Vec::new(),
            parameters: Vec::new(),
            aggregate: false,
            addressable: true,
            pageable: true,
            countable: true,
            requires_filter: false,
            attributes: Vec::new(),
            view: Arc::default(),
            revision: 0,
            pages_served: AtomicUsize::new(0),
            queue: None,
            declared_key: None,
            filtered: Mutex::default(),
        }
    }

    /// Adds rows.
    pub fn with_rows(mut self, rows: impl IntoIterator<Item = Json>) -> Self {
        rows.into_iter().for_each(|row| self.insert(row));
        self
    }

    /// Sets how it pages and misbehaves.
    pub fn with_quirks(self, quirks: Quirks) -> Self {
        Self { quirks, ..self }
    }

    /// Adds a navigation to the rows of `target` that agree in these (own, target's) columns.
    pub fn to_many(self, name: &str, target: &str, on: &[(&str, &str)]) -> Self {
        self.navigation(name, target, true, on)
    }

    /// Adds a navigation to one row of `target`.
    pub fn to_one(self, name: &str, target: &str, on: &[(&str, &str)]) -> Self {
        self.navigation(name, target, false, on)
    }

    fn navigation(mut self, name: &str, target: &str, many: bool, on: &[(&str, &str)]) -> Self {
        let on = on
            .iter()
            .map(|&(own, other)| (own.to_owned(), other.to_owned()))
            .collect();
        self.navigations.push(Navigation {
            name: name.to_owned(),
            target: target.to_owned(),
            many,
            on,
        });
        self
    }

    /// Makes `$metadata` name these columns as the key, or none, whatever identifies the rows.
    pub fn declared_key(self, names: &[&str]) -> Self {
        Self {
            declared_key: Some(names.iter().map(|&name| name.to_owned()).collect()),
            ..self
        }
    }

    /// Makes it a view read as `Name(P_X='a')/Set`. `P_X` selects by a column `P_X` or `X`, if any.
    pub fn parameters(self, parameters: impl IntoIterator<Item = Property>) -> Self {
        Self {
            parameters: parameters.into_iter().map(Property::key).collect(),
            ..self
        }
    }

    /// Makes it an analytical view that groups by `$select` and has a synthetic key `ID`.
    pub fn aggregate(mut self) -> Self {
        self.add_column(
            Property::new("ID", super::property::Edm::String)
                .not_null()
                .unsortable()
                .unfilterable(),
        );
        Self {
            aggregate: true,
            ..self.declared_key(&["ID"])
        }
    }

    /// Makes it an ODP provider with a delta queue and the two `ODQ_` columns.
    pub fn odp(mut self, odp: Odp) -> Self {
        self.add_column(
            Property::string(CHANGE_MODE, 1)
                .label("Change Mode")
                .unfilterable(),
        );
        self.add_column(
            Property::decimal(COUNTER, 19, 0)
                .label("Entity Counter")
                .unfilterable(),
        );
        Self {
            odp,
            queue: Some(Mutex::default()),
            ..self
        }
    }

    /// Allows reads only through navigations.
    pub fn not_addressable(self) -> Self {
        Self {
            addressable: false,
            ..self
        }
    }

    /// Refuses `$top` and `$skip`.
    pub fn not_pageable(self) -> Self {
        Self {
            pageable: false,
            ..self
        }
    }

    /// Refuses counts.
    pub fn not_countable(self) -> Self {
        Self {
            countable: false,
            ..self
        }
    }

    /// Refuses reads without a filter.
    pub fn requires_filter(self) -> Self {
        Self {
            requires_filter: true,
            ..self
        }
    }

    /// Adds any other attribute to its V2 `EntitySet` element.
    pub fn attribute(mut self, name: &str, value: &str) -> Self {
        self.attributes.push((name.to_owned(), value.to_owned()));
        self
    }

    /// The columns, in order.
    pub fn properties(&self) -> &[Property] {
        &self.properties
    }

    /// How many rows it has.
    pub fn count(&self) -> usize {
        self.view.rows.len()
    }

    /// Every row, in key order.
    pub fn rows(&self) -> Vec<Json> {
        self.view.rows.iter().map(|row| self.plain(row)).collect()
    }

    /// The row with the key that `key` holds.
    pub fn get(&self, key: Json) -> Option<Json> {
        let position = self.position(&self.cells(&key)).ok()?;
        Some(self.plain(&self.view.rows[position]))
    }

    /// Adds a row, or replaces the one with its key. Columns left out get ABAP's initial value.
    pub fn insert(&mut self, row: Json) {
        let cells = self.cells(&row);
        let position = self.position(&cells);
        self.put(position, self.initial_row().with(cells));
    }

    /// Sets the given columns of the row with the given key; false if there is none.
    pub fn edit(&mut self, row: Json) -> bool {
        let cells = self.cells(&row);
        let Ok(position) = self.position(&cells) else {
            return false;
        };
        self.put(Ok(position), self.view.rows[position].with(cells));
        true
    }

    /// Deletes the row with the key that `key` holds; false if there is none.
    pub fn delete(&mut self, key: Json) -> bool {
        let Ok(position) = self.position(&self.cells(&key)) else {
            return false;
        };
        let row = self.rows_mut().remove(position);
        self.record(Change::Deleted(row));
        true
    }

    /// Appends a column with initial values. Like any change of structure, it ends a subscription.
    pub fn add_column(&mut self, property: Property) {
        let initial = Value::initial(&property);
        self.properties.push(property);
        self.restructure(|values| values.push(initial.clone()));
    }

    /// Removes a column that is not part of the key.
    pub fn drop_column(&mut self, name: &str) {
        let column = self.known_column(name);
        assert!(
            !self.properties.remove(column).key,
            "{name} is part of the key"
        );
        self.restructure(|values| drop(values.remove(column)));
    }

    /// What ODQMON would show for this provider.
    pub fn queue_status(&self) -> QueueStatus {
        self.queue
            .as_ref()
            .map(|queue| lock(queue).status())
            .unwrap_or_default()
    }

    fn restructure(&mut self, change: impl Fn(&mut Vec<Value>)) {
        self.key = key_columns(&self.properties);
        for row in self.rows_mut() {
            let mut values = row.values();
            change(&mut values);
            *row = values.into();
        }
        if let Some(queue) = &self.queue {
            lock(queue).unsubscribe();
        }
    }

    fn put(&mut self, position: Result<usize, usize>, row: Row) {
        let change = match position {
            Ok(position) => Change::Edited(
                std::mem::replace(&mut self.rows_mut()[position], row.clone()),
                row,
            ),
            Err(position) => {
                self.rows_mut().insert(position, row.clone());
                Change::Inserted(row)
            }
        };
        self.record(change);
    }

    fn record(&self, change: Change) {
        if let Some(queue) = &self.queue {
            lock(queue).record(change);
        }
    }

    pub(crate) fn rows_mut(&mut self) -> &mut Vec<Row> {
        self.revision += 1;
        lock(&self.filtered).clear();
        View::rows_mut(&mut self.view)
    }

    /// Replaces all rows with these, which may come in any order.
    pub(crate) fn load(&mut self, mut rows: Vec<Row>) {
        rows.sort_by(|a, b| a.pick(&self.key).cmp(b.pick(&self.key)));
        if !self.key.is_empty() {
            rows.dedup_by(|a, b| a.pick(&self.key).eq(b.pick(&self.key)));
        }
        *self.rows_mut() = rows;
    }

    /// The rows that `keep` accepts, remembered under `description` until the table changes.
    pub(crate) fn filtered(&self, description: String, keep: impl Fn(&Row) -> bool) -> Arc<View> {
        let mut views = lock(&self.filtered);
        if views.len() >= MOST_FILTERED_VIEWS && !views.contains_key(&description) {
            views.clear();
        }
        let select = || {
            View::new(
                self.view
                    .rows
                    .iter()
                    .filter(|row| keep(row))
                    .cloned()
                    .collect(),
            )
        };
        Arc::clone(views.entry(description).or_insert_with(select))
    }

    pub(crate) fn initial_row(&self) -> Row {
        self.properties
            .iter()
            .map(Value::initial)
            .collect::<Vec<_>>()
            .into()
    }

    pub(crate) fn column(&self, name: &str) -> Option<usize> {
        self.properties
            .iter()
            .position(|property| property.name == name)
    }

    pub(crate) fn known_column(&self, name: &str) -> usize {
        self.column(name)
            .unwrap_or_else(|| panic!("{} has no column {name}", self.name))
    }

    /// The columns that `$metadata` names as the key.
    pub(crate) fn shown_key(&self) -> Vec<usize> {
        match &self.declared_key {
            Some(names) => names.iter().filter_map(|name| self.column(name)).collect(),
            None => self.key.clone(),
        }
    }

    pub(crate) fn plain(&self, row: &Row) -> Json {
        (self.properties.iter().enumerate())
            .map(|(column, property)| {
                (
                    property.name.clone(),
                    row[column].to_plain(&property.edm, property),
                )
            })
            .collect()
    }

    pub(crate) fn cells(&self, row: &Json) -> Vec<(usize, Value)> {
        let cell = |(name, plain): (&String, &Json)| {
            let column = self.known_column(name);
            let property = &self.properties[column];
            let value = Value::from_plain(plain, &property.edm, property);
            (
                column,
                value.unwrap_or_else(|| panic!("{plain} is no {:?} for {name}", property.edm)),
            )
        };
        row.as_object()
            .expect("a row is a JSON object")
            .iter()
            .map(cell)
            .collect()
    }

    /// Where the row with these cells' key is, or else where it belongs.
    fn position(&self, cells: &[(usize, Value)]) -> Result<usize, usize> {
        if self.key.is_empty() {
            return Err(self.count());
        }
        let part = |column: &usize| match cells.iter().find(|(given, _)| given == column) {
            Some((_, value)) => value,
            None => panic!(
                "the key of {} needs {}",
                self.name, self.properties[*column].name
            ),
        };
        let key: Vec<_> = self.key.iter().map(part).collect();
        self.view
            .rows
            .binary_search_by(|row| row.pick(&self.key).cmp(key.iter().copied()))
    }
}

fn key_columns(properties: &[Property]) -> Vec<usize> {
    (0..properties.len())
        .filter(|&column| properties[column].key)
        .collect()
}
