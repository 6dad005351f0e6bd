//! Reads the containers: entity sets, views with parameters, and functions.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use roxmltree::Node;

use super::capabilities::{add_annotation, add_set_attributes, add_view_annotation};
use super::index::Index;
use super::types::{Sound, Types, undefined};
use super::xml::{attribute, children};
use crate::error::Result;
use crate::odata::{
    BrokenSet, Capabilities, EntitySet, EntityType, Function, Model, Navigation, Semantics,
    Version, View,
};

/// An `EntitySet` element.
struct DeclaredSet<'a> {
    name: &'a str,
    node: Node<'a, 'a>,
    /// The name by which annotations are aimed at it.
    target: String,
    type_name: String,
}

struct Sets<'i, 'a> {
    index: &'i Index<'a>,
    entity_types: HashMap<String, Sound<Arc<EntityType>>>,
    first_set_of_type: HashMap<&'i str, &'i DeclaredSet<'a>>,
}

/// Builds the model of an indexed document.
pub fn read_model(index: &Index) -> Result<Model> {
    let mut types = Types::new(index);
    let mut entity_types = HashMap::new();
    for declaration in &index.entity_types {
        let entity_type = types.entity_type(declaration).map(Arc::new);
        entity_types.insert(declaration.name.clone(), entity_type);
        types.spend(1)?;
    }
    let declared = declared_sets(index);
    let reader = Sets {
        index,
        entity_types,
        first_set_of_type: declared
            .iter()
            .rev()
            .map(|set| (&*set.type_name, set))
            .collect(),
    };
    let (mut sets, mut broken_sets) = (Vec::new(), Vec::new());
    for set in &declared {
        match reader.entity_set(set) {
            Ok(set) => {
                let parameters = set.view.as_ref().map_or(0, |view| view.parameters.len());
                types.spend(
                    set.entity_type.columns + set.entity_type.navigations.len() + parameters,
                )?;
                sets.push(set);
            }
            Err(reason) => broken_sets.push(BrokenSet {
                name: set.name.into(),
                reason,
            }),
        }
    }
    let functions = index
        .containers
        .iter()
        .flat_map(|it| children(it.node, "FunctionImport"));
    let sound_types = reader.entity_types.into_iter();
    Ok(Model {
        version: index.version,
        sets,
        broken_sets,
        functions: functions
            .filter_map(|node| function(node, &mut types))
            .collect(),
        entity_types: sound_types
            .filter_map(|(name, it)| Some((name, it.ok()?)))
            .collect(),
    })
}

fn declared_sets<'a>(index: &Index<'a>) -> Vec<DeclaredSet<'a>> {
    let mut names = HashSet::new();
    let mut sets = Vec::new();
    for container in &index.containers {
        for node in children(container.node, "EntitySet") {
            let name = attribute(node, "Name").unwrap_or_default();
            if !name.is_empty() && names.insert(name) {
                let type_name = attribute(node, "EntityType").unwrap_or_default();
                sets.push(DeclaredSet {
                    name,
                    node,
                    target: format!("{}/{name}", container.name),
                    type_name: index.qualify(type_name).into_owned(),
                });
            }
        }
    }
    sets
}

fn function<'a>(node: Node<'a, 'a>, types: &mut Types<'_, 'a>) -> Option<Function> {
    let is_get = node
        .attributes()
        .any(|it| it.name() == "HttpMethod" && it.value() == "GET");
    if !is_get || children(node, "Parameter").next().is_some() {
        return None;
    }
    Some(Function {
        name: attribute(node, "Name")?.into(),
        returns: types.return_type(node)?,
    })
}

impl Sets<'_, '_> {
    fn entity_set(&self, set: &DeclaredSet) -> Sound<EntitySet> {
        let entity_type = self.entity_type(&set.type_name)?;
        let mut entity_set = match rows_navigation(&entity_type)? {
            Some(navigation) => self.view(set, &entity_type, navigation)?,
            None => EntitySet {
                name: set.name.into(),
                capabilities: self.capabilities(set, &entity_type),
                entity_type,
                view: None,
            },
        };
        // A demand that no filter could meet would only hide the set.
        let required = &mut entity_set.capabilities.required_in_filter;
        let mut seen = HashSet::new();
        required.retain(|it| entity_set.entity_type.field(it).is_some() && seen.insert(it.clone()));
        Ok(entity_set)
    }

    fn entity_type(&self, name: &str) -> Sound<Arc<EntityType>> {
        self.entity_types
            .get(name)
            .ok_or_else(|| undefined(name))?
            .clone()
    }

    fn capabilities(&self, set: &DeclaredSet, entity_type: &EntityType) -> Capabilities {
        let mut capabilities = entity_type.capabilities.clone();
        add_set_attributes(&mut capabilities, set.node);
        for (term, node) in self.index.annotations(set.node, &set.target) {
            add_annotation(&mut capabilities, term, node, "");
        }
        capabilities
    }

    fn view(
        &self,
        set: &DeclaredSet,
        parameters: &EntityType,
        navigation: &Navigation,
    ) -> Sound<EntitySet> {
        let rows = self.entity_type(&navigation.target)?;
        // V4 rows are contained in the view, so a set of the same type is another set.
        let result_set = self
            .first_set_of_type
            .get(&*navigation.target)
            .filter(|_| self.index.version == Version::V2);
        let mut capabilities = match result_set {
            Some(result_set) => self.capabilities(result_set, &rows),
            None => rows.capabilities.clone(),
        };
        // Gateway marks the result set so because it is reached through the view.
        capabilities.not_addressable = false;
        for (term, node) in self.index.annotations(set.node, &set.target) {
            add_view_annotation(&mut capabilities, term, node, &navigation.name);
        }
        for owner in [&set.target, &set.type_name] {
            for (term, node) in self.index.targeted(&format!("{owner}/{}", navigation.name)) {
                add_annotation(&mut capabilities, term, node, "");
            }
        }
        let key = parameters.key.iter();
        Ok(EntitySet {
            name: set.name.into(),
            entity_type: rows,
            capabilities,
            view: Some(View {
                parameters: key
                    .filter_map(|part| parameters.field(part).cloned())
                    .collect(),
                navigation: navigation.name.clone(),
                result_set: result_set.map(|set| set.name.into()),
            }),
        })
    }
}

/// The navigation to a view's rows, if `entity_type` holds a view's parameters.
fn rows_navigation(entity_type: &EntityType) -> Sound<Option<&Navigation>> {
    let mut to_many = entity_type.navigations.iter().filter(|it| it.to_many);
    let usual = to_many
        .clone()
        .find(|it| matches!(&*it.name, "Set" | "Results"));
    if entity_type.semantics == Semantics::Parameters {
        let navigation = usual.or_else(|| to_many.next());
        navigation
            .map(Some)
            .ok_or_else(|| "its parameters lead to no rows".into())
    } else {
        // Older services mark a view by nothing but these names.
        Ok(usual.filter(|_| entity_type.name.ends_with("Parameters")))
    }
}
