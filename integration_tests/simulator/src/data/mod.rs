//! What a system holds: services, tables, rows and values.

pub(crate) mod clock;
pub(crate) mod generate;
pub(crate) mod property;
pub(crate) mod quirks;
pub(crate) mod row;
pub(crate) mod system;
pub(crate) mod table;
pub(crate) mod value;
pub(crate) mod view;
