//! EDMX 1.0 with SAP's attributes.

use super::{Element, element, entity_type, named_types, results_navigation, row_type, type_name};
use crate::data::property::{Edm, Property, Restriction, Scale};
use crate::data::system::Service;
use crate::data::table::Table;
use crate::odp;
use crate::query::Version::V2;

/// The parts of a schema, in the order in which Gateway writes them.
#[derive(Default)]
struct Schema<'a> {
    namespace: &'a str,
    types: Vec<Element>,
    associations: Vec<Element>,
    sets: Vec<Element>,
    association_sets: Vec<Element>,
    functions: Vec<Element>,
}

/// An entity set and its type, as one end of an association.
type End<'a> = (&'a str, &'a str);

pub(super) fn document(service: &Service) -> Element {
    let mut schema = Schema {
        namespace: &service.name,
        ..Schema::default()
    };
    for table in &service.tables {
        schema.table(table);
    }
    for edm in named_types(service) {
        if let Edm::Complex(name, members) = edm {
            schema.complex_type(name, members);
        }
    }
    let container = element("EntityContainer")
        .set("Name", format!("{}_Entities", service.name))
        .set("m:IsDefaultEntityContainer", true)
        .set("sap:supported-formats", "atom json xlsx")
        .children(
            schema
                .sets
                .into_iter()
                .chain(schema.association_sets)
                .chain(schema.functions),
        );
    let schema = element("Schema")
        .set("Namespace", &service.name)
        .set("xml:lang", "en")
        .set("sap:schema-version", 1)
        .set("xmlns", "http://schemas.microsoft.com/ado/2008/09/edm")
        .children(schema.types.into_iter().chain(schema.associations))
        .child(container);
    element("edmx:Edmx")
        .set("Version", "1.0")
        .set(
            "xmlns:edmx",
            "http://schemas.microsoft.com/ado/2007/06/edmx",
        )
        .set(
            "xmlns:m",
            "http://schemas.microsoft.com/ado/2007/08/dataservices/metadata",
        )
        .set("xmlns:sap", "http://www.sap.com/Protocols/SAPData")
        .child(
            element("edmx:DataServices")
                .set("m:DataServiceVersion", "2.0")
                .child(schema),
        )
}

impl Schema<'_> {
    fn table(&mut self, table: &Table) {
        let rows_type = format!("{}Type", table.name);
        let has_parameters = !table.parameters.is_empty();
        let results = results_navigation(table, V2);
        let rows_set = if has_parameters {
            format!("{}{results}", table.name)
        } else {
            table.name.clone()
        };
        let rows = (rows_set.as_str(), rows_type.as_str());
        let key = table.shown_key();
        let properties = table
            .properties
            .iter()
            .enumerate()
            .map(|(column, property)| {
                let role = if property.measure {
                    "measure"
                } else {
                    "dimension"
                };
                self.property(property).set_if(
                    table.aggregate && !key.contains(&column),
                    "sap:aggregation-role",
                    role,
                )
            });
        let mut entity = row_type(table)
            .set_if(table.aggregate, "sap:semantics", "aggregate")
            .set("sap:content-version", 1)
            .children(properties);
        for navigation in &table.navigations {
            entity = entity.child(self.navigation(
                &navigation.name,
                rows,
                (&navigation.target, &format!("{}Type", navigation.target)),
                navigation.many,
            ));
        }
        self.types.push(entity);
        let requires_filter = table.requires_filter
            || table
                .properties
                .iter()
                .any(|property| property.required_in_filter);
        let set = self
            .set(rows)
            .set_if(
                !table.addressable || has_parameters,
                "sap:addressable",
                false,
            )
            .set_if(!table.pageable, "sap:pageable", false)
            .set_if(!table.countable, "sap:countable", false)
            .set_if(requires_filter, "sap:requires-filter", true)
            .set_if(table.queue.is_some(), "sap:change-tracking", true)
            .set_all(&table.attributes);
        self.sets.push(set);
        if has_parameters {
            let name = format!("{}Parameters", table.name);
            let parameters = table
                .parameters
                .iter()
                .map(|parameter| self.property(parameter).set("sap:parameter", "mandatory"));
            let entity = entity_type(&name, &table.parameters)
                .set("sap:semantics", "parameters")
                .children(parameters);
            let navigation = self.navigation(results, (&table.name, &name), rows, true);
            self.types.push(entity.child(navigation));
            self.sets
                .push(self.set((&table.name, &name)).set("sap:pageable", false));
        }
        if table.queue.is_some() {
            self.delta_parts(table, rows);
        }
    }

    fn delta_parts(&mut self, table: &Table, rows: End) {
        let names = table.odp.helpers(&table.name);
        if let Some(set) = &names.links {
            let links = odp::serve::links_table(set);
            let entity = row_type(&links).children(
                links
                    .properties
                    .iter()
                    .map(|property| self.property(property)),
            );
            let end = (set.as_str(), &*format!("{set}Type"));
            let navigation = self.navigation(odp::CHANGES_AFTER, end, rows, true);
            self.types.push(entity.child(navigation));
            self.sets.push(self.set(end).set("sap:pageable", false));
        }
        for (function, flag) in [
            (names.subscribed, odp::SUBSCRIBED_FLAG),
            (names.terminate, odp::RESULT_FLAG),
        ] {
            let Some(function) = function else { continue };
            let result = format!("{function}Result");
            self.complex_type(&result, &[Property::new(flag, Edm::Boolean).not_null()]);
            let import = element("FunctionImport")
                .set("Name", function)
                .set("ReturnType", format!("{}.{result}", self.namespace));
            self.functions.push(import.set("m:HttpMethod", "GET"));
        }
    }

    fn complex_type(&mut self, name: &str, members: &[Property]) {
        self.types.push(
            element("ComplexType")
                .set("Name", name)
                .children(members.iter().map(|member| self.property(member))),
        );
    }

    fn set(&self, (name, entity_type): End) -> Element {
        let set = element("EntitySet")
            .set("Name", name)
            .set("EntityType", format!("{}.{entity_type}", self.namespace));
        set.set("sap:creatable", false)
            .set("sap:updatable", false)
            .set("sap:deletable", false)
    }

    /// Declares the association, and gives the navigation property that uses it.
    fn navigation(&mut self, name: &str, from: End, to: End, many: bool) -> Element {
        let association = format!("assoc_{}_{name}", from.0);
        let qualified = format!("{}.{association}", self.namespace);
        let (from_role, to_role) = (
            format!("FromRole_{association}"),
            format!("ToRole_{association}"),
        );
        let ends = [
            (from, "1", &from_role),
            (to, if many { "*" } else { "0..1" }, &to_role),
        ];
        let types = ends.map(|((_, entity_type), multiplicity, role)| {
            element("End")
                .set("Type", format!("{}.{entity_type}", self.namespace))
                .set("Multiplicity", multiplicity)
                .set("Role", role)
        });
        let sets =
            ends.map(|((set, _), _, role)| element("End").set("EntitySet", set).set("Role", role));
        self.associations.push(
            element("Association")
                .set("Name", &association)
                .children(types),
        );
        self.association_sets.push(
            element("AssociationSet")
                .set("Name", &association)
                .set("Association", &qualified)
                .children(sets),
        );
        element("NavigationProperty")
            .set("Name", name)
            .set("Relationship", qualified)
            .set("FromRole", from_role)
            .set("ToRole", to_role)
    }

    fn property(&self, property: &Property) -> Element {
        let scale = match property.scale {
            Some(Scale::Digits(digits)) => Some(digits),
            Some(Scale::Variable) => Some(3),
            Some(Scale::Floating) | None => None,
        };
        let restriction = property.restriction.map(|restriction| match restriction {
            Restriction::SingleValue => "single-value",
            Restriction::MultiValue => "multi-value",
            Restriction::Interval => "interval",
        });
        super::property(property, type_name(&property.edm, V2, self.namespace))
            .set_some("Precision", property.precision)
            .set_some("Scale", scale)
            .set_if(
                matches!(property.scale, Some(Scale::Variable | Scale::Floating)),
                "sap:variable-scale",
                true,
            )
            .set_if(property.edm == Edm::Date, "sap:display-format", "Date")
            .set_some("sap:label", property.label.as_ref())
            .set_if(!property.sortable, "sap:sortable", false)
            .set_if(!property.filterable, "sap:filterable", false)
            .set_some("sap:filter-restriction", restriction)
            .set_if(property.required_in_filter, "sap:required-in-filter", true)
            .set_all(&property.attributes)
    }
}
