//! What can go wrong with one request.

use std::time::Duration;

use super::body::{Piece, first_half, gzip};
use super::message::{Reply, Request};
use crate::gateway::error::SapError;

const PADDING_BYTES: usize = 1 << 20;

/// A fault that a hook injects. Those that spoil the real reply come after SAP has done the work.
#[derive(Debug, Clone)]
pub enum Fault {
    /// The connection is reset before SAP sees the request.
    Reset,
    /// SAP does the work, and then the connection is reset.
    LoseReply,
    /// No reply comes until the client gives up.
    Stall,
    /// Half the body comes, and no more until the client gives up.
    StallInBody,
    /// The reply comes this much later.
    Delay(Duration),
    /// The connection closes after half the announced body.
    CutBody,
    /// A chunked body comes whole, but the connection closes before the last, empty chunk.
    CutChunks,
    /// A faultless HTTP reply holds half the JSON.
    CutJson,
    /// A faultless HTTP reply holds half a gzip stream.
    BrokenGzip,
    /// A single sign-on form comes with status 200.
    LogonPage,
    /// SAP's error body comes with status 200.
    ErrorWith200,
    /// Status 200 comes with no body.
    Empty,
    /// This status comes with SAP's error body.
    Status(u16),
    /// This status comes with this `Retry-After`.
    RetryAfter(u16, String),
    /// The real reply comes after this many bytes of white space, compressed if the system is.
    Oversized(usize),
    /// This reply comes instead.
    Reply(Reply),
}

impl Fault {
    /// The reply, given the means to have SAP answer.
    pub(crate) fn reply(&self, request: &Request, answer: impl FnOnce() -> Reply) -> Reply {
        let error = |status| {
            SapError::new(
                status,
                "/IWBEP/CM_MGW_RT/020",
                "The system cannot process the request at present",
            )
            .reply(request)
        };
        let changed = |change: &dyn Fn(Reply) -> Reply| change(answer());
        match self {
            Self::Reset | Self::Empty => Reply::json(200, ""),
            Self::Stall => Reply {
                stalls: true,
                ..Reply::json(200, "")
            },
            Self::LogonPage => Reply::logon_page(),
            Self::ErrorWith200 => error(200),
            Self::Status(status) => error(*status),
            Self::RetryAfter(status, when) => error(*status).header("retry-after", when),
            Self::Reply(reply) => reply.clone(),
            Self::LoseReply | Self::StallInBody | Self::CutBody | Self::CutChunks => {
                changed(&|reply| reply)
            }
            Self::Delay(delay) => changed(&|reply| Reply {
                delay: reply.delay + *delay,
                ..reply
            }),
            Self::CutJson => changed(&|reply| Reply {
                body: first_half(&reply.body),
                ..reply
            }),
            Self::BrokenGzip => changed(&|reply| {
                Reply {
                    body: first_half(&gzip(&reply.body)),
                    ..reply
                }
                .header("content-encoding", "gzip")
            }),
            Self::Oversized(bytes) => changed(&|reply| {
                let padding = std::iter::repeat_n(
                    Piece::from(vec![b' '; PADDING_BYTES]),
                    bytes.div_ceil(PADDING_BYTES),
                );
                Reply {
                    body: padding.chain(reply.body).collect(),
                    ..reply
                }
            }),
        }
    }
}
