//! How one entity set pages, and how it misbehaves.

/// Switches that `$metadata` does not show. The default is a faultless set without a page cap.
#[derive(Debug, Clone, Default)]
pub struct Quirks {
    /// Rows in a page when there is no `$top`.
    pub default_page: Option<usize>,
    /// Most rows in any page.
    pub max_page: Option<usize>,
    /// A capped page comes without a next link.
    pub omit_link: bool,
    /// Most rows of this set inside an expanded parent; a nested next link gives the rest.
    pub nested_page: Option<usize>,
    /// `$filter` is checked and then ignored.
    pub ignore_filter: bool,
    /// `$orderby` is checked and then ignored.
    pub ignore_orderby: bool,
    /// `$skip` is ignored; next links still work.
    pub ignore_skip: bool,
    /// `$top` is ignored; page caps still apply.
    pub ignore_top: bool,
    /// A filter with an `or` across properties is dropped whole.
    pub drop_or: bool,
    /// Properties whose conversion exit applies to output but not to filter literals.
    pub unconverted_in_filter: Vec<String>,
    /// Properties refused in `$filter`, though `$metadata` allows them.
    pub refuse_filter_on: Vec<String>,
    /// Properties refused in `$orderby`, though `$metadata` allows them.
    pub refuse_order_on: Vec<String>,
    /// The order of whatever `$orderby` leaves tied.
    pub natural_order: NaturalOrder,
    /// Every n-th page (n from 2) is empty and links to where it should have begun.
    pub empty_page_every: Option<usize>,
    /// Next links that never reach the end.
    pub link_loop: Option<LinkLoop>,
    /// The form of next and delta links.
    pub link_style: LinkStyle,
    /// Links leave out `sap-client`.
    pub link_without_client: bool,
    /// Links keep the previous token as `%24skiptoken` before the new `$skiptoken`.
    pub repeat_skiptoken: bool,
    /// `/$count` and inline counts give 500.
    pub failing_count: bool,
    /// A page of more rows than this gives a short dump.
    pub dump_above: Option<usize>,
    /// A page of more rows than this never arrives.
    pub stall_above: Option<usize>,
}

/// The order in which the database happens to return rows.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub enum NaturalOrder {
    /// Ascending by key.
    #[default]
    Key,
    /// Descending by key.
    Reversed,
    /// Unrelated to the key, but the same in every request; holds a seed.
    Shuffled(u64),
    /// Ascending by key, but one row in eight comes last, as if inserted later; holds a seed.
    MostlyKey(u64),
    /// Different in every request.
    Unstable,
}

/// Where a looping next link leads.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum LinkLoop {
    /// The second page links to itself.
    ToItself,
    /// The second page links to the first.
    ToStart,
}

/// How a link names its target.
#[derive(Debug, Clone, Default, PartialEq)]
pub enum LinkStyle {
    /// With the scheme and host of the request.
    #[default]
    Absolute,
    /// A path from the root, without a host.
    Path,
    /// Relative to the service.
    Relative,
    /// With this scheme, host and port, as behind a proxy, and without the proxy's path prefix.
    Origin(String),
}
