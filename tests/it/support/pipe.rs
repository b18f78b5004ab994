//! A running `toolbooth stdio`.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, Receiver};

use serde_json::Value;

pub struct Pipe {
    child: Child,
    lines: Receiver<String>,
}

impl Pipe {
    pub fn start(command: &mut Command) -> Self {
        let command = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
        let mut child = command.spawn().unwrap();
        let (output, (sender, lines)) =
            (BufReader::new(child.stdout.take().unwrap()), mpsc::channel());
        std::thread::spawn(move || output.lines().try_for_each(|line| sender.send(line.unwrap())));
        Self { child, lines }
    }

    pub fn write(&mut self, bytes: impl AsRef<[u8]>) {
        self.child.stdin.as_mut().unwrap().write_all(bytes.as_ref()).unwrap();
    }

    pub fn reply(&mut self) -> Value {
        serde_json::from_str(&self.lines.recv_timeout(super::PATIENCE).unwrap()).unwrap()
    }

    pub fn ask(&mut self, message: impl ToString) -> Value {
        self.write(message.to_string() + "\n");
        self.reply()
    }

    /// Closes the input, expects a clean exit, and returns the replies not yet read.
    pub fn close(mut self) -> Vec<Value> {
        drop(self.child.stdin.take());
        super::eventually("the process exits", || self.child.try_wait().unwrap().is_some());
        assert!(self.child.wait().unwrap().success());
        self.lines.iter().map(|line| serde_json::from_str(&line).unwrap()).collect()
    }
}

impl Drop for Pipe {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
