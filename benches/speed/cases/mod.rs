//! What is measured. Each case runs at two sizes.

mod fast;
mod overhead;
mod slow;

use crate::report::Report;
use crate::{Result, Settings};

/// A group of figures that can be run by itself.
pub struct Case {
    pub name: &'static str,
    pub run: fn(&Settings, &mut Report) -> Result,
}

pub const CASES: [Case; 15] = [
    case("peers", fast::against_peers),
    case("shapes", fast::shapes),
    case("memory", fast::memory),
    case("slow-speedup", slow::speedup),
    case("slow-orders", slow::orders),
    case("slow-items", slow::items),
    case("slow-ledger", slow::ledger),
    case("slow-guids", slow::guids),
    case("slow-gaps", slow::gaps),
    case("slow-incremental", slow::incremental),
    case("slow-odp", slow::odp),
    case("small-streams", overhead::small_streams),
    case("unchanged", overhead::unchanged),
    case("spec", overhead::spec),
    case("discover", overhead::discover),
];

const fn case(name: &'static str, run: fn(&Settings, &mut Report) -> Result) -> Case {
    Case { name, run }
}
