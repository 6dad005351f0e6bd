//! A stream's first rows, for `check` and `preview`. No delta subscription is touched.

use std::sync::Arc;

use super::fetch::{Buffers, Channel, Paging, Reader};
use crate::error::{ErrorKind, Result};
use crate::http::{Client, Persistence};
use crate::odata::Query;
use crate::record::Page;
use crate::streams::Stream;

/// Up to `limit` rows that pass the stream's filter and `filter`, as far as one page holds them.
pub async fn first_rows(
    client: &Client,
    stream: &Stream,
    filter: Option<&str>,
    limit: usize,
) -> Result<Page> {
    let channel = Channel {
        client: client.clone(),
        meter: Arc::default(),
        buffers: Buffers::for_requests(1),
        concurrency: 1,
    };
    let reader = Reader::of_columns(&channel, stream, &stream.source.column_names());
    let query = Query {
        top: Some(limit),
        ..reader.query(filter.map(str::to_owned).as_slice())
    };
    let mut fetched = match reader
        .page(query.clone(), Paging::Top, Persistence::Full)
        .await
    {
        // `read` can do without `$orderby` and `$top`, so their refusal is no failure here either.
        Err(error) if error.kind() == ErrorKind::Refused => {
            reader
                .page(
                    Query {
                        order: Vec::new(),
                        ..query
                    },
                    Paging::Preferred,
                    Persistence::Full,
                )
                .await?
        }
        reply => reply?,
    };
    fetched.page.rows.truncate(limit);
    Ok(std::mem::take(&mut fetched.page))
}
