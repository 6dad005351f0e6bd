use super::*;
use crate::sync::scan::keys::trail::tests::keys;

/// Plays replies to a range with pages of six rows. Gives the rows emitted, and the phase reached.
fn play(parts: usize, replies: &[&str]) -> Result<(Vec<Key>, Phase), Distrust> {
    let mut range = Range::new(
        KeyShape {
            parts,
            comparable_parts: parts,
        },
        6,
        None,
    );
    let mut emitted = Vec::new();
    for reply in replies.iter().map(|reply| keys(reply)) {
        match range.step().expect("a request") {
            Step::LastKeys { .. } => range.take_last_keys(reply)?,
            Step::Rows { .. } => {
                let rows = Rows {
                    keys: reply.clone(),
                    top: 6,
                    has_link: false,
                };
                let fresh = range.take_rows(rows, |key| *key == keys("boundary")[0])?;
                emitted.extend(fresh.into_iter().map(|row| reply[row].clone()));
            }
        }
    }
    Ok((emitted, range.phase))
}

#[test]
fn a_set_that_fits_one_page_ends_with_one_probe() {
    assert_eq!(
        play(1, &["a b c", "c b a"]),
        Ok((keys("a b c"), Phase::Finished))
    );
    assert_eq!(play(1, &["", ""]), Ok((vec![], Phase::Finished)));
}

#[test]
fn a_short_page_without_a_link_is_not_the_end() {
    let replies = ["a b", "d c", "b c", "c d"];
    assert_eq!(play(1, &replies), Ok((keys("a b c d"), Phase::Finished)));
}

#[test]
fn an_ignored_order_or_filter_is_noticed() {
    assert_eq!(play(1, &["a b c", "a b c"]), Err(ORDER_IGNORED));
    assert!(play(1, &["a b c d e f", "z y", "a b c d e f"]).is_err());
    assert!(play(1, &["a a b"]).is_err());
}

#[test]
fn a_deleted_anchor_costs_a_step_back_and_no_row() {
    let replies = ["a b c d e f", "h g c b", "g h", "a b c g h"];
    assert_eq!(
        play(1, &replies),
        Ok((keys("a b c d e f g h"), Phase::Finished))
    );
}

#[test]
fn an_anchor_that_only_the_filter_hides_is_noticed_when_it_comes_again() {
    assert_eq!(
        play(1, &["a b c d e f", "z y", "", "a b c d e f"]),
        Err(ROWS_HIDDEN)
    );
}

#[test]
fn a_last_key_inside_the_page_is_believed_only_if_the_rows_after_it_are_gone() {
    let deleted = play(1, &["a b c d e f", "d c b a", "b c d", "d c b a"]);
    assert_eq!(deleted, Ok((keys("a b c d e f"), Phase::Finished)));
    assert_eq!(
        play(1, &["a b c d e f", "d c b a", "b c d e x y"]),
        Err(ROWS_HIDDEN)
    );
}

#[test]
fn rows_that_keep_arriving_at_the_end_do_not_hold_the_walk() {
    let replies = ["a b c d e f", "g f e d", "d e f g h"];
    assert_eq!(
        play(1, &replies),
        Ok((keys("a b c d e f g h"), Phase::Finished))
    );
}

#[test]
fn a_large_group_is_closed_before_the_walk_jumps_past_it() {
    let group = [
        "1/a 1/b 1/c 1/d 1/e 1/f",
        "2/b 2/a 1/g 1/f",
        "1/d 1/e 1/f 1/g",
    ];
    assert_eq!(play(2, &group).unwrap().1, Phase::Close { scope: 1 });
    let closed = [&group[..], &["1/g 1/f 1/e 1/d"]].concat();
    assert_eq!(play(2, &closed).unwrap().1, Phase::Jump { depth: 0 });
    let all = [&closed[..], &["2/a 2/b", "2/b 2/a 1/g 1/f"]].concat();
    let expected = keys("1/a 1/b 1/c 1/d 1/e 1/f 1/g 2/a 2/b");
    assert_eq!(play(2, &all), Ok((expected, Phase::Finished)));
}

#[test]
fn a_row_deleted_just_before_the_last_does_not_hide_the_end() {
    let group = [
        "1/a 1/b 1/c 1/d 1/e 1/f",
        "1/g 1/f 1/e 1/d",
        "1/d 1/e 1/f 1/g",
    ];
    let last_keys = "1/g 1/f 1/e 1/c";
    let replies = [&group[..], &[last_keys, "1/e 1/f 1/g", "", last_keys]].concat();
    assert_eq!(play(2, &replies).unwrap().1, Phase::Finished);
}

#[test]
fn a_probe_that_shows_an_unseen_row_before_the_last_is_not_the_end() {
    let inserted = ["a c", "c b a", "a b c", "c b a"];
    assert_eq!(play(1, &inserted), Ok((keys("a c a b c"), Phase::Finished)));
    let unsorted = ["h d a", "h f", "h", "h f", "h f", "h f"];
    assert_eq!(play(1, &unsorted), Err(ORDER_IGNORED));
}

#[test]
fn a_range_ends_just_before_the_next_one_starts() {
    let met = Phase::Met(keys("boundary").remove(0));
    assert_eq!(
        play(1, &["a b boundary c d e", "z y"]),
        Ok((keys("a b"), met))
    );
}
