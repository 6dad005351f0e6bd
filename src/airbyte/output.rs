//! The one writer of Airbyte messages. It keeps messages in order and counts each stream's records.

use std::collections::HashMap;
use std::io::{self, Write};

use chrono::Utc;
use serde_json::{Value, json};
use tokio::sync::{mpsc, oneshot};

use super::state::state_body;
use super::{Message, Records, SavedStates, StreamId};
use crate::error::{Error, ErrorKind, Result};

enum Item {
    Message(Message),
    Records(StreamId, Records, oneshot::Sender<()>),
    State(StreamId, Value),
    Flush(oneshot::Sender<SavedStates>),
}

/// A handle on the writer. Whatever is sent is written in the order of sending.
#[derive(Clone)]
pub struct Output {
    queue: mpsc::UnboundedSender<Item>,
}

/// Tells when records have been written. Waiting for it is how a slow destination slows the read.
pub struct Written(oneshot::Receiver<()>);

impl Written {
    /// Fails if the output was closed first.
    pub async fn wait(self) -> Result<()> {
        self.0.await.map_err(|_| closed())
    }
}

impl Output {
    /// Starts the writer on a thread of its own, since writing blocks.
    pub fn start(out: impl Write + Send + 'static) -> Self {
        let (queue, items) = mpsc::unbounded_channel();
        // After a failed write the thread ends, which closes the queue and so tells every sender.
        std::thread::spawn(move || write(items, out));
        Self { queue }
    }

    /// Queues a message.
    pub fn send(&self, message: Message) {
        self.push(Item::Message(message));
    }

    /// Queues records.
    pub fn records(&self, stream: &StreamId, records: Records) -> Written {
        let (done, written) = oneshot::channel();
        self.push(Item::Records(stream.clone(), records, done));
        Written(written)
    }

    /// Queues a STATE, which counts the stream's records since its last one.
    pub fn state(&self, stream: &StreamId, state: Value) {
        self.push(Item::State(stream.clone(), state));
    }

    /// Waits until everything queued is written, and gives each stream's last state.
    pub async fn flush(&self) -> Result<SavedStates> {
        let (done, flushed) = oneshot::channel();
        self.push(Item::Flush(done));
        flushed.await.map_err(|_| closed())
    }

    /// Resolves once nothing can be written any more.
    pub async fn closed(&self) -> Error {
        self.queue.closed().await;
        closed()
    }

    fn push(&self, item: Item) {
        // A closed queue is reported by `flush`, with which every command ends.
        self.queue.send(item).ok();
    }
}

fn closed() -> Error {
    Error::new(
        ErrorKind::Interrupted,
        "Standard output cannot be written: its reader has gone or the disk is full. \
         Run again from the last state that the destination confirmed.",
    )
}

fn write(mut items: mpsc::UnboundedReceiver<Item>, mut out: impl Write) -> io::Result<()> {
    let mut uncounted: HashMap<StreamId, usize> = HashMap::new();
    let mut states = SavedStates::default();
    while let Some(item) = items.blocking_recv() {
        match item {
            Item::Message(message) => write_line(&mut out, message)?,
            Item::Records(stream, records, done) => {
                records.write(&stream, Utc::now(), &mut out)?;
                *uncounted.entry(stream).or_default() += records.records.len();
                // The buffer must be back in its pool before the stream asks for the next.
                drop(records);
                done.send(()).ok();
            }
            Item::State(stream, state) => {
                let count = uncounted.remove(&stream).unwrap_or(0);
                let mut body = state_body(&stream, &state);
                body["sourceStats"] = json!({"recordCount": count as f64});
                write_line(
                    &mut out,
                    Message::of(&json!({"type": "STATE", "state": body})),
                )?;
                states.set(stream, state);
            }
            Item::Flush(done) => {
                out.flush()?;
                done.send(states.clone()).ok();
            }
        }
    }
    Ok(())
}

fn write_line(out: &mut impl Write, message: Message) -> io::Result<()> {
    out.write_all((message.into_text() + "\n").as_bytes())
}
