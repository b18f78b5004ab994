//! Metrics for Prometheus. Every label comes from the config, and none from a caller.

use std::sync::atomic::AtomicU64;
use std::time::Duration;

use prometheus_client::encoding::text;
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::metrics::histogram::Histogram;
use prometheus_client::registry::Registry;

const BUCKETS: [f64; 12] =
    [0.0001, 0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.1, 0.5, 2.5, 10.0, 30.0];

type Labels<const N: usize> = [(&'static str, String); N];

pub struct Metrics {
    calls: Family<Labels<2>, Counter>,
    durations: Family<Labels<1>, Histogram>,
    in_flight: Gauge,
}

/// One index at the time of a scrape.
pub struct IndexGauges<'a> {
    pub collection: &'a str,
    pub documents: usize,
    pub skipped: usize,
    pub bytes: usize,
    pub age: Duration,
}

impl Default for Metrics {
    fn default() -> Self {
        let durations =
            Family::new_with_constructor((|| Histogram::new(BUCKETS)) as fn() -> Histogram);
        Self { calls: Family::default(), durations, in_flight: Gauge::default() }
    }
}

impl Metrics {
    pub const UNKNOWN_TOOL: &str = "(unknown)";
    pub const CONTENT_TYPE: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";

    pub(super) fn call_started(&self) {
        self.in_flight.inc();
    }

    pub(super) fn call_ended(&self, tool: &str, outcome: &str, time: Duration) {
        self.in_flight.dec();
        self.calls.get_or_create(&[("tool", tool.into()), ("outcome", outcome.into())]).inc();
        self.durations.get_or_create(&[("tool", tool.into())]).observe(time.as_secs_f64());
    }

    /// Leaves out the series of tools that are not `shown`.
    pub fn render(&self, indexes: &[IndexGauges], shown: impl Fn(&str) -> bool) -> String {
        let mut all = Registry::with_prefix("toolbooth");
        all.register("calls", "Tool calls that have ended", self.calls.clone());
        all.register("call_duration_seconds", "How long tool calls took", self.durations.clone());
        all.register("calls_in_flight", "Tool calls under way", self.in_flight.clone());
        let mut gauge = |name: &str, help: &str, value: fn(&IndexGauges) -> f64| {
            let family = Family::<Labels<1>, Gauge<f64, AtomicU64>>::default();
            for index in indexes {
                family.get_or_create(&[("collection", index.collection.into())]).set(value(index));
            }
            all.register(name, help, family);
        };
        gauge("index_documents", "Documents in the index", |index| index.documents as f64);
        gauge("index_skipped_files", "Files that could not be indexed", |index| {
            index.skipped as f64
        });
        gauge("index_bytes", "The size of the index", |index| index.bytes as f64);
        gauge("index_age_seconds", "Time since the index was checked against its files", |index| {
            index.age.as_secs_f64()
        });
        let mut page = String::new();
        text::encode(&mut page, &all).expect("writing to a string cannot fail");
        let is_shown = |line: &&str| {
            let tool = line.split_once("tool=\"").and_then(|(_, rest)| rest.split('"').next());
            tool.is_none_or(|tool| tool == Self::UNKNOWN_TOOL || shown(tool))
        };
        page.split_inclusive('\n').filter(is_shown).collect()
    }
}
