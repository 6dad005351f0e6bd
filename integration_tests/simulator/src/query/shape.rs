//! `$select` and `$expand`: which members each row of a reply has.

use super::filter::Filter;
use super::{Version, split_call, split_outside};
use crate::data::row::Row;
use crate::data::system::Service;
use crate::data::table::{Navigation, Table};
use crate::data::value::Value;
use crate::gateway::error::SapError;

pub(crate) struct Shape<'a> {
    pub(crate) table: &'a Table,
    /// In the order of the entity type, whatever the order of `$select`.
    pub(crate) columns: Vec<usize>,
    /// Navigations sent as V2's `__deferred` links.
    pub(crate) deferred: Vec<&'a str>,
    pub(crate) expanded: Vec<(&'a Navigation, Shape<'a>)>,
    /// Cells that are the same in every row, whatever is stored.
    pub(crate) constants: Vec<(usize, Value)>,
    pub(crate) key: Vec<usize>,
}

impl<'a> Shape<'a> {
    pub(crate) fn parse(
        service: &'a Service,
        table: &'a Table,
        version: Version,
        select: Option<&str>,
        expand: Option<&str>,
    ) -> Result<Self, SapError> {
        let selected: Option<Vec<_>> =
            select.map(|select| select.split(',').map(str::trim).collect());
        let expands: Vec<_> = expand
            .into_iter()
            .flat_map(|expand| split_outside(expand, ','))
            .map(str::trim)
            .collect();
        let is_navigation = |name| {
            table
                .navigations
                .iter()
                .any(|navigation| navigation.name == name)
        };
        let is_member = |name| name == "*" || table.column(name).is_some() || is_navigation(name);
        let unknown = (selected
            .iter()
            .flatten()
            .map(|path| head(path))
            .find(|name| !is_member(name)))
        .or_else(|| {
            expands
                .iter()
                .map(|path| head(path))
                .find(|name| !is_navigation(name))
        });
        if let Some(name) = unknown {
            return Err(SapError::no_property(name, table));
        }
        let wanted = |name: &str| {
            selected
                .as_ref()
                .is_none_or(|paths| paths.iter().any(|path| *path == "*" || head(path) == name))
        };
        let key = table.shown_key();
        let always = |column: &usize| version == Version::V4 && key.contains(column);
        let columns = (0..table.properties.len())
            .filter(|column| always(column) || wanted(&table.properties[*column].name))
            .collect();
        let (mut deferred, mut expanded) = (Vec::new(), Vec::new());
        for navigation in &table.navigations {
            let name = navigation.name.as_str();
            let (select, expand) = match (version, expands.iter().find(|path| head(path) == name)) {
                (Version::V4, None) => continue,
                (Version::V4, Some(item)) => nested_options(item)?,
                // V2 leaves out an expanded navigation that `$select` does not name.
                (Version::V2, _) if !wanted(name) => continue,
                (Version::V2, None) => {
                    deferred.push(name);
                    continue;
                }
                (Version::V2, Some(_)) => {
                    let part = selected.as_deref().filter(|paths| !paths.contains(&name));
                    (
                        part.and_then(|paths| tails(paths, name)),
                        tails(&expands, name),
                    )
                }
            };
            let target = navigation.target(service)?;
            expanded.push((
                navigation,
                Self::parse(
                    service,
                    target,
                    version,
                    select.as_deref(),
                    expand.as_deref(),
                )?,
            ));
        }
        Ok(Self {
            table,
            columns,
            deferred,
            expanded,
            constants: Vec::new(),
            key,
        })
    }

    /// Text that differs whenever the same row would be rendered differently.
    pub(crate) fn description(&self) -> String {
        let nested = self.expanded.iter().map(|(navigation, shape)| {
            format!(
                "{} {} {:?} {}",
                navigation.name,
                shape.table.revision,
                shape.table.quirks,
                shape.description()
            )
        });
        format!(
            "{:?}",
            (
                &self.columns,
                &self.deferred,
                &self.constants,
                nested.collect::<Vec<_>>()
            )
        )
    }
}

impl Navigation {
    pub(crate) fn target<'a>(&self, service: &'a Service) -> Result<&'a Table, SapError> {
        service
            .table(&self.target)
            .ok_or_else(|| SapError::not_found(&self.target))
    }

    /// Selects the rows of `target` to which this leads from `row`.
    pub(crate) fn filter(&self, source: &Table, row: &Row, target: &Table) -> Filter {
        let equal = |(own, other): &(String, String)| {
            Filter::equal(
                target.known_column(other),
                row[source.known_column(own)].clone(),
            )
        };
        Filter::All(self.on.iter().map(equal).collect())
    }
}

fn head(path: &str) -> &str {
    path.split(['/', '(']).next().unwrap_or(path)
}

/// What follows `name/` in these paths, as a list of its own.
fn tails(paths: &[&str], name: &str) -> Option<String> {
    let tails: Vec<_> = paths
        .iter()
        .filter_map(|path| path.strip_prefix(name)?.strip_prefix('/'))
        .collect();
    (!tails.is_empty()).then(|| tails.join(","))
}

/// The `$select` and `$expand` in V4's `Name($select=a;$expand=b)`.
fn nested_options(item: &str) -> Result<(Option<String>, Option<String>), SapError> {
    let invalid = || SapError::bad_request(format!("Invalid $expand item {item}"));
    let (name, options) = split_call(item);
    if name != head(item) {
        return Err(invalid());
    }
    let (mut select, mut expand) = (None, None);
    for option in options
        .into_iter()
        .flat_map(|options| split_outside(options, ';'))
    {
        match option.split_once('=') {
            Some(("$select", value)) => select = Some(value.to_owned()),
            Some(("$expand", value)) => expand = Some(value.to_owned()),
            _ => return Err(invalid()),
        }
    }
    Ok((select, expand))
}
