//! The walk by key: order by the whole key, and go on from the last key received.

mod chain;
mod range;
mod seek;
mod split;
mod trail;
mod walk;

pub use seek::condition;
pub use trail::Position;

use self::range::KeyShape;
use self::seek::{Operator, Seek, narrowed};
use self::walk::{Tally, Walk};
use super::sieve::Sieve;
use super::{Distrust, Expect, Halt, Sink};
use crate::error::ErrorKind;
use crate::http::Persistence;
use crate::odata::Query;
use crate::sync::fetch::Reader;

/// Reads every row by key, or finds that the service cannot be read so.
pub async fn read(
    reader: &Reader,
    base: &Query,
    comparable_parts: usize,
    resume: Option<Position>,
    expect: Expect,
    sieve: &mut Sieve<'_, impl Sink>,
) -> Result<(), Halt> {
    let shape = KeyShape {
        parts: reader.source.key.len(),
        comparable_parts,
    };
    let is_whole = resume.is_none();
    let first = match Walk::new(reader, base, shape, resume)?
        .run(expect, sieve)
        .await
    {
        Err(Halt::Failed(error))
            if error.kind() == ErrorKind::Dump && dumps_on_key_options(reader, base).await =>
        {
            return Err(Halt::Refused(error));
        }
        outcome => outcome?,
    };
    if !is_whole || !has_more_rows(reader, base, &first).await {
        return Ok(());
    }

    // Every seam held, yet SAP has more rows than came. Either they were inserted behind the walk,
    // or the service hides them from a filter on the key. A second walk tells which.
    tracing::info!(
        "{}: SAP has more than the {} rows that came, so their keys are checked again.",
        reader.name,
        first.rows
    );
    sieve.checkpoint(None);
    let second = if sieve.remembers_all() {
        sieve.start_over();
        Walk::new(reader, base, shape, None)?
            .run(Expect::Many, sieve)
            .await?
    } else {
        let keys = reader.keys_only();
        Walk::new(&keys, base, shape, None)?
            .run(Expect::Many, &mut Sieve::new(&mut ()))
            .await?
    };
    let is_beyond_churn = second
        .count
        .is_some_and(|count| count > second.rows + second.rows / 20 + 100);
    if (second.digest == first.digest || is_beyond_churn)
        && has_more_rows(reader, base, &second).await
    {
        return Err(Distrust("has rows that a walk by key does not find").into());
    }
    Ok(())
}

/// Whether SAP serves the first key, but fails when asked for it by a filter, or to sort backwards.
/// Gateway refuses some options with 500, which otherwise means a fault or a row that it cannot send.
async fn dumps_on_key_options(reader: &Reader, base: &Query) -> bool {
    let one = Query {
        top: Some(1),
        ..base.clone()
    };
    let ask = |query| reader.keys(query, Persistence::Brief);
    let Some(key) = ask(one.clone()).await.ok().and_then(|mut keys| keys.pop()) else {
        return false;
    };
    let from_key = Seek {
        key,
        depth: 0,
        operator: Operator::From,
    };
    let filtered = narrowed(&one, Some(&from_key), &reader.source).unwrap_or_else(|_| one.clone());
    let dumps = async |query| {
        ask(query)
            .await
            .is_err_and(|error| error.kind() == ErrorKind::Dump)
    };
    dumps(filtered).await
        || dumps(Query {
            descending: true,
            ..one
        })
        .await
}

/// Whether the set has more rows than a walk received. `$count` only raises the question, since
/// services also count rows that they do not send; a row at the offset past the end answers it.
async fn has_more_rows(reader: &Reader, base: &Query, tally: &Tally) -> bool {
    if !tally
        .count
        .map_or(tally.is_weak(), |count| count > tally.rows)
    {
        return false;
    }
    let skip = usize::try_from(tally.rows).unwrap_or(usize::MAX);
    let beyond = reader
        .keys(
            Query {
                skip,
                top: Some(1),
                ..base.clone()
            },
            Persistence::Brief,
        )
        .await;
    match beyond.as_deref() {
        Ok([]) => false,
        Ok([key, ..]) if Some(key) != tally.first_key.as_ref() => true,
        // `$skip` is ignored or refused.
        _ => reader
            .count(base, Persistence::Brief)
            .await
            .map_or(tally.count.is_some(), |count| count > tally.rows),
    }
}
