//! Incremental reads by change stamps, a parent's or the set's own, and deletes found by their keys.

mod children;
mod deletes;
mod key_set;
mod outlet;
mod pass;
mod repeats;
mod unstamped;
mod watermark;

use chrono::{DateTime, TimeDelta, Utc};
use serde::{Deserialize, Serialize};

use self::children::Children;
use self::key_set::StoredKeys;
use self::outlet::Outlet;
use self::pass::{Pass, PerStamp, Stamped};
use super::Saved;
use super::emitter::Emitter;
use super::fetch::{Channel, Reader, Wanted};
use super::scan::Scanner;
use super::state::Progress;
use crate::error::Result;
use crate::streams::{Stamp, Stream, Tracking};

/// The progress of a stream that is read by stamps.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Watermarks {
    /// Every change stamped before these has been emitted. `None` until all rows have been.
    bounds: Option<PerStamp>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pass: Option<Pass>,
    /// With `detect_deletes`: every key that the destination may hold.
    #[serde(skip_serializing_if = "Option::is_none")]
    keys: Option<StoredKeys>,
    /// Those of `keys` that are new, until their rows have been emitted.
    #[serde(skip_serializing_if = "Option::is_none")]
    owed: Option<StoredKeys>,
    /// Whether a row without any stamp has been seen.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    has_unstamped_rows: bool,
}

impl Watermarks {
    /// What of a saved state still holds.
    fn restore(saved: Option<Saved>, stream: &Stream, stamps: &[Stamp]) -> Self {
        let from_start_date = |date: DateTime<Utc>| {
            stamps
                .iter()
                .map(|stamp| (stamp.property.clone(), date.naive_utc()))
                .collect()
        };
        let fresh = Self {
            bounds: stream.start_date.map(from_start_date),
            ..Self::default()
        };
        let mut marks = match saved {
            Some(Saved {
                progress: Progress::Stamps(marks),
                is_current: true,
            }) => {
                if stream.detect_deletes && marks.keys.is_none() {
                    tracing::warn!(
                        "{}: rows deleted before this sync are unknown. Refresh the stream once to be rid of them.",
                        stream.name
                    );
                }
                marks
            }
            Some(Saved {
                progress,
                is_current: false,
            }) => {
                tracing::warn!(
                    "{}: the system or the settings have changed since the state was saved, so the read starts over.",
                    stream.name
                );
                // The destination still holds the rows, so their deletes are still owed.
                let keys = if let Progress::Stamps(marks) = progress {
                    marks.keys
                } else {
                    None
                };
                Self { keys, ..fresh }
            }
            _ => fresh,
        };
        for keys in [&mut marks.keys, &mut marks.owed] {
            keys.take_if(|keys| !stream.detect_deletes || keys.of != stream.source.key);
        }
        marks
    }

    /// Moves the bounds after a pass.
    fn advance(&mut self, stamps: &[Stamp], highest: &PerStamp, settled: &PerStamp) {
        let old = self.bounds.take().unwrap_or_default();
        let next = |Stamp { property, form, .. }: &Stamp| {
            let value = |values: &PerStamp| values.get(property).copied();
            Some((
                property.clone(),
                watermark::next_bound(*form, value(&old), value(highest), value(settled)?),
            ))
        };
        self.bounds = Some(stamps.iter().filter_map(next).collect());
    }
}

/// The stamps' property names.
pub fn names(stamps: &[Stamp]) -> Vec<String> {
    stamps.iter().map(|stamp| stamp.property.clone()).collect()
}

/// Emits what has changed since `saved`.
pub async fn read(
    channel: &Channel,
    stream: &Stream,
    columns: &[String],
    lookback: TimeDelta,
    emitter: &Emitter<'_>,
    saved: Option<Saved>,
) -> Result<()> {
    // Taken before the keys are walked, so that a row which is held back is newer than the pass.
    let start = channel.client.sap_now();
    let (mut stamps, parent) = match &stream.tracking {
        Tracking::Stamps(stamps) => (stamps.clone(), None),
        Tracking::Parent(parent) => (parent.stamps.clone(), Some(&parent.source)),
        Tracking::None | Tracking::Delta(_) => (Vec::new(), None),
    };
    // A checkpoint counts walks, so their order must not follow that of `$metadata` or the config.
    stamps.sort_by_key(|stamp| (!watermark::is_date(stamp.form), stamp.property.clone()));
    let scanner = |source, columns, stamps| {
        Scanner::new(Reader::new(
            channel,
            stream,
            source,
            Wanted {
                columns,
                watched: &names(stamps),
            },
        ))
    };
    let rows = scanner(
        &stream.source,
        columns,
        if parent.is_none() { &stamps } else { &[] },
    );
    let mut marks = Watermarks::restore(saved, stream, &stamps);

    let outlet = if stream.detect_deletes {
        deletes::reconcile(&rows.reader, &mut marks, emitter).await?
    } else {
        Outlet::new(emitter, None, &[])
    };

    let family = parent.map(|parent| {
        (
            scanner(parent, &[], &stamps),
            Children::new(&rows, parent, &outlet),
        )
    });
    let scout = (parent.is_none() && !stream.source.key.is_empty())
        .then(|| scanner(&stream.source, &[], &stamps));
    // Without stamps every pass reads everything, so an unfinished one has nothing to add.
    let unfinished = marks.pass.take().filter(|_| !stamps.is_empty());
    if unfinished.is_some() {
        tracing::info!(
            "{}: finishing the last run's pass, then reading what has changed since.",
            stream.name
        );
    }
    for pass in unfinished.into_iter().chain([Pass::new(start)]) {
        // The first load of children needs no parents: it takes all rows.
        let family = family.as_ref().filter(|_| marks.bounds.is_some());
        let stamped = Stamped {
            scanner: family.map_or(&rows, |(parents, _)| parents),
            scout: scout.as_ref(),
            stamps: &stamps,
            children: family.map(|(_, children)| children),
            outlet: &outlet,
            lookback,
        };
        stamped.run(&mut marks, pass).await?;
    }
    // Rows that came back, or entered the filter, without their stamps moving.
    if marks.owed.take().is_some() {
        Children::new(&rows, &stream.source, &outlet)
            .read(outlet.owed().keys())
            .await?;
        emitter.state(Progress::Stamps(marks));
    }
    Ok(())
}
