//! Gathers what may be asked of a set from SAP's V2 attributes and from V4 annotations.

use roxmltree::Node;

use super::xml::{children, items, member, sap, value};
use crate::odata::{Capabilities, Filtering};

/// Adds the attributes of a V2 `Property`.
pub fn add_property_attributes(capabilities: &mut Capabilities, name: &str, property: Node) {
    match sap(property, "filter-restriction") {
        _ if sap(property, "filterable") == Some("false") => {
            capabilities.restrict(name, Filtering::None);
        }
        Some("single-value") => capabilities.restrict(name, Filtering::SingleValue),
        Some("multi-value") => capabilities.restrict(name, Filtering::MultiValue),
        Some("interval") => capabilities.restrict(name, Filtering::Interval),
        _ => {}
    }
    if sap(property, "sortable") == Some("false") {
        capabilities.unsortable.insert(name.into());
    }
    if sap(property, "required-in-filter") == Some("true") {
        capabilities.required_in_filter.push(name.into());
    }
}

/// Adds the attributes of a V2 `EntitySet`.
pub fn add_set_attributes(capabilities: &mut Capabilities, set: Node) {
    let denies = |name| sap(set, name) == Some("false");
    capabilities.not_addressable |= denies("addressable");
    capabilities.no_skip |= denies("pageable");
    capabilities.no_top |= denies("pageable") && sap(set, "topable") != Some("true");
    capabilities.no_top |= denies("topable");
    capabilities.no_count |= denies("countable");
    capabilities.requires_filter |= sap(set, "requires-filter") == Some("true");
    capabilities.tracks_changes |= sap(set, "change-tracking") == Some("true");
}

/// Adds one annotation of the Capabilities vocabulary. Paths in it may begin with `prefix`.
pub fn add_annotation(capabilities: &mut Capabilities, term: &str, node: Node, prefix: &str) {
    let record = children(node, "Record").next();
    let part = |name| member(record?, name);
    let denies = |name| part(name).and_then(value) == Some("false");
    let local = |path: &str| path.strip_prefix(prefix).unwrap_or(path).to_owned();
    let paths = |name| {
        let listed = part(name).into_iter().flat_map(items);
        listed.filter_map(|item| Some(local(item.text()?.trim())))
    };
    let restrict = |capabilities: &mut Capabilities, list: Node| {
        for (property, filtering) in items(list).filter_map(expression_restriction) {
            capabilities.restrict(&local(property), filtering);
        }
    };
    match term {
        "FilterRestrictions" => {
            capabilities.no_filter |= denies("Filterable");
            capabilities.requires_filter |= part("RequiresFilter").and_then(value) == Some("true");
            capabilities
                .required_in_filter
                .extend(paths("RequiredProperties"));
            for property in paths("NonFilterableProperties") {
                capabilities.restrict(&property, Filtering::None);
            }
            if let Some(list) = part("FilterExpressionRestrictions") {
                restrict(capabilities, list);
            }
        }
        // The older form, in SAP's Common vocabulary.
        "FilterExpressionRestrictions" => restrict(capabilities, node),
        "SortRestrictions" => {
            capabilities.no_sort |= denies("Sortable");
            // A key walk sorts both ways.
            for list in [
                "NonSortableProperties",
                "AscendingOnlyProperties",
                "DescendingOnlyProperties",
            ] {
                capabilities.unsortable.extend(paths(list));
            }
        }
        "ExpandRestrictions" => {
            capabilities.no_expand |= denies("Expandable");
            capabilities
                .unexpandable
                .extend(paths("NonExpandableProperties"));
        }
        "CountRestrictions" => capabilities.no_count |= denies("Countable"),
        "ReadRestrictions" => capabilities.not_addressable |= denies("Readable"),
        "TopSupported" => capabilities.no_top |= value(node) == Some("false"),
        "SkipSupported" => capabilities.no_skip |= value(node) == Some("false"),
        _ => {}
    }
}

/// Adds what an annotation of a V4 view says about the rows behind `navigation`.
pub fn add_view_annotation(
    capabilities: &mut Capabilities,
    term: &str,
    node: Node,
    navigation: &str,
) {
    let prefix = format!("{navigation}/");
    match term {
        "NavigationRestrictions" => {
            let records = children(node, "Record")
                .filter_map(|record| member(record, "RestrictedProperties"))
                .flat_map(items)
                .filter(|it| member(*it, "NavigationProperty").and_then(value) == Some(navigation));
            for restriction in records.flat_map(|record| children(record, "PropertyValue")) {
                let term = restriction.attribute("Property").unwrap_or_default();
                add_annotation(capabilities, term, restriction, &prefix);
            }
        }
        // These may name the rows' properties as `Set/Name`; their flags concern the parameters.
        "FilterRestrictions" | "SortRestrictions" => {
            let flags = (
                capabilities.no_filter,
                capabilities.no_sort,
                capabilities.requires_filter,
            );
            add_annotation(capabilities, term, node, &prefix);
            (
                capabilities.no_filter,
                capabilities.no_sort,
                capabilities.requires_filter,
            ) = flags;
        }
        _ => {}
    }
}

fn expression_restriction<'a>(record: Node<'a, 'a>) -> Option<(&'a str, Filtering)> {
    let allowed = value(member(record, "AllowedExpressions")?)?;
    let filtering = match allowed.rsplit('/').next()? {
        "SingleValue" => Filtering::SingleValue,
        "MultiValue" => Filtering::MultiValue,
        "SingleInterval" => Filtering::Interval,
        "SingleRange" => Filtering::SingleRange,
        "MultiRange" | "MultiRangeOrSearchExpression" => Filtering::MultiRange,
        "SearchExpression" => Filtering::Search,
        _ => return None,
    };
    Some((value(member(record, "Property")?)?, filtering))
}
