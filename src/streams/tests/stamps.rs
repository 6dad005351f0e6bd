use serde_json::json;

use super::{assert_refused, set, stream};
use crate::streams::{Stamp, StampForm, Tracking};

const DATE: &str = "DateTime sap:display-format='Date'";

fn stamps(name: &str, members: &[&str], change_stamps: &[&str]) -> Vec<Stamp> {
    let members: Vec<_> = members.iter().map(|it| it.replace("Day", DATE)).collect();
    let members: Vec<_> = members.iter().map(String::as_str).collect();
    match &stream(
        &[set(name, &members)],
        json!({"entity_set": name, "change_stamps": change_stamps}),
    )
    .tracking
    {
        Tracking::Stamps(stamps) => stamps.clone(),
        _ => Vec::new(),
    }
}

fn recognised(members: &[&str]) -> Vec<String> {
    let stamps = stamps("A_Order", &[&["*OrderId:String"], members].concat(), &[]);
    stamps.into_iter().map(|it| it.property).collect()
}

#[test]
fn all_change_and_creation_stamps_are_read_and_of_a_pair_the_date() {
    let members = [
        "*Id:String",
        "CreationDate:Day",
        "CreationTime:Time",
        "LastChangeDate:Day",
        "LastChangeTime:Time",
        "LastChangeDateTime:DateTimeOffset Precision='7'",
    ];
    let found = stamps("A_Order", &members, &[]);
    assert_eq!(
        found
            .iter()
            .map(|it| (&*it.property, it.form, it.creation))
            .collect::<Vec<_>>(),
        [
            ("LastChangeDate", StampForm::Date, false),
            (
                "LastChangeDateTime",
                StampForm::DateTimeOffset { precision: 7 },
                false
            ),
            ("CreationDate", StampForm::Date, true),
        ]
    );
}

#[test]
fn a_stamp_is_known_by_its_name_and_takes_its_form_from_its_type() {
    for (member, form) in [
        (
            "LocalLastChangedAt:DateTimeOffset",
            StampForm::DateTimeOffset { precision: 0 },
        ),
        (
            "LastChangedAtOrder:DateTimeOffset",
            StampForm::DateTimeOffset { precision: 0 },
        ),
        (
            "OrderIdLastChgdDateTime:DateTime",
            StampForm::DateTime { precision: 0 },
        ),
        (
            "CHANGED_AT:DateTime Precision='7'",
            StampForm::DateTime { precision: 7 },
        ),
        ("ChangedOn:DateTime", StampForm::Date),
        ("LastChangeDate:DateTime Precision='7'", StampForm::Date),
        (
            "LastChangeTime:Decimal Precision='15' Scale='0'",
            StampForm::DecimalTimestamp,
        ),
        (
            "LastChangeUTCDateTime:Decimal Precision='21' Scale='7'",
            StampForm::DecimalTimestamp,
        ),
        (
            "LastChangeDateTime:String MaxLength='14'",
            StampForm::TextTimestamp,
        ),
        ("LastChangeDate:String MaxLength='8'", StampForm::TextDate),
    ] {
        let found = stamps("A_Order", &["*OrderId:String", member], &[]);
        assert_eq!(
            found.iter().map(|it| it.form).collect::<Vec<_>>(),
            [form],
            "{member}"
        );
    }
}

#[test]
fn a_word_for_time_elsewhere_in_the_name_does_not_turn_days_into_moments() {
    for (set, name) in [
        ("A_TimeSheet", "TimeSheetLastChangeDate"),
        ("A_TimeSheet", "LastChangeDateTimeSheet"),
        ("A_Department", "DepartmentLastChangeDate"),
        ("A_Department", "DepartmentLastChanged"),
    ] {
        let found = stamps(set, &["*OrderId:String", &format!("{name}:DateTime")], &[]);
        let forms: Vec<_> = found.iter().map(|it| it.form).collect();
        assert_eq!(forms, [StampForm::Date], "{name}");
    }
}

#[test]
fn an_annotation_makes_a_stamp_of_any_name() {
    let members = [
        "Touched:DateTimeOffset",
        "<Annotation Term='Common.ChangedAt' Path='Touched'/>",
    ];
    assert_eq!(recognised(&members), ["Touched"]);
}

#[test]
fn what_only_looks_like_a_change_stamp_is_none() {
    for member in [
        "CreationDateTime:DateTimeOffset",
        "ValidityStartDate:Day",
        "ChangeNumberValidFromDate:Day",
        "ExchangeDate:Day",
        "PriceLastChangeDate:Day",
        "DraftEntityLastChangeDateTime:DateTimeOffset",
        "LastChangedByUser:String MaxLength='14'",
        "Change:String MaxLength='14'",
        "LastChangeTime:String MaxLength='8'",
        "LastChangeDate:String MaxLength='10'",
        "LastChangeDateTime:Time",
        "LastChangeTime:Decimal Precision='6'",
        "LastChangeDate:Day sap:filterable='false'",
        "LastChangeDate:Day sap:filter-restriction='interval'",
        "LastChangeDate:Day sap:filter-restriction='single-value'",
    ] {
        assert_eq!(recognised(&[member]), [""; 0], "{member}");
    }
}

#[test]
fn a_parents_stamp_on_a_child_is_not_the_childs() {
    let members = ["*Order:String", "*Item:String", "OrderLastChangeDate:Day"];
    assert_eq!(stamps("A_OrderItem", &members, &[]), []);
}

#[test]
fn a_set_whose_new_rows_could_be_missed_is_not_incremental() {
    assert_eq!(
        recognised(&[
            "LastChangeDate:Day",
            "CreationDate:Day sap:filterable='false'"
        ]),
        [""; 0]
    );
    assert_eq!(stamps("Keyless", &["LastChangeDate:Day"], &[]), []);
}

#[test]
fn change_stamps_replaces_what_would_be_recognised() {
    let members = [
        "*Id:String",
        "LastChangeDate:Day",
        "Posted:Decimal Precision='15'",
        "CreationDate:Day",
    ];
    let found = stamps("A_Order", &members, &["posted", "CreationDate, Posted"]);
    assert_eq!(
        found
            .iter()
            .map(|it| (&*it.property, it.creation))
            .collect::<Vec<_>>(),
        [("Posted", false), ("CreationDate", true)]
    );
}

#[test]
fn change_stamps_must_be_filterable_points_in_time() {
    let parts = [set(
        "Rows",
        &[
            "*Id:String",
            "Clock:Time",
            "Hidden:DateTime sap:filterable='false'",
        ],
    )];
    for (stamp, expected) in [
        (
            "Hiden",
            "not a property of the entity set. Did you mean Hidden?",
        ),
        ("Hidden", "filtered with `ge`"),
        ("Clock", "name the date"),
        ("Id", "is no date or timestamp"),
    ] {
        assert_refused(
            &parts,
            json!({"entity_set": "Rows", "change_stamps": [stamp]}),
            expected,
        );
    }
}
