//! Plain reads: a page of a set, its count, or one entity.

use std::sync::atomic::Ordering::Relaxed;

use serde_json::json;

use super::call::Call;
use super::error::SapError;
use crate::data::quirks::LinkLoop;
use crate::data::table::Table;
use crate::query::filter::Filter;
use crate::query::order::Order;
use crate::query::search::Selection;
use crate::query::shape::Shape;
use crate::query::{Version, aggregate, render};
use crate::wire::message::Reply;

/// What surrounds the rows of a page.
#[derive(Default)]
pub(crate) struct Envelope {
    pub(crate) count: Option<usize>,
    pub(crate) next: Option<String>,
    pub(crate) delta: Option<String>,
}

/// The rows within `scope` that the request's filter selects.
fn selected(call: &Call, shape: &Shape, scope: Filter) -> Result<Selection, SapError> {
    let filter = Filter::applied(call.request.option("$filter"), shape.table, call.version)?;
    let selection = Selection::matching(shape.table, &Filter::All(vec![scope, filter]));
    Ok(if shape.table.aggregate {
        aggregate::group(shape.table, &selection, &shape.columns)
    } else {
        selection
    })
}

fn counted(table: &Table, selection: &Selection) -> Result<usize, SapError> {
    if !table.countable {
        return Err(SapError::bad_request(format!(
            "Entity set '{}' is not countable",
            table.name
        )));
    }
    if table.quirks.failing_count {
        Err(SapError::dump())
    } else {
        Ok(selection.len())
    }
}

pub(crate) fn count(call: &Call, table: &Table, scope: Filter) -> Result<Reply, SapError> {
    let count = counted(table, &selected(call, &call.shape(table)?, scope)?)?;
    Ok(Reply::new(
        200,
        "text/plain; charset=utf-8",
        count.to_string(),
    ))
}

pub(crate) fn entity(call: &Call, table: &Table, key: &Filter) -> Result<Reply, SapError> {
    let selection = Selection::matching(table, key).window(0, 1);
    if selection.len() == 0 {
        return Err(SapError::not_found(&table.name));
    }
    let mut body = render::page(call, &call.shape(table)?, &selection)?;
    if call.version == Version::V2 {
        body = [vec![r#"{"d":"#.into()], body, vec!["}".into()]].concat();
    }
    Ok(Reply {
        body,
        rows: 1,
        ..Reply::json(200, "")
    })
}

pub(crate) fn page(call: &Call, table: &Table, scope: Filter) -> Result<Reply, SapError> {
    let (request, quirks) = (call.request, &table.quirks);
    let (top, skip) = (call.number("$top")?, call.number("$skip")?);
    if !table.pageable && top.or(skip).is_some() {
        return Err(SapError::bad_request(format!(
            "Entity set '{}' is not pageable",
            table.name
        )));
    }
    if table.queue.is_some() && request.option("$orderby").is_some() {
        return Err(SapError::bad_request(
            "System query option '$orderby' is not supported",
        ));
    }
    let top = top.filter(|_| !quirks.ignore_top);
    let skip = skip.filter(|_| !quirks.ignore_skip).unwrap_or(0);
    let offset = offset(request.option("$skiptoken"))?;
    let shape = call.shape(table)?;
    let order = Order::applied(request.option("$orderby"), table)?;
    let key = if table.aggregate { &[] } else { &table.key[..] };
    let selection = order.sort(
        selected(call, &shape, scope)?,
        key,
        quirks.natural_order,
        request.number,
    );
    let count = call
        .wants_inline_count()
        .then(|| counted(table, &selection))
        .transpose()?;

    // `$top` bounds the whole result, so the page that reaches it has no link.
    let left = selection
        .len()
        .saturating_sub(skip)
        .min(top.unwrap_or(usize::MAX))
        .saturating_sub(offset);
    let preferred = request
        .preferred_page_size()
        .filter(|_| call.version == Version::V4 || table.queue.is_some());
    let caps = [
        quirks.max_page,
        quirks.default_page.filter(|_| top.is_none()),
        preferred,
    ];
    let size = caps.into_iter().flatten().fold(left, usize::min);
    let serial = table.pages_served.fetch_add(1, Relaxed) + 1;
    let (size, token) = match quirks.link_loop {
        _ if left > 0
            && quirks
                .empty_page_every
                .is_some_and(|every| serial.is_multiple_of(every)) =>
        {
            (0, Some(format!("{offset}-{serial}")))
        }
        Some(LinkLoop::ToItself) if offset > 0 => (size, Some(offset.to_string())),
        Some(LinkLoop::ToStart) if offset > 0 => (size, Some("0".to_owned())),
        _ => (
            size,
            (size < left && !quirks.omit_link).then(|| (offset + size).to_string()),
        ),
    };
    let next = token.map(|token| call.next_link(table, &token));
    let reply = reply(
        call,
        &shape,
        &selection.window(skip + offset, size),
        Envelope {
            count,
            next,
            delta: None,
        },
    )?;
    Ok(Reply {
        skipped_rows: (skip + offset).min(selection.len()),
        ..reply
    })
}

/// A `$skiptoken` is an offset. After an empty page it has a suffix that makes it new.
fn offset(skiptoken: Option<&str>) -> Result<usize, SapError> {
    let digits = skiptoken
        .and_then(|token| token.split('-').next())
        .unwrap_or("0");
    digits
        .parse::<u32>()
        .map(|offset| offset as usize)
        .map_err(|_| SapError::bad_request("Invalid value for system query option '$skiptoken'"))
}

/// Sends these rows, unless they are more than the set can manage.
pub(crate) fn reply(
    call: &Call,
    shape: &Shape,
    page: &Selection,
    envelope: Envelope,
) -> Result<Reply, SapError> {
    let (table, rows) = (shape.table, page.len());
    if table.quirks.dump_above.is_some_and(|most| rows > most) {
        return Err(SapError::dump());
    }
    let link = |name, link: Option<String>| {
        link.map(|link| format!(r#","{name}":{}"#, json!(link)))
            .unwrap_or_default()
    };
    let (open, close) = match call.version {
        Version::V2 => {
            let count = envelope
                .count
                .map(|count| format!(r#""__count":"{count}","#))
                .unwrap_or_default();
            (
                format!(r#"{{"d":{{{count}"results":["#),
                format!(
                    "]{}{}}}}}",
                    link("__next", envelope.next),
                    link("__delta", envelope.delta)
                ),
            )
        }
        Version::V4 => {
            let count = envelope
                .count
                .map(|count| format!(r#""@odata.count":{count},"#))
                .unwrap_or_default();
            (
                format!(
                    r#"{{"@odata.context":"$metadata#{}",{count}"value":["#,
                    table.name
                ),
                format!("]{}}}", link("@odata.nextLink", envelope.next)),
            )
        }
    };
    let body = [
        vec![open.into()],
        render::page(call, shape, page)?,
        vec![close.into()],
    ]
    .concat();
    Ok(Reply {
        body,
        rows,
        stalls: table.quirks.stall_above.is_some_and(|most| rows > most),
        ..Reply::json(200, "")
    })
}
