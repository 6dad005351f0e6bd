//! What a seed stands for, and whether such a service can be read at all.

use std::fmt;

use chrono::TimeDelta;
use fastrand::Rng;
use sap_simulator::{
    DeltaLink, Images, LinkLoop, LinkStyle, NaturalOrder, Odp, Quirks, Replay, Version,
};

use crate::keys::{Kind, Part};
use crate::stamps::Stamps;

/// How the stream is synced.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Mode {
    FullRefresh,
    Stamped(Stamps),
    /// By the stamps of a parent, whose key is this many leading parts of the stream's.
    Parent(Stamps, usize),
    /// Incremental only through `detect_deletes`.
    Unstamped,
    Delta,
    /// Full refresh of an ODP provider.
    UntrackedProvider,
}

/// A limit that `$metadata` declares, on a key part if it names one.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Limit {
    Unsortable(usize),
    Unfilterable(usize),
    IntervalOnly(usize),
    NotPageable,
    NotCountable,
    NoKey,
}

/// What goes wrong with the requests of one sync.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Trouble {
    None,
    /// Up to this many faults that a retry cures.
    Passing(usize),
    /// One request never gets its answer.
    Stall,
    /// The n-th request gets an answer that need not be retried.
    Once(usize),
    /// Every request fails from the n-th on.
    Lasting(usize),
}

/// One run of `read`, and what happens before it.
#[derive(Debug, Clone)]
pub struct Sync {
    pub pause: TimeDelta,
    pub changes_before: usize,
    /// Most changes made while it runs.
    pub changes_during: usize,
    pub trouble: Trouble,
    /// Replies are held back at random, so that parallel requests overtake each other.
    pub jitter: bool,
    /// The destination gets only part of the output.
    pub crash: bool,
    /// It starts from an older state than the last.
    pub rewind: bool,
    /// Somebody else replaces or deletes the ODP subscription first.
    pub lose_subscription: bool,
}

#[derive(Debug, Clone)]
pub struct Scenario {
    pub seed: u64,
    pub version: Version,
    pub mode: Mode,
    pub key: Vec<Part>,
    pub rows: usize,
    pub page_size: usize,
    pub concurrency: usize,
    pub lookback: TimeDelta,
    pub zone: TimeDelta,
    pub gzip: bool,
    /// The user's filter selects two of three categories.
    pub filtered: bool,
    pub detect_deletes: bool,
    pub skip_initial_load: bool,
    pub limit: Option<Limit>,
    pub quirks: Quirks,
    pub odp: Odp,
    pub syncs: Vec<Sync>,
}

pub fn pick<T: Clone>(rng: &mut Rng, options: &[T]) -> T {
    options[rng.usize(..options.len())].clone()
}

pub fn one_in(rng: &mut Rng, n: u32) -> bool {
    rng.u32(..n) == 0
}

impl Scenario {
    pub fn draw(seed: u64) -> Self {
        let rng = &mut Rng::with_seed(seed);
        let page_size = pick(rng, &[2, 3, 4, 5, 6, 8, 8, 10, 13, 20, 5000]);
        let rows = if one_in(rng, 8) {
            rng.usize(..4)
        } else {
            rng.usize(..=(9 * page_size).min(120))
        };
        let (stamps, kind) = (pick(rng, &Stamps::ALL), rng.u8(..20));
        let key = Part::draw_key(rng, if matches!(kind, 12..15) { 2 } else { 1 }, rows);
        let mode = match kind {
            0..5 => Mode::FullRefresh,
            5..12 => Mode::Stamped(stamps),
            12..15 => Mode::Parent(stamps, rng.usize(1..key.len())),
            15 => Mode::Unstamped,
            _ if one_in(rng, 12) => Mode::UntrackedProvider,
            _ => Mode::Delta,
        };
        let is_provider = matches!(mode, Mode::Delta | Mode::UntrackedProvider);
        let mut scenario = Self {
            seed,
            version: if is_provider || rng.bool() {
                Version::V2
            } else {
                Version::V4
            },
            mode,
            key,
            rows,
            page_size,
            concurrency: pick(rng, &[1, 2, 3, 4, 4, 8]),
            lookback: TimeDelta::minutes(pick(rng, &[5, 60])),
            zone: TimeDelta::minutes(pick(rng, &[0, 60, 330, 14 * 60, -5 * 60, -12 * 60])),
            gzip: one_in(rng, 8),
            filtered: one_in(rng, 5),
            detect_deletes: mode == Mode::Unstamped
                || (matches!(mode, Mode::Stamped(_) | Mode::Parent(..)) && one_in(rng, 3)),
            skip_initial_load: mode == Mode::Delta && one_in(rng, 8),
            limit: None,
            quirks: draw_paging(rng, page_size),
            odp: if is_provider {
                draw_odp(rng)
            } else {
                Odp::default()
            },
            syncs: Vec::new(),
        };
        if is_provider {
            scenario.quirks.omit_link = false;
        } else if one_in(rng, 5) {
            scenario.set_trap(rng);
        } else {
            (0..pick(rng, &[0, 0, 0, 1, 1, 2, 3])).for_each(|_| scenario.add_misbehaviour(rng));
        }
        // Nothing can tell that a user's own filter is ignored.
        scenario.filtered &= !scenario.quirks.ignore_filter;
        // A dump that no smaller page avoids would only spend the connector's half minute of retries.
        if scenario.keys_work() && !scenario.quirks.ignore_top && one_in(rng, 12) {
            scenario.quirks.dump_above = Some(rng.usize(6..12));
        }
        let count = rng.usize(2..=if mode == Mode::Delta { 6 } else { 4 });
        scenario.syncs = (1..=count)
            .map(|number| scenario.draw_sync(rng, number == count))
            .collect();
        scenario
    }

    /// A service on which a careless walk loses rows and still seems to end well, with no count to
    /// give the loss away.
    fn set_trap(&mut self, rng: &mut Rng) {
        self.quirks.failing_count = true;
        self.quirks.ignore_skip = one_in(rng, 3);
        if rng.bool() {
            // A bound without its zeros passes over the other numbers, and lands on the names.
            let part = rng.usize(..self.key.len());
            self.key[part].kind = Kind::PaddedOrName;
            self.quirks.unconverted_in_filter.push(Part::name(part));
        } else {
            self.quirks.ignore_orderby = true;
            self.quirks.natural_order = NaturalOrder::MostlyKey(self.seed);
        }
    }

    fn add_misbehaviour(&mut self, rng: &mut Rng) {
        let quirks = &mut self.quirks;
        let part = rng.usize(..self.key.len());
        // A parent needs to find its children, so only their own key parts may refuse a filter.
        let own_part = if let Mode::Parent(_, shared) = self.mode {
            part.max(shared)
        } else {
            part
        };
        match rng.u8(..20) {
            0..2 => quirks.ignore_filter = true,
            2..5 => {
                quirks.ignore_orderby = true;
                quirks.natural_order = pick(
                    rng,
                    &[
                        NaturalOrder::Key,
                        NaturalOrder::Reversed,
                        NaturalOrder::Shuffled(self.seed),
                        quirks.natural_order,
                    ],
                );
            }
            5..7 => quirks.ignore_skip = true,
            7 => quirks.ignore_top = true,
            8 => quirks.drop_or = true,
            9..12 => quirks
                .unconverted_in_filter
                .extend(self.key[part].is_padded().then(|| Part::name(part))),
            12 => quirks.refuse_filter_on.push(Part::name(own_part)),
            13 => quirks.refuse_order_on.push(Part::name(part)),
            14 => quirks.link_loop = Some(pick(rng, &[LinkLoop::ToItself, LinkLoop::ToStart])),
            15 => quirks.failing_count = true,
            // Outside a key, a record shows a decimal as a number.
            16 if self.mode == Mode::FullRefresh
                && self.key.iter().all(|part| part.kind != Kind::Decimal) =>
            {
                self.limit = Some(Limit::NoKey)
            }
            _ => {
                let limits = [
                    Limit::Unsortable(part),
                    Limit::Unfilterable(own_part),
                    Limit::IntervalOnly(own_part),
                    Limit::NotPageable,
                    Limit::NotCountable,
                ];
                self.limit = Some(pick(rng, &limits));
            }
        }
    }

    fn draw_sync(&self, rng: &mut Rng, is_last: bool) -> Sync {
        let is_delta = self.mode == Mode::Delta;
        // Without the list of tokens, nothing shows that a replay has been purged.
        let longest_pause = if self.odp.omit_links_set && !self.odp.unlist_purged {
            7200
        } else {
            180_000
        };
        let request = rng.usize(2..20);
        let trouble = match rng.u8(..100) {
            0..18 => Trouble::Passing(rng.usize(1..=3)),
            18 if one_in(rng, 3) => Trouble::Stall,
            19..26 if !is_last => Trouble::Once(request),
            26..36 if !is_last => Trouble::Lasting(request),
            _ => Trouble::None,
        };
        Sync {
            pause: TimeDelta::seconds(pick(rng, &[2, 2, 90, 1200, 7200, longest_pause])),
            changes_before: pick(rng, &[0, 1, 2, 5, 12, 30]),
            changes_during: pick(rng, &[0, 0, 0, 1, 3, 8]),
            trouble,
            jitter: !one_in(rng, 3),
            crash: !is_last && rng.bool(),
            rewind: is_delta && one_in(rng, 4),
            lose_subscription: is_delta && one_in(rng, 20),
        }
    }

    pub fn is_incremental(&self) -> bool {
        !matches!(self.mode, Mode::FullRefresh | Mode::UntrackedProvider)
    }

    pub fn is_provider(&self) -> bool {
        matches!(self.mode, Mode::Delta | Mode::UntrackedProvider)
    }

    pub fn carries_deletes(&self) -> bool {
        self.detect_deletes || self.mode == Mode::Delta
    }

    /// Whether the service sorts by its whole key and continues from any key that it sent.
    pub fn keys_work(&self) -> bool {
        let quirks = &self.quirks;
        let filters_by_key = !quirks.ignore_filter
            && quirks.unconverted_in_filter.is_empty()
            && quirks.refuse_filter_on.is_empty();
        filters_by_key
            && self.sorts_by_key()
            && matches!(self.limit, None | Some(Limit::NotCountable))
            && self
                .key
                .iter()
                .all(|part| part.can_be_a_bound(self.version))
    }

    /// Whether `$skip` leads through the rows in a lasting order, and their keys tell them apart.
    pub fn offsets_work(&self) -> bool {
        let skips = !self.quirks.ignore_skip && !self.is_provider();
        skips
            && self.has_lasting_order()
            && !matches!(self.limit, Some(Limit::NotPageable | Limit::NoKey))
    }

    /// Whether next links lead through all rows, and a count can prove it.
    pub fn links_work(&self) -> bool {
        let quirks = &self.quirks;
        let counts = !quirks.failing_count && self.limit != Some(Limit::NotCountable);
        counts && self.has_lasting_order() && !quirks.omit_link && quirks.link_loop.is_none()
    }

    fn sorts_by_key(&self) -> bool {
        let declared =
            !self.is_provider() && !matches!(self.limit, Some(Limit::Unsortable(_) | Limit::NoKey));
        declared && !self.quirks.ignore_orderby && self.quirks.refuse_order_on.is_empty()
    }

    fn has_lasting_order(&self) -> bool {
        self.sorts_by_key() || self.quirks.natural_order != NaturalOrder::Unstable
    }
}

/// What even a faultless service may do.
fn draw_paging(rng: &mut Rng, page_size: usize) -> Quirks {
    let max_page = rng.bool().then(|| rng.usize(2..=(page_size + 2).min(25)));
    let elsewhere = LinkStyle::Origin("http://127.0.0.1:0".to_owned());
    Quirks {
        max_page,
        default_page: one_in(rng, 3).then(|| rng.usize(2..12)),
        omit_link: one_in(rng, 6),
        natural_order: pick(
            rng,
            &[
                NaturalOrder::Key,
                NaturalOrder::Key,
                NaturalOrder::Reversed,
                NaturalOrder::Shuffled(1),
                NaturalOrder::Unstable,
            ],
        ),
        empty_page_every: one_in(rng, 10).then(|| rng.usize(2..6)),
        link_style: pick(
            rng,
            &[
                LinkStyle::Absolute,
                LinkStyle::Absolute,
                LinkStyle::Path,
                LinkStyle::Relative,
                elsewhere,
            ],
        ),
        link_without_client: one_in(rng, 4),
        repeat_skiptoken: one_in(rng, 6),
        ..Quirks::default()
    }
}

fn draw_odp(rng: &mut Rng) -> Odp {
    Odp {
        short_names: one_in(rng, 4),
        omit_links_set: one_in(rng, 8),
        omit_functions: one_in(rng, 6),
        replay: pick(
            rng,
            &[
                Replay::OneDelta,
                Replay::OneDelta,
                Replay::AllSince,
                Replay::AllSinceAndNew,
            ],
        ),
        delta_link: pick(
            rng,
            &[
                DeltaLink::Present,
                DeltaLink::Present,
                DeltaLink::Absent,
                DeltaLink::InNext,
            ],
        ),
        renew_empty_token: rng.bool(),
        list_load_when_done: rng.bool(),
        list_newest_first: rng.bool(),
        list_void_tokens: rng.bool(),
        refuse_reread: one_in(rng, 3),
        applied_on_last_page: rng.bool(),
        unbound_selection: one_in(rng, 3),
        images: if one_in(rng, 20) {
            Images::Additive
        } else {
            pick(rng, &[Images::After, Images::BeforeAndAfter])
        },
        inserts_as_updates: rng.bool(),
        key_only_deletes: rng.bool(),
        unlist_purged: rng.bool(),
        ..Odp::default()
    }
}

/// Only what is switched on.
impl fmt::Display for Scenario {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let is_on = |field: &&str| {
            ![": false", ": None", ": []"]
                .iter()
                .any(|off| field.ends_with(off))
        };
        let all = format!("{self:?}");
        write!(
            out,
            "{}",
            all.split(", ").filter(is_on).collect::<Vec<_>>().join(", ")
        )
    }
}
