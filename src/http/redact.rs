//! Makes text from outside safe to show: no secrets, no control characters, no great length.

use std::collections::VecDeque;

use base64::{Engine, prelude::BASE64_STANDARD_NO_PAD};
use percent_encoding::{NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use secrecy::ExposeSecret;
use url::{Url, form_urlencoded};

use crate::config::{Config, Credentials, environment_proxies};
use crate::shared::Shared;
use crate::terminal::is_obeyed;

const MASK: &str = "***";
const LONGEST_QUOTE: usize = 600;
/// A shorter secret is masked only as a whole word, or `1` would blot out half of every message.
const SHORTEST_PART: usize = 6;
/// Tokens and cookies may change with every reply.
const MOST_LEARNED: usize = 512;

/// Knows every secret of this run, in each spelling in which a server may echo it.
#[derive(Default)]
pub(super) struct Redactor {
    configured: Vec<String>,
    learned: Shared<VecDeque<String>>,
}

impl Redactor {
    pub fn new(config: &Config) -> Self {
        let mut redactor = Self::default();
        match &config.credentials {
            Credentials::Basic { username, password } => {
                redactor.add_pair(username, password.expose_secret())
            }
            Credentials::OAuth(client) => {
                redactor.add_pair(&client.id, client.secret.expose_secret())
            }
            Credentials::ApiKey(key) => redactor.add(&String::from_utf8_lossy(key.as_bytes())),
            // The private key is never sent, so nothing can echo it.
            Credentials::Certificate(_) => {}
        }
        for value in config.network.headers.values() {
            let value = String::from_utf8_lossy(value.as_bytes());
            redactor.add(&value);
            if let Some((_scheme, token)) = value.split_once(' ') {
                redactor.add(token);
            }
        }
        for proxy in config
            .network
            .proxy
            .iter()
            .cloned()
            .chain(environment_proxies())
        {
            redactor.add_proxy(&proxy);
        }
        redactor
    }

    fn add(&mut self, secret: &str) {
        self.configured.extend(spellings(secret));
    }

    fn add_pair(&mut self, user: &str, password: &str) {
        self.add(password);
        self.add(&BASE64_STANDARD_NO_PAD.encode(format!("{user}:{password}")));
    }

    fn add_proxy(&mut self, proxy: &Url) {
        let decoded = |text| percent_decode_str(text).decode_utf8_lossy();
        if let Some(password) = proxy.password() {
            self.add(password);
            self.add_pair(&decoded(proxy.username()), &decoded(password));
        }
    }

    /// Adds a token or a cookie.
    pub fn learn(&self, secret: &str) {
        let mut learned = self.learned.lock();
        if !learned.iter().any(|known| known == secret) {
            learned.extend(spellings(secret));
            let excess = learned.len().saturating_sub(MOST_LEARNED);
            learned.drain(..excess);
        }
    }

    /// The text on one line and without secrets.
    pub fn clean(&self, text: &str) -> String {
        let learned = self.learned.lock();
        let mut secrets: Vec<_> = self.configured.iter().chain(learned.iter()).collect();
        // One secret may contain another.
        secrets.sort_by_key(|secret| std::cmp::Reverse(secret.len()));
        let masked = secrets
            .into_iter()
            .fold(text.to_owned(), |text, secret| mask(&text, secret));
        let is_gap = |c: char| c.is_whitespace() || is_obeyed(c);
        masked
            .split(is_gap)
            .filter(|word| !word.is_empty())
            .collect::<Vec<_>>()
            .join(" ")
    }

    /// The clean text, cut to a length that fits in a message.
    pub fn quote(&self, text: &str) -> String {
        let clean = self.clean(text);
        match clean.char_indices().nth(LONGEST_QUOTE) {
            Some((end, _)) => format!("{}...", &clean[..end]),
            None => clean,
        }
    }
}

fn spellings(secret: &str) -> Vec<String> {
    let json = serde_json::Value::from(secret).to_string();
    let markup = secret
        .replace('&', "&amp;")
        .replace('<', "&lt;")
        .replace('>', "&gt;");
    let mut spellings = vec![
        secret.to_owned(),
        secret.trim().to_owned(),
        secret.to_uppercase(),
        percent_decode_str(secret).decode_utf8_lossy().into_owned(),
        utf8_percent_encode(secret, NON_ALPHANUMERIC).to_string(),
        form_urlencoded::byte_serialize(secret.as_bytes()).collect(),
        json[1..json.len() - 1].to_owned(),
        markup.replace('"', "&quot;"),
        markup,
    ];
    spellings.retain(|spelling| !spelling.is_empty());
    spellings.sort();
    spellings.dedup();
    spellings
}

fn mask(text: &str, secret: &str) -> String {
    let mut masked = String::new();
    let mut done = 0;
    for (start, _) in text.match_indices(secret) {
        let end = start + secret.len();
        let is_inside_word = text[..start].ends_with(char::is_alphanumeric)
            || text[end..].starts_with(char::is_alphanumeric);
        if secret.len() >= SHORTEST_PART || !is_inside_word {
            masked.extend([&text[done..start], MASK]);
            done = end;
        }
    }
    masked + &text[done..]
}

#[cfg(test)]
mod tests {
    use super::*;

    fn knowing(secret: &str) -> Redactor {
        let mut redactor = Redactor::default();
        redactor.add_pair("user", secret);
        redactor
    }

    #[test]
    fn a_secret_is_masked_in_every_spelling() {
        let echo = r#"a&b "c"/d a%26b+%22c%22%2Fd a&amp;b &quot;c&quot;/d a&b \"c\"/d dXNlcjphJmIgImMiL2Q="#;
        assert_eq!(knowing(r#"a&b "c"/d"#).clean(echo), "*** *** *** *** ***=");
    }

    #[test]
    fn a_short_secret_does_not_blot_out_other_words() {
        assert_eq!(knowing("er").clean("Server got 'er'"), "Server got '***'");
    }

    #[test]
    fn a_quote_is_one_short_line_that_cannot_end_in_half_a_secret() {
        let text = format!(
            "a\r\n\u{1b}[2J{}hunter2hunter2",
            "é".repeat(LONGEST_QUOTE - 10)
        );
        let quote = knowing("hunter2hunter2").quote(&text);
        assert!(
            quote.starts_with("a [2Jé") && quote.ends_with("é***"),
            "{quote}"
        );
        assert_eq!(
            knowing("x").quote(&"é".repeat(9000)).chars().count(),
            LONGEST_QUOTE + 3
        );
    }
}
