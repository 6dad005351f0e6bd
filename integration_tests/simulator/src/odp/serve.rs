//! Extractions, and the helper set and functions of a provider.

use serde_json::json;

use super::queue::{Change, Kind, Options, Queue, Read};
use super::{CHANGE_MODE, CHANGES_AFTER, COUNTER, DeltaLink, Images, RESULT_FLAG, SUBSCRIBED_FLAG};
use crate::data::property::{Edm, Property};
use crate::data::quirks::NaturalOrder;
use crate::data::row::Row;
use crate::data::table::Table;
use crate::data::value::Value;
use crate::data::view::View;
use crate::gateway::call::Call;
use crate::gateway::error::SapError;
use crate::gateway::feed::{self, Envelope};
use crate::lock;
use crate::query::filter::Filter;
use crate::query::search::Selection;
use crate::query::shape::Shape;
use crate::query::{Version, literal};
use crate::wire::message::Reply;

const TRACK_CHANGES: &str = "odata.track-changes";

/// The empty `DeltaLinksOf…` set.
pub(crate) fn links_table(name: &str) -> Table {
    let properties = [
        Property::string("DeltaToken", 30).key(),
        Property::new("CreatedAt", Edm::DateTime),
        Property::new("IsInitialLoad", Edm::Boolean),
    ];
    Table::new(name, properties.map(Property::unsortable))
}

/// Answers if `name` is a helper part of one of the service's providers.
pub(crate) fn helper(
    call: &Call,
    name: &str,
    predicate: Option<&str>,
    rest: &[&str],
) -> Option<Result<Reply, SapError>> {
    let now = call.system.clock.now();
    let flag =
        |flag: &str, value: bool| Ok(Reply::json(200, json!({ "d": { name: { flag: value } } })));
    call.service
        .tables
        .iter()
        .filter(|_| call.version == Version::V2)
        .find_map(|table| {
            let queue = table.queue.as_ref()?;
            let helpers = table.odp.helpers(&table.name);
            if helpers.subscribed.as_deref() == Some(name) {
                return Some(flag(SUBSCRIBED_FLAG, lock(queue).is_subscribed()));
            }
            if helpers.terminate.as_deref() == Some(name) {
                let mut queue = lock(queue);
                queue.terminations += 1;
                queue.void(now);
                return Some(flag(RESULT_FLAG, true));
            }
            (helpers.links? == name).then(|| match (predicate, rest) {
                (None, []) => list_tokens(call, table, name, &lock(queue)),
                (Some(key), [CHANGES_AFTER]) => {
                    extract(call, table, Some(key.trim_start_matches("DeltaToken=")))
                }
                _ => Err(SapError::not_found(name)),
            })
        })
}

fn list_tokens(
    call: &Call,
    provider: &Table,
    name: &str,
    queue: &Queue,
) -> Result<Reply, SapError> {
    let rows = queue.listed(&provider.odp, call.system.clock.now()).into_iter().map(|delivery| {
        json!({ "DeltaToken": delivery.token, "CreatedAt": delivery.created.format("%FT%T").to_string(), "IsInitialLoad": delivery.initial })
    });
    let mut links = links_table(name)
        .with_rows(rows)
        .to_many(CHANGES_AFTER, &provider.name, &[]);
    if provider.odp.list_newest_first {
        links.quirks.natural_order = NaturalOrder::Reversed;
    }
    feed::page(call, &links, Filter::NONE)
}

/// Whether a read of the set is an extraction, whose pages come from the rows as they were at its
/// start. `$top` and `$skip` bypass the queue.
pub(crate) fn is_extraction(call: &Call, table: &Table) -> bool {
    let has = |option| call.request.option(option).is_some();
    let bypasses = (has("$top") || has("$skip")) && !has("!deltatoken");
    table.queue.is_some() && call.version == Version::V2 && !bypasses
}

/// A page of a full read, an initial load, or the changes after a token, given as a literal.
pub(crate) fn extract(call: &Call, table: &Table, token: Option<&str>) -> Result<Reply, SapError> {
    let (request, odp) = (call.request, &table.odp);
    let mut queue = lock(table.queue.as_ref().ok_or_else(cannot_open)?);
    if let Some(option) = ["$orderby", "$top", "$skip", "$expand"]
        .into_iter()
        .find(|option| request.option(option).is_some())
    {
        return Err(SapError::bad_request(format!(
            "System query option '{option}' is not supported"
        )));
    }
    let (id, page) = match request.option("$skiptoken") {
        Some(skiptoken) => parse_skiptoken(skiptoken).ok_or_else(cannot_open)?,
        None => {
            let read = open(
                call,
                table,
                &mut queue,
                token.or(request.option("!deltatoken")),
            )?;
            queue.reads.insert(request.number, read);
            (request.number, 0)
        }
    };
    let read = queue.reads.get_mut(&id).ok_or_else(cannot_open)?;
    if odp.refuse_reread && page < read.pages_sent {
        return Err(SapError::new(
            400,
            "RSODP_ODATA/012",
            "The requested package has already been fetched",
        ));
    }
    read.pages_sent = read.pages_sent.max(page + 1);
    let read = read.clone();
    let start = page.saturating_mul(read.page_size);
    let is_last = start.saturating_add(read.page_size) >= read.rows.len();
    if is_last {
        queue.finish_load(&read.token);
    }
    drop(queue);

    let mut shape = Shape::parse(
        call.service,
        table,
        call.version,
        read.select.as_deref(),
        None,
    )?;
    if read.kind == Kind::InitialLoad {
        shape.constants = marks(table, "C", "1").to_vec();
    }
    let delta_link = call.link(
        table,
        &format!("{}?!deltatoken='{}'", table.name, read.token),
    );
    let (next, delta) = match odp.delta_link {
        _ if !is_last => (
            Some(call.next_link(table, &format!("{}_{id:010}_{:010}", read.token, page + 1))),
            None,
        ),
        _ if read.kind == Kind::Untracked => (None, None),
        DeltaLink::Present => (None, Some(delta_link)),
        DeltaLink::InNext => (Some(delta_link), None),
        DeltaLink::Absent => (None, None),
    };
    let count = call.wants_inline_count().then(|| read.rows.len());
    let mut reply = feed::reply(
        call,
        &shape,
        &read.rows.window(start, read.page_size),
        Envelope { count, next, delta },
    )?;
    if page == 0 {
        reply.delay = odp.first_page_delay;
    }
    let applied = request.preferences().collect::<Vec<_>>().join(",");
    let echoes = if odp.applied_on_last_page {
        is_last
    } else {
        page == 0
    };
    Ok(if echoes && !applied.is_empty() {
        reply.header("preference-applied", &applied)
    } else {
        reply
    })
}

/// The read and the page that `D…_…_read_page` names.
fn parse_skiptoken(skiptoken: &str) -> Option<(usize, usize)> {
    let mut parts = skiptoken
        .rsplit('_')
        .map(|part| part.parse::<u32>().ok().map(|number| number as usize));
    let page = parts.next()??;
    Some((parts.next()??, page))
}

fn open(
    call: &Call,
    table: &Table,
    queue: &mut Queue,
    token: Option<&str>,
) -> Result<Read, SapError> {
    let (request, now) = (call.request, call.system.clock.now());
    let given = |name| request.option(name).map(str::to_owned);
    let mut options = Options {
        filter: given("$filter"),
        select: given("$select"),
    };
    if token.is_some() && !table.odp.unbound_selection {
        if options.filter.is_some() && options.filter != queue.options.filter {
            return Err(cannot_open());
        }
        options = Options {
            filter: queue.options.filter.clone(),
            select: queue.options.select.clone().or(options.select),
        };
    }
    call.shape(table)?;
    let filter = Filter::applied(options.filter.as_deref(), table, call.version)?;
    let select = options.select.clone();
    let is_tracked = request
        .preferences()
        .any(|preference| preference == TRACK_CHANGES);
    let (kind, rows, next_token) = match token {
        None if is_tracked => (
            Kind::InitialLoad,
            Selection::matching(table, &filter),
            queue.subscribe(now, options),
        ),
        None => (
            Kind::Untracked,
            Selection::matching(table, &filter),
            queue.new_token(now),
        ),
        Some(token) => {
            let token = literal::quoted(token, "")
                .ok_or_else(|| SapError::bad_request("Invalid delta token"))?;
            let (changes, next_token) = queue
                .changes_after(&token, &table.odp, now)
                .ok_or_else(cannot_open)?;
            let rows = changes
                .iter()
                .flat_map(|change| images(table, change, &filter))
                .collect();
            (Kind::Delta, Selection::whole(View::new(rows)), next_token)
        }
    };
    let page_size = request
        .preferred_page_size()
        .into_iter()
        .chain(table.quirks.max_page)
        .min()
        .unwrap_or(usize::MAX);
    Ok(Read {
        rows,
        select,
        kind,
        token: next_token,
        page_size,
        pages_sent: 0,
    })
}

fn images(table: &Table, change: &Change, filter: &Filter) -> Vec<Row> {
    let odp = &table.odp;
    let images = match (change, odp.images) {
        (Change::Inserted(row), _) => {
            vec![(row, if odp.inserts_as_updates { "U" } else { "C" }, "1")]
        }
        (Change::Edited(_, after), Images::After) => vec![(after, "U", "1")],
        (Change::Edited(before, after), Images::BeforeAndAfter) => {
            vec![(before, "U", "-1"), (after, "U", "1")]
        }
        (Change::Edited(_, after), Images::Additive) => vec![(after, "U", "0")],
        (Change::Deleted(row), _) => vec![(row, "D", "-1")],
    };
    let marked = |(row, mode, counter): (&Row, &str, &str)| {
        let marks = marks(table, mode, counter);
        if mode == "D" && odp.key_only_deletes {
            return table.initial_row().with(
                table
                    .key
                    .iter()
                    .map(|&column| (column, row[column].clone()))
                    .chain(marks),
            );
        }
        row.with(marks)
    };
    images
        .into_iter()
        .filter(|(row, ..)| filter.matches(row))
        .map(marked)
        .collect()
}

fn marks(table: &Table, mode: &str, counter: &str) -> [(usize, Value); 2] {
    [
        (table.known_column(CHANGE_MODE), Value::text(mode)),
        (
            table.known_column(COUNTER),
            Value::number(counter).unwrap_or(Value::Null),
        ),
    ]
}

fn cannot_open() -> SapError {
    SapError::new(
        400,
        "RSODP_ODATA/013",
        "Could not open data access via extraction API RODPS_REPL_ODP_OPEN",
    )
}
