//! `$filter`: its grammar, the restrictions that a set declares, and its meaning.

use std::iter::Peekable;

use super::{Version, literal};
use crate::data::property::{Property, Restriction};
use crate::data::row::Row;
use crate::data::table::Table;
use crate::data::value::Value;
use crate::gateway::error::SapError;

const MOST_NESTING: usize = 100;

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Operator {
    Eq,
    Ne,
    Gt,
    Ge,
    Lt,
    Le,
    StartsWith,
    EndsWith,
    Contains,
}

/// A column compared with a constant.
#[derive(Debug, Clone)]
pub(crate) struct Condition {
    pub(crate) column: usize,
    pub(crate) operator: Operator,
    pub(crate) value: Value,
}

#[derive(Debug, Clone)]
pub(crate) enum Filter {
    Condition(Condition),
    All(Vec<Filter>),
    Any(Vec<Filter>),
    Not(Box<Filter>),
}

impl Filter {
    pub(crate) const NONE: Self = Self::All(Vec::new());

    pub(crate) fn equal(column: usize, value: Value) -> Self {
        Self::Condition(Condition {
            column,
            operator: Operator::Eq,
            value,
        })
    }

    /// The filter that the set applies when asked for `text`, which its quirks may make none.
    pub(crate) fn applied(
        text: Option<&str>,
        table: &Table,
        version: Version,
    ) -> Result<Self, SapError> {
        let filter = match text {
            None if table.requires_filter => {
                return Err(SapError::bad_request(format!(
                    "Entity set '{}' requires a filter",
                    table.name
                )));
            }
            None => Self::NONE,
            Some(text) => Parser::parse(text, table, version)?,
        };
        let conditions = filter.conditions();
        for (column, property) in table.properties.iter().enumerate() {
            let on_column = conditions
                .iter()
                .filter(|condition| condition.column == column);
            check(
                property,
                table,
                &on_column
                    .map(|condition| condition.operator)
                    .collect::<Vec<_>>(),
            )?;
        }
        let dropped =
            table.quirks.ignore_filter || (table.quirks.drop_or && filter.has_or_across_columns());
        Ok(if dropped { Self::NONE } else { filter })
    }

    pub(crate) fn matches(&self, row: &Row) -> bool {
        match self {
            Self::Condition(condition) => condition.holds(&row[condition.column]),
            Self::All(parts) => parts.iter().all(|part| part.matches(row)),
            Self::Any(parts) => parts.iter().any(|part| part.matches(row)),
            Self::Not(part) => !part.matches(row),
        }
    }

    /// The parts that must all hold.
    pub(crate) fn conjuncts(&self) -> Vec<&Self> {
        match self {
            Self::All(parts) => parts.iter().flat_map(Self::conjuncts).collect(),
            _ => vec![self],
        }
    }

    pub(crate) fn conditions(&self) -> Vec<&Condition> {
        match self {
            Self::Condition(condition) => vec![condition],
            Self::All(parts) | Self::Any(parts) => {
                parts.iter().flat_map(Self::conditions).collect()
            }
            Self::Not(part) => part.conditions(),
        }
    }

    fn has_or_across_columns(&self) -> bool {
        match self {
            Self::Condition(_) => false,
            Self::All(parts) => parts.iter().any(Self::has_or_across_columns),
            Self::Any(_) => self
                .conditions()
                .windows(2)
                .any(|pair| pair[0].column != pair[1].column),
            Self::Not(part) => part.has_or_across_columns(),
        }
    }
}

impl Condition {
    fn holds(&self, cell: &Value) -> bool {
        match (self.operator, cell, &self.value) {
            (Operator::Eq, cell, value) => cell == value,
            (Operator::Ne, cell, value) => cell != value,
            (_, Value::Null, _) | (_, _, Value::Null) => false,
            (Operator::Gt, cell, value) => cell > value,
            (Operator::Ge, cell, value) => cell >= value,
            (Operator::Lt, cell, value) => cell < value,
            (Operator::Le, cell, value) => cell <= value,
            (Operator::StartsWith, Value::Text(cell), Value::Text(part)) => {
                cell.starts_with(&**part)
            }
            (Operator::EndsWith, Value::Text(cell), Value::Text(part)) => cell.ends_with(&**part),
            (Operator::Contains, Value::Text(cell), Value::Text(part)) => cell.contains(&**part),
            _ => false,
        }
    }
}

/// Checks the operators used on one property against what it allows.
fn check(property: &Property, table: &Table, used: &[Operator]) -> Result<(), SapError> {
    use Operator::{Eq, Ge, Le};
    let problem = match (used, property.restriction) {
        ([], _) if property.required_in_filter => "is required in the filter",
        ([], _) => return Ok(()),
        _ if !property.filterable || table.quirks.refuse_filter_on.contains(&property.name) => {
            "is not filterable"
        }
        (_, None)
        | ([Eq], _)
        | ([Ge] | [Le] | [Ge, Le] | [Le, Ge], Some(Restriction::Interval)) => return Ok(()),
        (_, Some(Restriction::MultiValue)) if used.iter().all(|operator| *operator == Eq) => {
            return Ok(());
        }
        _ => "does not allow this filter expression",
    };
    Err(SapError::bad_request(format!(
        "Property '{}' {problem}",
        property.name
    )))
}

struct Parser<'a> {
    tokens: Peekable<std::vec::IntoIter<&'a str>>,
    table: &'a Table,
    version: Version,
}

impl<'a> Parser<'a> {
    fn parse(text: &'a str, table: &'a Table, version: Version) -> Result<Filter, SapError> {
        let mut parser = Self {
            tokens: tokens(text).into_iter().peekable(),
            table,
            version,
        };
        let filter = parser.any(0)?;
        parser
            .tokens
            .next()
            .map_or(Ok(filter), |token| Err(invalid(token)))
    }

    fn any(&mut self, depth: usize) -> Result<Filter, SapError> {
        self.joined("or", Filter::Any, |parser| {
            parser.joined("and", Filter::All, |parser| parser.term(depth))
        })
    }

    fn joined(
        &mut self,
        word: &str,
        join: fn(Vec<Filter>) -> Filter,
        part: impl Fn(&mut Self) -> Result<Filter, SapError>,
    ) -> Result<Filter, SapError> {
        let mut parts = vec![part(self)?];
        while self.tokens.next_if_eq(&word).is_some() {
            parts.push(part(self)?);
        }
        Ok(if parts.len() == 1 {
            parts.remove(0)
        } else {
            join(parts)
        })
    }

    fn term(&mut self, depth: usize) -> Result<Filter, SapError> {
        let token = self.token()?;
        match (token, self.version) {
            _ if depth > MOST_NESTING => Err(invalid(token)),
            ("(", _) => {
                let inner = self.any(depth + 1)?;
                self.expect(")").map(|()| inner)
            }
            ("not", _) => Ok(Filter::Not(Box::new(self.term(depth + 1)?))),
            ("startswith", _) => self.function(Operator::StartsWith),
            ("endswith", _) => self.function(Operator::EndsWith),
            ("substringof", Version::V2) | ("contains", Version::V4) => {
                self.function(Operator::Contains)
            }
            (name, _) => {
                let operator = match self.token()? {
                    "eq" => Operator::Eq,
                    "ne" => Operator::Ne,
                    "gt" => Operator::Gt,
                    "ge" => Operator::Ge,
                    "lt" => Operator::Lt,
                    "le" => Operator::Le,
                    other => return Err(invalid(other)),
                };
                let literal = self.token()?;
                self.condition(name, operator, literal)
            }
        }
    }

    fn function(&mut self, operator: Operator) -> Result<Filter, SapError> {
        self.expect("(")?;
        let first = self.token()?;
        self.expect(",")?;
        let second = self.token()?;
        self.expect(")")?;
        if self.tokens.next_if_eq(&"eq").is_some() {
            self.expect("true")?;
        }
        match (operator, self.version) {
            (Operator::Contains, Version::V2) => self.condition(second, operator, first),
            _ => self.condition(first, operator, second),
        }
    }

    fn condition(&self, name: &str, operator: Operator, literal: &str) -> Result<Filter, SapError> {
        let column = self
            .table
            .column(name)
            .ok_or_else(|| SapError::no_property(name, self.table))?;
        let property = &self.table.properties[column];
        let value = if self
            .table
            .quirks
            .unconverted_in_filter
            .contains(&property.name)
        {
            literal::parse(
                literal,
                &Property {
                    padded_to: None,
                    ..property.clone()
                },
                self.version,
            )
        } else {
            literal::parse(literal, property, self.version)
        }?;
        Ok(Filter::Condition(Condition {
            column,
            operator,
            value,
        }))
    }

    fn token(&mut self) -> Result<&'a str, SapError> {
        self.tokens.next().ok_or_else(|| invalid("the end"))
    }

    fn expect(&mut self, wanted: &str) -> Result<(), SapError> {
        let token = self.token()?;
        if token == wanted {
            Ok(())
        } else {
            Err(invalid(token))
        }
    }
}

fn invalid(token: &str) -> SapError {
    SapError::bad_request(format!("Invalid token detected in $filter at {token}"))
}

fn tokens(text: &str) -> Vec<&str> {
    let (mut tokens, mut start, mut quoted) = (Vec::new(), 0, false);
    for (position, character) in text.char_indices() {
        quoted ^= character == '\'';
        if !quoted && matches!(character, ' ' | '(' | ')' | ',') {
            tokens.extend([&text[start..position], &text[position..=position]]);
            start = position + 1;
        }
    }
    tokens.push(&text[start..]);
    tokens.retain(|token| !matches!(*token, "" | " "));
    tokens
}
