//! The log: one line for each record, readable on a terminal and JSON anywhere else.

use std::io::{self, IsTerminal, Write};
use std::sync::OnceLock;

use chrono::{SecondsFormat, Utc};
use log::Record;
use log::kv::{self, Key, VisitSource};
use serde_json::Value;

use super::progress::CLEAR_LINE;

static MUTED: OnceLock<&str> = OnceLock::new();

/// Logs to standard error at `level`, unless `RUST_LOG` says otherwise.
pub fn start_logging(level: &str) {
    let filter = env_logger::Env::new().default_filter_or(format!("error,toolbooth={level}"));
    let on_terminal = io::stderr().is_terminal();
    env_logger::Builder::from_env(filter)
        .format(move |out, record| match on_terminal {
            // What libraries say at the lower levels may quote a header, a URL or an argument.
            _ if record.level() > log::Level::Warn && !record.target().starts_with("toolbooth") => {
                Ok(())
            }
            _ if MUTED.get() == Some(&record.target()) => Ok(()),
            true => write!(out, "{CLEAR_LINE}").and_then(|()| readable(out, record)),
            false => json(out, record),
        })
        .init();
    // The default hook writes several raw lines, and a formatted message may quote an argument.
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

fn json(out: &mut dyn Write, record: &Record) -> io::Result<()> {
    let time = Utc::now().to_rfc3339_opts(SecondsFormat::Millis, true);
    let [target, message] =
        [record.target().to_owned(), record.args().to_string()].map(Value::from);
    write!(
        out,
        r#"{{"time":"{time}","level":"{}","target":{target},"message":{message}"#,
        record.level()
    )?;
    for (key, value) in fields(record) {
        write!(out, r#","{key}":{value}"#)?;
    }
    writeln!(out, "}}")
}

fn readable(out: &mut dyn Write, record: &Record) -> io::Result<()> {
    let mut line =
        format!("{} {:<5} {}", Utc::now().format("%H:%M:%SZ"), record.level(), record.args());
    for (key, value) in fields(record) {
        match value {
            Value::String(word) if !word.contains([' ', '"']) => line += &format!(" {key}={word}"),
            other => line += &format!(" {key}={other}"),
        }
    }
    writeln!(out, "{}", crate::wording::escaped(&line, &[]))
}

/// A record's fields, without the empty ones.
fn fields<'a>(record: &'a Record) -> Vec<(Key<'a>, Value)> {
    struct Fields<'a>(Vec<(Key<'a>, Value)>);

    impl<'a> VisitSource<'a> for Fields<'a> {
        fn visit_pair(&mut self, key: Key<'a>, value: kv::Value<'a>) -> Result<(), kv::Error> {
            let value = value.to_f64().map_or_else(|| value.to_string().into(), Value::from);
            self.0.extend((value != "").then_some((key, value)));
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
