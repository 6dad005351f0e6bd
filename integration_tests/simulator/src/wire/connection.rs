//! One connection: each request goes through the hook, Gateway, the cost model and any fault.

use std::io::{self, BufReader, IoSlice, Read, Write};
use std::sync::PoisonError;
use std::time::{Duration, Instant};

use super::body::{self, Piece};
use super::fault::Fault;
use super::message::{Reply, Request, last_named};
use super::server::{Exchange, Shared};
use crate::data::system::Cost;
use crate::{control, gateway, lock};

/// How the socket is to be closed.
pub(crate) enum Ending {
    /// In order, so that the client gets all that was written.
    Close,
    Reset,
}

pub(crate) fn serve(shared: &Shared, stream: impl Read + Write) -> io::Result<Ending> {
    let mut stream = BufReader::new(stream);
    loop {
        let mut request = Request::read(&mut stream)?;
        let (reply, fault) = if request.path.starts_with(control::PATH) {
            (control::answer(shared, &request), None)
        } else {
            let _in_flight = InFlight::begin(shared, &mut request);
            let (reply, fault) = work(shared, &request);
            if reply.stalls {
                return wait_for_hang_up(&mut stream);
            }
            (reply, fault)
        };
        let length = body::length(&reply.body);
        let mut framing = format!("content-length: {length}\r\n\r\n");
        let mut pieces = reply.body.clone();
        match fault {
            Some(Fault::Reset | Fault::LoseReply) => return Ok(Ending::Reset),
            Some(Fault::CutBody | Fault::StallInBody) => pieces = body::first_half(&pieces),
            Some(Fault::CutChunks) => {
                framing = format!("transfer-encoding: chunked\r\n\r\n{length:x}\r\n")
            }
            _ => {}
        }
        pieces.insert(0, (head(&reply) + &framing).into());
        write(stream.get_mut(), &pieces)?;
        match fault {
            Some(Fault::StallInBody) => return wait_for_hang_up(&mut stream),
            Some(Fault::CutBody | Fault::CutChunks) => return Ok(Ending::Close),
            _ if request
                .header("connection")
                .is_some_and(|value| value.eq_ignore_ascii_case("close")) =>
            {
                return Ok(Ending::Close);
            }
            _ => {}
        }
    }
}

/// Counts a request from its arrival until its reply is ready, before the client can send another.
struct InFlight<'a>(&'a Shared);

impl<'a> InFlight<'a> {
    fn begin(shared: &'a Shared, request: &mut Request) -> Self {
        let mut records = lock(&shared.records);
        records.arrivals += 1;
        records.in_flight += 1;
        records.counters.requests += 1;
        records.counters.peak_concurrency =
            records.counters.peak_concurrency.max(records.in_flight);
        request.number = records.arrivals;
        Self(shared)
    }
}

impl Drop for InFlight<'_> {
    fn drop(&mut self) {
        lock(&self.0.records).in_flight -= 1;
    }
}

fn work(shared: &Shared, request: &Request) -> (Reply, Option<Fault>) {
    let arrived = Instant::now();
    let fault = lock(&shared.hook)
        .as_mut()
        .and_then(|hook| hook(request, &mut shared.write()));
    let system = shared.read();
    let answer = || gateway::answer(&system, shared.scheme, request);
    let mut reply = fault
        .as_ref()
        .map_or_else(answer, |fault| fault.reply(request, answer));
    let plain_bytes = body::length(&reply.body);
    let accepts_gzip = request
        .header("accept-encoding")
        .is_some_and(|encodings| encodings.contains("gzip"));
    if system.gzip && accepts_gzip && last_named(&reply.headers, "content-encoding").is_none() {
        reply.body = body::gzip(&reply.body);
        reply = reply.header("content-encoding", "gzip");
    }
    if last_named(&reply.headers, "date").is_none() {
        reply = reply.header(
            "date",
            &system
                .clock
                .now()
                .format("%a, %d %b %Y %H:%M:%S GMT")
                .to_string(),
        );
    }
    let model = system.cost;
    drop(system);
    let cost = model.per_request
        + model.per_row.mul_f64(reply.rows as f64)
        + model.per_skipped_row.mul_f64(reply.skipped_rows as f64);
    let answered = !reply.stalls && !matches!(fault, Some(Fault::Reset | Fault::LoseReply));
    let (status, rows, bytes) = if answered {
        (reply.status, reply.rows, body::length(&reply.body))
    } else {
        (0, 0, 0)
    };
    lock(&shared.records).add(Exchange {
        request: request.clone(),
        arrived,
        status,
        rows,
        bytes,
        plain_bytes,
        skipped_rows: reply.skipped_rows,
        cost,
        fault: fault.clone(),
    });
    occupy_work_process(
        shared,
        model,
        (cost + reply.delay).saturating_sub(arrived.elapsed()),
    );
    (reply, fault)
}

fn occupy_work_process(shared: &Shared, model: Cost, time: Duration) {
    if time.is_zero() {
        return;
    }
    let all_busy = |busy: &mut usize| model.work_processes.is_some_and(|most| *busy >= most);
    *shared
        .freed
        .wait_while(lock(&shared.busy), all_busy)
        .unwrap_or_else(PoisonError::into_inner) += 1;
    std::thread::sleep(time);
    *lock(&shared.busy) -= 1;
    shared.freed.notify_one();
}

fn wait_for_hang_up(stream: &mut impl Read) -> io::Result<Ending> {
    io::copy(stream, &mut io::sink()).map(|_| Ending::Reset)
}

fn head(reply: &Reply) -> String {
    let headers = reply
        .headers
        .iter()
        .map(|(name, value)| format!("{name}: {value}\r\n"));
    let reason = if reply.status == 200 { "OK" } else { "Not OK" };
    format!(
        "HTTP/1.1 {} {reason}\r\n{}",
        reply.status,
        headers.collect::<String>()
    )
}

fn write(stream: &mut impl Write, pieces: &[Piece]) -> io::Result<()> {
    let mut slices: Vec<_> = pieces
        .iter()
        .filter(|piece| !piece.bytes.is_empty())
        .map(|piece| IoSlice::new(&piece.bytes))
        .collect();
    let mut left = &mut slices[..];
    while !left.is_empty() {
        match stream.write_vectored(left)? {
            0 => return Err(io::ErrorKind::WriteZero.into()),
            written => IoSlice::advance_slices(&mut left, written),
        }
    }
    stream.flush()
}
