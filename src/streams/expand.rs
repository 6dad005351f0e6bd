//! Checks `expand`, and types the columns that it adds.

use super::lookup::{by_name, wrong};
use crate::config::did_you_mean;
use crate::error::Result;
use crate::odata::{EdmType, EntitySet, EntityType, Model, Property, Semantics};

const MAX_DEPTH: usize = 5;

/// An expanded navigation, with those expanded inside it.
struct Branch<'a> {
    name: &'a str,
    to_many: bool,
    target: &'a EntityType,
    branches: Vec<Branch<'a>>,
}

/// The paths to ask for, none of which begins another, and a column for each first step.
pub fn check(
    model: &Model,
    set: &EntitySet,
    typed: &[String],
) -> Result<(Vec<String>, Vec<Property>)> {
    let mut tree = Vec::new();
    for path in typed {
        if set.entity_type.semantics == Semantics::Aggregate {
            return Err(wrong(
                "`expand` does not apply to an aggregate, whose rows are groups. Remove it.",
            ));
        }
        graft(&mut tree, model, set, path)?;
    }
    Ok((paths(&tree), tree.iter().map(column).collect()))
}

fn graft<'a>(
    mut branches: &mut Vec<Branch<'a>>,
    model: &'a Model,
    set: &'a EntitySet,
    path: &str,
) -> Result<()> {
    let (mut entity, mut steps) = (&*set.entity_type, Vec::new());
    for step in path.split('/').map(str::trim) {
        let navigation = by_name(&entity.navigations, step, |it| &it.name).ok_or_else(|| {
            let hint = if step.contains('(') {
                " Write a nested path as a/b, without query options.".into()
            } else {
                did_you_mean(step, entity.navigations.iter().map(|it| &*it.name))
            };
            wrong(format!(
                "`expand` names {step}, which is not a navigation of {}.{hint}",
                entity.name
            ))
        })?;
        let name = &*navigation.name;
        steps.push(name);
        if steps.len() > MAX_DEPTH {
            return Err(wrong(format!(
                "`expand` has a path of more than {MAX_DEPTH} steps, which is the limit."
            )));
        }
        if !set.capabilities.is_expandable(&steps.join("/")) {
            return Err(wrong(format!(
                "`expand` names {path}, which $metadata marks as not expandable."
            )));
        }
        entity = model.entity_types.get(&navigation.target).ok_or_else(|| {
            wrong(format!(
                "`expand` names {name}, whose type {} is missing or faulty in $metadata.",
                navigation.target
            ))
        })?;
        let position = branches
            .iter()
            .position(|it| it.name == name)
            .unwrap_or_else(|| {
                branches.push(Branch {
                    name,
                    to_many: navigation.to_many,
                    target: entity,
                    branches: Vec::new(),
                });
                branches.len() - 1
            });
        branches = &mut branches[position].branches;
    }
    Ok(())
}

fn paths(branches: &[Branch]) -> Vec<String> {
    let through = |branch: &Branch| match &*branch.branches {
        [] => vec![branch.name.into()],
        inner => paths(inner)
            .iter()
            .map(|rest| format!("{}/{rest}", branch.name))
            .collect(),
    };
    branches.iter().flat_map(through).collect()
}

fn column(branch: &Branch) -> Property {
    let own = branch.target.fields.iter().map(|it| it.property.clone());
    let row = EdmType::Complex(own.chain(branch.branches.iter().map(column)).collect());
    Property {
        name: branch.name.into(),
        label: None,
        edm_type: if branch.to_many {
            EdmType::Collection(Box::new(row))
        } else {
            row
        },
    }
}
