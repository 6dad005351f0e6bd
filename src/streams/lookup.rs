//! Finds what a name in the settings refers to, or says what it might have been.

use crate::config::{StreamSettings, did_you_mean};
use crate::error::{Error, ErrorKind, Result};
use crate::odata::{EntitySet, EntityType, Field, Model};

/// Why an entity set makes no stream.
#[derive(Debug)]
pub enum Unoffered {
    /// It cannot be read as configured; the sentences say what to set.
    LeftOut(String),
    /// Its settings do not fit `$metadata` or each other.
    Wrong(Error),
}

impl From<Error> for Unoffered {
    fn from(error: Error) -> Self {
        Self::Wrong(error)
    }
}

/// An error in the settings.
pub fn wrong(message: impl Into<String>) -> Error {
    Error::new(ErrorKind::Config, message)
}

/// The item of exactly this name, or else the only one whose name differs in case alone.
pub fn by_name<'a, T>(items: &'a [T], typed: &str, name: impl Fn(&T) -> &str) -> Option<&'a T> {
    items.iter().find(|it| name(it) == typed).or_else(|| {
        let mut alike = items
            .iter()
            .filter(|it| name(it).eq_ignore_ascii_case(typed));
        alike.next().filter(|_| alike.next().is_none())
    })
}

/// The properties that `setting` lists, each once.
pub fn fields<'a>(
    entity: &'a EntityType,
    setting: &str,
    typed: &[String],
) -> Result<Vec<&'a Field>> {
    let mut fields: Vec<&Field> = Vec::new();
    for name in typed {
        let field = by_name(&entity.fields, name, Field::name).ok_or_else(|| {
            let hint = did_you_mean(name, entity.field_names());
            wrong(format!(
                "`{setting}` names {name}, which is not a property of the entity set.{hint}"
            ))
        })?;
        if !fields.iter().any(|it| it.name() == field.name()) {
            fields.push(field);
        }
    }
    Ok(fields)
}

/// The entity set of this name. The set of a view's results stands for the view.
pub fn entity_set<'a>(model: &'a Model, typed: &str) -> Option<&'a EntitySet> {
    let set = by_name(&model.sets, typed, |set| &set.name)?;
    let mut views = model
        .sets
        .iter()
        .filter(|it| it.result_set() == Some(&set.name));
    Some(views.next().unwrap_or(set))
}

/// Whether an entry is meant for the service of this namespace. One without `service` is meant for all.
pub fn is_for_service(entry: &StreamSettings, namespace: &str) -> bool {
    entry.service.as_deref().is_none_or(|typed| {
        let path = typed.split('?').next().unwrap_or_default();
        let path = path
            .trim_end_matches("$metadata")
            .trim_end_matches("%24metadata");
        crate::odata::matches_pattern(&crate::odata::service_name(path), namespace)
    })
}
