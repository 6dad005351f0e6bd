//! Resolves entity types and the types of their properties.

use std::collections::{HashMap, HashSet};

use roxmltree::Node;

use super::capabilities::add_property_attributes;
use super::index::{Declaration, Index};
use super::xml::{attribute, children, past_limit, sap, value};
use crate::error::Result;
use crate::odata::{
    Capabilities, EdmType, EntityType, Field, Navigation, Property, Role, Scale, Semantics,
};

/// The longest chain of base types, and the deepest nesting of complex types.
const MAX_NESTING: usize = 16;
/// The most columns in one complex type, counting those of nested ones.
const MAX_COMPLEX_COLUMNS: usize = 10_000;
/// The most members in all types and sets. Reuse and inheritance multiply what a document spells out.
const MAX_MEMBERS: usize = 2_000_000;

/// A value, or a clause that says why the part of the document that describes it is unusable.
pub type Sound<T> = std::result::Result<T, String>;

/// A property's type, with its size once nested types are spelt out.
#[derive(Clone)]
struct Shape {
    edm_type: EdmType,
    columns: usize,
    depth: usize,
}

impl From<EdmType> for Shape {
    fn from(edm_type: EdmType) -> Self {
        Self {
            edm_type,
            columns: 1,
            depth: 0,
        }
    }
}

/// Resolves the types of one document.
pub struct Types<'i, 'a> {
    index: &'i Index<'a>,
    complex: HashMap<String, Sound<Shape>>,
    /// The complex types being resolved, outermost first.
    enclosing: Vec<String>,
    members: usize,
}

impl<'i, 'a> Types<'i, 'a> {
    pub fn new(index: &'i Index<'a>) -> Self {
        Self {
            index,
            complex: HashMap::new(),
            enclosing: Vec::new(),
            members: 0,
        }
    }

    /// Counts members towards the document's limit.
    pub fn spend(&mut self, members: usize) -> Result<()> {
        self.members += members;
        if self.members > MAX_MEMBERS {
            return Err(past_limit(format!(
                "describes more than {MAX_MEMBERS} properties"
            )));
        }
        Ok(())
    }

    pub fn entity_type(&mut self, declaration: &Declaration<'a>) -> Sound<EntityType> {
        let mut entity = EntityType {
            name: declaration.name.clone(),
            key: Vec::new(),
            fields: Vec::new(),
            navigations: Vec::new(),
            semantics: Semantics::Rows,
            changed_at: None,
            created_at: None,
            capabilities: Capabilities::default(),
            columns: 0,
            positions: HashMap::new(),
        };
        for owner in self.lineage(declaration)? {
            self.add_members(&mut entity, &owner)?;
            match sap(owner.node, "semantics") {
                Some("aggregate") => entity.semantics = Semantics::Aggregate,
                Some("parameters") => entity.semantics = Semantics::Parameters,
                _ => {}
            }
            for (term, annotation) in self.index.annotations(owner.node, &owner.name) {
                self.members += 1;
                match term {
                    "ResultContext" if value(annotation) != Some("false") => {
                        entity.semantics = Semantics::Parameters;
                    }
                    "ChangedAt" => entity.changed_at = value(annotation).map(Into::into),
                    "CreatedAt" => entity.created_at = value(annotation).map(Into::into),
                    _ => {}
                }
            }
        }
        let mut seen = HashSet::new();
        entity.key.retain(|part| seen.insert(part.clone()));
        let is_column = |part: &String| {
            entity
                .field(part)
                .is_some_and(|it| it.edm_type().is_scalar())
        };
        if !entity.key.iter().all(is_column) {
            entity.key.clear();
        }
        Ok(entity)
    }

    fn add_members(&mut self, entity: &mut EntityType, owner: &Declaration<'a>) -> Sound<()> {
        for node in owner.node.children().filter(Node::is_element) {
            self.members += 1;
            match node.tag_name().name() {
                "Key" => {
                    let parts = children(node, "PropertyRef");
                    entity.key = parts
                        .map(|it| attribute(it, "Name").unwrap_or_default().into())
                        .collect();
                    self.members += entity.key.len();
                }
                "NavigationProperty" => entity.navigations.extend(self.navigation(node)),
                "Property" => {
                    let Some((property, shape)) = self.property(&owner.name, node)? else {
                        continue;
                    };
                    if entity.positions.contains_key(&property.name) {
                        continue;
                    }
                    add_property_attributes(&mut entity.capabilities, &property.name, node);
                    entity.columns += shape.columns;
                    entity
                        .positions
                        .insert(property.name.clone(), entity.fields.len());
                    entity.fields.push(field(property, node));
                }
                _ => {}
            }
        }
        Ok(())
    }

    /// A type and its base types, the root first.
    fn lineage(&self, declaration: &Declaration<'a>) -> Sound<Vec<Declaration<'a>>> {
        let kind = declaration.node.tag_name().name();
        let mut lineage = vec![declaration.clone()];
        let mut node = declaration.node;
        while let Some(name) = attribute(node, "BaseType") {
            if lineage.len() > MAX_NESTING {
                return Err(format!(
                    "the type {} inherits from itself, or from more than {MAX_NESTING} types",
                    declaration.name
                ));
            }
            let base = self.index.find(kind, name).ok_or_else(|| undefined(name))?;
            node = base.node;
            lineage.push(base);
        }
        lineage.reverse();
        Ok(lineage)
    }

    /// A navigation, unless it leads nowhere.
    fn navigation(&self, node: Node<'a, 'a>) -> Option<Navigation> {
        let (target, to_many) = match attribute(node, "Type") {
            Some(name) => item_type(name).map_or((name, false), |item| (item, true)),
            None => {
                let association = self
                    .index
                    .find("Association", attribute(node, "Relationship")?)?;
                let end = children(association.node, "End")
                    .take(2)
                    .find(|end| attribute(*end, "Role") == attribute(node, "ToRole"))?;
                (
                    attribute(end, "Type")?,
                    attribute(end, "Multiplicity") == Some("*"),
                )
            }
        };
        Some(Navigation {
            name: attribute(node, "Name")?.into(),
            target: self.index.qualify(target).into_owned(),
            to_many,
        })
    }

    /// A property, unless it is no column: a media stream, or messages about the request.
    fn property(&mut self, owner: &str, node: Node<'a, 'a>) -> Sound<Option<(Property, Shape)>> {
        let (Some(name), Some(type_name)) = (attribute(node, "Name"), attribute(node, "Type"))
        else {
            return Err(format!(
                "a property of the type {owner} has no name or no type"
            ));
        };
        if name == "SAP__Messages" || type_name == "Edm.Stream" {
            return Ok(None);
        }
        let shape = self.shape(type_name, node)?;
        let label = sap(node, "label").or_else(|| {
            let target = format!("{owner}/{name}");
            let mut annotations = self.index.annotations(node, &target);
            value(annotations.find(|(term, _)| *term == "Label")?.1)
        });
        let property = Property {
            name: name.into(),
            label: label.filter(|label| !label.is_empty()).map(Into::into),
            edm_type: shape.edm_type.clone(),
        };
        Ok(Some((property, shape)))
    }

    /// The type that a function returns.
    pub fn return_type(&mut self, function: Node<'a, 'a>) -> Option<EdmType> {
        let shape = self.shape(attribute(function, "ReturnType")?, function);
        Some(shape.ok()?.edm_type)
    }

    /// The type of this name, with the facets on `node`.
    fn shape(&mut self, name: &str, node: Node<'a, 'a>) -> Sound<Shape> {
        let Some(item) = item_type(name) else {
            return self.single_shape(name, node);
        };
        let item = self.single_shape(item, node)?;
        Ok(Shape {
            edm_type: EdmType::Collection(Box::new(item.edm_type)),
            ..item
        })
    }

    fn single_shape(&mut self, name: &str, node: Node<'a, 'a>) -> Sound<Shape> {
        if name.starts_with("Edm.") {
            Ok(primitive(name, &[node]).into())
        } else if let Some(complex) = self.index.find("ComplexType", name) {
            self.complex_shape(complex)
        } else if let Some(enumeration) = self.index.find("EnumType", name) {
            Ok(EdmType::Enum(enumeration.name).into())
        } else if let Some(definition) = self.index.find("TypeDefinition", name) {
            let underlying = attribute(definition.node, "UnderlyingType").unwrap_or_default();
            Ok(primitive(underlying, &[node, definition.node]).into())
        } else {
            Err(undefined(name))
        }
    }

    /// A complex type. Where it recurs or passes a limit, it is an object of unstated members.
    fn complex_shape(&mut self, declaration: Declaration<'a>) -> Sound<Shape> {
        if let Some(known) = self.complex.get(&declaration.name) {
            return known.clone();
        }
        if self.enclosing.len() == MAX_NESTING
            || self.enclosing.contains(&declaration.name)
            || self.members > MAX_MEMBERS
        {
            return Ok(EdmType::Opaque.into());
        }
        self.enclosing.push(declaration.name.clone());
        let shape = self.complex_members(&declaration);
        self.enclosing.pop();
        self.complex.insert(declaration.name, shape.clone());
        shape
    }

    fn complex_members(&mut self, declaration: &Declaration<'a>) -> Sound<Shape> {
        let (mut properties, mut names) = (Vec::new(), HashSet::new());
        let (mut columns, mut depth) = (1, 1);
        for owner in self.lineage(declaration)? {
            for node in children(owner.node, "Property") {
                self.members += 1;
                if let Some((property, shape)) = self.property(&owner.name, node)?
                    && names.insert(property.name.clone())
                {
                    columns += shape.columns;
                    depth = depth.max(shape.depth + 1);
                    properties.push(property);
                }
            }
        }
        if columns > MAX_COMPLEX_COLUMNS || depth > MAX_NESTING {
            return Ok(EdmType::Opaque.into());
        }
        Ok(Shape {
            edm_type: EdmType::Complex(properties.into()),
            columns,
            depth,
        })
    }
}

/// The reason for a name that leads nowhere.
pub fn undefined(name: &str) -> String {
    format!("the type {name} is not defined")
}

fn item_type(name: &str) -> Option<&str> {
    name.strip_prefix("Collection(")?.strip_suffix(')')
}

fn field(property: Property, node: Node) -> Field {
    let is_optional_text = sap(node, "parameter") == Some("optional")
        && matches!(property.edm_type, EdmType::String { .. });
    Field {
        property,
        role: match sap(node, "aggregation-role") {
            Some("dimension") => Role::Dimension,
            Some("measure") => Role::Measure,
            _ => Role::None,
        },
        nullable: attribute(node, "Nullable") != Some("false"),
        default: attribute(node, "DefaultValue")
            .or(is_optional_text.then_some(""))
            .map(Into::into),
    }
}

/// A primitive type, with each facet from the first of `nodes` that has it.
fn primitive(name: &str, nodes: &[Node]) -> EdmType {
    let facet = |name| nodes.iter().find_map(|node| attribute(*node, name));
    let number = |name| facet(name)?.parse::<u32>().ok();
    let sap_says = |name, text| nodes.iter().any(|node| sap(*node, name) == Some(text));
    let precision = || number("Precision").map_or(0, |digits| digits.min(12) as u8);
    match name.strip_prefix("Edm.").unwrap_or(name) {
        "String" => EdmType::String {
            max_length: number("MaxLength"),
        },
        "Guid" => EdmType::Guid,
        "Duration" => EdmType::Duration,
        "Boolean" => EdmType::Boolean,
        "Byte" | "SByte" | "Int16" | "Int32" => EdmType::Int32,
        "Int64" => EdmType::Int64,
        "Single" | "Float" => EdmType::Single,
        "Double" => EdmType::Double,
        "Decimal" => EdmType::Decimal {
            precision: number("Precision"),
            scale: match number("Scale") {
                _ if facet("Scale") == Some("floating") => Scale::Floating,
                _ if sap_says("variable-scale", "true") => Scale::Variable,
                scale => scale.map_or(Scale::Variable, Scale::Fixed),
            },
        },
        "Date" => EdmType::Date,
        "DateTime" if sap_says("display-format", "Date") => EdmType::Date,
        "DateTime" => EdmType::DateTime {
            precision: precision(),
        },
        "DateTimeOffset" => EdmType::DateTimeOffset {
            precision: precision(),
        },
        "Time" | "TimeOfDay" => EdmType::Time,
        "Binary" => EdmType::Binary,
        name if name.starts_with("Geo") || name == "ComplexType" => EdmType::Opaque,
        _ => EdmType::String { max_length: None },
    }
}
