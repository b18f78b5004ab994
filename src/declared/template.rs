//! Message templates. Arguments are only ever their data, never their source.

use std::collections::{BTreeMap, BTreeSet};

use minijinja::value::Serde;
use minijinja::{Environment, ErrorKind, UndefinedBehavior};
use serde_json::Value;

use crate::config::{Fault, Report, Text};
use crate::registry::{Arguments, Kind, Spec, ToolError};

const NAME: &str = "template";

pub struct Template {
    environment: Environment<'static>,
    variables: BTreeSet<String>,
}

impl Template {
    /// `None`, with the faults reported, unless it is well formed and uses only the spec's parameters.
    pub fn new(source: &Text, spec: &Spec, report: &mut Report) -> Option<Self> {
        let fault = |error: minijinja::Error| {
            Fault::at(source, format!("bad template: {}", describe(&error)))
        };
        let mut environment = Environment::new();
        environment.set_undefined_behavior(UndefinedBehavior::Strict);
        // An optional argument that was left out is false in a condition, and prints as nothing.
        environment.set_formatter(|out, state, value| {
            if value.is_none() { Ok(()) } else { minijinja::escape_formatter(out, state, value) }
        });
        report.keep(environment.add_template_owned(NAME, source.to_string()).map_err(fault))?;
        let mut variables: BTreeSet<_> =
            environment.get_template(NAME).ok()?.undeclared_variables(false).into_iter().collect();
        let is_param = |name: &String| spec.params.iter().any(|param| param.name == *name);
        variables.retain(|name| {
            is_param(name) || environment.globals().all(|(global, _)| global != name)
        });
        let unknown: Vec<_> = variables.iter().filter(|name| !is_param(name)).collect();
        unknown
            .iter()
            .for_each(|name| report.add(super::unknown_parameter(source, spec, name, name)));
        let template = unknown.is_empty().then_some(Self { environment, variables })?;
        // A filter's name, or a field that a string does not have, is looked up only when rendering.
        let sample = |name: &str| {
            spec.params.iter().find(|param| param.name == name).map(|param| sample(&param.kind))
        };
        let is_lasting = |error: &minijinja::Error| error.kind() != ErrorKind::InvalidOperation;
        match template.render_with(sample).err().filter(is_lasting) {
            Some(error) => report.keep(Err(fault(error))),
            None => Some(template),
        }
    }

    pub fn uses(&self, name: &str) -> bool {
        self.variables.contains(name)
    }

    pub fn render(&self, arguments: &Arguments) -> Result<String, ToolError> {
        let rendered = self.render_with(|name| arguments.get(name).cloned());
        rendered
            .map_err(|error| ToolError::internal(format!("its template failed: {}", error.kind())))
    }

    fn render_with(
        &self,
        value: impl Fn(&str) -> Option<Value>,
    ) -> Result<String, minijinja::Error> {
        let values: BTreeMap<_, _> =
            self.variables.iter().map(|name| (name, value(name))).collect();
        self.environment.get_template(NAME)?.render(Serde(values))
    }
}

fn sample(kind: &Kind) -> Value {
    match kind {
        Kind::String | Kind::Date => "2026-12-29".into(),
        Kind::Integer | Kind::Number => 1.into(),
        Kind::Boolean => true.into(),
        Kind::Array(item) => vec![sample(item); 10].into(),
    }
}

fn describe(error: &minijinja::Error) -> String {
    error.detail().map_or_else(|| error.kind().to_string(), str::to_owned)
}
