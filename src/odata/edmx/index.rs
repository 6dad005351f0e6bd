//! Finds a document's declarations and annotations by name, across schemas and aliases.

use std::borrow::Cow;
use std::collections::HashMap;

use roxmltree::Node;

use super::xml::{attribute, children};
use crate::odata::Version;

/// A named child of a schema: a type, an association or a container.
#[derive(Clone)]
pub struct Declaration<'a> {
    /// Qualified by the namespace, never by an alias.
    pub name: String,
    pub node: Node<'a, 'a>,
}

/// A document's names.
pub struct Index<'a> {
    pub version: Version,
    pub entity_types: Vec<Declaration<'a>>,
    pub containers: Vec<Declaration<'a>>,
    namespaces_by_alias: HashMap<&'a str, &'a str>,
    /// Complex types, enumerations and type definitions, which share one symbol space.
    value_types: HashMap<String, Node<'a, 'a>>,
    /// Entity types and associations, by element name too: Gateway may give both one name.
    others: HashMap<(&'a str, String), Node<'a, 'a>>,
    annotations_by_target: HashMap<String, Vec<Node<'a, 'a>>>,
}

impl<'a> Index<'a> {
    pub fn new(edmx: Node<'a, 'a>) -> Self {
        let schemas: Vec<_> = children(edmx, "DataServices")
            .flat_map(|services| children(services, "Schema"))
            .map(|schema| (attribute(schema, "Namespace").unwrap_or_default(), schema))
            .collect();
        let mut index = Self {
            version: match attribute(edmx, "Version") {
                Some(version) if version.starts_with('4') => Version::V4,
                _ => Version::V2,
            },
            entity_types: Vec::new(),
            containers: Vec::new(),
            namespaces_by_alias: schemas
                .iter()
                .filter_map(|&(namespace, schema)| Some((attribute(schema, "Alias")?, namespace)))
                .collect(),
            value_types: HashMap::new(),
            others: HashMap::new(),
            annotations_by_target: HashMap::new(),
        };
        for (namespace, schema) in schemas {
            for node in schema.children().filter(Node::is_element) {
                index.add(namespace, node);
            }
        }
        index
    }

    fn add(&mut self, namespace: &str, node: Node<'a, 'a>) {
        let name = || {
            format!(
                "{namespace}.{}",
                attribute(node, "Name").unwrap_or_default()
            )
        };
        match node.tag_name().name() {
            "ComplexType" | "EnumType" | "TypeDefinition" => {
                self.value_types.insert(name(), node);
            }
            kind @ "Association" => {
                self.others.insert((kind, name()), node);
            }
            kind @ "EntityType" => {
                self.others.insert((kind, name()), node);
                self.entity_types.push(Declaration { name: name(), node });
            }
            "EntityContainer" => self.containers.push(Declaration { name: name(), node }),
            "Annotations" if attribute(node, "Qualifier").is_none() => {
                let target = attribute(node, "Target").unwrap_or_default();
                let (head, path) = target.split_at(target.find('/').unwrap_or(target.len()));
                let target = format!("{}{path}", self.qualify(head));
                let annotations = self.annotations_by_target.entry(target).or_default();
                annotations.extend(children(node, "Annotation"));
            }
            _ => {}
        }
    }

    /// Replaces the alias in a qualified name by its namespace.
    pub fn qualify<'n>(&self, name: &'n str) -> Cow<'n, str> {
        let aliased = name.rsplit_once('.').and_then(|(alias, local)| {
            Some(format!("{}.{local}", self.namespaces_by_alias.get(alias)?))
        });
        aliased.map_or(Cow::Borrowed(name), Cow::Owned)
    }

    /// The declaration of this name that is a `kind` element, such as `EntityType`.
    pub fn find(&self, kind: &'a str, name: &str) -> Option<Declaration<'a>> {
        let key = (kind, self.qualify(name).into_owned());
        let node = match kind {
            "EntityType" | "Association" => *self.others.get(&key)?,
            _ => *self.value_types.get(&key.1)?,
        };
        (node.tag_name().name() == kind).then_some(Declaration { name: key.1, node })
    }

    /// The annotations aimed at `target`, with their terms.
    pub fn targeted(&self, target: &str) -> impl Iterator<Item = (&'a str, Node<'a, 'a>)> {
        let annotations = self.annotations_by_target.get(target);
        annotations.into_iter().flatten().copied().filter_map(term)
    }

    /// The annotations inside `node` and those aimed at it as `target`, with their terms.
    pub fn annotations(
        &self,
        node: Node<'a, 'a>,
        target: &str,
    ) -> impl Iterator<Item = (&'a str, Node<'a, 'a>)> {
        children(node, "Annotation")
            .filter_map(term)
            .chain(self.targeted(target))
    }
}

/// An unqualified annotation's term, without its vocabulary: the terms that we read have unique
/// names, and services use aliases for vocabularies that they do not declare.
fn term<'a>(annotation: Node<'a, 'a>) -> Option<(&'a str, Node<'a, 'a>)> {
    let term = attribute(annotation, "Term")?.rsplit('.').next()?;
    attribute(annotation, "Qualifier")
        .is_none()
        .then_some((term, annotation))
}
