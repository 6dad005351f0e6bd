//! Analytical views, where `$select` decides what a row is.

use std::collections::BTreeMap;

use super::search::Selection;
use crate::data::row::Row;
use crate::data::table::Table;
use crate::data::value::Value;
use crate::data::view::View;

/// Groups by the selected dimensions and sums the measures. `ID` is made from the dimensions.
pub(crate) fn group(table: &Table, selection: &Selection, selected: &[usize]) -> Selection {
    let id = table.known_column("ID");
    let (measures, dimensions): (Vec<usize>, Vec<usize>) = selected
        .iter()
        .filter(|&&column| column != id)
        .partition(|&&column| table.properties[column].measure);
    let mut groups: BTreeMap<Vec<&Value>, Vec<&Row>> = BTreeMap::new();
    for row in selection.rows() {
        groups
            .entry(row.pick(&dimensions).collect())
            .or_default()
            .push(row);
    }
    let total = |rows: &Vec<&Row>| {
        let part = |&column: &usize| {
            let property = &table.properties[column];
            format!(
                "{column}~{}",
                rows[0][column].to_plain(&property.edm, property)
            )
            .replace('"', "")
        };
        let name = Value::text(dimensions.iter().map(part).collect::<Vec<_>>().join("."));
        let sums = measures
            .iter()
            .map(|&column| (column, sum(rows.iter().map(|row| &row[column]))));
        rows[0].with(sums.chain([(id, name)]))
    };
    Selection::whole(View::new(groups.values().map(total).collect()))
}

fn sum<'a>(values: impl Iterator<Item = &'a Value>) -> Value {
    values
        .cloned()
        .reduce(|total, value| add(&total, &value).unwrap_or(total.max(value)))
        .unwrap_or(Value::Null)
}

fn add(a: &Value, b: &Value) -> Option<Value> {
    let (a, b) = match (a, b) {
        (Value::Int(a), Value::Int(b)) => return a.checked_add(*b).map(Value::Int),
        (Value::Number(a), Value::Number(b)) => (&a.text, &b.text),
        _ => return None,
    };
    let parts = [a, b].map(|text| text.split_once('.').unwrap_or((text, "")));
    let scale = parts[0].1.len().max(parts[1].1.len());
    let [a, b] =
        parts.map(|(whole, fraction)| format!("{whole}{fraction:0<scale$}").parse::<i128>().ok());
    let total = a?.checked_add(b?)?;
    let digits = format!("{:0width$}", total.unsigned_abs(), width = scale + 1);
    let (whole, fraction) = digits.split_at(digits.len() - scale);
    Value::number(
        format!("{}{whole}.{fraction}", if total < 0 { "-" } else { "" }).trim_end_matches('.'),
    )
}
