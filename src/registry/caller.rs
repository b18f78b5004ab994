//! Who is calling, and what they may use.

use serde_json::{Map, Value};

#[derive(Clone, Debug)]
pub struct Caller {
    /// `local`, `anonymous`, `key`, `key:NAME` or `oauth:SUBJECT`.
    pub id: String,
    /// `None` for every scope.
    scopes: Option<Vec<String>>,
    claims: Map<String, Value>,
}

impl Caller {
    pub(crate) const LOCAL: &str = "local";

    /// Whoever started the process, or shares its machine.
    pub fn local() -> Self {
        Self::with_every_scope(Self::LOCAL)
    }

    pub fn with_every_scope(id: &str) -> Self {
        Self { id: id.into(), scopes: None, claims: Map::new() }
    }

    pub fn new(id: String, scopes: Vec<String>) -> Self {
        Self { id, scopes: Some(scopes), claims: Map::new() }
    }

    pub fn claiming(self, claims: Map<String, Value>) -> Self {
        Self { claims, ..self }
    }

    /// Whether the caller has all of these scopes.
    pub fn has(&self, scopes: &[String]) -> bool {
        self.scopes.as_ref().is_none_or(|own| scopes.iter().all(|scope| own.contains(scope)))
    }

    /// A claim that is null or empty names nobody, so it counts as absent.
    pub fn claim(&self, name: &str) -> Option<&Value> {
        crate::exact::field(&self.claims, name).filter(|value| !value.is_null() && *value != "")
    }
}
