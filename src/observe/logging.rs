//! The log: one line for each record, readable on a terminal and JSON anywhere else.

use std::borrow::Cow;
use std::io::{self, IsTerminal, Write};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use chrono::{SecondsFormat, Utc};
use log::kv::{self, Key, VisitSource};
use log::{Level, Log, Metadata, Record};
use serde::Serialize;
use serde::ser::{SerializeMap, Serializer};

use super::progress::CLEAR_LINE;
use super::stderr::{self, DROPPED_LOG_LINES, LOG_BYTES, QUEUE};
use crate::access::RateLimiter;

/// Rate-limits actix's log lines, which even an unauthenticated caller can trigger at will.
const LIBRARY_LINES_AT_ONCE: u32 = 50;
const LIBRARY_LINE_EVERY: Duration = Duration::from_secs(10);

static MUTED: OnceLock<&str> = OnceLock::new();

struct Logger {
    /// Used only to filter records by `RUST_LOG`.
    filter: env_logger::Logger,
    on_terminal: bool,
    libraries: RateLimiter,
    /// The number of dropped lines that have already been reported in the log.
    reported: AtomicU64,
}

#[derive(Serialize)]
#[serde(untagged)]
enum Field<'a> {
    Number(f64),
    Text(Cow<'a, str>),
}

/// Logs to standard error at `level`, unless `RUST_LOG` says otherwise.
///
/// # Panics
/// If the program has a logger already.
pub fn start_logging(level: &str) {
    let filter = env_logger::Env::new().default_filter_or(format!("error,toolbooth={level}"));
    let logger = Logger {
        filter: env_logger::Builder::from_env(filter).build(),
        on_terminal: io::stderr().is_terminal(),
        libraries: RateLimiter::default(),
        reported: AtomicU64::new(0),
    };
    log::set_max_level(logger.filter.filter());
    log::set_boxed_logger(Box::new(logger)).expect("the program has no other logger");
    // Replace the default hook, which writes raw lines and may print an argument's value.
    std::panic::set_hook(Box::new(|panic| {
        let place = panic.location().map(ToString::to_string).unwrap_or_default();
        let message = panic.payload().downcast_ref::<&str>().unwrap_or(&"its message is withheld");
        log::error!("panic at {place}: {message}");
    }));
}

/// Drops all further records of one target.
pub fn mute(target: &'static str) {
    MUTED.get_or_init(|| target);
}

impl Log for Logger {
    fn enabled(&self, metadata: &Metadata) -> bool {
        // Below the warning level, a library's records may quote a header, a URL or an argument.
        (metadata.level() <= Level::Warn || metadata.target().starts_with("toolbooth"))
            && MUTED.get() != Some(&metadata.target())
            && self.filter.enabled(metadata)
    }

    fn log(&self, record: &Record) {
        if !self.enabled(record.metadata()) || !self.filter.matches(record) {
            return;
        }
        if record.target().starts_with("actix")
            && self.libraries.check(LIBRARY_LINE_EVERY, LIBRARY_LINES_AT_ONCE).is_err()
        {
            DROPPED_LOG_LINES.fetch_add(1, Relaxed);
            return;
        }
        self.report_dropped();
        self.write(record);
    }

    fn flush(&self) {
        QUEUE.flush();
    }
}

impl Logger {
    fn write(&self, record: &Record) {
        let mut line = Vec::with_capacity(256);
        let _ = match self.on_terminal {
            true => write!(line, "{CLEAR_LINE}").and_then(|()| readable(&mut line, record)),
            false => json(&mut line, record),
        };
        stderr::log(&line);
    }

    /// Logs how many lines were dropped, once the reader has caught up.
    fn report_dropped(&self) {
        let dropped = DROPPED_LOG_LINES.load(Relaxed);
        if QUEUE.queued_bytes() < LOG_BYTES / 2
            && let count @ 1.. = dropped.saturating_sub(self.reported.fetch_max(dropped, Relaxed))
        {
            let mut record = Record::builder();
            let record = record.level(Level::Warn).target(module_path!());
            self.write(&record.args(format_args!("lines dropped from the log: {count}")).build());
        }
    }
}

fn json(out: &mut Vec<u8>, record: &Record) -> io::Result<()> {
    let time = Utc::now().to_rfc3339_opts(SecondsFormat::Millis, true);
    let mut serializer = serde_json::Serializer::new(&mut *out);
    let mut line = serializer.serialize_map(None)?;
    line.serialize_entry("time", &time)?;
    line.serialize_entry("level", record.level().as_str())?;
    line.serialize_entry("target", record.target())?;
    line.serialize_entry("message", record.args())?;
    for (key, value) in fields(record) {
        line.serialize_entry(key.as_str(), &value)?;
    }
    line.end()?;
    out.write_all(b"\n")
}

fn readable(out: &mut dyn Write, record: &Record) -> io::Result<()> {
    let mut line =
        format!("{} {:<5} {}", Utc::now().format("%H:%M:%SZ"), record.level(), record.args());
    for (key, value) in fields(record) {
        match value {
            Field::Text(word) if !word.contains([' ', '"']) => line += &format!(" {key}={word}"),
            other => line += &format!(" {key}={}", serde_json::to_string(&other)?),
        }
    }
    writeln!(out, "{}", toolbooth_util::text::escaped(&line, &[]))
}

/// Returns a record's key-value fields, without the empty ones.
fn fields<'a>(record: &'a Record) -> Vec<(Key<'a>, Field<'a>)> {
    struct Fields<'a>(Vec<(Key<'a>, Field<'a>)>);

    impl<'a> VisitSource<'a> for Fields<'a> {
        fn visit_pair(&mut self, key: Key<'a>, value: kv::Value<'a>) -> Result<(), kv::Error> {
            let field = match (value.to_borrowed_str(), value.to_f64()) {
                (Some(text), _) => Field::Text(text.into()),
                (None, Some(number)) => Field::Number(number),
                (None, None) => Field::Text(value.to_string().into()),
            };
            if !matches!(&field, Field::Text(text) if text.is_empty()) {
                self.0.push((key, field));
            }
            Ok(())
        }
    }

    let mut fields = Fields(Vec::new());
    record.key_values().visit(&mut fields).map(|()| fields.0).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    #[test]
    fn no_text_breaks_out_of_a_readable_line() {
        let fields = [("tool", "t"), ("traceparent", ""), ("detail", "a b\nc")];
        let mut out = Vec::new();
        let mut record = log::Record::builder();
        let record = record.key_values(&fields).args(format_args!("x\nERROR \u{1b}[2J"));
        super::readable(&mut out, &record.build()).unwrap();
        let line = String::from_utf8(out).unwrap();
        assert_eq!(
            &line["00:00:00Z ".len()..],
            "INFO  x\\nERROR \\u{1b}[2J tool=t detail=\"a b\\nc\"\n"
        );
    }
}
