//! The description as a whole: its text, its references and its operations.

use serde_json::Value;
use serde_saphyr::DuplicateKeyPolicy;
use toolbooth_util::json::{members, texts};
use toolbooth_util::text::quoted;
use toolbooth_util::uri;

const METHODS: [&str; 9] =
    ["get", "head", "post", "put", "patch", "delete", "options", "trace", "query"];
const MAX_REFERENCES: usize = 32;
const MAX_YAML_NODES: usize = 10_000_000;

pub struct Document {
    pub root: Value,
    /// Whether it is Swagger 2.0, which describes bodies and servers in its own way.
    pub is_swagger: bool,
}

pub struct Operation<'a> {
    pub method: String,
    pub path: &'a str,
    /// The object that holds all operations of the path.
    pub item: &'a Value,
    pub value: &'a Value,
}

impl Document {
    pub fn parse(text: &str) -> Result<Self, String> {
        let root: Value = match text.trim_start().chars().next() {
            None => return Err("it is empty".into()),
            Some('<') => return Err("it is a web page; name the JSON or YAML file".into()),
            Some('{') => {
                serde_json::from_str(text).map_err(|it| format!("it is not valid JSON: {it}"))?
            }
            Some(_) => yaml(text).map_err(|it| format!("it is not valid YAML: {it}"))?,
        };
        // In YAML, a version without quotes is a number.
        let version = |name: &str| root[name].to_string().trim_matches('"').to_owned();
        match (version("swagger").starts_with('2'), version("openapi").starts_with('3')) {
            (false, false) => Err("it says neither `swagger: \"2.0\"` nor `openapi: 3.x`".into()),
            (is_swagger, _) => Ok(Self { root, is_swagger }),
        }
    }

    /// Returns what a value refers to, if it is a reference.
    pub fn referred<'a>(&'a self, value: &Value) -> Result<Option<&'a Value>, String> {
        let Some(reference) = value["$ref"].as_str() else { return Ok(None) };
        let target = match reference.strip_prefix('#') {
            Some(pointer) => self.root.pointer(&uri::decode(pointer)).ok_or("is not in the file"),
            None => Err("is in another file; bundle the files into one"),
        };
        target
            .map(Some)
            .map_err(|fault| format!("it refers to {}, which {fault}", quoted(reference)))
    }

    /// Follows references until there is a value.
    pub fn resolve<'a>(&'a self, mut value: &'a Value) -> Result<&'a Value, String> {
        for _ in 0..MAX_REFERENCES {
            match self.referred(value)? {
                Some(target) => value = target,
                None => return Ok(value),
            }
        }
        Err("its references go round in a circle".into())
    }

    /// Returns the operations in the order of the file, and each path that cannot be read.
    pub fn operations(&self) -> (Vec<Operation<'_>>, Vec<String>) {
        let (mut operations, mut unread) = (Vec::new(), Vec::new());
        for (path, item) in members(&self.root["paths"]).filter(|it| !it.0.starts_with("x-")) {
            match self.resolve(item) {
                Ok(item) => operations.extend(
                    members(item).filter(|it| METHODS.contains(&it.0)).map(|(method, value)| {
                        Operation { method: method.to_uppercase(), path, item, value }
                    }),
                ),
                Err(reason) => unread.push(format!("{}: {reason}", quoted(path))),
            }
        }
        (operations, unread)
    }

    /// Returns the media types that a Swagger operation `consumes` or `produces`.
    pub fn media_types<'a>(&'a self, operation: &Operation<'a>, key: &str) -> Vec<&'a str> {
        texts(operation.value.get(key).unwrap_or(&self.root[key])).collect()
    }
}

impl<'a> Operation<'a> {
    pub fn id(&self) -> Option<&'a str> {
        self.value["operationId"].as_str()
    }

    pub fn tags(&self) -> impl Iterator<Item = &'a str> + use<'a> {
        texts(&self.value["tags"])
    }

    pub fn label(&self) -> String {
        format!("{} {}", self.method, super::text::line(self.path, 200))
    }

    pub fn is_read(&self) -> bool {
        ["GET", "HEAD"].contains(&&*self.method)
    }
}

fn yaml(text: &str) -> Result<Value, serde_saphyr::Error> {
    let budget = serde_saphyr::budget! {
        max_nodes: MAX_YAML_NODES,
        max_events: 2 * MAX_YAML_NODES,
        max_depth: 128,
        // One shared response may well be named by every operation.
        enforce_alias_anchor_ratio: false,
    };
    // OpenAPI's YAML is 1.2, in which `no` is text.
    let options = serde_saphyr::options! {
        budget: budget,
        strict_booleans: true,
        duplicate_keys: DuplicateKeyPolicy::LastWins,
        with_snippet: false,
    };
    serde_saphyr::from_str_with_options(text, options)
}
