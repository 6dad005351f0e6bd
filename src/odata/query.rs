//! Query options, and the URLs that carry them.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use url::{Position, Url};

use super::Version;

/// The longest path and query that we build by choice. Web Dispatcher refuses more than 2,048
/// characters, and the logon parameters and a delta token are still to be added.
pub const URL_BUDGET: usize = 1920;

const RESERVED: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'-')
    .remove(b'.')
    .remove(b'_')
    .remove(b'~')
    .remove(b'\'')
    .remove(b'(')
    .remove(b')')
    .remove(b',')
    .remove(b':');

/// Percent-encodes text for a path segment or a query value.
pub fn encode(text: &str) -> String {
    utf8_percent_encode(text, RESERVED).to_string()
}

/// What to ask of a collection.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Query {
    /// Conditions that must all hold. One with a top-level `or` brings its own brackets.
    pub filters: Vec<String>,
    pub order: Vec<String>,
    pub descending: bool,
    /// Left out of a URL that it would make too long, unless `insists_on_select`.
    pub select: Vec<String>,
    pub insists_on_select: bool,
    /// Navigation paths, `a/b` when nested.
    pub expand: Vec<String>,
    pub skip: usize,
    pub top: Option<usize>,
    pub delta_token: Option<String>,
}

impl Query {
    /// The URL of the rows.
    pub fn url(&self, collection: &Url, version: Version) -> Url {
        let mut options: Vec<String> = self.filter_option().into_iter().collect();
        if !self.order.is_empty() {
            let direction = if self.descending { " desc" } else { "" };
            let terms = self.order.iter().map(|name| format!("{name}{direction}"));
            options.push(format!("$orderby={}", list(terms)));
        }
        if self.skip > 0 {
            options.push(format!("$skip={}", self.skip));
        }
        options.extend(self.top.map(|top| format!("$top={top}")));
        if !self.expand.is_empty() {
            let paths: Vec<&str> = self.expand.iter().map(String::as_str).collect();
            options.push(match version {
                Version::V2 => format!("$expand={}", list(paths).replace("%2F", "/")),
                Version::V4 => format!("$expand={}", nested_expand(&paths)),
            });
        }
        if !self.select.is_empty() {
            options.push(format!("$select={}", list(&self.select)));
            if !self.insists_on_select
                && with_options(collection, &options)[Position::BeforePath..].len() > URL_BUDGET
            {
                options.pop();
            }
        }
        if let Some(token) = &self.delta_token {
            let quoted = token.replace('\'', "''");
            options.push(format!("!deltatoken='{}'", encode(&quoted)));
        }
        with_options(collection, &options)
    }

    /// The URL of the number of rows that pass the filters.
    pub fn count_url(&self, collection: &Url) -> Url {
        let mut url = with_options(collection, self.filter_option().as_slice());
        url.set_path(&format!("{}/$count", collection.path()));
        url
    }

    fn filter_option(&self) -> Option<String> {
        let filter = self.filters.join(" and ");
        (!filter.is_empty()).then(|| format!("$filter={}", encode(&filter)))
    }
}

fn list(items: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    let encoded: Vec<String> = items.into_iter().map(|i| encode(i.as_ref())).collect();
    encoded.join(",")
}

/// V4 spells `a/b,a/c` as `a($expand=b,c)`.
fn nested_expand(paths: &[&str]) -> String {
    let mut branches: Vec<(&str, Vec<&str>)> = Vec::new();
    for path in paths {
        let (head, rest) = path
            .split_once('/')
            .map_or((*path, None), |(h, r)| (h, Some(r)));
        match branches.iter_mut().find(|(name, _)| *name == head) {
            Some((_, below)) => below.extend(rest),
            None => branches.push((head, rest.into_iter().collect())),
        }
    }
    let spelled = branches.iter().map(|(name, below)| match below.as_slice() {
        [] => encode(name),
        below => format!("{}($expand={})", encode(name), nested_expand(below)),
    });
    spelled.collect::<Vec<_>>().join(",")
}

fn with_options(collection: &Url, options: &[String]) -> Url {
    let mut url = collection.clone();
    let query = options.join("&");
    url.set_query((!query.is_empty()).then_some(&query));
    url
}

#[cfg(test)]
mod tests {
    use super::*;

    fn url_of(query: &Query, version: Version) -> Url {
        query.url(&Url::parse("https://sap.example/S/Items").unwrap(), version)
    }

    #[test]
    fn a_filter_stays_one_parameter_whatever_its_text() {
        let filter = "Name eq 'a&$top=1#+%20 ü'";
        let query = Query {
            filters: vec![filter.into()],
            ..Query::default()
        };
        let url = url_of(&query, Version::V2);
        let pairs: Vec<_> = url.query_pairs().collect();
        assert_eq!(pairs, [("$filter".into(), filter.into())]);
    }

    #[test]
    fn a_select_that_does_not_fit_is_left_out() {
        let names = |count| (0..count).map(|i| format!("Property{i}")).collect();
        let narrow = Query {
            select: names(2),
            ..Query::default()
        };
        assert_eq!(
            url_of(&narrow, Version::V2).query(),
            Some("$select=Property0,Property1")
        );
        let wide = Query {
            select: names(398),
            top: Some(5),
            ..Query::default()
        };
        assert_eq!(url_of(&wide, Version::V2).query(), Some("$top=5"));
    }

    #[test]
    fn expansions_are_spelled_for_the_version() {
        let expand = ["a/b", "d", "a/c"].map(String::from).to_vec();
        let query = Query {
            expand,
            ..Query::default()
        };
        assert_eq!(
            url_of(&query, Version::V2).query(),
            Some("$expand=a/b,d,a/c")
        );
        assert_eq!(
            url_of(&query, Version::V4).query(),
            Some("$expand=a($expand=b,c),d")
        );
    }
}
