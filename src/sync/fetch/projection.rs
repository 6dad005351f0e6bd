//! Which properties a reader asks for.

use std::sync::MutexGuard;
use std::sync::atomic::AtomicBool;

use super::page_size::PageSize;
use crate::record::{Plan, PlanSpec};
use crate::shared::Shared;
use crate::streams::{Access, Source, Stream};

/// What is wanted of each row, besides its key.
#[derive(Clone, Copy, Default)]
pub struct Wanted<'a> {
    /// Emitted.
    pub columns: &'a [String],
    /// Looked at, such as stamps.
    pub watched: &'a [String],
}

/// A choice of properties, and the pages that come of it.
pub struct Projection {
    pub plan: Plan,
    pub select: Vec<String>,
    pub insists_on_select: AtomicBool,
    pub expand: Vec<String>,
    /// Pages without columns are small and are held across requests, so they stay out of the pool.
    pub pooled: bool,
    size: Shared<PageSize>,
}

impl Projection {
    pub fn new(stream: &Stream, source: &Source, wanted: Wanted<'_>) -> Self {
        let plan = Plan::new(PlanSpec {
            stream: &stream.name,
            version: source.version,
            properties: &source.properties,
            columns: wanted.columns,
            key: &source.key,
            watched: wanted.watched,
            decimals_as_strings: stream.decimals_as_strings,
        });
        let needed = [
            wanted.columns,
            wanted.watched,
            &source.key,
            &source.always_selected,
        ];
        let names = source.properties.iter().map(|property| &property.name);
        let mut select: Vec<String> = names
            .filter(|name| needed.iter().any(|list| list.contains(name)))
            .cloned()
            .collect();
        // `$select` would take the slashes in a name such as `/BIC/ZTEXT` for a path.
        let is_unspeakable = select.iter().any(|name| name.contains('/'));
        if is_unspeakable
            || (source.access == Access::Odp && select.len() == source.properties.len())
        {
            select.clear();
        }
        let is_wanted = |path: &&String| {
            wanted
                .columns
                .iter()
                .any(|c| path.split('/').next() == Some(c))
        };
        Self {
            size: Shared::new(PageSize::new(stream.page_size, plan.estimated_row_bytes())),
            plan,
            select,
            insists_on_select: AtomicBool::new(false),
            expand: source.expand.iter().filter(is_wanted).cloned().collect(),
            pooled: !wanted.columns.is_empty(),
        }
    }

    pub fn size(&self) -> MutexGuard<'_, PageSize> {
        self.size.lock()
    }
}
