//! The table of figures.

use std::fmt;

const HEADINGS: [&str; 7] = ["Case", "Size", "Figure", "Value", "Target", "Result", "Run"];

/// What a figure must reach.
#[derive(Clone, Copy)]
pub enum Target {
    AtLeast(f64),
    AtMost(f64),
    /// It is shown for comparison.
    None,
}

/// The figures so far. It displays as a Markdown table.
#[derive(Default)]
pub struct Report {
    case: &'static str,
    lines: Vec<[String; 7]>,
    missed: usize,
}

impl Report {
    /// Files the figures that follow under this case.
    pub fn begin(&mut self, case: &'static str) {
        self.case = case;
    }

    /// Adds a figure, with the run that it comes from.
    pub fn add(
        &mut self,
        size: usize,
        figure: &str,
        value: f64,
        target: Target,
        run: impl ToString,
    ) {
        let (target, met) = match target {
            Target::AtLeast(least) => (format!(">= {least}"), Some(value >= least)),
            Target::AtMost(most) => (format!("<= {most}"), Some(value <= most)),
            Target::None => (String::new(), None),
        };
        self.missed += usize::from(met == Some(false));
        let result = met.map_or("", |met| if met { "met" } else { "MISSED" });
        let decimals = if value < 1000.0 {
            1 + usize::from(value < 10.0)
        } else {
            0
        };
        let (size, value) = (size.to_string(), format!("{value:.decimals$}"));
        self.push([&size, figure, &value, &target, result, &run.to_string()]);
    }

    /// Notes that the case could not be finished.
    pub fn failure(&mut self, error: &dyn std::error::Error) {
        eprintln!("{error}");
        self.missed += 1;
        self.push(["", "", "", "", "FAILED", ""]);
    }

    pub fn all_met(&self) -> bool {
        self.missed == 0
    }

    fn push(&mut self, [size, figure, value, target, result, run]: [&str; 6]) {
        eprintln!("        {size}: {figure}: {value} {target} {result} {run}");
        let line = [self.case, size, figure, value, target, result, run];
        self.lines.push(line.map(String::from));
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let widths: [usize; 7] = std::array::from_fn(|column| {
            let cells = self.lines.iter().map(|line| line[column].len());
            cells.fold(HEADINGS[column].len(), usize::max)
        });
        let head = [
            HEADINGS.map(String::from),
            widths.map(|width| "-".repeat(width)),
        ];
        for line in head.iter().chain(&self.lines) {
            for (cell, width) in line.iter().zip(widths) {
                write!(f, "| {cell:width$} ")?;
            }
            writeln!(f, "|")?;
        }
        write!(f, "\n{} missed or failed", self.missed)
    }
}
