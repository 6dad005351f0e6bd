//! The keys that the destination may hold, in a form small enough for a state.

use std::io::{BufReader, BufWriter, Read};

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use flate2::Compression;
use flate2::read::ZlibDecoder;
use flate2::write::ZlibEncoder;
use serde::{Deserialize, Serialize, Serializer};

use crate::error::{Error, ErrorKind, Result};
use crate::record::Key;
use crate::sync::state::unreadable;

/// Airbyte passes states through requests of at most 10 MB.
const MOST_STORED_BYTES: usize = 4_000_000;
/// Bounds the memory that a stored set can claim.
const MOST_KEYS: usize = 50_000_000;
const MOST_UNPACKED_BYTES: u64 = 1 << 31;

/// A set of keys. Its order is its own and says nothing of SAP's.
#[derive(Debug, PartialEq, Eq)]
pub struct KeySet(Vec<Key>);

/// A key set as it is stored: base64 of zlib of a JSON list that gives, for each key, how many
/// bytes it shares with the one before, and the rest.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct StoredKeys {
    /// The key's properties. Keys of other properties cannot be compared.
    pub of: Vec<String>,
    packed: String,
}

/// Shorter keys first, so that unpadded numbers follow each other.
fn rank(key: &Key) -> (usize, &str) {
    (key.as_str().len(), key.as_str())
}

impl KeySet {
    pub fn new(mut keys: Vec<Key>) -> Self {
        keys.sort_by(|a, b| rank(a).cmp(&rank(b)));
        keys.dedup();
        Self(keys)
    }

    pub fn keys(&self) -> &[Key] {
        &self.0
    }

    pub fn contains(&self, key: &Key) -> bool {
        self.0
            .binary_search_by(|held| rank(held).cmp(&rank(key)))
            .is_ok()
    }

    /// Packs the set, unless it is too large for a state.
    pub fn store(&self, of: &[String]) -> Result<StoredKeys> {
        let mut previous = "";
        let entries = self.0.iter().map(|key| {
            let key = key.as_str();
            let shared = key
                .bytes()
                .zip(previous.bytes())
                .take_while(|(a, b)| a == b)
                .count();
            let shared = key.floor_char_boundary(shared.min(u8::MAX.into()));
            previous = key;
            (shared, &key[shared..])
        });
        let mut zlib = Vec::new();
        let encoder = BufWriter::new(ZlibEncoder::new(&mut zlib, Compression::default()));
        let written = serde_json::Serializer::new(encoder).collect_seq(entries);
        written.map_err(|cause| {
            Error::new(
                ErrorKind::Internal,
                format!("Keys cannot be packed: {cause}."),
            )
        })?;
        let packed = BASE64_STANDARD.encode(zlib);
        if packed.len() > MOST_STORED_BYTES || self.0.len() > MOST_KEYS {
            return Err(Error::new(
                ErrorKind::Config,
                format!(
                    "detect_deletes keeps up to 50 million keys in up to 4 MB of state, but these {} keys \
                     take {:.1} MB. Read the set through an ODP provider, which reports deletes itself, or \
                     narrow it with a filter.",
                    self.0.len(),
                    packed.len() as f64 / 1e6,
                ),
            ));
        }
        Ok(StoredKeys {
            of: of.to_vec(),
            packed,
        })
    }
}

impl StoredKeys {
    pub fn unpack(&self) -> Result<KeySet> {
        let damaged = || unreadable("its list of keys is damaged");
        let zlib = BASE64_STANDARD
            .decode(&self.packed)
            .map_err(|_| damaged())?;
        let json = BufReader::new(ZlibDecoder::new(zlib.as_slice()).take(MOST_UNPACKED_BYTES));
        let entries: Vec<(u8, Box<str>)> = serde_json::from_reader(json).map_err(|_| damaged())?;
        let mut text = String::new();
        let keys = entries.into_iter().map(|(shared, rest)| {
            text.is_char_boundary(shared.into()).then(|| {
                text.truncate(shared.into());
                text.push_str(&rest);
                Key::from_packed(&text)
            })
        });
        keys.collect::<Option<_>>()
            .map(KeySet::new)
            .ok_or_else(damaged)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn set(texts: impl Iterator<Item = String>) -> KeySet {
        KeySet::new(
            texts
                .map(|text| Key::from_parts([Some(text.as_str())]))
                .collect(),
        )
    }

    #[test]
    fn a_million_sequential_document_keys_take_far_less_than_a_megabyte() {
        let stored = set((1..=1_000_000).map(|n| n.to_string()))
            .store(&[])
            .unwrap();
        println!("{} bytes", stored.packed.len());
        assert!(stored.packed.len() < 200_000);
    }

    #[test]
    fn a_set_packed_by_version_1_is_read_whole_and_a_damaged_one_is_refused() {
        let stored = |packed: &str| StoredKeys {
            of: Vec::new(),
            packed: packed.into(),
        };
        let packed = "eJyLjjbQUTK0MlSK1Yk20lEyAtFAESMrQwOl2FgAaEEGtg==";
        assert_eq!(
            stored(packed).unpack().unwrap(),
            set(["1", "2", "10"].map(String::from).into_iter())
        );
        for cut in 0..packed.len() - 4 {
            assert!(stored(&packed[..cut]).unpack().is_err(), "{cut}");
        }
    }

    #[test]
    fn any_keys_come_back_as_they_were() {
        let mut random = fastrand::Rng::with_seed(1);
        let alphabet = ['a', 'ä', 'ö', '"', '\n', '\0', ':', '😀'];
        let mut text = |length| {
            (0..length)
                .map(|_| alphabet[random.usize(..8)])
                .collect::<String>()
        };
        let keys = set((0..3000).map(|n| "ä".repeat(n % 200) + &text(n % 7)));
        assert_eq!(keys.store(&[]).unwrap().unpack().unwrap(), keys);
    }

    #[test]
    fn keys_past_the_limit_are_refused_with_a_pointer_to_odp() {
        let mut random = fastrand::Rng::with_seed(1);
        let keys = set((0..15_000).map(|_| (0..300).map(|_| random.alphanumeric()).collect()));
        let error = keys.store(&[]).unwrap_err();
        assert!(
            error.kind() == ErrorKind::Config && error.to_string().contains("ODP"),
            "{error}"
        );
    }
}
