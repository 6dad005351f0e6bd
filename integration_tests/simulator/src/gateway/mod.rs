//! Gateway itself: from a request to the service and resource that it names.

pub(crate) mod access;
pub(crate) mod call;
mod catalog;
pub(crate) mod error;
pub(crate) mod feed;
mod metadata;

use serde_json::json;

use self::call::Call;
use self::error::SapError;
use crate::data::system::{Service, ServiceStatus, System};
use crate::odp;
use crate::query::filter::Filter;
use crate::query::search::Selection;
use crate::query::{Version, literal, split_call, split_outside};
use crate::wire::message::{Reply, Request};

pub(crate) fn answer(system: &System, scheme: &str, request: &Request) -> Reply {
    if system
        .max_url_length
        .is_some_and(|most| request.url.len() > most)
    {
        return Reply::html(414, "Request-URI Too Long");
    }
    if request.path.ends_with(access::TOKEN_PATH) {
        return system.access.issue_token(request, system.clock.now());
    }
    let Some(path) = request
        .path
        .strip_prefix(&system.path_prefix)
        .filter(|path| path.starts_with("/sap/"))
    else {
        return Reply::html(404, "Service cannot be reached");
    };
    let cookies = match system.access.admit(request, system.clock.now()) {
        Ok(cookies) => cookies,
        Err(refusal) => return refusal,
    };
    let reply = route(system, scheme, request, path).unwrap_or_else(|error| error.reply(request));
    cookies
        .iter()
        .fold(reply, |reply, cookie| reply.header("set-cookie", cookie))
}

fn route(system: &System, scheme: &str, request: &Request, path: &str) -> Result<Reply, SapError> {
    let segments: Vec<_> = split_outside(path, '/').skip(1).collect();
    let catalog;
    let (version, service, resource) = match &segments[..] {
        ["sap", "opu", "odata", namespace, name, resource @ ..] => {
            let name = name.split(';').next().unwrap_or(name);
            let service = if namespace.eq_ignore_ascii_case("iwfnd")
                && name.eq_ignore_ascii_case("catalogservice")
            {
                catalog = catalog::v2(system, &call::origin(scheme, request));
                Some(&catalog)
            } else {
                named(system, name).filter(|_| namespace.eq_ignore_ascii_case("sap"))
            };
            (Version::V2, usable(service, name, Version::V2)?, resource)
        }
        [
            "sap",
            "opu",
            "odata4",
            "iwfnd",
            "config",
            "default",
            "iwfnd",
            "catalog",
            "0002",
            resource @ ..,
        ] => {
            catalog = catalog::v4(system, request);
            (
                Version::V4,
                usable(Some(&catalog), "/IWFND/CONFIG", Version::V4)?,
                resource,
            )
        }
        [
            "sap",
            "opu",
            "odata4",
            _,
            group,
            _,
            _,
            name,
            number,
            resource @ ..,
        ] => {
            let service = named(system, name).filter(|_| *number == "0001");
            (Version::V4, usable(service, group, Version::V4)?, resource)
        }
        _ => return Ok(Reply::html(404, "Service cannot be reached")),
    };
    if request.method != "GET" {
        return Err(SapError::new(
            405,
            "/IWFND/CM_MGW/021",
            "The specified HTTP method is not allowed for the resource",
        ));
    }
    let service_path = segments[..segments.len() - resource.len()]
        .iter()
        .flat_map(|segment| ["/", segment])
        .collect();
    let resource = resource.strip_suffix(&[""]).unwrap_or(resource);
    let call = Call {
        system,
        service,
        version,
        request,
        scheme,
        service_path,
        resource,
    };
    call.check_options()?;
    let reply = serve(&call)?;
    Ok(match version {
        Version::V2 => reply.header("dataserviceversion", "2.0"),
        Version::V4 => reply.header("odata-version", "4.0"),
    })
}

fn named<'a>(system: &'a System, name: &str) -> Option<&'a Service> {
    system
        .services
        .iter()
        .find(|service| service.name.eq_ignore_ascii_case(name))
}

fn usable<'a>(
    service: Option<&'a Service>,
    name: &str,
    version: Version,
) -> Result<&'a Service, SapError> {
    match (service.map(|service| (service, service.status)), version) {
        (Some((service, ServiceStatus::Active)), _) => Ok(service),
        (Some((_, ServiceStatus::Forbidden)), _) => Err(SapError::new(
            403,
            "/IWFND/CM_CONSUMER/101",
            format!("No authorization to access Service '{name}_0001'"),
        )),
        (_, Version::V2) => Err(SapError::new(
            403,
            "/IWFND/MED/170",
            format!("No service found for namespace '', name '{name}', version '0001'"),
        )),
        (_, Version::V4) => Err(SapError::new(
            404,
            "/IWBEP/CM_V4_COS/014",
            format!("Service group '{}' not published", name.to_uppercase()),
        )),
    }
}

fn serve(call: &Call) -> Result<Reply, SapError> {
    let (resource, counting) = call
        .resource
        .strip_suffix(&["$count"])
        .map_or((call.resource, false), |rest| (rest, true));
    let (first, rest) = match resource {
        [] => return Ok(service_document(call)),
        ["$metadata"] => {
            return Ok(Reply::new(
                200,
                "application/xml; charset=utf-8",
                metadata::document(call),
            ));
        }
        [first, rest @ ..] => (first, rest),
    };
    let (name, predicate) = split_call(first);
    if let Some(reply) = odp::serve::helper(call, name, predicate, rest) {
        return reply;
    }
    let table = call
        .service
        .table(name)
        .ok_or_else(|| SapError::not_found(name))?;
    let read = |table, scope| {
        if counting {
            feed::count(call, table, scope)
        } else {
            feed::page(call, table, scope)
        }
    };
    let Some(predicate) = predicate.filter(|predicate| !predicate.is_empty()) else {
        return match rest {
            [segment, ..] => Err(SapError::not_found(segment)),
            [] if !table.parameters.is_empty() => Err(SapError::bad_request(format!(
                "The parameters of '{name}' are missing"
            ))),
            [] if !table.addressable => Err(SapError::bad_request(format!(
                "Entity set '{name}' is not addressable"
            ))),
            [] if !counting && odp::serve::is_extraction(call, table) => {
                odp::serve::extract(call, table, None)
            }
            [] => read(table, Filter::NONE),
        };
    };
    if !table.parameters.is_empty() {
        if rest != [metadata::results_navigation(table, call.version)] {
            return Err(SapError::not_found(rest.first().unwrap_or(first)));
        }
        let values = literal::parse_key(
            predicate,
            &table.parameters.iter().collect::<Vec<_>>(),
            call.version,
        )?;
        let selects = table
            .parameters
            .iter()
            .zip(values)
            .filter_map(|(parameter, value)| {
                let column = table
                    .column(&parameter.name)
                    .or_else(|| table.column(parameter.name.strip_prefix("P_")?))?;
                Some(Filter::equal(column, value))
            });
        return read(table, Filter::All(selects.collect()));
    }
    let key = table.shown_key();
    let values = literal::parse_key(
        predicate,
        &key.iter()
            .map(|&column| &table.properties[column])
            .collect::<Vec<_>>(),
        call.version,
    )?;
    let by_key = Filter::All(
        key.into_iter()
            .zip(values)
            .map(|(column, value)| Filter::equal(column, value))
            .collect(),
    );
    let [segment, beyond @ ..] = rest else {
        return feed::entity(call, table, &by_key);
    };
    let navigation = table
        .navigations
        .iter()
        .find(|navigation| navigation.name == *segment && beyond.is_empty());
    let navigation = navigation.ok_or_else(|| SapError::not_found(segment))?;
    let target = navigation.target(call.service)?;
    let parent = Selection::matching(table, &by_key);
    let scope = navigation.filter(
        table,
        parent
            .rows()
            .next()
            .ok_or_else(|| SapError::not_found(first))?,
        target,
    );
    if navigation.many {
        read(target, scope)
    } else {
        feed::entity(call, target, &scope)
    }
}

fn service_document(call: &Call) -> Reply {
    let names = call.service.tables.iter().map(|table| &table.name);
    Reply::json(
        200,
        match call.version {
            Version::V2 => json!({ "d": { "EntitySets": names.collect::<Vec<_>>() } }),
            Version::V4 => {
                json!({ "@odata.context": "$metadata", "value": names.map(|name| json!({ "name": name, "url": name })).collect::<Vec<_>>() })
            }
        },
    )
}
