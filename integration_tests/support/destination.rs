//! A deduplicating destination, as Airbyte's are: per key the highest cursor wins, whatever the
//! order of arrival.

use std::collections::BTreeMap;

use serde_json::Value;

use super::Run;

/// One stream's table.
#[derive(Clone)]
pub struct Destination {
    stream: String,
    key: Vec<String>,
    rows: BTreeMap<String, Value>,
}

impl Destination {
    pub fn new(stream: &str, key: &[&str]) -> Self {
        Self {
            stream: stream.into(),
            key: key.iter().map(|name| name.to_string()).collect(),
            rows: BTreeMap::new(),
        }
    }

    /// Takes a run's records. Without a cursor, the later record wins.
    pub fn load(&mut self, run: &Run) {
        for data in run.records(&self.stream) {
            let cursor = |row: &Value| row["_ab_cdc_cursor"].as_i64();
            let key = self
                .key
                .iter()
                .map(|name| data[name].clone())
                .collect::<Value>()
                .to_string();
            if cursor(data).is_none()
                || self
                    .rows
                    .get(&key)
                    .is_none_or(|held| cursor(held) < cursor(data))
            {
                self.rows.insert(key, data.clone());
            }
        }
    }

    /// The rows that are not deleted.
    pub fn rows(&self) -> impl Iterator<Item = &Value> {
        self.rows
            .values()
            .filter(|row| row["_ab_cdc_deleted_at"].is_null())
    }

    /// Asserts that these columns equal the simulator's. Their values must look alike in both.
    #[track_caller]
    pub fn assert_equals(&self, expected: &[Value], columns: &[&str]) {
        let project = |rows: &mut dyn Iterator<Item = &Value>| {
            let names = || {
                self.key
                    .iter()
                    .map(String::as_str)
                    .chain(columns.iter().copied())
            };
            let mut lines: Vec<String> = rows
                .map(|row| {
                    names()
                        .map(|name| row[name].clone())
                        .collect::<Value>()
                        .to_string()
                })
                .collect();
            lines.sort();
            lines
        };
        let (ours, theirs) = (project(&mut self.rows()), project(&mut expected.iter()));
        let only = |these: &[String], those: &[String]| -> Vec<String> {
            these
                .iter()
                .filter(|line| those.binary_search(line).is_err())
                .take(10)
                .cloned()
                .collect()
        };
        assert!(
            ours == theirs,
            "missing: {:?}\nsurplus: {:?}",
            only(&theirs, &ours),
            only(&ours, &theirs)
        );
    }
}
