//! Tools that misbehave. The product has none, so these are added through the library.

use std::time::Duration;

use serde_json::{Value, json};
use toolbooth::app::Booth;
use toolbooth::config::Config;

use toolbooth::registry::{Answer, Arguments, Context, Output, Registry, Spec, Tool};

use crate::support::{assert_error, assert_has, request};

struct Unruly(Spec);

impl Tool for Unruly {
    fn spec(&self) -> &Spec {
        &self.0
    }

    fn call<'a>(&'a self, _: Arguments, cx: &'a Context) -> Answer<'a> {
        assert_ne!(self.0.name, "panics_at_once", "secret detail");
        Box::pin(async move {
            match &*self.0.name {
                "panics_elsewhere" => cx.blocking(|| panic!("secret detail")).await,
                "hangs" => std::future::pending().await,
                "long_text" => Ok(Output::found().with("text", "精".repeat(5000))),
                "long_list" => Ok(Output::found().with("rows", (0..5000).collect::<Vec<_>>())),
                _ => panic!("secret detail"),
            }
        })
    }
}

fn service(tool: &str, call_time: Duration) -> Booth {
    let mut config = Config::default();
    (config.limits.call_time, config.limits.result_bytes) = (call_time, 4096);
    let mut own = Registry::default();
    own.add(Unruly(Spec::new(tool, "Misbehaves.")));
    Booth::new(config, own).unwrap()
}

fn call(service: &Booth, tool: &str) -> Value {
    service.answer(&request("call_tool", json!([tool])))
}

#[test]
fn a_panic_is_one_failed_call_that_gives_nothing_away() {
    for tool in ["panics", "panics_at_once", "panics_elsewhere"] {
        let service = service(tool, Duration::from_secs(60));
        let reply = call(&service, tool);
        assert_error(&reply, -32603, "failed unexpectedly");
        assert!(!reply.to_string().contains("secret"));
        assert!(call(&service, "server_clock")["result"]["utc"].is_string());
    }
}

#[test]
fn a_call_that_hangs_ends_at_the_deadline() {
    let service = service("hangs", Duration::from_millis(20));
    assert_error(&call(&service, "hangs"), -32603, "deadline (limits.call_seconds)");
}

#[test]
fn a_large_result_is_cut_and_says_so() {
    for tool in ["long_text", "long_list"] {
        let result = &call(&service(tool, Duration::from_secs(60)), tool)["result"];
        assert!((4000..=4096).contains(&result.to_string().len()));
        assert_eq!(result["truncated"], true);
        assert_has(&result["hint"], "ask for less");
    }
}
