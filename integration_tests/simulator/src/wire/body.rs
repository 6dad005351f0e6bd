//! Bodies made of shared pieces, which are neither copied nor compressed twice.

use std::io::Write;
use std::ops::Range;
use std::sync::{Arc, OnceLock};

use bytes::Bytes;
use flate2::write::DeflateEncoder;
use flate2::{Compression, Crc};

const GZIP_HEADER: &[u8] = &[0x1f, 0x8b, 8, 0, 0, 0, 0, 0, 0, 0xff];
const EMPTY_FINAL_BLOCK: &[u8] = &[3, 0];

/// Part of a body. Clones share the bytes and their compressed form.
#[derive(Debug, Clone)]
pub(crate) struct Piece {
    pub(crate) bytes: Bytes,
    deflated: Arc<OnceLock<(Bytes, Crc)>>,
}

impl<T: Into<Bytes>> From<T> for Piece {
    fn from(bytes: T) -> Self {
        Self {
            bytes: bytes.into(),
            deflated: Arc::default(),
        }
    }
}

impl Piece {
    pub(crate) fn slice(&self, range: Range<usize>) -> Self {
        if range.len() == self.bytes.len() {
            self.clone()
        } else {
            self.bytes.slice(range).into()
        }
    }

    /// Deflate blocks that end on a byte and refer to nothing outside, so they can be chained.
    fn deflated(&self) -> &(Bytes, Crc) {
        self.deflated.get_or_init(|| {
            let mut crc = Crc::new();
            crc.update(&self.bytes);
            let mut encoder = DeflateEncoder::new(Vec::new(), Compression::new(3));
            encoder
                .write_all(&self.bytes)
                .and_then(|()| encoder.flush())
                .expect("a Vec takes any write");
            (Bytes::copy_from_slice(encoder.get_ref()), crc)
        })
    }
}

pub(crate) fn length(pieces: &[Piece]) -> usize {
    pieces.iter().map(|piece| piece.bytes.len()).sum()
}

/// The first half of a body.
pub(crate) fn first_half(pieces: &[Piece]) -> Vec<Piece> {
    let mut left = length(pieces) / 2;
    let part = |piece: &Piece| {
        let taken = left.min(piece.bytes.len());
        left -= taken;
        piece.slice(0..taken)
    };
    pieces.iter().map(part).collect()
}

/// The body as one gzip member.
pub(crate) fn gzip(pieces: &[Piece]) -> Vec<Piece> {
    let mut total = Crc::new();
    let mut member = vec![GZIP_HEADER.into()];
    for (bytes, crc) in pieces.iter().map(Piece::deflated) {
        total.combine(crc);
        member.push(bytes.clone().into());
    }
    member.push(
        [
            EMPTY_FINAL_BLOCK,
            &total.sum().to_le_bytes(),
            &total.amount().to_le_bytes(),
        ]
        .concat()
        .into(),
    );
    member
}
