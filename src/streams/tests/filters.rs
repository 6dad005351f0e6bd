use serde_json::json;

use super::{assert_refused, discover, set, stream, to_many};

fn orders() -> [String; 1] {
    let members = [
        "*Id:String",
        "Name:String",
        "Net:Decimal",
        "At:DateTimeOffset",
        "/BIC/Z1:String",
        "Note:String sap:filterable='false'",
        "Ledger:String sap:filter-restriction='single-value'",
        "Day:DateTime sap:filter-restriction='interval'",
        &to_many("_Item", "Orders"),
    ];
    [set("Orders", &members)]
}

fn checked(filter: &str) -> String {
    stream(&orders(), json!({"entity_set": "Orders", "filter": filter}))
        .source
        .filter
        .clone()
        .unwrap()
}

#[test]
fn a_sound_filter_is_sent_as_it_is() {
    for filter in [
        "Name eq 'O''Neil ) or (  & \"x\" %20' and Net gt -1.5M",
        "(Id eq '1' or Id eq '2') and not startswith(Name,'or')",
        "At ge datetimeoffset'2025-01-01T00:00:00Z' and At lt 2025-02-01T10:00:00+01:00",
        "Name in ('', '''') and Net ne null and Net eq abcdef01-0000-0000-0000-000000000000",
        "_Item/any(i:i/Net gt 1 or i/Name eq N.Colour'Red')",
        "/BIC/Z1 eq 'x' and Ledger eq '0L' and Day ge datetime'2025-01-01T00:00'",
    ] {
        assert_eq!(checked(filter), filter);
    }
}

#[test]
fn an_outer_or_is_put_in_brackets() {
    assert_eq!(
        checked("Id eq '1' or Id eq '2'"),
        "(Id eq '1' or Id eq '2')"
    );
    assert_eq!(
        checked("(Id eq '1')OR(Id eq '2')"),
        "((Id eq '1')or(Id eq '2'))"
    );
    assert_eq!(checked("Id eq '1'or'2' eq Id"), "(Id eq '1'or '2' eq Id)");
}

#[test]
fn a_filter_as_people_type_it_is_tidied() {
    assert_eq!(
        checked("$filter=name EQ'a  b'\r\n\tAND net GT 1"),
        "Name eq 'a  b' and Net gt 1"
    );
}

#[test]
fn a_faulty_filter_is_refused_with_advice() {
    for (filter, expected) in [
        (
            "Id eq '1') or (Id ne '1'",
            "closes a bracket that it has not opened",
        ),
        ("(Id eq '1'", "bracket that is never closed"),
        ("Name eq 'O'Neil'", "write a quote twice"),
        ("Name eq 'x''", "write a quote twice"),
        ("Id eq '1' or", "ends with the operator or"),
        ("and Id eq '1'", "begins with the operator and"),
        ("Id = '1'", "Compare with eq"),
        ("Id eq “1”", "plain single quotes"),
        ("Id%20eq%20'1'", "without percent-encoding"),
        ("Id eq '1'&$top=1", "no other query options"),
        ("Id eq 1010", "single quotes: '1010'"),
        ("Id eq DE", "If it is a value, put it in single quotes"),
        ("Nmae eq 'x'", "Did you mean Name?"),
        ("contains(Nmae,'x')", "Did you mean Name?"),
        ("_Itme/any(i:i/Net gt 1)", "not a property"),
        (
            "Note eq 'x'",
            "not filterable. It can be filtered by Id, Name,",
        ),
        ("Ledger ne '0L'", "allows only `eq`"),
        ("Day gt datetime'2025-01-01T00:00'", "`ge` with `le`"),
    ] {
        assert_refused(
            &orders(),
            json!({"entity_set": "Orders", "filter": filter}),
            expected,
        );
    }
}

#[test]
fn no_accepted_filter_lets_an_or_escape() {
    const PIECES: [&str; 14] = [
        "Id", " eq ", "'", "''", "'1'", " or ", "OR", " and ", "(", ")", " ", ":", "ä", "1",
    ];
    let discovery = discover(&orders(), json!([]));
    let mut random = fastrand::Rng::with_seed(1);
    let mut accepted = 0;
    for _ in 0..10_000 {
        let typed: String = (0..random.usize(1..9))
            .filter_map(|_| random.choice(PIECES))
            .collect();
        let Ok(filter) = discovery.check_filter(&discovery.streams[0], &typed) else {
            continue;
        };
        accepted += 1;
        let (mut depth, mut outside) = (0_usize, String::new());
        for character in filter
            .split('\'')
            .step_by(2)
            .collect::<Vec<_>>()
            .join(" ")
            .chars()
        {
            depth = depth + usize::from(character == '(') - usize::from(character == ')');
            outside.push(if depth == 0 && character != ')' {
                character
            } else {
                ' '
            });
        }
        assert!(
            depth == 0 && filter.matches('\'').count() % 2 == 0,
            "{typed}"
        );
        assert!(
            !outside
                .split(' ')
                .any(|word| word.eq_ignore_ascii_case("or")),
            "{typed}"
        );
    }
    assert!(accepted > 500, "only {accepted} filters were accepted");
}
