//! Keeps stream names unique across services.

use std::collections::HashSet;

/// The names given out so far.
#[derive(Default)]
pub struct Names(HashSet<String>);

impl Names {
    /// The name itself if it is free, or else the name with `_` and the namespace appended.
    pub fn claim(&mut self, name: &str, namespace: &str) -> String {
        let mut name = name.to_owned();
        while !self.0.insert(name.clone()) {
            name = format!("{name}_{namespace}");
        }
        name
    }
}

/// Whether two names in one namespace differ at most by the suffix that [`Names::claim`] adds.
/// Which of them a stream has depends on the other services that are loaded.
pub fn differ_by_suffix(a: &str, b: &str, namespace: &str) -> bool {
    let suffix = format!("_{namespace}");
    a.trim_end_matches(&suffix) == b.trim_end_matches(&suffix)
}
