//! How many rows to ask for: fewer when rows are wide or SAP fails on large pages.

/// A page must hold one row that was seen before and one that is new.
const FEWEST_ROWS: usize = 2;
/// Rows up to this size get the configured page size; a sales order is a little smaller.
const ORDINARY_ROW_BYTES: usize = 2800;
/// Pages up to this size are never made smaller for their bytes.
const ORDINARY_PAGE_BYTES: usize = 5000 * ORDINARY_ROW_BYTES;
/// Good pages to wait for before a size that failed is tried again. It doubles with each failure.
const FIRST_PATIENCE: u32 = 4;

/// The page size of one stream.
#[derive(Debug)]
pub struct PageSize {
    configured: usize,
    row_bytes: usize,
    strain: Option<Strain>,
}

/// SAP has failed on a large page.
#[derive(Clone, Copy, Debug)]
struct Strain {
    failed_at: usize,
    allowed: usize,
    patience: u32,
    good_pages: u32,
}

impl PageSize {
    pub fn new(configured: usize, estimated_row_bytes: usize) -> Self {
        Self {
            configured,
            row_bytes: estimated_row_bytes,
            strain: None,
        }
    }

    /// The most rows that the next request may ask for.
    pub fn rows(&self) -> usize {
        let budget = self
            .configured
            .saturating_mul(ORDINARY_ROW_BYTES)
            .max(ORDINARY_PAGE_BYTES);
        let allowed = self.strain.map_or(usize::MAX, |strain| strain.allowed);
        self.configured
            .min(budget / self.row_bytes.max(1))
            .min(allowed)
            .max(FEWEST_ROWS)
    }

    /// What to ask for after SAP failed on `top` rows.
    pub fn after_failure(top: usize) -> usize {
        (top / 4).max(FEWEST_ROWS).min(top)
    }

    /// Learns the real width of rows.
    pub fn measure(&mut self, rows: usize, bytes: usize) {
        // A few rows say little about the rest.
        if rows >= 20 {
            self.row_bytes = bytes / rows;
        }
    }

    /// Learns from a request for `top` rows that succeeded, perhaps after failing at a larger size.
    pub fn succeeded(&mut self, top: usize, failed_at: Option<usize>) {
        self.strain = match (self.strain, failed_at) {
            (before, Some(failed_at)) => {
                let patience =
                    before.map_or(FIRST_PATIENCE, |b| b.patience.saturating_mul(2).min(64));
                Some(Strain {
                    failed_at,
                    allowed: top,
                    patience,
                    good_pages: 0,
                })
            }
            (Some(strain), None) if top >= strain.failed_at => None,
            (Some(mut strain), None) => {
                strain.good_pages += 1;
                let doubled = strain.allowed.saturating_mul(2);
                if doubled < strain.failed_at || strain.good_pages >= strain.patience {
                    strain.allowed = doubled.min(strain.failed_at);
                }
                Some(strain)
            }
            (None, None) => None,
        };
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn wide_rows_get_smaller_pages_until_they_prove_narrow() {
        let mut size = PageSize::new(5000, 14_000);
        assert_eq!(size.rows(), 1000);
        size.measure(1000, 2_000_000);
        assert_eq!(size.rows(), 5000);
        assert_eq!(PageSize::new(50, 14_000).rows(), 50);
        assert_eq!(PageSize::new(1, 100).rows(), 2);
    }

    #[test]
    fn a_page_that_shrank_grows_back_in_steps() {
        let mut size = PageSize::new(4000, 100);
        size.succeeded(PageSize::after_failure(4000), Some(4000));
        let tops = [(); 6].map(|()| {
            let top = size.rows();
            size.succeeded(top, None);
            top
        });
        assert_eq!(tops, [1000, 2000, 2000, 2000, 4000, 4000]);
    }

    #[test]
    fn a_size_that_always_fails_is_tried_ever_more_seldom() {
        let mut size = PageSize::new(5000, 100);
        let mut failures = 0;
        for _ in 0..300 {
            let (mut top, mut failed_at) = (size.rows(), None);
            while top > 200 {
                (failed_at, top) = (Some(top), PageSize::after_failure(top));
                failures += 1;
            }
            size.succeeded(top, failed_at);
        }
        assert!(failures <= 12, "{failures} failures");
    }
}
