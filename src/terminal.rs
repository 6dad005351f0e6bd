//! What text from outside must not bring to a terminal.

/// Whether a terminal would obey the character: a control, a line break or a change of direction.
pub fn is_obeyed(character: char) -> bool {
    character.is_control() || matches!(character, '\u{2028}'..='\u{202E}' | '\u{2066}'..='\u{2069}')
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn controls_and_changes_of_direction_are_obeyed_but_letters_are_not() {
        assert!(
            "\u{1b}\r\u{9b}\u{2028}\u{202E}\u{2066}"
                .chars()
                .all(is_obeyed)
        );
        assert!(!"aß 語א…".chars().any(is_obeyed));
    }
}
