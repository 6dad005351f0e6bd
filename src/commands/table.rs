//! Output for people: a table on a terminal, and JSON lines anywhere else.

use std::io::{self, ErrorKind as IoErrorKind, Write};

use ::console::{Alignment, Term, measure_text_width, pad_str, truncate_str};

use crate::error::{Error, ErrorKind, Result};
use crate::terminal::is_obeyed;

const GAP: &str = "  ";

/// A heading and the cells below it. They hold SAP's text as it came.
pub struct Column {
    pub heading: String,
    pub cells: Vec<String>,
}

/// The terminal's width, if stdout is a terminal.
pub fn terminal_width() -> Option<usize> {
    let terminal = Term::stdout();
    terminal.is_term().then(|| terminal.size().1.into())
}

/// Writes lines to stdout. A reader that has seen enough, such as `head`, is no failure.
pub fn print(lines: impl IntoIterator<Item = String>) -> Result<()> {
    let mut stdout = io::stdout().lock();
    match lines
        .into_iter()
        .try_for_each(|line| writeln!(stdout, "{line}"))
    {
        Err(cause) if cause.kind() != IoErrorKind::BrokenPipe => Err(Error::new(
            ErrorKind::Interrupted,
            format!("The output cannot be written: {cause}."),
        )),
        _ => Ok(()),
    }
}

/// The lines of a table whose cells are cut at `cell_width`. Columns that do not fit into `width`
/// continue in further blocks, each of which begins with the first column again.
pub fn render(columns: &[Column], width: usize, cell_width: usize) -> Vec<String> {
    let mut columns = columns.iter().map(|column| padded(column, cell_width));
    let Some(first) = columns.next() else {
        return Vec::new();
    };
    let width_of = |lines: &[String]| lines.first().map_or(0, |line| measure_text_width(line));
    let (mut lines, mut block) = (Vec::new(), first.clone());
    for (position, column) in columns.enumerate() {
        if position > 0 && width_of(&block) + GAP.len() + width_of(&column) > width {
            lines.append(&mut block);
            lines.push(String::new());
            block.clone_from(&first);
        }
        for (line, cell) in block.iter_mut().zip(column) {
            *line += GAP;
            *line += &cell;
        }
    }
    lines
        .iter()
        .chain(&block)
        .map(|line| line.trim_end().into())
        .collect()
}

/// A column's heading, a rule and its cells, all of one width.
fn padded(column: &Column, cell_width: usize) -> Vec<String> {
    let cell = |text: &String| truncate_str(&printable(text), cell_width, "…").into_owned();
    let mut lines = vec![printable(&column.heading)];
    lines.extend(column.cells.iter().map(cell));
    let width = lines
        .iter()
        .map(|line| measure_text_width(line))
        .max()
        .unwrap_or(0);
    lines.insert(1, "─".repeat(width));
    lines
        .iter()
        .map(|line| pad_str(line, width, Alignment::Left, None).into_owned())
        .collect()
}

/// Spells out the characters that a terminal would obey: controls, and changes of direction.
fn printable(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for character in text.chars() {
        if is_obeyed(character) {
            shown.extend(character.escape_default());
        } else {
            shown.push(character);
        }
    }
    shown
}

#[cfg(test)]
mod tests {
    use super::*;

    fn column(heading: &str, cell: &str) -> Column {
        Column {
            heading: heading.into(),
            cells: vec![cell.into()],
        }
    }

    #[test]
    fn columns_line_up_and_continue_in_blocks() {
        let columns = [
            column("#", "1"),
            column("City", "東京都"),
            column("Id", "7"),
            column("Name", "Nordlicht AG"),
        ];
        assert_eq!(
            render(&columns, 20, 8),
            [
                "#  City    Id",
                "─  ──────  ──",
                "1  東京都  7",
                "",
                "#  Name",
                "─  ────────",
                "1  Nordlic…"
            ]
        );
    }

    #[test]
    fn text_cannot_steer_the_terminal() {
        let lines = render(&[column("A\u{9b}", "\u{1b}[2J\r\n\u{202e}")], 80, 80);
        assert_eq!(
            [&lines[0], &lines[2]],
            [r"A\u{9b}", r"\u{1b}[2J\r\n\u{202e}"]
        );
    }
}
