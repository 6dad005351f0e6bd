//! Finds the properties that SAP sets when it creates or changes a row.
//!
//! `$metadata` seldom marks them, so names decide. A wrong guess loses changes silently and a
//! missed one costs only a full refresh, so a name counts only if all of it is understood.

use tracing::info;

use super::lookup::{self, wrong};
use super::{Source, Stamp, StampForm};
use crate::config::StreamSettings;
use crate::error::Result;
use crate::odata::{EdmType, EntitySet, Field, Filtering, Scale, Semantics};

/// A stamp's name is a subject, an event and a unit of time, as in `Record` `Creation` `Date`.
const EVENTS: [(&str, Event); 16] = [
    ("lastchanged", Event::Change),
    ("lastchange", Event::Change),
    ("lastchgd", Event::Change),
    ("lastchg", Event::Change),
    ("lastmodified", Event::Change),
    ("lastmodification", Event::Change),
    ("lastupdated", Event::Change),
    ("lastupdate", Event::Change),
    ("changed", Event::Change),
    ("change", Event::Change),
    ("modified", Event::Change),
    ("updated", Event::Change),
    ("creation", Event::Creation),
    ("created", Event::Creation),
    ("create", Event::Creation),
    ("crtn", Event::Creation),
];
const MOMENTS: [&str; 9] = [
    "utcdatetime",
    "datetimeutc",
    "datetime",
    "dtetme",
    "dtetime",
    "timestamp",
    "time",
    "at",
    "",
];
const DAYS: [&str; 3] = ["date", "dte", "on"];
/// Words that stand for the row itself, as in `LocalLastChangedAt`.
const OWN_SUBJECTS: [&str; 3] = ["", "local", "record"];
/// Key parts that draft handling adds.
const DRAFT_KEY: [&str; 2] = ["IsActiveEntity", "DraftUUID"];

#[derive(Clone, Copy, PartialEq)]
enum Event {
    Change,
    Creation,
}

/// The stamps in `change_stamps`, else those that `$metadata` shows. Empty if rows could be missed.
pub fn find(set: &EntitySet, settings: &StreamSettings, source: &Source) -> Result<Vec<Stamp>> {
    let chosen = lookup::fields(&set.entity_type, "change_stamps", &settings.change_stamps)?;
    if !chosen.is_empty() {
        return chosen
            .into_iter()
            .map(|field| chosen_stamp(set, field))
            .collect();
    }
    // Without a key, a row that is read again could not replace its earlier version.
    if source.key.is_empty() || set.entity_type.semantics == Semantics::Aggregate {
        return Ok(Vec::new());
    }
    Ok(recognise(set))
}

fn chosen_stamp(set: &EntitySet, field: &Field) -> Result<Stamp> {
    let name = field.name();
    let filtering = set.capabilities.filtering(name);
    let objection = match form(field) {
        None if *field.edm_type() == EdmType::Time => {
            "is a time of day; name the date that goes with it"
        }
        None => {
            "is no date or timestamp, nor a number or text of the form YYYYMMDDhhmmss or YYYYMMDD"
        }
        // SAP's documents leave open whether an interval may lack its end, and a refusal is loud.
        Some(form) if filtering.allows_open_range() || filtering == Filtering::Interval => {
            let event = event(set, field, form, &own_subjects(set));
            return Ok(stamp(field, form, event.unwrap_or(Event::Change)));
        }
        Some(_) => "$metadata does not allow to be filtered with `ge`",
    };
    Err(wrong(format!(
        "`change_stamps` names {name}, which {objection}."
    )))
}

fn stamp(field: &Field, form: StampForm, event: Event) -> Stamp {
    Stamp {
        property: field.name().into(),
        form,
        creation: event == Event::Creation,
        nullable: field.nullable,
    }
}

fn recognise(set: &EntitySet) -> Vec<Stamp> {
    let subjects = own_subjects(set);
    let candidate = |field: &Field| {
        let form = form(field)?;
        Some(stamp(field, form, event(set, field, form, &subjects)?))
    };
    let (mut usable, unusable): (Vec<_>, Vec<_>) = set
        .entity_type
        .fields
        .iter()
        .filter_map(candidate)
        .partition(|it| set.capabilities.filtering(&it.property).allows_open_range());
    if usable.iter().all(|it| it.creation) {
        return Vec::new();
    }
    if !usable.iter().any(|it| it.creation)
        && let Some(creation) = unusable.iter().find(|it| it.creation)
    {
        info!(
            "{} is not incremental: a new row may be stamped only in {}, which cannot be filtered by `ge`. If SAP sets the change stamp on new rows too, name it in `change_stamps`.",
            set.name, creation.property
        );
        return Vec::new();
    }
    usable.sort_by_key(|it| it.creation);
    usable
}

/// The event of the row itself, not of a related object or a draft, whose time the property holds.
fn event(set: &EntitySet, field: &Field, form: StampForm, subjects: &[String]) -> Option<Event> {
    let entity = &set.entity_type;
    let annotated = [
        (&entity.changed_at, Event::Change),
        (&entity.created_at, Event::Creation),
    ];
    if let Some((_, event)) = annotated
        .iter()
        .find(|(it, _)| it.as_deref() == Some(field.name()))
    {
        return Some(*event);
    }
    let name = plain(field.name());
    let is_own =
        |it: &str| OWN_SUBJECTS.contains(&it) || subjects.iter().any(|subject| subject == it);
    // Eight characters are a date only if the name says so: they might be hh:mm:ss.
    let moments = MOMENTS.iter().filter(|_| form != StampForm::TextDate);
    EVENTS.iter().find_map(|&(word, event)| {
        let (subject, rest) = around(&name, word)?;
        let names_a_time = DAYS.iter().chain(moments.clone()).any(|unit| {
            // A number or a text needs a word for time: `Change` alone could be a document number.
            let is_enough = !unit.is_empty() || is_temporal(field.edm_type());
            is_enough && rest.strip_prefix(unit).is_some_and(is_own)
        });
        (names_a_time && is_own(subject)).then_some(event)
    })
}

/// What the set's rows are called: its name without SAP's affixes, and its key if that is one property.
fn own_subjects(set: &EntitySet) -> Vec<String> {
    let stem = match set.name.split_once('_') {
        Some((prefix, stem)) if prefix.len() == 1 => stem,
        _ => &set.name,
    };
    let mut subjects = vec![plain(stem.trim_end_matches("Set").trim_end_matches("TP"))];
    let mut key = set
        .entity_type
        .key
        .iter()
        .filter(|it| !DRAFT_KEY.contains(&it.as_str()));
    if let (Some(only), None) = (key.next(), key.next()) {
        subjects.push(plain(only));
    }
    subjects
}

/// What stands before and after the last `word`. Most names lack it, which is far quicker to see.
fn around<'a>(name: &'a str, word: &str) -> Option<(&'a str, &'a str)> {
    name.contains(word).then(|| name.rsplit_once(word))?
}

fn plain(name: &str) -> String {
    name.replace('_', "").to_lowercase()
}

fn is_temporal(edm_type: &EdmType) -> bool {
    matches!(
        edm_type,
        EdmType::Date | EdmType::DateTime { .. } | EdmType::DateTimeOffset { .. }
    )
}

/// How the property writes a point in time, if its type can hold one.
fn form(field: &Field) -> Option<StampForm> {
    match *field.edm_type() {
        EdmType::Date => Some(StampForm::Date),
        EdmType::DateTime { .. } if may_hold_days(field) => Some(StampForm::Date),
        EdmType::DateTime { precision } => Some(StampForm::DateTime { precision }),
        EdmType::DateTimeOffset { precision } => Some(StampForm::DateTimeOffset { precision }),
        EdmType::Decimal { precision, scale } => {
            let fraction = if let Scale::Fixed(digits) = scale {
                digits
            } else {
                0
            };
            let fits = precision.is_none_or(|it| it.saturating_sub(fraction) >= 14);
            fits.then_some(StampForm::DecimalTimestamp)
        }
        EdmType::String {
            max_length: Some(14),
        } => Some(StampForm::TextTimestamp),
        EdmType::String {
            max_length: Some(8),
        } => Some(StampForm::TextDate),
        _ => None,
    }
}

/// Whether a V2 `DateTime` may hold bare dates, as in services that omit `sap:display-format`.
/// Its values would all be midnight, and a bound later in the day would pass over that day's changes.
fn may_hold_days(field: &Field) -> bool {
    let name = plain(field.name());
    // Only the unit after the event counts: `TimeSheetLastChangeDate` is a date.
    let names_a_moment = EVENTS
        .iter()
        .filter_map(|(word, _)| around(&name, word))
        .any(|(_, unit)| !unit.is_empty() && MOMENTS.contains(&unit));
    !names_a_moment
}
