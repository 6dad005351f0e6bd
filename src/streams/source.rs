//! Decides where a set's rows are, what identifies them, and how they can be paged.

use url::Url;

use super::filter::{self, Filter};
use super::lookup::{self, Unoffered, by_name, wrong};
use super::{Access, Service, Source, expand, odp};
use crate::config::{StreamSettings, did_you_mean};
use crate::error::Result;
use crate::odata::{
    EdmType, EntitySet, Field, Filtering, Role, Semantics, Version, View, encode, plain_literal,
    resource_url,
};

/// The source of one entity set under its settings.
pub fn build(
    service: &Service,
    set: &EntitySet,
    settings: &StreamSettings,
    is_odp: bool,
) -> Result<Source, Unoffered> {
    let (entity, version) = (&*set.entity_type, service.version);
    if set.capabilities.not_addressable {
        return Err(Unoffered::LeftOut(
            "SAP serves it only through another entity set. Add its navigation to that set's `expand` in `stream_settings`.".into(),
        ));
    }
    if entity.fields.is_empty() {
        return Err(Unoffered::LeftOut(
            "It has no properties that could be columns.".into(),
        ));
    }
    let filter = settings
        .filter
        .as_deref()
        .map(|it| filter::check(it, set))
        .transpose()?;
    let key = key(set, settings, is_odp)?;
    let (expand, expansions) = expand::check(&service.model, set, &settings.expand)?;
    let url = match (
        url(service, set, settings),
        missing_filter(set, filter.as_ref()),
    ) {
        (Err(Unoffered::LeftOut(reason)), Some(more)) => {
            Err(Unoffered::LeftOut(format!("{reason} {more}")))
        }
        (Ok(_), Some(reason)) => Err(Unoffered::LeftOut(reason)),
        (url, _) => url,
    }?;

    let dimensions = if is_odp { Vec::new() } else { dimensions(set) };
    let identity = if key.is_empty() { &dimensions } else { &key };
    let sortable = identity
        .iter()
        .filter(|it| !is_odp && set.capabilities.is_sortable(it.name()));
    let names = |fields: &[&Field]| fields.iter().map(|it| it.name().into()).collect();
    Ok(Source {
        version,
        entity_set: set.name.clone(),
        url,
        properties: entity
            .fields
            .iter()
            .map(|it| it.property.clone())
            .chain(expansions)
            .collect(),
        expand,
        order: sortable.map(|it| it.name().into()).collect(),
        access: if is_odp {
            Access::Odp
        } else {
            access(version, set, &key, filter.as_ref())
        },
        key: names(&key),
        filter: filter.map(|it| it.text),
        always_selected: names(&dimensions),
        countable: !set.capabilities.no_count,
    })
}

fn key<'a>(set: &'a EntitySet, settings: &StreamSettings, is_odp: bool) -> Result<Vec<&'a Field>> {
    let entity = &*set.entity_type;
    let is_aggregate = entity.semantics == Semantics::Aggregate && !is_odp;
    let key = lookup::fields(entity, "primary_key", &settings.primary_key)?;
    if key.is_empty() && !is_aggregate {
        let declared = entity.key.iter().filter_map(|part| entity.field(part));
        return Ok(declared
            .filter(|it| !odp::is_queue_column(it.name()))
            .collect());
    }
    for part in &key {
        let objection = if !part.edm_type().is_scalar() {
            "is an object or a list"
        } else if odp::is_queue_column(part.name()) {
            "describes a change and not the row"
        } else if is_aggregate && (part.role == Role::Measure || is_synthetic_id(set, part)) {
            "SAP computes anew for each query; name the dimensions that identify a row"
        } else {
            continue;
        };
        return Err(wrong(format!(
            "`primary_key` names {}, which {objection}.",
            part.name()
        )));
    }
    Ok(key)
}

/// Whether this is the key that SAP makes up for each group of an aggregate.
fn is_synthetic_id(set: &EntitySet, field: &Field) -> bool {
    field.role == Role::None && set.entity_type.key == [field.name()]
}

/// What an aggregate groups by. Older ones have a real key and do not mark its parts as dimensions.
fn dimensions(set: &EntitySet) -> Vec<&Field> {
    let entity = &*set.entity_type;
    let groups = |field: &&Field| match field.role {
        Role::Dimension => true,
        Role::Measure => false,
        Role::None => {
            entity.key.iter().any(|it| it == field.name()) && !is_synthetic_id(set, field)
        }
    };
    match entity.semantics {
        Semantics::Aggregate => entity.fields.iter().filter(groups).collect(),
        _ => Vec::new(),
    }
}

fn access(version: Version, set: &EntitySet, key: &[&Field], filter: Option<&Filter>) -> Access {
    let capabilities = &set.capabilities;
    if capabilities.no_top {
        return Access::Links {
            why: "$metadata forbids $top".into(),
        };
    }
    let obstacle = |part: &&Field| comparison_obstacle(version, set, part, filter);
    let unsortable = key.iter().find(|it| !capabilities.is_sortable(it.name()));
    let why = match (key.first(), unsortable) {
        (None, _) if set.entity_type.semantics == Semantics::Aggregate => {
            "it is an aggregate, which has no key".into()
        }
        (None, _) => "it has no key".into(),
        (_, Some(part)) => format!("its key property {} is not sortable", part.name()),
        (Some(first), None) => match obstacle(first) {
            Some(obstacle) => format!("its key property {} {obstacle}", first.name()),
            None => {
                let comparable_parts = key.iter().take_while(|it| obstacle(it).is_none()).count();
                return Access::Keys { comparable_parts };
            }
        },
    };
    if capabilities.no_skip {
        return Access::Links {
            why: format!("{why}, and $metadata forbids $skip"),
        };
    }
    Access::Offsets { why }
}

/// What keeps a walk from continuing at a value of this key part that SAP has sent.
fn comparison_obstacle(
    version: Version,
    set: &EntitySet,
    part: &Field,
    filter: Option<&Filter>,
) -> Option<&'static str> {
    let filtering = set.capabilities.filtering(part.name());
    match part.edm_type() {
        _ if filtering == Filtering::None => Some("is not filterable"),
        _ if !filtering.allows_open_range() => Some("cannot be filtered by an open range"),
        _ if filtering == Filtering::SingleRange
            && filter.is_some_and(|it| it.names(part.name())) =>
        {
            Some("takes a single range, and `filter` uses that")
        }
        EdmType::Boolean => Some("is a Boolean"),
        EdmType::Single | EdmType::Double => Some("is a floating-point number"),
        EdmType::DateTime { precision: 4.. } | EdmType::DateTimeOffset { precision: 4.. }
            if version == Version::V2 =>
        {
            Some("is finer than the milliseconds that V2 sends")
        }
        _ => None,
    }
}

/// What SAP demands of a filter and does not get.
fn missing_filter(set: &EntitySet, filter: Option<&Filter>) -> Option<String> {
    let required = set
        .capabilities
        .required_in_filter
        .iter()
        .map(String::as_str);
    let missing: Vec<_> = required
        .filter(|it| !filter.is_some_and(|filter| filter.names(it)))
        .collect();
    if !missing.is_empty() {
        let names = missing.join(", ");
        return Some(format!(
            "SAP requires a filter on {names}. Set `filter` in its `stream_settings` entry."
        ));
    }
    (set.capabilities.requires_filter && filter.is_none())
        .then(|| "SAP requires a filter. Set `filter` in its `stream_settings` entry.".into())
}

fn url(service: &Service, set: &EntitySet, settings: &StreamSettings) -> Result<Url, Unoffered> {
    let name = encode(&set.name);
    let path = match &set.view {
        Some(view) => {
            let arguments = arguments(service.version, view, settings)?;
            format!("{name}({arguments})/{}", encode(&view.navigation))
        }
        None if settings.parameters.is_empty() => name,
        None => {
            let message =
                "`parameters` is set, but this set takes none. To limit its rows, use `filter`.";
            return Err(wrong(message).into());
        }
    };
    Ok(resource_url(&service.root, &path))
}

/// A view's key predicate, percent-encoded: `P_A='x',P_B=1`.
fn arguments(
    version: Version,
    view: &View,
    settings: &StreamSettings,
) -> Result<String, Unoffered> {
    let names = || view.parameters.iter().map(Field::name);
    let mut given = std::collections::HashMap::new();
    for parameter in &settings.parameters {
        let typed = &parameter.name;
        let field = by_name(&view.parameters, typed, Field::name).ok_or_else(|| {
            let (all, hint) = (
                names().collect::<Vec<_>>().join(", "),
                did_you_mean(typed, names()),
            );
            wrong(format!(
                "`parameters` names {typed}, but the view's parameters are {all}.{hint}"
            ))
        })?;
        if given.insert(field.name(), &*parameter.value).is_some() {
            return Err(wrong(format!("`parameters` names {} twice.", field.name())).into());
        }
    }
    // Defaults fill gaps in an entry. They do not make a stream of a view that nobody asked for.
    let has_entry = !settings.entity_set.is_empty();
    let (mut arguments, mut missing) = (Vec::new(), Vec::new());
    for field in &view.parameters {
        let (name, default) = (field.name(), field.default.as_deref().filter(|_| has_entry));
        match given.get(name).copied().or(default) {
            Some(value) => {
                let literal = plain_literal(version, field.edm_type(), value)
                    .map_err(|error| error.context(format!("the parameter {name}")))?;
                arguments.push(format!("{}={}", encode(name), encode(&literal)));
            }
            None => missing.push(name),
        }
    }
    if !missing.is_empty() {
        return Err(Unoffered::LeftOut(format!(
            "It is a view with parameters. Set `parameters` for {} in its `stream_settings` entry.",
            missing.join(", ")
        )));
    }
    Ok(arguments.join(","))
}
