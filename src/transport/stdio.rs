//! The stdio transport, which carries one message in each line of standard input and output.

use std::io::{self, BufRead, Read, Write};
use std::sync::Arc;
use std::thread;

use tokio::sync::mpsc;

use super::duplex::{self, Frame};
use crate::observe::Trace;
use crate::protocol::{Dispatcher, Outbox, Outgoing, Peer};

/// Serves until the input ends and every request has its answer, or until the output is closed.
pub async fn serve(dispatcher: &Arc<Dispatcher>, peer: Peer<'_>) -> io::Result<()> {
    let (frames, mut incoming) = mpsc::channel(1);
    let (outbox, messages) = mpsc::channel(Outbox::CAPACITY);
    let current = dispatcher.clone();
    // Use plain threads, since tokio's standard input delays the exit while a read is pending.
    thread::Builder::new().spawn(move || {
        let limit = || current.service().limits.message_bytes;
        if let Err(error) = read_lines(io::stdin().lock(), limit, &frames) {
            log::error!("cannot read standard input: {error}");
        }
    })?;
    let writer = thread::Builder::new()
        .spawn(|| write_lines(io::BufWriter::new(io::stdout().lock()), messages))?;
    let incoming = futures_util::stream::poll_fn(|cx| incoming.poll_recv(cx));
    duplex::serve(dispatcher, peer, &Trace::default(), incoming, outbox).await;
    match writer.join().map_err(|_| io::Error::other("the writer panicked"))? {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        result => result,
    }
}

fn read_lines(
    mut input: impl BufRead,
    limit: impl Fn() -> usize,
    frames: &mpsc::Sender<Frame>,
) -> io::Result<()> {
    loop {
        // Wait for the line to begin before reading the limit, which a reload may change.
        input.fill_buf()?;
        let (mut line, limit) = (Vec::new(), limit());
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
        let frame = if too_large { Frame::TooLarge } else { Frame::Message(line.into()) };
        if frames.blocking_send(frame).is_err() {
            return Ok(());
        }
        if too_large && !complete {
            input.skip_until(b'\n')?;
        }
    }
}

fn write_lines(mut output: impl Write, mut messages: mpsc::Receiver<Outgoing>) -> io::Result<()> {
    while let Some(message) = messages.blocking_recv() {
        let Some(line) = message.into_text() else { continue };
        for piece in line {
            output.write_all(&piece?)?;
        }
        output.write_all(b"\n")?;
        output.flush()?;
    }
    Ok(())
}
