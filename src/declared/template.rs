//! Message templates and conditions. Arguments and rows are only ever their data, never their source.

use std::collections::{BTreeMap, BTreeSet};

use minijinja::value::Serde;
use minijinja::{Environment, ErrorKind, UndefinedBehavior};
use serde_json::Value;

use super::comparison;
use crate::config::{Fault, Report, Spanned, Text};
use crate::registry::{Arguments, Kind, MASK, Spec, ToolError};
use crate::wording::{escaped, suggestion};

const NAME: &str = "template";
const ROW: &str = "row";

pub struct Template {
    source: Text,
    environment: Environment<'static>,
    /// The parameters that it uses, and whether each is secret.
    params: BTreeMap<String, bool>,
    /// The columns that it names, if it uses `row` at all.
    columns: Option<BTreeSet<String>>,
}

impl Template {
    /// `None`, with the faults reported, unless it is well formed and uses only the spec's parameters.
    pub fn new(source: &Text, spec: &Spec, report: &mut Report) -> Option<Self> {
        Self::with_row(source, spec, false, report)
    }

    /// Likewise, but it may also use `row` if there is one.
    pub(super) fn with_row(
        source: &Text,
        spec: &Spec,
        has_row: bool,
        report: &mut Report,
    ) -> Option<Self> {
        let mut environment = Environment::new();
        environment.set_undefined_behavior(UndefinedBehavior::Strict);
        // An optional argument that was left out is false in a condition, and prints as nothing.
        environment.set_formatter(|out, state, value| {
            if value.is_none() { Ok(()) } else { minijinja::escape_formatter(out, state, value) }
        });
        environment.add_function(comparison::FUNCTION, comparison::compare);
        let added = environment.add_template_owned(NAME, source.to_string());
        report.keep(added.map_err(|error| fault(source, &error)))?;
        let paths = environment.get_template(NAME).ok()?.undeclared_variables(true);
        let mut template =
            Self { source: source.clone(), environment, params: BTreeMap::new(), columns: None };
        let faults: Vec<_> =
            paths.iter().filter_map(|path| template.note(path, spec, has_row).err()).collect();
        let is_sound = faults.is_empty();
        faults.into_iter().for_each(|fault| report.add(fault));
        report.keep(is_sound.then(|| template.try_out(spec))?).map(|()| template)
    }

    /// An expression, for [`holds`](Self::holds).
    pub(super) fn condition(
        source: &Text,
        spec: &Spec,
        has_row: bool,
        report: &mut Report,
    ) -> Option<Self> {
        let checked = Environment::new().compile_expression(source.get_ref()).map(drop);
        let help = "write a condition with no braces, and == for equality, such as row.status == 'SHIPPED'";
        report.keep(checked.map_err(|error| fault(source, &error).help(help)))?;
        let rewritten = report.keep(comparison::rewritten(source.get_ref()).ok_or_else(|| {
            Fault::at(source, "`in` is chained with another comparison")
                .help("join the two with `and`, or put one in brackets")
        }))?;
        let wrapped = format!("{{% if {rewritten} %}}yes{{% endif %}}");
        Self::with_row(&Spanned::new(source.span(), wrapped), spec, has_row, report)
    }

    pub fn uses(&self, name: &str) -> bool {
        self.params.contains_key(name)
    }

    pub(super) fn uses_row(&self) -> bool {
        self.columns.is_some()
    }

    /// A fault for each column that it names and the row will not have.
    pub(super) fn unknown_columns(&self, known: &[String]) -> Vec<Fault> {
        let unknown = self.columns.iter().flatten().filter(|name| !known.contains(name));
        let fault = |name: &String| {
            Fault::at(&self.source, format!("`row` has no column `{name}`"))
                .focus(format!("row.{name}"))
                .help(suggestion(name, known.iter().map(String::as_str)))
        };
        unknown.map(fault).collect()
    }

    /// With the arguments exactly as they are.
    pub fn render(&self, arguments: &Arguments) -> Result<String, ToolError> {
        self.fill(|name, _| arguments.get(name).cloned(), None)
    }

    /// A message about a call: secrets are masked, and no value can add a line or reorder one.
    pub(super) fn tell(
        &self,
        arguments: &Arguments,
        row: Option<&Value>,
    ) -> Result<String, ToolError> {
        let shown = |name: &str, is_secret| {
            arguments.get(name).map(|value| if is_secret { MASK.into() } else { inert(value) })
        };
        self.fill(shown, row.map(inert))
    }

    pub(super) fn holds(
        &self,
        arguments: &Arguments,
        row: Option<&Value>,
    ) -> Result<bool, ToolError> {
        let verdict = self.fill(|name, _| arguments.get(name).cloned(), row.cloned());
        verdict.map(|text| !text.is_empty()).map_err(|error| ToolError {
message: "A rule of this tool could not be tested, so nothing was changed. A value that it compares may be missing, or no number.".into(),
..error
})
    }

    fn fill(
        &self,
        value: impl Fn(&str, bool) -> Option<Value>,
        row: Option<Value>,
    ) -> Result<String, ToolError> {
        // The table may have changed since the start, and a rule must not pass for lack of a column.
        let is_absent = |name: &&String| row.as_ref().is_none_or(|row| row.get(name).is_none());
        if let Some(name) = self.columns.iter().flatten().find(is_absent) {
            return Err(ToolError::internal(format!("`row` has no column `{name}`")));
        }
        self.render_with(value, row)
            .map_err(|error| ToolError::internal(format!("its template failed: {}", error.kind())))
    }

    fn render_with(
        &self,
        value: impl Fn(&str, bool) -> Option<Value>,
        row: Option<Value>,
    ) -> Result<String, minijinja::Error> {
        let mut values = BTreeMap::from([(ROW, row)]);
        values
            .extend(self.params.iter().map(|(name, is_secret)| (&**name, value(name, *is_secret))));
        self.environment.get_template(NAME)?.render(Serde(values))
    }

    /// `path` is a variable with the attributes that follow it, such as `row.status`.
    fn note(&mut self, path: &str, spec: &Spec, has_row: bool) -> Result<(), Fault> {
        let mut steps = path.split('.').map(str::to_owned);
        let name = steps.next().unwrap_or_default();
        match spec.params.iter().find(|param| param.name == name) {
            Some(param) => drop(self.params.insert(name, param.secret)),
            None if name == ROW && has_row => {
                self.columns.get_or_insert_default().extend(steps.next())
            }
            None if name == ROW => {
                let message = "there is no `row` here; it comes from the `lookup` of a SQL write";
                return Err(Fault::at(&self.source, message).focus(ROW));
            }
            None if self.environment.globals().any(|(global, _)| global == name) => {}
            None => return Err(super::unknown_parameter(&self.source, spec, &name, &name)),
        }
        Ok(())
    }

    /// A filter's name, or a field that a string does not have, is looked up only when rendering.
    fn try_out(&self, spec: &Spec) -> Result<(), Fault> {
        let sample = |name: &str, _| {
            spec.params.iter().find(|param| param.name == name).map(|param| sample(&param.kind))
        };
        let row = self.columns.iter().flatten().map(|name| (name, "1")).collect();
        let is_lasting = |error: &minijinja::Error| match error.kind() {
            ErrorKind::InvalidOperation => false,
            // What a column holds is not known yet.
            ErrorKind::UndefinedError => !self.uses_row(),
            _ => true,
        };
        let error = self.render_with(sample, Some(row)).err().filter(is_lasting);
        error.map_or(Ok(()), |error| Err(fault(&self.source, &error)))
    }
}

fn inert(value: &Value) -> Value {
    match value {
        Value::String(text) => escaped(text, &[]).into(),
        Value::Array(items) => items.iter().map(inert).collect(),
        Value::Object(fields) => fields.iter().map(|(name, value)| (name, inert(value))).collect(),
        other => other.clone(),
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

fn fault(source: &Text, error: &minijinja::Error) -> Fault {
    let cause = error.detail().map_or_else(|| error.kind().to_string(), str::to_owned);
    Fault::at(source, format!("bad template: {cause}"))
}
