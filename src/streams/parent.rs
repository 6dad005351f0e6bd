//! Checks `parent`: the set whose stamps tell when a child's rows have changed.

use std::mem::discriminant;

use super::context::Context;
use super::lookup::{self, Unoffered, wrong};
use super::{Parent, Source, source, stamps};
use crate::config::{StreamSettings, did_you_mean};
use crate::error::Result;
use crate::odata::EntitySet;

/// The parent of this name, if its changed rows can select the rows of `child`.
pub fn find(
    context: &Context,
    typed: &str,
    child: &EntitySet,
    child_source: &Source,
) -> Result<Parent> {
    let model = &context.service.model;
    let set = lookup::entity_set(model, typed).ok_or_else(|| {
        let hint = did_you_mean(typed, model.sets.iter().map(|it| &*it.name));
        wrong(format!(
            "`parent` names {typed}, which is not an entity set of the same service.{hint}"
        ))
    })?;
    let name = &set.name;
    if *name == child.name || context.providers.provider(set).is_some() {
        return Err(wrong(format!(
            "`parent` names {name}, but a parent must be another entity set, and no ODP provider."
        )));
    }
    let settings = settings(context, set)?;
    let source = source::build(context.service, set, &settings, false).map_err(|it| match it {
        Unoffered::LeftOut(reason) => wrong(format!("The parent {name} cannot be read. {reason}")),
        Unoffered::Wrong(error) => error.context(format!("the parent {name}")),
    })?;
    check_key(set, &source, child, child_source)?;
    let stamps = stamps::find(set, &settings, &source)
        .map_err(|it| it.context(format!("the parent {name}")))?;
    if stamps.is_empty() {
        return Err(wrong(format!(
            "The parent {name} has no change stamp that can be filtered. Set `change_stamps` in its own entry, or name a set further up that has one."
        )));
    }
    Ok(Parent { source, stamps })
}

/// The part of the parent's own settings that finding its changed keys needs.
/// Its filter stays out where it can: it would hide changes to the children of other parents.
fn settings(context: &Context, parent: &EntitySet) -> Result<StreamSettings> {
    let capabilities = &parent.capabilities;
    let needs_filter = capabilities.requires_filter || !capabilities.required_in_filter.is_empty();
    let entries = context.entries(parent);
    if entries.len() > 1 && (needs_filter || parent.view.is_some()) {
        return Err(wrong(format!(
            "The parent {} needs a filter or parameters, and it has several entries, so it is unclear which to use. Keep one.",
            parent.name
        )));
    }
    let mut settings = StreamSettings::default();
    for entry in entries {
        settings.entity_set.clone_from(&entry.entity_set);
        settings.parameters.clone_from(&entry.parameters);
        settings.filter = entry.filter.clone().filter(|_| needs_filter);
        settings
            .change_stamps
            .extend_from_slice(&entry.change_stamps);
        if settings.primary_key.is_empty() {
            settings.primary_key.clone_from(&entry.primary_key);
        }
    }
    Ok(settings)
}

fn check_key(
    parent: &EntitySet,
    parent_source: &Source,
    child: &EntitySet,
    child_source: &Source,
) -> Result<()> {
    let name = &parent.name;
    if parent_source.key.is_empty() {
        return Err(wrong(format!(
            "The parent {name} has no key. Set `primary_key` in its own entry."
        )));
    }
    for part in &parent_source.key {
        let kind = |set: &EntitySet| {
            set.entity_type
                .field(part)
                .map(|it| discriminant(it.edm_type()))
        };
        let objection = if !child_source.key.contains(part) {
            "is not in this set's key"
        } else if kind(parent) != kind(child) {
            "has another type in this set"
        } else if !child.capabilities.filtering(part).allows_value_list() {
            "cannot be filtered by a list of values in this set"
        } else {
            continue;
        };
        return Err(wrong(format!(
            "{name} cannot be the `parent`: its key property {part} {objection}, so the children of a changed parent cannot be selected."
        )));
    }
    Ok(())
}
