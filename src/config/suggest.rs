//! Finds the real names nearest to a mistyped one.

/// How alike two names must be, from 0 to 1, for one to be offered for the other.
const LEAST_LIKENESS: f64 = 0.6;
/// No name in SAP is longer, and comparing costs the product of the lengths.
const LONGEST_NAME: usize = 256;

/// Up to three of the `real` names that `typed` may stand for, best first.
pub fn nearest<'a>(typed: &str, real: impl IntoIterator<Item = &'a str>) -> Vec<&'a str> {
    if typed.len() > LONGEST_NAME {
        return Vec::new();
    }
    let typed = typed.to_lowercase();
    let mut scored: Vec<_> = real
        .into_iter()
        .map(|name| (likeness(&typed, &name.to_lowercase()), name))
        .filter(|(score, _)| *score >= LEAST_LIKENESS)
        .collect();
    scored.sort_by(|a, b| b.0.total_cmp(&a.0).then(a.1.cmp(b.1)));
    scored.dedup();
    scored.into_iter().take(3).map(|(_, name)| name).collect()
}

fn likeness(typed: &str, real: &str) -> f64 {
    let score = strsim::normalized_damerau_levenshtein(typed, real);
    let is_part = |part: &str, whole: &str| part.len() >= 3 && whole.contains(part);
    if is_part(typed, real) || is_part(real, typed) {
        score.max(LEAST_LIKENESS + score / 10.0)
    } else {
        score
    }
}

/// A sentence that offers the nearest names, with a space in front, or nothing.
pub fn did_you_mean<'a>(typed: &str, real: impl IntoIterator<Item = &'a str>) -> String {
    match nearest(typed, real).as_slice() {
        [] => String::new(),
        [only] => format!(" Did you mean {only}?"),
        [others @ .., last] => format!(" Did you mean {} or {last}?", others.join(", ")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const SETS: [&str; 3] = ["A_SalesOrderItem", "A_SalesOrder", "A_Product"];

    #[test]
    fn a_typo_gets_the_nearest_name_first() {
        assert_eq!(
            did_you_mean("a_salesodrer", SETS),
            " Did you mean A_SalesOrder or A_SalesOrderItem?"
        );
    }

    #[test]
    fn a_part_of_a_name_finds_it() {
        assert_eq!(
            nearest("timeout", ["request_timeout_seconds", "page_size"]),
            ["request_timeout_seconds"]
        );
    }

    #[test]
    fn an_unrelated_name_gets_no_offer() {
        assert_eq!(did_you_mean("Invoices", SETS), "");
    }
}
