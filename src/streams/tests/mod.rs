//! Discovery on small documents, without a server.

mod corpus;
mod filters;
mod names;
mod odp;
mod settings;
mod stamps;

use std::sync::Arc;

use serde_json::{Value, json};
use url::Url;

use super::{Discovery, Scope, Service, Stream};
use crate::config::Config;
use crate::odata::read_edmx;

/// An entity type and its set. A property is `Name:Type` and then any XML attributes;
/// `*` in front puts it in the key. Text that starts with `<` is taken as it is.
fn set(name: &str, members: &[&str]) -> String {
    set_with(name, "", "", members)
}

fn set_with(name: &str, set_attributes: &str, type_attributes: &str, members: &[&str]) -> String {
    let (mut key, mut body) = (String::new(), String::new());
    for member in members {
        match member.split_once(':').filter(|_| !member.starts_with('<')) {
            Some((marked, rest)) => {
                let (edm_type, attributes) = rest.split_once(' ').unwrap_or((rest, ""));
                let property = marked.trim_start_matches('*');
                if property != marked {
                    key += &format!("<PropertyRef Name='{property}'/>");
                }
                body +=
                    &format!("<Property Name='{property}' Type='Edm.{edm_type}' {attributes}/>");
            }
            None => body += member,
        }
    }
    format!(
        "<EntityType Name='{name}Type' {type_attributes}><Key>{key}</Key>{body}</EntityType>
         <EntityContainer Name='C'><EntitySet Name='{name}' EntityType='N.{name}Type' {set_attributes}/></EntityContainer>"
    )
}

fn to_many(name: &str, set: &str) -> String {
    format!("<NavigationProperty Name='{name}' Type='Collection(N.{set}Type)'/>")
}

fn service(namespace: &str, edmx_version: &str, parts: &[String]) -> Service {
    let document = format!(
        "<Edmx Version='{edmx_version}' xmlns:sap='http://www.sap.com/Protocols/SAPData' xmlns:m='m'>
         <DataServices><Schema Namespace='N'>{}</Schema></DataServices></Edmx>",
        parts.concat()
    );
    service_of(namespace, document.as_bytes())
}

fn service_of(namespace: &str, document: &[u8]) -> Service {
    let model = Arc::new(read_edmx(document).unwrap());
    let root = Url::parse(&format!("https://sap.example/{namespace}/")).unwrap();
    Service {
        namespace: namespace.into(),
        root,
        version: model.version,
        model,
    }
}

fn discover_in(services: Vec<Service>, stream_settings: Value, scope: &Scope) -> Discovery {
    let config = Config::from_value(json!({
        "base_url": "https://sap.example",
        "credentials": {"auth_type": "basic", "username": "u", "password": "p"},
        "stream_settings": stream_settings,
    }));
    Discovery::new(services, Vec::new(), &config.unwrap(), scope)
}

/// Discovers one V2 service, `S`.
fn discover(parts: &[String], stream_settings: Value) -> Discovery {
    discover_in(
        vec![service("S", "1.0", parts)],
        stream_settings,
        &Scope::All,
    )
}

/// The stream that one entry makes.
fn stream(parts: &[String], entry: Value) -> Arc<Stream> {
    let name = entry["entity_set"].as_str().unwrap().to_owned();
    discover(parts, json!([entry]))
        .resolve(&name, None)
        .unwrap()
}

#[track_caller]
fn assert_refused(parts: &[String], entry: Value, expected: &str) {
    let failures = discover(parts, json!([entry])).failures;
    let messages: Vec<_> = failures.iter().map(|it| it.error.to_string()).collect();
    assert!(
        matches!(&*messages, [only] if only.contains(expected)),
        "{entry}: {messages:?}"
    );
}

fn stream_names(discovery: &Discovery) -> Vec<&str> {
    discovery.streams.iter().map(|it| &*it.name).collect()
}
