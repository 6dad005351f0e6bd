//! What a service's `$metadata` says, as far as reading needs it.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use super::{EdmType, Property, Version};

/// A service's entity sets, with every name resolved.
#[derive(Debug)]
pub struct Model {
    pub version: Version,
    /// In the document's order.
    pub sets: Vec<EntitySet>,
    pub broken_sets: Vec<BrokenSet>,
    pub functions: Vec<Function>,
    /// The sound entity types by qualified name, for following navigations.
    pub entity_types: HashMap<String, Arc<EntityType>>,
}

/// A collection of rows. For a view with parameters, these are the rows behind the parameters.
#[derive(Clone, Debug)]
pub struct EntitySet {
    pub name: String,
    pub entity_type: Arc<EntityType>,
    pub capabilities: Capabilities,
    pub view: Option<View>,
}

impl EntitySet {
    /// The other name under which V2 lists a view's rows.
    pub fn result_set(&self) -> Option<&str> {
        self.view.as_ref()?.result_set.as_deref()
    }
}

/// An entity set whose description cannot be used.
#[derive(Debug)]
pub struct BrokenSet {
    pub name: String,
    /// A clause such as "the type X is not defined".
    pub reason: String,
}

/// The way from a view's parameters to its rows: `View(P_X='EUR')/Set`.
#[derive(Clone, Debug)]
pub struct View {
    pub parameters: Vec<Field>,
    pub navigation: String,
    /// V2 also lists the rows as an entity set, which cannot be read without the parameters.
    pub result_set: Option<String>,
}

/// A V2 function import that is called with GET and takes no parameters.
#[derive(Debug)]
pub struct Function {
    pub name: String,
    pub returns: EdmType,
}

/// The shape of a row, with inherited members first.
#[derive(Debug)]
pub struct EntityType {
    /// Qualified by its namespace.
    pub name: String,
    /// Empty if there is none, or if it is not made of the type's own scalar properties.
    pub key: Vec<String>,
    pub fields: Vec<Field>,
    pub navigations: Vec<Navigation>,
    pub semantics: Semantics,
    /// The properties annotated as `Common.ChangedAt` and `Common.CreatedAt`.
    pub changed_at: Option<String>,
    pub created_at: Option<String>,
    /// What V2 attributes on the properties forbid or demand, for every set of this type.
    pub(super) capabilities: Capabilities,
    /// The columns that a row has, counting those of complex properties.
    pub(super) columns: usize,
    pub(super) positions: HashMap<String, usize>,
}

impl EntityType {
    /// The property of exactly this name.
    pub fn field(&self, name: &str) -> Option<&Field> {
        self.fields.get(*self.positions.get(name)?)
    }

    /// The names of all properties, in the document's order.
    pub fn field_names(&self) -> impl Iterator<Item = &str> + Clone {
        self.fields.iter().map(Field::name)
    }

    /// The navigation of exactly this name.
    pub fn navigation(&self, name: &str) -> Option<&Navigation> {
        self.navigations.iter().find(|it| it.name == name)
    }
}

/// What the instances of an entity type stand for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Semantics {
    Rows,
    /// Groups, by whichever dimensions are selected.
    Aggregate,
    /// The parameters of a view.
    Parameters,
}

/// A property of an entity type, with the part it plays.
#[derive(Clone, Debug)]
pub struct Field {
    pub property: Property,
    pub role: Role,
    pub nullable: bool,
    /// The value of a view parameter that is not given.
    pub default: Option<String>,
}

impl Field {
    pub fn name(&self) -> &str {
        &self.property.name
    }

    pub fn edm_type(&self) -> &EdmType {
        &self.property.edm_type
    }
}

/// A property's part in an aggregate or a cube.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    None,
    Dimension,
    Measure,
}

/// A link from a row to related rows.
#[derive(Clone, Debug)]
pub struct Navigation {
    pub name: String,
    /// The qualified name of the related entity type.
    pub target: String,
    pub to_many: bool,
}

/// What may be asked of an entity set. The default restricts nothing.
#[derive(Clone, Debug, Default)]
pub struct Capabilities {
    pub not_addressable: bool,
    pub no_top: bool,
    pub no_skip: bool,
    pub no_count: bool,
    pub requires_filter: bool,
    pub required_in_filter: Vec<String>,
    pub tracks_changes: bool,
    pub(super) no_filter: bool,
    pub(super) no_sort: bool,
    pub(super) no_expand: bool,
    pub(super) filter_restrictions: HashMap<String, Filtering>,
    pub(super) unsortable: HashSet<String>,
    pub(super) unexpandable: HashSet<String>,
}

impl Capabilities {
    /// What a filter may do with a property.
    pub fn filtering(&self, property: &str) -> Filtering {
        match self.filter_restrictions.get(property) {
            _ if self.no_filter => Filtering::None,
            Some(restriction) => *restriction,
            None => Filtering::Any,
        }
    }

    pub fn is_sortable(&self, property: &str) -> bool {
        !self.no_sort && !self.unsortable.contains(property)
    }

    pub fn is_expandable(&self, path: &str) -> bool {
        !self.no_expand && !self.unexpandable.contains(path)
    }

    /// Records a restriction, unless the property cannot be filtered at all.
    pub(super) fn restrict(&mut self, property: &str, filtering: Filtering) {
        if self.filter_restrictions.get(property) != Some(&Filtering::None) {
            self.filter_restrictions.insert(property.into(), filtering);
        }
    }
}

/// The filter expressions that a property accepts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Filtering {
    Any,
    /// Comparisons and intervals, joined by `or`.
    MultiRange,
    /// One comparison or one interval.
    SingleRange,
    /// One `ge` with one `le`, or one `eq`.
    Interval,
    /// `eq`, joined by `or`.
    MultiValue,
    /// One `eq`.
    SingleValue,
    /// `startswith`, `endswith` and `contains`.
    Search,
    None,
}

impl Filtering {
    /// Whether any comparison may stand alone, as in `a ge x`.
    pub fn allows_open_range(self) -> bool {
        matches!(self, Self::Any | Self::MultiRange | Self::SingleRange)
    }

    /// Whether `a eq x or a eq y` is allowed.
    pub fn allows_value_list(self) -> bool {
        matches!(self, Self::Any | Self::MultiRange | Self::MultiValue)
    }
}
