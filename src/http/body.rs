//! Reads reply bodies into buffers that are used again, within a size limit.

use std::{io::Read, ops::Deref, sync::Arc};

use flate2::bufread::MultiGzDecoder;
use reqwest::{Response, header::CONTENT_ENCODING};

use crate::error::{Error, ErrorKind, Result};
use crate::shared::Shared;

const MEGABYTE: usize = 1 << 20;
/// The largest reply, counted after decompression.
pub(super) const DATA_LIMIT: usize = 256 * MEGABYTE;
/// The largest error page or token reply.
pub(super) const MESSAGE_LIMIT: usize = MEGABYTE;
/// A larger buffer served an exception, and goes back to the system.
const LARGEST_KEPT: usize = 32 * MEGABYTE;

/// Idle buffers. There are never more than there are request slots.
#[derive(Clone, Default)]
pub(super) struct Pool(Arc<Shared<Vec<Vec<u8>>>>);

/// A whole body, whose buffer returns to the pool when it is dropped.
pub(super) struct Body {
    bytes: Vec<u8>,
    pool: Pool,
}

impl Pool {
    /// Reads the whole body, and decompresses it off the I/O threads.
    pub async fn read(&self, response: &mut Response, limit: usize) -> Result<Body> {
        let encoding = response.headers().get(CONTENT_ENCODING);
        let is_gzip =
            encoding.is_some_and(|name| name.as_bytes().to_ascii_lowercase().ends_with(b"gzip"));
        let mut body = Body {
            bytes: self.0.lock().pop().unwrap_or_default(),
            pool: self.clone(),
        };
        if !is_gzip {
            receive(response, &mut body.bytes, limit).await?;
            return Ok(body);
        }
        let mut packed = Vec::new();
        receive(response, &mut packed, limit).await?;
        tokio::task::spawn_blocking(move || gunzip(&packed, &mut body.bytes, limit).map(|()| body))
            .await?
    }
}

async fn receive(response: &mut Response, bytes: &mut Vec<u8>, limit: usize) -> Result<()> {
    let announced = response.content_length().unwrap_or_default();
    make_room(
        bytes,
        usize::try_from(announced).unwrap_or(usize::MAX),
        limit,
    )?;
    let cut_off = |_| {
        Error::new(
            ErrorKind::BadReply,
            "The connection to SAP broke before the reply was complete.",
        )
    };
    while let Some(chunk) = response.chunk().await.map_err(cut_off)? {
        make_room(bytes, bytes.len() + chunk.len(), limit)?;
        bytes.extend_from_slice(&chunk);
    }
    Ok(())
}

fn gunzip(packed: &[u8], bytes: &mut Vec<u8>, limit: usize) -> Result<()> {
    // The trailer gives the size. In a cut stream it is noise, so it serves only as a hint.
    let size = packed
        .last_chunk()
        .map_or(0, |size| u32::from_le_bytes(*size) as usize);
    if size <= limit {
        make_room(bytes, size, limit)?;
    }
    MultiGzDecoder::new(packed)
        .take(limit as u64 + 1)
        .read_to_end(bytes)
        .map_err(|error| {
            Error::new(
                ErrorKind::BadReply,
                format!("SAP's compressed reply is damaged: {error}."),
            )
        })?;
    make_room(bytes, bytes.len(), limit)
}

/// Grows by an eighth more than is needed: the next page is about as large, and doubling would
/// waste as much as it holds.
fn make_room(bytes: &mut Vec<u8>, size: usize, limit: usize) -> Result<()> {
    if size > limit {
        let message = format!(
            "SAP's reply is larger than the limit of {} MB.",
            limit / MEGABYTE
        );
        return Err(Error::new(ErrorKind::Oversized, message));
    }
    if size > bytes.capacity() {
        bytes.reserve_exact(size + size / 8 - bytes.len());
    }
    Ok(())
}

impl Deref for Body {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        &self.bytes
    }
}

impl Drop for Body {
    fn drop(&mut self) {
        if self.bytes.capacity() <= LARGEST_KEPT {
            self.bytes.clear();
            self.pool.0.lock().push(std::mem::take(&mut self.bytes));
        }
    }
}

#[cfg(test)]
mod tests {
    use flate2::{Compression, bufread::GzEncoder};

    use super::*;

    fn gzip(plain: &[u8]) -> Vec<u8> {
        let mut packed = Vec::new();
        GzEncoder::new(plain, Compression::fast())
            .read_to_end(&mut packed)
            .unwrap();
        packed
    }

    #[test]
    fn the_limit_counts_decompressed_bytes() {
        let packed = gzip(&[b'x'; 50_000]);
        let mut bytes = Vec::new();
        gunzip(&packed, &mut bytes, 50_000).unwrap();
        assert_eq!((bytes.len(), bytes.capacity()), (50_000, 56_250));
        let refused = gunzip(&packed, &mut Vec::new(), 49_999).unwrap_err();
        assert_eq!(refused.kind(), ErrorKind::Oversized);
    }

    #[test]
    fn a_gzip_stream_cut_anywhere_is_a_bad_reply() {
        let packed = gzip(br#"{"value":[{"Id":"1"},{"Id":"2"}]}"#);
        for end in 0..packed.len() {
            let error = gunzip(&packed[..end], &mut Vec::new(), MEGABYTE).unwrap_err();
            assert_eq!(error.kind(), ErrorKind::BadReply, "cut at {end}");
        }
    }
}
