//! EDMX 4.0, with vocabulary terms under SAP's aliases.

use super::{Element, element, entity_type, named_types, results_navigation, row_type, type_name};
use crate::data::property::{Edm, Property, Restriction, Scale};
use crate::data::system::Service;
use crate::data::table::Table;
use crate::query::Version::V4;

const VOCABULARIES: [(&str, &str); 4] = [
    ("com.sap.vocabularies.Common.v1", "SAP__common"),
    ("Org.OData.Capabilities.V1", "SAP__capabilities"),
    ("Org.OData.Aggregation.V1", "SAP__aggregation"),
    ("com.sap.vocabularies.Analytics.v1", "SAP__analytics"),
];

pub(super) fn document(service: &Service) -> Element {
    let namespace = &format!(
        "com.sap.gateway.srvd_a2x.{}.v0001",
        service.name.to_lowercase()
    );
    let named = named_types(service)
        .into_iter()
        .filter_map(|edm| match edm {
            Edm::Complex(name, members) => Some(
                element("ComplexType")
                    .set("Name", name)
                    .children(properties(members, namespace)),
            ),
            Edm::Enum(name, members) => {
                let members = members
                    .iter()
                    .enumerate()
                    .map(|(value, name)| element("Member").set("Name", name).set("Value", value));
                Some(element("EnumType").set("Name", name).children(members))
            }
            _ => None,
        });
    let schema = element("Schema")
        .set("Namespace", namespace)
        .set("Alias", "SAP__self")
        .children(
            service
                .tables
                .iter()
                .flat_map(|table| entity_types(table, namespace)),
        )
        .children(named)
        .child(
            element("EntityContainer")
                .set("Name", "Container")
                .children(
                    service
                        .tables
                        .iter()
                        .map(|table| entity_set(table, namespace)),
                ),
        )
        .children(service.tables.iter().flat_map(annotations));
    let references = VOCABULARIES.map(|(vocabulary, alias)| {
        let include = element("edmx:Include")
            .set("Namespace", vocabulary)
            .set("Alias", alias);
        element("edmx:Reference")
            .set(
                "Uri",
                format!(
                    "/sap/opu/odata/IWFND/CATALOGSERVICE;v=2/Vocabularies('{vocabulary}')/$value"
                ),
            )
            .child(include)
    });
    element("edmx:Edmx")
        .set("xmlns:edmx", "http://docs.oasis-open.org/odata/ns/edmx")
        .set("xmlns", "http://docs.oasis-open.org/odata/ns/edm")
        .set("Version", "4.0")
        .children(references)
        .child(element("edmx:DataServices").child(schema))
}

fn properties(properties: &[Property], namespace: &str) -> impl Iterator<Item = Element> {
    properties.iter().map(move |property| {
        let scale = property.scale.map(|scale| match scale {
            Scale::Digits(digits) => digits.to_string(),
            Scale::Variable => "variable".to_owned(),
            Scale::Floating => "floating".to_owned(),
        });
        super::property(property, type_name(&property.edm, V4, namespace))
            .set_some("Precision", property.precision.filter(|&digits| digits > 0))
            .set_some("Scale", scale)
    })
}

fn entity_types(table: &Table, namespace: &str) -> Vec<Element> {
    let navigation = |name: &str, target: &str, many| {
        let target = format!("{namespace}.{target}Type");
        element("NavigationProperty").set("Name", name).set(
            "Type",
            if many {
                format!("Collection({target})")
            } else {
                target
            },
        )
    };
    let navigations = table
        .navigations
        .iter()
        .map(|to| navigation(&to.name, &to.target, to.many));
    let mut types = vec![
        row_type(table)
            .children(properties(&table.properties, namespace))
            .children(navigations),
    ];
    if !table.parameters.is_empty() {
        let results = navigation(results_navigation(table, V4), &table.name, true)
            .set("ContainsTarget", true);
        types.push(
            entity_type(&format!("{}Parameters", table.name), &table.parameters)
                .children(properties(&table.parameters, namespace))
                .child(results),
        );
    }
    types
}

fn entity_set(table: &Table, namespace: &str) -> Element {
    let (suffix, path) = if table.parameters.is_empty() {
        ("Type", "")
    } else {
        ("Parameters", "Set/")
    };
    let bindings = table.navigations.iter().map(|to| {
        element("NavigationPropertyBinding")
            .set("Path", format!("{path}{}", to.name))
            .set("Target", &to.target)
    });
    element("EntitySet")
        .set("Name", &table.name)
        .set("EntityType", format!("{namespace}.{}{suffix}", table.name))
        .children(bindings)
}

fn annotations(table: &Table) -> Vec<Element> {
    let target = |path: String| element("Annotations").set("Target", format!("SAP__self.{path}"));
    let key = table.shown_key();
    let columns = table
        .properties
        .iter()
        .enumerate()
        .map(|(column, property)| {
            let label = property
                .label
                .as_ref()
                .map(|label| term("SAP__common.Label").set("String", label));
            let role = if property.measure {
                "SAP__analytics.Measure"
            } else {
                "SAP__analytics.Dimension"
            };
            let role =
                (table.aggregate && !key.contains(&column)).then(|| term(role).set("Bool", true));
            target(format!("{}Type/{}", table.name, property.name))
                .children(label)
                .children(role)
        });
    let mut all: Vec<_> = columns.collect();
    if table.parameters.is_empty() {
        all.push(target(format!("Container/{}", table.name)).children(capabilities(table)));
    } else {
        all.push(
            target(format!("{}Parameters", table.name))
                .child(term("SAP__common.ResultContext").set("Bool", true)),
        );
        all.push(target(format!("Container/{}/Set", table.name)).children(capabilities(table)));
    }
    all.retain(|annotations| !annotations.content.is_empty());
    all
}

fn capabilities(table: &Table) -> Vec<Element> {
    let paths = |name, wanted: fn(&Property) -> bool| {
        let listed = table.properties.iter().filter(|property| wanted(property));
        field(name).child(
            element("Collection")
                .children(listed.map(|property| element("PropertyPath").text(&property.name))),
        )
    };
    let flag = |name, value: bool| field(name).set("Bool", value);
    let record = |name, fields: Vec<Element>| term(name).child(element("Record").children(fields));
    let expressions = table.properties.iter().filter_map(|property| {
        let allowed = match property.restriction? {
            Restriction::SingleValue => "SingleValue",
            Restriction::MultiValue => "MultiValue",
            Restriction::Interval => "SingleRange",
        };
        Some(
            element("Record")
                .child(field("Property").set("PropertyPath", &property.name))
                .child(field("AllowedExpressions").set("String", allowed)),
        )
    });
    let filter = vec![
        flag("RequiresFilter", table.requires_filter),
        paths("RequiredProperties", |property| property.required_in_filter),
        paths("NonFilterableProperties", |property| !property.filterable),
        field("FilterExpressionRestrictions").child(element("Collection").children(expressions)),
    ];
    let mut terms = vec![
        record("SAP__capabilities.FilterRestrictions", filter),
        record(
            "SAP__capabilities.SortRestrictions",
            vec![paths("NonSortableProperties", |property| {
                !property.sortable
            })],
        ),
    ];
    if !table.pageable {
        terms.extend(
            [
                "SAP__capabilities.TopSupported",
                "SAP__capabilities.SkipSupported",
            ]
            .map(|name| term(name).set("Bool", false)),
        );
    }
    terms.extend((!table.countable).then(|| {
        record(
            "SAP__capabilities.CountRestrictions",
            vec![flag("Countable", false)],
        )
    }));
    terms.extend((!table.addressable).then(|| {
        record(
            "SAP__capabilities.ReadRestrictions",
            vec![flag("Readable", false)],
        )
    }));
    let groupable = |property: &Property| !property.measure && property.name != "ID";
    terms.extend(table.aggregate.then(|| {
        record(
            "SAP__aggregation.ApplySupported",
            vec![paths("GroupableProperties", groupable)],
        )
    }));
    terms
}

fn term(name: &str) -> Element {
    element("Annotation").set("Term", name)
}

fn field(name: &str) -> Element {
    element("PropertyValue").set("Property", name)
}
