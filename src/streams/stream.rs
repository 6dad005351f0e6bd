//! A stream, as plain data: all that reading it needs to know.

use chrono::{DateTime, Utc};
use url::Url;

use crate::odata::{Property, Version};

/// An entity set with its settings applied.
#[derive(Clone, Debug)]
pub struct Stream {
    pub name: String,
    pub namespace: String,
    pub source: Source,
    pub tracking: Tracking,
    pub detect_deletes: bool,
    /// The stream's own setting, else the global one.
    pub start_date: Option<DateTime<Utc>>,
    /// The stream's own setting, else the global one.
    pub page_size: usize,
    pub decimals_as_strings: bool,
}

impl Stream {
    /// Whether the stream offers incremental syncs.
    pub fn is_incremental(&self) -> bool {
        self.detect_deletes || !matches!(self.tracking, Tracking::None)
    }

    /// Whether the stream can emit deletes.
    pub fn carries_deletes(&self) -> bool {
        self.detect_deletes || matches!(self.tracking, Tracking::Delta(_))
    }

    /// The columns that identify a row; empty if none do.
    pub fn primary_key(&self) -> &[String] {
        &self.source.key
    }
}

/// A collection of rows in SAP, and what may be asked of it.
#[derive(Clone, Debug)]
pub struct Source {
    pub version: Version,
    pub entity_set: String,
    /// The collection's address, with a view's parameters and without a query.
    pub url: Url,
    /// The columns, in the order of `$metadata`, then the expanded navigations.
    pub properties: Vec<Property>,
    /// Navigation paths to expand, `a/b` when nested.
    pub expand: Vec<String>,
    /// `primary_key`, else the key in `$metadata`. Empty for aggregates and keyless sets.
    pub key: Vec<String>,
    /// The user's filter, checked, and safe to join to others with `and`.
    pub filter: Option<String>,
    /// An aggregate's dimensions: SAP merges rows if one is not selected.
    pub always_selected: Vec<String>,
    /// What `$orderby` may name: the sortable key parts, or an aggregate's sortable dimensions.
    pub order: Vec<String>,
    pub access: Access,
    /// Whether `$metadata` allows `$count`.
    pub countable: bool,
}

impl Source {
    /// The names of all its columns.
    pub fn column_names(&self) -> Vec<String> {
        self.properties.iter().map(|it| it.name.clone()).collect()
    }
}

/// The best way to page that `$metadata` allows.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Access {
    /// The whole key is sortable, and at least its first part can be compared in a filter.
    Keys {
        /// How many leading key parts take `eq`, `ge`, `gt` and `le` with values that SAP sent.
        comparable_parts: usize,
    },
    /// `$skip` and `$top`. `why` ends the sentence "It is read by offsets, because ...".
    Offsets { why: String },
    /// Next links alone. `why` ends the sentence "It is read by next links, because ...".
    Links { why: String },
    /// An ODP provider: `odata.maxpagesize` and next links, with no `$top`, `$skip` or `$orderby`.
    Odp,
}

/// How a stream finds the rows that have changed.
#[derive(Clone, Debug)]
pub enum Tracking {
    None,
    Stamps(Vec<Stamp>),
    Parent(Parent),
    Delta(Delta),
}

/// A property that SAP sets when it creates or changes a row.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Stamp {
    pub property: String,
    pub form: StampForm,
    /// Whether it records the row's creation, and so is set on rows that were never changed.
    pub creation: bool,
    /// False only where `$metadata` says so; SAP may then refuse `eq null`.
    pub nullable: bool,
}

/// How a stamp writes its point in time.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum StampForm {
    Date,
    /// A timestamp without a zone. `precision` counts fraction digits.
    DateTime {
        precision: u8,
    },
    DateTimeOffset {
        precision: u8,
    },
    /// The number `YYYYMMDDhhmmss`, perhaps with a fraction, in UTC.
    DecimalTimestamp,
    /// The text `YYYYMMDDhhmmss`.
    TextTimestamp,
    /// The text `YYYYMMDD`.
    TextDate,
}

/// The set whose stamps stand in for a child's. Each of its key properties is in the child's key.
#[derive(Clone, Debug)]
pub struct Parent {
    /// Without expansions, and without a filter unless SAP requires one.
    pub source: Source,
    pub stamps: Vec<Stamp>,
}

/// An ODP provider's delta queue. Administrators may leave out either helper.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Delta {
    /// The set that lists delta tokens, `DeltaLinksOf…`.
    pub links: Option<Url>,
    /// The function that tells whether the user is subscribed, `SubscribedTo…`.
    pub subscribed: Option<Url>,
    pub skip_initial_load: bool,
}
