//! Checks a user's `$filter` against `$metadata`, and makes it safe to join to others with `and`.
//!
//! The grammar is left to SAP. What is checked here is what SAP might accept and get wrong, or
//! refuse in words that do not help.

use super::lookup::{by_name, wrong};
use crate::config::did_you_mean;
use crate::error::Result;
use crate::odata::{EdmType, EntitySet, Field, Filtering};

const COMPARISONS: [&str; 6] = ["eq", "ne", "gt", "ge", "lt", "le"];
const OTHER_OPERATORS: [&str; 11] = [
    "and", "or", "not", "in", "has", "add", "sub", "mul", "div", "divby", "mod",
];
const CONSTANTS: [&str; 3] = ["true", "false", "null"];

/// A checked filter.
#[derive(Debug)]
pub struct Filter {
    /// On one line, with operators in lower case, and in brackets if it has an outer `or`.
    pub text: String,
    properties: Vec<String>,
}

impl Filter {
    /// Whether the filter has a condition on this property.
    pub fn names(&self, property: &str) -> bool {
        self.properties.iter().any(|it| it == property)
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Kind {
    /// A name, an operator or a bare literal.
    Word,
    /// A quoted text, with its type in front if it has one.
    Quoted,
    Open,
    Close,
    /// A comma, or the colon after a lambda's variable.
    Separator,
}

#[derive(Clone, Copy, Debug)]
struct Token<'a> {
    kind: Kind,
    text: &'a str,
    follows_space: bool,
}

impl Token<'_> {
    /// The operator or constant that this word is, in any case.
    fn keyword(&self) -> Option<&'static str> {
        let keywords = COMPARISONS.iter().chain(&OTHER_OPERATORS).chain(&CONSTANTS);
        keywords
            .copied()
            .find(|it| self.kind == Kind::Word && it.eq_ignore_ascii_case(self.text))
    }

    fn is_binary_operator(&self) -> bool {
        self.keyword()
            .is_some_and(|it| it != "not" && !CONSTANTS.contains(&it))
    }

    /// Whether this is a number, a V4 date or GUID, or a name that is not a property's.
    fn is_bare_literal(&self) -> bool {
        self.text
            .starts_with(|it: char| it.is_ascii_digit() || it == '+' || it == '$')
            || self.text.contains(['-', '.'])
            || matches!(self.text, "INF" | "NaN")
    }
}

/// Checks a filter on the rows of `set`.
pub fn check(typed: &str, set: &EntitySet) -> Result<Filter> {
    let typed = typed.trim();
    let tokens = tokens(typed.strip_prefix("$filter=").unwrap_or(typed).trim_start())?;
    let has_outer_or = check_structure(&tokens)?;
    let variables: Vec<_> = tokens
        .windows(2)
        .filter(|it| it[1].text == ":")
        .map(|it| it[0].text)
        .collect();
    let mut filter = Filter {
        text: String::new(),
        properties: Vec::new(),
    };
    for (position, token) in tokens.iter().enumerate() {
        let rest = &tokens[position + 1..];
        let is_call = rest.first().is_some_and(|it| it.kind == Kind::Open);
        let head = token.text.split('/').next().unwrap_or_default();
        let mut text = token.text;
        if let Some(keyword) = token
            .keyword()
            .filter(|_| set.entity_type.field(text).is_none())
        {
            text = keyword;
        } else if token.kind == Kind::Word && !token.is_bare_literal() && !variables.contains(&head)
        {
            if let Some(field) =
                by_name(&set.entity_type.fields, text, Field::name).filter(|_| !is_call)
            {
                check_condition(set, field, rest)?;
                text = field.name();
                filter.properties.push(text.into());
            } else if !is_call || head != text {
                check_path(set, text, head)?;
            }
        }
        if token.follows_space {
            filter.text.push(' ');
        }
        filter.text.push_str(text);
    }
    if has_outer_or {
        filter.text = format!("({})", filter.text);
    }
    Ok(filter)
}

fn tokens(mut rest: &str) -> Result<Vec<Token<'_>>> {
    let mut tokens = Vec::new();
    let mut follows_space = false;
    while let Some(first) = rest.chars().next() {
        // A colon belongs to a time, as in 10:00:00, and otherwise ends a lambda's variable.
        let is_in_word = |it: char| {
            it.is_alphanumeric() || "_/.-+$".contains(it) || (it == ':' && first.is_ascii_digit())
        };
        let word = rest.find(|it| !is_in_word(it)).unwrap_or(rest.len());
        let (kind, length) = match first {
            '(' => (Kind::Open, 1),
            ')' => (Kind::Close, 1),
            ',' | ':' => (Kind::Separator, 1),
            _ if rest[word..].starts_with('\'') => {
                (Kind::Quoted, word + quoted_length(&rest[word..])?)
            }
            _ if word > 0 => (Kind::Word, word),
            _ => {
                return Err(wrong(format!(
                    "`filter` has {first:?} outside quotes. {}",
                    advice(first)
                )));
            }
        };
        let (text, after) = rest.split_at(length);
        // `eq'x'` is an operator and a text, not a text of the type `eq`.
        let operator = Token {
            kind: Kind::Word,
            text: &rest[..word],
            follows_space,
        };
        if kind == Kind::Quoted && operator.keyword().is_some() {
            tokens.extend([
                operator,
                Token {
                    kind,
                    text: &text[word..],
                    follows_space: true,
                },
            ]);
        } else {
            tokens.push(Token {
                kind,
                text,
                follows_space,
            });
        }
        rest = after.trim_start();
        follows_space = rest.len() < after.len();
    }
    Ok(tokens)
}

/// The length of the quoted text at the start of `text`, in which two quotes stand for one.
fn quoted_length(text: &str) -> Result<usize> {
    let mut quotes = text.match_indices('\'').map(|(at, _)| at).skip(1);
    while let Some(at) = quotes.next() {
        if !text[at + 1..].starts_with('\'') {
            return Ok(at + 1);
        }
        quotes.next();
    }
    Err(wrong(
        "`filter` has a quote that is never closed. Inside a text, write a quote twice: 'O''Neil'.",
    ))
}

fn advice(character: char) -> &'static str {
    match character {
        '=' | '<' | '>' | '!' => {
            "Compare with eq, ne, gt, ge, lt or le, as in CompanyCode eq '1010'."
        }
        '"' | '`' | '´' | '‘' | '’' | '“' | '”' | '„' => {
            "Put text in plain single quotes, as in CompanyCode eq '1010'."
        }
        '%' => "Write the filter plainly, without percent-encoding.",
        '&' | '|' | ';' => "Join conditions with `and` or `or`, and give no other query options.",
        _ => "Write an OData $filter expression, such as CompanyCode eq '1010'.",
    }
}

/// Makes sure that no condition appended to the filter can become part of it, or fall outside it.
/// Returns whether it has an `or` outside all brackets.
fn check_structure(tokens: &[Token]) -> Result<bool> {
    let (Some(first), Some(last)) = (tokens.first(), tokens.last()) else {
        return Err(wrong("`filter` is empty."));
    };
    if first.is_binary_operator() {
        return Err(wrong(format!(
            "`filter` begins with the operator {}.",
            first.text
        )));
    }
    if last.is_binary_operator() || last.keyword() == Some("not") {
        return Err(wrong(format!(
            "`filter` ends with the operator {}. If that is a value, put it in single quotes.",
            last.text
        )));
    }
    let (mut depth, mut has_outer_or) = (0_usize, false);
    for token in tokens {
        match token.kind {
            Kind::Open => depth += 1,
            Kind::Close => {
                depth = depth
                    .checked_sub(1)
                    .ok_or_else(|| wrong("`filter` closes a bracket that it has not opened."))?;
            }
            _ => has_outer_or |= depth == 0 && token.keyword() == Some("or"),
        }
    }
    match depth {
        0 => Ok(has_outer_or),
        _ => Err(wrong("`filter` has a bracket that is never closed.")),
    }
}

/// Checks a property with the operator and the value that follow it.
fn check_condition(set: &EntitySet, field: &Field, rest: &[Token]) -> Result<()> {
    let name = field.name();
    let operator = rest
        .first()
        .and_then(Token::keyword)
        .filter(|it| COMPARISONS.contains(it));
    let allowed = match (set.capabilities.filtering(name), operator) {
        (Filtering::None, _) => return Err(not_filterable(set, name)),
        (Filtering::SingleValue | Filtering::MultiValue, Some(it)) if it != "eq" => Some("`eq`"),
        (Filtering::Interval, Some("ne" | "gt" | "lt")) => Some("`eq`, or `ge` with `le`"),
        _ => None,
    };
    if let (Some(allowed), Some(operator)) = (allowed, operator) {
        return Err(wrong(format!(
            "`filter` compares {name} with `{operator}`, but $metadata allows only {allowed}."
        )));
    }
    match (field.edm_type(), rest) {
        (EdmType::String { .. }, [_, value, ..])
            if operator.is_some()
                && value.kind == Kind::Word
                && value.text.starts_with(|it: char| it.is_ascii_digit()) =>
        {
            Err(wrong(format!(
                "`filter` compares the text {name} with a number. Put the value in single quotes: '{}'.",
                value.text
            )))
        }
        _ => Ok(()),
    }
}

/// Checks the first step of a path into a complex property or along a navigation.
fn check_path(set: &EntitySet, path: &str, head: &str) -> Result<()> {
    let entity = &set.entity_type;
    if entity.field(head).is_none() && entity.navigation(head).is_none() {
        let hint = match did_you_mean(path, entity.field_names()) {
            hint if hint.is_empty() => " If it is a value, put it in single quotes.".into(),
            hint => hint,
        };
        return Err(wrong(format!(
            "`filter` names {path}, which is not a property of the entity set.{hint}"
        )));
    }
    match [head, path].map(|it| set.capabilities.filtering(it)) {
        [Filtering::None, _] | [_, Filtering::None] => Err(not_filterable(set, path)),
        _ => Ok(()),
    }
}

fn not_filterable(set: &EntitySet, name: &str) -> crate::error::Error {
    const SHOWN: usize = 12;
    let is_filterable = |it: &&str| set.capabilities.filtering(it) != Filtering::None;
    let others: Vec<_> = set
        .entity_type
        .field_names()
        .filter(is_filterable)
        .collect();
    let hint = match others.len() {
        0 => " This set cannot be filtered at all.".into(),
        1..=SHOWN => format!(" It can be filtered by {}.", others.join(", ")),
        _ => did_you_mean(name, others),
    };
    wrong(format!(
        "`filter` names {name}, which $metadata marks as not filterable.{hint}"
    ))
}
