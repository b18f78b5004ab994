//! One message a line on standard input and output.

use std::io::{self, BufRead, Read, Write};
use std::thread;

use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use tokio::sync::mpsc;

use crate::observe::Trace;
use crate::protocol::{Peer, Reply, Service};

/// With this many requests under way, the next line is left unread.
const MAX_IN_FLIGHT: usize = 64;

enum Frame {
    Message(Vec<u8>),
    TooLarge,
}

/// Serves until the input ends and every request has its answer, or until the output is closed.
pub async fn serve(service: &Service) -> io::Result<()> {
    let (frames, incoming) = mpsc::channel(1);
    let (outgoing, replies) = mpsc::channel(MAX_IN_FLIGHT);
    let limit = service.limits.message_bytes;
    // Plain threads: tokio's own standard input would hold up the exit while a read is pending.
    thread::Builder::new().spawn(move || {
        if let Err(error) = read_lines(io::stdin().lock(), limit, &frames) {
            log::error!("cannot read standard input: {error}");
        }
    })?;
    let writer = thread::Builder::new().spawn(|| write_lines(io::stdout().lock(), replies))?;
    converse(service, incoming, outgoing).await;
    match writer.join().map_err(|_| io::Error::other("the writer panicked"))? {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        result => result,
    }
}

/// Answers requests as they finish, so that a slow one holds up no other.
async fn converse(
    service: &Service,
    mut incoming: mpsc::Receiver<Frame>,
    outgoing: mpsc::Sender<Vec<u8>>,
) {
    let peer = &Peer::default();
    let mut running = FuturesUnordered::new();
    let answer = |frame| async move {
        match frame {
            Frame::Message(bytes) => service.dispatch(&bytes, peer, &Trace::default()).await,
            Frame::TooLarge => service.too_large(),
        }
    };
    loop {
        tokio::select! {
            // Each request starts before the next is read, so a handshake shapes what follows it.
            biased;
            Some(Reply { body, .. }) = running.next() => {
                if !body.is_empty() && outgoing.send(body).await.is_err() {
                    return;
                }
            }
            Some(frame) = incoming.recv(), if running.len() < MAX_IN_FLIGHT => {
                running.push(answer(frame));
            }
            else => return,
        }
    }
}

fn read_lines(
    mut input: impl BufRead,
    limit: usize,
    frames: &mpsc::Sender<Frame>,
) -> io::Result<()> {
    loop {
        let mut line = Vec::new();
        let with_line_end = limit as u64 + 2;
        if input.by_ref().take(with_line_end).read_until(b'\n', &mut line)? == 0 {
            return Ok(());
        }
        let complete = line.pop_if(|byte| *byte == b'\n').is_some();
        line.pop_if(|byte| complete && *byte == b'\r');
        let too_large = line.len() > limit;
        if !too_large && line.trim_ascii().is_empty() {
            continue;
        }
        let frame = if too_large { Frame::TooLarge } else { Frame::Message(line) };
        if frames.blocking_send(frame).is_err() {
            return Ok(());
        }
        if too_large && !complete {
            input.skip_until(b'\n')?;
        }
    }
}

fn write_lines(mut output: impl Write, mut replies: mpsc::Receiver<Vec<u8>>) -> io::Result<()> {
    while let Some(mut line) = replies.blocking_recv() {
        line.push(b'\n');
        output.write_all(&line)?;
        output.flush()?;
    }
    Ok(())
}
