//! Delta tokens, and what a subscription's list of them says of ours.

use chrono::{DateTime, NaiveDateTime, TimeDelta, Utc};
use serde::{Deserialize, Serialize};
use url::Url;
use xxhash_rust::xxh3::xxh3_64;

/// How long SAP keeps a delta that it has delivered, by default.
const RETENTION: TimeDelta = TimeDelta::hours(24);

/// A point in a delta queue: `D`, the UTC time, `_` and nine digits. Later ones sort higher.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Token(pub String);

impl Token {
    /// The token of a delta link. A link that also skips rows is a page's, and has none.
    pub fn of_delta_link(link: &Url) -> Option<Self> {
        option(link, "!deltatoken")
            .filter(|_| option(link, "$skiptoken").is_none())
            .map(Self)
    }

    /// The token with which a page's link begins its `$skiptoken`.
    pub fn of_next_link(link: &Url) -> Option<Self> {
        let skiptoken = option(link, "$skiptoken")?;
        let token = Self(
            skiptoken
                .get(.."D20200826154617_000019000".len())?
                .to_owned(),
        );
        token.time().map(|_| token)
    }

    /// Recognises the token later, but cannot be mistaken for a point to go on from.
    pub fn digest(&self) -> String {
        format!("{:016x}", xxh3_64(self.0.as_bytes()))
    }

    pub fn time(&self) -> Option<DateTime<Utc>> {
        let (time, _) = NaiveDateTime::parse_and_remainder(&self.0, "D%Y%m%d%H%M%S_").ok()?;
        Some(time.and_utc())
    }
}

fn option(link: &Url, name: &str) -> Option<String> {
    let (_, value) = link.query_pairs().find(|(key, _)| key == name)?;
    Some(value.trim_matches('\'').to_owned())
}

/// An entry of `DeltaLinksOf…`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Listed {
    pub token: Token,
    pub is_initial_load: bool,
}

/// A subscription's tokens, oldest first.
#[derive(Debug, Default)]
pub struct Tokens(Vec<Listed>);

impl Tokens {
    pub fn new(mut listed: Vec<Listed>) -> Self {
        listed.sort();
        Self(listed)
    }

    pub fn newest(&self) -> Option<&Token> {
        self.0.last().map(|listed| &listed.token)
    }

    /// The oldest token after this one. Taking a newer one could skip a delta, since a replay may
    /// bring only one.
    pub fn successor(&self, token: &Token) -> Option<&Token> {
        self.0
            .iter()
            .map(|listed| &listed.token)
            .find(|listed| *listed > token)
    }

    /// The initial loads after a token, oldest first.
    pub fn initial_loads_after(&self, token: Option<&Token>) -> Vec<&Token> {
        let later = self
            .0
            .iter()
            .filter(|listed| listed.is_initial_load && Some(&listed.token) > token);
        later.map(|listed| &listed.token).collect()
    }

    /// Why the changes after `token` can no longer be had, if they cannot.
    pub fn loss(&self, token: &Token, now: DateTime<Utc>) -> Option<&'static str> {
        let successor = self.successor(token)?;
        if !self.initial_loads_after(Some(token)).is_empty() {
            Some(
                "a newer initial load, perhaps by another consumer with the same SAP user, has voided the saved delta token",
            )
        } else if !self.0.iter().any(|listed| listed.token == *token) {
            Some("the saved delta token has been purged")
        } else if successor.time().is_some_and(|time| now - time > RETENTION) {
            Some(
                "the delta after the saved token was fetched more than 24 hours ago, so SAP may have purged its rows",
            )
        } else {
            None
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn day(day: u32) -> Token {
        Token(format!("D202503{day:02}120000_000001000"))
    }

    fn tokens(days: &[(u32, bool)]) -> Tokens {
        Tokens::new(
            days.iter()
                .map(|&(number, is_initial_load)| Listed {
                    token: day(number),
                    is_initial_load,
                })
                .collect(),
        )
    }

    #[test]
    fn the_next_token_is_the_oldest_after_ours() {
        let listed = tokens(&[(9, false), (1, true), (8, false)]);
        assert_eq!(
            [listed.successor(&day(1)), listed.successor(&day(9))],
            [Some(&day(8)), None]
        );
    }

    #[test]
    fn a_token_is_lost_once_voided_purged_or_followed_by_an_expired_delta() {
        let loss = |days: &[(u32, bool)]| {
            tokens(days)
                .loss(&day(2), day(9).time().unwrap())
                .unwrap_or("fine")
        };
        assert_eq!(
            [
                loss(&[(2, true)]),
                loss(&[(2, true), (8, false)]),
                loss(&[])
            ],
            ["fine"; 3]
        );
        assert!(loss(&[(2, true), (9, true)]).contains("voided"));
        assert!(loss(&[(9, false)]).contains("has been purged"));
        assert!(loss(&[(2, true), (7, false)]).contains("24 hours"));
    }

    #[test]
    fn tokens_are_found_in_links() {
        let link =
            |query: &str| Url::parse(&format!("https://sap.example/S/Facts?{query}")).unwrap();
        let Token(text) = day(1);
        assert_eq!(
            Token::of_delta_link(&link(&format!("&!deltatoken='{text}'"))),
            Some(day(1))
        );
        assert_eq!(
            Token::of_delta_link(&link(&format!("!deltatoken='{text}'&$skiptoken=2"))),
            None
        );
        assert_eq!(
            Token::of_next_link(&link(&format!("$skiptoken={text}_0000000001"))),
            Some(day(1))
        );
        assert_eq!(Token::of_next_link(&link("$skiptoken=5000")), None);
    }
}
